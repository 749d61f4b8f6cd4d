"""A supplier's FMU in the place of one of our parts, as a vehicle file states it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from driveline_fmu.compiler.trace import flanges_of
from driveline_fmu.errors import InputError, suggest
from driveline_fmu.fmi.master.archive import workspace
from driveline_fmu.fmi.master.fmu_reader import read_fmu, require_co_simulation
from driveline_fmu.fmi.master.ssp_reader import is_fmu, unpack_model
from driveline_fmu.fmi.master.structure import Fmu, Value
from driveline_fmu.fmi.master.variables import can_start, checked, declared, family
from driveline_fmu.io.toml_file import TomlFile
from driveline_fmu.system.layout import Layout
from driveline_fmu.system.settings import takes_a_table
from driveline_fmu.units import to_si

KEYS = ("fmu", "map", "parameters", "adapter")  # of a part's table
ADAPTER_UNITS = {"inertia": "kg.m2", "stiffness": "N.m/rad", "damping": "N.m.s/rad"}
_ENTRY_FORM = '"theirName", { name = "theirName", unit = "rpm", sign = -1 }, or false if it has none'


@dataclass(frozen=True)
class MapEntry:
    """One line of a map. The empty name says that the FMU has no such variable."""

    name: str
    unit: str = ""
    sign: int = 1
    origin: str = ""


@dataclass(frozen=True)
class Supplier:
    part: str
    file: str
    origin: str  # of the line that names the file
    fmu: Fmu = field(repr=False)
    content: bytes = field(repr=False)
    layout: Layout = field(repr=False)
    map: Mapping[str, MapEntry] = field(default_factory=dict)  # by our name
    parameters: Mapping[str, Value] = field(default_factory=dict)  # by their name, in their unit
    adapter: Mapping[str, float] = field(default_factory=dict)  # by FLANGE.QUANTITY

    def owns(self, name: str) -> bool:
        """Whether setting PART.`name` sets something of theirs or of an adapter, and not a variable of ours."""
        if name.startswith(("parameters.", "adapter.")) or name in self.parameters:
            return True
        full = f"{self.part}.{name}"
        if full in self.layout.settable:
            return name in self.fmu.variables and name in self.map and self.map[name].name != name
        return name in self.fmu.variables or not (full in self.layout.aliases or takes_a_table(self.layout, full))

    def changed(self, name: str, raw: Any, origin: str = "") -> "Supplier":
        """With a value for a name that it owns."""
        label = f"{origin}{': ' * bool(origin)}{self.part}.{name}"
        if name.startswith("adapter."):
            return replace(self, adapter={**self.adapter, **self._for_adapter(name.partition(".")[2], raw, label)})
        if isinstance(raw, list | tuple):
            for number, item in enumerate(raw, 1):
                self = self.changed(f"{name}[{number}]", item, origin)
            return self
        theirs = name if name in self.fmu.variables else name.removeprefix("parameters.")
        if theirs not in self.fmu.variables:
            known = [other for other, variable in self.fmu.variables.items() if can_start(variable)]
            known += [] if theirs != name else self.layout.parts[self.part].variables()
            raise InputError(f"{label}: {self.file} has no variable '{theirs}'. {suggest(theirs, known)}")
        variable = self.fmu.variables[theirs]
        if family(variable.type) == "Real" and isinstance(raw, str):
            stated = (entry.unit for entry in self.map.values() if entry.name == theirs)
            raw = to_si(raw, next(stated, "") or declared(variable, "unit") or "1", label)
        return replace(self, parameters={**self.parameters, theirs: checked(variable, raw, label)})

    def recipe(self) -> dict[str, Any]:
        """What a package must note beside the FMU, for `from_recipe`."""
        entries = {ours: [entry.name, entry.unit, entry.sign] for ours, entry in self.map.items()}
        return {"file": self.file, "map": entries, "parameters": self.parameters, "adapter": self.adapter}

    def _for_adapter(self, name: str, raw: Any, label: str) -> dict[str, float]:
        flanges = flanges_of(self.layout.parts[self.part])
        known = [f"{flange}.{quantity}" for flange in flanges for quantity in ADAPTER_UNITS]
        if name not in known:
            raise InputError(f"{label} is not known. {suggest(name, known)}")
        value = to_si(raw, ADAPTER_UNITS[name.partition(".")[2]], label)
        if value < 0 or (value == 0 and name.endswith("inertia")):
            raise InputError(f"{label} = {raw}: it must be {'above' if name.endswith('inertia') else 'at least'} 0.")
        return {name: value}


def from_recipe(fmu: Fmu, layout: Layout, recipe: Mapping[str, Any], origin: str) -> Supplier:
    entries = {ours: MapEntry(name, unit, sign, origin) for ours, (name, unit, sign) in recipe["map"].items()}
    content = fmu.path.read_bytes()
    return Supplier(
        fmu.name, recipe["file"], origin, fmu, content, layout, entries, recipe["parameters"], recipe["adapter"]
    )


def read_supplier(file: TomlFile, layout: Layout, part: str, inherited: Supplier | None) -> Supplier | None:
    """What the part's table says of a supplier. A new `fmu` starts afresh; otherwise the base file's is amended."""
    table, supplier = file.data.get(part, {}), inherited
    if "fmu" in table:
        supplier = None if table["fmu"] is False else _open(layout, part, table["fmu"], file)
    for key in (key for key in KEYS[1:] if key in table):
        where = file.where(part, key)
        if supplier is None:
            raise InputError(f'{where}: {part}.{key} is for a supplier\'s FMU. Add fmu = "FILE.fmu" under [{part}].')
        if not isinstance(table[key], dict):
            raise InputError(f"{where}: {part}.{key} must be a table: write [{part}.{key}] on a line of its own.")
        for keys, raw in _leaves(table[key], key == "map"):
            name, origin = ".".join(keys), file.where(part, key, *keys)
            if key == "map":
                supplier = replace(supplier, map={**supplier.map, **dict(_entries(name, raw, origin))})
            else:
                supplier = supplier.changed(f"{key}.{name}", raw, origin)
    return supplier


def _open(layout: Layout, part: str, raw: Any, file: TomlFile) -> Supplier:
    origin = file.where(part, "fmu")
    if not isinstance(raw, str):
        raise InputError(f"{origin}: fmu = {raw}: it must be the path of an .fmu file, or false for our own {part}.")
    path = file.path.parent / Path(raw).expanduser()
    try:
        with workspace() as space:
            folder = unpack_model(path, space) if path.is_file() else None
            if folder is None or not is_fmu(folder):
                nearby = [found.name for found in path.parent.glob("*.fmu")]
                hint = suggest(path.name, nearby) if nearby else "Give an FMU's path, relative to this file."
                raise InputError(f"{path} {'is no FMU' if path.exists() else 'does not exist'}. {hint}")
            fmu = read_fmu(part, path, folder, [])  # the package's reader warns of its faults
        require_co_simulation(fmu)
    except InputError as error:
        raise InputError(f"{origin}: {error}") from None
    return Supplier(part, path.name, origin, fmu, path.read_bytes(), layout)


def _leaves(table: Mapping[str, Any], of_map: bool, *keys: str) -> Iterator[tuple[tuple[str, ...], Any]]:
    for key, raw in table.items():
        if isinstance(raw, dict) and not (of_map and raw.keys() & {"name", "unit", "sign"}):
            yield from _leaves(raw, of_map, *keys, key)
        else:
            yield (*keys, key), raw


def _entries(ours: str, raw: Any, origin: str) -> Iterator[tuple[str, MapEntry]]:
    if isinstance(raw, list):
        for number, item in enumerate(raw, 1):
            yield from _entries(f"{ours}[{number}]", item, origin)
    elif raw is False or (raw and isinstance(raw, str)):
        yield ours, MapEntry(raw or "", origin=origin)
    elif isinstance(raw, dict):
        name, unit, sign = raw.get("name", ours), raw.get("unit", ""), raw.get("sign", 1)
        for key in raw.keys() - {"name", "unit", "sign"}:
            raise InputError(f"{origin}: '{key}' is not known here. {suggest(key, ['name', 'unit', 'sign'])}")
        if sign not in (1, -1):
            raise InputError(f"{origin}: {ours} has sign = {sign!r}: it must be 1 or -1.")
        yield ours, MapEntry(str(name), str(unit), int(sign), origin)
    else:
        raise InputError(f"{origin}: {ours} = {raw!r}: it must be {_ENTRY_FORM}.")
