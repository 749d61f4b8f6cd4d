"""Values that users give to a system's variables, in files or as overrides, turned into SI."""

import itertools
import math
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from driveline_fmu.compiler.transcript import has_housing
from driveline_fmu.components.electric.motor import Motor
from driveline_fmu.components.electric.motor_losses import LISTED
from driveline_fmu.components.rotating.gearbox import MOST_GEARS
from driveline_fmu.components.rotating.shaft import Shaft
from driveline_fmu.components.rotating.shaft_variants import Tube
from driveline_fmu.errors import InputError, suggest
from driveline_fmu.io.toml_file import TomlFile
from driveline_fmu.modelling.declaration import Variable
from driveline_fmu.modelling.table import CELLS, LEVEL, PEAK, POINTS, ROWS, Cells, Lookup, sound
from driveline_fmu.system.layout import Layout
from driveline_fmu.system.layout_reader import TOP_KEYS
from driveline_fmu.system.listed_curves import has_listed_curve, read_listed_curve
from driveline_fmu.system.table_files import is_file, points_in_file
from driveline_fmu.system.table_points import cells_of, is_table, points_given
from driveline_fmu.units import to_si

# A list also sets the parameter that says how many of its entries are in use.
_COUNTED_BY = {
    "Gearbox.ratio": "gears",
    "TorsionDamper.stage": "stages",
    "Motor.map_row": "map_speeds",
    "Motor.map_torque": "map_torques",
}
_LISTED_MAP = ("map_torque", "map_row")
_MOST_LISTED = 16  # of a part's names, in a message
_TRUTH = {"true": 1.0, "1": 1.0, "1.0": 1.0, "false": 0.0, "0": 0.0, "0.0": 0.0}


@dataclass(frozen=True)
class Setting:
    value: float
    origin: str = ""  # the file and line
    note: str = ""
    cells: Cells = ()  # of a table, whose `value` is its peak or its length

    @property
    def is_table(self) -> bool:
        return len(self.cells) > len(LEVEL)

    @property
    def remark(self) -> str:
        """The note, which for a table says what `value` stands for."""
        size = " by ".join(f"{length:g}" for length in self.cells[ROWS:POINTS] if length > 1)
        return "; ".join(filter(None, [f"of a table of {size} points" * self.is_table, self.note]))


class Settings(dict[str, Setting]):
    """By COMPONENT.VARIABLE."""

    def __init__(self, *layers: "Settings") -> None:
        """Of the `layers`, a later one wins."""
        super().__init__()
        self.warnings: list[str] = []
        self.take(*layers)

    def take(self, *layers: "Settings") -> None:
        for layer in layers:
            self.update(layer)
            self.warnings += layer.warnings

    def tables(self) -> dict[str, Any]:
        """The cells of the tables, by the names under which a model takes them beside its start values."""
        return {name + CELLS: setting.cells for name, setting in self.items() if setting.cells}

    def for_all_gears(self, layout: Layout) -> "Settings":
        """A copy in which one value that was given for all gears holds for those that the layout has gained too."""
        copy = Settings(self)
        for names in (list(names) for alias, names in layout.aliases.items() if f"{alias}[1]" in names):
            given = [self.get(name) for name in names[: MOST_GEARS - 1]]
            if layout.settable[names[0]].per_gear and given[0] and given.count(given[0]) == len(given):
                copy.update({name: given[0] for name in names if name not in self})
        return copy

    def values_of(self, part: str) -> dict[str, float]:
        prefix = f"{part}."
        return {key.removeprefix(prefix): float(s.value) + 0.0 for key, s in self.items() if key.startswith(prefix)}

    def put(self, layout: Layout, name: str, raw: Any, origin: str = "", note: str = "", folder: Path = Path()) -> None:
        """Set a variable, an alias of several, an array from a list, or a table."""
        label = f"{origin}: {name}" if origin else name
        part, typed = layout.split(name)[0], layout.typed(name)
        if name.endswith(CELLS):  # as `tables` gives it, after the number that goes with it
            owner = name.removesuffix(CELLS)
            self[owner] = replace(self[owner], cells=sound(raw))
        elif _is_listed_curve(layout, name):
            named, length, cells = read_listed_curve(layout.declared[part], raw, label, folder, self.warnings)
            self.update({f"{part}.{short}": Setting(value, origin, note) for short, value in named.items()})
            self[f"{part}.points"] = Setting(length, origin, note, cells)
        elif takes_a_table(layout, name):
            for target in targets(layout, name, origin):
                peak, cells = self._table(layout.settable[target], raw, label, folder)
                self[target] = Setting(peak, origin, note, cells)
        elif isinstance(raw, Mapping):
            for key, item in raw.items():
                self.put(layout, f"{name}.{key}", item, origin, note, folder)
        elif isinstance(raw, list | tuple):
            if not raw:
                raise InputError(f"{label} is an empty list: give at least one value.")
            for number, item in enumerate(raw, 1):
                self.put(layout, f"{name}[{number}]", item, origin, note, folder)
            if typed in _COUNTED_BY:
                self[f"{part}.{_COUNTED_BY[typed]}"] = Setting(len(raw), origin, note)
        else:
            for target, factor in targets(layout, name, origin).items():
                self[target] = Setting(factor * parse_value(layout.settable[target], raw, label), origin, note)

    def put_table(self, layout: Layout, file: TomlFile, table: Mapping[str, Any], *keys: str, part: str = "") -> None:
        """Take in the table under `keys`. Its names go on from those keys, or from `part` if that is given."""
        owner = part or ".".join(keys)
        lists = {key: raw for key, raw in table.items() if key in _LISTED_MAP and isinstance(raw, list)}
        is_long = bool(lists) and owner in layout.of_type(Motor) and not _fits_the_listed_map(lists)
        for key, raw in table.items():
            name = f"{owner}.{key}"
            if is_long and key in lists:
                continue
            if isinstance(raw, Mapping) and not takes_a_table(layout, name):
                self.put_table(layout, file, raw, *keys, key, part=name)
            else:
                origin = file.where(*keys, key)
                self.put(layout, name, raw, origin, _comment(file, origin), file.path.parent)
        if is_long:
            self._put_listed_map(layout, owner, table, file.where(*keys, next(iter(lists))))

    def _table(self, variable: Variable, raw: Any, label: str, folder: Path) -> tuple[float, Cells]:
        if not is_table(raw):
            return parse_value(variable, raw, label), LEVEL if variable.cells != LEVEL else ()
        points = points_in_file(variable, raw, label, folder) if is_file(raw) else points_given(variable, raw, label)
        cells = cells_of(variable, points, label)
        self.warnings += points.warnings
        return cells[PEAK], cells

    def _put_listed_map(self, layout: Layout, part: str, table: Mapping[str, Any], origin: str) -> None:
        """A motor's `map_row` and `map_torque`, where they are longer than its parameters, become its `efficiency`."""
        torques, rows = table.get("map_torque"), table.get("map_row")
        if not (isinstance(torques, list) and isinstance(rows, list) and all(isinstance(r, Mapping) for r in rows)):
            raise InputError(f"{origin}: a map of over {LISTED} by {LISTED} needs map_torque and map_row side by side.")
        values = [row.get("efficiency") for row in rows]
        values = [each if isinstance(each, list) else [each] * len(torques) for each in values]
        grid = {"speed": [row.get("speed") for row in rows], "torque": torques, "values": values}
        self.put(layout, f"{part}.efficiency", grid, origin)
        self[f"{part}.map_speeds"] = Setting(0, origin)


class Values:
    """Every parameter and input of a layout: as in the settings, or else its default."""

    def __init__(self, layout: Layout, settings: Settings) -> None:
        self.layout, self._settings = layout, settings

    @cached_property
    def given(self) -> dict[str, Any]:
        return {name: setting.value for name, setting in self._settings.items()} | self._settings.tables()

    def __getitem__(self, name: str) -> float:
        return self._settings[name].value if name in self._settings else self.layout.settable[name].default

    def table(self, name: str) -> Lookup:
        """To be called with a point on each axis."""
        return Lookup.of(self.given.get(name + CELLS, self.layout.settable[name].cells), self[name])

    def item(self, name: str) -> str:
        """The name of an enumeration's value."""
        return self.layout.settable[name].items[int(self[name]) - 1]


def takes_a_table(layout: Layout, name: str) -> bool:
    variable = layout.settable.get(next(iter(layout.aliases.get(name, [name]))))
    return bool(variable and variable.axes) or _is_listed_curve(layout, name)


def as_in_a_file(layout: Layout, name: str, setting: Setting) -> dict[str, Any]:
    """What a system file would have to say, by full names, to give the setting again."""
    variable = layout.settable[name]
    if not setting.is_table:
        return {name: variable.items[int(setting.value) - 1] if variable.items else setting.value}
    table = Lookup.of(setting.cells, setting.value)
    rows, columns = (range(int(length)) for length in table.lengths)
    if not variable.axes:  # a listed curve
        points = [[table.point(row), *(table.value(row, column) for column in columns)] for row in rows]
        return {f"{layout.split(name)[0]}.curve": points}
    places = [(row, column) for row in rows for column in columns]
    axes = range(1 + (len(columns) > 1))
    return {name: [[*(table.point(at[n], n) for n in axes), table.scale * table.value(*at)] for at in places]}


def _fits_the_listed_map(lists: Mapping[str, list[Any]]) -> bool:
    """With no hole, which its parameters' defaults would fill unseen."""
    rows = [row.get("efficiency") for row in lists.get("map_row", ()) if isinstance(row, Mapping)]
    has_hole = any(isinstance(row, list) and len(row) < len(lists.get("map_torque", ())) for row in rows)
    return not has_hole and max(map(len, lists.values())) <= LISTED


def _is_listed_curve(layout: Layout, name: str) -> bool:
    part, short = layout.split(name)
    return short == "curve" and has_listed_curve(layout.declared.get(part))


def refusal(given: Settings, name: str, text: str, time: float = 0.0) -> InputError:
    origin = given[name].origin if name in given else ""
    when = f"at t = {time:g} s, " if time else ""
    return InputError(f"{origin}{': ' * bool(origin)}{when}{text}")


def from_overrides(layout: Layout, overrides: Mapping[str, Any]) -> Settings:
    settings, at_an_end = Settings(), dict[str, tuple[str, float]]()
    for name, raw in overrides.items():
        settings.put(layout, name, as_listed(raw), note="override")
        for target in layout.aliases.get(name, ()) if ".shaft." in name else ():
            other, value = at_an_end.setdefault(target, (name, settings[target].value))
            if not math.isclose(value, settings[target].value, rel_tol=1e-6):
                raise InputError(
                    f"{other} = {overrides[other]} and {name} = {raw} disagree about {target}. Give only that."
                )
    return settings


def as_listed(text: Any) -> Any:
    """A list typed as in a vehicle file, or with the quotes left out, since shells take them."""
    if not (isinstance(text, str) and text.startswith("[") and text.endswith("]")):
        return text
    try:
        return tomllib.loads("list = " + re.sub(r"""[^][,"'\s][^][,"']*""", r'"\g<0>"', re.sub("[\"']", "", text)))[
            "list"
        ]
    except tomllib.TOMLDecodeError:
        return text


def targets(layout: Layout, name: str, origin: str = "") -> dict[str, float]:
    """The variables that `name` sets, each with a factor."""
    if name in layout.aliases or name in layout.settable:
        return layout.aliases.get(name, {name: 1.0})
    curves = [f"{part}.curve" for part, kind in layout.declared.items() if has_listed_curve(kind)]
    known = [other for other in (*layout.settable, *layout.aliases, *curves) if ".receive." not in other]
    hint, (part, short) = suggest(name, known), layout.split(name)
    own = [
        other for other in known if other.startswith(f"{part}.") and not re.search(r"\.shaft\.|\[", other[len(part) :])
    ]
    if part and not hint.startswith("Did you mean") and len(own) <= _MOST_LISTED:
        hint = f"{part} takes {', '.join(other.removeprefix(f'{part}.') for other in own)}."
    if origin and (key := re.split(r"[.\[]", short)[0]) in TOP_KEYS:
        hint = f"Below a table's heading, {key} belongs to that table. Move it above the first table."
    if (element := re.fullmatch(r"(.*)\[\d+](.*)", name)) and f"{element[1]}[1]{element[2]}" in layout.settable:
        length = next(n for n in itertools.count(1) if f"{element[1]}[{n + 1}]{element[2]}" not in layout.settable)
        hint = f"The names run from {element[1]}[1] to [{length}]."
        hint += " Give the whole table to change what lies beyond." * takes_a_table(layout, element[1])
        hint += " A longer list, or gears, makes more." * layout.settable[f"{element[1]}[1]{element[2]}"].per_gear
        hint += f" A larger map goes in {part}.efficiency." * short.startswith(_LISTED_MAP)
    if short.startswith("housing.") and part in layout.declared and has_housing(layout.declared[part]):
        hint = f"{part}.housing is the ground until it is joined, under rigid or by a shaft."
    if layout.typed(name) == "GearMesh.ratio":
        hint = f"The ratio is {part}.b.teeth over {part}.a.teeth."
    shaft, _, short = name.rpartition(".")
    if {shaft, f"{shaft}[1]"} & layout.between.keys() and short in Tube().members().keys() - Shaft().members().keys():
        hint = f"A shaft has {short} only if its table in the system file gives it a value, so add one there."
    raise InputError(f"{origin}{': ' * bool(origin)}'{name}' is no parameter or input of the system. {hint}")


def parse_value(variable: Variable, raw: Any, label: str) -> float:
    word = str(raw).strip().lower()
    if variable.type == "Boolean":
        if word not in _TRUTH:
            raise InputError(f"{label} = {raw}: it must be true or false.")
        return _TRUTH[word]
    if word in ("true", "false") and (variable.causality, *variable.limits) == ("input", 0, 1):  # such as ignition
        return _TRUTH[word]
    if variable.items:
        numbers = {
            str(spelt): number
            for number, item in enumerate(variable.items, 1)
            for spelt in (item, number, float(number))
        }
        if word not in numbers:
            raise InputError(f"{label} = {raw}: it must be {variable.allowed}. {suggest(word, variable.items)}")
        return numbers[word]
    value = to_si(raw, variable.unit or "1", label)
    if variable.type == "Integer" and (value != round(value) or abs(value) >= 2**31):
        raise InputError(f"{label} = {raw}: it must be a whole number, {variable.allowed}.")
    return value


def _comment(file: TomlFile, origin: str) -> str:
    """The remark at the end of a line, where vehicle files say whether a value is published or assumed."""
    line = origin.rpartition(" ")[2]
    return file.text.split("\n")[int(line) - 1].partition(" # ")[2].strip() if line.isdecimal() else ""
