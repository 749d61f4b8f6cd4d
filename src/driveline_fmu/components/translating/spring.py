from typing import Any

from driveline_fmu.components.rotating.shaft import ShaftStub
from driveline_fmu.modelling.declaration import ANY_SIZE, internal, output, parameter
from driveline_fmu.modelling.flange import translating_flange
from driveline_fmu.modelling.mechanical import (
    ELASTICALLY,
    SPEED_TOLERANCE,
    Mechanical,
    nominal_strain,
    strain_tolerance,
)
from driveline_fmu.modelling.statements import UNCHECKED
from driveline_fmu.symbolic.ops import TINY, Scalar, clip, fabs, maximum, sign, sqrt, where


class Spring(Mechanical):
    """A spring and a damper along a line. Between two FMUs, a transmission line takes its place."""

    a: Any = translating_flange()
    b: Any = translating_flange()
    stiffness = parameter("N/m", 0, "Stiffness", at_least=0, usual=ANY_SIZE)
    damping = parameter("N.s/m", 0, "Damping", at_least=0)
    initial_force = parameter("N", 0, "Force in the spring at the start")

    force = output("N", "Force with which the first end pushes the second forward")
    compression = output("m", "How far the first end has gained on the second", nominal=1e-3)
    largest_strain = internal("How far the spring has been compressed or stretched at the most")

    def equations(self) -> None:
        self._acts(self.compression, self.damping * (self.a.speed - self.b.speed))
        self.start(self.compression, self._initial_strain())

    def _acts(self, strain: Scalar, viscous: Scalar) -> None:
        closing, spring = self.a.speed - self.b.speed, self.stiffness * strain
        self.force = spring + viscous
        self.add_torque(-self.force, closing, work="stored")
        self.store(spring * strain / 2)
        self.dissipate(viscous * closing)

        self.in_step(closing, ELASTICALLY)
        self.initial(self.initial_force, spring)
        self.reinit(self.largest_strain, maximum(self.largest_strain, fabs(strain)))
        # An error in compression counts for as much as the speed that it would turn into.
        swing_time = self._swing_time()
        least = strain_tolerance(swing_time * SPEED_TOLERANCE, self.largest_strain, self.stiffness, swing_time)
        self.der(self.compression, closing, absolute=least + 2e-7 * self.largest_strain, relative=0)
        self.nominal(self.compression, nominal_strain(self.stiffness))

    def _initial_strain(self) -> Scalar:
        return where(self.stiffness > 0, self.initial_force / maximum(self.stiffness, TINY), 0)

    def _swing_time(self) -> Scalar:
        return sqrt(self.inertia_along(self.a.speed - self.b.speed) / maximum(self.stiffness, TINY))


class LooseSpring(Spring):
    """A spring with a gap. No transmission line can stand for one, so its ends share an FMU."""

    gap = parameter("m", 0, "Total free play", at_least=0, usual=ANY_SIZE)

    flank = output("Integer", "1 while it pushes, -1 while it pulls, 0 within the gap")

    def equations(self) -> None:
        play, closing, travel = self.gap / 2, self.a.speed - self.b.speed, self.compression
        strain, viscous = travel - clip(travel, -play, play), self.damping * closing
        # Faces that part do not pull, and those that meet do so with no jump in force.
        limit = self.stiffness * fabs(strain)
        self._acts(strain, where(play > 0, clip(viscous, -limit, limit), viscous))
        self.start(travel, self._initial_strain() + sign(self.initial_force) * play)
        # Where the damper cancels the spring, the motion shows nothing of how the heat builds up.
        self.tolerate(self.energy.dissipated, 1e-6 * self.stiffness * self.largest_strain**2 + 1e-9, 1e-7)

        flank = where(fabs(travel) > play, sign(travel), 0)
        self.start(self.flank, flank)
        self.reinit(self.flank, flank)
        to_edge = where(self.flank == 0, play - fabs(travel), self.flank * travel - play)
        self.watch(to_edge, where(play > 0, 1e-5 * fabs(closing) * self._swing_time() + 1e-7 * play, UNCHECKED))


class SpringStub(ShaftStub):
    """A further flange with no mass, for a second spring at a flange that has one already."""

    a: Any = translating_flange()
