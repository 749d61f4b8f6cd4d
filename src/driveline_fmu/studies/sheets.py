"""A study's small tables as CSV files, beside its report."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from pathlib import Path

import numpy as np

from driveline_fmu.files import write_file
from driveline_fmu.io.outputs import Outputs
from driveline_fmu.io.results import Floats
from driveline_fmu.report import Report, write_report

REPORT = "report.html"
Sheet = tuple[Sequence[str], Iterable[Sequence[float | str]]]  # header and rows


def write_sheets(outputs: Outputs, folder: Path, sheets: Mapping[str, Sheet], page: Report) -> None:
    outputs.lock(folder)
    outputs.claim(folder / name for name in (*sheets, REPORT))
    write_report(folder / REPORT, page)
    for name, (header, rows) in sheets.items():
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(map(_as_text, row) for row in chain([header], rows))
        write_file(folder / name, text.getvalue())


def sheet_of(columns: Mapping[str, Floats]) -> Sheet:
    return list(columns), np.column_stack(list(columns.values())).tolist()


def _as_text(cell: float | str) -> float | str:
    """A spreadsheet would take a name with such a start for a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(("=", "+", "-", "@")) else cell
