from driveline_fmu.components.control.hybrid import Hybrid
from driveline_fmu.modelling.component import Example
from driveline_fmu.modelling.declaration import internal, output, parameter, signal, state
from driveline_fmu.symbolic.ops import both, clip, either, maximum, negate, where

FIRING = 0.8  # share of idle speed from which the fuel is on
IN_STEP = 5.0  # rad/s of slip, below which the clutch is taken to hold
DROPPING = 0.85  # share of least_speed at which the engine is let go
CLUTCH_LAG = 0.03  # s


class ParallelHybridController(Hybrid):
    """Runs a hybrid whose engine joins the motor's shaft through a disconnect clutch, which also starts it."""

    example = Example({}, {"motor_speed": [(0.0, 200.0)], "throttle": [(0.0, 0.1), (0.05, 0.6)]})

    least_speed = parameter("rad/s", 120, "Motor speed from which the engine can be started", above=0)
    starting_torque = parameter("N.m", 80, "Torque with which the clutch drags the engine up to speed", above=0)
    clutch_torque = parameter("N.m", 400, "Torque that the clutch carries when it is closed", above=0)

    engine_speed = signal("rad/s", "The engine's speed", keeps_initial=True)
    relative_ratio = signal("1", "The gearbox's ratio over that of first gear", 1, above=0, keeps_initial=True)

    disconnect = output("1", "For the engine's clutch; 1 is open")
    passed_torque = output("N.m", "Torque that the clutch is reckoned to put on the motor's shaft")

    coupled = internal("The engine has come up to speed, and the clutch may close")
    clamping = state("1", "Share of the clutch's torque that is applied; below 0 it stands clear")

    def equations(self) -> None:
        speed, slip = self.motor_speed, self.engine_speed - self.motor_speed
        power = self._engine_power(can_run=speed > self.least_speed, must_stop=speed < DROPPING * self.least_speed)
        runs = self.engine_wanted
        self.switch(self.coupled, both(runs, either(self.coupled, slip > -IN_STEP)))
        aim = where(self.coupled, 1.05, where(runs, self.starting_torque / self.clutch_torque, -0.05))
        self.start(self.clamping, -0.05)
        self.der(self.clamping, clip((aim - self.clamping) / CLUTCH_LAG, -10, 2), absolute=1e-4)
        self.disconnect = 1 - clip(self.clamping, 0, 1)

        self.ignition = where(both(runs, self.engine_speed > FIRING * self.engine.idle_speed), 1, 0)
        carried = (1 - self.disconnect) * self.clutch_torque
        torque = clip(power / maximum(speed, self.least_speed), 0, 0.8 * carried)
        self.engine_throttle = where(runs, self._throttle_for(self.engine_speed, where(self.coupled, torque, 0)), 0)
        # Going by the slip itself would feed the ringing of the engine's damper.
        is_dragged = both(runs, negate(self.coupled))
        self.passed_torque = where(is_dragged, -carried, clip(self.engine_torque, -carried, carried))
        self.torque_request = self._blend(self._driving_torque(), self.relative_ratio) - self.passed_torque
        self.warn(
            both(self.throttle > 0, self.discharge_limit <= 0, negate(runs), speed < self.least_speed),
            "the battery has no power to give, at a charge of {}, and the engine cannot start until the motor reaches"
            " least_speed. The car has no drive; give the battery a higher initial_charge.",
            self.charge,
        )
