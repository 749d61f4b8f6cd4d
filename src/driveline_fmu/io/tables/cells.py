"""Turns a column's cells into numbers in SI."""

import contextlib
import math
import re
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from driveline_fmu.errors import InputError
from driveline_fmu.io.tables.clock import Clock
from driveline_fmu.io.tables.columns import Column
from driveline_fmu.units import convert, number_readings, split_quantity

Floats = NDArray[np.float64]
Lines = NDArray[np.int64]

NO_READING = {"", "-", "--", "---", "–", "—", "nan", "na", "n/a", "#n/a", "null", "none", "no data", "nodata", "∞"}
NO_READING |= {"sna", "invalid", "not available"}  # as a bus's value tables say it
_AS_NAN = dict.fromkeys(NO_READING, "nan")
_BESIDE_A_WORD = re.compile(r"gear|gang|[\s_]|\.(?!\d)")  # "Gear 2" and "2. Gang" are the word "2"
_NEGATIVE = re.compile(r"\((\d.*)\)|(\d.*)-")
_MAY_PROVE_A_MARK = re.compile(r"\n(?![1-9]\d{0,2}+[.,]\d{3}\n)([^.,:\n]*+[.,][^:\n]*+)(?=\n)")


class CellError(Exception):
    def __init__(self, row: int, reason: str) -> None:
        super().__init__(reason)
        self.row = row


class Cells:
    """A column's text, in blocks with a line for each cell. A million strings would take ten times the memory."""

    def __init__(self, cells: Sequence[str] = ()) -> None:
        self.blocks = ["\n".join(cells)] * bool(cells)

    def extend(self, cells: list[str]) -> None:
        self.blocks += ["\n".join(cells)] * bool(cells)

    def __getitem__(self, row: int) -> str:
        for block in self.blocks:
            if row <= block.count("\n"):
                break
            row -= block.count("\n") + 1
        return block.split("\n")[row].strip()

    def decimal_marks(self) -> set[str]:
        """Those that the cells prove: 0,5 proves a comma, but 1,234 proves nothing."""
        marks: set[str] = set()
        for block in self.blocks:
            possible = {mark for mark in ".," if mark in block}
            for cell in _MAY_PROVE_A_MARK.finditer(f"\n{block}\n") if possible - marks else ():
                if parts := split_quantity(cell[1]):
                    readings = number_readings(parts[0])
                    marks.update(readings if len(readings) == 1 else ())
                    if possible <= marks:
                        break
        return marks


def parse_cells(cells: Cells, column: Column, unit: str, marks: set[str]) -> tuple[Floats, bool]:
    """The values in SI, or NaN for no reading, and whether the cells carry units. `unit` is the header's, or empty."""
    values = (reader := _CellReader(column, unit, marks, Clock(day_first=False))).read(cells)
    if reader.clock.has_dates and np.nanmax(values) - np.nanmin(values) > 20 * 86400:
        # A log that runs from 01/02 into 02/02 has taken a day, not a month.
        other = _CellReader(column, unit, marks, Clock(day_first=True)).read(cells)
        values = min(values, other, key=lambda seconds: np.nanmax(seconds) - np.nanmin(seconds))
    return values, bool(reader.own_unit)


def in_si(values: Floats, column: Column, unit: str) -> Floats:
    target = column.unit_for(unit)
    values = convert(values, unit or target, target)
    return values if target == column.unit else np.tan(values)


class _CellReader:
    def __init__(self, column: Column, unit: str, marks: set[str], clock: Clock) -> None:
        self._column, self._unit, self._marks, self.clock = column, unit, marks, clock
        self.own_unit = ""
        self._bare_row: int | None = None  # the first with a number other than 0 that has no unit

    def read(self, cells: Cells) -> Floats:
        parts, first = [np.empty(0)], 0
        for block in cells.blocks:
            values = self._plain(block, first)
            parts.append(np.fromiter(self._one_by_one(block, first), float) if values is None else values)
            first += len(parts[-1])
        if self.own_unit and self._bare_row is not None and not self._unit:
            reason = f"it has no unit, while other cells are in {self.own_unit}. Give all of them a unit."
            raise CellError(self._bare_row, reason)
        return self.clock.unwrapped(np.concatenate(parts))

    def _plain(self, block: str, first: int) -> Floats | None:
        """The quick way, for a block of bare numbers or of time stamps."""
        with contextlib.suppress(ValueError):
            if self._column.unit == "s" and block.count(":") > block.count("\n"):
                values = np.array([self.clock.seconds(cell) for cell in block.split("\n")])
                self.own_unit = self.own_unit or "s"
                return values
            if all({mark} == self._marks for mark in ".," if mark in block):
                texts = block.replace(",", ".").split("\n")
                values = np.fromiter(map(float, map(_AS_NAN.get, texts, texts)), float, len(texts))
                if not np.isinf(values).any():
                    if self._bare_row is None and (nonzero := np.abs(values) > 0).any():
                        self._bare_row = first + int(nonzero.argmax())
                    return in_si(values, self._column, self._unit)
        return None

    def _one_by_one(self, block: str, first: int) -> Iterator[float]:
        parsed: dict[str, float] = {}
        for row, cell in enumerate(block.split("\n"), first):
            if cell not in parsed:
                try:
                    number, own_unit = self._parse(cell.strip().strip("'"))
                    parsed[cell] = float(in_si(np.float64(number), self._column, own_unit or self._unit))  # type: ignore[arg-type]
                except InputError as error:
                    raise CellError(row, str(error)) from None
                self.own_unit = self.own_unit or own_unit
                if self._bare_row is None and abs(number) > 0 and not own_unit:
                    self._bare_row = row
            yield parsed[cell]

    def _parse(self, cell: str) -> tuple[float, str]:
        for word in (cell.lower(), _BESIDE_A_WORD.sub("", cell.lower())):
            if word in self._column.words:
                return self._column.words[word], ""
        if cell.lower() in NO_READING:
            return math.nan, ""
        if self._column.unit == "s" and ":" in cell:
            return self.clock.seconds(cell), "s"
        if negative := _NEGATIVE.fullmatch(cell):
            cell = f"-{negative[1] or negative[2]}"
        number, unit = split_quantity(cell) or ("nan", "")
        readings = number_readings(number)
        if len(set(readings.values())) > 1:
            if len(self._marks) != 1:
                small, large = sorted(readings.values(), key=abs)
                advice = "Save it without thousands separators, or with other than three decimals."
                raise InputError(f"it may mean {small:g} or {large:g}, and no other number shows which. {advice}")
            readings = {mark: readings[mark] for mark in self._marks}
        value = next(iter(readings.values()), math.nan)
        if not math.isfinite(value):
            raise InputError(f"this is not a finite number. Correct it, or remove the row. {self._column.note}".strip())
        return value, unit
