"""A system as an SSP package that runs alone in any master."""

import json
import os
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import cast

from driveline_fmu.compiler.library import Source, program_of, topology_of
from driveline_fmu.compiler.topology import Table
from driveline_fmu.files import zipped
from driveline_fmu.fmi.export import build_fmu
from driveline_fmu.fmi.export.arrays import arrays_of
from driveline_fmu.fmi.export.native import build_native_fmu
from driveline_fmu.fmi.master.variables import family, unsupported
from driveline_fmu.fmi.package.plan import Plan
from driveline_fmu.fmi.package.recipe import ANNOTATION, input_files, recipe_of
from driveline_fmu.fmi.package.ssp_writer import Blueprint, Member, structure_files
from driveline_fmu.modelling.declaration import Type, Variable
from driveline_fmu.system.cut import Piece
from driveline_fmu.system.faults import unlike_signals
from driveline_fmu.system.model import Model
from driveline_fmu.system.supplier.declaration import Supplier

FmuBuilder = Callable[[Source, Mapping[str, float], Table | None], bytes]

# Outputs that get a connector though nothing is wired to them, so that other masters record them.
_SHOWN = {
    *("Engine.torque", "GearMesh.penetration", "GearMesh.mesh_torque", "Differential.slip", "Differential.bias_torque"),
    *("Chassis.distance", "Chassis.acceleration", "Chassis.left.shaft.torque", "Chassis.right.shaft.torque"),
}


def blueprint(plan: Plan, step: float, stop_time: float, fmi: int = 2) -> Blueprint:
    model, installation, cut, system = plan.model, plan.installation, plan.cut, plan.model.system
    members = [
        _supplied(installation.suppliers[name], plan) if name in installation.suppliers else _own(piece, model, fmi)
        for name, piece in cut.pieces.items()
    ]
    for name, adapter in installation.adapters.items():  # beside its part, since diagrams follow this order
        place = [member.name for member in members].index(adapter.part) + (not adapter.is_upstream)
        members.insert(place, Member(name, f"{name}.fmu", adapter.component.variables(), adapter.values))
    wires = {
        wire: (cut.placed(wire[0]), cut.placed(wire[1])) for wire in installation.wires if not cut.is_inside(*wire)
    }
    factors = dict.fromkeys(unlike_signals(model.layout), 1.0) | installation.factors
    return Blueprint(
        system.name,
        (system.description or system.name) + f": {model.duty.name}" * bool(model.duty.name),
        members,
        list(wires.values()),
        step,
        stop_time,
        {ANNOTATION: json.dumps(recipe_of(plan))},
        {wires[wire]: factor for wire, factor in factors.items() if wire in wires},
        version=2 if fmi == 3 else 1,
    )


def _own(piece: Piece, model: Model, fmi: int) -> Member:
    def is_shown(name: str) -> bool:
        full = name if piece.is_group else f"{piece.name}.{name}"
        is_speed = name.endswith("speed") and ".send." not in name and piece.variables[name].causality == "output"
        return model.layout.typed(full) in _SHOWN or (is_speed and not model.duty.table)

    kind_name = topology_of(piece.source).name
    # Each FMU carries its part's values, so like parts need a file each.
    alike = [part for part, kind in model.layout.parts.items() if kind.__name__ == kind_name]
    file = (
        f"{kind_name}.fmu" if alike == [piece.name] else f"{piece.name}_{'group' if piece.is_group else kind_name}.fmu"
    )
    given, parts = model.values.given, topology_of(piece.source).parts
    arrays = arrays_of(program_of(piece.source), piece.baked(given), parts) if fmi == 3 else ()
    shown = list(filter(is_shown, piece.variables))
    return Member(piece.name, file, piece.variables, piece.values(given), shown, arrays)


def _supplied(supplier: Supplier, plan: Plan) -> Member:
    """With no units, as its values are in its own already and its wires carry their factors."""
    variables = {
        name: Variable(variable.causality, cast(Type, family(variable.type)), "", 0, "", name=name)
        for name, variable in supplier.fmu.variables.items()
        if not unsupported(variable)
    }
    return Member(supplier.part, f"{supplier.part}_supplied.fmu", variables, plan.installation.values[supplier.part])


def package(plan: Plan, step: float, stop_time: float, builder: FmuBuilder = build_fmu, fmi: int = 2) -> bytes:
    """The FMUs carry the system's values as start values too, since some masters ignore parameter bindings."""
    model, pieces, drawn = plan.model, plan.cut.pieces, blueprint(plan, step, stop_time, fmi)

    def content(name: str) -> bytes:
        if name in model.system.suppliers:
            return model.system.suppliers[name].content
        if adapter := plan.installation.adapters.get(name):
            return builder(adapter.component, adapter.values, None)
        piece = pieces[name]
        table = (
            model.duty.table if any(part.table_columns for part in topology_of(piece.source).parts.values()) else None
        )
        return builder(piece.source, piece.baked(model.values.given), table)

    with ThreadPoolExecutor(os.cpu_count()) as pool:  # each build waits for a process of its own
        archives = pool.map(content, [member.name for member in drawn.members])
        files = {f"resources/{member.file}": archive for member, archive in zip(drawn.members, archives, strict=True)}
    return zipped(structure_files(drawn) | input_files(model.system) | files)


def native_builder(platforms: Sequence[str], sources: bool, fmi: int = 2) -> FmuBuilder:
    """A flange with a shaft is no port for Model Exchange, so these FMUs do not offer that."""
    return partial(build_native_fmu, platforms=platforms, sources=sources, model_exchange=False, fmi=fmi)
