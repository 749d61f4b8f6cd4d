"""The cost of a step in FMI 3.0 over that in FMI 2.0, from a C host that sets every input and reads every output.

Run it as `PYTHONPATH=tests python tests/benchmarks/fmi3.py`. It counts instructions with callgrind.
"""

import re

import fmpy
from support import c_host
from support.native import HERE
from support.rig import SCRATCH
from support.tools import require

from driveline_fmu import export_fmu

EXPORTS = {
    "Differential": ("Differential", {}),
    "Gearbox": ("Gearbox", {}),
    "GearMesh": ("GearMesh", {}),
    "RevoluteJoint": ("RevoluteJoint", {}),
    "Axle": ("m3-e30", {"parts": ["final_drive", "differential"]}),
    "Car": ("m3-e30", {"maneuver": "tip-in"}),
}


def instructions(name, fmi):
    source, options = EXPORTS[name]
    path = export_fmu(source, SCRATCH / f"{name}.fmu", native=True, fmi=fmi, platforms=HERE, warn=print, **options)[0]
    folder, counts, log = c_host.unpack(path.read_bytes()), [], SCRATCH / "callgrind.out"
    variables = fmpy.read_model_description(folder).modelVariables
    inputs = {v.name: (lambda _: 1.0) for v in variables if v.causality == "input"}
    outputs = [v.name for v in variables if v.causality == "output"]
    host = (require("valgrind"), "--tool=callgrind", f"--callgrind-out-file={log}", *c_host.linux_host(fmi=fmi))
    for duration in (0.2, 1.2):
        c_host.run(folder, duration, outputs, inputs, host=host)
        counts.append(int(re.search(r"summary: (\d+)", log.read_text())[1]))
    return (counts[1] - counts[0]) / 1000


if __name__ == "__main__":
    for name in EXPORTS:
        twin, own = instructions(name, 2), instructions(name, 3)
        print(f"{name}: {own:.0f} instructions for {twin:.0f}, a ratio of {own / twin:.3f}")
