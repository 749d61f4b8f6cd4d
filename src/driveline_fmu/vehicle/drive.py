"""A maneuver as a vehicle's duty."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import ClassVar

from driveline_fmu.compiler.flat_model import FlatModel
from driveline_fmu.compiler.start import StartRules
from driveline_fmu.compiler.topology import Table
from driveline_fmu.errors import InputError
from driveline_fmu.system.duty import Duty, Trial
from driveline_fmu.system.layout import Layout
from driveline_fmu.system.model import Model
from driveline_fmu.system.settings import Settings, Values, refusal
from driveline_fmu.system.system import System
from driveline_fmu.vehicle.analyses import ANALYSES
from driveline_fmu.vehicle.driver_signals import idle_controls
from driveline_fmu.vehicle.maneuver import Maneuver
from driveline_fmu.vehicle.roles import Roles, is_vehicle, roles_in
from driveline_fmu.vehicle.rules import vehicle_rules
from driveline_fmu.vehicle.start import hidden_settings, start_choices
from driveline_fmu.vehicle.supply import uncounted_motors, uncounted_warning

VIBRATION_SAMPLE, USUAL_SAMPLE = 1e-3, 1e-2  # s, between the samples that metrics are taken from


@dataclass(frozen=True)
class Drive(Duty):
    maneuver: Maneuver
    roles: Roles

    model_name: ClassVar[str] = "Vehicle"
    has_usual_sizes: ClassVar[bool] = True

    @classmethod
    def of(cls, system: System, maneuver: Maneuver) -> "Drive":
        if not is_vehicle(system.layout.declared):
            raise InputError(
                f"{system.name} is no vehicle, so it takes no maneuver. A vehicle has a Chassis and a Driver."
            )
        return cls(maneuver, roles_in(system.uncontrolled().layout.topology(cls.model_name)))

    @property
    def name(self) -> str:
        return self.maneuver.name

    @property
    def description(self) -> str:
        return self.maneuver.description

    @property
    def table(self) -> Table:
        return self.maneuver.table

    @property
    def times(self) -> Mapping[str, float]:
        maneuver = self.maneuver
        sample = VIBRATION_SAMPLE if ANALYSES[maneuver.analysis].of_vibration else USUAL_SAMPLE
        return {"step": maneuver.step, "stop_time": maneuver.stop_time, "interval": maneuver.interval, "sample": sample}

    @property
    def record(self) -> tuple[str, ...]:
        return tuple(name for pattern in self.maneuver.record for name in self.roles.names(pattern).values())

    @property
    def start_inputs(self) -> Collection[str]:
        return (self.roles.name("gearbox.gear"),)

    @property
    def rule_settings(self) -> dict[str, float]:
        return hidden_settings(self.maneuver)

    @staticmethod
    def start_rules(model: FlatModel) -> StartRules:
        rules = vehicle_rules(model)
        return replace(rules, facts=rules.facts | Duty.start_rules(model).facts)

    def settings(self, layout: Layout) -> Settings:
        return self.maneuver.settings_for(layout, self.roles)

    def check(self, layout: Layout, given: Settings) -> None:
        values = Values(layout, given)
        for shaft in layout.shafts:
            if f"{shaft}.length" not in layout.settable and values[name := f"{shaft}.stiffness"] == 0:
                remedy = "" if name in given else ' Give it, or start the file with base = "m3-e30".'
                shown = shaft.partition("[")[0]
                raise refusal(given, name, f"{shown}.stiffness = 0 N.m/rad: in a car it must be above 0.{remedy}")

    def choices(
        self, system: System, given: Settings, overrides: Settings, facts: Mapping[str, float], trial: Trial
    ) -> Settings:
        layout = system.layout
        taken = {*given, *layout.signals, *system.controlled_inputs}
        warnings = list(idle_controls(layout, self.roles, self.maneuver, taken))
        if ANALYSES[self.maneuver.analysis].metrics == "trace" and (motors := uncounted_motors(system, self.roles)):
            warnings.append(uncounted_warning(motors, self.roles))
        chosen = start_choices(self.roles, self.maneuver, given, facts, trial)
        chosen.warnings += [*warnings, *self._idle_overrides(Values(layout, given), overrides)]
        return chosen

    def _idle_overrides(self, values: Values, overrides: Settings) -> Iterator[str]:
        maneuver, (gear, source) = self.maneuver, map(self.roles.name, ("gearbox.gear", "driver.source"))
        if values.item(source) != "maneuver":
            return
        for name in (name for name in overrides if name.startswith(self.roles.name("driver.host."))):
            yield f"{name} has no effect, as {source} is maneuver."
        prescribed = not (maneuver.first("picks_gear") or maneuver.first("keeps_gear"))
        if gear in overrides and prescribed and values[gear] != maneuver.first("gear"):
            yield f"{gear} sets only the start: {maneuver.name} changes to gear {maneuver.first('gear'):g} at once."


def maneuver_of(model: Model | None) -> Maneuver | None:
    return model.duty.maneuver if model and isinstance(model.duty, Drive) else None


def roles_of(model: Model) -> Roles:
    """Empty for a system that is no vehicle."""
    return model.duty.roles if isinstance(model.duty, Drive) else Roles()
