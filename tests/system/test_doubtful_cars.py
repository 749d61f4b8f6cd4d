"""A number that is probably wrong does not pass in silence."""

from pathlib import Path

import pytest
from typer.testing import CliRunner

from driveline_fmu import InputError, copy_model, list_models, run
from driveline_fmu.cli import app
from driveline_fmu.runtime.sources import load_model


@pytest.mark.parametrize(
    ("name", "value", "unit"),
    [
        ("final_drive.backlash", 3, "deg"),
        ("chassis.centre_height", 500, "mm"),
        ("chassis.rear.wheel_radius", 294, "mm"),
        ("chassis.road.grade", 15, "%"),
        ("chassis.mass", 1.3, "t"),
        ("chassis.initial_speed", 100, "km/h"),
        ("half_shafts.stiffness", 140, "N.m/deg"),
        ("engine.response_time", 30, "ms"),
        ("engine.idle_speed", 700, "rpm"),
        ("differential.friction_radius", 50, "mm"),
    ],
)
def test_a_forgotten_unit_is_named(name, value, unit):
    [warning] = load_model(overrides={name: value}).given.warnings
    assert warning.endswith(f'write "{value} {unit}".')
    assert load_model(overrides={name: f"{value} {unit}"}).given.warnings == []


@pytest.mark.parametrize(
    ("name", "value", "unit"), [("engine.idle_speed", 900, "rpm"), ("gearbox.reverse_efficiency", 92, "%")]
)
def test_a_refusal_blames_the_value_that_lost_its_unit(name, value, unit):
    with pytest.raises(InputError, match=f'^{name} = {value}.*write "{value} {unit}"'):
        load_model(overrides={name: value})


@pytest.mark.parametrize("vehicle", list_models()["vehicles"])
def test_no_bundled_value_is_unusual(vehicle):
    assert load_model(vehicle).oddities == []


@pytest.mark.tools
def test_a_clutch_that_would_burn_is_warned_of():
    warnings = run(maneuver="hill-start", overrides={"engine.clutch_torque": 40}, stop_time=30, native=True).warnings
    assert "would burn a real one" in " ".join(warnings)


@pytest.mark.parametrize(("vehicle", "gear", "warns"), [("leaf", 3, True), ("leaf", 1, False), ("m3-e30", 3, False)])
def test_gears_in_a_trace_are_warned_of_on_a_car_with_no_gearbox(tmp_path, vehicle, gear, warns):
    (tmp_path / "lap.csv").write_text(f"time,speed [m/s],gear\n0,10,1\n1,10,{gear}\n2,10,{gear}\n")
    warning = "lap names gears up to 3, but this car has no gearbox. They all act as first gear."
    assert load_model(vehicle, tmp_path / "lap.csv").given.warnings == [warning] * warns


def test_a_control_that_drives_nothing_is_refused(tmp_path):
    path = Path(copy_model("leaf", tmp_path / "car.toml"))
    path.write_text(path.read_text().replace('"controller.throttle" = "driver.throttle"', ""))
    with pytest.raises(InputError, match=r'add "controller.throttle" = "driver.throttle"'):
        run(path, stop_time=0.01)


@pytest.mark.tools
@pytest.mark.parametrize(
    ("maneuver", "overrides", "warning"),
    [
        ("corner-exit", {"chassis.centre_height": 0.8, "chassis.front_roll_share": 1}, "a wheel lifts"),
        ("corner-exit", {"chassis.centre_height": 1.9}, "would roll over"),
        ("acceleration", {"chassis.centre_height": 1.9, "chassis.rear_weight": 0.7}, "an axle lifts"),
    ],
)
def test_a_car_that_leaves_the_ground_is_warned_of(maneuver, overrides, warning):
    warnings = " ".join(run(maneuver=maneuver, overrides=overrides, stop_time=2, native=True).warnings)
    assert warning in warnings and ("roll over" in warnings) == ("roll over" in warning)


@pytest.mark.parametrize("native", [True, pytest.param(False, marks=pytest.mark.tools)])
def test_a_long_traces_metrics_see_between_its_rows(tmp_path, native):
    """No car follows a jump of 5 m/s that lasts 0.2 s, and the rows, a second apart, miss it."""
    (tmp_path / "long.csv").write_text("time,speed [m/s]\n0,20\n1.4,20\n1.4,25\n1.6,25\n1.6,20\n30000,20\n")
    done, close = (run(maneuver=tmp_path / "long.csv", stop_time=3, interval=i, native=native) for i in (None, 0.01))
    error = close.results["driver.target_speed"] - close.results["chassis.speed"]
    assert done.results["time"].tolist() == [0, 1, 2, 3] and error.max() > 4.9
    assert done.summary["speed_error_max"] == pytest.approx(error.max(), rel=1e-3)
    assert done.summary["speed_error_rms"] == pytest.approx((error**2).mean() ** 0.5, rel=0.03)


def test_an_arithmetic_error_of_ours_is_owned(monkeypatch):
    monkeypatch.setattr("driveline_fmu.system.model._check_shafts", lambda *_, **__: 1 / 0)
    result = CliRunner().invoke(app, ["run"])
    assert result.exit_code == 1 and "not of your files" in result.stderr
