"""What a worker does with one case."""

from collections.abc import Generator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from typing import Any
from weakref import WeakKeyDictionary

from driveline_fmu.report import Plot
from driveline_fmu.runtime.needs import Needs, NotFollowed
from driveline_fmu.runtime.run import Run
from driveline_fmu.runtime.simulation import Simulation
from driveline_fmu.runtime.subject import OwnSubject, Subject
from driveline_fmu.runtime.users_code import users_code
from driveline_fmu.studies.loads.counting import Fatigue
from driveline_fmu.studies.loads.metrics import damage_measures
from driveline_fmu.studies.sweep.modes import mode_measures
from driveline_fmu.vehicle.drive import maneuver_of
from driveline_fmu.vehicle.measured import Measure


@dataclass(frozen=True)
class Row:
    figures: dict[str, float | None] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    error: str = ""
    reads: dict[str, str] = field(default_factory=dict)  # the digest of each file that a controller has read


@dataclass(frozen=True)
class Extras:
    """Metrics beside those of the run."""

    modes: int
    damage: Mapping[str, Fatigue]


CloseUp = tuple[list[Measure], list[Plot]]
_needs = WeakKeyDictionary[Subject, Needs]()


def row_of(sim: Simulation, overrides: Mapping[str, Any], extras: Extras) -> Generator[None, None, Row]:
    with ExitStack() as stack:
        reads = stack.enter_context(users_code.noting_reads()) if sim.controller and sim.controller.is_packed else {}
        needs = _needs.setdefault(sim.subject, Needs())
        try:
            done = yield from _run(sim, overrides, extras, needs)
        except NotFollowed:  # this case's metrics read more than those before
            done = yield from _run(sim, overrides, extras, more := Needs())
            needs.signals, needs.bounds = needs.signals | more.signals, needs.bounds or more.bounds
    return Row(done.figures(), done.warnings, reads=reads)


def close_up(sim: Simulation, overrides: Mapping[str, Any], extras: Extras) -> Generator[None, None, CloseUp]:
    """For the report: the metrics with their labels, and the run's plots."""
    done = yield from _run(sim, overrides, extras)
    return done.measures, done.plots()


def _run(
    sim: Simulation, overrides: Mapping[str, Any], extras: Extras, needs: Needs | None = None
) -> Generator[None, None, Run]:
    has_metrics = maneuver_of(sim.subject.model if isinstance(sim.subject, OwnSubject) else None) and not sim.record
    sim.reset(overrides, record="time" if has_metrics else None, solver_steps=list(extras.damage), needs=needs)
    yield
    sim.advance(sim.case.timing.stop - sim.time)
    yield
    done, model = sim.so_far(), sim.case.model
    lowest, warnings = mode_measures(model, extras.modes) if extras.modes and model else ([], [])
    more = lowest + (damage_measures(sim.recording.kept_looks(), extras.damage) if extras.damage else [])
    more += [] if has_metrics else _extremes(done)
    summary, warnings = {m.key: m.value for m in more} | done.summary, done.warnings + warnings
    return replace(done, measures=more + done.measures, summary=summary, warnings=list(dict.fromkeys(warnings)))


def _extremes(done: Run) -> list[Measure]:
    """For a system with no maneuver, which has no metrics of its own, and for signals that were asked for."""
    extremes = []
    for name in done.results.names[1:]:
        peak, unit = done.peaks[name], done.unit(name)
        for word, value in (("final", done.course[name][-1]), ("min", peak.min), ("max", peak.max)):
            extremes.append(Measure(f"{word}.{name}", f"{name}, {word}", float(value), unit, (unit, 1.0)))
    return extremes
