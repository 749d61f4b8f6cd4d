"""Opens a table by the format of its file."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path

from driveline_fmu.errors import InputError
from driveline_fmu.io.tables.cells import Floats, RowError, cells_of, decimal_marks, parse_cells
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
    if first_bytes(path, "CSV").startswith(MDF_SIGNATURES):
        return MdfFile(path, columns, until)
    texts, separator, hides_percent = _sheets(path)
    sheets = {name: Sheet(path, islice(rows, lines), columns, separator) for name, rows in texts.items()}
    first, *others = sorted(sheets, key=lambda name: -sheets[name].header.named)
    sheets[first].hides_percent = hides_percent
    if others and sheets[others[0]].header.named == sheets[first].header.named:
        sheets[first].warnings += [f"{path}: sheet '{first}' is read, not '{others[0]}'. Move the one to read first."]
    return sheets[first]


def _sheets(path: Path) -> tuple[Mapping[str, Iterable[str]], str, bool]:
    """As `sheets_of`, for which a text file is one sheet whose separator is not yet known."""
    if first_bytes(path, "CSV").startswith(OFFICE_SIGNATURES):
        return sheets_of(path)
    return {"": chain.from_iterable(b.removesuffix("\n").split("\n") for b in text_blocks(path, "CSV"))}, "", False


class CellSheet:
    """A text file's cells, or a first sheet's, for a layout that is not one of columns. `rows` has each row's line."""

    def __init__(self, path: str | Path) -> None:
        sheets, separator, _ = _sheets(Path(path))
        records = list(enumerate(next(iter(sheets.values())), 1))
        texts = [(line, text) for line, text in records if not NOT_A_ROW.match(text)]
        self.comments = [text for _, text in records if NOT_A_ROW.match(text)]
        numbers = "".join(text for _, text in texts if is_numeric(text.lstrip('"|,;')))
        separator = separator or next((mark for mark in "\t;|," if mark in numbers), " ")
        self.rows = [(line, [cell.strip() for cell in split(text, separator)]) for line, text in texts]
        cells = cells_of(cell for _, row in self.rows for cell in row)
        self._marks = decimal_marks(cells) or ({"."} if separator == "," and "," not in cells else set())

    def quantities(self, cells: list[str], unit: str, stated: str, place: Callable[[int], str]) -> Floats:
        """In the SI `unit`, from the cells' own units or else the `stated` one. NaN for a blank."""
        try:
            return parse_cells(cells_of(cells), Column("", unit), stated, self._marks)[0]
        except RowError as error:
            raise InputError(f"{place(error.row)}: '{cells[error.row][:60]}': {error}") from None
