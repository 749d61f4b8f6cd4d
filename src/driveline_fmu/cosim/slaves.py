"""One instance of an FMI 2 or FMI 3 co-simulation FMU behind one interface, with its log."""

import ctypes
import itertools
import re
from collections.abc import Callable, Mapping
from ctypes import byref, c_bool, c_double, c_int, c_size_t, c_uint, c_void_p
from typing import Any, NamedTuple

import fmpy
from fmpy import fmi2
from fmpy.fmi1 import FMICallException, printLogMessage

from driveline_fmu.cosim.libraries import is_python, load
from driveline_fmu.cosim.structure import Fmu, FmuVariable, Value
from driveline_fmu.errors import SimulationError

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


class EndedEarly(SimulationError):
    """An FMU asked for the run to end, with no error."""

    def __init__(self, component: str, time: float) -> None:
        super().__init__(f"{component} asked to end the run at t = {time:.9g} s, before the stop time.")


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


@fmi2.fmi2CallbackLoggerTYPE  # type: ignore[untyped-decorator]
def _log(environment: int, name: bytes, status: int, category: bytes, message: bytes | None) -> None:
    if listener := _listeners.get(environment):
        listener(status, message)
    elif message:
        printLogMessage(environment, name, status, category, message)


class RunningFmu:
    """`clock` holds the time that failures are reported at, and that steps start from."""

    def __init__(self, component: Fmu, clock: c_double) -> None:
        self.component, self.clock = component, clock
        self.version = 2 if component.description.fmiVersion == "2.0" else 3
        self.wants_to_stop = c_bool(False)
        self._warnings: dict[str, str] = {}
        self._errors: list[str] = []
        self._status = 0
        self._key = next(_keys)
        library = load(component)
        with library.instantiating() as self.fmu:
            self.fmu.instanceName = component.name
            try:
                self._instantiate()
            except Exception as error:  # fmpy raises plain Exception
                _listeners.pop(self._key, None)
                raise self._failure("it could not be instantiated") from error
        self._handle = c_void_p(self.fmu.component)
        # pythonfmu logs an exception under no category, so any filter would hide it.
        names = [] if is_python(component) else [category.name for category in component.description.logCategories]
        if wanted := [name for name in names if re.search("warning|discard|error|fatal", name, re.IGNORECASE)]:
            try:
                self.fmu.setDebugLogging(True, wanted)
            except FMICallException:
                self._errors.clear()

    def _instantiate(self) -> None:
        if self.version == 3:
            self.fmu.instantiate(loggingOn=True, logMessage=lambda _, status, __, text: self._hear(status, text))
            return
        _listeners[self._key] = self._hear
        callbacks = fmi2.fmi2CallbackFunctions(logger=_log, componentEnvironment=self._key)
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

    def _failure(self, cause: str) -> SimulationError:
        name = self.component.name
        logged = " ".join(re.sub(rf"^{re.escape(name)}( at t = \S+ s)?: ", "", text) for text in self._errors)
        return SimulationError(f"{name} failed at t = {self.clock.value:.9g} s: {logged or cause + '.'}")

    def judge(self, status: int, function: str) -> None:
        """Raise unless a status other than OK is a mere warning."""
        if status != WARNING:
            self._status = status if status in _STATUSES else FATAL
            if status == DISCARD and self._has_ended():
                raise EndedEarly(self.component.name, self.clock.value)
            raise self._failure(f"{function} returned {_STATUSES.get(status, status)} and logged no reason")
        if not self._warnings:
            self._warnings[""] = f"{function} returned a warning at t = {self.clock.value:.9g} s."

    def _has_ended(self) -> bool:
        if self.version == 3 or self._errors or is_python(self.component):  # pythonfmu says so of every failed step
            return False
        ended = c_int()
        return not self.fmu.dll["fmi2GetBooleanStatus"](self._handle, fmi2.fmi2Terminated, byref(ended)) and bool(ended)

    def invoke(self, method: str, *arguments: Any, **options: Any) -> Any:
        """Call a method of fmpy's slave."""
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
        references = (c_uint * len(variables))(*(variable.valueReference for variable in variables))
        count = c_size_t(len(variables))
        return Call(function, (self._handle, references, count, values, *[count] * (self.version - 2)), self)

    def stepper(self, length: c_double, may_roll_back: bool = False) -> Call:
        """The call that steps from the clock's time by `length`, as both are when it is made."""
        arguments: tuple[Any, ...] = (self._handle, self.clock, length, int(not may_roll_back))
        if self.version == 3:
            arguments += (byref(c_bool()), byref(self.wants_to_stop), byref(c_bool()), byref(c_double()))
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

    def enter_initialization(self, values: Mapping[str, Value], start_time: float, stop_time: float) -> None:
        """Apply start values, each in the mode that the standard has for it."""
        groups: dict[str, dict[str, Value]] = {"structuralParameter": {}, "input": {}, "": {}}
        for name, value in values.items():
            groups.get(self.component.variables[name].causality, groups[""])[name] = value
        if groups["structuralParameter"]:
            self.invoke("enterConfigurationMode")
            self.set(groups["structuralParameter"])
            self.invoke("exitConfigurationMode")
        self.set(groups[""])
        if self.version == 2:
            self.invoke("setupExperiment", startTime=start_time, stopTime=stop_time)
            self.invoke("enterInitializationMode")
        else:
            self.invoke("enterInitializationMode", startTime=start_time, stopTime=stop_time)
        self.set(groups["input"])

    def free(self) -> None:
        if self._status != FATAL:  # after which the standard allows no call at all
            getattr(self.fmu, f"fmi{self.version}FreeInstance")(self.fmu.component)
        _listeners.pop(self._key, None)
        self.fmu = None
