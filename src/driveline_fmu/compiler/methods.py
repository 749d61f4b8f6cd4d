"""One step of a numerical method, worked out on symbols."""

from collections.abc import Callable
from dataclasses import dataclass

import casadi

from driveline_fmu.compiler.model import Symbols, Values, names_in
from driveline_fmu.physics.ops import Scalar


@dataclass(frozen=True)
class TrialStep:
    change: Values
    error: Values
    error_order: int
    response: Callable[[Values], Values]  # of the states within this step, to a change in their rates


def _sum(*terms: tuple[Scalar, Values]) -> Values:
    return {name: sum(weight * vector[name] for weight, vector in terms) for name in terms[0][1]}


def _rates_after(rates: Values, change: Values, symbols: Symbols) -> Values:
    return symbols.apply(rates, {name: symbols[name] + change[name] for name in rates})


def heun(rates: Values, h: Scalar, symbols: Symbols) -> TrialStep:
    """Explicit and of second order, with Euler's method as the error estimate."""
    later = _rates_after(rates, _sum((h, rates)), symbols)
    change, error = _sum((h / 2, _sum((1, rates), (1, later)))), _sum((h / 2, _sum((1, later), (-1, rates))))
    return TrialStep(change, error, 2, lambda push: dict.fromkeys(push, 0))


def rodas3(rates: Values, h: Scalar, symbols: Symbols) -> TrialStep:
    """Linearly implicit, L-stable and of third order (Sandu and others, 1997), with a second-order error estimate."""
    per_h = 1 / h
    feeding_back = names_in(*rates.values())
    names = sorted(rates, key=lambda name: name not in feeding_back)
    # Forward differentiation keeps each branch's derivative inside that branch.
    jacobian = casadi.jacobian(
        casadi.vertcat(*(casadi.SX(rates[name]) for name in names)),
        casadi.vertcat(*(symbols[name] for name in names)),
        {"allow_reverse": False},
    )
    solve = _factorise(names, jacobian, 2 * per_h)
    k1 = solve(rates)
    k2 = solve(_sum((1, rates), (4 * per_h, k1)))
    lag = _sum((per_h, _sum((1, k1), (-1, k2))))
    predicted = _sum((2, k1))
    third = _rates_after(rates, predicted, symbols)
    k3 = solve(_sum((1, third), (1, lag)))
    corrected = _sum((1, predicted), (1, k3))
    fourth = _rates_after(rates, corrected, symbols)
    k4 = solve(_sum((1, fourth), (1, lag), (-8 / 3 * per_h, k3)))
    # For a state that no rate depends on, such as an energy, the four stages add up to this much shorter sum.
    moved = _sum((5, k1), (-1, k2), (-1, k3), (3, k4))
    linear = casadi.densify(jacobian @ casadi.vertcat(*(casadi.SX(moved[name]) for name in names)))
    integrals = {
        name: h / 6 * (4 * rates[name] - third[name] + 3 * fourth[name] + linear[row])
        for row, name in enumerate(names)
        if name not in feeding_back
    }
    return TrialStep(_sum((1, corrected), (1, k4)) | integrals, k4, 3, solve)


def _factorise(names: list[str], jacobian: Scalar, diagonal: Scalar) -> Callable[[Values], Values]:
    """A solver for `(diagonal - Jacobian) x = b`, by elimination that skips the structural zeros.

    It does not pivot. Damping and stiffness only add to the pivots, and a step that meets a bad one is refused.
    """
    size = range(len(names))
    rows = [[casadi.densify(diagonal * (i == j) - jacobian[i, j]) for j in size] for i in size]
    inverse_pivots = []
    for k in size:
        inverse_pivots.append(1 / rows[k][k])
        for i in size[k + 1 :]:
            rows[i][k] = rows[i][k] * inverse_pivots[k]
            for j in size[k + 1 :]:
                rows[i][j] = rows[i][j] - rows[i][k] * rows[k][j]

    def solve(right_side: Values) -> Values:
        x = [right_side[name] for name in names]
        for i in size:
            x[i] = x[i] - sum(rows[i][j] * x[j] for j in size[:i])
        for i in reversed(size):
            x[i] = (x[i] - sum(rows[i][j] * x[j] for j in size[i + 1 :])) * inverse_pivots[i]
        return dict(zip(names, x, strict=True))

    return solve
