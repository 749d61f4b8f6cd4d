"""What a motor's map of 100 by 100 costs beside one of 8 by 8: to build from a cold cache, and to run in both forms."""

import math
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from modes import cpu_seconds

sys.path.insert(0, str(Path(__file__).parents[1]))
from support import c_host
from support.native import HERE

from driveline_fmu import SystemBuilder, run


def rig(folder, size):
    """The points are uneven, so that each look-up is a full search."""
    speeds, torques = 1000 * np.linspace(0, 1, size) ** 2, 300 * np.linspace(-1, 1, size) ** 3
    rows = [["speed [rad/s] \\ torque [N.m]", *torques]]
    rows += [[speed, *(0.9 - 1e-7 * (speed - 500) ** 2 - 1e-6 * torques**2)] for speed in speeds]
    (folder / f"{size}.csv").write_text("".join(",".join(map(str, row)) + "\n" for row in rows), "utf-8")
    system = SystemBuilder("rig", stop_time=5, step=1e-3)
    system.add("motor", "Motor", efficiency=folder / f"{size}.csv", response_time=0.01, torque_request=20, inertia=0.2)
    return system.save(folder / f"rig{size}.toml")


def costs(folder, size):
    source, fmu = rig(folder, size), folder / f"Rig{size}.fmu"
    export = ("-m", "driveline_fmu", "export", source, "--out", fmu)
    found = {"build, pythonfmu": cpu_seconds(*export)}
    found["build, native"] = cpu_seconds(*export, "--native", "--platform", *HERE)
    request = {"torque_request": lambda moment: 10 + 250 * math.sin(3 * moment)}
    stepped = c_host.run(c_host.unpack(fmu.read_bytes()), 20, ["electrical_power"], request, repeats=20)
    times = []
    for _ in range(3):
        before = time.process_time()
        run(source)
        times.append(time.process_time() - before)
    return found | {"run, native": stepped.seconds, "run, pythonfmu": min(times)}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        small, large = costs(Path(home), 8), costs(Path(home), 100)
    for name in small:
        print(f"{name}: {small[name]:.3g} s of CPU for 8 by 8, and {large[name] / small[name]:.2f} times that")
