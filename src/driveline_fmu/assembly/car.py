"""A vehicle, a maneuver and overrides, put together into checked start values for every part."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache
from typing import Any

from driveline_fmu.assembly import layout
from driveline_fmu.assembly.driveline import Driveline, driver_knowledge
from driveline_fmu.assembly.idle_overrides import idle_overrides
from driveline_fmu.assembly.initial_state import initial_state
from driveline_fmu.assembly.maneuver import TOP_GEAR, Maneuver
from driveline_fmu.assembly.settings import Setting, Settings
from driveline_fmu.assembly.supplier.installation import Installation
from driveline_fmu.assembly.vehicle import Vehicle
from driveline_fmu.compiler.instance import Refusal
from driveline_fmu.components.driver import COLUMNS
from driveline_fmu.errors import InputError
from driveline_fmu.export.python_kernels import Table, instantiate

# Where vibration is not the subject, the shafts' delay matters once it adds this share of the car's mass to a part.
TOLERATED_MASS = 0.005
VIBRATION_STUDIES = ("tip-in", "rattle")
_START_CONDITIONS = ("gearbox.gear", "driver.initial_gear", "engine.initial_speed")


@dataclass(frozen=True)
class Car:
    vehicle: Vehicle
    maneuver: Maneuver
    overrides: Settings
    settings: Settings  # all that was given or derived; the rest keeps its default

    def __post_init__(self) -> None:
        for gear in (train := self.driveline).gears:  # to overflow now, and not in the metrics after the run
            train.effective_mass(gear)

    @property
    def driveline(self) -> Driveline:
        return _driveline(self.settings)

    @cached_property
    def installation(self) -> Installation:
        return Installation(self.vehicle.suppliers, self.settings, self.driveline)

    def values_of(self, part: str) -> dict[str, float]:
        return self.settings.values_of(part)

    def table_of(self, part: str) -> Table | None:
        return self.maneuver.table if layout.PARTS[part].table_columns else None

    def changed(self, overrides: Mapping[str, Any]) -> "Car":
        """The same car with further overrides, and its start derived anew."""
        vehicle, ours = self.vehicle.split(overrides)
        return assemble(vehicle, self.maneuver, Settings(self.overrides, ours))

    def paced(self, *, step_is_fixed: bool) -> "Car":
        """The car with a step that the ordinary ports of its suppliers' FMUs can bear."""
        step, joints = self.maneuver.step, self.installation.joints
        if all(joint.is_stable(step) for joint in joints):
            return self
        worst = min(joints, key=lambda joint: joint.step(step))
        needed = worst.step(step)
        if step_is_fixed:
            raise InputError(f"The step of {step:g} s is too long for {worst}. Give --step {needed:g} or less.")
        overrides = Settings(self.overrides)
        overrides.warnings.append(f"The step is {needed:g} s instead of {step:g} s, as {worst} needs.")
        return assemble(self.vehicle, replace(self.maneuver, step=needed), overrides)


def assemble(vehicle: Vehicle, maneuver: Maneuver, overrides: Settings) -> Car:
    try:
        return _assemble(vehicle, maneuver, overrides)
    except ArithmeticError:
        given = Settings(vehicle.settings, maneuver.settings, overrides)
        name = max(given, key=lambda name: abs(math.log(abs(given[name].value) or 1)))
        text = f"{name} = {given[name].value:g} is too far from any car's value to compute with. Check its unit."
        raise _refusal(given, name, text) from None


def _assemble(vehicle: Vehicle, maneuver: Maneuver, overrides: Settings) -> Car:
    given = Settings(vehicle.settings, maneuver.settings, overrides)
    _refuse_connected_inputs(given)
    for part in layout.PARTS:
        _check(given, part)
    _check_shafts_and_gears(given, maneuver)

    known = Settings(_derived(driver_knowledge(_driveline(given)) | _tolerances(_driveline(given), maneuver)), given)
    start = initial_state(_driveline(known), maneuver, {name: setting.value for name, setting in given.items()})
    # What the start was derived from comes back made consistent. Any other value that was given stands.
    settled = _derived({name: start[name] for name in _START_CONDITIONS})
    car = Car(vehicle, maneuver, overrides, Settings(_derived(start), known, settled))
    car.settings.warnings += idle_overrides(car.driveline, maneuver, overrides, given)
    if vehicle.suppliers:
        car.settings.warnings += car.installation.warnings + car.installation.unheard([*maneuver.settings, *overrides])
    return car


@cache
def _defaults() -> dict[str, float]:
    return {name: variable.default for name, variable in layout.settable().items()}


def _driveline(settings: Settings) -> Driveline:
    return Driveline(_defaults() | {name: setting.value for name, setting in settings.items()})


def _derived(values: Mapping[str, float]) -> Settings:
    settings = Settings()
    settings.update({name: Setting(value, note="derived") for name, value in values.items()})
    return settings


def _tolerances(car: Driveline, maneuver: Maneuver) -> dict[str, float]:
    if maneuver.analysis in VIBRATION_STUDIES:
        return {}
    at_wheels = TOLERATED_MASS * car["chassis.mass"] * car["chassis.rear.wheel_radius"] ** 2
    at_pinion = at_wheels / car.final_ratio**2
    at_engine = at_pinion / car.ratio(1) ** 2
    shares = {"engine": at_engine, "gearbox": at_engine, "bearing": at_pinion, "final_drive": at_pinion}
    return {f"{part}.tolerated_inertia": shares.get(part, at_wheels) for part in layout.PARTS if part != "driver"}


def _refusal(given: Settings, name: str, text: str, time: float = 0.0) -> InputError:
    origin = given[name].origin if name in given else ""
    return InputError(f"{origin}{': ' * bool(origin)}at t = {time:g} s, {text}")


def _check(given: Settings, part: str) -> None:
    """Let the part's own kernel judge its values, since a pythonfmu FMU can fail only in a step."""
    if text := _complaint(part, tuple(given.values_of(part).items())):
        raise _refusal(given, f"{part}.{re.split('[ :]', text)[0]}", f"{part}.{text}")


@lru_cache(maxsize=32)  # a sweep changes few parts from case to case
def _complaint(part: str, values: tuple[tuple[str, float], ...]) -> str:
    instance = instantiate(layout.PARTS[part], {})
    try:
        for name, value in values:
            instance.set(instance.ports[name], value)
        instance.enter_initialisation()
        instance.exit_initialisation()
    except Refusal as refusal:
        return str(refusal)
    return ""


def _refuse_connected_inputs(given: Settings) -> None:
    for source, target in layout.wires():
        if target in given and target not in _START_CONDITIONS:
            text = f"{target} = {given[target].value:g} would have no effect, as {source} drives that input."
            raise _refusal(given, target, text + " Change the maneuver instead." * source.startswith("driver."))


def _check_shafts_and_gears(given: Settings, maneuver: Maneuver) -> None:
    car = _driveline(given)
    for shaft in layout.SHAFTS:
        name = f"{shaft.driving}.shaft.stiffness"
        if car[name] <= 0:
            remedy = "" if name in given else ' Give it, or start the file with base = "m3-e30".'
            raise _refusal(given, name, f"{shaft.name}.stiffness = 0 N.m/rad: in a car it must be above 0.{remedy}")
    offered = f"this gearbox has -1 (reverse), 0 and 1 to {car.gears[-1]}."
    if (gear := car["driver.initial_gear"]) > car.gears[-1]:
        raise _refusal(given, "driver.initial_gear", f"driver.initial_gear = {gear:g}: {offered}")
    column = COLUMNS.index("gear")
    asked = [] if maneuver.start.gear in (None, TOP_GEAR) else [(0.0, float(maneuver.start.gear or 0))]
    for time, gear in asked + [(row[0], row[column]) for row in maneuver.table]:
        if gear > car.gears[-1]:
            raise _refusal(given, "", f"gearbox.gear = {gear:g} in {maneuver.name}: {offered}", time)
