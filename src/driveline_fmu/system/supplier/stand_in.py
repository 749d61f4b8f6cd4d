"""A part for a supplier's FMU that replaces none of ours: its flanges, inputs and outputs, with no physics."""

import contextlib
import re
from collections.abc import Mapping
from dataclasses import replace
from functools import reduce
from typing import Any

from driveline_fmu.compiler.transcript import transcribed
from driveline_fmu.errors import InputError
from driveline_fmu.fmi.master.structure import Fmu
from driveline_fmu.fmi.master.variables import declared, family, is_numeric
from driveline_fmu.io.toml_file import TomlFile
from driveline_fmu.modelling.component import Component
from driveline_fmu.modelling.declaration import Group, Variable, output, signal
from driveline_fmu.modelling.flange import Flange
from driveline_fmu.modelling.mechanical import Mechanical
from driveline_fmu.modelling.si_units import is_declarable
from driveline_fmu.system.layout import Layout
from driveline_fmu.system.supplier.declaration import MapEntry, read_supplier
from driveline_fmu.units import conversion

STAND_IN = "SuppliersPart"
_NAME = re.compile(r"[A-Za-z]\w*(\.[A-Za-z]\w*)*", re.ASCII)
_UNITS = ("1", "rad", "rad/s", "rad/s2", "N.m", "N", "m", "m/s", "m/s2", "s", "kg", "W", "Pa", "V", "A")


def with_stand_ins(file: TomlFile, untyped: list[str], base: Layout) -> TomlFile:
    """With a type for those of the `untyped` suppliers' tables that replace none of our parts in `base`."""
    data = dict(file.data)
    for part in (part for part in untyped if part not in base.declared or base.declared[part].__name__ == STAND_IN):
        if data[part]["fmu"] is False:
            raise InputError(f"{file.where(part, 'fmu')}: {part} has no type of ours to go back to. Give it one.")
        table = {key: raw for key, raw in data[part].items() if key in ("fmu", "map")}
        supplier = read_supplier(replace(file, data={part: table}), base, part, None)
        assert supplier
        kind, entries = _stand_in(supplier.fmu, supplier.map, supplier.origin)
        data[part] = data[part] | {"type": kind, "map": table.get("map", {}) | entries}
    return replace(file, data=data)


def _stand_in(fmu: Fmu, entries: Mapping[str, MapEntry], origin: str) -> tuple[type[Component], dict[str, Any]]:
    """The part, and further entries for its map. A flange is a name with a `torque` and a `speed` or an `angle`."""
    mapped = {entry.name for entry in entries.values()}
    names = {name: MapEntry(name, origin=origin) for name in fmu.variables if name not in mapped} | dict(entries)
    names = {ours: entry for ours, entry in names.items() if entry.name in fmu.variables and _NAME.fullmatch(ours)}
    firsts = dict.fromkeys(name.partition(".")[0] for name in names)
    flanges = [f for f in firsts if f"{f}.torque" in names and {f"{f}.speed", f"{f}.angle"} & names.keys()]
    members: dict[str, Any] = {flange: Flange() for flange in flanges}
    outputs, as_they_are, starts = [], dict[str, Any](), fmu.numeric_starts()
    for ours, entry in names.items():
        theirs, (*path, last) = fmu.variables[entry.name], ours.split(".")
        is_taken = hasattr(Mechanical, ours.partition(".")[0]) or ours.partition(".")[0] in flanges
        is_taken |= any(".".join(path[:length]) in names for length in range(1, len(path) + 1))
        if theirs.causality in ("input", "output") and is_numeric(theirs) and not is_taken:
            variable, is_si = _declared(theirs, entry, starts.get(entry.name, 0.0))
            holder = reduce(lambda within, key: vars(within.setdefault(key, Group())), path, members)
            holder[last] = variable
            outputs += [(path, last)] * (theirs.causality == "output")
            as_they_are |= {} if is_si else {ours: {"name": entry.name, "unit": "1", "sign": entry.sign}}
    # Only the choice of the step goes by these.
    inertias = {f: next((starts[n] for n in (f"{f}.inertia", "inertia") if starts.get(n, 0) > 0), 1.0) for f in flanges}

    def equations(self: Any) -> None:
        for flange, inertia in inertias.items():
            self.add_body(inertia, getattr(self, flange).speed)
        for path, last in outputs:
            setattr(reduce(getattr, path, self), last, 0.0)

    members |= {"equations": equations, "__doc__": "A supplier's FMU."}
    return transcribed(type(STAND_IN, (Mechanical if flanges else Component,), members)), as_they_are


def _declared(theirs: Any, entry: MapEntry, start: float) -> tuple[Variable, bool]:
    """In SI, and whether their unit converts to that by a factor. If not, values pass as they are."""
    stated, kind = entry.unit or declared(theirs, "unit") or "1", family(theirs.type)
    found = (kind, 1.0) if kind != "Real" else (stated, 1.0) if is_declarable(stated) else None
    for unit in _UNITS:
        with contextlib.suppress(InputError):
            factor, offset = conversion(stated, unit)
            found = found or (None if offset else (unit, factor))
    unit, factor = found or ("1", 1.0)
    if theirs.causality == "input":
        return signal(unit, entry.name, entry.sign * factor * start), bool(found)
    return output(unit, entry.name), bool(found)
