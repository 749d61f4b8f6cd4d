"""`Simulation` in its three back ends, against the closed form of two inertias on a shaft."""

import json
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import html
from support.foreign import component, package, saved, system
from support.systems import saved as saved_system

from driveline_fmu import Controller, InputError, Results, Simulation, SimulationError, SystemBuilder, run

MOTOR, LOAD, STIFFNESS, DAMPING, TORQUE = 0.1, 0.4, 200.0, 0.2, 10.0
BACKENDS = ["compiled", "python", "package"]


def rig(**top):
    built = SystemBuilder("rig", **{"stop_time": 0.3} | top)
    built.add("motor", "Inertia", {"a.torque": TORQUE}, inertia=MOTOR).add("load", "Inertia", inertia=LOAD)
    return built.shaft("shaft", "motor.b", "load.a", stiffness=STIFFNESS, damping=DAMPING)


def shaft_torque(time, load=LOAD):
    """After a step of the motor's torque at 0."""
    reduced, time = 1 / (1 / MOTOR + 1 / load), np.maximum(time, 0)
    decay = DAMPING / (2 * reduced)
    rate = np.sqrt(STIFFNESS / reduced - decay**2)
    swing = np.exp(-decay * time) * (np.cos(rate * time) - decay / rate * np.sin(rate * time))
    return TORQUE * reduced / MOTOR * (1 - swing)


@pytest.fixture(scope="module", params=BACKENDS)
def opened(request):
    with Simulation(rig(), backend=request.param) as sim:
        sim.within = 0.15 if request.param == "package" else 0.005  # N.m, of a peak of 15
        yield sim


@pytest.fixture
def sim(opened):
    opened.reset()
    return opened


@settings(max_examples=12)
@given(pieces=st.lists(st.floats(1e-7, 0.04), min_size=1, max_size=7))
def test_uneven_pieces_agree_with_one_run(opened, pieces):
    opened.reset()
    whole = opened.run()
    opened.reset()
    for piece in pieces:
        opened.advance(piece)
        assert opened["shaft.torque"] == pytest.approx(shaft_torque(opened.time), abs=opened.within)
    assert opened.time == pytest.approx(sum(pieces), rel=1e-12)
    done = opened.run()
    assert np.array_equal(done.results["time"], whole.results["time"])
    assert done.results["shaft.torque"] == pytest.approx(whole.results["shaft.torque"], abs=1e-9)


def test_an_input_acts_from_when_it_is_set(sim):
    sim.advance(0.1)
    sim["motor.a.torque"] = np.float32(0)
    sim.advance("150 ms")
    assert sim["shaft.torque"] == pytest.approx(shaft_torque(0.25) - shaft_torque(0.15), abs=2 * sim.within)
    done = sim.run()
    assert MOTOR * sim["motor.speed"] + LOAD * sim["load.speed"] == pytest.approx(TORQUE * 0.1, rel=2e-3)
    assert done.warnings == [] and done.summary["energy_residual"] < 0.005


def test_a_pulse_between_two_steps_gives_its_impulse(sim):
    sim["motor.a.torque"] = 0
    sim.advance(0.01003)
    sim["motor.a.torque"] = 1000
    sim.advance(2e-5)
    assert sim["motor.a.torque"] == 1000
    sim["motor.a.torque"] = 0
    sim.run()
    assert MOTOR * sim["motor.speed"] + LOAD * sim["load.speed"] == pytest.approx(1000 * 2e-5, rel=2e-3)


def test_restore_repeats_to_the_last_bit_also_after_a_reset(sim):
    def onward():
        sim["load.b.torque"] = -3
        sim.advance(0.0333)
        done = sim.run()
        return done.results.to_numpy().tobytes(), done.peaks, done.summary["energy_residual"]

    sim.advance(0.0777)
    moment = sim.save()
    first = onward()
    sim.restore(moment)
    assert sim.time == 0.0777 and onward() == first
    sim.reset({"load.inertia": 2})
    sim.advance(0.2)
    sim.restore(moment)
    assert onward() == first


def test_reset_takes_other_values_and_forgets_them_again(sim):
    for overrides, load in (({"load.inertia": np.array(0.2)}, 0.2), (None, LOAD)):
        sim.reset(overrides)
        done = sim.run()
        exact = shaft_torque(np.linspace(0, 0.3, 30_001), load)
        assert done.peaks["shaft.torque"].max == pytest.approx(exact.max(), rel=0.01)
        assert done.peaks["shaft.torque"].time_of_max == pytest.approx(exact.argmax() * 1e-5, abs=2e-3)


def test_the_compiled_form_shows_the_parameters_that_follow_from_its_start():
    overrides = {"chassis.mass": 1400, "half_shafts.stiffness": 9000}
    with Simulation(maneuver="tip-in", native=True) as sim, Simulation(maneuver="tip-in", backend="python") as other:
        for each in (sim, other):
            each.reset(overrides)
            each.advance(0.01)
        names = [name for name, port in other.backend.slots.ports.items() if port.causality == "parameter"]
        assert {name: sim[name] for name in names} == pytest.approx({name: other[name] for name in names}, rel=1e-9)
        assert sim["chassis.left.shaft.stiffness"] == 9000 and sim["engine.initial_speed"] > 100


def test_it_can_go_past_the_stop_time(sim):
    sim.advance(0.45)
    assert sim["shaft.torque"] == pytest.approx(shaft_torque(0.45), abs=sim.within)
    assert sim.run().results["time"][-1] == pytest.approx(0.45)


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda sim: sim["laod.speed"], r"Did you mean 'load\.speed'"),
        (lambda sim: sim.__setitem__("motor.a.torqe", 1), r"Did you mean 'motor\.a\.torque'"),
        (lambda sim: sim.__setitem__("motor.a.torque", "3 kg"), r"motor\.a\.torque"),
        (lambda sim: sim.__setitem__("motor.a.torque", float("nan")), r"motor\.a\.torque"),
        (lambda sim: sim.__setitem__("motor.speed", 1), "no parameter or input"),
        (lambda sim: sim.__setitem__("load.inertia", 1), r"fixed .* reset"),
        (lambda sim: sim.__setitem__("load.damping", -1), "at least 0"),
        (lambda sim: sim.reset({"load.inertia": -1}), "at least 0"),
        (lambda sim: sim.reset(record=["nothing.*"]), "matches no signal"),
        (lambda sim: sim.__setitem__("motor.a.torque", 1j), "must be real"),
        (lambda sim: sim.reset([1]), "must be a dict"),
        (lambda sim: sim.reset(record=3), "matches no signal"),
        (lambda sim: sim.advance(-1), "0 or more"),
        (lambda sim: sim.restore(3), r"save\(\)"),
    ],
)
def test_a_bad_name_or_value_leaves_it_usable(sim, act, message):
    sim.advance(0.05)
    with pytest.raises(InputError, match=message):
        act(sim)
    sim.advance(0.05)
    assert sim["shaft.torque"] == pytest.approx(shaft_torque(0.1), abs=sim.within)


def test_the_solvers_steps_hold_the_peaks_whatever_the_rows(sim):
    steps = sim.solver_steps(["shaft.torque"])
    assert steps["shaft.torque"] == pytest.approx(shaft_torque(steps["time"]), abs=sim.within)
    assert steps["shaft.torque"].max() == pytest.approx(shaft_torque(np.linspace(0, 0.3, 9001)).max(), rel=0.01)


def test_a_controller_is_restored_with_its_memory():
    class Counting:
        calls = 0

        def __call__(self, time, read):
            self.calls += 1
            return {"load.b.torque": -self.calls}

    with Simulation(rig(), backend="python", controller=Controller(Counting, period=0.1, sets="load.b.torque")) as sim:
        sim.advance(0.15)
        moment = sim.save()
        sim.run()
        sim.restore(moment)
        sim.run()
        assert MOTOR * sim["motor.speed"] + LOAD * sim["load.speed"] == pytest.approx(TORQUE * 0.3 - 0.1 * (1 + 2 + 3))


def test_after_a_failure_it_must_be_reset_and_once_closed_it_is_refused():
    with Simulation(
        rig(), backend="python", controller=Controller(lambda t, _: 1 / (t < 0.1) and None, period=0.1, sets=[])
    ) as sim:
        for message in ("ZeroDivisionError", "use reset or restore"):
            with pytest.raises(SimulationError, match=message):
                sim.run()
        assert sim.so_far().results["time"][-1] == pytest.approx(0.1)
        sim.reset()
        sim.advance(0.05)
    with pytest.raises(InputError, match="closed"):
        sim.advance(0.01)


def test_anyones_package_is_stepped_too(tmp_path):
    path = saved(tmp_path, package(system("top", component("a", x="output"))))
    whole = run(path, step=0.1, stop_time=1, overrides={"a.u": 2})
    with Simulation(path, step=0.1, stop_time=1) as sim:
        sim["a.u"] = 2
        sim.advance(0.35)
        assert sim.run().results["a.x"][-1] == pytest.approx(whole.results["a.x"][-1], rel=1e-12)
    assert whole.results["a.x"][-1] != whole.results["a.x"][0]


@pytest.mark.parametrize(
    ("record", "names"),
    [
        (["*.b.speed", "shaft.t*"], ["motor.b.speed", "load.b.speed", "shaft.torque", "shaft.twist"]),
        ("motor.a.torque", ["motor.a.torque"]),
    ],
)
def test_record_chooses_the_columns_and_leaves_the_rest_alone(tmp_path, record, names):
    done = run(rig(record=["load.speed"]), native=True, record=record, out=tmp_path)
    assert done.results.names == Results.read(tmp_path).names == ["time", *names]
    assert done.summary["energy_residual"] < 1e-4 and "load.speed" in done.peaks
    assert run(rig(record=["load.speed"]), native=True).results.names == ["time", "load.speed"]


@pytest.mark.parametrize("native", [False, True])
@pytest.mark.parametrize("interval", [0.00035, 0.0125, 0.07])
def test_a_file_gets_the_interval_that_it_asks_for(native, interval):
    time = run(saved_system(rig(interval=interval).document()), native=native).results["time"]
    assert np.diff(time[:-1]) == pytest.approx(interval, rel=1e-6) and time[-1] == 0.3


def test_a_run_plots_shows_in_a_notebook_and_pickles(monkeypatch):
    monkeypatch.setenv("MPLBACKEND", "Agg")
    done = pickle.loads(pickle.dumps(run(rig(), native=True, interval=0.1)))
    speeds, torques = done.plot("load.speed", "shaft.torque", "motor.speed").axes
    assert [line.get_label() for line in speeds.lines] == ["load.speed", "motor.speed"]
    assert torques.lines[0].get_ydata().max() == done.peaks["shaft.torque"].max > done.results["shaft.torque"].max()
    with pytest.raises(InputError, match=r"Did you mean 'load\.speed'"):
        done.plot("laod.speed")
    assert html.fromstring(html.fromstring(done._repr_html_()).get("srcdoc")).findtext(".//h1") == "rig"


def test_a_native_run_leaves_only_what_it_ran(tmp_path):
    run(rig(), out=tmp_path)
    run(rig(), native=True, out=tmp_path)
    written = {"rig.fmu", "results.csv", "summary.json", "report.html"}
    assert {path.name for path in tmp_path.iterdir()} == written | {".driveline-files.json"}
    assert json.loads((tmp_path / ".driveline-files.json").read_bytes())["files"].keys() == written
    again = run(tmp_path / "rig.fmu", stop_time=0.3).results
    assert again["rig.shaft.torque"] == pytest.approx(shaft_torque(again["time"]), abs=0.005)
