"""The ATAN backlash law: a dead zone whose corners are rounded by a sharpness factor."""

from dataclasses import dataclass
from math import pi
from typing import Any

from driveline_fmu.symbolic.ops import TINY, Scalar, atan, clip, fabs, maximum, minimum, smooth_step, where

SHARPEST = 1e15  # beyond this the corner is narrower than a float can tell, and its square overflows
SERIES_BELOW = 1e-2  # the closed forms cancel to nothing as their argument nears zero


@dataclass(frozen=True)
class Backlash:
    stiffness: Scalar
    half_gap: Scalar
    sharpness: Scalar

    def elastic_torque(self, x: Scalar) -> Scalar:
        near, far = x - self.half_gap, x + self.half_gap
        return self.stiffness * (x + (near * atan(self.sharpness * near) - far * atan(self.sharpness * far)) / pi)

    def local_stiffness(self, x: Scalar) -> Scalar:
        near, far = self.sharpness * (x - self.half_gap), self.sharpness * (x + self.half_gap)
        return self.stiffness * (1 + (_slope(near) - _slope(far)) / pi)

    def damping_torque(self, x: Scalar, rate: Scalar, damping_time: Scalar, limited: Scalar) -> Scalar:
        """If `limited`, it never exceeds the elastic torque, so separating teeth do not pull."""
        viscous = damping_time * self.local_stiffness(x) * rate
        limit = fabs(self.elastic_torque(x))
        return where(limited, clip(viscous, -limit, limit), viscous)

    def energy(self, x: Scalar) -> Scalar:
        area = sum(weight * u * u * _area(self.sharpness * u) for weight, u in self._corners(x))
        return self.stiffness * (x * x / 2 + area / pi)

    def energy_per_sharpness(self, x: Scalar) -> Scalar:
        """The derivative of `energy` by the sharpness."""
        slope = sum(weight * u * u * u * _area_slope(self.sharpness * u) for weight, u in self._corners(x))
        return self.stiffness * slope / pi

    def _corners(self, x: Scalar) -> list[tuple[int, Scalar]]:
        return [(1, x - self.half_gap), (-1, x + self.half_gap), (2, self.half_gap)]


def declared_backlash(mesh: Any, base_radius: Scalar) -> Backlash:
    """From a mesh's parameters, of which those along the line of action replace those about the axis."""
    return Backlash(
        stiffness=where(mesh.linear_stiffness > 0, mesh.linear_stiffness * base_radius**2, mesh.stiffness),
        half_gap=where(mesh.backlash_length > 0, mesh.backlash_length / base_radius, mesh.backlash) / 2,
        sharpness=minimum(mesh.sharpness, SHARPEST),
    )


def ramped_sharpness(time: Scalar, sharpness: Scalar, smoothing_time: Scalar) -> tuple[Scalar, Scalar]:
    """The sharpness at `time` after the start, and its rate."""
    duration = maximum(smoothing_time, TINY)
    u = clip(time / duration, 0, 1)
    return smooth_step(time, 0, 0, smoothing_time, sharpness), 6 * sharpness * u * (1 - u) / duration


def _slope(z: Scalar) -> Scalar:
    return atan(z) + z / (1 + z * z)


def _area(z: Scalar) -> Scalar:
    small, square = fabs(z) < SERIES_BELOW, z * z
    safe = where(small, 1, z)
    closed = ((1 + 1 / (safe * safe)) * atan(z) - 1 / safe) / 2
    return where(small, z * (1 / 3 - square * (1 / 15 - square / 35)), closed)


def _area_slope(z: Scalar) -> Scalar:
    small, square = fabs(z) < SERIES_BELOW, z * z
    return where(small, 1 / 3 - square * (1 / 5 - square / 7), (z - atan(z)) / where(small, 1, square * z))
