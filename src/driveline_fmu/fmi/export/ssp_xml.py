"""The XML that FMUs and packages both hold: SSP's parameter sets and units."""

from collections.abc import Mapping, Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from driveline_fmu.modelling.declaration import Variable
from driveline_fmu.units import base_exponents

STANDARD = "http://ssp-standard.org/SSP1/"
COMMON = {"xmlns:ssc": STANDARD + "SystemStructureCommon"}


def parameter_set(name: str, values: Mapping[str, tuple[Variable, float | str]]) -> bytes:
    """An .ssv file."""
    namespaces = COMMON | {"xmlns:ssv": STANDARD + "SystemStructureParameterValues"}
    root = Element("ssv:ParameterSet", namespaces, version="1.0", name=name)
    parameters = SubElement(root, "ssv:Parameters")
    for key, (variable, value) in values.items():
        if isinstance(value, str):
            attributes = {"value": value}
        elif variable.type == "Real":
            attributes = {"value": repr(float(value))} | ({"unit": variable.unit} if variable.unit else {})
        elif variable.type == "Boolean":
            attributes = {"value": "true" if value else "false"}
        else:
            attributes = {"value": variable.items[int(value) - 1] if variable.items else str(int(value))}
        SubElement(SubElement(parameters, "ssv:Parameter", name=key), f"ssv:{variable.type}", attributes)
    add_units(root, "ssv:Units", [variable for variable, _ in values.values()])
    return xml_file(root)


def add_units(root: Element, tag: str, variables: Sequence[Variable]) -> None:
    names = sorted({variable.unit for variable in variables} - {""})
    units = SubElement(root, tag) if names else root
    for name in names:
        exponents = {base: str(power) for base, power in base_exponents(name).items()}
        SubElement(SubElement(units, "ssc:Unit", name=name), "ssc:BaseUnit", exponents)


def xml_file(root: Element) -> bytes:
    indent(root)
    return bytes(tostring(root, "UTF-8", xml_declaration=True)) + b"\n"
