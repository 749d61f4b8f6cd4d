"""An exported axle and car in other hosts and on other platforms."""

import json
import subprocess
import sys
import tomllib
from pathlib import Path

import fmpy
import numpy as np
import pytest
from fmpy.validation import validate_fmu
from support import c_host
from support.native import system_file
from support.rig import Rig
from support.tools import require

from driveline_fmu import check, export_fmu, run
from driveline_fmu.files import models_folder

pytestmark = pytest.mark.tools
STEP, DURATION = 1e-4, 0.2
AXLE = ["final_drive", "differential"]
TORQUES = {"final_drive.a.torque": 100.0, "differential.left.torque": -80.0, "differential.right.torque": -240.0}


def by_torque():
    """The parts to export, our own system, and our columns for the export's inputs and outputs."""
    speeds = ["final_drive.a.speed", "differential.left.speed", "differential.right.speed", "ring_mount.torque"]
    return AXLE, {}, TORQUES, {}, {name: name for name in speeds}


def by_speed():
    wheels = {
        "half_shafts": m3()["half_shafts"]
        | {"between": [["differential.left", "ice.a"], ["differential.right", "road.a"]]},
        "ice": {"type": "Inertia", "inertia": 1},
        "road": {"type": "Inertia", "inertia": 50},
    }
    inputs = {"half_shafts[1].b.speed": "ice.a.speed", "half_shafts[2].b.speed": "road.a.speed"}
    outputs = {name: name for name in ("final_drive.a.speed", "half_shafts[1].torque", "half_shafts[2].torque")}
    return [*AXLE, "half_shafts"], wheels, {"final_drive.a.torque": 100.0}, inputs, outputs


def m3():
    return tomllib.loads((models_folder() / "vehicles/m3-e30.toml").read_text())


def in_fmpy(path, inputs, outputs):
    rows = []
    with Rig(path) as rig:
        for values in zip(*inputs.values(), strict=True):
            rig.set(dict(zip(inputs, values, strict=True)))
            rig.step(STEP)
            rows.append([rig[name] for name in outputs])
    return np.array(rows)


def in_libcosim(path, inputs, outputs):
    job = path.with_suffix(".json")
    job.write_text(json.dumps({"step": STEP, "inputs": inputs, "outputs": outputs}))
    subprocess.run([sys.executable, Path(__file__).with_name("hosts") / "feed_libcosim.py", path, job], check=True)
    return np.array(json.loads(job.read_text())["rows"])


def in_c(host):
    def stepped(path, inputs, outputs):
        signals = {name: lambda time, values=values: values[int(time / STEP)] for name, values in inputs.items()}
        done = c_host.run(c_host.unpack(path.read_bytes()), DURATION, outputs, signals, step=STEP, host=host())
        return np.array([done[name] for name in outputs]).T

    return stepped


@pytest.mark.parametrize("case", [by_torque, by_speed])
def test_the_rear_axle_matches_our_own_run_in_every_host(case, tmp_path):
    parts, more, torques, inputs, outputs = case()
    system = system_file({name: m3()[name] for name in (*AXLE, "ring_mount")} | more)
    ours = run(system, overrides=torques, native=True, stop_time=DURATION, interval=STEP, tolerance=1e-7).results
    assert abs(ours["differential.slip"]).max() > 1
    given = {name: [value] * round(DURATION / STEP) for name, value in torques.items()}
    given |= {name: ours[column][1:].tolist() for name, column in inputs.items()}
    expected = np.array([ours[column][1:] for column in outputs.values()]).T

    platforms = ("linux64", "win64", "aarch64-linux")
    native, _ = export_fmu("m3-e30", tmp_path / "Native.fmu", parts=parts, native=True, platforms=platforms)
    (python,) = export_fmu("m3-e30", tmp_path / "Python.fmu", parts=parts)
    hosts = {
        "fmpy": (in_fmpy, native),
        "fmpy, pythonfmu": (in_fmpy, python),
        "libcosim": (in_libcosim, native),
        "C": (in_c(c_host.linux_host), native),
        "Wine": (in_c(c_host.windows_host), native),
        "qemu": (in_c(c_host.arm_host), native),
    }
    errors = {}
    for name, (host, path) in hosts.items():
        errors[name] = (abs(host(path, given, list(outputs)) - expected).max(0) / abs(expected).max(0)).round(6)
        print(name, errors[name])
    assert np.max(list(errors.values())) < 0.001
    for path in (native, python):
        assert validate_fmu(str(path)) == [] and check(path).passed


def test_a_processor_without_avx_gets_the_same_numbers(tmp_path):
    """The system calls no function of the C library, whose own results go by the processor."""
    tables = {
        "motor": {"type": "Inertia", "inertia": 0.1, "initial_speed": 50},
        "clutch": {"type": "Clutch", "engagement": 1},
        "load": {"type": "Inertia", "inertia": 0.3, "initial_speed": 5},
        "shaft": {"type": "Shaft", "between": ["clutch.b", "load.a"], "stiffness": 3e3, "damping": 0.1},
        "rigid": [["motor.b", "clutch.a"]],
    }
    path, _ = export_fmu(system_file(tables), tmp_path / "Rig.fmu", native=True, platforms=["linux64"])
    folder, old = c_host.unpack(path.read_bytes()), (require("qemu-x86_64"), "-cpu", "Nehalem", *c_host.linux_host())
    (binary,) = folder.glob("binaries/*/*")
    assert b"%ymm" in subprocess.run([require("objdump"), "-d", binary], capture_output=True, check=True).stdout
    here, there = (c_host.run(folder, 0.5, ["shaft.torque"], host=host)["shaft.torque"] for host in (None, old))
    assert np.ptp(here) > 10 and here.tolist() == there.tolist()


def test_a_car_drives_its_maneuver_with_every_input_at_zero_here_and_under_wine(tmp_path):
    options = {"maneuver": "hill-start", "native": True, "platforms": ("linux64", "win64")}
    path, _ = export_fmu("m3-e30", tmp_path / "Car.fmu", **options)
    variables = fmpy.read_model_description(path).modelVariables
    zeros = {variable.name: lambda _: 0.0 for variable in variables if variable.causality == "input"}
    assert len(zeros) <= 4 and sum(variable.causality == "output" for variable in variables) <= 30
    ours, folder = run(maneuver="hill-start", native=True).results, c_host.unpack(path.read_bytes())
    expected = ours["chassis.speed"][-1]
    for host in (c_host.linux_host(), c_host.windows_host()):
        speed = c_host.run(folder, ours["time"][-1], ["chassis.speed"], zeros, host=host)["chassis.speed"][-1]
        print(f"{speed:.6f} m/s, ours {expected:.6f} m/s")
        assert expected > 3 and speed == pytest.approx(expected, rel=1e-4)
    assert validate_fmu(str(path)) == [] and check(path).passed
