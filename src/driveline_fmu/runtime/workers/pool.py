"""Child processes that each open a simulation once, and are replaced when they crash or hang."""

import contextlib
import threading
import weakref
from collections.abc import Callable, Generator, Sequence
from typing import Any, TypeVar

from driveline_fmu.errors import DrivelineError, InputError
from driveline_fmu.runtime.head_start import new_worker
from driveline_fmu.runtime.processes import Ended, Hung
from driveline_fmu.runtime.simulation import Simulation
from driveline_fmu.runtime.workers.child import Failure
from driveline_fmu.units import to_si
from driveline_fmu.version import __version__

Argument = TypeVar("Argument")
Result = TypeVar("Result")
Task = Callable[[Simulation, Argument], Generator[None, None, Result]]  # see `answers`; at the top of a module

PATIENCE = 30.0  # s without progress after which a simulation counts as hung
_MOST_CALLS = 2000  # of one process, since FMUs leak; pythonfmu does at every instance


def seconds_of_patience(timeout: float | str) -> float:
    seconds = to_si(timeout, "s", "The timeout")
    if seconds <= 0:
        raise InputError(f"The timeout is {seconds:g} s: it must be above 0.")
    return seconds


class _Worker:
    def __init__(self, shipment: bytes) -> None:
        self.process, self.calls, self._unsent = new_worker(), 0, [shipment]

    def close(self) -> None:
        self.process.close()

    def call(self, task: Any, arguments: Sequence[Any], timeout: float) -> Any:
        for message in (*self._unsent, (task, arguments)):
            self.process.send(message)
        self.calls, self._unsent = self.calls + len(arguments), []
        return self.process.receive(timeout)


class Pool:
    """Has a process for each thread that calls it at one time. A copy on another machine starts its own.

    The `shipment` is a pickled simulation, which needs none of this machine's files and no compiler.
    """

    def __init__(self, shipment: bytes, timeout: float, version: str = __version__) -> None:
        if version != __version__:
            raise DrivelineError(f"A worker has driveline-fmu {__version__}. Install {version} on them all.")
        self._shipment, self._timeout = shipment, timeout
        self._idle, self._busy, self._lock = list[_Worker](), set[_Worker](), threading.Lock()
        self.close = weakref.finalize(self, _close, self._idle, self._busy, self._lock)

    def __reduce__(self) -> tuple[Any, ...]:
        return Pool, (self._shipment, self._timeout, __version__)

    def call(self, task: Task[Argument, Result], arguments: Sequence[Argument]) -> list[Result | Failure]:
        """Where a batch fails, its calls are made one by one.

        A crash gets a second try in a new process, since an earlier call or the system may have caused it.
        """
        if len(arguments) > 1:
            with contextlib.suppress(Hung, Ended):
                return self._tried(task, arguments)
            return [result for argument in arguments for result in self.call(task, [argument])]
        try:
            with contextlib.suppress(Ended):
                return self._tried(task, arguments)
            return self._tried(task, arguments, fresh=True)
        except Hung:
            hung = f"The simulation hung: it did not advance for {self._timeout:g} s."
            return [Failure(f"{hung} If it is only slow, raise --timeout.")]
        except Ended as end:
            return [Failure(f"The simulation crashed its process: {end}")]

    def _tried(self, task: Any, arguments: Sequence[Any], *, fresh: bool = False) -> list[Any]:
        with self._lock:
            if not self.close.alive:
                return [Failure("The study has ended.")] * len(arguments)
            child = self._idle.pop() if self._idle and not fresh else _Worker(self._shipment)
            self._busy.add(child)
        reusable = False
        try:
            results: list[Any] = child.call(task, arguments, self._timeout)
            reusable = child.calls < _MOST_CALLS
            return results
        finally:
            with self._lock:
                self._busy.remove(child)
                (self._idle.append if reusable and self.close.alive else _Worker.close)(child)


def _close(idle: list[_Worker], busy: set[_Worker], lock: threading.Lock) -> None:
    with lock:
        for child in idle:
            child.close()
        for child in busy:  # its caller closes it
            child.process.kill()
