"""What our packages note of the system that they were made from, and the way back from such a package."""

import contextlib
import json
import math
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from driveline_fmu.compiler.topology import Table
from driveline_fmu.errors import InputError
from driveline_fmu.fmi.master.fmu_reader import is_ours
from driveline_fmu.fmi.master.structure import FmuSystem
from driveline_fmu.fmi.package.plan import Plan
from driveline_fmu.io.input_curve import InputCurve
from driveline_fmu.io.toml_file import TomlFile
from driveline_fmu.modelling.table import CELLS
from driveline_fmu.system.cut import Cut
from driveline_fmu.system.duty import Duty
from driveline_fmu.system.gear_counts import gears_of
from driveline_fmu.system.layout import Layout
from driveline_fmu.system.layout_reader import LAYOUT_KEYS, read_layout
from driveline_fmu.system.migrations import migrated_recipe
from driveline_fmu.system.model import Model, assemble
from driveline_fmu.system.settings import Setting, Settings
from driveline_fmu.system.supplier.declaration import from_recipe
from driveline_fmu.system.system import System
from driveline_fmu.vehicle.analyses import ANALYSES
from driveline_fmu.vehicle.drive import Drive, maneuver_of
from driveline_fmu.vehicle.maneuver import FASTEST_GEAR, TOP_GEAR, Maneuver, Start, padded

ANNOTATION, ANNOTATION_FORMAT = "driveline-fmu.car", 3
IN_ONE_FMU = "extra/driveline-fmu/recipe.json"  # where the FMU that a run leaves has it
_FORMER_GEAR_WORDS = {9: TOP_GEAR, 10: FASTEST_GEAR}  # in releases that had 8 gears at most
_INPUTS = "inputs.json"
_DAMAGED = (LookupError, TypeError, ValueError, AttributeError, OSError, ElementTree.ParseError)


def recipe_of(plan: Plan) -> dict[str, Any]:
    """What it takes to derive the start anew after an override, and to evaluate a run."""
    model, system = plan.model, plan.model.system
    given = Settings(system.settings, model.duty.settings(model.layout), model.overrides)
    recipe = {
        "format": ANNOTATION_FORMAT,
        "name": system.name,
        "description": system.description,
        "layout": model.layout.tables(),
        "ties": plan.ties,
        "times": dict(system.times),
        "record": system.record,
        "values": {name: setting.value for name, setting in given.items()} | given.tables(),
        "suppliers": {part: supplier.recipe() for part, supplier in system.suppliers.items()},
    }
    if system.inputs:
        recipe["inputs"] = list(system.inputs)
    if maneuver := maneuver_of(model):
        first_row = next(row for row in reversed(maneuver.table) if row[0] <= 0)  # the driver's FMU holds the rest
        own = {name: value for name, value in vars(maneuver).items() if name not in ("settings", "set_table")}
        recipe["maneuver"] = own | {"start": asdict(maneuver.start), "table": first_row}
    return recipe


def input_files(system: System) -> dict[str, bytes]:
    """The tables, beside the FMUs, since they may be too long for an annotation."""
    curves = {name: [curve.times, curve.values, curve.whole] for name, curve in system.inputs.items()}
    return {f"resources/{_INPUTS}": json.dumps(curves).encode()} if curves else {}


def plan_of(package: FmuSystem) -> Plan | None:
    """What is in a package, with any values edited since, if it is one of ours and still has its parts."""
    if ANNOTATION not in package.annotations:
        return None
    try:
        recipe = _read(ElementTree.fromstring(package.annotations[ANNOTATION]).text or "", package)
        system, ties = _system(package, recipe), [tuple(tie) for tie in recipe["ties"]]
        duty, pieces = _duty(system, recipe, time_table_in(package)), Cut(system.layout, ties).pieces
    except _LaterRelease:
        raise
    except _DAMAGED:
        package.warnings.append(f"The annotation {ANNOTATION} is damaged, so the package is run as anyone else's.")
        return None
    if not pieces.keys() <= {component.name for component in package.components}:
        return None
    try:
        plan = Plan(assemble(system, duty, Settings()), ties)
        edits = _edits(package, plan, recipe["start_slack"])
    except InputError as error:  # such as a user's subclass of a part that has changed since
        package.warnings.append(f"The package is run as anyone else's, since its system cannot be rebuilt: {error}")
        return None
    return Plan(assemble(system, duty, edits), ties) if edits else plan


def model_in(package: FmuSystem) -> Model | None:
    """What a run's copy of its package or of its one FMU says of the system, but for any time table."""
    if plan := plan_of(package):
        return plan.model
    try:
        recipe = _read((package.components[0].folder / IN_ONE_FMU).read_bytes(), package)
        recipe.pop("inputs", None)
        system = _system(package, recipe)
        return assemble(system, _duty(system, recipe, None), Settings())
    except _DAMAGED:
        return None


def time_table_in(package: FmuSystem) -> Table | None:
    """The maneuver that a driver's FMU holds. It is empty if that is damaged."""
    for fmu in package.components:
        if is_ours(fmu) and any(name.endswith("host.throttle") for name in fmu.variables):
            with contextlib.suppress(*_DAMAGED):
                table = padded(json.loads((fmu.folder / "resources" / "start.json").read_bytes())["table"])
                if all(math.isfinite(cell) for row in table for cell in row):
                    return table
            return ()
    return None


class _LaterRelease(InputError):
    pass


def _read(text: str | bytes, package: FmuSystem) -> dict[str, Any]:
    recipe = json.loads(text)
    if recipe["format"] > ANNOTATION_FORMAT:
        raise _LaterRelease(f"{package.name} was made by a later release of driveline-fmu. Upgrade to run it.")
    return migrated_recipe(recipe)


def _system(package: FmuSystem, recipe: dict[str, Any]) -> System:
    file, settings = TomlFile(Path(package.name), recipe["layout"], ""), Settings()
    layout = read_layout(file, [key for key in file.data if key not in LAYOUT_KEYS], Layout())
    for name, value in recipe["values"].items():
        settings.put(layout, name, value if name.endswith(CELLS) else float(value))
    noted = recipe["suppliers"]
    layout = replace(layout, supplied=tuple(noted))
    suppliers = {
        c.name: from_recipe(c, layout, noted[c.name], package.name) for c in package.components if c.name in noted
    }
    times = {key: float(value) for key, value in recipe["times"].items()}
    tables = json.loads((package.components[0].path.parent / _INPUTS).read_bytes()) if "inputs" in recipe else {}
    inputs = {
        name: InputCurve(tuple(map(float, moments)), tuple(map(float, values)), whole, f"the table in {package.name}")
        for name, (moments, values, whole) in tables.items()
    }
    record = tuple(map(str, recipe.get("record", ())))
    return System(recipe["name"], recipe["description"], layout, settings, suppliers, times, inputs, record)


def _duty(system: System, recipe: dict[str, Any], table: Table | None) -> Duty:
    if "maneuver" not in recipe:
        return Duty()
    start = Start(**recipe["maneuver"]["start"])
    if start.gear in _FORMER_GEAR_WORDS and start.gear > max(map(gears_of, system.layout.declared.values())):
        start = replace(start, gear=_FORMER_GEAR_WORDS[start.gear])
    parts = recipe["maneuver"] | {"start": start}
    parts |= {key: float(parts[key]) for key in ("step", "interval", "stop_time", "event_time", "event_ramp")}
    if parts["analysis"] not in ANALYSES:
        raise LookupError
    return Drive.of(system, Maneuver(**parts | {"table": table or padded([parts["table"]])}))


def _edits(package: FmuSystem, plan: Plan, start_slack: float) -> Settings:
    """Where the bindings or the FMUs' start values no longer say what the recipe does."""
    model = plan.model
    layout, edits, built = model.layout, Settings(), model.values
    wired = {target for _, target in layout.wires} | model.system.inputs.keys()
    for name, value in plan.starts_in(package).items():
        if name in layout.settable and name not in wired and layout.split(name)[0] not in model.system.suppliers:
            is_derived = name in model.settings and model.settings[name].note == "derived"
            slack = start_slack if is_derived and "initial_" in name else 0.0
            unused = start_slack and is_derived and value == layout.settable[name].default
            if not (math.isclose(value, built[name], rel_tol=1e-9 + slack, abs_tol=1e-12 + slack / 100) or unused):
                for target, factor in layout.aliases.get(name, {name: 1.0}).items():
                    before = model.given.get(target, Setting(0))  # whose table stays
                    edits[target] = Setting(factor * value, note="edited in the package", cells=before.cells)
    return edits
