"""Every car in every maneuver and form, and every rebuild alone: more than the tests have time for.

python tests/benchmarks/every_maneuver.py               all but the cycles, with and without --native
python tests/benchmarks/every_maneuver.py --cars prius --maneuvers us06 --forms native native-package
python tests/benchmarks/every_maneuver.py --rebuilds    each rebuild of test_rebuilt_cars.py beside its original

A run fails if it stops, warns or loses 0.5 % of its energy, and a rebuild also if it is 3 % from its original.
Each line ends with the metrics that are over 3 % from those of the first form or the original, or else the furthest.
"""

import argparse
import json
import math
import sys
import tempfile
from pathlib import Path

from driveline_fmu import DrivelineError, Simulation
from driveline_fmu.system.model_files import bundled

sys.path.insert(0, str(Path(__file__).parents[1]))
from support.cycles import SHORT_MANEUVERS
from support.rebuilds import COMPARED, REBUILDS, rebuilt

FORMS = {"native": {"native": True}, "plain": {}, "native-package": {"native": True, "backend": "package"}}
UNSUITED = {("leaf", "rattle")}
MOST_RESIDUAL, MOST_GAP = 0.005, 0.03


def gap(value, reference):
    if value is None or reference is None:
        return 0.0 if value is reference else math.inf
    return abs(value - reference) / max(abs(reference), 1e-3 * abs(value), 1e-12)


def drive(label, source, maneuver, form, log, reference=None, keys=()):
    """Its metrics, and whether it passes. Those in `keys` must be near the reference."""
    label = f"{label:32} {maneuver:13} {form:15}"
    try:
        with Simulation(source, maneuver=maneuver, **FORMS[form]) as simulation:
            done = simulation.run()
    except DrivelineError as error:
        print(f"FAIL {label} {error}", flush=True)
        return None, False
    metrics = dict(done.summary)
    residual, factor = metrics.pop("energy_residual"), metrics.pop("realtime_factor")
    gaps = {key: gap(metrics.get(key), value) for key, value in (reference or {}).items()}
    passes = residual < MOST_RESIDUAL and not done.warnings and all(gaps.get(key, 1) <= MOST_GAP for key in keys)
    shown = [key for key in gaps if gaps[key] > MOST_GAP] or sorted(gaps, key=gaps.get)[-1:]
    figures = f"{factor:7.1f} x real time, residual {residual:.3%} "
    notes = [*(f"{key} {gaps[key]:.1%}" for key in shown), *done.warnings]
    print("ok  " if passes else "FAIL", label, figures, ", ".join(notes), flush=True)
    if log:
        print(json.dumps({"run": label.split(), "warnings": done.warnings, **done.summary}), file=log, flush=True)
    return metrics, passes


def in_forms(car, maneuvers, forms, log):
    for maneuver in (maneuver for maneuver in maneuvers if (car, maneuver) not in UNSUITED):
        first, passes = drive(car, car, maneuver, forms[0], log)
        yield passes
        yield from (drive(car, car, maneuver, form, log, first)[1] for form in forms[1:])


def in_rebuilds(car, log):
    originals = {maneuver: drive(car, car, maneuver, "native", log)[0] for maneuver in COMPARED}
    for way in REBUILDS[car]:
        with tempfile.TemporaryDirectory() as folder:
            path = rebuilt(Path(folder), car, way)
            for maneuver, keys in COMPARED.items():
                yield drive(f"{car}:{way.__name__}", path, maneuver, "native", log, originals[maneuver], keys)[1]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cars", nargs="+", choices=bundled("vehicles"), default=bundled("vehicles"))
    parser.add_argument("--maneuvers", nargs="+", choices=bundled("maneuvers"), default=SHORT_MANEUVERS)
    parser.add_argument("--forms", nargs="+", choices=FORMS, default=["native", "plain"])
    parser.add_argument("--rebuilds", action="store_true", help="in place of the maneuvers and forms")
    parser.add_argument("--log", type=argparse.FileType("a"), help="gains a line of JSON with each run's metrics")
    asked, passed = parser.parse_args(), []
    for car in asked.cars:
        passed += (
            in_rebuilds(car, asked.log) if asked.rebuilds else in_forms(car, asked.maneuvers, asked.forms, asked.log)
        )
    print(f"{sum(passed)} of {len(passed)} pass")
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
