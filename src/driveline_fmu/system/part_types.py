"""Between a part's table in a system file and its class."""

import json
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from driveline_fmu.compiler.transcript import has_housing, housed, on_the_ground, part_from, transcribed, transcript_of
from driveline_fmu.components import COMPONENTS
from driveline_fmu.components.rotating.shaft import Shaft
from driveline_fmu.components.rotating.shaft_variants import MOST_ELEMENTS, LooseShaft, RatedShaft, Tube, tube
from driveline_fmu.components.translating.spring import LooseSpring, Spring
from driveline_fmu.errors import InputError, suggest
from driveline_fmu.modelling.component import Component
from driveline_fmu.system.gear_counts import gears_of
from driveline_fmu.system.own_parts import is_own_part, load_part

TYPES: dict[str, type[Component]] = {**COMPONENTS, "Shaft": Shaft, "Spring": Spring}
ELASTIC = (Shaft, Spring)  # what lies `between` two flanges
_OF_A_RATING = RatedShaft().members().keys() - Shaft().members().keys()
_OF_A_TUBE = Tube().members().keys() - LooseShaft().members().keys()


def type_named(raw: Any, folder: Path | None, where: str) -> type[Component]:
    """`folder` is that of the system file. A package has none: it holds its own parts as data, and names no code."""
    if isinstance(raw, type) and issubclass(raw, Component):
        return raw if raw in TYPES.values() else transcribed(raw)
    if isinstance(raw, dict) and folder is None:
        return part_from(json.dumps(raw))
    if isinstance(raw, str) and is_own_part(raw) and folder is not None:
        return load_part(raw, folder, f"{where}: type = {raw}")
    if not isinstance(raw, str) or raw not in TYPES:
        hint = suggest(str(raw), TYPES)
        if not hint.startswith("Did you mean"):
            hint = f"The types are {', '.join(sorted(TYPES))}. A brake is a Clutch, and a torsion spring a Shaft."
        raise InputError(f"{where}: type = {raw} is not known. {hint}")
    return TYPES[raw]


def shaped(kind: type[Component], table: Mapping[str, Any], where: str) -> type[Component]:
    """A shaft is a plain spring and damper, unless its `table` gives it more."""
    if kind is Spring and ("gap" in table or "backlash" in table):
        return LooseSpring
    if not issubclass(kind, Shaft):
        return kind
    if "elements" in table or (_OF_A_TUBE & table.keys() and not issubclass(kind, Tube)):
        raw = table.get("elements", 1)
        text = str(raw).strip().removesuffix(".0")
        if not (text.isdecimal() and len(text) < 9 and int(text) <= MOST_ELEMENTS):
            raise InputError(f"{where}: elements = {raw}: it must be a whole number from 0 to {MOST_ELEMENTS}.")
        return tube(int(text))
    if "backlash" in table and not issubclass(kind, LooseShaft):
        return LooseShaft
    return RatedShaft if _OF_A_RATING & table.keys() and kind is Shaft else kind


def reshaped(shafts: Mapping[str, type[Component]], overrides: Mapping[str, Any]) -> dict[str, type[Component]]:
    """The shafts' classes, if `overrides` stood in their tables. Those that share a table stay alike."""
    tables: dict[str, dict[str, Any]] = {}
    for name, raw in overrides.items():
        shaft, _, short = name.rpartition(".")
        tables.setdefault(shaft.partition("[")[0], {})[short] = raw
    return {name: shaped(kind, tables.get(name.partition("[")[0], {}), name) for name, kind in shafts.items()}


def with_housings(parts: Mapping[str, type[Component]], joined: Collection[str]) -> dict[str, type[Component]]:
    """The parts' classes, once the housings among the `joined` flanges are flanges."""
    return {
        name: housed(kind) if f"{name}.housing" in joined and has_housing(kind) else kind
        for name, kind in parts.items()
    }


def is_like(new: type[Component] | None, old: type[Component]) -> bool:
    """Whether a part that a file has given the class `new` can keep the values of its base's."""
    return new is not None and (
        issubclass(new, on_the_ground(old)) or (issubclass(new, Tube) and issubclass(old, Tube))
    )


def can_be_a_line(kind: type[Component]) -> bool:
    """Whether a shaft can lie between two FMUs."""
    return kind in ELASTIC


def table_of(kind: type[Component]) -> dict[str, Any]:
    """What `type_named` and `shaped` make that class of again, in a package."""
    kind, gears = on_the_ground(kind), gears_of(kind)
    if gears > gears_of(kind):
        return {"type": kind.__name__, "gears": gears}
    if issubclass(kind, Tube):
        return {"type": "Shaft", "elements": int(kind.variables()["elements"].default)}
    if kind is LooseSpring:
        return {"type": "Spring", "gap": 0.0}
    if kind is LooseShaft:
        return {"type": "Shaft", "backlash": 0.0}
    if kind is RatedShaft:
        return {"type": "Shaft", "loss_factor": 0.0}
    return {"type": kind.__name__ if kind in TYPES.values() else transcript_of(transcribed(kind))}
