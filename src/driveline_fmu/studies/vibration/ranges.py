"""Frequencies and speeds, as users write them."""

from collections.abc import Iterable

import numpy as np

from driveline_fmu.errors import InputError
from driveline_fmu.studies.vibration.linear_model import Floats
from driveline_fmu.units import split_quantity, to_si

MOST_POINTS, USUAL_POINTS = 100_000, 400
Range = str | float | Iterable[float | str]


def points_of(given: Range, unit: str, option: str, *, from_zero: bool = False) -> Floats:
    """From "1..100 Hz:400", "1..100 Hz:400 log", "2, 5, 10 Hz" or numbers in `unit`. Rising."""
    label = f"{option} {given}" if isinstance(given, str) else option
    if isinstance(given, str) and ".." in given:
        span, _, count = given.partition(":")
        is_log, count = count.strip().endswith("log"), count.strip().removesuffix("log").strip() or str(USUAL_POINTS)
        low, high = _numbers(span.split("..", 1), unit, label)
        if not (count.isdecimal() and len(count) < 9 and 1 <= int(count) <= MOST_POINTS):
            raise InputError(f"{label}: the count must be a whole number from 1 to {MOST_POINTS}.")
        if low > high or (low == high) != (int(count) == 1):
            raise InputError(f"{label}: the range is empty. Write LOW..HIGH:COUNT, rising, with a count of 2 or more.")
        if is_log and low <= 0:
            raise InputError(f"{label}: a logarithmic range must begin above 0.")
        points = (np.geomspace if is_log else np.linspace)(low, high, int(count))
    else:
        listed = given.split(",") if isinstance(given, str) else given if isinstance(given, Iterable) else [given]
        points = np.unique(_numbers([raw for raw in listed if str(raw).strip()], unit, label))
    if not 1 <= len(points) <= MOST_POINTS:
        raise InputError(f"{label}: it must have from 1 to {MOST_POINTS} values, but has {len(points)}.")
    if points[0] < 0 or (points[0] == 0 and not from_zero) or points[-1] > 1e12:
        raise InputError(f"{label}: every value must be {'at least' if from_zero else 'above'} 0, and below 1e12.")
    return np.asarray(points, float)


def is_open(given: Range | None) -> bool:
    """Whether it leaves the points to us."""
    return given is None or (isinstance(given, str) and ".." in given and not given.partition(":")[2].strip(" log"))


def _numbers(given: list[float | str] | list[str], unit: str, label: str) -> list[float]:
    """The last one's unit holds for any that has none."""
    split = [split_quantity(raw) if isinstance(raw, str) else None for raw in given]
    last = split[-1][1] if split and split[-1] else ""
    return [
        to_si(f"{parts[0]} {last}" if parts and not parts[1] else raw, unit, label)
        for raw, parts in zip(given, split, strict=True)
    ]
