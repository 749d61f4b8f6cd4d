"""Front drive, all-wheel drive, the electric car and the automatic, against hand calculations."""

from itertools import pairwise

import numpy as np
import pytest
from support.cycles import SHORT_MANEUVERS

from driveline_fmu import InputError, run
from driveline_fmu.runtime.sources import load_model
from driveline_fmu.system.model_files import bundled

pytestmark = pytest.mark.tools  # each vehicle has to be compiled

G, RPM = 9.80665, np.pi / 30
LAYOUTS = [name for name in bundled("vehicles") if name not in ("m3-e30", "lotus-49")]
SUITED = [(car, m) for car in LAYOUTS for m in SHORT_MANEUVERS if (car, m) != ("leaf", "rattle")]


def drive(vehicle, folder, text, suffix="csv", **more):
    (folder / f"drive.{suffix}").write_text(text)
    return run(vehicle, maneuver=folder / f"drive.{suffix}", native=True, **more)


@pytest.mark.parametrize(("vehicle", "maneuver"), SUITED)
def test_energy_closes_with_no_warning(vehicle, maneuver):
    done = run(vehicle, maneuver=maneuver, native=True)
    assert done.summary["energy_residual"] < 0.005 and done.warnings == []


@pytest.mark.parametrize("vehicle", LAYOUTS)
def test_the_package_agrees_with_the_one_piece(vehicle):
    package, whole = (run(vehicle, maneuver="tip-in", stop_time=1.5, native=native) for native in (False, True))
    assert package.summary["energy_residual"] < 0.005 and package.warnings == []
    for key in ("shuffle_frequency", "peak_axle_torque", "final_speed"):
        assert package.summary[key] == pytest.approx(whole.summary[key], rel=0.02), key


def test_a_maneuver_says_why_it_does_not_suit():
    with pytest.raises(InputError, match="rattle does not suit this vehicle, which has no engine"):
        run("leaf", maneuver="rattle")


@pytest.mark.parametrize(
    ("vehicle", "mass", "driven_weight", "transfer", "rolling", "drag_area"),
    [
        ("leaf", 1613, 0.57, -0.53 / 2.6, 0.008, 0.315 * 2.755),
        ("m3-e30", 1275, 0.48, 0.5 / 2.562, 0.015, 0.33 * 1.87),
        ("quattro", 1375, 1.0, 0.0, 0.015, 0.42 * 1.87),
    ],
)
def test_acceleration_on_snow_is_at_the_traction_limit(vehicle, mass, driven_weight, transfer, rolling, drag_area):
    done, friction = run(vehicle, maneuver="traction", native=True), 0.25 * 1.1739
    speed = done.results["chassis.speed"][done.results["chassis.acceleration"].argmax()]
    traction = friction * mass * G * driven_weight / (1 - friction * transfer)
    resistance = rolling * mass * G * (1 - driven_weight) + 0.6 * drag_area * speed**2
    assert done.summary["peak_acceleration"] == pytest.approx((traction - resistance) / mass, rel=0.05)


def test_the_torsen_reaches_its_bias_ratio_and_never_passes_it():
    results = run("quattro", maneuver="traction", overrides={"chassis.front.grip": 0.1}, native=True).results
    front, rear = (np.abs(results[f"centre.{side}.drive_torque"]) for side in ("left", "right"))
    assert np.all(np.maximum(front, rear) <= 3 * np.minimum(front, rear) + 1e-6)
    assert (rear / front)[front > 1].max() == pytest.approx(3)


def road_load(speed):
    return 0.008 * 1613 * G + 0.6 * 0.315 * 2.755 * speed**2


@pytest.mark.parametrize("speed", [10, 30])
def test_the_leaf_draws_road_load_over_efficiency(tmp_path, speed):
    done = drive("leaf", tmp_path, f"time,speed [m/s]\n0,{speed}\n10,{speed}\n")
    assert done.summary["electrical_energy"] == pytest.approx(road_load(speed) * speed * 10 / (0.9 * 0.97), rel=0.01)


REAR_DRIVE = """format = 2
base = "leaf"
rigid = [["rear_motor.b", "rear_gear.a"], ["rear_gear.b", "rear_differential.carrier"]]
rear_motor = {type = "Motor", max_torque = 280, max_power = 8e4, efficiency = 0.9}
rear_gear = {type = "Gear", ratio = 6, efficiency = 0.97}
rear_differential = {type = "Differential"}
[signals]
"rear_motor.torque_request" = "controller.torque_request"
"battery.power" = "motor.electrical_power + rear_motor.electrical_power"
[rear_shafts]
type = "Shaft"
between = [["rear_differential.left", "chassis.left"], ["rear_differential.right", "chassis.right"]]
stiffness = 5000
damping = 5
"""


def test_a_second_motor_shares_the_road_load(tmp_path):
    (tmp_path / "twin.toml").write_text(REAR_DRIVE)
    done = drive(tmp_path / "twin.toml", tmp_path, "time,speed [m/s]\n0,20\n10,20\n")
    assert done.summary["electrical_energy"] == pytest.approx(road_load(20) * 20 * 10 / (0.9 * 0.97), rel=0.01)
    rear_share = done.results["rear_motor.electrical_energy"][-1] / done.summary["electrical_energy"]
    assert rear_share == pytest.approx(6 / (6 + 7.9377), rel=0.01) and done.warnings == []


def test_a_gentle_stop_gives_most_of_the_energy_back(tmp_path):
    done = drive("leaf", tmp_path, "time,speed [m/s]\n0,20\n20,0\n22,0\n")
    speeds = done.results["chassis.speed"]
    left = 1613 * 20**2 / 2 - np.trapezoid(road_load(speeds) * speeds, done.results["time"])
    turning = (0.051 * 7.9377**2 + 0.004 * (74 / 17) ** 2 + 0.07 + 4 * 0.9) * (20 / 0.306) ** 2 / 2
    assert 0.5 * left < done.summary["regenerated_energy"] < 0.9 * 0.97 * (left + turning)


def test_a_brake_pedal_slows_the_leaf_alike_with_and_without_regeneration(tmp_path):
    text, coasting = "start = {speed = 20}\nstop_time = 2\n[[phase]]\nbrake = 0.3\n", {"controller.coast_torque": 0}
    blended, plain = (
        drive("leaf", tmp_path, text, "toml", overrides=coasting | {"controller.max_regeneration": most}).summary
        for most in (150, 0)
    )
    assert blended["regenerated_energy"] > 5e4 and plain["regenerated_energy"] == 0
    assert 20 - blended["final_speed"] == pytest.approx(20 - plain["final_speed"], rel=0.02)


ELEMENTS = dict(zip("ABCDE", ("brake_a", "brake_b", "clutch_c", "clutch_d", "clutch_e"), strict=True))
CLOSED = dict(enumerate(("ABC", "ABE", "BCE", "BDE", "BCD", "CDE", "ACD", "ADE"), 1))


def geared_speeds(gear):
    """The input's speed and each element's slip, at an output speed of 1, from the 8HP70's teeth."""
    s12, r1, c1, inner, r2, r3, c3, outer = np.eye(8)
    sets = [(48, s12, 96, r1, c1), (48, s12, 96, r2, inner), (69, r2, 111, r3, c3), (23, r3, 85, c1, outer)]
    slips = {"A": s12, "B": r1, "C": inner - r3, "D": c3 - outer, "E": r2 - r3}
    rows = [zs * sun + zr * ring - (zs + zr) * carrier for zs, sun, zr, ring, carrier in sets]
    speeds = np.linalg.solve([*rows, *(slips[name] for name in CLOSED[gear]), outer], np.eye(8)[-1])
    return inner @ speeds, {name: slip @ speeds for name, slip in slips.items()}


def torque_at_input(results, gear, other):
    """Of the element that `gear` has and `other` lacks, by virtual work."""
    (name,) = set(CLOSED[gear]) - set(CLOSED[other])
    ratio, (other_ratio, slips) = geared_speeds(gear)[0], geared_speeds(other)
    return results[f"{ELEMENTS[name]}.torque"] * slips[name] / (other_ratio - ratio)


UP_AND_DOWN = """stop_time = {stop}
interval = "5 ms"
[[phase]]
throttle = {throttle}
[[phase]]
time = {lift}
ramp = 0.5
throttle = 0
[[phase]]
time = {brake}
brake = 0.2
"""


@pytest.mark.parametrize(("throttle", "lift", "stop"), [(0.5, 25, 55), (1, 14, 45)])
def test_the_automatic_goes_through_all_gears_with_no_tie_up_or_flare(tmp_path, throttle, lift, stop):
    text = UP_AND_DOWN.format(throttle=throttle, lift=lift, brake=lift + 3, stop=stop)
    done = drive("sedan-8at", tmp_path, text, "toml")
    results, engaged = done.results, done.results["gearbox.engaged_gear"].astype(int)
    gears = engaged[np.flatnonzero(np.diff(engaged, prepend=0))].tolist()
    assert gears == [*range(1, 9), *range(7, 0, -1)] and done.warnings == []
    check_shifts(results, gears)


def test_a_kickdown_has_no_tie_up_or_flare(tmp_path):
    text = 'stop_time = 5\ninterval = "5 ms"\nstart = {speed = 28, gear = 8}\n[[phase]]\ntime = 1.5\nthrottle = 1\n'
    # Third gear would turn the input at over the 5000 rpm below which the schedule shifts down.
    check_shifts(drive("sedan-8at", tmp_path, text, "toml").results, [8, 7, 6, 5, 4])


def check_shifts(results, gears):
    engaged = results["gearbox.engaged_gear"]
    for old, new in pairwise(gears):
        during = (engaged == old) & (results["gearbox.next_gear"] == new)
        lower_speed = geared_speeds(min(old, new))[0] * results["set_4.carrier.speed"]
        flare = (results["converter.b.speed"] - lower_speed)[during].max()
        leaving, coming = (torque_at_input(results, *pair)[during] for pair in ((old, new), (new, old)))
        against = np.where(leaving * coming < 0, np.minimum(abs(leaving), abs(coming)), 0).max()
        assert flare < 300 * RPM and against < 20, (old, new)  # 5 % of the engine's torque


def test_the_automatic_creeps_at_idle(tmp_path):
    done = drive("sedan-8at", tmp_path, "time,throttle\n0,0\n20,0\n")
    coupled = 700 * RPM * 0.33 / (4.6957 * 45 / 16)
    assert 0.85 * coupled < done.summary["final_speed"] < coupled


@pytest.mark.parametrize("vehicle", bundled("vehicles"))
class TestDriver:
    @pytest.mark.parametrize("pedal", [0.05, 0.12, 0.2])
    def test_a_light_pedal_moves_the_car(self, vehicle, pedal, tmp_path):
        done = drive(vehicle, tmp_path, f"time,throttle,gear\n0,0,1\n1,{pedal},1\n10,{pedal},1\n")
        assert done.summary["final_speed"] > 1 and done.warnings == []

    def test_a_hill_start_begins_settled_holds_the_car_and_ends_locked(self, vehicle):
        done = run(vehicle, maneuver="hill-start", native=True)
        results = done.results
        assert np.abs(results["chassis.acceleration"][results["time"] < 0.5]).max() < 0.01
        assert done.summary["rollback"] < 0.05 and done.summary["final_speed"] > 3
        assert vehicle in ("leaf", "p2-dct") or results["engine.clutch_slip"][-1] == 0

    def test_a_car_that_nothing_holds_rolls_down_a_hill(self, vehicle, tmp_path):
        done = drive(vehicle, tmp_path, "time,throttle,gear,grade [%]\n0,0,0,-10\n2,0,0,-10\n")
        slope, rolling = np.arctan(0.1), load_model(vehicle).stated["chassis.rolling_resistance"]
        as_a_block = 2 * G * (np.sin(slope) - rolling * np.cos(slope))  # with nothing that turns
        assert 0.85 < done.summary["final_speed"] / as_a_block < 1 and done.warnings == []

    def test_a_hard_stop_ends_with_little_rebound(self, vehicle, tmp_path):
        done = drive(vehicle, tmp_path, "start = {speed = 8}\nstop_time = 3\n[[phase]]\nbrake = 0.7\n", "toml")
        assert done.results["chassis.acceleration"].max() < 1.2 and abs(done.summary["final_speed"]) < 1e-3

    def test_a_trace_is_followed_to_a_standstill(self, vehicle, tmp_path):
        done = drive(vehicle, tmp_path, "time,speed [km/h]\n0,0\n2,0\n20,60\n25,60\n45,0\n50,0\n")
        assert done.summary["speed_error_max"] < 3 / 3.6 and abs(done.summary["final_speed"]) < 1e-3
