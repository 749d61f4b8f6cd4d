"""A whole system's Python kernels, which need no compiler."""

from collections.abc import Callable
from operator import itemgetter
from typing import Any

import numpy as np

from driveline_fmu.compiler.instance import INPUTS_SINCE, NOW, PENDING, REMAINING, START, TIME, UNTIL, Port, Refusal
from driveline_fmu.compiler.library import program_of
from driveline_fmu.compiler.python_kernels import instantiate
from driveline_fmu.io.results import Floats
from driveline_fmu.runtime.one_piece_backend import LEG_VALUES, OnePieceBackend
from driveline_fmu.runtime.recording import SAME_TIME, Recording


class PythonBackend(OnePieceBackend):
    def start(self, recording: Recording) -> None:
        self._recording, (slots, self._scaled) = recording, self.columns(recording.names)
        self._pick, self._width = itemgetter(*slots, 0, 0), len(slots)
        self._instance = instance = instantiate(
            self.whole.topology, self.values, self.whole.table, lambda text: self.warn(text, recording.time)
        )
        self.memory = instance.memory
        try:
            instance.set_up(self.time, self.case.tolerance)
            instance.enter_initialisation()
            instance.exit_initialisation()
        except Refusal as error:
            raise self.failure(str(error), self.time) from None
        self._look_now(self.time)

    def every_slot(self) -> dict[str, Any]:
        """By name, as they are now."""
        program = program_of(self.whole.topology)
        values = {name: self.memory[program.slot_of(name)] for name in program.slots}
        return values | {name: self.get(name) for name in self.slots.slopes}

    def save(self) -> Any:
        return self._instance.save(), self.time

    def restore(self, saved: Any) -> None:
        self._instance.restore(saved[0])
        self.time = saved[1]

    def _set(self, port: Port, value: float) -> None:
        self._instance.set(port, value)

    def _run(self, legs: Floats, on_step: Callable[[float], None]) -> None:
        instance, memory, now = self._instance, self._instance.memory, self.time
        feeds = [
            next(iter(instance.ports.values()))._replace(slot=slot, causality="input", low=-np.inf, high=np.inf)
            for slot in self.feed_slots
        ]

        def watch() -> None:
            origin = memory[START] + memory[TIME]
            begins, ends = max(memory[NOW], origin), origin + min(memory[REMAINING], memory[PENDING])
            if ends > begins:
                self._recording.take_solver_step(begins, ends, self._look)
                on_step(ends)

        for leg in legs.tolist():
            end, until, since = leg[:LEG_VALUES]
            for port, value in zip(feeds, leg[LEG_VALUES:], strict=True):
                if port.slot:
                    instance.set(port, value)
            memory[UNTIL], memory[INPUTS_SINCE] = until - memory[START], since - memory[START]
            try:
                instance.step(now, end - now, watch)
                self._look_now(now := end)
            except Refusal as error:
                raise self.failure(str(error), self._recording.time) from None
            except (ArithmeticError, ValueError) as error:  # where C would go on with a NaN
                raise self.failure(f"the solution is no longer finite ({error}).", self._recording.time) from None
            on_step(end)

    def _look_now(self, time: float) -> None:
        self._recording.take(time, self._look(time))
        self._recording.catch_up(time + SAME_TIME, None)

    def _look(self, time: float) -> Floats:
        memory = self._instance.memory
        remaining, memory[REMAINING] = memory[REMAINING], time - memory[START] - memory[TIME]
        self._instance.kernels.observe(memory)
        memory[REMAINING] = remaining
        values = np.array(self._pick(memory)[: self._width], float)
        for column, slope, factor, offset in self._scaled:
            ramp = memory[slope] * (time - memory[START] - memory[INPUTS_SINCE]) if slope else 0.0
            values[column] = (values[column] + ramp) * factor + offset
        return values
