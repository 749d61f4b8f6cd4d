from math import pi

from driveline_fmu.modelling.component import Example
from driveline_fmu.modelling.declaration import ANY_SIZE, count, output, parameter, state
from driveline_fmu.modelling.flange import flange
from driveline_fmu.modelling.mechanical import Mechanical
from driveline_fmu.symbolic.ops import fabs, sin


class Propeller(Mechanical):
    """A load that grows with the square of its speed, and ripples as each blade passes: a propeller, fan or pump."""

    example = Example({"inertia": 0.1, "rated_torque": 50.0, "ripple": 0.1, "initial_speed": 100.0})

    a = flange()
    inertia = parameter("kg.m2", 0.01, "Inertia, with the fluid that turns along", at_least=0, usual=ANY_SIZE)
    rated_speed = parameter("rad/s", 100, "Speed at which it takes rated_torque", above=0)
    rated_torque = parameter("N.m", 0, "Mean torque at rated_speed", at_least=0, usual=ANY_SIZE)
    blades = count(4, "Number of blades, which is the order of the ripple", at_least=1)
    ripple = parameter("1", 0, "Amplitude of the ripple, as a share of the mean torque", at_least=0, at_most=1)
    initial_speed = parameter("rad/s", 0, "Speed at the start")

    torque = output("N.m", "Torque that the fluid takes")

    blade_angle = state("rad", "Angle of the first blade")

    def equations(self) -> None:
        speed = self.a.speed
        self.add_body(self.inertia, speed)
        self.start(speed, self.initial_speed)
        self.periodic(self.blade_angle, speed, 2 * pi / self.blades, when=self.ripple > 0)
        mean = self.rated_torque * speed * fabs(speed) / self.rated_speed**2
        self.torque = mean * (1 + self.ripple * sin(self.blades * self.blade_angle))
        self.add_torque(-self.torque, speed, work="heat")
