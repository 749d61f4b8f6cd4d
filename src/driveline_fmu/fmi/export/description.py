"""modelDescription.xml, for either form of FMU."""

import re
import uuid
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from xml.etree.ElementTree import Element, SubElement

from driveline_fmu.compiler.program import Program
from driveline_fmu.compiler.view import View, seen_through
from driveline_fmu.files import digest
from driveline_fmu.fmi.export.fmi_units import DISPLAY_FACTORS, display_unit, nominal
from driveline_fmu.fmi.export.ssp_xml import xml_file
from driveline_fmu.modelling.declaration import Variable
from driveline_fmu.units import base_exponents
from driveline_fmu.version import __version__

_NAME = r"[A-Za-z_]\w*(\[\d+])?(\.[A-Za-z_]\w*(\[\d+])?)*"
_STRUCTURED = re.compile(rf"{_NAME}|der\({_NAME}\)", re.ASCII)
LOG_CATEGORIES = {"logStatusWarning": "Results that need care", "logStatusError": "Refused calls and failed steps"}


@dataclass(frozen=True)
class Interface:
    """What a description says of a model, whatever runs it."""

    name: str
    summary: str
    variables: Mapping[str, Variable]
    references: Mapping[str, int]
    initial_dependencies: Mapping[str, Sequence[str]] | None
    stop_time: float
    step: float
    continuous_states: Sequence[str] = ()
    dependencies: Mapping[str, Sequence[str]] = field(default_factory=dict)  # direct ones; co-simulation has none
    inner_names: Mapping[str, str] = field(default_factory=dict)  # by which start values go, where they differ


@dataclass(frozen=True)
class Form:
    """What it says of the binaries."""

    tool: str = "with PythonFMU"
    source_files: Sequence[str] = ()
    event_indicators: int | None = None  # a number offers Model Exchange


def interface_of(program: Program, view: View | None = None) -> Interface:
    program, example = seen_through(view, program), view or program.example
    return Interface(
        name=program.name,
        summary=program.summary,
        variables=program.variables,
        references=program.references,
        initial_dependencies=program.initial_dependencies,
        stop_time=example.stop_time,
        step=example.step,
        continuous_states=program.continuous_states,
        inner_names=program.inner_names,
    )


def guid_of(identity: str) -> str:
    return "{" + str(uuid.UUID(digest(identity)[:32])) + "}"


def describe(interface: Interface, starts: Mapping[str, float], identity: str, form: Form | None = None) -> bytes:
    """`identity` stands for the FMU's content and gives the GUID. With no time stamp, builds are reproducible."""
    form = form or Form()
    root = Element(
        "fmiModelDescription",
        fmiVersion="2.0",
        modelName=interface.name,
        guid=guid_of(identity),
        description=interface.summary,
        author="The driveline-fmu authors",
        version=__version__,
        license="MIT",
        generationTool=f"driveline-fmu {__version__} {form.tool}",
        variableNamingConvention="structured" if all(map(_STRUCTURED.fullmatch, interface.variables)) else "flat",
        numberOfEventIndicators=str(form.event_indicators or 0),
    )
    _capabilities(root, interface.name, form)
    _units(root, interface.variables.values())
    _enumerations(root, interface.variables.values())
    categories = SubElement(root, "LogCategories")
    for name, description in LOG_CATEGORIES.items():
        SubElement(categories, "Category", name=name, description=description)
    SubElement(
        root, "DefaultExperiment", startTime="0.0", stopTime=repr(interface.stop_time), stepSize=repr(interface.step)
    )

    index = {name: str(number) for number, name in enumerate(interface.variables, 1)}
    rates = {f"der({state})": index[state] for state in interface.continuous_states}
    listed = SubElement(root, "ModelVariables")
    for name, variable in interface.variables.items():
        start = starts.get(interface.inner_names.get(name, name), variable.default)
        typed = _variable(listed, variable, interface.references[name], start)
        if name in rates:
            typed.set("derivative", rates[name])
    _structure(root, interface, index, list(rates))
    return xml_file(root)


def _capabilities(root: Element, name: str, form: Form) -> None:
    # needsExecutionTool stays false even for pythonfmu, as PyFMI refuses an FMU that sets it.
    able = ("canNotUseMemoryManagementFunctions", "canGetAndSetFMUstate", "canSerializeFMUstate")
    kinds = {"CoSimulation": "canHandleVariableCommunicationStepSize"}
    if form.event_indicators is not None:
        kinds = {"ModelExchange": "providesDirectionalDerivative"} | kinds
    for kind, also in kinds.items():
        flags = dict.fromkeys((*able, also), "true")
        element = SubElement(root, kind, {"modelIdentifier": name, "needsExecutionTool": "false", **flags})
        if form.source_files:
            SubElement(element, "SourceFiles").extend(Element("File", name=file) for file in form.source_files)


def _units(root: Element, variables: Iterable[Variable]) -> None:
    displays: dict[str, set[str]] = {}
    for variable in variables:
        if variable.type == "Real":
            displays.setdefault(variable.unit, set()).add(display_unit(variable))
    definitions = SubElement(root, "UnitDefinitions")
    for unit in sorted(displays):
        element = SubElement(definitions, "Unit", name=unit)
        SubElement(element, "BaseUnit", {base: str(power) for base, power in base_exponents(unit).items()})
        for display in sorted(displays[unit] - {""}):
            SubElement(element, "DisplayUnit", name=display, factor=repr(DISPLAY_FACTORS[display]))


def _type_name(variable: Variable) -> str:
    return variable.name.replace(".", "_").title().replace("_", "")


def _enumerations(root: Element, variables: Iterable[Variable]) -> None:
    choices = [variable for variable in variables if variable.items]
    definitions = SubElement(root, "TypeDefinitions") if choices else root
    for variable in choices:
        simple = SubElement(definitions, "SimpleType", name=_type_name(variable), description=variable.description)
        SubElement(simple, "Enumeration").extend(
            Element("Item", name=item, value=str(value)) for value, item in enumerate(variable.items, 1)
        )


def _variable(parent: Element, variable: Variable, reference: int, start: float) -> Element:
    given = variable.causality in ("parameter", "input")
    variability = "discrete" if variable.discrete else "continuous"
    if variable.causality == "parameter":
        variability = "tunable" if variable.tunable else "fixed"
    element = SubElement(
        parent,
        "ScalarVariable",
        name=variable.name,
        valueReference=str(reference),
        description=variable.description + (f" ({', '.join(variable.only)})" if variable.only else ""),
        causality=variable.causality,
        variability=variability,
    )
    if variable.causality != "input":
        element.set("initial", "exact" if given else "calculated")

    def spelt(value: float) -> str:
        if variable.type == "Boolean":
            return "true" if value else "false"
        return repr(float(value)) if variable.type == "Real" else str(int(value))

    lowest = variable.at_least if variable.above is None else variable.above
    highest = variable.at_most if variable.below is None else variable.below
    bounds = {} if variable.items else {"min": lowest, "max": highest}
    attributes = {name: spelt(bound) for name, bound in bounds.items() if bound is not None}
    if variable.type == "Real":
        attributes |= {"unit": variable.unit, "displayUnit": display_unit(variable), "nominal": repr(nominal(variable))}
    attributes |= {
        "declaredType": _type_name(variable) if variable.items else "",
        "start": spelt(start) if given else "",
    }
    return SubElement(element, variable.type, {name: text for name, text in attributes.items() if text})


def _structure(root: Element, interface: Interface, index: dict[str, str], rates: list[str]) -> None:
    def unknowns(tag: str, names: Sequence[str], dependencies: Mapping[str, Sequence[str]] | None) -> None:
        section = SubElement(structure, tag) if names else structure
        for name in names:
            unknown = SubElement(section, "Unknown", index=index[name])
            if dependencies is not None:
                knowns = sorted((index[known] for known in dependencies.get(name, ())), key=int)
                unknown.set("dependencies", " ".join(knowns))
                if states_kinds:
                    unknown.set("dependenciesKind", " ".join(["dependent"] * len(knowns)))

    # FMI Kit ignores dependencies that come without kinds. Once it heeds them, it cannot set a discrete Real input in
    # Model Exchange, so an FMU that has the ends of shafts is better off without.
    inputs = [variable for variable in interface.variables.values() if variable.causality == "input"]
    states_kinds = not (interface.dependencies and any(v.type == "Real" and v.discrete for v in inputs))
    structure = SubElement(root, "ModelStructure")
    outputs = [name for name, variable in interface.variables.items() if variable.causality == "output"]
    unknowns("Outputs", outputs, interface.dependencies)
    unknowns("Derivatives", rates, interface.dependencies or None)
    initial = {*outputs, *rates, *interface.continuous_states}
    unknowns("InitialUnknowns", [name for name in index if name in initial], interface.initial_dependencies)
