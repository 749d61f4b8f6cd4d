"""Runs trials in a child process, so that a crash or a hang is a finding.

The child appends a JSON line to a journal as each test begins, for each verdict, and now and then as a sign of life.
"""

import contextlib
import faulthandler
import json
import pickle
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from driveline_fmu.cosim.libraries import unload
from driveline_fmu.cosim.master import quiet_fmus
from driveline_fmu.errors import DrivelineError
from driveline_fmu.studies.check.report import Finding
from driveline_fmu.studies.check.system_trials import Trials, Untestable
from driveline_fmu.studies.processes import cause_of_death, forbid_core_dumps, kill, spawn

_START_SECONDS = 60.0
_BEAT_SECONDS = 0.05
_LAST = "unload"


def run_in_child(trials: Trials, subject: str, scratch: Path, timeout: float) -> Iterator[Finding]:
    remaining = list(trials.TESTS)
    while remaining:
        folder = Path(tempfile.mkdtemp(dir=scratch))
        (folder / "job").write_bytes(pickle.dumps((trials, remaining, timeout)))
        (folder / "journal").touch()
        test, failed = remaining[0], False
        for event in _supervise(folder, timeout):
            if event[0] == "begin":
                test = event[1]
            elif event[0] != "beat":
                failed = failed or (event[0] == "fail" and test in trials.ESSENTIAL)
                yield Finding(subject, test.replace("_", " "), event[0], event[1])
        # After a crash, a new child takes up the tests that follow.
        remaining = [] if failed or test == _LAST else remaining[remaining.index(test) + 1 :]


def _supervise(folder: Path, timeout: float) -> Iterator[list[Any]]:
    """The child's events, and last a failure if it crashed or hung."""
    with (folder / "stderr").open("w+b") as stderr, (folder / "journal").open("rb") as journal:
        quiet = subprocess.DEVNULL
        child = spawn(__name__, folder, stdin=quiet, stdout=quiet, stderr=stderr, cwd=folder)
        deadline, unfinished, event = time.monotonic() + _START_SECONDS, b"", None
        try:
            while True:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    child.wait(_BEAT_SECONDS)
                *lines, unfinished = (unfinished + journal.read()).split(b"\n")
                for event in map(json.loads, lines):
                    yield event
                    deadline = time.monotonic() + timeout
                if child.returncode is not None:
                    break
                if time.monotonic() > deadline:
                    yield ["fail", f"The FMU hangs: no call returned for {timeout:g} s, so it was killed."]
                    return
        finally:
            kill(child)
        if child.returncode or event != ["begin", _LAST]:
            yield ["fail", f"The FMU crashed its process: {cause_of_death(child.returncode, stderr)}"]


def serve() -> None:
    """The child's main program."""
    folder = Path(sys.argv[1])
    trials, tests, timeout = pickle.loads((folder / "job").read_bytes())
    forbid_core_dumps()
    with (folder / "journal").open("a", buffering=1) as journal, quiet_fmus():
        last_event = 0.0

        def tell(*event: str) -> None:
            nonlocal last_event
            journal.write(json.dumps(event) + "\n")
            last_event = time.monotonic()
            # Ends a hung child even if its parent is gone.
            faulthandler.dump_traceback_later(min(timeout, 1e6) + _START_SECONDS, exit=True)

        def beat() -> None:
            if time.monotonic() - last_event > _BEAT_SECONDS:
                tell("beat")

        trials.beat = beat
        for test in tests:
            tell("begin", test)
            failed = False
            try:
                for status, message in getattr(trials, test)():
                    tell(status, message)
                    failed = failed or status == "fail"
            except Untestable as reason:
                tell("skip", str(reason))
            except DrivelineError as error:
                tell("fail", str(error))
                failed = True
            except Exception as error:  # not a crash of the FMU, and it must not be reported as one
                tell("fail", f"The checker could not finish this test: {type(error).__name__}: {error}")
                failed = True
            if failed and test in trials.ESSENTIAL:
                break
        tell("begin", _LAST)
        unload(folder.parent)
