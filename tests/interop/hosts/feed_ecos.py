"""Usage: python feed_ecos.py MODEL.fmu JOB.json. Steps the FMU through the job's inputs, and adds its outputs."""

import json
import sys
from pathlib import Path

from ecospy import EcosSimulation, EcosSimulationStructure

job = json.loads(Path(sys.argv[2]).read_text())
structure = EcosSimulationStructure()
structure.add_model("model", sys.argv[1])
job["rows"] = []
with EcosSimulation(structure=structure, step_size=job["step"]) as simulation:
    simulation.init()
    for index in range(job["steps"]):
        for name, values in job["inputs"].items():
            simulation.set_real(f"model::{name}", values[index])
        simulation.step()
        job["rows"].append([simulation.get_real(f"model::{name}") for name in job["outputs"]])
    simulation.terminate()
Path(sys.argv[2]).write_text(json.dumps(job))
