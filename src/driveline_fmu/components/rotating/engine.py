from math import pi

from driveline_fmu.components.rotating.engine_curve import EngineCurve
from driveline_fmu.components.rotating.engine_fuel import EngineFuel
from driveline_fmu.modelling.component import Example
from driveline_fmu.modelling.declaration import count, internal, output, parameter, signal, state
from driveline_fmu.modelling.flange import flange
from driveline_fmu.modelling.housing import housing
from driveline_fmu.modelling.mechanical import LOOSELY
from driveline_fmu.physics.engine import FIRING, STALL
from driveline_fmu.symbolic.ops import Scalar, both, clip, either, negate, sin, where


class Engine(EngineFuel, EngineCurve):
    """A combustion engine with engine braking, an idle governor, a limiter, firing ripple and a dry clutch."""

    role = "engine"
    coarseness = 10.0
    example = Example({"initial_speed": 200.0}, {"throttle": [(0.0, 0.0), (0.05, 1.0)], "b.torque": [(0.0, -20.0)]})

    b = flange(inertia=parameter("kg.m2", 0.01, "Inertia of the clutch disc", at_least=0))
    housing = housing()
    inertia = parameter("kg.m2", 0.15, "Inertia of the crankshaft, flywheel and clutch cover", above=0)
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
    ignition = signal("1", "At 0 the fuel is off, and from 0.5 on", 1, at_least=0, at_most=1, keeps_initial=True)

    speed = output("rad/s", "Speed of the crankshaft")
    torque = output("N.m", "Torque of the engine, net of friction")
    clutch_slip = output("rad/s", "Crankshaft speed less disc speed")
    stalled = output("Boolean", "The engine has run and died, and waits for the starter or the ignition")
    clutch_heat = output("J", "The part of energy.dissipated that the clutch has made")

    load = state("1", "Share of the full-load combustion torque")
    crank_angle = state("rad", "Angle of the crankshaft")
    has_run = internal("The engine has fired since the start, or since the starter was last used")
    was_off = internal("The ignition has been off, so something is meant to start it")

    def equations(self) -> None:
        self.check_curve()
        self.require_inertia(self.b.inertia > 0, "b.inertia = 0 kg.m2: it must be above 0.")
        curve, speed, slip = self.torque_map(), self.speed, self.clutch_slip
        self.add_body(self.inertia, speed)
        self.add_body(self.b.inertia, self.b.speed)
        self.coordinate(slip, speed - self.b.speed)
        self.start(speed, self.initial_speed)
        self.start(slip, self.initial_slip)
        self.in_step(slip, LOOSELY)
        self.tolerate(speed, 1e-5, 1e-7)
        self.tolerate(slip, 1e-4, 1e-6)

        speed, is_on = self.speed - self.housing.speed, self.ignition >= 0.5
        demand = where(is_on, curve.governed(speed, self.throttle), 0)
        self.start(self.load, demand)
        self.der(self.load, (demand - self.load) / self.response_time, absolute=1e-5, relative=1e-6)
        self.periodic(self.crank_angle, speed, 4 * pi / self.cylinders, when=self.ripple > 0)
        fuelled = both(is_on, negate(self.stalled))
        firing = where(fuelled, curve.combustion(speed, self.load), 0)
        running = where(fuelled, curve.running(speed), 0)
        self.burn(speed, firing, curve.friction(speed), running)
        if self.case("rippling", self.ripple > 0):
            firing += self.ripple * running * sin(self.cylinders / 2 * self.crank_angle)
        cranking = self.starter * self.starter_torque * clip(1 - speed / self.idle_speed, 0, 1)
        firing += where(self.starter > 0, cranking, 0)
        self._stall(speed, is_on)
        self.torque = firing - curve.friction(speed)
        self.add_torque(firing, speed)
        self.add_torque(-curve.friction(speed), speed, work="heat")

        clutch = self.add_friction("clutch", slip, (1 - self.clutch) * self.clutch_torque)
        self.accumulate(self.clutch_heat, clutch.power)
        self.warn(speed > 1.05 * self.limit_speed, "the engine is driven past limit_speed, to {} rad/s.", speed)

    def _stall(self, speed: Scalar, is_on: Scalar) -> None:
        """An engine that is at rest at the start, or was switched off, fires once anything turns it fast enough."""
        fires, left_alone = both(is_on, speed >= FIRING * self.idle_speed), both(is_on, self.starter <= 0)
        slow = speed < STALL * self.idle_speed
        dies = both(self.has_run, slow, is_on)
        self.start(self.has_run, fires)
        self.switch(self.has_run, either(fires, both(self.has_run, left_alone)))
        self.switch(self.stalled, both(left_alone, either(self.stalled, dies)))
        self.start(self.was_off, negate(is_on))
        self.switch(self.was_off, either(self.was_off, negate(is_on)))
        self.warn(dies, "the engine has stalled, at {} rad/s.", self.speed)
        self.warn(
            both(slow, left_alone, negate(either(self.has_run, self.was_off))),
            "the engine is below its stall speed, at {} rad/s. Give it an initial_speed, or use the starter.",
            self.speed,
        )
