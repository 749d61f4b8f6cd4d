"""What our packages note of the system that they were made from, and the way back from such a package."""

import json
import math
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from driveline_fmu.errors import InputError
from driveline_fmu.fmi.master.structure import FmuSystem
from driveline_fmu.fmi.package.cut import Cut
from driveline_fmu.io.input_curve import InputCurve
from driveline_fmu.io.toml_file import TomlFile
from driveline_fmu.modelling.table import CELLS
from driveline_fmu.runtime.setup import Setup, assemble
from driveline_fmu.system.layout import Layout
from driveline_fmu.system.layout_reader import LAYOUT_KEYS, format_1_layout, read_layout
from driveline_fmu.system.settings import Setting, Settings
from driveline_fmu.system.supplier.declaration import from_recipe
from driveline_fmu.system.system import System
from driveline_fmu.vehicle.analyses import ANALYSES
from driveline_fmu.vehicle.maneuver import Maneuver, Start, padded

ANNOTATION, ANNOTATION_FORMAT = "driveline-fmu.car", 2
_INPUTS = "inputs.json"
# Format 1 worked its start out from simpler equations. Within this share, such a value was not edited.
_FORMAT_1_START = 0.05


def recipe_of(setup: Setup) -> dict[str, Any]:
    """What it takes to derive the start anew after an override, and to evaluate a run."""
    system, maneuver = setup.system, setup.maneuver
    given = Settings(
        system.settings, maneuver.settings_for(setup.layout, setup.roles) if maneuver else Settings(), setup.overrides
    )
    recipe = {
        "format": ANNOTATION_FORMAT,
        "name": system.name,
        "description": system.description,
        "layout": setup.layout.tables(),
        "times": dict(system.times),
        "values": {name: setting.value for name, setting in given.items()} | given.tables(),
        "suppliers": {part: supplier.recipe() for part, supplier in system.suppliers.items()},
    }
    if system.inputs:
        recipe["inputs"] = list(system.inputs)
    if maneuver:
        first_row = next(row for row in reversed(maneuver.table) if row[0] <= 0)  # the driver's FMU holds the rest
        own = {name: value for name, value in vars(maneuver).items() if name not in ("settings", "set_table")}
        recipe["maneuver"] = own | {"start": asdict(maneuver.start), "table": first_row}
    return recipe


def input_files(system: System) -> dict[str, bytes]:
    """The tables, beside the FMUs, since they may be too long for an annotation."""
    curves = {name: [curve.times, curve.values, curve.whole] for name, curve in system.inputs.items()}
    return {f"resources/{_INPUTS}": json.dumps(curves).encode()} if curves else {}


def setup_of(package: FmuSystem) -> Setup | None:
    """What is in a package, with any values edited since, if it is one of ours and still has its parts."""
    if ANNOTATION not in package.annotations:
        return None
    try:
        recipe = json.loads(ElementTree.fromstring(package.annotations[ANNOTATION]).text or "")
        if recipe["format"] > ANNOTATION_FORMAT:
            raise InputError(f"{package.name} was made by a later release of driveline-fmu. Upgrade to run it.")
        system, maneuver = _system(package, recipe), _maneuver(package, recipe)
    except (LookupError, TypeError, ValueError, AttributeError, OSError, ElementTree.ParseError):
        package.warnings.append(f"The annotation {ANNOTATION} is damaged, so the package is run as anyone else's.")
        return None
    if not Cut(system.layout).pieces.keys() <= {component.name for component in package.components}:
        return None
    setup = assemble(system, maneuver, Settings())
    edits = _edits(package, setup, _FORMAT_1_START if recipe["format"] == 1 else 0.0)
    return assemble(system, maneuver, edits) if edits else setup


def starts_in(package: FmuSystem, layout: Layout) -> dict[str, float]:
    """The start values that the package's FMUs have, by the system's names."""
    pieces, starts = Cut(layout).pieces, dict[str, float]()
    for component in (component for component in package.components if component.name in pieces):
        prefix = "" if pieces[component.name].is_group else f"{component.name}."
        starts |= {prefix + name: value for name, value in component.numeric_starts().items()}
    return starts


def _system(package: FmuSystem, recipe: dict[str, Any]) -> System:
    layout, settings = format_1_layout(), Settings()
    try:
        if recipe["format"] > 1:
            file = TomlFile(Path(package.name), recipe["layout"], "")
            layout = read_layout(file, [key for key in file.data if key not in LAYOUT_KEYS], Layout())
        for name, value in recipe["values"].items():
            settings.put(layout, name, value if name.endswith(CELLS) else float(value))
    except InputError as error:
        raise ValueError from error
    noted = recipe.get("suppliers", {})
    layout = replace(layout, supplied=tuple(noted))
    suppliers = {
        c.name: from_recipe(c, layout, noted[c.name], package.name) for c in package.components if c.name in noted
    }
    times = {key: float(value) for key, value in recipe.get("times", {}).items()}
    tables = json.loads((package.components[0].path.parent / _INPUTS).read_bytes()) if "inputs" in recipe else {}
    inputs = {
        name: InputCurve(tuple(map(float, moments)), tuple(map(float, values)), whole, f"the table in {package.name}")
        for name, (moments, values, whole) in tables.items()
    }
    return System(recipe["name"], recipe["description"], layout, settings, suppliers, times, inputs)


def _maneuver(package: FmuSystem, recipe: dict[str, Any]) -> Maneuver | None:
    if "maneuver" not in recipe and recipe["format"] > 1:
        return None
    parts = recipe["maneuver"] | {"start": Start(**recipe["maneuver"]["start"])}
    parts |= {key: float(parts[key]) for key in ("step", "interval", "stop_time", "event_time", "event_ramp")}
    if parts["analysis"] not in ANALYSES:
        raise LookupError
    return Maneuver(**parts | {"table": padded([parts["table"]])})


def _edits(package: FmuSystem, setup: Setup, start_slack: float) -> Settings:
    """Where the bindings or the FMUs' start values no longer say what the recipe does."""
    layout, edits, built = setup.layout, Settings(), setup.values
    wired = {target for _, target in layout.wires()} | setup.system.inputs.keys()
    for name, value in starts_in(package, layout).items():
        if name in layout.settable and name not in wired and layout.split(name)[0] not in setup.system.suppliers:
            is_derived = name in setup.settings and setup.settings[name].note == "derived"
            slack = start_slack if is_derived and "initial_" in name else 0.0
            unused = start_slack and is_derived and value == layout.settable[name].default
            if not (math.isclose(value, built[name], rel_tol=1e-9 + slack, abs_tol=1e-12 + slack / 100) or unused):
                for target, factor in layout.aliases.get(name, {name: 1.0}).items():
                    before = setup.given.get(target, Setting(0))  # whose table stays
                    edits[target] = Setting(factor * value, note="edited in the package", cells=before.cells)
    return edits


def with_whole_table(setup: Setup, table: Any) -> Setup:
    return replace(setup, maneuver=replace(setup.maneuver, table=table)) if setup.maneuver and table else setup
