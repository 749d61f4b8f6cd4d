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
