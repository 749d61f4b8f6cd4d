"""A signal resampled by a shaft's angle, in overlapping blocks of some turns each."""

from collections.abc import Iterator
from math import ceil, pi

import numpy as np

from driveline_fmu.io.results import Floats

OVERLAP = 4  # blocks that cover each angle
_USABLE = 0.9  # of half the sampling rate
_LONGEST_HOLD = 1.5  # s
_LEAST_SAMPLES, _MOST_SAMPLES = 256, 2**18  # in a block
_STRETCH, _MARGIN = 100_000, 30  # rows under one spline, and those beyond that settle its ends


def unheld(time: Floats, speed: Floats) -> Floats:
    """A logger repeats a slow channel until its next reading. This runs straight from each reading to the next."""
    readings = np.flatnonzero(np.diff(speed, prepend=np.nan) != 0)
    holds = np.diff(time[readings])
    if not 2 < len(readings) <= len(speed) / 2 or not 0 < (usual := np.median(holds)) <= _LONGEST_HOLD:
        return speed
    # Over a longer hold the speed was steady, until the last reading but one.
    ends = readings[1:][holds > 1.5 * usual]
    rows = np.union1d(readings, np.searchsorted(time, time[ends] - usual))
    last_slope = np.diff(speed[rows[-2:]])[0] / usual if time[-1] - time[rows[-1]] <= 1.5 * usual else 0.0
    return np.asarray(np.interp(time, time[rows], speed[rows]) + last_slope * (time - time[rows[-1]]).clip(0))


def angle_of(time: Floats, speed: Floats) -> Floats:
    """Whichever way it turns."""
    from scipy.integrate import cumulative_trapezoid

    return np.asarray(cumulative_trapezoid(abs(speed), time, initial=0))


def tapered(values: Floats) -> Floats:
    """Less their trend and under Hann's window, weighted so that a sum gives an order's amplitude."""
    count = len(values)
    along = np.arange(count) / count - 0.5
    window = 1 + np.cos(2 * pi * along)
    trend = window @ values / count + along * ((window * along) @ values) / ((window * along) @ along)
    return np.asarray((values - trend) * window * (2 / count))


class Blocks:
    """`is_sampled` is false for a solver's steps, which are as close as the signals need."""

    def __init__(self, time: Floats, speed: Floats, angle: Floats, turns: int, *, is_sampled: bool) -> None:
        self._later = np.append(np.diff(time) > 1e-12 * time[-1], True)  # of two rows at one time
        self._time, self._angle, self._is_sampled, self.turns = time, angle, is_sampled, turns
        length = 2 * pi * turns
        self._starts = np.arange(int((angle[-1] - length) / length * OVERLAP + 1e-9) + 1) * length / OVERLAP
        self._starts += (angle[-1] - length - self._starts[-1]) / 2
        first, last = np.searchsorted(angle, [self._starts, self._starts + length]).clip(1, len(time) - 1)
        self.rows = last - first + 1
        self.time = np.interp(self._starts + length / 2, angle, time)
        # The mean over the middle half, which has most of the window's weight.
        middle = np.interp(self._starts[:, None] + length * np.array([0.25, 0.75]), angle, time)
        self.speed = length / 2 / (middle[:, 1] - middle[:, 0])
        strides = np.diff(angle)
        longest = np.array([strides[low - 1 : high].max() for low, high in zip(first, last, strict=True)])
        self.highest_order = _USABLE * pi / longest if is_sampled else np.full(len(first), np.inf)
        self._mean_stride = (angle[last] - angle[first - 1]) / self.rows

    def windowed(self, values: Floats, up_to: float) -> Iterator[tuple[Floats, Floats]]:
        """Each block's angles, and its `tapered` values."""
        from scipy.fft import next_fast_len
        from scipy.interpolate import Akima1DInterpolator, CubicSpline

        # Between a solver's steps, a spline would overshoot at each impact.
        kind = CubicSpline if self._is_sampled else Akima1DInterpolator
        time, values, curve, reach = self._time[self._later], values[self._later], None, -np.inf
        for start, rows in zip(self._starts, self.rows, strict=True):
            # Never coarser than the rows, so that nothing folds back.
            wanted = max(ceil(1.3 * rows), ceil(4 * up_to * self.turns), _LEAST_SAMPLES)
            count = next_fast_len(min(wanted, _MOST_SAMPLES), real=True)
            along = np.arange(count) / count
            angles = start + 2 * pi * self.turns * along
            near = slice(*(np.searchsorted(self._angle, angles[[0, -1]]) + np.array([-1, 1])).clip(0))
            times = np.interp(angles, self._angle[near], self._time[near])
            if curve is None or times[-1] > reach:  # a stretch at a time, which bounds the memory
                first, last = np.searchsorted(time, times[[0, -1]]) + np.array([0, _STRETCH])
                rows_taken = slice(max(first - _MARGIN, 0), last + _MARGIN)
                curve, reach = kind(time[rows_taken], values[rows_taken]), time[min(last, len(time) - 1)]
            yield angles, tapered(curve(times))

    def gain(self, block: int, orders: Floats) -> Floats:
        """What the spline leaves of each order. NaN above what the rows can show."""
        if not self._is_sampled:
            return np.ones(len(orders))
        cycles = orders * self._mean_stride[block] / (2 * pi)  # from row to row
        kept = np.sinc(cycles) ** 4 * 3 / (2 + np.cos(2 * pi * cycles))
        return np.where(orders <= self.highest_order[block], kept, np.nan)
