"""A driveline as a file states it: its layout, its values and any suppliers' FMUs."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from driveline_fmu.assembly.inputs import inputs_of_layout
from driveline_fmu.assembly.layout import Layout
from driveline_fmu.assembly.layout_reader import LAYOUT_KEYS, PART_KEYS, format_1_layout, read_layout
from driveline_fmu.assembly.model_files import SYSTEM_FORMAT, check_format, locate
from driveline_fmu.assembly.part_types import is_like
from driveline_fmu.assembly.settings import Settings, from_overrides
from driveline_fmu.assembly.supplier.declaration import KEYS, Supplier, read_supplier
from driveline_fmu.cosim.input_curve import InputCurve
from driveline_fmu.errors import InputError, suggest
from driveline_fmu.files import DEFAULT_VEHICLE
from driveline_fmu.readers.toml_file import TomlFile, read_toml
from driveline_fmu.units import to_si

TIMES = ("step", "stop_time", "interval")
_TOP_KEYS = ("format", "base", "description", "input", *TIMES, *LAYOUT_KEYS)


@dataclass(frozen=True)
class System:
    name: str = ""
    description: str = ""
    layout: Layout = field(default_factory=Layout)
    settings: Settings = field(default_factory=Settings)
    suppliers: Mapping[str, Supplier] = field(default_factory=dict)  # by the part that each replaces
    times: Mapping[str, float] = field(default_factory=dict)  # those of TIMES that it states
    inputs: Mapping[str, InputCurve] = field(default_factory=dict)  # those that tables feed

    def fed(self, table: Path, mapping: Mapping[str, str]) -> "System":
        """With the inputs that `table` has columns for."""
        settings = Settings(self.settings)
        curves = inputs_of_layout(self.layout, table, mapping, settings.warnings)
        return replace(self, settings=settings, inputs={**self.inputs, **curves})

    def split(self, overrides: Mapping[str, Any]) -> tuple["System", Settings]:
        """The system with those overrides that are for its suppliers' FMUs, and the rest."""
        suppliers, ours = dict(self.suppliers), {}
        for name, raw in overrides.items():
            part, short = self.layout.split(name)
            if part in suppliers and short and suppliers[part].owns(short):
                suppliers[part] = suppliers[part].changed(short, raw)
            else:
                ours[name] = raw
        return replace(self, suppliers=suppliers), from_overrides(self.layout, ours)


def load_system(source: str | Path = DEFAULT_VEHICLE) -> System:
    """A bundled vehicle by its name, or a TOML file."""
    return read_system(read_toml(locate("vehicles", source)))


def read_system(file: TomlFile, derived_from_it: tuple[Path, ...] = ()) -> System:
    is_part = {key: isinstance(raw, dict) and key not in LAYOUT_KEYS for key, raw in file.data.items()}
    tables = [key for key in file.data if key not in _TOP_KEYS or (key == "input" and is_part[key])]
    has_types = any(isinstance(file.data[key], dict) and "type" in file.data[key] for key in tables)
    version = check_format(file, SYSTEM_FORMAT, unstated=SYSTEM_FORMAT if has_types else 1)
    if version == 1 and has_types:
        raise InputError(f"{file.where('format')}: a file that gives its parts a type needs format = {SYSTEM_FORMAT}.")
    base = _base(file, derived_from_it) or System(layout=format_1_layout() if version == 1 else Layout())
    for key in (key for key in tables if not isinstance(file.data[key], dict)):
        if key in {part.partition("[")[0] for part in base.layout.declared}:
            raise InputError(f"{file.where(key)}: {key} must be a table: write [{key}] on a line of its own.")
        raise InputError(f"{file.where(key)}: '{key}' is not known here. {suggest(key, _TOP_KEYS)}")
    layout = read_layout(file, tables, base.layout)
    if not layout.declared:
        raise InputError(f'{file.path} has no parts. Give each a table with a type, or start with base = "m3-e30".')

    # A part that the file gives another type leaves its base's values behind.
    kept = {p for p, kind in base.layout.declared.items() if is_like(layout.declared.get(p), kind)}
    settings = Settings(base.settings)
    for name in [name for name in settings if base.layout.split(name)[0] not in kept]:
        del settings[name]
    for key in tables:
        reserved = (*PART_KEYS, *KEYS) if key in layout.parts else PART_KEYS
        settings.put_table(layout, file, {k: v for k, v in file.data[key].items() if k not in reserved}, key)
    inherited = {part: replace(supplier, layout=layout) for part, supplier in base.suppliers.items() if part in kept}
    found = {part: read_supplier(file, layout, part, inherited.get(part)) for part in layout.parts}
    suppliers = {part: supplier for part, supplier in found.items() if supplier}
    description = str(file.data.get("description", base.description))
    inputs = {name: curve for name, curve in base.inputs.items() if base.layout.split(name)[0] in kept}
    system = System(file.path.stem, description, layout, settings, suppliers, {**base.times, **_times(file)}, inputs)
    if "input" not in file.data or "input" in tables:
        return system
    if not isinstance(file.data["input"], str):
        raise InputError(f'{file.where("input")}: input must be the path of a table, such as input = "torque.csv".')
    return system.fed(file.path.parent / file.data["input"], {})


def _base(file: TomlFile, derived_from_it: tuple[Path, ...]) -> System | None:
    if "base" not in file.data:
        return None
    raw, label = file.data["base"], f"{file.where('base')}: base"
    try:
        path = locate("vehicles", str(raw), file.path.parent)
    except InputError as error:
        raise InputError(f"{label}: {error}") from None
    if path.resolve() in (file.path.resolve(), *derived_from_it):
        raise InputError(f"{label} = {raw} leads back to this file. Start from a bundled vehicle.")
    return read_system(read_toml(path), (*derived_from_it, file.path.resolve()))


def _times(file: TomlFile) -> dict[str, float]:
    times = {key: to_si(file.data[key], "s", f"{file.where(key)}: {key}") for key in TIMES if key in file.data}
    for key in (key for key, value in times.items() if value <= 0):
        raise InputError(f"{file.where(key)}: {key} = {file.data[key]}: it must be above 0.")
    return times
