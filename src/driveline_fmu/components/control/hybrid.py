"""What the controllers of hybrids share: the pedal's meaning, when the engine runs, and the power it is to give."""

from functools import partial

from driveline_fmu.components.control.motor_controller import UNLIMITED, MotorController
from driveline_fmu.modelling.declaration import ANY_SIZE, group, internal, output, parameter, signal
from driveline_fmu.physics.engine import EngineMap
from driveline_fmu.symbolic.ops import TINY, Scalar, both, clip, either, fabs, look_up, maximum, minimum, negate

ROOM_SPEED = 100 / 3.6  # m/s
FADE = 0.015  # of max_speed, over which the demand falls to 0
USED = 0.7  # share of a battery's limit that the engine's power is planned for


class Hybrid(MotorController):
    max_torque = parameter("N.m", 250, "Torque at the motor that the pedal asks for when it is down", above=0)
    max_power = parameter("W", 1e5, "Power that caps that", above=0)
    max_speed = parameter("rad/s", UNLIMITED, "Motor speed at which the demand has faded to nothing", above=0)
    target_charge = parameter("1", 0.6, "State of charge that it aims for at rest", at_least=0, at_most=1)
    braking_room = parameter("1", 0, "How much less at 100 km/h, to leave room for a stop", at_least=0, at_most=1)
    charge_gain = parameter("W", 1e5, "Power added per unit of charge that is lacking", at_least=0, usual=ANY_SIZE)
    start_power = parameter("W", 1e4, "Power wanted above which the engine starts", at_least=0)
    stop_power = parameter("W", 4e3, "Power wanted below which it stops", at_least=0)
    least_run_time = parameter("s", 3, "Time for which it runs at least", at_least=0, usual=(0, 600))
    engine = group(
        idle_speed=parameter("rad/s", 90, "The engine's idle speed", above=0),
        idle_torque=parameter("N.m", 100, "Its full-load torque there", above=0),
        peak_torque=parameter("N.m", 150, "Its highest full-load torque", above=0),
        peak_speed=parameter("rad/s", 400, "Its speed at that peak", at_least=0),
        braking_torque=parameter("N.m", 10, "Its friction torque, extrapolated to rest", at_least=0),
        braking_slope=parameter("N.m.s/rad", 0.03, "Rise of that torque with speed", at_least=0),
    )

    speed = signal("m/s", "The car's speed", display="km/h", keeps_initial=True)
    engine_torque = signal("N.m", "The engine's torque", keeps_initial=True)
    charge = signal("1", "The battery's state of charge", 0.6, keeps_initial=True)
    discharge_limit = signal("W", "Power that the battery can give", UNLIMITED, keeps_initial=True)
    charge_limit = signal("W", "Power that it can take", UNLIMITED, keeps_initial=True)

    engine_throttle = output("1", "For the engine's throttle")
    ignition = output("1", "For the engine's ignition")
    engine_wanted = output("Boolean", "The engine is to run")

    started_at = internal("When the engine was last called for")

    def _driving_torque(self) -> Scalar:
        speed = fabs(self.motor_speed)
        governed = clip((1 - speed / self.max_speed) / FADE, 0, 1)
        return governed * minimum(self.max_torque, self.max_power / maximum(speed, TINY))

    def _engine_power(self, can_run: Scalar = True, must_stop: Scalar = False, must_run: Scalar = False) -> Scalar:
        """What the pedal asks for, and what brings the charge back. This also starts and stops the engine."""
        driving = self.throttle * self._driving_torque() * fabs(self.motor_speed)
        lacking = self.target_charge - self.braking_room * (self.speed / ROOM_SPEED) ** 2 - self.charge
        power = driving + clip(self.charge_gain * lacking, -USED * self.discharge_limit, USED * self.charge_limit)
        is_needed = both(can_run, either(power > self.start_power, driving > self.discharge_limit))
        starts = both(negate(self.engine_wanted), either(is_needed, must_run))
        has_run = self.time > self.started_at + self.least_run_time
        is_spare = both(has_run, power < self.stop_power, driving <= USED * self.discharge_limit)
        self.switch(self.engine_wanted, True, when=starts)
        self.switch(self.started_at, self.time, when=starts)
        stops = both(self.engine_wanted, either(is_spare, must_stop), negate(must_run))
        self.switch(self.engine_wanted, False, when=stops)
        self.require(
            self.stop_power < self.start_power,
            "stop_power = {} W: it must be below start_power, which is {} W.",
            self.stop_power,
            self.start_power,
        )
        return maximum(power, 0)

    def _throttle_for(self, speed: Scalar, torque: Scalar) -> Scalar:
        known = self.engine
        speeds = [known.idle_speed, maximum(known.peak_speed, 1.01 * known.idle_speed)]
        torques, friction = [known.idle_torque, known.peak_torque], (known.braking_torque, known.braking_slope)
        return EngineMap(partial(look_up, xs=speeds, ys=torques), *friction, known.idle_speed, UNLIMITED).load_for(
            speed, torque
        )
