"""Arithmetic that works alike on floats and on traced symbols, so that a law is written once."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

from driveline_fmu.physics.expression import Scalar as Scalar
from driveline_fmu.physics.expression import apply

TINY = 1e-30  # keeps a denominator off zero without moving any physical value


def _lifted(operation: str) -> Callable[..., Scalar]:
    return partial(apply, operation)


sqrt, exp, log, fabs = map(_lifted, ("sqrt", "exp", "log", "fabs"))
sin, cos, tan, atan, atan2 = map(_lifted, ("sin", "cos", "tan", "atan", "atan2"))
both, either, negate, where = map(_lifted, ("and", "or", "not", "select"))


def sign(x: Scalar) -> Scalar:
    return where(x > 0, 1.0, where(x < 0, -1.0, 0.0))


def any_of(conditions: Iterable[Scalar]) -> Scalar:
    found: Scalar = False
    for condition in conditions:
        found = either(found, condition)
    return found


def minimum(a: Scalar, b: Scalar) -> Scalar:
    return where(b < a, b, a)


def maximum(a: Scalar, b: Scalar) -> Scalar:
    return where(a < b, b, a)


def clip(x: Scalar, low: Scalar, high: Scalar) -> Scalar:
    return where(x < low, low, where(high < x, high, x))


def hypot(*sides: Scalar) -> Scalar:
    square = sum(side * side for side in sides)
    return where(square == 0, 0.0, sqrt(square))  # the root's own slope at zero would spoil a derivative


def smooth_step(x: Scalar, x0: Scalar, h0: Scalar, x1: Scalar, h1: Scalar) -> Scalar:
    """Adams' STEP: a cubic from `h0` at `x0` to `h1` at `x1`, level outside."""
    u = (x - x0) / maximum(x1 - x0, TINY)
    return where(x >= x1, h1, where(x <= x0, h0, h0 + (h1 - h0) * u * u * (3 - 2 * u)))


def piecewise(x: Scalar, breaks: Sequence[Scalar], pieces: Sequence[Scalar]) -> Scalar:
    """`pieces[i]` where `breaks[i - 1] <= x < breaks[i]`, found by bisection."""
    if not breaks:
        return pieces[0]
    middle = len(breaks) // 2
    below = piecewise(x, breaks[:middle], pieces[: middle + 1])
    return where(x < breaks[middle], below, piecewise(x, breaks[middle + 1 :], pieces[middle + 1 :]))


def pick(index: Scalar, items: Sequence[Scalar], first: int = 1) -> Scalar:
    """The item with a whole-numbered `index`, counted from `first`."""
    return piecewise(index, [first + n + 0.5 for n in range(len(items) - 1)], items)
