"""The graph of a package's connectors, through which connections and bound values are traced to the FMUs."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from driveline_fmu.errors import InputError
from driveline_fmu.fmi.export.connection import Connection
from driveline_fmu.fmi.master.bindings import Binding
from driveline_fmu.fmi.master.conversions import Transformation, Unit, conversion, variable_unit
from driveline_fmu.fmi.master.structure import Fmu, FmuVariable, Value
from driveline_fmu.fmi.master.variables import family, items, unsupported


@dataclass(eq=False)
class Connector:
    """A connector of a system, or a variable of a component."""

    name: str
    kind: str
    unit: Unit | None = None
    component: Fmu | None = None
    variable: FmuVariable = None
    source: "Connector | None" = None
    targets: "list[tuple[Transformation, Connector]]" = field(default_factory=list)

    @property
    def own_unit(self) -> Unit | None:
        """The unit of the numbers behind the connector, which its declared unit need not be."""
        return (self.component and variable_unit(self.component, self.variable)) or self.unit

    @property
    def end(self) -> tuple[str, str]:
        return (self.component.name, self.variable.name) if self.component else ("", self.name)


Route = tuple[tuple[Transformation, Connector], ...]


def connect(source: Connector, target: Connector, transformation: Transformation) -> None:
    where = transformation.where
    for end in (source, target):
        if end.variable and (feature := unsupported(end.variable)):
            raise InputError(f"{where}: cannot connect {end.name}: {feature} are not supported.")
    if target.variable and target.variable.causality not in ("input", "parameter"):
        raise InputError(f"{where}: {target.name} cannot be driven: its causality is {target.variable.causality}.")
    if target.source is source and any(t is target and _same(old, transformation) for old, t in source.targets):
        return
    if target.source is not None:
        raise InputError(f"{where}: {target.name} is driven by both {target.source.name} and {source.name}.")
    upstream: Connector | None = source
    while upstream is not None:
        if upstream is target:
            raise InputError(f"{where}: {target.name} is connected to itself, with no component in between.")
        upstream = upstream.source
    target.source = source
    source.targets.append((transformation, target))


def _same(first: Transformation, second: Transformation) -> bool:
    return vars(first) | {"where": ""} == vars(second) | {"where": ""}


def routes(origin: Connector) -> Iterator[Route]:
    """The way to every connector downstream of `origin`."""
    pending: list[Route] = [(hop,) for hop in reversed(origin.targets)]
    while pending:
        route = pending.pop()
        yield route
        pending += [(*route, hop) for hop in reversed(route[-1][1].targets)]


def _line(unit: Unit | None, route: Route) -> tuple[float, float]:
    """The factor and offset of a whole route, for a value that sets out in `unit`."""
    factor, offset = 1.0, 0.0
    for transformation, connector in route:
        arriving = connector.unit or connector.own_unit
        gain, shift = transformation.line(unit, arriving)
        factor, offset = gain * factor, gain * offset + shift
        unit = arriving or (unit if transformation.converts_units else None)
    gain, shift = conversion(connector.unit, connector.own_unit, transformation.where)
    return gain * factor, gain * offset + shift


def _look_up(value: Any, source_items: dict[str, int], route: Route) -> Any:
    for transformation, _ in route:
        value = transformation.look_up(value, source_items)
    variable = route[-1][1].variable
    target_items = items(variable) if variable else {}
    return target_items.get(value, value) if target_items else source_items.get(value, value)


def flatten(origin: Connector, route: Route) -> Connection:
    """One connection that does what the whole route does."""
    target, where = route[-1][1], route[-1][0].where
    families = [family(end.variable.type) for end in (origin, target) if end.variable]
    if families[0] != families[-1]:
        raise InputError(
            f"{where}: cannot connect {origin.name} ({origin.variable.type}) to {target.name} ({target.variable.type})."
        )
    for transformation, _ in route:
        transformation.require(families[0])
    if families[0] == "Real":
        return Connection(*origin.end, *target.end, *_line(origin.own_unit, ((Transformation(where), origin), *route)))
    named = items(origin.variable) if origin.variable else {}
    mapping = {}
    for value in named or [key for transformation, _ in route for key in transformation.table]:
        number, result = named.get(value, value), _look_up(value, named, route)
        if isinstance(result, str) and (result != value or not named):
            if not target.variable:
                continue
            raise InputError(f"{where}: the item '{result}' has no counterpart in {target.name}.")
        # An item that the target calls something else keeps its number.
        if not isinstance(result, str) and not isinstance(number, str) and result != number:
            mapping[number] = result
    return Connection(*origin.end, *target.end, mapping=tuple(mapping.items()))


def deliver(setting: Binding, connector: Connector) -> Iterator[tuple[Connector, Value]]:
    """The variables that a value bound to `connector` reaches, and what it is when it gets there."""
    first: Route = ((setting.transformation, connector),)
    for route in [first] if connector.component else [(*first, *rest) for rest in routes(connector)]:
        target = route[-1][1]
        if not target.variable:
            continue
        given, wanted = family(setting.type), family(target.variable.type)
        if given != wanted and ({given, wanted} != {"Real", "Integer"} or setting.type == "Enumeration"):
            raise InputError(f"{setting.where}: {target.name} is of type {target.variable.type}, not {setting.type}.")
        for transformation, _ in route:
            transformation.require(wanted)
        if wanted == "Real":
            factor, offset = _line(setting.unit, route)
            yield target, factor * float(setting.value) + offset
        else:
            yield target, _look_up(setting.value, setting.items or items(target.variable), route)
