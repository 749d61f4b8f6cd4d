"""Modes and critical speeds, against handbook cases, closed forms and openTorsion."""

from math import pi, sqrt

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.trains import chain, inertia, shaft, write
from typer.testing import CliRunner

import driveline_fmu
from driveline_fmu import InputError, modes
from driveline_fmu.cli import app
from driveline_fmu.components import Gearbox
from driveline_fmu.fmi.export import build_fmu


def hertz(stiffness, one, other):
    return sqrt(stiffness * (1 / one + 1 / other)) / (2 * pi)


# The next three are from Friswell, Penny, Garvey and Lees, Dynamics of Rotating Machines, as openTorsion quotes them.
def test_five_inertias_in_a_row(tmp_path):
    path = chain(tmp_path / "row.toml", [3.5e-3] * 3 + [0.15, 0.05], [12e3, 12e3, 14e3, 10e3])
    assert CliRunner().invoke(app, ["modes", str(path), "--out", str(tmp_path / "out")]).exit_code == 0
    table = pd.read_csv(tmp_path / "out" / "modes.csv")
    assert list(table) == ["frequency", "damping_ratio", "j0", "j1", "j2", "j3", "j4"]
    assert list(table.frequency) == pytest.approx([81.21, 141.21, 378.95, 536.36], rel=1e-4)
    shapes = table.to_numpy()[:, 2:]
    assert [np.count_nonzero(np.diff(np.sign(shape))) for shape in shapes] == [1, 2, 3, 4]
    assert shapes @ [3.5e-3, 3.5e-3, 3.5e-3, 0.15, 0.05] == pytest.approx(0, abs=1e-12)  # no net momentum


def test_a_branched_gear_train(tmp_path):
    path = write(
        tmp_path / "branched.toml",
        rigid=[["ab.a", "ac.a"], ["ab.b", "bd.a"]],
        disc=inertia(3200),
        main=shaft("disc.b", "ab.a", 4.272566e6),
        ab={"type": "Gear", "ratio": -1, "a": {"inertia": 200}, "b": {"inertia": 200}},
        ac={"type": "Gear", "ratio": -1.6, "a": {"inertia": 0}, "b": {"inertia": 800}},
        bd={"type": "Gear", "ratio": -1.6, "a": {"inertia": 0}, "b": {"inertia": 800}},
        **{f"roll_{n}": inertia(450) for n in ("ac", "bd")},
        **{f"spindle_{n}": shaft(f"{n}.b", f"roll_{n}.a", 7.450764e6) for n in ("ac", "bd")},
    )
    assert modes(path).frequencies == pytest.approx([10.304, 20.479, 24.423], rel=1e-4)


def test_a_drill_string_with_its_own_inertia(tmp_path):
    tube = {"length": 800, "diameter": 0.78, "bore": 0.65, "shear_modulus": 75e9, "density": 8000, "elements": 50}
    tube |= {"type": "Shaft", "between": ["top.b", "bit.a"]}
    path = write(tmp_path / "drill.toml", top=inertia(200), bit=inertia(10), string=tube)
    found = modes(path).frequencies
    assert (len(found), found[:4]) == (50, pytest.approx([1.9106, 3.8232, 5.7394, 7.6613], rel=1e-4))


def test_a_ships_two_turbines_on_double_reductions(tmp_path):
    """Both turbines drive the bull gear, at overall ratios of 40 and 78. Referred to the propeller, it is a tree."""
    branches = {"low": (9.4094, 40.0424, 1449.3, 1704.8, 2.3041e7, 3.4470e6)}
    branches["high"] = (9.4094, 78.2365, 3076.4, 29.51, 2.7308e6, 1.6111e6)
    tables = {"screw": inertia(277253), "tail": shaft("screw.b", "bull.a", 9.3321e7), "bull": inertia(93321)}
    inertias, springs = [277253, 93321], [(0, 1, 9.3321e7)]
    for name, (first, whole, wheel, rotor, quill, spindle) in branches.items():
        tables |= {
            f"{name}_pinion": {"type": "Gear", "ratio": 1 / first, "a": {"inertia": 0}, "b": {"inertia": 0}},
            f"{name}_quill": shaft(f"{name}_pinion.b", f"{name}_wheel.a", quill),
            f"{name}_wheel": {"type": "Gear", "ratio": first / whole, "a": {"inertia": wheel}, "b": {"inertia": 0}},
            f"{name}_spindle": shaft(f"{name}_wheel.b", f"{name}.a", spindle),
            name: inertia(rotor),
        }
        springs += [(1, len(inertias), quill * first**2), (len(inertias), len(inertias) + 1, spindle * whole**2)]
        inertias += [wheel * first**2, rotor * whole**2]
    twists = np.array([(np.eye(6)[one] - np.eye(6)[other]) * sqrt(k) for one, other, k in springs])
    expected = np.linalg.svd(twists / np.sqrt(inertias), compute_uv=False)[::-1] / (2 * pi)
    path = write(tmp_path / "ship.toml", rigid=[["bull.b", "low_pinion.a", "high_pinion.a"]], **tables)
    assert modes(path).frequencies == pytest.approx(expected, rel=1e-9)


def test_the_losses_of_a_gear_that_turns_unloaded_move_no_mode(tmp_path):
    gear = {"type": "Gear", "ratio": 1 / 80, "efficiency": 0.9, "a": {"inertia": 0}, "b": {"inertia": 15}}
    path = write(
        tmp_path / "mill.toml", rotor=inertia(1e7, initial_speed=1), main=shaft("rotor.b", "gear.a", 4e8), gear=gear
    )
    assert modes(path).frequencies == pytest.approx([hertz(4e8, 1e7, 15 * 80**2)])


def test_a_governors_hunting_is_no_mode():
    assert not modes("neutral-rattle", states={"mesh": "open"}).modes


@pytest.mark.parametrize("seed", [0, 1, *(pytest.param(seed, marks=pytest.mark.tools) for seed in range(2, 8))])
def test_random_geared_trees_agree_with_opentorsion(tmp_path, seed):
    import opentorsion as ot

    random = np.random.default_rng(seed)
    tables, ends = {"j0": inertia(1.0)}, {0: "j0.b"}
    disks, shafts, gears = [ot.Disk(0, 1.0)], [], []
    for n in range(1, 7):
        parent, node = random.choice(list(ends)), len(disks) + len(gears)
        stiffness, (one, other) = 10 ** random.uniform(3, 7), 10 ** random.uniform(-2, 1, 2)
        shafts.append((parent, node, stiffness))
        tables[f"s{n}"] = shaft(ends[parent], f"j{n}.a", stiffness)
        if n % 2:
            ratio = 80.0 if n == 3 else 10 ** random.uniform(-0.7, 0.7)
            tables[f"j{n}"] = {"type": "Gear", "ratio": -ratio, "a": {"inertia": one}, "b": {"inertia": other}}
            gears.append(ot.Gear(node, one, 1.0))
            gears.append(ot.Gear(node := node + 1, other, ratio, parent=gears[-1]))
        else:
            tables[f"j{n}"] = inertia(one)
            disks.append(ot.Disk(node, one))
        ends[node] = f"j{n}.b"
    theirs = ot.Assembly([ot.Shaft(a, b, k=k, I=0) for a, b, k in shafts], disks, gears).undamped_modal_analysis()[0]
    expected = np.sqrt(np.sort(theirs.real)[1:]) / (2 * pi)
    assert modes(write(tmp_path / "tree.toml", **tables)).frequencies == pytest.approx(expected, rel=1e-6)


@pytest.fixture(scope="module")
def three(tmp_path_factory):
    return chain(tmp_path_factory.mktemp("three") / "three.toml", [1.0] * 3, [1.0] * 2)


@settings(max_examples=25)
@given(st.lists(st.floats(-5, 3), min_size=3, max_size=3), st.floats(-2, 3), st.floats(3, 12), st.floats(0, 500))
def test_no_mode_is_lost_or_made_up_however_far_apart_they_lie(three, inertias, soft, stiff, speed):
    (a, b, c), k1, k2 = (10**power for power in inertias), 10**soft, 10**stiff
    overrides = {"j0.inertia": a, "j1.inertia": b, "j2.inertia": c, "s0.stiffness": k1, "s1.stiffness": k2}
    total, product = k1 * (1 / a + 1 / b) + k2 * (1 / b + 1 / c), k1 * k2 * (a + b + c) / (a * b * c)
    high = (total + sqrt(max(total**2 - 4 * product, 0))) / 2
    found = modes(three, overrides=overrides | {"j0.initial_speed": speed})
    assert 2 * pi * found.frequencies == pytest.approx(np.sqrt([product / high, high]), rel=1e-5)


def test_a_low_mode_is_found_beside_a_huge_damper_or_else_doubted(three):
    values = {"j0.inertia": 100, "j1.inertia": 1e-6, "j2.inertia": 100, "s0.stiffness": 1e3, "s1.stiffness": 1e12}
    assert modes(three, overrides=values | {"s1.damping": 1e8}).frequencies == pytest.approx([hertz(1e3, 100, 100)])
    assert "may be lost" in modes(three, overrides=values | {"s1.damping": 1e14}).warnings[0]


ANGLE_SPRING = """
from driveline_fmu.modelling import Mechanical, flange

class Spring(Mechanical):
    a = flange()
    b = flange()

    def equations(self):
        self.add_torque(-3e5 * (self.a.angle - self.b.angle), self.a.speed - self.b.speed, work="stored")
"""


def test_free_motion_is_no_mode_in_a_ring_or_with_springs_between_angles(tmp_path):
    ring = {f"j{n}": inertia(0.3) for n in range(3)}
    ring |= {f"s{n}": shaft(f"j{n}.b", f"j{(n + 1) % 3}.a", 1e7) for n in range(3)}
    assert modes(write(tmp_path / "ring.toml", **ring)).frequencies == pytest.approx([1e4 / (2 * pi)] * 2)
    (tmp_path / "mine.py").write_text(ANGLE_SPRING, encoding="utf-8")
    parts = {"one": inertia(0.37), "other": inertia(1.9), "spring": {"type": "mine.py:Spring"}}
    path = write(tmp_path / "angles.toml", rigid=[["one.b", "spring.a"], ["spring.b", "other.a"]], **parts)
    for value in (0.11, 0.37, 0.7, 1.3, 2.3, 17.0):
        assert modes(path, overrides={"one.inertia": value}).frequencies == pytest.approx([hertz(3e5, value, 1.9)])


def test_damping_and_shares_of_energy(three):
    values = {"j0.inertia": 2, "j1.inertia": 1e-9, "j2.inertia": 6, "s0.stiffness": 3e3, "s1.stiffness": 1e3}
    (mode,) = modes(three, overrides=values | {"s0.damping": 3, "s1.damping": 1}).modes
    assert mode.frequency == pytest.approx(hertz(750, 2, 6))
    assert mode.damping_ratio == pytest.approx(1e-3 * pi * mode.frequency)
    assert mode.strain_energy == pytest.approx({"s0": 0.25, "s1": 0.75})
    assert mode.kinetic_energy == pytest.approx({"j0": 0.75, "j1": 0, "j2": 0.25}, abs=1e-8)
    assert mode.shape == pytest.approx({"j0": 1, "j1": 2 / 3, "j2": -1 / 3})


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    """A clutch, a mesh with lash and a lossy gear, rigidly in a row, and then a shaft with lash to a load."""
    return write(
        tmp_path_factory.mktemp("rig") / "rig.toml",
        rigid=[["clutch.b", "mesh.a"], ["mesh.b", "gear.a"]],
        clutch={"type": "Clutch", "engagement": 1, "a": {"inertia": 0.4}, "b": {"inertia": 0.09}},
        mesh={"type": "GearMesh", "stiffness": 1e4},
        gear={"type": "Gear", "efficiency": 0.9, "a": {"inertia": 0.99}, "b": {"inertia": 0}},
        spline=shaft("gear.b", "load.a", 500, backlash=0.1),
        load=inertia(3.0),
    )


def test_the_states_of_lash_and_friction_are_told_and_can_be_chosen(rig):
    found = modes(rig)
    assert found.contacts == {"mesh": "open", "spline": "open", "clutch.plates": "stuck", "gear.losses": "open"}
    assert not found.modes
    assert "--state mesh=closed" in found.warnings[0]
    for states, expected in (
        ({"mesh": "closed"}, hertz(1e4, 0.5, 0.25)),
        ({"mesh": "closed", "clutch": "slipping"}, hertz(1e4, 0.1, 0.25)),
        ({"lash": "closed", "mesh": "open"}, hertz(500, 1, 3)),
        ({"spline": "closed", "gear": "stuck"}, hertz(500, np.inf, 3)),
    ):
        assert modes(rig, states=states).frequencies == pytest.approx([expected])


def test_critical_speeds_follow_from_teeth_and_given_orders(rig):
    found = modes(rig, states={"spline": "closed"}, orders=[0.5], speeds="0..1000 rpm", reference="load")
    rate = 2 * pi * hertz(500, 1, 3)
    assert [(c.source, c.order, c.speed) for c in found.critical_speeds] == [
        ("mesh mesh", 40, pytest.approx(rate / 40)),
        ("given", 0.5, pytest.approx(rate / 0.5)),
    ]


def test_orders_pass_through_a_closed_clutch_at_rest(rig):
    found = modes(rig, states={"lash": "closed"}, reference="clutch.a")
    assert {c.order for c in found.critical_speeds} == {20}


def test_a_later_time_has_its_own_states(rig):
    found = modes(rig, at="0.9 s", overrides={"clutch.a.torque": 20, "mesh.damping_time": 2e-3, "spline.damping": 20})
    assert (found.contacts["mesh"], found.contacts["spline"], found.contacts["gear.losses"]) == (
        "closed",
        "closed",
        "slipping",
    )
    assert len(found.modes) == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"states": {"mash": "open"}}, "Did you mean 'mesh'"),
        ({"states": {"mesh": "stuck"}}, "must be closed or open"),
        ({"at": "2 s"}, "from 0 to the stop time"),
        ({"speeds": "900..100 rpm"}, "range is empty"),
        ({"orders": [-1]}, "above 0"),
        ({"reference": "lod"}, "Did you mean 'load'"),
    ],
)
def test_bad_input_writes_nothing(rig, tmp_path, arguments, message):
    with pytest.raises(InputError, match=message):
        modes(rig, out=tmp_path / "out", **arguments)
    assert not (tmp_path / "out").exists()


def test_only_its_own_files_are_replaced(three, tmp_path):
    for _ in range(2):
        modes(three, out=tmp_path)
    (tmp_path / "modes.csv").write_text("measured,Hz\n1,4.2\n", encoding="utf-8")
    with pytest.raises(InputError, match="in the way"):
        modes(three, out=tmp_path)


def test_an_fmu_is_refused(tmp_path):
    (tmp_path / "box.fmu").write_bytes(build_fmu(Gearbox))
    with pytest.raises(InputError, match="gearbox: a supplier's FMU cannot be linearised"):
        modes(write(tmp_path / "car.toml", base="m3-e30", gearbox={"fmu": "box.fmu"}))
    with pytest.raises(InputError, match="cannot be linearised"):
        modes(tmp_path / "box.fmu")


def test_a_car_in_each_gear():
    found = modes("m3-e30")
    assert found.contacts["final_drive"] == "closed"
    assert found.contacts["differential.clutches"] == "stuck"
    shuffle = [each[0].frequency for each in found.by_gear.values()]
    assert (len(shuffle), shuffle, shuffle[1]) == (5, sorted(shuffle), found.frequencies[0])
    assert {c.order for c in found.critical_speeds if "firing" in c.source} == {2, 4, 6}
    assert next(c.order for c in found.critical_speeds if "mesh" in c.source) == pytest.approx(12 / 2.4)
    # Ripple excites, and moves no mode.
    assert modes("m3-e30", overrides={"engine.ripple": 200}).frequencies == pytest.approx(found.frequencies, rel=1e-4)


def test_a_car_whose_tyres_cannot_carry_the_load_has_no_steady_state():
    icy = {"chassis.road.left_friction": 0.01, "chassis.road.right_friction": 0.01}
    with pytest.raises(InputError, match="Nothing is steady"):
        modes("m3-e30", overrides=icy)


@pytest.mark.tools
@pytest.mark.parametrize("vehicle", driveline_fmu.list_models()["vehicles"])
def test_the_shuffle_is_that_of_a_tip_in(vehicle):
    # An engine that starts and is coupled in the tip-in would lower the shuffle.
    compared, electric = 0, {"controller.start_power": "1 MW"} if vehicle == "p2-dct" else {}
    for gear, found in modes(vehicle).by_gear.items():
        done = driveline_fmu.run(
            vehicle, maneuver="tip-in", native=True, overrides={"driver.initial_gear": gear} | electric
        )
        if measured := done.summary["shuffle_frequency"]:
            assert found[0].damped_frequency == pytest.approx(measured, rel=0.1), gear
            compared += 1
    assert compared


@pytest.mark.tools
def test_a_mode_is_a_metric_of_a_sweep(three, tmp_path):
    vary, fixed = {"j1.inertia": [1.0, 2.0]}, {"s0.stiffness": 100, "s1.stiffness": 100}
    table = driveline_fmu.sweep(three, vary=vary, overrides=fixed, rank_by="mode_2_frequency", workers=1, out=tmp_path)
    assert table.columns["mode_2_frequency"] == pytest.approx([hertz(100, 1, 0.5), hertz(100, 1, 1)])
    assert list(table.columns["mode_1_damping"]) == [0, 0]
