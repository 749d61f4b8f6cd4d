"""Parts declare 8 gears. A system that has more gets classes with longer lists, so each ratio is still a parameter."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from driveline_fmu.cache import remembered
from driveline_fmu.compiler.transcript import transcript_of
from driveline_fmu.components.rotating.gearbox import MOST_GEARS
from driveline_fmu.errors import InputError
from driveline_fmu.modelling.component import Component, made_class
from driveline_fmu.modelling.declaration import Group, Variable

EVER_MOST_GEARS = 64
Parts = Mapping[str, type[Component]]


def gears_of(kind: type[Component]) -> int:
    """How many it has room for."""
    return getattr(kind, "_gears", MOST_GEARS)


def with_enough_gears(parts: Parts, values: Mapping[str, Any], least: int = MOST_GEARS) -> dict[str, type[Component]]:
    """The parts' classes, all with room for the gears that `values` speak of. Those go by full names, or in tables."""
    geared = {part: kind for part, kind in parts.items() if _per_gear(kind)}
    needs = [least, *map(gears_of, geared.values())]
    for name, raw in _flattened(values, tuple(geared)):
        part = max((part for part in geared if name.startswith(f"{part}.")), key=len, default="")
        if part and (need := _needed(geared[part], name.removeprefix(f"{part}."), raw)) > EVER_MOST_GEARS:
            raise InputError(f"{name}: that makes {need} gears, and a system can have {EVER_MOST_GEARS} at most.")
        needs += [need] if part else []
    return {**parts, **{p: with_gears(kind, max(needs)) for p, kind in geared.items() if gears_of(kind) < max(needs)}}


@remembered
def with_gears(kind: type[Component], gears: int) -> type[Component]:
    members = {name: _longer(member, gears - gears_of(kind)) for name, member in kind().members().items()}
    members |= {"__doc__": kind.__doc__, "_gears": gears, "_on_the_ground": kind}
    made: type[Component] = made_class(kind.__name__, kind, members, with_gears, kind, gears)
    return made


def _longer(member: Any, more: int) -> Any:
    if isinstance(member, Variable):
        return replace(member, at_most=member.at_most + more) if member.per_gear and member.at_most else member
    if isinstance(member, list):
        if isinstance(member[0], Variable):
            return member + member[-1:] * (more * member[0].per_gear)
        return [_longer(each, more) for each in member]
    return (
        Group(**{n: _longer(each, more) for n, each in member.members().items()}) if type(member) is Group else member
    )


@remembered
def _per_gear(kind: type[Component]) -> dict[str, int]:
    """For each variable that grows with the gears, by its name without numbers: the length of its list, or 0."""
    found: dict[str, int] = {}
    for name, variable in () if transcript_of(kind) else kind.variables().items():
        if variable.per_gear:
            found[re.sub(r"\[\d+]", "", name)] = int(last[1]) if (last := re.search(r"\[(\d+)]$", name)) else 0
    return found


def _needed(kind: type[Component], name: str, raw: Any) -> int:
    if name == "gears":
        return int(text) if (text := str(raw).strip().removesuffix(".0")).isdecimal() and len(text) < 9 else 0
    length = _per_gear(kind).get(re.sub(r"\[\d+]", "", name))
    return len(raw) + gears_of(kind) - length if length and isinstance(raw, list | tuple) else 0


def _flattened(values: Mapping[str, Any], parts: tuple[str, ...], path: str = "") -> Iterator[tuple[str, Any]]:
    for key, raw in values.items():
        name, inner = f"{path}{key}", raw if isinstance(raw, list | tuple) else [raw]
        if any(f"{name}.".startswith(f"{part}.") for part in parts):
            yield name, raw
            for each in (each for each in inner if isinstance(each, Mapping)):
                yield from _flattened(each, parts, f"{name}.")
