"""What `run`, `sweep` and `fit` have in common: a system made ready once, and simulated as often as wanted."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

from fmpy.model_description import ModelVariable

from driveline_fmu.compiler.variables import variables_of
from driveline_fmu.components.rotating.shaft import ShaftStub
from driveline_fmu.errors import SimulationError
from driveline_fmu.fmi.export.connection import Connection
from driveline_fmu.fmi.master.master import Outcome, Signal, start_values
from driveline_fmu.fmi.master.overrides import override_values
from driveline_fmu.fmi.master.structure import Value
from driveline_fmu.fmi.master.variables import can_start, family
from driveline_fmu.fmi.package.package import line_taps
from driveline_fmu.fmi.package.recipe import starts_in
from driveline_fmu.fmi.supplier.step import advice
from driveline_fmu.io.input_curve import InputCurve
from driveline_fmu.modelling.line_end import is_sent
from driveline_fmu.runtime.controller import Controller
from driveline_fmu.runtime.pace import dividing
from driveline_fmu.runtime.setup import Setup
from driveline_fmu.runtime.simulator import WATCH_INTERVAL, Simulator
from driveline_fmu.system.inputs import refuse_second_source
from driveline_fmu.system.own_parts import suspects

SMOOTH_FOR = 0.05  # s, within which a car's speed has no peak of its own


@dataclass(frozen=True)
class Case:
    """One simulation's start: what differs from the archive, and for a system of ours, all that is known of it."""

    setup: Setup | None
    values: dict[str, Value]
    taps: Mapping[str, Connection] = field(default_factory=dict)  # results that no FMU has under that name


@dataclass
class Experiment:
    """On anyone's package or FMU, of which only the descriptions are known."""

    name: str
    simulator: Simulator
    overrides: Mapping[str, Any]  # those that the archive does not hold already
    step: float
    stop_time: float
    interval: float  # between samples
    samples_per_row: int = 1  # of the results that the user gets
    inputs: Mapping[str, InputCurve] = field(default_factory=dict)  # those that tables feed
    controller: Controller | None = None

    @cached_property
    def signals(self) -> list[str]:
        """The columns of the results, after `time`."""
        return self.simulator.outline.outputs

    def variable(self, name: str) -> Any:
        """fmpy's description of a variable, or None."""
        return self.simulator.variable(name)

    def sampled(self, asked: float) -> "Experiment":
        """For rows that are `asked` seconds apart."""
        return replace(self, interval=asked)

    def paced(self, overrides: Mapping[str, Any]) -> "Experiment":
        """With the step that a single run would choose for these `overrides`."""
        return self

    def case(self, overrides: Mapping[str, Any] | None = None) -> Case:
        """Check `overrides` and work out what follows from them."""
        values = override_values(self.simulator.outline, {**self.overrides, **(overrides or {})})
        refuse_second_source(self.inputs, values)
        start_values(self.simulator.outline, values)
        return Case(None, values)

    def simulate(
        self,
        case: Case,
        on_row: Callable[[float, Sequence[float]], None],
        record: Sequence[str] | None = None,
        inputs: Mapping[str, Signal] | None = None,
    ) -> Outcome:
        times = {"step": self.step, "stop_time": self.stop_time, "interval": self.interval}
        columns = self.signals if record is None else record
        watch, inputs = self._watched(case) if list(columns) == self.signals else [], {**self.inputs, **(inputs or {})}
        feedback = self.controller.feedback() if self.controller else None
        return self.simulator.run(
            case.values, columns, on_row, self._placed(inputs), case.taps, watch, feedback, **times
        )

    def _watched(self, case: Case) -> list[str]:
        """The signals whose peaks the metrics need, if the rows are too far apart to catch them."""
        setup = case.setup
        if not (setup and setup.maneuver and setup.maneuver.analysis == "trace" and self.interval > WATCH_INTERVAL):
            return []
        if self.interval <= SMOOTH_FOR and setup.maneuver.bends_only_every(self.interval):
            return []
        names = [setup.roles.name(name) for name in ("chassis.speed", "driver.target_speed")]
        return names if set(names) <= set(self.signals) else []

    def _placed(self, inputs: Mapping[str, Signal]) -> Mapping[str, Signal]:
        return inputs


@dataclass(kw_only=True)
class OwnExperiment(Experiment):
    """On a system of our parts, whose start follows from any override."""

    setup: Setup  # as it was built
    from_archive: bool = False
    longest_step: float | None = (
        None  # if `step` was not asked for, and was chosen for the shafts or a supplier's ports
    )

    def __post_init__(self) -> None:
        self.inputs = self.setup.system.inputs

    @cached_property
    def signals(self) -> list[str]:
        layout, installation, own = self.setup.layout, self.setup.installation, variables_of(self.setup.topology)

        def is_result(name: str) -> bool:
            part, short = layout.split(name)
            if part in layout.between:
                return not short.startswith("energy.")  # the flanges at its ends have that
            if layout.parts.get(part) is ShaftStub:
                return short in ("a.shaft.stored", "a.shaft.dissipated")
            is_anyones = not part and name.partition(".")[0] not in installation.adapters
            return (name in own or part in installation.suppliers or is_anyones) and not is_sent(name)

        names = [*filter(is_result, self.simulator.outputs()), *self._taps(self.setup), *installation.work]
        return list(dict.fromkeys(names))

    def _taps(self, setup: Setup) -> dict[str, Connection]:
        return {} if self.simulator.in_one_piece else line_taps(setup)

    def variable(self, name: str) -> Any:
        if ours := self.setup.layout.variables.get(name):  # a supplier's too, where it goes by our name and unit
            return ModelVariable(name=ours.name, type=ours.type, causality=ours.causality, unit=ours.unit or None)
        return super().variable(name)

    def sampled(self, asked: float) -> "Experiment":
        """Samples come as often as the metrics need, however seldom rows are asked for."""
        per_row, at_most = (max(round(time / self.step), 1) for time in (asked, min(self.interval, asked)))
        per_sample = next(steps for steps in range(at_most, 0, -1) if per_row % steps == 0)
        return replace(self, interval=per_sample * self.step, samples_per_row=per_row // per_sample)

    def paced(self, overrides: Mapping[str, Any]) -> "Experiment":
        if not self.longest_step:
            return self
        setup = self.setup.timed(step=self.longest_step).changed({**self.overrides, **overrides})
        if not setup.maneuver:
            setup = setup.timed(step=dividing(self.interval, min(self.longest_step, setup.pace.step)))
        step = setup.paced(step_is_fixed=False).step
        return replace(self, step=self.controller.step_within(step, is_fixed=False) if self.controller else step)

    def case(self, overrides: Mapping[str, Any] | None = None) -> Case:
        wanted = {**self.overrides, **(overrides or {})}
        if not wanted and not (self.from_archive and self.inputs):  # another table may make another start
            return Case(self.setup, {}, self._taps(self.setup))
        setup, values = self.setup.changed(wanted), dict[str, Value]()
        suppliers = setup.system.suppliers
        for name, value in self._changes(setup).items():
            variable = self.simulator.variable(name)
            if variable and can_start(variable) and setup.layout.split(name)[0] not in suppliers:
                values[name] = {"Real": float, "Boolean": bool}.get(family(variable.type), int)(value)
        if suppliers:
            setup.timed(step=self.step).paced(step_is_fixed=True)
            values |= dict(setup.installation.start_values().items() - self.setup.installation.start_values().items())
        return Case(setup, values, self._taps(setup))

    def _placed(self, inputs: Mapping[str, Signal]) -> Mapping[str, Signal]:
        """Under the names, and in the units, that suppliers' FMUs have for them."""
        placed = {}
        for name, signal in inputs.items():
            theirs, scale = self.setup.installation.place(name) or (name, 1.0)
            ours = self.setup.layout.variables.get(name)
            if isinstance(signal, InputCurve) and ours and ours.is_target:
                signal = replace(signal, is_target=True)
            if scale != 1 and isinstance(signal, InputCurve):
                signal = replace(signal, values=tuple(value / scale for value in signal.values))
            elif scale != 1:
                signal = partial(_scaled, signal, scale)
            placed[theirs] = signal
        return placed

    def _changes(self, setup: Setup) -> dict[str, float]:
        if self.simulator.in_one_piece and not self.from_archive:  # which works the start out by itself
            now, before = setup.stated.given, self.setup.stated.given
        else:
            now, before = setup.values.given, self._built_values
        return {name: value for name, value in now.items() if value != before.get(name)}

    @cached_property
    def _built_values(self) -> dict[str, float]:
        as_edited = self.from_archive and not self.simulator.in_one_piece
        return self.setup.values.given | (starts_in(self.simulator.outline, self.setup.layout) if as_edited else {})

    def simulate(
        self,
        case: Case,
        on_row: Callable[[float, Sequence[float]], None],
        record: Sequence[str] | None = None,
        inputs: Mapping[str, Signal] | None = None,
    ) -> Outcome:
        try:
            outcome = super().simulate(case, on_row, record, inputs)
        except SimulationError as error:
            if case.setup and case.setup.installation.joints:
                error.args = (f"{error} {advice(case.setup.installation.joints, self.step)}",)
            if case.setup:
                error.args = (" ".join([str(error), *case.setup.oddities, *suspects(case.setup.layout.parts)]),)
            raise
        # The values of connected inputs follow from the start. A user's own were judged with the setup.
        replaced = start_values(self.simulator.named, case.values)[1]
        outcome.warnings[:] = [text for text in outcome.warnings if text not in replaced]
        if case.setup and not case.setup.maneuver and not self.simulator.in_one_piece:
            outcome.warnings[:0] = replace(case.setup.pace, duration=self.stop_time).doubts(self.step)
        return outcome


def _scaled(signal: Signal, scale: float, time: float) -> float:
    return signal(time) / scale
