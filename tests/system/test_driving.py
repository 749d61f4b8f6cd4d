"""Stalls, reverse, the window of the metrics, the marks on values, and the neutral rattle."""

import numpy as np
import pytest

from driveline_fmu import InputError, Simulation, copy_model, run
from driveline_fmu.runtime.sources import load_model
from driveline_fmu.system.system import load_system
from driveline_fmu.vehicle.drive import roles_of
from driveline_fmu.vehicle.maneuver import load_maneuver


def written(folder, name, text):
    (folder / name).write_text(text)
    return folder / name


@pytest.mark.parametrize("starter", [0, 1])
def test_a_stalled_engine_fires_again_only_after_the_starter(tmp_path, starter):
    """It is dragged to rest, turned up to speed from outside, and then left alone."""
    rig = written(
        tmp_path, "rig.toml", 'format = 2\n[engine]\ntype = "Engine"\nbraking_torque = 15\ninitial_speed = 90\n'
    )
    rows = f"0,-390,0\n0.04,-390,0\n0.04,0,0\n0.5,0,0\n0.5,60,{starter}\n0.9,60,{starter}\n0.9,0,0\n3,0,0\n"
    table = written(tmp_path, "in.csv", "time,engine.b.torque,engine.starter\n" + rows)
    results = run(rig, input=table).results
    assert results["engine.stalled"][np.searchsorted(results["time"], 0.4)] and results["engine.speed"].max() > 85
    assert results["engine.speed"][-1] == pytest.approx(90 * starter, abs=0.5)


def test_reverse_at_speed_is_warned_of_and_the_highest_speed_has_no_sign(tmp_path):
    text = 'stop_time = 1\nstart = {speed = "50 km/h"}\n[[phase]]\ngear = 3\n[[phase]]\ntime = 0.2\ngear = -1\n'
    done = run(maneuver=written(tmp_path, "crash.toml", text), native=True)
    assert any("reverse is selected while the car runs forward" in warning for warning in done.warnings)
    done = run(maneuver=written(tmp_path, "back.csv", "time,throttle,gear\n0,0.3,R\n3,0.3,R\n"), native=True)
    assert 1 < done.summary["max_speed"] == pytest.approx(-done.results["chassis.speed"].min(), rel=1e-9)


SPEEDS = "stop_time = 6\nstart = {speed = 20}\n[[phase]]\nspeed = 20\n[[phase]]\ntime = 4\nthrottle = 1\n"


def test_a_maneuver_chooses_the_window_of_its_metrics(tmp_path):
    done = run(maneuver=written(tmp_path, "m.toml", SPEEDS + '[metrics]\nfrom = "1 s"\nto = "3 s"\n'), native=True)
    assert done.summary["distance"] == pytest.approx(40, rel=1e-3)
    assert done.summary["max_speed"] == pytest.approx(20, rel=1e-3) and done.summary["final_speed"] > 22


@pytest.mark.parametrize("window", ["from = 3\nto = 2", "from = 7"])
def test_an_empty_window_is_refused(tmp_path, window):
    with pytest.raises(InputError, match=r"line 9: from = \d s: it must be before"):
        load_maneuver(written(tmp_path, "m.toml", f"{SPEEDS}[metrics]\n{window}\n"))


def test_only_a_bundled_vehicles_own_values_are_called_published(tmp_path):
    copy = copy_model("leaf", tmp_path)
    copy.write_text(copy.read_text().replace('"80 kW"', '"110 kW"'))
    derived = written(tmp_path, "mine.toml", 'base = "leaf"\nmotor.max_power = "110 kW"\n')
    assert load_system("leaf").settings["motor.max_power"].note == "published"
    assert load_system(copy).settings["motor.max_power"].note == "changed from leaf"
    for path in (copy, derived):
        assert not any("published" in setting.note for setting in load_system(path).settings.values())


def test_roles_follow_from_types_and_joins():
    roles = roles_of(load_model("quattro"))
    assert roles["centre_differential"] == "centre" and len(roles.driven) == 4


@pytest.mark.tools
def test_a_dual_mass_flywheel_cuts_the_neutral_rattle():
    solid, dual = (
        run("neutral-rattle", overrides=overrides, native=True).results
        for overrides in ({"flywheel.hysteresis": 1000}, {})
    )
    impacts = [np.ptp(results["mesh.impact.count"][results["time"] >= 1]) for results in (solid, dual)]
    assert impacts[0] >= 2 * 850 / 60 and impacts[1] == 0


@pytest.mark.parametrize("vehicle", ["m3-e30", "lotus-49"])
def test_a_rolling_start_in_a_kept_gear_is_steady_in_one_piece(tmp_path, vehicle):
    path = tmp_path / "rolling.toml"
    path.write_text('stop_time = 0.2\n[start]\ngear = 2\nspeed = "85 km/h"\n[[phase]]\ngear = "keep"\nthrottle = 0.4\n')
    done = run(vehicle, maneuver=path, native=True)
    for name in ("engine.torque", "half_shafts[1].torque"):
        assert 0 < 0.97 * done.peaks[name].max < done.peaks[name].min


def trace_from(folder, speed, grade, acceleration=0.0):
    path = folder / "trace.csv"
    path.write_text(f"time [s],speed [km/h],grade [%]\n0,{speed},{grade}\n1,{speed + 3.6 * acceleration},{grade}\n")
    return path


@pytest.mark.parametrize(
    ("vehicle", "speed", "grade", "acceleration", "gear"),
    [
        ("m3-e30", 30, 8, 0, 1),
        ("m3-e30", 50, 3, 0, 2),
        ("m3-e30", 80, 8, 0, 5),
        ("leaf", 120, 8, 0, 1),
        ("quattro", 80, 0, -1.5, 5),
    ],
)
def test_a_trace_starts_with_the_pedal_that_follows_it_and_not_on_the_floor(
    tmp_path, vehicle, speed, grade, acceleration, gear
):
    model = load_model(vehicle, trace_from(tmp_path, speed, grade, acceleration), {"driver.initial_gear": gear})
    assert model.at_start["chassis.acceleration"] == pytest.approx(acceleration, abs=0.03)


@pytest.mark.tools
@pytest.mark.parametrize("vehicle", ["sedan-8at", "compact-cvt"])
@pytest.mark.parametrize(("speed", "grade"), [(80, 3), (50, 8), (110, 0)])
def test_an_automatic_starts_in_the_gear_or_at_the_ratio_that_it_keeps(tmp_path, vehicle, speed, grade):
    with Simulation(vehicle, maneuver=trace_from(tmp_path, speed, grade), native=True) as sim:
        torque = sim.run().peaks["half_shafts[1].torque"]
    assert 0 < 0.99 * torque.max < torque.min


@pytest.mark.parametrize("vehicle", ["m3-e30", "lotus-49", "leaf", "sedan-8at"])
def test_any_crawl_or_cruise_starts_with_no_acceleration(tmp_path, vehicle):
    """Where the pedal first leaves the teeth on the other flank, the search has to cross the lash."""
    random, slowest = np.random.default_rng(0), {"m3-e30": 9, "lotus-49": 26}.get(vehicle, 3)  # km/h, with no slip
    for speed, grade in random.uniform((slowest, -6), (slowest + 16, 10), (24, 2)):
        start = load_model(vehicle, trace_from(tmp_path, speed, grade)).at_start
        assert start["start.is_steady"] and abs(start["chassis.acceleration"]) < 1e-3, (speed, grade)


def test_a_car_that_is_too_slow_for_its_figure_is_told_so():
    done = run(overrides={"chassis.mass": "6 t"}, native=True)
    assert done.summary["time_0_100"] is None and any("not reached 100 km/h" in text for text in done.warnings)


@pytest.mark.tools
@pytest.mark.parametrize("vehicle", ["leaf", "compact-cvt", "sedan-8at"])
def test_a_trace_that_moves_off_at_once_up_a_hill_is_followed_with_no_lurch(tmp_path, vehicle):
    done = run(vehicle, maneuver=trace_from(tmp_path, 0, 8, 0.3), native=True)
    assert done.peaks["driver.throttle"].max < 0.5 and done.summary["speed_error_max"] < 1.5 / 3.6


@pytest.mark.parametrize(("speed", "grade"), [(27, 0), (79, 8), (50, 12), (65, 0)])
def test_a_manual_starts_in_a_gear_that_its_driver_keeps(tmp_path, speed, grade):
    done = run(maneuver=trace_from(tmp_path, speed, grade), native=True)
    torque = done.peaks["half_shafts[1].torque"]
    assert done.peaks["driver.clutch"].max == 0 and 0 < 0.99 * torque.max < torque.min


@pytest.mark.parametrize("vehicle", ["leaf", "sedan-8at"])
def test_noise_in_a_standing_log_is_no_rolling_start(tmp_path, vehicle):
    at_rest, noisy = (load_model(vehicle, trace_from(tmp_path, speed, 0)) for speed in (0, 0.04))
    assert noisy.at_start["half_shafts[1].torque"] == pytest.approx(at_rest.at_start["half_shafts[1].torque"])
    assert noisy.start_warnings == []


def test_a_backward_speed_cannot_be_kept(tmp_path):
    text = 'stop_time = 1\n[start]\nspeed = -2\ngear = -1\n[[phase]]\ngear = "keep"\nspeed = "keep"\n'
    with pytest.raises(InputError, match=r"line 3: the start is backward"):
        load_maneuver(written(tmp_path, "back.toml", text))
