"""Finds overrides that are valid but cannot do what was meant, since a flat result would look like a finding."""

import re
from collections.abc import Collection, Iterator

from driveline_fmu.system.settings import Values

_COUNTED_BY = {"Gearbox.ratio": "gears", "Gearbox.efficiency": "gears", "Engine.curve": "points"}
_REPLACED_BY = {"GearMesh.backlash": "backlash_length", "GearMesh.stiffness": "linear_stiffness"}
# Names that start like this act only while the part's enumeration has one of these items.
_ACTS_WHILE = [
    *((f"Differential.{name}", "locking_law", ("physical",)) for name in ("plate_", "friction_", "ramp_radius")),
    *((f"RevoluteJoint.imposed_{motion}", "motion", (motion,)) for motion in ("angle", "speed", "acceleration")),
]


def idle_overrides(values: Values, overrides: Collection[str], given: Collection[str]) -> Iterator[str]:
    """Warnings. `given` names all that the system, its duty and the overrides set."""
    for name in overrides:
        if cause := _cause(values, name, overrides):
            yield f"{name} has no effect, as {cause}."
        if values.layout.typed(name) == "Gearbox.gears":
            for ratio in (f"{name.removesuffix('gears')}ratio[{gear}]" for gear in range(1, int(values[name]) + 1)):
                if ratio not in given:
                    yield f"{name} = {values[name]:g}, but {ratio} is not given, so it is {values[ratio]:g}."


def _cause(values: Values, name: str, overrides: Collection[str]) -> str | None:
    layout = values.layout
    part, typed, kinds = layout.split(name)[0], layout.typed(name), layout.settable[name].only
    if kinds and values.item(f"{part}.kind") not in kinds:
        return f"{part}.kind is {values.item(f'{part}.kind')}"
    for start, choice, items in _ACTS_WHILE:
        if typed.startswith(start) and values.item(f"{part}.{choice}") not in items:
            return f"{part}.{choice} is {values.item(f'{part}.{choice}')}"
    if typed in _REPLACED_BY and values[f"{part}.{_REPLACED_BY[typed]}"]:
        return f"{part}.{_REPLACED_BY[typed]} replaces it"
    if (element := re.match(r"(.+)\[(\d+)]", typed)) and (count := _COUNTED_BY.get(element[1])):
        whole_array = all(sibling in overrides for sibling in layout.aliases.get(name.rpartition("[")[0], [""]))
        if int(element[2]) > values[f"{part}.{count}"] and not whole_array:
            return f"{part}.{count} is {values[f'{part}.{count}']:g}"
    return None
