"""`loads`: ASTM's counts, time and revolutions at each level, and damage."""

from math import exp, pi

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.trains import inertia, shaft, write
from typer.testing import CliRunner

from driveline_fmu import InputError, loads, run, sweep
from driveline_fmu.cli import app
from driveline_fmu.studies.loads.counting import at_levels, rainflow_of, round_edges

ASTM = [-2, 1, -3, 5, -1, 3, -4, 4, -2]


def log_of(path, **columns):
    pd.DataFrame(columns).to_csv(path, index=False)
    return path


def test_the_counts_are_those_of_astm_e1049(tmp_path):
    log = log_of(tmp_path / "log.csv", time=range(9), load=ASTM)
    command = ["loads", str(log), "--signal", "load", "--slope", "3", "--strength", "2", "--out", str(tmp_path)]
    for _ in range(2):
        assert CliRunner().invoke(app, command, catch_exceptions=False).exit_code == 0
    table, expected = pd.read_csv(tmp_path / "rainflow.csv"), {3: 0.5, 4: 1.5, 6: 0.5, 8: 1, 9: 0.5}
    assert list(table) == ["signal", "range", "mean", "count"]
    assert table.groupby("range")["count"].sum().to_dict() == expected
    assert list(table["mean"]) == [-0.5, -1, 1, 1, 0.5, 0, 1]
    assert pd.read_csv(tmp_path / "rainflow-matrix.csv")["count"].sum() == 4
    damage = sum(count * (size / 2) ** 3 for size, count in expected.items()) / 1e6
    assert pd.read_csv(tmp_path / "damage.csv").damage[0] == pytest.approx(damage)


@given(st.lists(st.integers(-9, 9), min_size=2, max_size=40))
def test_cycles_and_levels_account_for_the_whole_record(numbers):
    values = np.array(numbers, float)
    cycles = rainflow_of(values)
    assert 2 * cycles.counts @ cycles.ranges == abs(np.diff(values)).sum()
    assert cycles.ranges.max(initial=0) == np.ptp(values)
    edges = round_edges(values.min(), values.max(), 64)
    time = at_levels(values, edges, np.ones(len(values) - 1))
    assert time.sum() == pytest.approx(len(values) - 1)
    mean = time @ (edges[1:] + edges[:-1]) / 2 / time.sum()
    assert mean == pytest.approx(np.trapezoid(values) / time.sum(), abs=0.51 * (edges[1] - edges[0]))


def test_a_ramp_spends_equal_time_and_revolutions_at_each_level(tmp_path):
    columns = {"time": [0, 60], "torque [kN.m]": [0, 0.6], "n [rpm]": [1200, 1200]}
    found = loads(log_of(tmp_path / "ramp.csv", **columns), signals="torque", reference="n", slope=6).spectra["torque"]
    assert (found.unit, found.levels[0], found.time, found.revolutions) == ("N.m", 5, *map(pytest.approx, (1, 20)))
    assert (found.cubic_mean, found.equivalent_level) == pytest.approx((600 / 4 ** (1 / 3), 600 / 7 ** (1 / 6)))


@pytest.fixture(scope="module")
def ringing(tmp_path_factory):
    """Let go with 100 N.m in it, it rings at 200 rad/s with 1 % of damping."""
    parts = {"one": inertia(0.2, initial_speed=50), "other": inertia(0.2)}
    parts["s"] = shaft("one.b", "other.a", 4000, loss_factor=0.02, initial_torque=100)
    return write(tmp_path_factory.mktemp("ring") / "ring.toml", **parts)


def ringing_damage(loss):
    """Half cycles that shrink by a fixed factor, for the slope 5 and a strength of 50 N.m."""
    kept = exp(-pi * loss / 2)
    return 0.5 * (100 * (1 + kept) / 50) ** 5 / (1 - kept**5) / 1e6


@pytest.mark.parametrize(
    ("interval", "native"), [(0.25, False), *(pytest.param(n, True, marks=pytest.mark.tools) for n in (1e-4, 0.25))]
)
def test_a_ringing_shafts_damage_does_not_depend_on_the_rows(ringing, interval, native):
    found = loads(ringing, signals="s.torque", slope=5, strength="50 N.m", interval=interval, native=native)
    spectrum = found.spectra["s.torque"]
    assert spectrum.damage == pytest.approx(ringing_damage(0.02), rel=0.02)
    assert spectrum.revolutions.sum() == pytest.approx(50 / (2 * pi), rel=0.01)


@pytest.mark.tools
def test_damage_is_a_metric_of_a_sweep(ringing):
    vary, curve = {"s.loss_factor": [0.02, 0.05]}, {"slope": 5, "strength": 50}
    table = sweep(ringing, vary=vary, rank_by="damage.s.torque", interval=0.25, workers=1, **curve)
    assert table.columns["damage.s.torque"] == pytest.approx([ringing_damage(0.02), ringing_damage(0.05)], rel=0.02)
    with pytest.raises(InputError, match="Give --slope"):
        sweep(ringing, vary=vary, damage="s.torque")


def test_a_loss_factor_is_matched_in_time_at_the_mode_that_strains_its_shaft(tmp_path):
    """Between the bodies at its own ends, the coupling would swing ten times as fast."""
    parts = {"engine": inertia(2), "hub": inertia(0.01), "load": inertia(1.99), "stiff": shaft("hub.b", "load.a", 1e7)}
    parts["rubber"] = shaft("engine.b", "hub.a", 1e4, loss_factor=0.1, initial_torque=100)
    found = loads(write(tmp_path / "set.toml", **parts), signals="rubber.torque", stop_time=0.3)
    ranges = np.sort(found.spectra["rubber.torque"].cycles.ranges)[::-1]
    assert ranges[5] / ranges[3] == pytest.approx(exp(-pi * 0.1), rel=2e-3)


@pytest.mark.tools
def test_rows_a_cycle_apart_are_refused(ringing, tmp_path):
    """Undamped, they drift through both peaks, and look like one slow swing."""
    run(ringing, overrides={"s.loss_factor": 0}, interval=0.033, stop_time=0.7, out=tmp_path)
    with pytest.raises(InputError, match=r"miss the peaks of s\.torque"):
        loads(tmp_path, signals="s.torque")


@pytest.mark.tools
def test_a_folder_is_counted_as_far_as_its_rows_allow(ringing, tmp_path):
    run(ringing, interval=5e-4, out=tmp_path)
    found = loads(tmp_path, signals="s.torque", slope=5, strength="0.05 kN.m")
    assert (found.warnings, found.spectra["s.torque"].unit) == ([], "N.m")
    assert found.spectra["s.torque"].damage == pytest.approx(ringing_damage(0.02), rel=0.02)
    run(ringing, interval=0.00355, out=tmp_path)  # the row at 14.2 ms has -93.1 N.m, and the trough -96.9
    assert "by 2 % of its range" in loads(tmp_path, signals="s.torque").warnings[0]
    (tmp_path / "summary.json").write_text('{"format": 1}')
    run_down = np.exp(-np.arange(30) / 9)
    log_of(tmp_path / "results.csv", time=np.arange(30), **{"s.torque": run_down})
    assert "cycles may be missing" in loads(tmp_path, signals="s.torque").warnings[0]


def test_a_folder_of_coarse_rows_gets_a_warning(tmp_path):
    time = np.arange(200) * 0.01
    log_of(tmp_path / "results.csv", time=time, **{"shaft.torque": np.sin(2 * pi * 23 * time)})
    assert "miss its peaks" in loads(tmp_path, signals="shaft.torque").warnings[0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"signals": "lod"}, "'load'"),
        ({"slope": 0}, "from 1 to 30"),
        ({"strength": 5}, "Give --slope"),
        ({"slope": 5, "strength": -1}, "above 0"),
        ({"reference": "speed"}, "no column 'speed'"),
    ],
)
def test_bad_input_is_named_and_writes_nothing(tmp_path, arguments, message):
    log = log_of(tmp_path / "log.csv", time=range(9), load=ASTM)
    with pytest.raises(InputError, match=message):
        loads(log, **{"signals": "load", "out": tmp_path / "out"} | arguments)
    assert not (tmp_path / "out").exists()
