"""Vehicle files."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from driveline_fmu.assembly import layout
from driveline_fmu.assembly.model_files import check_format, known_keys, locate
from driveline_fmu.assembly.settings import Settings, from_overrides
from driveline_fmu.assembly.supplier.declaration import KEYS, Supplier, read_supplier
from driveline_fmu.errors import InputError
from driveline_fmu.files import DEFAULT_VEHICLE
from driveline_fmu.readers.toml_file import read_toml


@dataclass(frozen=True)
class Vehicle:
    name: str
    description: str
    settings: Settings
    suppliers: Mapping[str, Supplier] = field(default_factory=dict)  # by the part that each replaces

    def split(self, overrides: Mapping[str, Any]) -> tuple["Vehicle", Settings]:
        """The vehicle with those overrides that are for its suppliers' FMUs, and the rest."""
        suppliers, ours = dict(self.suppliers), {}
        for name, raw in overrides.items():
            part, _, short = name.partition(".")
            if part in suppliers and short and suppliers[part].owns(short):
                suppliers[part] = suppliers[part].changed(short, raw)
            else:
                ours[name] = raw
        return replace(self, suppliers=suppliers), from_overrides(ours)


def load_vehicle(source: str | Path = DEFAULT_VEHICLE) -> Vehicle:
    """A bundled vehicle by its name, or a TOML file."""
    return _load(locate("vehicles", source), ())


def _load(path: Path, derived_from_it: tuple[Path, ...]) -> Vehicle:
    file = read_toml(path)
    check_format(file)
    sections = [*layout.PARTS, *dict.fromkeys(shaft.name for shaft in layout.SHAFTS)]
    base, own = Vehicle("", "", Settings()), Settings()
    for key, raw, label in known_keys(file, file.data, ["format", "base", "description", *sections]):
        if key == "base":
            try:
                base_path = locate("vehicles", str(raw), path.parent)
            except InputError as error:
                raise InputError(f"{label}: {error}") from None
            if base_path.resolve() in (path.resolve(), *derived_from_it):
                raise InputError(f"{label} = {raw} leads back to this file. Start from a bundled vehicle.")
            base = _load(base_path, (*derived_from_it, path.resolve()))
        elif key in sections:
            if not isinstance(raw, dict):
                raise InputError(f"{label} must be a table: write [{key}] on a line of its own.")
            own.put_table(file, {k: v for k, v in raw.items() if k not in KEYS or key not in layout.PARTS}, key)
    found = {part: read_supplier(file, part, base.suppliers.get(part)) for part in layout.PARTS}
    suppliers = {part: supplier for part, supplier in found.items() if supplier}
    return Vehicle(
        path.stem, str(file.data.get("description", base.description)), Settings(base.settings, own), suppliers
    )
