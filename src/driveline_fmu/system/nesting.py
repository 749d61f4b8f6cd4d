"""A system file as a part of another. Its parts are then called OUTER.INNER."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

from driveline_fmu.compiler.topology import GROUND
from driveline_fmu.io.toml_file import TomlFile
from driveline_fmu.system.layout import Layout


def is_nested(table: Any) -> bool:
    return isinstance(table, dict) and str(table.get("type", "")).lower().endswith(".toml")


def with_nested(outer: Layout, name: str, inner: Layout) -> Layout:
    def full(short: str) -> str:
        return short if short == GROUND else f"{name}.{short}"

    return Layout(
        {**outer.declared, **{full(part): kind for part, kind in inner.declared.items()}},
        {**outer.between, **{full(shaft): (full(a), full(b)) for shaft, (a, b) in inner.between.items()}},
        (*outer.rigid, *(tuple(map(full, flanges)) for flanges in inner.rigid)),
        {**outer.signals, **{full(target): full(source) for target, source in inner.signals.items()}},
        {**outer.groups, **{full(g).replace(".", "_"): tuple(map(full, parts)) for g, parts in inner.groups.items()}},
    )


def without(layout: Layout, name: str) -> Layout:
    """With none of what is called `name` or lies within it. What joins that to the rest stays, for its successor."""

    def goes(*names: str) -> bool:
        return all(each == GROUND or f"{each}.".startswith(f"{name}.") for each in names)

    return Layout(
        {part: kind for part, kind in layout.declared.items() if not goes(part)},
        {shaft: ends for shaft, ends in layout.between.items() if not goes(shaft)},
        tuple(flanges for flanges in layout.rigid if not goes(*flanges)),
        {target: source for target, source in layout.signals.items() if not goes(target, source)},
        {group: parts for group, parts in layout.groups.items() if not goes(*parts)},
    )


def assemblies(parts: Collection[str]) -> set[str]:
    """The names of the nested systems that these parts lie in."""
    return {part[:end] for part in parts for end, character in enumerate(part) if character == "."}


def with_a_table_per_part(file: TomlFile, nested: Collection[str]) -> TomlFile:
    """What is under [axle.diff] is then under "axle.diff", if axle is one of the `nested` systems."""

    def spread(name: str, raw: Any) -> Iterator[tuple[str, Any]]:
        if name not in nested or not isinstance(raw, dict):
            yield name, raw
            return
        for key, inner in raw.items():
            first, dot, rest = key.partition(".")
            if key != "type":
                yield from spread(f"{name}.{first}", {rest: inner} if dot else inner)

    data: dict[str, Any] = {}
    for name, raw in (entry for key, table in file.data.items() for entry in spread(key, table)):
        data[name] = data[name] | raw if isinstance(raw, dict) and isinstance(data.get(name), dict) else raw
    return replace(file, data=data)
