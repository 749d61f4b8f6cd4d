"""Takes the communication step's error out of a fit. Lash is told by timing, so even a step's delay shows in it."""

import numpy as np

from driveline_fmu.io.results import Floats
from driveline_fmu.studies.fit.problem import Problem
from driveline_fmu.studies.fit.search import Found
from driveline_fmu.studies.fit.uncertainty import WITHIN_NOISE, Uncertainty
from driveline_fmu.studies.fit.unknowns import DELAY

_MOST_HALVINGS = 3


def refine(problem: Problem, found: Found, uncertainty: Uncertainty, may_halve: bool) -> tuple[Found, Floats]:
    """Halves the problem's step while that moves a value and the log does not speak against it.

    Gives the fit, and the shift that one more halving would cause. The slopes hardly depend on the step, so each
    halving costs two simulations.
    """
    shift = 0 * found.point
    for _ in range(_MOST_HALVINGS if problem.timing.is_even else 0):
        problem.step /= 2
        shift = uncertainty.shift(problem.residuals([found.point], problem.rows)[0] - found.residuals)
        if may_halve and uncertainty.matters(shift).any():
            point = (found.point + shift).clip(problem.low, problem.high)
            residuals = problem.residuals([point], problem.rows)[0]
            if (cost := problem.cost(residuals)) < found.cost + WITHIN_NOISE:
                found, shift = Found(point, residuals, cost, found.settled), shift / 2  # as the next one would be
                if uncertainty.matters(shift).any():
                    continue
                break
        problem.step *= 2
        break
    return found, shift


def step_warnings(problem: Problem, found: Found, uncertainty: Uncertainty, shift: Floats) -> list[str]:
    warnings = []
    for index in np.flatnonzero(uncertainty.matters(shift)).tolist():
        unknown, at = problem.unknowns[index], found.point[index]
        if unknown.parameter.name == DELAY:  # which takes in the step's own delay
            continue
        amount = f"{unknown.value(at + shift[index]) - unknown.value(at):+.2g} {unknown.parameter.unit}"
        warnings.append(
            f"{unknown.parameter.name} depends on the step: at half of {problem.step:g} s it would move by about "
            f"{amount.removesuffix(' 1').strip()}. Try a smaller --step."
        )
    return warnings
