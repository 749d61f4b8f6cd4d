"""Spreads calls over this machine's cores."""

import os
import pickle
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import Any

from driveline_fmu.errors import InputError
from driveline_fmu.runtime.simulation import Simulation
from driveline_fmu.runtime.workers.child import Failure, answer
from driveline_fmu.runtime.workers.pool import Argument, Pool, Result, Task


@dataclass(frozen=True)
class Workers:
    count: int
    backlog: int  # calls handed out at one time, which keeps memory flat
    submit: Callable[[Any, Any], Any]  # a task and its argument, for a future
    some_done: Callable[[Any], Iterable[Any]]  # waits for at least one of those futures
    outcome: Callable[[Any], Any]

    def unordered(
        self, task: Task[Argument, Result], arguments: Iterable[tuple[int, Argument]]
    ) -> Iterator[tuple[int, Result | Failure]]:
        """Each numbered argument's result, as soon as it is there."""
        waiting, running = iter(arguments), dict[Any, int]()
        while True:
            for number, argument in islice(waiting, self.backlog - len(running)):
                running[self.submit(task, argument)] = number
            if not running:
                return
            for future in self.some_done(list(running)):
                yield running.pop(future), self.outcome(future)

    def map(self, task: Task[Argument, Result], arguments: Iterable[Argument]) -> list[Result | Failure]:
        results = dict(self.unordered(task, enumerate(arguments)))
        return [results[number] for number in sorted(results)]


@contextmanager
def local_workers(sim: Simulation, timeout: float, count: int | None = None) -> Iterator[Workers]:
    if count is None:
        count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if count < 1:
        raise InputError(f"The number of workers is {count}: it must be at least 1.")
    pool, threads = Pool(pickle.dumps(sim), timeout), ThreadPoolExecutor(count)
    try:
        yield Workers(
            count,
            2 * count,
            lambda task, argument: threads.submit(pool.call, task, argument),
            lambda futures: wait(futures, 1, FIRST_COMPLETED).done,  # Windows delivers Ctrl-C only between waits
            lambda future: future.result(),
        )
    finally:
        pool.close()
        threads.shutdown(cancel_futures=True)


def workers_in_this_process(sim: Simulation) -> Workers:
    """For a simulation that cannot be sent to another."""
    return Workers(1, 1, lambda *call: _Done(answer(call[0], sim, call[1])), list, lambda done: done.result)


@dataclass(eq=False)
class _Done:
    result: Any
