"""Curves and maps of any size. The equations hold only the search, so a table's size is no part of the compiled code.

A table's cells are one row of numbers: its peak, the lengths of its two axes, the points of each, and the values, row
by row. They go with the other start values, under the name of the table's parameter followed by `CELLS`.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from numbers import Real
from typing import Any, NamedTuple, Unpack

from driveline_fmu.modelling.declaration import Axis, Options, count, parameter
from driveline_fmu.modelling.si_units import checked
from driveline_fmu.symbolic.expression import apply, is_number, symbol
from driveline_fmu.symbolic.ops import TINY, Scalar, clip, floor, maximum, minimum, where

Cells = tuple[float, ...]
CELLS = ":table"
PEAK, ROWS, COLUMNS, POINTS = range(4)  # places among the cells


def packed(xs: Sequence[float], ys: Sequence[float], values: Iterable[float]) -> Cells:
    """`values` has one row for each of `xs`, with one entry for each of `ys`."""
    numbers = [*map(float, values)]
    peak = max(numbers, key=abs)
    # Nothing could scale a table of zeros, so it is one of ones whose parameter is 0.
    body = numbers if peak else [1.0] * len(numbers)
    return (peak, float(len(xs)), float(len(ys)), *map(float, xs), *map(float, ys), *body)


LEVEL = packed([0], [0], [1])  # the cells of a plain number


def sound(cells: Any) -> Cells:
    """Cells that come from a package, once it is sure that no look-up can leave them."""
    numbers = tuple(map(float, cells))
    rows, columns = numbers[ROWS:POINTS]
    is_whole = min(rows, columns) >= 1 and rows % 1 == columns % 1 == 0
    if not (is_whole and len(numbers) == POINTS + rows + columns + rows * columns and math.isfinite(sum(numbers))):
        raise ValueError("a table is damaged")
    return numbers


def axis(name: str, unit: str) -> Axis:
    """What a table is looked up by. Files name their columns so."""
    return Axis(name, checked(unit))


def table(
    unit: str, default: float | Sequence[Sequence[float]], description: str, *axes: Axis, **options: Unpack[Options]
) -> Any:
    """A number, a curve or with two `axes` a map. Hosts see one parameter, its peak, which scales the whole."""
    if not (len(axes) in (1, 2) and all(isinstance(each, Axis) for each in axes)):
        raise TypeError('a table needs one axis or two after its description, such as axis("speed", "rad/s")')
    points: Any = [(0.0, default)] if isinstance(default, Real) else default
    xs, values = zip(*points, strict=True)
    if any(after <= before for before, after in pairwise(xs)):
        raise TypeError(f"the points of a table must rise, but are {', '.join(map(str, xs))}")
    cells = packed(xs, [0], values)
    shape = f"{'map' if axes[1:] else 'curve'} over {' and '.join(each.name for each in axes)}"
    declared = parameter(unit, cells[PEAK], f"{description}; a number, or the peak of a {shape}", **options)
    return replace(declared, axes=axes, cells=cells if len(xs) > 1 else LEVEL)


def rows_in_use(default: int, description: str, rows: int, columns: int = 1, **options: Unpack[Options]) -> Any:
    """The length of a table whose first `rows` are parameters, so that hosts can set them. See `Lookup.listed`."""
    blank = packed(range(rows), range(columns), [1] * (rows * columns))
    return replace(count(default, description, **options), cells=blank)


def _cell(cells: Scalar, place: Scalar) -> Scalar:
    return apply("cell", cells, place)


def share_to_bend(cells: Scalar, first: Scalar, count: Scalar, line: Scalar, a: Scalar, b: Scalar) -> Scalar:
    """Of the way from `a` to `b` along the axis that begins at `first`, or 1. On the other axis, `line` or the next."""
    rows, columns, is_down = _cell(cells, ROWS), _cell(cells, COLUMNS), first == POINTS
    values = POINTS + rows + columns + line * where(is_down, 1.0, columns)
    near, far = (
        apply("bend", cells, first, count, place, where(is_down, columns, 1.0), a, b)
        for place in (values, values + where(is_down, 1.0, columns))
    )
    return where(line + 1 < where(is_down, columns, rows), minimum(near, far), near)


class _Between(NamedTuple):
    """Two neighbouring points of an axis, counted from 0, and the share of the way from one to the other."""

    low: Scalar
    high: Scalar
    share: Scalar


@dataclass(frozen=True)
class Lookup:
    """A table as the equations see it. It works alike on symbols and on numbers."""

    cells: Scalar
    peak: Scalar  # the plain number, or the value of the greatest size
    lengths: tuple[Scalar, Scalar]  # how many points of each axis are in use
    scale: Scalar = 1.0

    @classmethod
    def of(cls, cells: Scalar, peak: Scalar) -> "Lookup":
        own = _cell(cells, PEAK)
        return cls(cells, peak, (_cell(cells, ROWS), _cell(cells, COLUMNS)), peak / where(own == 0, 1.0, own))

    @classmethod
    def listed(
        cls,
        in_use: Scalar,
        xs: Sequence[Scalar],
        values: Sequence[Sequence[Scalar]],
        ys: Sequence[Scalar] = (),
        columns: Scalar = 1,
    ) -> "Lookup":
        """The table behind `in_use`, a parameter from `rows_in_use`, with these parameters for its first cells."""
        cells = symbol(in_use.name + CELLS)
        rows, width = _cell(cells, ROWS), len(values[0])
        entries = [*((POINTS + n, x) for n, x in enumerate(xs)), *((rows + (POINTS + n), y) for n, y in enumerate(ys))]
        flat = [value for row in values for value in row]
        entries += [(rows + (POINTS + width + n), value) for n, value in enumerate(flat)]
        for place, value in entries:
            cells = apply("put", cells, place, value)
        return cls(cells, values[0][0], (clip(in_use, 1, rows), clip(columns, 1, width)))

    @property
    def room(self) -> Scalar:
        """For rows, in use or not."""
        return _cell(self.cells, ROWS)

    @property
    def varies(self) -> Scalar:
        return self.lengths[0] * self.lengths[1] > 1

    def __call__(self, x: Scalar, y: Scalar = None, *, period: Scalar = None) -> Scalar:
        """Straight between the points, and level beyond them. With a `period`, the first axis repeats instead."""
        if is_number(self.varies, 0):
            return self.peak
        along = self._between(0, x) if period is None else self._around(x, period)
        if y is None:
            value = self._along(along, 0)
        else:
            across = self._between(1, y)
            near, far = self._along(along, across.low), self._along(along, across.high)
            value = near + across.share * (far - near)
        return where(self.varies, self.scale * value, self.peak)

    def column(self, number: int, x: Scalar) -> Scalar:
        """Of a table that holds several curves over one axis, counted from 0."""
        return self._along(self._between(0, x), number)

    def point(self, number: Scalar, axis: int = 0) -> Scalar:
        """Counted from 0."""
        return _cell(self.cells, self._first(axis) + number)

    def value(self, row: Scalar, column: Scalar = 0) -> Scalar:
        """As stored, and counted from 0."""
        width = _cell(self.cells, COLUMNS)
        return _cell(self.cells, self._first(1) + width + column + row * width)

    def span(self, axis: int = 0) -> tuple[Scalar, Scalar]:
        """The first and the last point."""
        return self.point(0, axis), self.point(self.lengths[axis] - 1, axis)

    def neighbours(self, x: Scalar) -> tuple[Scalar, Scalar]:
        """The points on either side of `x`, or the nearest two."""
        low, high, _ = self._between(0, x)
        return self.point(low), self.point(high)

    def unless(self, condition: Scalar, other: "Lookup") -> "Lookup":
        """`other` where `condition` holds. One search then serves both."""
        cells, peak, scale = (where(condition, getattr(other, n), getattr(self, n)) for n in ("cells", "peak", "scale"))
        rows, columns = (where(condition, *pair) for pair in zip(other.lengths, self.lengths, strict=True))
        return Lookup(cells, peak, (rows, columns), scale)

    def _first(self, axis: int) -> Scalar:
        return POINTS + (_cell(self.cells, ROWS) if axis else 0)

    def _between(self, axis: int, x: Scalar) -> _Between:
        low = apply("seek", self.cells, self._first(axis), self.lengths[axis], x)
        high = low + where(self.lengths[axis] > 1, 1.0, 0.0)
        start = self.point(low, axis)
        return _Between(low, high, clip((x - start) / maximum(self.point(high, axis) - start, TINY), 0.0, 1.0))

    def _around(self, x: Scalar, period: Scalar) -> _Between:
        first, last = self.span()
        x = x - period * floor((x - first) / period)
        closing = _Between(self.lengths[0] - 1, 0.0, (x - last) / maximum(first + period - last, TINY))
        return _Between(*(where(x > last, *pair) for pair in zip(closing, self._between(0, x), strict=True)))

    def _along(self, between: _Between, column: Scalar) -> Scalar:
        near = self.value(between.low, column)
        return near + between.share * (self.value(between.high, column) - near)
