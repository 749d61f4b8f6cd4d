from driveline_fmu.modelling.component import Example
from driveline_fmu.modelling.declaration import output, parameter
from driveline_fmu.modelling.flange import flange
from driveline_fmu.modelling.mechanical import Mechanical
from driveline_fmu.symbolic.ops import fabs


class Inertia(Mechanical):
    """A rigid rotating body, with drag to the ground: a flywheel, a rotor, a fan or a load."""

    example = Example(
        {"inertia": 0.1, "damping": 0.2, "square_damping": 0.05}, {"a.torque": [(0.0, 10.0), (0.1, -5.0)]}
    )

    a = flange()
    b = flange()
    inertia = parameter("kg.m2", 0.01, "Moment of inertia", at_least=0)
    damping = parameter("N.m.s/rad", 0, "Drag torque over speed", at_least=0)
    square_damping = parameter("N.m.s2/rad2", 0, "Drag torque over speed squared, as of a fan or a pump", at_least=0)
    initial_speed = parameter("rad/s", 0, "Speed at the start")
    initial_angle = parameter("rad", 0, "Angle at the start, which twists no shaft")

    speed = output("rad/s", "Speed of both flanges")

    def equations(self) -> None:
        speed = self.speed
        self.add_body(self.inertia, speed)
        self.add_torque(-(self.damping + self.square_damping * fabs(speed)) * speed, speed, work="heat")
        self.start(speed, self.initial_speed)
        for end in (self.a, self.b):
            self.coordinate(speed, end.speed)
            self.start(end.angle, self.initial_angle)
