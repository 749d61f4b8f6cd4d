"""A combustion engine's mean torque."""

from collections.abc import Callable
from dataclasses import dataclass

from driveline_fmu.symbolic.ops import TINY, Scalar, clip, maximum, smooth_step

FRICTION_FADE = 5.0  # rad/s, below which friction fades so that a stalled engine comes to rest
LIMITER_BAND = 0.015  # share of the limit over which the fuel is cut
IDLE_BAND = 0.5  # the governor opens fully this share below idle speed
STALL, FIRING = 0.3, 0.5  # shares of idle speed between which combustion dies away


@dataclass(frozen=True)
class EngineMap:
    full_load: Callable[[Scalar], Scalar]  # the net torque, over the speed
    braking_torque: Scalar
    braking_slope: Scalar
    idle_speed: Scalar
    limit_speed: Scalar

    def friction(self, speed: Scalar) -> Scalar:
        return self.braking_torque * clip(speed / FRICTION_FADE, -1, 1) + self.braking_slope * speed

    def running(self, speed: Scalar) -> Scalar:
        return smooth_step(speed, STALL * self.idle_speed, 0, FIRING * self.idle_speed, 1)

    def combustion(self, speed: Scalar, load: Scalar) -> Scalar:
        """The torque before friction, such that a `load` of 1 leaves the full-load curve."""
        fuel = clip((self.limit_speed - speed) / (LIMITER_BAND * self.limit_speed), 0, 1) * self.running(speed)
        return load * fuel * (self.full_load(speed) + self.friction(speed))

    def net_torque(self, speed: Scalar, load: Scalar) -> Scalar:
        return self.combustion(speed, load) - self.friction(speed)

    def load_for(self, speed: Scalar, torque: Scalar) -> Scalar:
        """The load that gives a net `torque`, as far as the engine can."""
        friction = self.friction(speed)
        return clip((torque + friction) / maximum(self.full_load(speed) + friction, TINY), 0, 1)

    def governed(self, speed: Scalar, throttle: Scalar) -> Scalar:
        """The load that the pedal or the idle governor asks for, whichever is more."""
        correction = (self.idle_speed - speed) / (IDLE_BAND * self.idle_speed)
        return maximum(throttle, clip(self.load_for(self.idle_speed, 0) + correction, 0, 1))
