"""Heat as a signal, and friction that follows slip and temperature."""

import numpy as np
import pytest
from support.systems import inertia, massless, saved, trajectory

from driveline_fmu import DrivelineError, modes, run

SLIPPING = {
    "clutch": massless("Clutch", max_torque=100, engagement=1),
    "flywheel": inertia(2, initial_speed=200),
    "plate": {"type": "ThermalMass", "heat_capacity": 100},
    "rigid": [["flywheel.b", "clutch.a"], ["clutch.b", "ground"]],
    "signals": {"plate.heat_flow": "clutch.heat_flow", "clutch.temperature": "plate.temperature"},
}


def test_a_thermal_mass_settles_where_its_cooling_takes_the_heat():
    mass = {"type": "ThermalMass", "heat_capacity": 50, "conductance": 20, "heat_flow": 1000}
    found = trajectory({"oil": mass | {"ambient_temperature": "30 degC"}}, 10, 0.5)
    assert found["oil.temperature"] - 303.15 == pytest.approx(50 * (1 - np.exp(-0.4 * found["time"])), rel=1e-4)


def test_a_brake_fades_as_its_own_heat_warms_it():
    found = trajectory(SLIPPING, 3, 0.05, overrides={"clutch.fade_curve": [["20 degC", 1], ["420 degC", 0.5]]})
    warmed = (200**2 - found["flywheel.speed"] ** 2) / 100
    assert found["plate.temperature"] - 293.15 == pytest.approx(warmed, rel=1e-4, abs=1e-6)
    assert found["clutch.torque"] == pytest.approx(100 * (1 - warmed / 800), rel=1e-4)


@pytest.mark.parametrize("way", [1, -1])
def test_friction_follows_the_size_of_the_slip(way):
    values = {"clutch.slip_curve": [[0, 1.2], [200, 0.8]], "flywheel.initial_speed": way * 200}
    found = trajectory(SLIPPING, 3, 0.05, overrides=values)
    assert way * found["flywheel.speed"] == pytest.approx(600 - 400 * np.exp(0.1 * found["time"]), rel=1e-4)


@pytest.mark.parametrize("kind", ["Clutch", "Mass"])
def test_a_slip_curve_with_points_below_zero_is_refused(kind):
    path = saved({"part": {"type": kind, "slip_curve": [[-50, 0.7], [0, 1], [50, 0.9]]}})
    with pytest.raises(DrivelineError, match=r"part\.slip_curve begins at -50 .*from 0 up"):
        run(path, stop_time=0.01)


@pytest.mark.parametrize(
    "part",
    [
        {"type": "Gear", "efficiency": 0.8, "a.inertia": 0.1, "b.inertia": 0.1, "b.torque": -5},
        {"type": "GearMesh", "damping_time": 2e-3, "backlash": 0},
        {"type": "GearMesh", "kind": "worm", "static_friction": 0.1, "dynamic_friction": 0.05, "damping_time": 1e-3},
        {"type": "RevoluteJoint", "radial_force": 2000},
        {"type": "TorqueConverter", "initial_speed": 100, "a.inertia": 0.1, "b.inertia": 0.1},
    ],
    ids=["Gear", "GearMesh", "worm", "RevoluteJoint", "TorqueConverter"],
)
@pytest.mark.tools
def test_heat_flow_adds_up_to_the_heat(part):
    found = trajectory({"part": part | {"a.torque": 10}}, 0.05, 5e-5)
    heat = found["part.energy.dissipated"][-1]
    assert heat > 0
    assert np.trapezoid(found["part.heat_flow"], found["time"]) == pytest.approx(heat, rel=5e-3)


def test_a_clutch_judders_at_the_growth_rate_of_its_mode():
    found = trajectory("judder", 1.5, 1e-3)
    slip = found["clutch.b.speed"] - found["car.speed"]
    tops, dips = (np.flatnonzero(np.diff(np.sign(np.diff(way * slip))) < 0)[:12] + 1 for way in (1, -1))
    growth = np.polyfit(found["time"][tops], np.log(slip[tops] - slip[dips]), 1)[0]
    mode = max(modes("judder").modes, key=lambda mode: mode.frequency)
    rate = -mode.damping_ratio * 2 * np.pi * mode.frequency
    assert rate == pytest.approx(growth, rel=0.05)
    assert growth > 1


@pytest.mark.tools
@pytest.mark.parametrize("native", [False, True])
def test_the_plates_heat_balance_closes_over_five_hill_starts(tmp_path, native):
    """Each time the car pulls away against the hill, and is then braked to rest with the clutch open."""
    cycle = [(0, 0, 1), (0.3, 1, 0), (2.5, 1, 0), (2.6, 0, 1)]
    rows = [f"{4 * start + time},{engaged},{braked}" for start in range(5) for time, engaged, braked in cycle]
    (tmp_path / "pedals.csv").write_text("\n".join(["time,clutch.engagement,brake.engagement", *rows, "20,0,1"]))
    system = {
        "stop_time": 20,
        "input": str(tmp_path / "pedals.csv"),
        "engine": inertia(1e4, initial_speed=180),
        "clutch": {"type": "Clutch", "max_torque": 150, "b.inertia": 0.02, "fade_curve": [[300, 1], [400, 0.8]]},
        "car": inertia(0.9, **{"a.torque": -30}),
        "brake": {"type": "Clutch", "max_torque": 300},
        "plate": {"type": "ThermalMass", "heat_capacity": 2500, "conductance": 40},
        "rigid": [["engine.b", "clutch.a"], ["clutch.b", "car.a"], ["car.b", "brake.a"], ["brake.b", "ground"]],
        "signals": SLIPPING["signals"],
    }
    found = run(saved(system), native=native).results
    above = found["plate.temperature"] - 293.15
    balance = 2500 * above[-1] + 40 * np.trapezoid(above, found["time"])
    assert balance == pytest.approx(found["clutch.energy.dissipated"][-1], rel=5e-3)
    assert balance > 5 * 0.92 * 180**2 / 2


@pytest.mark.tools
def test_a_rubber_coupling_warms_in_a_package_too():
    system = {"one": inertia(1, initial_speed=10), "other": inertia(1, initial_speed=0), "stop_time": 2}
    system["rubber"] = {"type": "Shaft", "between": ["one.b", "other.a"], "stiffness": 50, "damping": 4}
    system |= {"core": {"type": "ThermalMass", "heat_capacity": 1}, "signals": {"core.heat_flow": "rubber.heat_flow"}}
    assert run(saved(system), step=2e-4).results["core.temperature"][-1] - 293.15 == pytest.approx(25, rel=5e-3)
