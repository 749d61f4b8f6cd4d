"""The signals between a vehicle's driver and the rest of it."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from driveline_fmu.cache import while_alike
from driveline_fmu.compiler.topology import Topology
from driveline_fmu.compiler.trace import flanges_of
from driveline_fmu.errors import InputError
from driveline_fmu.system.layout import Layout
from driveline_fmu.vehicle.maneuver import Maneuver
from driveline_fmu.vehicle.roles import Roles, is_vehicle, owner, reached, roles_in, side_of

_SENSES = {
    "engine_speed": "power_source.speed",
    "engaged_gear": "gearbox.engaged_gear",
    "axle_speed": "chassis.driven_speed",
    "speed": "chassis.speed",
    "heading": "chassis.heading",
    "yaw_rate": "chassis.yaw_rate",
}
# For each control, the inputs that usually take it, the likeliest first.
_CONTROLS = {
    "throttle": ("motor_controller.throttle", "engine.throttle", "motor.torque_request"),
    "clutch": ("engine.clutch",),
    "gear": ("gearbox.gear", "motor_controller.gear"),
    "brake": ("motor_controller.brake", "chassis.brake"),
    "steering": ("chassis.steering",),
    "grade": ("chassis.road.added_grade",),
}


def with_senses(layout: Layout, taken: Collection[str]) -> Layout:
    """With a signal to each of the driver's senses that has none, and is not `taken` by a value or a table.

    A motor's controller is likewise told the gear.
    """
    if not is_vehicle(layout.declared):
        return layout
    topology = layout.whole
    roles, signals = roles_in(topology), dict(layout.signals)
    senses = {sense: roles.name(source) for sense, source in _SENSES.items() if not roles.lacks(source)}
    senses["disc_speed"] = _disc_speed(roles, topology)
    sources = {roles.name(f"driver.{sense}"): source for sense, source in senses.items()}
    told = roles.names("motor_controller.engaged_gear").values()
    sources |= {name: senses.get("engaged_gear", "") for name in told if name in layout.settable}
    for name, source in sources.items():
        is_ours = all(layout.split(each)[0] not in layout.supplied for each in (name, source))
        if source and is_ours and name not in taken:
            signals.setdefault(name, source)
    return replace(layout, signals=signals)


def _disc_speed(roles: Roles, topology: Topology) -> str:
    """That of the side toward the wheels of whatever slips as the car moves off."""
    launching = "converter" if "converter" in roles and roles.drivetrain != "manual" else "power_source"
    part = roles.get("clutch") or roles.get(launching)
    flanges = [f"{part}.{flange}" for flange in flanges_of(topology.parts[part])] if part else []
    return next((f"{flange}.speed" for flange in flanges if roles["chassis"] in side_of(flange, topology)), "")


@while_alike
def idle_controls(layout: Layout, roles: Roles, maneuver: Maneuver, taken: Collection[str]) -> list[str]:
    """Refuses a maneuver that needs a control which drives nothing. Inputs that are `taken` have a source already."""
    return list(_idle_controls(layout, roles, maneuver, taken))


def _idle_controls(layout: Layout, roles: Roles, maneuver: Maneuver, taken: Collection[str]) -> Iterator[str]:
    topology = layout.whole
    has_gears = any(part.role == "gearbox" for part in layout.parts.values())
    for control in _needed(roles, maneuver, has_gears):
        output = roles.name(f"driver.{control}")
        usual = [roles.name(name) for name in _CONTROLS[control] if not roles.lacks(name)]
        usual = [name for name in usual if name in layout.settable]
        if _acts(control, reached(output, topology), topology):
            continue
        if any(name in taken and name not in layout.signals for name in usual):  # by a value, a table or a controller
            continue
        free = [name for name in usual if name not in layout.signals]
        remedy = f'Under [signals], add "{free[0]}" = "{output}"' if free else "Wire it under [signals]"
        if free and free[0].endswith(".torque_request"):
            remedy = "Add a MotorController"
        raise InputError(f"{output} drives nothing that moves the car, but {maneuver.name} needs it. {remedy}.")
    if roles.drivetrain != "manual" and maneuver.uses("clutch"):
        yield f"{maneuver.name} presses the clutch pedal, but this car has none."
    highest = max(_named_gears(maneuver), default=1)
    if highest > 1 and not _changes_gear(roles, topology):
        yield f"{maneuver.name} names gears up to {highest:g}, but this car has no gearbox. They all act as first gear."


def _named_gears(maneuver: Maneuver) -> set[float]:
    return {1 if row["keeps_gear"] else row["gear"] for row in maneuver.rows() if not row["picks_gear"]}


def _changes_gear(roles: Roles, topology: Topology) -> bool:
    """A motor's controller reads only the gear's sign. Any other part that takes it may change a ratio."""
    gear = roles.name("driver.gear")
    takers = {owner(wire.target, topology) for wire in topology.wires if wire.source == gear}
    return "gearbox" in roles or not takers.issubset(roles.peers["motor_controller"])


def _needed(roles: Roles, maneuver: Maneuver, has_gears: bool) -> Iterator[str]:
    follows, has_source = maneuver.uses("follows_speed"), "power_source" in roles
    needs = {
        "throttle": has_source and (follows or maneuver.uses("throttle") or maneuver.uses("effort")),
        "clutch": "engine" in roles and roles.drivetrain == "manual" and "converter" not in roles,
        # For a car with no gearbox, any forward gear is the one that it is in.
        "gear": "gearbox" in roles or (has_source and any(has_gears or gear < 1 for gear in _named_gears(maneuver))),
        "brake": follows or maneuver.uses("brake"),
        # On a level road with even grip, a car holds its heading by itself.
        "steering": maneuver.uses("steering") or (maneuver.uses("holds_heading") and maneuver.analysis != "trace"),
        "grade": maneuver.uses("grade"),
    }
    return (control for control, needed in needs.items() if needed)


def _acts(control: str, inputs: list[str], topology: Topology) -> bool:
    """A throttle that only picks a differential's ramp, or that ends at a controller, moves no car."""
    parts = [topology.parts[owner(name, topology)] for name in inputs]
    if control == "throttle":
        return any(flanges_of(part) and part.role in ("engine", "motor", "") for part in parts)
    return any(map(flanges_of, parts))
