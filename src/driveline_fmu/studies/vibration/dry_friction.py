"""A damper's dry friction, as the viscous damping that loses as much at the amplitude that results."""

from math import pi

import numpy as np

from driveline_fmu.studies.vibration.linear_model import Complexes, Floats

_MOST_SWEEPS, _SETTLED = 200, 1e-6


def friction_torques(slips: Complexes, mobilities: Complexes, limits: Floats) -> Complexes:
    """By order and contact, against the slip. A contact holds until the torque's size passes 4 / pi of its limit.

    `slips` are those with no friction. `mobilities[pushed, order, slipping]` are those that a unit torque makes.
    """
    torques = np.zeros_like(slips)
    for _ in range(_MOST_SWEEPS if len(limits) > 1 else 1):
        before = torques.copy()
        for contact, limit in enumerate(4 / pi * limits):
            torques[:, contact] = 0
            left = slips[:, contact] - (mobilities[:, :, contact] * torques.T).sum(axis=0)
            torques[:, contact] = _against(left, mobilities[contact, :, contact], limit)
        if abs(torques - before).max() <= _SETTLED * abs(torques).max():
            break
    return torques


def _against(slip: Complexes, mobility: Complexes, size: float) -> Complexes:
    from scipy.optimize import brentq

    def excess(give: float) -> float:
        return float(np.linalg.norm(slip / (mobility + give))) - size

    loosest = 2 * float(np.linalg.norm(slip) / size + abs(mobility).max()) if size > 0 else 0.0
    if not 0 < loosest < np.inf:
        return np.zeros_like(slip)
    tightest = 1e-12 * loosest
    return slip / (mobility + (brentq(excess, tightest, loosest, xtol=tightest) if excess(tightest) > 0 else tightest))
