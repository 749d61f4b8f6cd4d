"""The signals that `orders` and `loads` work on: from a log, from results, or from a simulation's own steps."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from driveline_fmu.errors import InputError
from driveline_fmu.io.results import Floats, Peak, Results
from driveline_fmu.io.tables import read_signals, split_header
from driveline_fmu.runtime.simulation import Simulation
from driveline_fmu.studies.run import read_peaks
from driveline_fmu.system.builder import SystemSource

SignalSource = SystemSource | Results
_SYSTEMS = (".toml", ".ssp", ".ssd", ".fmu")
_TYPESET = str.maketrans(".23", "·²³")


@dataclass(frozen=True, eq=False)
class Signals:
    title: str
    names: list[str]
    time: Floats
    values: dict[str, Floats]  # of the `names` and the `speeds`
    units: dict[str, str]  # empty where none is known
    speeds: dict[str, str]  # for each name, that of the speed by which it turns, if one is known
    warnings: list[str] = field(default_factory=list)
    is_sampled: bool = True  # or else the times are a solver's steps
    is_from_rows: bool = False  # that a run wrote
    peaks: dict[str, Peak] = field(default_factory=dict)  # that the run saw, also between those rows


def typeset(unit: str) -> str:
    return "" if unit == "1" else unit.translate(_TYPESET)


def signals_of(
    source: SignalSource, signals: str | Sequence[str], reference: str | None, as_for_run: Mapping[str, Any]
) -> Signals:
    names = list(dict.fromkeys([signals] if isinstance(signals, str) else signals))
    if not names:
        raise InputError("Name a signal with --signal.")
    path = Path(source) if isinstance(source, str | Path) else None
    is_folder = bool(path and (path / "results.csv").is_file())
    is_log = bool(path and path.suffix and path.suffix.lower() not in _SYSTEMS and not path.is_dir())
    if not (is_folder or is_log or isinstance(source, Results)):
        return _checked(_simulated(source, names, reference, as_for_run))
    for option in (name for name, value in as_for_run.items() if value and not (is_log and name == "columns")):
        raise InputError(f"{source} is no system that could be run, so `{option}` has no effect. Leave it out.")
    if path and is_log:
        return _checked(_logged(path, names, reference, as_for_run.get("columns") or {}))
    results = source if isinstance(source, Results) else Results.read(path or "")
    speeds = _speeds(names, reference, results.__contains__, {})
    found = _taken(results, path.resolve().name if path else "the results", names, speeds)
    known = read_peaks(path) if path else {}
    units = {name: known[name][0] if name in known else "" for name in found.values}
    peaks = {name: known[name][1] for name in names if name in known}
    return _checked(replace(found, units=units, is_from_rows=True, peaks=peaks))


def _logged(path: Path, names: list[str], reference: str | None, columns: Mapping[str, str]) -> Signals:
    table, units = read_signals(path, names, reference, columns)
    names, values = [split_header(name)[0] for name in names], dict(table.columns)
    speeds = dict.fromkeys(names, split_header(reference)[0]) if reference else {}
    return Signals(path.name, names, values.pop("time"), values, units, speeds, table.warnings)


def _taken(results: Results, title: str, names: list[str], speeds: dict[str, str]) -> Signals:
    values = {name: results[name] for name in dict.fromkeys([*names, *speeds.values()])}
    return Signals(title, names, results["time"], values, dict.fromkeys(values, ""), speeds)


def _speeds(
    names: list[str], reference: str | None, exists: Callable[[str], bool], ends: Mapping[str, Sequence[str]]
) -> dict[str, str]:
    """With no `reference`, the speed of each signal's own part, or at one of the `ends` of its shaft."""
    found = {}
    for name in names:
        owner = name.rpartition(".")[0]
        own = (f"{each}.speed" for each in (owner, f"{owner}.a", *ends.get(owner, ())))
        if speed := reference or next(filter(exists, own), None):
            found[name] = speed
    return found


def _simulated(source: Any, names: list[str], reference: str | None, as_for_run: Mapping[str, Any]) -> Signals:
    with Simulation(source, **as_for_run) as sim:
        case = sim.case
        speeds = _speeds(names, reference, sim.backend.has, case.model.layout.between if case.model else {})
        if reference and case.unit(reference) not in ("rad/s", ""):
            raise InputError(f"--reference {reference} is in {case.unit(reference)}. Name a shaft's speed, in rad/s.")
        speeds = {name: speed for name, speed in speeds.items() if reference or case.unit(speed) == "rad/s"}
        found = _taken(sim.solver_steps(list(dict.fromkeys([*names, *speeds.values()]))), case.title, names, speeds)
        units = {name: case.unit(name) for name in found.values}
        return replace(found, units=units, warnings=[*sim.subject.warnings, *sim.warnings], is_sampled=False)


def _checked(found: Signals) -> Signals:
    for name, values in found.values.items():
        if not np.isfinite(values).all():
            time = found.time[np.isfinite(values).argmin()]
            raise InputError(f"{name} has no finite value at {time:g} s in {found.title}.")
    if len(found.time) < 2:
        raise InputError(f"{found.title} has fewer than two rows.")
    return found
