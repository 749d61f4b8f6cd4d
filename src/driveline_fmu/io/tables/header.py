"""Finds a table's header among a file's first lines: its separator, names and units, over one row or several."""

import csv
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from driveline_fmu.io.tables.cells import NO_READING
from driveline_fmu.io.tables.columns import Column, HeaderMatcher, Match, key, parted, split_header, unit_text
from driveline_fmu.io.tables.recording import Heading
from driveline_fmu.units import is_unit

Record = tuple[int, str]  # a line's number and text

LONGEST_PREAMBLE = 1000
NOT_A_ROW = re.compile(r"""[\s,;|"']*(?:$|#(?![A-Z/]+[!?0]|N/A|#)|//|```|[-=:|+ ]{5,}$)""")
# Beside the time, the columns of a log that has one row for each reading.
READING = (
    Column("channel", "1", ("pid", "signal", "signal name", "channel name", "name", "parameter", "variable", "sensor")),
    Column("value", "1", ("reading", "signal value", "physical value", "val", "wert")),
    Column("unit", "1", ("units", "einheit")),
)
_PLAIN_NUMBER = re.compile(r"\s*[-+−]?[.,]?\d[\d.,]*(?:[eE][-+]?\d+)?\s*")
_ABOUT_CHANNELS = re.compile(r"(?i)\b(rate|freq\w*|id|channel|min\w*|max\w*|scale|offset|factor)\b")
_OWN_CLOCK = re.compile(r"(?:timestamps?|time|zeit|t)(.+)|(.+)(?:time|zeit)")
_WITH_RANGE_AND_RATE = re.compile(r'"([^"]*)"\|"([^"]*)"(?:\|[-\d.]+){3}')  # "Speed"|"kph"|0|250|10
_BY_ROWS = 1000  # of rank: a name over two rows comes before one in the row of names, and that before one outside it


class Header:
    """The row that best names the `columns`, with the rows of text around it."""

    def __init__(self, records: list[Record], columns: Sequence[Column], separator: str = "") -> None:
        self._records, self._abscissa, self.ignored_lines = records, columns[0], list[int]()
        self.matcher, self._reading_matcher = HeaderMatcher(columns), HeaderMatcher(READING)
        self._position, self.separator, self.names = self._find(separator or "\t;,| ")
        self.line = records[self._position][0]
        self.reading_columns = self._reading_columns(self.names)
        self._above, self._below, self._units = self._row_above(), list[list[str]](), list[str]()
        if all(map(_PLAIN_NUMBER.fullmatch, filter(None, self.names))):  # there is no header
            self.names, self.end = [""] * len(self.names), self._position
        else:
            self.end = self._take_rows_below()  # the position of the first row of numbers
        self.remarks = [text for _, text in records[: self.end + 1] if text is not records[self._position][1]]
        self.texts = {text for _, text in records[self._position - bool(self._above) : self.end]}
        if not self._units and len(self._above) == len(self.names) and self._fit_as_units(self._above):
            self._units, self._above = self._above, []

    def headings(self) -> list[Heading]:
        rows = [split(text, self.separator) for _, text in self._records[self.end :]]
        found = [self._heading(index, rows) for index in range(len(self.names))]
        if self._abscissa.unit == "s" and not self._abscissa.mapped:
            for heading, following in pairwise(found):
                if not heading.match and (match := self._own_clock(heading, following)):
                    found[heading.index] = replace(heading, match=match, leads_group=True)
        return found

    def _own_clock(self, heading: Heading, following: Heading) -> Match | None:
        """For a time that is numbered, or named after the channel behind it: `Time.1`, `t_speed [s]`."""
        name, unit = split_header(heading.label)
        unit = unit or heading.unit_apart
        if (words := _OWN_CLOCK.fullmatch(key(name))) and is_unit(unit or "s", like="s"):
            rest = words[1] or words[2]
            is_numbered = rest.isdigit() and (unit or key(name) != f"t{rest}")  # T1 is as often a temperature
            if is_numbered or (following.match and len(rest) > 1 and rest in key(following.label)):
                return Match(self._abscissa, 2 * _BY_ROWS, unit, "", by_pattern=True)
        return None

    def _heading(self, index: int, rows: list[list[str]]) -> Heading:
        name, above, unit = self.names[index], _at(self._above, index), unit_text(_at(self._units, index))
        below = [cell for row in self._below if (cell := _at(row, index))]
        whole = [f"{above} {name}".strip()] * bool(above) + [f"{name} {cell}".strip() for cell in below]
        if unit and not is_unit(unit):  # the row of units holds the end of this name
            whole.append(f"{name} {unit}")
        label, match = name or above or " ".join(below), None
        for text in [*whole, name, *below, *[above] * is_unit(name)]:
            match = self.matcher.match(text, index)
            if match and match.by_pattern and text.startswith(f"{name} ") and self.matcher.match(name):
                continue  # the row below tells only where the channel came from
            if match:
                fullness = -1 if text in whole and name else 0 if text == name else 1
                label, match = text or f"#{index + 1}", replace(match, rank=match.rank + _BY_ROWS * fullness)
                unit = unit or name * (fullness == 1 and is_unit(name))
                break
        if match and unit and not is_unit(unit) and self._is_abscissa(match) and self.matcher.match(f"{name} {unit}"):
            unit = ""
        if not match and above and name and len(self._above) == len(self.names) and self._above[0] == "":
            label = f"{above} {name}"
        if match and not (unit or match.stated_unit or match.implied_unit):
            unit = self._listed_unit(name, match)
        blank = all(_at(row, index).lower() in NO_READING for row in rows)
        return Heading(index, label, match, unit, " ".join([above, *below]), blank)

    def _listed_unit(self, name: str, match: Match) -> str:
        """Some loggers list their channels above the table, a line for each, and only there with its unit."""
        for _, text in self._records[: self._position]:
            listed, unit = parted(text.strip(), match.column) if key(text).startswith(key(name)) else ("", "")
            if unit and key(listed) == key(name) and match.column.takes(unit) and not is_numeric(unit):
                return unit
        return ""

    def _is_abscissa(self, match: Match | None) -> bool:
        return match is not None and match.column.name == self._abscissa.name

    def _find(self, separators: str) -> tuple[int, str, list[str]]:
        """The row above the numbers that names the most columns, and the separator under which it does."""
        records, best, found, numeric_rows = self._records, (0, 0), (0, ",", list[str]()), 0
        for position, (_, text) in enumerate(records[:LONGEST_PREAMBLE]):
            numeric_rows = numeric_rows + 1 if sum(map(is_numeric, split(text, found[1]))) > 1 else 0
            if best[0] > 1 and (is_numeric(text.lstrip('"')) or numeric_rows > 20):
                break
            if not re.search(r"[^\W\deE]", text) or (best[0] and numeric_rows > 20):
                continue
            below = [row for _, row in records[position + 1 : position + 12] if not NOT_A_ROW.match(row)]
            for separator in separators:
                for cells in self._splittings(text, separator, below):
                    # A title or a comment may name columns too, but has no row of the same width right below it.
                    score = self._count(cells), int(any(len(split(row, separator)) == len(cells) for row in below[:1]))
                    is_later = position > found[0] + 2 or (position > found[0] and not self._is_under(found[2], cells))
                    if score[0] and (score > best or (score == best and is_later)):
                        best, found = score, (position, separator, cells)
        self.named: int = best[0]  # how many of the columns
        return found if best[0] else self._above_the_numbers()

    def _above_the_numbers(self) -> tuple[int, str, list[str]]:
        """For a header none of whose names is known."""
        texts = [text for _, text in self._records[:LONGEST_PREAMBLE]]
        first = next((position for position, text in enumerate(texts) if is_numeric(text.lstrip('"'))), 0)
        row = texts[first]
        separator = next((mark for mark in "\t;|" if mark in row), " " if re.search(r"\d +[-\d]", row) else ",")
        position = first - bool(first and (separator in texts[first - 1].strip(separator) or separator not in row))
        if position and _has_units(header_cells(texts[position], separator)):
            position -= 1
        return position, separator, header_cells(texts[position], separator)

    def _splittings(self, text: str, separator: str, below: list[str]) -> list[list[str]]:
        if separator == " " and below and re.search(r"[,;|] ", below[0]):
            return []  # the spaces only follow another separator
        has_numbers = any(sum(map(is_numeric, split(row, separator))) > 1 for row in below)
        ways = [header_cells(text, separator)] if separator in text and (has_numbers or separator != " ") else []
        if ways and below and len(ways[0]) == 2 * len(split(below[0], separator)) and all(map(is_unit, ways[0][1::2])):
            ways.append([f"{name} [{unit}]" for name, unit in zip(ways[0][::2], ways[0][1::2], strict=True)])
        if below and is_numeric(below[0]) and (separator == " " or not {separator, "\t"} & set(text)):
            width = len(split(below[0], separator))
            if 1 < width < len(words := text.split()) + (separator != " ") < 30:
                ways += [cells for cells in [self._group_words(words)] if len(cells) == width]
        return ways

    def _group_words(self, words: list[str]) -> list[str]:
        """Names that have only spaces between them, and within them: each takes as many words as make sense."""
        for count in range(min(len(words), 6), 1, -1):
            match = self.matcher.match(name := " ".join(words[:count]))
            if match and not match.by_ending and (not match.stated_unit or match.column.takes(match.stated_unit)):
                return [name, *self._group_words(words[count:])]
        return words and [words[0], *self._group_words(words[1:])]

    def _count(self, cells: list[str]) -> int:
        # A column that is mapped by its number would be found in every row.
        names = {match.column.name for cell in cells if (match := self.matcher.match(cell))}
        return len(names) + len(self._reading_columns(cells) if names == {self._abscissa.name} else ())

    def _reading_columns(self, cells: list[str]) -> dict[str, int]:
        """The places of `READING`, if the table has a row for each reading."""
        matches = [(index, self._reading_matcher.match(cell)) for index, cell in enumerate(cells)]
        ranked = sorted(((m.rank, index, m.column.name) for index, m in matches if m), reverse=True)
        places = {name: index for _, index, name in ranked}
        others = [match for cell in cells if (match := self.matcher.match(cell)) and not self._is_abscissa(match)]
        return places if {"channel", "value"} <= places.keys() and not others else {}

    def _is_under(self, above: list[str], cells: list[str]) -> bool:
        """Whether `cells` are the units of the names `above`. Units such as km/h can name columns too."""
        is_units = all(is_unit(unit_text(cell)) for cell in cells if self.matcher.match(cell))
        return is_units and len(above) == len(cells) and not any(map(is_numeric, above)) and not _has_units(above)

    def _row_above(self) -> list[str]:
        text = next((text for _, text in reversed(self._records[: self._position]) if text.strip(' ,;|"\t')), "")
        return cells if len(cells := header_cells(text, self.separator)) > 1 else []

    def _cells_of(self, row: list[str], *, clocks: bool) -> list[str]:
        """Those in a column that the header names, or with `clocks` that it names as the abscissa."""
        rows = [self.names, *self._below] if clocks else [self.names, self._above, *self._below]
        matches = ((index, self.matcher.match(cell, index)) for cells in rows for index, cell in enumerate(cells))
        return [_at(row, index) for index, match in matches if (self._is_abscissa(match) if clocks else match)]

    def _states_units(self, row: list[str]) -> bool:
        stated = [unit_text(cell) for cell in self._cells_of(row, clocks=True) if re.search("[a-zA-Z]", cell)]
        return any(is_unit(unit) and self._abscissa.takes(unit) for unit in stated)

    def _fit_as_units(self, row: list[str]) -> bool:
        """Whether the abscissa's cell is a unit of it, or every other cell that is filled in fits its column."""
        pairs = [(self.matcher.match(name), unit_text(cell)) for name, cell in zip(self.names, row, strict=True)]
        fits = [is_unit(unit) and match.column.takes(unit) for match, unit in pairs if match and unit]
        return self._states_units(row) or (any(fits) and all(fits))

    def _take_rows_below(self) -> int:
        for position in range(self._position + 1, len(self._records)):
            line, text = self._records[position]
            if NOT_A_ROW.match(text):
                continue
            row = [cell.strip() for cell in split(text, self.separator)]
            clocks, has_numbers = self._cells_of(row, clocks=True), any(map(_PLAIN_NUMBER.fullmatch, row))
            if not self._states_units(row) and any(map(is_numeric, row)):
                describes = _ABOUT_CHANNELS.search(stamp) if (stamp := "".join(clocks)) else self._units and clocks
                if re.search(r"\d", stamp) or (has_numbers and not describes):
                    return position
            named = map(unit_text, self._cells_of(row, clocks=False))
            has_units = not has_numbers and any(map(is_unit, filter(None, named)))
            if not self._units and (has_units or self._states_units(row)):
                self._units = row
            elif has_numbers:
                self.ignored_lines.append(line)
            else:
                self._below.append(row)
        return len(self._records)


def split(text: str, separator: str) -> list[str]:
    if separator == " ":
        return [cell.strip('"') for cell in re.findall(r'"[^"]*"|\S+', text)]
    if '"' in text and len(text) < csv.field_size_limit():
        return next(csv.reader([text], delimiter=separator, skipinitialspace=True))
    return text.split(separator)


def header_cells(text: str, separator: str) -> list[str]:
    text = text.lstrip("#% ") if text.startswith(("# ", "% ")) else text
    text = _WITH_RANGE_AND_RATE.sub(r'"\1 [\2]"', text)
    if separator == " ":
        text = re.sub(r" +(?=[\[(])", "", text)
    return [cell.strip() for cell in split(text, separator)]


def is_numeric(cell: str) -> bool:
    return re.match(r"\s*[-+−(]?[.,]?\d", cell) is not None


def _has_units(cells: list[str]) -> bool:
    """Whether half of the cells are units. A lone letter may as well be a name, as t and n are."""
    stated = [unit for cell in cells if (unit := unit_text(cell)) and not is_numeric(unit) and unit not in "tnr"]
    return bool(stated) and 2 * sum(map(is_unit, stated)) >= len([cell for cell in cells if unit_text(cell)])


def _at(row: list[str], index: int) -> str:
    return row[index].strip() if index < len(row) else ""
