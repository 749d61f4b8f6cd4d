"""The Model Exchange FMUs, imported into OpenModelica."""

import shutil
import subprocess

import numpy as np
import pandas
import pytest
from support.model_exchange import native
from support.rig import Rig
from support.tools import require

from driveline_fmu.files import models_folder
from driveline_fmu.modelling.line_end import LINE

pytestmark = pytest.mark.tools


def run_omc(folder, script, result, *fmus):
    for name in fmus:
        shutil.copy(native(name), folder / f"{name}.fmu")
    done = subprocess.run([require("omc"), script], cwd=folder, capture_output=True, text=True, timeout=300)
    assert "The simulation finished successfully" in done.stdout, done.stdout
    return pandas.read_csv(folder / result).drop_duplicates("time")


def axle_in_co_simulation(step, steps_per_row):
    """ImportedAxle.Rig, with our own shaft between the FMUs."""
    gears = {"kind": "bevel", "a.teeth": 10, "b.teeth": 40, "a.inertia": 0.05, "b.inertia": 0.04, "damping_time": 1e-3}
    clutches = {"kind": "salisbury", "clutches": 4, "preload": 20, "left.inertia": 1, "right.inertia": 1}
    mesh = Rig(native("GearMesh"), gears | {"initial_speed": 80, "b.shaft.stiffness": 2e4})
    axle = Rig(native("Differential"), clutches | {"initial_speed": 20, "carrier.shaft.stiffness": 2e4})
    loads, rows = np.zeros(2), []
    with mesh, axle:
        for index in range(round(1 / step)):
            time = (index + 0.5) * step
            targets = 10 * np.array([axle["left.speed"], axle["right.speed"] * (0.2 if 0.3 < time < 0.5 else 1)])
            change = (targets - loads) * -np.expm1(-step / 0.01)
            left, right = -(loads + change / 2)
            loads += change
            mesh["a.torque"] = -60 if time < 0.1 else 100
            axle.set({"throttle": float(time > 0.1), "left.torque": left, "right.torque": right})
            for name in LINE:
                mesh[f"b.receive.{name}"] = axle[f"carrier.send.{name}"]
                axle[f"carrier.receive.{name}"] = mesh[f"b.send.{name}"]
            mesh.step(step)
            axle.step(step)
            if (index + 1) % steps_per_row == 0:
                rows.append(
                    {"time": mesh.time, "shaftTorque": axle["carrier.shaft.torque"]}
                    | {f"finalDrive.{name}": mesh[name] for name in ("a.speed", "penetration", "energy.dissipated")}
                    | {f"differential.{n}": axle[n] for n in ("left.speed", "right.speed", "slip", "energy.dissipated")}
                )
    return pandas.DataFrame(rows)


def test_the_imported_axle_agrees_with_co_simulation(tmp_path):
    for file in (models_folder() / "modelica").glob("ImportedAxle.*"):
        shutil.copy(file, tmp_path)
    imported = run_omc(tmp_path, "ImportedAxle.mos", "ImportedAxle_res.csv", "GearMesh", "Differential")
    expected = axle_in_co_simulation(4e-5, 25)
    assert expected["differential.slip"].min() < -1 and expected["differential.slip"].iloc[-1] == 0
    assert expected["finalDrive.penetration"].min() < -0.01 < 0.01 < expected["finalDrive.penetration"].max()
    for name in expected.columns[1:]:
        column = imported[name.replace(".", "_").replace("_", ".", "." in name)]
        error = (np.interp(expected["time"], imported["time"], column) - expected[name]).abs().max()
        print(f"{name}: {error / expected[name].abs().max():.3%} of its peak")
        assert error < 0.005 * expected[name].abs().max(), name


def test_an_unchanged_wrapper_takes_its_parameters_and_starts_in_the_given_gear(tmp_path):
    unused = "".join(f"{flange}_receive_{name} = 0, " for flange in "ab" for name in LINE)
    given = "ratio_2_ = 2, initial_speed = 10, gear = 2, a_torque = 1, b_torque = 0"
    (tmp_path / "run.mos").write_text(f"""
        setCommandLineOptions("--allowNonStandardModelica=reinitInAlgorithms");
        importFMU("Gearbox.fmu", generateInputConnectors = false, generateOutputConnectors = false);
        loadFile("Gearbox_me_FMU.mo");
        loadString("model Rig Gearbox_me_FMU box({unused}{given}); end Rig;");
        simulate(Rig, outputFormat = "csv");
    """)
    result = run_omc(tmp_path, "run.mos", "Rig_res.csv", "Gearbox")
    expected = (10 + result["time"].to_numpy() / (0.02 + 0.02 / 4)) / 2
    assert result["box.b_speed"].to_numpy() == pytest.approx(expected, rel=1e-5)
