"""How far the fitted values can be trusted."""

from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from driveline_fmu.io.results import Floats
from driveline_fmu.studies.fit.measurement import Flags
from driveline_fmu.studies.fit.problem import NUDGE, Problem, rms
from driveline_fmu.studies.fit.search import Found

Status = Literal["fitted", "poorly determined", "at its bound", "cannot be told apart", "no effect"]

_Z95 = 1.96
WITHIN_NOISE = _Z95**2  # a change in chi-squared that noise alone would often make
_ALIKE = 0.05  # share of a parameter's effect that is its own, below which the others can stand in for it
_WIDE = 0.5  # of a coordinate
_SMALL_SHIFT = 0.01  # of a coordinate
_ADVICE = {
    "no effect": "has no effect on the signals in this log, so it keeps its start value.",
    "cannot be told apart": "cannot be told apart from {}: other values fit as well. Fix one, or log another signal.",
    "at its bound": "ended at its bound, so the best value may lie beyond. Widen the bounds.",
    "poorly determined": "is poorly determined: the misfit hardly depends on it, or only in jumps.",
}


@dataclass(frozen=True)
class Estimate:
    """In SI, or for someone else's FMU in the variable's own unit."""

    value: float
    unit: str
    start: float
    bounds: tuple[float, float]
    interval: tuple[float, float] | None
    """Of 95 % confidence. None where the log does not determine the value."""
    status: Status
    confused_with: tuple[str, ...] = ()

    @property
    def advice(self) -> str:
        """What follows the parameter's name in a warning, if one is due."""
        return _ADVICE.get(self.status, "").format(" and ".join(self.confused_with))


class Uncertainty:
    """From the misfit's slopes at the best fit."""

    def __init__(self, problem: Problem, found: Found) -> None:
        self._problem, self._names = problem, [unknown.parameter.name for unknown in problem.unknowns]
        scatter, size = problem.scatter(found.residuals)[:, None], len(found.point)
        ahead, behind = (problem.slopes(found.point, problem.rows, way) / scatter for way in (1, -1))
        # Only a true effect is alike on both sides. The solver's jitter is not.
        self._influential = _influential(problem, found, flat=(ahead * behind).sum(axis=(1, 2)) < WITHIN_NOISE)
        room = np.minimum(found.point - problem.low, problem.high - found.point)
        self._at_bound = room < NUDGE / 2 * np.minimum(problem.high - problem.low, 1)

        self._weights = np.sqrt(_independent_share(found.residuals, scatter[:, 0]))[:, None] / scatter
        jacobian = ((ahead + behind) / 2 * scatter * self._weights).reshape(size, -1).T * self._influential
        self._lengths = np.linalg.norm(jacobian, axis=0).clip(1e-9)
        self._directions = jacobian / self._lengths
        overlaps = self._directions.T @ self._directions
        np.fill_diagonal(overlaps, 1 + 1e-8)
        inverse = np.linalg.inv(overlaps)
        inflation = np.sqrt(inverse.diagonal())
        self._correlation = inverse / np.outer(inflation, inflation)
        self._reach = _Z95 * inflation / self._lengths
        # Jitter makes every slope look a little its own, so again only what both sides agree on counts.
        undoing = inverse / inverse.diagonal() / self._lengths[:, None]

        def agreement(*sides: Floats) -> Floats:
            one, other = ((side * self._weights).reshape(size, -1).T @ undoing for side in sides)
            return np.asarray((one * other).sum(axis=0))

        own = agreement(ahead * scatter, behind * scatter)
        if (self._influential & (own < _ALIKE**2) & (inflation**-2 >= _ALIKE**2)).any():
            # A bend makes the sides disagree too, but unlike jitter it fades with a smaller nudge.
            own = np.maximum(own, agreement(*(problem.slopes(found.point, problem.rows, w) for w in (0.25, -0.25))))
        # Where the two sides disagree with no help from the others, those are not to blame.
        self._smooth = (ahead * behind * (scatter * self._weights) ** 2).sum(axis=(1, 2)) > (
            _ALIKE * self._lengths
        ) ** 2
        self._confused = self._influential & (np.minimum(own, inflation**-2) < _ALIKE**2)

    @property
    def correlations(self) -> dict[str, dict[str, float]]:
        kept, names = np.flatnonzero(self._influential), self._names
        return {names[i]: {names[j]: float(self._correlation[i, j].round(6)) for j in kept} for i in kept}

    def shift(self, change: Floats) -> Floats:
        """How far the best fit moves when the residuals `change`: one Gauss-Newton step."""
        weighted = np.nan_to_num(change * self._weights).ravel()
        movable = self._directions * ~self._at_bound
        return np.asarray(-np.linalg.lstsq(movable, weighted, rcond=_ALIKE / 4)[0] / self._lengths)

    def matters(self, shift: Floats) -> Flags:
        """Whether a halving of the step that causes `shift` shows an error, twice as large, that is worth mending."""
        return np.asarray(
            self._influential & ~self._confused & (np.abs(shift) > np.maximum(self._reach / 4, _SMALL_SHIFT))
        )

    def estimates(self, point: Floats, shift: Floats) -> dict[str, Estimate]:
        """The intervals are widened by the step's error: twice the `shift` that halving the step would cause."""
        reach = self._reach + 2 * np.abs(shift)
        return {name: self._estimate(i, float(point[i]), float(reach[i])) for i, name in enumerate(self._names)}

    def _estimate(self, index: int, at: float, reach: float) -> Estimate:
        unknown = self._problem.unknowns[index]
        start = unknown.parameter.value
        estimate = partial(Estimate, unit=unknown.parameter.unit, start=start, bounds=(unknown.low, unknown.high))
        if not self._influential[index]:
            return estimate(start, interval=None, status="no effect")
        if self._confused[index]:
            likeness = np.abs(self._correlation[index]) * (np.arange(len(self._names)) != index)
            others = tuple(self._names[other] for other in np.flatnonzero(likeness > 0.8 * likeness.max()))
            if self._smooth[index] and others:
                return estimate(unknown.value(at), interval=None, status="cannot be told apart", confused_with=others)
            return estimate(unknown.value(at), interval=None, status="poorly determined")
        if self._at_bound[index]:
            return estimate(unknown.value(at), interval=None, status="at its bound")
        interval = unknown.value(at - reach), unknown.value(min(at + reach, self._problem.high[index]))
        return estimate(unknown.value(at), interval=interval, status="poorly determined" if reach > _WIDE else "fitted")


def _influential(problem: Problem, found: Found, flat: Flags) -> Flags:
    """Which parameters have an effect. One may be `flat` only where it has ended, so its start value is tried too."""
    point, influential = found.point, ~flat
    for index in np.flatnonzero(flat):
        restored = np.where(np.arange(len(point)) == index, 0, point)
        influential[index] = (
            problem.cost(problem.residuals([restored], problem.rows)[0]) > found.cost + 2 * WITHIN_NOISE
        )
        point = point if influential[index] else restored
    return influential


def neighbours_likeness(residuals: Floats) -> Floats:
    """For each signal, the correlation of its residuals from row to row, which is 0 for white noise."""
    return np.asarray((residuals[:, 1:] * residuals[:, :-1]).sum(axis=1) / (residuals**2).sum(axis=1).clip(1e-300))


def _independent_share(residuals: Floats, scatter: Floats) -> Floats:
    """For each signal, what a row is worth beside an independent one: less, if residuals follow their neighbours."""
    likeness = neighbours_likeness(residuals).clip(0, 1)
    share = ((1 - likeness) / (1 + likeness)).clip(1 / residuals.shape[1])
    return np.asarray(1 / (1 + (1 / share - 1) * (rms(residuals) / scatter) ** 2))  # the rest of the scatter is white
