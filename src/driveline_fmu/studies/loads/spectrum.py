"""All that is counted of one signal."""

from dataclasses import dataclass
from math import pi

import numpy as np

from driveline_fmu.io.results import Floats
from driveline_fmu.studies.loads.counting import Cycles, Fatigue, at_levels, rainflow_of, round_edges
from driveline_fmu.studies.signals import Signals

_MOST_LEVELS, _MOST_CELLS, _FINE_LEVELS = 64, 16, 4000


@dataclass(frozen=True, eq=False)
class Spectrum:
    """In SI. Bins are named by their middles."""

    unit: str
    cycles: Cycles
    matrix: Floats
    """The cycles by `matrix_ranges` and `matrix_means`."""
    matrix_ranges: Floats
    matrix_means: Floats
    levels: Floats
    time: Floats
    """Spent at each level."""
    revolutions: Floats | None
    """Made at each level, if a speed is known."""
    cubic_mean: float | None
    """Of the size of the load over the revolutions, as a bearing's life takes it."""
    fatigue: Fatigue | None
    damage: float | None
    """By Miner's rule. Without a strength, the sum of count times range ** slope."""
    equivalent_range: float | None
    """That does the same damage in a million cycles."""
    equivalent_level: float | None
    """The steady load that does the same damage to a gear's teeth, which are loaded once in each revolution."""


def spectrum_of(record: Signals, name: str, fatigue: Fatigue | None) -> Spectrum:
    values, steps = record.values[name], np.diff(record.time)
    cycles, low, high = rainflow_of(values), float(values.min()), float(values.max())
    means = (float(cycles.means.min()), float(cycles.means.max())) if len(cycles.means) else (low, high)
    by_range, by_mean = round_edges(0.0, high - low, _MOST_CELLS), round_edges(*means, _MOST_CELLS)
    inside = cycles.ranges.clip(0, by_range[-1]), cycles.means.clip(by_mean[0], by_mean[-1])
    edges, turns = round_edges(low, high, _MOST_LEVELS), None
    if name in record.speeds:
        speed = abs(record.values[record.speeds[name]])
        turns = (speed[1:] + speed[:-1]) * steps / (4 * pi)

    def mean_size(power: float) -> float | None:
        if turns is None or not turns.any():
            return None
        fine, top = np.linspace(low, high, _FINE_LEVELS), max(-low, high)
        shares = at_levels(values, fine, turns) / turns.sum()
        return top and top * float(shares @ abs(_middles(fine) / top) ** power) ** (1 / power)

    return Spectrum(
        unit=record.units[name],
        cycles=cycles,
        matrix=np.histogram2d(*inside, (by_range, by_mean), weights=cycles.counts)[0],
        matrix_ranges=_middles(by_range),
        matrix_means=_middles(by_mean),
        levels=_middles(edges),
        time=at_levels(values, edges, steps),
        revolutions=None if turns is None else at_levels(values, edges, turns),
        cubic_mean=mean_size(3),
        fatigue=fatigue,
        damage=fatigue.damage(cycles) if fatigue else None,
        equivalent_range=fatigue.equivalent_range(cycles) if fatigue else None,
        equivalent_level=mean_size(fatigue.slope) if fatigue else None,
    )


def _middles(edges: Floats) -> Floats:
    return (edges[1:] + edges[:-1]) / 2
