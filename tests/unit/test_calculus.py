"""Symbolic derivatives against the complex step, which is exact to rounding."""

import cmath

import pytest
from hypothesis import given
from hypothesis import strategies as st

from driveline_fmu.symbolic import ops
from driveline_fmu.symbolic.calculus import changes, gradients, sparse_gradients
from driveline_fmu.symbolic.expression import symbol, tracing
from driveline_fmu.symbolic.graph import Graph
from driveline_fmu.symbolic.interpreter import interpreted

POINT = {"x": 0.7, "y": -1.3, "z": 0.4}
# Each on symbols and on complex numbers. Roots and logarithms are not finite in the branch that is not taken.
OPERATIONS = [
    (lambda a, b: a + b, lambda a, b: a + b),
    (lambda a, b: a - 0.3 * b, lambda a, b: a - 0.3 * b),
    (lambda a, b: ops.sin(a * b), lambda a, b: cmath.sin(a * b)),
    (lambda a, b: a / (2 + ops.cos(b)), lambda a, b: a / (2 + cmath.cos(b))),
    (lambda a, b: ops.where(a > 0.1, b * ops.sqrt(a), b), lambda a, b: b * cmath.sqrt(a) if a.real > 0.1 else b),
    (
        lambda a, b: ops.where(a < 0.1, a, ops.where(b > 0.1, ops.log(b) * ops.sqrt(a), 1.0)),
        lambda a, b: a if a.real < 0.1 else cmath.log(b) * cmath.sqrt(a) if b.real > 0.1 else 1.0,
    ),
]
PROGRAMS = st.lists(st.tuples(st.sampled_from(OPERATIONS), st.integers(0, 5), st.integers(0, 5)), max_size=14)


def results(program, values, form):
    values = list(values)
    for operation, *back in program:
        values.append(operation[form](*(values[-1 - n % len(values)] for n in back)))
    return values[-3:]


def at_the_point(expressions):
    graph, slots = Graph(), {name: n for n, name in enumerate([*POINT, *expressions])}
    memory = [*POINT.values(), *[0.0] * len(expressions)]
    interpreted(graph, graph.add(expressions), slots)(memory)
    return memory[len(POINT) :]


def slopes_along(program, direction):
    moved = (value + 1e-30j * direction.get(name, 0) for name, value in POINT.items())
    return pytest.approx([result.imag * 1e30 for result in results(program, moved, 1)], rel=1e-9, abs=1e-9)


@given(PROGRAMS)
def test_gradients_are_right_through_shared_terms_and_branches(program):
    with tracing():
        rows = gradients(results(program, map(symbol, POINT), 0), POINT)
        for name in POINT:
            found = at_the_point({f"row{n}": row.get(name, 0.0) for n, row in enumerate(rows)})
            assert found == slopes_along(program, {name: 1})


@given(PROGRAMS)
def test_so_is_the_change_in_one_direction(program):
    direction = {"x": 2.0, "z": -0.5}
    with tracing():
        expressions = {f"row{n}": each for n, each in enumerate(results(program, map(symbol, POINT), 0))}
        assert at_the_point(changes(expressions, direction)) == slopes_along(program, direction)


def test_a_chain_in_which_all_depends_on_all_has_few_entries():
    count = 200
    with tracing():
        names, totals = [f"x{n}" for n in range(count)], [0.0]
        for name in names:
            totals.append(totals[-1] + symbol(name))
        rows, sums = sparse_gradients(totals[1:], names, 7)
    assert sum(map(len, (*rows, *sums.values()))) < 15 * count
    values = dict.fromkeys(names, 1.0)
    for name, row in sums.items():
        values[name] = sum(slope * values[other] for other, slope in row.items())
    assert [sum(slope * values[name] for name, slope in row.items()) for row in rows] == list(range(1, count + 1))
