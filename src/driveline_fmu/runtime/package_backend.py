"""A package's FMUs, or a single one, under our master."""

import contextlib
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from operator import add, gt, itemgetter, lt, sub
from typing import Any

from driveline_fmu.errors import SimulationError
from driveline_fmu.fmi.master.exchange import Recorder, Stimuli
from driveline_fmu.fmi.master.fmu_reader import varies_step
from driveline_fmu.fmi.master.master import Master, Starts, column_of, free_inputs, quiet_fmus, require_even_steps
from driveline_fmu.fmi.master.structure import FmuSystem
from driveline_fmu.fmi.supplier.step import Joint, advice, other_starts
from driveline_fmu.runtime.backend import Backend, Case
from driveline_fmu.runtime.recording import Recording

UNSEEN = 0.005  # of its greatest size so far: by how much a connection's value may change before all outputs are read
_NO_MOTION = tuple(f".send.{name}" for name in ("time", "stiffness", "damping"))


class PackageBackend(Backend):
    def __init__(
        self, case: Case, outputs: list[str], named: FmuSystem, starts: Starts, joints: Sequence[Joint] = ()
    ) -> None:
        """`named` is the package, with a connector for each name that its FMUs do not have."""
        super().__init__(case, outputs)
        require_even_steps(named, self._grid)
        self.form, self._named, self._starts, self._joints = (
            f"{case.timing.step * 1e3:g} ms step",
            named,
            starts,
            joints,
        )
        self.can_split_steps = not named.connections and all(map(varies_step, named.components))
        self._master = Master(named, case.timing.start, case.tolerance)
        self._readers, self._writers, self._value = dict[str, Recorder](), dict[str, Stimuli](), 0.0

    @property
    def warnings(self) -> list[str]:
        return self._master.warnings

    def has(self, name: str) -> bool:
        return name in self._named.taps or bool(self._named.find(name))

    def check_readable(self, name: str) -> None:
        column_of(self._named, name)

    def check_settable(self, name: str) -> None:
        list(free_inputs(self._named, name))

    def start(self, recording: Recording) -> None:
        variables, inputs = self.case.model.layout.variables if self.case.model else {}, dict(self.case.inputs)
        inputs |= {n: replace(inputs[n], is_target=True) for n in inputs if n in variables and variables[n].is_target}
        self._master.initialise(self._starts, inputs, self._grid.horizon)
        self._recording, self._reader = recording, self._master.reader(recording.names)
        moving = [n for n, name in enumerate(self._master.exchanged_names) if not name.endswith(_NO_MOTION)]
        self._pick_moving, self._sizes = itemgetter(*moving) if len(moving) > 1 else None, [0.0] * len(moving)
        recording.take_step(self.time, self._reader.read(self.time))

    def advance(self, until: float, steady_until: float, on_step: Callable[[float], None]) -> None:
        master, recording, step, stop = self._master, self._recording, self._grid.step, self._grid.stop
        # To read every output costs half as much as the step. Ours are seen to change in what they exchange.
        model, exchanged = self.case.model, master.exchanged.data
        may_skip = model and not (model.system.suppliers or self.case.inputs or recording.kept)
        pick = self._pick_moving if may_skip else None
        due, low, high = -math.inf, list[float](), list[float]()
        with quiet_fmus():
            while self.time < until - 1e-6 * step and not self.has_ended:
                end = self.step_after(self.time, until)
                master.step(end, step if abs(end - self.time - step) <= 1e-6 * step else end - self.time, stop)
                self.time, self.has_ended = master.time, bool(master.ended_by)
                now = pick(exchanged) if pick else ()
                if end > due or any(map(lt, now, low)) or any(map(gt, now, high)):
                    recording.take_step(self.time, self._reader.read(self.time))
                    if pick:
                        due = min(recording.next_due, until) - 1e-6 * step
                        self._sizes = list(map(max, self._sizes, map(abs, now)))
                        margins = [UNSEEN * size for size in self._sizes]
                        low, high = list(map(sub, now, margins)), list(map(add, now, margins))
                on_step(self.time)

    def get(self, name: str) -> float:
        if name not in self._readers:
            self._readers[name] = self._master.reader([name])
        return float(self._readers[name].read(self.time)[0])

    def set(self, name: str, value: float) -> None:
        if name not in self._writers:
            self._writers[name] = self._master.stimuli({name: lambda _: self._value})
        self._value = value
        with quiet_fmus():
            self._writers[name].write(self.time)

    def save(self) -> Any:
        return self._master.save(), self.has_ended, self._sizes

    def restore(self, saved: Any) -> None:
        self._master.restore(saved[0])
        self.time, self.has_ended, self._sizes = self._master.time, saved[1], saved[2]

    def close(self) -> None:
        with quiet_fmus(), contextlib.suppress(SimulationError):  # an FMU that has failed is only freed
            self._master.terminate()
        self._master.free()

    def explained(self, failure: str) -> str:
        if jolts := other_starts(self.warnings):
            return f"{jolts[0]} That is the likely cause of what followed. {failure}"
        return f"{failure} {advice(list(self._joints), self._grid.step)}" if self._joints else failure
