"""The files that `modes` and `response` write."""

from collections.abc import Mapping
from pathlib import Path

from driveline_fmu.io.outputs import Outputs
from driveline_fmu.report import Report
from driveline_fmu.studies.sheets import Sheet, write_sheets
from driveline_fmu.studies.vibration.linear_model import LinearModel

MODES, ENERGIES, CRITICAL, GEARS = "modes.csv", "mode-energies.csv", "critical-speeds.csv", "modes-by-gear.csv"
RESPONSE, TORQUES, PEAKS = "response.csv", "vibratory-torque.csv", "peaks.csv"
LINEAR = "linear.mat"


def write_results(
    outputs: Outputs, folder: Path, sheets: Mapping[str, Sheet], linear: LinearModel, page: Report
) -> None:
    outputs.claim([folder / LINEAR])
    write_sheets(outputs, folder, sheets, page)
    for name in ({GEARS} if MODES in sheets else {RESPONSE, TORQUES, PEAKS}) - sheets.keys():
        outputs.remove_stale(folder / name)
    linear.save(folder / LINEAR)
