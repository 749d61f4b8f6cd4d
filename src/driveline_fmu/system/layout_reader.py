"""What a system file says of its parts and their joins."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from driveline_fmu.compiler.topology import GROUND
from driveline_fmu.errors import InputError, suggest
from driveline_fmu.io.toml_file import TomlFile
from driveline_fmu.modelling.component import Component
from driveline_fmu.system.formulas import signal_end, with_formulas
from driveline_fmu.system.gear_counts import gears_of, with_enough_gears
from driveline_fmu.system.layout import Ends, Layout
from driveline_fmu.system.part_types import ELASTIC, shaped, type_named, with_housings

LAYOUT_KEYS = ("rigid", "signals", "groups")  # at the top of a file
TIMES = ("step", "stop_time", "interval")
TOP_KEYS = ("format", "base", "description", "input", "record", *TIMES, *LAYOUT_KEYS)
MOST_PARTS = 1000
PART_KEYS = ("type", "between")  # in a part's table


def read_layout(file: TomlFile, tables: list[str], base: Layout) -> Layout:
    """`base` with the parts that these `tables` of the file give a type, and with the file's joins."""
    declared, between, places = dict(base.declared), dict(base.between), dict[str, str]()
    for name in tables:
        table, members = file.data[name], [part for part in declared if name in (part, part.partition("[")[0])]
        if "type" not in table and not members:
            known = [*dict.fromkeys(part.partition("[")[0] for part in declared), *LAYOUT_KEYS]
            hint = suggest(name, known)
            hint = hint if base.declared or hint.startswith("Did you mean") else ""
            remedy = 'A new part needs a type, such as type = "Gearbox".' * (file.data.get("format") != 1)
            raise InputError(" ".join(filter(None, [f"{file.where(name)}: '{name}' is not known here.", hint, remedy])))
        if not members:
            check_name(file, name, Layout(declared))
        kind = _type(file, name) if "type" in table else declared[members[0]]
        kind = shaped(kind, table, file.where(name, "elements"))
        if "between" in table and not issubclass(kind, ELASTIC):
            raise InputError(
                f"{file.where(name, 'between')}: {name} is no Shaft or Spring. Join its flanges under rigid."
            )
        if issubclass(kind, ELASTIC) and ("between" in table or not members):
            for old in members:
                del declared[old], between[old]
            shafts = _shafts(file, name)
            between |= shafts
            places |= dict.fromkeys(shafts, file.where(name, "between"))
            members = list(shafts)
        declared |= dict.fromkeys(members or [name], kind)
        refuse_too_many(len(declared), file.where(name))
    rigid = _lists(file, file.data.get("rigid", []), "rigid", '[["motor.b", "clutch.a"]]')
    groups = {}
    for name, raw in _table(file, "groups").items():  # a nested system stands for all its parts
        listed = _lists(file, [raw], "groups", '["stage", "bearing"]')[0]
        inner = {each: [p for p in declared if p.startswith(f"{each}.") and p not in between] for each in listed}
        parts = (part for each in listed for part in inner[each] or [each])
        # A shaft goes where its ends do.
        groups[name] = tuple(part for part in parts if part not in between and f"{part}[1]" not in between)
    signals = _signals(file, _table(file, "signals"))
    wired = {target: source for target, source in {**base.signals, **signals}.items() if source}
    declared = with_enough_gears(declared, file.data, max(map(gears_of, base.declared.values()), default=0))
    declared = with_housings(declared, {name for ends in (*between.values(), *base.rigid, *rigid) for name in ends})
    layout = Layout(declared, between, (*base.rigid, *rigid), wired, {**base.groups, **groups})
    layout = with_formulas(layout, lambda target: file.where("signals", target))
    _check(file, layout, places)
    return layout


def check_name(file: TomlFile, name: str, layout: Layout) -> None:
    """Dots stand between a nested system's name and its part's."""
    if not re.fullmatch(r"[A-Za-z_]\w*(\.[A-Za-z_]\w*)*", name, re.ASCII) or layout.split(name)[0]:
        raise InputError(f"{file.where(name)}: '{name}' cannot name a part. Use letters, digits and _, a letter first.")
    if name in (GROUND, "format", "description", *TIMES, *LAYOUT_KEYS):
        raise InputError(f"{file.where(name)}: '{name}' cannot name a part, as a system file has a use for that word.")


def refuse_too_many(parts: int, where: str) -> None:
    if parts > MOST_PARTS:
        raise InputError(f"{where}: that makes {parts} parts and shafts, and a system can have {MOST_PARTS} at most.")


def _type(file: TomlFile, name: str) -> type[Component]:
    folder = file.path.parent if file.text else None  # a package's recipe has no text
    return type_named(file.data[name]["type"], folder, file.where(name, "type"))


def _shafts(file: TomlFile, name: str) -> dict[str, Ends]:
    raw = file.data[name].get("between")
    several = isinstance(raw, list) and raw and all(isinstance(pair, list) for pair in raw)
    pairs: Any = raw if several else [raw]
    if not all(
        isinstance(p, list) and len(p) == 2 and all(isinstance(f, str) for f in p) and p[0] != p[1] for p in pairs
    ):
        raise InputError(
            f"{file.where(name, 'between')}: a shaft needs the two flanges that it lies between, such as"
            f' between = ["clutch.b", "stage.a"]. One of them may be "{GROUND}".'
        )
    return {f"{name}[{number}]" if several else name: (a, b) for number, (a, b) in enumerate(pairs, 1)}


def _table(file: TomlFile, key: str) -> dict[str, Any]:
    table = file.data.get(key, {})
    if not isinstance(table, dict):
        raise InputError(f"{file.where(key)}: {key} must be a table: write [{key}] on a line of its own.")
    return table


def _lists(file: TomlFile, raw: Any, key: str, example: str) -> list[tuple[str, ...]]:
    if not (
        isinstance(raw, list)
        and all(isinstance(names, list) and all(isinstance(n, str) for n in names) for names in raw)
    ):
        raise InputError(f"{file.where(key)}: {key} takes lists of names, such as {example}.")
    return [tuple(names) for names in raw]


def _signals(file: TomlFile, table: dict[str, Any], *keys: str) -> dict[str, str]:
    """`false` takes a base file's signal away. An input's name may be written with or without quotes."""
    found: dict[str, str] = {}
    for key, raw in table.items():
        target, where = ".".join((*keys, key)), file.where("signals", *keys, key)
        is_blank = isinstance(raw, str) and not raw.strip()
        if is_blank or not (isinstance(raw, str | dict) or raw is False):
            shown = f'"{raw}"' if is_blank else raw
            raise InputError(f"{where}: {target} = {shown}: it must be an output or a formula in quotes, or false.")
        new = _signals(file, raw, *keys, key) if isinstance(raw, dict) else {target: (raw or "").strip()}
        for twice in new.keys() & found.keys():
            raise InputError(f"{where}: {twice} has two sources, {found[twice]} and {new[twice]}. Keep one.")
        found |= new
    return found


def _refuse_unlike(layout: Layout, joined: Sequence[str], where: str) -> None:
    for one, other in pairwise(name for name in joined if name != GROUND):
        if layout.freedom(one) is not layout.freedom(other):
            remedy = "Put a Wheel or a RackAndPinion between them."
            raise InputError(
                f"{where}: {one} {layout.freedom(one).verb} and {other} {layout.freedom(other).verb}, so they cannot be"
                f" joined. {'A Shaft joins what turns, and a Spring what slides.' if one in layout.between else remedy}"
            )


def _check(file: TomlFile, layout: Layout, places: dict[str, str]) -> None:
    flanges = dict.fromkeys([*layout.all_flanges(), GROUND])
    used = [(places.get(shaft, str(file.path)), ends) for shaft, ends in layout.between.items()]
    for where, names in [*used, *((file.where("rigid"), names) for names in layout.rigid)]:
        for name in (name for name in names if name not in flanges):
            own = [flange for flange in flanges if flange.startswith(name.rpartition(".")[0] + ".")]
            raise InputError(f"{where}: there is no flange '{name}'. {suggest(name, own or flanges)}")
    for shaft, ends in layout.between.items():
        _refuse_unlike(layout, [shaft, *ends], places.get(shaft, str(file.path)))
    for names in layout.rigid:
        _refuse_unlike(layout, names, file.where("rigid"))
    for names in (names for names in layout.rigid if len(set(names)) < 2):
        raise InputError(f"{file.where('rigid')}: {list(names)} joins nothing. List two flanges or more in each join.")
    for target, source in layout.signals.items():
        where = file.where("signals", target)
        kinds = signal_end(layout, target, "input", where).type, signal_end(layout, source, "output", where).type
        if kinds[0] != kinds[1]:
            remedy = f'A formula converts it: "1 * {source}".'
            raise InputError(f"{where}: {target} is of type {kinds[0]}, but {source} is of type {kinds[1]}. {remedy}")
    for group, parts in layout.groups.items():
        for part in (part for part in parts if part not in layout.parts):
            raise InputError(f"{file.where('groups', group)}: there is no part '{part}'. {suggest(part, layout.parts)}")
        if not re.fullmatch(r"[A-Za-z_]\w*", group, re.ASCII) or (group in layout.declared and group not in parts):
            raise InputError(
                f"{file.where('groups', group)}: '{group}' cannot name a group. Use a free name of letters."
            )
