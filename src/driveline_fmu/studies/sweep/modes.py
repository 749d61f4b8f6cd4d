"""Modes as the metrics of a sweep."""

import re

from driveline_fmu.errors import InputError
from driveline_fmu.system.model import Model
from driveline_fmu.vehicle.measured import Measure

MOST_SWEPT_MODES = 100


def swept_modes(setup: Model | None, asked: int, rank_by: str | None) -> int:
    """How many modes get columns. To rank by one is to ask for it."""
    ranked = re.fullmatch(r"mode_(\d{1,9})_(frequency|damping)", rank_by or "")
    count = max(asked, int(ranked[1])) if ranked else asked
    if not 0 <= count <= MOST_SWEPT_MODES:
        raise InputError(f"--modes {count}: it must be from 0 to {MOST_SWEPT_MODES}.")
    if count and (setup is None or setup.system.suppliers):
        raise InputError("A supplier's FMU cannot be linearised, as it does not show its equations. Leave out --modes.")
    return count


def mode_measures(setup: Model, count: int) -> tuple[list[Measure], list[str]]:
    """The lowest modes about the operating point as a sweep's metrics, and warnings about them."""
    from driveline_fmu.studies.vibration.modes import analyse  # which most sweeps' workers never need

    try:
        found = analyse(setup, None, None)
        lowest, warnings = found.modes, found.warnings
    except InputError as error:
        lowest, warnings = [], [str(error)]
    pairs = [(mode.frequency, mode.damping_ratio) for mode in lowest] + [(None, None)] * count
    return [each for number in range(count) for each in measures_of_mode(number + 1, *pairs[number])], warnings


def measures_of_mode(number: int, frequency: float | None, damping_ratio: float | None) -> list[Measure]:
    return [
        Measure(f"mode_{number}_frequency", f"Mode {number}, frequency", frequency, "Hz"),
        Measure(f"mode_{number}_damping", f"Mode {number}, damping ratio", damping_ratio, "1"),
    ]
