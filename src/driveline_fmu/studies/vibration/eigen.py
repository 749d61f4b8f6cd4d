"""The oscillating modes of a linearised system, with their shapes and where their energy lies."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from math import log, pi, sqrt
from typing import Any

import numpy as np

from driveline_fmu.components import Chassis, Engine, Motor
from driveline_fmu.errors import InputError
from driveline_fmu.studies.vibration.linear_model import Complexes, Floats
from driveline_fmu.studies.vibration.operating_point import OperatingPoint
from driveline_fmu.symbolic.ops import Scalar
from driveline_fmu.system.linear.linearisation import Linearisation
from driveline_fmu.system.linear.loss_factors import lossy_shafts

_EPSILON = float(np.finfo(float).eps)
_SLOWEST = 1e-7  # rad/s; a ratio's rounding can make a spring of that
_DOUBT = 1000  # times the resolution, below which a mode may be lost
_LEAST_DOUBT = 1e-3  # rad/s that are worth a word
_HUNTING = 0.9  # share of the restoring torque's work, above which a speed governor swings the whole train as one
_HANDLING = ("lateral_speed", "yaw_rate", "heading", "rolling_force", "side_slip")  # a chassis's sideways states


@dataclass(frozen=True)
class Mode:
    frequency: float
    """Undamped, in Hz."""
    damping_ratio: float
    shape: dict[str, float]
    """How far each body moves, in rad or m, with the farthest at 1."""
    strain_energy: dict[str, float]
    """Each part's share."""
    kinetic_energy: dict[str, float]

    @property
    def damped_frequency(self) -> float:
        return self.frequency * sqrt(max(1 - self.damping_ratio**2, 0))


def modes_of(point: OperatingPoint) -> tuple[list[Mode], list[str]]:
    """Rising, and warnings of motion that grows."""
    losses = {shaft: point.values[f"{shaft}.loss_factor"] for shaft in lossy_shafts(point.layout, point.values)}
    linear = Linearisation(point.changed({f"{shaft}.loss_factor": 0.0 for shaft in losses}))
    roots, vectors, growth, resolution = _roots(linear)
    warnings = [
        f"The stiffest or most damped part is so fast that a mode below {_DOUBT * resolution / (2 * pi):.2g} Hz may be"
        " lost or inexact. Join that part's ends under `rigid` instead."
    ] * (_DOUBT * resolution > _LEAST_DOUBT)
    if not len(roots):
        return [], warnings
    traces = point.model.traces
    bodies = [(part, *body) for part, traced in traces.items() for body in traced.said.bodies.values()]
    springs = [(part, *torque) for part, traced in traces.items() for torque in traced.said.torques.values()]
    places = stations(point)

    def moved(speeds: Sequence[Scalar]) -> Any:
        return linear.motions(speeds) @ vectors / roots

    inertias = np.array([point.value(inertia) for _, inertia, _ in bodies])
    kinetic = _shares([part for part, *_ in bodies], inertias[:, None] * abs(moved([s for *_, s in bodies])) ** 2)
    elastic = linear.rows([torque for _, torque, _ in springs], set(point.model.kinematics.coordinates)) @ vectors
    strain = _shares([part for part, *_ in springs], -(moved([s for *_, s in springs]).conj() * elastic).real)
    shapes = moved(list(places.values()))
    farthest = shapes[abs(shapes).argmax(axis=0), np.arange(len(roots))] if places else np.ones(len(roots))
    shapes = (shapes / np.where(farthest == 0, 1, farthest)).real + 0.0
    dampings = -roots.real / abs(roots)
    # A loss factor damps each mode by half of itself, in the share of the strain energy that its shaft has.
    dampings += [sum(loss * shares.get(shaft, 0.0) for shaft, loss in losses.items()) / 2 for shares in strain]
    dampings[abs(dampings) < 1e-10] = 0.0
    warnings += _instabilities(point, roots, dampings, growth)
    found = [
        Mode(float(abs(root)) / (2 * pi), float(damping), dict(zip(places, shape.tolist(), strict=True)), *energies)
        for root, damping, shape, *energies in zip(roots, dampings, shapes.T, strain, kinetic, strict=True)
    ]
    drives = [part for kind in (Engine, Motor) for part in point.setup.layout.of_type(kind)]
    return [mode for mode in found if sum(mode.strain_energy.get(part, 0) for part in drives) < _HUNTING], warnings


def stations(point: OperatingPoint) -> dict[str, Scalar]:
    """The speed of each body, under its part's name if that has only one."""
    found: dict[str, Scalar] = {}
    for part, traced in point.model.traces.items():
        bodies = [(getattr(speed, "name", ""), inertia, speed) for inertia, speed in traced.said.bodies.values()]
        is_shaft = part in point.setup.layout.between
        named = {name: speed for name, inertia, speed in bodies if name and (point.value(inertia) or not is_shaft)}
        found |= {part if len(named) == 1 else re.sub("[._]speed$", "", name): speed for name, speed in named.items()}
    return found


def _roots(linear: Linearisation) -> tuple[Complexes, Complexes, float, float]:
    """One of each oscillating pair with its vector, the fastest growth without oscillation, and what rounding blurs."""
    from scipy.linalg import eig, matrix_balance

    if not linear.states:
        return np.zeros(0, complex), np.zeros((0, 0), complex), 0.0, 0.0
    matrix, (scales, _) = matrix_balance(linear.system(), permute=False, separate=True)
    roots, left, right = eig(matrix, left=True)
    # Rounding splits the double root of free motion, or of critical damping, into a pair. That pair lies within its
    # own error, whereas a true mode does not. The error is judged entry by entry, so a stiff part hides no soft one.
    parts = left.conj() * right
    overlap = np.where(abs(parts.sum(axis=0)) > 1e-100, parts.sum(axis=0), 1e-100)
    correction = (left.conj() * (matrix @ right - right * roots)).sum(axis=0) / overlap
    rounding = _EPSILON * (abs(left) * (abs(matrix) @ abs(right))).sum(axis=0) / abs(overlap)
    resolution = float(_EPSILON * abs(matrix).max())
    error = 20 * abs(correction) + 100 * rounding + max(resolution, _SLOWEST)
    roots = np.where(20 * abs(correction) < abs(roots), roots + correction, roots)
    layout = linear.point.layout
    chassis = layout.of_type(Chassis)
    sideways = np.array([layout.split(name)[0] in chassis and name.endswith(_HANDLING) for name in linear.states])
    handling = abs(parts[sideways]).sum(axis=0) > 0.5 * abs(parts).sum(axis=0)
    kept = np.flatnonzero((roots.imag > error) & ~handling)
    kept = kept[np.argsort(abs(roots[kept]), kind="stable")]
    growth = roots.real[(abs(roots.imag) <= error) & (roots.real > error)].max(initial=0.0)
    return roots[kept], right[:, kept] * scales[:, None], float(growth), resolution


def _instabilities(point: OperatingPoint, roots: Complexes, dampings: Floats, growth: float) -> list[str]:
    lowest, warnings = abs(roots[0]), []
    if growth * 2 * pi / lowest > log(2):
        text = (
            f"a disturbance doubles every {1e3 * log(2) / growth:.3g} ms, as when a tyre is past its peak or friction"
            " falls with speed. Choose another time with --at, or another maneuver."
        )
        if growth > lowest:
            raise InputError(f"Nothing is steady in {point.title}: {text}")
        warnings.append(f"This state is not steady: {text}")
    for root in roots[dampings < -1e-6][:5]:
        warnings.append(f"The mode at {abs(root) / (2 * pi):.4g} Hz has negative damping, so it grows by itself.")
    return warnings


def _shares(parts: Sequence[str], energies: Floats) -> list[dict[str, float]]:
    """For each mode, from a row for each statement. A part that has none in any mode is left out."""
    places = {part: place for place, part in enumerate(dict.fromkeys(parts))}
    sums = np.zeros((len(places), energies.shape[1]))
    np.add.at(sums, np.array([places[part] for part in parts], int), energies)
    sums = sums.clip(0)
    sums /= np.maximum(sums.sum(axis=0), 1e-300)
    kept = [part for part, place in places.items() if sums[place].any()]
    return [dict(zip(kept, column, strict=True)) for column in sums[[places[part] for part in kept]].T.tolist()]
