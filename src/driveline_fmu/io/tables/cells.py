"""Turns a column's cells into numbers in SI."""

import math
import re
from collections.abc import Iterable
from functools import lru_cache, partial

import numpy as np
from numpy.typing import NDArray

from driveline_fmu.errors import InputError
from driveline_fmu.io.tables.clock import Clock
from driveline_fmu.io.tables.columns import Column
from driveline_fmu.units import convert, number_readings, split_quantity

Cells = str  # a column's text, with a line for each cell. A million strings would take ten times the memory
Floats = NDArray[np.float64]
Lines = NDArray[np.int64]
Mask = NDArray[np.bool_]

NO_READING = {"", "-", "--", "---", "–", "—", "nan", "na", "n/a", "#n/a", "null", "none", "no data", "nodata", "∞"}
NO_READING |= {"sna", "invalid", "not available"}  # as a bus's value tables say it
_AS_NAN = dict.fromkeys(NO_READING, "nan")
_BLOCK_ROWS = 10_000
_BLOCK = re.compile(rf"(?:.*\n){{1,{_BLOCK_ROWS}}}")
_BESIDE_A_WORD = re.compile(r"gear|gang|[\s_]|\.(?!\d)")  # "Gear 2" and "2. Gang" are the word "2"
_NEGATIVE = re.compile(r"^\((\d.*)\)$|^(\d.*)-$")
_MAY_PROVE_A_MARK = re.compile(r"\n(?![1-9]\d{0,2}+[.,]\d{3}\n)([^.,:\n]*+[.,][^:\n]*+)(?=\n)")


class RowError(InputError):
    """A fault in one row, which does not matter if the run stops before it."""

    def __init__(self, message: str, row: int = 0) -> None:
        super().__init__(message)
        self.row = row  # its place among the cells or, once the message names the file, its line


def cells_of(texts: Iterable[str]) -> Cells:
    return "\n".join([*texts, ""])


def decimal_marks(cells: Cells) -> set[str]:
    """Those that the cells prove: 0,5 proves a comma, but 1,234 proves nothing."""
    possible, marks = {mark for mark in ".," if mark in cells}, set[str]()
    for cell in _MAY_PROVE_A_MARK.finditer(f"\n{cells}") if possible else ():
        if (parts := split_quantity(cell[1])) and len(readings := number_readings(parts[0])) == 1:
            marks.update(readings)
        if possible <= marks:
            break
    return marks


def parse_cells(cells: Cells, column: Column, unit: str, marks: set[str]) -> tuple[Floats, bool]:
    """The values in SI, or NaN for no reading, and whether the cells carry units. `unit` is the header's, or empty."""
    values, has_unit = _numbers(cells, column, marks, clock := Clock(day_first=False))
    if clock.has_dates and np.nanmax(values) - np.nanmin(values) > 20 * 86400:
        # A log that runs from 01/02 into 02/02 has taken a day, not a month.
        other, _ = _numbers(cells, column, marks, Clock(day_first=True))
        values = min(values, other, key=lambda seconds: np.nanmax(seconds) - np.nanmin(seconds))
    if has_unit.any() and not unit and (bare := ~has_unit & (np.abs(values) > 0)).any():
        raise RowError("it has no unit, while other cells have one. Give all of them a unit.", int(bare.argmax()))
    return clock.unwrapped(np.where(has_unit, values, in_si(values, column, unit))), bool(has_unit.any())


def in_si(values: Floats, column: Column, unit: str) -> Floats:
    target = column.unit_for(unit)
    values = convert(values, unit or target, target)
    return values if target == column.unit else np.tan(values)


def _numbers(cells: Cells, column: Column, marks: set[str], clock: Clock) -> tuple[Floats, Mask]:
    """Each cell's number, and whether it has a unit of its own. Such a number is in SI, and any other as written."""
    values, has_unit = np.empty(size := cells.count("\n")), np.zeros(size, bool)
    parse = lru_cache(_BLOCK_ROWS)(partial(_parse, column=column, marks=marks, clock=clock))
    for first, block in zip(range(0, size, _BLOCK_ROWS), _BLOCK.findall(cells), strict=True):
        try:
            rows = slice(first, first + _BLOCK_ROWS)
            values[rows], has_unit[rows] = _all_at_once(block[:-1], column, marks, clock)
        except ValueError:
            for row, cell in enumerate(block[:-1].split("\n"), first):
                try:
                    values[row], has_unit[row] = parse(cell.strip().strip("'"))
                except InputError as error:
                    raise RowError(str(error), row) from None
    return values, has_unit


def _all_at_once(block: str, column: Column, marks: set[str], clock: Clock) -> tuple[Floats, bool]:
    """The quick way, for a block of time stamps or of bare numbers. Any other raises ValueError."""
    if column.unit == "s" and block.count(":") > block.count("\n"):
        return np.array([clock.seconds(cell) for cell in block.split("\n")]), True
    texts = block.replace(",", ".").split("\n")
    values = np.array(list(map(_AS_NAN.get, texts, texts)), float)
    if np.isinf(values).any() or any({mark} != marks for mark in ".," if mark in block):
        raise ValueError
    return values, False


def _parse(cell: str, column: Column, marks: set[str], clock: Clock) -> tuple[float, bool]:
    for word in (cell.lower(), _BESIDE_A_WORD.sub("", cell.lower())):
        if word in column.words:
            return column.words[word], False
    if cell.lower() in NO_READING:
        return math.nan, False
    if column.unit == "s" and ":" in cell:
        return clock.seconds(cell), True
    number, unit = split_quantity(_NEGATIVE.sub(r"-\1\2", cell)) or ("nan", "")
    readings = number_readings(number)
    if len(set(readings.values())) > 1:
        if len(marks) != 1:
            small, large = sorted(readings.values(), key=abs)
            advice = "Save it without thousands separators, or with other than three decimals."
            raise InputError(f"it may mean {small:g} or {large:g}, and no other number shows which. {advice}")
        readings = {mark: readings[mark] for mark in marks}
    if not math.isfinite(value := next(iter(readings.values()), math.nan)):
        raise InputError(f"this is not a finite number. Correct it, or remove the row. {column.note}".strip())
    return float(in_si(np.array(value), column, unit)), bool(unit)
