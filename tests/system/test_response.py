"""Frequency response, vibratory torque and the linear model."""

from math import pi

import numpy as np
import pandas as pd
import pytest
from scipy import io, signal
from support.trains import chain
from typer.testing import CliRunner

from driveline_fmu import InputError, linearise, response, run
from driveline_fmu.cli import app

J1, J2, K, C = 0.3, 1.7, 4000.0, 2.5


@pytest.fixture(scope="module")
def two(tmp_path_factory):
    return chain(tmp_path_factory.mktemp("two") / "two.toml", [J1, J2], [K], C)


def closed_form(frequencies, drag=0.0):
    """The shaft's torque and the second speed, over a torque on the first inertia."""
    s = 2j * pi * np.asarray(frequencies)
    spring, load = K / s + C, J2 * s + drag
    speed = spring / (J1 * s * load + spring * (J1 * s + load))
    return {"s0.torque": load * speed, "j1.speed": speed}


def test_two_masses_match_their_closed_form(two, tmp_path):
    arguments = ["response", str(two), "--from", "j0.a.torque", "--to", "j1.speed", "--to", "s0.torque"]
    for _ in range(2):
        done = CliRunner().invoke(app, [*arguments, "--frequencies", "1..100 Hz:400", "--out", str(tmp_path)])
        assert done.exit_code == 0
    table = pd.read_csv(tmp_path / "response.csv")
    assert table.frequency.to_numpy() == pytest.approx(np.linspace(1, 100, 400))
    for prefix, name in (("", "j1.speed"), ("s0.torque.", "s0.torque")):
        found = (table[f"{prefix}gain"] * np.exp(1j * table[f"{prefix}phase"])).to_numpy()
        assert found == pytest.approx(closed_form(table.frequency)[name], rel=1e-9)
    saved = io.loadmat(tmp_path / "linear.mat", squeeze_me=True)
    assert (list(saved["OutputName"]), saved["InputName"], saved["A"].shape) == (
        ["j1.speed", "s0.torque"],
        "j0.a.torque",
        (3, 3),
    )


@pytest.mark.filterwarnings("ignore::scipy.signal.BadCoefficients")
def test_scipy_and_python_control_take_the_linear_model(two):
    import control

    model, expected = linearise(two, inputs="j0.a.torque", outputs="j1.speed"), closed_form([7.0])["j1.speed"]
    assert signal.StateSpace(*model.matrices).freqresp([14 * pi])[1] == pytest.approx(expected)
    named = control.ss(*model.matrices, **model.names)
    assert (named(14j * pi), named.output_labels) == (pytest.approx(expected[0]), ["j1_speed"])


def test_vibratory_torque_has_the_damping_of_each_speed(two):
    orders = ["2=50 N.m", "2=50 N.m @ 90 deg", "0.5=10 N.m"]
    fan = {"j1.square_damping": 0.1}
    found = response(two, from_input="j0.a.torque", orders=orders, speeds="100..3000 rpm:50", overrides=fan)
    for order, size in ((2, 50 * 2**0.5), (0.5, 10)):
        expected = closed_form(order * found.speeds / (2 * pi), 0.2 * found.speeds)["s0.torque"]
        assert found.vibratory_torque["s0"][order] == pytest.approx(size * abs(expected), rel=1e-9)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"from_input": "j0.a.torqe"}, "Did you mean 'j0.a.torque'"),
        ({"from_input": "j0.speed"}, "is no input"),
        ({"from_input": "j0.inertia"}, "is a parameter"),
        ({"to": "s0.twits"}, "Did you mean 's0.twist'"),
        ({"frequencies": "100..1 Hz:400"}, "range is empty"),
        ({"frequencies": "5..5 Hz"}, "range is empty"),
        ({"frequencies": "1..5 Hz:0"}, "count"),
        ({"frequencies": "1..5 Hz:999999999999"}, "count"),
        ({"frequencies": "0..5 Hz"}, "above 0"),
        ({"frequencies": "1..5 kg"}, "kg"),
        ({"frequencies": []}, "has 0"),
        ({"orders": ["2"]}, "ORDER=AMPLITUDE"),
        ({"speeds": "1..2"}, "--order"),
    ],
)
def test_bad_input_is_named(two, arguments, message):
    with pytest.raises(InputError, match=message):
        response(two, **{"from_input": "j0.a.torque"} | arguments)


def test_a_car_answers_the_throttle_from_closed_and_the_steering_from_straight():
    pulled = response("m3-e30", from_input="driver.throttle", to="chassis.acceleration", frequencies=0.5)
    assert 2 < pulled.gain["chassis.acceleration"][0] < 5  # 220 N.m through 7.8 and 0.294 m, on about 1450 kg
    turned = response("m3-e30", from_input="chassis.steering", to="chassis.yaw_rate", frequencies=0.1)
    assert turned.gain["chassis.yaw_rate"][0] == pytest.approx(9.7 / 2.562, rel=0.25)  # speed over wheelbase


@pytest.mark.tools
@pytest.mark.parametrize("frequency", [2.0, 5.0, 20.0])
def test_a_small_sine_in_a_run_of_the_car(tmp_path, frequency):
    maneuver, table, outputs = tmp_path / "cruise.toml", tmp_path / "sine.csv", ["chassis.acceleration", "engine.speed"]
    start = 'format = 1\nstop_time = 3\nstep = "0.25 ms"\ninterval = "1 ms"\n[start]\ngear = 2\nspeed = 15\n'
    maneuver.write_text(f"{start}[[phase]]\nthrottle = 0.25\ngear = 2\nclutch = 0\n", encoding="utf-8")
    time = np.arange(0, 3.0005, 5e-4)
    pd.DataFrame({"time": time, "engine.b.torque": np.sin(2 * pi * frequency * time)}).to_csv(table, index=False)
    shaken, still = (
        run("m3-e30", maneuver=maneuver, native=True, tolerance=1e-6, input=i).results for i in (table, None)
    )
    linear = response(
        "m3-e30", maneuver=maneuver, at=2, from_input="engine.b.torque", to=outputs, frequencies=frequency
    )
    late = shaken["time"] > 1
    angle = 2 * pi * frequency * shaken["time"][late]
    basis = np.column_stack([np.sin(angle), np.cos(angle), np.ones_like(angle), angle])
    for name in outputs:
        sine, cosine, *_ = np.linalg.lstsq(basis, (shaken[name] - still[name])[late])[0]
        assert complex(sine, cosine) == pytest.approx(linear.transfer[name][0], rel=0.02)
