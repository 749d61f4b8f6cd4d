"""The co-simulation master: a fixed step, with all FMUs exchanging their values in parallel."""

import math
import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from ctypes import c_double
from dataclasses import dataclass, field
from fractions import Fraction
from functools import partial
from types import MappingProxyType

from driveline_fmu.errors import InputError, SimulationError, suggest
from driveline_fmu.fmi.export.connection import Connection
from driveline_fmu.fmi.master.exchange import Exchange, Recorder, Stimuli, Watcher
from driveline_fmu.fmi.master.feedback import ClosedLoop, Feedback
from driveline_fmu.fmi.master.fmu_reader import is_ours, varies_step
from driveline_fmu.fmi.master.integration import instance_of
from driveline_fmu.fmi.master.interrupts import deferred_interrupts
from driveline_fmu.fmi.master.slaves import RunningFmu, perform
from driveline_fmu.fmi.master.structure import Fmu, FmuSystem, FmuVariable, Value
from driveline_fmu.fmi.master.variables import can_follow, can_start, checked, is_numeric

Signal = Callable[[float], float]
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
    watched: Mapping[str, Sequence[float]] = field(default_factory=dict)
    """The `time` and the signals that were to be watched."""


class RunFailed(SimulationError):
    """A run that stopped early, with what the FMUs had warned of until then."""

    warnings: list[str]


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
        return (self._first + index * self._length) / self._scale if index < self.steps else self.stop

    @property
    def horizon(self) -> float:
        """The stop time to tell an FMU, whose own sum of time and step may round to just past the true one."""
        return max(self.stop, self.time(self.steps - 1) + self.last_step)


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
    feedback: Feedback | None = None,
    watch: Sequence[str] = (),
) -> Outcome:
    """Run `system` from its start time, and hand `on_row` the time and the recorded values, in one reused array.

    Rows come at the start, at every `interval` (rounded to whole steps) and at the stop time. `values` override
    start values, and `inputs` are sampled at the start of each step, or averaged over it if they come from a table.
    All names are COMPONENT.VARIABLE.
    The signals in `watch` are kept at every step, for the outcome. Each FMU is told the `tolerance`.
    `feedback` acts at the start of a step.
    """
    grid = Grid(system.start_time, stop_time, step)
    if interval is not None and not 0 < interval < math.inf:
        raise InputError(f"The recording interval is {interval:g} s, but must be a finite time above 0.")
    stride = max(1, round((interval or step) / step))
    _require_even_steps(system, grid)
    starts, warnings = start_values(system, values)
    columns = [_column(system, name) for name in (system.outputs if record is None else record)]
    signals = [(link, function) for name, function in inputs.items() for link in _free_inputs(system, name)]
    controlled = {name: list(_free_inputs(system, name)) for name in (feedback.sets if feedback else ())}
    warnings += system.idle_inputs([*inputs, *controlled])
    clock = c_double(grid.start)
    slaves: dict[str, RunningFmu] = {}
    with ExitStack() as cleanup:
        interrupts = cleanup.enter_context(deferred_interrupts())
        cleanup.enter_context(quiet_fmus())
        try:
            for component in system.components:
                slaves[component.name] = instance_of(component, clock)
                slaves[component.name].tolerance = tolerance
                cleanup.callback(slaves[component.name].free)
            stimuli = Stimuli(slaves, signals) if signals else None
            exchange = _initialize(system, slaves, starts, stimuli, grid)
            warnings += _lost_values(system, slaves, starts)
            recorder = Recorder(slaves, columns)
            watcher = Watcher(slaves, [_column(system, name) for name in watch]) if watch else None
            loop = feedback and ClosedLoop(feedback, slaves, controlled, partial(_column, system))
            control = (loop.act, max(1, round(feedback.period / step))) if loop and feedback else None
            began = time.perf_counter()
            steps, ender = _run(
                slaves, exchange, stimuli, recorder, watcher, grid, stride, clock, on_row, interrupts, control
            )
            wall_time = time.perf_counter() - began
            if ender:
                warnings.append(f"{ender} asked to end the run at t = {clock.value:.9g} s, before the stop time.")
            for slave in slaves.values():
                slave.invoke("terminate")
        except SimulationError as error:
            failure = RunFailed(str(error))
            failure.warnings = warnings + [text for slave in slaves.values() for text in slave.warnings]
            raise failure from error
    warnings += [text for slave in slaves.values() for text in slave.warnings]
    return Outcome(wall_time, steps, warnings, ender, watcher.signals() if watcher else {})


def _initialize(
    system: FmuSystem,
    slaves: dict[str, RunningFmu],
    starts: dict[str, dict[str, Value]],
    stimuli: Stimuli | None,
    grid: Grid,
) -> Exchange | None:
    """Take the FMUs through initialisation, and return the exchange for the steps."""
    for name, slave in slaves.items():
        slave.enter_initialization(starts[name], grid.start, grid.horizon)
    if stimuli:
        stimuli.write(grid.start)
    exchange = Exchange(slaves, system.connections) if system.connections else None
    if exchange:
        exchange.settle(_SETTLING_ROUNDS + len(system.connections))
    for slave in slaves.values():
        slave.exit_initialization()
    live = [
        c for c in system.connections if slaves[c.target].component.variables[c.target_variable].variability != "fixed"
    ]
    return exchange if len(live) == len(system.connections) else Exchange(slaves, live)


def _lost_values(
    system: FmuSystem, slaves: dict[str, RunningFmu], starts: dict[str, dict[str, Value]]
) -> Iterator[str]:
    driven = {(c.target, c.target_variable) for c in system.connections}
    for name, slave in slaves.items():
        if not is_ours(slave.component):
            yield from slave.lost({key: value for key, value in starts[name].items() if (name, key) not in driven})


def _run(
    slaves: dict[str, RunningFmu],
    exchange: Exchange | None,
    stimuli: Stimuli | None,
    recorder: Recorder,
    watcher: Watcher | None,
    grid: Grid,
    stride: int,
    clock: c_double,
    on_row: Callable[[float, Sequence[float]], None],
    interrupts: list[Callable[[], object]],
    control: tuple[Callable[[float], None], int] | None,  # and the steps between its calls
) -> tuple[int, str | None]:
    """The number of steps that were made, and the component that ended the run early, if one did."""
    length = c_double(grid.step)
    steppers = [slave.stepper(length) for slave in slaves.values()]
    may_stop = [slave for slave in slaves.values() if not is_ours(slave.component)]
    steps = grid.steps
    for index in range(steps + 1):
        clock.value = now = grid.time(index)
        if exchange:
            exchange.read()
            exchange.watch(now)
        if watcher:
            watcher.keep(now)
        if index % stride == 0 or index == steps:
            on_row(now, recorder.read(now))
        if index == steps:
            break
        if interrupts:
            interrupts.pop()()
        if control and index % control[1] == 0:
            control[0](now)
        if exchange:
            exchange.write()
        if stimuli:
            stimuli.write(now, grid.time(index + 1))
        if index == steps - 1:
            length.value = grid.last_step
        perform(steppers)
        for slave in may_stop:
            if (reached := slave.ended_at) is not None:
                # The others have made the whole step.
                end = grid.time(index + 1)
                clock.value = reached if len(slaves) == 1 and now <= reached < end - 1e-9 * grid.step else end
                if clock.value > now or index % stride:
                    on_row(clock.value, recorder.read(clock.value))
                return index + 1, slave.component.name if clock.value < grid.stop else None
    return steps, None


def _require_even_steps(system: FmuSystem, grid: Grid) -> None:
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


def start_values(system: FmuSystem, values: Mapping[str, Value]) -> tuple[dict[str, dict[str, Value]], list[str]]:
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


def _free_inputs(system: FmuSystem, name: str) -> Iterator[Connection]:
    for link, variable in _targets(system, name):
        if not can_follow(variable):
            raise InputError(f"{name} cannot follow a signal: it is not a numeric input.")
        for other in system.connections:
            if (other.target, other.target_variable) == (link.target, variable.name):
                raise InputError(f"{name} cannot follow a signal: {other.source}.{other.source_variable} drives it.")
        yield link


def _column(system: FmuSystem, name: str) -> Connection:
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
