"""The one thing that steps in time. Every study drives it, and so can a user."""

import copy
import math
import time as clock
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from driveline_fmu.errors import InputError, SimulationError
from driveline_fmu.files import DEFAULT_VEHICLE
from driveline_fmu.fmi.master.master import RunFailed
from driveline_fmu.io.interrupts import deferred_interrupts
from driveline_fmu.io.results import Floats, Results
from driveline_fmu.runtime.backend import Backend, Case
from driveline_fmu.runtime.columns import recording_for
from driveline_fmu.runtime.controller import Controller, Law, load_controller
from driveline_fmu.runtime.needs import Needs
from driveline_fmu.runtime.opening import open_subject
from driveline_fmu.runtime.recording import SAME_TIME, Recording
from driveline_fmu.runtime.run import Run, evaluate
from driveline_fmu.runtime.sources import Inputs, is_archive
from driveline_fmu.runtime.subject import Form
from driveline_fmu.runtime.timing import asked_times
from driveline_fmu.system.builder import SystemSource, plain
from driveline_fmu.system.inputs import refuse_second_source
from driveline_fmu.system.model import Model
from driveline_fmu.system.own_parts import suspects
from driveline_fmu.units import to_si


@dataclass
class _Progress:
    """Since the last reset. With even steps, the back end may be up to one step behind `time`."""

    time: float
    has_started: bool = False
    failure: str = ""
    law: Law | None = None
    calls: int = 0  # of the controller
    was_set: bool = False  # since the last advance
    earlier: tuple[float, Floats] | None = None  # the time and the look one step before the back end's
    # Inputs that were set since the back end's time: the value now, and the integral of what they were beside that.
    waiting: dict[str, tuple[float, float]] = field(default_factory=dict)
    wall_time: float = 0.0


@dataclass(frozen=True, eq=False)
class Saved:
    """A moment that `Simulation.restore` goes back to."""

    backend: Backend = field(repr=False)
    recording: Recording = field(repr=False)
    states: tuple[Any, Any, _Progress] = field(repr=False)
    time: float


class Simulation:
    """A vehicle, a system, a package or an FMU, to be stepped. It takes what `run` takes.

    `backend` is "compiled", "python" or "package", in place of the one that `run` would choose.
    """

    def __init__(
        self,
        source: SystemSource | Model = DEFAULT_VEHICLE,
        *,
        maneuver: Any = None,
        input: Inputs | None = None,
        columns: Mapping[str, str] | None = None,
        overrides: Mapping[str, Any] | None = None,
        step: float | str | None = None,
        stop_time: float | str | None = None,
        interval: float | str | None = None,
        native: bool = False,
        tolerance: float | str | None = None,
        controller: Controller | str | Path | None = None,
        record: Sequence[str] | str | None = None,
        backend: Form | None = None,
    ) -> None:
        is_given = not isinstance(source, Model) and is_archive(source)
        self.asked = asked_times(step=step, stop_time=stop_time, interval=interval, may_stop_before_0=is_given)
        self.controller, self.record = None if controller is None else load_controller(controller), record
        self.subject = open_subject(
            source,
            maneuver,
            input,
            columns or {},
            overrides or {},
            self.asked,
            native,
            backend,
            tolerance,
            self.controller,
        )
        self._open()
        try:
            self.reset()
        except BaseException:
            self.close()
            raise

    def _open(self) -> None:
        self.on_step: Callable[[float], None] = lambda time: None  # is told the time now and then
        self._backends, self._saved = list[Backend](), weakref.WeakSet[Saved]()
        self._closer = weakref.finalize(self, _close, self._backends, self.subject.close)

    def __getstate__(self) -> dict[str, Any]:
        """For a worker, which begins with `reset`."""
        return {name: vars(self)[name] for name in ("asked", "controller", "record", "subject")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._open()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._closer()

    @property
    def time(self) -> float:
        return self._now.time

    @property
    def case(self) -> Case:
        return self.backend.case

    @property
    def signals(self) -> list[str]:
        """The columns of the results, after `time`."""
        return self.recording.in_rows

    @property
    def warnings(self) -> list[str]:
        return list(dict.fromkeys([*self.case.warnings, *self.case.timing.warnings, *self.backend.warnings]))

    @property
    def results(self) -> Results:
        """The rows so far."""
        self._start()
        return self.recording.results()

    def reset(
        self,
        overrides: Mapping[str, Any] | None = None,
        *,
        step: float | str | None = None,
        stop_time: float | str | None = None,
        interval: float | str | None = None,
        record: Sequence[str] | str | None = None,
        solver_steps: Sequence[str] = (),
        needs: Needs | None = None,
    ) -> None:
        """Go back to the start, with these on top of what the simulation was made with. It keeps what was built."""
        self._require_open()
        if not isinstance(overrides, Mapping | None):
            raise InputError(f'overrides = {overrides!r:.60}: it must be a dict, such as {{"load.inertia": 2}}.')
        asked = self.asked | asked_times(step=step, stop_time=stop_time, interval=interval)
        backend = self.subject.backend(overrides or {}, asked)
        case, sets = backend.case, self.controller.sets if self.controller else ()
        for name in case.inputs.keys() & set(sets):
            raise InputError(f"{name} has two sources, a table and the controller. Keep one.")
        for name in sets:
            backend.check_settable(name)
        record = self.record if record is None else record
        self._switch_to(backend, recording_for(backend, record, solver_steps, needs))
        self._now, self._overrides = _Progress(case.timing.start), overrides

    def __getitem__(self, name: str) -> float:
        """Any variable's present value, in SI."""
        self.backend.check_readable(str(name))
        self._start()
        now, column = self._now, self.recording.columns.get(name)
        if name in now.waiting:
            return now.waiting[name][0]
        if not (self._lag and now.earlier and column is not None and name in self.backend.outputs):
            return self.backend.get(name)
        first, last = now.earlier[1][column], self.recording.last[column]
        is_whole = first % 1 == last % 1 == 0  # such as a gear
        return float(last if is_whole else last + (last - first) * self._lag / (self.backend.time - now.earlier[0]))

    def __setitem__(self, name: str, value: Any) -> None:
        """Set a free input or a tunable parameter, to a number in SI or a text with its unit."""
        values = self.subject.values(self.case, str(name), value)
        refuse_second_source(self.case.inputs, values)
        for target in values:
            self.backend.check_settable(target)
        self._start()
        waiting, lag = self._now.waiting, self._lag
        with self._guarded():
            for target, number in values.items():
                if lag and self.backend.takes_a_mean(target):
                    before, area = waiting.get(target) or (self.backend.get(target), 0.0)
                    waiting[target] = number, area + (before - number) * lag
                else:
                    self.backend.set(target, number)
        self._now.was_set = True

    def advance(self, duration: float | str) -> None:
        """By so many seconds. It may go past the stop time."""
        seconds = to_si(plain(duration), "s", "The time to advance by")
        if not 0 <= seconds < math.inf:
            raise InputError(f"The time to advance by is {seconds:g} s: it must be 0 or more. To go back, use restore.")
        target, stop = self.time + seconds, self.case.timing.stop
        self._advance_to(stop if abs(target - stop) < SAME_TIME else float(f"{target:.15g}"))

    def run(self) -> Run:
        """Advance to the stop time, and evaluate all that has happened since the start."""
        self._advance_to(max(self.case.timing.stop, self.time), is_to_the_end=True)
        return self.so_far()

    def so_far(self) -> Run:
        """As `run` gives it, but up to the present, also after a failure."""
        if not self._now.failure:
            self._start()
        sets = self.controller.sets if self.controller else ()
        return evaluate(self.backend, self.recording, self.warnings, sets, self._now.wall_time, self._now.failure)

    def solver_steps(self, names: Sequence[str]) -> Results:
        """These signals over the whole run, at nine points to a solver's step, or at each of a master's."""
        if self._now.has_started or [self.recording.names[column] for column in self.recording.kept] != list(names):
            self.reset(self._overrides, solver_steps=names)
        self._advance_to(self.case.timing.stop, is_to_the_end=True)
        return self.recording.kept_looks()

    def save(self) -> Saved:
        self._start()
        self._require_sound()
        try:
            progress = copy.deepcopy(self._now)
        except TypeError as error:
            raise InputError(f"The controller's state cannot be saved: {error}.") from None
        states = self.backend.save(), self.recording.save(), progress
        self._saved.add(saved := Saved(self.backend, self.recording, states, self.time))
        return saved

    def restore(self, saved: Saved) -> None:
        """Go back, also to before a reset. What follows then repeats to the last bit."""
        self._require_open()
        if not isinstance(saved, Saved) or saved not in self._saved:
            raise InputError(f"{saved!r:.60} cannot be restored: it must come from this simulation's save().")
        self._switch_to(saved.backend, saved.recording)
        saved.backend.restore(saved.states[0])
        saved.recording.restore(saved.states[1])
        self._now = copy.deepcopy(saved.states[2])

    def _switch_to(self, backend: Backend, recording: Recording) -> None:
        needed = [backend, *(saved.backend for saved in self._saved)]
        for other in [other for other in self._backends if other not in needed]:
            self._backends.remove(other)
            other.close()
        self._backends += [backend] * (backend not in self._backends)
        self.backend, self.recording = backend, recording

    def _start(self) -> None:
        self._require_open()
        if not self._now.has_started:
            self._require_sound()
            with deferred_interrupts(), self._guarded():
                self._now.law = self.controller.law() if self.controller else None
                self.backend.start(self.recording)
                self.recording.require_finite()
                self._now.has_started = True

    def _advance_to(self, target: float, *, is_to_the_end: bool = False) -> None:
        self._start()
        self._require_sound()
        now, backend, recording, timing = self._now, self.backend, self.recording, self.case.timing
        slack, began = 1e-6 * timing.step if timing.is_even else 1e-13 * abs(target), clock.perf_counter()
        period, goal = self.controller.seconds if self.controller else math.inf, backend.last_stop_before(target)
        # The solver looks as far ahead as the inputs are known. A user who has just set one may well do so again.
        steady_until = target if now.was_set and not is_to_the_end else math.inf
        with deferred_interrupts() as interrupts, self._guarded():

            def on_step(time: float) -> None:
                self.on_step(time)
                if interrupts:
                    interrupts.pop()()

            while backend.time < goal - slack and not backend.has_ended:
                if now.law and backend.time >= timing.start + now.calls * period - max(slack, SAME_TIME):
                    now.calls += 1
                    for name, value in now.law(backend.time, self._read).items():
                        backend.set(name, value)
                call = float(f"{timing.start + now.calls * period:.15g}") if now.law else math.inf
                until = min(goal, call, recording.make_room())
                until = min(goal, call) if min(goal, call) - until < SAME_TIME else until
                if now.waiting:
                    self._step_with_means(goal, on_step)
                    continue
                if timing.is_even and until == goal and not backend.can_split_steps:
                    backend.advance(until - timing.step, math.inf, on_step)
                    now.earlier = backend.time, recording.last.copy()
                backend.advance(until, min(call, steady_until), on_step)
                recording.require_finite()
        now.time = backend.time if backend.has_ended else target
        now.was_set, now.wall_time = False, now.wall_time + clock.perf_counter() - began

    @property
    def _lag(self) -> float:
        """By how much the back end's last even step falls short of the present."""
        lag = self.time - self.backend.time
        return lag if lag > 1e-6 * self.case.timing.step else 0.0

    def _step_with_means(self, target: float, on_step: Callable[[float], None]) -> None:
        """As for a table, so that a torque that was set between two steps gives its true impulse."""
        backend, waiting = self.backend, self._now.waiting
        end = backend.step_after(backend.time, target)
        for name, (value, area) in waiting.items():
            backend.set(name, value + area / (end - backend.time))
        self._now.earlier = backend.time, self.recording.last.copy()
        backend.advance(end, math.inf, on_step)
        while waiting:
            name, (value, _) = waiting.popitem()
            backend.set(name, value)

    def _read(self, name: str) -> float:
        self.backend.check_readable(name)
        return self.backend.get(name)

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except SimulationError as error:
            model = self.case.model
            hints = [*model.oddities, *suspects(model.layout.parts)] if model else []
            cause = self.backend.explained(str(error))
            self._now.failure = " ".join([cause.removesuffix(".") + "." if hints else cause, *hints])
            raise RunFailed(self._now.failure, self.warnings) from error
        except BaseException as error:
            self._now.failure = str(error) or "The run was interrupted."
            raise

    def _require_open(self) -> None:
        if not self._closer.alive:
            raise InputError("This simulation is closed. Use it within its `with` block.")

    def _require_sound(self) -> None:
        if self._now.failure:
            raise SimulationError(f"The simulation has stopped; use reset or restore to go on. {self._now.failure}")


def _close(backends: list[Backend], close_subject: Callable[[], None]) -> None:
    try:
        while backends:
            backends.pop().close()
    finally:
        close_subject()
