from driveline_fmu.components.control.hybrid import Hybrid
from driveline_fmu.components.control.motor_controller import UNLIMITED
from driveline_fmu.modelling.component import Example
from driveline_fmu.modelling.declaration import internal, output, parameter, signal, state
from driveline_fmu.symbolic.ops import both, clip, either, maximum, negate, where

FIRING = 0.8  # share of idle speed from which the fuel is on
IN_STEP = 5.0  # rad/s of slip, below which the clutch is taken to hold
DROPPING = 0.85  # share of least_speed at which the engine is let go
CLUTCH_LAG = 0.03  # s
BITE = 1.1  # times idle speed, from which the clutch takes hold when the engine moves the car off
MOTORS_SHARE = 0.8  # of the demand, that the motor must have if it is to drive alone
CRANKING_TIME = 2.0  # s, after which an engine that still stands has no starter


class ParallelHybridController(Hybrid):
    """Runs a hybrid whose engine joins the motor's shaft through a disconnect clutch, which also starts it."""

    example = Example({}, {"motor_speed": [(0.0, 200.0)], "throttle": [(0.0, 0.1), (0.05, 0.6)]})

    least_speed = parameter("rad/s", 120, "Motor speed from which the engine can be started", above=0)
    starting_torque = parameter("N.m", 80, "Torque with which the clutch drags the engine up to speed", above=0)
    clutch_torque = parameter("N.m", 400, "Torque that the clutch carries when it is closed", above=0)
    motor_torque = parameter("N.m", UNLIMITED, "The motor's highest torque", above=0)

    engine_speed = signal("rad/s", "The engine's speed", keeps_initial=True)

    disconnect = output("1", "For the engine's clutch; 1 is open")
    starter = output("1", "For the engine's starter, which cranks it if the motor or the battery is too weak to")
    passed_torque = output("N.m", "Torque that the clutch is reckoned to put on the motor's shaft")

    coupled = internal("The engine has come up to speed, and the clutch may close")
    launching = internal("The engine moves the car off on the slipping clutch, as the motor cannot")
    clamping = state("1", "Share of the clutch's torque that is applied; below 0 it stands clear")

    def equations(self) -> None:
        speed, slip = self.motor_speed, self.engine_speed - self.motor_speed
        is_fast, is_slow, launching = speed > self.least_speed, speed < DROPPING * self.least_speed, self.launching
        falls_short = self.motor_torque < MOTORS_SHARE * self.throttle * self._driving_torque()
        is_weak = either(self.discharge_limit < self.starting_torque * self.least_speed, falls_short)
        needs_starter = both(is_weak, either(is_slow, negate(either(is_fast, self.coupled))))
        self.switch(launching, both(self.throttle > 0, where(launching, negate(is_fast), needs_starter)))
        must_run = either(launching, both(falls_short, is_fast))
        power = self._engine_power(can_run=is_fast, must_stop=is_slow, must_run=must_run)
        runs = self.engine_wanted
        self.switch(self.coupled, both(runs, negate(launching), either(self.coupled, slip > -IN_STEP)))
        feeding = clip((self.engine_speed - BITE * self.engine.idle_speed) / self.least_speed, 0, 1) ** 2
        slipping = where(launching, feeding, self.starting_torque / self.clutch_torque)
        aim = where(self.coupled, 1.05, where(runs, slipping, -0.05))
        self.start(self.clamping, -0.05)
        self.der(self.clamping, clip((aim - self.clamping) / CLUTCH_LAG, -10, 2), absolute=1e-4)
        self.disconnect = 1 - clip(self.clamping, 0, 1)

        is_turning = self.engine_speed > FIRING * self.engine.idle_speed
        self.ignition = where(both(runs, either(is_turning, launching)), 1, 0)
        self.starter = where(both(launching, negate(is_turning)), 1, 0)
        carried = (1 - self.disconnect) * self.clutch_torque
        torque = clip(power / maximum(speed, self.least_speed), 0, 0.8 * carried)
        torque = where(self.coupled, torque, where(launching, self.throttle * self.max_torque, 0))
        self.engine_throttle = where(runs, self._throttle_for(self.engine_speed, torque), 0)
        # Going by the slip itself would feed the ringing of the engine's damper.
        is_dragged = both(runs, negate(either(self.coupled, launching)))
        self.passed_torque = where(is_dragged, -carried, clip(self.engine_torque, -carried, carried))
        self.torque_request = self._blend(self._driving_torque()) - self.passed_torque
        self.warn(
            both(launching, runs, negate(is_turning), self.time > self.started_at + CRANKING_TIME),
            "the motor, or the battery at a charge of {}, is too weak to start the engine, and no starter has. Under"
            " [signals], give the engine's starter this controller's.",
            self.charge,
        )
