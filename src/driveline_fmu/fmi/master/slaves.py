"""One instance of an FMI 2 or FMI 3 FMU behind one interface, with its log."""

import ctypes
import itertools
import math
import re
from collections.abc import Callable, Mapping
from ctypes import byref, c_bool, c_double, c_int, c_size_t, c_uint, c_void_p
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from driveline_fmu.errors import SimulationError
from driveline_fmu.fmi.master.arrays import ArrayElement, shape_of, starts_of
from driveline_fmu.fmi.master.fmu_reader import is_ours
from driveline_fmu.fmi.master.libraries import is_python, load
from driveline_fmu.fmi.master.structure import Fmu, FmuVariable, Value

WARNING, DISCARD, FATAL = 1, 2, 4
_STATUSES = {2: "discard", 3: "error", 4: "fatal", 5: "pending"}
_KEPT_MESSAGES = 20
_NUMBER = re.compile(r"(?<![\w\[.])-?\d[\d.]*(e[-+]?\d+)?")
_C_TYPES: dict[str, Any] = {
    "Real": c_double,
    "Integer": c_int,
    "String": ctypes.c_char_p,
    "Float64": c_double,
    "Float32": ctypes.c_float,
    **{f"{u}Int{n}": getattr(ctypes, f"c_{u.lower()}int{n}") for u in ("", "U") for n in (8, 16, 32, 64)},
}


def _start_value(text: str | None) -> float:
    text = {None: "0", "true": "1", "false": "0"}.get(text, text or "0")
    return int(text) if text.lstrip("+-").isdecimal() else float(text)


class Call(NamedTuple):
    """An FMI call with its arguments already converted, which costs a tenth of one through fmpy's wrappers."""

    function: Any
    arguments: tuple[Any, ...]
    slave: "RunningFmu"


def perform(calls: list[Call]) -> None:
    for function, arguments, slave in calls:
        if status := function(*arguments):
            slave.judge(status, function.__name__)


# fmpy's proxy, which formats FMI 2's printf arguments, serves one logger per process. So that one sorts the messages.
_listeners: dict[int, Callable[[int, bytes | None], None]] = {}
_keys = itertools.count(1)


@cache
def _logger() -> Any:
    from fmpy import fmi1, fmi2

    def log(environment: int, name: bytes, status: int, category: bytes, message: bytes | None) -> None:
        if listener := _listeners.get(environment):
            listener(status, message)
        elif message:
            fmi1.printLogMessage(environment, name, status, category, message)

    return fmi2.fmi2CallbackLoggerTYPE(log)


class RunningFmu:
    """`clock` holds the time that failures are reported at, and that steps start from."""

    tolerance: float | None = None

    def __init__(self, component: Fmu, clock: c_double) -> None:
        from fmpy.fmi1 import FMICallException

        self.component, self.clock = component, clock
        self.version = 2 if component.description.fmiVersion == "2.0" else 3
        self.wants_to_stop = c_bool(False)
        self._reached = c_double(math.nan)
        self._warnings: dict[str, str] = {}
        self._errors: list[str] = []
        self._status = 0
        self._states: list[Any] = []
        self._key = next(_keys)
        self._starts: Mapping[str, Value] = {}
        self._arrays: dict[tuple[str, str], Any] = {}  # the values of each that is got or set, by the verb and its name
        library = load(component)
        with library.instantiating() as self.fmu:
            self.fmu.instanceName = component.name
            try:
                self._instantiate()
            except Exception as error:  # fmpy raises plain Exception
                _listeners.pop(self._key, None)
                raise self.failure("it could not be instantiated") from error
        self._handle = c_void_p(self.fmu.component)
        # pythonfmu logs an exception under no category, so any filter would hide it.
        names = [] if is_python(component) else [category.name for category in component.description.logCategories]
        if wanted := [name for name in names if re.search("warning|discard|error|fatal", name, re.IGNORECASE)]:
            try:
                self.fmu.setDebugLogging(True, wanted)
            except FMICallException:
                self._errors.clear()

    def _instantiate(self) -> None:
        import fmpy
        from fmpy import fmi2

        if self.version == 3:
            self.fmu.instantiate(loggingOn=True, logMessage=lambda _, status, __, text: self._hear(status, text))
            return
        _listeners[self._key] = self._hear
        callbacks = fmi2.fmi2CallbackFunctions(logger=_logger(), componentEnvironment=self._key)
        callbacks.allocateMemory = ctypes.cast(fmpy.calloc, fmi2.fmi2CallbackAllocateMemoryTYPE)
        callbacks.freeMemory = ctypes.cast(fmpy.free, fmi2.fmi2CallbackFreeMemoryTYPE)
        if hasattr(fmi2, "addLoggerProxy"):  # fmpy has none for some processors
            fmi2.addLoggerProxy(byref(callbacks))
        self.fmu.instantiate(callbacks=callbacks, loggingOn=True)

    def _hear(self, status: int, message: bytes | None) -> None:
        text = (message or b"").decode(errors="replace").strip().replace("\n", " ")
        if status == WARNING and len(self._warnings) < _KEPT_MESSAGES:
            # A warning that comes at every step differs only in its numbers.
            self._warnings.setdefault(_NUMBER.sub("", text), text)
        elif status > WARNING and text not in self._errors:
            self._errors = [*self._errors[-2:], text]

    @property
    def warnings(self) -> list[str]:
        texts = [*self._warnings.values(), *(self._errors if not self._status else ())]
        name = self.component.name
        return [text if text.startswith((f"{name}: ", f"{name} at ")) else f"{name}: {text}" for text in texts]

    @property
    def has_failed(self) -> bool:
        return bool(self._status)

    def failure(self, cause: str) -> SimulationError:
        name = self.component.name
        logged = " ".join(re.sub(rf"^{re.escape(name)}( at t = \S+ s)?: ", "", text) for text in self._errors)
        return SimulationError(f"{name} failed at t = {self.clock.value:.9g} s: {logged or cause + '.'}")

    def judge(self, status: int, function: str) -> None:
        """Raise unless a status other than OK is a mere warning, or the FMU's own end of the run."""
        if status == DISCARD and function.endswith("DoStep") and self._has_ended():
            return
        if status != WARNING:
            self._status = status if status in _STATUSES else FATAL
            raise self.failure(f"{function} returned {_STATUSES.get(status, status)} and logged no reason")
        if not self._warnings:
            self._warnings[""] = f"{function} returned a warning at t = {self.clock.value:.9g} s."

    def _has_ended(self) -> bool:
        # pythonfmu says so of every failed step, so a logged error counts for more.
        if self.version == 2 and not self._errors and not is_ours(self.component):
            from fmpy import fmi2

            ended = c_int()
            if not self.fmu.dll["fmi2GetBooleanStatus"](self._handle, fmi2.fmi2Terminated, byref(ended)) and ended:
                self.fmu.dll["fmi2GetRealStatus"](self._handle, fmi2.fmi2LastSuccessfulTime, byref(self._reached))
                self.wants_to_stop.value = True
        return bool(self.wants_to_stop)

    def end(self, time: float) -> None:
        self.wants_to_stop.value, self._reached.value = True, time

    @property
    def ended_at(self) -> float | None:
        """When the FMU ended the run, if it has. NaN if it does not say when."""
        return self._reached.value if self.wants_to_stop else None

    def invoke(self, method: str, *arguments: Any, **options: Any) -> Any:
        """Call a method of fmpy's slave."""
        from fmpy.fmi1 import FMICallException

        try:
            return getattr(self.fmu, method)(*arguments, **options)
        except FMICallException as error:
            self.judge(error.status, error.function)

    def storage(self, variable: FmuVariable) -> tuple[str, Any]:
        """The suffix of the FMI functions that get and set the variable, and the C type that they use."""
        if variable.type == "Boolean":
            return "Boolean", c_int if self.version == 2 else c_bool
        suffix = variable.type if variable.type != "Enumeration" else "Integer" if self.version == 2 else "Int64"
        return suffix, _C_TYPES[suffix]

    def transfer(self, verb: str, variables: list[FmuVariable], values: Any) -> Call:
        """The call that gets or sets variables of one storage type, from or to the memory at `values`."""
        function = self.fmu.dll[f"fmi{self.version}{verb}{self.storage(variables[0])[0]}"]
        if any(isinstance(variable, ArrayElement) for variable in variables):
            return Call(self._through_arrays(verb, function, variables, values), (), self)
        references = (c_uint * len(variables))(*(variable.valueReference for variable in variables))
        count = c_size_t(len(variables))
        return Call(function, (self._handle, references, count, values, *[count] * (self.version - 2)), self)

    def _through_arrays(self, verb: str, function: Any, variables: list[FmuVariable], values: Any) -> Callable[[], int]:
        """FMI moves whole arrays only, so the elements that are not set keep what they were given last."""
        c_type = self.storage(variables[0])[1]
        cells, members = ctypes.cast(values, ctypes.POINTER(c_type)), dict[str, list[tuple[int, FmuVariable]]]()
        for index, variable in enumerate(variables):
            members.setdefault(getattr(variable, "array", variable).name, []).append((index, variable))

        def move() -> int:
            worst = 0
            for name, listed in members.items():
                array = self.component.variables[name]
                shape = shape_of(array, self._starts)
                if (verb, name) not in self._arrays:
                    starts = [_start_value(text) for text in starts_of(array, math.prod(shape))]
                    self._arrays[verb, name] = np.array(starts, c_type).reshape(shape)
                whole, spots = self._arrays[verb, name], [(i, getattr(v, "place", ())) for i, v in listed]
                for _, variable in listed:
                    if any(at >= size for at, size in zip(getattr(variable, "place", ()), shape, strict=True)):
                        raise self.failure(f"{variable.name} does not exist with the sizes that it was given")
                for index, place in spots if verb == "Set" else ():
                    whole[place] = cells[index]
                reference, address = byref(c_uint(array.valueReference)), c_void_p(whole.ctypes.data)
                worst = max(worst, function(self._handle, reference, c_size_t(1), address, c_size_t(whole.size)))
                for index, place in spots if verb == "Get" else ():
                    cells[index] = whole[place].item()
            return worst

        move.__name__ = function.__name__
        return move

    def note(self, text: str) -> None:
        self._hear(WARNING, text.encode())

    def stepper(self, length: c_double, may_roll_back: bool = False) -> Call:
        """The call that steps from the clock's time by `length`, as both are when it is made."""
        arguments: tuple[Any, ...] = (self._handle, self.clock, length, int(not may_roll_back))
        if self.version == 3:
            arguments += (byref(c_bool()), byref(self.wants_to_stop), byref(c_bool()), byref(self._reached))
        return Call(self.fmu.dll[f"fmi{self.version}DoStep"], arguments, self)

    def get(self, variable: FmuVariable) -> Any:
        cell = (self.storage(variable)[1] * 1)()
        perform([self.transfer("Get", [variable], cell)])
        return (cell[0] or b"").decode(errors="replace") if variable.type == "String" else cell[0]

    def set(self, values: Mapping[str, Value]) -> None:
        groups: dict[tuple[str, Any], list[FmuVariable]] = {}
        for name in values:
            variable = self.component.variables[name]
            groups.setdefault(self.storage(variable), []).append(variable)
        for (_, c_type), variables in groups.items():
            given = (values[variable.name] for variable in variables)
            cells = (c_type * len(variables))(*(v.encode() if isinstance(v, str) else v for v in given))
            perform([self.transfer("Set", variables, cells)])

    def enter_initialization(self, values: Mapping[str, Value], start_time: float, stop_time: float | None) -> None:
        """Apply start values, each in the mode that the standard has for it."""
        self._starts, self._arrays = values, {}
        groups: dict[str, dict[str, Value]] = {"structuralParameter": {}, "input": {}, "": {}}
        for name, value in values.items():
            groups.get(self.component.variables[name].causality, groups[""])[name] = value
        if groups["structuralParameter"]:
            self.invoke("enterConfigurationMode")
            self.set(groups["structuralParameter"])
            self.invoke("exitConfigurationMode")
        # An integrator looks past the stop time, and a simulation of our own FMUs may be advanced past it.
        has_stop = self.component.description.coSimulation and not is_ours(self.component)
        times = {"startTime": start_time, "stopTime": stop_time if has_stop else None}
        times["tolerance"] = self.tolerance
        if self.version == 2:  # first, since some FMUs load their defaults in it
            self.invoke("setupExperiment", **times)
        self.set(groups[""] | groups["input"])
        self.invoke("enterInitializationMode", **(times if self.version == 3 else {}))
        self.set(groups["input"])  # some FMUs read their inputs on entering, and others reset them

    def exit_initialization(self) -> None:
        self.invoke("exitInitializationMode")

    def lost(self, values: Mapping[str, Value]) -> list[str]:
        """A warning for each parameter that no longer has the number that it was given."""
        warnings = []
        for name, value in values.items():
            variable = self.component.variables[name]
            if variable.causality == "parameter" and not isinstance(value, str):
                cell = (self.storage(variable)[1] * 1)(value)
                given, (function, arguments, _) = cell[0], self.transfer("Get", [variable], cell)
                if not function(*arguments) and not math.isclose(cell[0], given, rel_tol=1e-6):
                    warnings.append(
                        f"{self.component.name}.{name} was given {given:.9g}, but is {cell[0]:.9g} after "
                        "initialisation: the FMU has replaced it."
                    )
        return warnings

    def save(self) -> Any:
        self._states.append(self.invoke("getFMUstate" if self.version == 2 else "getFMUState"))
        return self._states[-1]

    def restore(self, state: Any) -> None:
        self.invoke("setFMUstate" if self.version == 2 else "setFMUState", state)
        self._status, self._errors, self.wants_to_stop.value = 0, [], False

    def free(self) -> None:
        if self._status != FATAL:  # after which the standard allows no call at all
            for state in self._states:
                self.invoke("freeFMUstate" if self.version == 2 else "freeFMUState", state)
            getattr(self.fmu, f"fmi{self.version}FreeInstance")(self.fmu.component)
        _listeners.pop(self._key, None)
        self.fmu = None
