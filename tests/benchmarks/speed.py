"""Error against time on six systems: our FMU, OpenModelica's, and heyoka where the equations are smooth.

    python tests/benchmarks/speed.py [--heyoka PYTHON] [--plot docs/reference/speed.svg]

It fails if a target is missed. docs/reference/speed.md says what it needs.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import NamedTuple

sys.path.insert(0, str(Path(__file__).parents[1]))

import fmpy
import numpy as np
from openmodelica import openmodelica_fmu
from support import c_host
from support.native import HERE, in_one_piece, system_file
from support.rig import SCRATCH
from systems import CASES

from driveline_fmu import build

STEP, ROUNDS = 1e-3, 8
TOLERANCES = (1e-2, 3e-3, 1e-3, 3e-4, 0, 1e-5, 1e-6)  # 0 is a host that sets none
HEYOKA_TOLERANCES = (1e-4, 1e-6, 1e-8, 1e-10)
OURS, OPENMODELICA, HEYOKA = "ours", "OpenModelica", "heyoka"


class Point(NamedTuple):
    microseconds: float  # of CPU time for each step of the host
    error: float  # RMS, in % of the peak

    def __str__(self):
        error = np.format_float_positional(self.error, 2, fractional=False, trim="-")
        return f"{self.microseconds:.2f} µs, {error} %"


def error_of(torque, expected):
    return 100 * np.sqrt(np.mean((torque - expected) ** 2)) / np.abs(expected).max()


def from_package(path):
    out, quiet = Path(tempfile.mkdtemp(dir=SCRATCH)), {"warn": lambda _: None}
    package = next(file for file in build(path, out=out, **quiet) if file.suffix == ".ssp")
    return build(package, native=True, platforms=HERE, sources=False, out=out, **quiet)[0].read_bytes()


def heyoka_points(python, case, expected):
    job = {"bodies": [*map(asdict, case.train.bodies)], "links": [*map(asdict, case.train.links)], "step": STEP}
    job |= {"drive": case.train.loads(STEP)[:, 0].tolist(), "watched": case.watched}
    job |= {"tolerances": HEYOKA_TOLERANCES, "repeats": ROUNDS}
    command = [python, Path(__file__).with_name("heyoka_peer.py")]
    done = subprocess.run(command, input=json.dumps(job), stdout=subprocess.PIPE, text=True, check=True)
    return [Point(1e6 * s / len(expected), error_of(torque, expected)) for s, torque in json.loads(done.stdout)]


def measured(case):
    """Our points by tolerance, the default one from a package, OpenModelica's, and the exact torque."""
    train, path = case.train, system_file(case.tables)
    expected = train.solution(STEP, 2e-6)[0][case.watched]

    def runner(archive, drive=case.drive, output=case.output, scale=case.scale):
        folder = c_host.unpack(archive)
        options = {"description": fmpy.read_model_description(folder, validate=False), "repeats": 3}

        def run(tolerance=0):
            done = c_host.run(
                folder, train.duration, [output], {drive: train.inputs[0]}, tolerance=tolerance, **options
            )
            return Point(1e6 * done.seconds / len(expected), error_of(scale * done[output], expected))

        return run

    ours = runner(in_one_piece(path))
    runs = [*(partial(ours, tolerance) for tolerance in TOLERANCES), runner(from_package(path))]
    runs.append(runner(openmodelica_fmu(train, case.watched), "drive", "torque", 1))
    # In turns, so that all meet the machine's quiet moments.
    *points, packaged, peer = map(min, zip(*([run() for run in runs] for _ in range(ROUNDS)), strict=True))
    return dict(zip(TOLERANCES, points, strict=True)), packaged, peer, expected


def time_for(error, points):
    """The least of those that are no less accurate."""
    return min((point.microseconds for point in points if point.error <= error), default=np.inf)


def plot(curves, path):
    import matplotlib.pyplot as plt

    plt.rcParams |= {"svg.fonttype": "none", "svg.hashsalt": "speed", "font.size": 9}
    figure, axes = plt.subplots(2, 3, figsize=(9, 5.6), sharex=True, sharey=True, layout="constrained")
    for panel, (name, solvers) in zip(axes.flat, curves.items(), strict=True):
        for (solver, points), colour, marker in zip(solvers.items(), ("C0", "C3", "C2"), "os^", strict=False):
            panel.loglog(*zip(*points, strict=True), f"{marker}-", color=colour, markersize=4, label=solver)
        default = solvers[OURS][TOLERANCES.index(0)]
        panel.loglog(*default, "o", color="C0", markersize=10, fillstyle="none", label="ours, with no settings")
        panel.set(title=name, ylim=(1e-7, 30))
        panel.grid(alpha=0.3)
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
    figure.supxlabel("CPU time for each step of 1 ms, in µs")
    figure.supylabel("RMS error of the torque, in % of its peak")
    figure.savefig(path, metadata={"Date": None, "Creator": None})


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--heyoka", metavar="PYTHON", help="a Python that has heyoka.py")
    parser.add_argument("--plot", metavar="FILE", help="where to draw the curves")
    given, curves, missed = parser.parse_args(), {}, []
    print(
        "| System | Ours, no settings | From a package | OpenModelica | Ratio | At equal error | heyoka, at our error |"
    )
    print("|---|---|---|---|---|---|---|")
    for name, case in CASES.items():
        ours, packaged, peer, expected = measured(case)
        curves[name], beside_heyoka = {OURS: list(ours.values()), OPENMODELICA: [peer]}, ""
        if given.heyoka and case.is_smooth:
            curves[name][HEYOKA] = heyoka_points(given.heyoka, case, expected)
            beside_heyoka = f"{time_for(ours[0].error, curves[name][HEYOKA]):.2f} µs"
        by_default = peer.microseconds / max(ours[0].microseconds, packaged.microseconds)
        at_equal_error = peer.microseconds / time_for(peer.error, ours.values())
        cells = [*map(str, (ours[0], packaged, peer))]
        print(
            "|",
            " | ".join([name, *cells, f"{by_default:.1f}", f"{at_equal_error:.1f}", beside_heyoka]),
            "|",
            flush=True,
        )
        if at_equal_error < 2:
            missed.append(f"{name} at twice OpenModelica's speed for its error")
        if name == "smooth chain" and (by_default < 4 or max(ours[0].error, packaged.error) > 0.01):
            missed.append(f"{name} within 0.01 % at four times OpenModelica's speed, with no settings")
    if given.plot:
        plot(curves, given.plot)
    sys.exit(f"Missed: {'; '.join(missed)}" if missed else None)


if __name__ == "__main__":
    main()
