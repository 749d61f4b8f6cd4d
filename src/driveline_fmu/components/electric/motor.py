from functools import reduce
from math import pi

from driveline_fmu.components.electric.motor_losses import CREEP, MotorLosses
from driveline_fmu.modelling.component import Example
from driveline_fmu.modelling.declaration import count, group, output, parameter, signal, state
from driveline_fmu.modelling.flange import flange
from driveline_fmu.modelling.housing import housing
from driveline_fmu.symbolic.ops import TINY, Scalar, any_of, clip, fabs, floor, maximum, minimum, sin, where

UNLIMITED = 1e30
FADE = 0.015  # of max_speed, over which the driving torque falls to 0
RIPPLE_ORDERS = 4


class Motor(MotorLosses):
    """An electric machine with its inverter, which drives and regenerates within limits of torque, power and speed."""

    role = "motor"
    example = Example(
        {"max_torque": 200.0, "max_power": 2e4, "response_time": 0.005, "efficiency": 0.9, "inertia": 0.1},
        {"torque_request": [(0.0, 250.0), (0.1, -100.0)]},
    )

    b = flange()
    housing = housing()
    inertia = parameter("kg.m2", 0.05, "Inertia of the rotor", at_least=0)
    max_torque = parameter("N.m", UNLIMITED, "Greatest torque, either way", at_least=0)
    max_power = parameter("W", UNLIMITED, "Greatest power at the shaft, either way", at_least=0)
    max_speed = parameter("rad/s", UNLIMITED, "Speed at which the driving torque has fallen to 0", above=0)
    response_time = parameter("s", 0, "Lag of the torque behind the request", at_least=0)
    ripple = [
        group(
            order=count(1, "Waves of this torque ripple in a turn of the rotor", at_least=1, at_most=360),
            share=parameter(
                "1", 0, "Its amplitude as a share of the mean torque", at_least=0, at_most=1, optional=True
            ),
            amplitude=parameter("N.m", 0, "Its amplitude beside that, as of cogging", at_least=0, optional=True),
            phase=parameter("rad", 0, "Its phase, as a sine of order times rotor_angle", usual=(0, 2 * pi)),
        )
    ] * RIPPLE_ORDERS
    initial_speed = parameter("rad/s", 0, "Speed at the start")
    torque_request = signal("N.m", "Torque that is asked for; against the motion, it regenerates", keeps_initial=True)
    discharge_limit = signal("W", "Electrical power that it may draw", UNLIMITED, keeps_initial=True)
    charge_limit = signal("W", "Electrical power that it may give back", UNLIMITED, keeps_initial=True)

    speed = output("rad/s", "Speed of the rotor")
    torque = output("N.m", "Torque on the rotor")
    available_torque = output("N.m", "Size of the driving torque that its limits allow at this speed")
    available_braking_torque = output("N.m", "Size of the regenerating torque that they allow")
    electrical_power = output("W", "Power drawn from the supply; negative while it regenerates")
    electrical_energy = output("J", "Energy drawn from the supply since the start, less that given back")

    lagged_request = state("N.m", "The request, within the limits and after the lag")
    rotor_angle = state("rad", "Angle of the rotor in its housing, while there is ripple")

    def equations(self) -> None:
        self.add_body(self.inertia, self.speed)
        self.coordinate(self.speed, self.b.speed)
        self.start(self.speed, self.initial_speed)
        speed, losses = self.speed - self.housing.speed, self.losses()

        way, most = where(speed < 0, -1.0, 1.0), minimum(self.max_torque, self.max_power / maximum(fabs(speed), TINY))
        drawn, given = maximum(self.discharge_limit, 0), maximum(self.charge_limit, 0)
        self.available_torque = where(drawn < UNLIMITED, losses.driving_torque(speed, way, drawn, most), most)
        self.available_braking_torque = where(given < UNLIMITED, losses.braking_torque(speed, -way, given, most), most)

        # At rest a torque neither drives nor brakes. A jump between the two limits would chatter there.
        driving, braking = self.available_torque, self.available_braking_torque
        against = where(fabs(speed) < CREEP, driving + (braking - driving) * fabs(speed) / CREEP, braking)

        def within_limits(torque: Scalar) -> Scalar:
            size = where(torque * speed < 0, against, driving)
            return clip(torque, -size, size)

        demand, lags, lagged = within_limits(self.torque_request), self.response_time > 0, self.lagged_request
        self.start(lagged, demand)
        self.der(lagged, where(lags, (demand - lagged) / maximum(self.response_time, TINY), 0), absolute=1e-4)
        allowed = where(lags, within_limits(lagged), demand)
        mean = allowed * where(allowed * speed > 0, clip((1 - fabs(speed) / self.max_speed) / FADE, 0, 1), 1)
        self.torque = mean + self._ripple(speed, mean)
        self.add_torque(self.torque, speed)

        lost = losses.electrical_power(speed, mean) - mean * speed
        self.electrical_power = self.torque * speed + lost
        self.der(self.electrical_energy, self.electrical_power)
        self.supply(lost)
        self.dissipate(lost)
        self.warn(fabs(speed) > 1.05 * self.max_speed, "the motor is driven past max_speed, to {} rad/s.", speed)

    def _ripple(self, speed: Scalar, mean: Scalar) -> Scalar:
        waves = [(each.share + each.amplitude > 0, each) for each in self.ripple]
        ripples = any_of(acts for acts, _ in waves)
        highest = reduce(maximum, (where(acts, each.order, 1) for acts, each in waves))
        lowest = reduce(minimum, (where(acts, each.order, highest) for acts, each in waves))
        strays = any_of(where(acts, lowest * floor(each.order / lowest + 0.5) != each.order, 0) for acts, each in waves)
        repeats = where(strays, 1, lowest)  # in a turn
        turning = where(ripples, speed, 0)
        self.periodic(self.rotor_angle, turning, 2 * pi / repeats, harmonics=highest / repeats, when=ripples)
        terms = (
            where(acts, (each.share * mean + each.amplitude) * sin(each.order * self.rotor_angle + each.phase), 0)
            for acts, each in waves
        )
        return where(ripples, sum(terms), 0)
