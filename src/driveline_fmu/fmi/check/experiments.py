"""The experiments that an FMU brings along: its default one, and those laid out as FMI-LS-REF describes."""

import csv
import math
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from driveline_fmu.errors import InputError, suggest
from driveline_fmu.fmi.master.archive import ArchiveMember, Element, tag
from driveline_fmu.fmi.master.arrays import spread
from driveline_fmu.fmi.master.bindings import read_parameter_set
from driveline_fmu.fmi.master.connectors import Connector, deliver
from driveline_fmu.fmi.master.fmu_reader import default_experiment
from driveline_fmu.fmi.master.master import Signal
from driveline_fmu.fmi.master.structure import Fmu, FmuVariable, Value
from driveline_fmu.fmi.master.variables import can_follow, checked, declared, family, is_numeric

MANIFEST = "extra/org.fmi-standard.fmi-ls-ref/fmi-ls-manifest.xml"
DEFAULT_DURATION, DEFAULT_STEPS = 1.0, 500
_MEDIA_TYPES = {"Parameters": "application/x-ssp-parameter-set", "Stimuli": "text/csv", "References": "text/csv"}
_TRUTHS = {"true": "1", "false": "0"}


@dataclass(frozen=True)
class Series:
    times: list[float]
    columns: dict[str, list[float]]
    unknown: list[str]
    """Columns that name no variable of the FMU."""


@dataclass(frozen=True)
class ReferenceExperiment:
    name: str
    start: float
    stop: float
    step: float
    values: dict[str, Value]
    stimuli: dict[str, Signal] = field(default_factory=dict)
    references: Series | None = None
    tolerance: float = 0.0


class Unreadable(InputError):
    """An experiment that the standard allows, but that cannot be replayed here."""


def own_experiment(component: Fmu) -> ReferenceExperiment:
    start = default_experiment(component, "startTime") or 0.0
    stop = default_experiment(component, "stopTime")
    step = default_experiment(component, "stepSize")
    step = step or float(component.description.coSimulation.fixedInternalStepSize or 0)
    if stop is None or stop <= start:
        stop = start + max(DEFAULT_DURATION, 10 * step)
    return ReferenceExperiment(
        "the default experiment", start, stop, step or (stop - start) / DEFAULT_STEPS, component.values
    )


def excited(component: Fmu, experiment: ReferenceExperiment) -> Iterator[ReferenceExperiment]:
    """With a gentle wave on each continuous input, since an FMU at rest shows nothing of its state.

    The wave goes round the start value, then only above it, then only below: not every FMU declares its bounds.
    """
    inputs = [v for v in component.variables.values() if v.causality == "input" and _is_continuous(v) and is_numeric(v)]
    for side in (0, 1, -1) if inputs else ():
        yield replace(experiment, stimuli={v.name: _wave(v, experiment, index, side) for index, v in enumerate(inputs)})


def _wave(variable: FmuVariable, experiment: ReferenceExperiment, index: int, side: int) -> Signal:
    middle = float(experiment.values.get(variable.name, variable.start or 0))
    low, high = float(declared(variable, "min") or "-inf"), float(declared(variable, "max") or "inf")
    size = 0.1 * min(abs(middle) or float(declared(variable, "nominal") or 1), high - low)
    rate = (5 + index % 7) / (experiment.stop - experiment.start)

    def at(time: float) -> float:
        swing = math.sin(rate * (time - experiment.start))
        return min(max(middle + size * (side * abs(swing) if side else swing), low), high)

    return at


def _is_continuous(variable: FmuVariable) -> bool:
    return family(variable.type) == "Real" and variable.variability == "continuous"


def bundled_experiments(component: Fmu) -> list[ReferenceExperiment | InputError]:
    """Each experiment in the FMU, or why it cannot be had."""
    manifest = ArchiveMember(component.folder, component.folder, component.path.name) / MANIFEST
    if not manifest.path.is_file():
        return []
    try:
        related = list(manifest.xml().iterfind("{*}Related"))
    except InputError as error:
        return [error]
    roles = [(element, element.get("role", "").partition("/")[0]) for element in related]
    # With no experiment file, a result is the default experiment's, as in the Reference FMUs.
    wanted = "experiment" if any(role == "experiment" for _, role in roles) else "result"
    found: list[ReferenceExperiment | InputError] = []
    for element in (element for element, role in roles if role == wanted):
        try:
            file = _listed_file(element, manifest, wanted)
            if wanted == "result":
                found.append(_from_result(component, file))
                continue
            setups = [setup for setup in file.xml() if tag(setup) in ("Experiment", "TransientExperiment")]
        except InputError as error:
            found.append(error)
            continue
        for setup in setups:
            try:
                found.append(_from_setup(component, setup, file))
            except InputError as error:
                found.append(error)
    return found


def _listed_file(element: Element, manifest: ArchiveMember, role: str) -> ArchiveMember:
    where, media_type = manifest.at(element), element.get("type", "")
    if media_type and not media_type.endswith("csv" if role == "result" else "-experiments"):
        raise Unreadable(f"{where}: files of type {media_type} are not supported.")
    try:
        return manifest.resolve(manifest.attribute(element, "source"), where)
    except InputError as error:  # the standard lets a listed file be absent
        raise Unreadable(str(error)) from error


def _from_result(component: Fmu, file: ArchiveMember) -> ReferenceExperiment:
    inputs = replace(file, path=file.path.with_name(file.path.name.replace("_out.csv", "_in.csv")))
    stimuli = _stimuli(component, inputs) if inputs != file and inputs.path.is_file() else {}
    references = _read_series(component, file)
    own = own_experiment(component)
    step = _step(component, references, own)
    return ReferenceExperiment(file.path.name, own.start, references.times[-1], step, {}, stimuli, references)


def _step(component: Fmu, references: Series | None, own: ReferenceExperiment) -> float:
    if default_experiment(component, "stepSize") or references is None or len(set(references.times)) < 2:
        return own.step
    return (references.times[-1] - references.times[0]) / (len(set(references.times)) - 1)


def _from_setup(component: Fmu, setup: Element, file: ArchiveMember) -> ReferenceExperiment:
    values: dict[str, Value] = {}
    stimuli: dict[str, Signal] = {}
    references = None
    for part in (part for part in setup if tag(part) in _MEDIA_TYPES):
        if part.get("type", _MEDIA_TYPES[tag(part)]) != _MEDIA_TYPES[tag(part)]:
            raise Unreadable(f"{file.at(part)}: files of type {part.get('type')} are not supported.")
        source = file.resolve(file.attribute(part, "source"), file.at(part))
        if tag(part) == "Parameters":
            values |= _parameters(component, source)
        elif tag(part) == "Stimuli":
            stimuli |= _stimuli(component, source)
        else:
            references = _read_series(component, source)
    own = own_experiment(component)
    return ReferenceExperiment(
        f"'{setup.get('name', file.path.name)}'",
        file.number(setup, "startTime", own.start),
        file.number(setup, "stopTime", references.times[-1] if references else own.stop),
        file.number(setup, "stepSize", _step(component, references, own)),
        values,
        stimuli,
        references,
        file.number(setup, "tolerance", 0.0),
    )


def _parameters(component: Fmu, file: ArchiveMember) -> dict[str, Value]:
    values = {}
    for setting in read_parameter_set(file.xml(), file, {}):
        elements = component.elements(setting.name) if setting.name in component.variables else []
        singles = spread(setting.texts, elements, f"{setting.where}: {setting.name}") if elements else {}
        for single in [replace(setting, name=name, texts=(text,)) for name, text in singles.items()] or [setting]:
            if variable := component.variables.get(single.name):
                for _, value in deliver(single, Connector(single.name, "parameter", None, component, variable)):
                    values[single.name] = checked(variable, value, f"{single.where}: {single.name}")
    return values


def _stimuli(component: Fmu, file: ArchiveMember) -> dict[str, Signal]:
    series = _read_series(component, file)
    inputs = [name for name, v in component.variables.items() if v.causality == "input" or can_follow(v)]
    for name in (name for name in (*series.unknown, *series.columns) if name not in inputs):
        raise InputError(f"{file}: the column '{name}' is not an input. {suggest(name, inputs)}")
    return {
        name: interpolation(series.times, column, _is_continuous(component.variables[name]))
        for name, column in series.columns.items()
    }


def interpolation(times: list[float], values: list[float], linear: bool) -> Signal:
    """Linear or held between rows. Where a time stands twice, the later row counts."""

    def at(time: float) -> float:
        row = max(bisect_right(times, time + 1e-12 * abs(time)) - 1, 0)
        if not linear or row + 1 == len(times) or time <= times[row]:
            return values[row]
        return values[row] + (values[row + 1] - values[row]) * (time - times[row]) / (times[row + 1] - times[row])

    return at


def _read_series(component: Fmu, file: ArchiveMember) -> Series:
    try:
        with file.path.open(newline="", encoding="utf-8-sig", errors="replace") as stream:
            rows = [(line, row) for line, row in enumerate(csv.reader(stream, skipinitialspace=True), 1) if row]
    except csv.Error as error:
        raise InputError(f"{file} is not CSV: {error}.") from error
    if len(rows) < 2:
        raise InputError(f"{file} needs a header and at least one row.")
    header = [name.strip() for name in rows[0][1]]
    known = {i: name for i, name in enumerate(header) if i and name in component.variables}
    # The cell of an array holds all of its elements.
    numeric = {i: [n] if is_numeric(component.variables[n]) else component.elements(n) for i, n in known.items()}
    columns: dict[str, list[float]] = {name: [] for names in numeric.values() for name in names}
    series = Series([], columns, [name for name in header[1:] if name not in known.values()])
    for line, row in rows[1:]:
        if len(row) != len(header):
            raise InputError(f"{file}, line {line}: {len(row)} values, but {len(header)} columns.")
        try:
            time = float(row[0])
            for index, names in numeric.items():
                cells = spread(row[index], names, f"{file}, line {line}: {header[index]}") if names else {}
                for name, cell in cells.items():
                    text = _TRUTHS.get(cell.lower(), cell)
                    is_whole = family(component.variables[name].type) == "Integer" and text.lstrip("+-").isdecimal()
                    columns[name].append(int(text) if is_whole else float(text))
        except ValueError as error:
            raise InputError(f"{file}, line {line}: {error}.") from error
        if not math.isfinite(time) or (series.times and time < series.times[-1]):
            raise InputError(f"{file}, line {line}: the time {row[0]} must be finite and not before the last one.")
        series.times.append(time)
    return series
