"""More examples of Modelica.Mechanics.Rotational as system files, against closed forms and SciPy."""

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import solve_ivp
from support.systems import inertia, massless, planetary, saved

from driveline_fmu import run


def results(folder, system, stop_time, inputs, **options):
    time = np.linspace(0, stop_time, 1001)
    pd.DataFrame({"time": time} | {name: course(time) for name, course in inputs.items()}).to_csv(
        folder / "inputs.csv", index=False
    )
    done = run(saved(system | {"stop_time": stop_time}), input=folder / "inputs.csv", **options)
    assert not done.warnings
    return done.results


def assert_near(found, expected):
    assert np.abs(found - expected).max() < 1e-3 * np.abs(expected).max()


def test_lossy_gear_demo_3(tmp_path):
    """Its bearing torques of 0.625 and 2.5 are 0.5 on each side. It coasts down, and 1 N.m cannot drive it back."""
    system = {
        "rigid": [["one.b", "gear.a"], ["gear.b", "two.a", "bearing.a"], ["bearing.b", "ground"]],
        "one": inertia(0.001, initial_speed=10),
        "two": inertia(0.001),
        "gear": massless("Gear", efficiency=0.25, drag_torque=0.5),
        "bearing": massless("Clutch", max_torque=0.5, engagement=1),
    }
    found = results(tmp_path, system, 1.0, {"two.b.torque": lambda time: 1.0 * (time > 0.5)})
    assert_near(found["two.speed"], np.maximum(10 - 500 * found["time"], 0))


def test_a_freewheel_follows_an_imposed_speed_with_no_lag(tmp_path):
    system = {
        "rigid": [["dyno.b", "freewheel.a"], ["freewheel.b", "load.a"]],
        "dyno": {"type": "RevoluteJoint", "motion": "speed"},
        "freewheel": massless("Freewheel"),
        "load": inertia(1, damping=5),
    }
    found = results(tmp_path, system, 0.2, {"dyno.imposed_speed": lambda time: 5 * np.sin(10 * np.pi * time)})
    time, release = found["time"], (np.pi - np.arctan(2 * np.pi)) / (10 * np.pi)
    driven = 5 * np.sin(10 * np.pi * np.minimum(time, release))
    assert_near(found["load.speed"], driven * np.exp(-5 * np.maximum(time - release, 0)))


@pytest.mark.tools
def test_elastic_bearing_keeps_its_light_ringing_in_one_piece(tmp_path):
    system = {
        "rigid": [["motor.b", "gear.sun"], ["gear.ring", "housing.b"]],
        "motor": inertia(1),
        "housing": inertia(5),
        "load": inertia(50),
        "gear": planetary(30, 60),
        "spring": {"type": "Shaft", "between": ["gear.carrier", "load.a"], "stiffness": 1e3},
        "mount": {"type": "Shaft", "between": ["ground", "housing.a"], "stiffness": 1e5, "damping": 5},
    }

    def ramp(time):
        return np.minimum(20 * time, 100)

    def rates(time, state):
        motor, housing, load, spring, mount = state
        on_housing = -2 * spring / 3 - mount - 5 * housing
        twisting = (motor + 2 * housing) / 3 - load
        return ramp(time) - spring / 3, on_housing / 5, spring / 50, 1e3 * twisting, 1e5 * housing

    found = results(tmp_path, system, 10.0, {"motor.a.torque": ramp}, native=True)
    expected = solve_ivp(rates, (0, 10), [0] * 5, t_eval=found["time"].clip(0, 10), rtol=1e-8, atol=1e-9).y
    assert_near(found["spring.torque"], expected[3])


@pytest.mark.tools
def test_the_dual_mass_flywheel_stops_a_loose_gears_rattle():
    """Locked, it lets the teeth cross their lash and back at each firing: twice a turn, at 850 rpm."""
    sprung, locked = (run("neutral-rattle", overrides={"flywheel.hysteresis": torque}) for torque in (0.5, 1000))
    impacts = [np.ptp(done.results["mesh.impact.count"][done.results["time"] > 1]) for done in (sprung, locked)]
    assert impacts[0] == 0 and impacts[1] >= 2 * 2 * 850 / 60
