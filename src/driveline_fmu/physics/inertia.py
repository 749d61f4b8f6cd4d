"""Inertia reflected through gears."""

import math
from collections.abc import Sequence
from typing import Literal

from driveline_fmu.errors import InputError
from driveline_fmu.symbolic.ops import Scalar


def reflected(inertia: Scalar, ratio: Scalar) -> Scalar:
    """`inertia` as felt by a rod that turns `ratio` times as fast."""
    return inertia / (ratio * ratio)


def side_inertias(rods: Sequence[Scalar], primary_ratio: Scalar, drop_ratio: Scalar) -> tuple[Scalar, Scalar]:
    """Of a four-rod gearbox, at its input and at its output. The selected gear lies between rods 2 and 3."""
    return rods[0] + reflected(rods[1], primary_ratio), rods[3] + reflected(rods[2], 1 / drop_ratio)


def effective_inertia(
    inertias: Sequence[float],
    ratios: Sequence[float],
    *,
    seen_from: int = 1,
    convention: Literal["reduction", "speed_up"] = "reduction",
) -> float:
    """The inertia of a rigidly geared chain of rods, as felt at rod number `seen_from` (the first is 1).

    `ratios[n]` joins `inertias[n]` to the next rod. As a `reduction` it is input speed over output speed, as on a
    data sheet; as a `speed_up` it is the inverse.
    """
    if len(ratios) != len(inertias) - 1:
        raise InputError(f"{len(inertias)} inertias and {len(ratios)} ratios: give one ratio between each two rods.")
    if convention not in ("reduction", "speed_up"):
        raise InputError(f"convention = {convention!r}: it must be 'reduction' or 'speed_up'.")
    if seen_from not in range(1, len(inertias) + 1):
        raise InputError(f"seen_from = {seen_from}: it must be a rod's number, from 1 to {len(inertias)}.")
    for rod, inertia in enumerate(inertias, 1):
        if not 0 <= inertia < math.inf:
            raise InputError(f"The inertia of rod {rod} is {inertia}: it must be finite and at least 0.")
    reductions = [1.0]  # from the first rod to each rod
    for rod, ratio in enumerate(ratios, 1):
        if not 0 < abs(ratio) < math.inf:
            raise InputError(f"The ratio after rod {rod} is {ratio}: it must be finite and not 0.")
        reductions.append(reductions[-1] * (ratio if convention == "reduction" else 1 / ratio))
    viewpoint = reductions[int(seen_from) - 1]
    return math.fsum(reflected(j, reduction / viewpoint) for j, reduction in zip(inertias, reductions, strict=True))
