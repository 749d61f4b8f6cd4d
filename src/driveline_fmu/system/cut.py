"""A system cut into FMUs at its shafts: a part to each, unless parts are joined rigidly or listed in a group."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from driveline_fmu.compiler.library import Source, program_of
from driveline_fmu.compiler.topology import GROUND, Topology
from driveline_fmu.compiler.variables import variables_of
from driveline_fmu.modelling.declaration import Variable
from driveline_fmu.system.formulas import formula_ties
from driveline_fmu.system.layout import Layout
from driveline_fmu.system.part_types import can_be_a_line


@dataclass(frozen=True)
class Piece:
    """One FMU of a package. That of a single part has the part's short names, and any other the full ones."""

    name: str
    parts: tuple[str, ...]
    source: Source

    @property
    def is_group(self) -> bool:
        return isinstance(self.source, Topology)

    @cached_property
    def variables(self) -> dict[str, Variable]:
        return program_of(self.source).variables

    def values(self, values: Mapping[str, float]) -> dict[str, float]:
        """Those of the system's `values` that its FMU takes."""
        prefix = "" if self.is_group else f"{self.name}."
        own = {name.removeprefix(prefix): value for name, value in values.items() if name.startswith(prefix)}
        taken = (name for name in own if name in self.variables and self.variables[name].causality != "local")
        return {name: float(own[name]) + 0.0 for name in taken}

    def baked(self, values: Mapping[str, float]) -> dict[str, float]:
        """As `values`, with its tables, and what tells the FMU that a host has changed a shaft at a flange."""
        own, prefix = self.values(values), "" if self.is_group else f"{self.name}."
        own |= {name: values[prefix + name] for name in program_of(self.source).tables if prefix + name in values}
        return own | {
            name: own[name[6:]]
            for name in program_of(self.source).settings
            if name[6:] in own and name.startswith("built.")
        }


class Cut:
    def __init__(self, layout: Layout, more_ties: Sequence[Sequence[str]] = ()) -> None:
        """The parts in each of `more_ties` share an FMU too."""
        self.layout, self.pieces = layout, dict[str, Piece]()
        together = {part: [part] for part in layout.parts}
        sensed = {layout.split(source)[0] for source in layout.signals.values()}  # a line has no outputs to wire
        uncut = [ends for s, ends in layout.shafts.items() if s in sensed or not can_be_a_line(layout.declared[s])]
        joins = [*layout.joins, *uncut]
        ties = [[layout.split(flange)[0] for flange in join if flange != GROUND] for join in joins]
        for tie in (*ties, *layout.groups.values(), *formula_ties(layout), *more_ties):
            merged = list(dict.fromkeys(member for part in tie for member in together[part]))
            together |= dict.fromkeys(merged, merged)
        order = {part: number for number, part in enumerate(layout.parts)}
        links = (*layout.joins, *layout.shafts.values(), *layout.signals.items())
        owners = [{layout.split(end)[0] for end in link if end != GROUND} for link in links]
        looped = {part for parts in owners if len(parts) == 1 for part in parts}  # a link to itself or ground
        for part, kind in layout.parts.items():
            members = sorted(together[part], key=order.__getitem__)
            if members[0] == part:
                name = next((group for group, parts in layout.groups.items() if set(parts) & set(members)), "")
                name = name or re.sub(r"\W", "_", "_".join(members[:3]))
                name = part if members == [part] and part in layout.supplied else name
                while name != part and (name in self.pieces or name in layout.declared) and name not in layout.groups:
                    name += "_"
                alone = members == [name] and part not in looped
                self.pieces[name] = Piece(name, tuple(members), kind if alone else layout.topology(name, members))

        # For each variable in a group's FMU: its name under the master.
        self.places = {
            variable: f"{piece.name}.{variable}"
            for piece in self.pieces.values()
            if isinstance(piece.source, Topology)
            for variable in variables_of(piece.source)
            if "." in variable
        }
        self.piece_of = {part: piece for piece in self.pieces.values() for part in piece.parts}

    @cached_property
    def lines(self) -> list[str]:
        """The shafts that lie between two FMUs."""
        return [shaft for shaft in self.layout.shafts if f"{shaft}.stiffness" not in self.places]

    def placed(self, name: str) -> str:
        return self.places.get(name, name)

    def is_inside(self, source: str, target: str) -> bool:
        """Whether a wire begins and ends in one group's FMU."""
        one, other = (self.piece_of.get(self._owner(name)) for name in (source, target))
        return one is other and one is not None and one.is_group

    def _owner(self, name: str) -> str:
        part = self.layout.split(name)[0]
        return (
            self.layout.split(next(self.layout.ends_of(part))[0])[0]
            if part in self.layout.between and name in self.places
            else part
        )
