"""A table in a spreadsheet's own file."""

import datetime
import re
from collections.abc import Sequence
from pathlib import Path

from python_calamine import CalamineError, CalamineWorkbook

from driveline_fmu.errors import InputError
from driveline_fmu.io.tables.columns import Column
from driveline_fmu.io.tables.sheet import Sheet


def read_workbook(path: Path, columns: Sequence[Column]) -> Sheet:
    """The first of the sheets that name the most `columns`."""
    sheets = {}
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as workbook:
            for name in workbook.sheet_names:
                rows = workbook.get_sheet_by_name(name).to_python(skip_empty_area=False)
                if any(cell != "" for row in rows for cell in row):
                    sheets[name] = Sheet(path, (",".join(map(_text, row)) for row in rows), columns, ",")
    except CalamineError as error:
        raise InputError(f"{path} is not a workbook that can be read ({error}). Save it as .xlsx or CSV.") from None
    if not sheets:
        raise InputError(f"{path} is empty.")
    most = max(sheet.header.named for sheet in sheets.values())
    first, *others = (name for name, sheet in sheets.items() if sheet.header.named == most)
    if others:
        sheets[first].warnings.append(
            f"{path}: sheet '{first}' is read, not '{others[0]}'. Move the one to read first."
        )
    return sheets[first]


def _text(cell: object) -> str:
    """As in a CSV file."""
    if isinstance(cell, datetime.timedelta):
        cell = f"{cell.total_seconds()!r}0 s"
    elif isinstance(cell, datetime.date) and not isinstance(cell, datetime.datetime):
        cell = f"{cell} 00:00:00"
    elif isinstance(cell, bool):
        cell = int(cell)
    if isinstance(cell, float):  # 1.2340, which cannot be taken for 1234
        return re.sub(r"(\.\d{3})$", r"\g<1>0", repr(cell).removesuffix(".0"))
    text = " ".join(str(cell).split())
    return '"' + text.replace('"', '""') + '"' if "," in text or '"' in text else text
