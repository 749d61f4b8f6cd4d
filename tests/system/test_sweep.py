"""`driveline sweep`: its rows against single runs and a closed form, and what it does when things go wrong."""

import csv
import json
import math
import os
import signal
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest
from support import own_part
from support.foreign import probe, python_fmu, saved
from typer.testing import CliRunner

from driveline_fmu import DrivelineError, InputError, run, sweep
from driveline_fmu.cli import app
from driveline_fmu.studies.sweep.sensitivity import main_effects

# k = 2 crashes, 3 hangs, 4 raises and 5 prints; each other case ends with y = k.
MOODY = (
    "self.y = self.k; self.k == 2 and os.kill(os.getpid(), signal.SIGSEGV); self.k == 3 and signal.pause(); "
    "self.k == 4 and 1 / 0; self.k == 5 and print('chatter', flush=True)"
)
SLOW = "import time; time.sleep(0.1); self.y = 2 * self.k"
ONE_STEP = {"step": 1, "stop_time": 1}


def driveline(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def rows_in(folder):
    with (folder / "sweep.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def assert_equals_single_run(columns, index, single):
    assert not columns["error"][index]
    for key, value in single.summary.items():
        if key != "realtime_factor":
            assert columns[key][index] == pytest.approx(math.nan if value is None else value, 1e-9, nan_ok=True), key


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture
def integrator(tmp_path):
    """x ends at x0 + u, and y is gain * u."""
    return saved(tmp_path, probe(), "p.fmu")


@pytest.mark.parametrize("native", [False, True])
def test_rows_equal_single_runs(native):
    same = {"maneuver": "corner-exit", "stop_time": 3.3 if native else 0.1, "native": native}
    masses, kinds = [1200, "3000 lb"], ["open", "locked"]
    done = sweep(vary={"chassis.mass": masses, "differential.kind": kinds}, **same)
    assert done.columns["chassis.mass"] == pytest.approx([1200, 1200, 1360.77711, 1360.77711])
    assert list(done.columns["differential.kind"]) == kinds * 2
    for index in (0, 3):
        overrides = {"chassis.mass": masses[index // 2], "differential.kind": kinds[index % 2]}
        assert_equals_single_run(done.columns, index, run(overrides=overrides, **same))


@pytest.mark.parametrize(
    ("car", "maneuver", "stop_time", "name", "values"),
    [
        ("m3-e30", "acceleration", 4, "chassis.mass", [1200, 1300, 1400]),
        ("m3-e30", "hill-start", 3, "gearbox.a.torque", [0, 0, 5]),  # an outside load, which does work
        (
            "m3-e30",
            "tip-in",
            2,
            "final_drive.backlash",
            [0, 0, 0.02, 0.03],
        ),  # the lash is read only where it is crossed
        ("m3-e30", "lift-off", 2, "chassis.mass", [1200, 1300, 1400]),
    ],
)
def test_later_rows_of_a_worker_equal_single_runs_too(car, maneuver, stop_time, name, values):
    """Those follow only the signals that the metrics have read before."""
    same = {"maneuver": maneuver, "stop_time": stop_time, "native": True}
    done = sweep(car, vary={name: values}, workers=1, **same)
    for index, value in enumerate(values):
        single = run(car, overrides={name: value}, **same)
        assert_equals_single_run(done.columns, index, single)
        assert done.columns["warnings"][index] == " ".join(single.warnings)


@pytest.mark.parametrize("platform", ["linux", "other"])
def test_the_commands_first_workers_give_the_rows_of_single_runs_in_any_batch(platform, tmp_path):
    """On Linux they are forks. The cases of a batch take turns, and some of these fail."""
    masses = [-1 if n % 17 == 9 else 1000 + 10 * n for n in range(80)]
    program = "from driveline_fmu import cli; from driveline_fmu.runtime import head_start as h; import sys, types;"
    program += f"h.sys = types.SimpleNamespace(platform={platform!r}, path=sys.path, modules=sys.modules); cli.main()"
    command = [sys.executable, "-c", program, "sweep", "--native", "--stop-time", "0.5", "--out", tmp_path / "out"]
    (temporary := tmp_path / "temporary").mkdir()
    for name, code in (("chassis.mas", 1), ("chassis.mass", 0)):
        vary = f"--vary={name}={','.join(map(str, masses))}"
        done = subprocess.run(
            [*command, vary], env=os.environ | {"TMPDIR": str(temporary)}, capture_output=True, check=False
        )
        assert done.returncode == code and b"Traceback" not in done.stderr
        assert not list(temporary.iterdir())
    rows = rows_in(tmp_path / "out")
    assert ["chassis.mass = -1" in row["error"] for row in rows] == [mass < 0 for mass in masses]
    for index in (0, 25, 27, 50, 79):
        single = run(overrides={"chassis.mass": masses[index]}, native=True, stop_time=0.5).summary
        for key in ("final_speed", "effective_mass_gear_1", "energy_residual"):
            assert float(rows[index][key]) == single[key]


def test_the_command_writes_a_table_in_which_a_bad_value_costs_its_row(tmp_path):
    same = ["lotus-49", "--stop-time", 0.05, "--out", tmp_path]
    result = driveline("sweep", *same, "--vary", "differential.power_ramp=30 deg,100 deg,=1+1,0.5", "--workers", 1)
    assert result.exit_code == 0
    assert "2 of 4 cases failed" in result.stderr
    rows = rows_in(tmp_path)
    assert [row["differential.power_ramp"][:5] for row in rows] == ["0.523", "1.745", "'=1+1", "0.5"]
    assert [bool(row["error"]) for row in rows] == [False, True, True, False]
    assert "at most 1.5708" in rows[1]["error"]
    assert rows[1]["final_speed"] == ""
    assert "Failed cases" in (tmp_path / "report.html").read_text(encoding="utf-8")
    driveline("run", *same)
    assert json.loads((tmp_path / "summary.json").read_text()).keys() - {"peaks"} <= rows[0].keys()


@pytest.mark.tools
def test_a_crash_a_hang_and_an_error_each_cost_one_row(tmp_path):
    model = saved(tmp_path, python_fmu(MOODY), "m.fmu")
    done = sweep(model, vary={"m.k": "1..6:6"}, timeout=2, **ONE_STEP)
    assert done.columns["final.m.y"] == pytest.approx([1, math.nan, math.nan, math.nan, 5, 6], nan_ok=True)
    for error, reason in zip(done.errors, ("crashed", "hung", "failed at t = 0"), strict=True):
        assert reason in error
    assert not [child for child in psutil.Process().children() if "workers.child" in " ".join(child.cmdline())]


@pytest.mark.tools
def test_a_crash_among_many_quick_cases_costs_one_row(tmp_path):
    """They go out in batches."""
    model = saved(tmp_path, python_fmu(MOODY), "m.fmu")
    values = [2 if n in (60, 61, 90) else 10 + n for n in range(100)]
    done = sweep(model, vary={"m.k": values}, workers=1, **ONE_STEP)
    assert done.columns["final.m.y"] == pytest.approx([math.nan if k == 2 else k for k in values], nan_ok=True)
    assert ["crashed" in error for error in done.errors] == [True] * 3


def test_a_latin_hypercube_has_one_point_in_each_stratum_and_follows_its_seed(integrator, tmp_path):
    vary = {"p.gain": "+-50%", "p.u": "2..4", "p.x0": "0..0.001", "p.mode": "low,high"}
    first, again = (sweep(integrator, vary=vary, samples=20, seed=3, workers=1, out=out) for out in (tmp_path, None))
    gain, u, x0 = (first.columns[name] for name in ("p.gain", "p.u", "p.x0"))
    assert sorted(((gain[:20] - 0.5) * 20).astype(int)) == sorted(((u[20:] - 2) * 10).astype(int)) == list(range(20))
    assert first.columns["final.p.x"] == pytest.approx(x0 + u)
    assert first.columns["max.p.y"] == pytest.approx(gain * u)
    assert list(again.columns["p.u"]) == list(u)
    assert "Sensitivity: p.x, final" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_main_effects_are_shares_of_the_variance():
    a, b, c = (axis.ravel() for axis in np.meshgrid([-1.0, 1], [-1.0, 1], [-1.0, 0, 1]))
    inputs = {"a": a, "b": np.where(b > 0, "on", "off").astype(object), "c": c}
    assert main_effects(inputs, 3 * a + 2 * b + a * b) == pytest.approx({"a": 9 / 14, "b": 4 / 14, "c": 0})


@pytest.mark.tools
def test_a_killed_sweep_resumes_and_leaves_no_process(tmp_path):
    model, out = saved(tmp_path, python_fmu(SLOW), "m.fmu"), tmp_path / "out"
    options = {"vary": {"m.k": "1..30:30"}, "out": str(out), **ONE_STEP}
    # A bare script with no guard for __main__.
    process = subprocess.Popen(
        [sys.executable, "-c", f"import driveline_fmu as d; d.sweep({str(model)!r}, **{options})"]
    )
    try:
        wait_until(lambda: (out / "sweep.csv").exists() and len(rows_in(out)) >= 3)
        process.send_signal(signal.SIGSTOP)
        with pytest.raises(InputError, match="Another sweep"):
            sweep(model, **options)
        children = psutil.Process(process.pid).children()
    finally:
        process.kill()
        process.wait()
    wait_until(lambda: all(not c.is_running() or c.status() == psutil.STATUS_ZOMBIE for c in children))
    before = rows_in(out)
    with (out / "sweep.jsonl").open("a") as journal:
        journal.write('{"case": 29, "fig')

    done = sweep(model, **options)
    assert 3 <= done.resumed < 30
    assert [float(row["final.m.y"]) for row in rows_in(out)] == list(range(2, 62, 2))
    assert all(row in rows_in(out) for row in before)  # with the same realtime_factor, so not run again


def test_a_different_sweep_moves_the_earlier_one_aside(integrator, tmp_path):
    options = {"vary": {"p.gain": [1, 2]}, "out": tmp_path, "workers": 1}
    sweep(integrator, overrides={"p.u": 1}, **options)
    first = rows_in(tmp_path)
    done = sweep(integrator, overrides={"p.u": 5}, **options)
    assert done.columns["final.p.y"] == pytest.approx([5, 10])
    assert rows_in(tmp_path / "earlier-sweep-1") == first
    assert any("earlier-sweep-1" in warning for warning in done.warnings)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["chassis.mas=1,2"], "Did you mean 'chassis.mass'"),
        (["engine.throttle=0,1"], "would have no effect"),
        (["chassis.mass=1,,2"], "a value is missing"),
        (["chassis.mass=1..2"], "add a count"),
        (["chassis.mass=1..2:1"], "from 2 to"),
        (["chassis.mass=1..2 deg:3"], "wrong kind of unit"),
        (["chassis.road.grade=+-5%:3"], "spans nothing"),
        (["chassis.mass=1,2", "--samples", 5], "needs a range"),
        (["chassis.mass=1", "--vary", "chassis.mass=2"], "given twice"),
        (["half_shafts.damping=1", "--vary", "chassis.left.shaft.damping=2"], "both set"),
        (["chassis.mass=1..2:2000", "--vary", "engine.inertia=1..2:2000"], "Use --samples"),
        (["chassis.mass=1", "--workers", 0], "at least 1"),
        (["chassis.mass=1", "--timeout", 0], "above 0"),
    ],
)
def test_a_faulty_sweep_is_refused_before_anything_is_written(tmp_path, arguments, message):
    result = driveline("sweep", "--out", tmp_path / "out", "--vary", *arguments)
    assert result.exit_code == 1
    assert message in result.stderr
    assert not (tmp_path / "out").exists()


def test_a_sweep_in_which_every_case_fails_is_an_error(integrator, tmp_path):
    result = driveline("sweep", integrator, "--vary", "p.decay=-1,-2", "--workers", 1, "--out", tmp_path)
    assert result.exit_code == 1
    assert all("at least 0" in row["error"] for row in rows_in(tmp_path))


@pytest.mark.tools
class TestOnDask:
    @pytest.fixture
    def cluster(self, tmp_path):
        """A scheduler and two workers on loopback. They have a folder of their own, and cannot import the compiler."""
        home, processes = tmp_path / "cluster", []
        home.mkdir()
        (home / "ziglang.py").write_text("raise ImportError")
        environment = os.environ | {"PYTHONPATH": str(home), "DRIVELINE_CACHE": str(home), "TMPDIR": str(home)}
        common = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]

        def start(role, *arguments):
            command = [sys.executable, "-m", "dask", role, *common, "--scheduler-file", "address.json", *arguments]
            processes.append(subprocess.Popen(command, cwd=home, env=environment))

        try:
            start("scheduler", "--port", "0")
            wait_until(lambda: (file := home / "address.json").exists() and file.read_text().endswith("}"))
            for _ in range(2):
                start("worker", "--nthreads", "1", "--no-nanny")
            address = json.loads((home / "address.json").read_text())["address"]
            from distributed import Client

            with Client(address, set_as_default=False) as client:
                client.wait_for_workers(2, timeout=120)
            yield address, processes
        finally:
            for process in processes:
                process.kill()
                process.wait()

    def test_rows_equal_single_runs_though_a_worker_is_stopped_halfway(self, cluster, tmp_path):
        address, (_, worker, _) = cluster
        same = {"maneuver": "lift-off", "native": True}
        done = sweep(
            "lotus-49",
            vary={"differential.coast_ramp": "30..85 deg:60"},
            scheduler=address,
            out=tmp_path,
            progress=lambda share: share >= 0.5 and worker.kill(),
            **same,
        )
        assert worker.poll() is not None
        assert len(rows_in(tmp_path)) == 60
        assert not done.errors
        for index in (0, 29, 31, 59):
            overrides = {"differential.coast_ramp": float(done.columns["differential.coast_ramp"][index])}
            assert_equals_single_run(done.columns, index, run("lotus-49", overrides=overrides, **same))

    @pytest.mark.parametrize("native", [False, True])
    def test_workers_need_no_file_of_the_users_own_part(self, cluster, tmp_path, native):
        rig = own_part.written(tmp_path / "elsewhere")

        def hide_it(share):
            rig.with_name("my_parts.py").unlink(missing_ok=True)

        done = sweep(rig, vary={"coupling.damping": "1..4:4"}, scheduler=cluster[0], native=native, progress=hide_it)
        expected = [own_part.temperature(damping) for damping in (1, 2, 3, 4)]
        assert done.columns["final.coupling.temperature"] == pytest.approx(expected, abs=0.01)

    def test_a_system_travels_with_its_table_of_inputs(self, cluster, tmp_path):
        (tmp_path / "rotor.toml").write_text('rotor.type = "Inertia"')
        (tmp_path / "rig.toml").write_text('unit.type = "rotor.toml"')
        (tmp_path / "ramp.csv").write_text("time,unit.rotor.a.torque\n0,0\n0.2,60\n")
        vary = {"unit.rotor.inertia": [1, 2, 3]}
        done = sweep(tmp_path / "rig.toml", input=tmp_path / "ramp.csv", vary=vary, scheduler=cluster[0])
        assert done.columns["final.unit.rotor.speed"] == pytest.approx([6, 3, 2])

    def test_a_crash_or_a_hang_spares_the_workers_and_a_lost_scheduler_keeps_the_rows(self, cluster, tmp_path):
        address, (scheduler, *workers) = cluster
        model = saved(tmp_path, python_fmu(MOODY), "m.fmu")
        done = sweep(model, vary={"m.k": "1..6:6"}, timeout=2, scheduler=address, **ONE_STEP)
        assert done.columns["final.m.y"] == pytest.approx([1, math.nan, math.nan, math.nan, 5, 6], nan_ok=True)
        assert all(worker.poll() is None for worker in workers)
        wait_until(lambda: not any(psutil.Process(worker.pid).children() for worker in workers))

        model = saved(tmp_path, python_fmu(SLOW), "m.fmu")
        options = {"vary": {"m.k": "1..60:60"}, "out": tmp_path, **ONE_STEP}
        with pytest.raises(DrivelineError, match="Lost the scheduler"):
            sweep(model, scheduler=address, progress=lambda share: share > 0.3 and scheduler.kill(), **options)
        assert sweep(model, **options).resumed >= 18
