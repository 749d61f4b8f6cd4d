"""The step that a system gets when the user gives none."""

import re

import numpy as np
import pytest
from scipy.linalg import expm

from driveline_fmu import SystemBuilder, run

RIG = """
format = 2
stop_time = {stop}
[motor]
type = "Inertia"
inertia = {motor}
a.torque = 10
[first]
type = "GearMesh"
a = {{ teeth = 20, inertia = {pinion} }}
b = {{ teeth = 60, inertia = {wheel} }}
{mesh}
[second]
type = "GearMesh"
a = {{ teeth = 20, inertia = {pinion} }}
b = {{ teeth = 40, inertia = {wheel} }}
{mesh}
[load]
type = "Inertia"
inertia = {load}
[shafts]
type = "Shaft"
between = [["motor.b", "first.a"], ["first.b", "second.a"], ["second.b", "load.a"]]
stiffness = {stiffness}
damping = {damping}
"""
USUAL = {"stop": 0.1, "motor": 0.02, "pinion": 1e-3, "wheel": 4e-3, "load": 0.5, "stiffness": 2e3, "damping": 0.5}
LIGHT = {"stop": 0.005, "motor": 2e-4, "pinion": 1e-5, "wheel": 4e-5, "load": 5e-3, "stiffness": 2e4, "damping": 0.02}


def written(folder, sizes):
    mesh = f"backlash = 0\nsharpness = 0\nstiffness = {10 * sizes['stiffness']}"
    mesh += f"\ndamping_time = {sizes['damping'] / sizes['stiffness']}"
    (folder / "rig.toml").write_text(RIG.format(**sizes, mesh=mesh))
    return folder / "rig.toml"


def exact(sizes, times):
    """The load's speed and the last shaft's torque, of the linear chain of six inertias."""
    inertias = np.array([sizes[name] for name in ("motor", "pinion", "wheel", "pinion", "wheel", "load")])
    twists = np.eye(5, 6) - np.eye(5, 6, 1) * np.array([[1], [3], [1], [2], [1]])
    springs = sizes["stiffness"] * np.diag([1, 10, 1, 10, 1])
    torques = np.hstack([springs, springs @ twists * sizes["damping"] / sizes["stiffness"]])
    rates = np.zeros((12, 12))
    rates[:5, 5:11], rates[5:11, :11], rates[5, 11] = twists, -twists.T @ torques / inertias[:, None], 10 / inertias[0]
    states = np.array([expm(rates * time)[:11, 11] for time in times])
    return states[:, 10], states @ torques[4]


@pytest.mark.parametrize("sizes", [USUAL, LIGHT])
def test_two_gear_stages_are_within_two_per_cent_with_no_flags(tmp_path, sizes):
    done = run(written(tmp_path, sizes))
    for name, expected in zip(("load.speed", "shafts[3].torque"), exact(sizes, done.results["time"]), strict=True):
        assert np.abs(done.results[name] - expected).max() < 0.02 * np.abs(expected).max()
    assert not done.warnings
    assert 500 <= len(done.results["time"]) <= 25_001


@pytest.mark.tools
def test_a_step_that_spoils_the_result_is_told_the_one_to_use(tmp_path):
    rig = written(tmp_path, USUAL)
    (warning,) = [text for text in run(rig, step=1e-3).warnings if "spoil" in text]
    advised = float(re.search(r"--step (\S+),", warning)[1])
    done = run(rig, step=advised)
    torque = exact(USUAL, done.results["time"])[1]
    assert np.abs(done.results["shafts[3].torque"] - torque).max() < 0.02 * np.abs(torque).max()


def test_a_gear_with_next_to_no_inertia_between_two_shafts_needs_no_tiny_step():
    rig = SystemBuilder(stop_time=0.05).add("motor", "Inertia", {"a.torque": 10}, inertia=0.02)
    rig.add("gear", "Gear", ratio=3).add("load", "Inertia", inertia=0.5)
    rig.shaft("one", "motor.b", "gear.a", stiffness=2000).shaft("two", "gear.b", "load.a", stiffness=5000)
    done = run(rig)
    inertias, spring = np.array([0.02, 0.5 / 9]), 1 / (1 / 2000 + 9 / 5000)  # at the motor
    swing = 1 - np.cos(np.sqrt(spring * np.sum(1 / inertias)) * done.results["time"])
    expected = 10 * inertias[1] / inertias.sum() * swing
    assert np.abs(done.results["one.torque"] - expected).max() < 0.01 * expected.max()
    assert not done.warnings


def test_a_drum_counts_with_its_inertia_at_the_rope():
    rig = SystemBuilder(stop_time=0.01).add("drum", "Wheel", radius=0.2, inertia=4).add("load", "Mass", mass=500)
    rig.add("rope", "Spring", between=["drum.b", "load.a"], stiffness=2e5, damping=400)
    assert not run(rig, step=1e-3).warnings
