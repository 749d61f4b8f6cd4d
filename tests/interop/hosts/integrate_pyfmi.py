"""Usage: python integrate_pyfmi.py MODEL.fmu JOB.json. Model Exchange with the job's first inputs held, to its end."""

import json
import sys
from pathlib import Path

from pyfmi import load_fmu

job = json.loads(Path(sys.argv[2]).read_text())
model = load_fmu(sys.argv[1], kind="ME")
for name, values in job["inputs"].items():
    model.set(name, values[0])
options = model.simulate_options()
options.update(ncp=10, result_handling=None)
options["CVode_options"].update(rtol=1e-7, verbosity=50)
model.simulate(final_time=job["step"] * job["steps"], options=options)
job["rows"] = [[float(model.get(name)[0]) for name in job["outputs"]]]
Path(sys.argv[2]).write_text(json.dumps(job))
