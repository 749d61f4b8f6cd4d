import math
import os
import pickle
import signal
import subprocess
import sys

import pytest
from support.foreign import binding, component, connection, package, probe, python_fmu, run, saved, system

from driveline_fmu.errors import InputError, SimulationError
from driveline_fmu.fmi.master.master import simulate
from driveline_fmu.fmi.master.ssp_reader import open_system

both_versions = pytest.mark.parametrize("version", [2, 3])


@pytest.fixture
def fmu(tmp_path):
    return lambda *arguments, **options: saved(tmp_path, probe(*arguments, **options), "p.fmu")


@both_versions
def test_rows_have_exact_times_and_end_at_the_stop_time(fmu, version):
    result = run(fmu(version), stop_time=0.75, interval=0.3, values={"p.u": 2})
    assert result["time"] == [0, 0.3, 0.6, 0.75]
    assert result["p.x"] == pytest.approx([0, 0.6, 1.2, 1.5])


@pytest.mark.parametrize(("step", "stop", "rows"), [(1 / 3, 1, 4), (0.1, 0.1 + 0.2, 4), (5, 1, 2), (1, 0, 1)])
def test_rounding_makes_no_sliver_of_a_step(fmu, step, stop, rows):
    times = run(fmu(), step, stop)["time"]
    assert (len(times), times[-1]) == (rows, stop)


def test_the_start_time_need_not_be_zero(fmu):
    result = run(fmu(edit=('stopTime="1"', 'startTime="100.1"')), stop_time=100.4, inputs={"p.u": lambda t: t})
    assert result["time"] == [100.1, 100.2, 100.3, 100.4]
    assert result["p.x"][-1] == pytest.approx(0.1 * (100.1 + 100.2 + 100.3))


@pytest.mark.parametrize("versions", [(2, 2), (2, 3), (3, 3)])
def test_exchange_is_parallel(tmp_path, versions):
    """Two integrators in a ring: held inputs make this explicit Euler on z' = iz."""
    elements = component("a", binding({"x0": 1}), "a.fmu") + component("b", "", "b.fmu")
    wires = connection("a.x", "b.u") + connection("b.x", "a.u", '<c:LinearTransformation factor="-1"/>')
    files = {"a.fmu": probe(versions[0]), "b.fmu": probe(versions[1])}
    result = run(saved(tmp_path, package(system("top", elements, wires), files)))
    assert complex(result["a.x"][-1], result["b.x"][-1]) == pytest.approx((1 + 0.1j) ** 10)


def test_initial_values_travel_down_a_chain_listed_backwards(tmp_path):
    elements = "".join(component(name, binding({"gain": 2, "x0": 3}), y="output") for name in "dcba")
    wires = connection("c.y", "d.u") + connection("b.y", "c.u") + connection("a.x", "b.u")
    assert run(saved(tmp_path, package(system("top", elements, wires))))["d.y"][0] == 24


def test_an_algebraic_loop_settles_or_is_named(tmp_path):
    wire = connection("a.y", "a.u", '<c:LinearTransformation offset="1"/>')
    path = saved(tmp_path, package(system("top", component("a"), wire)))
    assert run(path, values={"a.gain": 0.5})["a.y"][0] == pytest.approx(1)
    with pytest.raises(SimulationError, match=r"do not settle: a\.y"):
        run(path, values={"a.gain": -1})


def test_a_run_that_diverges_names_the_signal(fmu):
    with pytest.raises(SimulationError, match=r"diverged: p\.x is .* at t = 1\.9 s"):
        run(fmu(), stop_time=3, values={"p.x0": 1, "p.decay": 100})  # 9 ** 19 is the first power past 1e18
    with pytest.raises(SimulationError, match=r"p\.x is nan at t = 0\.6 s"):
        run(fmu(2, "nan"))
    assert run(fmu(), values={"p.x0": 1e200})["p.x"][-1] == 1e200


@both_versions
def test_a_failure_has_component_time_and_message(fmu, version):
    with pytest.raises(SimulationError, match=r"p failed at t = 0\.5 s: The oil is 100% gone at 0\.5 s") as caught:
        run(fmu(version, "error"))
    assert "p: The oil is low." in caught.value.warnings
    with pytest.raises(SimulationError, match="No licence"):
        run(fmu(version, "no_licence"))


@both_versions
def test_a_warning_at_every_step_is_reported_once(fmu, version):
    assert run(fmu(version, "warning"))["warnings"][1:] == ["p: The oil is low.", "p: The oil is 100% gone at 0 s."]


@both_versions
def test_values_of_every_type(fmu, version):
    values = {"p.mode": "high", "p.n_in": 7.0, "p.flag_in": "true", "p.text": "grün", "p.gain": "2", "p.u": 4}
    result = run(fmu(version), values=values)
    assert [result[f"p.{name}"][0] for name in ("mode_out", "n_out", "flag_out", "length", "y")] == [2, 7, 1, 5, 8]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"values": {"p.gian": 1}}, "Did you mean 'p.gain'"),
        ({"values": {"p.decay": -1}}, "p.decay is -1, but must be at least 0"),
        ({"values": {"p.gain": math.nan}}, "must be a number"),
        ({"values": {"p.n_in": 1.5}}, "whole number"),
        ({"values": {"p.n_in": 2**31}}, "at most 2147483647"),
        ({"values": {"p.mode": "hihg"}}, "Did you mean 'high'"),
        ({"values": {"p.mode": 3}}, "not one of its items"),
        ({"values": {"p.x": 1}}, "the FMU computes it"),
        ({"record": ["p.text"]}, "not a scalar number"),
        ({"inputs": {"p.gain": abs}}, "not a numeric input"),
        ({"inputs": {"p.u": lambda t: math.nan if t > 0.15 else 0}}, "At t = 0.2 s the input p.u is nan"),
        ({"step": 0}, "step is 0 s"),
        ({"stop_time": -1}, "stop time is -1 s"),
        ({"interval": math.nan}, "interval"),
    ],
)
def test_bad_arguments_are_refused(fmu, options, message):
    with pytest.raises(InputError, match=message):
        run(fmu(), **options)


def test_an_fmu_with_a_fixed_step_gets_no_short_one(fmu):
    with pytest.raises(InputError, match=r"cannot vary its step.*Stop at 0\.7 s"):
        run(fmu(edit=('StepSize="true"', 'StepSize="false"')), stop_time=0.75)


def test_an_open_system_pickles_and_runs_again_and_again(fmu):
    ends = []
    with open_system(fmu()) as opened:
        for u in range(3):
            copy = pickle.loads(pickle.dumps(opened))
            simulate(copy, step=1, stop_time=1, values={"p.u": u}, on_row=lambda t, row: ends.append(row[0]))
    assert ends == [0, 0, 0, 1, 0, 2]
    assert not opened.components[0].folder.exists()


def test_python_fmus_with_one_module_name_each_run_their_own_code(tmp_path):
    files = {"a.fmu": python_fmu("self.y = 1.0"), "b.fmu": python_fmu("self.y = 2.0 / self.k")}
    elements = "".join(component(name, source=f"{name}.fmu", y="output") for name in "ab")
    path, before = saved(tmp_path, package(system("top", elements), files)), list(sys.path)
    for _ in range(2):
        result = run(path)
        assert (result["a.y"][-1], result["b.y"][-1]) == (1, 2)
    assert sys.path == before
    with pytest.raises(SimulationError, match=r"b failed.*division by zero"):
        run(path, values={"b.k": 0})


def test_ctrl_c_inside_a_python_fmu_waits_for_the_step_to_end(tmp_path):
    path = saved(tmp_path, python_fmu("t > 0.25 and signal.raise_signal(signal.SIGINT)"), "m.fmu")
    previous, times = signal.signal(signal.SIGINT, signal.default_int_handler), []
    try:
        with pytest.raises(KeyboardInterrupt), open_system(path) as opened:
            simulate(opened, step=0.1, stop_time=1, on_row=lambda t, row: times.append(t))
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        signal.signal(signal.SIGINT, previous)
    assert times[-1] == 0.4


def test_runs_from_a_temporary_folder_that_would_crash_pythonfmu(tmp_path):
    folder = tmp_path / "Müller + Söhne"
    folder.mkdir()
    path = saved(folder, python_fmu("self.y = 1.0"), "prüf+stand.fmu")
    program = "import sys; from support.foreign import run; assert run(sys.argv[1])['prüf+stand.y'][-1] == 1"
    environment = os.environ | {"TMPDIR": str(folder), "PYTHONPATH": os.pathsep.join(sys.path)}
    subprocess.run([sys.executable, "-c", program, path], env=environment, cwd=folder, check=True)


def test_an_integer_that_does_not_fit_its_target_stops_the_run(tmp_path):
    elements = component("a") + component("b", source="b.fmu")
    files = {"b.fmu": probe(3, edit=('<Int32 name="n_in"', '<Int8 name="n_in"'))}
    path = saved(tmp_path, package(system("top", elements, connection("a.n_out", "b.n_in")), files))
    with pytest.raises(InputError, match=r"b\.n_in is 300, but must be at most 127"):
        run(path, values={"a.n_in": 300})
