"""Laws that hold for any system, on seeded random ones."""

from copy import deepcopy

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.systems import random_system, shuffled, trajectory

some_systems = settings(max_examples=3, derandomize=True, deadline=None)
seeds = st.integers(0, 10**6)
DURATION = 0.3


def bodies(system):
    return [name for name in system if name.startswith("body")]


def speed_miss(system, run, expected):
    """As a share of the highest speed."""
    one, other = (np.array([each[f"{body}.speed"] for body in bodies(system)]) for each in (run, expected))
    return np.abs(one - other).max() / max(np.abs(other).max(), 1.0)


@pytest.mark.parametrize("varied", [False, True])
@some_systems
@given(seeds)
def test_energy_closes_and_friction_adds_none(varied, seed):
    system = random_system(seed, varied=varied)
    run = trajectory(system, DURATION)
    stored, heat = (
        sum(x for name, x in run.items() if name.endswith(f"energy.{term}")) for term in ("stored", "dissipated")
    )
    work = sum(system[body]["a.torque"] * run[f"{body}.a.angle"] for body in bodies(system))
    assert np.abs(work - (stored - stored[0]) - heat).max() <= 1e-3 * (stored[0] + np.diff(work).clip(min=0).sum())

    left_alone = trajectory(system, DURATION, overrides={f"{body}.a.torque": 0 for body in bodies(system)})
    stored = sum(x for name, x in left_alone.items() if name.endswith("energy.stored"))
    assert np.diff(stored).max() <= 1e-4 * stored[0] + 1e-12
    for clutch in (
        name for name, part in system.items() if name != "rigid" and part.get("type") in ("Clutch", "Freewheel")
    ):
        assert (run[f"{clutch}.torque"] * run[f"{clutch}.slip"]).min() >= -1e-6


@pytest.mark.parametrize("varied", [False, pytest.param(True, marks=pytest.mark.tools)])
@some_systems
@given(seeds)
def test_the_order_of_parts_and_joins_changes_nothing(varied, seed):
    system = random_system(seed, varied=varied)
    assert speed_miss(system, trajectory(shuffled(system, seed), DURATION), trajectory(system, DURATION)) < 1e-3


@pytest.mark.parametrize("seed", [3, 5])
def test_a_rigid_join_is_the_limit_of_a_stiff_shaft(seed):
    system = random_system(seed)
    flange, body = system["rigid"][0]
    system[flange.partition(".")[0]][f"{flange.partition('.')[2]}.inertia"] = 0.05
    rigid, elastic, misses = trajectory(system, DURATION), deepcopy(system), []
    del elastic["rigid"][0]
    for stiffness in (1e3, 1e5, 1e7):
        elastic["join"] = {
            "type": "Shaft",
            "between": [flange, body],
            "stiffness": stiffness,
            "damping": stiffness**0.5 / 5,
        }
        misses.append(speed_miss(system, trajectory(elastic, DURATION), rigid))
    assert misses[2] < 2e-4 < misses[0]
