"""A table in lines of text, with a column for each channel or a row for each reading. It is read block by block."""

import csv
import re
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, compress, islice, repeat
from operator import itemgetter
from pathlib import Path

import numpy as np

from driveline_fmu.errors import InputError
from driveline_fmu.io.tables.cells import NO_READING, Cells
from driveline_fmu.io.tables.columns import Column, key, split_header, unit_text
from driveline_fmu.io.tables.header import LONGEST_PREAMBLE, NOT_A_ROW, Header, Record, header_cells, is_numeric, split
from driveline_fmu.io.tables.recording import Channel, Heading, Recording, Samples

_Block = tuple[list[int], list[list[str]]]
MOST_TYPED_ROWS = 9
_BLOCK_ROWS, _LONGEST_FOOTER = 10_000, 200
_NO_DIGIT = re.compile(r"\n[^\d\n]*\n")
_OPEN_QUOTE = re.compile(r'(?:^|[,;\t])\s*"(?:[^"]|"")*$')
_CLOSING_QUOTE = re.compile(r'(?:[^"]|"")*(?<![,;\t])"\s*(?:[,;\t]|$)')


class Sheet(Recording):
    """The rows under the header that best matches `columns`. They can be read once."""

    def __init__(self, path: Path, lines: Iterable[str], columns: Sequence[Column], separator: str = "") -> None:
        super().__init__(path, columns[0])
        records = chain.from_iterable(self._records(iter(lines)))
        if not (head := list(islice(records, 2 * LONGEST_PREAMBLE))):
            raise InputError(f"{path} is empty.")
        self.header = header = Header(head, columns, separator)
        self.header_place, self.decimal_point = self.where(header.line), header.separator == ","
        self.headings = self._columns = header.headings()
        self._body = chain(head[header.end :], records)
        self.remarks, self._remark_lines = header.remarks, list[int]()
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
        cells = {channel.heading.index: Cells() for group in members for channel in group}
        lines = array("q")
        for numbers, block in self._blocks(list(cells)):
            lines.extend(numbers)
            for column, texts in zip(cells.values(), block, strict=True):
                column.extend(texts)
        return [Samples(group, [cells[c.heading.index] for c in group], np.array(lines)) for group in members]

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
        found = defaultdict[tuple[str, str], tuple[Cells, Cells, "array[int]"]](lambda: (Cells(), Cells(), array("q")))
        for numbers, (stamps, readings, names, *units) in self._blocks(used):
            sorted_rows = defaultdict[tuple[str, str], list[int]](list)
            for place, (name, unit) in enumerate(zip(names, units[0] if units else repeat(""), strict=False)):
                if readings[place].strip().lower() not in NO_READING:
                    sorted_rows[" ".join(name.split()), unit.strip()].append(place)
            for channel, members in sorted_rows.items():
                times, values, lines = found[channel]
                times.extend([stamps[place] for place in members])
                values.extend([readings[place] for place in members])
                lines.extend(numbers[place] for place in members)
        self._by_channel = [Samples([clock], [*cells], np.array(lines)) for *cells, lines in found.values()]
        self.headings = [
            Heading(index, name, self.header.matcher.match(name, index), unit_text(unit))
            for index, (name, unit) in enumerate(found)
        ] + [replace(clock.heading, index=len(found))]
        self.typed_rows = {}

    def _blocks(self, used: list[int]) -> Iterator[_Block]:
        """Line numbers, and the cells of the `used` columns, of which the first is an abscissa."""
        width = max(heading.index for heading in self._columns if heading.label or heading.index in used) + 1
        waiting, has_rows = list(islice(self._body, _LONGEST_FOOTER)), False
        while waiting:
            block = waiting + list(islice(self._body, _BLOCK_ROWS))
            if len(block) == len(waiting) + _BLOCK_ROWS:
                block, waiting = block[:-_LONGEST_FOOTER], block[-_LONGEST_FOOTER:]
                found = self._all_at_once(block, used, width) or self._row_by_row(block, used, width)
            else:
                self.remarks += [text for _, text in block[-_LONGEST_FOOTER:] if NOT_A_ROW.match(text)]
                block, waiting = [record for record in block if not self._is_comment(*record, used)], []
                found = self._row_by_row(self._without_footer(block, max(used)), used, width)
            has_rows = has_rows or bool(found[0])
            yield found
        if not has_rows:
            raise InputError(f"{self.header_place}: there are no rows of numbers below the header.")
        if self._remark_lines:
            self.warnings.append(f"{self.where(self._remark_lines[0])}: remarks such as this row are ignored.")

    def _all_at_once(self, block: list[Record], used: list[int], width: int) -> _Block | None:
        """The quick way, if the block holds nothing but rows of one width."""
        lines, texts = (list(map(itemgetter(part), block)) for part in (0, 1))
        separator = self.header.separator
        whole = separator.join(texts)
        if "#" in whole or "//" in whole or not self.header.texts.isdisjoint(texts):
            return None
        if '"' in whole or separator == " ":
            if max(map(len, texts)) >= csv.field_size_limit() or ('"' in whole and separator == " "):
                return None
            quoted = csv.reader(texts, delimiter=separator, skipinitialspace=True)
            rows = list(map(str.split, texts) if separator == " " else quoted)
            lengths, cells = set(map(len, rows)), list(chain.from_iterable(rows))
        else:
            cells = whole.split(separator)
            lengths = {count + 1 for count in set(map(str.count, texts, repeat(separator)))}
        length = lengths.pop()
        if lengths or len(cells) != length * len(texts) or length <= max(used) or (separator == " " and length < width):
            return None
        columns = [cells[index::length] for index in used]
        surplus = any("".join(cells[index::length]).strip() for index in range(width, length))
        return None if surplus or _NO_DIGIT.search("\n".join(["", *columns[0], ""])) else (lines, columns)

    def _row_by_row(self, block: list[Record], used: list[int], width: int) -> _Block:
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
        self._keep_remark(text)
        cells, names = header_cells(text.lstrip("#/ "), self.header.separator), self.header.names
        if len(cells) == len(names) > max(used):
            pairs = {index: (split_header(cells[index]), split_header(names[index])) for index in used}
            if all(key(again[0]) == key(first[0]) for again, first in pairs.values()):
                self._check_repeated(line, cells, [i for i, (again, first) in pairs.items() if again[1] and first[1]])
        return True

    def _keep_remark(self, text: str) -> None:
        if len(self.remarks) < 2 * LONGEST_PREAMBLE and text.strip(' ,;|"\t'):
            self.remarks.append(text)

    def _check_repeated(self, line: int, cells: list[str], used: list[int]) -> None:
        for index, (first, again) in enumerate(zip(self.header.names, cells, strict=False)):
            if index in used and key(first) != key(again):
                change = f"the header is repeated with '{again}' where line {self.header.line} has '{first}'"
                raise self.fault(line, f"{change}. Give each column one name and unit throughout, or split the file.")

    def _fits(self, line: int, row: list[str], width: int) -> bool:
        """Fill up a short row. False for a remark among the numbers."""
        separator = self.header.separator
        if len(row) == 1 and re.match(r"\s*[^\W\d]{2}.* ", row[0]) and not self.typed_rows:
            self._remark_lines.append(line)
            self._keep_remark(row[0])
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

    def _records(self, lines: Iterator[str]) -> Iterator[Iterable[Record]]:
        """Blocks of the numbered lines that are not blank, joined where a quoted cell has line breaks in it."""
        first = 1
        while block := list(islice(lines, _BLOCK_ROWS)):
            if '"' in "".join(block) and any(count % 2 for count in set(map(str.count, block, repeat('"')))):
                self._join_quoted(block, lines, first)
            yield compress(enumerate(block, first), map(str.strip, block))
            first += len(block)

    def _join_quoted(self, block: list[str], following: Iterator[str], first: int) -> None:
        for index, line in enumerate(block):
            if line.count('"') % 2 and _OPEN_QUOTE.search(line) and not line.startswith("#"):
                last, quotes = index, 1
                while quotes % 2:
                    last += 1
                    block += islice(following, int(last == len(block)))
                    if last == len(block) or ('"' in block[last] and not _CLOSING_QUOTE.match(block[last])):
                        raise self.fault(first + index, 'a quote (") is opened and not closed.')
                    quotes += block[last].count('"')
                block[index : last + 1] = [" ".join(block[index : last + 1]), *[""] * (last - index)]
