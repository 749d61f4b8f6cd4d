"""Friction with stiction: a spring at rest, which gives way to a law of sliding speed."""

from collections.abc import Sequence
from dataclasses import dataclass

from driveline_fmu.symbolic.ops import Scalar, clip, fabs, hypot, sign, smooth_step, where


@dataclass(frozen=True)
class Stiction:
    peak: Scalar  # the coefficient at `threshold_speed`
    dynamic: Scalar  # the coefficient from `dynamic_speed` on
    holding: Scalar  # the coefficient at rest and at full deformation
    threshold_speed: Scalar
    dynamic_speed: Scalar
    max_deformation: Scalar

    def coefficient(self, speed: Scalar, deformation: Scalar) -> Scalar:
        """Signed like the motion that it resists."""
        moving = _odd_step(speed / self.threshold_speed)
        sticking = (1 - fabs(moving)) * self.spring_coefficient(deformation) + self.peak * moving
        fading = smooth_step(fabs(speed), self.threshold_speed, self.peak, self.dynamic_speed, self.dynamic)
        return where(fabs(speed) < self.threshold_speed, sticking, sign(speed) * fading)

    def spring_coefficient(self, deformation: Scalar) -> Scalar:
        return self.holding * _odd_step(clip(deformation / self.max_deformation, -1, 1))

    def spring_energy(self, deformation: Scalar) -> Scalar:
        """Per unit of normal force."""
        u = clip(deformation / self.max_deformation, -1, 1)
        return self.holding * self.max_deformation * u * u * (6 - u * u) / 8


def _odd_step(u: Scalar) -> Scalar:
    """STEP(u, -1, -1, 1, 1) within those bounds, written so that it mirrors to the last bit."""
    return u * (1.5 - 0.5 * u * u)


def resolve(vector: Sequence[Scalar], axis: Sequence[Scalar]) -> tuple[Scalar, Scalar]:
    """The part of `vector` along `axis`, and the length of the part across it."""
    unit = [part / hypot(*axis) for part in axis]
    along = sum(v * n for v, n in zip(vector, unit, strict=True))
    return along, hypot(*(v - along * n for v, n in zip(vector, unit, strict=True)))


def joint_load(
    axial: Scalar, radial: Scalar, bending: Scalar, friction_arm: Scalar, pin_radius: Scalar, bending_arm: Scalar
) -> Scalar:
    """A revolute joint's friction torque per unit of friction coefficient, preload aside."""
    return friction_arm * fabs(axial) + pin_radius * fabs(radial) + pin_radius / bending_arm * fabs(bending)
