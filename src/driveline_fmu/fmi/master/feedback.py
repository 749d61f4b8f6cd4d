"""A function in the loop with the FMUs: every so often it reads their outputs and sets their inputs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from driveline_fmu.fmi.export.connection import Connection
from driveline_fmu.fmi.master.exchange import Recorder, Stimuli
from driveline_fmu.fmi.master.slaves import RunningFmu

Reader = Callable[[str], float]


@dataclass(frozen=True)
class Feedback:
    period: float  # a whole number of steps
    sets: Sequence[str]
    law: Callable[[float, Reader], Mapping[str, float]]  # gives new values for any of `sets`


class ClosedLoop:
    def __init__(
        self,
        feedback: Feedback,
        slaves: Mapping[str, RunningFmu],
        targets: Mapping[str, Sequence[Connection]],
        source_of: Callable[[str], Connection],
    ) -> None:
        self._law, self._slaves, self._source_of = feedback.law, slaves, source_of
        self._recorders: dict[str, Recorder] = {}
        self._now = self._value = 0.0
        self._setters = {
            name: Stimuli(slaves, [(link, lambda _: self._value) for link in links]) for name, links in targets.items()
        }

    def _read(self, name: str) -> float:
        if name not in self._recorders:
            self._recorders[name] = Recorder(self._slaves, [self._source_of(name)])
        return float(self._recorders[name].read(self._now)[0])

    def act(self, now: float) -> None:
        """An input that the law leaves out stays as it is."""
        self._now = now
        for name, value in self._law(now, self._read).items():
            self._value = value
            self._setters[name].write(now)
