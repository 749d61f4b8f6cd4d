"""No command loses a file, and a run that stops early leaves its rows and says why."""

import json
import signal
import subprocess
import sys
import time

import pytest
from support.foreign import component, package, probe, saved, system
from support.native import system_file

from driveline_fmu import InputError, Results, build, export_fmu, fit, run, sweep
from driveline_fmu.fmi.export.native import this_platform

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")
SHORT = {"stop_time": 0.01}


@pytest.fixture
def model(tmp_path):
    return saved(tmp_path, probe(), "p.fmu")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_system_with_a_long_list_of_parts_can_be_run_again_into_its_folder(tmp_path):
    rotors = {f"rotor{n}_{'of_the_crankshaft_' * 30}": {"type": "Inertia", "inertia": 0.1} for n in range(8)}
    source = system_file(rotors)
    run(source, native=True, out=tmp_path, stop_time=0.01)
    run(source, native=True, out=tmp_path, stop_time=0.02)
    assert Results.read(tmp_path / "results.csv")["time"][-1] == pytest.approx(0.02)


def test_build_leaves_a_suppliers_fmu_alone(tmp_path):
    saved(tmp_path, probe(), "Gearbox.fmu")
    with pytest.raises(InputError, match=r"Gearbox\.fmu is in the way"):
        build(out=tmp_path)
    assert contents(tmp_path) == {"Gearbox.fmu": probe()}


@pytest.mark.parametrize(
    ("name", "text"),
    [("results.csv", "time,p.x\n0,1\n1,2\n"), ("summary.json", "{}"), ("report.html", "<p>Mine</p>")],
)
def test_a_file_that_is_not_ours_is_not_replaced(tmp_path, model, name, text):
    (tmp_path / name).write_text(text)
    before = contents(tmp_path)
    with pytest.raises(InputError, match=f"{name} is in the way"):
        run(model, out=tmp_path)
    assert contents(tmp_path) == before


def test_sweeps_and_fits_spare_a_report_that_is_not_ours(tmp_path, model):
    (tmp_path / "report.html").write_text("Mine")
    (tmp_path / "log.csv").write_text("time,p.x\n" + "".join(f"{n / 10},{n}\n" for n in range(11)))
    with pytest.raises(InputError, match="in the way"):
        sweep(model, vary={"p.x0": [1, 2]}, out=tmp_path)
    with pytest.raises(InputError, match="in the way"):
        fit(model, data=tmp_path / "log.csv", free=["p.x0"], out=tmp_path)
    assert (tmp_path / "report.html").read_text() == "Mine"


def test_a_run_replaces_its_earlier_files_but_not_its_own_input(tmp_path):
    run(out=tmp_path, native=True, **SHORT)
    ours = (tmp_path / "Vehicle.fmu").read_bytes()
    run(out=tmp_path, stop_time=0.02)
    before = (tmp_path / "results.csv").read_bytes()
    assert Results.read(tmp_path)["time"][-1] == 0.02 and not (tmp_path / "Vehicle.fmu").exists()
    with pytest.raises(InputError, match=r"results\.csv is an input"):
        run(maneuver=tmp_path / "results.csv", out=tmp_path)
    assert (tmp_path / "results.csv").read_bytes() == before
    run(saved(tmp_path, ours, "Vehicle.fmu"), out=tmp_path, **SHORT)
    assert (tmp_path / "Vehicle.fmu").read_bytes() == ours


def test_the_copy_of_an_archive_replaces_only_an_earlier_copy(tmp_path):
    first, second, third = (package(system("top", component(name, x="output"))) for name in "abc")
    for content in (first, second):
        run(saved(tmp_path, content), out=tmp_path / "out", **SHORT)
        assert (tmp_path / "out" / "rig.ssp").read_bytes() == content
    saved(tmp_path / "out", third)
    assert any("left as it is" in text for text in run(tmp_path / "rig.ssp", out=tmp_path / "out", **SHORT).warnings)
    assert (tmp_path / "out" / "rig.ssp").read_bytes() == third


def started(model, out, **options):
    command = [sys.executable, "-m", "driveline_fmu", "run", model, "--stop-time", "1e5", "--out", out]
    return subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **options)


def whole_rows(folder):
    time = Results.read(folder)["time"]
    assert time.tolist() == [row / 100 for row in range(len(time))]
    return len(time)


@posix
def test_a_second_run_is_kept_out_and_sigterm_keeps_the_rows(tmp_path, model):
    out = tmp_path / "out"
    with started(model, out) as process:
        try:
            while process.poll() is None and not (out / "results.csv").exists():
                time.sleep(0.02)
            assert "has not ended" in json.loads((out / "summary.json").read_text())["error"]
            with pytest.raises(InputError, match=r"Another .*run"):
                run(model, out=out)
            while process.poll() is None and (out / "results.csv").stat().st_size < 1000:
                time.sleep(0.02)
        finally:
            process.terminate()
        assert "Traceback" not in process.communicate()[1]
    summary = json.loads((out / "summary.json").read_text())
    assert process.returncode == -signal.SIGTERM and "SIGTERM" in summary["error"]
    assert summary["stop_time"] == (whole_rows(out) - 1) / 100


@posix
def test_a_full_disk_keeps_the_rows_and_says_so(tmp_path, model):
    import resource

    out = tmp_path / "out"
    with started(model, out, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10**5, 10**5))) as process:
        assert "Make room" in process.communicate()[1]
    assert process.returncode == 1 and whole_rows(out) > 1000
    assert "File too large" in json.loads((out / "summary.json").read_text())["error"]


@pytest.mark.parametrize("out", ["out", None])
def test_a_run_too_long_to_record_says_how_much_it_would_be(tmp_path, model, out):
    with pytest.raises(InputError, match=r"1e\+14 rows, about [\d,.]+ TB"):
        run(model, stop_time=1e12, out=out and tmp_path / out)
    assert not (tmp_path / "out").exists()


def test_a_huge_grid_is_refused_before_anything_is_read():
    with pytest.raises(InputError, match="1000000000000 cases"):
        sweep("absent.ssp", vary={"a.x": "1..2:1000000", "a.y": "1..2:1000000"})


def test_a_file_of_ours_that_was_edited_is_the_users(tmp_path, model):
    out = tmp_path / "out"
    run(model, out=out, **SHORT)
    (out / "report.html").write_text(edited := (out / "report.html").read_text("utf-8") + "<!-- mine -->", "utf-8")
    with pytest.raises(InputError, match=r"report\.html is in the way"):
        run(model, out=out, **SHORT)
    assert (out / "report.html").read_text("utf-8") == edited


def test_an_edited_modelica_model_is_neither_replaced_nor_removed(tmp_path):
    options = {"native": True, "platforms": [this_platform()], "warn": lambda text: None}
    fmu, modelica = export_fmu("Inertia", tmp_path / "Rotor.fmu", **options)
    modelica.write_text(edited := modelica.read_text("utf-8") + "// mine\n", "utf-8")
    with pytest.raises(InputError, match=r"Rotor\.mo is in the way"):
        export_fmu("Inertia", fmu, **options)
    export_fmu("Inertia", fmu, warn=lambda text: None)
    assert modelica.read_text("utf-8") == edited
