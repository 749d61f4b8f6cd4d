"""How a variable is declared. Everything else about it is derived from this one statement."""

import math
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any, Literal, NamedTuple, TypedDict, Unpack

from driveline_fmu.errors import suggest
from driveline_fmu.modelling.si_units import checked
from driveline_fmu.symbolic.expression import Expression

Causality = Literal["parameter", "input", "output", "local", "internal"]
Type = Literal["Real", "Integer", "Boolean", "Enumeration"]

ANY_SIZE = (0.0, math.inf)
_USUAL = {
    "rad": (0, math.pi),
    "rad/s": (0, 2500),
    "s": (0, 2),
    "m": (0, 0.5),
    "m/s": (0, 90),
    "kg.m2": (0, 10),
    "N.m": (0, 3e4),
    "N.m/rad": (300, 1e8),
    "N.m.s/rad": (0, 2000),
    "N/m": (1e5, 1e11),
    "W": (1e3, 2e6),
}


class Options(TypedDict, total=False):
    above: float
    at_least: float
    below: float
    at_most: float
    nonzero: bool
    only: tuple[str, ...]
    tunable: bool
    discrete: bool
    wired: bool
    keeps_initial: bool
    is_target: bool
    display: str
    nominal: float
    usual: tuple[float, float]
    zero_at_zero: bool
    per_gear: bool
    optional: bool
    optional_item: str


class Axis(NamedTuple):
    name: str
    unit: str


@dataclass(frozen=True)
class Variable:
    causality: Causality
    type: Type
    unit: str
    default: float
    description: str
    items: tuple[str, ...] = ()  # of an enumeration, numbered from 1
    above: float | None = None
    at_least: float | None = None
    below: float | None = None
    at_most: float | None = None
    nonzero: bool = False
    only: tuple[str, ...] = ()  # the items of `kind` that use it; the others ignore it, bounds and all
    tunable: bool = False
    discrete: bool = False
    wired: bool = False  # an output worked out at every step; the others wait until they are read
    keeps_initial: bool = False  # in a package, a 0 at the first step is ignored: some masters start every input so
    is_target: bool = False  # an input that is reached by the end of a step, so a table gives its value there
    display: str = ""
    nominal: float = 0.0  # a typical size, where the unit's usual one would mislead a host's solver
    usual: tuple[float, float] | None = None  # the least and greatest size in a car, where its unit's would not do
    axes: tuple[Axis, ...] = ()  # of a table
    cells: tuple[float, ...] = ()  # a table's default, laid out as modelling/table.py says
    zero_at_zero: bool = False  # a table's row or column of zeros at an axis's 0 is dropped, as an efficiency's at rest
    per_gear: bool = False  # its list, or else its upper bound, grows in a system with more gears than it declares
    optional: bool = False  # a system that gives this parameter no value is compiled without it, and so runs faster
    optional_item: str = ""  # likewise for an item that a system does not choose
    name: str = ""

    @property
    def reference(self) -> int:
        return value_reference(self.name)

    @property
    def limits(self) -> tuple[float, float]:
        """The least and the greatest float allowed."""
        largest = math.nextafter(math.inf, 0)
        low = math.nextafter(self.above, math.inf) if self.above is not None else self.at_least
        high = math.nextafter(self.below, -math.inf) if self.below is not None else self.at_most
        return -largest if low is None else low, largest if high is None else high

    @cached_property
    def usual_range(self) -> tuple[float, float]:
        """A car's value of another size, but for 0, gets a warning: its unit has probably been left out."""
        is_share = self.unit == "1" and (self.at_most == 1 or self.below == 1) and self.limits[0] >= 0
        return self.usual or ((0, 1) if is_share else _USUAL.get(self.unit, ANY_SIZE))

    @property
    def allowed(self) -> str:
        """What the bounds allow, in words that follow "it must be"."""
        if self.items:
            return "one of " + ", ".join(f"{item} ({number})" for number, item in enumerate(self.items, 1))
        if self.type == "Boolean":
            return "true or false"
        bounds = {"above": self.above, "at least": self.at_least, "below": self.below, "at most": self.at_most}
        terms = [f"{word} {self._spelt(bound)}" for word, bound in bounds.items() if bound is not None]
        return " and ".join(terms + ["other than 0"] * self.nonzero) or "a finite number"

    @property
    def complaint(self) -> str:
        """The message for a value out of bounds, which goes in place of `{}`."""
        unit = f" {self.unit}" if self.unit not in ("", "1") else ""
        bounded_angle = self.unit == "rad" and (self.below or self.at_most)
        return f"{self.name} = {{}}{unit}: it must be {self.allowed}." + " Angles are in radians." * bool(bounded_angle)

    def _spelt(self, bound: float) -> str:
        if self.unit == "rad" and bound:
            return f"{bound:.6g} rad ({math.degrees(bound):.6g} deg)"
        return f"{bound:.6g}" + (f" {self.unit}" if bound and self.unit not in ("", "1") else "")


def value_reference(name: str) -> int:
    """A hash of the name, so that adding a variable never renumbers another."""
    return zlib.crc32(name.encode()) & 0x3FFFFFFF


# Each returns Any because, inside `equations`, the attribute holds the variable's value.


def parameter(unit: str, default: float, description: str, **options: Unpack[Options]) -> Any:
    return Variable("parameter", "Real", checked(unit), float(default), description, **options)


def count(default: int, description: str, **options: Unpack[Options]) -> Any:
    return Variable("parameter", "Integer", "", default, description, **options)


def flag(default: bool, description: str, **options: Unpack[Options]) -> Any:
    return Variable("parameter", "Boolean", "", default, description, **options)


def choice(*items: str, description: str, **options: Unpack[Options]) -> Any:
    """The first item is the default."""
    declared = Variable("parameter", "Enumeration", "", 1, description, items, **options)
    return replace(declared, at_least=1, at_most=len(items))


def signal(unit: str, description: str, default: float = 0.0, **options: Unpack[Options]) -> Any:
    """An input. Its `unit` is "Integer" for a whole number."""
    return _typed("input", unit, default, description, options)


def output(unit: str, description: str, **options: Unpack[Options]) -> Any:
    """Assigned in `equations`, or made a state there. Its `unit` may be "Integer" or "Boolean"."""
    return _typed("output", unit, 0, description, options)


def state(unit: str, description: str, **options: Unpack[Options]) -> Any:
    """A continuous state that hosts can read but not connect."""
    return Variable("local", "Real", checked(unit), 0, description, **options)


def internal(description: str) -> Any:
    """A value that hosts do not see, such as a mode. It is part of a saved state."""
    return Variable("internal", "Real", "1", 0, description)


def _typed(causality: Causality, unit: str, default: float, description: str, options: Options) -> Variable:
    if unit in ("Integer", "Boolean"):
        kind: Type = "Integer" if unit == "Integer" else "Boolean"
        return replace(Variable(causality, kind, "", int(default), description, **options), discrete=True)
    return Variable(causality, "Real", checked(unit), float(default), description, **options)


class Group:
    """Variables, groups and lists of either. Their names are their paths, such as `rod[1].inertia`."""

    def __init__(self, **members: Any) -> None:
        vars(self).update(members)

    def __setattr__(self, name: str, value: Any) -> None:
        """While the equations are read, `_assignable` keeps a misspelt output from passing unnoticed."""
        allowed = vars(self).get("_assignable")
        if allowed is not None and name not in allowed and not name.startswith("_"):
            hint = suggest(name, allowed)
            if not hint.startswith("Did you mean"):
                hint = "Declare it with output, or leave 'self.' out for a value that is only a step on the way"
            if name in ("torque", "force", "speed", "angle", "position") and hasattr(self, "freedom"):
                hint = "A part acts on its flanges with add_torque, add_gear and the like"
            raise AttributeError(f"'{name}' is no output of this part, so it cannot be assigned. {hint}".strip())
        vars(self)[name] = number_or_formula(value) if allowed and name in allowed else value

    def members(self) -> dict[str, Any]:
        spaces = [*map(vars, reversed(type(self).__mro__)), vars(self)]
        found = {name: member for space in spaces for name, member in space.items()}
        return {name: member for name, member in found.items() if _is_declaration(member)}


def number_or_formula(value: Any) -> Any:
    if not isinstance(value, Expression | Real):
        members = getattr(value, "_fields", ())
        raise TypeError(
            f"a {type(value).__name__} is neither a number nor a formula"
            + f". Take one of its members: {', '.join(members)}" * bool(members)
        )
    return value


def group(**members: Any) -> Any:
    return Group(**members)


def _is_declaration(member: object) -> bool:
    first = member[0] if isinstance(member, list) and member else member
    return isinstance(first, Variable | Group)


def children(member: Any, path: str) -> Iterator[tuple[str | int, str, Any]]:
    """The key, path and declaration of each direct member of a group or list."""
    if isinstance(member, list):
        yield from ((index, f"{path}[{index + 1}]", item) for index, item in enumerate(member))
    else:
        yield from ((name, f"{path}.{name}".lstrip("."), item) for name, item in member.members().items())


def walk(member: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """Every declaration under `member`, groups included, with its full name."""
    for _, name, child in children(member, path):
        yield name, child
        if not isinstance(child, Variable):
            yield from walk(child, name)
