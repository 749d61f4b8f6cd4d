"""Keeps a step from passing over a narrow bump in a table, or a pulse in a user's formula.

Error control knows the rates only at the stages, so a long step through calm motion would see nothing of either. A step
that has passed a corner is taken again up to there, and a very short one then crosses it.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from dataclasses import dataclass
from itertools import permutations

from driveline_fmu.compiler.event_search import dip
from driveline_fmu.compiler.trace import Trace, read_in, trace
from driveline_fmu.components import COMPONENTS
from driveline_fmu.modelling.statements import Notice, Values
from driveline_fmu.modelling.table import share_to_bend
from driveline_fmu.symbolic.calculus import Substitution, guards_of, ordered
from driveline_fmu.symbolic.expression import Expression, is_number, symbol
from driveline_fmu.symbolic.ops import Scalar, both, clip, fabs, minimum, where

CLEARANCE = 3e-5  # s before a corner at which a step ends. One of three times that length may cross it
NONE_AHEAD = 1e30
NOISE = 1e-9  # a change of sign that is no larger is rounding
_PLAIN = 12  # operations and operands


def users_corners(traces: Iterable[Trace]) -> list[Scalar]:
    """The comparisons and absolute values in users' parts and formulas, but for those that they inherit.

    With them come the products in an exponent or a divisor, of which a smooth pulse is made.
    """
    found = []
    for traced in (traced for traced in traces if traced.is_users):
        base = traced.component.__mro__[1]
        inherited = ordered(read_in(trace(base, traced.said.prefix))) if base in COMPONENTS.values() else []
        ours = {node.index for node in inherited}
        own = [node for node in ordered(read_in(traced)) if node.index not in ours]
        shaping = ordered(node.operands[-1] for node in own if node.operation in ("exp", "div"))
        found += [node for node in own if node.operation in ("lt", "le", "fabs")]
        found += [node for node in shaping if node.operation in ("mul", "pow") and node.index not in ours]
    return found


def plain_limits(notices: Iterable[Notice]) -> list[Scalar]:
    """The conditions that are little more than a bound on a state, and so cost next to nothing to follow."""
    return [
        notice.when
        for notice in notices
        if notice.when.operation in ("lt", "le") and len(ordered([notice.when])) <= _PLAIN
    ]


def _turning(node: Expression, varying: Set[int]) -> Scalar:
    """What is zero at its corner, or None."""
    moves = [not is_number(x) and x.index in varying for x in node.operands]
    if node.operation in ("lt", "le"):
        return node.operands[0] - node.operands[1]
    return node.operands[0] if node.operation in ("fabs", "pow") or (node.operation == "mul" and all(moves)) else None


@dataclass(frozen=True)
class _Corner:
    signal: Scalar  # which changes its sign there

    def share(self, halfway: Substitution, at_end: Substitution) -> Scalar:
        """Of the step, at which it lies; or 1."""
        side = where(self.signal < 0, -1.0, 1.0)
        first, middle, last = (side * x for x in (self.signal, halfway(self.signal), at_end(self.signal)))
        found = where(last < 0, first / (first - last), dip(first, middle, last))
        return where(first > 0, where(fabs(first - last) + fabs(first - middle) > NOISE, found, 1.0), 1.0)


@dataclass(frozen=True)
class _Axis:
    """Of a table."""

    search: Expression
    line: Scalar  # of a map: the search along its other axis

    def share(self, halfway: Substitution, at_end: Substitution) -> Scalar:
        cells, first, count, x = self.search.operands
        return share_to_bend(cells, first, count, self.line, x, at_end(x))


class NarrowFeatures:
    def __init__(self, moving: Values, integrated: Sequence[Scalar], corners: Sequence[Scalar]) -> None:
        """`moving` has the solved states' rates and what events hang on, and `integrated` the other rates.

        Only tables count in those, since a user's own integrals are among the solved states.
        """
        roots = [*moving.values(), *integrated]
        nodes = ordered(roots)
        varying = _downstream(nodes, lambda node: bool(node.name) and node.name in moving)
        wanted = {x.index for x in corners if not is_number(x)} & {x.index for x in ordered(moving.values())} & varying
        signals = [(node.index, _turning(node, varying)) for node in nodes if node.index in wanted]
        found: list[tuple[int, _Corner | _Axis]] = [(at, _Corner(x)) for at, x in signals if x is not None]
        # A table that repeats with an angle has a step limit of its own.
        passable = varying - _downstream(nodes, lambda node: node.operation == "floor" and node.index in varying)
        found += [(axis.search.index, axis) for axis in _table_axes(nodes) if axis.search.index in passable]
        guards = guards_of(roots, nodes) if found else {}

        def branches(index: int) -> list[tuple[Scalar, bool]]:
            """Those that a node lies in, innermost first. Outside them it may have no value."""
            own = [(test, holds) for (_, holds), test in guards[index].items()]
            return sorted(own, key=lambda each: -len(guards[each[0].index]))

        self._features = [(feature, branches(index)) for index, feature in found]

        self.starts = {"solver.to_corner": NONE_AHEAD} if found else {}

    def limited(self, h: Scalar) -> Scalar:
        ahead = symbol("solver.to_corner")
        return minimum(h, where(ahead > 2 * CLEARANCE, ahead - CLEARANCE, 3 * CLEARANCE)) if self._features else h

    def first_passed(self, length: Scalar, middles: Values, ends: Values) -> Scalar:
        """The share of a step of this `length`, through these states, at which it passes a corner; or 1."""
        halfway, at_end, first = Substitution(middles), Substitution(ends), 1.0
        for feature, branches in self._features:
            share = feature.share(halfway, at_end)
            for test, holds in branches:
                for then in (test, halfway(test), at_end(test)):
                    share = where(then, share, 1.0) if holds else where(then, 1.0, share)
            first = minimum(first, share)
        return where(length > 3 * CLEARANCE, first, 1.0)

    def remembered(self, length: Scalar, passed: Scalar, kept: Scalar) -> Values:
        """After an attempt of this `length`, with what `first_passed` gave for it."""
        ahead = symbol("solver.to_corner")
        # The place is a guess by a straight line, which would creep toward a jump or along a plateau.
        found = length * clip(passed, 0.1, where(ahead < NONE_AHEAD, 0.9, 1.0))
        left = where(kept, where(both(ahead > length, ahead < NONE_AHEAD), ahead - length, NONE_AHEAD), ahead)
        return {"solver.to_corner": where(passed < 1, found, left)} if self._features else {}


def _downstream(nodes: Iterable[Expression], is_source: Callable[[Expression], bool]) -> set[int]:
    found = set[int]()
    for node in nodes:
        if is_source(node) or any(not is_number(x) and x.index in found for x in node.operands):
            found.add(node.index)
    return found


def _table_axes(nodes: Iterable[Expression]) -> list[_Axis]:
    """The place of a map's value is made of the searches along both."""
    pairs, alone = dict[tuple[int, ...], _Axis](), dict[int, Expression]()
    for node in (node for node in nodes if node.operation == "cell"):
        searches = {search.index: search for search in _searches(node.operands[1])}
        pairs |= {(one, other): _Axis(searches[one], searches[other]) for one, other in permutations(searches, 2)}
        alone |= searches
    paired = {one for one, _ in pairs}
    return [*pairs.values(), *(_Axis(search, 0.0) for index, search in alone.items() if index not in paired)]


def _searches(place: Scalar) -> Iterator[Expression]:
    if not is_number(place) and place.operation == "seek":
        yield place
    elif not is_number(place) and place.operation in ("add", "mul"):
        yield from (found for operand in place.operands for found in _searches(operand))
