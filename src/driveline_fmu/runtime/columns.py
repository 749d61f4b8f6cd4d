"""Which signals a simulation follows, and which of them get rows."""

from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache, partial
from itertools import chain

import numpy as np

from driveline_fmu.cache import while_alike
from driveline_fmu.errors import InputError, suggest
from driveline_fmu.runtime.backend import Backend
from driveline_fmu.runtime.energy import loads_of
from driveline_fmu.runtime.needs import Needs, Noting, of_others
from driveline_fmu.runtime.recording import Recording


def recording_for(
    backend: Backend, record: Sequence[str] | str | None, solver_steps: Sequence[str], needs: Needs | None = None
) -> Recording:
    """Every output has peaks. Those in `record` have rows, and those in `solver_steps` keep every look.

    With `needs`, other outputs are followed only as far as they have been needed.
    """
    for name in solver_steps:
        backend.check_readable(name)
    case, model, in_rows = backend.case, backend.case.model, _recorded(backend, record)
    loads = {a: b for a, b in loads_of(model.layout).items() if backend.has(a) and backend.has(b)} if model else {}
    offered = _offered(backend.outputs, in_rows, tuple(solver_steps), loads)
    names, watches_steps = list(offered), True
    if needs and needs.signals and model:
        loads = {load: travel for load, travel in loads.items() if model.has_source(load)}
        names = _unique(needs.among(model.layout, offered), in_rows, solver_steps, list(loads), list(loads.values()))
        watches_steps = bool(needs.bounds or in_rows or solver_steps or loads or of_others(model.layout))
    recording = Recording(names, in_rows, loads, case.timing.for_columns(len(offered)), watches_steps=watches_steps)
    recording.kept = [recording.columns[name] for name in solver_steps]
    if needs:
        recording.course_of = partial(Noting, needs, offered, watches_steps)
    return recording


@while_alike
def _offered(
    outputs: Sequence[str], in_rows: Sequence[str], solver_steps: Sequence[str], loads: Mapping[str, str]
) -> Mapping[str, None]:
    return dict.fromkeys(chain(outputs, in_rows, solver_steps, loads, loads.values()))


def _unique(*lists: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(chain(*lists)))


def _recorded(backend: Backend, asked: Sequence[str] | str | None) -> list[str]:
    """A pattern has `*` and `?`, or is the name of a part or of any variable. A duty's need not match."""
    model = backend.case.model
    stated = np.atleast_1d([] if asked is None else asked).tolist() or list(model.system.record if model else ())
    patterns, chosen = stated or (model.duty.record if model else ()), list[str]()
    for pattern in map(str, patterns):
        found = [pattern] if backend.has(pattern) else _matching(pattern, tuple(backend.outputs))
        if stated and not (found or pattern == "time"):
            raise InputError(f"record: '{pattern}' matches no signal. {suggest(pattern, backend.outputs)}")
        chosen += found
    return _unique(chosen) if patterns else backend.outputs


@lru_cache(maxsize=256)
def _matching(pattern: str, names: tuple[str, ...]) -> list[str]:
    literal = pattern.replace("[", "[[]")
    return [name for name in names if fnmatchcase(name, literal) or name.startswith((f"{pattern}.", f"{pattern}["))]
