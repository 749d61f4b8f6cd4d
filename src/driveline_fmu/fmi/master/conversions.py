"""What SSP does to a value on its way: unit conversion, then a transformation."""

from dataclasses import dataclass, field
from typing import Any

from driveline_fmu.errors import InputError
from driveline_fmu.fmi.master.archive import ArchiveMember, Element, tag
from driveline_fmu.fmi.master.structure import Fmu, FmuVariable
from driveline_fmu.fmi.master.variables import declared
from driveline_fmu.units import conversion as conversion_by_name

# The radian is left out, as FMI prescribes for comparing dimensions.
BASES = ("kg", "m", "s", "A", "K", "mol", "cd")


@dataclass(frozen=True)
class Unit:
    """SI value = factor * value + offset. A unit that is only a name has no dimension."""

    name: str
    dimension: tuple[float, ...] | None = None
    factor: float = 1.0
    offset: float = 0.0
    relative: bool = False


def read_units(root: Element, file: ArchiveMember) -> dict[str, Unit]:
    units = {}
    for base in root.iterfind("{*}Units/{*}Unit/{*}BaseUnit"):
        name = file.attribute(base.getparent(), "name")
        dimension = tuple(file.number(base, symbol, 0.0) for symbol in BASES)
        units[name] = Unit(name, dimension, file.number(base, "factor", 1.0), file.number(base, "offset", 0.0))
    return units


def whole_number(file: ArchiveMember, element: Element, attribute: str) -> int:
    """Not by way of a float, which cannot hold every Int64."""
    text = file.attribute(element, attribute).strip()
    return int(text) if text.lstrip("+-").isdecimal() else int(file.number(element, attribute))


def named_unit(name: str | None, units: dict[str, Unit]) -> Unit | None:
    return units.get(name, Unit(name)) if name else None


def variable_unit(component: Fmu, variable: FmuVariable) -> Unit | None:
    name, relative = declared(variable, "unit"), bool(declared(variable, "relativeQuantity"))
    for unit in component.description.unitDefinitions:
        if unit.name == name and (base := unit.baseUnit):
            return Unit(name, tuple(getattr(base, symbol) for symbol in BASES), base.factor, base.offset, relative)
    return Unit(name, relative=relative) if name else None


def conversion(source: Unit | None, target: Unit | None, where: str) -> tuple[float, float]:
    """The factor and offset that take a value from one unit to the other."""
    if source is None or target is None:
        return 1.0, 0.0
    if source.name.strip("[] ") == target.name.strip("[] ") and None in (source.dimension, target.dimension):
        return 1.0, 0.0
    relative = source.relative or target.relative
    if None in (source.dimension, target.dimension):
        try:
            factor, offset = conversion_by_name(source.name, target.name)
        except InputError as error:
            raise InputError(
                f"{where}: cannot convert '{source.name}' to '{target.name}'. Give each a <BaseUnit>, "
                'or set suppressUnitConversion="true".'
            ) from error
        return factor, 0.0 if relative else offset
    if source.dimension != target.dimension or not (source.factor and target.factor):
        raise InputError(
            f"{where}: cannot convert '{source.name}' to '{target.name}', as they measure different things. "
            'Correct the units, or set suppressUnitConversion="true".'
        )
    return source.factor / target.factor, 0.0 if relative else (source.offset - target.offset) / target.factor


@dataclass(frozen=True)
class Transformation:
    """What a connection or a mapping entry asks for."""

    where: str
    converts_units: bool = True
    kind: str = ""
    factor: float = 1.0
    offset: float = 0.0
    table: dict[Any, Any] = field(default_factory=dict)

    def require(self, family: str) -> None:
        suited = {"Linear": "Real", "BooleanMapping": "Boolean", "": family}.get(self.kind, "Integer")
        if suited != family:
            raise InputError(f"{self.where}: a {self.kind}Transformation cannot act on a value of type {family}.")

    def line(self, source: Unit | None, target: Unit | None) -> tuple[float, float]:
        factor, offset = conversion(source, target, self.where) if self.converts_units else (1.0, 0.0)
        return self.factor * factor, self.factor * offset + self.offset

    def look_up(self, value: Any, items: dict[str, int]) -> Any:
        """A discrete value after the mapping. Enumeration items travel by name, and `items` gives their numbers."""
        return self.table.get(items.get(value, value) if self.kind == "IntegerMapping" else value, value)


def read_transformation(parent: Element, file: ArchiveMember) -> Transformation:
    where, converts = file.at(parent), parent.get("suppressUnitConversion") not in ("true", "1")
    found = [child for child in parent if tag(child) not in ("Annotations", "ConnectionGeometry")]
    if not found:
        return Transformation(where, converts)
    element, kind = found[-1], tag(found[-1]).removesuffix("Transformation")
    if len(found) > 1 or kind not in ("Linear", "BooleanMapping", "IntegerMapping", "EnumerationMapping"):
        raise InputError(f"{where}: {' with '.join(f'<{tag(child)}>' for child in found)} is not supported here.")
    if kind == "Linear":
        factor, offset = file.number(element, "factor", 1.0), file.number(element, "offset", 0.0)
        return Transformation(where, converts, kind, factor, offset)

    def side(entry: Element, name: str) -> Any:
        if kind == "IntegerMapping":
            return whole_number(file, entry, name)
        text = file.attribute(entry, name)
        return text in ("true", "1") if kind == "BooleanMapping" else text

    return Transformation(where, converts, kind, table={side(e, "source"): side(e, "target") for e in element})
