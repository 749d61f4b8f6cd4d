"""A system as an SSP package that runs alone in any master."""

import json
import os
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import cast

from driveline_fmu.compiler.library import Source, topology_of
from driveline_fmu.compiler.topology import Table
from driveline_fmu.errors import InputError
from driveline_fmu.files import zipped
from driveline_fmu.fmi.export import build_fmu
from driveline_fmu.fmi.export.connection import Connection
from driveline_fmu.fmi.export.native import build_native_fmu
from driveline_fmu.fmi.master.variables import family, unsupported
from driveline_fmu.fmi.package.cut import Cut, Piece
from driveline_fmu.fmi.package.recipe import ANNOTATION, input_files, recipe_of
from driveline_fmu.fmi.package.ssp_writer import Blueprint, Member, structure_files
from driveline_fmu.modelling.declaration import Type, Variable
from driveline_fmu.runtime.setup import Setup
from driveline_fmu.system.faults import unlike_signals
from driveline_fmu.system.supplier.declaration import Supplier

FmuBuilder = Callable[[Source, Mapping[str, float], Table | None], bytes]

# Outputs that get a connector though nothing is wired to them, so that other masters record them.
_SHOWN = {
    *("Engine.torque", "GearMesh.penetration", "GearMesh.mesh_torque", "Differential.slip", "Differential.bias_torque"),
    *("Chassis.distance", "Chassis.acceleration", "Chassis.left.shaft.torque", "Chassis.right.shaft.torque"),
}


def blueprint(setup: Setup) -> Blueprint:
    installation, cut, system = setup.installation, _cut(setup), setup.system
    members = [
        _supplied(installation.suppliers[name], setup) if name in installation.suppliers else _own(piece, setup)
        for name, piece in cut.pieces.items()
    ]
    for name, adapter in installation.adapters.items():  # beside its part, since diagrams follow this order
        place = [member.name for member in members].index(adapter.part) + (not adapter.is_upstream)
        members.insert(place, Member(name, f"{name}.fmu", adapter.component.variables(), adapter.values))
    wires = {
        wire: (cut.placed(wire[0]), cut.placed(wire[1])) for wire in installation.wires if not cut.is_inside(*wire)
    }
    factors = dict.fromkeys(unlike_signals(setup.layout), 1.0) | installation.factors
    return Blueprint(
        system.name,
        (system.description or system.name) + (f": {setup.maneuver.name}" if setup.maneuver else ""),
        members,
        list(wires.values()),
        setup.step,
        setup.stop_time,
        {ANNOTATION: json.dumps(recipe_of(setup))},
        {wires[wire]: factor for wire, factor in factors.items() if wire in wires},
    )


def _cut(setup: Setup) -> Cut:
    cut = Cut(setup.layout)
    for part, supplier in setup.system.suppliers.items():
        if cut.piece_of[part].is_group:
            raise InputError(
                f"{supplier.origin}: {part} is a supplier's FMU, so it cannot be joined rigidly, be in a group or have"
                " two shafts at one flange. Join it by one plain shaft at each flange, to an Inertia if need be."
            )
    return cut


def _own(piece: Piece, setup: Setup) -> Member:
    def is_shown(name: str) -> bool:
        full = name if piece.is_group else f"{piece.name}.{name}"
        is_speed = name.endswith("speed") and ".send." not in name and piece.variables[name].causality == "output"
        return setup.layout.typed(full) in _SHOWN or (is_speed and not setup.maneuver)

    model = topology_of(piece.source).name
    # Each FMU carries its part's values, so like parts need a file each.
    alike = [part for part, kind in setup.layout.parts.items() if kind.__name__ == model]
    file = f"{model}.fmu" if alike == [piece.name] else f"{piece.name}_{'group' if piece.is_group else model}.fmu"
    return Member(
        piece.name, file, piece.variables, piece.values(setup.values.given), list(filter(is_shown, piece.variables))
    )


def _supplied(supplier: Supplier, setup: Setup) -> Member:
    """With no units, as its values are in its own already and its wires carry their factors."""
    variables = {
        name: Variable(variable.causality, cast(Type, family(variable.type)), "", 0, "", name=name)
        for name, variable in supplier.fmu.variables.items()
        if not unsupported(variable)
    }
    return Member(supplier.part, f"{supplier.part}_supplied.fmu", variables, setup.installation.values[supplier.part])


def package(setup: Setup, builder: FmuBuilder = build_fmu) -> bytes:
    """The FMUs carry the system's values as start values too, since some masters ignore parameter bindings."""
    plan, pieces = blueprint(setup), _cut(setup).pieces

    def content(name: str) -> bytes:
        if name in setup.system.suppliers:
            return setup.system.suppliers[name].content
        if adapter := setup.installation.adapters.get(name):
            return builder(adapter.component, adapter.values, None)
        piece = pieces[name]
        table = setup.table if any(part.table_columns for part in topology_of(piece.source).parts.values()) else None
        return builder(piece.source, piece.baked(setup.values.given), table)

    with ThreadPoolExecutor(os.cpu_count()) as pool:  # each build waits for a process of its own
        archives = pool.map(content, [member.name for member in plan.members])
        files = {f"resources/{member.file}": archive for member, archive in zip(plan.members, archives, strict=True)}
    return zipped(structure_files(plan) | input_files(setup.system) | files)


def native_package(setup: Setup, platforms: Sequence[str], sources: bool) -> bytes:
    """A flange with a shaft is no port for Model Exchange, so these FMUs do not offer that."""
    return package(setup, partial(build_native_fmu, platforms=platforms, sources=sources, model_exchange=False))


def line_taps(setup: Setup) -> dict[str, Connection]:
    """Where results get the outputs of the shafts that lie between two FMUs."""
    cut, taps, supplied = Cut(setup.layout), {}, setup.installation.taps
    for shaft in cut.lines:
        far, stiffness = setup.layout.shafts[shaft][1], setup.stated[f"{shaft}.stiffness"]
        for name, source, factor in (("torque", "shaft", 1.0), ("twist", "send", 1 / stiffness if stiffness else 0.0)):
            if place := setup.installation.place(f"{far}.{source}.torque"):
                owner, variable = setup.installation.split(cut.placed(place[0]))
                taps[f"{shaft}.{name}"] = Connection(owner, variable, "", f"{shaft}.{name}", factor * place[1])
    return taps | supplied
