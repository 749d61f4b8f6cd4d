"""Turns a column's cells into numbers in SI."""

import contextlib
import re
from collections.abc import Sequence
from datetime import UTC, datetime

import numpy as np
from numpy.typing import NDArray

from driveline_fmu.errors import InputError
from driveline_fmu.readers.tables.columns import Column
from driveline_fmu.units import convert, number_readings, split_quantity

_CLOCK = re.compile(r"(\d+):([0-5]?\d):([0-5]?\d(?:[.,]\d+)?)|()(\d+):([0-5]\d[.,]\d+)")
_NEGATIVE = re.compile(r"\((\d.*)\)|(\d.*)-")


class CellError(Exception):
    def __init__(self, row: int, reason: str) -> None:
        super().__init__(reason)
        self.row = row


def decimal_marks(cells: Sequence[str]) -> set[str]:
    """The decimal marks that these cells prove: 0,5 proves a comma, but 1,234 proves nothing."""
    text = "".join(cells)
    possible = ("." in text) + ("," in text)
    marks: set[str] = set()
    for cell in cells:
        if len(marks) == possible:
            break
        if ("." in cell or "," in cell) and (parts := split_quantity(cell)):
            readings = number_readings(parts[0])
            if len(readings) == 1:
                marks.update(readings)
    return marks


def parse_cells(cells: Sequence[str], column: Column, unit: str, marks: set[str]) -> tuple[NDArray[np.float64], bool]:
    """The values in SI, and whether the cells carry units of their own. `unit` is the header's, or empty."""
    text = "\n".join(cells)
    if all(mark in marks and len(marks) == 1 for mark in ".," if mark in text):
        with contextlib.suppress(ValueError):
            values = np.array(text.replace(",", ".").split("\n"), dtype=np.float64)
            if np.isfinite(values).all():
                return convert(values, unit or column.unit, column.unit), False
    parsed: dict[str, tuple[float, str]] = {}
    for row, cell in enumerate(cells):
        if cell not in parsed:
            try:
                number, own_unit = _parse_cell(cell.strip().strip("'"), column, marks)
                parsed[cell] = convert(number, own_unit or unit or column.unit, column.unit), own_unit
            except InputError as error:
                raise CellError(row, str(error)) from None
    own_units = sorted({own_unit for _, own_unit in parsed.values() if own_unit})
    for cell, (value, own_unit) in parsed.items():
        if own_units and value and not (own_unit or unit):
            reason = f"it has no unit, while other cells are in {own_units[0]}. Give all of them a unit."
            raise CellError(cells.index(cell), reason)
    return np.array([parsed[cell][0] for cell in cells]), bool(own_units)


def _parse_cell(cell: str, column: Column, marks: set[str]) -> tuple[float, str]:
    if cell.lower() in column.words:
        return column.words[cell.lower()], ""
    if not cell:
        raise InputError("the cell is empty. Fill it in, or remove the row.")
    if column.unit == "s" and ":" in cell:
        return _seconds(cell), "s"
    if negative := _NEGATIVE.fullmatch(cell):
        cell = f"-{negative[1] or negative[2]}"
    number, unit = split_quantity(cell) or ("nan", "")
    readings = number_readings(number)
    if len(set(readings.values())) > 1:
        if len(marks) != 1:
            small, large = sorted(readings.values(), key=abs)
            raise InputError(
                f"it may mean {small:g} or {large:g}, and the file's other numbers do not show which. "
                "Save it without thousands separators, or with other than three decimals."
            )
        readings = {mark: readings[mark] for mark in marks}
    value = next(iter(readings.values()), np.nan)
    if not np.isfinite(value):
        raise InputError("this is not a finite number. Correct it, or remove the row.")
    return value, unit


def _seconds(cell: str) -> float:
    if clock := _CLOCK.fullmatch(cell):
        hours, minutes, seconds = clock.groups()[:3] if clock[1] else clock.groups()[3:]
        return int(hours or 0) * 3600 + int(minutes) * 60 + float(seconds.replace(",", "."))
    try:
        moment = datetime.fromisoformat(cell)
    except ValueError:
        raise InputError("write a time as seconds, as h:mm:ss, or like 2024-03-01 14:05:09.25.") from None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
