from math import pi

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from driveline_fmu.errors import InputError
from driveline_fmu.io.tables import Column, read_curve, read_dyno, read_inputs, read_log, read_table, read_trace

CLEAN = "time,throttle,gear\n0,0,0\n0.7,0.35,1\n1.5,1,-1\n"
EXPECTED = {"time": [0, 0.7, 1.5], "throttle": [0, 0.35, 1], "gear": [0, 1, -1]}
ROWS = CLEAN.partition("\n")[2]
SCALED = "0,0,0\n700,35,1\n1500,100,-1\n"


@pytest.fixture
def save(tmp_path):
    def write(content):
        path = tmp_path / "file.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


def values(table):
    return {name: column.tolist() for name, column in table.columns.items()}


FORMS = {
    "clean": CLEAN,
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-le")},
    "cp1252": f"Prüfstand 20 °C\n{CLEAN}".encode("cp1252"),
    **{f"separator {s!r}": CLEAN.replace(",", s) for s in (";", "\t", ", ", " | ", "   ")},
    **{f"decimal comma {s!r}": CLEAN.replace(",", s).replace(".", ",") for s in ";\t"},
    "quoted decimal comma": '"TIME","Throttle","GEAR"\r\n"0","0","0"\r\n"0,7","0,35","1"\r\n"1,5","1","-1"',
    "titles": f"sep=,\nTime, throttle, gear\nTime,12:30:00\nRate,100,Hz\n,,\n\n{CLEAN}",
    "title in words": f"Throttle and gear over time\n{CLEAN}".replace(",", ";"),
    "blank rows and comments": CLEAN.replace("\n", ",\n\n,,,\n# a, b\n"),
    "commented header": f"# {CLEAN}",
    "footer": f"{CLEAN}Max,1,1\nEnd of data\n",
    "repeated header": CLEAN.replace("1.5", "time,throttle,gear\n1.5"),
    "markdown": "|time|throttle|gear|\n|---|---|---|\n|0|0|0|\n|0.7|0.35|1|\n|1.5|1|-1|",
    "units in brackets": f"Time (ms),Throttle [%],Gear [-]\n{SCALED}",
    "units as suffixes": f"time_ms,throttle %,gear\n{SCALED}",
    "units in words": f"t / ms,Throttle position in percent,gear\n{SCALED}",
    "units below": f"time,throttle,gear\n\n[ms],%,-\n{SCALED}",
    "units above": f"ms,%,\ntime,throttle,gear\n{SCALED}",
    "units of one": f"time,throttle,gear\ns,1,1\n{ROWS}",
    "units after a line break": f'"Time\n[ms]","Throttle\n[%]",Gear\n{SCALED}',
    "units in cells": "time,throttle,gear\n0,0%,N\n700 ms,35%,1\n1.5 s,100 %,R",
    "thousands": "time [ms];throttle;gear\n0;0;0\n700;0,35;1\n1.500;1;−1",
    "late start": "time,throttle,gear\n100.1,0,0\n100.8,0.35,1\n101.6,1,-1",
    "epoch": "time,throttle,gear\n1700000000.1,0,0\n1700000000.8,0.35,1\n1700000001.6,1,-1",
    "clock": "time,throttle,gear\n9:59:59,0,0\n9:59:59.7,0.35,1\n10:00:00.5,1,-1",
    "dates": "time,throttle,gear\n2024-02-29 23:59:59,0,0\n2024-02-29 23:59:59.7,0.35,1\n2024-03-01T00:00:00.5,1,-1",
    "repeated row": CLEAN.replace("0.7,0.35,1\n", "0.7,0.35,1\n" * 3),
    "index and remarks": ',gear,throttle,time,note,brake\n0,0,0,0,"a, b",\n1,1,0.35,0.7,5" pipe,\n2,-1,1,1.5,,',
}


@pytest.mark.parametrize("form", FORMS)
def test_saved_forms_give_the_clean_result(save, form):
    assert values(read_trace(save(FORMS[form]))) == EXPECTED


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("time,throttle\n0,0\n1,80", r"peak of 80.*'throttle \[%\]'"),
        ("time,throttle [%]\n0,0\n1,120", "line 3.*from 0 to 100 %"),
        ("time,speed\n0,0\n20,120", r"peak of 120.*'speed \[km/h\]'"),
        ("time,throttle,steering\n0,0,0\n1,1,-5", r"peak of 5.*'steering \[deg\]'"),
        ("time,throttle,steering [°]\n0,0,0\n1,1,270", "line 3.*road wheels"),
        ("time;throttle\n0;0\n1,234;1", "line 3.*1.234 or 1234"),
        ("time;throttle\n0;0\n1.234;1", "line 3.*1.234 or 1234"),
        ("time,throttle\n0,0\n1,0,5", "line 3.*3 cells.*semicolons"),
        ("time,throttle\n0,0\n2,1\n1,1", "line 4.*back from 2 to 1"),
        ("time,throttle\n0,0\n1,\n2,1", "line 3.*empty"),
        ("time,throttle\n0,0\n1", "line 3.*empty"),
        ("time,throttle\n,0\n1,1\n2,1", "line 2.*empty"),
        ("time,throttle\n0,0\n1,NaN", "line 3.*finite"),
        ("time,throttle\n0,0\n#REF!,1\n2,1", "line 3.*finite"),
        ("time,throttle\n0,0\n1,50%\n2,1", "line 4.*no unit"),
        ("time,throttle\n0:00,0\n1:30,1", "line 2.*h:mm:ss"),
        ('time,throttle,note\n0,0,a\n1,1,"b\n2,1,c', "line 3.*quote"),
        ("time,throttle,gear\n0,0,1\n1,1,2.5", "line 3.*whole number from -1 up"),
        ("time,throtle\n0,0\n1,1", "line 1.*Did you mean 'throttle'"),
        ("time,throttle,Throttle\n0,0,0\n1,1,0", "line 1.*both give throttle"),
        ("time,throttle,brake [bar]\n0,0,0\n1,1,0", "line 1.*wrong kind"),
        ("time [s],throttle\nms,-\n0,0\n1,1", "row of units says 'ms'"),
        ("time,speed\ns,klicks\n0,0\n1,1", "'klicks' is not a known unit"),
        ("0,0\n1,1", "line 1.*no column 'time'"),
        ("time,throttle\n", "no rows"),
        ("time,throttle\n0,1", "at least two rows"),
    ],
)
def test_doubtful_traces_are_refused_with_line_and_cause(save, text, message):
    with pytest.raises(InputError, match=message):
        read_trace(save(text))


def test_a_repeated_time_with_other_values_is_a_step(save):
    table = read_trace(save("time,throttle\n0,0\n\n1,0\n1,1\n2,1"))
    assert values(table) == {"time": [0, 1, 1, 2], "throttle": [0, 0, 1, 1]}
    assert (table.lines.tolist(), table.warnings) == ([2, 4, 5, 6], [])


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ("time,throttle,speed\n0,0,?\n1,1,200", "speed is unused"),
        ("time,speed [mph],gear\n0,0,D\n1,1,D", "gear is unused"),
        ("time,throttle,brak\n0,0,0\n1,1,0", "Did you mean 'brake'"),
        ("time,speed\n0,0\n10,50", "180 km/h"),
        ("time,throttle\n0,0\n500,1\n5000,1", "milliseconds"),
        ("time,throttle\n0,0\n0,0.1\n0,0.2\n1,1", "too few decimals"),
    ],
)
def test_what_is_left_out_or_assumed_is_said(save, text, warning):
    [message] = read_trace(save(text)).warnings
    assert warning in message


@pytest.mark.parametrize(("header", "top"), [("Speed (km/h)", 10), ("speed_km_h", 10), ("MPH", 16.09344)])
def test_speed_traces(save, header, top):
    assert read_trace(save(f"t,{header}\n0,0\n9,36")).columns["speed"] == pytest.approx([0, top])


@pytest.mark.parametrize(
    "text",
    [
        "RPM,Torque\n3000,100\n6000,200",
        "Speed [km/h],Engine speed [1/min],Torque (Nm),HP\n50,3000,100,1\n100,6000,200,1",
        "Drehzahl;Drehmoment\nU/min;Nm\n3.000;100,0\n6.000;200,0",
        'Engine RPM,lb-ft\n"6,000",147.5124\n"3,000",73.7562',
        "rpm,Power [kW]\n0,0\n3000,31.41593\n6000,125.6637",
        "RPM x1000,Torque [Nm]\n3,100\n6,200",
        "RPM (x1000),Torque [Nm]\n3,100\n6,200",
        "Engine speed [RPM x1000],Torque [Nm]\n3,100\n6,200",
    ],
)
def test_dyno_curves(save, text):
    columns = read_dyno(save(text)).columns
    assert columns["speed"] == pytest.approx([100 * pi, 200 * pi])
    assert columns["torque"] == pytest.approx([100, 200], rel=1e-6)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("speed,torque\n3000,100\n6000,200", r"speed \[rpm\]"),
        ("rpm,power\n3000,100\n6000,200", r"power \[kW\]"),
        ("RPM,Power (hp),Torque\n2000,45.7,120\n4000,114.2,150", r'agree with the power.*"Torque \[lb-ft\]"'),
        ("RPM,Wheel output (hp),torque\n2000,40,120\n4000,99,150", "agree with the power"),
        ("RPM,Tq\n2000,120\n4000,150", "'Tq' states no unit"),
        ("rpm,Nm\n3000,100\n6000,110\n4000,200\n7000,90", "line 4: speed goes back"),
        ("speed [rpm]\n3000\n6000", r"line 1: there is no column 'power' or 'torque'. The header has 'speed \[rpm\]'"),
        ("rpm,torque\n3.000,100\n6.000,200", "only 6 rpm"),
        ("rpm,torque\n3000,100\n3000,110\n6000,200", "line 3.*second value"),
    ],
)
def test_doubtful_dyno_curves(save, text, message):
    with pytest.raises(InputError, match=message):
        read_dyno(save(text))


UNITS = {"chassis.speed": "m/s", "engine.speed": "rad/s", "driver.throttle": "1", "gearbox.a.speed": "rad/s"}


def test_a_log_with_mapped_columns(save):
    path = save("Clock [ms];APP [%];vCar;chassis.speed;RPM\n5000;0;36;1;0\n5100;50;72;1;60")
    table = read_log(path, {"time": "Clock", "driver.throttle": "APP [%]", "chassis.speed": "vCar [km/h]"}, UNITS)
    expected = {"time": [0, 0.1], "throttle": [0, 0.5], "chassis.speed": [10, 20], "engine.speed": [0, 2 * pi]}
    assert values(table) == {name: pytest.approx(column) for name, column in expected.items()}
    with pytest.raises(InputError, match="no column 'vCarr'"):
        read_log(path, {"time": "Clock", "chassis.speed": "vCarr"}, UNITS)
    with pytest.raises(InputError, match=r"Did you mean 'chassis\.speed'"):
        read_log(path, {"chasis.speed": "vCar"}, UNITS)


def test_our_own_results_are_a_log(save):
    table = read_log(
        save("time,driver.throttle,gearbox.a.speed,chassis.speed\n0.0,0.0,1e-7,80\n0.001,1.0,2,80"), {}, UNITS
    )
    assert values(table) == {
        "time": [0, 0.001],
        "throttle": [0, 1],
        "chassis.speed": [80, 80],
        "gearbox.a.speed": [1e-7, 2],
    }
    assert table.warnings == []


def test_other_columns_can_be_kept(save):
    table = read_table(save("x [mm];y;note\n1;0,5;a\n2;1,5;b"), [Column("x", "m")], keep_others=True)
    assert values(table) == {"x": [0.001, 0.002], "y": [0.5, 1.5]}


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.integers(0, len(CLEAN)), st.integers(0, 9), st.text('01,;.\t\n"-e%[]( :#|s', max_size=6))
def test_a_damaged_file_is_read_or_refused_but_never_crashes(tmp_path_factory, position, cut, insertion):
    path = tmp_path_factory.getbasetemp() / "damaged.csv"
    path.write_text(CLEAN[:position] + insertion + CLEAN[position + cut :])
    try:
        assert read_trace(path).columns["time"][0] == 0
    except InputError as error:
        assert str(path) in str(error)


PULL = "".join(f"{n / 1000},{n},{200 - abs(n - 4000) / 50}\n" for n in range(2000, 6001, 100))


@pytest.mark.parametrize(
    "text",
    [
        f"time,rpm,Nm\n{PULL}6.1,6010,40\n6.2,6005,-30\n6.3,5800,-40\n",
        f"Sample,rpm,Nm\n{PULL}6.1,6010,40\n6.2,5000,-30\n",
        f"time,rpm,Nm\n0,900,5\n1,2600,60\n1.5,1990,8\n{PULL}6.1,6020,120\n6.2,6030,10\n",
        f"No,n_mot [1/min],M_eff [Nm]\n{PULL}",
        "n [1/min],full load torque [Nm],motoring torque [Nm]\n2000,160,-9\n4000,200,-20\n6000,160,-30",
        "speed [rpm],Torque,Output [kW]\n2000,160,33.5\n4000,200,83.8\n6000,160,100.5",
    ],
)
def test_a_pull_is_found_in_a_dynos_log(save, text):
    columns = read_dyno(save(text)).columns
    rpm = columns["speed"] * 30 / pi
    assert (rpm[0], rpm[-1]) == pytest.approx((2000, 6000))
    assert columns["torque"] == pytest.approx(200 - abs(rpm - 4000) / 50)


@pytest.mark.parametrize("lift_off", ["6020,60\n6030,10", "6020,90\n6030,20\n6035,-25", "6050,-30"])
def test_a_lift_off_is_dropped_though_the_speed_still_rises(save, lift_off):
    pull = "".join(f"{rpm},{200 - abs(rpm - 4000) / 50}\n" for rpm in range(2000, 6001, 250))
    table = read_dyno(save(f"rpm,Nm\n{pull}{lift_off}"))
    assert (table.columns["speed"][-1], table.columns["torque"][-1]) == pytest.approx((200 * pi, 160))
    assert "the pull is lines 2 to 18" in table.warnings[-1]


def test_a_typed_curve_keeps_its_governors_droop(save):
    table = read_dyno(save("rpm,Nm\n1000,500\n2000,500\n2020,0"))
    assert table.columns["torque"].tolist() == [500, 500, 0]
    assert "line 4: the torque's steep fall here is kept" in table.warnings[-1]


@pytest.mark.parametrize("separator", ["|", " ", ", ", ";"])
def test_a_curve_with_no_header_is_read_by_the_mapping_that_its_refusal_gives(save, separator):
    path = save("Engine\n3000|100\n6000|200".replace("|", separator))
    with pytest.raises(InputError, match=r'file = "file.csv", speed = "#1 \[rpm\]"'):
        read_dyno(path)
    columns = read_dyno(path, {"speed": "#1 [rpm]", "torque": "#2 [lb-ft]"}).columns
    assert columns["torque"] == pytest.approx([135.5818, 271.1636])


def test_a_curve_of_any_two_columns(save):
    columns = Column("slip", "rad/s"), Column("factor", "1")
    assert values(read_curve(save("dn [rpm];factor\n60;0,9\n0;1"), *columns)) == {
        "slip": pytest.approx([0, 2 * pi]),
        "factor": [1, 0.9],
    }
    with pytest.raises(InputError, match=r"line 4: slip goes back"):
        read_curve(save("slip,factor\n0,1\n2,1\n1,1\n3,1"), *columns)


@pytest.mark.parametrize("header", ["distance [m],speed [km/h],stop [s]", "<s>,<v>,<stop>", "s [m],v [km/h],stop"])
def test_a_distance_is_never_taken_for_the_time(save, header):
    table = read_trace(save(f"{header}\n100,0,2\n101,36,0\n300,36,0"))
    assert values(table) == {"distance": [0, 1, 200], "speed": [0, 10, 10], "stop": [2, 0, 0]}


def test_vecto_defines_its_units(save):
    for mapping in ({}, {"speed": "<v>"}):
        table = read_trace(save("<t>,<v>,<grad>,<gear>\n0,0,0.12,1\n9,36,0.12,2nd gear"), mapping)
        assert values(table) == {"time": [0, 9], "speed": [0, 10], "gear": [1, 2], "grade": [0.0012, 0.0012]}


@pytest.mark.parametrize("late", ["6,x", "6,7", "1,1", "6,0,5", '6,"0', "6,x\n5,0\n7,0,5"])
def test_a_fault_after_the_stop_time_does_not_count(save, late):
    path = save(f"time,throttle [1]\n0,0\n5,1\n{late}\n9,1")
    assert values(read_trace(path, until=4)) == {"time": [0, 5], "throttle": [0, 1]}
    with pytest.raises(InputError, match=r"line [46]"):
        read_trace(path, until=8)


def test_an_index_is_no_unit(save):
    inputs = [Column(f"fmu.u[{n}]", "N.m", (f"u[{n}]",)) for n in (1, 2, 3)] + [Column("valve", "1")]
    table = read_inputs(save("time,u[1],fmu.u[2],u[3] [kNm],valve[1]\n0,1,2,3,4\n1,1,2,3,4"), inputs, {})
    assert [column[0] for column in table.columns.values()] == [0, 1, 2, 3000, 4]
