"""A car is understood from its equations, so another way to build it changes little, and a faulty one is refused.

`tests/benchmarks/every_maneuver.py --rebuilds` drives each rebuild alone.
"""

from functools import cache

import pytest
from support import rebuilds as ways
from support.rebuilds import COMPARED, LIGHT, OWN, REBUILDS, rebuilt

from driveline_fmu import InputError, run
from driveline_fmu.runtime.sources import load_model
from driveline_fmu.vehicle.drive import roles_of

EACH = [(car, way) for car, listed in REBUILDS.items() for way in listed]
QUICK = [
    ("leaf", ways.own_motor),
    ("leaf", ways.stiff_mounts),
    ("m3-e30", ways.separate_clutch),
    ("m3-e30", ways.own_engine),
]


def set_up(source, maneuver):
    return load_model(source, maneuver)


@cache
def start_of(source):
    figures = {}
    for maneuver in ("acceleration", "tip-in"):
        setup = set_up(source, maneuver)
        assert setup.given.warnings == []
        for name in ("chassis.speed", "chassis.acceleration", "power_source.speed"):
            figures[maneuver, name] = setup.at_start[roles_of(setup).name(name)]
    return figures | {g: setup.facts[f"gearing[{g}]"] for g in range(1, int(setup.facts["gears"]) + 1)}


@pytest.mark.parametrize(
    ("name", "way"), [*QUICK, *(pytest.param(*each, marks=pytest.mark.tools) for each in EACH if each not in QUICK)]
)
def test_a_rebuilt_car_starts_as_its_original(tmp_path, name, way):
    assert start_of(rebuilt(tmp_path, name, way)) == pytest.approx(start_of(name), rel=0.01, abs=1e-6)


@pytest.mark.tools
@pytest.mark.parametrize("name", ["m3-e30", "lotus-49", "leaf", "quattro", "sedan-8at"])
def test_a_car_rebuilt_in_all_its_ways_at_once_drives_as_its_original(tmp_path, name):
    path = rebuilt(tmp_path, name, *REBUILDS[name])
    for maneuver, keys in COMPARED.items():
        done, original = (run(source, maneuver=maneuver, native=True) for source in (path, name))
        assert done.warnings == []
        assert [done.summary[key] for key in keys] == pytest.approx([original.summary[key] for key in keys], rel=0.03)


def test_a_ring_gear_on_mounts_is_at_rest(tmp_path):
    def planetary(car):
        car.data["first_stage"] = {"type": "Planetary", "sun": {"teeth": 60}, "ring": {"teeth": 70, "inertia": 2.5}}
        car.rigid[:2] = [["motor.b", "first_stage.sun"], ["first_stage.carrier", "final_drive.a"]]
        car.add(type="Shaft", between=["first_stage.ring", "ground"], stiffness=25000, damping=40)

    gearing = (1 + 70 / 60) * 74 / 17 / 0.306
    figures = start_of(rebuilt(tmp_path, "leaf", planetary))
    assert figures[1] == pytest.approx(gearing)
    assert figures["tip-in", "chassis.speed"] == pytest.approx(
        0.35 * 10390 * 0.10472 / gearing, rel=0.01
    )  # the tyres slip


def test_a_wheel_that_only_carries_a_load_is_not_driven(tmp_path):
    def disc(car):
        car.rigid.append(["chassis.left", f"{car.add(type='Inertia', inertia=0.1)}.a"])

    assert roles_of(set_up(rebuilt(tmp_path, "leaf", disc), "tip-in")).driven == ("front_left", "front_right")


def open_clutch(car):
    car.insert({"type": "Clutch", **LIGHT}, after="gearbox.b")


def open_half_shaft(car):
    car.insert({"type": "Clutch", **LIGHT}, after="differential.left")


def free_ring(car):
    car.data["first_stage"] = {"type": "Planetary"}
    car.rigid[:2] = [["motor.b", "first_stage.sun"], ["first_stage.carrier", "final_drive.a"]]


def sprung_axle(car):
    car.data["anchor"] = {"type": "Shaft", "between": ["final_drive.a", "ground"], "stiffness": 1e4}


def reversed_engine(car):
    car.insert({"type": "Gear", "ratio": -1, **LIGHT}, after="engine.b")


def undeclared_engine(car):
    ways.own_engine(car)
    car.data["engine"]["type"] = f"{OWN}:Undeclared"


def unwired(name):
    return lambda car: car.signals.pop(name)


@pytest.mark.parametrize(
    ("name", "fault", "message"),
    [
        ("m3-e30", open_clutch, r"speed of engine does not follow from the car's.* ends at .*added_"),
        ("leaf", open_half_shaft, r"speed of motor does not follow from the car's.* ends at .*added_"),
        pytest.param("m3-e30", open_half_shaft, r"speed of engine does not.* added_", marks=pytest.mark.tools),
        ("leaf", free_ring, r"speed of motor does not follow from the car's.* ends at first_stage\."),
        ("leaf", sprung_axle, "cannot turn as one.*Sprung to the ground, and so at rest: anchor"),
        ("leaf", unwired("controller.brake"), 'add "controller.brake" = "driver.brake"'),
        ("m3-e30", reversed_engine, "engine stands or turns backward"),
        ("m3-e30", undeclared_engine, 'works engine, but no part is an engine.*role = "engine"'),
        pytest.param("m3-e30", unwired("engine.clutch"), "driver.clutch drives nothing", marks=pytest.mark.tools),
        pytest.param("m3-e30", unwired("gearbox.gear"), "driver.gear drives nothing", marks=pytest.mark.tools),
        pytest.param("prius", unwired("controller.charge"), "controller.charge has no source", marks=pytest.mark.tools),
    ],
)
def test_a_faulty_car_is_refused_by_name(tmp_path, name, fault, message):
    with pytest.raises(InputError, match=message):
        set_up(rebuilt(tmp_path, name, fault), "hill-start")


def test_a_locked_differential_drives_on_one_half_shaft(tmp_path):
    def spool(car):
        car.data["differential"]["kind"] = "locked"

    facts = set_up(rebuilt(tmp_path, "leaf", open_half_shaft, spool), "hill-start").facts
    assert facts["gearing[1]"] == pytest.approx(7.9377 / 0.306, rel=1e-4)


def test_a_control_that_the_maneuver_does_not_need_may_be_left_out(tmp_path):
    path = rebuilt(tmp_path, "leaf", unwired("chassis.steering"))
    assert set_up(path, "wltc").given.warnings == []
    with pytest.raises(InputError, match=r"driver\.steering drives nothing"):
        set_up(path, "corner-exit")
