"""Finds overrides that are valid but cannot do what was meant, since a flat result would look like a finding."""

import re
from collections.abc import Collection, Iterator

from driveline_fmu.assembly import layout
from driveline_fmu.assembly.driveline import Driveline
from driveline_fmu.assembly.maneuver import Maneuver

_COUNTED_BY = {"gearbox.ratio": "gearbox.gears", "gearbox.efficiency": "gearbox.gears", "engine.curve": "engine.points"}
_REPLACED_BY = {
    "final_drive.backlash": "final_drive.backlash_length",
    "final_drive.stiffness": "final_drive.linear_stiffness",
}
# Names that start like this act only while the enumeration has one of these items.
_ACTS_WHILE = [
    ("driver.host.", "driver.source", ("host", "host_auto_clutch", "host_auto_gears")),
    *(
        (f"differential.{name}", "differential.locking_law", ("physical",))
        for name in ("plate_", "friction_", "ramp_radius")
    ),
    *((f"bearing.imposed_{motion}", "bearing.motion", (motion,)) for motion in ("angle", "speed", "acceleration")),
]


def idle_overrides(
    car: Driveline, maneuver: Maneuver, overrides: Collection[str], given: Collection[str]
) -> Iterator[str]:
    """Warnings. `given` names all that the vehicle, the maneuver and the overrides set."""
    for name in overrides:
        if cause := _cause(car, name, overrides):
            yield f"{name} has no effect, as {cause}."
    prescribed = car.item("driver.source") == "maneuver" and not (
        maneuver.first("picks_gear") or maneuver.first("keeps_gear")
    )
    if "gearbox.gear" in overrides and prescribed and car["gearbox.gear"] != maneuver.first("gear"):
        yield f"gearbox.gear sets only the start: {maneuver.name} changes to gear {maneuver.first('gear'):g} at once."
    if "gearbox.gears" in overrides:
        for name in (f"gearbox.ratio[{gear}]" for gear in car.gears):
            if name not in given:
                yield f"gearbox.gears = {car.gears[-1]}, but {name} is not given, so it is {car[name]:g}."


def _cause(car: Driveline, name: str, overrides: Collection[str]) -> str | None:
    kind, kinds = name.partition(".")[0] + ".kind", layout.settable()[name].only
    if kinds and car.item(kind) not in kinds:
        return f"{kind} is {car.item(kind)}"
    for start, choice, items in _ACTS_WHILE:
        if name.startswith(start) and car.item(choice) not in items:
            return f"{choice} is {car.item(choice)}"
    if name in _REPLACED_BY and car[_REPLACED_BY[name]]:
        return f"{_REPLACED_BY[name]} replaces it"
    if (element := re.match(r"(.+)\[(\d+)]", name)) and (count := _COUNTED_BY.get(element[1])):
        whole_array = all(sibling in overrides for sibling in layout.aliases().get(element[1], [""]))
        if int(element[2]) > car[count] and not whole_array:
            return f"{count} is {car[count]:g}"
    return None
