"""The order and stability of the numerical methods."""

from collections import defaultdict

import numpy as np
import pytest
from scipy.integrate import solve_ivp

from driveline_fmu.compiler.methods import heun, rodas3
from driveline_fmu.compiler.stages import Stages
from driveline_fmu.compiler.tableaus import RODAS3, RODAS5P, Tableau
from driveline_fmu.symbolic.calculus import Substitution
from driveline_fmu.symbolic.expression import symbol
from driveline_fmu.symbolic.graph import Graph
from driveline_fmu.symbolic.interpreter import interpreted
from driveline_fmu.symbolic.routine import as_python

NAMES = ("x", "v", "work", "time")


def stepper(method, equations, share=1.0):
    """A function from the states and a step to the states at a `share` of it."""
    h, rates = symbol("h"), dict(zip(NAMES, equations(*map(symbol, NAMES)), strict=False))
    if not isinstance(method, Tableau):
        moved = [symbol(name) + method(rates | {"time": 1.0}, h).change[name] for name in NAMES]
        return lambda state, step: Substitution(dict(zip(NAMES, state, strict=True)) | {"h": step})(moved)
    stages, graph = Stages(rates, (), (), {"time"}), Graph()
    traced = dict(zip(("first_stage", "next_stage"), stages.kernels(h, method.gamma), strict=True))
    traced |= {
        "finish": stages.finished_integrals(h, 1.0),
        "move": stages.within(share) | stages.integrals_within(share),
    }
    slots = defaultdict(lambda: len(slots), {name: n for n, name in enumerate([*NAMES, "h", *stages.slots])})
    space = {name: interpreted(graph, graph.add(kernel), slots) for name, kernel in traced.items()}
    exec("def step(m):\n" + as_python(["first_stage", *stages.routine(method), "finish", "move"], slots), space)

    def step(state, length):
        memory = [*state, length] + [0.0] * len(slots)
        space["step"](memory)
        return memory[: len(NAMES)]

    return step


def van_der_pol(x, v, work, time):
    return v, (1 - x * x) * v - x + time * time, x * v * v


def exact(start, duration):
    solution = solve_ivp(lambda _, y: (*van_der_pol(*y), 1), (0, duration), start, "DOP853", rtol=1e-13, atol=1e-15)
    return solution.y[:, -1]


@pytest.mark.parametrize(
    ("method", "order", "steps"), [(heun, 2, 100), (rodas3, 3, 100), (RODAS3, 3, 100), (RODAS5P, 5, 40)]
)
def test_order_of_convergence(method, order, steps):
    step, start, errors = stepper(method, van_der_pol), [2.0, 0.0, 0.0, 0.0], []
    for count in (steps, 2 * steps):
        state = start
        for _ in range(count):
            state = step(state, 1 / count)
        errors.append(np.abs(state - exact(start, 1)))
    assert np.log2(np.linalg.norm(errors[0][:2]) / np.linalg.norm(errors[1][:2])) == pytest.approx(order, abs=0.2)
    assert np.log2(errors[0][2] / errors[1][2]) > order - 0.2


@pytest.mark.parametrize(("method", "power"), [(RODAS3, 3), (RODAS5P, 5)])
def test_the_order_of_values_within_a_step(method, power):
    step, start = stepper(method, van_der_pol, share=0.4), [1.5, 0.8, 0.0, 0.3]
    errors = [np.abs(step(start, h) - exact(start, 0.4 * h)) for h in (0.02, 0.01)]
    assert np.log2(np.linalg.norm(errors[0][:2]) / np.linalg.norm(errors[1][:2])) == pytest.approx(power, abs=0.2)
    assert np.log2(errors[0][2] / errors[1][2]) > 3.7


@pytest.mark.parametrize("method", [rodas3, RODAS3, RODAS5P])
def test_an_implicit_method_settles_a_stiff_spring_in_one_step(method):
    step = stepper(method, lambda x, v, *_: (1e7 * v, 1e7 * (1 - x) - 1e8 * v, v))
    assert step([0.0] * 4, 1.0)[:2] == pytest.approx([1, 0], abs=1e-4)
