"""Holds signals back until a step has ended. Raised inside a pythonfmu FMU, one is fatal and frees memory twice."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

TERMINATIONS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


@contextmanager
def deferred_interrupts() -> Iterator[list[Callable[[], object]]]:
    """The list gets the handler of a signal that has come, for the caller to run when it is safe."""
    pending: list[Callable[[], object]] = []
    numbers = [signal.SIGINT, *TERMINATIONS] if threading.current_thread() is threading.main_thread() else []
    handlers: dict[int, Any] = {n: handler for n in numbers if callable(handler := signal.getsignal(n))}
    since = 0.0

    def hold(number: int, frame: FrameType | None) -> None:
        nonlocal since
        if not pending:
            since = time.monotonic()
            pending.append(lambda: handlers[number](number, None))
        elif time.monotonic() - since > 1:  # the step is not going to end
            handlers[number](number, frame)

    for number in handlers:
        signal.signal(number, hold)
    try:
        yield pending
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if pending:
            pending.pop()()
