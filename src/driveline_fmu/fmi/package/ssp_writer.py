"""SSP packages in the form that the most masters accept: flat, with one parameter file for each component."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from xml.etree.ElementTree import Element, SubElement

from driveline_fmu.fmi.export.arrays import Array, gathered
from driveline_fmu.fmi.export.ssp_xml import COMMON, STANDARD, add_units, parameter_set, xml_file
from driveline_fmu.modelling.declaration import Variable


@dataclass(frozen=True)
class Member:
    """One FMU of a package."""

    name: str
    file: str  # its name under resources/
    variables: Mapping[str, Variable]
    values: Mapping[str, float | str]
    shown: Sequence[str] = ()  # outputs that get a connector though nothing is wired to them
    arrays: Sequence[Array] = ()  # which FMI 3.0 has in place of some of the variables


@dataclass(frozen=True)
class Blueprint:
    name: str
    description: str
    members: Sequence[Member]
    wires: Sequence[tuple[str, str]]  # COMPONENT.VARIABLE, from output to input
    step: float
    stop_time: float
    annotations: Mapping[str, str] = field(default_factory=dict)  # text by type
    factors: Mapping[tuple[str, str], float] = field(default_factory=dict)  # for wires, in place of unit conversion
    version: int = 1  # of SSP. FMI 3.0 needs the second


def structure_files(blueprint: Blueprint) -> dict[str, bytes]:
    """Everything in the package but the FMUs."""
    files = {
        f"resources/{member.name}.ssv": _parameter_set(member, blueprint.version)
        for member in blueprint.members
        if member.values
    }
    return files | {"SystemStructure.ssd": _structure(blueprint)}


def _structure(blueprint: Blueprint) -> bytes:
    namespaces = COMMON | {
        "xmlns:ssd": STANDARD + "SystemStructureDescription",
        "xmlns:oms": "https://raw.githubusercontent.com/OpenModelica/OMSimulator/master/schema/oms.xsd",
    }
    name = re.sub(r"^(?![A-Za-z])", "car_", re.sub(r"\W", "_", blueprint.name, flags=re.ASCII))  # as OMSimulator needs
    root = Element("ssd:SystemStructureDescription", namespaces, version=f"{blueprint.version}.0", name=name)
    root.set("description", "".join(c if c.isprintable() else " " for c in blueprint.description))
    root.set("generationTool", "driveline-fmu")
    system = SubElement(root, "ssd:System", name="car")
    elements, wired = SubElement(system, "ssd:Elements"), {end for wire in blueprint.wires for end in wire}
    connected, owners = [], dict[str, tuple[str, str]]()
    for member in blueprint.members:
        # fmpy's runner wires an input connector that has no connection to an unrelated signal, so none is declared.
        own = [v for name, v in member.variables.items() if f"{member.name}.{name}" in wired or name in member.shown]
        _component(elements, member, own)
        connected += own
        owners |= {f"{member.name}.{variable.name}": (member.name, variable.name) for variable in own}
    connections = SubElement(system, "ssd:Connections")
    for source, target in blueprint.wires:
        ends = zip(
            ("startElement", "startConnector", "endElement", "endConnector"),
            [*owners[source], *owners[target]],
            strict=True,
        )
        connection = SubElement(connections, "ssd:Connection", dict(ends))
        if factor := blueprint.factors.get((source, target)):
            connection.set("suppressUnitConversion", "true")
            if factor != 1:
                SubElement(connection, "ssc:LinearTransformation", factor=repr(factor))

    if not blueprint.wires:  # the schema allows no empty list
        system.remove(connections)
    annotations = SubElement(system, "ssd:Annotations")
    information = SubElement(SubElement(annotations, "ssc:Annotation", type="org.openmodelica"), "oms:Annotations")
    master = {"description": "oms-ma", "stepSize": repr(blueprint.step)}
    SubElement(SubElement(information, "oms:SimulationInformation"), "oms:FixedStepMaster", master)
    for kind, text in blueprint.annotations.items():
        SubElement(SubElement(annotations, "ssc:Annotation", type=kind), "Json").text = text
    add_units(root, "ssd:Units", connected)
    SubElement(root, "ssd:DefaultExperiment", startTime="0.0", stopTime=repr(blueprint.stop_time))
    return xml_file(root)


def _component(parent: Element, member: Member, connected: Sequence[Variable]) -> None:
    source = f"resources/{member.file}"
    component = SubElement(
        parent, "ssd:Component", name=member.name, type="application/x-fmu-sharedlibrary", source=source
    )
    connectors = SubElement(component, "ssd:Connectors")
    for variable in connected:
        connector = SubElement(connectors, "ssd:Connector", name=variable.name, kind=variable.causality)
        SubElement(connector, f"ssc:{variable.type}", {"unit": variable.unit} if variable.unit else {})
    if member.values:
        bindings = SubElement(component, "ssd:ParameterBindings")
        SubElement(bindings, "ssd:ParameterBinding", source=f"resources/{member.name}.ssv")


def _parameter_set(member: Member, version: int) -> bytes:
    # An ssv:Enumeration stops libcosim and Ecos. The package's own copy of the FMU starts with the choice made.
    given = {name: v for name, v in member.variables.items() if name in member.values and not v.items}
    values = {name: (variable, member.values[name]) for name, variable in given.items()}
    return parameter_set(member.name, gathered(values, member.arrays), version)
