"""The XML that FMUs and packages both hold: SSP's parameter sets and units."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from driveline_fmu.modelling.declaration import Variable
from driveline_fmu.units import base_exponents

STANDARD = "http://ssp-standard.org/SSP1/"
COMMON = {"xmlns:ssc": STANDARD + "SystemStructureCommon"}


class Shaped(NamedTuple):
    """The value of an array."""

    shape: tuple[int, ...]
    cells: tuple[float, ...]


def parameter_set(name: str, values: Mapping[str, tuple[Variable, float | str | Shaped]], version: int = 1) -> bytes:
    """An .ssv file. Arrays need `version` 2 of SSP."""
    namespaces = COMMON | {"xmlns:ssv": STANDARD + "SystemStructureParameterValues"}
    root = Element("ssv:ParameterSet", namespaces, version=f"{version}.0", name=name)
    parameters = SubElement(root, "ssv:Parameters")
    for key, (variable, value) in values.items():
        shape, cells = value if isinstance(value, Shaped) else ((), (value,))
        kind, texts = str(variable.type), [_spelt(variable, x) for x in cells]
        if variable.type == "Integer" and isinstance(value, int) and not -(2**31) <= value < 2**31:
            kind, root.attrib["version"] = "Int64" if value < 2**63 else "UInt64", "2.0"
        parameter = SubElement(parameters, "ssv:Parameter", name=key)
        typed = SubElement(parameter, f"ssv:{kind}")
        if shape and variable.items:
            typed.extend(Element("ssv:Value", value=text) for text in texts)
        else:
            typed.set("value", " ".join(texts))
        if variable.type == "Real" and variable.unit and not isinstance(value, str):
            typed.set("unit", variable.unit)
        parameter.extend(Element("ssc:Dimension", size=str(length)) for length in shape)
    add_units(root, "ssv:Units", [variable for variable, _ in values.values()])
    return xml_file(root)


def _spelt(variable: Variable, value: float | str) -> str:
    if isinstance(value, str):
        return value
    if variable.type == "Boolean":
        return "true" if value else "false"
    if variable.type == "Real":
        return repr(float(value))
    return variable.items[int(value) - 1] if variable.items else str(int(value))


def add_units(root: Element, tag: str, variables: Sequence[Variable]) -> None:
    names = sorted({variable.unit for variable in variables} - {""})
    units = SubElement(root, tag) if names else root
    for name in names:
        exponents = {base: str(power) for base, power in base_exponents(name).items()}
        SubElement(SubElement(units, "ssc:Unit", name=name), "ssc:BaseUnit", exponents)


def xml_file(root: Element) -> bytes:
    indent(root)
    return bytes(tostring(root, "UTF-8", xml_declaration=True)) + b"\n"
