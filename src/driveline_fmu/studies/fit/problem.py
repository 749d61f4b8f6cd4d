"""The misfit between simulation and log, as a function of the unknowns' coordinates."""

import math
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass

import numpy as np

from driveline_fmu.errors import SimulationError
from driveline_fmu.io.results import Floats
from driveline_fmu.runtime.simulation import Simulation
from driveline_fmu.runtime.timing import Timing
from driveline_fmu.runtime.workers import Failure, Workers
from driveline_fmu.studies.fit.measurement import Measurement
from driveline_fmu.studies.fit.unknowns import DELAY, Unknown

# Of a coordinate, for differences. Rattling teeth and step control make the misfit rough on any much finer scale.
NUDGE = 0.01
EXACT = 1e-3  # share of a signal's spread below which a misfit is the solver's own error
_LARGEST_CHANGE = 0.2  # of a signal's spread, by one nudge
_LONGEST_INTERVAL = 2e-3  # s between the samples that are interpolated to the log's times


@dataclass(frozen=True)
class Trial:
    overrides: dict[str, float]
    time: Floats
    signals: list[str]
    start: float
    is_even: bool  # or else the solver chooses its own steps
    step: float
    delay: float | None  # of the measurements behind the inputs; None if it is known to be 0


@dataclass(frozen=True)
class Response:
    values: Floats  # a row for each signal, at the log's times
    warnings: list[str]


def respond(sim: Simulation, trial: Trial) -> Generator[None, None, Response]:
    """What a worker does."""
    moments = trial.time - (trial.delay or 0.0)
    # With a delay, the log's times fall between the rows, where a straight line blunts a peak.
    spacing = min(float(np.median(np.diff(trial.time))), _LONGEST_INTERVAL) / (1 if trial.delay is None else 2)
    interval = trial.step * max(int(spacing / trial.step + 1e-6), 1) if trial.is_even else spacing
    stop_time = round(trial.start + interval * max(math.ceil(moments[-1] / interval - 1e-6), 1), 12)
    step = trial.step if trial.is_even else None
    sim.reset(trial.overrides, step=step, stop_time=stop_time, interval=interval, record=trial.signals)
    yield
    sim.advance(stop_time - sim.time)
    results = sim.results
    values = [np.interp(moments, results["time"] - trial.start, results[name]) for name in trial.signals]
    return Response(np.array(values), sim.warnings)


class Problem:
    def __init__(
        self,
        unknowns: Sequence[Unknown],
        measured: Measurement,
        timing: Timing,
        delay: float,
        team: Workers,
        on_run: Callable[[int], None],
    ) -> None:
        self.unknowns, self.measured, self.team = unknowns, measured, team
        self.low, self.high = np.array([(u.coordinate(u.low), u.coordinate(u.high)) for u in unknowns]).T
        self._nudges = np.minimum(NUDGE, (self.high - self.low) / 4)
        self.rows, self.runs = len(measured.time), 0
        self.timing, self.step, self._delay, self._on_run = timing, timing.step, delay or None, on_run
        self._recent: dict[tuple[bytes, float], tuple[int, Response | Failure]] = {}

    def responses(self, points: Sequence[Floats], rows: int) -> list[Response | Failure]:
        """Over at least the log's first `rows`, in parallel. What was simulated lately is not simulated again."""
        keys = [((point.round(8) + 0.0).tobytes(), self.step) for point in points]
        known = {key: found for key in keys if (found := self._recent.pop(key, None)) and found[0] >= rows}
        new = {key: point for key, point in zip(keys, points, strict=True) if key not in known}
        answers = self.team.map(respond, [self._trial(point, rows) for point in new.values()])
        known |= {key: (rows, answer) for key, answer in zip(new, answers, strict=True)}
        self._recent = dict(list((self._recent | known).items())[-4 * (len(self.unknowns) + 2) :])
        self.runs += len(new)
        self._on_run(self.runs)
        return [known[key][1] for key in keys]

    def residuals(self, points: Sequence[Floats], rows: int) -> list[Floats]:
        """Simulated less measured, with a row for each signal. NaN where a simulation failed."""
        measured = self.measured.values[:, :rows]
        return [
            measured * np.nan
            if isinstance(response, Failure)
            else self.measured.as_read(response.values[:, :rows] - measured)
            for response in self.responses(points, rows)
        ]

    def response(self, point: Floats, *others: Floats) -> Response:
        """At a point that has to work. The `others` are simulated meanwhile."""
        found = self.responses([point, *others], self.rows)[0]
        if isinstance(found, Failure):
            raise SimulationError(found.reason)
        return found

    def with_spare(self, point: Floats) -> list[Floats]:
        """The point, and for each core that would be idle, one that its slopes will need."""
        return [point, *self.nudged(point)[: self.team.count - 1]]

    def nudged(self, point: Floats, way: float = 1) -> list[Floats]:
        """The point with each coordinate moved in turn: that `way` if there is room, else twice as far back."""
        sizes = way * self._nudges
        has_room = (self.low <= point + sizes) & (point + sizes <= self.high)
        return list(point + np.diag(np.where(has_room, sizes, -2 * sizes)))

    @property
    def resolution(self) -> float:
        """A step in the coordinates that is too short to be worth another simulation."""
        return float(self._nudges.min() / 3)

    def slopes(self, point: Floats, rows: int, way: float = 1) -> Floats:
        """Of the residuals, by each coordinate in turn. Taken the other way where a simulation fails, or else 0."""
        slopes = self._differences(point, rows, way)
        # Over many cycles of a vibration, a per cent shifts the phase too far for a difference to be a slope.
        changes = np.median(np.sqrt(np.mean(slopes**2, axis=2)) / self.measured.spread, axis=1) * self._nudges
        if (too_far := (changes > _LARGEST_CHANGE) & (self._nudges > NUDGE / 100)).any():
            self._nudges = np.where(too_far, self._nudges / 4, self._nudges)
            return self.slopes(point, rows, way)
        if np.isnan(slopes).any():
            slopes = np.where(np.isnan(slopes), self._differences(point, rows, -way), slopes)
        return np.nan_to_num(slopes)

    def scatter(self, residuals: Floats) -> Floats:
        """What each signal's residuals are measured in: their own RMS, but no less than can be trusted."""
        floor = np.maximum(self.measured.least_noise, EXACT * self.measured.spread)
        return np.asarray(np.maximum(rms(residuals), floor))

    def cost(self, residuals: Floats) -> float:
        """Twice the negative log-likelihood if each signal has white noise of a size of its own, but for a constant."""
        scatter = self.scatter(residuals)
        cost = residuals.shape[1] * float(np.sum(2 * np.log(scatter) + (rms(residuals) / scatter) ** 2))
        return math.inf if math.isnan(cost) else cost

    def _differences(self, point: Floats, rows: int, way: float) -> Floats:
        others = self.nudged(point, way)
        here, *there = self.residuals([point, *others], rows)
        return np.array([(r - here) / (other - point).sum() for r, other in zip(there, others, strict=True)])

    def _trial(self, point: Floats, rows: int) -> Trial:
        values = zip(self.unknowns, point.tolist(), strict=True)
        overrides = {target: u.value(coordinate) for u, coordinate in values for target in u.parameter.targets}
        delay = overrides.pop(DELAY, self._delay)
        return Trial(
            overrides,
            self.measured.time[:rows],
            self.measured.names,
            self.timing.start,
            self.timing.is_even,
            self.step,
            delay,
        )


def rms(residuals: Floats) -> Floats:
    return np.asarray(np.sqrt(np.mean(residuals**2, axis=1)))
