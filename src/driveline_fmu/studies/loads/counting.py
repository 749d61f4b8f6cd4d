"""Cycles by ASTM E1049, their damage by Miner's rule, and how long a load stays at each level."""

from dataclasses import dataclass
from math import ceil, floor, log10

import numpy as np
from numpy.typing import NDArray

from driveline_fmu.errors import InputError
from driveline_fmu.io.results import Floats
from driveline_fmu.io.tables import si_unit_of
from driveline_fmu.units import split_quantity, to_si

KNEE = 1e6  # cycles, at which an S-N curve's range is stated
_STEEPEST = 30


@dataclass(frozen=True, eq=False)
class Cycles:
    ranges: Floats
    """From a valley to a peak, which is twice the amplitude."""
    means: Floats
    counts: Floats
    """1 for a whole cycle, and 0.5 for a half."""


@dataclass(frozen=True)
class Fatigue:
    """An S-N curve with no endurance limit: a range lasts `KNEE * (strength / range) ** slope` cycles."""

    slope: float
    strength: float | None

    @classmethod
    def of(cls, slope: float | str, strength: float | str | None, unit: str) -> "Fatigue":
        exponent = to_si(slope, "1", "--slope")
        if not 1 <= exponent <= _STEEPEST:
            raise InputError(f"--slope {slope}: it must be from 1 to {_STEEPEST}, as the k in N = C / range^k.")
        stated = (split_quantity(str(strength)) or ("", ""))[1]
        size = None if strength is None else to_si(strength, unit or si_unit_of(stated) or "1", "--strength")
        if size is not None and size <= 0:
            raise InputError(f"--strength {strength}: it must be above 0.")
        return cls(exponent, size)

    def equivalent_range(self, cycles: Cycles) -> float:
        """That which does the same damage in `KNEE` cycles."""
        top = float(cycles.ranges.max(initial=0.0))
        return top and top * float(cycles.counts @ (cycles.ranges / top) ** self.slope / KNEE) ** (1 / self.slope)

    def damage(self, cycles: Cycles) -> float:
        """1 is failure. With no strength it is the sum of count times range ** slope, for comparing."""
        with np.errstate(over="ignore"):
            relative = np.float64(self.equivalent_range(cycles) / (self.strength or 1.0)) ** self.slope
            return float(relative * (1.0 if self.strength else KNEE))


def turning_rows(values: Floats) -> NDArray[np.intp]:
    """The first row, each peak and valley, and the last."""
    moving = np.flatnonzero(np.diff(values))
    ways = np.sign(values[moving + 1] - values[moving])
    return np.concatenate([[0], moving[1:][ways[1:] != ways[:-1]], [len(values) - 1]])


def rainflow_of(values: Floats) -> Cycles:
    import rainflow

    counted = rainflow.extract_cycles(values[turning_rows(values)].tolist())
    table = np.fromiter((cycle[:3] for cycle in counted if cycle[0]), np.dtype((float, 3)))
    return Cycles(*table.T)


def round_edges(low: float, high: float, most: int) -> Floats:
    """Of up to `most` equal bins of a round width, which hold all from `low` to `high`."""
    least = (high - low) / (most - 1) or abs(high) / most or 1.0
    width = min(w for digit in (1, 2, 2.5, 5, 10) if (w := digit * 10.0 ** floor(log10(least))) >= least)
    first = floor(low / width)
    return np.arange(first, max(ceil(high / width), first + 1) + 1, dtype=np.float64) * width


def at_levels(values: Floats, edges: Floats, spent: Floats) -> Floats:
    """Shares out what is `spent` from each row to the next, taking the values to run straight between rows."""
    low, high = np.minimum(values[:-1], values[1:]), np.maximum(values[:-1], values[1:])
    first, last = ((np.searchsorted(edges, each, "right") - 1).clip(0, len(edges) - 2) for each in (low, high))
    count, within = len(edges) - 1, first == last
    found = np.bincount(first[within], spent[within], count).astype(float)
    low, high, first, last, spent = (each[~within] for each in (low, high, first, last, spent))
    density = spent / (high - low)
    found += np.bincount(first, density * (edges[first + 1] - low), count)
    found += np.bincount(last, density * (high - edges[last]), count)
    whole = density * (last > first + 1)  # of the bins that lie wholly between two rows
    found += np.cumsum(np.bincount(first + 1, whole, count) - np.bincount(last, whole, count)) * np.diff(edges)
    return found.clip(0)
