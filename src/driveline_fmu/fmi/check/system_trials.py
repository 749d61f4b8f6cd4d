"""The tests that run a whole system. Each is a method that yields verdicts, and is called in a child process."""

import contextlib
import time
from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np

from driveline_fmu.errors import DrivelineError, SimulationError
from driveline_fmu.fmi.check.comparison import step_error
from driveline_fmu.fmi.check.experiments import (
    DEFAULT_DURATION,
    DEFAULT_STEPS,
)
from driveline_fmu.fmi.check.report import Verdict
from driveline_fmu.fmi.check.rig import Rows
from driveline_fmu.fmi.master.fmu_reader import varies_step
from driveline_fmu.fmi.master.master import Grid, Signal, simulate
from driveline_fmu.fmi.master.structure import FmuSystem
from driveline_fmu.fmi.master.variables import family

RUN_SECONDS = 20.0
SAMPLE_SECONDS, SAMPLE_STEPS = 2.0, 2000
Verdicts = Iterator[Verdict]


class _OutOfTime(Exception):
    pass


class Trials:
    """`TESTS` names the methods in order. Once one of `ESSENTIAL` fails, the rest would only repeat it."""

    TESTS: tuple[str, ...]
    ESSENTIAL = ("load", "run")
    beat: Callable[[], None]

    def _run(self, system: FmuSystem, step: float, stop: float) -> Verdicts:
        grid = Grid(system.start_time, stop, step)
        if not all(map(varies_step, system.components)):
            stop = stop if grid.last_step == step else grid.time(max(grid.steps - 1, 1))
        deadline = time.monotonic() + RUN_SECONDS

        def on_row(now: float, _: Sequence[float]) -> None:
            self.beat()
            if time.monotonic() > deadline and now < stop:
                raise _OutOfTime(f"Ran to t = {now:g} s of {stop:g} s, and was stopped after {RUN_SECONDS:g} s.")

        try:
            outcome = simulate(system, step=step, stop_time=stop, on_row=on_row)
        except _OutOfTime as notice:
            yield "note", str(notice)
        else:
            if not outcome.ended_by:
                yield "pass", f"Ran from {system.start_time:g} to {stop:g} s in {outcome.steps} steps."
            yield from (("warn", warning) for warning in outcome.warnings)

    def _halve(self, system: FmuSystem, step: float, stop: float, inputs: Mapping[str, Signal]) -> Verdicts:
        found = {name: system.find(name) for name in system.outputs}
        names = [
            n for n, at in found.items() if at and family(at[1].type) == "Real" and at[1].variability == "continuous"
        ]
        names = [name for name in names if not name.endswith(".excess_inertia")]  # a measure of the step itself
        grid = Grid(system.start_time, stop, step)
        if not names or grid.steps < 2:
            yield "skip", "There is no continuous output to compare over two steps."
            return
        runs: list[list[Rows]] = [[], []]

        def sample(rows: list[Rows], length: float, end: float, seconds: float) -> None:
            deadline = time.monotonic() + seconds

            def on_row(_: float, row: Sequence[float]) -> None:
                self.beat()
                rows.append(np.array(row))
                if len(rows) > 2 and (time.monotonic() > deadline or len(rows) > 10 * SAMPLE_STEPS):
                    raise _OutOfTime

            with contextlib.suppress(_OutOfTime):
                outcome = simulate(
                    system, step=length, stop_time=end, interval=step, record=names, inputs=inputs, on_row=on_row
                )
                if outcome.ended_by:
                    raise SimulationError(f"{outcome.ended_by} asked to end the run before the stop time.")

        try:
            sample(runs[0], step, grid.time(grid.steps - (grid.last_step != step)), SAMPLE_SECONDS)
            end = grid.time(len(runs[0]) - 1)
            sample(runs[1], step / 2, end, float("inf"))
        except DrivelineError as error:
            yield "warn", f"The error of the step could not be estimated. {error}"
        else:
            yield step_error(names, np.array(runs[0]), np.array(runs[1]), step, end)


class PackageTrials(Trials):
    TESTS = ("run", "step_halving")

    def __init__(self, system: FmuSystem) -> None:
        self._system = system
        self._stop = system.start_time + DEFAULT_DURATION if system.stop_time is None else system.stop_time
        self._step = system.step or (self._stop - system.start_time) / DEFAULT_STEPS

    def run(self) -> Verdicts:
        return self._run(self._system, self._step, self._stop)

    def step_halving(self) -> Verdicts:
        return self._halve(self._system, self._step, self._stop, {})


class Untestable(Exception):
    """A test cannot be made, through no fault of the FMU's that another test does not report."""
