import pytest

from driveline_fmu.compiler import python_kernels
from driveline_fmu.runtime.sources import load_model


@pytest.mark.parametrize("maneuver", ["tip-in", "hill-start"])
def test_an_interpreted_start_is_the_printed_one_to_the_last_bit(monkeypatch, maneuver):
    starts = []
    for most in (1e9, 0):
        monkeypatch.setattr(python_kernels, "INTERPRETED_STARTS", most)
        start = load_model("m3-e30", maneuver).at_start
        starts.append({name: repr(value) for name, value in start.items() if not name.startswith("constant.")})
    assert starts[0] == starts[1]
