"""Logs laid out as real loggers write them, with made-up numbers."""

import datetime
import math

import numpy as np
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from driveline_fmu.components.vehicle.orders import COLUMNS
from driveline_fmu.errors import InputError
from driveline_fmu.io.tables import read_log, read_trace
from driveline_fmu.io.tables.thinning import thinned
from driveline_fmu.vehicle.maneuver import MOST_TABLE_ROWS, from_trace, load_maneuver

KMH = [0, 0, 7, 14, 21, 28, 35, 40, 40, 38, 36]


@pytest.fixture
def save(tmp_path):
    def write(text):
        (tmp_path / "log.csv").write_bytes(text.encode("utf-8" if "∞" in text else "cp1252"))
        return tmp_path / "log.csv"

    return write


def rows(line):
    """`line` makes the text for a second and a speed in km/h."""
    return "".join(f"{line(second, speed)}\n" for second, speed in enumerate(KMH))


PLAIN = rows(lambda t, v: f"{t},{v}")
GROUPS = rows(lambda t, v: f",{t * 1.1:.2f},850,{t}.35,{v}")
LAYOUTS = {
    "names parted by a space": "A.TXT\tTown\r\nTest Time, secs Target Speed, mph\r\n"
    + rows(lambda t, v: f"{t}\t{v / 1.609344}"),
    "spaces throughout": "Time (s) Vehicle speed (km/h)\n" + rows(lambda t, v: f"{t}  {v}"),
    "units after commas": "Test Time, secs,Target Speed, km/h\n" + PLAIN,
    "types between names and units": "Item file\trecord\ntime\tVehSpd\\ETK:1\nf8\tf8\ns\tkm/h\n"
    + PLAIN.replace(",", "\t"),
    "a month in German": "Device Time,vehicle/speed [km/h]\n" + rows(lambda t, v: f"04-Mär-2025 09:30:{t:02}.250,{v}"),
    "short names": "cycSecs,cycMps,cycRoadType\n" + rows(lambda t, v: f"{t},{v / 3.6},0"),
    "dates in words": "GPS Time, Device Time,GPS Speed (Meters/second),Speed (OBD)(km/h)\n"
    + rows(lambda t, v: f"Tue Mar 04 09:30:00 GMT+01:00 2025,04-Mar-2025 09:30:{t + 10}.250,1,{v if t else '-'}"),
    "a channel that never answers": "GPS Time,Speed (OBD)(km/h),Speed (GPS)(km/h)\n"
    + rows(lambda t, v: f"Sat Oct 21 16:22:{t:02} EDT 2023,-,{v}"),
    "keys and values": '"Format","Log"\n"Time","9:30 AM"\n"Rate","1"\n\n"Time","GPS Speed","Oil"\n"s","km/h","°C"\n\n'
    + rows(lambda t, v: f'"{t}.000","{v}.0000","88"'),
    "units first": "Driver,A\nsec,km/h\nTime,Ground Speed\n" + PLAIN,
    "units first, the clock's odd": 'A, w_1\nsec.ms, km/h\n"TIME","GroundSpeed"\n' + PLAIN,
    "units first, the clock's left out": ",km/h\ntime,speed\n" + PLAIN,
    "names twice and channel numbers": "Time,GPS_Speed\nTime,GPS_Speed\nsec,km/h\n,1\n" + PLAIN,
    "only the unit tells": "Time,vFront\ns,km/h\n" + PLAIN,
    "sources below the units": "Made by a lap timer.\nFormat,3\n\ntimestamp,lap,speed,speed\nunix time,,m/s,m/s\n"
    ",,100: gps,calc\n" + rows(lambda t, v: f"{1700000000 + t}.00,1,{v / 3.6},1"),
    "sources above the units": "time,speed\n,100: gps\ns,km/h\n" + PLAIN,
    "a starred source": '# Data\n"Time","Vehicle Speed (km/h) *OBD"\n' + PLAIN,
    "sections": "[Log]\nCreation Time: 3/4/2025\n[Channels]\n0,13\nOffset,Vehicle Speed (SAE)\ns,km/h\n[Data]\n"
    + PLAIN,
    "a row for each reading": '"SECONDS";"PID";"VALUE";"UNITS";\n'
    + rows(lambda t, v: f'"{t + 9}.1";"Vehicle speed";"{v}";"km/h";\n"{t + 9}.45";"Engine RPM";"850";"rpm";'),
    "the same, with lapses": "time,pid,value,unit\n0,GPS speed,-,\n"
    + rows(lambda t, v: f"{t},GPS{' ' if t else chr(160)}speed,{v},km/h"),
    "the same, names first": "signal,value,timestamp\n" + rows(lambda t, v: f"mode,on,{t}\nspeed_kmh,{v},{t}"),
    "names over three rows": ",Group A:,'1,Group B:,'5\n,,Engine,,Vehicle\nMarker,TIME,Speed,TIME,Speed\n"
    ",STAMP,/min,STAMP,km/h\n" + GROUPS,
    "names above the clocks": ",,RPM,,Speed\n,TIME,,TIME,\nMarker,STAMP, /min,STAMP, km/h\n" + GROUPS,
    "names below the clocks": "Mark,Zeit,Loc. 21,Zeit,Loc. 75\n,MARKE,Motordrehzahl,MARKE,Fahrzeuggeschwindigkeit\n"
    ",, /min,, km/h\n" + GROUPS,
    "different rates": "time(ms);VSS(km/h);RPM(1/min)\n" + rows(lambda t, v: f"{t}000;{v};\n{t}500;;900"),
    "past midnight": "time,speed [km/h]\n"
    + rows(lambda t, v: f"23:59:{t + 55},{v}" if t < 5 else f"0:00:0{t - 5},{v}"),
    "day first": "Date/Time,speed [km/h]\n"
    + rows(lambda t, v: f"01/02/2025 23:59:{t + 55},{v}" if t < 5 else f"02/02/2025 00:00:0{t - 5},{v}"),
    "twelve hours": "time,speed [km/h]\n"
    + rows(lambda t, v: f"12:59:{t + 55} PM,{v}" if t < 5 else f"1:00:0{t - 5} PM,{v}"),
    "milliseconds since 1970": "timestamp,speed [km/h]\n" + rows(lambda t, v: f"{1700000000123 + 1000 * t},{v}"),
    "remarks and a torn end": "Time\tSpeed\ns\tkm/h\n" + rows(lambda t, v: f"MARK 00{t} - manual\n{t}\t{v}") + "1",
    "a throttle but no gear": "Time (sec),Vehicle speed (km/h),Absolute throttle position (%)\n"
    + rows(lambda t, v: f"{t},{v},14"),
    "numbered clocks": "Time [s],RPM [rpm],Time.1 [s],Speed [km/h]\n" + rows(lambda t, v: f"{t / 5},900,{t},{v}"),
    "clocks named after channels": "t_rpm,RPM,t_speed,Speed [km/h]\n" + rows(lambda t, v: f"{t / 5},900,{t},{v}"),
    "times that are no clocks": "Time,Lap time,Lap,T1,Speed [km/h]\n" + rows(lambda t, v: f"{t},{t % 4},1,20,{v}"),
    "a clock without colons": "time speed_kmh\n" + rows(lambda t, v: f"{135955 + t if t < 5 else 139995 + t}.00 {v}"),
    "a spreadsheet's days": "Timestamp,Speed [km/h]\n" + rows(lambda t, v: f"{45720.5 + t / 86400:.9f},{v}"),
    "a data frame's durations": "Time,Speed [km/h]\n" + rows(lambda t, v: f"0 days 00:00:{t:09.6f},{v}"),
    "bus and message in front": "Time[s];CAN1::ABS::Speed[km/h]\n" + PLAIN.replace(",", ";"),
    "a longer name": "Time,Max vehicle speed (km/h),Wheel-Based Vehicle Speed (km/h)\n"
    + rows(lambda t, v: f"{t},99,{v}"),
    "ranges and rates": '"Utc"|"ms"|0|0|1,"Speed"|"kph"|0.0|150.0|10\n' + rows(lambda t, v: f"{t}000,{v}"),
    "tabs and decimal commas": "X_Value\tSpeed (km/h)\tComment\n" + rows(lambda t, v: f"{t},00\t{v},00"),
    "names that are not known": "Temps écoulé (s);Vitesse cible (km/h)\n" + PLAIN.replace(",", ";"),
    "the likeliest of several": "Inj time [ms],LogTimeOfDay,LogSeconds,Wind speed [kph],Rear [kph],wheel_speed_fl_kmh\n"
    + rows(lambda t, v: f"3,noon,{t},9,1,{v}"),
    "units in a list above": "[header]\ntime\nvelocity kmh\n\n[column names]\nsats time velocity\n\n[data]\n"
    + rows(lambda t, v: f"008 {t}.00 {v:07.3f}"),
    "a date's pattern for a unit": "Timestamp,Speed\nyyyy-mm-dd hh:mm:ss,km/h\n"
    + rows(lambda t, v: f"2025-03-01 10:00:{t:02},{v}"),
    "numbers for no reading": "time,speed [km/h]\n" + rows(lambda t, v: f"{t},{v}\n{t}.3,-1\n{t}.6,∞"),
    "knots": "<t>,<v> [knots]\n" + rows(lambda t, v: f"{t},{v / 1.852}"),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts_give_the_same_speed_trace(save, layout):
    columns = read_trace(save(LAYOUTS[layout])).columns
    assert list(columns) == ["time", "speed"]
    assert columns["time"].tolist() == pytest.approx(range(11), abs=1e-9)
    assert (columns["speed"] * 3.6).tolist() == pytest.approx(KMH)


@pytest.mark.parametrize("layout", ["sources below the units", "dates in words"])
def test_the_other_column_is_named_with_the_map_that_picks_it(save, layout):
    path = save(LAYOUTS[layout])
    [warning] = [text for text in read_trace(path).warnings if "both give speed" in text]
    name, header = warning.split('"')[-2].split("=")
    assert set(read_trace(path, {name: header}).columns["speed"]) == {1}


@pytest.mark.parametrize(
    ("text", "mapping"),
    [
        ("time,Mean [km/h]\n" + PLAIN, {"speed": "Mean [km/h]"}),
        ("Clock,speed [km/h]\n" + PLAIN, {"time": "HEADER"}),
        ("time,speed [km/h],speed [km/h]\n" + rows(lambda t, v: f"{t},0,{v}"), {"speed": "#3"}),
        ("time,speed\n" + rows(lambda t, v: f"{t},{2 * v}"), {"speed": "speed [km/h]"}),
        ("time,speed [m/s],grade\n" + rows(lambda t, v: f"{t},{v},6"), {"grade": "grade [%]"}),
        ("time,speed [m/s],gradient\n" + rows(lambda t, v: f"{t},{v},0.1"), {"grade": "gradient [%]"}),
        ("time,Vehicle speed\n" + PLAIN, {"speed": "Vehicle speed [km/h]"}),
        ("time,throttle,VSS\n" + rows(lambda t, v: f"{t},0,{v}"), {"speed": "VSS [km/h]"}),
        ("Speeds are in mph\ntime,speed\n" + PLAIN, {"speed": "speed [mph]"}),
        ("time,speed,distance [m]\n" + rows(lambda t, v: f"{t},36,{10 * t}"), {"speed": "speed [km/h]"}),
        ("Time, (A) Drum Force, (A) Speed, \n" + rows(lambda t, v: f"{t}, 8, {v}, "), {"speed": "(A) Speed [km/h]"}),
        ("time,throttle,brake [bar]\n" + rows(lambda t, v: f"{t},0,{v}"), {"brake": "none"}),
    ],
)
def test_a_refusal_gives_the_map_that_works(save, text, mapping):
    [(name, header)] = mapping.items()
    with pytest.raises(InputError) as refusal:
        read_trace(save(text))
    assert f'--map "{name}={header}"' in str(refusal.value)
    assert read_trace(save(text), {name: header.replace("HEADER", "Clock")}).columns["time"][-1] == 10


@pytest.mark.parametrize("header", ["A run\na;b\n", ""])
def test_columns_can_be_mapped_by_number(save, header):
    columns = read_trace(save(header + PLAIN.replace(",", ";")), {"time": "#1", "speed": "#2 [km/h]"}).columns
    assert (columns["speed"] * 3.6).tolist() == pytest.approx(KMH)


def test_slower_channels_run_straight_and_a_gear_holds(save):
    table = read_trace(save("time,throttle,gear\n0,0,1\n1,,\n2,0.4,\n3,,2\n4,0,\n".replace("1,,\n", "1,,1\n")))
    assert table.columns["throttle"].tolist() == [0, 0.2, 0.4, 0.2, 0]
    assert table.columns["gear"].tolist() == [1, 1, 1, 2, 2]
    assert "line 3: 'throttle' has no reading" in table.warnings[0]


def test_channels_with_their_own_clocks_keep_them(save):
    text = "t,name,value,unit\n0,APP,0,%\n0.5,RPM,60,rpm\n1,APP,0,%\n1,APP,50,%\n1.5,RPM,120,rpm\n2,APP,100,%\n"
    table = read_log(save(text), {}, {"engine.speed": "rad/s"})
    assert table.columns["time"].tolist() == [0, 0.5, 1, 1, 1.5, 2]
    assert table.columns["throttle"].tolist() == [0, 0, 0, 0.5, 0.75, 1]
    assert table.columns["engine.speed"] / math.pi == pytest.approx([2, 2, 3, 3, 4, 4])
    assert table.read["engine.speed"].tolist() == [False, True, False, False, True, False]


@pytest.mark.parametrize(
    ("header", "cell"), [("grade", "0.06"), ("Road gradient [%]", "6"), ("Slope (deg)", "3.43363"), ("cycGrade", "6%")]
)
def test_a_trace_carries_a_grade(save, header, cell):
    table = read_trace(save(f"time,speed [m/s],{header}\n0,15,0\n10,15,{cell}\n"))
    assert (table.columns["grade"].tolist(), table.warnings) == (pytest.approx([0, 0.06]), [])


@pytest.mark.parametrize("times", [(100, 101, 102, 200, 201), (100, 150, 200, 250, 300)])
def test_seconds_with_a_gap_are_not_taken_for_a_clock(save, times):
    table = read_trace(save("time,throttle\n" + "".join(f"{time},0\n" for time in times)))
    assert table.columns["time"].tolist() == [time - 100 for time in times]


def test_a_column_that_is_guessed_is_named(save):
    table = read_trace(save("time,throttle,Wind [km/h],Wheel speed RL [km/h]\n0,0,5,36\n1,1,5,40\n"))
    assert table.columns["speed"][0] == pytest.approx(10)
    assert "'Wheel speed RL [km/h]' is taken for speed" in table.warnings[0]
    assert "speed" not in read_trace(save("time,throttle,Aim [km/h]\n0,0,5\n1,1,5\n")).columns


@pytest.mark.parametrize(
    ("line", "warning"),
    [
        (lambda t, v: f"{t},{255 if t == 5 else v}", "line 7: speed goes from 21 to 255 km/h in 1 s"),
        (lambda t, v: f"{t + 7200 * (t > 8)},{v}", "line 11: 7201 s have passed"),
    ],
)
def test_a_loggers_lapses_are_placed(save, line, warning):
    [found] = read_trace(save("time [s],speed [km/h]\n" + rows(line))).warnings
    assert warning in found


def test_switches_and_gears_in_words(save):
    columns = read_trace(save("time,throttle,brake,gear\n0,0,On,P\n1,1,Off,1st\n2,1,false,D2\n")).columns
    assert (columns["brake"].tolist(), columns["gear"].tolist()) == ([1, 0, 0], [0, 1, 2])


@pytest.mark.parametrize(
    "pedal", ["Accel Position (%)", "Accelerator PedalPosition D(%)", "APP [%]", "pedal %", "DBW Accel Ped. Pos. (%)"]
)
def test_a_rolling_log_starts_at_its_speed_and_gear_on_the_pedal(save, pedal):
    header = f"Time (sec),Throttle Pos (%),{pedal},Gear Position (Gear),Vehicle Speed (mph)"
    maneuver = load_maneuver(save(f"{header}\n0,21,15,3,37\n5,83,100,3,57\n"))
    assert maneuver.start.speed == pytest.approx(37 * 0.44704)
    assert [maneuver.first(name) for name in ("throttle", "gear", "follows_speed")] == [0.15, 3, 0]


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ("time,throttle [%]\n0,0\n1,0.8\n", "never passes 0.8 %"),
        ("time,speed [km/h]\n" + PLAIN.replace("1,0\n", "1,-0.1\n"), "clipped"),
        ("time,throttle,gear,rpm\n0,0,3,3000\n1,1,3,3200\n", "starts at rest"),
        ("time,throttle,clutch,speed [m/s]\n0,1,1,0\n1,1,1,3\n", "clutch is mostly 1"),
    ],
)
def test_doubts_about_a_log_are_said(save, text, warning):
    assert warning in read_trace(save(text)).warnings[-1]


def test_a_workbook(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "log.xlsx", {"default_date_format": "yyyy-mm-dd hh:mm:ss.000"}) as workbook:
        workbook.add_worksheet("Notes").write_row(0, 0, ["Driver", "A, B"])
        sheet = workbook.add_worksheet("Run 1")
        sheet.write_row(2, 1, ["Time", "Speed\n[m/s]", "Gear"])
        for row, speed in enumerate([1.234, "2,5", 3]):
            sheet.write_row(3 + row, 1, [datetime.datetime(2025, 3, 4, 9, 30, row, 250_000 * row), speed, "N"])
    table = read_trace(tmp_path / "log.xlsx")
    assert table.columns["time"].tolist() == pytest.approx([0, 1.25, 2.5], abs=1e-3)
    assert (table.columns["speed"].tolist(), table.lines.tolist()) == ([1.234, 2.5, 3], [4, 5, 6])
    (tmp_path / "log.xlsx").write_bytes((tmp_path / "log.xlsx").read_bytes()[:900])
    with pytest.raises(InputError, match="not a workbook that can be read"):
        read_trace(tmp_path / "log.xlsx")


def test_a_workbooks_cells_mean_what_they_show(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "log.xlsx") as workbook:
        sheet, formats = workbook.add_worksheet(), ("hh:mm:ss", "0", "0.0%", '0.0"%"')
        sheet.write_row(0, 0, ["time", "gear", "throttle [%]", "grade [%]"])
        for row in range(3):
            for column, value in enumerate([1 + (row - 1) / 86400, 1, 0.08, 0.5]):
                sheet.write(row + 1, column, value, workbook.add_format({"num_format": formats[column]}))
    columns = read_trace(tmp_path / "log.xlsx").columns
    assert (columns["time"].tolist(), columns["throttle"][0], columns["grade"][0]) == ([0, 1, 2], 0.08, 0.005)


def test_an_mdf_files_units_masters_and_words(tmp_path):
    from asammdf import MDF, Signal

    def saved(*signals, **master):
        with MDF() as file:
            for name, values, extra in signals:
                file.append(Signal(np.array(values), np.array([0.0, 10, 20]), name=name, **extra, **master))
            return file.save(tmp_path / "log.mf4", overwrite=True)

    speed = "speed", [0, 3600, 7200], {"unit": "km/h", "conversion": {"a": 0.01, "b": 0, "unit": "m/s"}}
    gear = "gear", [5, 5, 6], {"conversion": {"val_0": 5, "text_0": "Gear 1", "val_1": 6, "text_1": "GEAR_2"}}
    columns = read_trace(saved(speed, gear)).columns
    assert (columns["speed"].tolist(), columns["gear"].tolist()) == ([0, 10, 20], [1, 1, 2])
    assert list(read_trace(saved(speed, master_metadata=("x", 3))).columns) == ["distance", "speed"]
    with pytest.raises(InputError, match="not recorded over time"):
        read_trace(saved(speed, master_metadata=("time", 2)))

    content = bytearray(saved(speed).read_bytes())
    content[:8], content[60] = b"UnFinMF ", 1
    (tmp_path / "log.mf4").write_bytes(content)
    assert read_trace(tmp_path / "log.mf4").columns["speed"][-1] == 20
    assert (tmp_path / "log.mf4").read_bytes() == content


def test_an_mdf_file(tmp_path):
    from asammdf import MDF, Signal

    words = {"val_0": 0, "text_0": "N", "val_1": 7, "text_1": "2"}
    with MDF() as file:
        file.append(Signal(np.array([0, 50, 100.0]), np.array([5.0, 6, 7]), "%", "CAN1.Pedals.AccelPedalPos"))
        file.append(Signal(np.array([0, 7], "u1"), np.array([5.0, 6.5]), name="Gear\\XCP:1", conversion=words))
        file.append(Signal(np.array([36, 72.0]), np.array([5.0, 7]), "km/h", "v_front"))
        file.save(tmp_path / "log.mf4")
    columns = read_trace(tmp_path / "log.mf4", {"speed": "v_front"}).columns
    expected = {
        "time": [0, 1, 1.5, 2],
        "throttle": [0, 0.5, 0.75, 1],
        "gear": [0, 0, 2, 2],
        "speed": [10, 15, 17.5, 20],
    }
    assert {name: values.tolist() for name, values in columns.items()} == expected


@pytest.mark.parametrize("line", ["{},{}", '"{}";"{}"', "{} {}", "{},{},"])
def test_a_long_log_is_read_whole_and_its_faults_are_placed(save, line):
    lines = [line.format("time", "throttle"), *(line.format(n, n % 2) for n in range(25_000))]
    lines[5000:5000] = ["# 1,2", "", lines[0]]
    assert read_trace(save("\n".join(lines))).columns["throttle"].tolist() == [0, 1] * 12_500
    lines[15_000] = line.format(14_996, "x")
    with pytest.raises(InputError, match="line 15001: throttle = 'x'"):
        read_trace(save("\n".join(lines)))


@given(st.lists(st.tuples(st.integers(0, 3), st.floats(0, 1), st.integers(1, 2)), min_size=2, max_size=40))
def test_thinning_stays_within_its_tolerance(entries):
    steps, throttle, gear = np.array(entries, float).T
    time = (steps + 0.5).cumsum()
    kept = thinned({"time": time, "throttle": throttle, "gear": gear}, {"throttle": 0.3})
    assert np.abs(np.interp(time, kept["time"], kept["throttle"]) - throttle).max() <= 0.3
    assert (kept["gear"][np.searchsorted(kept["time"], time, "right") - 1] == gear).all()


def test_a_long_trace_keeps_its_shape_in_fewer_rows():
    time = np.arange(200_001) / 1000
    smooth = 0.5 + 0.4 * np.sin(time)
    noisy = smooth + 0.05 * (-1) ** np.arange(len(time))
    for throttle, most_rows, miss, warnings in [(smooth, 5000, 1e-3, 0), (noisy, MOST_TABLE_ROWS + 2, 0.051, 1)]:
        maneuver = from_trace("long", {"time": time, "throttle": throttle})
        table = np.array(maneuver.table)
        assert len(table) <= most_rows and len(maneuver.settings.warnings) == warnings
        assert np.abs(np.interp(time, table[:, 0], table[:, COLUMNS.index("throttle")]) - smooth).max() <= miss
