"""What a worker does with one case."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from driveline_fmu.fmi.master.variables import declared
from driveline_fmu.io.results import Results
from driveline_fmu.report import Plot, run_report
from driveline_fmu.runtime.evaluation import Run, evaluate, figures
from driveline_fmu.runtime.experiment import Case, Experiment
from driveline_fmu.runtime.workers import simulate
from driveline_fmu.studies.vibration.metrics import mode_measures
from driveline_fmu.vehicle.metrics import Measure


@dataclass(frozen=True)
class Row:
    figures: dict[str, float | None] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    error: str = ""


def row_of(experiment: Experiment, overrides: Mapping[str, Any], modes: int = 0) -> Row:
    experiment = experiment.paced(overrides)
    done = _run(experiment, experiment.case(overrides), modes)
    return Row(figures(experiment, done), done.warnings)


def close_up(experiment: Experiment, overrides: Mapping[str, Any], modes: int = 0) -> tuple[list[Measure], list[Plot]]:
    """For the report: the metrics with their labels, and the run's plots."""
    experiment = experiment.paced(overrides)
    case = experiment.case(overrides)
    done = _run(experiment, case, modes)
    return done.measures, run_report.plots(experiment, case.setup, done.results)


def _run(experiment: Experiment, case: Case, modes: int) -> Run:
    results, outcome = simulate(experiment, case, experiment.signals)
    done = evaluate(experiment, case, results, outcome, outcome.warnings)[0]
    lowest, warnings = mode_measures(case.setup, modes) if modes and case.setup else ([], [])
    more = lowest + ([] if case.setup and case.setup.maneuver else _extremes(experiment, results))
    summary, warnings = {m.key: m.value for m in more} | done.summary, done.warnings + warnings
    return replace(done, measures=more + done.measures, summary=summary, warnings=list(dict.fromkeys(warnings)))


def _extremes(experiment: Experiment, results: Results) -> list[Measure]:
    """For a system with no maneuver, which has no metrics of its own."""
    extremes = []
    for name in experiment.signals:
        signal, variable = results[name], experiment.variable(name)
        unit = (variable and declared(variable, "unit")) or ""
        for word, value in (("final", signal[-1]), ("min", signal.min()), ("max", signal.max())):
            extremes.append(Measure(f"{word}.{name}", f"{name}, {word}", float(value), unit, (unit, 1.0)))
    return extremes
