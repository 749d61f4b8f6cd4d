from typing import Any

from driveline_fmu.modelling.declaration import internal, output, parameter
from driveline_fmu.modelling.flange import flange
from driveline_fmu.modelling.mechanical import (
    ELASTICALLY,
    SPEED_TOLERANCE,
    Mechanical,
    nominal_strain,
    strain_tolerance,
)
from driveline_fmu.symbolic.ops import TINY, Scalar, fabs, maximum, sqrt, where


class Shaft(Mechanical):
    """A spring and a damper between two flanges. Between two FMUs, a transmission line takes its place."""

    a: Any = flange()
    b: Any = flange()
    stiffness = parameter("N.m/rad", 0, "Torsional stiffness", at_least=0)
    damping = parameter("N.m.s/rad", 0, "Torsional damping", at_least=0)
    initial_torque = parameter("N.m", 0, "Torque in the spring at the start")

    torque = output("N.m", "Torque passed from the first end to the second")
    twist = output("rad", "How far the first end is ahead of the second", nominal=1e-3)
    largest_twist = internal("The size of the twist at its greatest so far")

    def equations(self) -> None:
        twisting, spring = self.a.speed - self.b.speed, self.stiffness * self.twist
        damping = self.viscous_damping(self.stiffness)
        self.torque = spring + damping * twisting
        self.add_torque(-self.torque, twisting, work="stored")
        self.store(spring * self.twist / 2)
        self.dissipate(damping * twisting**2)

        self.in_step(twisting, ELASTICALLY)
        self.initial(self.initial_torque, spring)
        self.start(self.twist, where(self.stiffness > 0, self.initial_torque / maximum(self.stiffness, TINY), 0))
        # An error in twist counts for as much as the speed that it would turn into.
        swing_time = sqrt(self.inertia_along(twisting) / maximum(self.stiffness, TINY))
        self.reinit(self.largest_twist, maximum(self.largest_twist, fabs(self.twist)))
        least = strain_tolerance(swing_time * SPEED_TOLERANCE, self.largest_twist, self.stiffness, swing_time)
        self.der(self.twist, twisting, absolute=least + 4e-7 * self.largest_twist, relative=0)
        self.nominal(self.twist, nominal_strain(self.stiffness))

    def viscous_damping(self, stiffness: Scalar) -> Scalar:
        return self.damping


class ShaftStub(Mechanical):
    """A further flange with no inertia, for a second shaft at a flange that has one already."""

    a: Any = flange()

    def equations(self) -> None:
        """Its flange is rigidly joined to the other."""
