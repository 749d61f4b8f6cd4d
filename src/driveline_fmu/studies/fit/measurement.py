"""A log, sorted into what drives the system and what the system is to match."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from driveline_fmu.errors import InputError, suggest
from driveline_fmu.fmi.master.structure import FmuSystem
from driveline_fmu.fmi.master.variables import declared, is_numeric
from driveline_fmu.io.input_curve import InputCurve
from driveline_fmu.io.results import Floats
from driveline_fmu.io.tables import read_log
from driveline_fmu.modelling.line_end import is_sent
from driveline_fmu.system.layout import Layout
from driveline_fmu.units import to_si
from driveline_fmu.vehicle.roles import is_vehicle

Flags = NDArray[np.bool_]

CONTROLS = ("throttle", "brake", "clutch", "gear", "steering")
FEWEST_ROWS = 10


@dataclass(frozen=True)
class Channel:
    """A variable that a log may have a column for."""

    unit: str
    continuous: bool
    is_input: bool = False


@dataclass(frozen=True)
class Log:
    path: Path
    columns: dict[str, Floats]  # `time`, the controls by their short names, and the channels
    channels: dict[str, Channel]
    warnings: list[str]
    read: dict[str, Flags]  # for a column that was filled in between its readings, which rows those are

    @property
    def controls(self) -> list[str]:
        return [name for name in CONTROLS if name in self.columns]

    @property
    def inputs(self) -> list[str]:
        return [name for name in self.columns if name in self.channels and self.channels[name].is_input]

    def curves(self, start: float) -> dict[str, InputCurve]:
        """Of the inputs, for a system whose time begins at `start`."""
        times = tuple((start + self.columns["time"]).tolist())
        return {
            name: InputCurve(
                times, tuple(self.columns[name].tolist()), not self.channels[name].continuous, str(self.path)
            )
            for name in self.inputs
        }


@dataclass(frozen=True)
class Measurement:
    """The signals to match."""

    time: Floats
    names: list[str]
    values: Floats  # a row for each signal
    least_noise: Floats  # as the user has stated it, or 0
    read: Flags  # like `values`: which of them are readings, and not filled in between

    def as_read(self, residuals: Floats) -> Floats:
        """Of the first rows. Between its readings a slow channel says nothing, so its residuals run straight there."""
        time = self.time[: residuals.shape[1]]
        for signal, read in zip(residuals, self.read[:, : len(time)], strict=True):
            if not read.all():
                signal[:] = np.interp(time, time[read], signal[read]) if read.any() else 0
        return residuals

    @cached_property
    def spread(self) -> Floats:
        """A typical size of each signal's changes."""
        return np.where(np.ptp(self.values, axis=1) > 0, self.values.std(axis=1), np.abs(self.values[:, 0]) + 1e-9)

    @cached_property
    def noise(self) -> Floats:
        """The standard deviation of each signal's white noise, from differences that a smooth signal hardly has."""
        readings = (signal[read] for signal, read in zip(self.values, self.read, strict=True))
        roughness = np.array([np.median(np.abs(np.diff(found, 4))) if len(found) > 4 else 0 for found in readings])
        return np.asarray(np.maximum(roughness / (0.6745 * np.sqrt(70)), self.least_noise))


def own_channels(layout: Layout) -> dict[str, Channel]:
    """The outputs, and the free inputs of a system that has no driver to work it."""
    inputs = [name for name, v in layout.settable.items() if v.causality == "input" and ".receive." not in name]
    free = set() if is_vehicle(layout.declared) else set(inputs) - layout.signals.keys()
    return {
        name: Channel(variable.unit, variable.type == "Real" and not variable.discrete, name in free)
        for name, variable in layout.variables.items()
        if (variable.causality == "output" and not is_sent(name)) or name in free
    }


def system_channels(system: FmuSystem) -> dict[str, Channel]:
    """The outputs, and the inputs that nothing drives."""
    driven = {(wire.target, wire.target_variable) for wire in system.connections}
    channels = dict.fromkeys(system.taps, Channel("", True))
    for component in system.components:
        for name, variable in component.variables.items():
            free = variable.causality == "input" and (component.name, name) not in driven
            if (free or variable.causality == "output") and is_numeric(variable):
                unit, continuous = declared(variable, "unit") or "", variable.variability == "continuous"
                channels[f"{component.name}.{name}"] = Channel(unit, continuous, free)
    return channels


def load_log(path: str | Path, mapping: Mapping[str, str], channels: dict[str, Channel]) -> Log:
    table = read_log(path, mapping, {name: channel.unit or "1" for name, channel in channels.items()})
    return Log(table.path, table.columns, channels, table.warnings, table.read)


def measurement(log: Log, chosen: Mapping[str, Any] | Iterable[str] | None, duration: float) -> Measurement:
    """`chosen` names signals, with or without their noise. By default they are all that change continuously."""
    rows = log.columns["time"] <= duration * (1 + 1e-12)
    if rows.sum() < FEWEST_ROWS:
        raise InputError(f"{log.path} has {rows.sum()} rows up to {duration:g} s. A fit needs at least {FEWEST_ROWS}.")
    measured = [name for name in log.columns if name in log.channels and name not in log.inputs]
    if not chosen:
        chosen = [name for name in measured if log.channels[name].continuous and np.ptp(log.columns[name][rows])]
    noises = dict(chosen) if isinstance(chosen, Mapping) else dict.fromkeys(chosen)
    if not noises:
        raise InputError(
            f"{log.path} has no signal to fit: none of its columns is an output that changes. Name columns as in "
            'results.csv, or map them, as in --map "chassis.speed=vCar [km/h]". ' + " ".join(log.warnings)
        )
    least = []
    for name, raw in noises.items():
        if name not in measured:
            raise InputError(f"--signal {name}: {log.path} has no such signal. {suggest(name, measured)}")
        least.append(0.0 if raw is None else to_si(raw, log.channels[name].unit or "1", f"The noise of {name}"))
        if least[-1] < 0:
            raise InputError(f"The noise of {name} is {raw}: it must be at least 0.")
    values = np.array([log.columns[name][rows] for name in noises])
    read = np.array([log.read.get(name, rows)[rows] for name in noises])
    return Measurement(log.columns["time"][rows], list(noises), values, np.array(least), read)
