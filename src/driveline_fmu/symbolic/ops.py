"""Arithmetic that works alike on floats and on traced symbols, so that a law is written once."""

from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise

from driveline_fmu.symbolic.expression import Scalar as Scalar
from driveline_fmu.symbolic.expression import apply, is_number

TINY = 1e-30  # keeps a denominator off zero without moving any physical value


def _of_one(operation: str, name: str = "") -> Callable[[Scalar], Scalar]:
    def function(x: Scalar) -> Scalar:
        return apply(operation, x)

    function.__qualname__ = name or operation  # for the message about a wrong number of arguments
    return function


sqrt, exp, log, fabs, sin, cos, tan, atan = map(_of_one, ("sqrt", "exp", "log", "fabs", "sin", "cos", "tan", "atan"))
negate, floor = _of_one("not", "negate"), _of_one("floor")


def where(condition: Scalar, then: Scalar, otherwise: Scalar) -> Scalar:
    return apply("select", condition, then, otherwise)


def both(one: Scalar, other: Scalar, *more: Scalar) -> Scalar:
    return both(apply("and", one, other), *more) if more else apply("and", one, other)


def either(one: Scalar, other: Scalar, *more: Scalar) -> Scalar:
    return either(apply("or", one, other), *more) if more else apply("or", one, other)


def atan2(y: Scalar, x: Scalar) -> Scalar:
    return apply("atan2", y, x)


def asin(x: Scalar) -> Scalar:
    return atan2(x, sqrt(1 - x * x))


def acos(x: Scalar) -> Scalar:
    return atan2(sqrt(1 - x * x), x)


def sign(x: Scalar) -> Scalar:
    return where(x > 0, 1.0, where(x < 0, -1.0, 0.0))


def tanh(x: Scalar) -> Scalar:
    return 1 - 2 / (exp(2 * clip(x, -20, 20)) + 1)


def any_of(conditions: Iterable[Scalar]) -> Scalar:
    found: Scalar = False
    for condition in conditions:
        found = either(found, condition)
    return found


def minimum(a: Scalar, b: Scalar) -> Scalar:
    return apply("select", b < a, b, a)


def maximum(a: Scalar, b: Scalar) -> Scalar:
    return apply("select", a < b, b, a)


def clip(x: Scalar, low: Scalar, high: Scalar) -> Scalar:
    return where(x < low, low, where(high < x, high, x))


def hypot(*sides: Scalar) -> Scalar:
    return sqrt(sum(side * side for side in sides))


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


def look_up(x: Scalar, xs: Sequence[Scalar], ys: Sequence[Scalar], *, points: Scalar = None) -> Scalar:
    """Straight between the points of a table whose `xs` rise, and level beyond. Only the first `points` count."""
    if len(xs) != len(ys) or not len(xs):
        raise TypeError(f"a table needs as many values as points, and at least one, but has {len(ys)} for {len(xs)}")
    if any(is_number(x1) and is_number(x0) and x1 <= x0 for x0, x1 in pairwise(xs)):
        raise TypeError(f"the points of a table must rise, but are {', '.join(map(str, xs))}")
    used = [True if points is None else number <= points for number in range(2, len(xs) + 1)]
    slopes = [
        where(counts, (y1 - y0) / maximum(x1 - x0, TINY), 0.0)
        for counts, (x0, x1), (y0, y1) in zip(used, pairwise(xs), pairwise(ys), strict=True)
    ]
    breaks = [xs[0], *(where(counts, at, 1 / TINY) for counts, at in zip(used, xs[1:], strict=True))]
    lines = [y0 + slope * (x - x0) for x0, y0, slope in zip(xs, ys, slopes, strict=False)]
    return piecewise(x, breaks, [ys[0], *lines, ys[-1]])
