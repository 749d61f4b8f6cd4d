"""The process that simulates. It reads a shipment and then calls, as pickles, and answers each call."""

import contextlib
import faulthandler
import os
import pickle
import queue
import shutil
import signal
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from driveline_fmu.cosim.master import Outcome, Signal
from driveline_fmu.errors import DrivelineError
from driveline_fmu.studies.experiment import Case, Experiment
from driveline_fmu.studies.processes import forbid_core_dumps
from driveline_fmu.studies.recording import MemoryRecorder
from driveline_fmu.studies.results import Results

BEAT = "beat"
BEAT_SECONDS = 0.1
_answers: IO[bytes]


@dataclass(frozen=True)
class Failure:
    """What a call gives in place of its result."""

    reason: str


def simulate(
    experiment: Experiment, case: Case, record: Sequence[str], inputs: Mapping[str, Signal] | None = None
) -> tuple[Results, Outcome]:
    """For use in a task. It tells the parent now and then that the simulation still advances."""
    recorder, last_beat = MemoryRecorder(record), time.monotonic()

    def on_row(now: float, values: Sequence[float]) -> None:
        nonlocal last_beat
        recorder.add(now, values)
        if time.monotonic() - last_beat > BEAT_SECONDS:
            _send(BEAT)
            last_beat = time.monotonic()

    outcome = experiment.simulate(case, on_row, record, inputs)
    return recorder.results(), outcome


def serve() -> None:
    global _answers
    folder, calls = Path(sys.argv[1]), queue.SimpleQueue[Any]()
    # The pipes move aside, since an FMU may print.
    orders, _answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    faulthandler.disable()
    forbid_core_dumps()
    threading.Thread(target=_listen, args=(orders, calls, folder), daemon=True).start()
    with calls.get().opened(folder) as experiment:
        while True:
            task, argument = calls.get()
            _send(BEAT)
            try:
                answer = task(experiment, argument)
            except DrivelineError as error:
                answer = Failure(str(error))
            except Exception as error:  # whatever a case's numbers lead to, the other cases go on
                answer = Failure(f"{type(error).__name__}: {error}")
            _send(answer)


def _listen(orders: IO[bytes], calls: "queue.SimpleQueue[Any]", folder: Path) -> None:
    """Ends the process when the parent has gone, even if an FMU hangs."""
    try:
        while True:
            calls.put(pickle.load(orders))
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        os._exit(1)


def _send(message: Any) -> None:
    with contextlib.suppress(OSError):  # the listener deals with a parent that has gone
        _answers.write(pickle.dumps(message))
        _answers.flush()
