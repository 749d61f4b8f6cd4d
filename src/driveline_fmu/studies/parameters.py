"""A name that a study may change, in a system of ours or in anyone's system."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from driveline_fmu.errors import InputError, suggest
from driveline_fmu.fmi.export.fmi_units import display_unit, shown_as
from driveline_fmu.fmi.master.overrides import far_ends, unit_of_name, variable_behind
from driveline_fmu.fmi.master.structure import FmuVariable, Value
from driveline_fmu.fmi.master.variables import can_start, checked, declared, family, items
from driveline_fmu.runtime.backend import Case
from driveline_fmu.runtime.simulation import Simulation
from driveline_fmu.system import settings
from driveline_fmu.system.builder import plain
from driveline_fmu.system.model import Model
from driveline_fmu.system.supplier.declaration import ADAPTER_UNITS, Supplier
from driveline_fmu.units import split_quantity, to_si

_TOLERANCE = re.compile(r"\s*(?:±|\+/?-)\s*(.+)")


@dataclass(frozen=True)
class Parameter:
    name: str
    targets: tuple[str, ...]  # the variables that it sets: a shaft's stiffness goes to both ends
    type: str  # Real, Integer, Boolean, Enumeration or String
    unit: str
    value: float  # before the study changes it; NaN if it is no number
    limits: tuple[float, float]
    display: str = ""

    def overrides(self, value: Any) -> dict[str, Any]:
        return dict.fromkeys(self.targets, value)

    def number(self, raw: Any) -> float:
        return to_si(plain(raw), self.unit or "1", self.name)

    def range(self, text: str) -> tuple[float, float]:
        """The ends of `LOW..HIGH`, in which one unit serves both, or of `+-TOLERANCE` around the present value."""
        if tolerance := _TOLERANCE.fullmatch(text):
            if (unit := unit_of(tolerance[1])) == "%":
                reach = abs(to_si(tolerance[1], "1", self.name) * self.value)
            else:  # a difference, since a temperature's unit has a zero of its own
                reach = self.number(tolerance[1]) - self.number(f"0 {unit}".strip())
            if not reach > 0:
                raise InputError(f"{self.name} is {self.value:g}, so {text} spans nothing. Write LOW..HIGH.")
            return self.value - reach, self.value + reach
        ends = text.split("..")
        if len(ends) != 2 or "..." in text:
            raise InputError(f"{self.name}={text}: write a range as LOW..HIGH, such as 1..5 deg, or as +-10%.")
        unit = unit_of(ends[1]) or unit_of(ends[0])
        low, high = (self.number(end if unit_of(end) else f"{end} {unit}".strip()) for end in ends)
        return low, high

    @property
    def shown_as(self) -> tuple[str, float]:
        """The unit for people, and the factor to it."""
        return shown_as(self.unit, self.display)


def is_range(text: str) -> bool:
    return ".." in text or bool(_TOLERANCE.fullmatch(text))


def unit_of(raw: Any) -> str:
    """What follows the number in a value as typed."""
    return (split_quantity(str(raw)) or ("", ""))[1]


def parameters_to_vary(sim: Simulation, names: Iterable[str]) -> list[Parameter]:
    """As `find_parameters`, and makes the simulation ready for any of their values."""
    found = find_parameters(sim.case, names)
    sim.subject.vary([target for parameter in found for target in parameter.targets], sim.asked)
    return found


def find_parameters(case: Case, names: Iterable[str]) -> list[Parameter]:
    """Refuses a name that is unknown, that could have no effect, or that sets what another does."""
    found = [_of_ours(case.model, name) if case.model else _of_system(case, name) for name in names]
    owners: dict[str, Parameter] = {}
    for parameter in found:
        for target in parameter.targets:
            if owners.setdefault(target, parameter) is not parameter:
                raise InputError(f"{owners[target].name} and {parameter.name} both set {target}. Keep one.")
    return found


def _of_ours(model: Model, name: str) -> Parameter:
    layout = model.layout
    if name.endswith(".curve") and (third := [own for own in layout.settable if own.startswith(f"{name}[3].")]):
        raise InputError(f"{name} is a table. Name one of its values, such as {third[-1]}.")
    if supplier := supplier_of(model, name):
        return _of_supplier(supplier, name)
    own = settings.targets(layout, name)
    first, factor = next(iter(own.items()))
    variable, value = layout.settable[first], factor * model.values[first]
    if variable.axes and model.stated.table(first).varies:
        raise InputError(f"{name} is a table, which a number would replace. To vary it as one, --set it to a number.")
    # In a package, a shaft's stiffness and damping are parameters of the flanges at its ends.
    targets = [*(layout.at_ends(own) if "initial_" not in name else ())] or (list(own) if factor == 1 else [name])
    if variable.causality == "input":
        model.changed({name: value})  # refuses one that another part drives
    return Parameter(name, tuple(targets), variable.type, variable.unit, value, variable.limits, display_unit(variable))


def supplier_of(model: Model, name: str) -> Supplier | None:
    """The supplier whose FMU or adapter `name` belongs to."""
    part, short = model.layout.split(name)
    supplier = model.system.suppliers.get(part)
    return supplier if supplier and short and supplier.owns(short) else None


def _of_supplier(supplier: Supplier, name: str) -> Parameter:
    short = name.partition(".")[2]
    theirs = short if short in supplier.fmu.variables else short.removeprefix("parameters.")
    variable = supplier.fmu.variables.get(theirs)
    if variable is None or not can_start(variable):
        supplier.changed(short, 1)  # refuses all but an adapter's value
        unit = ADAPTER_UNITS[short.rpartition(".")[2]]
        return Parameter(
            name, (name,), "Real", unit, supplier.adapter.get(short.partition(".")[2], math.nan), (0, math.inf)
        )
    stated = next((entry.unit for entry in supplier.map.values() if entry.name == theirs), "")
    found = _described(name, variable, supplier.parameters.get(theirs, variable.start))
    return replace(found, unit=stated or found.unit)


def _described(name: str, variable: FmuVariable, value: Value | None) -> Parameter:
    kind = "Enumeration" if items(variable) else family(variable.type)
    limits = _number(declared(variable, "min"), -math.inf), _number(declared(variable, "max"), math.inf)
    return Parameter(name, (name,), kind, declared(variable, "unit") or "", _number(value, math.nan), limits)


def _of_system(case: Case, name: str) -> Parameter:
    system = case.package
    assert system
    link = next(iter(system.feeds.get(name, ())), None)
    found = variable_behind(system, name)
    if found is None:
        known = [f"{c.name}.{v.name}" for c in system.components for v in c.variables.values() if can_start(v)]
        raise InputError(f"There is no variable '{name}'. {suggest(name, [*known, *system.feeds])}")
    component, variable = found
    if not can_start(variable):
        checked(variable, 0, name)  # says why
    for wire in system.connections:
        if (wire.target, wire.target_variable) == (component.name, variable.name):
            raise InputError(f"{name} would have no effect, as {wire.source}.{wire.source_variable} drives that input.")

    own = _described(name, variable, component.values.get(variable.name, variable.start))
    if link and (link.factor, link.offset) != (1.0, 0.0):  # a connector in a unit of its own
        own = replace(own, value=(own.value - link.offset) / link.factor, limits=(-math.inf, math.inf))
    targets, given = (name, *far_ends(system, name)), case.changes
    value = next((_number(given[target], math.nan) for target in targets if target in given), own.value)
    return replace(own, targets=targets, value=value, unit=unit_of_name(system, name))


def _number(text: Value | None, otherwise: float) -> float:
    try:
        return otherwise if text is None else float(text)
    except ValueError:
        return otherwise
