"""The car's package in other people's masters, each in its own process. `pytest -m hosts -rP` shows the speeds."""

import csv
import importlib.util
import os
import re
import subprocess
import sys
import sysconfig
from collections import deque
from functools import cache
from pathlib import Path

import pytest
from support.rig import SCRATCH
from support.tools import missing, require

from driveline_fmu import run
from driveline_fmu.assembly.package import native_package, package
from driveline_fmu.export.native import this_platform
from driveline_fmu.files import write_file
from driveline_fmu.studies.request import Request

RECIPES = Path(__file__).with_name("hosts")
STEP, WHOLE_RUN, SHORT_RUN = 1e-3, 16.0, 3.0


@cache
def car(form):
    model = Request().setup()
    content = native_package(model, [this_platform()], False) if form == "native" else package(model)
    return write_file(SCRATCH / f"car_{form}.ssp", content)


@cache
def our_speed(form, stop_time):
    return run(car(form), step=STEP, stop_time=stop_time).results["chassis.speed"][-1]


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


def speed_in_omsimulator(form, stop_time, folder):
    command = [require("OMSimulator"), f"--stopTime={stop_time}", "--resultFile=car.csv", "--emitEvents=false"]
    environment = {}
    if form == "python":
        library = Path(*map(sysconfig.get_config_var, ("LIBDIR", "INSTSONAME")))
        if not (library.is_file() and ".so" in library.name):
            missing("needs a Python with a shared libpython")
        environment = {"LD_PRELOAD": str(library)}
    output_of([*command, car(form)], folder, **environment)
    with (folder / "car.csv").open() as file:
        [last] = deque(csv.DictReader(file, skipinitialspace=True), maxlen=1)
    (folder / "car.csv").unlink()  # it is large
    assert float(last["time"]) == pytest.approx(stop_time)
    return float(last["m3_e30.car.chassis.speed"])


def speed_in(host, form, stop_time, folder):
    if host == "omsimulator":
        return speed_in_omsimulator(form, stop_time, folder)
    output = output_of([python_for(host), RECIPES / f"run_{host}.py", car(form), STEP, stop_time], folder)
    return float(re.search(r"^speed (\S+)$", output, re.MULTILINE)[1])


def test_libcosim_runs_the_car(tmp_path):
    speed = speed_in("libcosim", "python", SHORT_RUN, tmp_path)
    assert speed == pytest.approx(our_speed("python", SHORT_RUN), rel=2e-3)


@pytest.mark.hosts
@pytest.mark.parametrize("form", ["python", "native"])
@pytest.mark.parametrize("host", ["fmpy", "libcosim", "ecos", "pyfmi", "omsimulator"])
def test_final_speed_agrees_with_our_master(host, form, tmp_path):
    speed, ours = speed_in(host, form, WHOLE_RUN, tmp_path), our_speed(form, WHOLE_RUN)
    print(f"{host}, {form}: {speed:.6f} m/s, ours {ours:.6f} m/s")
    assert speed == pytest.approx(ours, rel=2e-3)
