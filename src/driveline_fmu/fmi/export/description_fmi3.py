"""modelDescription.xml and the files beside it, for FMI 3.0."""

from collections.abc import Mapping, Sequence
from xml.etree.ElementTree import Element, SubElement

from driveline_fmu.fmi.export import description as shared
from driveline_fmu.fmi.export.arrays import ELEMENT_NAMES, TIME_REFERENCE, Array
from driveline_fmu.fmi.export.description import Form, Interface
from driveline_fmu.fmi.export.ssp_xml import xml_file
from driveline_fmu.modelling.declaration import Variable, output

_TYPES = {"Real": "Float64", "Integer": "Int32", "Boolean": "Boolean", "Enumeration": "Enumeration"}
_TERMINAL_KINDS = {"rotational": ("torque", "speed", "angle"), "translational": ("force", "speed", "position")}


def fmi3_files(
    interface: Interface, arrays: Sequence[Array], starts: Mapping[str, float], identity: str, form: Form
) -> dict[str, bytes]:
    files = {"modelDescription.xml": _description(interface, arrays, starts, identity, form)}
    files["terminalsAndIcons/terminalsAndIcons.xml"] = _terminals(interface.variables)
    if form.source_files:
        root = Element("fmiBuildDescription", fmiVersion="3.0")
        build = SubElement(root, "BuildConfiguration", modelIdentifier=interface.name)
        sources = SubElement(build, "SourceFileSet", language="C99")
        sources.extend(Element("SourceFile", name=file) for file in form.source_files)
        files["sources/buildDescription.xml"] = xml_file(root)
    return files


def _description(
    interface: Interface, arrays: Sequence[Array], starts: Mapping[str, float], identity: str, form: Form
) -> bytes:
    root = shared.heading(interface, form, fmiVersion="3.0", instantiationToken=shared.guid_of(identity))
    able = {"modelIdentifier": interface.name, "canGetAndSetFMUState": "true", "canSerializeFMUState": "true"}
    if form.event_indicators is not None:
        SubElement(
            root, "ModelExchange", able, needsCompletedIntegratorStep="true", providesDirectionalDerivatives="true"
        )
    SubElement(root, "CoSimulation", able, canHandleVariableCommunicationStepSize="true")
    array_of = {member: array for array in arrays for member in array.members}
    shown = [v for name, v in interface.variables.items() if name not in array_of] + [a.variable for a in arrays]
    shared.add_units(root, [*shown, output("s", "Time")])
    choices = [variable for variable in shown if variable.items]
    definitions = SubElement(root, "TypeDefinitions") if choices else root
    for variable in choices:
        kind = SubElement(
            definitions, "EnumerationType", name=shared.type_name(variable), description=variable.description
        )
        kind.extend(shared.items_of(variable))
    shared.add_experiment(root, interface)

    listed, references = SubElement(root, "ModelVariables"), interface.references
    clock = {"valueReference": str(TIME_REFERENCE), "causality": "independent", "variability": "continuous"}
    SubElement(listed, "Float64", {"name": "time", "description": "Time", "unit": "s"} | clock)
    for name, variable in interface.variables.items():
        if name in array_of and name == array_of[name].members[0]:
            _add_array(listed, array_of[name])
        elif name not in array_of:
            start = starts.get(interface.inner_names.get(name, name), variable.default)
            common, typed = shared.attributes_of(variable, references[name], [start])
            typed |= shared.as_state(interface, name, references)
            SubElement(listed, _TYPES[variable.type], common | typed)
        for array in (array for array in arrays if array.table == name):
            _add_array(listed, array)

    structure = SubElement(root, "ModelStructure")
    numbers = {name: array_of[name].reference if name in array_of else number for name, number in references.items()}
    for tag, unknowns in zip(
        ("Output", "ContinuousStateDerivative", "InitialUnknown"), interface.unknowns(), strict=True
    ):
        for name, knowns in unknowns.items():
            depends = shared.dependency_attributes(interface, knowns, numbers)
            tables = [str(a.reference) for a in arrays if a.table in (knowns or ())]
            if tables:
                depends = {"dependencies": " ".join([depends["dependencies"], *tables])}
            SubElement(structure, tag, {"valueReference": str(references[name])} | depends)
    for number in range(1, (form.event_indicators or 0) + 1):
        reference, text = str(TIME_REFERENCE + number), "Falls below 0 when an event is due"
        SubElement(listed, "Float64", name=f"event_indicator[{number}]", valueReference=reference, description=text)
        SubElement(structure, "EventIndicator", valueReference=reference)
    return xml_file(root)


def _add_array(parent: Element, array: Array) -> None:
    common, typed = shared.attributes_of(array.variable, array.reference, array.starts)
    element = SubElement(parent, _TYPES[array.variable.type], common | typed)
    if array.members:  # so that our master calls them as it does those of the FMI 2.0 twin
        note = SubElement(SubElement(element, "Annotations"), "Annotation", type=ELEMENT_NAMES)
        SubElement(note, "Names", list=" ".join(array.members))
    element.extend(Element("Dimension", start=str(length)) for length in array.shape)


def _terminals(variables: Mapping[str, Variable]) -> bytes:
    """One for each flange. Its load acts on the FMU, so those of two that are joined add up to 0."""
    root, terminals = Element("fmiTerminalsAndIcons", fmiVersion="3.0"), Element("Terminals")
    ports = [name for name, variable in variables.items() if variable.causality in ("input", "output")]
    for flange in (name.removesuffix(".speed") for name in ports if name.endswith(".speed")):
        for kind, members in _TERMINAL_KINDS.items():
            if all(f"{flange}.{member}" in ports for member in members):
                terminal = SubElement(terminals, "Terminal", name=flange, matchingRule="plug")
                terminal.set("terminalKind", f"org.driveline-fmu.{kind}")
                for member, role in zip(members, ("inflow", "signal", "signal"), strict=True):
                    names = {"variableName": f"{flange}.{member}", "memberName": member}
                    SubElement(terminal, "TerminalMemberVariable", names, variableKind=role)
    root.extend([terminals] if len(terminals) else [])
    return xml_file(root)
