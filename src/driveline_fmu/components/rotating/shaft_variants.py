"""Shafts that are more than a spring and a damper. No transmission line can stand for one, so its ends share an FMU."""

from functools import cache
from itertools import pairwise
from math import pi
from typing import Any, ClassVar

from driveline_fmu.components.rotating.shaft import Shaft
from driveline_fmu.modelling.component import made_class
from driveline_fmu.modelling.declaration import ANY_SIZE, choice, count, group, output, parameter, state
from driveline_fmu.modelling.mechanical import ELASTICALLY, SPEED_TOLERANCE, nominal_strain, strain_tolerance
from driveline_fmu.modelling.statements import UNCHECKED
from driveline_fmu.modelling.table import axis, table
from driveline_fmu.symbolic.ops import TINY, Scalar, clip, either, fabs, maximum, sign, sqrt, where

MOST_ELEMENTS = 200
# Shear modulus in Pa and density in kg/m3.
MATERIALS = {"steel": (80e9, 7850.0), "aluminium": (26e9, 2700.0), "titanium": (44e9, 4430.0)}


def _limit(unit: str, description: str) -> Any:
    return table(unit, 0, f"{description}; 0 for no limit", axis("speed", "rad/s"), at_least=0, usual=ANY_SIZE)


class RatedShaft(Shaft):
    """A shaft or a coupling as its data sheet has it, with a loss factor and the limits that `response` checks."""

    loss_factor = parameter("1", 0, "Imaginary over real stiffness: relative damping over 2 pi", at_least=0, at_most=2)
    loss_frequency = parameter("Hz", 0, "At which a viscous damper stands in for the loss factor in time", at_least=0)
    diameter = parameter("m", 0, "Outer diameter of the section whose stress counts", at_least=0)
    bore = parameter("m", 0, "Inner diameter", at_least=0)
    max_vibratory_torque = _limit("N.m", "Greatest amplitude of the torque")
    max_vibratory_stress = _limit("Pa", "Greatest amplitude of the shear stress")
    max_heat_flow = _limit("W", "Greatest rate at which vibration may heat it")

    def viscous_damping(self, stiffness: Scalar) -> Scalar:
        """With no frequency, the loss is right where the bodies at its two ends swing against each other."""
        self._check_section()
        between_ends = sqrt(stiffness / self.inertia_along(self.a.speed - self.b.speed))
        rate = where(self.loss_frequency > 0, 2 * pi * self.loss_frequency, between_ends)
        return self.damping + where(self.loss_factor > 0, self.loss_factor * stiffness / maximum(rate, TINY), 0)

    def _check_section(self) -> None:
        self.require(
            either(self.diameter == 0, self.bore < self.diameter),
            "bore = {} m: it must be below diameter, which is {} m.",
            self.bore,
            self.diameter,
        )
        self.require(
            either(self.diameter > 0, self.max_vibratory_stress.peak == 0),
            "max_vibratory_stress = {} Pa, but there is no diameter from which to work a stress out. Give one.",
            self.max_vibratory_stress.peak,
        )


class LooseShaft(RatedShaft):
    """A shaft with backlash at its first end."""

    backlash = parameter("rad", 0, "Total free play", at_least=0)

    flank = output("Integer", "1 on the drive flank, -1 on the coast flank, 0 within the backlash")

    def equations(self) -> None:
        self.torque = self._chain(self.stiffness, [self.a.speed, self.b.speed], [self.twist])

    def _chain(self, stiffness: Scalar, speeds: list[Scalar], twists: list[Scalar]) -> Scalar:
        """Like springs in a row between the `speeds`, which together have `stiffness`. Gives their mean torque."""
        pieces, springs, torques, heat = len(twists), [], [], 0.0
        rate, damping = maximum(pieces * stiffness, TINY), pieces * self.viscous_damping(stiffness)
        for number, ((one, other), twist) in enumerate(zip(pairwise(speeds), twists, strict=True)):
            twisting, play = one - other, self.backlash / 2 if number == 0 else 0.0
            spring, viscous = rate * (twist - clip(twist, -play, play)), damping * twisting
            # Flanks that part do not pull, and those that meet do so with no jump in torque.
            viscous = where(play > 0, clip(viscous, -fabs(spring), fabs(spring)), viscous)
            self.add_torque(-(spring + viscous), twisting, work="stored")
            self.store(spring**2 / rate / 2)
            heat += viscous * twisting
            springs.append(spring)
            torques.append(spring + viscous)

            self.in_step(twisting, ELASTICALLY)
            self.start(twist, where(stiffness > 0, self.initial_torque / rate, 0) + sign(self.initial_torque) * play)
            swing_time = sqrt(self.inertia_along(twisting) / rate)
            least = strain_tolerance(swing_time * SPEED_TOLERANCE, self.largest_twist, rate, swing_time)
            self.der(twist, twisting, absolute=least + 2e-7 * self.largest_twist, relative=0)
            self.nominal(twist, nominal_strain(rate))
        # Where the damper cancels the spring, the motion shows nothing of how the heat builds up.
        scale = rate * self.largest_twist**2
        self.accumulate(self.energy.dissipated, heat, absolute=where(self.backlash > 0, 2e-7 * scale + 1e-9, UNCHECKED))
        self.initial(self.initial_torque, sum(springs) / pieces)
        self.reinit(self.largest_twist, maximum(self.largest_twist, fabs(springs[0]) / rate))
        self._find_impacts(twists[0], speeds[0] - speeds[1], rate)
        return sum(torques) / pieces

    def _find_impacts(self, twist: Scalar, twisting: Scalar, stiffness: Scalar) -> None:
        """A solver step ends where the flanks meet or part, as the torque has a corner there."""
        play, contact_time = self.backlash / 2, sqrt(self.inertia_along(twisting) / stiffness)
        flank = where(fabs(twist) > play, sign(twist), 0)
        self.start(self.flank, flank)
        self.reinit(self.flank, flank)
        to_edge = where(self.flank == 0, play - fabs(twist), self.flank * twist - play)
        self.watch(to_edge, where(play > 0, 1e-5 * fabs(twisting) * contact_time + 1e-7 * play, UNCHECKED))


class Tube(LooseShaft):
    """A round shaft from its dimensions and material, with its own inertia."""

    also_given_by: ClassVar = {
        "stiffness": ("length", "diameter", "bore", "material", "shear_modulus"),
        "shear_modulus": ("material",),
        "density": ("material",),
    }

    length = parameter("m", 0, "Length", above=0)
    diameter = parameter("m", 0, "Outer diameter", above=0)
    material = choice(*MATERIALS, description="Material")
    shear_modulus = parameter("Pa", 0, "If above 0, replaces that of the material", at_least=0)
    density = parameter("kg/m3", 0, "If above 0, replaces that of the material", at_least=0)
    elements = count(1, "Number of pieces that carry its inertia; 0 leaves the inertia out")

    shear_stress = output("Pa", "Stress at the surface under the mean torque")

    element: Any
    node: Any

    def equations(self) -> None:
        modulus, density = self.shear_modulus, self.density
        for name, usual in MATERIALS.items():
            modulus = where(self.material == name, where(self.shear_modulus > 0, modulus, usual[0]), modulus)
            density = where(self.material == name, where(self.density > 0, density, usual[1]), density)
        polar_moment = pi / 32 * (self.diameter**4 - self.bore**4)
        speeds = [self.a.speed, *(node.speed for node in self.node), self.b.speed]
        twists = [element.twist for element in self.element]
        self.torque = self._chain(modulus * polar_moment / self.length, speeds, twists)
        self.twist, self.shear_stress = sum(twists), self.torque * self.diameter / 2 / polar_moment

        built = int(self.variables()["elements"].default)
        for one, other in pairwise(speeds) if built else ():
            # A consistent mass matrix: the speed runs straight along each piece.
            for speed in (one, other, one + other):
                self.add_body(density * polar_moment * self.length / built / 6, speed)
        self._check(built)

    def _check(self, built: int) -> None:
        self.require(
            self.stiffness == 0,
            "stiffness = {} N.m/rad, but its dimensions give it one too. Leave it out, or set it to 0.",
            self.stiffness,
        )
        self.require(
            self.elements == built,
            f"elements = {{}}, but the shaft was built with {built}. Change it in the system file.",
            self.elements,
        )


@cache
def tube(elements: int) -> type[Tube]:
    members = {
        "elements": count(elements, Tube.elements.description),
        "element": [group(twist=state("rad", "Twist of this piece", nominal=1e-3))] * max(elements, 1),
        "node": [group(speed=state("rad/s", "Speed at the far end of the piece of this number"))] * (elements - 1),
    }
    made: type[Tube] = made_class(Tube.__name__, Tube, members | {"__doc__": Tube.__doc__}, tube, elements)
    return made
