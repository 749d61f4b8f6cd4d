"""Which speeds are free once the gears and rigid joins are heeded, and how the others follow from them."""

from collections.abc import Iterable, Mapping

from driveline_fmu.compiler.topology import GROUND
from driveline_fmu.compiler.trace import Trace, place_of
from driveline_fmu.compiler.variation import Variation
from driveline_fmu.errors import InputError
from driveline_fmu.modelling.statements import Notice, Values
from driveline_fmu.symbolic.calculus import Substitution, gradients, names_in
from driveline_fmu.symbolic.expression import is_number, symbol
from driveline_fmu.symbolic.ops import Scalar, fabs
from driveline_fmu.symbolic.sparse import add_to, dot

_STARTED, _SLIP = 1, 4  # beside `BODY` and `COORDINATE`: how much a speed is wanted as a state
# Along a chain of clutches each speed is the sum of all slips before it, and the work grows with the cube of that sum's
# length. So beyond this, a slip gives way to a body's speed.
LONGEST_SUM = 7


class Kinematics:
    """Every speed is a sum of `coordinates`, which are some of the speeds themselves.

    Each gear also gets a play, named after its torque. The work done on that play gives the torque.
    """

    def __init__(self, traces: Mapping[str, Trace], joins: Iterable[tuple[str, str]]) -> None:
        self.variation = Variation(traces.values())
        self.wanted: dict[str, int] = {}
        for traced in traces.values():
            said, ends = traced.said, [f"{flange}.speed" for flange in traced.flanges]
            self.wanted |= said.speeds | {name: _STARTED * (name in said.starts) for name in ends}
            self.wanted |= {c.slip.name: _SLIP for c in said.contacts.values() if getattr(c.slip, "name", "")}
        self.basis: dict[str, Values] = {name: {name: 1.0} for name in self.wanted}
        self._users: dict[str, dict[str, None]] = {name: {name: None} for name in self.wanted}
        self._may_vanish: set[tuple[str, str]] = set()  # entries of the basis that are sums across parts
        self._doubtful: set[str] = set()  # the same, in the join at hand
        self.notices: list[Notice] = []
        self.plays: list[str] = []
        for traced in traces.values():
            for name, speed in traced.said.gears.items():
                self._own_gear(name, speed, traced)
        self.own_coordinates = list(self._users)  # before any join
        self.loops = [join for join in joins if not self._join(*join)]  # joins that close a loop, and stay constraints
        self.coordinates = list(self._users)

    def factors(self, speed: Scalar, traced: Trace | None = None) -> Values:
        """Those of the named speeds in `speed`. With `traced`, it must be a plain sum of them."""
        (factors,) = gradients([speed], self.wanted)
        if traced:
            at_rest = Substitution(dict.fromkeys(factors, 0.0))(speed)
            if not factors or names_in(*factors.values()) & self.wanted.keys() or not is_number(at_rest, 0):
                raise InputError(
                    f"{place_of(traced.component)}: a body, gear, torque or friction must be given a sum of speeds"
                    " with factors, such as a.speed - ratio * b.speed."
                )
        return factors

    def row(self, speed: Scalar, traced: Trace | None = None, *, plays: bool = False) -> Values:
        """The factor of each coordinate in `speed`."""
        row: Values = {}
        for name, factor in self.factors(speed, traced).items():
            add_to(row, self.basis[name], factor)
        return row if plays else {name: factor for name, factor in row.items() if name in self._users}

    def has_dead_centres(self, speed: Scalar) -> bool:
        """Whether a factor in it may pass through zero: a piston's, or the sum of two paths of which one varies."""
        for coordinate, factor in self.row(speed).items() if self.variation.rates else ():
            paths = [name for name in self.factors(speed) if coordinate in self.basis[name]]
            is_sum = len(paths) > 1 or (paths[0], coordinate) in self._may_vanish
            if self.variation.may_vanish(factor) or (is_sum and self.variation.varies(factor)):
                return True
        return False

    def moved_by(self, coordinate: str) -> list[str]:
        return [name for name in self._users[coordinate] if coordinate in self.basis[name]]

    def definitions(self) -> Values:
        """Of the speeds that are no coordinates, and of their rates."""
        found = {}
        for name in (name for name in self.basis if name not in self._users):
            row = {c: factor for c, factor in self.basis[name].items() if c in self._users}
            found[name], found[f"{name}:rate"] = dot(row, {c: symbol(c) for c in row}), self.rate_of(row)
        return found

    def rate_of(self, row: Values) -> Scalar:
        """Of the sum of coordinates that has these factors."""
        return dot(row, {c: symbol(f"{c}:rate") for c in row}) + self.variation.drift(row)

    def _own_gear(self, name: str, speed: Scalar, traced: Trace) -> None:
        row = self.row(speed, traced, plays=True)
        free = [coordinate for coordinate in row if coordinate in self._users]
        if not free:
            raise InputError(f"{place_of(traced.component)}: one of its gears says again what the others have said.")
        self.plays.append(name)
        self._eliminate(row | {name: -1.0}, free, across_parts=False)

    def _join(self, one: str, other: str) -> bool:
        sides = [f"{flange}.speed" for flange in (one, other) if flange != GROUND]
        row: Values = {}
        for name, factor in zip(sides, (1.0, -1.0), strict=False):
            add_to(row, self.basis[name], factor)

        def is_sure(coordinate: str) -> bool:
            sources = [name for name in sides if coordinate in self.basis[name]]
            return is_number(row[coordinate]) or (
                len(sources) == 1 and (sources[0], coordinate) not in self._may_vanish
            )

        free = [coordinate for coordinate in row if coordinate in self._users]
        sure = list(filter(is_sure, free))
        if sure:
            self._doubtful = set(free) - set(sure)
            self._eliminate(row, sure, across_parts=True)
        return bool(sure) or not free

    def _eliminate(self, row: Values, candidates: list[str], *, across_parts: bool) -> None:
        def worth_keeping(name: str) -> tuple[int, ...]:
            factor = row[name]
            wanted = -1 if len(candidates) > LONGEST_SUM and self.wanted[name] == _SLIP else self.wanted[name]
            return self.variation.may_vanish(factor), wanted, not is_number(factor), len(self._users[name])

        gone = min(candidates, key=worth_keeping)
        pivot = row.pop(gone)
        if not is_number(pivot):
            text = f"the gears do not fix {gone}, as its factor in them is 0. Check the ratios and numbers of teeth."
            self.notices.append(Notice(fabs(pivot) < 1e-12, True, text))
        follows = {name: -factor / pivot for name, factor in row.items()}
        for user in self._users.pop(gone):
            entries = self.basis[user]
            if gone not in entries:
                continue
            if across_parts:
                inherited = (user, gone) in self._may_vanish
                self._may_vanish |= {(user, c) for c in follows if inherited or c in entries or c in self._doubtful}
            add_to(entries, follows, entries.pop(gone))
            for name in follows:
                if name in self._users:
                    self._users[name][user] = None
