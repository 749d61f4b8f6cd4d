"""The power split, the dual-clutch hybrid and the variator, against their kinematics."""

from itertools import pairwise

import numpy as np
import pytest
from support.rebuilds import Car

from driveline_fmu import run

pytestmark = pytest.mark.tools  # each vehicle has to be compiled

RPM = np.pi / 30
UP_AND_DOWN = """stop_time = {stop}
interval = "5 ms"
[[phase]]
ramp = 0.5
throttle = {throttle}
[[phase]]
time = {lift}
ramp = 0.5
throttle = 0
brake = 0.15
"""


def drive(vehicle, folder, text, **more):
    (folder / "drive.toml").write_text(text)
    done = run(vehicle, maneuver=folder / "drive.toml", native=True, **more)
    assert done.warnings == []
    return done.results


def gears_in(results):
    engaged = results["gearbox.engaged_gear"].astype(int)
    return engaged[np.flatnonzero(np.diff(engaged, prepend=0))].tolist()


@pytest.mark.parametrize(("throttle", "lift", "stop"), [(0.3, 55, 85), (0.7, 50, 95)])
def test_the_dual_clutch_goes_through_all_gears_with_no_tie_up_and_no_gap(tmp_path, throttle, lift, stop):
    results = drive("p2-dct", tmp_path, UP_AND_DOWN.format(throttle=throttle, lift=lift, stop=stop))
    gears, axle = gears_in(results), 2 * results["chassis.front_left.shaft.torque"]
    assert gears == [*range(1, 8), *range(6, 0, -1)]
    odd, even = results["odd_clutch.torque"], results["even_clutch.torque"]
    assert np.where(odd * even < 0, np.minimum(abs(odd), abs(even)), 0).max() < 15  # N.m, of the 350 that it has
    for old, new in pairwise(range(1, 8)):
        during = np.flatnonzero((results["gearbox.engaged_gear"] == old) & (results["gearbox.next_gear"] == new))
        assert axle[during].min() > 0.5 * axle[during[-1] :][:200].mean(), old  # of what the new gear gives


def test_the_parallel_hybrid_starts_its_engine_while_it_drives(tmp_path):
    text = 'stop_time = 12\ninterval = "5 ms"\n[[phase]]\nramp = 0.5\nthrottle = 0.25\ngear = 1\n'
    text += "[[phase]]\ntime = 0.6\ngear = 2\n"
    results = drive("p2-dct", tmp_path, text)
    engine, acceleration = results["engine.speed"], results["chassis.acceleration"]
    begins, ends = np.argmax(engine > 1), np.argmax(results["controller.disconnect"] == 0)
    assert results["chassis.speed"][begins] > 3 and results["time"][ends] - results["time"][begins] < 1.5
    assert acceleration[begins:ends].min() > 0.6 * acceleration[begins - 20]
    assert engine[-1] == pytest.approx(results["motor.speed"][-1], rel=1e-3) and results["engine.torque"][-1] > 50


def test_the_dual_clutch_reverses(tmp_path):
    results = drive(
        "p2-dct",
        tmp_path,
        "stop_time = 4\nstart = {gear = 1}\n[[phase]]\ngear = -1\n[[phase]]\ntime = 2\nthrottle = 0.2\n",
    )
    assert results["chassis.speed"][-1] == pytest.approx(-results["motor.speed"][-1] * 0.31 / (3.4 * 71 / 18), rel=0.02)
    assert results["chassis.speed"][-1] < -1


def test_a_dual_clutch_moves_off_with_an_engine_alone(tmp_path):
    car = Car("p2-dct")
    gone = ("motor", "battery", "controller")
    car.data = {name: table for name, table in car.data.items() if name not in gone}
    for target in [t for t, source in car.signals.items() if t.startswith(gone) or "controller." in source]:
        del car.signals[target]
    car.rigid[0][0] = car.data["damper"]["between"][1] = f"{car.add(type='Inertia', inertia=0.05)}.a"
    car.data["gearbox"]["launch_speed"], car.data["groups"] = "900 rpm", {"box": ["gearbox", "odd"]}
    car.signals |= {"engine.throttle": "driver.throttle", "chassis.brake": "driver.brake"}
    car.signals |= {"gearbox.input_speed": "odd_clutch.a.speed", "gearbox.input_torque": "engine.torque"}
    done = run(car.write(tmp_path / "dct.toml"), maneuver="udds", stop_time=260, native=True)
    assert done.warnings == [] and done.summary["speed_error_max"] < 3 / 3.6 and max(gears_in(done.results)) >= 5


def test_the_power_split_runs_its_engine_at_the_efficient_torque(tmp_path):
    results = drive("prius", tmp_path, "stop_time = 200\nstart = {speed = 33}\n[[phase]]\nspeed = 33\n")
    engine, generator, ring = (results[f"{name}.speed"][-1] for name in ("engine", "generator", "split.ring"))
    assert 30 * generator + 78 * ring == pytest.approx(108 * engine, rel=1e-4)
    assert results["engine.torque"][-1] == pytest.approx(110, rel=0.1)
    assert -results["generator.torque"][-1] == pytest.approx(results["engine.torque"][-1] * 30 / 108, rel=0.02)
    assert abs(results["battery.current"][-1] * 201.6) < 0.05 * results["engine.torque"][-1] * engine


def test_the_power_split_climbs_from_rest_on_an_empty_battery():
    done = run("prius", maneuver="hill-start", overrides={"battery.initial_charge": 0.3}, native=True)
    assert done.warnings == [] and done.summary["final_speed"] > 5


@pytest.mark.parametrize(("maneuver", "stop"), [("hill-start", 10), ("us06", 60)])
def test_the_parallel_hybrid_drives_on_its_engine_with_an_empty_battery(maneuver, stop):
    done = run("p2-dct", maneuver=maneuver, stop_time=stop, overrides={"battery.initial_charge": 0.15}, native=True)
    charge = done.results["battery.charge"]
    assert done.warnings == [] and done.results["chassis.speed"].max() > 10
    assert charge.min() > 0.149 and charge[-1] > 0.155


def test_the_parallel_hybrid_says_why_it_stands_with_an_empty_battery_and_no_starter(tmp_path):
    (tmp_path / "go.toml").write_text("stop_time = 5\n[[phase]]\nthrottle = 0.5\n")
    given = {"battery.initial_charge": 0.15, "engine.starter_torque": 0}
    done = run("p2-dct", maneuver=tmp_path / "go.toml", overrides=given, native=True)
    assert done.summary["final_speed"] == 0
    assert len(done.warnings) == 1 and "too weak to start the engine" in done.warnings[0]


def steady_trace(folder, speed, grade):
    (folder / "hill.csv").write_text(f"time [s],speed [km/h],grade [%]\n0,{speed},{grade}\n20,{speed},{grade}\n")
    return folder / "hill.csv"


@pytest.mark.parametrize(("speed", "grade"), [(50, 10), (90, 6), (150, 0)])
def test_a_hybrid_that_starts_beyond_its_batterys_power_keeps_to_the_speed(tmp_path, speed, grade):
    done = run("prius", maneuver=steady_trace(tmp_path, speed, grade), native=True)
    assert done.warnings == [] and done.summary["speed_error_max"] < 0.5 / 3.6


@pytest.mark.parametrize("car", ["prius", "p2-dct"])
def test_what_the_engine_charges_is_not_regenerated(tmp_path, car):
    level, downhill = (
        run(car, maneuver=steady_trace(tmp_path, 70, grade), overrides={"battery.initial_charge": charge}, native=True)
        for grade, charge in ((0, 0.35), (-6, 0.6))
    )
    assert level.summary["electrical_energy"] < -1e5 and level.summary["regenerated_energy"] < 1e3
    assert downhill.summary["fuel_used"] == 0
    assert downhill.summary["regenerated_energy"] == pytest.approx(-downhill.summary["electrical_energy"], rel=1e-3)


@pytest.mark.parametrize(("charge", "limit"), [(0.31, 27e3), (0.6, 8e3), (0.85, 27e3)])
def test_the_generator_keeps_to_the_batterys_limit_when_the_pedal_is_lifted(tmp_path, charge, limit):
    text = "stop_time = 14\nstart = {speed = 25}\n[[phase]]\nthrottle = 1\n[[phase]]\ntime = 6\nthrottle = 0.1\n"
    given = {"battery.initial_charge": charge, "battery.max_charge_power": limit}
    results = drive("prius", tmp_path, text, overrides=given, record="battery.*")
    settled = abs(results["time"] - 6) > 0.05  # the machines lag by 5 ms
    assert -(results["battery.current"] * results["battery.terminal_voltage"])[settled].min() <= limit


def test_a_hybrid_that_charges_down_a_hill_gets_no_negative_consumption(tmp_path):
    (tmp_path / "down.csv").write_text("time [s],speed [km/h],grade [%]\n0,72,-6\n20,72,-6\n")
    found = run("prius", maneuver=tmp_path / "down.csv", native=True).summary
    assert found["charge_change"] > 0 and found["fuel_used"] >= 0 and found["fuel_per_distance"] is None


@pytest.mark.parametrize(
    ("car", "source", "motor", "figure"),
    [("leaf", "false", "motor", "range"), ("prius", '"motor.electrical_power"', "generator", "fuel_per_distance")],
)
def test_a_motor_that_draws_on_no_battery_leaves_no_consumption(tmp_path, car, source, motor, figure):
    (tmp_path / "car.toml").write_text(f'base = "{car}"\n[signals]\n"battery.power" = {source}\n')
    (tmp_path / "cruise.csv").write_text("time [s],speed [km/h]\n0,90\n5,90\n")
    done = run(tmp_path / "car.toml", maneuver=tmp_path / "cruise.csv", native=True)
    assert done.summary[figure] is None and done.summary["battery_energy_per_distance"] is None
    assert any(f"No battery gives the power of {motor}," in warning for warning in done.warnings)


def test_the_variator_holds_the_engine_at_its_greatest_power():
    results = run("compact-cvt", native=True).results
    late = results["time"] > 10
    assert results["engine.speed"][late] == pytest.approx(6000 * RPM, rel=0.05)
    assert results["chassis.speed"][-1] > 1.2 * results["chassis.speed"][late][0]


@pytest.mark.parametrize("grade", [0.15, 0.2])
def test_a_parallel_hybrid_whose_motor_cannot_climb_moves_off_on_its_engine(grade):
    given = {"motor.max_torque": 55, "chassis.road.grade": grade}
    done = run("p2-dct", maneuver="hill-start", overrides=given, native=True)
    assert done.warnings == [] and done.summary["rollback"] < 0.1 and done.summary["final_speed"] > 5


def two_speed_leaf(folder):
    car = Car("leaf")
    box = car.add(type="Gearbox", gears=2, ratio=[1.8, 0.8])
    car.rigid[:1] = [["motor.b", f"{box}.a"], [f"{box}.b", "first_stage.a"]]
    car.signals[f"{box}.gear"] = "driver.gear"
    return car.write(folder / "car.toml")


def test_an_electric_car_with_a_reverse_gear_reverses(tmp_path):
    text = "stop_time = 3\n[start]\ngear = -1\n[[phase]]\ngear = -1\nthrottle = 0.25\n"
    results = drive(two_speed_leaf(tmp_path), tmp_path, text)
    assert results["chassis.speed"][-1] < -2 and results["motor.speed"][-1] > 0


@pytest.mark.parametrize("gear", [1, 2])
def test_the_brake_pedal_slows_a_two_speed_electric_car_as_its_friction_brakes_alone_would(tmp_path, gear):
    text = f'stop_time = 2\n[start]\nspeed = "50 km/h"\ngear = {gear}\n[[phase]]\ngear = "keep"\nbrake = 0.08\n'
    blended, plain = (
        drive(two_speed_leaf(tmp_path), tmp_path, text, overrides={"controller.coast_torque": 0} | more)
        for more in ({}, {"controller.max_regeneration": 0})
    )
    assert blended["motor.torque"][-1] < -20
    assert blended["chassis.acceleration"][-1] == pytest.approx(plain["chassis.acceleration"][-1], rel=0.04)


def test_a_car_that_runs_flat_and_rolls_back_says_so_and_gets_no_range(tmp_path):
    (tmp_path / "hill.csv").write_text("time [s],speed [km/h],grade [%]\n0,60,8\n200,60,8\n")
    done = run("leaf", maneuver=tmp_path / "hill.csv", overrides={"battery.initial_charge": 0.1}, native=True)
    assert any("battery runs empty" in text for text in done.warnings)
    assert not any("Check the gear" in text for text in done.warnings)
    assert done.summary["range"] is None and done.summary["battery_energy_per_distance"] is None


def test_a_car_that_spins_on_the_brakes_says_so(tmp_path):
    text = 'stop_time = 8\n[start]\nspeed = "100 km/h"\n[set]\nchassis.road.left_friction = 0.1\n[[phase]]\nbrake = 1\n'
    (tmp_path / "stop.toml").write_text(text)
    done = run("leaf", maneuver=tmp_path / "stop.toml", native=True)
    assert done.peaks["chassis.heading"].min < -np.pi / 2
    assert any("The car spun" in text for text in done.warnings)


@pytest.mark.parametrize("maneuver", ["tip-in", "top-speed"])
def test_a_range_extender_starts_at_idle_however_the_car_gathers_speed(tmp_path, maneuver):
    car = Car("leaf")
    engine = car.add(type="Engine", idle_speed=100, throttle=0.1)
    generator = car.add(type="Motor", inertia=0.05)
    car.add(type="Shaft", between=[f"{engine}.b", f"{generator}.b"], stiffness=1500, damping=3)
    car.signals["battery.power"] = f"motor.electrical_power + {generator}.electrical_power"
    results = run(car.write(tmp_path / "car.toml"), maneuver=maneuver, stop_time=0.01, native=True).results
    assert [results[f"{part}.speed"][0] for part in (engine, generator)] == pytest.approx([100, 100], rel=1e-3)


def test_a_second_axle_with_a_gearbox_starts_steadily_beyond_first_gears_speed(tmp_path):
    car = Car("leaf")
    motor, box = car.add(**car.data["motor"]), car.add(type="Gearbox", gears=2, ratio=[16, 8])
    axle, controller = car.add(type="Differential", kind="open"), car.add(**car.data["controller"])
    car.rigid += [[f"{motor}.b", f"{box}.a"], [f"{box}.b", f"{axle}.carrier"]]
    car.add(
        **car.data["half_shafts"] | {"between": [[f"{axle}.{side}", f"chassis.{side}"] for side in ("left", "right")]}
    )
    for target, source in list(car.signals.items()):
        if target.startswith(("controller.", "motor.")):
            ours = (
                name.replace("controller.", f"{controller}.").replace("motor.", f"{motor}.")
                for name in (target, source)
            )
            car.signals.update([tuple(ours)])
    car.signals |= {f"{box}.gear": "driver.gear", "battery.power": f"motor.electrical_power + {motor}.electrical_power"}
    done = run(car.write(tmp_path / "car.toml"), maneuver=steady_trace(tmp_path, 100, 0), native=True)
    assert done.warnings == [] and done.summary["speed_error_max"] < 0.1 / 3.6


def test_a_parallel_hybrid_with_a_manual_gearbox_comes_to_a_stop(tmp_path):
    car, hybrid = Car("m3-e30"), Car("p2-dct")
    car.data |= {name: hybrid.data[name] for name in ("controller", "motor", "battery", "damper")}
    car.data["damper"]["between"] = ["engine.b", "motor.b"]
    car.data["input_shaft"]["between"][0] = f"{car.add(type='Clutch', max_torque=500, b={'inertia': 0.01})}.b"
    clutch = car.data["input_shaft"]["between"][0].removesuffix(".b")
    car.rigid.append(["motor.b", f"{clutch}.a"])
    theirs = ("controller.", "engine.", "motor.", "battery.", "chassis.brake")
    car.signals |= {target: source for target, source in hybrid.signals.items() if target.startswith(theirs)}
    car.signals[f"{clutch}.engagement"] = "1 - driver.clutch"
    (tmp_path / "stop.csv").write_text("time [s],speed [km/h]\n0,0\n2,0\n8,17\n20,60\n24,60\n40,0\n45,0\n")
    done = run(car.write(tmp_path / "car.toml"), maneuver=tmp_path / "stop.csv", native=True)
    assert done.warnings == [] and done.summary["final_speed"] == 0 and done.summary["speed_error_max"] < 2 / 3.6


def test_a_shuffle_of_little_over_a_hertz_is_that_of_the_motor_on_its_half_shafts():
    """A heavy motor, soft shafts, and front tyres that slip as a damper does at 14.7 m/s; all as seen at the wheels."""
    given = {"motor.inertia": 1, "half_shafts.stiffness": 1500, "half_shafts.damping": 30}
    rotor, body = 0.97 * (31 * 74 / 17**2) ** 2, 1613 * 0.306**2 + 4 * 0.9
    tyres = 22.303 * 0.57 * 1613 * 9.81 * 0.306**2 / 14.7
    # The impedances in a row add up to zero: 1 / (rotor s) + s / (3000 + 60 s) + 1 / tyres + 1 / (body s).
    poles = np.roots(np.polyadd([1, 0, 0], np.polymul([60, 3000], [1 / tyres, 1 / rotor + 1 / body])))
    expected = poles.imag.max() / (2 * np.pi)
    found = [run("leaf", maneuver="tip-in", overrides=given, stop_time=stop, native=True).summary for stop in (4, 8)]
    assert [each["shuffle_frequency"] for each in found] == pytest.approx([expected] * 2, rel=0.03)


def test_a_start_at_no_revs_is_one_at_rest_in_a_package_too():
    done = run("prius", maneuver="rattle", stop_time=0.01)
    assert done.warnings == [] and abs(done.results["motor.speed"][0]) < 1e-9


def test_a_power_split_that_starts_down_a_steep_hill_has_its_engine_at_rest(tmp_path):
    (tmp_path / "down.csv").write_text("time [s],speed [km/h],grade [%]\n0,30,-8\n1,32,-8\n")
    assert run("prius", maneuver=tmp_path / "down.csv", native=True).results["engine.speed"][0] == pytest.approx(0)


@pytest.mark.parametrize("car", ["leaf", "prius"])
def test_a_full_battery_that_takes_nothing_gets_no_warning(car):
    assert run(car, overrides={"battery.initial_charge": 1}, stop_time=1, native=True).warnings == []


def test_fuel_that_is_mostly_reckoned_from_the_charge_gets_a_warning(tmp_path):
    (tmp_path / "trip.csv").write_text("time [s],speed [km/h]\n0,50\n400,50\n")
    done = run("p2-dct", maneuver=tmp_path / "trip.csv", overrides={"battery.initial_charge": 0.9}, native=True)
    assert done.summary["fuel_used"] == 0 and any("reckoned and not burnt" in text for text in done.warnings)
