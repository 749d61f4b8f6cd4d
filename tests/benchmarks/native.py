"""The speed of the native FMUs, beside OpenModelica's and the Python form's. Run it on Linux, on a quiet machine:

    python tests/benchmarks/native.py

It installs nothing. It fails if the fused shuffle benchmark or Vehicle.fmu misses its target.
"""

import shutil
import subprocess
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

import numpy as np
from driveline_fmu.assembly.fused import vehicle_fmu
from support import c_host, shuffle
from support.native import ENGINE_TORQUE, HALF_SHAFT_TORQUE, HERE, bundled_car, fused_shuffle, shaft_wires
from support.rig import SCRATCH

from driveline_fmu.assembly.package import native_package, package
from driveline_fmu.components import COMPONENTS
from driveline_fmu.cosim.master import simulate
from driveline_fmu.cosim.ssp_reader import open_system
from driveline_fmu.export.native import Part, build_fused_fmu
from driveline_fmu.files import models_folder, write_file

STEP = 1e-3
LEAST_RATIO, LARGEST_ERROR, LEAST_REAL_TIME, MOST_BYTES = 3, 0.003, 100, 20e6
ROUNDS = 30
NO_OPENMODELICA = (
    "The comparison needs OpenModelica's `omc` on the PATH. One way to get it:\n"
    "  micromamba create -n openmodelica -c conda-forge openmodelica && micromamba activate openmodelica"
)
EXPORT = """loadFile("ShuffleBenchmark.mo");
setCommandLineOptions("--fmiFlags=s:cvode");
buildModelFMU(ShuffleBenchmark, version="2.0", fmuType="cs", platforms={"static"});
getErrorString();
"""


def openmodelica_fmu():
    folder = Path(tempfile.mkdtemp(dir=SCRATCH))
    shutil.copy(models_folder() / "modelica" / "ShuffleBenchmark.mo", folder)
    (folder / "export.mos").write_text(EXPORT)
    done = subprocess.run(["omc", "export.mos"], cwd=folder, capture_output=True, text=True, check=False)
    if not (folder / "ShuffleBenchmark.fmu").is_file():
        sys.exit(f"OpenModelica could not export the FMU:\n{done.stdout}{done.stderr}")
    return (folder / "ShuffleBenchmark.fmu").read_bytes()


def shuffle_benchmark():
    version = subprocess.run(["omc", "--version"], capture_output=True, text=True, check=True).stdout.strip()
    peer = f"OpenModelica {version}, CVODE"
    contestants = {
        peer: (c_host.unpack(openmodelica_fmu()), "engine_torque", "half_shaft_torque"),
        "fused": (c_host.unpack(fused_shuffle()), ENGINE_TORQUE, HALF_SHAFT_TORQUE),
    }

    def run(name, **options):
        folder, drive, torque = contestants[name]
        return c_host.run(folder, shuffle.DURATION, [torque], {drive: shuffle.engine_torque}, repeats=5, **options)

    # In turns, so that both meet the machine's quiet moments.
    rounds = [{name: run(name).seconds for name in contestants} for _ in range(ROUNDS)]
    seconds, errors = {name: min(each[name] for each in rounds) for name in contestants}, {}
    print(f"Shuffle benchmark, from the C host at {STEP * 1e3:g} ms")
    for name, (_, _, torque) in contestants.items():
        result = run(name, times_steps=True)
        errors[name] = shuffle.rms_error(STEP * np.arange(1, len(result[torque]) + 1), result[torque])
        print(
            f"  {name:44}{shuffle.DURATION / seconds[name]:7.0f} x real time, worst step "
            f"{result.worst_step * 1e6:4.0f} us, RMS error of half-shaft torque {errors[name]:.3%} of its peak"
        )
    ratio = seconds[peer] / seconds["fused"]
    print(f"  ratio {ratio:.2f}; the target is {LEAST_RATIO} within {LARGEST_ERROR:.1%}")
    return ratio >= LEAST_RATIO and max(errors.values()) <= LARGEST_ERROR


def in_master(archive, duration):
    """The least CPU time of three runs."""
    moments = []
    with open_system(write_file(SCRATCH / "car.ssp", archive)) as system:
        for _ in range(3):
            simulate(
                system,
                step=STEP,
                stop_time=duration,
                interval=duration,
                on_row=lambda *_: moments.append(time.process_time()),
            )
    return np.diff(moments)[::2].min()


def car_benchmark():
    car = bundled_car()
    duration, folder = car.maneuver.stop_time, c_host.unpack(vehicle_fmu(car, HERE, False))
    print(f"{car.vehicle.name}, {car.maneuver.name} for {duration:g} s, at {STEP * 1e3:g} ms")
    for name, archive in (("pythonfmu", package(car)), ("native", native_package(car, HERE, False))):
        print(f"  {name + ' FMUs in the master':44}{duration / in_master(archive, duration):7.1f} x real time")
    result = c_host.run(folder, duration, ["chassis.speed"], repeats=20)
    worst = c_host.run(folder, duration, ["chassis.speed"], repeats=5, times_steps=True).worst_step
    print(
        f"  {'Vehicle.fmu from the C host':44}{duration / result.seconds:7.0f} x real time, worst step "
        f"{worst * 1e6:4.0f} us, {result.peak_bytes / 1e6:.1f} MB in all"
    )
    return duration / result.seconds >= LEAST_REAL_TIME and result.peak_bytes < MOST_BYTES


def scaling_benchmark():
    print(f"A chain of rotors on shafts in one FMU, which steps once per {STEP * 1e3:g} ms")
    for count in (2, 4, 8, 16, 32, 64):
        names = [f"rotor{number}" for number in range(count)]
        values = {name: {"inertia": 0.1, "preload_torque": 0.1, "initial_speed": 100.0} for name in names}
        wires = []
        for first, second in pairwise(names):
            wires += shaft_wires(f"{first}.b", f"{second}.a")
            values[first] |= {"b.shaft.stiffness": 1e4, "b.shaft.damping": 1.0}
            values[second] |= {"a.shaft.stiffness": 1e4, "a.shaft.damping": 1.0}
        parts = [Part(name, COMPONENTS["RevoluteJoint"], values[name]) for name in names]
        folder = c_host.unpack(build_fused_fmu("Chain", parts, wires, step=STEP, stop_time=1, platforms=HERE))
        run = c_host.run(folder, 1.0, ["rotor0.a.speed"], {"rotor0.a.torque": lambda _: 50.0}, repeats=100)
        per_step = run.seconds * STEP
        print(f"  {count:3} components{per_step * 1e6:7.2f} us a step,{per_step * 1e9 / count:5.0f} ns each")


if __name__ == "__main__":
    has_peer = bool(shutil.which("omc"))
    on_target = [has_peer and shuffle_benchmark(), car_benchmark()]
    scaling_benchmark()
    if not all(on_target):
        sys.exit("A target was missed." if has_peer else NO_OPENMODELICA)
