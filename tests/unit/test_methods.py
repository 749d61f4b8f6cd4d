"""The order and stability of the numerical methods."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp

from driveline_fmu.compiler.methods import heun, rodas3
from driveline_fmu.symbolic.calculus import Substitution
from driveline_fmu.symbolic.expression import symbol


def stepper(method, rates, share=1.0):
    x, v, h = map(symbol, "xvh")
    trial = method(dict(zip("xv", rates(x, v), strict=True)), h)
    moved = [symbol(name) + share * (trial.change[name] - (1 - share) * trial.bend[name]) for name in "xv"]
    return lambda state, step: Substitution(dict(zip("xvh", (*state, step), strict=True)))(moved)


@pytest.mark.parametrize(("method", "order"), [(heun, 2), (rodas3, 3)])
def test_order_of_convergence(method, order):
    def van_der_pol(x, v):
        return v, (1 - x * x) * v - x

    exact = solve_ivp(lambda _, y: van_der_pol(*y), (0, 1), [2.0, 0.0], rtol=1e-12, atol=1e-12).y[:, -1]
    step, errors = stepper(method, van_der_pol), []
    for count in (100, 200):
        state = [2.0, 0.0]
        for _ in range(count):
            state = step(state, 1 / count)
        errors.append(np.linalg.norm(state - exact))
    assert np.log2(errors[0] / errors[1]) == pytest.approx(order, abs=0.1)


@pytest.mark.parametrize("method", [heun, rodas3])
def test_values_within_a_step_miss_by_its_cube(method):
    step = stepper(method, lambda x, v: (v, -x), share=0.4)
    errors = [abs(step([0.6, 0.8], h)[0] - 0.6 * np.cos(0.4 * h) - 0.8 * np.sin(0.4 * h)) for h in (0.02, 0.01)]
    assert np.log2(errors[0] / errors[1]) == pytest.approx(3, abs=0.1)


def test_the_implicit_method_settles_a_stiff_spring_in_one_step():
    assert stepper(rodas3, lambda x, v: (1e6 * v, 1e6 * (1 - x) - 1e7 * v))([0.0, 0.0], 1.0) == pytest.approx(
        [1, 0], abs=1e-4
    )
