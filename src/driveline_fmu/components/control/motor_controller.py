from driveline_fmu.components.rotating.gearbox import MOST_GEARS
from driveline_fmu.modelling.component import Component, Example
from driveline_fmu.modelling.declaration import flag, output, parameter, signal
from driveline_fmu.symbolic.ops import TINY, Scalar, both, clip, either, fabs, maximum, minimum, pick, sign, where

UNLIMITED = 1e30


class MotorController(Component):
    """Turns the pedals into a motor's torque, and blends regenerative braking with the friction brakes."""

    role = "motor_controller"
    stiff = False
    example = Example(
        {"coast_torque": 20.0},
        {
            "motor_speed": [(0.0, 400.0)],
            "available_torque": [(0.0, 200.0)],
            "throttle": [(0.0, 0.5), (0.05, 0.0)],
            "brake": [(0.0, 0.0), (0.1, 0.1), (0.15, 0.6)],
        },
    )

    coast_torque = parameter("N.m", 0, "Regenerative torque with both pedals up", at_least=0)
    coast_speed = parameter("rad/s", 200, "Motor speed below which that falls, to nothing at rest", above=0)
    max_regeneration = parameter("N.m", 150, "Greatest regenerative torque", at_least=0)
    max_charging_power = parameter("W", 5e4, "Greatest regenerative power, at the shaft", at_least=0)
    fade_speed = parameter("rad/s", 40, "Motor speed below which regeneration fades to nothing at rest", above=0)
    full_brake_torque = parameter("N.m", 500, "Motor torque that slows the car as the brakes fully on do", above=0)
    relative_ratio = [
        parameter("1", 1, "The motor's gearing in this gear over that in first", at_least=0, per_gear=True)
    ] * MOST_GEARS
    reverses = flag(True, "The motor turns backward in reverse; off where a gearbox reverses for it")

    throttle = signal("1", "Accelerator pedal; 1 is down", at_least=0, at_most=1, keeps_initial=True)
    brake = signal("1", "Brake pedal; 1 is down", at_least=0, at_most=1, keeps_initial=True)
    gear = signal(
        "Integer", "-1 is reverse and 0 neutral", 1, at_least=-1, at_most=MOST_GEARS, per_gear=True, keeps_initial=True
    )
    engaged_gear = signal("Integer", "That of a gearbox between the motor and the wheels", 1, keeps_initial=True)
    motor_speed = signal("rad/s", "The motor's speed", keeps_initial=True)
    available_torque = signal("N.m", "Torque that the motor can give now", at_least=0, keeps_initial=True)
    available_braking_torque = signal(
        "N.m", "Torque that it can regenerate now, if not the same", UNLIMITED, at_least=0, keeps_initial=True
    )

    torque_request = output("N.m", "For the motor")
    friction_brake = output("1", "For the chassis: the part of the brake pedal that the motor leaves")

    def equations(self) -> None:
        self.torque_request = self._blend(self.available_torque)

    def _blend(self, driving: Scalar) -> Scalar:
        """The torque at the motor that the pedals ask for, if a full throttle is `driving`. The brakes get the rest."""
        speed, own = self.motor_speed, self.available_braking_torque
        way = where(self.reverses, sign(self.gear), fabs(sign(self.gear)))
        charging = self.max_charging_power / maximum(fabs(speed), TINY)
        fade = clip(way * speed / self.fade_speed, 0, 1)
        available = where(own < UNLIMITED, own, self.available_torque)
        most = fade * minimum(minimum(self.max_regeneration, charging), available)
        coasting = (1 - self.throttle) * minimum(clip(way * speed / self.coast_speed, 0, 1) * self.coast_torque, most)
        ratio, is_geared = pick(self.engaged_gear, self.relative_ratio), fabs(self.relative_ratio[1] - 1) > 1e-6
        is_cut_off = either(ratio <= 0, both(is_geared, self.engaged_gear == 0))
        full_brake = self.full_brake_torque / maximum(ratio, TINY)
        braking = where(is_cut_off, 0, minimum(self.brake * full_brake, most - coasting))
        self.friction_brake = maximum(self.brake - braking / full_brake, 0)
        return way * (self.throttle * driving - coasting - braking)
