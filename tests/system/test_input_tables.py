"""Tables that feed free inputs."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from driveline_fmu import InputError, run, sweep
from driveline_fmu.components import RevoluteJoint
from driveline_fmu.fmi.export import build_fmu
from driveline_fmu.io.input_curve import InputCurve

ROTOR = 'format = 2\n{top}\n[rotor]\ntype = "RevoluteJoint"\ninertia = 2\n'
# A ramp, and a step between two communication points. The impulse is 0.5 + 1.004 - 0.798.
TABLE = "time,{name}\n0,0\n0.1,10\n0.2004,10\n0.2004,-8.012048192771084\n0.3,-8.012048192771084\n"
FINAL_SPEED = 0.706 / 2


@pytest.fixture
def rotor(tmp_path):
    (tmp_path / "rotor.toml").write_text(ROTOR.format(top=""))
    (tmp_path / "torque.csv").write_text(TABLE.format(name="rotor.a.torque"))
    return tmp_path / "rotor.toml", tmp_path / "torque.csv"


@pytest.mark.parametrize("native", [False, True])
def test_a_torque_gives_its_impulse_until_the_table_ends(rotor, native):
    results = run(rotor[0], input=rotor[1], native=native).results
    assert results["time"][-1] == 0.3
    assert results["rotor.a.speed"][-1] == pytest.approx(FINAL_SPEED, rel=1e-6)
    assert np.interp(0.05, results["time"], results["rotor.a.speed"]) == pytest.approx(0.0625, rel=1e-6)


def test_a_file_names_its_table_and_its_package_plays_that_or_another(rotor, tmp_path):
    rotor[0].write_text(ROTOR.format(top='input = "torque.csv"'))
    run(rotor[0], out=tmp_path / "out")
    package = tmp_path / "out" / "rotor.ssp"
    assert run(package).results["rotor.a.speed"][-1] == pytest.approx(FINAL_SPEED, rel=1e-6)
    (tmp_path / "other.csv").write_text("t [ms];Moment [kN.m]\n0;0,5\n300;0,5\n")
    other = run(package, input=tmp_path / "other.csv", columns={"rotor.a.torque": "Moment"})
    assert other.results["rotor.a.speed"][-1] == pytest.approx(75)


def test_a_single_fmu_takes_its_own_names(tmp_path):
    (tmp_path / "joint.fmu").write_bytes(build_fmu(RevoluteJoint, {"inertia": 2}))
    (tmp_path / "torque.csv").write_text(TABLE.format(name="a.torque"))
    results = run(tmp_path / "joint.fmu", input=tmp_path / "torque.csv").results
    speed = next(name for name in results.names if name.endswith("a.speed"))
    assert results[speed][-1] == pytest.approx(FINAL_SPEED, rel=1e-6)


def test_a_sweep_plays_the_table_and_does_not_resume_with_another(rotor, tmp_path):
    package = tmp_path / "out" / "rotor.ssp"
    run(rotor[0], stop_time=0.3, out=package.parent)
    asked = {"vary": {"rotor.inertia": [1, 2]}, "input": rotor[1], "workers": 1, "out": tmp_path / "sweep"}
    assert sweep(package, **asked).columns["final.rotor.a.speed"] == pytest.approx([0.706, 0.353], rel=1e-6)
    rotor[1].write_text("time,rotor.a.torque\n0,10\n0.3,10\n")
    assert sweep(package, **asked).columns["final.rotor.a.speed"] == pytest.approx([3, 1.5], rel=1e-6)


def test_a_table_that_feeds_nothing_or_a_second_source_is_refused(rotor):
    with pytest.raises(InputError, match=r"rotor\.a\.torque would have no effect.*torque\.csv"):
        run(rotor[0], input=rotor[1], overrides={"rotor.a.torque": 1})
    rotor[0].write_text(ROTOR.format(top='signals = {"rotor.a.torque" = "rotor.a.speed"}'))
    with pytest.raises(InputError, match=r"rotor\.a\.torque has two sources"):
        run(rotor[0], input=rotor[1])
    rotor[1].write_text(TABLE.format(name="rotor.b.torqe"))
    with pytest.raises(InputError, match=r"no column is named after a free input.*rotor\.b\.torque"):
        run(rotor[0], input=rotor[1])


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 20), st.floats(-5, 5)), min_size=2, max_size=8), st.integers(1, 30))
def test_held_values_keep_the_integral(rows, steps):
    times, values = zip(*sorted(rows, key=lambda row: row[0]), strict=True)
    area = np.trapezoid([values[0], *values, values[-1]], [-1, *times, 21])
    held = [InputCurve(times, values).held(*step) for step in pairwise(np.linspace(-1, 21, steps + 1))]
    assert np.mean(held) * 22 == pytest.approx(area, abs=1e-6)


@pytest.mark.tools
def test_a_table_of_half_a_million_rows_fits_into_the_package(rotor):
    rows = "".join(f"{row / 997},{row / 997}\n" for row in range(500_000))
    rotor[1].write_text(f"time,rotor.a.torque\n{rows}")
    assert run(rotor[0], input=rotor[1], stop_time=0.2).results["rotor.a.speed"][-1] == pytest.approx(0.01)


@pytest.mark.parametrize("columns", [{"time": [0, 1], "rotor.a.torque": [0, 1]}, np.zeros((2, 2))])
def test_columns_in_place_of_a_file_are_refused_with_a_remedy(rotor, columns):
    with pytest.raises(InputError, match="it must be the name of a file"):
        run(rotor[0], input=columns)
