"""Usage: python feed_libcosim.py MODEL.fmu JOB.json. Steps the FMU through the job's inputs, and adds its outputs."""

import json
import sys
from pathlib import Path

from libcosimpy.CosimExecution import CosimExecution
from libcosimpy.CosimManipulator import CosimManipulator
from libcosimpy.CosimObserver import CosimObserver
from libcosimpy.CosimSlave import CosimLocalSlave

job = json.loads(Path(sys.argv[2]).read_text())
execution = CosimExecution.from_step_size(round(job["step"] * 1e9))
slave = CosimLocalSlave(fmu_path=sys.argv[1], instance_name="model")
index = execution.add_local_slave(slave)
observer, manipulator = CosimObserver.create_last_value(), CosimManipulator.create_override()
execution.add_observer(observer)
execution.add_manipulator(manipulator)
references = {variable.name.decode(): variable.reference for variable in execution.slave_variables(index)}
inputs, outputs = ([references[name] for name in job[side]] for side in ("inputs", "outputs"))
job["rows"] = []
for values in zip(*job["inputs"].values(), strict=True):
    manipulator.slave_real_values(index, inputs, list(values))
    if not execution.step():
        sys.exit("libcosim stopped early")
    job["rows"].append(observer.last_real_values(index, outputs))
Path(sys.argv[2]).write_text(json.dumps(job))
