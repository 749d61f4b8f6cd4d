"""The shuffle's frequency and damping, from signals that are made of known ones."""

import numpy as np
import pytest

from driveline_fmu.vehicle.oscillation import dominant_mode

TIME = np.arange(900) * 1e-3


@pytest.mark.parametrize(("frequency", "damping"), [(2.5, 0.1), (5.2, 0.16), (8.0, 0.25), (14.0, 0.05)])
@pytest.mark.parametrize(("noise", "within"), [(0, 1e-6), (1, 0.01)])
def test_a_mode_is_found_on_a_drift_and_a_lag(frequency, damping, noise, within):
    turning = 2 * np.pi * frequency
    vibration = 300 * np.exp(-turning * damping / np.sqrt(1 - damping**2) * TIME) * np.cos(turning * TIME + 1)
    torque = 500 - 30 * TIME - 150 * np.exp(-20 * TIME) + vibration + np.random.default_rng(1).normal(0, noise, 900)
    assert dominant_mode(TIME, torque, 1, 25) == pytest.approx((frequency, damping), rel=within)


def test_a_lag_alone_has_no_mode():
    assert dominant_mode(TIME, 500 - 150 * np.exp(-20 * TIME), 1, 25) is None
