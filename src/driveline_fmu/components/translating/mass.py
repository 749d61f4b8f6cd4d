from driveline_fmu.modelling.component import Example
from driveline_fmu.modelling.declaration import ANY_SIZE, output, parameter
from driveline_fmu.modelling.flange import translating_flange
from driveline_fmu.modelling.mechanical import Mechanical
from driveline_fmu.modelling.table import axis, table
from driveline_fmu.symbolic.ops import fabs


class Mass(Mechanical):
    """A rigid body that moves along a line, with drag and dry friction to the ground: a vehicle, a slide or a load."""

    example = Example(
        {"mass": 2.0, "damping": 5.0, "friction_force": 10.0, "static_ratio": 1.2},
        {"a.force": [(0.0, 11.0), (0.03, 40.0), (0.08, 0.0)]},
    )

    a = translating_flange()
    b = translating_flange()
    mass = parameter("kg", 1, "Mass", at_least=0)
    damping = parameter("N.s/m", 0, "Drag force over speed", at_least=0)
    square_damping = parameter("N.s2/m2", 0, "Drag force over speed squared, as of the air", at_least=0)
    friction_force = parameter("N", 0, "Dry friction while it slides", at_least=0)
    static_ratio = parameter("1", 1, "Force that friction holds over the force while it slides", at_least=1)
    slip_curve = table("1", 1, "Factor on the friction, by the size of the speed", axis("speed", "m/s"), at_least=0)
    initial_speed = parameter("m/s", 0, "Speed at the start")
    initial_position = parameter("m", 0, "Position at the start, which strains no spring", usual=ANY_SIZE)

    speed = output("m/s", "Speed of both flanges")

    def equations(self) -> None:
        speed, dry = self.speed, self.friction_force
        self.add_body(self.mass, speed)
        self.add_torque(-(self.damping + self.square_damping * fabs(speed)) * speed, speed, work="heat")
        holding = dry * self.slip_curve(0) * self.static_ratio
        self.add_friction("friction", speed, dry * self.slip_curve(fabs(speed)), holding_limit=holding)
        least, _ = self.slip_curve.span()
        self.require(least >= 0, "slip_curve begins at {} m/s. It holds either way, so give it from 0 up.", least)
        self.start(speed, self.initial_speed)
        for end in (self.a, self.b):
            self.coordinate(speed, end.speed)
            self.start(end.position, self.initial_position)
