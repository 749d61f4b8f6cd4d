"""A system's parts, and how they are joined."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

from driveline_fmu.compiler.inner_shafts import QUANTITIES, sign_at
from driveline_fmu.compiler.topology import GROUND, Topology, Wire
from driveline_fmu.compiler.trace import flanges_of
from driveline_fmu.compiler.transcript import transcript_of
from driveline_fmu.components import COMPONENTS
from driveline_fmu.components.rotating.shaft import Shaft, ShaftStub
from driveline_fmu.components.translating.spring import LooseSpring, Spring, SpringStub
from driveline_fmu.fmi.export.fmi_units import display_unit, shown_as
from driveline_fmu.modelling.component import Component
from driveline_fmu.modelling.declaration import Variable
from driveline_fmu.modelling.freedom import ROTATION, Freedom
from driveline_fmu.modelling.line_end import LINE, variables_with_ends
from driveline_fmu.system.part_types import table_of

Ends = tuple[str, str]
_NOT_OF_A_SHAFT = ("a", "b", "excess_inertia", "tolerated_inertia", "energy.supplied")  # its users see none of these


@dataclass(frozen=True)
class Layout:
    """All names are PART.VARIABLE. Shafts that share a table in a file are called NAME[1], NAME[2] and so on."""

    declared: Mapping[str, type[Component]] = field(default_factory=dict)
    between: Mapping[str, Ends] = field(default_factory=dict)  # the flanges of each shaft; either may be GROUND
    rigid: tuple[tuple[str, ...], ...] = ()
    signals: Mapping[str, str] = field(default_factory=dict)  # the output that drives each input
    groups: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    supplied: tuple[str, ...] = ()  # the parts that are suppliers' FMUs

    @cached_property
    def _with_stubs(self) -> tuple[dict[str, Ends], dict[str, str]]:
        shafts, stubs, taken = {}, {}, set[str]()
        for shaft, flanges in self.between.items():
            ends = list(flanges)
            for side, flange in enumerate(flanges):
                # A supplier's FMU cannot hold a shaft itself, so one to the ground needs an FMU at that end.
                if flanges[1 - side].rpartition(".")[0] in self.supplied if flange == GROUND else flange in taken:
                    stub = re.sub(r"\W+", "_", f"{shaft}_{'ab'[side]}")
                    stubs[stub], ends[side] = flange, f"{stub}.a"
                taken.add(flange)
            shafts[shaft] = ends[0], ends[1]
        return shafts, stubs

    @property
    def shafts(self) -> dict[str, Ends]:
        """As `between`, but each end has a flange to itself, whose `shaft` variables are that shaft's."""
        return self._with_stubs[0]

    @cached_property
    def parts(self) -> dict[str, type[Component]]:
        """All but the shafts."""
        own = {name: component for name, component in self.declared.items() if name not in self.between}
        springs = {end for shaft, ends in self.shafts.items() if self.freedom(shaft) is not ROTATION for end in ends}
        return own | {stub: SpringStub if f"{stub}.a" in springs else ShaftStub for stub in self._with_stubs[1]}

    @cached_property
    def joins(self) -> list[Ends]:
        pairs = [pair for flanges in self.rigid for pair in pairwise(sorted(flanges, key=GROUND.__eq__))]
        return pairs + [(f"{stub}.a", flange) for stub, flange in self._with_stubs[1].items()]

    def split(self, name: str) -> tuple[str, str]:
        """The part or shaft that `name` belongs to, or "", and the rest of it. A part's name may hold dots."""
        end = len(name)
        while (end := name.rfind(".", 0, end)) >= 0:
            if name[:end] in self.declared or name[:end] in self.parts:
                return name[:end], name[end + 1 :]
        return "", name

    def freedom(self, name: str) -> Freedom:
        """Of a flange or a shaft."""
        part, flange = (name, "a") if name in self.between else self.split(name)
        return flanges_of(self.declared.get(part) or self.parts[part])[flange]

    def named(self, owner: str, short: str) -> str:
        """The full name of the flange's or shaft's variable that in rotation is called `short`."""
        return self.freedom(owner).named(owner, short)

    def typed(self, name: str) -> str:
        """With the part's type in place of its name, such as `Gearbox.gear`."""
        part, short = self.split(name)
        return f"{(self.parts.get(part) or self.declared[part]).__name__}.{short}" if part else name

    def of_type(self, kind: type[Component]) -> list[str]:
        return [name for name, component in self.declared.items() if issubclass(component, kind)]

    def flanges(self, part: str) -> list[str]:
        """Those at which a shaft ends."""
        ends = (self.split(flange) for ends in self.shafts.values() for flange in ends)
        return sorted(flange for owner, flange in ends if owner == part)

    def ends_of(self, shaft: str) -> Iterator[tuple[str, str]]:
        """Each flange at an end of the shaft, and the shaft's own flange there."""
        return ((f, f"{shaft}.{side}") for f, side in zip(self.shafts[shaft], "ab", strict=True) if f != GROUND)

    @cached_property
    def wires(self) -> list[Ends]:
        """From output to input, as if every part were an FMU of its own."""
        lines = [wire for ends in self.shafts.values() if GROUND not in ends for wire in self.line_wires(*ends)]
        return [(source, target) for target, source in self.signals.items()] + lines

    def line_wires(self, one: str, other: str) -> list[Ends]:
        """The connections that make a shaft between two flanges."""
        ways = (one, other), (other, one)
        return [(self.named(a, f"send.{name}"), self.named(b, f"receive.{name}")) for a, b in ways for name in LINE]

    @cached_property
    def variables(self) -> dict[str, Variable]:
        """Of every part, as its loose FMU has them, under their short names."""
        found = {}
        for part, component in (self.parts | dict(self.declared)).items():
            for short, variable in variables_with_ends(component).items():
                hidden = part in self.between and (short in _NOT_OF_A_SHAFT or short.startswith(("a.", "b.")))
                if variable.causality != "internal" and not hidden:
                    found[f"{part}.{short}"] = variable
        return found

    @cached_property
    def settable(self) -> dict[str, Variable]:
        return {name: v for name, v in self.variables.items() if v.causality in ("parameter", "input")}

    @cached_property
    def optional(self) -> dict[str, Variable]:
        """The parameters of our own parts that a system in one piece can be compiled without."""
        found = {name: v for name, v in self.settable.items() if v.optional or v.optional_item}
        return {name: v for name, v in found.items() if not transcript_of(self.declared[self.split(name)[0]])}

    @cached_property
    def aliases(self) -> dict[str, dict[str, float]]:
        """Other names for variables, with a factor for each: a whole array's, and a shaft's at one of its ends."""
        found: dict[str, dict[str, float]] = {}
        for name in self.settable:
            part, short = self.split(name)
            if short.endswith("]"):
                found.setdefault(name.rpartition("[")[0], {})[name] = 1.0
            if part.endswith("]"):
                found.setdefault(f"{part.rpartition('[')[0]}.{short}", {})[name] = 1.0
        found |= {name: {own: sign} for name, (own, sign) in self._ends.items()}
        for spring in self.of_type(LooseSpring):  # as a shaft's is called
            found.setdefault(f"{spring.partition('[')[0]}.backlash", {})[f"{spring}.gap"] = 1.0
        return found

    def at_ends(self, values: Mapping[str, float]) -> dict[str, float]:
        """What the shafts' `values` are at their flanges."""
        return {name: sign * values[own] + 0.0 for name, (own, sign) in self._ends.items() if own in values}

    @cached_property
    def _ends(self) -> dict[str, tuple[str, float]]:
        """For each of a shaft's values at a flange, its own name for that and the factor."""
        return {
            self.named(flange, f"shaft.{quantity}"): (self.named(shaft, quantity), sign_at(end, quantity))
            for shaft in self.shafts
            for flange, end in self.ends_of(shaft)
            for quantity in QUANTITIES
        }

    @cached_property
    def whole(self) -> Topology:
        """For questions about how it is joined."""
        return self.topology("this one")

    def topology(self, name: str, chosen: Collection[str] | None = None, *, lines: bool = True) -> Topology:
        """Of all parts, or of those `chosen` with the shafts among them. With `lines`, other shafts can end at it."""
        parts = {part: kind for part, kind in self.parts.items() if chosen is None or part in chosen}
        shafts = [s for s in self.shafts if all(self.split(f)[0] in parts for f, _ in self.ends_of(s))]

        def inside(variable: str) -> bool:
            owner = self.split(variable)[0]
            return variable == GROUND or owner in parts or owner in own_shafts

        own_shafts = set(shafts)
        joins = [join for join in self.joins if all(map(inside, join))]
        joins += [(f"{s}.{side}", f) for s in shafts for side, f in zip("ab", self.shafts[s], strict=True)]
        cut = [f for s in self.shafts if s not in own_shafts for f, _ in self.ends_of(s) if inside(f)]
        return Topology(
            name=name,
            parts=parts | {shaft: self.declared[shaft] for shaft in shafts},
            joins=tuple(joins),
            wires=tuple(
                Wire(source, target) for target, source in self.signals.items() if inside(source) and inside(target)
            ),
            line_ends=tuple(cut) if lines else (),
            shaft_ends={flange: end for shaft in shafts for flange, end in self.ends_of(shaft)},
            hidden=tuple(f"{shaft}.{short}" for shaft in shafts for short in _NOT_OF_A_SHAFT),
        )

    def tables(self) -> dict[str, Any]:
        """As a system file has it, with no values."""
        found: dict[str, Any] = {"rigid": [list(flanges) for flanges in self.rigid]} if self.rigid else {}
        for part, component in self.declared.items():
            table = found.setdefault(part.partition("[")[0], table_of(component))
            if part.endswith("]"):
                table.setdefault("between", []).append(list(self.between[part]))
            elif part in self.between:
                table["between"] = list(self.between[part])
        groups = {name: list(parts) for name, parts in self.groups.items()}
        return found | {key: table for key, table in (("signals", dict(self.signals)), ("groups", groups)) if table}

    def with_shaft(self, name: str, ends: Ends) -> "Layout":
        kind = Shaft if self.freedom(ends[0]) is ROTATION else Spring
        return replace(self, declared={**self.declared, name: kind}, between={**self.between, name: ends})

    def all_flanges(self) -> list[str]:
        return [f"{part}.{flange}" for part, kind in self.parts.items() for flange in flanges_of(kind)]


def shown_as_in_car(name: str, unit: str) -> tuple[str, float]:
    """A variable that one of our parts has is shown in its display unit, and any other stays in `unit`."""
    declared = (variables_with_ends(component).get(name.partition(".")[2]) for component in COMPONENTS.values())
    return shown_as(unit, next((display_unit(v) for v in declared if v and v.unit == unit), ""))
