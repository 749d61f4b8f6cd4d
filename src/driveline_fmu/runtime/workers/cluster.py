"""Spreads calls over a Dask cluster."""

import pickle
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import Any

from driveline_fmu.errors import DrivelineError, InputError, missing_extra
from driveline_fmu.runtime.simulation import Simulation
from driveline_fmu.runtime.workers.child import Failure
from driveline_fmu.runtime.workers.local import Workers
from driveline_fmu.runtime.workers.pool import Pool
from driveline_fmu.version import __version__

_CONNECT_SECONDS, _WORKER_SECONDS = 10, 120


@contextmanager
def cluster_workers(sim: Simulation, timeout: float, address: str) -> Iterator[Workers]:
    try:
        import distributed
    except ImportError:
        raise missing_extra("cluster", "A Dask scheduler") from None
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at '{address}': {error}") from None

    def outcome(future: Any) -> Any:
        try:
            return future.result()
        except distributed.KilledWorker:
            return Failure("Every Dask worker that tried this simulation died.")

    def some_done(futures: list[Any]) -> Any:
        return distributed.wait(futures, return_when="FIRST_COMPLETED").done

    try:
        # As a task's result, the pool reaches each worker once, outlives any of them, and goes when the client does.
        pool = client.submit(Pool, pickle.dumps(sim), timeout, __version__, pure=False)
        try:
            client.wait_for_workers(1, timeout=_WORKER_SECONDS)
            distributed.wait(pool)
        except TimeoutError:
            raise DrivelineError(f"The scheduler at {address} has no workers. Start `dask worker {address}`.") from None
        if refusal := pool.exception():
            raise DrivelineError(f"A Dask worker cannot take the sweep. Each needs driveline-fmu installed. {refusal}")
        threads = sum(client.nthreads().values())
        yield Workers(
            threads,
            4 * threads + 32,  # with room for workers that join later
            lambda task, batch: client.submit(Pool.call, pool, task, tuple(batch), pure=False),
            some_done,
            outcome,
        )
    except (CancelledError, distributed.comm.CommClosedError, distributed.client.ClosedClientError) as error:
        raise DrivelineError(f"Lost the scheduler at {address}. Run the same command again to resume.") from error
    finally:
        client.close()
