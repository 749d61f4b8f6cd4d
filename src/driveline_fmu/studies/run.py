"""One run, and its files."""

import contextlib
import json
import math
import shutil
import tempfile
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from driveline_fmu.errors import DrivelineError, InputError
from driveline_fmu.files import DEFAULT_VEHICLE, write_file
from driveline_fmu.fmi.export.ssp_xml import parameter_set
from driveline_fmu.fmi.master.overrides import variable_behind
from driveline_fmu.fmi.master.variables import checked, family
from driveline_fmu.io.interrupts import deferred_interrupts
from driveline_fmu.io.outputs import Outputs, guarded_outputs
from driveline_fmu.io.results import Peak
from driveline_fmu.io.results_file import ResultsFile
from driveline_fmu.modelling.declaration import Type, Variable
from driveline_fmu.report import write_report
from driveline_fmu.runtime.backend import Case
from driveline_fmu.runtime.controller import Controller
from driveline_fmu.runtime.run import SUMMARY_FORMAT, Run
from driveline_fmu.runtime.simulation import Simulation
from driveline_fmu.system.builder import SystemSource
from driveline_fmu.vehicle.drive import Drive

RESULTS, SUMMARY, REPORT, OVERRIDES = "results.csv", "summary.json", "report.html", "results-overrides.ssv"
PEAKS = "peaks"  # in summary.json
_ROOM_FOR_A_REASON, _WORTH_TELLING = 2000, 1e9  # bytes
_AS_TEXT, _AS_FLOAT = 11, 8  # bytes for a value: the first is usual for a car


def run(
    source: SystemSource = DEFAULT_VEHICLE,
    *,
    maneuver: str | Path | None = None,
    input: str | Path | None = None,
    columns: Mapping[str, str] | None = None,
    overrides: Mapping[str, Any] | None = None,
    step: float | str | None = None,
    stop_time: float | str | None = None,
    interval: float | str | None = None,
    native: bool = False,
    tolerance: float | str | None = None,
    controller: Controller | str | Path | None = None,
    record: Sequence[str] | str | None = None,
    out: str | Path | None = None,
    progress: Callable[[float], None] | None = None,
    warn: Callable[[str], None] = warnings.warn,
) -> Run:
    """Run a bundled vehicle, a system file, an SSP package or an FMU.

    `overrides` maps COMPONENT.VARIABLE to a number in SI or a text with its unit. `input` is a table that feeds
    free inputs, and `columns` maps our names to its headers, or to those of a trace.
    A `controller` is one, or the FILE.py:NAME of one. `record` has patterns for the signals that results hold.
    `tolerance` goes to the FMUs' solvers. With `out`, what was run, results.csv, summary.json and
    report.html are written there, also if the run fails or is interrupted. `progress` is told the share that is done,
    and `warn` what cannot wait for the end.
    """
    options: dict[str, Any] = {"maneuver": maneuver, "input": input, "columns": columns, "overrides": overrides}
    options |= {"step": step, "stop_time": stop_time, "interval": interval, "native": native, "tolerance": tolerance}
    with guarded_outputs() as outputs, Simulation(source, **options, controller=controller, record=record) as sim:
        folder, timing = None if out is None else Path(out), sim.case.timing
        require_room(sim, folder, warn)
        if progress:
            sim.on_step = lambda time: progress(min((time - timing.start) / (timing.stop - timing.start), 1.0))
        return sim.run() if folder is None else _into_folder(sim, outputs, folder)


def _into_folder(sim: Simulation, outputs: Outputs, folder: Path) -> Run:
    notes = _begin(sim, outputs, folder)
    table, recording = ResultsFile(folder / RESULTS, sim.signals), sim.recording
    recording.on_rows = table.add

    def finish(done: Run) -> Run:
        done = replace(done, warnings=[*done.warnings, *notes])
        write_file(folder / SUMMARY, _summary(done))
        write_report(folder / REPORT, done.report())
        return done

    try:
        try:
            done = sim.run()
        finally:
            with deferred_interrupts():
                recording.store()
                table.add(recording.last_row())
        return finish(done)
    except (DrivelineError, KeyboardInterrupt) as stop:
        failure = str(stop) or "The run was interrupted."
        with contextlib.suppress(InputError, OSError):  # on a full disk, as much as fits
            with (folder / SUMMARY).open("r+b") as file:  # in the room that it has, since there may be no other
                file.truncate(file.write(_reason(sim, failure).encode()))
            if len(recording.results()["time"]):
                finish(replace(sim.so_far(), failure=failure))
        raise


def _begin(sim: Simulation, outputs: Outputs, folder: Path) -> list[str]:
    """Write what is run, clear away what would describe another run, and leave a summary in case of a kill."""
    files, name, notes = sim.subject.files(sim.backend) | _overrides(sim.case), sim.case.name, []
    outputs.lock(folder)
    kept = {*files}
    if given := sim.subject.given:
        copy, content = folder / given.file[0], given.file[1]
        kept.add(copy.name)
        if not copy.exists() or (outputs.is_ours(copy) and not outputs.is_read(copy)):
            files[copy.name] = content
        elif not copy.is_file() or copy.read_bytes() != content:
            notes.append(f"{copy} is another file than the one that was run, and is left as it is.")
    outputs.claim(folder / file for file in (*files, RESULTS, SUMMARY, REPORT))
    for stale in {REPORT, OVERRIDES, f"{Drive.model_name}.fmu", f"{name}.fmu", f"{name}.ssp"} - kept:
        outputs.remove_stale(folder / stale)
    outputs.begin(folder / file for file in (*files, RESULTS, SUMMARY, REPORT))
    write_file(folder / SUMMARY, _reason(sim, "The run has not ended, or was killed.").ljust(_ROOM_FOR_A_REASON))
    for file, content in files.items():
        write_file(folder / file, content)
    return notes


def _summary(done: Run) -> str:
    """With a line for each recorded signal's peaks, by which a reader can tell what the rows have missed."""
    figures = json.dumps(done.figures() | ({"error": done.failure} if done.failure else {}), indent=2)
    peaks = ",\n".join(
        f"    {json.dumps(name)}: {json.dumps({'unit': done.unit(name), **peak._asdict()})}"
        for name, peak in done.peaks.items()
        if name in done.results and all(map(math.isfinite, peak))
    )
    return figures.removesuffix("\n}") + f',\n  "{PEAKS}": {{\n{peaks}\n  }}\n}}\n'


def read_peaks(folder: Path) -> dict[str, tuple[str, Peak]]:
    """Each signal's unit and peaks. The folder of an earlier release has none."""
    try:
        entries = json.loads((folder / SUMMARY).read_bytes())[PEAKS].items()
        return {name: (str(each["unit"]), Peak(*(float(each[key]) for key in Peak._fields))) for name, each in entries}
    except (OSError, ValueError, TypeError, KeyError, AttributeError):
        return {}


def _reason(sim: Simulation, failure: str) -> str:
    return json.dumps({"format": SUMMARY_FORMAT, "step": sim.case.timing.step, "error": failure}, indent=2) + "\n"


def _overrides(case: Case) -> dict[str, bytes]:
    """Someone else's archive is never altered, so what the run changed in it goes beside its copy."""
    entries = {}
    for name, value in case.changes.items():
        assert case.package
        if found := variable_behind(case.package, name):
            value = value if name in case.package.feeds else checked(found[1], value, name)
        kind = family(found[1].type) if found else {bool: "Boolean", int: "Integer"}.get(type(value), "Real")
        entries[name] = (Variable("parameter", cast(Type, kind), "", 0, ""), value)
    return {OVERRIDES: parameter_set(Path(OVERRIDES).stem, entries)} if entries else {}


def require_room(sim: Simulation, folder: Path | None, warn: Callable[[str], None]) -> None:
    """For the rows: in a temporary file, and as text in `folder`."""
    timing = sim.case.timing
    rows = (timing.stop - timing.start) / timing.interval + 1
    size = rows * (len(sim.signals) + 1) * (_AS_TEXT if folder else _AS_FLOAT)
    if size > _WORTH_TELLING:
        place = (folder or Path(tempfile.gettempdir())).absolute()
        room = shutil.disk_usage(next(path for path in (place, *place.parents) if path.exists())).free
        text = f"A run to {timing.stop:g} s will write {rows:.3g} rows, about {_in_words(size)}, to {folder or place}"
        if size > room:
            remedy = "Give an earlier --stop-time, a longer --interval or fewer signals under --record."
            raise InputError(f"{text}, but there is room for {_in_words(room)}. {remedy}")
        warn(f"{text}.")


def _in_words(size: float) -> str:
    return f"{size / 1e12:,.1f} TB" if size >= 1e12 else f"{size / 1e9:.1f} GB"
