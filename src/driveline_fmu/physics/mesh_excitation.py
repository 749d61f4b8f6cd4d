"""How a pair of gears departs from the ideal as each tooth passes."""

from collections.abc import Sequence
from typing import NamedTuple

from driveline_fmu.symbolic.ops import Scalar, cos, sin, where


class Harmonic(NamedTuple):
    """Of the transmission error."""

    number: Scalar
    amplitude: Scalar


class Excitation(NamedTuple):
    error: Scalar = 0.0  # comes off the penetration
    error_rate: Scalar = 0.0
    stiffening: Scalar = 1.0  # a factor on the stiffness
    stiffening_rate: Scalar = 0.0


def mesh_excitation(
    phase: Scalar, rate: Scalar, errors: Sequence[Harmonic], ripple: Scalar, acts: Scalar
) -> Excitation:
    """At a `phase` that gains 2 pi with each tooth, and grows at `rate`."""
    found = Excitation(
        sum(where(size != 0, size * sin(number * phase), 0) for number, size in errors),
        sum(where(size != 0, size * number * cos(number * phase), 0) for number, size in errors) * rate,
        1 + ripple * sin(phase),
        ripple * cos(phase) * rate,
    )
    return Excitation(*(where(acts, *pair) for pair in zip(found, Excitation(), strict=True)))
