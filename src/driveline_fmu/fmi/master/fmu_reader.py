"""Reads one unpacked FMU as a component."""

import re
from pathlib import Path
from typing import Any

from lxml import etree

from driveline_fmu.errors import InputError
from driveline_fmu.fmi.export.arrays import ELEMENT_NAMES
from driveline_fmu.fmi.master.archive import ArchiveMember, Element
from driveline_fmu.fmi.master.structure import Fmu


def read_fmu(name: str, path: Path, folder: ArchiveMember, warnings: list[str]) -> Fmu:
    """The FMU at `path`, already unpacked to `folder`. What a validator would find is only a warning."""
    from fmpy.model_description import read_model_description
    from fmpy.validation import validate_model_description

    file = folder / "modelDescription.xml"
    root = file.xml()
    if (build := folder / "sources/buildDescription.xml").path.is_file():
        build.xml()  # fmpy parses this one too, with no guard
    version = root.get("fmiVersion", "")
    if version != "2.0" and not version.startswith("3."):
        raise InputError(f"{file}: FMI version '{version}' is not supported. Export the FMU as FMI 2.0 or 3.0.")
    try:
        description = read_model_description(folder.path, validate=False)
        findings = validate_model_description(description, validate_model_structure=True)
    except Exception as error:  # fmpy raises whatever a faulty description runs it into
        description, findings = _read_essentials(root, file), [str(error)]
    # fmpy overlooks this attribute on a variable.
    relative = set(root.xpath("ModelVariables/*[(. | *)/@relativeQuantity[. = 'true' or . = '1']]/@name"))
    for variable in description.modelVariables:
        variable.relativeQuantity = variable.name in relative
    for interface in filter(None, (description.coSimulation, description.modelExchange)):
        if not re.fullmatch(r"\w[\w .+-]*", interface.modelIdentifier or ""):
            raise InputError(f"{file}: the modelIdentifier {interface.modelIdentifier!r} is not a plain file name.")
    if findings:
        first = findings[0].splitlines()[0][:200] if findings[0] else ""
        warnings.append(f"{name}: its description breaks the FMI standard; `driveline check` lists how. {first}")
    listed = root.xpath("ModelVariables/*/Annotations/Annotation[@type = $kind]/Names", kind=ELEMENT_NAMES)
    names = {str(each.xpath("string(../../../@name)")): each.get("list", "").split() for each in listed}
    return Fmu(name, path, folder.path, description, element_names=names)


def _read_essentials(root: Element, file: ArchiveMember) -> Any:
    """The description without the faults that stop fmpy's reader but do not matter to a co-simulation."""
    from fmpy.model_description import read_model_description

    for part in root.xpath("ModelStructure | */SourceFiles | TypeDefinitions//Annotations"):
        part.getparent().remove(part)
    types = set(root.xpath("TypeDefinitions/*/@name"))
    for element in root.xpath("ModelVariables//*"):
        element.attrib.pop("derivative", None)
        if element.get("declaredType") not in types:
            element.attrib.pop("declaredType", None)
    for variable in root.xpath("ModelVariables/*[not(@initial)]"):
        variable.set("initial", "exact" if variable.xpath("@start | */@start") else "calculated")
    mended = file.path.parent.with_suffix(".xml")
    mended.write_bytes(etree.tostring(root))
    try:
        return read_model_description(str(mended), validate=False)
    except Exception as error:
        raise InputError(f"{file} is not a readable model description: {error}") from error


def require_co_simulation(component: Fmu) -> None:
    choose_interface(component)
    if component.description.coSimulation is None:
        raise InputError(
            f"{component.name}: {component.path.name} offers only Model Exchange. Export it for Co-Simulation."
        )


def choose_interface(component: Fmu, wanted: str = "any") -> None:
    """Leave the description with co-simulation only if that is how the FMU is to run. `wanted` is as SSP has it."""
    description = component.description
    interfaces = {"CoSimulation": description.coSimulation, "ModelExchange": description.modelExchange}
    offered = [name for name, interface in interfaces.items() if interface]
    if not offered:
        raise InputError(
            f"{component.name}: {component.path.name} offers only Scheduled Execution, which is not supported. "
            "Export it for Co-Simulation."
        )
    if wanted not in ("any", *offered):
        raise InputError(
            f"{component.name} is to run as {wanted}, but {component.path.name} can run only as {' or '.join(offered)}."
        )
    if wanted == "ModelExchange":
        description.coSimulation = None


def varies_step(component: Fmu) -> bool:
    interface = component.description.coSimulation
    return interface is None or bool(interface.canHandleVariableCommunicationStepSize)


def is_ours(component: Fmu) -> bool:
    return str(component.description.generationTool).startswith("driveline-fmu")


def default_experiment(component: Fmu, attribute: str) -> float | None:
    """The FMU's own startTime, stopTime, stepSize or tolerance, if it gives a usable one."""
    try:
        value = float(getattr(component.description.defaultExperiment, attribute))
    except (AttributeError, TypeError, ValueError):
        return None
    return value if abs(value) < float("inf") and (value > 0 or attribute.endswith("Time")) else None
