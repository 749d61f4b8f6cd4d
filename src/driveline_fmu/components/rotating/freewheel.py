from driveline_fmu.components.rotating.slipping import Slipping
from driveline_fmu.modelling.component import Example
from driveline_fmu.modelling.declaration import output


class Freewheel(Slipping):
    """A one-way clutch: a drives b, and b can overrun a."""

    example = Example({"a.inertia": 0.1, "b.inertia": 0.2}, {"a.torque": [(0.0, 10.0), (0.05, -5.0), (0.1, 20.0)]})

    torque = output("N.m", "Torque passed from a to b, which is never negative")

    def equations(self) -> None:
        self.add_sides()
        sprags = self.add_one_way("sprags", self.slip)
        self.torque, self.locked = sprags.torque, sprags.holds
        self.require(
            self.initial_slip < 1e-4,
            "initial_slip = {} rad/s, so a would start faster than b, which a freewheel does not allow. Check the"
            " initial speeds on its two sides.",
            self.initial_slip,
        )
