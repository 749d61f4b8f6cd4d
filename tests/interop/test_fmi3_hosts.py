"""FMI 3.0 exports beside their FMI 2.0 twins, in each host that runs them."""

import json
import os
import subprocess
import sys
from pathlib import Path

import fmpy
import numpy as np
import pytest
from fmpy.validation import validate_fmu
from support import c_host
from support.native import HERE
from support.tools import missing

from driveline_fmu import check, export_fmu

pytestmark = pytest.mark.tools
STEP, STEPS = 1e-3, 200
# The source, its options, the inputs that are held, and a speed that those move.
EXPORTS = {
    "Diff": ("Differential", {"overrides": {"kind": "salisbury"}}, {"carrier.torque": 9, "left.torque": -7}, "slip"),
    "Box": ("Gearbox", {}, {"a.torque": 5, "gear": 2}, "b.speed"),
    "Mesh": ("GearMesh", {"overrides": {"damping_time": 1e-3}}, {"a.torque": 5}, "b.speed"),
    "Joint": ("RevoluteJoint", {}, {"a.torque": 2, "radial_force": 1000}, "a.speed"),
    "Axle": (
        "m3-e30",
        {"parts": ["final_drive", "differential"]},
        {"final_drive.a.torque": 100, "differential.left.torque": -240},
        "differential.right.speed",
    ),
    "Car": ("m3-e30", {"maneuver": "tip-in"}, {}, "chassis.speed"),
}


def exported(name, folder, fmi, platforms=HERE):
    source, options, _, _ = EXPORTS[name]
    out = folder / str(fmi) / f"{name}.fmu"
    return export_fmu(source, out, native=True, fmi=fmi, platforms=platforms, warn=print, **options)[0]


def in_script(python, script, path, inputs, output):
    job = path.with_suffix(".json")
    given = {name: [float(value)] * STEPS for name, value in inputs.items()}
    job.write_text(json.dumps({"step": STEP, "steps": STEPS, "inputs": given, "outputs": [output]}))
    subprocess.run([python, Path(__file__).with_name("hosts") / script, path, job], check=True, cwd=path.parent)
    return json.loads(job.read_text())["rows"][-1][0]


@pytest.mark.parametrize("name", EXPORTS)
def test_it_is_valid_and_agrees_with_its_twin_in_every_host(name, tmp_path):
    _, _, inputs, moved = EXPORTS[name]
    twin, path = exported(name, tmp_path, 2), exported(name, tmp_path, 3, ("linux64", "x86_64-windows"))
    assert validate_fmu(str(path)) == []  # with the standard's schema
    findings = {finding.test: finding.status for finding in check(path).findings}
    assert set(findings.values()) <= {"pass", "warn"} and findings["reference"] == "pass"

    outputs = [output.variable.name for output in fmpy.read_model_description(twin).outputs]
    held = {key: lambda _, value=value: value for key, value in inputs.items()}
    options = {"stop_time": STEP * STEPS, "output_interval": STEP, "start_values": inputs, "output": outputs}
    in_fmpy = [fmpy.simulate_fmu(str(each), fmi_type="CoSimulation", **options) for each in (twin, path)]
    folders = [c_host.unpack(each.read_bytes()) for each in (twin, path)]
    in_c = [
        c_host.run(folder, STEP * STEPS, outputs, held, rolls_back=True, host=c_host.linux_host(fmi=fmi))
        for fmi, folder in enumerate(folders, 2)
    ]
    for output in outputs:
        assert np.array_equal(in_fmpy[0][output], in_fmpy[1][output]), output
        assert np.array_equal(in_c[0][output], in_c[1][output]), output

    expected = in_c[0][moved][-1]
    assert abs(expected) > 1
    on_wine = c_host.run(folders[1], STEP * STEPS, [moved], held, host=c_host.windows_host(fmi=3))[moved][-1]
    assert on_wine == pytest.approx(expected, rel=1e-6)
    assert in_script(sys.executable, "feed_ecos.py", path, inputs, moved) == pytest.approx(expected, rel=1e-6)
    python = os.environ.get("PYFMI_PYTHON") or missing("needs PYFMI_PYTHON, the python of an environment with PyFMI")
    assert in_script(python, "integrate_pyfmi.py", path, inputs, moved) == pytest.approx(expected, rel=1e-3)


def test_the_sources_are_strict_c99_and_export_all_functions(tmp_path):
    folder = c_host.unpack(exported("Box", tmp_path, 3).read_bytes())
    binary = folder / "binaries" / fmpy.platform_tuple / "Box.so"
    strict = ("-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-DFMI3_OVERRIDE_FUNCTION_PREFIX")
    c_host.compile_c(*strict, "-shared", "-fPIC", folder / "sources/all.c", "-o", tmp_path / "own.so", "-lm")
    for library in (binary, tmp_path / "own.so"):
        symbols = subprocess.run(["nm", "-D", "--defined-only", library], capture_output=True, text=True).stdout
        assert symbols.count(" T fmi3") == symbols.count(" T ") == 75
