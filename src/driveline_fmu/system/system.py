"""A driveline as a file states it: its layout, its values and any suppliers' FMUs."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any

from driveline_fmu.errors import InputError, suggest
from driveline_fmu.files import DEFAULT_VEHICLE
from driveline_fmu.io.input_curve import InputCurve
from driveline_fmu.io.toml_file import TomlFile, read_toml
from driveline_fmu.modelling.declaration import Variable
from driveline_fmu.system.builder import SystemBuilder, SystemSource, plain
from driveline_fmu.system.gear_counts import with_enough_gears
from driveline_fmu.system.inputs import inputs_of_layout
from driveline_fmu.system.layout import Layout
from driveline_fmu.system.layout_reader import (
    PART_KEYS,
    TIMES,
    TOP_KEYS,
    check_name,
    read_layout,
    refuse_too_many,
)
from driveline_fmu.system.migrations import migrated_file
from driveline_fmu.system.model_files import bundled, locate, patterns_in
from driveline_fmu.system.nesting import assemblies, is_nested, with_a_table_per_part, with_nested, without
from driveline_fmu.system.part_types import is_like, reshaped
from driveline_fmu.system.settings import Settings, as_listed, from_overrides
from driveline_fmu.system.supplier.declaration import KEYS, Supplier, read_supplier
from driveline_fmu.system.supplier.stand_in import with_stand_ins
from driveline_fmu.units import to_si

MOST_LEVELS = 20  # of files within files


@dataclass(frozen=True)
class System:
    name: str = ""
    description: str = ""
    layout: Layout = field(default_factory=Layout)
    settings: Settings = field(default_factory=Settings)
    suppliers: Mapping[str, Supplier] = field(default_factory=dict)  # by the part that each replaces
    times: Mapping[str, float] = field(default_factory=dict)  # those of TIMES that it states
    inputs: Mapping[str, InputCurve] = field(default_factory=dict)  # those that tables feed
    record: tuple[str, ...] = ()  # patterns for the signals that results are to hold
    controlled_inputs: tuple[str, ...] = ()  # those that a controller sets
    taken_over: Mapping[str, str] = field(default_factory=dict)  # the signals that it has replaced
    varied: tuple[str, ...] = ()  # the parameters that a study is going to change

    def left_out(self, given: Settings) -> tuple[str, ...]:
        """The optional parameters that it does not use. A list is kept whole, as it is one array in FMI 3."""

        def is_used(name: str, variable: Variable) -> bool:
            item = variable.optional_item
            return name in given and (not item or given[name].value == variable.items.index(item) + 1)

        changing = {*self.varied, *self.inputs, *self.controlled_inputs}
        optional = self.layout.optional
        used = {name.partition("[")[0] for name, each in optional.items() if name in changing or is_used(name, each)}
        return tuple(name for name in optional if name.partition("[")[0] not in used)

    def controlled(self, inputs: Collection[str]) -> "System":
        """With no signal to any of these `inputs`."""
        signals = dict(self.layout.signals)
        taken_over = {name: signals.pop(name) for name in inputs if name in signals}
        layout = replace(self.layout, signals=signals)
        return replace(self, layout=layout, controlled_inputs=tuple(inputs), taken_over=taken_over)

    def uncontrolled(self) -> "System":
        signals = {**self.layout.signals, **self.taken_over}
        return replace(self, layout=replace(self.layout, signals=signals), taken_over={})

    def fed(self, table: Path, mapping: Mapping[str, str], until: float = math.inf) -> "System":
        """With the inputs that `table` has columns for."""
        settings = Settings(self.settings)
        curves = inputs_of_layout(self.layout, table, mapping, settings.warnings, until)
        return replace(self, settings=settings, inputs={**self.inputs, **curves})

    def shaped_by(self, overrides: Mapping[str, Any]) -> "System":
        """With the kinds of shaft that these overrides need, such as one with backlash, and room for their gears."""
        declared, overrides = self.layout.declared, plain(overrides)
        shafts = reshaped({name: declared[name] for name in self.layout.between}, overrides)
        lists = {name: as_listed(raw) for name, raw in overrides.items()}
        layout = replace(self.layout, declared=with_enough_gears({**declared, **shafts}, lists))
        return replace(self, layout=layout, settings=self.settings.for_all_gears(layout))

    def split(self, overrides: Mapping[str, Any]) -> tuple["System", Settings]:
        """The system with those overrides that are for its suppliers' FMUs, and the rest."""
        suppliers, ours = dict(self.suppliers), {}
        for name, raw in plain(overrides).items():
            part, short = self.layout.split(name)
            if part in suppliers and short and suppliers[part].owns(short):
                suppliers[part] = suppliers[part].changed(short, raw)
            else:
                ours[name] = raw
        return replace(self, suppliers=suppliers), from_overrides(self.layout, ours)


def load_system(source: SystemSource = DEFAULT_VEHICLE) -> System:
    """A bundled vehicle or example by its name, a TOML file, or what was put together in Python."""
    return read_system(source.file() if isinstance(source, SystemBuilder) else read_toml(locate("vehicles", source)))


def read_system(file: TomlFile) -> System:
    return _Reader().system(file)


class _Reader:
    """Reads a file, with those that it starts from or includes."""

    def __init__(self) -> None:
        self._open: list[Path] = []
        self._done: dict[Path, System] = {}

    def system(self, file: TomlFile) -> System:
        self._open.append(file.path.resolve())
        refuse_too_many(len(_part_tables(file)), str(file.path))
        file, base = migrated_file(file), System()
        if "base" in file.data and "base" not in _part_tables(file):
            base = self._other(file, "base")
        for name in (name for name, table in file.data.items() if is_nested(table)):
            check_name(file, name, base.layout)
            base = _including(base, name, self._other(file, name, "type"))
            refuse_too_many(len(base.layout.declared), file.where(name))
        self._open.pop()
        system = _amended(base, with_a_table_per_part(file, assemblies(base.layout.declared)))
        _refuse_second_sources(file, base.layout, system.layout)
        return system

    def _other(self, file: TomlFile, *keys: str) -> System:
        raw = reduce(getitem, keys, file.data)
        label = f"{file.where(*keys)}: {keys[-1]}"
        try:
            path = locate("vehicles", str(raw), file.path.parent)
        except InputError as error:
            raise InputError(f"{label}: {error}") from None
        if path.resolve() in self._open:
            circle = " > ".join(each.name for each in [*self._open[self._open.index(path.resolve()) :], path])
            remedy = "Start from a bundled vehicle." if keys == ("base",) else f"So {keys[0]} includes itself."
            raise InputError(f"{label} = {raw} leads back to this file ({circle}). {remedy}")
        if len(self._open) >= MOST_LEVELS:
            raise InputError(f"{label} = {raw}: files may be nested, or start from each other, {MOST_LEVELS} deep.")
        if keys != ("base",) and not path.is_file():
            nearby = [other.name for other in path.parent.glob("*.toml")]
            raise InputError(f"{label} = {raw}: there is no file {path}. {suggest(path.name, nearby)}")
        if path.resolve() not in self._done:
            self._done[path.resolve()] = _inherited(self.system(read_toml(path)))
        return self._done[path.resolve()]


def _has_type(raw: Any) -> bool:
    return isinstance(raw, dict) and "type" in raw


def _part_tables(file: TomlFile) -> list[str]:
    """With any unknown keys. A part may be called `input`, `base` or `record` too."""
    return [
        key
        for key, raw in file.data.items()
        if key not in TOP_KEYS or (key in ("input", "base", "record") and isinstance(raw, dict)) or _has_type(raw)
    ]


def _including(outer: System, name: str, inner: System) -> System:
    def merged(own: Mapping[str, Any], nested: Mapping[str, Any]) -> dict[str, Any]:
        kept = {key: value for key, value in own.items() if not f"{key}.".startswith(f"{name}.")}
        return kept | {f"{name}.{key}": value for key, value in nested.items()}

    settings = Settings()
    settings.update(merged(outer.settings, inner.settings))
    settings.warnings = outer.settings.warnings + inner.settings.warnings
    suppliers = {part: replace(each, part=part) for part, each in merged(outer.suppliers, inner.suppliers).items()}
    layout = with_nested(without(outer.layout, name), name, inner.layout)
    return replace(
        outer, layout=layout, settings=settings, suppliers=suppliers, inputs=merged(outer.inputs, inner.inputs)
    )


def _refuse_second_sources(file: TomlFile, base: Layout, layout: Layout) -> None:
    """A file may rewire its base, but not a system that it includes."""
    for target, source in base.signals.items():
        if is_nested(file.data.get(target.partition(".")[0])) and layout.signals.get(target, source) != source:
            raise InputError(
                f"{file.where('signals', target)}: {target} has two sources, {source} and {layout.signals[target]}."
                " Keep one."
            )


def _amended(base: System, file: TomlFile) -> System:
    tables = _part_tables(file)
    for key in (key for key in tables if not isinstance(file.data[key], dict)):
        parts = [part.partition("[")[0] for part in base.layout.declared]
        if key in {*parts, *assemblies(parts)} or f"[[{key}]]" in file.text:
            raise InputError(f"{file.where(key)}: {key} must be a table: write [{key}] on a line of its own.")
        raise InputError(
            f"{file.where(key)}: '{key}' is not known here. {suggest(key, parts if '.' in key else TOP_KEYS)}"
        )
    untyped = [key for key in tables if "fmu" in file.data[key] and "type" not in file.data[key]]
    file = with_stand_ins(file, untyped, base.layout)
    layout = read_layout(file, tables, base.layout)
    if not layout.declared:
        raise InputError(f'{file.path} has no parts. Give each a table with a type, or start with base = "m3-e30".')

    # A part that the file gives another type leaves its base's values behind, as does an input that it wires.
    kept = {p for p, kind in base.layout.declared.items() if is_like(layout.declared.get(p), kind)}

    def stays(name: str) -> bool:
        return base.layout.split(name)[0] in kept and (name not in layout.signals or name in base.layout.signals)

    settings = base.settings.for_all_gears(layout)
    for name in [name for name in settings if not stays(name)]:
        del settings[name]
    for key in tables:
        reserved = (*PART_KEYS, *KEYS) if key in layout.parts else PART_KEYS
        settings.put_table(layout, file, {k: v for k, v in file.data[key].items() if k not in reserved}, key)
    _unmark_copies(file, settings)
    inherited = {part: replace(supplier, layout=layout) for part, supplier in base.suppliers.items() if part in kept}
    found = {part: read_supplier(file, layout, part, inherited.get(part)) for part in layout.parts}
    suppliers = {part: supplier for part, supplier in found.items() if supplier}
    layout = replace(layout, supplied=tuple(suppliers))
    description = str(file.data.get("description", base.description))
    inputs = {name: curve for name, curve in base.inputs.items() if stays(name)}
    system = System(file.path.stem, description, layout, settings, suppliers, {**base.times, **_times(file)}, inputs)
    system = replace(
        system, record=patterns_in(file) if "record" in file.data and "record" not in tables else base.record
    )
    if "input" not in file.data or "input" in tables:
        return system
    if not isinstance(file.data["input"], str):
        raise InputError(f'{file.where("input")}: input must be the path of a table, such as input = "torque.csv".')
    return system.fed(file.path.parent / file.data["input"], {})


def _inherited(system: System) -> System:
    """What was published of one car is not published of another that is made from it."""
    settings = Settings(system.settings)
    settings.update({name: replace(setting, note=f"from {system.name}") for name, setting in settings.items()})
    return replace(system, settings=settings)


def _unmark_copies(file: TomlFile, settings: Settings) -> None:
    """A copy of a bundled vehicle keeps its remarks, whatever is done to the values beside them."""
    marked, vehicles = [name for name, setting in settings.items() if "published" in setting.note], bundled("vehicles")
    if not marked or file.path.resolve() in [path.resolve() for path in vehicles.values()]:
        return
    lines = set(file.text.splitlines())
    name = max(vehicles, key=lambda name: len(lines.intersection(vehicles[name].read_text("utf-8").splitlines())))
    original = load_system(name).settings
    for key in (key for key in marked if key in original and original[key].note == settings[key].note):
        is_same = original[key].value == settings[key].value
        settings[key] = replace(settings[key], note=f"from {name}" if is_same else f"changed from {name}")


def _times(file: TomlFile) -> dict[str, float]:
    times = {key: to_si(file.data[key], "s", f"{file.where(key)}: {key}") for key in TIMES if key in file.data}
    for key in (key for key, value in times.items() if value <= 0):
        raise InputError(f"{file.where(key)}: {key} = {file.data[key]}: it must be above 0.")
    return times
