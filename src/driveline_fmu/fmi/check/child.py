"""Runs trials in a child process, so that a crash or a hang is a finding."""

from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from driveline_fmu.errors import DrivelineError
from driveline_fmu.fmi.check.report import Finding
from driveline_fmu.fmi.check.system_trials import Trials, Untestable
from driveline_fmu.fmi.master.libraries import unload
from driveline_fmu.fmi.master.master import quiet_fmus
from driveline_fmu.runtime.processes import Child, Ended, Hung, beat, tell

_LAST = "unload"


def run_in_child(trials: Trials, subject: str, scratch: Path, timeout: float) -> Iterator[Finding]:
    """The FMUs are unpacked below `scratch`."""
    remaining = list(trials.TESTS)
    while remaining:
        test, failed = remaining[0], False
        for kind, text in _events((trials, remaining, scratch), timeout):
            if kind == "begin":
                test = text
            else:
                failed = failed or (kind == "fail" and test in trials.ESSENTIAL)
                yield Finding(subject, test.replace("_", " "), kind, text)
        # After a crash, a new child takes up the tests that follow.
        remaining = [] if failed or test == _LAST else remaining[remaining.index(test) + 1 :]


def _events(job: Any, timeout: float) -> Iterator[tuple[Any, str]]:
    """The beginning of each test and its verdicts, and last a failure if the child crashed or hung."""
    event = None
    with closing(Child(f"{__name__}:{_try_all.__name__}", moves=True)) as child:
        child.send(job)
        try:
            while True:
                yield (event := child.receive(timeout))
        except Hung:
            yield "fail", f"The FMU hangs: no call returned for {timeout:g} s, so it was killed."
        except Ended as end:
            if end.code or event != ("begin", _LAST):
                yield "fail", f"The FMU crashed its process: {end}"


def _try_all(receive: Callable[[], Any], _: Path) -> None:
    trials, tests, scratch = receive()
    trials.beat = beat
    with quiet_fmus():
        for test in tests:
            tell(("begin", test))
            failed = False
            for status, message in _verdicts(trials, test):
                tell((status, message))
                failed = failed or status == "fail"
            if failed and test in trials.ESSENTIAL:
                break
        tell(("begin", _LAST))
        unload(scratch)


def _verdicts(trials: Trials, test: str) -> Iterator[tuple[str, str]]:
    try:
        yield from getattr(trials, test)()
    except Untestable as reason:
        yield "skip", str(reason)
    except DrivelineError as error:
        yield "fail", str(error)
    except Exception as error:  # not a crash of the FMU, and it must not be reported as one
        yield "fail", f"The checker could not finish this test: {type(error).__name__}: {error}"
