"""The battery and the motor's limits and ripple, and an engine's fuel and ignition."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.rig import Rig

from driveline_fmu import DrivelineError, SystemBuilder, run


@pytest.mark.tools
def test_a_battery_with_a_sloping_voltage_gives_the_area_under_it():
    pack = {"capacity": "10 A.h", "voltage": [[0, 300], [1, 400]], "power": "19 kW", "auxiliary_power": "1 kW"}
    results = run(SystemBuilder("pack", stop_time=300, interval=1).add("pack", "Battery", pack), native=True).results
    charge = results["pack.charge"][-1]
    assert 36_000 * (300 * (1 - charge) + 50 * (1 - charge**2)) == pytest.approx(6e6, rel=1e-5)
    assert results["pack.terminal_energy"][-1] == pytest.approx(6e6)


@settings(max_examples=25)
@given(st.floats(-1e5, 1e5), st.floats(0, 0.3))
def test_a_battery_keeps_ohms_law_and_its_energy(power, resistance):
    with Rig("Battery", {"resistance": resistance, "power": power, "initial_charge": 0.5}) as rig:
        rig.run(1, 0.5)
        assert rig["terminal_voltage"] * rig["current"] == pytest.approx(power, abs=1e-6)
        assert rig["terminal_voltage"] == pytest.approx(360 - resistance * rig["current"])
        assert rig["stored_energy_used"] == pytest.approx(power + rig["heat_flow"], abs=1e-6)
        assert (0.5 - rig["charge"]) * 216_000 == pytest.approx(rig["current"], abs=1e-6)


@pytest.mark.parametrize(
    ("values", "limits"),
    [
        ({"max_discharge_power": 3e4, "max_charge_power": 2e4, "auxiliary_power": 500.0}, (29_500, 20_500)),
        ({"resistance": 0.1, "min_voltage": 340.0, "max_voltage": 370.0}, (68_000, 37_000)),
        ({"max_discharge_power": 3e4, "min_charge": 0.49, "max_charge": 0.5}, (15_000, 0)),
    ],
)
def test_a_battery_states_its_limits(values, limits):
    with Rig("Battery", values | {"initial_charge": 0.5}) as rig:
        assert (rig["discharge_limit"], rig["charge_limit"]) == pytest.approx(limits)


def test_more_power_than_a_battery_can_pass_is_an_error():
    with pytest.raises(DrivelineError, match="lets it give 32400 W at most"):
        run(SystemBuilder("pack", stop_time=1).add("pack", "Battery", resistance=1, power=4e4))


COPPER = [[w, t, 300 + w + 0.1 * t * t] for w in (0, 1000) for t in range(0, 401, 5)]
EFFICIENCY = [[w, t, 0.7 + w / 1e4 + t * (400 - t) / 4e5] for w in (0, 1000) for t in range(0, 401, 50)]


@pytest.mark.parametrize("losses", [{"efficiency": 0.9}, {"loss": COPPER}, {"efficiency": EFFICIENCY}])
@pytest.mark.parametrize(("speed", "request_", "power"), [(40, 400, 1e4), (-500, -400, 1e4), (300, -400, -2e4)])
def test_a_batterys_limits_reach_the_motor(losses, speed, request_, power):
    rig = SystemBuilder("drive", stop_time=0.01)
    rig.add("pack", "Battery", initial_charge=0.5, max_discharge_power=1e4, max_charge_power=2e4)
    rig.add("motor", "Motor", losses, inertia=1e9, max_torque=400, initial_speed=speed, torque_request=request_)
    rig.signal("pack.power", "motor.electrical_power")
    for limit in ("discharge_limit", "charge_limit"):
        rig.signal(f"motor.{limit}", f"pack.{limit}")
    done = run(rig)
    assert (done.results["motor.electrical_power"][-1], done.warnings) == (pytest.approx(power, rel=3e-3), [])


@pytest.mark.parametrize(("speed", "torque"), [(0, 0), (1e-9, 0), (-1e-9, 0), (-0.5, 100), (-2, 200)])
def test_the_torque_of_a_motor_with_no_supply_has_no_jump_at_rest(speed, torque):
    values = {"max_torque": 200.0, "torque_request": 200.0, "discharge_limit": 0.0, "initial_speed": float(speed)}
    with Rig("Motor", values) as rig:
        assert rig["torque"] == pytest.approx(torque, abs=1e-6)


def test_a_capacity_given_as_an_energy_is_told_of_ampere_hours():
    with pytest.raises(DrivelineError, match=r"A\.h .*Wh over its voltage"):
        run(SystemBuilder("pack", stop_time=1).add("pack", "Battery", capacity="24 kWh"))


def test_a_motors_ripple_follows_its_rotor():
    ripple = [{"order": 24, "share": 0.05}, {"order": 60, "amplitude": 2, "phase": "90 deg"}]
    rig = SystemBuilder("ripple", stop_time=0.02, interval=1e-4)
    results = run(rig.add("motor", "Motor", inertia=1e4, initial_speed=100, torque_request=80, ripple=ripple)).results
    angle = 100 * results["time"]
    assert results["motor.torque"] == pytest.approx(80 + 4 * np.sin(24 * angle) + 2 * np.cos(60 * angle), abs=1e-3)


def on_a_brake(throttle, **fuel):
    """At 300 rad/s, with 200 N.m at full load and 30 N.m of friction."""
    engine = {"inertia": 1e9, "clutch": 1, "initial_speed": 300, "braking_torque": 30, "throttle": throttle}
    results = run(SystemBuilder("brake", stop_time=1, step=0.1).add("engine", "Engine", engine, **fuel)).results
    assert results["engine.fuel_used"][-1] == pytest.approx(results["engine.fuel_flow"][-1], rel=1e-5)
    return results["engine.fuel_flow"][-1]


FLOW = [[w, t, f"{w * (t + 50) / 2e4} g/s"] for w in (100, 600) for t in (0, 200)]


@pytest.mark.parametrize(
    ("throttle", "fuel", "flow"),
    [
        (0.5, {}, 115 * 300 / 0.4 / 43e6),
        (0, {}, 0),
        (0.5, {"fuel_map": FLOW}, 300 * 135 / 2e7),
        (15 / 230, {"fuel_map": FLOW}, 300 * 50 / 2e7 / 2),
        (0, {"fuel_map": FLOW}, 0),
        (1, {"specific_consumption": [[w, t, "250 g/kWh"] for w in (100, 600) for t in (20, 200)]}, 15 / 3600),
        (1, {"ignition": False}, 0),
    ],
)
def test_an_engine_burns_what_its_line_or_its_map_says(throttle, fuel, flow):
    assert on_a_brake(throttle, **fuel) == pytest.approx(flow, rel=1e-5)


def test_an_engine_stops_and_restarts_with_no_warning():
    def keys(time):
        return {"ignition": float(not 0.5 <= time < 2.5), "starter": float(3 <= time < 3.5)}

    with Rig("Engine", {"braking_torque": 15.0, "clutch": 1.0}) as rig:
        rows = rig.run(6, 0.01, ("speed", "fuel_used"), keys)
        assert not (rig.log or rig["stalled"])
    idling = 15 * 90 / 0.4 / 43e6
    assert rows["fuel_used"][[60, 300]] == pytest.approx(0.5 * idling, rel=0.03)
    assert rows["speed"][[100, 290, 600]] == pytest.approx([40, 0, 90], abs=1.1)
    assert math.isclose(rows["fuel_used"][600] - rows["fuel_used"][550], 0.5 * idling, rel_tol=1e-2)
