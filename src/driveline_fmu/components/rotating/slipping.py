"""What the parts share whose two sides can turn at any two speeds."""

from driveline_fmu.modelling.declaration import output, parameter
from driveline_fmu.modelling.flange import light_flange
from driveline_fmu.modelling.mechanical import AT_REST, Mechanical


class Slipping(Mechanical):
    a = light_flange("the driving side")
    b = light_flange("the driven side")
    initial_speed = parameter("rad/s", 0, "Speed of a at the start")
    initial_slip = parameter("rad/s", 0, "Slip at the start")

    slip = output("rad/s", "Speed of a less that of b")
    locked = output("Boolean", "The two sides are held together")

    def add_sides(self) -> None:
        """In a system, a side whose initial speed follows from no other starts at rest."""
        self.coordinate(self.slip, self.a.speed - self.b.speed)
        self.start(self.a.speed, self.initial_speed)
        self.start(self.slip, self.initial_slip)
        for side in (self.a, self.b):
            self.add_body(side.inertia, side.speed)
            self.in_step(side.speed, AT_REST)
