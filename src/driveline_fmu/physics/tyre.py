"""Magic Formula tyres under combined slip, and the loads that they carry."""

from dataclasses import dataclass
from math import pi

from driveline_fmu.physics.odd_series import ATAN, SIN, Series, composed, over_argument
from driveline_fmu.symbolic.ops import TINY, Scalar, atan, clip, fabs, maximum, sin, sqrt, where

MOST_STEERING = pi / 3  # that a maneuver may ask for, at the road wheels
GRAVITY = 9.80665
SMALL_SQUARE = 0.025  # of the formula's argument, up to which its series is right to eight digits


@dataclass(frozen=True)
class MagicFormula:
    shape: Scalar  # C
    peak: Scalar  # D, per unit of load
    curvature: Scalar  # E
    stiffness: Scalar  # BCD, per unit of load

    def normalised(self, slip: Scalar) -> Scalar:
        """The slip in units of that at which a linear tyre would reach the peak."""
        return slip * (self.stiffness / self.peak)

    def force(self, normalised_slip: Scalar) -> Scalar:
        x = normalised_slip / self.shape
        return self.peak * sin(self.shape * atan(x - self.curvature * (x - atan(x))))

    def force_per_slip(self, square: Scalar) -> Scalar:
        """From the square of the normalised slip. Everyday driving stays on the series, which is much the quicker."""
        slip, x_squared = sqrt(square), square / self.shape**2
        is_small = x_squared < SMALL_SQUARE / maximum(1, fabs(self.curvature))
        return where(is_small, over_argument(self._series(), x_squared), self.force(slip) / slip)

    def _series(self) -> Series:
        curved = [1.0, *(self.curvature * term for term in ATAN[1:])]
        angle = [self.shape * term for term in composed(ATAN, curved)]
        return [self.peak / self.shape * term for term in composed(SIN, angle)]


def combined_forces(
    along: MagicFormula, across: MagicFormula, slips: tuple[Scalar, Scalar], grip: Scalar
) -> tuple[Scalar, Scalar]:
    """Forces per unit of load, by the similarity method. `grip` scales the peaks and leaves the stiffnesses."""
    x, y = along.normalised(slips[0]), across.normalised(slips[1])
    square = (x * x + y * y + TINY) / maximum(grip * grip, TINY * TINY)
    # Most runs go straight but for rounding, and skip the lateral formula.
    return along.force_per_slip(square) * x, where(fabs(y) < 1e-9, 0, across.force_per_slip(square) * y)


def load_factor(load: Scalar, static_load: Scalar, sensitivity: Scalar) -> Scalar:
    """How a tyre's friction coefficient falls as it is pressed harder."""
    return maximum(1 - sensitivity * (load / static_load - 1), 0)


def shared_load(total: Scalar, first: Scalar) -> tuple[Scalar, Scalar]:
    """A load split in two, neither of which can pull on the road."""
    held = clip(first, 0, total)
    return held, total - held
