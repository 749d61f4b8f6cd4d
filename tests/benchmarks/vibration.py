"""`response` of the six-cylinder engine from an empty cache, and `orders` and `loads` on a log of a million rows."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

WRITE = """
import numpy as np
time = np.arange(1_000_000) / 1e4
rpm = 1000 + 30 * time
angle = (1000 + rpm) / 2 * time * np.pi / 30
torque = 300 + sum(40 / n * np.cos(n * angle) for n in (0.5, 2, 4, 7.3))
torque += np.random.default_rng(0).normal(0, 4, len(time))
np.savetxt("log.csv", np.c_[time, rpm, torque], "%.7g", ",", header="time [s],n [rpm],torque [N.m]", comments="")
"""
ENGINE, LOG = (
    ["response", "six-cylinder", "--speeds", "1000..2550 rpm"],
    ["log.csv", "--signal", "torque", "--reference", "n"],
)
COMMANDS = [ENGINE, [*ENGINE, "--misfire"], ["orders", *LOG], ["loads", *LOG, "--slope", "5"]]


def measure(folder, *arguments):
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"DRIVELINE_CACHE": cache}
        child = subprocess.Popen([sys.executable, *arguments], cwd=folder, env=environment, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
    assert status == 0
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        measure(folder, "-c", WRITE)
        pandas, _ = measure(folder, "-c", "import pandas; pandas.read_csv('log.csv')")
        for command in COMMANDS:
            seconds, megabytes = measure(folder, "-m", "driveline_fmu", *command)
            beside = f"{seconds / pandas:4.1f} times pandas reading it" * ("log.csv" in command)
            print(f"{' '.join(command):<58} {seconds:5.1f} s {megabytes:5.0f} MB  {beside}")
