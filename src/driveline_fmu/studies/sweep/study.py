"""A sweep, from the request to the files."""

import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from driveline_fmu.errors import InputError, suggest
from driveline_fmu.files import DEFAULT_VEHICLE, digest
from driveline_fmu.report import write_report
from driveline_fmu.runtime.controller import Controller, load_controller
from driveline_fmu.runtime.experiment import Experiment
from driveline_fmu.runtime.preparation import prepare
from driveline_fmu.runtime.request import Request
from driveline_fmu.runtime.workers import (
    PATIENCE,
    Failure,
    Shipment,
    cluster_workers,
    local_workers,
    seconds_of_patience,
)
from driveline_fmu.studies.outputs import guarded_outputs, require_room
from driveline_fmu.studies.parameters import find_parameters
from driveline_fmu.studies.sweep.design import Design, refuse_huge
from driveline_fmu.studies.sweep.journal import REPORT, TABLE, Journal, open_journal
from driveline_fmu.studies.sweep.report import sweep_report
from driveline_fmu.studies.sweep.tasks import Row, row_of
from driveline_fmu.studies.vibration.metrics import swept_modes
from driveline_fmu.system.builder import SystemSource


@dataclass(frozen=True)
class Sweep:
    title: str
    columns: dict[str, NDArray[Any]]
    """Those of sweep.csv, with NaN for an empty number."""
    resumed: int
    """How many rows were there from an earlier try."""
    warnings: list[str]

    @property
    def errors(self) -> list[str]:
        return [error for error in self.columns["error"] if error]

    def __len__(self) -> int:
        return len(self.columns["error"])


def sweep(
    source: SystemSource = DEFAULT_VEHICLE,
    *,
    vary: Mapping[str, str | Iterable[Any]],
    maneuver: str | Path | None = None,
    input: str | Path | None = None,
    columns: Mapping[str, str] | None = None,
    overrides: Mapping[str, Any] | None = None,
    step: float | str | None = None,
    stop_time: float | str | None = None,
    interval: float | str | None = None,
    native: bool = False,
    tolerance: float | str | None = None,
    samples: int | None = None,
    seed: int = 0,
    rank_by: str | None = None,
    modes: int = 0,
    workers: int | None = None,
    scheduler: str | None = None,
    timeout: float | str = PATIENCE,
    controller: Controller | str | Path | None = None,
    out: str | Path | None = None,
    progress: Callable[[float], None] | None = None,
) -> Sweep:
    """Run every combination of the values in `vary`, on all cores or on the Dask cluster at `scheduler`.

    `vary` maps COMPONENT.VARIABLE to its values, or to text such as "30 deg,45 deg", "30..60 deg:4" or "+-10%". A range
    without a count is drawn from `samples` times. With `out`, sweep.csv and report.html are written there, and the
    same sweep resumes. The lowest `modes` get the columns mode_N_frequency and mode_N_damping.
    The other arguments are those of `run`.
    """
    if not vary:
        raise InputError("A sweep needs something to vary, such as --vary chassis.mass=1200,1300.")
    if scheduler is not None and workers is not None:
        raise InputError("--workers counts local processes, and a cluster has its own. Give it or --scheduler.")
    request = Request(
        source, maneuver, overrides or {}, step, stop_time, interval, native, columns or {}, tolerance, input
    )
    request = replace(request, controller=None if controller is None else load_controller(controller))
    patience = seconds_of_patience(timeout)
    refuse_huge(list(vary.values()), samples)
    with guarded_outputs() as outputs, prepare(request) as experiment, ExitStack() as stack:
        design = Design(find_parameters(experiment, vary), list(vary.values()), samples, seed)
        warnings = [*design.warnings, *experiment.simulator.system.warnings]
        require_room(experiment, None, warnings.append)
        shipment, car = Shipment.of(request, experiment), experiment.case().setup
        modes = swept_modes(car, modes, rank_by)
        team = stack.enter_context(
            local_workers(shipment, patience, workers)
            if scheduler is None
            else cluster_workers(shipment, patience, scheduler)
        )
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="driveline_")) if out is None else out)
        outputs.lock(folder)
        outputs.claim([folder / REPORT, *filter(outputs.is_read, [folder / TABLE])])  # any other table is set aside
        journal = stack.enter_context(
            open_journal(folder, design, _identity(experiment, shipment, design, modes), warnings)
        )
        resumed = len(journal)
        cases = ((index, design.overrides(index)) for index in journal.missing())
        for done, (index, row) in enumerate(team.unordered(partial(row_of, modes=modes), cases), resumed + 1):
            journal.add(index, Row(error=row.reason) if isinstance(row, Failure) else row)
            _check_key(rank_by, journal)
            if progress:
                progress(done / len(design))
        _check_key(rank_by, journal)

        table = _columns(design, journal)
        title = f"{experiment.name}: {car.maneuver.name}" if car and car.maneuver else experiment.name
        warnings += _tally(table["error"], "failed") + _tally(table["warnings"], "warned")
        if out is not None:
            write_report(folder / REPORT, sweep_report(title, design, table, rank_by, team, warnings, modes))
        return Sweep(title, table, resumed, warnings)


def _identity(experiment: Experiment, shipment: Shipment, design: Design, modes: int) -> str:
    """Everything that a row depends on."""
    case = experiment.case()
    maneuver = case.setup and case.setup.maneuver
    return digest(
        *(content for _, content in shipment.files),
        repr(
            (shipment.version, experiment.step, experiment.stop_time, experiment.interval, sorted(case.values.items()))
        ),
        *[repr(experiment.simulator.tolerance)] * bool(experiment.simulator.tolerance),
        *(repr((name, curve.times, curve.values)) for name, curve in experiment.inputs.items()),
        *[f"{modes} modes"] * bool(modes),
        *[repr(shipment.experiment.controller)] * bool(experiment.controller),
        *[repr(maneuver and maneuver.window)] * bool(maneuver and maneuver.window),
        repr(maneuver and (maneuver.analysis, maneuver.event_time, maneuver.start)),
        *(repr((axis.parameter.name, axis.sampled, axis.values)) for axis in design.axes),
    )


def _check_key(rank_by: str | None, journal: Journal) -> None:
    if rank_by is not None and journal.keys and rank_by not in journal.keys:
        raise InputError(f"--rank-by {rank_by}: the rows have no such column. {suggest(rank_by, journal.keys)}")


def _columns(design: Design, journal: Journal) -> dict[str, NDArray[Any]]:
    count, columns = len(design), {}
    for axis, places in zip(design.axes, design.places(np.arange(count)), strict=True):
        has_text = any(isinstance(value, str) for value in axis.values)
        columns[axis.parameter.name] = np.array(axis.values, object if has_text else float)[places]
    columns |= {key: np.full(count, np.nan) for key in journal.keys}
    columns |= {key: np.full(count, "", object) for key in ("warnings", "error")}
    for index, row in journal.rows():
        for key, value in (row.figures | {"warnings": " ".join(row.warnings), "error": row.error}).items():
            columns[key][index] = np.nan if value is None else value
    return columns


def _tally(texts: NDArray[Any], verb: str) -> list[str]:
    counts = Counter(filter(None, texts))
    if not counts:
        return []
    return [f"{counts.total()} of {len(texts)} cases {verb}, for example: {counts.most_common(1)[0][0]}"]
