import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st

from driveline_fmu.compiler import python_kernels
from driveline_fmu.runtime.sources import load_model
from driveline_fmu.symbolic.expression import symbol, tracing
from driveline_fmu.symbolic.graph import Graph
from driveline_fmu.symbolic.interpreter import Recalculation
from driveline_fmu.symbolic.ops import both, where


@pytest.mark.parametrize("maneuver", ["tip-in", "hill-start"])
def test_an_interpreted_start_is_the_printed_one_to_the_last_bit(monkeypatch, maneuver):
    starts = []
    for most in (1e9, 0):
        monkeypatch.setattr(python_kernels, "INTERPRETED_STARTS", most)
        start = load_model("m3-e30", maneuver).at_start
        starts.append({name: repr(value) for name, value in start.items() if not name.startswith("constant.")})
    assert starts[0] == starts[1]


@given(st.lists(st.dictionaries(st.sampled_from("abc"), st.integers(-2, 2)), min_size=2, max_size=8))
def test_a_recalculation_does_not_depend_on_the_calls_before(calls):
    with tracing():
        graph, (a, b, c) = Graph(), map(symbol, "abc")
        kernel = graph.add({"x": where(both(a > 0, b > 0), a * b, c + 1), "y": b - 3 * c, "z": a * a})
    recalculation = pickle.loads(pickle.dumps(Recalculation(graph, kernel, {"a": 1.0, "b": 2.0})))
    for values in calls:
        a, b, c = ({"a": 1, "b": 2, "c": 0} | values).values()
        assert recalculation(values) == {"x": a * b if a > 0 and b > 0 else c + 1, "y": b - 3 * c, "z": a * a}
