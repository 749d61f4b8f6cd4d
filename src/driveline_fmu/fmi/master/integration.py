"""An FMU that offers only Model Exchange, with fmpy's CVODE around it so that it steps as any other does."""

import ctypes
import math
from collections.abc import Callable
from ctypes import c_double, c_size_t
from types import SimpleNamespace
from typing import Any

import numpy as np

from driveline_fmu.fmi.master.fmu_reader import default_experiment
from driveline_fmu.fmi.master.slaves import DISCARD, Call, RunningFmu
from driveline_fmu.fmi.master.structure import Fmu, FmuVariable

TOLERANCE = 1e-7  # relative, unless the FMU asks for less
_MOST_STEPS, _MOST_EVENTS, _MOST_ROUNDS = 100_000, 10_000, 1000  # of the solver and events per step; per event


def instance_of(component: Fmu, clock: c_double) -> RunningFmu:
    return (RunningFmu if component.description.coSimulation else IntegratedFmu)(component, clock)


class IntegratedFmu(RunningFmu):
    """Inputs are held over a step, so each change of one is an event."""

    def __init__(self, component: Fmu, clock: c_double) -> None:
        super().__init__(component, clock)
        self._solver: Any = None
        self._in_event, self._next_event = True, math.inf
        self._fault: tuple[int, str] | None = None

    def exit_initialization(self) -> None:
        super().exit_initialization()
        self._finish_event(self.clock.value)

    def transfer(self, verb: str, variables: list[FmuVariable], values: Any) -> Call:
        call = super().transfer(verb, variables, values)
        if verb == "Get":
            return call
        size, last = len(variables) * ctypes.sizeof(self.storage(variables[0])[1]), b""

        def set_values(*arguments: Any) -> int:
            nonlocal last
            previous, last = last, ctypes.string_at(values, size)
            if not self._in_event:
                if last == previous:
                    return 0
                self._begin_event()
            return int(call.function(*arguments))

        set_values.__name__ = call.function.__name__
        return call._replace(function=set_values)

    def stepper(self, length: c_double, may_roll_back: bool = False) -> Call:
        return Call(lambda: self._advance(self.clock.value, length.value), (), self)

    def free(self) -> None:
        self._solver = None
        super().free()

    def _advance(self, now: float, length: float) -> None:
        end, tiny = now + length, 1e-13 * max(abs(now), length)
        if self._in_event:
            self._finish_event(now)
        if self._solver is None:
            self._solver = self._new_solver(now, length)
        for _ in range(_MOST_EVENTS):
            if self.ended_at is not None:
                return
            target, crossed = min(end, self._next_event), False
            if target - now > tiny:
                crossed, target = self._integrate(now, target)
            now = target
            self.invoke("setTime", now)
            wanted, ends = False, False
            if self.component.description.modelExchange.needsCompletedIntegratorStep:
                wanted, ends = self.invoke("completedIntegratorStep") or (False, False)
            if ends:
                self.end(now)
            elif crossed or wanted or self._next_event - now <= tiny:
                self.invoke("setTime", now := self._next_event if abs(self._next_event - now) <= tiny else now)
                self._begin_event()
                self._finish_event(now)
            if end - now <= tiny:
                return
        raise self.failure(f"it had over {_MOST_EVENTS} events in one step, so it may be chattering")

    def _integrate(self, now: float, target: float) -> tuple[bool, float]:
        """Whether an event indicator has crossed zero, and the time that was reached."""
        try:
            crossed, _, reached = self._solver.step(now, target)
        except RuntimeError as error:
            if self._fault:
                self.judge(*self._fault)
            raise self.failure(f"CVODE gave up: {str(error).rpartition(': ')[2].rstrip('.')}") from error
        if self._fault:
            self.judge(*self._fault)
        return crossed, reached

    def _begin_event(self) -> None:
        self.invoke("enterEventMode")
        self._in_event = True

    def _finish_event(self, now: float) -> None:
        for _ in range(_MOST_ROUNDS):
            update = "newDiscreteStates" if self.version == 2 else "updateDiscreteStates"
            again, ends, _, _, is_timed, time = self.invoke(update)
            self._next_event = time if is_timed and time > now else math.inf
            if ends:
                self.end(now)
                return
            if not again:
                break
        else:
            raise self.failure(f"an event did not settle in {_MOST_ROUNDS} rounds")
        self.invoke("enterContinuousTimeMode")
        self._in_event = False
        if self._solver:
            self._solver.reset(now)

    def _new_solver(self, now: float, step: float) -> Any:
        from fmpy.sundials import CVodeSolver

        description = self.component.description
        derivatives = "GetDerivatives" if self.version == 2 else "GetContinuousStateDerivatives"
        set_time = self.fmu.dll[f"fmi{self.version}SetTime"]

        def get_nominals(values: Any, count: int) -> None:
            nominals = np.ctypeslib.as_array(values, (count,))
            nominals[:] = 1.0
            self.invoke("getNominalsOfContinuousStates", values, count)
            nominals[:] = np.where(np.abs(nominals) > 0, np.abs(nominals), 1.0)

        return CVodeSolver(
            nx=description.numberOfContinuousStates,
            nz=description.numberOfEventIndicators,
            get_x=self._for_solver("GetContinuousStates"),
            set_x=self._for_solver("SetContinuousStates"),
            get_dx=self._for_solver(derivatives),
            get_z=self._for_solver("GetEventIndicators"),
            get_nominals=get_nominals,
            set_time=lambda time: set_time(self._handle, c_double(time)),
            input=SimpleNamespace(apply=lambda _: None),
            startTime=now,
            maxStep=step,
            relativeTolerance=self.tolerance
            or min(default_experiment(self.component, "tolerance") or TOLERANCE, TOLERANCE),
            maxNumSteps=_MOST_STEPS,
        )

    def _for_solver(self, name: str) -> Callable[[Any, int], None]:
        """No exception can pass through CVODE, so NaN makes it try a shorter step, and an error is kept for later."""
        function = self.fmu.dll[f"fmi{self.version}{name}"]

        def call(values: Any, count: int) -> None:
            status = self._fault[0] if self._fault else function(self._handle, values, c_size_t(count))
            if status > DISCARD:
                self._fault = self._fault or (status, function.__name__)
            if status >= DISCARD and name.startswith("Get"):
                np.ctypeslib.as_array(values, (count,))[:] = math.nan

        return call
