"""One run, from the request to the files."""

import contextlib
import json
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from driveline_fmu.errors import DrivelineError, InputError
from driveline_fmu.files import DEFAULT_VEHICLE, write_file
from driveline_fmu.fmi.export.native import this_platform
from driveline_fmu.fmi.export.ssp_xml import parameter_set
from driveline_fmu.fmi.master.overrides import variable_behind
from driveline_fmu.fmi.master.variables import checked, family
from driveline_fmu.fmi.package.package import native_package
from driveline_fmu.io.recording import MemoryRecorder, ResultsWriter
from driveline_fmu.modelling.declaration import Type, Variable
from driveline_fmu.report import Metric, Report, run_report, system_report, write_report
from driveline_fmu.runtime.controller import Controller, load_controller
from driveline_fmu.runtime.evaluation import SUMMARY_FORMAT, Run, evaluate, figures
from driveline_fmu.runtime.experiment import Case, Experiment
from driveline_fmu.runtime.preparation import prepare
from driveline_fmu.runtime.request import Request
from driveline_fmu.runtime.setup import VEHICLE
from driveline_fmu.runtime.summary import Summary
from driveline_fmu.studies.outputs import Outputs, guarded_outputs, require_room
from driveline_fmu.system.builder import SystemSource

RESULTS, SUMMARY, REPORT, OVERRIDES = "results.csv", "summary.json", "report.html", "results-overrides.ssv"
_ROOM_FOR_A_REASON = 2000  # bytes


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
    out: str | Path | None = None,
    progress: Callable[[float], None] | None = None,
    warn: Callable[[str], None] = warnings.warn,
) -> Run:
    """Run a bundled vehicle, a system file, an SSP package or an FMU.

    `overrides` maps COMPONENT.VARIABLE to a number in SI or a text with its unit. `input` is a table that feeds
    free inputs, and `columns` maps our names to its headers, or to those of a trace.
    A `controller` is one, or the FILE.py:NAME of one.
    `tolerance` goes to the FMUs' solvers. With `out`, the package, results.csv, summary.json and
    report.html are written there, also if the run fails or is interrupted. `progress` is told the share that is done,
    and `warn` what cannot wait for the end.
    """
    request = Request(
        source, maneuver, overrides or {}, step, stop_time, interval, native, columns or {}, tolerance, input
    )
    request = replace(request, controller=None if controller is None else load_controller(controller))
    with guarded_outputs() as outputs, prepare(request) as experiment:
        case, folder = experiment.case(), None if out is None else Path(out)
        require_room(experiment, folder, warn)
        if folder is None:
            recorder = MemoryRecorder(experiment.signals)
            outcome = experiment.simulate(case, _telling(recorder.add, experiment, progress))
            finished = evaluate(experiment, case, recorder.results(), outcome, outcome.warnings)[0]
            return replace(finished, results=finished.results.thinned(experiment.samples_per_row))

        _begin(request, experiment, case, outputs, folder)
        writer = ResultsWriter(folder / RESULTS, experiment.signals, experiment.samples_per_row)
        try:
            with writer:
                outcome = experiment.simulate(case, _telling(writer.add, experiment, progress))
            finished, summary = evaluate(experiment, case, writer.results(), outcome, outcome.warnings)
            _write(folder, experiment, case, finished, summary)
        except (DrivelineError, KeyboardInterrupt) as stop:
            failure = str(stop) or "The run was interrupted."
            with contextlib.suppress(InputError, OSError):  # on a full disk, as much as fits
                _leave_reason(folder, experiment, failure)
                if len(writer.results()["time"]):
                    partial = evaluate(experiment, case, writer.results(), None, getattr(stop, "warnings", []))
                    _write(folder, experiment, case, *partial, failure=failure)
            raise
        return replace(finished, results=finished.results.thinned(experiment.samples_per_row))


def _telling(
    add: Callable[[float, Any], None], experiment: Experiment, progress: Callable[[float], None] | None
) -> Callable[[float, Sequence[float]], None]:
    if progress is None:
        return add
    start = due = experiment.simulator.system.start_time
    duration = experiment.stop_time - start or 1.0

    def on_row(time: float, values: Sequence[float]) -> None:
        nonlocal due
        add(time, values)
        if time >= due:
            progress((time - start) / duration)
            due = min(time + duration / 500, experiment.stop_time)

    return on_row


def _begin(request: Request, experiment: Experiment, case: Case, outputs: Outputs, folder: Path) -> None:
    """Write what is run, clear away what would describe another run, and leave a summary in case of a kill."""
    files = _archives(request, experiment, case) | _overrides(experiment, case)
    outputs.lock(folder)
    outputs.claim(folder / name for name in (*files, RESULTS, SUMMARY, REPORT))
    for name in {REPORT, OVERRIDES, f"{VEHICLE}.fmu"} - files.keys():
        outputs.remove_stale(folder / name)
    write_file(folder / SUMMARY, _reason(experiment, "The run has not ended, or was killed.").ljust(_ROOM_FOR_A_REASON))
    for name, content in files.items():
        write_file(folder / name, content)
    if request.is_archive:
        experiment.simulator.system.warnings += outputs.keep_copy(request.path, folder)


def _reason(experiment: Experiment, failure: str) -> str:
    return json.dumps({"format": SUMMARY_FORMAT, "step": experiment.step, "error": failure}, indent=2) + "\n"


def _leave_reason(folder: Path, experiment: Experiment, failure: str) -> None:
    """In the room that the summary already has, since there may be no other."""
    with (folder / SUMMARY).open("r+b") as file:
        file.truncate(file.write(_reason(experiment, failure).encode()))


def _archives(request: Request, experiment: Experiment, case: Case) -> dict[str, bytes]:
    simulator = experiment.simulator
    files = {simulator.archive.name: simulator.archive.read_bytes()} if simulator.in_one_piece else {}
    if request.is_archive:
        return files
    if case.setup and simulator.in_one_piece:
        return files | {f"{experiment.name}.ssp": native_package(case.setup, [this_platform()], sources=False)}
    return {f"{experiment.name}.ssp": simulator.archive.read_bytes()}


def _overrides(experiment: Experiment, case: Case) -> dict[str, bytes]:
    """Someone else's archive is never altered, so what the run changed in it goes beside its copy."""
    entries = {}
    for name, value in case.values.items():
        if found := variable_behind(experiment.simulator.outline, name):
            kind = cast(Type, family(found[1].type))
            typed = value if name in experiment.simulator.outline.feeds else checked(found[1], value, name)
            entries[name] = (Variable("parameter", kind, "", 0, ""), typed)
    return {OVERRIDES: parameter_set(Path(OVERRIDES).stem, entries)} if entries else {}


def _write(
    folder: Path, experiment: Experiment, case: Case, done: Run, summary: Summary, failure: str | None = None
) -> None:
    write_file(
        folder / SUMMARY,
        json.dumps(figures(experiment, done) | ({"error": failure} if failure else {}), indent=2) + "\n",
    )
    setup = case.setup
    about = [setup.system.description, setup.maneuver.description if setup.maneuver else ""] if setup else []
    about += [f"A controller sets {', '.join(experiment.controller.sets)}"] if experiment.controller else []
    pace = "in one piece" if experiment.simulator.in_one_piece else f"{experiment.step * 1e3:g} ms step"
    report = Report(
        title=done.title,
        subtitle=" · ".join([*filter(None, about), pace]),
        metrics=[Metric(found.label, found.value, *found.display) for found in done.measures],
        plots=run_report.plots(experiment, case.setup, done.results),
        diagram=run_report.diagram(experiment, case),
        energy=summary.energy.rows,
        warnings=done.warnings,
        parameters=run_report.parameters(experiment, case),
        failure=failure,
        tables=system_report.events(setup.layout, done.results) if setup and not setup.maneuver else (),
    )
    write_report(folder / REPORT, report)
