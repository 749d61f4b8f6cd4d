"""A user's Python function in the loop."""

import math
import threading
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from driveline_fmu import Controller, DrivelineError, InputError, run, sweep
from driveline_fmu.cli import app

EXAMPLE = Path(__file__).parents[2] / "docs" / "examples" / "damp_shuffle.py"
ROTOR = 'format = 2\nstop_time = 0.1\ninterval = 0.01\n[rotor]\ntype = "Inertia"\ninertia = 2\ninitial_speed = 10\n'


@pytest.fixture
def rotor(tmp_path):
    (tmp_path / "rotor.toml").write_text(ROTOR)
    return tmp_path / "rotor.toml"


def braking(time, read):
    return {"rotor.a.torque": -40 * read("rotor.speed")}


@pytest.mark.parametrize("native", [False, True])
@pytest.mark.parametrize("period", [0.02, 0.0025])
def test_a_sampled_brake_follows_its_closed_form(rotor, native, period):
    done = run(rotor, native=native, controller=Controller(braking, period=period, sets=["rotor.a.torque"]))
    assert done.results["rotor.speed"][-1] == pytest.approx(10 * (1 - 20 * period) ** round(0.1 / period), rel=1e-9)


def test_it_is_called_at_its_rate_and_an_input_stays_until_it_is_set_again(rotor):
    times = []

    def once(time, read):
        times.append(time)
        return {"rotor.a.torque": 4} if len(times) == 2 else None

    done = run(rotor, controller=Controller(once, period="20 ms", sets=["rotor.a.torque"]))
    assert times == pytest.approx(np.arange(5) * 0.02) and done.results["rotor.speed"][-1] == pytest.approx(10.16)


def test_each_case_of_a_sweep_gets_a_new_copy(rotor):
    calls = []

    def counting(time, read):
        calls.append(time)
        return {"rotor.a.torque": len(calls)}

    controller = Controller(counting, period=0.05, sets=["rotor.a.torque"])
    done = sweep(rotor, vary={"rotor.inertia": [1, 3]}, controller=controller, workers=1)
    assert done.columns["final.rotor.speed"] == pytest.approx([10.15, 10.05]) and calls == []


def test_a_sweep_runs_a_controller_that_cannot_be_sent_in_its_own_process(rotor):
    lock = threading.Lock()
    pushing = Controller(lambda *_: {"rotor.a.torque": 2 + lock.locked()}, period=1, sets=["rotor.a.torque"])
    done = sweep(
        rotor, vary={"rotor.inertia": [1, 4]}, overrides={"rotor.initial_speed": 0}, stop_time=1, controller=pushing
    )
    assert done.columns["final.rotor.speed"] == pytest.approx([2, 0.5])


@pytest.mark.parametrize(
    ("function", "sets", "message"),
    [
        (lambda *_: 1 / 0, [], r"failed at t = 0 s, in .*test_controller.py, line \d+: ZeroDivisionError"),
        (lambda _, read: read("rotor.sped"), [], "no variable 'rotor.sped'. Did you mean 'rotor.speed'"),
        (lambda *_: 3.0, [], "must be a dict"),
        (braking, ["rotor.b.torque"], "'rotor.a.torque' at t = 0 s, which is not among its sets"),
        (lambda *_: {"rotor.a.torque": math.nan}, ["rotor.a.torque"], "must be a finite number"),
        (braking, ["rotor.inertia"], "not a numeric input"),
    ],
)
def test_a_faulty_controller_gets_a_message(rotor, function, sets, message):
    with pytest.raises(DrivelineError, match=message):
        run(rotor, controller=Controller(function, period=0.01, sets=sets))


def test_a_step_that_was_asked_for_must_fit_the_period(rotor):
    with pytest.raises(InputError, match="not a whole number"):
        run(rotor, step=0.002, controller=Controller(braking, period=0.005, sets=["rotor.a.torque"]))


@pytest.mark.parametrize(
    ("text", "name", "message"),
    [("x = (", "", "SyntaxError"), ("x = 1", "", "has no controller"), (EXAMPLE.read_text(), ":dampin", "'damping'")],
    ids=["broken", "empty", "misspelt"],
)
def test_a_bad_file_gets_a_message(rotor, text, name, message):
    rotor.with_name("mine.py").write_text(text)
    with pytest.raises(InputError, match=message):
        run(rotor, controller=f"{rotor.with_name('mine.py')}{name}")


@pytest.mark.tools
@pytest.mark.parametrize("native", [False, True])
def test_the_example_at_least_doubles_the_damping_of_the_leafs_shuffle(native):
    plain, damped = (run("leaf", maneuver="tip-in", native=native, controller=each) for each in (None, EXAMPLE))
    assert damped.summary["shuffle_damping"] >= 2 * plain.summary["shuffle_damping"] and damped.warnings == []
    before = plain.results["time"] < 0.5  # it starts in the same steady running
    torques = [done.results["chassis.front_left.shaft.torque"][before] for done in (plain, damped)]
    np.testing.assert_allclose(*torques, rtol=0.01)


def test_the_command_keeps_the_report(rotor, tmp_path):
    text = 'from driveline_fmu import Controller\nc = Controller(lambda *_: {}, period=1, sets=["rotor.a.torque"])\n'
    (tmp_path / "mine.py").write_text(text)
    arguments = ["run", str(rotor), "--controller", str(tmp_path / "mine.py"), "--out", str(tmp_path / "out")]
    assert CliRunner().invoke(app, arguments).exit_code == 0
    assert "A controller sets rotor.a.torque" in (tmp_path / "out" / "report.html").read_text("utf-8")


GAIN_FROM = {
    "import": "import gains\ndef law(time, read):\n    return {'rotor.a.torque': gains.GAIN}",
    "late import": "def law(time, read):\n    import gains\n    return {'rotor.a.torque': gains.GAIN}",
    "class": "class law:\n    def __init__(self):\n        self.gain = float(FILE.read_text()[6:])\n"
    "    def __call__(self, time, read):\n        return {'rotor.a.torque': self.gain}",
    "environment": "def law(time, read):\n    return {'rotor.a.torque': float(os.environ['GAIN'])}",
}


@pytest.mark.parametrize("way", GAIN_FROM)
@pytest.mark.tools
def test_a_sweep_resumes_until_what_its_controller_reads_has_changed(rotor, tmp_path, monkeypatch, way):
    head = "import os, pathlib\nfrom driveline_fmu import Controller\n"
    head += "FILE = pathlib.Path(__file__).with_name('gains.py')\n"
    (tmp_path / "law.py").write_text(
        f"{head}{GAIN_FROM[way]}\nmine = Controller(law, period=0.5, sets='rotor.a.torque')"
    )
    options = {"overrides": {"rotor.initial_speed": 0}, "stop_time": 1, "controller": tmp_path / "law.py"}
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    for gain, resumed in ((2, 0), (2, 2), (3, 0)):
        (tmp_path / "gains.py").write_text(f"GAIN = {gain}")
        monkeypatch.setenv("GAIN", str(gain))
        done = sweep(rotor, vary={"rotor.inertia": [1, 4]}, workers=1, out=tmp_path / "out", **options)
        assert done.resumed == resumed and done.columns["final.rotor.speed"] == pytest.approx([gain, gain / 4])
        assert run(rotor, **options | {"overrides": options["overrides"] | {"rotor.inertia": 1}}).peaks[
            "rotor.speed"
        ].max == pytest.approx(gain)
