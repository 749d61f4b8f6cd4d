"""Odd power series, as the coefficients of x, x^3, x^5 and so on."""

from collections.abc import Sequence
from functools import reduce
from math import factorial

from driveline_fmu.symbolic.ops import Scalar

Series = Sequence[Scalar]
TERMS = 6
ATAN: Series = [(-1) ** n / (2 * n + 1) for n in range(TERMS)]
SIN: Series = [(-1) ** n / factorial(2 * n + 1) for n in range(TERMS)]


def composed(outer: Series, inner: Series) -> Series:
    """The series of outer(inner(x))."""
    square = _product(inner, inner)
    found: Series = [0.0] * TERMS
    for coefficient in reversed(outer):
        found = [coefficient, *_product(found, square)[:-1]]
    return _product(found, inner)


def over_argument(series: Series, square: Scalar) -> Scalar:
    """Its sum over x, from the square of x."""
    return reduce(lambda total, coefficient: total * square + coefficient, reversed(series))


def _product(one: Series, other: Series) -> Series:
    return [sum(one[k] * other[n - k] for k in range(n + 1)) for n in range(TERMS)]
