"""The tests of one co-simulation FMU: its references, and what it claims of its state."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from driveline_fmu.errors import DrivelineError, InputError, SimulationError
from driveline_fmu.fmi.check.comparison import against_reference, first_difference
from driveline_fmu.fmi.check.experiments import (
    ReferenceExperiment,
    Unreadable,
    bundled_experiments,
    excited,
    own_experiment,
)
from driveline_fmu.fmi.check.report import Status
from driveline_fmu.fmi.check.rig import Rig, Rows
from driveline_fmu.fmi.check.system_trials import (
    SAMPLE_SECONDS,
    SAMPLE_STEPS,
    Trials,
    Untestable,
    Verdicts,
)
from driveline_fmu.fmi.export.reference import is_still
from driveline_fmu.fmi.master.fmu_reader import is_ours
from driveline_fmu.fmi.master.libraries import load
from driveline_fmu.fmi.master.structure import Fmu, FmuSystem
from driveline_fmu.fmi.master.variables import is_numeric

REPLAY_SECONDS = 120.0


class FmuTrials(Trials):
    TESTS = (
        "load",
        "run",
        "reference",
        "inputs",
        "rollback",
        "serialisation",
        "reset",
        "two_instances",
        "step_halving",
    )

    def __init__(self, component: Fmu, in_package: bool) -> None:
        self._component, self._in_package = component, in_package
        self._abilities = component.description.coSimulation
        numeric = [variable for variable in component.variables.values() if is_numeric(variable)]
        self._names = [v.name for v in numeric if v.causality == "output"]
        self._names = self._names or [v.name for v in numeric if v.causality == "local"]

    def load(self) -> Verdicts:
        try:
            load(self._component)
        except InputError as error:
            lacks = any(text in str(error) for text in ("cannot open shared object", "not found", "not find module"))
            yield "fail", f"{error}{'. Install that library, or add its folder to the search path.' if lacks else ''}"
        else:
            yield "pass", "The binary loads, with every library and function that it needs."

    def run(self) -> Verdicts:
        if self._in_package and is_ours(self._component):
            yield "skip", "Its start values are for its place in the package, whose own run tests them."
            return
        own = own_experiment(self._component)
        try:
            yield from self._run(self._alone(own), own.step, own.stop)
        except SimulationError as error:
            if not self._in_package:
                raise
            yield "warn", f"It does not run without its connections. {error}"

    def reference(self) -> Verdicts:
        if not self._bundled:
            yield "skip", "The FMU bundles no FMI-LS-REF experiment or result."
        for experiment in self._bundled:
            if isinstance(experiment, InputError):
                yield "warn" if isinstance(experiment, Unreadable) else "fail", str(experiment)
                continue
            try:
                yield from self._replay(experiment)
            except DrivelineError as error:
                yield "fail", f"Replaying {experiment.name}: {error}"

    def _replay(self, experiment: ReferenceExperiment) -> Verdicts:
        references = experiment.references
        names = list(references.columns) if references else []
        if references and references.unknown:
            status: Status = "warn" if names else "fail"
            yield status, f"The reference of {experiment.name} has unknown columns: {', '.join(references.unknown)}."
        held = [self._component.variables[name].variability != "continuous" for name in names]
        verdicts = []
        # The standard leaves open whether a row is read before or after its time's inputs are set.
        for inputs_first in (False, True) if experiment.stimuli else (False,):
            with Rig(self._component, experiment, names, self.beat) as rig:
                rig.initialize()
                rows = [rig.row(), *rig.advance(rig.grid.steps, REPLAY_SECONDS, inputs_first)]
            times = [rig.grid.time(index) for index in range(len(rows))]
            if references is None or not names:
                yield "note", f"Ran {experiment.name} to t = {times[-1]:g} s. It has no results to compare with."
                return
            verdicts.append(against_reference(experiment, times, np.array(rows), held))
            if verdicts[-1][0] == 0:
                break
        if not min(verdicts)[0] and references and all(map(is_still, references.columns.values())):
            yield "fail", f"Nothing moves in the reference of {experiment.name}, so a wrong FMU would match it too."
            return
        yield min(verdicts)[1]
        if references and references.times[-1] > times[-1] + experiment.step / 2:
            cut = f"The replay ended at t = {times[-1]:g} s, and the reference goes on to {references.times[-1]:g} s."
            yield "fail" if rig.has_ended else "warn", cut

    def inputs(self) -> Verdicts:
        with contextlib.suppress(Untestable):  # the tests that follow say so
            experiment = self._baseline[0]
            if not experiment.stimuli and any(excited(self._component, experiment)):
                yield "warn", "No input could be moved, so the tests that follow may miss hidden state."

    def rollback(self) -> Verdicts:
        if not self._abilities.canGetAndSetFMUstate:
            yield "skip", "The FMU does not claim that it can save its state."
            return
        for saved_at in (self._steps // 2, 0):
            with self._rig() as rig:
                rig.advance(saved_at)
                state = rig.slave.invoke("getFMUState")
                rig.advance(self._steps - 1)
                rig.restore(state, saved_at)
                fault = self._difference(rig.advance(self._steps), saved_at + 1)
                rig.slave.invoke("freeFMUState", state)
            if fault:
                yield "fail", f"Hidden state: after a rollback to t = {rig.grid.time(saved_at):g} s, {fault}."
                return
        yield "pass", "Steps repeat bit for bit after a saved state is restored."

    def serialisation(self) -> Verdicts:
        if not (self._abilities.canGetAndSetFMUstate and self._abilities.canSerializeFMUstate):
            yield "skip", "The FMU does not claim that it can serialise its state."
            return
        middle = self._steps // 2
        with self._rig() as rig:
            rig.advance(middle)
            state = rig.slave.invoke("getFMUState")
            content = rig.slave.invoke("serializeFMUState", state)
            rig.slave.invoke("freeFMUState", state)
        with self._rig() as rig:
            state = rig.slave.invoke("deserializeFMUState", content)
            rig.restore(state, middle)
            fault = self._difference(rig.advance(self._steps), middle + 1)
            rig.slave.invoke("freeFMUState", state)
        if fault:
            yield "fail", f"Hidden state: in a new instance that was given the serialised state, {fault}."
        else:
            yield "pass", f"A new instance carries on bit for bit from {len(content)} bytes of state."

    def reset(self) -> Verdicts:
        with self._rig() as rig:
            rig.advance(self._steps)
            rig.slave.invoke("reset")
            rig.initialize()
            fault = self._difference([rig.row(), *rig.advance(self._steps)], 0)
        if fault:
            yield "fail", f"Hidden state: after a reset, {fault}."
        else:
            yield "pass", "The run repeats bit for bit after a reset."

    def two_instances(self) -> Verdicts:
        if self._abilities.canBeInstantiatedOnlyOncePerProcess:
            yield "skip", "The FMU says that it can be instantiated only once per process."
            return
        # One runs ahead of the other, since in lockstep a shared variable could be right for both.
        lead = self._steps // 3 + 1
        with self._rig() as first:
            ahead = [first.row(), *first.advance(lead)]
            with self._rig() as second:
                behind = [second.row()]
                for index in range(1, self._steps + 1):
                    behind += second.advance(index)
                    ahead += first.advance(min(index + lead, self._steps))
        if fault := self._difference(ahead, 0) or self._difference(behind, 0):
            yield "fail", f"Hidden state is shared between instances: with two of them running, {fault}."
        else:
            yield "pass", "Two interleaved instances each give the result of one alone."

    def step_halving(self) -> Verdicts:
        if self._in_package:
            yield "skip", "The step is halved for the package as a whole."
            return
        experiment = self._baseline[0]
        if is_ours(self._component) and not experiment.values:  # an export's stimulus rattles it on purpose
            experiment = self._first_to_run([])[0]
        inputs = {f"{self._component.name}.{name}": signal for name, signal in experiment.stimuli.items()}
        yield from self._halve(self._alone(experiment), experiment.step, experiment.stop, inputs)

    def _alone(self, experiment: ReferenceExperiment) -> FmuSystem:
        old = self._component
        component = replace(old, values=experiment.values)
        outputs = [f"{old.name}.{name}" for name in self._names if old.variables[name].causality == "output"]
        return FmuSystem(old.name, [component], outputs=outputs, start_time=experiment.start)

    @cached_property
    def _bundled(self) -> list[ReferenceExperiment | InputError]:
        return bundled_experiments(self._component)

    @cached_property
    def _baseline(self) -> tuple[ReferenceExperiment, list[Rows]]:
        """The liveliest experiment that the FMU accepts, and the rows that every repetition of it must equal."""
        bundled = [e for e in self._bundled if isinstance(e, ReferenceExperiment) and (e.stimuli or e.values)]
        return self._first_to_run(bundled[:1])

    def _first_to_run(self, preferred: list[ReferenceExperiment]) -> tuple[ReferenceExperiment, list[Rows]]:
        own = own_experiment(self._component)
        for experiment in (*preferred, *excited(self._component, own), own):
            try:
                with Rig(self._component, experiment, self._names, self.beat) as rig:
                    rig.initialize()
                    even_steps = max(rig.grid.steps - (rig.grid.last_step != rig.grid.step), 1)
                    return experiment, [rig.row(), *rig.advance(min(even_steps, SAMPLE_STEPS), SAMPLE_SECONDS)]
            except DrivelineError as error:
                failure = error
        raise Untestable(f"It runs no experiment on its own. {failure}")

    @property
    def _steps(self) -> int:
        return len(self._baseline[1]) - 1

    @contextlib.contextmanager
    def _rig(self) -> Iterator[Rig]:
        with Rig(self._component, self._baseline[0], self._names, self.beat) as rig:
            rig.initialize()
            yield rig

    def _difference(self, rows: list[Rows], first: int) -> str | None:
        experiment, expected = self._baseline
        times = [experiment.start + index * experiment.step for index in range(first, len(expected))]
        return first_difference(self._names, times, rows, expected[first:])
