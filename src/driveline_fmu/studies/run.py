"""One run, from the request to the files."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from driveline_fmu.assembly.package import native_package
from driveline_fmu.cosim.overrides import variable_behind
from driveline_fmu.cosim.variables import checked, family
from driveline_fmu.errors import SimulationError
from driveline_fmu.export.native import this_platform
from driveline_fmu.export.ssp_xml import parameter_set
from driveline_fmu.files import DEFAULT_VEHICLE, write_file
from driveline_fmu.modelling.declaration import Type, Variable
from driveline_fmu.studies import run_report
from driveline_fmu.studies.evaluation import Run, evaluate, figures
from driveline_fmu.studies.experiment import Case, Experiment, prepare
from driveline_fmu.studies.recording import MemoryRecorder, ResultsWriter
from driveline_fmu.studies.report import Metric, Report, write_report
from driveline_fmu.studies.request import Request
from driveline_fmu.studies.summary import Summary


def run(
    source: str | Path = DEFAULT_VEHICLE,
    *,
    maneuver: str | Path | None = None,
    columns: Mapping[str, str] | None = None,
    overrides: Mapping[str, Any] | None = None,
    step: float | str | None = None,
    stop_time: float | str | None = None,
    interval: float | str | None = None,
    native: bool = False,
    out: str | Path | None = None,
    progress: Callable[[float], None] | None = None,
) -> Run:
    """Run a bundled vehicle, a vehicle file, an SSP package or an FMU.

    `overrides` maps COMPONENT.VARIABLE to a number in SI or a text with its unit. `columns` maps our names to the
    headers of a trace. With `out`, the package, results.csv, summary.json and report.html are written there, also if
    the run fails or is interrupted. `progress` is told the share that is done.
    """
    request = Request(source, maneuver, overrides or {}, step, stop_time, interval, native, columns or {})
    with prepare(request) as experiment:
        case = experiment.case()
        if out is None:
            recorder = MemoryRecorder(experiment.signals)
            outcome = experiment.simulate(case, _telling(recorder.add, experiment, progress))
            finished = evaluate(experiment, case, recorder.results(), outcome.wall_time, outcome.warnings)[0]
            return replace(finished, results=finished.results.thinned(experiment.samples_per_row))

        folder = Path(out)
        _keep_archive(request, experiment, folder)
        _keep_overrides(experiment, case, folder / "results-overrides.ssv")
        with ResultsWriter(folder / "results.csv", experiment.signals, experiment.samples_per_row) as writer:
            for stale in ("summary.json", "report.html"):  # they would describe another run's results
                (folder / stale).unlink(missing_ok=True)
            try:
                outcome = experiment.simulate(case, _telling(writer.add, experiment, progress))
            except (SimulationError, KeyboardInterrupt) as stop:
                if len(writer.results()["time"]):
                    partial = evaluate(experiment, case, writer.results(), None, getattr(stop, "warnings", []))
                    _write(folder, experiment, case, *partial, failure=str(stop) or "The run was interrupted.")
                raise
        finished, summary = evaluate(experiment, case, writer.results(), outcome.wall_time, outcome.warnings)
        _write(folder, experiment, case, finished, summary)
        return replace(finished, results=finished.results.thinned(experiment.samples_per_row))


def _telling(
    add: Callable[[float, Any], None], experiment: Experiment, progress: Callable[[float], None] | None
) -> Callable[[float, Sequence[float]], None]:
    if progress is None:
        return add
    start = due = experiment.system.start_time
    duration = experiment.stop_time - start or 1.0

    def on_row(time: float, values: Sequence[float]) -> None:
        nonlocal due
        add(time, values)
        if time >= due:
            progress((time - start) / duration)
            due = min(time + duration / 500, experiment.stop_time)

    return on_row


def _keep_archive(request: Request, experiment: Experiment, folder: Path) -> None:
    if request.is_archive:
        given = Path(request.source)
        if (folder / given.name).resolve() != given.resolve():
            write_file(folder / given.name, given.read_bytes())
    elif experiment.built_car and request.native:
        write_file(
            folder / f"{experiment.name}.ssp", native_package(experiment.built_car, [this_platform()], sources=False)
        )
    else:
        write_file(folder / f"{experiment.name}.ssp", experiment.archive.read_bytes())
    if experiment.fused:
        write_file(folder / experiment.archive.name, experiment.archive.read_bytes())


def _keep_overrides(experiment: Experiment, case: Case, path: Path) -> None:
    """Someone else's archive is never altered, so what the run changed in it goes beside its copy."""
    entries = {}
    for name, value in case.values.items():
        if found := variable_behind(experiment.outline, name):
            kind = cast(Type, family(found[1].type))
            typed = value if name in experiment.outline.feeds else checked(found[1], value, name)
            entries[name] = (Variable("parameter", kind, "", 0, ""), typed)
    if entries:
        write_file(path, parameter_set(path.stem, entries))
    elif path.is_file():  # it would describe another run
        path.unlink()


def _write(
    folder: Path, experiment: Experiment, case: Case, done: Run, summary: Summary, failure: str | None = None
) -> None:
    write_file(
        folder / "summary.json",
        json.dumps(figures(experiment, done) | ({"error": failure} if failure else {}), indent=2) + "\n",
    )
    about = [case.car.vehicle.description, case.car.maneuver.description] if case.car else []
    report = Report(
        title=done.title,
        subtitle=" · ".join([*filter(None, about), f"{experiment.step * 1e3:g} ms step"]),
        metrics=[Metric(found.label, found.value, *found.display) for found in done.measures],
        plots=run_report.plots(experiment, case.car, done.results),
        diagram=run_report.diagram(experiment),
        energy=summary.energy.rows,
        warnings=done.warnings,
        parameters=run_report.parameters(experiment, case),
        failure=failure,
    )
    write_report(folder / "report.html", report)
