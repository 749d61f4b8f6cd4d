"""A car as an SSP package that runs alone in any master, and the way back from such a package."""

import json
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial
from typing import Any, cast
from xml.etree import ElementTree

from driveline_fmu.assembly import layout
from driveline_fmu.assembly.car import Car, assemble
from driveline_fmu.assembly.maneuver import ANALYSES, Maneuver, Start
from driveline_fmu.assembly.settings import Setting, Settings
from driveline_fmu.assembly.ssp_writer import Blueprint, Member, structure_files
from driveline_fmu.assembly.supplier.declaration import Supplier, from_recipe
from driveline_fmu.assembly.vehicle import Vehicle
from driveline_fmu.components.driver import COLUMNS
from driveline_fmu.cosim.structure import FmuSystem
from driveline_fmu.cosim.variables import family, unsupported
from driveline_fmu.errors import InputError
from driveline_fmu.export import build_fmu
from driveline_fmu.export.native import build_native_fmu
from driveline_fmu.export.python_kernels import Table
from driveline_fmu.files import zipped
from driveline_fmu.modelling.component import Component
from driveline_fmu.modelling.declaration import Type, Variable

FmuBuilder = Callable[[type[Component], Mapping[str, float], Table | None], bytes]

ANNOTATION, ANNOTATION_FORMAT = "driveline-fmu.car", 1
_SHOWN = {
    "engine": ("torque",),
    "final_drive": ("penetration", "mesh_torque"),
    "differential": ("slip", "bias_torque"),
    "chassis": ("distance", "acceleration", "left.shaft.torque", "right.shaft.torque"),
}


def blueprint(car: Car) -> Blueprint:
    installation, maneuver = car.installation, car.maneuver
    members = [
        _supplied(installation.suppliers[part], car)
        if part in installation.suppliers
        else Member(part, f"{component.__name__}.fmu", component.variables(), car.values_of(part), _SHOWN.get(part, ()))
        for part, component in layout.PARTS.items()
    ]
    for name, adapter in installation.adapters.items():  # beside its part, since diagrams follow this order
        place = [member.name for member in members].index(adapter.part) + (not adapter.is_upstream)
        members.insert(place, Member(name, f"{name}.fmu", adapter.component.variables(), adapter.values))
    description = f"{car.vehicle.description or car.vehicle.name}: {maneuver.name}"
    annotations = {ANNOTATION: json.dumps(_recipe(car))}
    times = (maneuver.step, maneuver.stop_time)
    return Blueprint(
        car.vehicle.name, description, members, installation.wires, *times, annotations, installation.factors
    )


def _supplied(supplier: Supplier, car: Car) -> Member:
    """With no units, as its values are in its own already and its wires carry their factors."""
    variables = {
        name: Variable(variable.causality, cast(Type, family(variable.type)), "", 0, "", name=name)
        for name, variable in supplier.fmu.variables.items()
        if not unsupported(variable)
    }
    return Member(supplier.part, f"{supplier.part}_supplied.fmu", variables, car.installation.values[supplier.part])


def package(car: Car, builder: FmuBuilder = build_fmu) -> bytes:
    """The FMUs carry the car's values as start values too, since some masters ignore parameter bindings."""
    plan = blueprint(car)

    def content(name: str) -> bytes:
        if name in car.vehicle.suppliers:
            return car.vehicle.suppliers[name].content
        if adapter := car.installation.adapters.get(name):
            return builder(adapter.component, adapter.values, None)
        return builder(layout.PARTS[name], car.values_of(name), car.table_of(name))

    return zipped(structure_files(plan) | {f"resources/{member.file}": content(member.name) for member in plan.members})


def car_of(system: FmuSystem) -> Car | None:
    """The car in a package, with any values edited since, if it is one of ours and still has its parts."""
    if ANNOTATION not in system.annotations or not layout.PARTS.keys() <= {c.name for c in system.components}:
        return None
    try:
        vehicle, maneuver = _from_recipe(system)
    except (LookupError, TypeError, ValueError, AttributeError, ElementTree.ParseError):
        system.warnings.append(f"The annotation {ANNOTATION} is damaged, so the package is run as anyone else's.")
        return None
    car = assemble(vehicle, maneuver, Settings())
    edits = _edits(system, car)
    return replace(car, overrides=edits, settings=Settings(car.settings, edits))


def _from_recipe(system: FmuSystem) -> tuple[Vehicle, Maneuver]:
    recipe = json.loads(ElementTree.fromstring(system.annotations[ANNOTATION]).text or "")
    if recipe["format"] != ANNOTATION_FORMAT:
        raise InputError(f"{system.name} was made by a later release of driveline-fmu. Upgrade to run it.")
    settings = Settings()
    settings.update({name: Setting(float(value)) for name, value in recipe["values"].items()})
    parts = recipe["maneuver"] | {"start": Start(**recipe["maneuver"]["start"])}
    parts |= {key: float(parts[key]) for key in ("step", "interval", "stop_time", "event_time", "event_ramp")}
    first_row = tuple(float(cell) for _, cell in zip(COLUMNS, parts["table"], strict=True))
    if parts["analysis"] not in ANALYSES or settings.keys() - layout.settable():
        raise LookupError
    noted = recipe.get("suppliers", {})
    suppliers = {c.name: from_recipe(c, noted[c.name], system.name) for c in system.components if c.name in noted}
    return Vehicle(recipe["name"], recipe["description"], settings, suppliers), Maneuver(
        **parts | {"table": (first_row,)}
    )


def _edits(system: FmuSystem, car: Car) -> Settings:
    """Where the bindings or the FMUs' start values no longer say what the recipe does."""
    edits, built, wired = Settings(), car.driveline, {target for _, target in layout.wires()}
    for component in system.components:
        if component.name in layout.PARTS and component.name not in car.vehicle.suppliers:
            for short, value in component.numeric_starts().items():
                name = f"{component.name}.{short}"
                if name in built.values and name not in wired and not math.isclose(value, built[name], abs_tol=1e-12):
                    edits[name] = Setting(value, note="edited in the package")
    return edits


def _recipe(car: Car) -> dict[str, Any]:
    """What it takes to derive the start anew after an override, and to evaluate a run."""
    given = Settings(car.vehicle.settings, car.maneuver.settings, car.overrides)
    maneuver = {name: value for name, value in vars(car.maneuver).items() if name != "settings"}
    first_row = next(row for row in reversed(car.maneuver.table) if row[0] <= 0)  # the driver's FMU holds the rest
    suppliers = {part: supplier.recipe() for part, supplier in car.vehicle.suppliers.items()}
    return ({"suppliers": suppliers} if suppliers else {}) | {
        "format": ANNOTATION_FORMAT,
        "name": car.vehicle.name,
        "description": car.vehicle.description,
        "maneuver": maneuver | {"start": asdict(car.maneuver.start), "table": first_row},
        "values": {name: setting.value for name, setting in given.items()},
    }


def native_package(car: Car, platforms: Sequence[str], sources: bool) -> bytes:
    return package(car, partial(build_native_fmu, platforms=platforms, sources=sources))
