"""Opens a table by the format of its file."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

from driveline_fmu.errors import InputError
from driveline_fmu.io.tables.cells import CellError, Floats, cells_of, decimal_marks, parse_cells
from driveline_fmu.io.tables.columns import Column
from driveline_fmu.io.tables.header import NOT_A_ROW, is_numeric, split
from driveline_fmu.io.tables.mdf import MDF_SIGNATURES, MdfFile
from driveline_fmu.io.tables.recording import Recording
from driveline_fmu.io.tables.sheet import Sheet
from driveline_fmu.io.tables.workbook import sheets_of
from driveline_fmu.io.text_file import OFFICE_SIGNATURES, first_bytes, text_blocks


def open_recording(
    path: Path, columns: Sequence[Column], lines: int | None = None, until: float = math.inf
) -> Recording:
    """With only the first `lines`, or of MDF what comes before the time `until`."""
    start = first_bytes(path, "CSV")
    if start.startswith(MDF_SIGNATURES):
        return MdfFile(path, columns, until)
    if not start.startswith(OFFICE_SIGNATURES):
        return Sheet(path, islice(_lines(path), lines), columns)
    texts, hides_percent = sheets_of(path)
    sheets = {name: Sheet(path, rows[:lines], columns, ",") for name, rows in texts.items()}
    most = max(sheet.header.named for sheet in sheets.values())
    first, *others = (name for name, sheet in sheets.items() if sheet.header.named == most)
    sheets[first].hides_percent = hides_percent
    sheets[first].warnings += [
        f"{path}: sheet '{first}' is read, not '{n}'. Move the one to read first." for n in others[:1]
    ]
    return sheets[first]


def _lines(path: Path) -> Iterator[str]:
    return chain.from_iterable(block.removesuffix("\n").split("\n") for block in text_blocks(path, "CSV"))


class CellSheet:
    """A text file's cells, or a first sheet's, for a layout that is not one of columns. `rows` has each row's line."""

    def __init__(self, path: str | Path) -> None:
        workbook = first_bytes(path := Path(path), "CSV").startswith(OFFICE_SIGNATURES)
        lines = next(iter(sheets_of(path)[0].values())) if workbook else _lines(path)
        records = list(enumerate(lines, 1))
        texts = [(line, text) for line, text in records if not NOT_A_ROW.match(text)]
        self.comments = [text for _, text in records if NOT_A_ROW.match(text)]
        numbers = "".join(text for _, text in texts if is_numeric(text.lstrip('"|,;')))
        separator = "," if workbook else next((mark for mark in "\t;|," if mark in numbers), " ")
        self.rows = [(line, [cell.strip() for cell in split(text, separator)]) for line, text in texts]
        cells = cells_of(cell for _, row in self.rows for cell in row)
        self._marks = decimal_marks(cells) or ({"."} if separator == "," and "," not in cells else set())

    def quantities(self, cells: list[str], unit: str, stated: str, place: Callable[[int], str]) -> Floats:
        """In the SI `unit`, from the cells' own units or else the `stated` one. NaN for a blank."""
        try:
            return parse_cells(cells_of(cells), Column("", unit), stated, self._marks)[0]
        except CellError as error:
            raise InputError(f"{place(error.row)}: '{cells[error.row][:60]}': {error}") from None
