"""The co-simulation master: a fixed step, with all FMUs exchanging their values in parallel."""

import math
import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from ctypes import c_double
from dataclasses import dataclass
from fractions import Fraction
from types import MappingProxyType
from typing import Any

import numpy as np

from driveline_fmu.errors import InputError, SimulationError, suggest
from driveline_fmu.fmi.export.connection import Connection
from driveline_fmu.fmi.master.exchange import Array, Exchange, Recorder, Stimuli
from driveline_fmu.fmi.master.fmu_reader import is_ours, varies_step
from driveline_fmu.fmi.master.integration import instance_of
from driveline_fmu.fmi.master.slaves import Call, RunningFmu, perform
from driveline_fmu.fmi.master.structure import Fmu, FmuSystem, FmuVariable, Value
from driveline_fmu.fmi.master.variables import can_follow, can_start, checked, is_numeric
from driveline_fmu.io.interrupts import deferred_interrupts

Signal = Callable[[float], float]
Starts = dict[str, dict[str, Value]]  # by component and variable
_QUIET = "DRIVELINE_FMU_QUIET"
_SETTLING_ROUNDS = 1000


@dataclass(frozen=True)
class Outcome:
    wall_time: float
    """Of the stepping loop alone."""
    steps: int
    warnings: list[str]
    ended_by: str | None = None
    """The component that ended the run before its stop time."""


class RunFailed(SimulationError):
    """A run that stopped early, with what the FMUs had warned of until then."""

    def __init__(self, message: str, warnings: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.warnings = list(warnings)


class Grid:
    """The communication points. They are computed in decimal, so that the third of 0.1 s is 0.3 and none drifts."""

    def __init__(self, start: float, stop: float, step: float) -> None:
        if not 0 < step < math.inf:
            raise InputError(f"The step is {step:g} s, but must be a finite time above 0.")
        if not start <= stop < math.inf:
            raise InputError(f"The stop time is {stop:g} s, but must be finite and not before the start, {start:g} s.")
        if step < 8 * math.ulp(max(abs(start), abs(stop))):
            raise InputError(f"The step of {step:g} s is too small to count up to {stop:g} s with.")
        self.start, self.stop, self.step = float(start), float(stop), float(step)
        first, last, length = (Fraction(repr(value)) for value in (self.start, self.stop, self.step))
        self._scale = math.lcm(first.denominator, length.denominator)
        self._first, self._length = int(first * self._scale), int(length * self._scale)
        exact = (last - first) / length
        self.steps = max(math.ceil(exact - Fraction(1, 10**6)), stop > start)
        remainder = exact - (self.steps - 1)
        self.last_step = self.step if abs(remainder - 1) <= 1e-6 else float(remainder * length)

    def time(self, index: int) -> float:
        return self.tick(index) if index < self.steps else self.stop

    def tick(self, index: int) -> float:
        """As if there were no stop time."""
        return (self._first + index * self._length) / self._scale

    @property
    def horizon(self) -> float:
        """The stop time to tell an FMU, whose own sum of time and step may round to just past the true one."""
        return max(self.stop, self.time(self.steps - 1) + self.last_step)


class Master:
    """The FMUs of a system, running. Call its methods with interrupts deferred."""

    def __init__(self, system: FmuSystem, start: float, tolerance: float | None = None) -> None:
        self.system, self.slaves, self._tolerance = system, dict[str, RunningFmu](), tolerance
        self._clock, self._length = c_double(start), c_double()
        self._exchange: Exchange | None = None
        self._notes: list[str] = []
        self.exchanged: Array
        self._steppers: list[Call] = []
        self.ended_by: str | None = None  # the component that has asked to end the run

    @property
    def time(self) -> float:
        return self._clock.value

    @property
    def warnings(self) -> list[str]:
        return self._notes + [text for slave in self.slaves.values() for text in slave.warnings]

    def initialise(self, starts: Starts, inputs: Mapping[str, Signal], stop: float | None) -> None:
        """Our own FMUs are told no stop time, so that they can go on past it."""
        system, slaves = self.system, self.slaves
        with quiet_fmus():
            for component in system.components:
                slaves[component.name] = instance_of(component, self._clock)
                slaves[component.name].tolerance = self._tolerance
            for name, slave in slaves.items():
                slave.enter_initialization(starts[name], self.time, None if is_ours(slave.component) else stop)
            self._stimuli = self.stimuli(inputs) if inputs else None
            if self._stimuli:
                self._stimuli.write(self.time)
            if system.connections:
                Exchange(slaves, system.connections).settle(_SETTLING_ROUNDS + len(system.connections))
            for slave in slaves.values():
                slave.exit_initialization()
        live = [c for c in system.connections if self._variable(c).variability != "fixed"]
        self._exchange = Exchange(slaves, live) if live else None
        # The values that real connections carry, kept up to date.
        self.exchanged, self.exchanged_names = self._exchange.reals() if self._exchange else (np.empty(0), [])
        driven = {(c.target, c.target_variable) for c in system.connections}
        self._others = [slave for slave in slaves.values() if not is_ours(slave.component)]
        for slave in self._others:
            name = slave.component.name
            self._notes += slave.lost({key: value for key, value in starts[name].items() if (name, key) not in driven})
        self._steppers = [slave.stepper(self._length) for slave in slaves.values()]
        self._read_connections()

    def reader(self, names: Sequence[str]) -> Recorder:
        return Recorder(self.slaves, [column_of(self.system, name) for name in names])

    def stimuli(self, inputs: Mapping[str, Signal]) -> Stimuli:
        links = [(link, signal) for name, signal in inputs.items() for link in free_inputs(self.system, name)]
        return Stimuli(self.slaves, links)

    def step(self, end: float, length: float, stop: float) -> None:
        """To `end`, which is `length` away but for rounding. An FMU may end the run, which is due to at `stop`."""
        now = self._clock.value
        if self._exchange:
            self._exchange.write()
        if self._stimuli:
            self._stimuli.write(now, end)
        self._length.value = length
        perform(self._steppers)
        self._clock.value = end
        for slave in self._others:
            if (reached := slave.ended_at) is not None:
                if len(self.slaves) == 1 and now <= reached < end - 1e-9 * length:  # any others made the whole step
                    self._clock.value = reached
                self.ended_by = slave.component.name
                if self.time < stop:
                    self._notes.append(
                        f"{self.ended_by} asked to end the run at t = {self.time:.9g} s, before the stop time."
                    )
                return
        self._read_connections()

    def save(self) -> tuple[float, list[Any]]:
        for name, slave in self.slaves.items():
            interface = slave.component.description.coSimulation
            if not (interface and interface.canGetAndSetFMUstate):
                raise InputError(f"{name} cannot save its state: its FMU does not offer that in Co-Simulation.")
        self._steppers = [slave.stepper(self._length, may_roll_back=True) for slave in self.slaves.values()]
        return self.time, [slave.save() for slave in self.slaves.values()]

    def restore(self, saved: tuple[float, list[Any]]) -> None:
        self._clock.value, self.ended_by = saved[0], None
        for slave, state in zip(self.slaves.values(), saved[1], strict=True):
            slave.restore(state)
        self._read_connections()

    def terminate(self) -> None:
        for slave in (
            self.slaves.values() if self._steppers and not any(s.has_failed for s in self.slaves.values()) else ()
        ):
            slave.invoke("terminate")

    def free(self) -> None:
        self._notes = self.warnings
        while self.slaves:
            self.slaves.popitem()[1].free()

    def _variable(self, link: Connection) -> FmuVariable:
        return self.slaves[link.target].component.variables[link.target_variable]

    def _read_connections(self) -> None:
        if self._exchange:
            self._exchange.read()
            self._exchange.watch(self._clock.value)


def simulate(
    system: FmuSystem,
    *,
    step: float,
    stop_time: float,
    on_row: Callable[[float, Sequence[float]], None],
    interval: float | None = None,
    values: Mapping[str, Value] = MappingProxyType({}),
    record: Sequence[str] | None = None,
    inputs: Mapping[str, Signal] = MappingProxyType({}),
    tolerance: float | None = None,
) -> Outcome:
    """Run `system` from its start time, and hand `on_row` the time and the recorded values, in one reused array.

    Rows come at the start, at every `interval` (rounded to whole steps) and at the stop time. `values` override
    start values, and `inputs` are sampled at the start of each step, or averaged over it if they come from a table.
    All names are COMPONENT.VARIABLE. Each FMU is told the `tolerance`.
    """
    grid = Grid(system.start_time, stop_time, step)
    if interval is not None and not 0 < interval < math.inf:
        raise InputError(f"The recording interval is {interval:g} s, but must be a finite time above 0.")
    stride, master, steps = max(1, round((interval or step) / step)), Master(system, grid.start, tolerance), 0
    require_even_steps(system, grid)
    starts, warnings = start_values(system, values)
    warnings += system.idle_inputs(list(inputs))
    with deferred_interrupts() as interrupts, quiet_fmus():
        try:
            master.initialise(starts, inputs, grid.horizon)
            reader, began = master.reader(system.outputs if record is None else record), time.perf_counter()
            on_row(last_row := master.time, reader.read(master.time))
            while steps < grid.steps and not master.ended_by:
                if interrupts:
                    interrupts.pop()()
                steps += 1
                master.step(grid.time(steps), grid.step if steps < grid.steps else grid.last_step, grid.stop)
                if (steps % stride == 0 or steps == grid.steps or master.ended_by) and master.time > last_row:
                    on_row(last_row := master.time, reader.read(master.time))
            wall_time = time.perf_counter() - began
            master.terminate()
        except SimulationError as error:
            raise RunFailed(str(error), warnings + master.warnings) from error
        finally:
            master.free()
    return Outcome(wall_time, steps, warnings + master.warnings, master.ended_by if master.time < grid.stop else None)


def require_even_steps(system: FmuSystem, grid: Grid) -> None:
    for component in system.components if grid.last_step != grid.step and grid.steps > 1 else ():
        if not varies_step(component):
            raise InputError(
                f"{component.name} cannot vary its step, and the stop time of {grid.stop:g} s is not a whole number "
                f"of {grid.step:g} s steps away. Stop at {grid.time(grid.steps - 1):.12g} s, or change the step."
            )


def _find(system: FmuSystem, name: str, suits: Callable[[FmuVariable], bool]) -> tuple[Fmu, FmuVariable]:
    if found := system.find(name):
        return found
    known = [f"{c.name}.{v.name}" for c in system.components for v in c.variables.values() if suits(v)]
    raise InputError(f"There is no variable '{name}'. {suggest(name, [*known, *system.feeds, *system.taps])}")


def _targets(system: FmuSystem, name: str) -> list[tuple[Connection, FmuVariable]]:
    """The variables that setting `name` sets: itself, or those behind a system's connector."""
    if name in system.feeds:
        return [(c, _find(system, f"{c.target}.{c.target_variable}", can_start)[1]) for c in system.feeds[name]]
    component, variable = _find(system, name, can_start)
    return [(Connection("", name, component.name, variable.name), variable)]


def start_values(system: FmuSystem, values: Mapping[str, Value]) -> tuple[Starts, list[str]]:
    """Each component's start values with the overrides checked and applied, and warnings about those."""
    starts = {component.name: dict(component.values) for component in system.components}
    sources = {(c.target, c.target_variable): f"{c.source}.{c.source_variable}" for c in system.connections}
    warnings = []
    for name, value in values.items():
        for link, variable in _targets(system, name):
            try:
                carried = link.carry(float(value) if (link.factor, link.offset) != (1.0, 0.0) else value)
            except ValueError:
                carried = value
            starts[link.target][variable.name] = checked(variable, carried, f"{link.target}.{variable.name}")
            if source := sources.get((link.target, variable.name)):
                warnings.append(f"{name} is connected, so {source} replaces the value {value} that it was given.")
    return starts, warnings


def free_inputs(system: FmuSystem, name: str) -> Iterator[Connection]:
    for link, variable in _targets(system, name):
        if not can_follow(variable):
            raise InputError(f"{name} cannot follow a signal: it is not a numeric input.")
        for other in system.connections:
            if (other.target, other.target_variable) == (link.target, variable.name):
                raise InputError(f"{name} cannot follow a signal: {other.source}.{other.source_variable} drives it.")
        yield link


def column_of(system: FmuSystem, name: str) -> Connection:
    if name in system.taps:
        return system.taps[name]
    component, variable = _find(system, name, is_numeric)
    if not is_numeric(variable):
        raise InputError(f"{name} cannot be recorded: it is not a scalar number.")
    return Connection(component.name, variable.name, "", name)


@contextmanager
def quiet_fmus() -> Iterator[None]:
    """Tell our FMUs that their log is heard, so that they need not write to stderr as well."""
    was_set = _QUIET in os.environ
    os.environ.setdefault(_QUIET, "1")
    try:
        yield
    finally:
        if not was_set:
            os.environ.pop(_QUIET, None)
