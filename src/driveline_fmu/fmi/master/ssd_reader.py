"""Walks a system structure description and those that it refers to, and flattens them into one system."""

from driveline_fmu.errors import InputError, suggest
from driveline_fmu.fmi.master.archive import ArchiveMember, Element, Workspace, tag
from driveline_fmu.fmi.master.bindings import Binding, read_bindings
from driveline_fmu.fmi.master.connectors import Connector, connect, deliver, flatten, routes
from driveline_fmu.fmi.master.conversions import named_unit, read_transformation
from driveline_fmu.fmi.master.fmu_reader import choose_interface, is_ours, read_fmu
from driveline_fmu.fmi.master.ssd_documents import FMU, Document, Sources
from driveline_fmu.fmi.master.structure import Fmu, FmuSystem, Value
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
        self._elements: set[str] = set()

    def read(self, document: Document) -> None:
        self._sources.check_limits(document.system, document)
        self._read_system(document.system, document, "")
        supplied = self._bind() | self._trace()
        for component in self._system.components:
            names = [name for name, variable in component.variables.items() if variable.causality == "input"]
            names = [name for name in names if f"{component.name}.{name}" not in supplied]
            if is_ours(component):  # ours have many optional inputs
                names = [name for name in names if f"{component.name}.{name}" in self._declared]
            self._system.warnings += unconnected(component, names)

    def _read_system(self, element: Element, document: Document, prefix: str) -> None:
        file = document.file
        self._declare(element, document, prefix, None)
        names = []
        for child in element.iterfind("{*}Elements/*"):
            names.append(file.attribute(child, "name"))
            name = prefix + names[-1]
            if name in self._elements:
                raise InputError(f"{file.at(child)}: there are two elements called '{name}'.")
            self._elements.add(name)
            if tag(child) == "System":
                self._read_system(child, document, name + ".")
            elif tag(child) == "Component":
                self._read_component(child, document, name)
            else:
                raise InputError(f"{file.at(child)}: <{tag(child)}> '{name}' is not supported. Connect directly.")
        for connection in element.iterfind("{*}Connections/{*}Connection"):
            self._read_connection(connection, file, prefix, names)
        self._settings += [(prefix, setting) for setting in read_bindings(element, file, None, document.units)]

    def _read_component(self, element: Element, document: Document, name: str) -> None:
        file, component = document.file, None
        kind, base = self._sources.locate(element, document, name)
        if kind == FMU:
            # Each component gets its own copy, so that binaries with global state do not meet.
            packed, base = base.path, self._space.unpack(base.path, str(base))
            component = read_fmu(name, packed, base, self._system.warnings)
            choose_interface(component, element.get("implementation", "any"))
            self._system.components.append(component)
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
            connector.kind = connector.kind if kind == "unspecified" else kind
            unit = named_unit(next(iter(element.xpath("*/@unit")), None), document.units)
            connector.unit = unit if component else connector.unit or unit
            self._connectors[name] = connector
            self._declared.add(name)

    def _find(self, name: str) -> Connector | None:
        if name not in self._connectors and (found := self._system.find(name)):
            self._connectors[name] = Connector(name, found[1].causality, None, *found)
        return self._connectors.get(name)

    def _suggest(self, name: str, prefix: str) -> str:
        known = [*self._connectors, *(f"{c.name}.{v}" for c in self._system.components for v in c.variables)]
        return suggest(name, (other.removeprefix(prefix) for other in known if other.startswith(prefix)))

    def _read_connection(self, element: Element, file: ArchiveMember, prefix: str, elements: list[str]) -> None:
        where = file.at(element)
        ends, own, described = {}, [], []
        for side in ("start", "end"):
            owner, short = element.get(f"{side}Element"), file.attribute(element, f"{side}Connector")
            if owner and owner not in elements:
                raise InputError(f"{where}: there is no element '{owner}'. {suggest(owner, elements)}")
            scope = f"{prefix}{owner}." if owner else prefix
            connector = self._find(scope + short)
            if connector is None:
                raise InputError(f"{where}: there is no connector {scope}{short}. {self._suggest(short, scope)}")
            if connector.kind not in _GIVES + _TAKES:
                raise InputError(f"{where}: {connector.name} is of kind '{connector.kind}', which is not supported.")
            # Start and end say nothing of direction. Seen from inside, a system's own input is a source.
            ends[(connector.kind in _GIVES) == bool(owner)] = connector
            own += [] if owner else [connector]
            described.append(f"{connector.name} ({connector.kind})")
        if len(ends) == 1:
            raise InputError(
                f"{where}: cannot connect {' to '.join(described)}. One end must give a value and the other take it."
            )
        source, target = ends[True], ends[False]
        transformation = read_transformation(element, file)
        connect(source, target, transformation)
        if len(own) == 1 and own[0].unit is None and transformation.converts_units:
            inner = target if own[0] is source else source
            own[0].unit = inner.unit or inner.own_unit

    def _bind(self) -> set[str]:
        """Apply the settings, inner ones first. Returns the variables that were set through a system's connector."""
        winners: dict[Connector, tuple[Value, str]] = {}
        bound: dict[Connector, list[Connector]] = {}  # where each variable's values were bound
        fed = set()
        ignored: dict[str, list[tuple[str, str]]] = {}
        for prefix, setting in self._settings:
            connector = self._find(prefix + setting.name)
            if connector is None:
                ignored.setdefault(setting.where.rpartition(", line")[0], []).append((setting.name, prefix))
                continue
            for target, value in deliver(setting, connector):
                winners[target] = value, setting.where
                bound.setdefault(target, []).append(connector)
                if target is not connector:
                    fed.add(target.name)
        for target, (value, where) in winners.items():
            assert target.component
            target.component.values[target.variable.name] = checked(target.variable, value, f"{where}: {target.name}")
            self._system.warnings += _contest(target, bound[target])
        for file, names in ignored.items():
            listed = _listed([prefix + name for name, prefix in names])
            self._system.warnings.append(
                f"{file}: ignored, as no variable matches: {listed}. {self._suggest(*names[0])}"
            )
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
            if connector.kind in _RECORDED and (name in self._declared or connector.targets):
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


def _listed(names: list[str]) -> str:
    return ", ".join(names[:20]) + (f" and {len(names) - 20} more" if len(names) > 20 else "")


def unconnected(component: Fmu, inputs: list[str]) -> list[str]:
    listed = _listed([f"{component.name}.{name}" for name in inputs])
    return [f"Unconnected inputs stay at their start values: {listed}."] if inputs else []


def unrecorded(outputs: list[str]) -> list[str]:
    return [f"Not recorded, as no FMU gives them a scalar number: {_listed(outputs)}."] if outputs else []
