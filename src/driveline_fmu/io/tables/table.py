"""A checked table of numbers in SI."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from driveline_fmu.errors import InputError, suggest
from driveline_fmu.io.tables.alignment import Rows, filled, in_order, merged
from driveline_fmu.io.tables.cells import NO_READING, CellError, Cells, Floats, in_si, parse_cells
from driveline_fmu.io.tables.clock import ticks_per_second
from driveline_fmu.io.tables.columns import Column, split_header
from driveline_fmu.io.tables.mdf import MdfFile
from driveline_fmu.io.tables.recording import Channel, Recording, Samples
from driveline_fmu.io.tables.sheet import Sheet
from driveline_fmu.io.tables.workbook import read_workbook
from driveline_fmu.io.text_file import OFFICE_SIGNATURES, first_bytes, text_blocks
from driveline_fmu.units import conversion, convert

_MDF_SIGNATURES = (b"MDF     ", b"UnFinMF ")


@dataclass(frozen=True)
class Table:
    path: Path
    columns: dict[str, Floats]
    lines: NDArray[np.int64]
    """Each row's line in the file."""
    warnings: list[str]
    unitless: dict[str, str]
    """The header of each column that stated no unit, and so was taken as SI."""
    read: dict[str, NDArray[np.bool_]] = field(default_factory=dict)
    """For a column that has been filled in between its readings, which rows those are."""

    def where(self, row: int) -> str:
        return f"{self.path}, line {self.lines[row]}"


def read_table(path: str | Path, columns: Sequence[Column], *, keep_others: bool = False) -> Table:
    """Those of `columns` that the file has. The first is the abscissa: it is required, and never decreases.

    With `keep_others`, other columns of numbers come too, as written and under their own headers.
    """
    return table_from(open_recording(Path(path), columns), columns, keep_others=keep_others)


def open_recording(path: Path, columns: Sequence[Column]) -> Recording:
    start = first_bytes(path, "CSV")
    if start.startswith(OFFICE_SIGNATURES):
        return read_workbook(path, columns)
    if start.startswith(_MDF_SIGNATURES):
        return MdfFile(path, columns)
    lines = chain.from_iterable(block.removesuffix("\n").split("\n") for block in text_blocks(path, "CSV"))
    return Sheet(path, lines, columns)


def table_from(
    source: Recording, columns: Sequence[Column], *, keep_others: bool = False, dispensable: Collection[str] = ()
) -> Table:
    """A `dispensable` column that cannot be read is left out, with a warning."""
    return _Reading(source, dispensable).table(columns, keep_others)


class _Reading:
    def __init__(self, source: Recording, dispensable: Collection[str]) -> None:
        self._source, self._dispensable = source, set(dispensable)
        self._unitless: dict[str, str] = {}

    def table(self, columns: Sequence[Column], keep_others: bool) -> Table:
        source, abscissa = self._source, columns[0].name
        if not source.has(columns[0]):
            raise source.missing(columns[0])
        channels = [channel for column in columns[1:] if (channel := self._channel(column))]
        if keep_others:
            channels += [Channel(Column(heading.label, "1"), heading, "1") for heading in source.unknown()]
        groups = source.read(channels)
        texts = {id(cells): cells for group in groups for cells in group.readings if isinstance(cells, Cells)}
        marks = {key: cells.decimal_marks() for key, cells in texts.items()}
        parts = [part for group in groups if (part := self._rows(group, marks))]
        if not parts:
            raise InputError(f"{source.header_place}: none of the columns that are needed has any values.")
        rows = merged([part for part in parts if part.values] or parts[:1])
        if len(rows.abscissa) < 2 or rows.abscissa[0] == rows.abscissa[-1]:
            where = source.where(groups[0].lines[0])
            raise InputError(f"{where}: the table needs at least two rows that differ in {abscissa}.")
        self._tell_ignored([heading.label for heading in source.unknown() if heading.label not in rows.values], columns)
        table = Table(source.path, {abscissa: rows.abscissa}, rows.lines, source.warnings, self._unitless)
        for channel in (channel for channel in channels if channel.column.name in rows.values):
            name, values = channel.column.name, rows.values[channel.column.name]
            if np.isnan(values).any():
                table.read[name], values = ~np.isnan(values), filled(rows.abscissa, values, channel.column)
            table.columns[name] = values
        return table

    def _channel(self, column: Column) -> Channel | None:
        if not (column.required or column.mapped or self._source.has(column)):
            return None
        if all(match.by_pattern for _, match in self._source.candidates(column)) and not column.required:
            self._dispensable.add(column.name)
        try:
            return self._source.choose(column)
        except InputError as error:
            self._give_up(column, str(error))
            return None

    def _give_up(self, column: Column, reason: str) -> None:
        if column.name in self._dispensable and not column.mapped:
            self._source.warnings.append(f"{reason} Until then, {column.name} is unused.")
            return
        needed = column.required or column.mapped or column.name == self._source.abscissa.name
        raise InputError(reason + ("" if needed else self._source.hint(column, "none", "To leave it out"))) from None

    def _rows(self, group: Samples, marks: dict[int, set[str]]) -> Rows | None:
        source, values = self._source, list[Floats | None]()
        for channel, readings in zip(group.channels, group.readings, strict=True):
            own_marks = marks.get(id(readings)) or set().union(*marks.values())
            try:
                values.append(self._values(channel, readings, own_marks, group.lines))
            except CellError as error:
                values.append(None)
                if channel.heading.match or error.row:  # or else it is some other column, of text
                    cell = f"{channel.heading.label} = '{_written(readings, error.row)[:60]}'"
                    self._give_up(channel.column, f"{source.where(group.lines[error.row])}: {cell}: {error}")
        if (abscissa := values[0]) is None:
            return None
        named = {c.column.name: v for c, v in zip(group.channels[1:], values[1:], strict=True) if v is not None}
        rows = in_order(source, Rows(abscissa, named, group.lines), lambda row: _written(group.readings[0], row))
        for channel, numbers in zip(group.channels, values, strict=True):
            if numbers is not None:
                self._tell_gaps(channel, numbers, abscissa, group.lines)
        return rows

    def _values(
        self, channel: Channel, readings: Cells | Floats, marks: set[str], lines: NDArray[np.int64]
    ) -> Floats | None:
        source, column, label = self._source, channel.column, channel.heading.label
        if isinstance(readings, Cells):
            if not marks and source.decimal_point and not any("," in block for block in readings.blocks):
                marks = {"."}
            values, own_units = parse_cells(readings, column, channel.unit, marks)
        else:
            values, own_units = in_si(np.where(np.isinf(readings), np.nan, readings), column, channel.unit), False
        if not source.typed_rows and column.minimum > column.no_reading:
            values[values == convert(column.no_reading, channel.unit or column.unit, column.unit)] = np.nan
        if np.isnan(values).all():
            emptiness = f"{source.header_place}: column '{label}' has no values"
            if column.required or column.mapped:
                raise InputError(f"{emptiness}.")
            source.warnings.append(f"{emptiness}, and is ignored.")
            return None
        for row in np.flatnonzero(np.isnan(values)).tolist() if source.typed_rows else ():
            others = [cell for cell in source.typed_rows[lines[row]] if cell.strip().lower() not in NO_READING]
            cell = _written(readings, row)
            if cell != "-" and (len(others) < 2 or column.name == source.abscissa.name):  # a slip, not a slow channel
                cause = "this is not a finite number. Correct it" if cell else "the cell is empty. Fill it in"
                raise CellError(row, f"{cause}, or remove the row.")
        if not (channel.unit or own_units):
            self._check_bare(values, channel)
        values = self._within_bounds(values, channel, lines)
        if not (channel.unit or own_units):
            self._unitless[column.name] = label
        is_pedal = (column.minimum, column.maximum) == (0, 1) and channel.unit and not own_units
        if is_pedal and 0 < (most := np.nanmax(values)) <= 0.01 and conversion(channel.unit, "1")[0] == 0.01:
            source.warnings.append(
                f"{source.header_place}: column '{label}' is in %, but never passes {most * 100:g} %. "
                f"If 1 means 100 %, write '{split_header(label)[0]} [0..1]'."
            )
        return values

    def _check_bare(self, values: Floats, channel: Channel) -> None:
        column, row = channel.column, int(np.nanargmax(np.abs(values)))
        if not column.bare_peak[0] <= abs(values[row]) <= column.bare_peak[1]:
            meaning = "a fraction from 0 to 1" if column.unit == "1" else column.unit
            header = f"{split_header(channel.heading.label)[0]} [{column.usual_unit}]"
            raise CellError(
                row,
                f"the column states no unit, which means {meaning}, and this value does not look like that. "
                f"Put the unit in the header, as in '{header}'.{self._source.hint(column, header, 'Or else')}",
            )

    def _within_bounds(self, values: Floats, channel: Channel, lines: NDArray[np.int64]) -> Floats:
        column, rounding = channel.column, 1e-9
        excess = np.maximum(column.minimum - values, values - column.maximum)
        wrong = excess > rounding + column.slack * (not self._source.typed_rows)
        if column.integer:
            wrong |= np.abs(values - np.round(values)) > 0
        if (beyond := wrong if wrong.any() else excess > rounding).any():
            unit = channel.unit if channel.unit and column.unit_for(channel.unit) == column.unit else column.unit
            low, high = (convert(bound, column.unit, unit) for bound in (column.minimum, column.maximum))
            span = f"at least {low:g}" if math.isinf(high) else f"from {low:g} to {high:g}"
            allowed = f"{'a whole number ' if column.integer else ''}{span}{'' if unit == '1' else f' {unit}'}"
            if wrong.any():
                raise CellError(int(wrong.argmax()), f"{column.name} must be {allowed}. {column.note}".strip())
            self._source.warnings.append(
                f"{self._source.where(lines[beyond.argmax()])}: {column.name} must be {allowed}, so readings just "
                f"past that are clipped ({beyond.sum()} in all)."
            )
        return np.clip(values, column.minimum, column.maximum)

    def _tell_gaps(self, channel: Channel, values: Floats, abscissa: Floats, lines: NDArray[np.int64]) -> None:
        if (missing := np.isnan(values) & (~np.isnan(abscissa) | (values is abscissa))).any():
            longest = np.nanmax(np.abs(np.diff(np.r_[abscissa[0], abscissa[~missing], abscissa[-1]])), initial=0)
            longest /= ticks_per_second(abscissa[0])
            remedy = f"The gaps, of up to {longest:.3g} {self._source.abscissa.unit}, are filled in from the readings."
            self._source.warnings.append(
                f"{self._source.where(lines[missing.argmax()])}: '{channel.heading.label}' has no reading here, and in "
                f"{missing.sum()} of {len(values)} rows. {'Those are left out.' if values is abscissa else remedy}"
            )

    def _tell_ignored(self, labels: list[str], columns: Sequence[Column]) -> None:
        where, names = self._source.header_place, [column.name for column in columns]
        strangers = []
        for label in labels:
            advice = suggest(split_header(label)[0], names) if len(labels) <= 20 else ""
            if len(labels) == 1 or advice.startswith("Did"):
                self._source.warnings.append(f"{where}: column '{label}' is not known, and is ignored. {advice}")
            else:
                strangers.append(f"'{label}'")
        if strangers:
            listed = ", ".join(strangers[:20]) + f" and {len(strangers) - 20} more" * (len(strangers) > 20)
            self._source.warnings.append(f"{where}: not known, and so ignored: {listed}.")


def _written(readings: Cells | Floats, row: int) -> str:
    return readings[row] if isinstance(readings, Cells) else f"{readings[row]:.12g}"
