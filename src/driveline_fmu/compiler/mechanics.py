"""The equations of motion: accelerations, and the torques in gears and in contacts that hold.

With `M` the inertias and `Q` the torques along the coordinates, and `G` the contacts' rows, `M a + G' t = Q`. A contact
that holds adds `G a = 0`, and one that slides gives its `t`. The matrix changes only with the contacts' modes,
unless factors vary. Then each speed has a drift, which is its rate while `a` is 0: a body's is a torque in `Q`, and
`G a` must make up for a holding contact's.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property

from driveline_fmu.compiler.kinematics import Kinematics
from driveline_fmu.compiler.topology import GROUND
from driveline_fmu.compiler.trace import Trace, place_of
from driveline_fmu.errors import InputError
from driveline_fmu.modelling.statements import Contact, Notice, Values
from driveline_fmu.symbolic.calculus import gradients, names_in
from driveline_fmu.symbolic.expression import is_number, symbol
from driveline_fmu.symbolic.ops import TINY, Scalar, both, either, fabs, maximum, minimum, negate, sqrt, where
from driveline_fmu.symbolic.sparse import Factors, Matrix, add_square, add_to, dot

HOLDING, FREE, LOCKED = 0, 2, 3  # a contact's modes, beside sliding's 1 and -1
STIFFENING = 1e3  # times a group's inertia, across a locked contact, so that a delay's inertia can come off both sides
AS_RIGID = 1e6  # the same, where only the inertia of the whole is wanted
REDUNDANT = 1e-10  # a holding contact whose pivot is this small holds nothing that others do not
WEDGED = 1e-9  # the least pivot of a sliding contact, whose load would otherwise feed itself without limit
MOST_COMPENSATION = 0.75  # below a quarter of its own inertia, a train rings against the impedance of its shafts


@dataclass
class Constraint:
    """A contact or a prescribed motion, along the coordinates."""

    name: str
    row: Values
    held: Scalar
    locked: Scalar
    group: str = ""
    mobility: Scalar = 0.0  # roughly, the acceleration along it per unit of torque
    redundant: Scalar = False
    has_dead_centres: bool = False  # at which its row is zero, whatever moves

    @property
    def torque(self) -> Scalar:
        return symbol(f"{self.name}:torque")

    @property
    def coordinate(self) -> str | None:
        """The one that it acts on, if there is only one."""
        return next(iter(self.row)) if len(self.row) == 1 and not self.has_dead_centres else None


def share_of(contact: Contact, way: Scalar, side: Scalar) -> Scalar:
    forward, backward = (where(side > 0, *pair) for pair in (contact.shares[:2], contact.shares[2:]))
    return where(way > 0, forward, backward)


class Mechanics:
    def __init__(self, traces: Mapping[str, Trace], kinematics: Kinematics, loads: Values, delays: Values) -> None:
        """By flange: `loads` are the torques from outside, and `delays` the inertia that a shaft's delay adds."""
        self.kinematics, self.coordinates = kinematics, kinematics.coordinates
        self.inertias: Matrix = {name: {} for name in (*self.coordinates, *kinematics.plays)}
        self.torques: Values = {}
        self.contacts: dict[str, Contact] = {}
        self.constraints: dict[str, Constraint] = {}
        self.accelerations: Values = {}  # of the prescribed motions
        self._plays: dict[str, Values] = {}  # each constraint's row, with the gears' plays
        self._load_rows: dict[str, Values] = {}
        for traced in traces.values():
            self._take_in(traced)
        for one, other in kinematics.loops:
            slip = symbol(f"{one}.speed") - (0.0 if other == GROUND else symbol(f"{other}.speed"))
            self._add_contact(f"{one}={other}", Contact(slip, rigid=True), None)
            self._drop_rounding(f"{one}={other}", kinematics.row(symbol(f"{one}.speed")))
        for flange, load in loads.items():
            add_to(self.torques, kinematics.basis[f"{flange}.speed"], load)

        self.groups = self._grouped()
        self._stiffening = self._stiffenings(where(sum(delays.values()) > 0, STIFFENING, 1.0))
        self.excess = self._compensate(delays)
        self.factors = self._factorised()

    def _take_in(self, traced: Trace) -> None:
        said, kinematics = traced.said, self.kinematics
        for inertia, speed in said.bodies.values():
            along = kinematics.row(speed, traced)  # a play never accelerates, so it has a row but no column
            with_plays = kinematics.row(speed, plays=True)
            for name, factor in with_plays.items():
                add_to(self.inertias[name], along, inertia * factor)
            add_to(self.torques, with_plays, -inertia * kinematics.variation.drift(along))
        for torque, speed in said.torques.values():
            add_to(self.torques, kinematics.row(speed, traced, plays=True), torque)
        for name, motion in said.motions.items():
            self._add_constraint(name, motion.speed, motion.when, motion.when, traced)
            self.accelerations[name] = motion.acceleration
        carried = [*said.gears, *(f"{name}:torque" for name in said.contacts)]
        for name, contact in said.contacts.items():
            self._add_contact(name, contact, traced)
            (self._load_rows[name],) = gradients([contact.load], carried)
            if names_in(*self._load_rows[name].values()) & set(carried) or not (
                self._load_rows[name] or is_number(contact.load)
            ):
                raise InputError(
                    f"{place_of(traced.component)}: a friction can grow only with the torque that add_gear or"
                    " add_friction gave. Put any other load into its limit."
                )

    def _drop_rounding(self, loop: str, side: Values) -> None:
        """Ratios that agree around a loop but for their last digits must not lock it."""
        row = self.constraints[loop].row
        for name in (name for name in side if name in row):
            row[name] = self._plays[loop][name] = where(fabs(row[name]) <= 1e-9 * fabs(side[name]), 0.0, row[name])

    def _add_contact(self, name: str, contact: Contact, traced: Trace | None) -> None:
        mode = symbol(f"{name}:mode")
        self.contacts[name] = contact
        self._add_constraint(name, contact.slip, either(mode == HOLDING, mode == LOCKED), False, traced)
        if not (is_number(contact.rigid, 0) and is_number(contact.latches, 0)):
            self.constraints[name].locked = mode == LOCKED

    def _add_constraint(self, name: str, speed: Scalar, held: Scalar, locked: Scalar, traced: Trace | None) -> None:
        self._plays[name] = self.kinematics.row(speed, traced, plays=True)
        row, has_dead_centres = self.kinematics.row(speed), self.kinematics.has_dead_centres(speed)
        self.constraints[name] = Constraint(name, row, held, locked, has_dead_centres=has_dead_centres)

    def _grouped(self) -> dict[str, list[str]]:
        """The coordinates that inertias and contacts tie together, by the first of each group."""
        links = {name: [c for c in self.inertias[name] if c in self.kinematics.wanted] for name in self.coordinates}
        for constraint in self.constraints.values():
            tied = [*constraint.row, *self._loaded_by(constraint.name)]
            for name in tied:
                links[name] += tied
        groups: dict[str, list[str]] = {}
        self.group_of: dict[str, str] = {}
        for first in self.coordinates:
            pending = [first]
            while pending:
                name = pending.pop()
                if name not in self.group_of:
                    self.group_of[name] = first
                    groups.setdefault(first, []).append(name)
                    pending += links[name]
        for constraint in self.constraints.values():
            constraint.group = self.group_of.get(next(iter(constraint.row), ""), "")
        return groups

    def _loaded_by(self, name: str) -> list[str]:
        rows = [
            self.inertias.get(load) or self._plays.get(load.removesuffix(":torque"), {})
            for load in self._load_rows.get(name, ())
        ]
        return [c for row in rows for c in row if c in self.kinematics.wanted]

    def _stiffenings(self, factor: Scalar) -> Values:
        """Inertia across what is locked changes no motion, and lets a side have none of its own."""
        return {name: where(self.constraints[name].locked, factor * size, 0.0) for name, size in self._across.items()}

    @cached_property
    def _across(self) -> Values:
        """The inertia of each constraint's group, as a weight for its row."""
        sizes = {first: sum(self.inertias[c].get(c, 0.0) for c in group) for first, group in self.groups.items()}
        return {
            name: where(sizes[c.group] > 0, sizes[c.group], 1.0) / maximum(dot(c.row, c.row), TINY)
            for name, c in self.constraints.items()
            if c.row
        }

    def _own(self, *, stiffened: bool) -> Matrix:
        matrix = {name: dict(self.inertias[name]) for name in self.coordinates}
        for name, weight in self._stiffening.items() if stiffened else ():
            add_square(matrix, self.constraints[name].row, weight)
        return matrix

    def _compensate(self, delays: Values) -> Values:
        """Take the delays' inertia off, as far as every direction of motion keeps some. Gives what is left at each."""
        self._loose = Factors(self._own(stiffened=False), _inverse_inertia)
        self._unheld = factors = Factors(self._own(stiffened=True), _inverse_inertia)
        rows = {flange: self.kinematics.row(symbol(f"{flange}.speed")) for flange in delays}
        mobility = {flange: factors.between(row, row) for flange, row in rows.items()}
        excess = {}
        for flange, added in delays.items():
            # Gershgorin's bound on the share that all the delays together take in any direction that moves this flange.
            share = sum(
                delays[other]
                * fabs(factors.between(rows[flange], row))
                * sqrt(mobility[other] / maximum(mobility[flange], TINY))
                if other != flange
                else added * mobility[flange]
                for other, row in rows.items()
            )
            taken = added * minimum(1.0, MOST_COMPENSATION / maximum(share, TINY))
            with_plays = self.kinematics.basis[f"{flange}.speed"]
            add_square(self.inertias, with_plays, -taken)
            add_to(self.torques, with_plays, taken * self.kinematics.variation.drift(rows[flange]))
            excess[flange] = added - taken
        return excess

    def inertia_along(self, speed: Scalar) -> Scalar:
        """In terms of parameters alone, unless factors vary."""
        row = self.kinematics.row(speed)
        return 1 / maximum(self._loose.between(row, row), TINY)

    def inertias_at(self, flanges: Collection[str], parameters: set[str]) -> Values:
        """Unlike `inertia_along`, with the contacts that `parameters` alone make rigid, such as a rolling wheel's."""
        matrix = self._own(stiffened=False)
        for name, weight in self._across.items():
            if name in self.contacts and names_in(rigid := self.contacts[name].rigid) <= parameters:
                add_square(matrix, self.constraints[name].row, where(rigid, AS_RIGID * weight, 0.0))
        factors = Factors(matrix, _inverse_inertia)
        rows = {flange: self.kinematics.row(symbol(f"{flange}.speed")) for flange in flanges}
        return {flange: 1 / maximum(factors.between(row, row), TINY) for flange, row in rows.items()}

    def mobility_along(self, row: Values) -> Scalar:
        """The acceleration per unit of torque, with no friction holding."""
        return self._unheld.between(row, row)

    def _factorised(self) -> Factors:
        matrix, after = self._own(stiffened=True), dict[str, list[str]]()
        diagonal = {name: maximum(matrix[name].get(name, 0.0), TINY) for name in self.coordinates}
        self._diagonal = diagonal
        matrix = {name: {c: v for c, v in row.items() if c in diagonal} for name, row in matrix.items()}
        for play in self.kinematics.plays:
            matrix[play] = {c: v for c, v in self.inertias[play].items() if c in diagonal} | {play: 1.0}
        driven = [c for name, c in self.constraints.items() if name in self.accelerations]
        for name, constraint in self.constraints.items():
            unknown, held = f"{name}:torque", constraint.held
            for coordinate, factor in self._plays[name].items():
                matrix[coordinate][unknown] = factor
            row = {coordinate: where(held, -factor, 0.0) for coordinate, factor in constraint.row.items()}
            row[unknown] = where(held, 0.0, 1.0)
            after[unknown] = list(constraint.row)
            if name in self.contacts:
                after[unknown] += [f"{other.name}:torque" for other in driven if other.group == constraint.group]
            if loads := self._load_rows.get(name):
                way, side = _way(name), symbol(f"{name}:side")
                add_to(row, loads, -way * side * share_of(self.contacts[name], way, side))
                after[unknown] += [*self.groups.get(constraint.group, ()), *(load for load in loads if load != unknown)]
            matrix[unknown] = row
            constraint.mobility = sum((f * f / diagonal[c] for c, f in constraint.row.items()), 0.0)

        def inverse(unknown: str, pivot: Scalar) -> Scalar:
            constraint = self.constraints.get(unknown.removesuffix(":torque")) if unknown in after else None
            if constraint is None:
                return _inverse_inertia(unknown, pivot)
            constraint.redundant = both(constraint.held, fabs(pivot) <= REDUNDANT * constraint.mobility)
            pivot = where(constraint.held, pivot, maximum(pivot, WEDGED))
            return where(constraint.redundant, 0.0, 1 / where(constraint.redundant, 1.0, pivot))

        return Factors(matrix, inverse, after)

    def solve(self, torques: Values, sliding: Values, asked: Values) -> Values:
        """With the torques of `sliding` contacts, and the changes `asked` of what is held. For impacts too."""
        right = dict(torques)
        for name, constraint in self.constraints.items():
            right[f"{name}:torque"] = where(constraint.held, -asked.get(name, 0.0), sliding.get(name, 0.0))
            add_to(right, constraint.row, self._stiffening.get(name, 0.0) * asked.get(name, 0.0))
        found = self.factors.solve(right)
        for name, constraint in self.constraints.items():
            if only := constraint.coordinate:  # to the last bit, so that a held slip stays exactly zero
                exact = asked.get(name, 0.0) / constraint.row[only]
                found[only] = where(both(constraint.held, negate(constraint.redundant)), exact, found[only])
        return found

    @cached_property
    def definitions(self) -> Values:
        """Of the accelerations, and of the torques in gears, contacts and motions."""
        sliding = {name: _way(name) * contact.limit for name, contact in self.contacts.items()}
        drift = self.kinematics.variation.drift
        asked = {name: self.accelerations.get(name, 0.0) - drift(c.row) for name, c in self.constraints.items()}
        found = self.solve(self.torques, sliding, asked)
        return {f"{name}:rate" if name in self.group_of else name: value for name, value in found.items()}

    def notices(self) -> list[Notice]:
        text = "there is a motion of {} that moves no inertia. Give one of those parts an inertia or a mass above 0."
        return [
            Notice(self._unheld.pivots[name] <= maximum(1e-14 * size, TINY), True, text.format(self._movers(name)))
            for name, size in self._diagonal.items()
        ]

    def _movers(self, coordinate: str) -> str:
        moved = self.kinematics.moved_by(coordinate)
        names = [name.removesuffix(".speed") for name in moved if name.endswith(".speed")] or moved
        names = [name for name in names if not any(other.startswith(f"{name}.") for other in names)]
        return ", ".join(names[:6]) + " and others" * (len(names) > 6)


def _way(contact: str) -> Scalar:
    mode = symbol(f"{contact}:mode")
    return where(fabs(mode) == 1, mode, 0.0)


def _inverse_inertia(name: str, pivot: Scalar) -> Scalar:
    return 1 / maximum(pivot, TINY)
