"""The car's speed and memory, beside stock fmpy's SSP runner on the same package.

python tests/benchmarks/car.py            the acceleration run
python tests/benchmarks/car.py --cycle    an 1,800 s drive cycle with --native too
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from fmpy.ssp.simulation import simulate_ssp

sys.path.insert(0, str(Path(__file__).parents[1]))
from support.cycles import write_cycle


def measured_run(label, folder, *arguments):
    command = [sys.executable, "-m", "driveline_fmu", "run", *map(str, arguments), "--out", str(folder)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"{label} failed")
    factor = json.loads((folder / "summary.json").read_text())["realtime_factor"]
    sizes = ", ".join(
        f"{name} {(folder / name).stat().st_size / 1e6:.1f} MB" for name in ("results.csv", "report.html")
    )
    print(f"{label}: {factor:.2f} x real time, peak memory {usage.ru_maxrss / 1024:.0f} MB, {sizes}", flush=True)
    return factor


def main():
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        ours = measured_run("acceleration, pythonfmu", folder)
        began = time.perf_counter()
        simulate_ssp(folder / "m3-e30.ssp", stop_time=16, step_size=1e-3)
        stock = 16 / (time.perf_counter() - began)
        print(f"in fmpy's simulate_ssp: {stock:.2f} x real time; ours is {ours / stock:.1f} times as fast")
        if "--cycle" in sys.argv:
            cycle = write_cycle(folder / "cycle.csv", 1800)
            measured_run("1,800 s cycle, native", folder, "--maneuver", cycle, "--native")


if __name__ == "__main__":
    main()
