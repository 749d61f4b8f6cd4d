"""Overrides for anyone's system, as `run` and the studies both read them."""

import re
from collections.abc import Mapping
from typing import Any

from driveline_fmu.fmi.master.arrays import spread
from driveline_fmu.fmi.master.structure import Fmu, FmuSystem, FmuVariable, Value
from driveline_fmu.fmi.master.variables import declared, family
from driveline_fmu.units import to_si


def override_values(system: FmuSystem, overrides: Mapping[str, Any]) -> dict[str, Value]:
    """Each in its variable's own unit. A shaft's stiffness or damping goes to its far end too."""
    overrides = {_plain_name(system, name): raw for name, raw in overrides.items()}
    overrides = {each: x for name, raw in overrides.items() for each, x in _by_element(system, name, raw).items()}
    values = {name: _in_own_unit(system, name, raw) for name, raw in overrides.items()}
    return {end: value for name, value in values.items() for end in far_ends(system, name)} | values


def variable_behind(system: FmuSystem, name: str) -> tuple[Fmu, FmuVariable] | None:
    """The variable called `name`, or the first that a system's connector of that name sets."""
    link = next(iter(system.feeds.get(name, ())), None)
    return system.find(f"{link.target}.{link.target_variable}" if link else name)


def unit_of_name(system: FmuSystem, name: str) -> str:
    """Of a variable or a system's connector. Empty if it has none."""
    if name in system.feeds:
        return system.feed_units.get(name, "")
    found = system.find(name)
    return (found and declared(found[1], "unit")) or ""


def far_ends(system: FmuSystem, name: str) -> list[str]:
    """For a shaft's stiffness or damping, the same parameter at the shaft's other end."""
    flange, _, quantity = name.rpartition(".shaft.")
    ends = [
        f"{wire.target}.{wire.target_variable}".replace(".receive.", ".shaft.")
        for wire in system.connections
        if f"{wire.source}.{wire.source_variable}" == f"{flange}.send.{quantity}"
    ]
    return [end for end in ends if quantity in ("stiffness", "damping") and system.find(end)]


def _by_element(system: FmuSystem, name: str, raw: Any) -> dict[str, Any]:
    """The name may be that of a whole array, or of the system's connector to one."""
    if found := system.find(name):
        elements = [f"{found[0].name}.{element}" for element in found[0].elements(found[1].name)]
    else:
        elements = [each for each in system.feeds if name not in system.feeds and each.rpartition("[")[0] == name]
    return spread(raw, elements, name) if elements else {name: raw}


def _plain_name(system: FmuSystem, name: str) -> str:
    """Modelica writes a start value as u.start, and OMSimulator as u:start."""
    plain = re.sub(r"[.:]start$", "", name)
    return plain if not variable_behind(system, name) and variable_behind(system, plain) else name


def _in_own_unit(system: FmuSystem, name: str, raw: Value) -> Value:
    found = variable_behind(system, name)
    if found and family(found[1].type) == "Real" and isinstance(raw, str):
        return to_si(raw, unit_of_name(system, name) or "1", name)
    return raw
