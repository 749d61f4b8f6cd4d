"""Runs a component's generated Python kernels under FMI's rules of order.

This file is copied into every pythonfmu FMU, so it imports the standard library only.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

# The slots named in `program.RUNTIME_SLOTS`.
NOW, STEP, START, FIRST_STEP, TIME, TOLERANCE, REMAINING, PROPOSED, PENDING, UNSETTLED, DISTURBED = range(11)
UNTIL, INPUTS_SINCE, RELAXING, NOTICE, NOTICE_VALUES = range(11, 16)
ATTEMPTS_PER_MILLISECOND = 20_000


class Port(NamedTuple):
    name: str
    reference: int
    slot: int
    causality: str
    type: str
    default: float
    tunable: bool
    observed: bool
    low: float
    high: float
    complaint: str
    rounded: bool  # a Real that stands for a whole number
    opening: bool  # an input that still counts as a start value until the first step


class Refusal(Exception):
    """A call that cannot be carried out. The text says why."""


@cache
def _interface(kernels: Any) -> tuple[Mapping[str, Port], Mapping[str, int], list[float]]:
    """The ports, the slot of all that takes a start value, and the memory with the defaults."""
    ports, memory = {port.name: port for port in map(Port._make, kernels.PORTS)}, [0.0] * kernels.SIZE
    for port in ports.values():
        memory[port.slot] = float(port.default)
    for slot in kernels.SETTINGS.values():
        memory[slot] = 0.0
    return ports, {name: port.slot for name, port in ports.items()} | kernels.SETTINGS, memory


class Instance:
    def __init__(
        self,
        kernels: Any,
        starts: Mapping[str, Any],
        table: Sequence[Sequence[float]] = (),
        warn: Callable[[str], None] = lambda text: None,
    ) -> None:
        """`kernels` is a generated module, and `table` the rows of the component's time table, if it has one."""
        self.kernels, self.table, self.warn = kernels, table, warn
        self.ports, slots, defaults = _interface(kernels)
        self.memory = memory = defaults.copy()
        for name, value in starts.items():
            if name in slots:
                memory[slots[name]] = float(value)
        for name, (slot, cells) in kernels.TABLES.items():  # such a slot holds the whole table
            self.memory[slot] = starts.get(name, cells)
        self.coast = getattr(kernels, "coast", None)
        self.mode, self.row, self.time, self.stop_time = "instantiated", 0, 0.0, math.inf
        self.prepared = self.observed = False

    def set_up(self, start_time: float, tolerance: float | None = None, stop_time: float | None = None) -> None:
        self._expect("instantiated", "fmi2SetupExperiment")
        if not math.isfinite(start_time):
            raise Refusal(f"the start time is {start_time}: it must be a finite number.")
        self.time = self.memory[START] = start_time
        self.stop_time = math.inf if stop_time is None else stop_time
        self.memory[TOLERANCE], self.prepared = tolerance or 0.0, False

    def enter_initialisation(self) -> None:
        self._expect("instantiated", "fmi2EnterInitializationMode")
        self.mode = "initialising"

    def exit_initialisation(self) -> None:
        self._expect("initialising", "fmi2ExitInitializationMode")
        self.prepare()
        self._start()
        self._report()
        self.mode, self.observed = "stepping", False
        self.observe()

    def terminate(self) -> None:
        self._expect("stepping", "fmi2Terminate")
        self.mode = "terminated"

    def set(self, port: Port, value: float) -> None:
        begun = self.mode in ("stepping", "terminated")
        if port.causality not in ("parameter", "input"):
            raise Refusal(f"{port.name} is calculated by the FMU, and cannot be set to {value:g}.")
        if self.mode == "terminated":
            raise Refusal(f"{port.name} cannot be set after the run has been terminated. Reset the FMU first.")
        if port.rounded and abs(value) < 1e9:
            value = int(value + math.copysign(0.5, value))
        if not port.low <= value <= port.high:
            raise Refusal(port.complaint.format(f"{value:g}"))
        if port.causality == "parameter" and value != self.memory[port.slot]:
            if begun and not port.tunable:
                raise Refusal(f"{port.name} is fixed after initialisation, and cannot be set to {value:g}.")
            if begun:
                self.observe()  # the last step's outputs belong to the old value
            self.prepared = False
        if begun and self.coast and value != self.memory[port.slot]:
            self.memory[DISTURBED] = 1.0
        starts_anew = begun and port.opening and not self.memory[FIRST_STEP] and value != self.memory[port.slot]
        self.memory[port.slot] = float(value)
        if not begun:
            self.observed = False
        elif starts_anew:
            self.mode = "initialising"
            self.exit_initialisation()

    def get(self, port: Port) -> float:
        if not self.observed and port.causality not in ("parameter", "input"):
            if self.mode in ("instantiated", "initialising"):
                self._preview()
            elif port.observed:
                self.observe()
        return self.memory[port.slot]

    def step(self, time: float, step: float, watch: Callable[[], None] | None = None) -> None:
        """`watch` is called for each solver step while that is pending."""
        memory, kernels = self.memory, self.kernels
        if self.mode != "stepping":
            self._expect("stepping", "fmi2DoStep")
        if not 0 < step < math.inf:
            raise Refusal(f"the step is {step:g} s: it must be above 0.")
        if time >= self.stop_time:  # the last step may overshoot, as some masters' does
            raise Refusal(f"the step begins at {time:g} s, but the stop time is {self.stop_time:g} s.")
        memory[NOW], memory[STEP] = time, step
        if not memory[FIRST_STEP]:
            memory[FIRST_STEP], self.prepared = step, False
        if not self.prepared:
            self.prepare()
        self.observed = False
        if self.coast:
            self.coast(memory)
            if memory[DISTURBED] and memory[PENDING]:
                kernels.advance(memory)
        if not self.coast or memory[DISTURBED]:
            kernels.begin(memory)
        attempts = ATTEMPTS_PER_MILLISECOND * (step * 1e3 if step > 1e-3 else 1)
        while True:
            if memory[NOTICE]:
                self._report()
            if memory[UNSETTLED]:
                self.settle()
            if not memory[PENDING]:
                if not memory[REMAINING] > 0:
                    break
                attempts -= 1
                if attempts < 0:
                    raise Refusal(kernels.TOO_MUCH_WORK)
                try:
                    kernels.attempt(memory)
                except (ArithmeticError, ValueError):  # where C would get a NaN, and refuse the attempt
                    memory[PROPOSED], memory[PENDING] = 0.1 * min(memory[PROPOSED], memory[REMAINING]), 0.0
            if watch and memory[PENDING]:
                watch()
            if memory[PENDING] > memory[REMAINING] + 1e-9 * step:
                break
            if memory[PENDING]:
                kernels.advance(memory)
        kernels.finish(memory)
        if memory[NOTICE]:
            self._report()
        self.time = time + step

    def save(self) -> dict[str, Any]:
        flags = {name: getattr(self, name) for name in ("mode", "row", "time", "stop_time", "prepared", "observed")}
        return {**flags, "memory": self.memory.copy()}

    def restore(self, saved: Mapping[str, Any]) -> None:
        vars(self).update({name: saved[name] for name in self.save() if name != "memory"})
        self.memory[:] = saved["memory"]

    def _expect(self, mode: str, call: str) -> None:
        if self.mode != mode:
            raise Refusal(f"{call} is out of order: the FMU is {self.mode}, and must be {mode}.")

    def prepare(self) -> None:
        while not self.prepared:
            self.kernels.prepare(self.memory)
            self.prepared = not self._report()

    def observe(self) -> None:
        if not self.observed:
            self.kernels.observe(self.memory)
            self.observed = True

    def _preview(self) -> None:
        """Outputs as they would start now. Faults wait for the end of initialisation, as more may yet be set."""
        self.kernels.prepare(self.memory)
        notice = int(self.memory[NOTICE])
        if not (notice and self.kernels.MESSAGES[notice - 1][0]):
            self._start()
            self.observe()

    def _start(self) -> None:
        memory, kernels = self.memory, self.kernels
        self._load_rows(0.0)
        kernels.guess(memory)
        kernels.initialise(memory)
        self.settle()
        if memory[RELAXING]:
            while memory[RELAXING]:
                kernels.relax(memory)
                self.settle()
            kernels.resume(memory)
        kernels.initialise(memory)
        self.settle()
        kernels.verify(memory)

    def settle(self) -> None:
        """Change modes until none is contradicted. Should they go round in a circle, the last ones will do."""
        memory, kernels = self.memory, self.kernels
        self._load_rows(memory[TIME])
        for _ in range(kernels.MOST_ROUNDS):
            kernels.configure(memory)
            kernels.update(memory)
            if not memory[UNSETTLED]:
                return
        kernels.configure(memory)
        memory[UNSETTLED] = 0.0

    def _report(self) -> bool:
        """Act on the notice that the last kernel left, and say whether there was one."""
        memory = self.memory
        if not memory[NOTICE]:
            return False
        is_error, text, given = self.kernels.MESSAGES[int(memory[NOTICE]) - 1]
        for value in memory[NOTICE_VALUES : NOTICE_VALUES + 3]:
            text = text.replace("{}", f"{value:g}", 1)
        if is_error:
            raise Refusal(text)
        memory[given], memory[NOTICE] = 1.0, 0.0
        self.warn(text)
        return True

    def _load_rows(self, time: float) -> None:
        """Put the table's rows on either side of `time` where the kernels read them."""
        table, last = self.table, len(self.table) - 1
        if table:
            while self.row < last and table[self.row + 1][0] <= time + 1e-9:
                self.row += 1
            first = self.kernels.FIRST_ROW_SLOT
            self.memory[first : first + 2 * len(table[0])] = [*table[self.row], *table[min(self.row + 1, last)]]
