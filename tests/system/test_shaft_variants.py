"""Shafts with backlash, and with an inertia of their own."""

import math

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from support.systems import inertia, saved, trajectory

from driveline_fmu import InputError, run
from driveline_fmu.runtime.sources import load_model

TUBE = {"length": "2 m", "diameter": "50 mm", "bore": "40 mm"}
POLAR_MOMENT = math.pi / 32 * (0.05**4 - 0.04**4)


def rig(shaft, end="load.a", **drive):
    parts = {"drive": inertia(0.01, **drive), "shaft": {"type": "Shaft", "between": ["drive.b", end], **shaft}}
    return parts if end == "ground" else parts | {"load": inertia(0.01)}


def test_backlash_lengthens_the_period_by_the_time_in_the_gap():
    path = saved(rig({"stiffness": 100}, "ground", initial_speed=2))
    found = run(path, stop_time=0.2, overrides={"shaft.backlash": 0.1}).results
    assert found["shaft.torque"].max() == pytest.approx(2 * math.sqrt(100 * 0.01), rel=2e-3)
    assert np.interp(2 * 0.1 / 2 + 2 * math.pi / 100, found["time"], found["shaft.twist"]) == pytest.approx(0, abs=1e-4)


def test_a_tube_has_the_stiffness_and_inertia_of_its_dimensions():
    done = run(saved(rig(TUBE | {"elements": 3, "damping": 5}, **{"a.torque": 10, "initial_speed": 7})), stop_time=0.1)
    assert done.results["load.speed"][-1] == pytest.approx(7 + 1 / (0.02 + 7850 * 2 * POLAR_MOMENT), rel=1e-5)
    assert done.results["shaft.twist"][-1] == pytest.approx(5 * 2 / (80e9 * POLAR_MOMENT), rel=1e-4)
    assert done.summary["energy_residual"] < 1e-4


def test_a_wave_crosses_a_long_tube_at_the_speed_of_shear():
    system = rig(TUBE | {"length": 100, "elements": 20, "shear_modulus": "75 GPa", "density": 7500}, **{"a.torque": 10})
    found = trajectory(system | {"drive": inertia(0, **{"a.torque": 10}), "load": inertia(0)}, 0.06, 1e-3)
    speed = 10 / (POLAR_MOMENT * math.sqrt(75e9 * 7500))  # behind the wave, and twice that at the free end
    arrival = 100 / math.sqrt(75e9 / 7500)
    assert found["load.a.angle"][[20, 60]] == pytest.approx([0, 2 * speed * (0.06 - arrival)], abs=2e-4 * speed)


@pytest.mark.parametrize(
    ("shaft", "message"),
    [
        (TUBE | {"bore": "6 cm"}, r"line \d+: .*shaft.bore = 0.06 m: it must be below diameter"),
        (TUBE | {"stiffness": 5}, "shaft.stiffness = 5 N.m/rad, but its dimensions"),
        ({"length": 1}, "shaft.diameter = 0 m: it must be above 0"),
        (TUBE | {"elements": 10**6}, r"line \d+: elements = 1000000: it must be a whole number from 0 to 200"),
    ],
)
def test_a_bad_shaft_is_refused(shaft, message):
    with pytest.raises(InputError, match=message):
        trajectory(rig(shaft), 0)


@pytest.mark.parametrize(
    ("shaft", "name", "message"),
    [
        (TUBE, "shaft.elements", "built with 1. Change it in the system file"),
        ({"stiffness": 5}, "shaft.backlash", "only if its table in the system file gives it a value"),
    ],
)
def test_a_shaft_that_is_built_cannot_become_another_kind(shaft, name, message):
    with pytest.raises(InputError, match=message):
        load_model(saved(rig(shaft))).changed({name: 2})


def test_a_rattling_shaft_follows_scipy():
    """The law and values of the Modelica Standard Library's Backlash example."""

    def rates(_, state):
        spring = 2e4 * (state[1] - np.clip(state[1], -math.pi / 8, math.pi / 8))
        return -(spring + np.clip(50 * state[0], -abs(spring), abs(spring))) / 5, state[0]

    shaft = {"stiffness": 2e4, "damping": 50, "backlash": "45 deg", "initial_torque": 2e4 * 3 * math.pi / 8}
    found = trajectory(rig(shaft, "ground") | {"drive": inertia(5)}, 1.0, 1e-3)
    expected = solve_ivp(rates, (0, 1), [0, math.pi / 2], t_eval=found["time"], rtol=1e-9, atol=1e-9).y
    assert found["drive.speed"] == pytest.approx(expected[0], abs=1e-3 * expected[0].max())
    energy = found["drive.energy.stored"] + found["shaft.energy.stored"] + found["shaft.energy.dissipated"]
    assert energy == pytest.approx(energy[0], rel=1e-3)
