"""The two ways to run a system: its FMUs under the master, or all of it in one FMU. Both go by PART.VARIABLE."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from driveline_fmu.fmi.export.connection import Connection
from driveline_fmu.fmi.master.feedback import Feedback
from driveline_fmu.fmi.master.master import Outcome, Signal, simulate
from driveline_fmu.fmi.master.structure import FmuSystem, Value
from driveline_fmu.fmi.master.variables import can_start, is_numeric

WATCH_INTERVAL = 0.01  # s


@dataclass
class Simulator:
    archive: Path  # what is run
    system: FmuSystem  # the archive, opened
    outline: FmuSystem  # the package that the archive was made from, or else `system`
    groups: Sequence[str] = ()  # the FMUs whose variables have their full names already
    tolerance: float | None = None
    fixed_values: Mapping[str, Value] = field(default_factory=dict)  # set in every run

    in_one_piece: ClassVar[bool]

    def host_step(self, step: float, interval: float) -> float:
        """The master's step, where no input changes between two samples."""
        raise NotImplementedError

    @cached_property
    def named(self) -> FmuSystem:
        """The system, with a connector for each variable that goes by another name than its FMU's and its own."""
        return self._with_connectors()

    def _with_connectors(self) -> FmuSystem:
        taps, feeds = dict(self.system.taps), dict(self.system.feeds)
        for fmu in (fmu for fmu in self.system.components if self._has_full_names(fmu.name)):
            taps |= {name: Connection(fmu.name, name, "", name) for name in fmu.variables}
            feeds |= {name: [Connection("", name, fmu.name, name)] for name, v in fmu.variables.items() if can_start(v)}
        return replace(self.system, taps=taps, feeds=feeds)

    def _has_full_names(self, fmu: str) -> bool:
        return fmu in self.groups

    def outputs(self) -> list[str]:
        return [
            name if self._has_full_names(fmu.name) else f"{fmu.name}.{name}"
            for fmu in self.system.components
            for name, variable in fmu.variables.items()
            if variable.causality == "output" and is_numeric(variable)
        ]

    def variable(self, name: str) -> Any:
        """fmpy's description of a variable, or None."""
        tap = self.named.taps.get(name)
        found = self.system.find(f"{tap.source}.{name}" if tap and tap.source_variable == name else name)
        return found and found[1]

    def run(
        self,
        values: Mapping[str, Value],
        record: Sequence[str],
        on_row: Callable[[float, Sequence[float]], None],
        inputs: Mapping[str, Signal],
        taps: Mapping[str, Connection],
        watch: Sequence[str] = (),
        feedback: Feedback | None = None,
        **times: float,
    ) -> Outcome:
        """`times` are the step, the stop time and the interval. `taps` give further names to record.

        The signals in `watch` are kept at least every `WATCH_INTERVAL`, however long the interval.
        """
        step, interval = times["step"], times["interval"]
        steps, at_most = (max(round(time / step), 1) for time in (interval, WATCH_INTERVAL))
        close = step * next(n for n in range(at_most, 0, -1) if steps % n == 0) if watch else interval
        quiet = step * math.gcd(round(close / step), round(feedback.period / step)) if feedback else close
        return simulate(
            replace(self.named, taps={**self.named.taps, **taps}),
            step=step if inputs else self.host_step(step, quiet),
            stop_time=times["stop_time"],
            interval=interval,
            values={**self.fixed_values, **values},
            record=record,
            on_row=on_row,
            inputs=inputs,
            tolerance=self.tolerance,
            feedback=feedback,
            watch=watch,
        )


class PackageSimulator(Simulator):
    in_one_piece = False

    def host_step(self, step: float, interval: float) -> float:
        return step


class OnePieceSimulator(Simulator):
    in_one_piece = True

    def host_step(self, step: float, interval: float) -> float:
        """The FMU picks its own steps, so one call covers a whole interval."""
        return step * max(round(interval / step), 1)

    def _has_full_names(self, fmu: str) -> bool:
        return True

    def _with_connectors(self) -> FmuSystem:
        """The connectors of the package that it was made from stay in use."""
        named, whole = super()._with_connectors(), self.system.components[0].name

        def full(fmu: str, variable: str) -> str:
            return variable if fmu in self.groups else f"{fmu}.{variable}"

        for name, tap in self.outline.taps.items():
            named.taps[name] = replace(tap, source=whole, source_variable=full(tap.source, tap.source_variable))
        for name, links in self.outline.feeds.items():
            named.feeds[name] = [
                replace(c, target=whole, target_variable=full(c.target, c.target_variable)) for c in links
            ]
        return named
