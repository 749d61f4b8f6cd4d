"""What the two back ends with one solver share: the system's variables, and the lines that inputs follow."""

import math
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from driveline_fmu.compiler.instance import INPUTS_SINCE, START, Port
from driveline_fmu.compiler.program import Program
from driveline_fmu.compiler.python_kernels import ports
from driveline_fmu.compiler.topology import Table
from driveline_fmu.errors import InputError, SimulationError, suggest
from driveline_fmu.fmi.export.connection import Connection
from driveline_fmu.fmi.package.one_piece import OnePiece
from driveline_fmu.io.results import Floats
from driveline_fmu.runtime.backend import Backend, Case
from driveline_fmu.runtime.recording import SAME_TIME, Recording

LEG_END, LEG_UNTIL, LEG_SINCE, LEG_VALUES = range(4)  # the columns of a leg; the values' slopes follow them


@dataclass(frozen=True)
class Slots:
    """What is where in a program's memory."""

    ports: Mapping[str, Port]
    settings: Mapping[str, int]  # which a build fills in
    slopes: Mapping[str, int]  # of the ramped inputs
    tables: Mapping[str, tuple[int, tuple[float, ...]]]  # each with its default cells
    default_table: Table  # of times
    of_the_start: Mapping[str, int]  # what has been worked out there

    @classmethod
    def of(cls, program: Program) -> "Slots":
        return cls(
            {port.name: port for port in ports(program)},
            program.settings,
            {n.removeprefix("slope."): slot for n, slot in program.slots.items() if n.startswith("slope.")},
            {name: (program.slots[name], cells) for name, cells in program.tables.items()},
            program.default_table,
            {name: slot for name, slot in program.slots.items() if name.startswith("start.")},
        )

    @cached_property
    def of_values(self) -> dict[str, int]:
        """Those that a start value may be given for."""
        return {name: port.slot for name, port in self.ports.items()} | dict(self.settings)

    @cached_property
    def by_name(self) -> dict[str, int]:
        return self.of_values | dict(self.of_the_start)

    @cached_property
    def built(self) -> dict[str, int]:
        """Where a parameter's value is kept as it was at the build."""
        return {name.removeprefix("built."): slot for name, slot in self.settings.items() if name.startswith("built.")}

    @cached_property
    def defaults(self) -> Floats:
        memory = np.zeros(max(self.of_values.values()) + 1)
        memory[[port.slot for port in self.ports.values()]] = [port.default for port in self.ports.values()]
        return memory

    @cached_property
    def outputs(self) -> list[str]:
        return [name for name, port in self.ports.items() if port.causality == "output"]


class OnePieceBackend(Backend):
    form = "in one piece"
    memory: Any  # of floats

    def __init__(self, case: Case, outputs: list[str], whole: OnePiece, slots: Slots) -> None:
        super().__init__(case, outputs)
        self.whole, self.slots, self._warnings = whole, slots, list[str]()
        # The connectors of a package that it was made from stay in use.
        self._taps, self._feeds = (case.package.taps, case.package.feeds) if case.package else ({}, {})
        fed = [(link, curve) for name, curve in case.inputs.items() for link in self._links(name)]
        self._curves = [
            replace(curve, is_target=bool(case.model and case.model.layout.variables[link.target_variable].is_target))
            if (link.factor, link.offset) == (1, 0)
            else replace(curve, values=tuple(map(link.carry, curve.values)))
            for link, curve in fed
        ]
        self._fed = [link.target_variable for link, _ in fed]
        self._corners = np.array(sorted({time for curve in self._curves for time in curve.times}))
        firsts = {name: curve(case.timing.start) for name, curve in zip(self._fed, self._curves, strict=True)}
        self.values = {**whole.values, **firsts}

    @property
    def warnings(self) -> list[str]:
        return self._warnings

    @property
    def feed_slots(self) -> list[int]:
        """Of the values in a leg, and of their slopes. It is 0 for a slope that the program does not have."""
        return [self.slots.ports[name].slot for name in self._fed] + [self.slots.slopes.get(n, 0) for n in self._fed]

    def has(self, name: str) -> bool:
        return (self._tap(name).source_variable if name in self._taps else name) in self.slots.ports

    def check_readable(self, name: str) -> None:
        if not self.has(name):
            raise InputError(f"There is no variable '{name}'. {suggest(name, [*self.slots.ports, *self._taps])}")

    def check_settable(self, name: str) -> None:
        for link in self._links(name):
            self.check_readable(link.target_variable)
            port = self.slots.ports[link.target_variable]
            if not (port.causality == "input" or (port.causality == "parameter" and port.tunable)):
                raise InputError(f"{name} cannot follow a signal: it is not a numeric input, or a signal drives it.")

    def columns(self, names: Sequence[str]) -> tuple[list[int], list[tuple[int, int, float, float]]]:
        """The slot of each, and for those that are not just that: their number, slope's slot, factor and offset."""
        ports, slopes = self.slots.ports, self.slots.slopes
        taps = {n: self._tap(name) for n, name in enumerate(names) if name in self._taps or name in slopes}
        slots = [ports[taps[n].source_variable if n in taps else name].slot for n, name in enumerate(names)]
        return slots, [(n, slopes.get(tap.source_variable, 0), tap.factor, tap.offset) for n, tap in taps.items()]

    def advance(self, until: float, steady_until: float, on_step: Callable[[float], None]) -> None:
        legs = self._even_legs(until) if self.case.timing.is_even else self._straight_legs(until, steady_until)
        if len(legs):
            self._run(legs, on_step)
            self.time = float(legs[-1, LEG_END])

    def get(self, name: str) -> float:
        (slot,), more = self.columns([name])
        _, slope, factor, offset = more[0] if more else (0, 0, 1.0, 0.0)
        ramp = self.memory[slope] * (self.time - self.memory[START] - self.memory[INPUTS_SINCE]) if slope else 0.0
        return float((self.memory[slot] + ramp) * factor + offset)

    def set(self, name: str, value: float) -> None:
        for link in self._links(name):
            port, carried = self.slots.ports[link.target_variable], link.carry(value)
            if not port.low <= carried <= port.high or (port.type != "Real" and carried != round(carried)):
                raise self.failure(port.complaint.format(f"{carried:g}"), self.time)
            self._set(port, carried)

    def failure(self, text: str, time: float) -> SimulationError:
        return SimulationError(f"{self.case.name} failed at t = {time:.9g} s: {text}")

    def warn(self, text: str, time: float) -> None:
        self._warnings.append(f"{self.case.name} at t = {time:.9g} s: {text}")

    @abstractmethod
    def start(self, recording: Recording) -> None: ...

    @abstractmethod
    def _run(self, legs: Floats, on_step: Callable[[float], None]) -> None: ...

    @abstractmethod
    def _set(self, port: Port, value: float) -> None: ...

    def _straight_legs(self, until: float, steady_until: float) -> Floats:
        """From each corner of a table to the next. The solver is told of the corner ahead, and ends a step there."""
        corners, known_until = self._corners, min(steady_until, 1e30)
        if not self._curves:
            return np.array([[until, known_until, self.case.timing.start]])
        first, last = np.searchsorted(corners, [self.time + SAME_TIME, until - SAME_TIME])
        last = max(first, last)
        legs = np.empty((last - first + 1, LEG_VALUES + 2 * len(self._curves)))
        legs[:-1, LEG_END] = legs[:-1, LEG_UNTIL] = legs[1:, LEG_SINCE] = corners[first:last]
        legs[-1, :LEG_SINCE] = until, min(corners[last] if last < len(corners) else math.inf, known_until)
        legs[0, LEG_SINCE] = corners[first - 1] if first else min([self.case.timing.start, *corners[:1] - 1])
        for column, curve in enumerate(self._curves, LEG_VALUES):
            legs[:, column], legs[:, column + len(self._curves)] = curve.lines(legs[:, LEG_SINCE])
        return legs

    def _even_legs(self, until: float) -> Floats:
        legs, time = [], self.time
        while time < until - 1e-6 * self.case.timing.step:
            end = self.step_after(time, until)
            legs.append([end, 0, time, *(curve.held(time, end) for curve in self._curves), *[0] * len(self._curves)])
            time = end
        return np.array(legs, float)

    def _tap(self, name: str) -> Connection:
        tap = self._taps.get(name)
        return (
            replace(tap, source_variable=f"{tap.source}.{tap.source_variable}") if tap else Connection("", name, "", "")
        )

    def _links(self, name: str) -> list[Connection]:
        links = [replace(c, target_variable=f"{c.target}.{c.target_variable}") for c in self._feeds.get(name, ())]
        return links or [Connection("", "", "", name)]
