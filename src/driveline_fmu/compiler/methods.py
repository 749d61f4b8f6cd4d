"""One step of a method of low order, worked out on symbols into a single kernel."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

from driveline_fmu.modelling.statements import Values
from driveline_fmu.symbolic.calculus import Substitution, changes, gradients, names_in
from driveline_fmu.symbolic.expression import symbol
from driveline_fmu.symbolic.ops import Scalar
from driveline_fmu.symbolic.sparse import Factors


@dataclass(frozen=True)
class TrialStep:
    change: Values
    error: Values
    error_order: int
    response: Callable[[Values], Values]  # of the states within this step, to a change in their rates


def _sum(*terms: tuple[Scalar, Values]) -> Values:
    return {name: sum(weight * vector[name] for weight, vector in terms) for name in terms[0][1]}


def _rates_after(rates: Values, change: Values) -> Values:
    found: Values = Substitution({name: symbol(name) + value for name, value in change.items()})(rates)
    return found


def heun(rates: Values, h: Scalar, checked: Collection[str] = ()) -> TrialStep:
    """Explicit and of second order, with Euler's method as the error estimate."""
    later = _rates_after(rates, _sum((h, rates)))
    change, error = _sum((h / 2, _sum((1, rates), (1, later)))), _sum((h / 2, _sum((1, later), (-1, rates))))
    return TrialStep(change, error, 2, lambda push: dict.fromkeys(push, 0))


def rodas3(rates: Values, h: Scalar, checked: Collection[str] = ()) -> TrialStep:
    """Linearly implicit, L-stable and of third order (Sandu and others, 1997), with a second-order error estimate.

    The error is known for the states that feed back and for those in `checked`.
    """
    per_h, feeding_back = 1 / h, names_in(*rates.values())
    solved = {name: rate for name, rate in rates.items() if name in feeding_back or name in checked}
    # No pivoting: damping and stiffness only add to the pivots, and a step that meets a bad one is refused.
    matrix = {}
    for name, slopes in zip(solved, gradients(solved.values(), solved), strict=True):
        matrix[name] = {other: -slope for other, slope in slopes.items()} | {name: 2 * per_h - slopes.get(name, 0.0)}
    solve = Factors(matrix).solve
    k1 = solve(solved)
    k2 = solve(_sum((1, solved), (4 * per_h, k1)))
    lag = _sum((per_h, _sum((1, k1), (-1, k2))))
    predicted = _sum((2, k1))
    third = _rates_after(rates, predicted)
    k3 = solve(_sum((1, lag), (1, third)))
    corrected = _sum((1, predicted), (1, k3))
    fourth = _rates_after(rates, corrected)
    k4 = solve(_sum((1, lag), (1, fourth), (-8 / 3 * per_h, k3)))
    change = _sum((1, corrected), (1, k4))
    # For a state that no rate depends on, such as an energy, the four stages add up to this much shorter sum.
    integrals = {name: rate for name, rate in rates.items() if name not in feeding_back}
    linear = changes(integrals, _sum((5, k1), (-1, k2), (-1, k3), (3, k4)))
    for name, rate in integrals.items():
        change[name] = h / 6 * (4 * rate - third[name] + 3 * fourth[name] + linear[name])
    return TrialStep(change, k4, 3, solve)
