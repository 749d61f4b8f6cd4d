from math import pi
from typing import Any

from driveline_fmu.modelling.component import Example
from driveline_fmu.modelling.declaration import ANY_SIZE, count, group, internal, output, parameter, signal, state
from driveline_fmu.modelling.flange import flange
from driveline_fmu.modelling.housing import housing
from driveline_fmu.modelling.mechanical import LOOSELY, Mechanical
from driveline_fmu.physics.engine import FIRING, STALL, EngineMap
from driveline_fmu.symbolic.ops import Scalar, both, clip, either, maximum, negate, pick, sin, where

MOST_POINTS = 32
FASTEST_ENGINE = 2500.0  # rad/s, a little above any piston engine in a car
FASTEST_IDLE = 400.0  # rad/s, about a racing engine's


def _point(number: int) -> Any:
    return group(
        speed=parameter(
            "rad/s", 100 * number, "Engine speed at this point of the full-load curve", at_least=0, usual=ANY_SIZE
        ),
        torque=parameter("N.m", 200, "Full-load torque at that speed", at_least=0),
    )


class Engine(Mechanical):
    """A combustion engine with engine braking, an idle governor, a limiter, firing ripple and a dry clutch."""

    role = "engine"
    coarseness = 10.0
    example = Example({"initial_speed": 200.0}, {"throttle": [(0.0, 0.0), (0.05, 1.0)], "b.torque": [(0.0, -20.0)]})

    b = flange(inertia=parameter("kg.m2", 0.01, "Inertia of the clutch disc", at_least=0))
    housing = housing()
    inertia = parameter("kg.m2", 0.15, "Inertia of the crankshaft, flywheel and clutch cover", above=0)
    points = count(2, "Number of points of the curve in use", at_least=1, at_most=MOST_POINTS)
    curve = [_point(number) for number in range(1, MOST_POINTS + 1)]
    braking_torque = parameter("N.m", 0, "Friction and pumping torque, extrapolated to rest", at_least=0)
    braking_slope = parameter("N.m.s/rad", 0, "Rise of that torque with speed", at_least=0, usual=(0, 2))
    idle_speed = parameter("rad/s", 90, "Speed that the governor holds", above=0, usual=(30, FASTEST_IDLE))
    limit_speed = parameter("rad/s", 700, "Speed at which the fuel is cut entirely", above=0, usual=ANY_SIZE)
    response_time = parameter("s", 0.03, "Lag of the load behind the throttle", above=0, usual=(0, 1))
    cylinders = count(4, "Number of cylinders of a four-stroke, which sets the ripple's order", at_least=1)
    ripple = parameter("N.m", 0, "Amplitude of the firing ripple", at_least=0)
    clutch_torque = parameter("N.m", 400, "Torque at which the clutch slips with the pedal up", at_least=0)
    starter_torque = parameter("N.m", 80, "Torque of the starter at the crankshaft, at rest", at_least=0)
    initial_speed = parameter("rad/s", 90, "Speed of the crankshaft at the start", at_least=0)
    initial_slip = parameter("rad/s", 0, "Clutch slip at the start")
    throttle = signal("1", "Accelerator pedal; 1 is down", at_least=0, at_most=1, keeps_initial=True)
    clutch = signal("1", "Clutch pedal; 1 is down, and open", at_least=0, at_most=1, keeps_initial=True)
    starter = signal("1", "Above 0, it cranks the engine and lets a stalled one fire again", at_least=0, at_most=1)

    speed = output("rad/s", "Speed of the crankshaft")
    torque = output("N.m", "Torque of the engine, net of friction")
    clutch_slip = output("rad/s", "Crankshaft speed less disc speed")
    stalled = output("Boolean", "The engine has run and died, and waits for the starter")
    clutch_heat = output("J", "The part of energy.dissipated that the clutch has made")

    load = state("1", "Share of the full-load combustion torque")
    crank_angle = state("rad", "Angle of the crankshaft")
    has_run = internal("The engine has fired since the start, or since the starter was last used")

    def equations(self) -> None:
        self._check()
        curve, speed, slip = self.torque_map(), self.speed, self.clutch_slip
        self.add_body(self.inertia, speed)
        self.add_body(self.b.inertia, self.b.speed)
        self.coordinate(slip, speed - self.b.speed)
        self.start(speed, self.initial_speed)
        self.start(slip, self.initial_slip)
        self.in_step(slip, LOOSELY)
        self.tolerate(speed, 1e-5, 1e-7)
        self.tolerate(slip, 1e-4, 1e-6)

        speed = self.speed - self.housing.speed
        demand = curve.governed(speed, self.throttle)
        self.start(self.load, demand)
        self.der(self.load, (demand - self.load) / self.response_time, absolute=1e-5, relative=1e-6)
        self.der(self.crank_angle, speed)
        firing = curve.combustion(speed, self.load)
        if self.case("rippling", self.ripple > 0):
            firing += self.ripple * curve.running(speed) * sin(self.cylinders / 2 * self.crank_angle)
        cranking = self.starter * self.starter_torque * clip(1 - speed / self.idle_speed, 0, 1)
        firing = where(self.stalled, 0, firing) + where(self.starter > 0, cranking, 0)
        self._stall(speed)
        self.torque = firing - curve.friction(speed)
        self.add_torque(firing, speed)
        self.add_torque(-curve.friction(speed), speed, work="heat")

        clutch = self.add_friction("clutch", slip, (1 - self.clutch) * self.clutch_torque)
        self.accumulate(self.clutch_heat, clutch.power)
        self.warn(speed > 1.05 * self.limit_speed, "the engine is driven past limit_speed, to {} rad/s.", speed)

    def _stall(self, speed: Scalar) -> None:
        """An engine that starts at rest has not stalled, and fires once anything turns it fast enough."""
        fires, left_alone = speed >= FIRING * self.idle_speed, self.starter <= 0
        slow = speed < STALL * self.idle_speed
        dies = both(self.has_run, slow)
        self.start(self.has_run, fires)
        self.switch(self.has_run, either(fires, both(self.has_run, left_alone)))
        self.switch(self.stalled, both(left_alone, either(self.stalled, dies)))
        self.warn(dies, "the engine has stalled, at {} rad/s.", self.speed)
        self.warn(
            both(both(slow, left_alone), negate(self.has_run)),
            "the engine is below its stall speed, at {} rad/s. Give it an initial_speed, or use the starter.",
            self.speed,
        )

    def torque_map(self) -> EngineMap:
        def in_use(values: list[Scalar]) -> list[Scalar]:
            last = pick(self.points, values)
            return [where(number <= self.points, value, last) for number, value in enumerate(values, 1)]

        speeds, torques = in_use([p.speed for p in self.curve]), in_use([p.torque for p in self.curve])
        return EngineMap(speeds, torques, self.braking_torque, self.braking_slope, self.idle_speed, self.limit_speed)

    def _check(self) -> None:
        last_speed = pick(self.points, [point.speed for point in self.curve])
        self.require_inertia(self.b.inertia > 0, "b.inertia = 0 kg.m2: it must be above 0.")
        self.warn(
            self.limit_speed > FASTEST_ENGINE,
            "limit_speed = {} rad/s, which is {} rpm. Was it meant in rpm?",
            self.limit_speed,
            self.limit_speed * 30 / pi,
        )
        self.warn(
            both(self.points > 1, self.curve[0].speed >= self.limit_speed),
            "curve[1].speed = {} rad/s, so the whole curve lies above limit_speed, {} rad/s. Was it meant in rpm?",
            self.curve[0].speed,
            self.limit_speed,
        )
        self.warn(
            both(
                self.curve[0].speed < self.limit_speed, last_speed > 2 * maximum(self.limit_speed, FASTEST_ENGINE / 2)
            ),
            "the curve ends at {} rad/s, far above limit_speed, {} rad/s. Was it meant in rpm?",
            last_speed,
            self.limit_speed,
        )
        self.require(
            self.idle_speed < maximum(self.limit_speed, FASTEST_IDLE),
            "idle_speed = {} rad/s: it must be below limit_speed, which is {} rad/s.",
            self.idle_speed,
            self.limit_speed,
        )
        self.require(
            self.idle_speed < self.limit_speed,
            "limit_speed = {} rad/s: it must be above idle_speed, which is {} rad/s.",
            self.limit_speed,
            self.idle_speed,
        )
        for number, (before, point) in enumerate(zip(self.curve, self.curve[1:], strict=False), 2):
            self.require(
                either(self.points < number, before.speed < point.speed),
                f"curve[{number}].speed = {{}} rad/s: it must be above the speed of the point before, {{}} rad/s.",
                point.speed,
                before.speed,
            )
