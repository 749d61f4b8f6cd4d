"""A system, or any package of our FMUs in either form, as one native FMU."""

import json
import keyword
import math
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from driveline_fmu.compiler.topology import Table, Topology, Wire
from driveline_fmu.compiler.transcript import has_housing, housed
from driveline_fmu.compiler.variables import variables_of
from driveline_fmu.components import COMPONENTS
from driveline_fmu.errors import InputError
from driveline_fmu.fmi.export.connection import Connection
from driveline_fmu.fmi.export.native import build_native_fmu
from driveline_fmu.fmi.master.fmu_reader import is_ours
from driveline_fmu.fmi.master.structure import Fmu, FmuSystem
from driveline_fmu.fmi.package.package import blueprint
from driveline_fmu.fmi.package.plan import Plan
from driveline_fmu.fmi.package.recipe import time_table_in
from driveline_fmu.modelling.component import Component
from driveline_fmu.modelling.line_end import variables_with_ends
from driveline_fmu.modelling.table import CELLS, sound
from driveline_fmu.system.layout import Layout
from driveline_fmu.system.model import Model

NOT_IN_ONE_PIECE = "A system with a supplier's FMU cannot be compiled into one Vehicle.fmu."


class OnePiece(NamedTuple):
    """All that one solver needs."""

    topology: Topology
    values: Mapping[str, Any]
    table: Table | None

    @classmethod
    def of(cls, model: Model) -> "OnePiece":
        return cls(model.topology, model.one_piece_values(), model.duty.table)

    def fmu(self, name: str, step: float, stop_time: float, **options: Any) -> bytes:
        """The `options` are those of `build_native_fmu`."""
        named = replace(self.topology, name=identifier(name))
        return build_native_fmu(named, self.values, self.table, times=(step, stop_time), **options)


def identifier(name: str) -> str:
    """FMI wants a C identifier for the binary's name, and pythonfmu names a class after it."""
    return re.sub(r"^(?=\d|$)|\W", "_", name, flags=re.ASCII) + "_" * keyword.iskeyword(name)


def left_out(package: FmuSystem) -> list[str]:
    """Warnings about the package's own connectors, which are no variables of the one FMU."""

    def through(link: Connection, name: str) -> str:
        return (
            name if (link.factor, link.offset) == (1, 0) else f"{name} (factor {link.factor:g}, offset {link.offset:g})"
        )

    ends = {
        name: [through(c, f"{c.target}.{c.target_variable}") for c in links] for name, links in package.feeds.items()
    }
    ends |= {name: [through(tap, f"{tap.source}.{tap.source_variable}")] for name, tap in package.taps.items()}
    return [f"The connector {name} is not in the FMU. Use {' and '.join(used)} instead." for name, used in ends.items()]


def _wires(package: FmuSystem) -> dict[tuple[str, str], Wire]:
    ends = [(f"{c.source}.{c.source_variable}", f"{c.target}.{c.target_variable}") for c in package.connections]
    return {pair: Wire(*pair, c.factor, c.offset, c.mapping) for pair, c in zip(ends, package.connections, strict=True)}


def is_wired_as(package: FmuSystem, plan: Plan) -> bool:
    """Whether the package is still what its recipe says. An older one lacks the wires to inputs that it has not."""
    drawn = blueprint(plan, 1.0, 1.0)
    same_parts = [c.name for c in package.components if is_ours(c)] == [member.name for member in drawn.members]
    expected = {wire: Wire(*wire) for wire in drawn.wires if package.find(wire[1])}
    is_whole = same_parts and len(package.components) == len(drawn.members) and time_table_in(package) != ()
    return is_whole and _wires(package) == expected


def as_wired(package: FmuSystem, name: str) -> OnePiece:
    """Two flanges that tell each other all of a shaft's signals get that shaft. Every start value stands as it is."""
    if (table := time_table_in(package)) == ():
        raise InputError(
            f"{package.name}: resources/start.json in the driver's FMU is missing or damaged, and with it the "
            "maneuver. Build the package again."
        )
    layout, wires = Layout({c.name: _kind(c) for c in package.components}), _wires(package)
    values = {f"{c.name}.{short}": value for c in package.components for short, value in _starts(c).items()}
    flanges = set(layout.all_flanges())
    for source, target in list(wires):
        ends = source.removesuffix(".send.speed"), target.removesuffix(".receive.speed")
        if flanges.issuperset(ends) and all(wires.get(wire) == Wire(*wire) for wire in layout.line_wires(*ends)):
            shaft = f"{identifier(ends[0])}_shaft"
            layout = layout.with_shaft(shaft, ends)
            values |= _shaft_values(layout, shaft, values)
            for wire in layout.line_wires(*ends):
                del wires[wire]
    for ends in wires:
        for variable, causality in zip(ends, ("output", "input"), strict=True):
            if variable not in layout.variables or layout.variables[variable].causality != causality:
                raise InputError(
                    f"One FMU can hold connections from outputs to inputs only, and {variable} is no {causality}."
                )

    topology = layout.topology(identifier(name))
    named = [
        *(variable for ends in wires for variable in ends),
        *(n for n, v in values.items() if v and ".shaft." in n),
    ]
    used = {found[1] for variable in named if (found := re.match(r"(.*)\.(shaft|send|receive)\.\w+$", variable))}
    open_ends = tuple(f for f in layout.all_flanges() if f in used and f not in topology.shaft_ends)
    topology = replace(topology, wires=tuple(wires.values()), line_ends=open_ends)
    variables = variables_of(topology)
    values = {n: value for n, value in values.items() if n in variables and variables[n].causality != "local"}
    values |= {f"{c.name}.{short}": cells for c in package.components for short, cells in _tables(c).items()}
    at_ends = layout.at_ends(values)
    return OnePiece(topology, values | at_ends | {f"built.{n}": value for n, value in at_ends.items()}, table)


def _shaft_values(layout: Layout, shaft: str, values: Mapping[str, float]) -> dict[str, float]:
    ends = layout.between[shaft]
    found = {layout.named(shaft, "initial_torque"): values[layout.named(ends[1], "shaft.initial_torque")]}
    for quantity in ("stiffness", "damping"):
        near, far = (values[f"{end}.shaft.{quantity}"] for end in ends)
        if not math.isclose(near, far, rel_tol=1e-6):
            text = f"{ends[0]}.shaft.{quantity} = {near:g}, but the far end's is {far:g}."
            raise InputError(f"{text} Give both ends the same value.")
        found[f"{shaft}.{quantity}"] = near
    return found


def _kind(component: Fmu) -> type[Component]:
    if not is_ours(component) or component.description.modelName not in COMPONENTS:
        raise InputError(
            f"{component.name} ({component.path.name}) is not one of driveline-fmu's components, so it cannot be "
            "compiled into one native FMU. Run or hand on the package as it is, without --native."
        )
    kind = COMPONENTS[component.description.modelName]
    kind = housed(kind) if has_housing(kind) and "housing.speed" in component.variables else kind
    for name in component.numeric_starts().keys() - variables_with_ends(kind).keys():
        if not name.endswith("_at_start"):
            raise InputError(f"{component.name} was made by a later release, which has {name}. Upgrade to run it.")
    return kind


def _tables(component: Fmu) -> dict[str, Any]:
    """The cells of those that are built into it."""
    try:
        values = json.loads((component.folder / "resources" / "start.json").read_bytes())["values"]
        return {name: sound(cells) for name, cells in values.items() if name.endswith(CELLS)}
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        if not any(variable.cells for variable in _kind(component).variables().values()):
            return {}
        raise InputError(
            f"{component.name}: resources/start.json in {component.path.name} is missing or damaged, and with it any "
            "tables. Build the package again, or run it without --native."
        ) from None


def _starts(component: Fmu) -> dict[str, float]:
    values = component.numeric_starts()  # bounds are left to the FMU, since some apply to one `kind` only
    for name, value in values.items():
        if not math.isfinite(value):
            start = component.values.get(name, component.variables[name].start)
            raise InputError(f"{component.name}.{name} starts at {start!r}, but must be a finite number.")
    return values
