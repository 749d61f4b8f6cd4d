"""How the time to build and to step grows with a system's length, and what the M3 costs as one FMU.

python tests/benchmarks/scale.py [clutches] [car] [chains]
"""

import os
import subprocess
import sys
import tempfile
from math import sin
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from support import c_host
from support.cycles import write_cycle
from support.native import in_one_piece, system_file
from support.rig import SCRATCH


def cost(cache, *arguments):
    """The seconds of CPU time and the megabytes of `driveline run`."""
    command = [
        sys.executable,
        "-m",
        "driveline_fmu",
        "run",
        *map(str, arguments),
        "--out",
        tempfile.mkdtemp(dir=SCRATCH),
    ]
    process = subprocess.Popen(command, env=os.environ | {"DRIVELINE_CACHE": cache}, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    assert not process.returncode, arguments
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def cold(*arguments):
    return cost(tempfile.mkdtemp(dir=SCRATCH), *arguments)


def car():
    cache, cycle = tempfile.mkdtemp(dir=SCRATCH), write_cycle(SCRATCH / "cycle.csv", 1800)
    for label in ("from an empty cache", "again"):
        print(f"run --native {label}: {cost(cache, '--native', '--stop-time', 0.01)[0]:.1f} s")
    print(f"on an 1,800 s drive cycle: {min(cost(cache, '--native', '--maneuver', cycle)[0] for _ in range(3)):.1f} s")
    for maneuver, duration in (("acceleration", 16), ("tip-in", 2)):
        run = c_host.run(c_host.unpack(in_one_piece("m3-e30", maneuver)), duration, ["chassis.speed"], repeats=50)
        print(f"Vehicle.fmu in {maneuver}: {duration / run.seconds:.0f} x real time, in {run.peak_bytes / 1e6:.1f} MB")


def chains():
    for count in (20, 200):
        tables = {f"rotor{n}": {"type": "Inertia", "inertia": 0.1} for n in range(count)}
        for n in range(1, count):
            ends = [f"rotor{n - 1}.b", f"rotor{n}.a"]
            tables[f"shaft{n}"] = {"type": "Shaft", "between": ends, "stiffness": 1e4, "damping": 1.0}
        path, shaken = system_file(tables | {"stop_time": 1e-3}), {"rotor0.a.torque": lambda t: 50 * sin(20 * t)}
        run = c_host.run(c_host.unpack(in_one_piece(path)), 1.0, ["rotor0.a.speed"], shaken, repeats=20)
        print(f"{count} inertias: {cold(path, '--native')[0]:.1f} s to build, {run.seconds * 1e3:.1f} µs for each step")


def clutches():
    for count in (16, 50):
        tables = {f"c{n}": {"type": "Clutch", "engagement": 1, "a.inertia": 0.01} for n in range(count)}
        tables |= {"stop_time": 0.01, "rigid": [[f"c{n - 1}.b", f"c{n}.a"] for n in range(1, count)]}
        print("{} rigidly joined clutches: {:.1f} s and {:.0f} MB".format(count, *cold(system_file(tables))))


if __name__ == "__main__":
    for chosen in sys.argv[1:] or ("clutches", "car", "chains"):  # a child's peak memory starts at its parent's
        {"car": car, "chains": chains, "clutches": clutches}[chosen]()
