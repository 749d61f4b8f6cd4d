"""Lets a study put its files in order when the process is told to end."""

import contextlib
import os
import signal
import socket
import threading
from collections.abc import Iterator
from types import FrameType

from driveline_fmu.io.interrupts import TERMINATIONS

GRACE = 20.0  # s


class Terminated(KeyboardInterrupt):
    """Whatever keeps its results at Ctrl-C keeps them at this too."""


@contextlib.contextmanager
def orderly_termination() -> Iterator[None]:
    """SIGTERM unwinds the block, and then ends the process as it would have. A program's own handler stays."""
    numbers = [number for number in TERMINATIONS if signal.getsignal(number) == signal.SIG_DFL]
    if threading.current_thread() is not threading.main_thread() or not numbers:
        yield
        return
    received: list[int] = []

    def unwind(number: int, _: FrameType | None) -> None:
        received.append(number)
        if len(received) == 1:
            raise Terminated(f"The run was stopped by {signal.Signals(number).name}.")

    try:
        for number in numbers:
            signal.signal(number, unwind)
        with _deadline_after(numbers):
            yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)
        if received:
            signal.raise_signal(received[0])


@contextlib.contextmanager
def _deadline_after(numbers: list[signal.Signals]) -> Iterator[None]:
    """Python runs no handler while an FMU is stuck in native code, so a thread listens for the signals too."""
    listener, bell = socket.socketpair()
    bell.setblocking(False)
    done = threading.Event()

    def watch() -> None:
        with listener:
            while heard := listener.recv(1):
                if heard[0] in numbers and not done.wait(GRACE):
                    os._exit(128 + heard[0])

    threading.Thread(target=watch, daemon=True).start()
    previous = signal.set_wakeup_fd(bell.fileno())
    if previous != -1:  # an event loop has it
        signal.set_wakeup_fd(previous)
    try:
        yield
    finally:
        signal.set_wakeup_fd(previous)
        done.set()
        bell.close()
