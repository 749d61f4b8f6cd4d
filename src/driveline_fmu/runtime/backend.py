"""What a `Simulation` steps."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from driveline_fmu.fmi.master.master import Grid
from driveline_fmu.fmi.master.overrides import variable_behind
from driveline_fmu.fmi.master.structure import FmuSystem, Value
from driveline_fmu.fmi.master.variables import declared
from driveline_fmu.io.input_curve import InputCurve
from driveline_fmu.runtime.recording import Recording
from driveline_fmu.runtime.timing import Timing
from driveline_fmu.system.model import Model

_grid_of = lru_cache(maxsize=1)(Grid)


@dataclass(frozen=True)
class Case:
    """One start of a system, with all that is known of it."""

    name: str
    timing: Timing
    inputs: Mapping[str, InputCurve]  # those that tables feed
    tolerance: float | None
    warnings: Sequence[str]
    model: Model | None = None  # for a system of ours
    package: FmuSystem | None = None  # that was given, or that was built to be run
    changes: Mapping[str, Value] = field(default_factory=dict)  # the start values that differ from that package's

    @property
    def title(self) -> str:
        return f"{self.name}: {self.model.duty.name}" if self.model and self.model.duty.name else self.name

    def unit(self, name: str) -> str:
        """A signal's, as its values have it."""
        if self.model and name in self.model.layout.variables:
            return self.model.layout.variables[name].unit
        found = self.package and self.package.find(name)
        return (found and declared(found[1], "unit")) or ""


class Backend(ABC):
    """It is made cheaply, with its values checked. No FMU runs before `start`. Names are PART.VARIABLE."""

    form = ""  # in words, for a report
    can_split_steps = False  # so that it can stop anywhere, although its steps are even

    def __init__(self, case: Case, outputs: list[str]) -> None:
        self.case, self.outputs = case, outputs
        self.time, self.has_ended = case.timing.start, False
        self._grid = _grid_of(case.timing.start, case.timing.stop, case.timing.step)

    @property
    @abstractmethod
    def warnings(self) -> list[str]:
        """Those given since the start."""

    @abstractmethod
    def has(self, name: str) -> bool: ...

    @abstractmethod
    def check_readable(self, name: str) -> None: ...

    @abstractmethod
    def check_settable(self, name: str) -> None:
        """Refuse all but a free input or a tunable parameter."""

    @abstractmethod
    def start(self, recording: Recording) -> None: ...

    @abstractmethod
    def advance(self, until: float, steady_until: float, on_step: Callable[[float], None]) -> None:
        """No input is set before `steady_until`, so the solver may run ahead to there."""

    @abstractmethod
    def get(self, name: str) -> float: ...

    @abstractmethod
    def set(self, name: str, value: float) -> None: ...

    @abstractmethod
    def save(self) -> Any: ...

    @abstractmethod
    def restore(self, saved: Any) -> None: ...

    def takes_a_mean(self, name: str) -> bool:
        """Whether this is an input that may stand for its mean over a step, as a torque may."""
        variable = self.case.model and self.case.model.layout.settable.get(name)
        if variable:
            return variable.causality == "input" and not (variable.discrete or variable.is_target)
        found = self.case.package and variable_behind(self.case.package, name)
        return bool(found and found[1].causality == "input" and found[1].variability == "continuous")

    def close(self) -> None:  # noqa: B027 - most have nothing to free
        pass

    def explained(self, failure: str) -> str:
        """With any advice."""
        return failure

    def step_after(self, time: float, until: float) -> float:
        """The end of the next even step. The last before the stop time is cut short, unless `until` lies beyond."""
        grid = self._grid
        index = math.floor((time - grid.start) / grid.step + 1e-6) + 1
        end = grid.time(index) if time < grid.stop and until <= grid.stop else grid.tick(index)
        return until if self.can_split_steps and until < end - 1e-6 * grid.step else end

    def last_stop_before(self, time: float) -> float:
        """The latest time, up to this one, at which it can stand."""
        grid = self._grid
        if not self.case.timing.is_even or self.can_split_steps or time == grid.stop:
            return time
        return grid.tick(math.floor((time - grid.start) / grid.step + 1e-6))
