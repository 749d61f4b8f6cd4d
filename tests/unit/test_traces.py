"""Traces by distance and by segments, as traces over time."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from driveline_fmu import InputError
from driveline_fmu.vehicle.maneuver import load_maneuver
from driveline_fmu.vehicle.traces import trace_over_time


def read(folder, text, **more):
    (folder / "trace.csv").write_text(text)
    return trace_over_time(folder / "trace.csv", more.pop("mapping", None), **more).columns


def travelled(trace):
    return np.r_[0, np.cumsum(np.diff(trace["time"]) * (trace["speed"][1:] + trace["speed"][:-1]) / 2)]


def test_an_even_acceleration_over_distance_takes_its_time(tmp_path):
    trace = read(tmp_path, "distance [m],speed [m/s]\n0,0\n100,20\n300,20\n320,0\n")
    assert trace["time"] == pytest.approx([0, 10, 20, 22])


def test_steps_in_a_target_become_ramps_and_a_stop_waits(tmp_path):
    text = "distance [m],speed [km/h],grade [%],stop [s]\n"
    text += "0,0,0,2\n1,36,0,0\n300,36,2,0\n301,54,2,0\n700,54,0,5\n800,54,0,0\n"
    trace = read(tmp_path, text)
    way, accelerations = travelled(trace), np.diff(trace["speed"]) / np.diff(trace["time"])
    assert way[-1] == pytest.approx(800) and np.abs(accelerations).max() == pytest.approx(1)
    assert np.interp([200, 500], way, trace["speed"]) == pytest.approx([10, 15])
    assert np.interp(300, way, trace["grade"]) == pytest.approx(0.02)
    assert np.ptp(trace["time"][np.isclose(way, 700)]) == pytest.approx(5) and trace["time"][1] == 2


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.floats(0.5, 300), st.floats(1, 40), st.sampled_from([0, 0, 3])), min_size=2, max_size=8))
def test_any_trace_by_distance_covers_its_distance(tmp_path_factory, rows):
    places = np.cumsum([length for length, _, _ in rows])
    lines = [
        f"{place},{speed},{stop * (n % 2)}\n"
        for n, (place, (_, speed, stop)) in enumerate(zip(places, rows, strict=True))
    ]
    trace = read(tmp_path_factory.mktemp("trace"), "distance [m],speed [m/s],stop [s]\n" + "".join(lines))
    assert travelled(trace)[-1] == pytest.approx(places[-1] - places[0], rel=1e-6)
    assert (np.diff(trace["time"]) >= 0).all()


def test_a_stretch_at_no_speed_is_refused(tmp_path):
    with pytest.raises(InputError, match="line 3: the speed is 0 from 50 m to 90 m"):
        read(tmp_path, "distance [m],speed [m/s]\n0,5\n50,0\n90,0\n120,5\n")


@pytest.mark.parametrize(
    ("text", "mapping"),
    [
        ("start speed [km/h],end speed [km/h],duration [s],gear\n0,0,11,1\n0,18,4,1\n18,18,8,2\n", None),
        ("duration [s],speed [km/h],gear\n11,0,1\n4,18,1\n8,18,2\n", None),
        ("len,v2,gear\n11,0,1\n4,18,1\n8,18,2\n", {"duration": "len [s]", "end_speed": "v2 [km/h]"}),
    ],
)
def test_segments_follow_one_another(tmp_path, text, mapping):
    trace = read(tmp_path, text, mapping=mapping)
    assert np.interp([11, 13, 15, 23], trace["time"], trace["speed"]) == pytest.approx([0, 2.5, 5, 5])
    assert trace["time"][-1] == 23 and trace["time"][np.argmax(trace["gear"] == 2)] == 15


def test_a_gear_after_the_stop_time_does_not_count(tmp_path):
    assert read(tmp_path, "time,speed [m/s],gear\n0,20,4\n5,20,4\n5,20,9\n8,20,9\n", until=4)["gear"].max() == 4


def test_a_maneuver_file_can_name_a_trace_with_gears_and_steering(tmp_path):
    (tmp_path / "lap.csv").write_text("t [s],v,gear,steering [deg]\n0,50,2,0\n4,50,3,2\n")
    (tmp_path / "lap.toml").write_text('trace = {file = "lap.csv", speed = "v [km/h]"}\nanalysis = "corner-exit"\n')
    maneuver = load_maneuver(tmp_path / "lap.toml")
    assert maneuver.stop_time == 4 and maneuver.start.speed == pytest.approx(50 / 3.6) and maneuver.first("gear") == 2
    assert maneuver.uses("steering") and not (maneuver.uses("holds_heading") or maneuver.uses("picks_gear"))
