"""The files that `modes` and `response` write."""

import csv
import io
from collections.abc import Mapping, Sequence
from pathlib import Path

from driveline_fmu.files import write_file
from driveline_fmu.report import Report, write_report
from driveline_fmu.studies.outputs import Outputs
from driveline_fmu.studies.vibration.linear_model import LinearModel

MODES, ENERGIES, CRITICAL, GEARS = "modes.csv", "mode-energies.csv", "critical-speeds.csv", "modes-by-gear.csv"
RESPONSE, TORQUES = "response.csv", "vibratory-torque.csv"
LINEAR, REPORT = "linear.mat", "report.html"
Sheet = tuple[Sequence[str], Sequence[Sequence[float | str]]]  # header and rows


def write_results(
    outputs: Outputs, folder: Path, sheets: Mapping[str, Sheet], linear: LinearModel, page: Report
) -> None:
    outputs.lock(folder)
    outputs.claim(folder / name for name in (*sheets, LINEAR, REPORT))
    for name in {GEARS} if MODES in sheets else {RESPONSE, TORQUES}:
        outputs.remove_stale(folder / name)
    for name, (header, rows) in sheets.items():
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows([list(map(_as_text, row)) for row in (header, *rows)])
        write_file(folder / name, text.getvalue())
    linear.save(folder / LINEAR)
    write_report(folder / REPORT, page)


def _as_text(cell: float | str) -> float | str:
    """A spreadsheet would take a name with such a start for a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(("=", "+", "-", "@")) else cell
