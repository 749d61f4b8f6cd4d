"""modelDescription.xml in FMI 2.0, for either form of FMU."""

import re
import uuid
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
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
Attributes = dict[str, str]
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
    jumping_states: Collection[str] = ()  # those that an event may set anew

    def unknowns(self) -> list[dict[str, Sequence[str] | None]]:
        """The outputs, the rates and the initial unknowns, each with its knowns. None stands for all."""
        outputs = [name for name, variable in self.variables.items() if variable.causality == "output"]
        rates = [f"der({state})" for state in self.continuous_states]
        initial = {*outputs, *rates, *self.continuous_states}
        sections = (outputs, rates, [name for name in self.variables if name in initial])
        return [
            {name: None if knowns is None else knowns.get(name, ()) for name in names}
            for names, knowns in zip(
                sections, (self.dependencies, self.dependencies or None, self.initial_dependencies), strict=True
            )
        ]

    @cached_property
    def states_kinds(self) -> bool:
        """FMI Kit ignores dependencies that come without kinds.

        Once it heeds them, it cannot set a discrete Real input in Model Exchange, so an FMU that has the ends of shafts
        is better off without.
        """
        inputs = [variable for variable in self.variables.values() if variable.causality == "input"]
        return not (self.dependencies and any(v.type == "Real" and v.discrete for v in inputs))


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
    root = heading(interface, form, fmiVersion="2.0", guid=guid_of(identity))
    root.set("numberOfEventIndicators", str(form.event_indicators or 0))
    _capabilities(root, interface.name, form)
    add_units(root, interface.variables.values())
    choices = [variable for variable in interface.variables.values() if variable.items]
    definitions = SubElement(root, "TypeDefinitions") if choices else root
    for variable in choices:
        simple = SubElement(definitions, "SimpleType", name=type_name(variable), description=variable.description)
        SubElement(simple, "Enumeration").extend(items_of(variable))
    add_experiment(root, interface)

    index = {name: number for number, name in enumerate(interface.variables, 1)}
    listed = SubElement(root, "ModelVariables")
    for name, variable in interface.variables.items():
        start = starts.get(interface.inner_names.get(name, name), variable.default)
        common, typed = attributes_of(variable, interface.references[name], [start])
        typed |= as_state(interface, name, index)
        SubElement(SubElement(listed, "ScalarVariable", common), variable.type, typed)
    structure = SubElement(root, "ModelStructure")
    for tag, unknowns in zip(("Outputs", "Derivatives", "InitialUnknowns"), interface.unknowns(), strict=True):
        section = SubElement(structure, tag) if unknowns else structure
        for name, knowns in unknowns.items():
            SubElement(
                section, "Unknown", {"index": str(index[name])} | dependency_attributes(interface, knowns, index)
            )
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


# What follows is the same in FMI 3.0.


def heading(interface: Interface, form: Form, **identity: str) -> Element:
    return Element(
        "fmiModelDescription",
        identity,
        modelName=interface.name,
        description=interface.summary,
        author="The driveline-fmu authors",
        version=__version__,
        license="MIT",
        generationTool=f"driveline-fmu {__version__} {form.tool}",
        variableNamingConvention="structured" if all(map(_STRUCTURED.fullmatch, interface.variables)) else "flat",
    )


def add_units(root: Element, variables: Iterable[Variable]) -> None:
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


def add_experiment(root: Element, interface: Interface) -> None:
    categories = SubElement(root, "LogCategories")
    for name, description in LOG_CATEGORIES.items():
        SubElement(categories, "Category", name=name, description=description)
    SubElement(
        root, "DefaultExperiment", startTime="0.0", stopTime=repr(interface.stop_time), stepSize=repr(interface.step)
    )


def type_name(variable: Variable) -> str:
    return variable.name.replace(".", "_").title().replace("_", "")


def items_of(variable: Variable) -> list[Element]:
    return [Element("Item", name=item, value=str(value)) for value, item in enumerate(variable.items, 1)]


def attributes_of(variable: Variable, reference: int, starts: Sequence[float]) -> tuple[Attributes, Attributes]:
    """Those of any variable, and those of its type. Only an array has several `starts`."""
    given = variable.causality in ("parameter", "input")
    variability = "discrete" if variable.discrete else "continuous"
    if variable.causality == "parameter":
        variability = "tunable" if variable.tunable else "fixed"
    common = {
        "name": variable.name,
        "valueReference": str(reference),
        "description": variable.description + (f" ({', '.join(variable.only)})" if variable.only else ""),
        "causality": variable.causality,
        "variability": variability,
    }
    if variable.causality != "input":
        common["initial"] = "exact" if given else "calculated"

    def spelt(value: float) -> str:
        if variable.type == "Boolean":
            return "true" if value else "false"
        return repr(float(value)) if variable.type == "Real" else str(int(value))

    lowest = variable.at_least if variable.above is None else variable.above
    highest = variable.at_most if variable.below is None else variable.below
    bounds = {} if variable.items else {"min": lowest, "max": highest}
    typed = {name: spelt(bound) for name, bound in bounds.items() if bound is not None}
    if variable.type == "Real":
        typed |= {"unit": variable.unit, "displayUnit": display_unit(variable), "nominal": repr(nominal(variable))}
    typed["declaredType"] = type_name(variable) if variable.items else ""
    typed["start"] = " ".join(map(spelt, starts)) if given else ""
    return common, {name: text for name, text in typed.items() if text}


def as_state(interface: Interface, name: str, numbers: Mapping[str, int]) -> Attributes:
    """For a state or its rate. `numbers` are those by which the description refers to variables."""
    if name.startswith("der(") and name[4:-1] in interface.continuous_states:
        return {"derivative": str(numbers[name[4:-1]])}
    return {"reinit": "true"} if name in interface.jumping_states else {}


def dependency_attributes(interface: Interface, knowns: Sequence[str] | None, numbers: Mapping[str, int]) -> Attributes:
    if knowns is None:
        return {}
    listed = sorted({numbers[known] for known in knowns})
    kinds = {"dependenciesKind": " ".join(["dependent"] * len(listed))} if interface.states_kinds else {}
    return {"dependencies": " ".join(map(str, listed))} | kinds
