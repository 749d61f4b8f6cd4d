"""Looks for the best fit. Lash and vibration give the misfit many valleys, so one descent may not be enough."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from driveline_fmu.io.results import Floats
from driveline_fmu.studies.fit.measurement import FEWEST_ROWS, Flags
from driveline_fmu.studies.fit.problem import Problem, rms

_MOST_STEPS, _STEPS_PER_WINDOW, _MOST_REWEIGHTINGS = 25, 4, 5
_GROWTH = 2.5
_CANDIDATES = 6  # for each unknown, from which the further starts are chosen
_START_REACH = 1.2  # of their coordinates: about a factor of 3
# A pull back to where a descent began. Beside data it is nothing, but it holds a parameter that has no effect.
_TETHER, _WINDOW_TETHER = 0.3, 3.0
_WITHIN_NOISE, CLOSE, _FAIR = 1.25, 0.005, 0.2  # a misfit over the noise, and two over the signal's spread


@dataclass(frozen=True)
class Found:
    point: Floats
    residuals: Floats
    cost: float
    settled: bool


def search(problem: Problem, starts: int) -> Found:
    """Stops at a fit that leaves only the noise, or at a fair one that a second descent has found too."""
    found: list[Found] = []
    for attempt in _attempts(problem, starts):
        found = sorted([*found, attempt], key=lambda other: other.cost)
        best = found[0]
        confirmed = len(found) > 1 and found[1].cost - best.cost < 0.02 * best.residuals.size
        if misfits(problem, best.residuals, CLOSE).mean() < 0.2:
            break
        if confirmed and misfits(problem, best.residuals).mean() < 0.2:
            break
    return best


def misfits(problem: Problem, residuals: Floats, share: float = _FAIR) -> Flags:
    """For each signal, whether it is off by more than its noise and that `share` of its spread."""
    measured = problem.measured
    return np.asarray(rms(residuals) > np.hypot(_WITHIN_NOISE * measured.noise, share * measured.spread))


def _attempts(problem: Problem, starts: int) -> Iterator[Found]:
    origin = np.zeros(len(problem.unknowns))
    yield _settle(problem, origin)
    yield _settle(problem, _by_growing_window(problem, origin))
    if starts > 1:
        from scipy.stats.qmc import LatinHypercube

        low, high = problem.low.clip(-_START_REACH), problem.high.clip(max=_START_REACH)
        shares = LatinHypercube(len(origin), seed=0).random(max(_CANDIDATES * len(origin), starts))
        points = list(low + shares * (high - low))
        costs = np.array([problem.cost(residuals) for residuals in problem.residuals(points, problem.rows)])
        for index in np.argsort(costs)[: min(starts - 1, np.isfinite(costs).sum())]:
            yield _settle(problem, _by_growing_window(problem, points[index]))


def _by_growing_window(problem: Problem, point: Floats) -> Floats:
    """Fit the stretch in which simulation and log first part, before they are out of phase, and then ever more."""
    residuals = problem.residuals([point], problem.rows)[0]
    excess = (residuals**2 - 4 * problem.measured.noise[:, None] ** 2).clip(0)
    so_far = (excess / problem.scatter(residuals)[:, None] ** 2).sum(axis=0).cumsum()
    onset, end = np.searchsorted(so_far, so_far[-1] * np.array([0.003, 0.05])).tolist()
    length = max(end - onset, FEWEST_ROWS, (problem.rows - onset) // 100)
    while onset + length * 1.5 < problem.rows:
        point = _descend(problem, point, onset + length, _STEPS_PER_WINDOW, _WINDOW_TETHER)[0]
        length = int(length * _GROWTH)
    return point


def _settle(problem: Problem, point: Floats) -> Found:
    """Descend over the whole log, and again while that changes the weights against each other or the tether."""
    residuals = problem.residuals(problem.with_spare(point), problem.rows)[0]
    for _ in range(_MOST_REWEIGHTINGS):
        before = problem.scatter(residuals)
        point, settled = _descend(problem, point, problem.rows, _MOST_STEPS, _TETHER)
        residuals = problem.residuals([point], problem.rows)[0]
        change = np.log(problem.scatter(residuals) / before)
        if not (np.ptp(change) > 0.2 or change.max() < -0.7):
            break
    return Found(point, residuals, problem.cost(residuals), settled)


def _descend(problem: Problem, start: Floats, rows: int, steps: int, tether: float) -> tuple[Floats, bool]:
    from scipy.optimize import least_squares

    first = problem.residuals(problem.with_spare(start), rows)[0]
    if np.isnan(first).any():
        return start, False
    scatter, size = problem.scatter(first)[:, None], len(start)
    # SciPy takes its first trust radius and its tolerance from the length of x, so that is made 1.
    shift = start - 1 / np.sqrt(size)

    def weighted(x: Floats) -> Floats:
        residuals = problem.residuals(problem.with_spare(x + shift), rows)[0]
        return np.concatenate([(residuals / scatter).ravel(), tether * (x + shift - start)])

    def jacobian(x: Floats) -> Floats:
        return np.vstack([(problem.slopes(x + shift, rows) / scatter).reshape(size, -1).T, tether * np.eye(size)])

    bounds = problem.low - shift, problem.high - shift
    problem.slopes(start, rows)  # may refine the resolution
    result = least_squares(
        weighted,
        start - shift,
        jacobian,
        bounds,
        ftol=min(2 / first.size, 1e-3),
        xtol=problem.resolution,
        max_nfev=steps,
    )
    return (result.x + shift).clip(problem.low, problem.high), result.status > 0
