"""Exports under fmpy's CVODE at its default tolerance keep a light vibration, whatever the common speed."""

from math import pi, sqrt

import numpy as np
import pytest
from fmpy import simulate_fmu

from driveline_fmu import SystemBuilder, export_fmu
from driveline_fmu.fmi.export.native import this_platform

pytestmark = pytest.mark.tools
MOTOR, LOAD, STIFFNESS = 0.01, 0.05, 2e3
REDUCED = MOTOR * LOAD / (MOTOR + LOAD)
PERIOD = 2 * pi * sqrt(REDUCED / STIFFNESS)


def exported(rig, folder):
    export_fmu(rig, out=folder / "Rig.fmu", native=True, platforms=[this_platform()])
    return str(folder / "Rig.fmu")


@pytest.mark.parametrize("backlash", [0, 0.01])
def test_a_light_ringing_on_a_load_keeps_its_amplitude(tmp_path, backlash):
    rig = (
        SystemBuilder("rig")
        .add("motor", "Inertia", inertia=MOTOR, initial_speed=0)
        .add("load", "Inertia", inertia=LOAD)
    )
    spring = {"stiffness": STIFFNESS, "damping": 0.02 * sqrt(STIFFNESS * REDUCED), "initial_torque": 196}
    fmu = exported(
        rig.shaft("shaft", "motor.b", "load.a", **spring, **{"backlash": backlash} if backlash else {}), tmp_path
    )
    for speed in (0, 500 * pi):
        values = {"motor.a.torque": 200, "load.b.torque": -200, "motor.initial_speed": speed}
        times = {"stop_time": 20.25 * PERIOD, "output_interval": PERIOD / 4}
        rows = simulate_fmu(fmu, fmi_type="ModelExchange", start_values=values, record_events=False, **times)
        assert rows["load.b.speed"][-1] == pytest.approx(speed, abs=1)
        amplitude = np.hypot(*(rows["shaft.torque"][-2:] - 200))
        assert amplitude == pytest.approx(4 * np.exp(-0.01 * 2 * pi * 20), rel=0.02)


def test_the_rate_of_a_twist_follows_a_jump_in_speed_in_both_interfaces(tmp_path):
    """The differential's pawl ends its slip at once."""
    rig = SystemBuilder("rig").add("axle", "Differential", kind="cam_and_pawl", initial_speed=50, initial_slip=40)
    rig.add("load", "Inertia", inertia=LOAD).shaft("shaft", "axle.left", "load.a", stiffness=STIFFNESS)
    fmu, pedal = exported(rig, tmp_path), [(0, 0), (0.0105, 0), (0.0105, 1), (1, 1)]
    for interface in ("ModelExchange", "CoSimulation"):
        rows = simulate_fmu(
            fmu,
            fmi_type=interface,
            input=np.array(pedal, [("time", float), ("axle.throttle", float)]),
            output=["shaft.twist_rate", "der(shaft.twist)"],
            stop_time=0.03,
            output_interval=5e-4,
            record_events=False,
        )
        assert np.abs(rows["der(shaft.twist)"]).max() > 10
        assert rows["shaft.twist_rate"] == pytest.approx(rows["der(shaft.twist)"], abs=1e-3)
