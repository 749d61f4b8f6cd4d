"""Times `driveline modes` from a cold cache, beside openTorsion on the same row of inertias."""

import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))
from support.trains import chain

import driveline_fmu

PEER = """
import json, sys, opentorsion as ot
inertias, stiffnesses = json.loads(sys.argv[1]), json.loads(sys.argv[2])
shafts = [ot.Shaft(n, n + 1, k=k, c=1.0) for n, k in enumerate(stiffnesses)]
ot.Assembly(shafts, [ot.Disk(n, inertia) for n, inertia in enumerate(inertias)]).modal_analysis()
"""


def cpu_seconds(*arguments):
    with tempfile.TemporaryDirectory() as folder:
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        environment = os.environ | {"DRIVELINE_CACHE": folder, "OPENBLAS_NUM_THREADS": "1", "PATH": ""}
        subprocess.run([sys.executable, *arguments], cwd=folder, env=environment, check=True, capture_output=True)
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


if __name__ == "__main__":
    for vehicle in driveline_fmu.list_models()["vehicles"]:
        print(f"{vehicle}: {cpu_seconds('-m', 'driveline_fmu', 'modes', vehicle):.1f} s of CPU")
    random = np.random.default_rng(0)
    row = random.uniform(0.1, 1, 500).tolist(), random.uniform(1e4, 1e6, 499).tolist()
    with tempfile.TemporaryDirectory() as home:
        ours = cpu_seconds("-m", "driveline_fmu", "modes", chain(Path(home) / "row.toml", *row, damping=1.0))
    theirs = cpu_seconds("-c", PEER, *map(str, row))
    print(
        f"500 inertias: {ours:.1f} s of CPU, {ours / theirs:.1f} times what openTorsion takes for the frequencies alone"
    )
