from math import pi

from driveline_fmu.modelling.component import Example
from driveline_fmu.modelling.declaration import output, parameter, state
from driveline_fmu.modelling.flange import light_flange
from driveline_fmu.modelling.mechanical import Mechanical
from driveline_fmu.modelling.statements import UNCHECKED
from driveline_fmu.symbolic.ops import TINY, cos, fabs, maximum, sin, where

STRIDE = 0.077  # rad of a in one solver step, at a slight bend


class CardanJoint(Mechanical):
    """A universal joint. When it is bent, b runs ahead of a and falls behind it twice in each turn."""

    dead_centres = False
    example = Example({"bend": 0.35, "a.inertia": 0.1, "b.inertia": 0.1, "initial_speed": 50.0})

    a = light_flange("the driving yoke")
    b = light_flange("the driven yoke")
    bend = parameter("rad", 0, "Angle between the two shafts", above=-pi / 2, below=pi / 2)
    phase = parameter("rad", 0, "Angle of the driving yoke when a.angle is 0, from where b is fastest")
    initial_speed = parameter("rad/s", 0, "Speed of a at the start")

    torque = output("N.m", "Torque that the cross puts on b")

    yoke_angle = state("rad", "a.angle plus phase")

    def equations(self) -> None:
        a, b, bend = self.a, self.b, self.bend
        # The more it is bent, the more abruptly b whips ahead.
        self.periodic(self.yoke_angle, a.speed, pi, harmonics=3 / cos(bend), when=bend != 0)
        # The same small error comes back in every turn, and over hundreds of them would shift the phase.
        stride = STRIDE * cos(bend) * maximum(cos(bend) ** 2, 0.4)
        self.limit_step(where(bend != 0, stride / (fabs(a.speed) + TINY), UNCHECKED))
        gain = cos(bend) / (1 - (sin(bend) * cos(self.yoke_angle)) ** 2)
        self.add_body(a.inertia, a.speed)
        self.add_body(b.inertia, b.speed)
        self.torque = self.add_gear(gain * a.speed - b.speed)
        self.start(a.speed, self.initial_speed)
        self.start(self.yoke_angle, self.phase)
