"""The speed of a system in one piece, beside OpenModelica's FMU and beside the first release. On Linux, with `omc`:

    python tests/benchmarks/native.py [shuffle] [car] [chain]

`car` takes the first release from git, and needs its CasADi: pip install casadi. It fails if a target is missed.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

import numpy as np
from support import c_host, shuffle
from support.cycles import write_cycle
from support.native import ENGINE_TORQUE, HALF_SHAFT_TORQUE, in_one_piece, shuffle_system, system_file
from support.rig import SCRATCH

from driveline_fmu.files import models_folder

ROOT, FIRST_RELEASE = Path(__file__).parents[2], "85a0002"
STEP, ROUNDS = 1e-3, 20
NO_OPENMODELICA = (
    "The comparison needs OpenModelica's `omc` on the PATH. One way to get it:\n"
    "  micromamba create -n openmodelica -c conda-forge openmodelica && micromamba activate openmodelica"
)
EXPORT = """loadFile("ShuffleBenchmark.mo");
setCommandLineOptions("--fmiFlags=s:cvode");
buildModelFMU(ShuffleBenchmark, version="2.0", fmuType="cs", platforms={"static"});
getErrorString();
"""
missed = []


def report(label, value, *, at_least=-np.inf, at_most=np.inf):
    target = f"at least {at_least:g}" if np.isfinite(at_least) else f"at most {at_most:g}"
    print(f"  {label:64}{value:9.3g}   ({target})", flush=True)
    if not at_least <= value <= at_most:
        missed.append(label)


def least_seconds(runs):
    """In turns, so that all meet the machine's quiet moments."""
    rounds = [[run().seconds for run in runs] for _ in range(ROUNDS)]
    return np.min(rounds, axis=0)


def openmodelica_fmu():
    if not shutil.which("omc"):
        sys.exit(NO_OPENMODELICA)
    folder = Path(tempfile.mkdtemp(dir=SCRATCH))
    shutil.copy(models_folder() / "modelica" / "ShuffleBenchmark.mo", folder)
    (folder / "export.mos").write_text(EXPORT)
    done = subprocess.run(["omc", "export.mos"], cwd=folder, capture_output=True, text=True, check=False)
    if not (folder / "ShuffleBenchmark.fmu").is_file():
        sys.exit(f"OpenModelica could not export the FMU:\n{done.stdout}{done.stderr}")
    return (folder / "ShuffleBenchmark.fmu").read_bytes()


def shuffle_benchmark():
    def runner(archive, drive, torque):
        folder = c_host.unpack(archive)
        return lambda: c_host.run(folder, shuffle.DURATION, [torque], {drive: shuffle.engine_torque}, repeats=5)

    runs = {
        "OpenModelica's FMU with CVODE": runner(openmodelica_fmu(), "engine_torque", "half_shaft_torque"),
        "ours": runner(in_one_piece(shuffle_system()), ENGINE_TORQUE, HALF_SHAFT_TORQUE),
    }
    seconds = least_seconds(runs.values())
    print(f"Shuffle benchmark, from the C host at {STEP * 1e3:g} ms")
    for (name, run), taken in zip(runs.items(), seconds, strict=True):
        (torques,) = run().threads[0].values()
        error = shuffle.rms_error(STEP * np.arange(1, len(torques) + 1), torques)
        report(f"{name}, {shuffle.DURATION / taken:.0f} x real time: error in %", 100 * error, at_most=0.02)
    report("our speed over OpenModelica's", seconds[0] / seconds[1], at_least=10)


def command(source, cache, *arguments):
    """Its seconds by the clock and of CPU time, its summary, and the folder of its results."""
    out = Path(tempfile.mkdtemp(dir=SCRATCH))
    environment = os.environ | {"PYTHONPATH": str(source), "DRIVELINE_CACHE": str(cache)}
    words = [sys.executable, "-m", "driveline_fmu", "run", *map(str, arguments), "--out", str(out)]
    began, before = time.perf_counter(), sum(os.times()[2:4])
    subprocess.run(words, env=environment, check=True, capture_output=True)
    times = time.perf_counter() - began, sum(os.times()[2:4]) - before
    return *times, json.loads((out / "summary.json").read_text()), out


def car_benchmark():
    first = Path(tempfile.mkdtemp(dir=SCRATCH))
    files = subprocess.run(["git", "archive", FIRST_RELEASE], cwd=ROOT, capture_output=True, check=True).stdout
    subprocess.run(["tar", "-x"], cwd=first, input=files, check=True)
    subprocess.run([sys.executable, "-m", "compileall", "-qq", first / "src", ROOT / "src"], check=True)
    both = [(first / "src", first / "cache"), (ROOT / "src", Path(tempfile.mkdtemp(dir=SCRATCH)))]

    print("The M3, beside the first release")
    for label, runs, most in (("with an empty cache", 1, 30), ("again", 9, 2)):
        clock, cpu = np.median([command(*both[1], "--native", "--stop-time", 0.01)[:2] for _ in range(runs)], axis=0)
        report(f"seconds for `run --native` to start {label} ({cpu:.1f} of CPU)", clock, at_most=most)
    for maneuver, duration, target in (("acceleration", 16, 1.5), ("tip-in", 2, 3)):
        outs = [command(*each, "--native", "--maneuver", maneuver, "--stop-time", duration)[3] for each in both]
        folders = [c_host.unpack((out / "Vehicle.fmu").read_bytes()) for out in outs]
        runs = [lambda f=f, d=duration: c_host.run(f, d, ["chassis.speed"], repeats=3) for f in folders]
        old, new = least_seconds(runs)
        report(f"Vehicle.fmu on {maneuver}, {duration / new:.0f} x real time: gain", old / new, at_least=target)
    report("MB of the C host with Vehicle.fmu", runs[1]().peak_bytes / 1e6, at_most=20)
    cycle = write_cycle(SCRATCH / "cycle.csv", 1800)
    for each in both:
        command(*each, "--native", "--maneuver", cycle, "--stop-time", 1)
        command(*each, "--stop-time", 0.01)

    def least_cpu(*arguments):
        return np.min([[command(*each, *arguments)[1] for each in both] for _ in range(9)], axis=0)

    old, new = least_cpu("--native", "--maneuver", cycle)
    report(f"`run --native` on a drive cycle of 1,800 s, in {new:.1f} s of CPU: gain", old / new, at_least=3)
    old, new = least_cpu()
    report(f"`run` of the pythonfmu car, in {new:.1f} s of CPU: cost over the first", new / old, at_most=1.15)


def chain_benchmark():
    chain_of({"type": "Inertia", "inertia": 0.1})
    chain_of({"type": "RevoluteJoint", "inertia": 0.1, "preload_torque": 0.1})


def chain_of(rotor):
    print(f"A chain of {rotor['type']} parts on shafts")
    builds, runs = [], []
    for count in (20, 200):
        tables = {f"rotor{n}": dict(rotor) for n in range(count)}
        tables["rotor0"] |= {"initial_speed": 100.0}
        for n in range(1, count):
            ends = [f"rotor{n - 1}.b", f"rotor{n}.a"]
            tables[f"shaft{n}"] = {"type": "Shaft", "between": ends, "stiffness": 1e4, "damping": 1.0}
        _, cpu, _, out = command(
            ROOT / "src", tempfile.mkdtemp(dir=SCRATCH), system_file(tables), "--native", "--stop-time", STEP
        )
        folder, shaken = (
            c_host.unpack(next(out.glob("*.fmu")).read_bytes()),
            {"rotor0.a.torque": lambda t: 50 * np.sin(20 * t)},
        )
        builds.append(cpu)
        runs.append(lambda f=folder, i=shaken: c_host.run(f, 1.0, ["rotor0.a.speed"], i))
    steps = least_seconds(runs) * STEP
    report(f"200 over 20 to build, in {builds[1]:.0f} and {builds[0]:.0f} s of CPU", builds[1] / builds[0], at_most=15)
    report(
        f"200 over 20 per step, in {steps[1] * 1e6:.0f} and {steps[0] * 1e6:.1f} us", steps[1] / steps[0], at_most=15
    )


if __name__ == "__main__":
    for chosen in sys.argv[1:] or ("shuffle", "car", "chain"):
        {"shuffle": shuffle_benchmark, "car": car_benchmark, "chain": chain_benchmark}[chosen]()
    sys.exit(f"Missed: {'; '.join(missed)}" if missed else None)
