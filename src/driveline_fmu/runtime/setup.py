"""A system, its maneuver if it is a vehicle, and overrides, put together into checked start values for every part."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

from driveline_fmu.compiler.flat_model import FlatModel
from driveline_fmu.compiler.instance import Instance, Refusal
from driveline_fmu.compiler.library import start_program_of
from driveline_fmu.compiler.python_kernels import starter
from driveline_fmu.compiler.start import StartRules
from driveline_fmu.compiler.topology import Table, Topology
from driveline_fmu.errors import InputError
from driveline_fmu.fmi.supplier.installation import Installation
from driveline_fmu.runtime.pace import Pace, dividing, harmless_inertia, shaft_modes
from driveline_fmu.system.faults import contradiction, doubts
from driveline_fmu.system.idle_overrides import idle_overrides
from driveline_fmu.system.inputs import last_time, refuse_second_source
from driveline_fmu.system.layout import Layout
from driveline_fmu.system.locking_gears import loop_facts, refuse_locked_gears
from driveline_fmu.system.settings import Setting, Settings, Values, refusal
from driveline_fmu.system.system import System
from driveline_fmu.system.unusual import likely_unit, unusual_values
from driveline_fmu.vehicle.driver_signals import idle_controls
from driveline_fmu.vehicle.maneuver import Maneuver
from driveline_fmu.vehicle.roles import Roles, is_vehicle, roles_in
from driveline_fmu.vehicle.rules import vehicle_rules
from driveline_fmu.vehicle.start import hidden_settings, start_choices

VEHICLE, RIG = "Vehicle", "System"  # the names of the one-piece models
USUAL_STEP, USUAL_DURATION = 1e-3, 1.0  # s, for a file that states none


class _Started(NamedTuple):
    worked_out: dict[str, float]  # parameters
    first_inputs: dict[str, float]  # of those that signals drive
    inertias: dict[str, float]  # that each shaft meets at a flange that can turn


@dataclass(frozen=True)
class Setup:
    system: System
    maneuver: Maneuver | None  # a vehicle's
    overrides: Settings
    given: Settings  # by the system, the maneuver and the overrides. What follows from it is in `settings`
    facts: Mapping[str, float]  # a vehicle's `gearing[GEAR]` and `effective_mass[GEAR]`, and its number of `gears`

    @property
    def layout(self) -> Layout:
        return self.system.layout

    @cached_property
    def topology(self) -> Topology:
        """The whole, in one piece."""
        whole = self.layout.topology(VEHICLE if self.maneuver else RIG)
        return replace(whole, rules=_rules_of_vehicle if self.maneuver else _rules_of_rig)

    @cached_property
    def roles(self) -> Roles:
        return roles_in(self.topology)

    @property
    def table(self) -> Table | None:
        return self.maneuver.table if self.maneuver else None

    @property
    def step(self) -> float:
        """Between separate FMUs."""
        if self.maneuver:
            return self.maneuver.step
        return self.system.times.get("step") or dividing(self.interval, self.pace.step)

    @property
    def one_piece_step(self) -> float:
        """Of the host, which has only to feed the inputs and take the rows."""
        if self.maneuver or "step" in self.system.times:
            return self.step
        return dividing(self.interval, self.pace.longest_step)

    @cached_property
    def pace(self) -> Pace:
        return Pace(shaft_modes(self.stated, self._started.inertias), self.stop_time, self.system.inputs)

    @property
    def stop_time(self) -> float:
        if self.maneuver:
            return self.maneuver.stop_time
        return self.system.times.get("stop_time", max(last_time(self.system.inputs), 0) or USUAL_DURATION)

    @property
    def interval(self) -> float:
        return self.maneuver.interval if self.maneuver else self.system.times.get("interval") or self.pace.interval

    @property
    def title(self) -> str:
        return f"{self.system.name}: {self.maneuver.name}" if self.maneuver else self.system.name

    @cached_property
    def stated(self) -> Values:
        """What is given, and the defaults. It takes no start to know these."""
        return Values(self.layout, self.given)

    @cached_property
    def values(self) -> Values:
        return Values(self.layout, self.settings)

    @cached_property
    def at_start(self) -> dict[str, float]:
        """Every slot of the whole in one piece, once it is initialised."""
        instance = self._instance()
        instance.enter_initialisation()
        try:
            instance.exit_initialisation()
        except Refusal as error:
            raise self._refused(error) from None
        slots = {name: instance.memory[slot] for name, slot in start_program_of(self.topology).slots.items()}
        return {name: held if isinstance(held, list | tuple) else held + 0.0 for name, held in slots.items()}

    @cached_property
    def _started(self) -> _Started:
        start = self.at_start
        worked_out = {name: start[f"start.{name}"] for name in self._derivable if name not in self.given}
        inertias = {flange: self.facts[f"inertia[{flange}]"] for flange in self.topology.shaft_ends}
        for part, supplier in self.system.suppliers.items():
            stated = {f"{part}.{end}": supplier.adapter.get(f"{end}.inertia") for end in self.layout.flanges(part)}
            inertias |= {flange: inertia for flange, inertia in stated.items() if inertia}
        inertias = {flange: inertia for flange, inertia in inertias.items() if inertia < 1e20}
        if not self.maneuver and (harmless := harmless_inertia(self.layout, inertias)):
            light = [self.layout.split(flange)[0] for flange, inertia in inertias.items() if inertia < harmless]
            names = [f"{part}.tolerated_inertia" for part in light]
            worked_out |= {name: harmless for name in names if name not in self.given}
        return _Started(worked_out, {name: start[name] for name in self.layout.signals}, inertias)

    @cached_property
    def settings(self) -> Settings:
        """All that is given or follows from it, a shaft's values at its ends too. The rest keeps its default."""
        settings = Settings(self.given)
        # Some masters exchange nothing during initialisation, so inputs get their first values too.
        worked_out, first_inputs, _ = self._started
        settings.update({name: Setting(value, note="derived") for name, value in (worked_out | first_inputs).items()})
        at_ends = self.layout.at_ends({name: setting.value for name, setting in settings.items()})
        for name, value in at_ends.items():
            settings[name] = replace(settings[next(iter(self.layout.aliases[name]))], value=value)
        return settings

    @cached_property
    def _derivable(self) -> list[str]:
        return [
            n.removeprefix("follows.") for n in start_program_of(self.topology).settings if n.startswith("follows.")
        ]

    def one_piece_values(self) -> dict[str, float]:
        """For the whole in one FMU, which works its start out anew from whatever a host changes."""
        variables = start_program_of(self.topology).variables
        values = {n: s.value for n, s in self.settings.items() if n in variables and variables[n].causality != "local"}
        return self._with_hidden(values)

    def _with_hidden(self, values: dict[str, float]) -> dict[str, float]:
        program = start_program_of(self.topology)
        built = [name.removeprefix("built.") for name in program.settings if name.startswith("built.")]
        hidden = {f"built.{name}": values.get(name, program.variables[name].default) for name in built}
        hidden |= {f"follows.{name}": 1.0 for name in self._derivable if name not in self.given}
        return values | hidden | self.given.tables() | (hidden_settings(self.maneuver) if self.maneuver else {})

    def _instance(self) -> Instance:
        """The parts' own kernels judge the values, since a pythonfmu FMU can fail only in a step."""
        values = {name: setting.value for name, setting in self.given.items() if name not in self.layout.signals}
        instance = starter(self.topology, self._with_hidden(values), self.table, self._warn)
        try:
            for name in (
                name for name in values if name in instance.ports and instance.ports[name].causality == "input"
            ):
                instance.set(instance.ports[name], values[name])
            instance.prepare()
        except Refusal as error:
            raise self._refused(error) from None
        return instance

    def _warn(self, text: str) -> None:
        if self.layout.split(f"{text.partition(':')[0]}.")[0] == "":  # a part gives its own again, when it runs
            self.given.warnings.append(text[0].upper() + text[1:])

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
        return list(unusual_values(self.layout, self.given, in_vehicle=self.maneuver is not None))

    @cached_property
    def installation(self) -> Installation:
        suppliers = self.system.suppliers
        return Installation(self.layout, suppliers, self.settings if suppliers else self.given)

    def changed(self, overrides: Mapping[str, Any]) -> "Setup":
        """The same with further overrides, and its start derived anew."""
        system, ours = self.system.split(overrides)
        return assemble(system, self.maneuver, Settings(self.overrides, ours))

    def timed(self, **times: float) -> "Setup":
        """With another `step`, `stop_time` or `interval`."""
        if self.maneuver:
            return replace(self, maneuver=replace(self.maneuver, **times))  # type: ignore[arg-type]
        return replace(self, system=replace(self.system, times={**self.system.times, **times}))

    def paced(self, *, step_is_fixed: bool) -> "Setup":
        """With a step that the ordinary ports of its suppliers' FMUs can bear."""
        step, joints = self.step, self.installation.joints
        if all(joint.is_stable(step) for joint in joints):
            return self
        worst = min(joints, key=lambda joint: joint.step(step))
        needed = worst.step(step)
        if step_is_fixed:
            raise InputError(f"The step of {step:g} s is too long for {worst}. Give --step {needed:g} or less.")
        overrides, slower = Settings(self.overrides), self.timed(step=needed)
        overrides.warnings.append(f"The step is {needed:g} s instead of {step:g} s, as {worst} needs.")
        return assemble(slower.system, slower.maneuver, overrides)


def assemble(system: System, maneuver: Maneuver | None, overrides: Settings) -> Setup:
    layout = system.layout
    if system.taken_over:  # it starts as it would with the signals that the controller replaces
        wired = assemble(system.uncontrolled(), maneuver, overrides)
        worked_out, first_inputs, _ = wired._started
        start, given = worked_out | {name: first_inputs[name] for name in system.taken_over}, Settings(wired.given)
        given.update({name: Setting(value, note="derived") for name, value in start.items()})
        return replace(wired, system=system, given=given)
    if maneuver and not is_vehicle(layout.declared):
        raise InputError(f"{system.name} is no vehicle, so it takes no maneuver. A vehicle has a Chassis and a Driver.")
    setup = Setup(system, maneuver, overrides, Settings(), {})
    asked = maneuver.settings_for(layout, setup.roles) if maneuver else Settings()
    given = setup.given
    given.take(system.settings, asked, overrides)
    refuse_second_source(system.inputs, overrides)
    given.update({name: Setting(curve(0.0), curve.origin, "from a table") for name, curve in system.inputs.items()})
    _refuse_connected_inputs(layout, given, [setup.roles.name("gearbox.gear")] if maneuver else [])
    _check_shafts(layout, given, in_vehicle=maneuver is not None)
    _check_sizes(layout, given)

    instance, slots = setup._instance(), start_program_of(setup.topology).slots
    instance.kernels.facts(instance.memory)
    facts = {name[5:]: instance.memory[slot] for name, slot in slots.items() if name.startswith("fact.")}
    refuse_locked_gears(facts)
    stated = list(given)
    given.warnings += [*setup.oddities, *doubts(layout)]
    if maneuver:
        taken = {*stated, *layout.signals, *system.controlled_inputs}
        given.warnings += idle_controls(layout, setup.roles, maneuver, taken)
        given.take(start_choices(setup.roles, maneuver, given, facts))
    setup = replace(setup, facts=facts)
    given.warnings += idle_overrides(setup.stated, setup.roles, maneuver, overrides, stated)
    if system.suppliers:
        given.warnings += setup.installation.warnings + setup.installation.unheard([*asked, *overrides])
    return setup


def _rules_of_rig(model: FlatModel) -> StartRules:
    return StartRules(facts=loop_facts(model))


def _rules_of_vehicle(model: FlatModel) -> StartRules:
    rules = vehicle_rules(model)
    return replace(rules, facts=rules.facts | loop_facts(model))


def _refuse_connected_inputs(layout: Layout, given: Settings, start_conditions: list[str]) -> None:
    for source, target in layout.wires():
        if target in given and target not in start_conditions:
            text = f"{target} = {given[target].value:g} would have no effect, as {source} drives that input."
            by_driver = layout.typed(source).startswith("Driver.")
            raise refusal(given, target, text + " Change the maneuver instead." * by_driver)


def _check_sizes(layout: Layout, given: Settings) -> None:
    """Its square must be a float, as must its inverse's if it may not be 0."""
    for name, setting in given.items():
        variable, size = layout.settable[name], abs(setting.value)
        divides = variable.nonzero or variable.above == 0
        if (size > 1e100 and variable.default < 1e20) or (divides and 0 < size < 1e-100):
            text = f"{name} = {setting.value:g} is too far from any car's value to compute with. Check its unit."
            raise refusal(given, name, text)


def _check_shafts(layout: Layout, given: Settings, *, in_vehicle: bool) -> None:
    values, ends = Values(layout, given), {flange for ends in layout.shafts.values() for flange in ends}
    for shaft in layout.shafts:
        name, shown = f"{shaft}.stiffness", shaft.partition("[")[0]
        if f"{shaft}.length" in layout.settable:  # its dimensions give its stiffness
            continue
        if in_vehicle and values[name] == 0:
            remedy = "" if name in given else ' Give it, or start the file with base = "m3-e30".'
            raise refusal(given, name, f"{shown}.stiffness = 0 N.m/rad: in a car it must be above 0.{remedy}")
        if values[name] == values[f"{shaft}.damping"] == 0:
            raise refusal(given, name, f"{shown} has no stiffness and no damping, so it joins nothing. Give it either.")
    for name in given:
        flange, is_of_shaft, _ = name.replace(".receive.", ".shaft.").rpartition(".shaft.")
        if is_of_shaft and flange not in ends:
            raise refusal(given, name, f"{name} would have no effect, as no shaft ends at {flange}. Add a Shaft.")
