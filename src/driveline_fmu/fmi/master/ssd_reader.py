"""Walks a system structure description and those that it refers to, and flattens them into one system."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import chain, count
from math import prod

from driveline_fmu.errors import InputError, suggest
from driveline_fmu.fmi.master.archive import ArchiveMember, Element, Workspace, tag
from driveline_fmu.fmi.master.arrays import MOST_ELEMENTS, element_name, places, spread
from driveline_fmu.fmi.master.bindings import Binding, read_bindings
from driveline_fmu.fmi.master.connectors import Connector, connect, deliver, flatten, routes
from driveline_fmu.fmi.master.conversions import named_unit, read_transformation
from driveline_fmu.fmi.master.fmu_reader import choose_interface, is_ours, read_fmu
from driveline_fmu.fmi.master.ssd_documents import FMU, Document, Sources
from driveline_fmu.fmi.master.structure import Fmu, FmuSystem, Value, listed
from driveline_fmu.fmi.master.variables import checked, is_numeric

_GIVES = ("output", "calculatedParameter", "local", "constant")
_RECORDED = ("output", "local")
_TAKES = ("input", "parameter", "structuralParameter")


class Flattener:
    """Fills `system` from a document. Everything is known by its hierarchical name, such as sub.component.variable."""

    def __init__(self, system: FmuSystem, space: Workspace) -> None:
        self._system, self._space, self._sources = system, space, Sources(space)
        self._connectors: dict[str, Connector] = {}
        self._declared: set[str] = set()
        self._settings: list[tuple[str, Binding]] = []
        self._elements: dict[str, dict[str, str]] = {}  # by a system's prefix, the full name of each of its elements
        self._taken: set[str] = set()
        self._own: dict[str, Collection[str]] = {}  # by a prefix, the names of its own connectors or variables
        self._arrays: dict[str, list[str]] = {}  # the names of each one's elements

    def read(self, document: Document) -> None:
        self._sources.check_limits(document.system, document)
        self._read_system(document.system, document, "")
        supplied = self._bind() | self._trace()
        for component in self._system.components:
            names = [name for name in free_inputs(component) if name not in supplied]
            # Ours have many optional inputs.
            self._system.unconnected += [name for name in names if name in self._declared or not is_ours(component)]

    def _read_system(self, element: Element, document: Document, prefix: str) -> None:
        file = document.file
        self._declare(element, document, prefix, None)
        names = self._elements[prefix] = {}
        for child in element.iterfind("{*}Elements/*"):
            if (short := file.attribute(child, "name")) in names:
                raise InputError(f"{file.at(child)}: there are two elements called '{prefix}{short}'.")
            name = names[short] = self._unique(prefix + short, file.at(child))
            if tag(child) == "System":
                self._read_system(child, document, name + ".")
            elif tag(child) == "Component":
                self._read_component(child, document, name)
            else:
                raise InputError(f"{file.at(child)}: <{tag(child)}> '{name}' is not supported. Connect directly.")
        for connection in element.iterfind("{*}Connections/{*}Connection"):
            self._read_connection(connection, file, prefix, names)
        self._settings += [(prefix, setting) for setting in read_bindings(element, file, None, document.units)]

    def _unique(self, wanted: str, where: str) -> str:
        """A component B.C may stand beside a system B that holds C."""
        name = next(n for n in chain([wanted], (f"{wanted}#{k}" for k in count(2))) if n not in self._taken)
        self._taken.add(name)
        if name != wanted:
            self._system.warnings.append(f"{where}: another element is called {wanted} too, so this one is {name}.")
        return name

    def _read_component(self, element: Element, document: Document, name: str) -> None:
        file, component = document.file, None
        kind, base = self._sources.locate(element, document, name)
        if kind == FMU:
            # Each component gets its own copy, so that binaries with global state do not meet.
            packed, base = base.path, self._space.unpack(base.path, str(base))
            component = read_fmu(name, packed, base, self._system.warnings)
            choose_interface(component, element.get("implementation", "any"))
            self._system.components.append(component)
            self._own[f"{name}."] = component.variables
            for variable in component.description.modelVariables:
                if elements := component.elements(variable.name):
                    self._arrays[f"{name}.{variable.name}"] = [f"{name}.{element}" for element in elements]
        else:
            base, inner, system = self._sources.inner_system(element, document, kind, base)
            self._read_system(system, inner, name + ".")
        self._declare(element, document, name + ".", component)
        self._settings += [(name + ".", setting) for setting in read_bindings(element, file, base, document.units)]

    def _declare(self, owner: Element, document: Document, prefix: str, component: Fmu | None) -> None:
        file = document.file
        for element in owner.iterfind("{*}Connectors/{*}Connector"):
            short, kind = file.attribute(element, "name"), file.attribute(element, "kind")
            name = prefix + short
            connector = self._find(name) if tag(owner) == "Component" else Connector(name, kind)
            if connector is None:
                hint = suggest(short, component.variables) if component else ""
                self._system.warnings.append(f"{file.at(element)}: the connector {name} matches nothing. {hint}")
                continue
            if tag(owner) != "Component":
                self._own[prefix] = {*self._own.get(prefix, ()), short}
                if shape := self._shape(element, prefix, file):
                    self._arrays[name] = [element_name(name, place) for place in places(shape)]
            unit = named_unit(next(iter(element.xpath("*/@unit")), None), document.units)
            elements = [self._find(each) or Connector(each, kind) for each in self._arrays.get(name, ())]
            for each in (connector, *elements):
                each.kind = each.kind if kind == "unspecified" else kind
                each.unit = unit if component else each.unit or unit
                self._connectors[each.name] = each
                self._declared.add(each.name)

    def _shape(self, connector: Element, prefix: str, file: ArchiveMember) -> list[int]:
        shape = [int(file.number(each, "size", -1)) for each in connector.iterfind("{*}Dimension")]
        if min(shape, default=0) < 0 or prod(shape) > MOST_ELEMENTS:
            raise InputError(
                f"{file.at(connector)}: the array {prefix}{connector.get('name')} of a system needs a size for each"
                f" dimension, and at most {MOST_ELEMENTS} elements."
            )
        return shape

    def _find(self, name: str) -> Connector | None:
        if name not in self._connectors and (found := self._system.find(name)):
            self._connectors[name] = Connector(name, found[1].causality, None, *found)
        return self._connectors.get(name)

    def _suggest(self, name: str, prefix: str) -> str:
        known = [*self._connectors, *(f"{c.name}.{v}" for c in self._system.components for v in c.variables)]
        return suggest(name, (other.removeprefix(prefix) for other in known if other.startswith(prefix)))

    def _read_connection(self, element: Element, file: ArchiveMember, prefix: str, elements: dict[str, str]) -> None:
        where = file.at(element)
        if element.get("startIndices") or element.get("endIndices"):  # SSP does not say whether they count from 0
            raise InputError(f"{where}: a connection to some elements of an array is not supported. Connect it whole.")
        ends, own, described = dict[bool, list[Connector]](), [], []
        for side in ("start", "end"):
            owner, short = element.get(f"{side}Element"), file.attribute(element, f"{side}Connector")
            if owner and owner not in elements:
                raise InputError(f"{where}: there is no element '{owner}'. {suggest(owner, elements)}")
            scope = f"{elements[owner]}." if owner else prefix
            connector = self._find(scope + short)
            if connector is None:
                raise InputError(f"{where}: there is no connector {scope}{short}. {self._suggest(short, scope)}")
            if connector.kind not in _GIVES + _TAKES:
                raise InputError(f"{where}: {connector.name} is of kind '{connector.kind}', which is not supported.")
            # Start and end say nothing of direction. Seen from inside, a system's own input is a source.
            ends[(connector.kind in _GIVES) == bool(owner)] = self._scalars(connector)
            own += [] if owner else [connector.kind not in _GIVES]
            described.append(f"{connector.name} ({connector.kind})")
        if len(ends) == 1:
            raise InputError(
                f"{where}: cannot connect {' to '.join(described)}. One end must give a value and the other take it."
            )
        if len(ends[True]) != len(ends[False]):
            sizes = " and ".join(str(len(each)) for each in ends.values())
            raise InputError(f"{where}: cannot connect {' to '.join(described)}, as they have {sizes} elements.")
        transformation = read_transformation(element, file)
        for source, target in zip(ends[True], ends[False], strict=True):
            connect(source, target, transformation)
            outer, inner = (source, target) if own == [True] else (target, source)
            if len(own) == 1 and outer.unit is None and transformation.converts_units:
                outer.unit = inner.unit or inner.own_unit

    def _scalars(self, connector: Connector) -> list[Connector]:
        """The connector itself, or the elements of an array."""
        return [found for name in self._arrays.get(connector.name, [connector.name]) if (found := self._find(name))]

    def _matches(self, prefix: str, name: str) -> list[Connector]:
        """All that go by the hierarchical `name` within `prefix`. It need not be unique."""
        own = self._find(prefix + name) if name in self._own.get(prefix, ()) else None
        found = [own] if own else []
        for short, full in self._elements.get(prefix, {}).items():
            found += self._matches(f"{full}.", name[len(short) + 1 :]) if name.startswith(f"{short}.") else ()
        return found

    def _by_element(self, setting: Binding, connector: Connector) -> Iterator[tuple[Binding, Connector]]:
        if connector.name not in self._arrays:
            yield setting, connector
            return
        label = f"{setting.where}: '{setting.name}'"
        for name, text in spread(setting.texts, self._arrays[connector.name], label).items():
            if element := self._find(name):
                yield replace(setting, texts=(text,)), element

    def _bind(self) -> set[str]:
        """Apply the settings, inner ones first. Returns the variables that were set through a system's connector."""
        winners: dict[Connector, tuple[Value, str]] = {}
        bound: dict[Connector, list[Connector]] = {}  # where each variable's values were bound
        fed = set()
        ignored: dict[str, list[tuple[str, str]]] = {}
        for prefix, setting in self._settings:
            matches = self._matches(prefix, setting.name)
            if not matches:
                ignored.setdefault(setting.where.rpartition(", line")[0], []).append((setting.name, prefix))
            for single, connector in (each for match in matches for each in self._by_element(setting, match)):
                for target, value in deliver(single, connector):
                    winners[target] = value, setting.where
                    bound.setdefault(target, []).append(connector)
                    if target is not connector:
                        fed.add(target.name)
        for target, (value, where) in winners.items():
            assert target.component
            target.component.values[target.variable.name] = checked(target.variable, value, f"{where}: {target.name}")
            self._system.warnings += _contest(target, bound[target])
        for file, names in ignored.items():
            lost = listed([prefix + name for name, prefix in names])
            self._system.warnings.append(f"{file}: ignored, as no variable matches: {lost}. {self._suggest(*names[0])}")
        return fed

    def _trace(self) -> set[str]:
        """Make the system's connections and outputs. Returns the variables that a component drives."""
        system, driven = self._system, set()
        for origin in (connector for connector in self._connectors.values() if connector.source is None):
            for route in routes(origin):
                target = route[-1][1]
                if origin.component and target.component:
                    system.connections.append(flatten(origin, route))
                    driven.add(target.name)
                elif target.component:
                    system.feeds.setdefault(origin.name, []).append(flatten(origin, route))
                    system.feed_units |= {origin.name: origin.unit.name} if origin.unit else {}
                elif origin.component and target.kind in _RECORDED and is_numeric(origin.variable):
                    system.taps[target.name] = flatten(origin, route)
        left_out: list[str] = []
        for name, connector in self._connectors.items():
            if (
                connector.kind in _RECORDED
                and name not in self._arrays
                and (name in self._declared or connector.targets)
            ):
                recordable = is_numeric(connector.variable) if connector.variable else name in system.taps
                if recordable or connector.kind == "output":
                    (system.outputs if recordable else left_out).append(name)
        system.warnings += unrecorded(left_out)
        return driven


def _contest(parameter: Connector, bound: list[Connector]) -> list[str]:
    """SSP has no rule for a parameter that is bound and connected too. `bound` ends with the binding that stands."""
    if parameter.variable.causality != "parameter" or parameter.source is None:
        return []
    origin = parameter.source
    while origin.source:
        origin = origin.source
    if origin.component or (parameter in bound and bound[-1] is not parameter):
        winner = f"the connection from {(origin if origin.component else bound[-1]).name} wins"
    elif parameter in bound:
        winner = f"the binding wins over the connection from {origin.name}"
    else:
        return []
    return [f"{parameter.name} is both bound and connected: {winner}."]


def free_inputs(component: Fmu) -> list[str]:
    inputs = [name for name, variable in component.variables.items() if variable.causality == "input"]
    return [f"{component.name}.{name}" for name in inputs if not component.elements(name)]


def unrecorded(outputs: list[str]) -> list[str]:
    return [f"Not recorded, as no FMU gives them a scalar number: {listed(outputs)}."] if outputs else []
