"""`orders` on logs whose amplitudes are known, and on a simulated run-up."""

from math import pi

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from driveline_fmu import InputError, Results, orders, response
from driveline_fmu.cli import app

RPM = pi / 30


def run_up(sizes, *, rate=5000, duration=20, low=1000, high=4000, noise=0.0, seed=0):
    """`sizes` gives each order's complex amplitude from the speed."""
    time = np.arange(duration * rate) / rate
    speed = (low + (high - low) * time / duration) * RPM
    angle, random = (low * RPM + speed) / 2 * time, np.random.default_rng(seed)
    torque = 200 + speed + noise * random.standard_normal(len(time))
    torque += sum((size(speed) * np.exp(1j * order * angle)).real for order, size in sizes.items())
    return {
        "time": time,
        "speed": speed * (1 + 1e-3 * bool(noise) * random.standard_normal(len(time))),
        "torque": torque,
    }


def as_results(columns):
    return Results(list(columns), list(columns.values()).__getitem__)


def resonance(speed):
    return 8 / (1 - (speed / 250) ** 2 + 0.04j)


SIZES = {0.5: lambda speed: 20 + 0 * speed, 2: lambda speed: 2e-3 * speed**2, 7.3: lambda speed: 15j + 0 * speed}


def test_known_amplitudes_are_found_in_a_noisy_log(tmp_path):
    log = run_up(SIZES, noise=4.0)
    written = {"Time [ms]": log["time"] * 1e3, "n [rpm]": log["speed"] / RPM, "Tq [kN.m]": log["torque"] / 1e3}
    pd.DataFrame(written).to_csv(tmp_path / "log.csv", index=False, float_format="%.7g")
    command = ["orders", str(tmp_path / "log.csv"), "--signal", "Tq", "--reference", "n", "--out", str(tmp_path)]
    for _ in range(2):
        assert CliRunner().invoke(app, command, catch_exceptions=False).exit_code == 0
    table = pd.read_csv(tmp_path / "orders.csv")
    assert list(table) == ["speed", "Tq.order_0.5", "Tq.order_2", "Tq.order_7.3", "time"]
    assert table.speed.iloc[[0, -1]].to_numpy() / RPM == pytest.approx([1000, 4000], abs=100)
    for order, size in SIZES.items():
        assert table[f"Tq.order_{order}"].to_numpy() == pytest.approx(abs(size(table.speed.to_numpy())), rel=0.02)


def test_a_sharp_resonance_keeps_its_height_in_noise():
    found = orders(as_results(run_up({3: resonance}, noise=4.0)), signals="torque", reference="speed", orders=[3])
    assert found.amplitudes["torque"][3].max() == pytest.approx(200, rel=0.02)


def test_a_quick_run_up_gets_short_blocks():
    log = run_up({23: resonance}, rate=8000, duration=3, low=1500, high=3000)
    assert orders(as_results(log), signals="torque", reference="speed").amplitudes["torque"][23].max() == pytest.approx(
        200, rel=0.02
    )


@settings(max_examples=6)
@given(st.floats(0.5, 18), st.floats(0.15, 0.6), st.booleans(), st.booleans())
def test_a_strong_neighbour_does_not_leak_whichever_way_it_runs(order, apart, backwards, falling):
    sizes = {order: lambda speed: 5 + 0 * speed, order + apart: lambda speed: 50 + 0 * speed}
    log = run_up(sizes, rate=2500, duration=8, **{"low": 3000, "high": 1000} if falling else {"high": 3000})
    log["speed"] *= -1 if backwards else 1
    found = orders(as_results(log), signals="torque", reference="speed", orders=[order])
    assert found.amplitudes["torque"][order] == pytest.approx(5, rel=0.02)


@pytest.mark.parametrize(
    ("read", "true", "asked", "turns"),
    [
        (lambda log: 1.001 * log["speed"], [6], [6], 8),
        (lambda log: 1.003 * log["speed"], [6], [6], 8),
        (lambda log: 1.01 * log["speed"], [6], [6], 8),
        (lambda log: 0.99 * log["speed"], [2, 29], [2, 29], None),
        (lambda log: log["speed"][::400].repeat(400), [2, 29], [2, 29], None),
        (lambda log: log["speed"] * np.random.default_rng(1).normal(1, 0.007, len(log["time"])), [29], [29], None),
        (lambda log: log["speed"], [43 / 17], [2.5], None),
    ],
    ids=["0.1 % high", "0.3 % high", "1 % high", "1 % low", "held", "noisy", "rounded ratio"],
)
def test_an_order_that_is_a_little_off_keeps_its_amplitude(read, true, asked, turns):
    log = run_up(dict.fromkeys(true, lambda speed: 10 + 0 * speed), rate=4000, duration=10, high=2000, noise=1.0)
    found = orders(
        as_results(log | {"speed": read(log)}), signals="torque", reference="speed", orders=asked, turns=turns
    )
    for order in asked:
        assert found.amplitudes["torque"][order] == pytest.approx(10, rel=0.02)


def test_a_held_speed_runs_straight_between_its_readings():
    log = run_up({29: lambda speed: 10 + 0 * speed}, rate=4000, duration=5, high=2000)
    log["speed"] = log["speed"][::400].repeat(400)
    found = orders(as_results(log), signals="torque", reference="speed")
    assert found.amplitudes["torque"] == {29: pytest.approx(10, rel=0.01)}


def test_a_sideband_is_not_taken_for_its_carrier():
    sizes = {order: lambda speed, size=size: size + 0 * speed for order, size in {22.8: 2, 23.03: 40, 23.26: 2}.items()}
    found = orders(as_results(run_up(sizes, duration=8, high=3000)), signals="torque", reference="speed", orders=[22.8])
    assert found.amplitudes["torque"][22.8] == pytest.approx(2, rel=0.02)
    assert not found.warnings


def test_the_shortest_block_that_is_allowed_gives_the_amplitude():
    log = as_results(run_up({0.5: lambda speed: 8 + 0 * speed}, rate=1000, duration=3, high=1200))
    found = orders(log, signals="torque", reference="speed", orders=[0.5], turns=4)
    assert found.amplitudes["torque"][0.5] == pytest.approx(8, rel=1e-3)


def test_an_order_is_blank_where_the_rate_cannot_show_it():
    log = as_results(run_up({8: lambda speed: 5 + 0 * speed}, rate=1000))
    found = orders(log, signals="torque", reference="speed", orders=[8])
    cut, shown = found.amplitudes["torque"][8], 8 * found.speeds / (2 * pi) < 445
    assert cut[shown] == pytest.approx(5, rel=0.01)
    assert np.isnan(cut[8 * found.speeds / (2 * pi) > 455]).all()
    assert "left blank" in found.warnings[0]


@pytest.mark.tools
def test_a_slow_run_up_of_the_engine_agrees_with_its_response(tmp_path):
    """The throws' damping holds the speed, so a rising torque on the flywheel adds 100 rpm in each second."""
    (tmp_path / "ramp.csv").write_text("time,flywheel.b.torque\n0,70\n12,1600\n", encoding="utf-8")
    run = {"input": tmp_path / "ramp.csv", "overrides": {"flywheel.initial_speed": "1300 rpm"}, "native": True}
    wanted = [3, 4.5, 5.5, 6, 7.5, 9]
    found = orders("six-cylinder", signals="rear.torque", reference="flywheel.speed", orders=wanted, **run)
    steady = response("six-cylinder", speeds="1350..2450 rpm")
    assert found.speeds.max() > steady.speeds[-1]
    for order in wanted:
        ours = np.interp(steady.speeds, found.speeds, found.amplitudes["rear.torque"][order])
        expected = steady.vibratory_torque["rear"][order]
        assert ours.max() == pytest.approx(expected.max(), rel=0.03)
        # The pistons mix order 3 with order 6 at its resonance, which gives a ninth that no linear system has.
        is_linear = (order != 9) | (steady.speeds < 2000 * RPM)
        assert ours[is_linear] == pytest.approx(expected[is_linear], abs=0.05 * expected.max())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"orders": [60]}, "above what the rate"),
        ({"orders": [-1]}, "above 0"),
        ({"reference": "still [rad/s]"}, "makes only 0 turns"),
        ({"reference": "shaking [rad/s]"}, "standstill"),
        ({"signals": "torqe"}, "'torque'"),
        ({"turns": 0}, "--turns 0"),
        ({"turns": 1, "orders": [0.5, 2]}, "Give --turns 4 or more"),
        ({"orders": [0.01]}, "needs blocks of 200 turns"),
        ({"overrides": {"a.b": 1}}, "no system"),
    ],
)
def test_bad_input_is_named_and_writes_nothing(tmp_path, arguments, message):
    log = run_up({}, rate=1000, duration=2)
    log |= {"still": 0 * log["time"], "shaking": 20 * np.random.default_rng(0).standard_normal(2000)}
    pd.DataFrame(log).to_csv(tmp_path / "log.csv", index=False)
    with pytest.raises(InputError, match=message):
        orders(tmp_path / "log.csv", **{"signals": "torque", "reference": "speed", "out": tmp_path / "o"} | arguments)
    assert not (tmp_path / "o").exists()
