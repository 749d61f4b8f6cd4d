"""A sweep, and its files."""

import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from driveline_fmu.cache import code_digest
from driveline_fmu.errors import InputError, suggest
from driveline_fmu.files import DEFAULT_VEHICLE, digest
from driveline_fmu.io.outputs import guarded_outputs
from driveline_fmu.report import write_report
from driveline_fmu.runtime.controller import Controller
from driveline_fmu.runtime.simulation import Simulation
from driveline_fmu.runtime.users_code import is_unchanged
from driveline_fmu.runtime.workers import (
    PATIENCE,
    Failure,
    Workers,
    cluster_workers,
    local_workers,
    seconds_of_patience,
    workers_in_this_process,
)
from driveline_fmu.studies.loads.metrics import swept_damage
from driveline_fmu.studies.parameters import parameters_to_vary
from driveline_fmu.studies.run import require_room
from driveline_fmu.studies.sweep.design import Design, refuse_huge
from driveline_fmu.studies.sweep.journal import REPORT, TABLE, Journal, open_journal
from driveline_fmu.studies.sweep.modes import swept_modes
from driveline_fmu.studies.sweep.report import sweep_report
from driveline_fmu.studies.sweep.tasks import Extras, Row, row_of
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
    record: Sequence[str] | str | None = None,
    samples: int | None = None,
    seed: int = 0,
    rank_by: str | None = None,
    modes: int = 0,
    damage: str | Sequence[str] = (),
    slope: float | str | None = None,
    strength: float | str | None = None,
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
    Each signal in `damage` gets the column damage.SIGNAL, with `slope` and `strength` as for `loads`.
    The other arguments are those of `run`.
    """
    if not vary:
        raise InputError("A sweep needs something to vary, such as --vary chassis.mass=1200,1300.")
    if scheduler is not None and workers is not None:
        raise InputError("--workers counts local processes, and a cluster has its own. Give it or --scheduler.")
    patience = seconds_of_patience(timeout)
    refuse_huge(list(vary.values()), samples)
    options: dict[str, Any] = {"maneuver": maneuver, "input": input, "columns": columns, "overrides": overrides}
    options |= {"step": step, "stop_time": stop_time, "interval": interval, "native": native, "tolerance": tolerance}
    with guarded_outputs() as outputs, ExitStack() as stack:
        sim = stack.enter_context(Simulation(source, **options, controller=controller, record=record))
        case = sim.case
        design = Design(parameters_to_vary(sim, vary), list(vary.values()), samples, seed)
        warnings = [*design.warnings, *sim.subject.warnings]
        require_room(sim, None, warnings.append)
        extras = Extras(swept_modes(case.model, modes, rank_by), swept_damage(sim, damage, slope, strength, rank_by))
        task = partial(row_of, extras=extras)
        team = _team(sim, stack, patience, workers, scheduler)
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="driveline_")) if out is None else out)
        outputs.lock(folder)
        if (folder / TABLE).is_file() and not (outputs.is_ours(folder / TABLE) or outputs.is_read(folder / TABLE)):
            outputs.set_aside([folder / TABLE])
        outputs.claim([folder / REPORT, folder / TABLE])
        outputs.begin([folder / REPORT, folder / TABLE])

        def is_current(rows: Iterable[tuple[int, Row]]) -> bool:
            """A controller may depend on anything. Its files must be the same, and a case must come out the same."""
            first, reads = None, set[tuple[str, str]]()
            for index, row in rows if sim.controller else ():
                first, reads = first or (index, row), reads | row.reads.items()
            if first is None or not all(is_unchanged(dict([read])) for read in reads):
                return first is None
            (again,) = team.map(task, [design.overrides(first[0])])
            same = {"realtime_factor": None}
            return isinstance(again, Row) and repr(again.figures | same) == repr(first[1].figures | same)

        journal = stack.enter_context(
            open_journal(folder, design, _identity(sim, design, extras), is_current, warnings)
        )
        resumed = len(journal)
        cases = ((index, design.overrides(index)) for index in journal.missing())
        for batch in team.batches(task, cases):
            journal.add({n: Row(error=row.reason) if isinstance(row, Failure) else row for n, row in batch.items()})
            _check_key(rank_by, journal)
            if progress:
                progress(len(journal) / len(design))
        _check_key(rank_by, journal)

        table = _columns(design, journal)
        title = case.title
        warnings += _tally(table["error"], "failed") + _tally(table["warnings"], "warned")
        if out is not None:
            write_report(folder / REPORT, sweep_report(title, design, table, rank_by, team, warnings, extras))
        return Sweep(title, table, resumed, warnings)


def _team(sim: Simulation, stack: ExitStack, patience: float, workers: int | None, scheduler: str | None) -> Workers:
    if sim.controller:
        if packed := sim.controller.packed():
            sim.controller = packed
        elif scheduler is None:
            return workers_in_this_process(sim)
        else:
            raise InputError("The controller cannot be sent to a cluster. Put it in a file, and give that file's name.")
    return stack.enter_context(
        local_workers(sim, patience, workers) if scheduler is None else cluster_workers(sim, patience, scheduler)
    )


def _identity(sim: Simulation, design: Design, extras: Extras) -> str:
    """Everything that a row depends on, our own code too."""
    return digest(
        code_digest(),
        sim.subject.identity(),
        repr((sorted(sim.asked.items()), sim.record, extras, sim.controller and sim.controller.identity)),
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
