"""Magic Formula tyres under combined slip, and the loads that they carry."""

from dataclasses import dataclass
from math import pi

from driveline_fmu.symbolic.ops import TINY, Scalar, atan, clip, fabs, hypot, maximum, sin, where

MOST_STEERING = pi / 3  # that a maneuver may ask for, at the road wheels
GRAVITY = 9.80665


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


def combined_forces(
    along: MagicFormula, across: MagicFormula, slips: tuple[Scalar, Scalar], grip: Scalar
) -> tuple[Scalar, Scalar]:
    """Forces per unit of load, by the similarity method. `grip` scales the peaks and leaves the stiffnesses."""
    x, y = along.normalised(slips[0]), across.normalised(slips[1])
    total = maximum(hypot(x, y), TINY)
    utilisation, share = total / maximum(grip, TINY), grip / total
    # Most runs go straight but for rounding, and skip the lateral formula.
    return along.force(utilisation) * share * x, where(fabs(y) < 1e-9, 0, across.force(utilisation) * share * y)


def load_factor(load: Scalar, static_load: Scalar, sensitivity: Scalar) -> Scalar:
    """How a tyre's friction coefficient falls as it is pressed harder."""
    return maximum(1 - sensitivity * (load / static_load - 1), 0)


def shared_load(total: Scalar, first: Scalar) -> tuple[Scalar, Scalar]:
    """A load split in two, neither of which can pull on the road."""
    held = clip(first, 0, total)
    return held, total - held
