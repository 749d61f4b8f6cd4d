"""The car's parts, and how they are joined."""

from dataclasses import dataclass
from functools import cache

from driveline_fmu.components import Chassis, Differential, Driver, Engine, Gearbox, GearMesh, RevoluteJoint
from driveline_fmu.export.fmi_units import display_unit, shown_as
from driveline_fmu.modelling.component import Component
from driveline_fmu.modelling.declaration import Variable
from driveline_fmu.modelling.flange import LINE

PARTS: dict[str, type[Component]] = {
    "driver": Driver,
    "engine": Engine,
    "gearbox": Gearbox,
    "bearing": RevoluteJoint,
    "final_drive": GearMesh,
    "differential": Differential,
    "chassis": Chassis,
}


@dataclass(frozen=True)
class Shaft:
    name: str  # sets all of its ends, as in half_shafts.stiffness
    driving: str
    driven: str


SHAFTS = (
    Shaft("input_shaft", "engine.b", "gearbox.a"),
    Shaft("propeller_shaft", "gearbox.b", "bearing.a"),
    Shaft("pinion_shaft", "bearing.b", "final_drive.a"),
    Shaft("ring_mount", "final_drive.b", "differential.carrier"),
    Shaft("half_shafts", "differential.left", "chassis.left"),
    Shaft("half_shafts", "differential.right", "chassis.right"),
)
SHAFT_QUANTITIES = ("stiffness", "damping")

SIGNALS = (
    ("driver.throttle", "engine.throttle"),
    ("driver.clutch", "engine.clutch"),
    ("driver.gear", "gearbox.gear"),
    ("driver.throttle", "differential.throttle"),
    ("driver.brake", "chassis.brake"),
    ("driver.steering", "chassis.steering"),
    ("final_drive.a.force.tangential", "bearing.force[1]"),
    ("final_drive.a.force.radial", "bearing.force[2]"),
    ("final_drive.a.force.axial", "bearing.force[3]"),
    ("engine.speed", "driver.engine_speed"),
    ("engine.b.speed", "driver.disc_speed"),
    ("gearbox.engaged_gear", "driver.engaged_gear"),
    ("differential.carrier.speed", "driver.axle_speed"),
    ("chassis.speed", "driver.speed"),
    ("chassis.heading", "driver.heading"),
    ("chassis.yaw_rate", "driver.yaw_rate"),
)


def flanges(part: str) -> list[str]:
    ends = [end.partition(".") for shaft in SHAFTS for end in (shaft.driven, shaft.driving)]
    return sorted(flange for owner, _, flange in ends if owner == part)


def line_wires(one: str, other: str) -> list[tuple[str, str]]:
    """The connections that make a shaft between two flanges."""
    return [(f"{a}.send.{name}", f"{b}.receive.{name}") for a, b in ((one, other), (other, one)) for name in LINE]


def wires() -> list[tuple[str, str]]:
    return [*SIGNALS, *(wire for shaft in SHAFTS for wire in line_wires(shaft.driving, shaft.driven))]


@cache
def settable() -> dict[str, Variable]:
    """Every parameter and input of the car, as COMPONENT.VARIABLE."""
    return {
        f"{part}.{name}": variable
        for part, component in PARTS.items()
        for name, variable in component.variables().items()
        if variable.causality in ("parameter", "input")
    }


@cache
def aliases() -> dict[str, list[str]]:
    """Names that set several variables: a shaft's, any one of its ends', and a whole array's."""
    found: dict[str, list[str]] = {}
    for shaft in SHAFTS:
        for quantity in SHAFT_QUANTITIES:
            ends = [f"{flange}.shaft.{quantity}" for flange in (shaft.driving, shaft.driven)]
            found.setdefault(f"{shaft.name}.{quantity}", []).extend(ends)
            found |= dict.fromkeys(ends, ends)
    for name in settable():
        if name.endswith("]"):
            found.setdefault(name.rpartition("[")[0], []).append(name)
    return found


def shown_as_in_car(name: str, unit: str) -> tuple[str, float]:
    """A variable of the car has the display unit that it is declared with, and any other stays in `unit`."""
    part, _, short = name.partition(".")
    variable = PARTS[part].variables().get(short) if part in PARTS else None
    return shown_as(unit, display_unit(variable) if variable and variable.unit == unit else "")
