"""Spreads calls over this machine's cores."""

import math
import pickle
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice, repeat
from typing import Any

from driveline_fmu.errors import InputError
from driveline_fmu.runtime.head_start import cores
from driveline_fmu.runtime.simulation import Simulation
from driveline_fmu.runtime.workers.child import Failure, answers
from driveline_fmu.runtime.workers.pool import Argument, Pool, Result, Task

BATCH_SECONDS, LARGEST_BATCH = 0.2, 64  # quick calls go out together, as handing one out takes about a millisecond


@dataclass(frozen=True)
class Workers:
    count: int
    backlog: int  # batches handed out at one time, which keeps memory flat
    submit: Callable[[Any, list[Any]], Any]  # a task and a batch of its arguments, for a future
    some_done: Callable[[Any], Iterable[Any]]  # waits for at least one of those futures
    outcome: Callable[[Any], list[Any] | Failure]

    def batches(
        self, task: Task[Argument, Result], arguments: Iterable[tuple[int, Argument]]
    ) -> Iterator[dict[int, Result | Failure]]:
        """The results of numbered arguments, each batch as soon as it is done."""
        coming, waiting, running = iter(arguments), list[tuple[int, Argument]](), dict[Any, list[int]]()
        size, since, done = 1, None, 0  # from the first result on, when the workers have started
        while True:
            while len(running) < self.backlog:
                waiting += islice(coming, max(size * self.count - len(waiting), 0))
                if not waiting:
                    break
                share = math.ceil(len(waiting) / self.count)  # less towards the end, so that all finish together
                batch, waiting = dict(waiting[:share]), waiting[share:]
                running[self.submit(task, list(batch.values()))] = list(batch)
            if not running:
                return
            for future in self.some_done(list(running)):
                numbers, results = running.pop(future), self.outcome(future)
                since, done = since or time.perf_counter(), done + len(numbers)
                yield dict(zip(numbers, repeat(results) if isinstance(results, Failure) else results, strict=False))
            if since and done > self.backlog:
                calls_per_second = done / self.count / (time.perf_counter() - since)
                size = min(max(int(BATCH_SECONDS * calls_per_second), 1), LARGEST_BATCH)

    def map(self, task: Task[Argument, Result], arguments: Iterable[Argument]) -> list[Result | Failure]:
        results = dict(chain.from_iterable(map(dict.items, self.batches(task, enumerate(arguments)))))
        return [results[number] for number in sorted(results)]


@contextmanager
def local_workers(sim: Simulation, timeout: float, count: int | None = None) -> Iterator[Workers]:
    count = cores() if count is None else count
    if count < 1:
        raise InputError(f"The number of workers is {count}: it must be at least 1.")
    pool, threads = Pool(pickle.dumps(sim), timeout), ThreadPoolExecutor(count)
    try:
        yield Workers(
            count,
            2 * count,
            lambda task, batch: threads.submit(pool.call, task, batch),
            lambda futures: wait(futures, 1, FIRST_COMPLETED).done,  # Windows delivers Ctrl-C only between waits
            lambda future: future.result(),
        )
    finally:
        pool.close()
        threads.shutdown(cancel_futures=True)


def workers_in_this_process(sim: Simulation) -> Workers:
    """For a simulation that cannot be sent to another."""
    return Workers(1, 1, lambda task, batch: _Done(answers(task, [sim], batch)), list, lambda d: d.results)


@dataclass(eq=False)
class _Done:
    results: list[Any]
