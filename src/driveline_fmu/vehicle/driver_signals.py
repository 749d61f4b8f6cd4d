"""The signals between a vehicle's driver and the rest of it."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from driveline_fmu.system.layout import Layout
from driveline_fmu.vehicle.maneuver import Maneuver
from driveline_fmu.vehicle.roles import Roles, is_vehicle, roles_in

_SENSES = {
    "driver.engine_speed": "power_source.speed",
    "driver.disc_speed": "power_source.b.speed",
    "driver.engaged_gear": "gearbox.engaged_gear",
    "driver.axle_speed": "chassis.driven_speed",
    "driver.speed": "chassis.speed",
    "driver.heading": "chassis.heading",
    "driver.yaw_rate": "chassis.yaw_rate",
}
# For each control, the inputs that usually take it, the likeliest first.
_CONTROLS = {
    "throttle": ("engine.throttle", "motor_controller.throttle", "motor.torque_request"),
    "clutch": ("engine.clutch",),
    "gear": ("gearbox.gear",),
    "brake": ("motor_controller.brake", "chassis.brake"),
    "steering": ("chassis.steering",),
    "grade": ("chassis.road.added_grade",),
}


def with_senses(layout: Layout, taken: Collection[str]) -> Layout:
    """With a signal to each of the driver's senses that has none, and is not `taken` by a value or a table."""
    if not is_vehicle(layout.declared):
        return layout
    roles, signals = roles_in(layout.topology("this one")), dict(layout.signals)
    for sense, source in _SENSES.items():
        ours = all(roles.get(name.partition(".")[0]) not in (None, *layout.supplied) for name in (sense, source))
        if ours and roles.name(sense) not in taken:
            signals.setdefault(roles.name(sense), roles.name(source))
    return replace(layout, signals=signals)


def idle_controls(layout: Layout, roles: Roles, maneuver: Maneuver, taken: Collection[str]) -> Iterator[str]:
    """A warning for each control that the maneuver works in vain. Inputs that are `taken` have a source already."""
    in_use = {
        "clutch": "converter" not in roles,
        "brake": maneuver.uses("brake") or maneuver.uses("follows_speed"),
        "steering": maneuver.uses("steering") or maneuver.uses("holds_heading"),
        "grade": maneuver.uses("grade"),
    }
    for control, usual in _CONTROLS.items():
        output, inputs = roles.name(f"driver.{control}"), [roles.name(name) for name in usual if not roles.lacks(name)]
        if in_use.get(control, True) and inputs and output not in layout.signals.values() and inputs[0] not in taken:
            is_torque = inputs[0].endswith(".torque_request")
            remedy = "Add a MotorController" if is_torque else f'Under [signals], add "{inputs[0]}" = "{output}"'
            yield f"{output} drives no input, so the car does not do what {maneuver.name} asks. {remedy}."
