"""Finds the table in a CSV file: its separator, header, units and rows."""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from driveline_fmu.errors import InputError, suggest
from driveline_fmu.readers.tables.columns import Column, HeaderMatcher, Match, split_header, unit_text
from driveline_fmu.readers.text_file import read_text
from driveline_fmu.units import conversion, is_unit

_SEPARATORS = ("\t", ";", ",", "|", " ")
_LONGEST_PREAMBLE = 1000
_NUMERIC = re.compile(r"\s*[-+−(]?[.,]?\d")
_OPEN_QUOTE = re.compile(r'(?:^|[,;\t])\s*"(?:[^"]|"")*$')
_CLOSING_QUOTE = re.compile(r'(?:[^"]|"")*(?<![,;\t])"\s*(?:[,;\t]|$)')
_NOT_A_ROW = re.compile(r"""[\s,;|"']*(?:$|#(?![A-Z/]+[!?0]|N/A|#)|//|```|[-=:|+ ]{5,}$)""")


@dataclass(frozen=True)
class Source:
    """Where a column is in the file. `unit` is empty if the file states none."""

    index: int
    header: str
    unit: str


class Sheet:
    """A file's rows as text, under the header that best matches `columns`."""

    def __init__(self, path: Path, columns: Sequence[Column]) -> None:
        self.path = path
        self.warnings: list[str] = []
        self._abscissa = columns[0]
        self._matcher = HeaderMatcher(columns)
        records = list(self._records(read_text(path, "CSV")))
        position, self.separator = self._find_header(records)
        self.header_line = records[position][0]
        self.headers = _header_cells(records[position][1], self.separator)
        self._matches = {i: match for i, header in enumerate(self.headers) if (match := self._matcher.match(header))}
        self._rows = [record for record in records[position + 1 :] if not _NOT_A_ROW.match(record[1])]
        self._units_row = self._take_units_row(records[position - 1][1] if position else "")
        self._drop_footer()

    def where(self, line: int) -> str:
        return f"{self.path}, line {line}"

    def has(self, column: Column) -> bool:
        return any(match.column.name == column.name for match in self._matches.values())

    def unknown_headers(self) -> dict[int, str]:
        return {i: header for i, header in enumerate(self.headers) if header and i not in self._matches}

    def missing(self, *choices: Column) -> InputError:
        """The error for a header that has none of `choices`."""
        names = " or ".join(f"'{column.name}'" for column in choices)
        found = ", ".join(f"'{header[:40]}'" for header in self.headers[:12] if header)
        message = f"{self.where(self.header_line)}: there is no column {names}. The header has {found}."
        for header in self.unknown_headers().values():
            advice = suggest(split_header(header)[0], [column.name for column in choices])
            if advice.startswith("Did"):
                return InputError(f"{message} '{header}' is not known. {advice}")
        return InputError(f"{message} Name the columns in a row above the numbers.")

    def source(self, column: Column) -> Source:
        """The file's column for `column`. Of several, one with a fitting unit wins, then the likeliest name."""
        ranked = []
        for index, match in self._matches.items():
            if match.column.name == column.name:
                unit = self._unit(index, match)
                fits = not unit or is_unit(unit, like=column.unit)
                ranked.append(((not fits, match.rank), index, unit))
        if not ranked:
            raise self.missing(column)
        (rank, index, unit), *others = sorted(ranked)
        where, header = self.where(self.header_line), self.headers[index]
        for other_rank, other, _ in others:
            both = f"{where}: columns {index + 1} ('{header}') and {other + 1} ('{self.headers[other]}')"
            if other_rank == rank:
                raise InputError(f"{both} both give {column.name}. Remove or rename one.")
            self.warnings.append(f"{both} both give {column.name}; the latter is ignored.")
        try:
            conversion(unit or column.unit, column.unit)
        except InputError as error:
            raise InputError(f"{where}: column '{header}': {error}") from None
        return Source(index, header, unit)

    def cells(self, indices: Sequence[int]) -> tuple[list[int], list[list[str]]]:
        """The rows' line numbers, and the cells of each column asked for."""
        width = max(i for i, header in enumerate(self.headers) if header) + 1
        lines: list[int] = []
        flat: list[str] = []
        for line, text in self._rows:
            row = _split(text, self.separator)
            if len(row) != width:
                self._check_width(line, row, width)
                row += [""] * (width - len(row))
            if row[indices[0]].strip() != self.headers[indices[0]]:  # some exports repeat the header on each page
                lines.append(line)
                flat += [row[i] for i in indices]
        if not lines:
            raise InputError(f"{self.where(self.header_line)}: there are no rows of numbers below the header.")
        return lines, [flat[i :: len(indices)] for i in range(len(indices))]

    def _check_width(self, line: int, row: list[str], width: int) -> None:
        surplus = [cell for cell in row[width:] if cell.strip()]
        shifted = len(row) > len(self.headers) or (self.separator == "," and any(map(str.isdigit, surplus)))
        if (surplus and shifted) or (self.separator == " " and len(row) < width):
            advice = (
                "If its numbers have decimal or thousands commas, separate the columns by semicolons."
                if self.separator == ","
                else "Give every column a name, and every row one cell for each."
            )
            count = min(len(row), width) + len(surplus)
            raise InputError(f"{self.where(line)}: this row has {count} cells, but the header has {width}. {advice}")

    def _records(self, text: str) -> Iterator[tuple[int, str]]:
        """Numbered lines that are not blank, joined where a quoted cell has line breaks in it."""
        lines = text.split("\n")
        for index, line in enumerate(lines):
            if line.count('"') % 2 and _OPEN_QUOTE.search(line) and not line.startswith("#"):
                last = index
                while line.count('"') % 2:
                    last += 1
                    if last == len(lines) or ('"' in lines[last] and not _CLOSING_QUOTE.match(lines[last])):
                        raise InputError(f'{self.where(index + 1)}: a quote (") is opened and not closed.')
                    line, lines[last] = f"{line} {lines[last]}", ""
            if line.strip():
                yield index + 1, line

    def _find_header(self, records: list[tuple[int, str]]) -> tuple[int, str]:
        """The row above the numbers that names the most columns, and the separator under which it does."""
        best, found = (0, 0), (0, ",")
        for position, (_, text) in enumerate(records[:_LONGEST_PREAMBLE]):
            if best[0] > 1 and _NUMERIC.match(text.lstrip('"')):
                break
            below = [row for _, row in records[position + 1 : position + 12] if not _NOT_A_ROW.match(row)]
            for separator in _SEPARATORS:
                if separator not in text or not re.search("[^\\W\\deE]", text):
                    continue
                cells = _header_cells(text, separator)
                if not any(sum(map(_is_numeric, _split(row, separator))) > 1 for row in below) and separator == " ":
                    continue
                names = {match.column.name for cell in cells if (match := self._matcher.match(cell))}
                # A title or a comment may name columns too, but has no row of the same width right below it.
                score = len(names), int(any(len(_split(row, separator)) == len(cells) for row in below[:1]))
                if names and (score > best or (score == best and position > found[0])):
                    best, found = score, (position, separator)
        return found if best[0] else (0, max(_SEPARATORS[:-1], key=records[0][1].count))

    def _take_units_row(self, above: str) -> list[str]:
        """The units, from among the rows of text below the header, which are removed, or from the row above it."""
        abscissas = [i for i, match in self._matches.items() if match.column.name == self._abscissa.name]

        def states_units(row: list[str]) -> bool:
            stated = [unit_text(cell) for cell in _at(row, abscissas) if re.search("[a-zA-Z]", cell)]
            return any(is_unit(unit, like=self._abscissa.unit) for unit in stated)

        units: list[str] = []
        while self._rows:
            row = _split(self._rows[0][1], self.separator)
            if any(map(_is_numeric, row)) and not states_units(row):
                break
            line, _ = self._rows.pop(0)
            stated = [unit_text(cell) for cell in _at(row, list(self._matches))]
            if not units and (states_units(row) or any(unit and is_unit(unit) for unit in stated)):
                units = row
            elif any(stated):
                self.warnings.append(f"{self.where(line)}: this row has no numbers or known units, and is ignored.")
        row = _split(above, self.separator)
        return row if not units and len(row) == len(self.headers) and states_units(row) else units

    def _drop_footer(self) -> None:
        while self._rows:
            row = [cell for cell in _split(self._rows[-1][1], self.separator) if cell.strip()]
            summary = row and re.match(r"(?i)\s*(total|sum|mean|average|avg|min|max|count)", row[0])
            if any(map(_is_numeric, row)) and not summary:
                break
            self.warnings.append(f"{self.where(self._rows.pop()[0])}: this row below the table is ignored.")

    def _unit(self, index: int, match: Match) -> str:
        if match.column.integer:
            return ""
        above, below = match.stated_unit, unit_text("".join(self._units_row[index : index + 1]))
        if above and below and not (is_unit(above, like=below) and abs(conversion(above, below)[0] - 1) < 1e-12):
            raise InputError(
                f"{self.where(self.header_line)}: column '{self.headers[index]}' is in '{above}', "
                f"but the row of units says '{below}'. Keep the right one."
            )
        return above or below or match.implied_unit


def _split(text: str, separator: str) -> list[str]:
    if separator == " ":
        return [cell.strip('"') for cell in re.findall(r'"[^"]*"|\S+', text)]
    if '"' in text and len(text) < csv.field_size_limit():
        return next(csv.reader([text], delimiter=separator, skipinitialspace=True))
    return text.split(separator)


def _header_cells(text: str, separator: str) -> list[str]:
    text = text.lstrip("#% ") if text.startswith(("# ", "% ")) else text
    if separator == " ":
        text = re.sub(r" +(?=[\[(])", "", text)
    return [cell.strip() for cell in _split(text, separator)]


def _is_numeric(cell: str) -> bool:
    return _NUMERIC.match(cell) is not None


def _at(row: list[str], indices: list[int]) -> list[str]:
    return [row[i].strip() for i in indices if i < len(row)]
