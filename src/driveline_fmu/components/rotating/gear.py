from typing import Any, ClassVar

from driveline_fmu.modelling.component import Example
from driveline_fmu.modelling.declaration import count, output, parameter
from driveline_fmu.modelling.flange import light_flange
from driveline_fmu.modelling.housing import housing
from driveline_fmu.modelling.mechanical import Mechanical
from driveline_fmu.symbolic.ops import Scalar, both, either, fabs, maximum, sign, where


def _wheel() -> Any:
    teeth = count(0, "Number of teeth; 0 if unknown. Those of both gears set the size of the ratio", at_least=0)
    return light_flange("this gear", teeth=teeth)


class Gear(Mechanical):
    """A rigid gear stage with no backlash, whose losses can hold it at rest."""

    example = Example(
        {"ratio": 3.0, "efficiency": 0.9, "a.inertia": 0.01, "b.inertia": 0.1},
        {"a.torque": [(0.0, 10.0), (0.05, 6.0)], "b.torque": [(0.0, -20.0)]},
    )
    also_given_by: ClassVar = {"ratio": ("a.teeth", "b.teeth"), "backdrive_efficiency": ("efficiency",)}

    a = _wheel()
    b = _wheel()
    housing = housing()
    ratio = parameter("1", 1, "Speed of a over that of b", nonzero=True)
    efficiency = parameter("1", 1, "Share of the power that passes from a to b", above=0, at_most=1)
    backdrive_efficiency = parameter("1", 0, "The same from b to a; 0 for efficiency", at_least=0, at_most=1)
    drag_torque = parameter("N.m", 0, "Dry friction at a, whatever the load", at_least=0)
    initial_speed = parameter("rad/s", 0, "Speed of a at the start")

    torque = output("N.m", "Torque that the teeth put on b")
    loss_power = output("W", "Rate at which the losses make heat")

    def equations(self) -> None:
        a, b, ratio = self.a, self.b, self._ratio()
        backdrive = where(self.backdrive_efficiency > 0, self.backdrive_efficiency, self.efficiency)

        def lost(way: int, side: int) -> Scalar:
            return 1 / self.efficiency - 1 if way == side else 1 - backdrive

        self.add_body(a.inertia, a.speed)
        self.add_body(b.inertia, b.speed)
        turning = a.speed - self.housing.speed
        mesh = self.add_gear(turning - ratio * (b.speed - self.housing.speed))
        losses = self.add_friction("losses", turning, self.drag_torque, grows_with=(mesh, lost))
        self.torque, self.loss_power = ratio * mesh, losses.power
        self.start(a.speed, self.initial_speed)

    def _ratio(self) -> Scalar:
        counted, of_teeth = both(self.a.teeth > 0, self.b.teeth > 0), self.b.teeth / maximum(self.a.teeth, 1)
        size = fabs(self.ratio)
        self.require(
            where(counted, either(size == 1, fabs(size - of_teeth) < 1e-3 * of_teeth), True),
            "ratio = {}, but the numbers of teeth make it {}. Give only one of the two.",
            self.ratio,
            of_teeth,
        )
        return where(counted, sign(self.ratio) * of_teeth, self.ratio)
