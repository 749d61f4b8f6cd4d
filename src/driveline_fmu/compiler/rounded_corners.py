"""Steps up to a law's rounded corner, through it and away, as where teeth meet.

Error control alone finds such a corner only by refusing one step after another.
"""

from driveline_fmu.compiler.stepping import SHORTEST, Problem
from driveline_fmu.symbolic.calculus import changes
from driveline_fmu.symbolic.expression import is_number
from driveline_fmu.symbolic.ops import Scalar, both, maximum, minimum, sqrt, where

NEARING, LEAVING = 0.75, 3.0  # of the distance to the corner, that a step may travel
LEFT_BEHIND = 30.0  # roundings from the corner
UNLIMITED = 1e30


def longest_step(problem: Problem, wish: Scalar) -> Scalar:
    """`wish` is the step that error control would take."""
    rates, longest = problem.rates | {"time": 1.0}, UNLIMITED
    for (distance, overshoot), rounding in zip(problem.indicators, problem.roundings, strict=False):
        if is_number(rounding, 0):
            continue
        rate = changes({"": distance}, rates)[""]
        acceleration = changes({"": rate}, rates)[""]
        width = maximum(rounding, problem.looseness * overshoot / 2)
        travel = maximum(NEARING * distance, width)
        # The acceleration counts only for a corner that is near anyway, since in a stiff contact it is mostly noise.
        square = rate * rate - 2 * acceleration * travel
        nearing = where(both(travel < -2 * wish * rate, square > 0), 2 * travel / (sqrt(square) - rate), UNLIMITED)
        is_leaving = both(rate > 0, distance < LEFT_BEHIND * rounding)
        leaving = where(is_leaving, (LEAVING * distance + 2 * width) / rate, UNLIMITED)
        longest = minimum(longest, where(rate < 0, nearing, leaving))
    return maximum(longest, SHORTEST)
