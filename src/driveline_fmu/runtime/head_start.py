"""Workers that a command starts before all else, as their imports take as long as a hundred short cases."""

import os
import pkgutil
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from driveline_fmu.runtime.processes import Child

_WORK = "driveline_fmu.runtime.workers.child:work"
_MOST_AHEAD = 4  # a study may turn out to need few
_ahead: list[tuple[object, Child]] = []


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def head_start(workers: int | None, tasks: str) -> Iterator[None]:
    """For so many workers, or for one on each core. `tasks` names the module that they will need.

    On Linux they are copies of this process, once it has that module. Elsewhere they import it while we do.
    """
    count = min(cores() if workers is None else workers, _MOST_AHEAD)
    is_fresh = threading.active_count() == 1 and "driveline_fmu.runtime.simulation" not in sys.modules
    if forks := sys.platform == "linux" and is_fresh:
        for name in (_WORK, tasks):
            pkgutil.resolve_name(name)
    try:
        _ahead.extend((_inherited(), Child(_WORK, forks=forks, imports=[tasks])) for _ in range(count))
        yield
    finally:
        while _ahead:
            _ahead.pop()[1].close()


def new_worker() -> Child:
    with suppress(IndexError):
        inherited, child = _ahead.pop()
        if inherited == _inherited():
            return child
        child.close()
    return Child(_WORK)


def _inherited() -> object:
    """What a user's controller or part may have changed since."""
    return list(sys.path), dict(os.environ), Path.cwd()
