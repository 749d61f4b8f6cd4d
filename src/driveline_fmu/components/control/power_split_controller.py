from driveline_fmu.components.control.hybrid import Hybrid
from driveline_fmu.components.control.motor_controller import UNLIMITED
from driveline_fmu.modelling.component import Example
from driveline_fmu.modelling.declaration import group, output, parameter, signal, state
from driveline_fmu.symbolic.ops import Scalar, both, clip, fabs, maximum, minimum, sign, where

FIRING = 0.8  # share of idle speed from which the fuel is on
SPEED_LAG = 0.3  # s
SLOWEST = 1.0  # rad/s, which stands for an engine at rest
RESERVE = 0.85  # share of the generator's torque that the engine's may take; the rest holds its speed


class PowerSplitController(Hybrid):
    """Runs a hybrid whose engine, generator and motor meet in a planetary set, with no clutch."""

    example = Example({}, {"motor_speed": [(0.0, 400.0)], "throttle": [(0.0, 0.1), (0.05, 0.6)]})

    efficient_torque = parameter("N.m", 110, "Engine torque at which it is run, where its speeds allow", above=0)
    least_speed = parameter("rad/s", 115, "Lowest speed at which the engine is run", above=0)
    most_speed = parameter("rad/s", 540, "Highest speed at which it is run", above=0)
    speed_rise = parameter("rad/s2", 200, "Fastest rise of the engine's speed", above=0)
    speed_fall = parameter("rad/s2", 100, "Fastest fall", above=0)
    speed_gain = parameter("N.m.s/rad", 4, "Torque on the engine per error in its speed", above=0)
    generator = group(
        per_engine=parameter("1", 3.6, "Generator speed over engine speed, with the car at rest", nonzero=True),
        per_motor=parameter("1", -1, "Generator speed over motor speed, with the engine at rest"),
        max_speed=parameter("rad/s", UNLIMITED, "The generator's highest speed", above=0),
    )

    generator_speed = signal("rad/s", "The generator's speed", keeps_initial=True)
    generator_limit = signal("N.m", "Size of the torque that it can hold", UNLIMITED, keeps_initial=True)

    generator_request = output("N.m", "For the generator's torque")

    aimed_speed = state("rad/s", "Speed at which the engine is to turn")

    def equations(self) -> None:
        per_engine, by_the_car = self.generator.per_engine, self.generator.per_motor * self.motor_speed
        # Read at the generator itself, the speed cannot feed the ringing of the engine's damper.
        speed = (self.generator_speed - by_the_car) / per_engine
        power, runs = self._engine_power(), self.engine_wanted

        aim = where(runs, clip(power / self.efficient_torque, self.least_speed, self.most_speed), 0)
        middle, reach = -by_the_car / per_engine, 0.95 * self.generator.max_speed / fabs(per_engine)
        aim = clip(aim, middle - reach, middle + reach)
        rate = clip((aim - self.aimed_speed) / SPEED_LAG, -self.speed_fall, self.speed_rise)
        self.start(self.aimed_speed, speed)
        self.der(self.aimed_speed, rate, absolute=1e-2)
        self.steady(self.aimed_speed, rate=0.0)

        held = RESERVE * self.generator_limit * fabs(per_engine)
        self.ignition = where(both(runs, speed > FIRING * self.engine.idle_speed), 1, 0)
        # What the generator may not take from the engine, the engine must not give.
        taken, correction = self._usable_power() / maximum(speed, SLOWEST), self.speed_gain * (self.aimed_speed - speed)
        torque = minimum(minimum(power / maximum(speed, self.least_speed), held), maximum(taken + correction, 0))
        self.engine_throttle = where(runs, self._throttle_for(speed, torque), 0)
        self.generator_request = -minimum(self.engine_torque - correction, taken) / per_engine
        # The generator's torque reaches the wheels too, and the motor makes up the rest.
        self.torque_request = self._blend(self._driving_torque()) - self.generator.per_motor * self.generator_request

    def _usable_power(self) -> Scalar:
        """What the battery can take, and the least that the pedals ask for at the wheels."""
        slowing = (1 - self.throttle) * self.coast_torque + self.brake * self.full_brake_torque
        driving = maximum(self.throttle * self._driving_torque() - slowing, 0)
        return self.charge_limit + driving * maximum(sign(self.gear) * self.motor_speed, 0)
