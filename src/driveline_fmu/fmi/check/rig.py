"""One FMU instance stepped through an experiment, with access to its state between steps."""

import time
from collections.abc import Callable
from ctypes import c_double
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from driveline_fmu.fmi.check.experiments import ReferenceExperiment
from driveline_fmu.fmi.export.connection import Connection
from driveline_fmu.fmi.master.exchange import Recorder, Stimuli
from driveline_fmu.fmi.master.master import Grid
from driveline_fmu.fmi.master.slaves import RunningFmu, perform
from driveline_fmu.fmi.master.structure import Fmu

Rows = NDArray[np.float64]


class Rig:
    """`index` is the communication point that the instance is at. `beat` is called to show that it is alive."""

    def __init__(self, component: Fmu, experiment: ReferenceExperiment, names: list[str], beat: Callable[[], None]):
        self.grid = Grid(experiment.start, experiment.stop, experiment.step)
        self.index = 0
        self.has_ended = False
        self._experiment, self._beat = experiment, beat
        self._clock, self._length = c_double(experiment.start), c_double()
        self.slave = RunningFmu(component, self._clock)
        slaves = {component.name: self.slave}
        signals = [(Connection("", "", component.name, name), signal) for name, signal in experiment.stimuli.items()]
        self._stimuli = Stimuli(slaves, signals)
        self._recorder = Recorder(slaves, [Connection(component.name, name, "", "") for name in names])
        self._step = [self.slave.stepper(self._length, may_roll_back=True)]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.slave.free()

    def initialize(self) -> None:
        self.index, self.has_ended, self._clock.value = 0, False, self.grid.start
        self.slave.wants_to_stop.value = False
        self.slave.enter_initialization(self._experiment.values, self.grid.start, self.grid.horizon)
        self._stimuli.write(self.grid.start)
        self.slave.invoke("exitInitializationMode")

    def row(self) -> Rows:
        return np.array(self._recorder.read(self._clock.value))

    def advance(self, until: int, seconds: float = float("inf"), inputs_first: bool = False) -> list[Rows]:
        """The row after each step up to point `until`, or for as long as `seconds` and the FMU allow.

        With `inputs_first`, a row is read after its own time's inputs are set, which shows in direct feedthrough.
        """
        rows: list[Rows] = []
        deadline = time.monotonic() + seconds
        while self.index < until and not self.has_ended and (len(rows) < 4 or time.monotonic() < deadline):
            self._clock.value = self.grid.time(self.index)
            self._length.value = self.grid.step if self.index + 1 < self.grid.steps else self.grid.last_step
            self._stimuli.write(self._clock.value)
            perform(self._step)
            self.has_ended = bool(self.slave.wants_to_stop)
            self.index += 1
            self._clock.value = self.grid.time(self.index)
            if inputs_first and not self.has_ended:
                self._stimuli.write(self._clock.value)
            rows.append(self.row())
            self._beat()
        return rows

    def restore(self, state: Any, index: int) -> None:
        self.slave.invoke("setFMUState", state)
        self.index, self.has_ended, self.slave.wants_to_stop.value = index, False, False
