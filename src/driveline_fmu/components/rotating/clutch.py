from driveline_fmu.components.rotating.slipping import Slipping
from driveline_fmu.modelling.component import Example
from driveline_fmu.modelling.declaration import output, parameter, signal
from driveline_fmu.modelling.table import axis, table
from driveline_fmu.symbolic.ops import fabs


class Clutch(Slipping):
    """A friction clutch that holds with no creep. With one side on the ground, it is a brake."""

    role = "clutch"
    example = Example(
        {"a.inertia": 0.1, "b.inertia": 0.1, "static_ratio": 1.2, "initial_speed": 50.0, "initial_slip": 50.0},
        {"engagement": [(0.0, 0.0), (0.02, 0.5)], "a.torque": [(0.0, 0.0), (0.1, 110.0), (0.15, 130.0)]},
    )

    max_torque = parameter("N.m", 100, "Torque while it slides, fully engaged", at_least=0)
    static_ratio = parameter("1", 1, "Torque that it holds over torque while it slides", at_least=1)
    slip_curve = table(
        "1", 1, "Factor on the torque, by the size of the slip", axis("slip", "rad/s"), at_least=0, optional=True
    )
    fade_curve = table(
        "1", 1, "Factor on the torque as the plates warm", axis("temperature", "K"), at_least=0, optional=True
    )
    engagement = signal("1", "Share of the full clamping force; 0 is open", at_least=0, at_most=1, keeps_initial=True)
    temperature = signal("K", "Temperature of the plates, for fade_curve", 293.15, keeps_initial=True)

    torque = output("N.m", "Torque passed from a to b")

    def equations(self) -> None:
        self.add_sides()
        clamped = self.engagement * self.max_torque * self.fade_curve(self.temperature)
        sliding, holding = clamped * self.slip_curve(fabs(self.slip)), clamped * self.slip_curve(0) * self.static_ratio
        plates = self.add_friction("plates", self.slip, sliding, holding_limit=holding)
        self.torque, self.locked = plates.torque, plates.holds
        least, _ = self.slip_curve.span()
        self.require(least >= 0, "slip_curve begins at {} rad/s. It holds either way, so give it from 0 up.", least)
