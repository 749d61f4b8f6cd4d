"""Shafts between FMUs, under bare loops."""

from contextlib import contextmanager

import numpy as np
import pytest
from fmpy.fmi1 import FMICallException
from scipy.optimize import curve_fit
from support import shuffle
from support.rig import Rig

from driveline_fmu.modelling.line_end import LINE


@pytest.mark.parametrize(("step", "limit"), [(1e-3, 0.013), (5e-4, 0.001)])
def test_shuffle_benchmark_follows_the_one_piece_solution(step, limit):
    times, torques, car_speed = shuffle.co_simulate(step)
    assert shuffle.rms_error(times, torques) < limit
    assert car_speed == pytest.approx(shuffle.one_piece()[1], rel=2e-3)


def test_one_piece_solution_has_the_documented_figures():
    torque, car_speed = shuffle.one_piece()
    torques = torque(np.arange(0, 2.5, 5e-4))
    assert (torques.max(), torques.min(), car_speed) == pytest.approx((1783.5, -514, 39.33), rel=1e-3)


def test_shuffle_benchmark_stays_bounded_at_5_ms():
    _, torques, _ = shuffle.co_simulate(5e-3)
    assert np.abs(torques).max() < 1.2 * 1783.5


def test_sequential_loop_gives_the_parallel_result():
    parallel, sequential = (shuffle.co_simulate(1e-3, sequential=order, duration=0.7)[1] for order in (False, True))
    assert np.ptp(parallel) > 1500
    np.testing.assert_array_equal(sequential, parallel)


@contextmanager
def pair(stiffness=1e4, damping=0.0, inertias=(1.0, 3.0), far=None, start_time=0.0):
    shaft = {"shaft.stiffness": stiffness, "shaft.damping": damping}
    near_values = {f"b.{name}": value for name, value in shaft.items()} | {"inertia": inertias[0]}
    far_values = {f"a.{name}": value for name, value in shaft.items()} | {"inertia": inertias[1]} | (far or {})
    with (
        Rig("RevoluteJoint", near_values, start_time=start_time) as one,
        Rig("RevoluteJoint", far_values, start_time=start_time) as other,
    ):
        yield one, other


def advance(one, other, step):
    one.step(step)
    other.step(step)
    for name in LINE:
        one[f"b.receive.{name}"], other[f"a.receive.{name}"] = other[f"a.send.{name}"], one[f"b.send.{name}"]


def torques_after_a_step_in_load(one, other, steps):
    one["a.torque"] = 100.0
    torques = []
    for step in steps:
        advance(one, other, step)
        torques.append(other["a.shaft.torque"])
    return np.array(torques)


@pytest.mark.parametrize("inertias", [(0.3 * 144, 140.0), (2.0, 120.0)])
def test_shuffle_has_the_right_frequency_and_damping(inertias):
    stiffness, damping, step = 1e4, 30.0, 1e-3
    reduced = inertias[0] * inertias[1] / sum(inertias)
    decay = damping / (2 * reduced)
    frequency = np.sqrt(stiffness / reduced - decay**2)
    with pair(stiffness, damping, inertias) as ends:
        torques = torques_after_a_step_in_load(*ends, [step] * 1000)

    def ringing(time, mean, size, phase, decay, frequency):
        return mean + size * np.exp(-decay * time) * np.cos(frequency * time + phase)

    found, _ = curve_fit(ringing, step * np.arange(1000), torques, [80, 80, 3, decay, frequency])
    assert found[4] == pytest.approx(frequency, rel=5e-3)
    assert found[3] == pytest.approx(decay, rel=0.03)


def test_torque_does_not_drift_from_the_twist():
    with pair(damping=50.0, far={"b.torque": -100.0}, start_time=7.0) as (one, other):
        # The mean of two steps, as the line rings faintly from one step to the next.
        assert torques_after_a_step_in_load(one, other, [1e-3] * 1500)[-2:].mean() == pytest.approx(100.0, rel=1e-6)
        assert 1e4 * (one["b.angle"] - other["a.angle"]) == pytest.approx(100.0, rel=1e-6)


def test_the_shafts_delay_adds_no_inertia():
    with pair(damping=50.0) as (one, other):
        torques_after_a_step_in_load(one, other, [1e-3] * 1500)
        assert other["a.speed"] == pytest.approx(100 * 1.5 / 4, rel=1e-3)


def test_uneven_steps_are_stable_and_warned_of_once():
    steps = np.random.default_rng(1).uniform(2e-4, 1.5e-3, 1500)
    with pair(damping=5.0) as (one, other):
        torques = torques_after_a_step_in_load(one, other, steps)
        assert np.abs(torques).max() < 200
        assert sum("Uneven steps" in line for line in one.log) == 1


def test_a_short_last_step_is_no_cause_for_a_warning():
    with pair() as (one, other):
        torques_after_a_step_in_load(one, other, [1e-3] * 5 + [3e-4])
        assert one.log == []


def test_inertia_that_cannot_be_taken_off_is_reported_and_warned_of():
    with pair(stiffness=3e5, inertias=(0.04, 3.0)) as (one, other):
        torques_after_a_step_in_load(one, other, [1e-3] * 3)
        assert one["excess_inertia"] == pytest.approx(3e5 * 1e-6 / 2 - 0.75 * 0.04)
        assert (other["excess_inertia"], other.log) == (0, [])
        assert len(one.log) == 1 and "smaller step" in one.log[0]


def test_ends_that_disagree_are_an_error():
    with pair(far={"a.shaft.stiffness": 2e4}) as (one, other):
        with pytest.raises(FMICallException):
            torques_after_a_step_in_load(one, other, [1e-3] * 2)
        assert "b.shaft.stiffness = 10000, but the far end's is 20000" in one.log[0]


def test_an_unwired_shaft_is_an_error():
    with Rig("Gearbox", {"a.shaft.stiffness": 1e3}) as rig:
        with pytest.raises(FMICallException):
            rig.run(2e-3)
        assert "no shaft answers on a.receive" in rig.log[0]


def test_a_late_stamp_is_an_error():
    with pair() as (one, other):
        advance(one, other, 1e-3)
        with pytest.raises(FMICallException):
            one.run(2e-3)
        assert "b.receive.time = 0.001 s, but 0.002 s is due" in one.log[0]
