"""Clutches and planetary sets against published results and hand calculations."""

import numpy as np
import pytest
from support.systems import inertia, massless, planetary, trajectory

from driveline_fmu import InputError, run

both_forms = pytest.mark.parametrize("native", [False, pytest.param(True, marks=pytest.mark.tools)])
GEARS_OF_THE_8HP70 = {
    **{"ABD": -3.2968, "ABC": 4.6957, "ABE": 3.1304, "BCE": 2.1039, "BDE": 1.6667},
    **{"BCD": 1.2845, "CDE": 1, "ACD": 0.8392, "ADE": 0.6667},
}


def matches(done, times, expected):
    """`expected` is from the Modelica Association's reference results for its Standard Library 4.0.0."""
    for name, values in expected.items():
        found = np.interp(times, done.results["time"], done.results[name])
        assert found == pytest.approx(values, abs=1e-4 * done.results[name].max()), name
    assert not done.warnings


@both_forms
def test_coupled_clutches(native):
    speeds = {
        "first.speed": [7.85924, 4.55249, 3.55648, 3.38802, 3.24703],
        "third.speed": [0, 2, 3.54004, 2.62433, 2.46321],
    }
    matches(run("coupled-clutches", native=native), [0.25, 0.6, 0.9, 1.1, 1.5], speeds)


@both_forms
def test_simple_gear_shift(native):
    speeds = {
        "set.sun.speed": [3.83512, 11.2486, 6.62509, 6.18998, 8.09003],
        "set.carrier.speed": [1.53405, 4.49945, 4.8675, 6.18998, 8.09003],
    }
    done = run("simple-gear-shift", native=native)
    matches(done, [1, 2, 2.1, 3, 5], speeds)
    time = done.results["time"]
    assert time[done.results["brake.locked"] == 1].max() == pytest.approx(2.04082, abs=1e-3)
    assert time[done.results["clutch.locked"] == 0].max() == pytest.approx(2.11079, abs=1e-3)


def applied(elements, every="ABCDE"):
    return {f"{element}.engagement": float(element in elements) for element in every}


@pytest.mark.parametrize(("elements", "ratio"), GEARS_OF_THE_8HP70.items())
def test_the_8hp70_has_its_published_ratios(elements, ratio):
    end = trajectory("8hp70", 0.1, inputs=lambda _: applied(elements))
    assert end["drive.speed"][-1] / end["load.speed"][-1] == pytest.approx(ratio, abs=5e-5)


def test_the_8hp70_stops_cleanly_with_all_five_applied():
    found = trajectory("8hp70", 1.5, inputs=lambda time: applied("ABC" if time < 0.5 else "ABCDE"))
    stopped = found["time"] > 1
    assert found["drive.speed"].max() > 100
    assert max(np.abs(values[stopped]).max() for name, values in found.items() if name.endswith("speed")) < 1e-9
    assert all(found[f"{element}.locked"][stopped].all() for element in "ABCDE")
    heat = sum(values[-1] for name, values in found.items() if name.endswith("energy.dissipated"))
    assert heat == pytest.approx(200 * found["drive.a.angle"][-1], rel=1e-4)


def clutches(names):
    return {name: massless("Clutch", max_torque=500) for name in names}


RAVIGNEAUX = {
    "rigid": [
        ["drive.b", "A.a", "B.a", "C.a"],
        ["A.b", "rear.sun"],
        ["B.b", "front.sun", "D.a"],
        ["C.b", "front.carrier", "rear.carrier", "E.a"],
        ["front.ring", "rear.ring", "load.a"],
        ["D.b", "E.b", "ground"],
    ],
    "drive": inertia(0.2, **{"a.torque": 50}),
    "load": inertia(2),
    "front": planetary(34, 74) | {"sun.inertia": 0.01},
    "rear": planetary(26, 74, double_planets=True),
    **clutches("ABCDE"),
}


@pytest.mark.parametrize(
    ("elements", "ratio"),
    [("AE", 74 / 26), ("AD", 74 * (34 + 26) / (26 * (34 + 74))), ("AC", 1), ("CD", 74 / 108), ("BE", -74 / 34)],
)
def test_a_ravigneaux_set(elements, ratio):
    end = trajectory(RAVIGNEAUX, 0.1, inputs=lambda _: applied(elements))
    assert end["drive.speed"][-1] / end["load.speed"][-1] == pytest.approx(ratio, rel=1e-9)


@pytest.mark.parametrize("inertias", [0.002, 0.003, 0.005])
def test_a_dual_clutch_gearbox_pulls_away_beside_its_unloaded_gears(inertias):
    """At rest, rounding once decided whether the losses of a gear that carries nothing held the whole train."""
    sides, ratios = {"a.inertia": inertias, "b.inertia": inertias}, {"1": 3.5, "2": 2.1, "3": 1.4, "4": 1.0}
    system = {"drive": inertia(0.2, **{"a.torque": 100}), "load": inertia(3)}
    for name in ("odd", "even", *(f"dog{gear}" for gear in ratios)):
        system[name] = {"type": "Clutch", "max_torque": 900, **sides}
    for gear, ratio in ratios.items():
        system[f"gear{gear}"] = {"type": "Gear", "ratio": ratio, "efficiency": 0.97, **sides}
    system["rigid"] = [
        ["drive.b", "odd.a", "even.a"],
        ["odd.b", "gear1.a", "gear3.a"],
        ["even.b", "gear2.a", "gear4.a"],
        *([f"gear{gear}.b", f"dog{gear}.a"] for gear in ratios),
        [*(f"dog{gear}.b" for gear in ratios), "load.a"],
    ]
    end = trajectory(system, 0.1, overrides={f"{name}.engagement": 1 for name in ("odd", "dog1", "dog2")})
    rough = 100 * 0.1 / (0.2 + 3 / 3.5**2 / 0.97)  # leaves out the small inertias
    assert 0.85 * rough < end["drive.speed"][-1] < rough
    assert end["drive.speed"][-1] / end["load.speed"][-1] == pytest.approx(3.5)


def test_a_lepelletier_set_has_the_ratios_of_the_6hp26():
    system = RAVIGNEAUX | {"input": planetary(37, 71) | {"carrier.inertia": 0.01}}
    system |= {"front": planetary(38, 85) | {"sun.inertia": 0.01}, "rear": planetary(31, 85, double_planets=True)}
    system["rigid"] = [["drive.b", "input.ring", "C.a"], ["input.carrier", "A.a", "B.a"], ["input.sun", "ground"]]
    system["rigid"] += RAVIGNEAUX["rigid"][1:]
    gears = {"AE": 4.171, "AD": 2.340, "AB": 1.521, "AC": 1.143, "BC": 0.867, "CD": 0.691}
    found = trajectory(system, 3.0, inputs=lambda time: applied(list(gears)[int(time / 0.5)]))
    assert found["drive.speed"][50::50] / found["load.speed"][50::50] == pytest.approx(list(gears.values()), abs=5e-4)


def test_a_simpson_set_shifts_off_its_one_way_clutch():
    system = {
        "rigid": [
            ["drive.b", "front.ring", "direct.a"],
            ["front.sun", "rear.sun", "direct.b", "band.a"],
            ["front.carrier", "rear.ring", "load.a"],
            ["rear.carrier", "sprag.b"],
            ["sprag.a", "band.b", "ground"],
        ],
        "drive": inertia(0.2, **{"a.torque": 50}),
        "load": inertia(2),
        "front": planetary(33, 72) | {"sun.inertia": 0.01},
        "rear": planetary(33, 72),
        "sprag": massless("Freewheel"),
        **clutches(["direct", "band"]),
    }
    found = trajectory(system, 1.5, inputs=lambda t: {"band.engagement": 0.5 < t < 1, "direct.engagement": t > 1})
    ends = [49, 99, 149]
    assert found["drive.speed"][ends] / found["load.speed"][ends] == pytest.approx([2 + 33 / 72, 1 + 33 / 72, 1])
    assert list(found["sprag.locked"][ends]) == [1, 0, 0]
    assert found["rear.carrier.speed"].min() > -1e-5


@pytest.mark.parametrize(
    ("given", "speeds"),
    [({"first": 10}, [10, 10, 0]), ({"second": 10}, [0, 10, 0]), ({"third": 10}, [0, 0, 10])],
)
def test_an_initial_speed_follows_a_freewheel_only_forward_and_never_a_clutch(given, speeds):
    names = ["first", "second", "third"]
    system = {name: inertia(1) for name in names} | {"one_way": massless("Freewheel")}
    system |= {"clutch": massless("Clutch", engagement=1)}
    system["rigid"] = [
        ["first.b", "one_way.a"],
        ["one_way.b", "second.a"],
        ["second.b", "clutch.a"],
        ["clutch.b", "third.a"],
    ]
    found = trajectory(system, 0, overrides={f"{name}.initial_speed": speed for name, speed in given.items()})
    assert [found[f"{name}.speed"][0] for name in names] == pytest.approx(speeds, abs=1e-9)
    with pytest.raises(InputError, match=r"one_way.initial_slip = 3 rad/s, so a would start faster than b"):
        trajectory(system, 0, overrides={"first.initial_speed": 5, "second.initial_speed": 2})


def test_initial_speeds_follow_from_an_imposed_speed():
    system = {
        "rigid": [["dyno.b", "gear.a"]],
        "dyno": {"type": "RevoluteJoint", "motion": "speed", "imposed_speed": 60},
        "gear": {"type": "Gear", "ratio": 3},
        "shaft": {"type": "Shaft", "between": ["gear.b", "load.a"], "stiffness": 1000},
        "load": inertia(1),
    }
    assert trajectory(system, 0.05)["load.speed"] == pytest.approx(20)
