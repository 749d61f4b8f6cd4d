"""How much a run will record, and whether that fits."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path

from driveline_fmu.errors import InputError
from driveline_fmu.runtime.experiment import Experiment

_WORTH_TELLING = 1e9  # bytes
_AS_TEXT, _AS_FLOAT = 11, 8  # bytes for a value: the first is usual for a car


def require_room(experiment: Experiment, folder: Path | None, warn: Callable[[str], None]) -> None:
    """In `folder`, or in memory if there is none."""
    duration = experiment.stop_time - experiment.simulator.system.start_time
    samples, width = duration / max(experiment.interval, experiment.step) + 1, len(experiment.signals) + 1
    rows = samples / experiment.samples_per_row
    if folder is None:
        size = samples * width * _AS_FLOAT
        need = f"keep {samples:.3g} rows, about {_in_words(size)}, in memory"
        room = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") if hasattr(os, "sysconf") else float("inf")
    else:
        table, spool = rows * width * _AS_TEXT, samples * width * _AS_FLOAT
        need = (
            f"write {rows:.3g} rows, about {_in_words(table)}, to {folder}, and {_in_words(spool)} to a temporary file"
        )
        size = max(table, spool)
        room = shutil.disk_usage(next(p for p in (folder, *folder.absolute().parents) if p.exists())).free
    if size > _WORTH_TELLING:
        text = f"A run to {experiment.stop_time:g} s will {need}"
        if size > room:
            raise InputError(f"{text}, but there is room for {_in_words(room)}. Give an earlier --stop-time.")
        warn(f"{text}.")


def _in_words(size: float) -> str:
    return f"{size / 1e12:,.1f} TB" if size >= 1e12 else f"{size / 1e9:.1f} GB"
