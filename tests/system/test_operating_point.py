"""A rig's steady operating point: loads carried, engaged clutches locked and loaded lash closed."""

from math import degrees, pi, sqrt

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.trains import inertia, shaft, write

from driveline_fmu import Simulation, modes


def hertz(inertias, stiffnesses):
    twists = (np.eye(len(inertias)) - np.eye(len(inertias), k=1))[:-1] * np.sqrt(stiffnesses)[:, None]
    return np.linalg.svd(twists / np.sqrt(inertias), compute_uv=False)[::-1] / (2 * pi)


def motor(**more):
    return {"type": "Motor", "inertia": 0.1, "initial_speed": 100} | more


@pytest.fixture(scope="module")
def flywheel(tmp_path_factory):
    stages = [{"stiffness": "1 N.m/deg", "angle": "5 deg"}, {"stiffness": "15 N.m/deg", "angle": "30 deg"}]
    damper = {"type": "TorsionDamper", "a": {"inertia": 0}, "b": {"inertia": 0.05}, "stage": stages}
    parts = {"m": motor(), "d": damper, "s": shaft("d.b", "load.a", 5000, backlash=0.2), "load": inertia(2)}
    return write(tmp_path_factory.mktemp("rig") / "rig.toml", rigid=[["m.b", "d.a"]], **parts)


@settings(max_examples=15)
@given(st.sampled_from([(3, 1), (200, 15), (370, 15), (500, 1e5 * pi / 180)]), st.sampled_from([1, -1]), st.booleans())
def test_a_damper_is_in_the_stage_that_its_load_needs(flywheel, case, way, balanced):
    torque, slope = case
    found = modes(flywheel, overrides={"m.torque_request": way * torque, "load.b.torque": -way * torque * balanced})
    assert found.frequencies == pytest.approx(hertz([0.1, 0.05, 2], [degrees(slope), 5000]))
    assert found.contacts["s"] == "closed"


def test_at_0_it_is_the_start_as_it_is(flywheel):
    found = modes(flywheel, at=0, overrides={"m.torque_request": 200})
    assert found.frequencies == pytest.approx(hertz([0.1, 0.05], [degrees(1)]))


def test_hysteresis_holds_the_springs_where_the_load_has_wound_them(flywheel):
    loaded = {"m.torque_request": 200, "load.b.torque": -200, "d.hysteresis": 10}
    assert modes(flywheel, overrides=loaded).frequencies == pytest.approx(hertz([0.15, 2], [5000]))
    sliding = modes(flywheel, overrides=loaded, states={"d": "slipping"})
    assert sliding.frequencies == pytest.approx(hertz([0.1, 0.05, 2], [degrees(15), 5000]))


@pytest.mark.parametrize(
    ("arguments", "state", "moving"),
    [
        ({}, "stuck", 0.11),
        ({"overrides": {"m.torque_request": 90, "load.b.torque": -90}}, "stuck", 0.11),
        ({"overrides": {"m.torque_request": 150}}, "slipping", 0.01),
        ({"overrides": {"c.engagement": 0}}, "open", 0.01),
        ({"states": {"c": "slipping"}}, "slipping", 0.01),
        ({"at": 0}, "slipping", 0.01),
    ],
)
def test_an_engaged_clutch_is_locked_if_it_can_hold(tmp_path, arguments, state, moving):
    clutch = {"type": "Clutch", "a": {"inertia": 0}, "b": {"inertia": 0.01}, "engagement": 1}
    parts = {"m": motor(), "c": clutch, "s": shaft("c.b", "load.a", 5000), "load": inertia(2)}
    found = modes(write(tmp_path / "rig.toml", rigid=[["m.b", "c.a"]], **parts), **arguments)
    assert (found.contacts["c.plates"], found.frequencies) == (state, pytest.approx(hertz([moving, 2], [5000])))


def test_a_load_closes_every_mesh_on_its_way_and_breaks_friction_away(tmp_path):
    mesh = {"type": "GearMesh", "stiffness": 1e7, "a": {"inertia": 0.1}, "b": {"inertia": 0.4}}
    gear = {"type": "Gear", "drag_torque": 1, "a": {"inertia": 0}, "b": {"inertia": 0}}
    parts = {"m": motor(initial_speed=0, torque_request=50), "one": mesh, "two": mesh, "gear": gear}
    found = modes(write(tmp_path / "rig.toml", rigid=[["m.b", "one.a"], ["one.b", "two.a", "gear.a"]], **parts))
    assert found.contacts == {"one": "closed", "two": "closed", "gear.losses": "slipping"}
    assert found.frequencies == pytest.approx(hertz([0.2, 0.125, 0.025], [1e7, 2.5e6]))


@pytest.fixture(scope="module")
def train(tmp_path_factory):
    """Every kind of spring in a row, with lossy gears between them."""
    stages = [{"stiffness": 50, "angle": 0.1}, {"stiffness": 2000, "angle": 0.5}]
    gear = {"type": "Gear", "ratio": 2, "efficiency": 0.9, "a": {"inertia": 0}, "b": {"inertia": 0.1}}
    parts = {"m": motor(), "d": {"type": "TorsionDamper", "stage": stages, "b": {"inertia": 0.01}}, "load": inertia(2)}
    parts |= {"one": {"type": "GearMesh"}, "two": {"type": "GearMesh"}, "gear": gear, "idler": {"type": "GearMesh"}}
    rigid = [["m.b", "d.a"], ["d.b", "one.a"], ["one.b", "gear.a", "idler.a"], ["two.b", "load.a"]]
    spline = shaft("gear.b", "two.a", 1e4, backlash=0.05)
    return write(tmp_path_factory.mktemp("train") / "train.toml", rigid=rigid, spline=spline, **parts)


@settings(max_examples=15)
@given(st.lists(st.floats(3, 8), min_size=6, max_size=6), st.floats(-1, 3), st.floats(-3, 3), st.sampled_from([0, 80]))
def test_a_steady_state_is_found_however_stiff_and_sharp_the_train(train, powers, size, resisted, speed):
    names = ["one.stiffness", "two.stiffness", "idler.stiffness", "spline.stiffness", "one.sharpness", "two.sharpness"]
    values = {name: 10**power for name, power in zip(names, powers, strict=True)} | {"m.initial_speed": speed}
    values |= {"m.torque_request": 10**size, "load.b.torque": -(10**size) * 10 * resisted}
    found = modes(train, overrides=values)
    assert found.contacts["one"] == found.contacts["spline"] == found.contacts["two"] == "closed"


PENDULUM = """
from driveline_fmu.modelling import Mechanical, flange, sin

class Pendulum(Mechanical):
    a = flange()

    def equations(self):
        self.add_body(2.0, self.a.speed)
        self.add_torque(-50 * sin(self.a.angle), self.a.speed)
"""


def test_a_pendulum_at_rest_swings_about_where_its_load_holds_it(tmp_path):
    (tmp_path / "mine.py").write_text(PENDULUM, encoding="utf-8")
    path = write(tmp_path / "rig.toml", arm={"type": "mine.py:Pendulum", "a": {"torque": 30}})
    assert modes(path).frequencies == pytest.approx([sqrt(40 / 2) / (2 * pi)])


@pytest.mark.parametrize("order", [("sprag", "clutch"), ("clutch", "sprag")])
def test_a_freewheel_in_series_with_a_clutch_carries_the_load(tmp_path, order):
    """Only the drive has a speed at the start, so closing the clutch pulls at the freewheel."""
    sides, (first, second) = {"a": {"inertia": 0.01}, "b": {"inertia": 0.01}}, order
    parts = {
        "drive": inertia(0.2, initial_speed=150, a={"torque": 75}),
        "sprag": {"type": "Freewheel", **sides},
        "clutch": {"type": "Clutch", "engagement": 1, "max_torque": 500, **sides},
        "one": shaft(f"{first}.b", f"{second}.a", 12000),
        "other": shaft(f"{second}.b", "load.a", 1400),
        "load": inertia(0.25, b={"torque": -75}),
    }
    found = modes(write(tmp_path / "rig.toml", rigid=[["drive.b", f"{first}.a"]], **parts))
    assert found.frequencies == pytest.approx(hertz([0.22, 0.02, 0.25], [12000, 1400]))


def brake(torque):
    return {"type": "Clutch", "engagement": 1, "max_torque": torque}


@pytest.mark.parametrize("way", [1, -1])
@pytest.mark.parametrize("coupling", [{"type": "Freewheel"}, brake(500)])
def test_a_load_brake_goes_on_slipping_whatever_the_order_of_the_parts(tmp_path, coupling, way):
    parts = {
        "drive": inertia(1, initial_speed=100, a={"torque": 50}),
        "coupling": coupling | {"b": {"inertia": 0.5}},
        "s": shaft("coupling.b", "load.a", 1000),
        "load": inertia(3),
        "brake": brake(50),
    }
    rigid = [["drive.b", "coupling.a"], ["load.b", "brake.a"], ["brake.b", "ground"]]
    found = modes(write(tmp_path / "rig.toml", rigid=rigid, **dict(list(parts.items())[::way])))
    assert found.frequencies == pytest.approx(hertz([1.5, 3], [1000]))
    assert found.contacts["brake.plates"] == "slipping"


@pytest.mark.parametrize("load_brake", [0, 20])
def test_of_two_brakes_that_cannot_both_start_at_rest_the_stronger_does(tmp_path, load_brake):
    members = {"sun": {"teeth": 30, "initial_speed": 100}, "ring": {"teeth": 90}}
    rigid = [["set.ring", "ring.a"], ["set.carrier", "load.a"], ["ring.b", "load.b", "ground"]]
    parts = {"set": {"type": "Planetary", **members}, "load": brake(load_brake), "ring": brake(500)}
    with Simulation(write(tmp_path / "rig.toml", rigid=rigid, **parts)) as sim:
        assert (sim["set.ring.speed"], sim["set.carrier.speed"]) == pytest.approx((0, 25), abs=1e-9)


@pytest.mark.parametrize("speeds", [(100, 60), (99.9, 100), (10, 1000, 900)])
def test_freewheels_side_by_side_start_at_the_speed_of_the_fastest(tmp_path, speeds):
    parts = {f"f{n}": {"type": "Freewheel", "a": {"inertia": 1}, "initial_speed": v} for n, v in enumerate(speeds)}
    rigid = [[*(f"{name}.b" for name in parts), "load.a"]]
    with Simulation(write(tmp_path / "rig.toml", rigid=rigid, load=inertia(1), **parts)) as sim:
        assert sim["load.speed"] == pytest.approx(max(speeds), rel=1e-12)


@pytest.mark.parametrize("out", [87, -40])
def test_speeds_that_make_two_differentials_slip_wind_up_no_shaft(tmp_path, out):
    sides = {name: {"inertia": 0.1} for name in ("left", "right", "carrier")}
    parts = {name: {"type": "Differential", **sides} for name in ("first", "second")}
    parts |= {"m": inertia(1, initial_speed=200), "load": inertia(1, initial_speed=out)}
    ends = [("m.b", "first.right"), ("first.left", "second.right"), ("second.carrier", "load.a")]
    parts |= {f"s{n}": shaft(*pair, 2000) for n, pair in enumerate(ends)}
    with Simulation(write(tmp_path / "rig.toml", **parts)) as sim:
        assert (sim["m.speed"], sim["load.speed"]) == pytest.approx((200, out), rel=1e-12)
        assert [sim[f"{a}.speed"] - sim[f"{b}.speed"] for a, b in ends] == pytest.approx([0] * 3, abs=1e-9)


def test_a_clutch_that_is_overloaded_only_while_another_slips_ends_locked(tmp_path):
    """The second carries the load's 30 N.m, but not the first one's 160 N.m of sliding."""
    parts = {
        "drive": inertia(2, initial_speed=3, a={"torque": 30}),
        "first": brake(160) | {"b": {"inertia": 0.1}},
        "one": shaft("first.b", "second.a", 12000),
        "second": brake(45) | {"a": {"inertia": 0.2}, "b": {"inertia": 0.05}},
        "other": shaft("second.b", "load.a", 1400),
        "load": inertia(1, b={"torque": -30}),
    }
    found = modes(write(tmp_path / "rig.toml", rigid=[["drive.b", "first.a"]], **parts))
    assert found.frequencies == pytest.approx(hertz([2.1, 0.25, 1], [12000, 1400]))
