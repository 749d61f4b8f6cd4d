"""A car, or any package of our FMUs in either form, as one native FMU."""

import json
import math
from collections.abc import Sequence
from dataclasses import replace

from driveline_fmu.assembly import layout
from driveline_fmu.assembly.car import Car
from driveline_fmu.components import COMPONENTS
from driveline_fmu.cosim.fmu_reader import is_ours
from driveline_fmu.cosim.structure import Fmu, FmuSystem
from driveline_fmu.cosim.variables import can_start
from driveline_fmu.errors import InputError
from driveline_fmu.export.connection import Connection
from driveline_fmu.export.native import ALL_PLATFORMS, Part, build_fused_fmu
from driveline_fmu.export.native.fused_fmu import TOOL
from driveline_fmu.export.python_kernels import Table
from driveline_fmu.version import __version__

LONGEST_STEP = 5e-4  # s; at twice this, the shafts' delay already lowers a car's shuffle frequency by some percent
USUAL_DURATION = 1.0  # s


def fuse(
    system: FmuSystem,
    name: str,
    *,
    platforms: Sequence[str] = ALL_PLATFORMS,
    sources: bool = True,
    car: Car | None = None,
) -> bytes:
    """The archive of an FMU called `name`, with the system's bindings as its start values. `car` is what it holds."""
    parts = [_part(component) for component in system.components]
    return build_fused_fmu(
        name,
        parts,
        system.connections,
        step=min(system.step or LONGEST_STEP, LONGEST_STEP),
        stop_time=USUAL_DURATION if system.stop_time is None else system.stop_time - system.start_time,
        platforms=platforms,
        sources=sources,
        derived=_derived(car) if car else (),
    )


def left_out(system: FmuSystem) -> list[str]:
    """Warnings about the system's own connectors, which are no variables of the fused FMU."""

    def through(link: Connection, name: str) -> str:
        return (
            name if (link.factor, link.offset) == (1, 0) else f"{name} (factor {link.factor:g}, offset {link.offset:g})"
        )

    ends = {
        name: [through(c, f"{c.target}.{c.target_variable}") for c in links] for name, links in system.feeds.items()
    }
    ends |= {name: [through(tap, f"{tap.source}.{tap.source_variable}")] for name, tap in system.taps.items()}
    return [f"The connector {name} is not in the FMU. Use {' and '.join(used)} instead." for name, used in ends.items()]


def _derived(car: Car) -> list[tuple[str, str]]:
    """The parameters whose change alone makes the driver shift wrongly or the car start with a jolt."""
    train = car.driveline
    gearing = ("final_drive.a.teeth", "final_drive.b.teeth", "chassis.rear.wheel_radius")
    pairs = [(name, "driver.gearing[1]") for name in gearing]
    pairs += [(f"gearbox.ratio[{gear}]", f"driver.gearing[{gear}]") for gear in train.gears]
    pairs += [
        ("gearbox.gears", "driver.gears"),
        ("engine.idle_speed", "driver.idle_speed"),
        ("engine.limit_speed", "driver.shift_speed"),
        ("chassis.initial_speed", "differential.initial_speed"),
    ]
    if train["final_drive.initial_penetration"] and not train["final_drive.backlash_length"]:
        pairs.append(("final_drive.backlash", "final_drive.initial_penetration"))
    return [(name, derived) for name, derived in pairs if car.settings[derived].note == "derived"]


def under_own_names(fused: FmuSystem, outline: FmuSystem) -> FmuSystem:
    """A fused FMU, opened, in which the variables and the outline's connectors go by the names they had before."""
    (whole,) = fused.components
    taps = {name: Connection(whole.name, name, "", name) for name in whole.variables}
    feeds = {name: [Connection("", name, whole.name, name)] for name, v in whole.variables.items() if can_start(v)}
    for name, tap in outline.taps.items():
        taps[name] = replace(tap, source=whole.name, source_variable=f"{tap.source}.{tap.source_variable}")
    for name, links in outline.feeds.items():
        feeds[name] = [replace(c, target=whole.name, target_variable=f"{c.target}.{c.target_variable}") for c in links]
    return replace(fused, taps=taps, feeds=feeds)


def _part(component: Fmu) -> Part:
    description = component.description
    tool, where = str(description.generationTool), f"{component.name} ({component.path.name})"
    if not is_ours(component) or description.modelName not in COMPONENTS or tool.endswith(TOOL):
        raise InputError(
            f"{where} is not one of driveline-fmu's components, so it cannot be compiled into one native FMU. "
            "Run or hand on the package as it is, without --native."
        )
    if tool.split()[1:2] != [__version__]:
        raise InputError(
            f"{where} was made by {tool}, whose equations may differ from those of this version, {__version__}. "
            "Build the package again, or use the version that made it."
        )
    kind = COMPONENTS[description.modelName]
    values = component.numeric_starts()  # bounds are left to the FMU, since some apply to one `kind` only
    for name, value in values.items():
        if not math.isfinite(value):
            start = component.values.get(name, component.variables[name].start)
            raise InputError(f"{component.name}.{name} starts at {start!r}, but must be a finite number.")
    return Part(component.name, kind, values, _table(component, len(kind.table_columns)))


def _table(component: Fmu, columns: int) -> Table | None:
    if not columns:
        return None
    try:
        rows = json.loads((component.folder / "resources" / "start.json").read_bytes())["table"]
        table = tuple(tuple(map(float, row)) for row in rows)
    except (OSError, ValueError, KeyError, TypeError):
        table = ()
    if not table or any(len(row) != columns or not all(map(math.isfinite, row)) for row in table):
        raise InputError(
            f"{component.name}: resources/start.json in {component.path.name} is missing or damaged, and with it the "
            "maneuver. Build the package again."
        )
    return table


VEHICLE = "Vehicle"
NOT_FUSED = f"A car with a supplier's FMU cannot be compiled into one {VEHICLE}.fmu."


def vehicle_fmu(car: Car, platforms: Sequence[str], sources: bool) -> bytes:
    parts = [Part(name, component, car.values_of(name), car.table_of(name)) for name, component in layout.PARTS.items()]
    ends = [(source.partition("."), target.partition(".")) for source, target in layout.wires()]
    wires = [Connection(source[0], source[2], target[0], target[2]) for source, target in ends]
    step, stop_time = min(car.maneuver.step, LONGEST_STEP), car.maneuver.stop_time
    return build_fused_fmu(
        VEHICLE,
        parts,
        wires,
        step=step,
        stop_time=stop_time,
        platforms=platforms,
        sources=sources,
        derived=_derived(car),
    )
