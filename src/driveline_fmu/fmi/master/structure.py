"""A system of FMUs with its nesting, units and parameter bindings resolved: what the master runs."""

import math
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from driveline_fmu.fmi.export.connection import Connection
from driveline_fmu.fmi.master.arrays import ArrayElement, elements_of

Value = float | int | bool | str
FmuVariable = Any  # fmpy's ModelVariable


@dataclass
class Fmu:
    name: str
    path: Path
    folder: Path
    description: Any
    """fmpy's ModelDescription."""
    values: dict[str, Value] = field(default_factory=dict)
    """Start values, in each variable's own unit, with enumeration items as integers."""
    element_names: dict[str, list[str]] = field(default_factory=dict)
    """Of those of our own arrays that list parameters."""

    @cached_property
    def variables(self) -> dict[str, FmuVariable]:
        """Each array is followed by its elements."""
        declared = self.description.modelVariables
        return {each.name: each for variable in declared for each in (variable, *self._elements_of(variable))}

    def elements(self, name: str) -> list[str]:
        """Of the array called `name`. A scalar has none."""
        return [element.name for element in self._elements_of(self.variables[name])]

    def _elements_of(self, array: FmuVariable) -> list[ArrayElement]:
        return elements_of(array, self.element_names.get(array.name, ()))

    def numeric_starts(self) -> dict[str, float]:
        """Of each parameter and input, from its binding or else from the description. NaN if it is no number."""
        starts = {}
        for name, variable in self.variables.items():
            is_cell = isinstance(variable, ArrayElement) and variable.array.name not in self.element_names
            if variable.causality in ("parameter", "input") and not (variable.dimensions or is_cell):
                start = self.values.get(name, variable.start)
                try:
                    starts[name] = float({"true": 1, "false": 0}.get(str(start), start))
                except (TypeError, ValueError):
                    starts[name] = math.nan
        return starts


@dataclass
class FmuSystem:
    name: str
    components: list[Fmu]
    connections: list[Connection] = field(default_factory=list)
    outputs: list[str] = field(default_factory=list)
    """Every numeric output connector, as COMPONENT.VARIABLE or as a key of `taps`."""
    start_time: float = 0.0
    stop_time: float | None = None
    step: float | None = None
    annotations: dict[str, str] = field(default_factory=dict)
    """The XML inside each top-level annotation, by its type."""
    warnings: list[str] = field(default_factory=list)
    taps: dict[str, Connection] = field(default_factory=dict)
    """Where each output connector of a system or subsystem gets its value."""
    feeds: dict[str, list[Connection]] = field(default_factory=dict)
    """What each free input or parameter connector of a system or subsystem sets."""
    feed_units: dict[str, str] = field(default_factory=dict)
    """The unit of each of those connectors that has one."""

    unconnected: list[str] = field(default_factory=list)
    """The inputs that nothing in the system sets, where that is worth a warning."""

    def idle_inputs(self, fed: Collection[str]) -> list[str]:
        """A warning about the unconnected inputs, but for those that are `fed` from outside."""
        behind = {f"{link.target}.{link.target_variable}" for name in fed for link in self.feeds.get(name, ())}
        idle = [name for name in self.unconnected if name not in behind and name not in fed]
        return [f"Unconnected inputs stay at their start values: {listed(idle)}."] if idle else []

    def find(self, name: str) -> tuple[Fmu, FmuVariable] | None:
        """The variable called COMPONENT.VARIABLE. Both parts may hold dots."""
        for component in self.components:
            if name.startswith(component.name + "."):
                variable = component.variables.get(name[len(component.name) + 1 :])
                if variable is not None:
                    return component, variable
        return None


def listed(names: list[str]) -> str:
    return ", ".join(names[:20]) + (f" and {len(names) - 20} more" if len(names) > 20 else "")
