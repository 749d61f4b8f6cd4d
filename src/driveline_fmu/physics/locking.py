"""How much of the carrier's torque a Salisbury differential's clutches can carry."""

from collections.abc import Iterable
from math import acos, atan2, inf, pi
from typing import Literal, NamedTuple, get_args

from driveline_fmu.errors import InputError, suggest
from driveline_fmu.symbolic.ops import Scalar, clip, sin, tan

Law = Literal["gpl_cosine", "gpl_cotangent", "physical"]

GPL_FRACTION_PER_CLUTCH = 0.05
FACES_PER_CLUTCH = 2
PLATE_FRICTION, FRICTION_RADIUS, RAMP_RADIUS = 0.1, 0.05, 0.04  # the physical law's defaults; radii in m


class LockingSetup(NamedTuple):
    ramp: float  # rad
    clutches: int
    fraction: float  # 0.25 is 25 %


def gpl_cosine(ramp: Scalar, clutches: Scalar) -> Scalar:
    return _by_cosine(ramp, _gpl_gain(clutches))


def gpl_cotangent(ramp: Scalar, clutches: Scalar) -> Scalar:
    return _by_cotangent(ramp, _gpl_gain(clutches))


def physical(ramp: Scalar, clutches: Scalar, friction: Scalar, radius_ratio: Scalar) -> Scalar:
    """`radius_ratio` is the plates' friction radius over the radius at which the cross pins meet the ramps."""
    return _by_cotangent(ramp, _plate_gain(clutches, friction, radius_ratio))


def torsen(bias_ratio: Scalar, share: Scalar) -> Scalar:
    """The fraction at which the side that the gears give `share` has `bias_ratio` times its usual odds of torque."""
    return 2 * (bias_ratio * share / (bias_ratio * share + 1 - share) - share)


def locking_table(
    ramps: Iterable[float],
    clutches: Iterable[int],
    *,
    law: Law = "gpl_cosine",
    plate_friction: float = PLATE_FRICTION,
    friction_radius: float = FRICTION_RADIUS,
    ramp_radius: float = RAMP_RADIUS,
) -> list[LockingSetup]:
    """The locking fraction of every ramp angle (in radians) with the first clutch count, then with the next."""
    angles = list(ramps)
    for ramp in angles:
        if not 0 < ramp <= pi / 2 + 1e-14:  # 90 degrees can come out of a unit conversion one bit too large
            raise InputError(
                f"ramp = {ramp} rad: it must be above 0 and at most 1.5708 rad (90 deg). Angles are in radians."
            )
    fraction = _by_cosine if law == "gpl_cosine" else _by_cotangent
    gains = _gains(clutches, law, plate_friction, friction_radius, ramp_radius)
    return [LockingSetup(float(r), count, float(fraction(float(r), gain))) for count, gain in gains for r in angles]


def setups_for_locking(
    fraction: float,
    clutches: Iterable[int] = range(1, 7),
    *,
    law: Law = "gpl_cosine",
    plate_friction: float = PLATE_FRICTION,
    friction_radius: float = FRICTION_RADIUS,
    ramp_radius: float = RAMP_RADIUS,
) -> list[LockingSetup]:
    """For each clutch count that can reach `fraction`, the largest ramp angle that does."""
    if not 0 <= fraction <= 1:
        raise InputError(f"fraction = {fraction}: it must be from 0 to 1. Give 25 % as 0.25.")
    setups = []
    for count, gain in _gains(clutches, law, plate_friction, friction_radius, ramp_radius):
        if fraction == 0:
            ramp = pi / 2
        else:
            ramp = acos(min(fraction / gain, 1)) if law == "gpl_cosine" else atan2(gain, fraction)
        if ramp > 1e-7:  # anything less is rounding, at a fraction that only a ramp of 0 would give
            setups.append(LockingSetup(ramp, count, float(fraction)))
    return setups


def _gains(
    clutches: Iterable[int], law: Law, plate_friction: float, friction_radius: float, ramp_radius: float
) -> list[tuple[int, float]]:
    """Each clutch count, with the factor on the ramp's cosine or cotangent."""
    if law not in get_args(Law):
        raise InputError(f"law = {law!r} is not a locking law. {suggest(str(law), get_args(Law))}")
    if not 0 <= plate_friction < inf:
        raise InputError(f"plate_friction = {plate_friction}: it must be finite and at least 0.")
    for name, radius in (("friction_radius", friction_radius), ("ramp_radius", ramp_radius)):
        if not 0 < radius < inf:
            raise InputError(f"{name} = {radius} m: it must be finite and above 0.")
    gains = []
    for count in clutches:
        if not (0 <= count < inf and count == int(count)):
            raise InputError(f"clutches = {count}: it must be a whole number, at least 0.")
        plates = _plate_gain(count, plate_friction, friction_radius / ramp_radius)
        gains.append((int(count), float(plates if law == "physical" else _gpl_gain(count))))
    return gains


def _gpl_gain(clutches: Scalar) -> Scalar:
    return (clutches + 1) * GPL_FRACTION_PER_CLUTCH


def _plate_gain(clutches: Scalar, friction: Scalar, radius_ratio: Scalar) -> Scalar:
    return FACES_PER_CLUTCH * clutches * friction * radius_ratio


def _by_cosine(ramp: Scalar, gain: Scalar) -> Scalar:
    # The complement makes a 90 degree ramp give exactly nothing.
    return clip(sin(pi / 2 - ramp) * gain, 0, 1)


def _by_cotangent(ramp: Scalar, gain: Scalar) -> Scalar:
    return clip(tan(pi / 2 - ramp) * gain, 0, 1)
