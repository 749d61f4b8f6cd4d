"""A checked table of numbers in SI."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from driveline_fmu.errors import InputError, suggest
from driveline_fmu.readers.tables.cells import CellError, decimal_marks, parse_cells
from driveline_fmu.readers.tables.columns import Column, split_header
from driveline_fmu.readers.tables.sheet import Sheet, Source
from driveline_fmu.units import convert


@dataclass(frozen=True)
class Table:
    path: Path
    columns: dict[str, NDArray[np.float64]]
    lines: NDArray[np.int64]
    """Each row's line in the file."""
    warnings: list[str]
    unitless: dict[str, str]
    """The header of each column that stated no unit, and so was taken as SI."""

    def where(self, row: int) -> str:
        return f"{self.path}, line {self.lines[row]}"


def read_table(path: str | Path, columns: Sequence[Column], *, keep_others: bool = False) -> Table:
    """Those of `columns` that the file has. The first is the abscissa: it is required, and never decreases.

    With `keep_others`, other columns of numbers come too, as written and under their own headers.
    """
    return table_from(Sheet(Path(path), columns), columns, keep_others=keep_others)


def table_from(sheet: Sheet, columns: Sequence[Column], *, keep_others: bool = False) -> Table:
    wanted = [(c, sheet.source(c)) for c in columns if c is columns[0] or c.required or sheet.has(c)]
    others = sheet.unknown_headers()
    if keep_others:
        wanted += [(Column(header, "1"), Source(index, header, "1")) for index, header in others.items()]
    lines, cells = sheet.cells([source.index for _, source in wanted])
    own_marks = [decimal_marks(column_cells) for column_cells in cells]
    file_marks = set().union(*own_marks)

    values, unitless, warnings = {}, {}, list(sheet.warnings)
    for (column, source), column_cells, marks in zip(wanted, cells, own_marks, strict=True):
        if column is not columns[0] and not any(map(str.strip, column_cells)):
            emptiness = f"{sheet.where(sheet.header_line)}: column '{source.header}' has no values"
            if column.required:
                raise InputError(f"{emptiness}.")
            warnings.append(f"{emptiness}, and is ignored.")
            continue
        if not (marks or file_marks) and sheet.separator == "," and "," not in "".join(column_cells):
            marks = {"."}
        try:
            numbers, own_units = parse_cells(column_cells, column, source.unit, marks or file_marks)
            if not (source.unit or own_units):
                unitless[column.name] = source.header
                _check_bare(numbers, column, source.header)
            values[column.name] = _within_bounds(numbers, column, source.unit)
        except CellError as error:
            if source.index in others and error.row == 0:
                continue  # a column of text
            cell = column_cells[error.row].strip()[:60]
            raise InputError(f"{sheet.where(lines[error.row])}: {source.header} = '{cell}': {error}") from None
    warnings += _ignored(sheet, [header for header in others.values() if header not in values], columns)

    rows = _rows_in_order(sheet, values, lines, cells[0], warnings)
    kept = {name: numbers[rows] for name, numbers in values.items()}
    return Table(sheet.path, kept, np.array(lines)[rows], warnings, unitless)


def _check_bare(values: NDArray[np.float64], column: Column, header: str) -> None:
    row = int(np.abs(values).argmax())
    if not column.bare_peak[0] <= abs(values[row]) <= column.bare_peak[1]:
        meaning = "a fraction from 0 to 1" if column.unit == "1" else column.unit
        raise CellError(
            row,
            f"the column states no unit, which means {meaning}, and this value does not look like that. "
            f"Put the unit in the header, as in '{split_header(header)[0]} [{column.usual_unit}]'.",
        )


def _within_bounds(values: NDArray[np.float64], column: Column, unit: str) -> NDArray[np.float64]:
    rounding = 1e-9
    wrong = (values < column.minimum - rounding) | (values > column.maximum + rounding)
    if column.integer:
        wrong |= values != np.round(values)
    if wrong.any():
        unit = unit or column.unit
        low, high = (convert(bound, column.unit, unit) for bound in (column.minimum, column.maximum))
        span = f"at least {low:g}" if math.isinf(high) else f"from {low:g} to {high:g}"
        allowed = f"{'a whole number ' if column.integer else ''}{span}{'' if unit == '1' else f' {unit}'}"
        raise CellError(int(wrong.argmax()), f"{column.name} must be {allowed}. {column.note}".strip())
    return np.clip(values, column.minimum, column.maximum)


def _ignored(sheet: Sheet, headers: list[str], columns: Sequence[Column]) -> list[str]:
    where = sheet.where(sheet.header_line)
    names = [column.name for column in columns]
    if len(headers) <= 5:
        advice = {header: suggest(split_header(header)[0], names) for header in headers}
        return [f"{where}: column '{header}' is not known, and is ignored. {advice[header]}" for header in headers]
    return [f"{where}: {len(headers)} columns are not known, and are ignored: {', '.join(headers)}."]


def _rows_in_order(
    sheet: Sheet, values: dict[str, NDArray[np.float64]], lines: list[int], written: list[str], warnings: list[str]
) -> NDArray[np.intp]:
    """The rows to keep: no copies, and at one abscissa only the first and the last, which make a step."""
    name, abscissa = next(iter(values.items()))
    rows = np.arange(len(abscissa))
    steps = np.diff(abscissa)
    # One step back in time is more likely a clock that passes midnight than a table upside down.
    if (steps < 0).sum() > (name == "time") and not (steps > 0).any():
        rows = rows[::-1]
        warnings.append(f"{sheet.path}: {name} falls from row to row, so the rows are read from the bottom up.")
    elif (steps < 0).any():
        row = int((steps < 0).argmax()) + 1
        raise InputError(
            f"{sheet.where(lines[row])}: {name} goes back from {written[row - 1].strip()} to {written[row].strip()}. "
            f"Correct it, or sort the rows by {name}."
        )
    if abscissa[0] == abscissa[-1]:
        raise InputError(f"{sheet.where(lines[0])}: the table needs at least two rows that differ in {name}.")
    differs = np.logical_or.reduce([np.diff(numbers[rows]) != 0 for numbers in values.values()])
    rows = rows[np.r_[True, differs]]
    advances = np.diff(abscissa[rows]) > 0
    edge = np.r_[True, advances] | np.r_[advances, True]
    if not edge.all():
        warnings.append(
            f"{sheet.where(lines[rows[edge.argmin()]])}: more than two different rows have the same {name}; only the "
            f"first and last are used ({(~edge).sum()} left out in all). Was {name} saved with too few decimals?"
        )
    return rows.compress(edge)
