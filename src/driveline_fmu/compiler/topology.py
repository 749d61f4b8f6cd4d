"""What the compiler is given: parts and how they are joined, with no values."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from driveline_fmu.modelling.component import Component

GROUND = "ground"
Table = tuple[tuple[float, ...], ...]


@dataclass(frozen=True)
class Wire:
    """target = factor * source + offset, by their full names."""

    source: str
    target: str
    factor: float = 1.0
    offset: float = 0.0
    mapping: tuple[tuple[int, int], ...] = ()  # whole values that change on the way


@dataclass(frozen=True)
class Topology:
    """Variables are called PART.VARIABLE, or keep their own names in a part called ""."""

    name: str
    parts: Mapping[str, type[Component]]
    joins: tuple[tuple[str, str], ...] = ()  # flanges that turn as one; the second may be GROUND
    wires: tuple[Wire, ...] = ()
    line_ends: tuple[str, ...] = ()  # flanges at which a shaft to another FMU may end
    # For a flange whose `shaft` variables stand for a shaft in this FMU: that shaft's flange, which is joined to it.
    shaft_ends: Mapping[str, str] = field(default_factory=dict)
    ramped: tuple[str, ...] = ()  # inputs that change at the rate in the slot `slope.NAME`
    hidden: tuple[str, ...] = ()  # variables and whole flanges that hosts do not see
    left_out: tuple[str, ...] = ()  # parameters that must keep their default, or not take their `optional_item`
    rules: Callable[[Any], Any] | None = None  # gives the `StartRules` for the `Model`; a module's own function

    @property
    def is_one_part(self) -> bool:
        return list(self.parts) == [""]


def prefix_of(part: str) -> str:
    return f"{part}." if part else ""
