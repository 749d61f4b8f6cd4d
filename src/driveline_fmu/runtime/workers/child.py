"""The process that simulates. It takes a simulation and then batches of calls, and answers each batch."""

import copy
import math
import pickle
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, repeat, zip_longest
from pathlib import Path
from typing import Any

from driveline_fmu.cache import generator_digest
from driveline_fmu.errors import DrivelineError
from driveline_fmu.runtime.processes import beat, tell
from driveline_fmu.runtime.simulation import Simulation

_MOST_IN_TURNS = 24


@dataclass(frozen=True)
class Failure:
    """What a call gives in place of its result."""

    reason: str


def answers(task: Callable[[Simulation, Any], Any], sims: Sequence[Simulation], arguments: Sequence[Any]) -> list[Any]:
    """The calls take turns wherever the `task` yields, so that each stretch of code stays in the processor's caches."""
    results: list[Any] = [None] * len(arguments)

    def call(sim: Simulation, number: int) -> Iterator[None]:
        try:
            results[number] = yield from task(sim, arguments[number])
        except DrivelineError as error:
            results[number] = Failure(str(error))
        except Exception as error:  # whatever a case's numbers lead to, the other cases go on
            results[number] = Failure(f"{type(error).__name__}: {error}")

    rounds = math.ceil(len(arguments) / len(sims))
    for first in range(rounds):
        deque(zip_longest(*map(call, sims, range(first, len(arguments), rounds))), 0)
    return results


def work(receive: Callable[[], Any], folder: Path) -> None:
    generator_digest()  # while the simulation is still being made
    with pickle.loads(receive()) as first:
        are_apart = first.subject.is_compiled and not first.controller  # FMUs and controllers may have globals
        sims = [first, *(copy.copy(first) for _ in range((_MOST_IN_TURNS - 1) * are_apart))]
        for sim in sims:
            sim.on_step = lambda time: beat()
        # Until one call has ended, each follows every signal, and many such at once would fill the memory.
        for in_turns in chain([[first]], repeat(sims)):
            task, arguments = receive()
            tell()
            tell(answers(task, in_turns, arguments))
