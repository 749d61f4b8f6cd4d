"""The car's package, as the command and other runners see it."""

import csv
import json
import signal
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import numpy as np
import pytest
from fmpy.ssp.simulation import simulate_ssp
from fmpy.ssp.ssd import read_ssd, validate_tree
from fmpy.validation import validate_fmu
from lxml import etree
from typer.testing import CliRunner

import driveline_fmu
from driveline_fmu import InputError, Results, SimulationError, run
from driveline_fmu.cli import app
from driveline_fmu.components import COMPONENTS
from driveline_fmu.fmi.package.package import blueprint
from driveline_fmu.fmi.package.plan import Plan
from driveline_fmu.fmi.package.ssp_writer import structure_files
from driveline_fmu.runtime.sources import load_model
from driveline_fmu.system.system import load_system

ROOT = Path(__file__).parents[2]


def driveline(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def test_run_passes_100_km_h_and_stock_fmpy_agrees(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    done = driveline("run", "--stop-time", 7)
    assert done.exit_code == 0 and "0-100 km/h" in done.stdout and done.stderr == ""
    assert sorted(p.name for p in Path("results").iterdir()) == [
        ".driveline-files.json",
        "m3-e30.ssp",
        "report.html",
        "results.csv",
        "summary.json",
    ]
    results, summary = Results.read("results"), json.loads(Path("results/summary.json").read_text())
    speed = results["chassis.speed"]
    assert (speed[0], results["time"][-1]) == (0, 7) and speed[-1] > 100 / 3.6
    assert set(results["gearbox.engaged_gear"]) == {0, 1, 2, 3}
    assert summary["time_0_100"] == pytest.approx(6.7, rel=0.08)
    assert summary["energy_residual"] < 0.005 and summary["realtime_factor"] > 0

    stock = simulate_ssp("results/m3-e30.ssp", stop_time=7 - 5e-4, step_size=1e-3)
    assert stock["chassis.speed"][-1] == pytest.approx(speed[-1], rel=2e-3)


@pytest.mark.tools
def test_build_writes_valid_fmus_and_a_schema_valid_package(tmp_path):
    assert driveline("build", "--out", tmp_path).exit_code == 0
    assert {p.name for p in tmp_path.glob("[!.]*")} == {"m3-e30.ssp", *(f"{name}.fmu" for name in COMPONENTS)}
    assert len(read_ssd(tmp_path / "m3-e30.ssp", validate=True).system.elements) == 7
    with zipfile.ZipFile(tmp_path / "m3-e30.ssp") as package:
        for name in package.namelist():
            if name.endswith(".ssv"):
                validate_tree(etree.fromstring(package.read(name)), "SystemStructureParameterValues.xsd")
        assert validate_fmu(package.extract("resources/GearMesh.fmu", tmp_path)) == []


def test_tracked_system_structure_is_current():
    tracked = ROOT / "ssp" / "m3-e30"
    paths = (*tracked.glob("*.ssd"), *tracked.glob("resources/*.ssv"))
    found = {path.relative_to(tracked).as_posix(): path.read_bytes() for path in paths}
    assert found == structure_files(blueprint(Plan(load_model()), 1e-3, 16.0)), "run `driveline build` in the checkout"


def test_a_package_runs_like_its_vehicle_and_takes_the_same_overrides(tmp_path):
    overrides = {"half_shafts.stiffness": "100 N.m/deg", "gearbox.gear": 3, "differential.kind": "open"}
    run(maneuver="tip-in", stop_time=0.01, out=tmp_path)
    again = run(tmp_path / "m3-e30.ssp", overrides=overrides, stop_time=0.2)
    direct = run(maneuver="tip-in", overrides=overrides, stop_time=0.2)
    np.testing.assert_array_equal(again.results.to_numpy(), direct.results.to_numpy())
    assert set(again.results["gearbox.engaged_gear"]) == {3}


def full_load(values, rpm):
    points = range(1, int(values["engine.points"]) + 1)
    speeds, torques = ([values[f"engine.curve[{n}].{key}"] for n in points] for key in ("speed", "torque"))
    return np.interp(rpm * np.pi / 30, speeds, torques)


def test_a_vehicle_of_three_lines_changes_only_those(tmp_path):
    (tmp_path / "dyno.csv").write_text("rpm;Torque [Nm]\n1000;100,5\n7000;220,5\n")
    (tmp_path / "mine.toml").write_text(
        'base = "m3-e30"\nengine.curve = "dyno.csv"\ndifferential.power_ramp = "60 deg"\n'
    )
    mine, stock = load_model(tmp_path / "mine.toml").values, load_model().values
    assert mine["differential.power_ramp"] == pytest.approx(np.pi / 3)
    assert full_load(mine, 4000) == pytest.approx(160.5)
    assert mine["chassis.mass"] == stock["chassis.mass"] == 1275


def test_a_long_dyno_curve_keeps_every_point(tmp_path):
    speeds = np.arange(1000, 7301, 10)
    torques = 240 - ((speeds - 4750) / 400) ** 2
    (tmp_path / "dyno.csv").write_text(
        "rpm,Nm\n" + "".join(f"{s},{t:.4f}\n" for s, t in zip(speeds, torques, strict=True))
    )
    engine = load_model(overrides={"engine.curve": tmp_path / "dyno.csv"}).values
    curve = engine.table("engine.points")
    np.testing.assert_allclose([curve.column(0, rpm * np.pi / 30) for rpm in speeds.tolist()], torques, atol=1e-4)


@pytest.mark.parametrize("name", ["lotus-49", "tip-in"])
def test_models_are_listed_and_copied_but_never_overwritten(name, tmp_path):
    assert name in driveline("list").stdout
    assert driveline("copy", name, tmp_path).exit_code == 0
    copy = tmp_path / f"my-{name}.toml"
    assert load_model(copy) if name == "lotus-49" else load_model(maneuver=copy)
    copy.write_text("edited")
    assert driveline("copy", name, tmp_path).exit_code == 1 and copy.read_text() == "edited"


@pytest.mark.parametrize("path", sorted((ROOT / "models" / "vehicles").glob("*.toml")), ids=lambda path: path.stem)
def test_every_bundled_value_is_marked(path):
    notes = {name: setting.note for name, setting in load_system(path).settings.items()}
    assert len(notes) > 50
    assert [name for name, note in notes.items() if not note.startswith(("published", "assumed"))] == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (
            ["--set", "gearbox.rod[2].inertia=-1"],
            "gearbox.rod[2].inertia = -1 kg.m2: it must be at least 0",
        ),
        (["--set", "gearbox.ratio[3]=0"], "gearbox.ratio[3] = 0: it must be other than 0"),
        (["--set", "gearbox.gear=7"], "gearbox.gear = 7: this gearbox has -1 (reverse), 0 and 1 to 5"),
        (["--set", "bearing.axial_force=nan"], "bearing.axial_force"),
        (["--set", "differential.power_ramp=45"], "at most 1.5708 rad (90 deg)"),
        (["--set", "differential.power_ramp=45 kg"], "differential.power_ramp"),
        (["--set", "differential.kind=salisbry"], "Did you mean 'salisbury'?"),
        (["--set", "chassis.mas=1000"], "Did you mean 'chassis.mass'?"),
        (["--set", "half_shafts.stiffness=0"], "half_shafts.stiffness = 0"),
        (["--set", "engine.throttle=0.5"], "driver.throttle drives that input"),
        (["--set", "chassis.mass"], "write COMPONENT.VARIABLE=VALUE"),
        (["m3e30"], "Did you mean 'm3-e30'?"),
        (["--maneuver", "tipin"], "Did you mean 'tip-in'?"),
        (["--step", "0"], "The step is 0 s"),
        (["missing.toml"], "missing.toml"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(arguments, message, tmp_path):
    done = driveline("run", *arguments, "--out", tmp_path / "out")
    assert done.exit_code == 1 and message in done.stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('base = "m3-e30"\n\n[engine]\ninertia = -1\n', r"line 4: engine.inertia = -1 kg.m2"),
        ('base = "m3-e30"\n[gearbx]\ngears = 4\n', r"line 2: .*Did you mean 'gearbox'"),
        ('base = "mine.toml"\n', "leads back to this file"),
        ("format = 3\n", "this release reads formats 1 to 2"),
        ("[chassis]\nmass = 900\n", 'start the file with base = "m3-e30"'),
    ],
)
def test_a_faulty_vehicle_file_gets_its_line(text, message, tmp_path):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        run(tmp_path / "mine.toml")


def test_a_gear_that_the_car_lacks_is_refused_with_its_time(tmp_path):
    (tmp_path / "trace.csv").write_text("time,throttle,gear\n0,0.2,1\n2.5,0.2,7\n3,0,7\n")
    with pytest.raises(InputError, match=r"at t = 2\.5 s, gearbox\.gear = 7"):
        run(maneuver=tmp_path / "trace.csv")


def test_a_failed_step_keeps_the_results_so_far(tmp_path):
    with pytest.raises(SimulationError, match="bearing"):
        run(overrides={"bearing.a.torque": 1e99}, out=tmp_path)
    assert len(Results.read(tmp_path)["time"]) >= 1
    assert "bearing" in json.loads((tmp_path / "summary.json").read_text())["error"]
    assert (tmp_path / "report.html").exists()


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_ctrl_c_keeps_the_results_so_far(tmp_path):
    command = [
        sys.executable,
        "-m",
        "driveline_fmu",
        "run",
        "--interval",
        "1 ms",
        "--stop-time",
        "600",
        "--out",
        tmp_path,
    ]
    table = tmp_path / "results.csv"
    # A shell that runs the tests in the background hands SIGINT down as ignored.
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as process:
        while process.poll() is None and not (table.exists() and table.stat().st_size > 100_000):
            time.sleep(0.1)
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate()[1]
    assert process.returncode == 130
    header, *rows = csv.reader(table.read_text().splitlines())
    assert len(rows) > 10 and all(len(row) == len(header) for row in rows)
    assert "interrupted" in (tmp_path / "report.html").read_text()


def test_the_public_names_all_load():
    assert all(getattr(driveline_fmu, name) for name in driveline_fmu.__all__)
