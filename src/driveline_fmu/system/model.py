"""A system with its duty and any overrides: compiled, checked by its own equations, and with its start worked out."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from driveline_fmu.compiler.instance import Instance, Refusal
from driveline_fmu.compiler.library import start_program_of
from driveline_fmu.compiler.python_kernels import starter
from driveline_fmu.compiler.topology import Topology
from driveline_fmu.errors import InputError
from driveline_fmu.modelling.line_end import is_sent
from driveline_fmu.system.duty import Duty
from driveline_fmu.system.faults import contradiction, doubts
from driveline_fmu.system.idle_overrides import idle_overrides
from driveline_fmu.system.inputs import refuse_second_source
from driveline_fmu.system.layout import Layout
from driveline_fmu.system.linear.loss_factors import loss_frequencies, lossy_shafts
from driveline_fmu.system.locking_gears import refuse_locked_gears
from driveline_fmu.system.settings import Setting, Settings, Values, refusal
from driveline_fmu.system.system import System
from driveline_fmu.system.unusual import likely_unit, unusual_values


@dataclass(frozen=True)
class Model:
    system: System
    duty: Duty
    topology: Topology  # of the whole, in one piece
    overrides: Settings
    given: Settings  # by the system, the duty and the overrides. What follows from it is in `settings`
    facts: Mapping[str, float]  # of the start rules, and the `inertia[FLANGE]` that each shaft meets
    start_warnings: list[str]  # about the start of the whole, which no FMU of a package can give
    known_start: Mapping[str, float] | None = None  # the `start_slots`, if compiled code has worked them out

    @property
    def layout(self) -> Layout:
        return self.system.layout

    @property
    def title(self) -> str:
        return f"{self.system.name}: {self.duty.name}" if self.duty.name else self.system.name

    @property
    def times(self) -> dict[str, float]:
        """Those that the system's file states, or else its duty."""
        return {**self.duty.times, **self.system.times}

    @cached_property
    def stated(self) -> Values:
        """What is given, and the defaults. It takes no start to know these."""
        return Values(self.layout, self.given)

    @cached_property
    def values(self) -> Values:
        return Values(self.layout, self.settings)

    @cached_property
    def at_start(self) -> dict[str, Any]:
        """Every slot of the whole in one piece, once it is initialised."""
        return {name: held if isinstance(held, list | tuple) else held + 0.0 for name, held in self._started.items()}

    @cached_property
    def _started(self) -> dict[str, Any]:
        return self._by_name(self._initialised())

    def _tried(self, values: Settings) -> dict[str, Any]:
        instance = replace(self, given=Settings(self.given, values), start_warnings=[])._initialised()
        instance.settle()
        return self._by_name(instance)

    def _by_name(self, instance: Instance) -> dict[str, Any]:
        return dict(zip(start_program_of(self.topology).slots, instance.memory, strict=True))

    def _initialised(self) -> Instance:
        instance = self._instance()
        instance.enter_initialisation()
        try:
            instance.exit_initialisation()
        except Refusal as error:
            raise self._refused(error) from None
        return instance

    def _worked_out(self, inputs: Iterable[str]) -> Settings:
        """The parameters that follow from the start, and the first values of these `inputs`."""
        start, found = self.known_start or self._started, Settings()
        values = self._derived() | {name: start[name] + 0.0 for name in inputs}
        found.update({name: Setting(value, note="derived") for name, value in values.items()})
        return found

    def _derived(self) -> dict[str, float]:
        start, derivable = self.known_start or self._started, start_program_of(self.topology).derivable
        return {name: start[slot] + 0.0 for name, (slot, _) in derivable.items() if name not in self.given}

    @cached_property
    def settings(self) -> Settings:
        """All that is given or follows from it, a shaft's values at its ends too. The rest keeps its default."""
        # Some masters exchange nothing during initialisation, so inputs get their first values too.
        settings = Settings(self.given, self._worked_out(self.layout.signals))
        at_ends = self.layout.at_ends({name: setting.value for name, setting in settings.items()})
        for name, value in at_ends.items():
            settings[name] = replace(settings[next(iter(self.layout.aliases[name]))], value=value)
        return settings

    @property
    def start_slots(self) -> list[str]:
        """Those from which `settings` are read, once the whole has been initialised with `start_values`."""
        return [*(slot for slot, _ in start_program_of(self.topology).derivable.values()), *self.layout.signals]

    def start_values(self) -> dict[str, float]:
        signals = self.layout.signals
        return self._with_hidden({name: setting.value for name, setting in self.given.items() if name not in signals})

    def one_piece_values(self) -> dict[str, float]:
        """For the whole in one FMU, which works its start out anew from whatever a host changes."""
        values = self.stated.given | self.following()
        for name in values.keys() - start_program_of(self.topology).not_local:
            del values[name]
        return self._with_hidden(values)

    def following(self) -> dict[str, float]:
        """The parameters that follow from the start, and the shafts' values at their flanges."""
        derived = self._derived()
        return derived | self.layout.at_ends(self.stated.given | derived)

    def _with_hidden(self, values: dict[str, float]) -> dict[str, float]:
        program, given = start_program_of(self.topology), self.given
        hidden = program.unset | {program.built[name]: values[name] for name in program.built.keys() & values.keys()}
        for name in program.derivable.keys() & given.keys():
            del hidden[program.derivable[name][1]]
        return values | hidden | given.tables() | self.duty.rule_settings

    def _instance(self) -> Instance:
        """The parts' own kernels judge the values, since a pythonfmu FMU can fail only in a step."""
        values = self.start_values()
        instance = starter(self.topology, values, self.duty.table, self._warn)
        try:
            for port in filter(None, map(instance.ports.get, self.given)):
                if port.causality == "input":
                    instance.set(port, values[port.name])
            instance.prepare()
        except Refusal as error:
            raise self._refused(error) from None
        return instance

    def _facts(self) -> dict[str, float]:
        program, values = start_program_of(self.topology), self.start_values()
        assert program.facts
        facts, limits = program.facts(values), program.input_limits
        notice, inputs = int(facts.pop("notice")), limits.keys() & values.keys()
        is_amiss = notice and program.messages[notice - 1].is_error
        if is_amiss or not all(limits[name][0] <= values[name] <= limits[name][1] for name in inputs):
            self._instance()  # which says what is wrong
        return facts

    def _warn(self, text: str) -> None:
        if self.layout.split(f"{text.partition(':')[0]}.")[0] == "":  # a part gives its own again, when it runs
            self.start_warnings.append(text[0].upper() + text[1:])

    def _refused(self, error: Refusal) -> InputError:
        part, _, text = str(error).partition(": ")
        text = f"{part}.{text}" if text and self.layout.split(f"{part}.")[0] == part else str(error)
        name = re.split("[ :]", text)[0]
        if "another initial speed" in text:
            return refusal(self.given, *contradiction(self.layout, self.given, name))
        hint = likely_unit(self.layout.settable[name], self.given[name].value) if name in self.given else ""
        return refusal(self.given, name, " ".join([text, hint] if hint else [text, *self.oddities]))

    @cached_property
    def oddities(self) -> list[str]:
        """A warning for each given value that has probably lost its unit."""
        return list(unusual_values(self.layout, self.given, has_usual_sizes=self.duty.has_usual_sizes))

    def has_source(self, name: str) -> bool:
        """Whether a value, a table, a signal or a controller sets this input."""
        return name in self.given or name in self.layout.signals or name in self.system.controlled_inputs

    def changed(self, overrides: Mapping[str, Any]) -> "Model":
        """The same with further overrides, and its start derived anew."""
        if not overrides:
            return self
        system, ours = self.system.split(overrides)
        return assemble(system, self.duty, Settings(self.overrides, ours), self)

    def varying(self, names: Iterable[str]) -> "Model":
        """The same, compiled so that these parameters can take any value."""
        varied = tuple(name for name in names if name in self.layout.optional)
        if not varied:
            return self
        return assemble(replace(self.system, varied=varied), self.duty, self.overrides, self)


def assemble(system: System, duty: Duty, overrides: Settings, like: Model | None = None) -> Model:
    """The model that it is `like` differs in values alone, and those that it shares need no second look."""
    layout = system.layout
    given = Settings(system.settings, duty.settings(layout), overrides)
    if like:
        topology = like.topology
    else:
        fed = [name for name, curve in system.inputs.items() if not (curve.whole or layout.settable[name].discrete)]
        topology = replace(layout.topology(duty.model_name), rules=duty.start_rules, ramped=tuple(fed))
    if (left_out := system.left_out(given)) != topology.left_out:
        topology = replace(topology, left_out=left_out)
    if system.taken_over:  # it starts as it would with the signals that the controller replaces
        wired = assemble(system.uncontrolled(), duty, overrides)
        given = Settings(wired.given, wired._worked_out(system.taken_over))
        return replace(wired, system=system, topology=topology, given=given)
    model = Model(system, duty, topology, overrides, given, {}, [])
    refuse_second_source(system.inputs, overrides)
    given.update({name: Setting(curve(0.0), curve.origin, "from a table") for name, curve in system.inputs.items()})
    _refuse_connected_inputs(layout, given, duty.start_inputs)
    duty.check(layout, given)
    new = Settings()
    new.update({name: setting for name, setting in given.items() if not like or like.given.get(name) is not setting})
    _check_shafts(layout, given, new)
    _check_sizes(layout, new)
    refuse_locked_gears(facts := model._facts())
    stated = list(given)
    may_be_odd = not like or like.oddities or any(unusual_values(layout, new, has_usual_sizes=duty.has_usual_sizes))
    given.warnings += [*(model.oddities if may_be_odd else ()), *doubts(layout)]
    given.take(duty.choices(system, given, overrides, facts, model._tried))
    if lossy_shafts(layout, {name: setting.value for name, setting in given.items()}):
        frequencies = loss_frequencies(layout, topology, model.at_start)
        given.update({name: Setting(value, note="derived") for name, value in frequencies.items()})
    model = replace(model, facts=facts, start_warnings=[])
    given.warnings += idle_overrides(model.stated, overrides, stated)
    return model


def _refuse_connected_inputs(layout: Layout, given: Settings, start_inputs: Collection[str]) -> None:
    for source, target in layout.wires:
        if target in given and target not in start_inputs:
            text = f"{target} = {given[target].value:g} would have no effect, as {source} drives that input."
            is_played = bool(layout.declared[layout.split(source)[0]].table_columns) if not is_sent(source) else False
            raise refusal(given, target, text + " Change the maneuver instead." * is_played)


def _check_sizes(layout: Layout, given: Settings) -> None:
    """Its square must be a float, as must its inverse's if it may not be 0."""
    for name, setting in given.items():
        if 1e-100 <= (size := abs(setting.value)) <= 1e100:
            continue
        variable = layout.settable[name]
        divides = variable.nonzero or variable.above == 0
        if (size > 1e100 and variable.default < 1e20) or (divides and 0 < size < 1e-100):
            text = f"{name} = {setting.value:g} is too far from any machine's value to compute with. Check its unit."
            raise refusal(given, name, text)


def _check_shafts(layout: Layout, given: Settings, new: Settings) -> None:
    values, ends = Values(layout, given), {flange for ends in layout.shafts.values() for flange in ends}
    for shaft in layout.shafts:
        name, shown = f"{shaft}.stiffness", shaft.partition("[")[0]
        if f"{shaft}.length" in layout.settable:  # its dimensions give its stiffness
            continue
        if values[name] == values[f"{shaft}.damping"] == 0:
            raise refusal(given, name, f"{shown} has no stiffness and no damping, so it joins nothing. Give it either.")
    for name in (name for name in new if ".shaft." in name or ".receive." in name):
        if (flange := name.replace(".receive.", ".shaft.").rpartition(".shaft.")[0]) not in ends:
            raise refusal(given, name, f"{name} would have no effect, as no shaft ends at {flange}. Add a Shaft.")
