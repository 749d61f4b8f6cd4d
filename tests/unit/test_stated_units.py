"""What a file says of its units outside a column's header is heeded, and what it says of other things is not."""

from math import pi

import pytest
import xlsxwriter

from driveline_fmu.errors import InputError
from driveline_fmu.io.tables import read_dyno, read_trace
from driveline_fmu.system.settings import Values
from driveline_fmu.system.system import load_system

CORNER = "speed [rpm] \\ torque [N.m],20,100\n"
LOSSES, FRACTIONS = f"{CORNER}1000,1000,2000\n3000,2000,3000\n", f"{CORNER}1000,.8,.9\n3000,.84,.98\n"
IN_KW = f"{CORNER}1000,1,2\n3000,2,3\n"
DYNO, TRACE = "RPM,Torque\n1000,70\n2000,100\n", "time,speed\n0,0\n1,4.5\n2,9\n"
LONG = "".join(f"{n},10\n" for n in range(3, 11_000))


@pytest.fixture
def save(tmp_path):
    def write(text):
        (tmp_path / "file.csv").write_text(text, "utf-8")
        return tmp_path / "file.csv"

    return write


@pytest.fixture
def middle(save):
    def of_map(name, text):
        rig = save(text).with_name("rig.toml")
        rig.write_text(f'format = 2\n[motor]\ntype = "Motor"\n{name} = "file.csv"\n')
        system = load_system(rig)
        return Values(system.layout, system.settings).table(f"motor.{name}")(2000 * pi / 30, 60)

    return of_map


@pytest.mark.parametrize(
    "text",
    [
        f"Rated power [kW],80\nloss [W]\n{LOSSES}",
        f"Rated power,80,kW\nloss\n{LOSSES}",
        f"Rated power [kW]\nMotor losses [W]\n{LOSSES}",
        f"Rated power 80 [kW]\nVerlust [W]\n{LOSSES}",
        f"Peak loss [W],3000\nUnit,kW\n{IN_KW}",
        f"Loss at 350 V [kW]\n{IN_KW}Measured at 350 V\nCoolant [degC],65\n",
        "speed [rpm],torque,loss [W],kW\n1000,20,1000,2.09\n1000,100,2000,10.5\n3000,20,2000,\n3000,100,3000,31.4",
    ],
)
def test_a_map_takes_its_own_unit(middle, text):
    assert middle("loss", text) == pytest.approx(2000)


def test_a_grids_bare_speed_is_in_si(middle):
    grid = f"loss [W]\nspeed \\ torque [N.m],20,100\n0,1000,2000\n{4000 * pi / 30},2000,3000"
    assert middle("loss", grid) == pytest.approx(2000)


@pytest.mark.parametrize("title", ["State of charge [%],80", "State of charge [%]: 80", "At 80 % of charge"])
def test_another_percentage_does_not_scale_a_grid(middle, title):
    assert middle("efficiency", f"{title}\n{FRACTIONS}") == pytest.approx(0.88)


BARE = "loss [W]\n" + LOSSES.replace(" [N.m]", "")
TRIPLES = "n [rpm],M [Nm],loss [W]\n{},20,80\n1000,100,90\n3000,20,84\n3000,100,98\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"Rated power [kW],80\n{LOSSES}", "state no unit"),
        (f"loss [W]\nLosses [kW]\n{LOSSES}", "different units"),
        (f"Losses in kW\n{IN_KW}", r"speaks of kW.*loss \[kW\]"),
        (f"loss\n{IN_KW}# in kilowatts", "speaks of kilowatts"),
        (f"Torque in lb-ft\n{BARE}", r"torque \[lb-ft\]"),
        (f"{BARE}Torque in lb ft", r"torque \[lb ft\]"),
        (f"loss [W]\n{LOSSES}Second run\n4000,1,2", "line 5: 'Second run' stands among"),
        (f"loss [W]\n{LOSSES}4000", "line 5.*hole"),
        (f"loss [W]\n{LOSSES}top,1,2", "line 5: 'top'"),
        ("speed [rpm],torque,loss [W],power [kW]\n1000,14.75,1,2.09\n3000,73.76,3,31.42", r"agree.*torque \[lb-ft\]"),
        ("speed,torque [Nm],loss [W],P [kW]\n1000,20,1,2.09\n3000,100,3,31.42", "in rad/s it does not agree"),
        ("loss [W]\nspeed \\ torque [N.m],20,100\n0,1,2\n16000,2,3", r"line 2.*peak of 16000.*speed \[rpm\]"),
        ("speed,torque [Nm],loss [W]\n0,0,1\n0,9,2\n16000,0,2\n16000,9,3", r"peak of 16000.*speed \[rpm\]"),
        ("speed,loss [W]\n0,1\n16000,2", r"peak of 16000.*speed \[rpm\]"),
        *((TRIPLES.format(cell), rf"line 2: n \[rpm\] = '{cell}'") for cell in ("", "NaN", "#DIV/0!", "x")),
    ],
)
def test_a_doubtful_map_is_refused_with_its_cause(middle, text, message):
    with pytest.raises(InputError, match=message):
        middle("loss", text)


@pytest.mark.parametrize("unit", ["lb-ft", "foot-pounds", "pound feet", "ft. lbs", "lb.ft", "kgf m"])
@pytest.mark.parametrize("form", ["# all figures in {}\n{}", "{1}# torque in {0}", "{1}Torque in {0}"])
def test_a_remark_on_a_dynos_unit_is_heeded(save, unit, form):
    with pytest.raises(InputError, match=f"speaks of {unit}"):
        read_dyno(save(form.format(unit, DYNO)))


def test_a_unit_in_words_is_converted_where_a_title_lists_the_column(save):
    torques = read_dyno(save(f"# torque in foot-pounds\n{DYNO}")).columns["torque"]
    assert torques == pytest.approx([70 * 1.355818, 135.5818])


@pytest.mark.parametrize("remark", ["# torque in newton-metres", "# weight in lb", "# rated at 300 lb-ft"])
def test_other_remarks_change_nothing(save, remark):
    assert read_dyno(save(f"{remark}\n{DYNO}{remark}")).columns["torque"].tolist() == [70, 100]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{TRACE}# speed in km/h", "speaks of km/h"),
        (f"{TRACE}# in miles per hour\n{LONG}", "speaks of miles per hour"),
        (f"{TRACE}{LONG}Speeds are in mph", "speaks of mph"),
        (f"{TRACE}# time in ms", "speaks of ms"),
        ("time [s],speed [km/h]\n0,0\n1,4\ntime [s],speed [mph]\n2,5", r"line 4.*'speed \[mph\]' where line 1"),
        ("time [s],speed [km/h]\n0,0\n1,4\n# time [s],speed [mph]\n2,5", r"line 4.*'speed \[mph\]'"),
        ("time,throttle,brake\n0,0,0\n1,1,0\ntime,brake,throttle\n2,0,1", "line 4: the header is repeated"),
    ],
    ids=lambda text: text[-24:],
)
def test_a_trace_that_says_otherwise_is_refused(save, text, message):
    with pytest.raises(InputError, match=message):
        read_trace(save(text))


@pytest.mark.parametrize(
    ("power", "message"),
    [
        *((name, r"agree with the power.*Torque \[lb-ft\]") for name in ("WHP", "RWHP", "HP corrected", "Power (PS)")),
        ("power", "'Torque' and 'power' state no unit.*true units in the header.$"),
        ("Power [kW]", r"agree with the power.*Torque \[UNIT\]"),
    ],
)
def test_a_power_under_any_name_contradicts_a_bare_torque(save, power, message):
    with pytest.raises(InputError, match=message):
        read_dyno(save(f"RPM,Torque,{power}\n1000,73.76,14.04\n4000,110.63,84.26"))


@pytest.mark.parametrize(
    ("form", "speed"),
    [('0.0 "km/h"', 10), (r"0\ \m\p\h;\-0", 16.09344), ('General" kph"', 10), ('0.0,"km/s"', 36), ('0_);"-"', 36)],
)
def test_a_cells_format_gives_its_unit(tmp_path, form, speed):
    with xlsxwriter.Workbook(tmp_path / "log.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_column(0, 0, ["time", 0, 9])
        sheet.write_column(0, 1, ["speed", 0, 36], workbook.add_format({"num_format": form}))
    assert read_trace(tmp_path / "log.xlsx").columns["speed"] == pytest.approx([0, speed])
