"""Reads a recording's channels into a table, under the one rule for units and within their bounds."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from driveline_fmu.errors import InputError, suggest
from driveline_fmu.io.tables.cells import NO_READING, Cells, Floats, Lines, RowError, decimal_marks, in_si, parse_cells
from driveline_fmu.io.tables.columns import NO_COLUMN, Column, split_header
from driveline_fmu.io.tables.formats import open_recording
from driveline_fmu.io.tables.recording import Channel, Recording, Samples
from driveline_fmu.io.tables.table import Table, filled, in_order, merged
from driveline_fmu.units import convert, is_unit

_WORD = r"(?!in\s)[A-Za-z](?:[\w/·*-]|\.(?=[A-Za-z]))*"
# Up to three words, as in "miles per hour", but not the unit of a number.
_PHRASE = re.compile(rf"(?<![\w/.·*-])(?<!\d )(?=(%|{_WORD})(\.? {_WORD})?( {_WORD})?)")
_MOST_REMARKS = 2000  # that are searched for units, from the file's start and from its end


def read_table(path: str | Path, columns: Sequence[Column], *, keep_others: bool = False) -> Table:
    """Those of `columns` that the file has, the first never decreasing. Any others kept stay as they are written."""
    source = open_recording(Path(path), columns)
    source.mapping_form = ""
    return Reading(source).table(columns, keep_others)


def other_unit(remarks: Iterable[str], column: Column, label: str) -> str:
    """A unit of `column` other than SI, if titles, comments or a footer have one. `label` is its name in the file."""
    distinct = list(dict.fromkeys(remarks))
    del distinct[_MOST_REMARKS:-_MOST_REMARKS]
    text = "\n".join(distinct)
    if not column.needs_unit:  # any remark may have a time or a percentage in it, so it must be said of this column
        said = rf"(?im)(?:^|[,;:.#/]|\b(?:all|the|and)\b)[ \t\"]*{re.escape(label)}\w*(?: \w+)?(?: in | ?[\[(])"
        text = "\n".join(re.findall(rf"{said}(%|[a-z]+\b)(?![])]?\W*\d)", text))
    phrases = ("".join(words[:count]) for words in dict.fromkeys(_PHRASE.findall(text)) for count in (3, 2, 1))
    units = (p for p in phrases if (p == "%" or (p[1:] and p.lower() != "in")) and is_unit(p) and column.takes(p))
    return next((unit for unit in units if in_si(np.ones(1), column, unit)[0] != 1), "")


class Reading:
    """Checks the columns and puts them into SI. Unless `ordered`, the rows stay as they are in the file."""

    def __init__(self, source: Recording, ordered: bool = True) -> None:
        self._source, self._ordered, self._unitless = source, ordered, dict[str, Channel]()

    def table(self, columns: Sequence[Column], keep_others: bool = False) -> Table:
        source, abscissa = self._source, columns[0].name
        source.guess(columns[0])
        if not source.has(columns[0]):
            raise source.missing(columns[0])
        channels = []
        for column in (column for column in columns[1:] if column.required or source.has(column)):
            try:
                channels.append(source.choose(column))
            except InputError as error:
                self._give_up(column, error)
        if keep_others:
            channels += [Channel(Column(heading.label, "1"), heading, "1") for heading in source.unknown()]
        groups = source.read(channels)
        marks = {cells: decimal_marks(cells) for group in groups for cells in group.readings if isinstance(cells, str)}
        parts = [self._rows(group, marks) for group in groups]
        if not parts or (len(parts) > 1 and not self._ordered):
            raise InputError(f"{source.header_place}: no row has a value in each of the columns that are needed.")
        table = merged([part for part in parts if len(part.columns) > 1] or parts[:1], abscissa)
        if self._ordered and not (len(table.lines) and np.ptp(table.columns[abscissa])):
            where = source.where(groups[0].lines[0])
            raise InputError(f"{where}: the table needs at least two rows that differ in {abscissa}.")
        self._tell_ignored([h.label for h in source.unknown() if h.label not in table.columns], columns)
        for column in (channel.column for channel in channels if channel.column.name in table.columns):
            name, values = column.name, table.columns.pop(column.name)  # it goes back in the order of `columns`
            if self._ordered and np.isnan(values).any():
                table.read[name], values = ~np.isnan(values), filled(table.columns[abscissa], values, column)
            table.columns[name] = values
        return table

    def _give_up(self, column: Column, error: InputError) -> None:
        """A column that only a logger's name has brought in may be something else, and is left out."""
        if not (column.required or column.name == self._source.abscissa.name):
            if column.dispensable or all(match.by_pattern for _, match in self._source.candidates(column)):
                self._source.warnings.append(f"{error} Until then, {column.name} is unused.")
                return
            error.args = (f"{error}{self._source.hint(column, NO_COLUMN, 'To leave it out')}",)
        raise error from None

    def _rows(self, group: Samples, marks: dict[Cells, set[str]]) -> Table:
        source, columns = self._source, dict[str, Floats]()
        for channel, readings in zip(group.channels, group.readings, strict=True):
            column, label = channel.column, channel.heading.label
            try:
                values = self._values(channel, readings, marks, group.lines)
            except RowError as error:
                if channel.heading.match or error.row:  # or else it is some other column, of text
                    cell = f"{label} = '{_written(readings, error.row)[:60]}'"
                    self._give_up(column, source.fault(group.lines[error.row], f"{cell}: {error}"))
                continue
            gaps = np.isnan(values) & ~np.isnan(columns.get(source.abscissa.name, 0))
            if np.isnan(values).all():
                emptiness = InputError(f"{source.header_place}: column '{label}' has no values.")
                self._give_up(replace(column, dispensable=True), emptiness)
                continue
            if gaps.any():
                place = f"{source.where(group.lines[gaps.argmax()])}: '{label}' has no reading here"
                source.warnings += [f"{place}, and in {gaps.sum()} of {len(gaps)} rows. Its other readings are used."]
            columns[column.name] = values
        table = Table(source.path, columns, group.lines, source.warnings, self._unitless)
        return in_order(source, table, lambda row: _written(group.readings[0], row)) if self._ordered else table

    def _values(self, channel: Channel, readings: Cells | Floats, marks: dict[Cells, set[str]], lines: Lines) -> Floats:
        source, column, label = self._source, channel.column, channel.heading.label
        if isinstance(readings, str):
            proven = marks[readings] or set[str]().union(*marks.values())
            usual = {"."} if source.decimal_point and "," not in readings else set()
            values, own_units = parse_cells(readings, column, channel.unit, proven or usual)
        else:
            values, own_units = in_si(np.where(np.isinf(readings), np.nan, readings), column, channel.unit), False
        if not source.typed_rows and column.minimum > column.no_reading:
            values[values == convert(column.no_reading, channel.unit or column.unit, column.unit)] = np.nan
        if np.isnan(values).all():
            return values
        for row in np.flatnonzero(np.isnan(values)).tolist() if source.typed_rows else ():
            others = [cell for cell in source.typed_rows[lines[row]] if cell.strip().lower() not in NO_READING]
            cell = _written(readings, row)
            if cell != "-" and (len(others) < 2 or column.name == source.abscissa.name):  # a slip, not a slow channel
                cause = "this is not a finite number. Correct it" if cell else "the cell is empty. Fill it in"
                raise RowError(f"{cause}, or remove the row.", row)
        if not (channel.unit or own_units):
            self._check_si(values, channel)
        elif not own_units and channel.unit == "%" and 0 < (most := 100 * np.nanmax(np.abs(values))) <= 1:
            doubt = f"{source.header_place}: column '{label}' is in %, but never passes {most:g} %."
            if source.hides_percent and not column.mapped:
                raise InputError(f"{doubt} Its cells may be formatted as percentages. Save it as .xlsx or CSV.")
            source.warnings += [f"{doubt} If 1 means 100 %, its unit is [0..1]."] * (not column.slope)
        return self._within_bounds(values, channel, lines)

    def _check_si(self, values: Floats, channel: Channel) -> None:
        """The one rule for a column with no unit: it is in SI under our own name for it, unless the file says not."""
        source, column, peak = self._source, channel.column, np.nanmax(np.abs(values))
        label = channel.heading.label
        if peak and (unit := other_unit(source.remarks, column, label)):
            raise source.no_unit(channel, f", and the file speaks of {unit}", unit)
        if peak and column.needs_unit and label.lower() not in map(str.lower, (column.name, *column.own_names)):
            raise source.no_unit(channel)
        if peak and not column.si_peak[0] <= peak <= column.si_peak[1]:
            meaning = "a fraction from 0 to 1" if column.unit == "1" else f"in {column.unit}"
            raise source.no_unit(channel, f", and with a peak of {peak:g} it is not {meaning}")
        if peak and column.usual_unit and label.lower() == "speed":
            usually = f"{convert(peak, column.unit, column.usual_unit):.0f} {column.usual_unit}"
            taken = f"so it is read as {column.unit}, and peaks at {usually}"
            source.warnings.append(f"{source.header_place}: {label} states no unit, {taken}.")
        self._unitless[column.name] = channel

    def _within_bounds(self, values: Floats, channel: Channel, lines: Lines) -> Floats:
        column, rounding = channel.column, 1e-9
        excess = np.maximum(column.minimum - values, values - column.maximum)
        wrong = excess > rounding + column.slack * (not self._source.typed_rows)
        if column.integer:
            wrong |= np.abs(values - np.round(values)) > 0
        if (beyond := wrong if wrong.any() else excess > rounding).any():
            unit = channel.unit if channel.unit and column.unit_for(channel.unit) == column.unit else column.unit
            low, high = (convert(bound, column.unit, unit) for bound in (column.minimum, column.maximum))
            span = f"from {low:g} up" if math.isinf(high) else f"from {low:g} to {high:g}"
            allowed = f"{'a whole number ' if column.integer else ''}{span}{'' if unit == '1' else f' {unit}'}"
            if wrong.any():
                raise RowError(f"{column.name} must be {allowed}. {column.note}".strip(), int(wrong.argmax()))
            clipped = f"{column.name} must be {allowed}, so readings just past that are clipped ({beyond.sum()} in all)"
            self._source.warnings.append(f"{self._source.where(lines[beyond.argmax()])}: {clipped}.")
        return np.clip(values, column.minimum, column.maximum)

    def _tell_ignored(self, labels: list[str], columns: Sequence[Column]) -> None:
        where, names = self._source.header_place, [column.name for column in columns]
        advice = [suggest(split_header(label)[0], names) for label in labels[:20]]
        meant = "".join(f" {text}" for text in advice if text.startswith("Did") or len(labels) == 1)
        listed = ", ".join(f"'{label}'" for label in labels[:20]) + f" and {len(labels) - 20} more" * (len(labels) > 20)
        self._source.warnings += [f"{where}: not known, and so ignored: {listed}.{meant}"] * bool(labels)


def _written(readings: Cells | Floats, row: int) -> str:
    return readings.split("\n")[row].strip() if isinstance(readings, str) else f"{readings[row]:.12g}"
