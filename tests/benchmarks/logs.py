"""The CPU time to load a trace of a million rows, beside pandas reading the same file. Each is a new process."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROWS = 1_000_000
WRITE = f"""
import sys, numpy as np
time = np.arange({ROWS}) / 1000
speed = 50 + 40 * np.sin(time / 20) + np.random.default_rng(0).normal(0, 0.1, len(time))
np.savetxt(sys.argv[1], np.c_[time, speed], "%.3f", ",", header="time [s],speed [km/h]", comments="")
"""
LOADERS = {
    "driveline": "import sys; from driveline_fmu.vehicle.maneuver import load_maneuver; load_maneuver(sys.argv[1])",
    "pandas": "import sys, pandas; pandas.read_csv(sys.argv[1])",
}


def measure(program, path):
    _, status, usage = os.wait4(subprocess.Popen([sys.executable, "-c", program, path]).pid, 0)
    assert status == 0
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        trace = Path(folder, "trace.csv")
        measure(WRITE, trace)
        found = {name: measure(program, trace) for name, program in LOADERS.items()}
    for name, (seconds, megabytes) in found.items():
        print(f"{name:<10} {seconds:5.1f} s {megabytes:5.0f} MB  {seconds / found['pandas'][0]:4.1f} times pandas")
