"""A finished simulation, with its figures and warnings."""

from dataclasses import dataclass

from driveline_fmu.fmi.master.master import Outcome
from driveline_fmu.io.results import Results
from driveline_fmu.runtime.experiment import Case, Experiment
from driveline_fmu.runtime.summary import Summary, summarise
from driveline_fmu.vehicle.metrics import Measure

SUMMARY_FORMAT = 1


@dataclass(frozen=True)
class Run:
    title: str
    results: Results
    summary: dict[str, float | None]
    measures: list[Measure]
    warnings: list[str]


def evaluate(
    experiment: Experiment, case: Case, results: Results, outcome: Outcome | None, warnings: list[str]
) -> tuple[Run, Summary]:
    setup, summary = case.setup, summarise(results, case.setup, outcome)
    early = setup.given.warnings if setup else []
    # The whole in one piece starts anew, and so says again what the set-up has said.
    warnings = [text for text in warnings if not any(text.endswith(said[1:]) for said in early)]
    warnings = [*early, *experiment.simulator.system.warnings, *warnings, *summary.warnings]
    title = f"{experiment.name}: {setup.maneuver.name}" if setup and setup.maneuver else experiment.name
    warnings.sort(key=lambda text: setup is not None and text in setup.oddities)  # a likely cause after its effects
    return Run(title, results, summary.flat(), summary.measures, list(dict.fromkeys(warnings))), summary


def figures(experiment: Experiment, done: Run) -> dict[str, float | None]:
    """What summary.json holds."""
    return {
        "format": SUMMARY_FORMAT,
        "step": experiment.step,
        "stop_time": float(done.results["time"][-1]),
    } | done.summary
