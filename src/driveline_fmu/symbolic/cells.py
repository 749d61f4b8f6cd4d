"""The operations on a table's cells, in Python. Generated kernels take in this text, and runtime.h has them in C."""

from bisect import bisect
from collections.abc import Sequence


def cell(cells: Sequence[float], place: float) -> float:
    return cells[int(place)]


def put(cells: Sequence[float], place: float, value: float) -> list[float]:
    changed = [*cells]
    changed[int(place)] = value
    return changed


def seek(cells: Sequence[float], first: float, count: float, x: float) -> float:
    """Of the `count` rising cells from `first` on, the one that begins the span in which `x` lies, or the nearest."""
    return bisect(cells, x, int(first) + 1, int(first + count) - 1) - 1.0 - first


def floor(x: float) -> float:
    return x // 1.0


def bend(cells: Sequence[float], first: float, count: float, values: float, stride: float, a: float, b: float) -> float:
    """The share of the way from `a` to `b` beyond which a curve is over 0.5 % off its tangent at `a`; or 1.

    Its points are as for `seek`, its values lie `stride` apart, and it is level beyond its ends.
    """
    start, end = int(first), int(first + count)
    here, there = bisect(cells, a, start, end), bisect(cells, b, start, end)
    if here == there:
        return 1.0

    def y(point: int) -> float:
        return cells[int(values + (min(max(point, start), end - 1) - start) * stride)]

    def slope(before: int) -> float:
        return (y(before) - y(before - 1)) / (cells[before] - cells[before - 1]) if start < before < end else 0.0

    way, off = 1 if there > here else -1, 0.0
    for span in range(here + way, there + way, way):
        entry = span - (way > 0)
        length = (b if span == there else cells[entry + way]) - cells[entry]
        off += (slope(span) - slope(here)) * length
        if abs(off) > 0.005 * max(abs(y(entry)), abs(y(entry + way))):
            return (cells[entry] - a) / (b - a)
    return 1.0
