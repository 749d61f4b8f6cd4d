"""The process that simulates. It takes a shipment and then calls, and answers each call."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from driveline_fmu.errors import DrivelineError
from driveline_fmu.fmi.master.master import Outcome, Signal
from driveline_fmu.io.recording import MemoryRecorder
from driveline_fmu.io.results import Results
from driveline_fmu.runtime.experiment import Case, Experiment
from driveline_fmu.runtime.processes import beat, tell


@dataclass(frozen=True)
class Failure:
    """What a call gives in place of its result."""

    reason: str


def simulate(
    experiment: Experiment, case: Case, record: Sequence[str], inputs: Mapping[str, Signal] | None = None
) -> tuple[Results, Outcome]:
    """For use in a task. It tells the parent now and then that the simulation still advances."""
    recorder = MemoryRecorder(record)

    def on_row(now: float, values: Sequence[float]) -> None:
        recorder.add(now, values)
        beat()

    outcome = experiment.simulate(case, on_row, record, inputs)
    return recorder.results(), outcome


def work(receive: Callable[[], Any], folder: Path) -> None:
    with receive().opened(folder) as experiment:
        while True:
            task, argument = receive()
            tell()
            try:
                answer = task(experiment, argument)
            except DrivelineError as error:
                answer = Failure(str(error))
            except Exception as error:  # whatever a case's numbers lead to, the other cases go on
                answer = Failure(f"{type(error).__name__}: {error}")
            tell(answer)
