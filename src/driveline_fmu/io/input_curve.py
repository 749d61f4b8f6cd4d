"""An input's course in time, as a table gives it."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

_SAME_TIME = 1e-9  # of a step


@dataclass(frozen=True)
class InputCurve:
    """Straight between rows, and level before the first and after the last. Two rows at one time make a step."""

    times: tuple[float, ...]
    values: tuple[float, ...]
    whole: bool = False  # a whole number, which keeps each row's value until the next
    origin: str = field(default="", compare=False)
    is_target: bool = False  # a speed or an angle that the FMU reaches by the end of each step

    def __call__(self, time: float) -> float:
        return self._before_row(bisect_right(self.times, time), time)

    def held(self, start: float, end: float) -> float:
        """The value to hold over a step: the mean, so that a torque gives its true impulse."""
        if self.whole:
            return self((start + end) / 2)
        slack = _SAME_TIME * (end - start)
        first, last = bisect_right(self.times, start + slack), bisect_left(self.times, end - slack)
        if self.is_target:
            return self._before_row(last, end)
        if first >= last:
            return self._before_row(first, (start + end) / 2)
        edges = [start, *self.times[first:last], end]
        pieces = [(b - a, self._before_row(first + n, (a + b) / 2)) for n, (a, b) in enumerate(pairwise(edges))]
        mean = sum(length * value for length, value in pieces) / (end - start)
        values = [value for _, value in pieces]
        return min(max(mean, min(values)), max(values))  # rounding must not take it past the input's bounds

    def lines(self, starts: NDArray[np.float64]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The value just after each of the times, and the slope there."""
        times, values = self._arrays
        row = np.searchsorted(times, starts, "right")
        before, after = np.maximum(row - 1, 0), np.minimum(row, len(times) - 1)
        span = times[after] - times[before]
        slopes = np.divide(
            values[after] - values[before], span, np.zeros(len(row)), where=(span > 0) & (not self.whole)
        )
        return values[before] + slopes * (starts - times[before]), slopes

    @cached_property
    def _arrays(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        return np.array(self.times), np.array(self.values)

    def _before_row(self, row: int, time: float) -> float:
        if row in (0, len(self.times)) or self.whole:
            return self.values[max(row - 1, 0)]
        start, span, low = self.times[row - 1], self.times[row] - self.times[row - 1], self.values[row - 1]
        return low + (self.values[row] - low) * (time - start) / span if span else low
