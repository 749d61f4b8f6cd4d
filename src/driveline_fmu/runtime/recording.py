"""What is kept of a simulation: rows for looking at, and samples, peaks and work from the solver's own steps.

A look is every column's value at one instant. In the compiled form, simulation.c takes the looks, into these arrays.
What is kept of one column does not depend on which others there are.
"""

import math
from array import array
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from driveline_fmu.errors import SimulationError
from driveline_fmu.io.results import BLOCK_ROWS, Course, Floats, Peak, Peaks, Results, Spool
from driveline_fmu.runtime.timing import Timing

SAME_TIME = 1e-9  # s
LAST_TIME, NEXT_ROW, NEXT_SAMPLE, ROWS_HELD, SAMPLES_HELD = range(5)  # the counters
_PIECES = 8  # of a solver step, which is looked at in halves, and at the ends of a piece that may hold a new peak
_SAMPLES_AT_ONCE = 256  # between two calls that the loop makes in Python


class Recording:
    def __init__(
        self,
        names: Sequence[str],
        in_rows: Sequence[str],
        loads: dict[str, str],
        timing: Timing,
        *,
        watches_steps: bool = True,
    ) -> None:
        """`loads` are inputs that do work, each with the travel along which it does. All are among the `names`.

        Unless it `watches_steps`, samples have no bounds, and a back end may look at them and at the rows alone.
        """
        self.watches_steps = watches_steps
        self.names, self.in_rows, self.loads, self.timing = list(names), list(in_rows), loads, timing
        self.columns = columns = {name: number for number, name in enumerate(names)}
        self.row_columns = np.array([columns[name] for name in in_rows], np.intc)
        self.load_columns = np.array([[columns[name] for name in pair] for pair in loads.items()], np.intc).reshape(
            -1, 2
        )
        self._loads, self._travels = self.load_columns.T.astype(np.intp)
        width = len(names)
        self._state = np.zeros(7 * width + 2 * len(loads) + 5)
        self.last, envelope, peaks, work, self.counters = (
            self._state[first:end] for first, end in pairwise([0, width, 3 * width, 7 * width, -5, None])
        )
        self.envelope = envelope.reshape(2, width)  # the least and the greatest since the last sample
        self.peaks = peaks.reshape(4, width)  # the same since the start, and their times
        self._extremes, self._sampled = (
            (*self.envelope, *self.peaks),
            self._state[: (3 if watches_steps else 1) * width],
        )
        self.work = work.reshape(2, len(loads))  # net, and of those steps in which it was positive
        self.envelope[:] = self.peaks[:2] = [[math.inf], [-math.inf]]
        self.rows = np.empty((BLOCK_ROWS + 2, 1 + len(in_rows)))
        room = min(max(2**17 // (width + 1) // _SAMPLES_AT_ONCE, 1) * _SAMPLES_AT_ONCE, BLOCK_ROWS)
        self.samples = np.empty((room + 2, 1 + len(self._sampled)))
        self._row_spool, self._sample_spool = Spool(), Spool()
        self.on_rows: Callable[[Floats], None] = lambda block: None
        self.course_of: Callable[[Sequence[str], Callable[[int], Floats]], Course] = Course
        self.kept: list[int] = []  # columns of which every look is kept
        self._looks = array("d")  # one after another

    @property
    def time(self) -> float:
        return float(self.counters[LAST_TIME])

    def make_room(self) -> float:
        """Store what has piled up. Gives the time up to which there is room."""
        _, row, sample, rows_held, samples_held = self.counters.tolist()
        rows, samples = BLOCK_ROWS - row % BLOCK_ROWS, _SAMPLES_AT_ONCE - sample % _SAMPLES_AT_ONCE
        if rows_held + rows > len(self.rows) - 2 or samples_held + samples > len(self.samples) - 2:
            self.store()
        timing = self.timing
        return float(timing.start + min((row + rows - 1) * timing.interval, (sample + samples - 1) * timing.sample))

    def store(self) -> None:
        rows, samples = self._held()
        self.counters[ROWS_HELD:] = 0
        if len(rows):
            self.on_rows(rows)
            self._row_spool.append(rows)
        if len(samples):
            self._sample_spool.append(samples)

    def require_finite(self) -> None:
        """Of every look so far, as the peaks keep what was not."""
        if not (finite := np.isfinite(self.peaks[:2])).all():
            times = np.where(finite, math.inf, self.peaks[2:]).min(axis=0)
            name, time = self.names[times.argmin()], times.min()
            raise SimulationError(f"The run diverged: {name} is no finite number at t = {time:.9g} s.")

    def take(self, time: float, values: Floats) -> None:
        low, high, least, most, least_at, most_at = self._extremes
        np.minimum(low, values, out=low)
        np.maximum(high, values, out=high)
        least_at[~(values >= least)], most_at[~(values <= most)] = time, time
        np.minimum(least, values, out=least)
        np.maximum(most, values, out=most)
        self.last[:], self.counters[LAST_TIME] = values, time
        if self.kept:
            self.keep_look()

    def keep_look(self) -> None:
        look = [self.time, *self.last[self.kept].tolist()]
        before = self._looks[-len(look) :]
        if not before or look[0] > before[0] + 1e-13 or not np.allclose(look, before, 1e-12, 0):
            self._looks.extend(look)

    @property
    def next_due(self) -> float:
        """The time of the next row or sample."""
        _, row, sample = self.counters[:3].tolist()
        return float(self.timing.start + min(row * self.timing.interval, sample * self.timing.sample))

    def take_step(self, time: float, values: Floats) -> None:
        """At the end of a master's step, over which the loads were held, or of several in which little has changed."""
        loads, travels = self._loads, self._travels
        load = values[loads] if time - self.time < 1.5 * self.timing.step else (values[loads] + self.last[loads]) / 2
        if any(load.tolist()) and self.counters[NEXT_ROW]:
            self._add_work(load * (values[travels] - self.last[travels]))
        self.take(time, values)
        self.catch_up(time + 1e-6 * self.timing.step, None)

    def take_solver_step(self, begins: float, ends: float, look: Callable[[float], Floats]) -> None:
        a, b, c = thirds = [look(begins + half * (ends - begins) / 2) for half in range(3)]
        bend, rise, (least, most) = a - 2 * b + c, c - a, self.peaks[:2]
        if self.loads:
            loads, x = self._loads, self._travels
            self._add_work((b + bend / 6)[loads] * rise[x] + rise[loads] * bend[x] / 3)
        # Where the parabola through the three looks has its vertex between them, and near or beyond a peak so far.
        bent = (abs(rise) < 2 * abs(bend)) & (abs(bend) > 1e-3 * (most - least) + 1e-9 * abs(b))
        bent &= (a != b) & (b != c)  # or it only leaves a limit
        columns = np.flatnonzero(bent)
        bend, rise = bend[columns], rise[columns]
        vertex = b[columns] - rise**2 / (8 * bend) - bend / 8
        is_new = np.where(bend < 0, vertex > most[columns], vertex < least[columns])
        columns, firsts = columns[is_new], (_PIECES * (0.5 - rise / (4 * bend)))[is_new].astype(int)
        pieces = {0, _PIECES // 2, _PIECES, *firsts.tolist(), *(min(first + 1, _PIECES) for first in firsts.tolist())}
        for piece in range(_PIECES + 1) if self.kept else sorted(pieces):
            time = begins + piece * (ends - begins) / _PIECES
            self.catch_up(time - SAME_TIME, look)
            values = look(time) if piece % (_PIECES // 2) else thirds[piece // (_PIECES // 2)]
            if piece % (_PIECES // 2) and not self.kept:
                near = columns[(firsts == piece) | (firsts + 1 == piece)]
                values, seen = self.last.copy(), values
                values[near] = seen[near]
            self.take(time, values)

    def catch_up(self, time: float, look: Callable[[float], Floats] | None) -> None:
        """The rows and samples that are due before `time`. With no way to `look`, they get the last values."""
        count, timing = self.counters, self.timing
        while True:
            _, next_row, next_sample, rows, samples = count.tolist()
            row, sample = timing.start + next_row * timing.interval, timing.start + next_sample * timing.sample
            if not (due := min(row, sample)) < time:
                return
            if look:
                self.take(due, look(due))
            if row < due + SAME_TIME:
                cells = self.rows[int(rows)]
                cells[0], cells[1:] = row, self.last.take(self.row_columns)
                count[NEXT_ROW], count[ROWS_HELD] = next_row + 1, rows + 1
            if sample < due + SAME_TIME:
                cells = self.samples[int(samples)]
                cells[0], cells[1:], self.envelope[:] = sample, self._sampled, self.last
                count[NEXT_SAMPLE], count[SAMPLES_HELD] = next_sample + 1, samples + 1

    def last_row(self) -> Floats:
        """A block with the row of the last look, unless that is a row already."""
        row = np.array([[round(self.time, 12), *self.last[self.row_columns]]])
        return row[: self._is_past(NEXT_ROW, self.timing.interval)]

    def results(self) -> Results:
        return Results(["time", *self.in_rows], self._row_spool.columns_with(self._held()[0].copy(), self.last_row()))

    def course(self) -> Course:
        blocks = [self._held()[1].copy()]
        if self._is_past(NEXT_SAMPLE, self.timing.sample):
            blocks.append(np.array([[round(self.time, 12), *self._sampled.tolist()]]))
        return self.course_of(["time", *self.names], self._sample_spool.columns_with(*blocks))

    def found_peaks(self) -> Peaks:
        return Peaks(zip(self.names, map(Peak._make, self.peaks.T.tolist()), strict=True))

    def work_done(self) -> dict[str, list[float]]:
        return dict(zip(self.loads, self.work.T.tolist(), strict=True))

    def kept_looks(self) -> Results:
        table = np.array(self._looks).reshape(-1, 1 + len(self.kept)).T.copy()
        return Results(["time", *(self.names[column] for column in self.kept)], table.__getitem__)

    def save(self) -> Any:
        held = [block.copy() for block in self._held()]
        return self._state.copy(), held, self._row_spool.blocks, self._sample_spool.blocks, self._looks[:]

    def restore(self, saved: Any) -> None:
        self._state[:], (rows, samples), self._row_spool.blocks, self._sample_spool.blocks, looks = saved
        self.rows[: len(rows)], self.samples[: len(samples)], self._looks = rows, samples, looks[:]

    def _held(self) -> tuple[Floats, Floats]:
        rows, samples = self.rows[: int(self.counters[ROWS_HELD])], self.samples[: int(self.counters[SAMPLES_HELD])]
        for block in filter(len, (rows, samples)):
            block[:, 0] = block[:, 0].round(12)  # 0.3, not 0.30000000000000004
        return rows, samples

    def _is_past(self, counter: int, interval: float) -> bool:
        done = self.counters[counter]
        return bool(done and self.time > self.timing.start + (done - 1) * interval + 1e-6 * self.timing.step)

    def _add_work(self, work: Floats) -> None:
        self.work[0] += work
        self.work[1] += np.maximum(work, 0)
