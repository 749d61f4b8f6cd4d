"""The system that an export holds: one part, some parts of a system, or all of it, with any prescribed speeds."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from driveline_fmu.compiler.flat_model import FlatModel
from driveline_fmu.compiler.in_step import Known
from driveline_fmu.compiler.start import StartRules, is_given
from driveline_fmu.compiler.topology import GROUND
from driveline_fmu.compiler.trace import flanges_of
from driveline_fmu.components.rotating.engine import Engine
from driveline_fmu.components.rotating.speed_source import SPEED_SOURCES, SpeedSource
from driveline_fmu.errors import InputError, suggest
from driveline_fmu.modelling.component import Component
from driveline_fmu.symbolic.expression import symbol
from driveline_fmu.symbolic.ops import any_of, negate
from driveline_fmu.system.formulas import FORMULA, formula_ties
from driveline_fmu.system.layout import Layout
from driveline_fmu.system.part_types import ELASTIC
from driveline_fmu.system.settings import Setting, Settings
from driveline_fmu.system.system import System
from driveline_fmu.vehicle.roles import is_vehicle


def system_of_one(component: type[Component]) -> System:
    part = re.sub("(?<=[a-z])(?=[A-Z])", "_", component.__name__).lower()
    if not issubclass(component, ELASTIC):
        return _idling(System(component.__name__, layout=Layout({part: component})))
    # It has no inertia to take a torque.
    sources = {_source_for(f"{part}.{side}"): SPEED_SOURCES[each] for side, each in flanges_of(component).items()}
    first, second = (f"{source}.a" for source in sources)
    return System(component.__name__, layout=Layout({part: component, **sources}, {part: (first, second)}))


def lone_part(layout: Layout) -> str:
    """The name of the only part, whose variables then need no prefix, or else ""."""
    parts = [
        part for part, kind in layout.declared.items() if not issubclass(kind, SpeedSource) and kind.role != FORMULA
    ]
    return parts[0] if len(parts) == 1 else ""


def in_full(layout: Layout, name: str) -> str:
    """A lone part's variable may be named with the part or without."""
    part = lone_part(layout)
    return f"{part}.{name}" if part and not name.startswith(f"{part}.") else name


def with_only(system: System, names: Collection[str]) -> System:
    """The parts named and the shafts between them. A shaft that is named too keeps its outer end, which is loose."""
    layout, chosen = system.layout, set[str]()
    for name in names:
        members = [part for part in layout.declared if name in (part, part.partition("[")[0]) or _within(part, name)]
        members = members or list(layout.groups.get(name, ()))
        if not members:
            known = [*(part.partition("[")[0] for part in layout.declared), *layout.groups]
            raise InputError(f"--part {name}: {system.name} has no such part. {suggest(name, known)}")
        chosen.update(members)

    def is_kept(name: str) -> bool:
        return name == GROUND or layout.split(name)[0] in chosen

    chosen |= {shaft for shaft, ends in layout.between.items() if all(map(is_kept, ends))}
    for driven, formula in formula_ties(layout):  # which stays if all that it reads does
        read = (source for target, source in layout.signals.items() if _within(target, formula))
        chosen |= {formula} if driven in chosen and all(map(is_kept, read)) else set()
    declared, between = {part: kind for part, kind in layout.declared.items() if part in chosen}, {}
    for shaft in (shaft for shaft in layout.between if shaft in chosen):
        ends = list(layout.between[shaft])
        for side in (side for side, end in enumerate(ends) if not is_kept(end)):
            source = _source_for(f"{shaft}.{'ab'[side]}")
            declared[source], ends[side] = SPEED_SOURCES[layout.freedom(shaft)], f"{source}.a"
        between[shaft] = ends[0], ends[1]
    rigid = tuple(kept for flanges in layout.rigid if len(kept := tuple(filter(is_kept, flanges))) > 1)
    signals = {target: source for target, source in layout.signals.items() if is_kept(target) and is_kept(source)}
    settings = Settings(system.settings)
    for name in [name for name in settings if not is_kept(name)]:
        del settings[name]
    suppliers = {part: supplier for part, supplier in system.suppliers.items() if part in chosen}
    layout = replace(layout, declared=declared, between=between, rigid=rigid, signals=signals, groups={})
    inputs = {name: curve for name, curve in system.inputs.items() if is_kept(name)}
    excerpt = replace(system, layout=layout, settings=settings, suppliers=suppliers, inputs=inputs)
    return _idling(excerpt) if is_vehicle(system.layout.declared) and not is_vehicle(declared) else excerpt


def _idling(system: System) -> System:
    """With no maneuver or file to say how it starts, an engine would stand stalled."""
    idling, usual = Settings(), Setting(Engine.variables()["idle_speed"].default)
    for engine in system.layout.of_type(Engine):
        idling[f"{engine}.initial_speed"] = system.settings.get(f"{engine}.idle_speed", usual)
    return replace(system, settings=Settings(idling, system.settings))


def _within(part: str, name: str) -> bool:
    return part.startswith(f"{name}.")


def _source_for(flange: str) -> str:
    return re.sub(r"\W+", "_", f"{flange}_drive")


def free_flanges(layout: Layout) -> list[str]:
    """Those that nothing in the system is joined to."""
    taken = {flange for joined in (*layout.rigid, *layout.between.values()) for flange in joined}
    parts = {part: kind for part, kind in layout.declared.items() if part not in layout.between}
    return [f"{part}.{f}" for part, kind in parts.items() for f in flanges_of(kind) if f"{part}.{f}" not in taken]


def driven_flanges(layout: Layout) -> dict[str, str]:
    """The speed source at each flange that has one. At the loose end of a shaft, the flange is the shaft's own."""
    sources = {f"{part}.a": part for part in layout.of_type(SpeedSource)}
    found = {joined[0]: sources[joined[1]] for joined in layout.rigid if joined[1] in sources}
    for shaft, ends in layout.between.items():
        found |= {f"{shaft}.{side}": sources[end] for side, end in zip("ab", ends, strict=True) if end in sources}
    return found


def with_speeds(system: System, flanges: Collection[str]) -> System:
    """With a speed source at each of the `flanges`."""
    layout = system.layout
    for name in flanges:
        flange = in_full(layout, name)
        if flange in driven_flanges(layout):
            continue
        if flange not in layout.all_flanges():
            prefix = f"{lone_part(layout)}."
            known = [other.removeprefix(prefix) for other in free_flanges(layout)]
            raise InputError(f"--speed {name}: there is no such flange. {suggest(name, known)}")
        source = _source_for(flange)
        declared, rigid = (
            {**layout.declared, source: SPEED_SOURCES[layout.freedom(flange)]},
            (*layout.rigid, (flange, f"{source}.a")),
        )
        layout = replace(layout, declared=declared, rigid=rigid)
    return replace(system, layout=layout)


def overrides_in_full(layout: Layout, overrides: Mapping[str, Any]) -> dict[str, Any]:
    """By the system's own names, from those that the FMU shows."""
    ported = {
        f"{flange}.{short}": f"{source}.{short}"
        for flange, source in driven_flanges(layout).items()
        for short in ("speed", "tracking_time")
    }
    return {ported.get(in_full(layout, name), in_full(layout, name)): raw for name, raw in overrides.items()}


def speed_rules(model: FlatModel) -> StartRules:
    """A system starts at the speeds that are prescribed, unless the user has given an initial speed."""
    parts = model.topology.parts
    behind_a_clutch = [f"{part}.initial_speed" for part, kind in parts.items() if issubclass(kind, Engine)]
    parameters = [
        name
        for name in model.named("parameter")
        if model.variables[name].unit in ("rad/s", "m/s") and re.search(r"initial_\w*speed$|_at_start$", name)
        if name not in behind_a_clutch
    ]
    is_open = negate(any_of(map(is_given, parameters)))
    sources = [part for part, kind in parts.items() if issubclass(kind, SpeedSource)]
    return StartRules(known=[Known(symbol(f"{s}.a.speed"), symbol(f"{s}.speed"), is_open) for s in sources])
