"""How a driver works the throttle and the brake, to follow a speed or to give an effort."""

from functools import partial
from typing import Any

from driveline_fmu.components.vehicle.gear_changing import GearChanging
from driveline_fmu.components.vehicle.orders import STANDING
from driveline_fmu.modelling.declaration import group, internal, parameter, signal, state
from driveline_fmu.physics.engine import EngineMap
from driveline_fmu.physics.tyre import GRAVITY
from driveline_fmu.symbolic.ops import TINY, Scalar, both, clip, fabs, look_up, maximum, minimum, negate, where

SPEED_GAIN, SPEED_RESET = 1.5, 0.6  # 1/s and 1/s2, a well-damped loop that is slow beside shuffle
LEARNED = 0.15  # m/s of error that count toward the trim; more comes of a launch or a change, and would overshoot
LEAD, BRISK = 0.08, 2.0  # s that the driver runs ahead of a rising speed, to lose in a change; counted up to m/s2
HOLDING_BRAKE, HOLDING_LAG = 0.3, 1.0  # and s, over which the foot settles on it
EAGER_THROTTLE, EAGER_DEMAND = 0.04, 0.7  # and m/s2, from which the driver lets the clutch pull the engine below idle
SPIN_BAND = 3.0  # m/s of wheelspin over which the driver lifts right off
COUPLING = 0.1  # slip of a converter at idle, over which the engine's braking fades out
OVERTRAVEL = 0.01  # a share of a pedal's travel, so that the lagging foot gets to its ends


class Pedalling(GearChanging):
    wheel_radius = parameter("m", 0.3, "Rolling radius of the driven wheels", above=0, usual=(0.1, 0.7))
    slip_limit = parameter(
        "1", 0, "Wheel slip beyond which the driver lifts; 0 never to lift", at_least=0, usual=(0, 1)
    )
    reaction_time = parameter("s", 0, "Lag of the foot in following a speed", at_least=0, usual=(0, 1))
    mass = parameter("kg", 1300, "The car's mass", above=0, usual=(100, 20000.0))
    engine = group(
        idle_torque=parameter("N.m", 140, "Full-load torque at idle speed", above=0),
        peak_torque=parameter("N.m", 240, "Highest full-load torque", above=0),
        peak_speed=parameter("rad/s", 500, "Engine speed at that peak", at_least=0),
        max_power=parameter("W", 0, "Power that caps the full-load torque, as a motor's does; 0 for none", at_least=0),
        braking_torque=parameter("N.m", 15, "Friction torque, extrapolated to rest", at_least=0),
        braking_slope=parameter("N.m.s/rad", 0.05, "Rise of that torque with speed", at_least=0),
        braking_speed=parameter("rad/s", 0, "Speed below which it fades, as a motor's does; 0 for none", at_least=0),
    )
    creep = parameter("N.m", 0, "Torque with which an automatic's converter pulls at idle and at rest", at_least=0)
    full_braking = parameter("m/s2", 9, "Slowing with the brake pedal down", above=0, usual=(2, 50))
    initial_throttle = parameter("1", 0, "Throttle that holds the speed at the start", at_least=0, at_most=1)
    initial_trim = parameter("m/s2", 0, "Acceleration asked for at the start beyond that, to hold the speed")

    axle_speed = signal("rad/s", "Mean speed of the driven wheels", keeps_initial=True)

    acceleration = internal("The car's once all its drive is in, which only its start in steady running supplies")
    trim = state("m/s2", "Acceleration that makes up for drag and grade")
    noticed = state("m/s", "The error in speed and the change ahead, after the reaction time")
    hold = state("1", "Position of the foot that holds the car on the brake")

    def _known_engine(self) -> EngineMap:
        known = self.engine
        speeds = [self.idle_speed, maximum(known.peak_speed, 1.01 * self.idle_speed)]
        most = known.max_power / maximum(fabs(self.engine_speed), TINY)
        torques = [where(known.max_power > 0, minimum(t, most), t) for t in (known.idle_torque, known.peak_torque)]
        full_load = partial(look_up, xs=speeds, ys=torques)
        faded = minimum(fabs(self.engine_speed) / maximum(known.braking_speed, TINY), 1)
        braking = known.braking_torque * where(known.braking_speed > 0, faded, 1)
        return EngineMap(full_load, braking, known.braking_slope, self.idle_speed, self.shift_speed)

    def _pedals(self, now: Any, changing: Scalar) -> tuple[Scalar, Scalar, Scalar]:
        """The throttle, the brake, and from 0 to 1 how much the driver wants to move off."""
        climbing = GRAVITY * now.grade
        engine, per_torque = self._known_engine(), self._gearing() / self.mass
        shifts_soon = both(self.drivetrain == "manual", self.gear < self.gears)
        error = now.speed + where(shifts_soon, LEAD * clip(now.slope, 0, BRISK), 0) - self.speed
        noticed = self._noticed(error, now.slope / SPEED_GAIN)
        demand = where(now.follows_speed, climbing + SPEED_GAIN * noticed + self.trim, now.effort)
        creeping, braking = self._off_the_throttle(engine)
        asked = demand / per_torque - where(now.follows_speed, creeping, 0)
        pulling = engine.load_for(self.engine_speed, asked)
        # Once the foot is on its way to the brake, an automatic's creep does not call it off.
        waiting = both(now.speed < STANDING, both(now.slope <= 0, self.speed < STANDING + 10 * self.hold))
        throttle = where(waiting, 0, pulling * where(self.under_way, 1, clip(demand / 0.05, 0, 1)))
        overrun = (braking - creeping) * per_torque
        slowing = maximum(-(demand + overrun), where(waiting, fabs(climbing), 0))
        brake = clip(maximum(slowing / self.full_braking, self._held_brake(now, waiting)), 0, 1)
        # The trim fades out as a pedal nears the floor. A sharp end would make it chatter there.
        learning = where(both(now.follows_speed, negate(changing)), clip(20 * (1 - maximum(throttle, brake)), 0, 1), 0)
        self.der(
            self.trim, learning * SPEED_RESET * where(shifts_soon, clip(error, -LEARNED, LEARNED), error), absolute=1e-4
        )
        self.reinit(self.trim, 0, when=waiting)
        holding = engine.net_torque(self.initial_speed * self._gearing(), self.initial_throttle) * per_torque
        rolls = both(self.under_way, negate(waiting), self.initial_speed != 0)
        known = where(rolls, holding - climbing, 0)
        self.start(self.trim, known + self.initial_trim)
        self.initial(self.initial_trim, self.trim - known)
        # The search for it may overshoot to the floor, and must find its way back.
        too_much = maximum(asked - engine.net_torque(self.engine_speed, 1), 0) * per_torque
        too_much -= maximum(slowing - self.full_braking, 0)
        follows = both(now.follows_speed, negate(changing), rolls)
        self.steady(self.trim, rate=where(follows, 10 * (now.slope - self.acceleration) - 100 * too_much, 0))
        told = maximum(now.throttle, where(now.effort > 0, pulling, 0))
        eagerness = where(now.follows_speed, where(waiting, 0, demand / EAGER_DEMAND), told / EAGER_THROTTLE)
        return (
            where(now.follows_speed, throttle, told),
            where(now.follows_speed, brake, now.brake),
            clip(eagerness, 0, 1),
        )

    def _noticed(self, error: Scalar, ahead: Scalar) -> Scalar:
        """A foot that answers at once feeds the shuffle of a drive that answers at once, as a motor does."""
        lags, error = self.reaction_time > 0, error + ahead
        self.start(self.noticed, ahead)
        self.der(
            self.noticed, where(lags, (error - self.noticed) / maximum(self.reaction_time, TINY), 0), absolute=1e-4
        )
        return where(lags, self.noticed, error)

    def _off_the_throttle(self, engine: EngineMap) -> tuple[Scalar, Scalar]:
        """The torques that then pull the car and slow it. A converter pulls while its turbine is below idle speed."""
        slip = where(self.creep > 0, clip(1 - self.speed * self._gearing() / self.idle_speed, 0, 1), 0)
        coupled = (1 - self.clutch) * maximum(1 - slip / COUPLING, 0)
        return self.creep * slip, coupled * engine.friction(self.engine_speed)

    def _held_brake(self, now: Any, waiting: Scalar) -> Scalar:
        """It comes on gently, so that the car stops with no jolt, and goes slowly on a hill."""
        aim = where(both(now.follows_speed, waiting), HOLDING_BRAKE + OVERTRAVEL, 0)
        lag = where(waiting, HOLDING_LAG, 0.03 + 3 * maximum(now.grade, 0))
        stands = both(both(now.follows_speed, now.slope <= 0), maximum(now.speed, self.speed) < STANDING)
        self.start(self.hold, where(stands, HOLDING_BRAKE + OVERTRAVEL, 0))
        self.der(self.hold, (aim - self.hold) / lag, absolute=1e-4)
        return self.hold - OVERTRAVEL

    def _grip_left(self) -> Scalar:
        spin = fabs(self.axle_speed) * self.wheel_radius - (1 + self.slip_limit) * fabs(self.speed)
        return where(self.slip_limit > 0, minimum(maximum(1.3 - spin / SPIN_BAND, 0), 1), 1)
