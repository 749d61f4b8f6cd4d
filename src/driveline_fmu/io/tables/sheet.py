"""A table in lines of text, with a column for each channel or a row for each reading. It is read block by block."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from io import StringIO
from itertools import chain, islice
from pathlib import Path

import numpy as np

from driveline_fmu.errors import InputError
from driveline_fmu.io.tables.cells import NO_READING, cells_of
from driveline_fmu.io.tables.columns import Column, key, split_header, unit_text
from driveline_fmu.io.tables.header import LONGEST_PREAMBLE, NOT_A_ROW, Header, Record, header_cells, is_numeric, split
from driveline_fmu.io.tables.recording import Channel, Heading, Recording, Samples

_Block = tuple[list[int], list[list[str]]]  # line numbers, and the cells of each column
MOST_TYPED_ROWS = 9
_BLOCK_ROWS, _LONGEST_FOOTER = 10_000, 200
_REMARKS = "remarks such as this row are ignored."
_NO_DIGIT = re.compile(r"\n[^\d\n]*\n")
_OPEN_QUOTE = re.compile(r'(?:^|[,;\t])\s*"(?:[^"]|"")*$')
_CLOSING_QUOTE = re.compile(r'(?:[^"]|"")*(?<![,;\t])"\s*(?:[,;\t]|$)')


class Sheet(Recording):
    """The rows under the header that best matches `columns`. They can be read once."""

    def __init__(self, path: Path, lines: Iterable[str], columns: Sequence[Column], separator: str = "") -> None:
        super().__init__(path, columns[0])
        records = self._records(lines)
        if not (head := list(islice(records, 2 * LONGEST_PREAMBLE))):
            raise InputError(f"{path} is empty.")
        self.header = header = Header(head, columns, separator)
        self.header_place, self.decimal_point = self.where(header.line), header.separator == ","
        self.headings = self._columns = header.headings()
        self._body = chain(head[header.end :], records)
        self.remarks = header.remarks
        self.warnings += [f"{self.where(n)}: this row holds no readings, and is ignored." for n in header.ignored_lines]
        if len(head) - header.end <= MOST_TYPED_ROWS:
            self.typed_rows = {line: split(text, header.separator) for line, text in head[header.end :]}
        self._by_channel: list[Samples] = []
        if header.reading_columns and self.has(self.abscissa):
            self._sort_readings()

    def read(self, channels: Sequence[Channel]) -> list[Samples]:
        if self._by_channel:
            found = [(channel, self._by_channel[channel.heading.index]) for channel in channels]
            return [replace(samples, channels=[*samples.channels, channel]) for channel, samples in found]
        clocks = self._clocks()
        groups: dict[int, list[Channel]] = {}
        for channel in channels:
            clock = next((c for c in reversed(clocks) if c.heading.index < channel.heading.index), clocks[0])
            groups.setdefault(clock.heading.index, [clock]).append(channel)
        members = list(groups.values()) or [clocks[:1]]
        used = list(dict.fromkeys(channel.heading.index for group in members for channel in group))
        blocks = [(np.array(lines, np.int64), *map(cells_of, columns)) for lines, columns in self._blocks(used)]
        numbers, *columns = zip(*blocks, strict=True)
        lines, cells = np.concatenate(numbers), dict(zip(used, map("".join, columns), strict=True))
        return [Samples(group, [cells[c.heading.index] for c in group], lines) for group in members]

    def _clocks(self) -> list[Channel]:
        """One, or where a logger repeats it, one in front of each group of channels."""
        ranked = [(standing, clock) for standing, clock in self.ranked(self.abscissa) if not clock.heading.blank]
        marks = [(standing, key(clock.heading.label)) for standing, clock in ranked]
        alike = [clock for mark, (_, clock) in zip(marks, ranked, strict=True) if mark == marks[0]]
        alike += [clock for _, clock in ranked if clock.heading.leads_group and clock not in alike]
        places = sorted(clock.heading.index for clock in alike)
        if self.abscissa.unit == "s" and len(alike) > 1 and min(np.diff(places)) > 1:
            return [self.checked(clock) for clock in sorted(alike, key=lambda clock: clock.heading.index)]
        return [self.choose(self.abscissa)]

    def _sort_readings(self) -> None:
        """Make a channel of each name that the rows give."""
        clock, places = self.choose(self.abscissa), self.header.reading_columns
        used = [clock.heading.index, *(places[name] for name in ("value", "channel", "unit") if name in places)]
        found = defaultdict[tuple[str, str], tuple[StringIO, StringIO, list[int]]](lambda: (StringIO(), StringIO(), []))
        for numbers, columns in self._blocks(used):
            for line, stamp, reading, name, *unit in zip(numbers, *columns, strict=True):
                if reading.strip().lower() not in NO_READING:
                    stamps, readings, lines = found[" ".join(name.split()), "".join(unit).strip()]
                    stamps.write(f"{stamp}\n")
                    readings.write(f"{reading}\n")
                    lines.append(line)
        self._by_channel = [Samples([clock], [t.getvalue(), v.getvalue()], np.array(n)) for t, v, n in found.values()]
        self.headings = [
            Heading(index, name, self.header.matcher.match(name, index), unit_text(unit))
            for index, (name, unit) in enumerate(found)
        ] + [replace(clock.heading, index=len(found))]
        self.typed_rows = {}

    def _blocks(self, used: list[int]) -> Iterator[_Block]:
        """Of the `used` columns, the first of which is an abscissa."""
        width = max(heading.index for heading in self._columns if heading.label or heading.index in used) + 1
        block, is_short = dict(islice(self._body, _BLOCK_ROWS)), True
        while len(ahead := dict(islice(self._body, _LONGEST_FOOTER))) == _LONGEST_FOOTER:
            yield self._all_at_once(block, used, width) or self._row_by_row(block.items(), used, width)
            block, is_short = ahead | dict(islice(self._body, _BLOCK_ROWS)), False
        records = [record for record in (block | ahead).items() if not self._is_comment(*record, used)]
        lines, columns = self._row_by_row(self._without_footer(records, max(used)), used, width)
        if is_short and not lines:
            raise InputError(f"{self.header_place}: there are no rows of numbers below the header.")
        yield lines, columns

    def _all_at_once(self, block: dict[int, str], used: list[int], width: int) -> _Block | None:
        """The quick way, if the block holds nothing but rows of one width."""
        mark, whole = self.header.separator, "\n".join(block.values())
        if "#" in whole or "//" in whole or not self.header.texts.isdisjoint(block.values()):
            return None
        texts = re.sub(f'{re.escape(mark)} +"', f'{mark}"', whole).split("\n") if '"' in whole else block.values()
        try:
            table = np.loadtxt(texts, object, None, mark.strip(" ") or None, ndmin=2, quotechar='"').T
        except ValueError:
            return None
        if len(table) < width or table.shape[1] != len(block) or "".join(table[width:].flat).strip():
            return None
        columns = table[used].tolist()
        return None if _NO_DIGIT.search(f"\n{cells_of(columns[0])}") else (list(block), columns)

    def _row_by_row(self, block: Iterable[Record], used: list[int], width: int) -> _Block:
        header, name, lines, rows = self.header, self.header.names[used[0]] or None, [], []
        for line, text in block:
            # Some exports repeat the header on each page.
            if text in header.texts or self._is_comment(line, text, used):
                continue
            row = split(text, header.separator)
            if len(row) == width or self._fits(line, row, width):
                if row[used[0]].strip() == name:
                    self._check_repeated(line, header_cells(text, header.separator), used)
                else:
                    lines.append(line)
                    rows.append(row)
        return lines, [[row[index] for row in rows] for index in used]

    def _is_comment(self, line: int, text: str, used: list[int]) -> bool:
        if not NOT_A_ROW.match(text):
            return False
        self.remarks.append(text)
        cells, names = header_cells(text.lstrip("#/ "), self.header.separator), self.header.names
        if len(cells) == len(names) > max(used):
            pairs = {index: (split_header(cells[index]), split_header(names[index])) for index in used}
            if all(key(again[0]) == key(first[0]) for again, first in pairs.values()):
                self._check_repeated(line, cells, [i for i, (again, first) in pairs.items() if again[1] and first[1]])
        return True

    def _check_repeated(self, line: int, cells: list[str], used: list[int]) -> None:
        for index, (first, again) in enumerate(zip(self.header.names, cells, strict=False)):
            if index in used and key(first) != key(again):
                change = f"the header is repeated with '{again}' where line {self.header.line} has '{first}'"
                raise self.fault(line, f"{change}. Give each column one name and unit throughout, or split the file.")

    def _fits(self, line: int, row: list[str], width: int) -> bool:
        """Fill up a short row. False for a remark among the numbers."""
        separator = self.header.separator
        if len(row) == 1 and re.match(r"\s*[^\W\d]{2}.* ", row[0]) and not self.typed_rows:
            if not any(warning.endswith(_REMARKS) for warning in self.warnings):
                self.warnings.append(f"{self.where(line)}: {_REMARKS}")
            self.remarks.append(row[0])
            return False
        surplus = [cell for cell in row[width:] if cell.strip()]
        shifted = len(row) > len(self._columns) or (separator == "," and any(map(str.isdigit, surplus)))
        if (surplus and shifted) or (separator == " " and len(row) < width):
            advice = "Give every column a name, and every row one cell for each."
            advice += " If numbers have commas in them, separate the columns by semicolons." * (separator == ",")
            count = min(len(row), width) + len(surplus)
            raise self.fault(line, f"this row has {count} cells, but the header has {width}. {advice}")
        row += [""] * (width - len(row))
        return True

    def _without_footer(self, block: list[Record], last_used: int) -> list[Record]:
        separator = self.header.separator
        while block:
            row = [cell for cell in split(block[-1][1], separator) if cell.strip().lower() not in NO_READING]
            summary = row and re.match(r"(?i)\s*(total|sum|mean|average|avg|min|max|count)", row[0])
            if any(map(is_numeric, row)) and not summary:
                break
            self.remarks.append(block[-1][1])
            self.warnings.append(f"{self.where(block.pop()[0])}: this row below the table is ignored.")
        widths = [len(split(text, separator)) for _, text in block[-6:]]
        usual = min((width for width in widths[:-1] if width > 1), default=0)
        if not self.typed_rows and widths and widths[-1] <= last_used < usual:
            self.warnings.append(f"{self.where(block.pop()[0])}: the last row is cut short, and is ignored.")
        return block

    def _records(self, lines: Iterable[str]) -> Iterator[Record]:
        """The numbered lines that are not blank, joined where a quoted cell has line breaks in it."""
        for line, text in (numbered := enumerate(lines, 1)):
            if '"' in text and text.count('"') % 2 and _OPEN_QUOTE.search(text) and not text.startswith("#"):
                parts, quotes = [text], 1
                while quotes % 2:
                    _, more = next(numbered, (0, None))
                    if more is None or ('"' in more and not _CLOSING_QUOTE.match(more)):
                        raise self.fault(line, 'a quote (") is opened and not closed.')
                    parts.append(more)
                    quotes += more.count('"')
                text = " ".join(parts)
            if text.strip():
                yield line, text
