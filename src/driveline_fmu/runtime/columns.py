"""Which signals a simulation follows, and which of them get rows."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

import numpy as np

from driveline_fmu.errors import InputError, suggest
from driveline_fmu.runtime.backend import Backend
from driveline_fmu.runtime.energy import loads_of
from driveline_fmu.runtime.recording import Recording


def recording_for(backend: Backend, record: Sequence[str] | str | None, solver_steps: Sequence[str]) -> Recording:
    """Every output has peaks. Those in `record` have rows, and those in `solver_steps` keep every look."""
    for name in solver_steps:
        backend.check_readable(name)
    case, in_rows = backend.case, _recorded(backend, record)
    loads = {a: b for a, b in loads_of(case.model).items() if backend.has(a) and backend.has(b)} if case.model else {}
    names = list(dict.fromkeys([*backend.outputs, *in_rows, *solver_steps, *loads, *loads.values()]))
    recording = Recording(names, in_rows, loads, case.timing.for_columns(len(names)))
    recording.kept = [recording.columns[name] for name in solver_steps]
    return recording


def _recorded(backend: Backend, asked: Sequence[str] | str | None) -> list[str]:
    """A pattern has `*` and `?`, or is the name of a part or of any variable. A duty's need not match."""
    model = backend.case.model
    stated = np.atleast_1d([] if asked is None else asked).tolist() or list(model.system.record if model else ())
    patterns, chosen = stated or (model.duty.record if model else ()), list[str]()
    for pattern in map(str, patterns):
        literal = pattern.replace("[", "[[]")
        found = [n for n in backend.outputs if fnmatchcase(n, literal) or n.startswith((f"{pattern}.", f"{pattern}["))]
        chosen += [pattern] if backend.has(pattern) else found
        if stated and not (found or backend.has(pattern) or pattern == "time"):
            raise InputError(f"record: '{pattern}' matches no signal. {suggest(pattern, backend.outputs)}")
    return list(dict.fromkeys(chosen)) if patterns else backend.outputs
