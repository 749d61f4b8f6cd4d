"""The FMUs of the smaller parts, against closed forms."""

import math
import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.rig import Rig

from driveline_fmu.runtime.sources import load_model

HEAVY = {"a.inertia": 1e9, "b.inertia": 1e9}
seeded = settings(max_examples=40, derandomize=True, deadline=None)


def after(name, values, duration=0.1):
    with Rig(name, values) as rig:
        rig.run(duration, duration / 10 or 1)
        return {name: rig[name] for name, variable in rig.variables.items() if variable.causality == "output"}


def test_an_inertia_runs_up_against_a_fan():
    end = after("Inertia", {"inertia": 2.0, "square_damping": 0.1, "a.torque": -40.0}, 1.0)
    assert end["b.speed"] == pytest.approx(-20 * math.tanh(1), rel=1e-4)


@pytest.mark.parametrize(
    ("torque", "acceleration"),
    [
        (20.0, (20 - 1 - 30 / 3 / 0.8) / (0.1 + 0.9 / 9 / 0.8)),
        (13.4, 0),
        (6.1, 0),
        (2.0, (2 + 1 - 30 / 3 * 0.7) / (0.1 + 0.9 / 9 * 0.7)),
    ],
)
def test_a_lossy_gear_lifts_holds_or_lowers_its_load(torque, acceleration):
    gear = {"a.teeth": 20, "b.teeth": 60, "efficiency": 0.8, "backdrive_efficiency": 0.7, "drag_torque": 1.0}
    end = after("Gear", gear | {"a.inertia": 0.1, "b.inertia": 0.9, "a.torque": torque, "b.torque": -30.0})
    assert [end["a.speed"], 3 * end["b.speed"]] == pytest.approx([0.1 * acceleration] * 2, abs=1e-9)


@pytest.mark.parametrize(("torque", "passed", "locked"), [(119.0, 59.5, 1), (121.0, 50, 0)])
def test_a_clutch_holds_more_than_it_slides_against(torque, passed, locked):
    clutch = {"a.inertia": 1.0, "b.inertia": 1.0, "static_ratio": 1.2, "engagement": 0.5, "a.torque": torque}
    end = after("Clutch", clutch)
    assert (end["torque"], end["b.speed"], end["locked"]) == pytest.approx((passed, 0.1 * passed, locked))


def test_a_freewheel_drives_overruns_and_catches_up():
    with Rig("Freewheel", {"a.inertia": 1.0, "b.inertia": 3.0}) as rig:
        found = rig.run(3.0, 0.05, ["a.speed", "b.speed"], lambda t: {"a.torque": -4.0 if 0.99 < t < 1.49 else 4.0})
    assert found["a.speed"][20::10] == pytest.approx([1, -1, 1, 1.5, 2], abs=1e-5)
    assert found["b.speed"][20::10] == pytest.approx([1, 1, 1, 1.5, 2], abs=1e-5)


@pytest.mark.parametrize(("double", "ring_ratio", "planets"), [(False, -30 / 78, 3), (True, 30 / 78, 6)])
def test_a_planetary_set_reflects_its_ring_and_planets(double, ring_ratio, planets):
    inertias = {"sun.inertia": 0.01, "ring.inertia": 0.2, "carrier.inertia": 1e9, "planet.inertia": 0.002}
    end = after("Planetary", inertias | {"double_planets": double, "planet.teeth": 20, "sun.torque": 1.0})
    speed = 0.1 / (0.01 + 0.2 * ring_ratio**2 + planets * 0.002 * 1.5**2)
    assert (end["sun.speed"], end["ring.speed"]) == pytest.approx((speed, ring_ratio * speed))


def test_a_torsion_damper_goes_round_its_loop():
    springs = {"stages": 2, "stage[1].stiffness": 100.0, "stage[1].angle": 0.1, "stage[2].angle": 0.3}
    friction = {"hysteresis": 2.0, "hysteresis_share": 0.1, "initial_twist": -0.4, "initial_twist_speed": 1.0}
    with Rig("TorsionDamper", HEAVY | springs | friction | {"stop_stiffness": 1e4}) as rig:
        found = rig.run(0.8, 0.05, ["twist", "torque"])
        assert "end stop" in rig.log[0]
    spring = np.sign(found["twist"]) * np.interp(abs(found["twist"]), [0, 0.1, 0.3, 0.5], [0, 10, 210, 2210])
    assert found["torque"] == pytest.approx(spring + 2 + 0.1 * abs(spring))


@pytest.mark.parametrize(
    ("speed", "asked", "torque", "power"),
    [
        (100, 500, 280, 28e3 / 0.9),
        (800, 500, 100, 80e3 / 0.9),
        (-800, 500, 100, -72e3),
        (1001, 50, 0, 0),
        (1001, -50, -50, -45045),
    ],
)
def test_a_motor_keeps_to_its_limits(speed, asked, torque, power):
    limits = {"max_torque": 280.0, "max_power": 8e4, "max_speed": 1000.0, "efficiency": 0.9, "inertia": 1e9}
    end = after("Motor", limits | {"initial_speed": speed, "torque_request": asked})
    assert (end["torque"], end["electrical_power"], end["electrical_energy"]) == pytest.approx(
        (torque, power, power / 10)
    )


def test_a_motor_lags_and_reads_its_map():
    grid = {
        f"map_row[{row}].efficiency[{column}]": 0.5 + 0.1 * row + 0.05 * column for row in (1, 2) for column in (1, 2)
    }
    motor = {"map_speeds": 2, "map_torques": 2, "response_time": 0.1, "initial_speed": 125.0, "inertia": 1e9}
    with Rig("Motor", grid | motor) as rig:
        rig.run(0.1, 0.01, inputs=lambda _: {"torque_request": 120.0})
        assert rig["torque"] == pytest.approx(120 * (1 - 1 / math.e), rel=1e-4)
        assert rig["electrical_power"] == pytest.approx(125 * rig["torque"] / (0.625 + rig["torque"] / 1000))


def converter(pump, turbine):
    end = after("TorqueConverter", HEAVY | {"initial_speed": pump, "initial_slip": pump - turbine}, 0)
    return end["pump_torque"], end["turbine_torque"]


@pytest.mark.parametrize(
    ("pump", "turbine", "torques"),
    [
        (300, 0, (400, 800)),
        (300, 150, (400, 600)),
        (180, 162, (100, 100)),
        (300, 300, (0, 0)),
        (150, 300, (-400, -400)),
    ],
)
def test_a_converter_follows_its_curve(pump, turbine, torques):
    assert converter(pump, turbine) == pytest.approx(torques)


@seeded
@given(st.integers(-16, 16), st.floats(1, 500))
def test_a_converter_makes_no_energy_and_has_no_jump_in_any_quadrant(sixteenth, size):
    (pump, turbine), nearby = (
        [size * f(sixteenth * math.pi / 16 + d) for f in (math.cos, math.sin)] for d in (-1e-7, 1e-7)
    )
    taken, given_on = converter(pump, turbine)
    assert taken * pump - given_on * turbine >= -1e-9
    assert converter(*nearby) == pytest.approx((taken, given_on), abs=1e-7 * size**2)


@seeded
@given(st.floats(0.2, 0.8), st.floats(1, 6), st.sampled_from([1, -1]), st.sampled_from([1, -1]))
def test_a_slipping_torsen_shares_torque_by_its_bias_ratio(split, bias, slip, power):
    sides = {"left.inertia": 1e9, "right.inertia": 1e9, "initial_slip": 5.0 * slip, "carrier.torque": 100.0 * power}
    end = after("Differential", sides | {"kind": "torsen", "split": split, "bias_ratio": bias})
    left, right = end["left.drive_torque"], end["right.drive_torque"]
    assert (left + right, left / right) == pytest.approx((100 * power, split / (1 - split) / bias ** (slip * power)))


def test_a_viscous_differential_lets_its_slip_die_away():
    sides = {"left.inertia": 1.0, "right.inertia": 1.0, "initial_slip": 5.0}
    end = after("Differential", sides | {"kind": "viscous", "viscous_damping": 10.0})
    assert (end["slip"], end["bias_torque"]) == pytest.approx((5 / math.e, 50 / math.e), rel=1e-4)


@pytest.mark.parametrize(
    ("page", "count", "number"),
    [
        ("torsion-damper", "damper.stages", 2),
        ("torque-converter", "converter.points", 3),
        ("motor", "motor.map_speeds", 2),
    ],
)
def test_a_list_as_on_its_page_sets_how_many_entries_count(tmp_path, page, count, number):
    text = (Path(__file__).parents[2] / "docs" / "parts" / f"{page}.md").read_text("utf-8")
    (tmp_path / "part.toml").write_text("".join(re.findall(r"```toml\n(.*?)```", text, re.DOTALL)), "utf-8")
    setup = load_model(tmp_path / "part.toml")
    assert (setup.values[count], setup.given.warnings) == (number, [])
