"""The pythonfmu slave that all components share, with the workarounds that docs/architecture.md lists.

This file is copied into every pythonfmu FMU, so it imports only pythonfmu and the standard library.
"""

import contextlib
import json
import marshal
import math
import os
import sys
from collections.abc import Callable, Sequence
from itertools import pairwise
from operator import itemgetter
from pathlib import Path
from typing import Any, ClassVar, NamedTuple
from xml.etree import ElementTree

from pythonfmu import Fmi2Slave
from pythonfmu.enums import Fmi2Status

from driveline_fmu.compiler.instance import Instance, Port, Refusal

MOST_PLANS = 64  # lists of value references that an instance remembers


class Plan(NamedTuple):
    """What a host's list of value references comes to. Hosts pass the same few lists at every step."""

    runs: list[tuple[slice, slice]]  # of slots that lie side by side, each with its places in the list
    pick: Callable[[list[float]], tuple[float, ...]]  # their values, and two more so that it is always a tuple
    is_current: bool  # after a step, with no call of `observe`
    is_plain: bool  # all are inputs, which a value need only be written to
    bounded: list[tuple[int, float, float]]  # places in the list, with their bounds


class Slave(Fmi2Slave):  # type: ignore[misc]
    kernels: ClassVar[Any]

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.failed = False
        resources = Path(self.resources)
        baked = resources / "start.json"
        start = json.loads(baked.read_text()) if baked.exists() else {"values": {}, "table": []}
        self.instance = Instance(self.kernels, start["values"], start["table"], self._warn)
        hidden = resources / "start.bin"
        for slot, value in marshal.loads(hidden.read_bytes()) if hidden.exists() else ():
            self.instance.memory[slot] = value
        self.ports = {port.reference: port for port in self.instance.ports.values()}
        self.plans: dict[tuple[Any, ...], Plan] = {}

    def to_xml(self, model_options: Any = None) -> ElementTree.Element:
        """Asked for by pythonfmu's builder only, which finds the description beside the entry module."""
        return ElementTree.parse(Path(self.resources, "modelDescription.xml")).getroot()

    def setup_experiment(self, start_time: float, stop_time: Any = None, tolerance: Any = None) -> None:
        self._guarded(self.instance.set_up, start_time, tolerance, stop_time)

    def enter_initialization_mode(self) -> None:
        self._guarded(self.instance.enter_initialisation)
        _release_python_state(Path(self.resources).parent / "binaries" / "linux64" / f"{type(self).__name__}.so")

    def exit_initialization_mode(self) -> None:
        self._guarded(self.instance.exit_initialisation)

    def terminate(self) -> None:
        self._guarded(self.instance.terminate)

    def do_step(self, current_time: float, step_size: float) -> bool:
        if not self.failed:
            try:
                self.instance.step(current_time, step_size)
            except Exception as error:
                self._fail(error)
        return not self.failed

    def set_real(self, references: Sequence[int], values: Sequence[float]) -> None:
        self._set_all("Real", references, values)

    def set_integer(self, references: Sequence[int], values: Sequence[int]) -> None:
        self._set_all("Integer", references, values)

    def set_boolean(self, references: Sequence[int], values: Sequence[bool]) -> None:
        self._set_all("Boolean", references, values)

    def set_string(self, references: Sequence[int], values: Sequence[str]) -> None:
        self._set_all("String", references, values)

    def get_real(self, references: Sequence[int]) -> list[float]:
        return self._get_all("Real", references, float)

    def get_integer(self, references: Sequence[int]) -> list[int]:
        return self._get_all("Integer", references, int)

    def get_boolean(self, references: Sequence[int]) -> list[bool]:
        return self._get_all("Boolean", references, bool)

    def get_string(self, references: Sequence[int]) -> list[str]:
        return self._get_all("String", references, str)

    def _get_fmu_state(self) -> dict[str, Any]:
        return {**self.instance.save(), "failed": self.failed, "model": self.kernels.__name__}

    def _set_fmu_state(self, state: Any) -> None:
        self._guarded(self._restore, state)

    @staticmethod
    def _fmu_state_from_bytes(state: bytes) -> Any:
        try:
            return json.loads(state)
        except ValueError:
            return {}

    def _restore(self, state: Any) -> None:
        if not isinstance(state, dict) or state.get("model") != self.kernels.__name__:
            raise Refusal("that state was not saved by this FMU.")
        self.instance.restore(state)
        self.failed = state["failed"]

    def _port(self, kind: str, reference: int) -> Port:
        port = self.ports.get(reference)
        if port is None or port.type.replace("Enumeration", "Integer") != kind:
            raise Refusal(f"no {kind} variable has the value reference {reference}.")
        return port

    def _set(self, kind: str, reference: int, value: float) -> None:
        self.instance.set(self._port(kind, reference), value)

    def _new_plan(self, kind: str, references: Sequence[int]) -> Plan | None:
        """None where each reference must be dealt with by itself."""
        try:
            ports = [self._port(kind, reference) for reference in references]
        except Refusal:
            return None
        if len(self.plans) >= MOST_PLANS:
            self.plans.clear()
        plain = all(port.causality == "input" and not (port.rounded or port.opening) for port in ports)
        plan = self.plans[(kind, *references)] = Plan(
            _runs(slots := [port.slot for port in ports]),
            itemgetter(*slots, 0, 0),
            not any(port.observed for port in ports),
            plain and not self.instance.coast,  # which must be told of every change
            [(n, p.low, p.high) for n, p in enumerate(ports) if min(-p.low, p.high) < sys.float_info.max],
        )
        return plan

    def _set_all(self, kind: str, references: Sequence[int], values: Sequence[Any]) -> None:
        instance = self.instance
        plan = instance.mode == "stepping" and (self.plans.get((kind, *references)) or self._new_plan(kind, references))
        if plan and plan.is_plain and math.isfinite(sum(values)):
            for place, low, high in plan.bounded:
                if not low <= values[place] <= high:
                    break
            else:
                numbers, memory = values if kind == "Real" else [*map(float, values)], instance.memory
                for slots, places in plan.runs:
                    memory[slots] = numbers[places]
                return
        for reference, value in zip(references, values, strict=False):
            self._guarded(self._set, kind, reference, value)

    def _get_all(self, kind: str, references: Sequence[int], convert: Callable[[float], Any]) -> list[Any]:
        instance = self.instance
        plan = instance.mode == "stepping" and (self.plans.get((kind, *references)) or self._new_plan(kind, references))
        if plan and not (plan.is_current or instance.observed):
            self._guarded(instance.observe)
        if plan and not self.failed:
            values = plan.pick(instance.memory)[:-2]
            return [*values] if kind == "Real" else [*map(convert, values)]

        found = self._guarded(self._get_each, kind, references) or [math.nan if kind == "Real" else 0] * len(references)
        return [*map(convert, found)]

    def _get_each(self, kind: str, references: Sequence[int]) -> list[float]:
        return [self.instance.get(self._port(kind, reference)) for reference in references]

    def _guarded(self, call: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return call(*arguments)
        except Exception as error:
            self._fail(error)
            return None

    def _fail(self, error: Exception) -> None:
        """No exception may escape: pythonfmu would free the instance twice. Only a step can report a failure."""
        if not self.failed:
            self.failed = True
            unforeseen = f"the equations could not be evaluated ({error}). Check the inputs and parameters."
            self._tell(Fmi2Status.error, str(error) if isinstance(error, Refusal) else unforeseen)

    def _warn(self, text: str) -> None:
        self._tell(Fmi2Status.warning, text)

    def _tell(self, status: Any, text: str) -> None:
        message = f"{self.instance_name} at t = {self.instance.time:.9g} s: {text}"
        self.log(message.replace("%", "%%"), status)  # the text is used as a printf format
        # Most hosts leave logging off, and would show a short result with no reason.
        if sys.stderr and not os.environ.get("DRIVELINE_FMU_QUIET"):
            print(f"{status.name}: {message}", file=sys.stderr)


def _runs(slots: Sequence[int]) -> list[tuple[slice, slice]]:
    firsts = [n for n, slot in enumerate(slots) if not n or slot != slots[n - 1] + 1]
    return [(slice(slots[a], slots[b - 1] + 1), slice(a, b)) for a, b in pairwise([*firsts, len(slots)])]


def _release_python_state(library: Path) -> None:
    """Spare a Python host pythonfmu's double free at exit. There, the state that this releases is an idle thread."""
    if sys.platform != "linux" or not sys.orig_argv:  # any other host's interpreter belongs to that state
        return
    with contextlib.suppress(ImportError, OSError, AttributeError):
        import _ctypes

        handle = _ctypes.dlopen(str(library), os.RTLD_NOLOAD | os.RTLD_NOW)
        try:
            _ctypes.call_function(_ctypes.dlsym(handle, "finalizePythonInterpreter"), ())
        finally:
            _ctypes.dlclose(handle)


def forget_path(resources: str) -> None:
    """Undo the entry that pythonfmu adds to `sys.path` for every instance and never removes."""
    if sys.path and sys.path[0] == resources:
        del sys.path[0]
        sys.path_importer_cache.pop(resources, None)
