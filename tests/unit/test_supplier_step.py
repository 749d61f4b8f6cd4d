"""The rule for the step, against the eigenvalues of the loop written out anew."""

import numpy as np
import pytest

from driveline_fmu.components.rotating.adapters import SPEED_LEAD, TORQUE_LEAD
from driveline_fmu.fmi.supplier.step import LIMITS, LIMITS_WITH_SPEED_IN, Joint
from driveline_fmu.runtime.timing import stable_step


def advanced(state, k, c, far_inertia, passes_through):
    """One step of length 1: a far inertia, a line, an adapter, and an inertia of 1 in the FMU or behind it."""
    far_speed, far_spring, far_mean, spring, mean, reply, last_reply, torque, *behind = state
    settled, rate = mean - spring / (k + c), (k + c) / far_inertia
    new_far_mean = settled - (far_speed - settled) * np.expm1(-rate) / rate
    far = [settled + (far_speed - settled) * np.exp(-rate), k * (mean - new_far_mean) - spring, new_far_mean]
    expected = reply + SPEED_LEAD * (reply - last_reply)
    new_spring = k * (far_mean - expected) - far_spring
    new_torque = new_spring + c * (far_mean - expected)
    if not passes_through:
        return [*far, new_spring, expected, reply + torque, reply, new_torque, 0, 0, 0, 0]
    passed, last_passed, speed, mean_speed = behind  # of a second adapter
    push = passed + TORQUE_LEAD * (passed - last_passed)
    return [*far, new_spring, expected, mean_speed, reply, new_torque, torque, passed, speed + push, speed + push / 2]


@pytest.mark.parametrize("passes_through", [False, True])
@pytest.mark.parametrize("damping", [0, 0.01, 0.03, 0.1, 0.3, 1, 10])
def test_the_step_that_is_taken_is_stable_whatever_is_at_the_far_end(damping, passes_through):
    step = stable_step(Joint("part", "a", 1, 1, damping, LIMITS_WITH_SPEED_IN if passes_through else LIMITS), 10)
    for far_inertia in (0.1, 0.5, 3, 1e4):
        loop = (step * step, damping * step, far_inertia, passes_through)
        matrix = [advanced(state, *loop) for state in np.eye(12)]
        assert np.abs(np.linalg.eigvals(matrix)).max() < 1 + 1e-6


def test_a_step_that_will_do_is_kept():
    assert stable_step(Joint("chassis", "left", 0.9, 8000, 15), 7e-4) == 7e-4
