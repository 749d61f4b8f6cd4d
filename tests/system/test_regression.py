"""An export's reference test, and `compare --tolerance`: both must be able to fail."""

import json

import numpy as np
import pytest
from support.native import HERE
from typer.testing import CliRunner

from driveline_fmu import InputError, compare, export_fmu, run
from driveline_fmu.cli import app
from driveline_fmu.files import unzipped, zipped
from driveline_fmu.fmi.check.trials import FmuTrials
from driveline_fmu.fmi.export.reference import FOLDER
from driveline_fmu.fmi.master.ssp_reader import open_system

AXLE = {"parts": ["final_drive", "differential", "half_shafts"], "native": True, "platforms": HERE, "warn": print}
AXLE_VALUES = {"half_shafts.stiffness": 9000, "final_drive.backlash": 0.02, "differential.preload": 50}


def reference(path):
    return {name: content for name, content in unzipped(path.read_bytes()).items() if name.startswith(FOLDER)}


def verdict(path, files):
    """Of the FMU's reference test, with these files put into it."""
    path.write_bytes(zipped(unzipped(path.read_bytes()) | files))
    with open_system(path) as system:
        trials = FmuTrials(system.components[0], in_package=False)
        trials.beat = lambda: None
        return next(trials.reference())


def columns(path, name):
    header, *rows = reference(path)[f"{FOLDER}/example_{name}.csv"].decode().split()
    return dict(zip(header.split(","), np.loadtxt(rows, delimiter=",").T, strict=True))


@pytest.mark.tools
@pytest.mark.parametrize("changed", [None, *AXLE_VALUES])
def test_a_tenth_more_of_any_value_of_an_axle_fails_both_tests(changed, tmp_path):
    old = export_fmu("m3-e30", tmp_path / "A.fmu", overrides=AXLE_VALUES, **AXLE)[0]
    values = {name: value * (1.1 if name == changed else 1) for name, value in AXLE_VALUES.items()}
    new = export_fmu("m3-e30", tmp_path / "B.v2.fmu", overrides=values, **AXLE)[0]
    (tmp_path / "in.csv").write_bytes(reference(old)[f"{FOLDER}/example_in.csv"])
    for path in (old, new):
        run(path, input=tmp_path / "in.csv", out=tmp_path / path.stem)
    done = compare([tmp_path / "A", tmp_path / "B.v2"], tolerance="1%")
    print(done.judgement)
    assert done.passed == (changed is None)
    assert verdict(new, reference(old))[0] == ("fail" if changed else "pass")


def test_the_stimulus_moves_each_flange_and_breaks_the_friction(tmp_path):
    (path,) = export_fmu("Differential", tmp_path / "D.fmu", overrides={"kind": "salisbury", "preload": 800})
    results = columns(path, "out")
    assert all(np.ptp(results[f"{flange}.angle"]) > 0.2 for flange in ("carrier", "left", "right"))
    assert results["slip"].min() < -1 and results["slip"].max() > 1
    at_rest = {f"{FOLDER}/example_in.csv": "time,throttle\n0,0\n", f"{FOLDER}/example_out.csv": "time,slip\n0,0\n1,0\n"}
    assert verdict(path, at_rest) == (
        "fail",
        "Nothing moves in the reference of 'example', so a wrong FMU would match it too.",
    )


def test_a_supplier_gives_their_own_stimulus(tmp_path):
    table, options = tmp_path / "bench.csv", {"overrides": {"inertia": 2}, "columns": {"a.torque": "T [kN.m]"}}
    table.write_text("time,T\n0,0.004\n0.25,0.004\n0.25,-0.004\n0.3,-0.004\n")
    (path,) = export_fmu("Inertia", tmp_path / "J.fmu", stimulus=table, **options)
    assert columns(path, "out")["a.speed"][-1] == pytest.approx(2 * (0.25 - 0.05))
    assert verdict(path, {})[0] == "pass"
    table.write_text("time,T\n0,0\n1,0\n")
    with pytest.raises(InputError, match="moves none"):
        export_fmu("Inertia", tmp_path / "J.fmu", stimulus=table, **options)


TIME = np.linspace(0, 1, 1001)


def folder(home, name, delay=0.0, gain=1.0, spike=0.0, time=TIME, **metrics):
    """As a run of NAME.fmu leaves it: a jump, and the ringing that follows."""
    since = time - 0.3005 - delay
    torque = gain * 100 * (since > 0) * (1 + np.exp(-5 * since) * np.cos(60 * since)) + spike * (time == 0.8)
    (home / name).mkdir()
    header = f"time,{name}.torque,{name}.idle.torque"
    noise = 1e-12 * np.sin(1000 * since)
    np.savetxt(home / name / "results.csv", np.c_[time, torque, noise], delimiter=",", header=header, comments="")
    (home / name / "summary.json").write_text(json.dumps({"format": 1, "realtime_factor": 5, "peak": 2.0} | metrics))
    return home / name


@pytest.mark.parametrize(
    ("change", "worst"),
    [
        ({"delay": 0.003, "realtime_factor": 50, "gain": 1.005, "peak": 2.01}, None),
        ({"delay": 0.02}, "torque is off by"),
        ({"gain": 1.02}, "torque is off by 2 % at 0.301 s in B"),
        ({"spike": 20}, "at 0.8 s"),
        ({"spike": np.nan}, "torque differs"),
        ({"peak": 2.1}, "peak is off by 5 % in B: 2.1 for 2"),
        ({"peak": None}, "no value for 2"),
        ({"time": TIME[:900]}, "the stop time differs"),
    ],
)
def test_compare_names_the_worst_and_sets_the_exit_code(change, worst, tmp_path):
    folders = [str(folder(tmp_path, "A")), str(folder(tmp_path, "B", **change))]
    done = CliRunner().invoke(app, ["compare", *folders, "--tolerance", "1%", "--out", str(tmp_path / "out")])
    assert done.exit_code == bool(worst) and (worst or "Passed") in done.stdout.splitlines()[-1]


def test_a_lost_signal_fails_and_a_new_one_does_not(tmp_path):
    whole, part = folder(tmp_path, "A"), folder(tmp_path, "B")
    rows = (part / "results.csv").read_text().splitlines()
    (part / "results.csv").write_text("".join(row.rpartition(",")[0] + "\n" for row in rows))
    done = compare([whole, part], tolerance="1%")
    assert not done.passed and "idle.torque is missing from B" in str(done.judgement)
    assert compare([part, whole], tolerance="1%").passed
    assert compare([whole, part], tolerance="1%", signals=["torque"]).passed


def test_the_tolerances_are_checked_and_the_time_can_be_chosen(tmp_path):
    folders = [folder(tmp_path, "A"), folder(tmp_path, "B", delay=0.02)]
    assert compare(folders, signals=["A.torque"], tolerance=0.01, time_tolerance="25 ms").passed
    with pytest.raises(InputError, match="below 100 %"):
        compare(folders, tolerance=1)
