"""Whether runs agree with the first of them, as a regression test asks."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from driveline_fmu.errors import InputError
from driveline_fmu.io.results import Floats, Results
from driveline_fmu.studies.compare.stored import Stored
from driveline_fmu.units import to_si

LONGEST_SHIFT, SHIFTED_ROWS = 5e-3, 2  # how early or late an event may come: in s, but at least so many rows
_NOISE, _NOISE_BESIDE = 1e-9, 1e-6  # a size that is as good as 0: by itself, and beside the largest of its kind
_OF_THE_SOLUTION = (".send.", ".receive.", "excess_inertia")  # these tell how a run was solved, not what happened
_UNJUDGED = ("realtime_factor",)
_SHARES = ("energy_residual",)  # already a share of the whole, and as small as rounding


@dataclass(frozen=True)
class Deviation:
    """The greatest of one signal or metric from the first folder's."""

    label: str
    name: str
    share: float
    """Of the first folder's value, or for a signal of its greatest size."""
    expected: float
    found: float
    at: float | None = None
    """The time, or for a response the frequency."""
    at_unit: str = "s"

    def __str__(self) -> str:
        if self.at is None and math.isnan(self.expected) and math.isnan(self.found):
            return f"{self.name} is missing from {self.label}"
        when = "" if self.at is None else f" at {self.at:g} {self.at_unit}"
        size = f"is off by {100 * self.share:.3g} %" if math.isfinite(self.share) else "differs"
        return f"{self.name} {size}{when} in {self.label}: {_spelt(self.found)} for {_spelt(self.expected)}"


def _spelt(value: float) -> str:
    return "no value" if math.isnan(value) else f"{value:.6g}"


@dataclass(frozen=True)
class Judgement:
    tolerance: float
    deviations: list[Deviation]
    """The worst first."""

    @property
    def failures(self) -> list[Deviation]:
        return [each for each in self.deviations if each.share > self.tolerance]

    def __str__(self) -> str:
        limit, count = f"{100 * self.tolerance:g} %", len(self.deviations)
        if self.failures:
            return f"{len(self.failures)} of {count} values differ by more than {limit}. The worst: {self.failures[0]}."
        worst = f" The worst: {self.deviations[0]}." if self.deviations[0].share else ""
        return f"All {count} values agree within {limit}.{worst}"


def judge(
    runs: Sequence[Stored], signals: Sequence[str], tolerance: float | str, time_tolerance: float | str | None
) -> Judgement:
    share = to_si(tolerance, "1", "--tolerance")
    if not 0 <= share < 1:
        raise InputError(f"--tolerance {tolerance}: it must be at least 0 and below 100 %. Write it as 1% or 0.01.")
    shift = None if time_tolerance is None else to_si(time_tolerance, "s", "--time-tolerance")
    if shift is not None and shift < 0:
        raise InputError(f"--time-tolerance {time_tolerance}: it must be at least 0 s.")
    first, found = runs[0], list[Deviation]()
    for run in runs[1:]:
        own = [*_of_signals(first, run, signals, share, shift), *_of_response(first, run)]
        own += _of_metrics(first, run) if own or not (first.results or run.results) else ()
        if not own:
            raise InputError(f"{first.label} and {run.label} have no signal in common, so they cannot be judged.")
        found += own
    return Judgement(share, sorted(found, key=lambda each: -each.share))


def _of_metrics(first: Stored, run: Stored) -> Iterator[Deviation]:
    for key in (key for key in first.measures if key not in _UNJUDGED and run.measures):
        values = first.measures[key].value, run.measures[key].value if key in run.measures else None
        expected, found = (math.nan if value is None else value for value in values)
        if None not in values:
            scale = 1.0 if key in _SHARES else max(abs(expected), _NOISE / _NOISE_BESIDE)
            yield Deviation(run.label, key, abs(found - expected) / scale, expected, found)
        elif values != (None, None) and key not in _SHARES:
            yield Deviation(run.label, key, math.inf, expected, found)


def _of_response(first: Stored, run: Stored) -> Iterator[Deviation]:
    if first.response and run.response:
        curves = [(each.response["frequency"], each.response["gain"]) for each in (first, run)]
        yield replace(_deviation(run.label, "gain", curves[0], curves[1], 0.0, _NOISE * _NOISE), at_unit="Hz")


def _of_signals(
    first: Stored, run: Stored, signals: Sequence[str], tolerance: float, shift: float | None
) -> Iterator[Deviation]:
    if first.results is None or run.results is None:
        return
    names = signals or [name for name in first.results.names[1:] if not any(x in name for x in _OF_THE_SOLUTION)]
    common = [name for name in names if name in first.results and name in run.results]
    if not (common or signals):
        return
    for name in (name for name in names if name not in common):
        yield Deviation(run.label if name in first.results else first.label, name, math.inf, math.nan, math.nan)
    if not common:
        return
    own, other = first.results["time"], run.results["time"]
    if min(len(own), len(other)) < 2:
        raise InputError(f"{first.label} and {run.label} need two rows of results each to be judged.")
    row = max(float(np.median(np.diff(times))) for times in (own, other))
    if shift is None:
        shift = max(SHIFTED_ROWS * row, min(tolerance * (own[-1] - own[0]), LONGEST_SHIFT))
    for name, end in (("the start time", 0), ("the stop time", -1)):
        if abs(own[end] - other[end]) > max(shift, row):
            yield Deviation(run.label, name, math.inf, float(own[end]), float(other[end]))
    floors = _floors(first.results, common)
    for name in common:
        yield _deviation(run.label, name, (own, first.results[name]), (other, run.results[name]), shift, floors[name])


def _floors(results: Results, names: Sequence[str]) -> dict[str, float]:
    """The least full scale of each signal, so that the rounding in a torque of 0 counts for nothing."""
    kinds = {name: name.replace("_", ".").rpartition(".")[2] for name in names}
    largest: dict[str, float] = {}
    for name, kind in kinds.items():
        largest[kind] = max(largest.get(kind, 0.0), _size(results[name]))
    return {name: max(_NOISE_BESIDE * largest[kind], _NOISE) for name, kind in kinds.items()}


def _size(values: Floats) -> float:
    return float(np.max(np.abs(values), where=np.isfinite(values), initial=0.0))


Signal = tuple[Floats, Floats]


def _deviation(label: str, name: str, expected: Signal, found: Signal, shift: float, floor: float) -> Deviation:
    """Each must stay near what the other does within `shift` of that time, so a peak that one lacks shows too."""
    scale = max(_size(expected[1]), floor)
    misses = [_outside(one, other, shift) for one, other in ((found, expected), (expected, found))]
    side = int(misses[1].max() > misses[0].max())
    at = float((found, expected)[side][0][misses[side].argmax()])
    values = (float(np.interp(at, *each)) for each in (expected, found))
    return Deviation(label, name, float(misses[side].max()) / scale, next(values), next(values), at)


def _outside(one: Signal, other: Signal, shift: float) -> Floats:
    """By how much each row of `one` lies outside the range that `other` covers around that time."""
    (times, values), (rows, around) = one, other
    edges = [np.interp(times + side * shift, rows, around) for side in (-1, 1)]
    first, last = np.searchsorted(rows, times - shift), np.searchsorted(rows, times + shift, side="right")
    spans, padded = np.column_stack([first, last]).ravel(), np.append(around, around[-1])
    low, high = (
        pick(pick(*edges), np.where(last > first, pick.reduceat(padded, spans)[::2], edges[0]))
        for pick in (np.minimum, np.maximum)
    )
    with np.errstate(invalid="ignore"):
        misses = np.maximum(np.maximum(low - values, values - high), 0.0)
    misses[(values == edges[0]) | (np.isnan(values) & np.isnan(low))] = 0.0
    covered = (times >= rows[0]) & (times <= rows[-1])
    outside: Floats = np.where(covered, np.nan_to_num(misses, nan=np.inf, posinf=np.inf), 0.0)
    return outside
