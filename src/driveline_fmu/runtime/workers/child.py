"""The process that simulates. It takes a simulation and then batches of calls, and answers each batch."""

import pickle
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from driveline_fmu.errors import DrivelineError
from driveline_fmu.runtime.processes import beat, tell
from driveline_fmu.runtime.simulation import Simulation


@dataclass(frozen=True)
class Failure:
    """What a call gives in place of its result."""

    reason: str


def answer(task: Callable[[Simulation, Any], Any], sim: Simulation, argument: Any) -> Any:
    try:
        return task(sim, argument)
    except DrivelineError as error:
        return Failure(str(error))
    except Exception as error:  # whatever a case's numbers lead to, the other cases go on
        return Failure(f"{type(error).__name__}: {error}")


def work(receive: Callable[[], Any], folder: Path) -> None:
    with pickle.loads(receive()) as sim:
        sim.on_step = lambda time: beat()
        while True:
            task, arguments = receive()
            tell()
            tell([answer(task, sim, argument) for argument in arguments])
