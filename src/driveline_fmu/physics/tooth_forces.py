"""Forces on the two gears of a mesh, from standard gear geometry. docs/reference/conventions.md has the signs."""

from math import pi
from typing import Any, NamedTuple

from driveline_fmu.symbolic.ops import Scalar, atan, atan2, cos, fabs, maximum, sin, sqrt, tan, where


class ToothForce(NamedTuple):
    tangential: Scalar
    radial: Scalar
    axial: Scalar


ForcePair = tuple[ToothForce, ToothForce]


def driver_helix(kind: Any, helix_angle: Scalar, lead_angle: Scalar) -> Scalar:
    """The helix or spiral angle that the driving gear really has. `kind` compares with the names of the kinds."""
    return where(kind == "spur", 0, where(kind == "worm", pi / 2 - lead_angle, helix_angle))


def pitch_radius(normal_module: Scalar, teeth: Scalar, helix_angle: Scalar) -> Scalar:
    return normal_module * teeth / (2 * cos(helix_angle))


def transverse_pressure_angle(pressure_angle: Scalar, helix_angle: Scalar) -> Scalar:
    return atan(tan(pressure_angle) / cos(helix_angle))


def base_radius(radius: Scalar, pressure_angle: Scalar, helix_angle: Scalar) -> Scalar:
    return radius * cos(transverse_pressure_angle(pressure_angle, helix_angle))


def working_pressure_angle(pressure_angle: Scalar, helix_angle: Scalar, spread: Scalar) -> Scalar:
    """In the transverse plane, with the centres `spread` times their nominal distance apart."""
    cosine = cos(transverse_pressure_angle(pressure_angle, helix_angle)) / spread
    return atan2(sqrt(maximum(1 - cosine * cosine, 0)), cosine)


def cylindrical_forces(
    torque: Scalar, radius: Scalar, pressure_angle: Scalar, helix_angle: Scalar, hand: Scalar, spread: Scalar = 1
) -> ForcePair:
    """Spur, helical and rack teeth. `hand` is +1 for a left-hand driver and -1 for a right-hand one."""
    along_line_of_action = torque / base_radius(radius, pressure_angle, helix_angle)
    working = working_pressure_angle(pressure_angle, helix_angle, spread)
    base_helix_tangent = tan(helix_angle) * cos(transverse_pressure_angle(pressure_angle, helix_angle))
    tangential = along_line_of_action * cos(working)
    radial = fabs(along_line_of_action) * sin(working)
    axial = along_line_of_action * (hand * base_helix_tangent)
    return ToothForce(tangential, radial, axial), ToothForce(tangential, radial, -axial)


def bevel_forces(
    torque: Scalar,
    radii: tuple[Scalar, Scalar],
    spirals: tuple[Scalar, Scalar],
    pressure_tangent: Scalar,
    shaft_angle: Scalar,
    hand: Scalar,
) -> ForcePair:
    """Bevel and hypoid teeth, at the mean radii. A hypoid's two spiral angles differ."""
    driver_cone = atan2(sin(shaft_angle), radii[1] / radii[0] + cos(shaft_angle))
    across_tooth = torque / (radii[0] * cos(spirals[0]))  # common to both gears
    separating = fabs(across_tooth) * pressure_tangent

    def on_gear(spiral: Scalar, cone: Scalar, own_hand: Scalar) -> ToothForce:
        along_cone = across_tooth * (own_hand * sin(spiral))  # positive on the concave flank
        return ToothForce(
            tangential=across_tooth * cos(spiral),
            radial=separating * cos(cone) - along_cone * sin(cone),
            axial=separating * sin(cone) + along_cone * cos(cone),
        )

    return on_gear(spirals[0], driver_cone, hand), on_gear(spirals[1], shaft_angle - driver_cone, -hand)


def worm_normal_force(torque: Scalar, radius: Scalar, pressure_angle: Scalar, lead_angle: Scalar) -> Scalar:
    """The flank force that would take `torque` from the worm if there were no friction."""
    return torque / (radius * cos(pressure_angle) * sin(lead_angle))


def worm_forces(
    normal: Scalar, friction: Scalar, pressure_angle: Scalar, lead_angle: Scalar, hand: Scalar
) -> ForcePair:
    """`friction` is the force along the thread, positive while the worm turns forward."""
    on_worm = normal * (cos(pressure_angle) * sin(lead_angle)) + friction * cos(lead_angle)
    on_wheel = normal * (cos(pressure_angle) * cos(lead_angle)) - friction * sin(lead_angle)
    radial = fabs(normal) * sin(pressure_angle)
    return ToothForce(on_worm, radial, hand * on_wheel), ToothForce(on_wheel, radial, -hand * on_worm)
