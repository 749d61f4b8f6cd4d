"""The car's package in other people's masters, each in its own process. `pytest -m hosts -rP` shows the speeds."""

import importlib.util
import os
import re
import subprocess
import sys
import sysconfig
from functools import cache
from pathlib import Path

import pytest
from support.rig import SCRATCH
from support.tools import missing, require

from driveline_fmu import run
from driveline_fmu.files import write_file
from driveline_fmu.fmi.export import build_fmu
from driveline_fmu.fmi.export.native import this_platform
from driveline_fmu.fmi.package.package import native_builder, package
from driveline_fmu.fmi.package.plan import Plan
from driveline_fmu.runtime.sources import load_model

RECIPES = Path(__file__).with_name("hosts")
STEP = 1e-3
STOP_TIMES = {"native": 16.0, "python": 1.0}  # the whole maneuver, and for the slower form its launch
TOLERANCES = {"pyfmi": 1e-6}  # which a host hands to the FMUs unasked


@cache
def car(form):
    builder = native_builder([this_platform()], False) if form == "native" else build_fmu
    content = package(Plan(load_model()), 1e-3, 16.0, builder)
    return write_file(SCRATCH / f"car_{form}.ssp", content)


@cache
def our_speed(form, tolerance=None):
    return run(car(form), step=STEP, stop_time=STOP_TIMES[form], tolerance=tolerance).results["chassis.speed"][-1]


def output_of(command, folder, **environment):
    done = subprocess.run(
        list(map(str, command)), cwd=folder, env=os.environ | environment, capture_output=True, text=True, timeout=900
    )
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]
    return done.stdout


def python_for(host):
    if host == "pyfmi":
        return os.environ.get("PYFMI_PYTHON") or missing("needs PYFMI_PYTHON, the python of an environment with PyFMI")
    module = {"libcosim": "libcosimpy", "ecos": "ecospy"}.get(host, host)
    return sys.executable if importlib.util.find_spec(module) else missing(f"needs the package {module}")


def in_omsimulator(form, stop_time, folder):
    environment = {"PACKAGE": str(car(form)), "STOP_TIME": str(stop_time)}
    if form == "python":
        library = Path(*map(sysconfig.get_config_var, ("LIBDIR", "INSTSONAME")))
        if not (library.is_file() and ".so" in library.name):
            missing("needs a Python with a shared libpython")
        environment["LD_PRELOAD"] = str(library)
    return output_of([require("OMSimulator"), RECIPES / "run_omsimulator.lua"], folder, **environment)


@pytest.mark.hosts
@pytest.mark.parametrize("form", STOP_TIMES)
@pytest.mark.parametrize("host", ["fmpy", "libcosim", "ecos", "pyfmi", "omsimulator"])
def test_final_speed_agrees_with_our_master(host, form, tmp_path):
    stop_time = STOP_TIMES[form]
    if host == "omsimulator":
        output = in_omsimulator(form, stop_time, tmp_path)
    else:
        output = output_of([python_for(host), RECIPES / f"run_{host}.py", car(form), STEP, stop_time], tmp_path)
    speed, ours = float(re.search(r"^speed (\S+)$", output, re.MULTILINE)[1]), our_speed(form, TOLERANCES.get(host))
    print(f"{host}, {form}: {speed:.9f} m/s, ours {ours:.9f} m/s")
    assert ours > 1 and speed == pytest.approx(ours, rel=1e-9)
    assert form == "python" or speed == pytest.approx(our_speed(form), rel=1e-4)
