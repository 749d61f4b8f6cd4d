"""The slider-crank. Angles count from top dead centre."""

from dataclasses import dataclass

from driveline_fmu.symbolic.ops import Scalar, cos, sin, sqrt


@dataclass(frozen=True)
class Crank:
    radius: Scalar
    rod_length: Scalar

    def travel(self, angle: Scalar) -> Scalar:
        """Of the piston."""
        return self.radius * (1 - cos(angle)) + self.rod_length - self._upright(angle)

    def lever(self, angle: Scalar) -> Scalar:
        """The piston's speed over the crank's, which is also the torque per unit of force."""
        return self.radius * sin(angle) * (1 + self.radius * cos(angle) / self._upright(angle))

    def _upright(self, angle: Scalar) -> Scalar:
        """The rod's length along the cylinder."""
        return sqrt(self.rod_length**2 - (self.radius * sin(angle)) ** 2)
