"""Times of day and dates, as seconds."""

import contextlib
import math
import re
from datetime import UTC, datetime
from functools import cache

import numpy as np
from numpy.typing import NDArray

from driveline_fmu.errors import InputError

_SECONDS = re.compile(r"(\d:[0-5]?\d:)([0-5]?\d(?!\d))(?:[.,:](\d+))?")
_LAST_SECONDS = re.compile(r"[0-5]\d(?:\.\d+)?Z?").fullmatch
_HOURS = re.compile(r"(?:(\d+) days?,? )?(\d+):(\d+):00")
_MINUTES = re.compile(r"(\d+):([0-5]\d[.,]\d+)")
_AFTER_A_FOREIGN_DATE = re.compile(r"\d\d?[-. ]+[^\W\d]+[-. ]+\d{4} (\d\d?:\d\d:00)")
_NO_DATE = datetime(1970, 1, 1)


def bare_seconds(stamps: NDArray[np.float64]) -> tuple[NDArray[np.float64], str]:
    """Rising stamps that state no unit, as seconds from the first; and in words what they are, if not seconds."""
    first, steps = stamps[0], np.diff(stamps)
    for ticks in (1e3, 1e6, 1e9):
        if 1e9 < first / ticks < 4e9:  # counted from 1970, a stamp's size tells its unit
            return from_zero(stamps) / ticks, ""
    if 3e4 < first < 7e4 and stamps[-1] - first < 1 and np.median(steps) < 1e-3:
        return np.round((stamps - first) * 86400, 3), "a spreadsheet's days"
    minutes, seconds = np.divmod(stamps, 100)
    turns = np.diff(minutes) > 0
    in_range = first >= 100 and stamps[-1] < 24e4 and seconds.max() < 60 and (minutes % 100).max() < 60
    if in_range and turns.any():  # a clock without its colons jumps at each full minute
        time = from_zero(minutes // 100 * 3600 + minutes % 100 * 60 + seconds)
        if np.diff(time)[turns].max() < 3 * np.median(steps) < steps[turns].min():
            return time, "hhmmss"
    return from_zero(stamps), ""


def from_zero(time: NDArray[np.float64]) -> NDArray[np.float64]:
    """Rounded to the digits that the stamps can hold, since 100.1 - 100 is not quite 0.1."""
    decimals = min(12, 15 - math.floor(math.log10(np.abs(time).max()) + 0.5))
    return np.asarray(np.round(time - time[0], decimals))


class Clock:
    """Reads one column's stamps. Each minute is parsed once, since a date parser is far too slow for every row."""

    def __init__(self, day_first: bool) -> None:
        self._day_first, self._period = day_first, 0.0
        self._minute = cache(self._parse)
        self._starts: dict[str, float] = {}  # the minutes, by the text in front of the seconds
        self.has_dates = False  # that could have the day or the month first

    def seconds(self, cell: str) -> float:
        start, _, end = cell.rpartition(":")
        if (base := self._starts.get(start)) is not None and _LAST_SECONDS(end):  # the quick way, for the usual form
            return base + float(end.rstrip("Z"))
        if found := _SECONDS.search(cell):
            minute = self._minute(f"{cell[: found.end(1)]}00{cell[found.end() :]}".strip())
            if cell[found.end() :] in ("", "Z"):
                self._starts[cell[: found.end(1) - 1]] = minute
            return minute + float(f"{found[2]}.{found[3] or 0}")
        if found := _MINUTES.fullmatch(cell):
            self._period = self._period or 3600.0
            return int(found[1]) * 60 + float(found[2].replace(",", "."))
        return self._parse(cell)

    def unwrapped(self, seconds: NDArray[np.float64]) -> NDArray[np.float64]:
        """Running on where a clock with no date has passed midnight, or one with no hours the full hour."""
        if self._period:
            known = np.flatnonzero(~np.isnan(seconds))
            falls = -np.diff(seconds[known], prepend=0) / self._period
            seconds[known] += self._period * np.cumsum((falls > 0.95) & (falls < 1))
        return seconds

    def _parse(self, text: str) -> float:
        if found := _HOURS.fullmatch(text):
            self._period = 86400.0
            return int(found[1] or 0) * 86400.0 + int(found[2]) * 3600 + int(found[3]) * 60
        if re.search(r"\d:\d\d?:\d|\d[-./ ]\w+[-./ ]\d.*[ T]\d+:\d\d", text):
            from dateutil import parser

            with contextlib.suppress(ValueError, OverflowError):
                text = re.sub(r"(GMT|UTC)(?=[-+])", "", text)  # dateutil would turn that sign round
                day_first = self._day_first and not re.match(r"\d{4}", text)
                moment = parser.parse(text, default=_NO_DATE, dayfirst=day_first, tzinfos=lambda _, offset: offset or 0)
                self.has_dates, self._period = True, 86400.0 * (moment.year == _NO_DATE.year)
                return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        if found := _AFTER_A_FOREIGN_DATE.fullmatch(text):  # a log is shorter than a day, so the time of day will do
            return self._parse(found[1])
        raise InputError("write a time as seconds, as h:mm:ss, or like 2024-03-01 14:05:09.25.")
