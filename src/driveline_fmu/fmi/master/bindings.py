"""Reads SSP parameter bindings: inline or .ssv values, through inline or .ssm mappings."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from driveline_fmu.errors import InputError
from driveline_fmu.fmi.master.archive import ArchiveMember, Element, tag
from driveline_fmu.fmi.master.conversions import (
    Transformation,
    Unit,
    named_unit,
    read_transformation,
    read_units,
    whole_number,
)
from driveline_fmu.fmi.master.structure import Value
from driveline_fmu.fmi.master.variables import family


@dataclass(frozen=True)
class Binding:
    """One value of a parameter set, under the name that it is to be applied to."""

    name: str
    type: str
    texts: tuple[str, ...]  # one for each element. They are read only once they are known to match a variable
    unit: Unit | None
    items: dict[str, int]
    where: str
    transformation: Transformation

    @property
    def value(self) -> Value:
        if len(self.texts) != 1:
            raise InputError(f"{self.where}: '{self.name}' has {len(self.texts)} values, but is no array.")
        try:
            return _parse(self.type, self.texts[0])
        except (KeyError, ValueError) as error:
            raise InputError(
                f"{self.where}: '{self.name}' is '{self.texts[0]}', which is not a valid {self.type}."
            ) from error


def read_bindings(
    owner: Element, file: ArchiveMember, component: ArchiveMember | None, units: dict[str, Unit]
) -> Iterator[Binding]:
    """The settings of a component or system, those that take precedence last."""
    for binding in owner.iterfind("{*}ParameterBindings/{*}ParameterBinding"):
        inline = binding.find("{*}ParameterValues/*")
        values = _content(binding, inline, "ParameterSet", "application/x-ssp-parameter-set", file, component)
        entries: dict[str, list[tuple[str, Transformation]]] = {}
        if (mapping := binding.find("{*}ParameterMapping")) is not None:
            inline = mapping.find("*")
            root, origin = _content(
                mapping, inline, "ParameterMapping", "application/x-ssp-parameter-mapping", file, component
            )
            targets = set()
            for entry in root.iterfind("{*}MappingEntry"):
                target = origin.attribute(entry, "target")
                if target in targets:
                    raise InputError(f"{origin.at(entry)}: two entries map to '{target}'. Keep one.")
                targets.add(target)
                mapped = entries.setdefault(origin.attribute(entry, "source"), [])
                mapped.append((target, read_transformation(entry, origin)))
        settings = [replace(s, name=binding.get("prefix", "") + s.name) for s in read_parameter_set(*values, units)]
        if mapping is None:
            yield from settings
        # With a mapping, the standard applies only the parameters that it names.
        for setting in settings:
            for name, transformation in entries.get(setting.name, ()):
                yield replace(setting, name=name, transformation=transformation)


def _content(
    element: Element,
    inline: Element,
    expected: str,
    media_type: str,
    file: ArchiveMember,
    component: ArchiveMember | None,
) -> tuple[Element, ArchiveMember]:
    where, source = file.at(element), element.get("source")
    if element.get("type", media_type) != media_type:
        raise InputError(f"{where}: the type '{element.get('type')}' is not supported; only {media_type} is.")
    if bool(source) == (inline is not None):
        raise InputError(f"{where}: <{tag(element)}> needs either a source or inline content, and not both.")
    if source:
        base = component if element.get("sourceBase") == "component" else file
        if base is None:
            raise InputError(f'{where}: sourceBase="component" needs a component, but this binding is on a system.')
        file = base.resolve(source, where)
        inline = file.xml()
    if tag(inline) != expected:
        raise InputError(f"{file.at(inline)}: expected <{expected}>, but found <{tag(inline)}>.")
    return inline, file


def read_parameter_set(root: Element, file: ArchiveMember, outer_units: dict[str, Unit]) -> Iterator[Binding]:
    units = outer_units | read_units(root, file)
    enumerations = {
        each.get("name"): {i.get("name"): whole_number(file, i, "value") for i in each.iterfind("{*}Item")}
        for each in root.iterfind("{*}Enumerations/{*}Enumeration")
    }
    for parameter in root.iter("{*}Parameter"):
        name, where = file.attribute(parameter, "name"), file.at(parameter)
        content = [child for child in parameter if tag(child) not in ("Annotations", "Dimension")]
        if len(content) != 1:
            raise InputError(f"{where}: '{name}' needs one value, such as <Real>.")
        element, kind = content[0], tag(content[0])
        texts = [file.attribute(each, "value") for each in element.findall("{*}Value") or [element]]
        texts = texts if kind in ("String", "Enumeration", "Binary") else texts[0].split() or texts
        unit, items = named_unit(element.get("unit"), units), enumerations.get(element.get("name"), {})
        yield Binding(name, kind, tuple(texts), unit, items, where, Transformation(where))


def _parse(kind: str, text: str) -> Value:
    if kind == "Boolean":
        return {"true": True, "1": True, "false": False, "0": False}[text.strip()]
    if family(kind) == "Real":
        return float(text)
    return int(text) if family(kind) == "Integer" and kind != "Enumeration" else text
