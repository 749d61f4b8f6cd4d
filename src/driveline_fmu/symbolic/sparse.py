"""Linear equations whose coefficients are expressions."""

import heapq
from collections.abc import Callable, Collection, Mapping

from driveline_fmu.symbolic.expression import Values, is_number
from driveline_fmu.symbolic.ops import Scalar, where

Matrix = dict[str, Values]  # by row, then by column; what is left out is zero


def dot(row: Mapping[str, Scalar], vector: Mapping[str, Scalar]) -> Scalar:
    return sum((factor * vector[name] for name, factor in row.items() if name in vector), 0.0)


def add_to(target: Values, row: Mapping[str, Scalar], factor: Scalar = 1.0) -> None:
    for name, value in row.items():
        target[name] = target.get(name, 0.0) + factor * value
        if is_number(target[name], 0):
            del target[name]


def add_square(matrix: Matrix, row: Mapping[str, Scalar], weight: Scalar) -> None:
    """Add `weight` times the outer product of `row` with itself."""
    for name, factor in row.items():
        add_to(matrix.setdefault(name, {}), row, weight * factor)


class Factors:
    """Elimination on the diagonal, in the order that makes the fewest new entries (Markowitz).

    `inverse` gives a pivot's reciprocal, and so can deal with one that vanishes. An unknown in `after` waits until
    those that it lists have gone. With `shallow`, a chain is taken from both ends, which a processor does side by side.
    """

    def __init__(
        self,
        matrix: Matrix,
        inverse: Callable[[str, Scalar], Scalar] = lambda name, pivot: 1 / pivot,
        after: Mapping[str, Collection[str]] | None = None,
        *,
        shallow: bool = False,
    ) -> None:
        rows = {name: {c: value for c, value in row.items() if c in matrix} for name, row in matrix.items()}
        users: dict[str, dict[str, None]] = {name: {} for name in rows}
        for name, row in rows.items():
            row.setdefault(name, 0.0)
            for column in row:
                users[column][name] = None
        waits = {name: set(earlier) for name, earlier in (after or {}).items()}
        waiting_on: dict[str, list[str]] = {}
        for name, earlier in waits.items():
            for other in earlier:
                waiting_on.setdefault(other, []).append(name)
        place = {name: number for number, name in enumerate(rows)}

        depth = dict.fromkeys(rows, 0)  # the longest run of eliminations that a row has waited for

        def ranked(name: str) -> tuple[int, int, int, str]:
            return (len(rows[name]) - 1) * (len(users[name]) - 1), depth[name], place[name], name

        self.pivots: Values = {}
        self.steps: dict[str, tuple[Scalar, Values, Values]] = {}  # inverse pivot, column below, row to the right
        queue = sorted(map(ranked, rows))
        while queue:
            entry = heapq.heappop(queue)
            name = entry[-1]
            if name not in rows or waits.get(name) or entry != ranked(name):
                continue
            right = rows.pop(name)
            self.pivots[name] = right.pop(name)
            reciprocal = inverse(name, self.pivots[name])
            below = {other: rows[other].pop(name) * reciprocal for other in users.pop(name) if other != name}
            for column in right:
                del users[column][name]
                for other, factor in below.items():
                    rows[other][column] = rows[other].get(column, 0.0) - factor * right[column]
                    users[column][other] = None
            self.steps[name] = reciprocal, below, right
            depth |= {other: max(depth[other], depth[name] + 1) for other in below if shallow}
            for other in waiting_on.get(name, ()):
                waits[other].remove(name)
            for other in (*right, *below, *waiting_on.get(name, ())):
                heapq.heappush(queue, ranked(other))
        self.place = {name: number for number, name in enumerate(self.steps)}

    def solve(self, right_side: Mapping[str, Scalar]) -> Values:
        x = self._forward(right_side)
        for name, (reciprocal, _, right) in reversed(self.steps.items()):
            x[name] = (x.get(name, 0.0) - dot(right, x)) * reciprocal
        return x

    def negated_solver(self, kept: Callable[[Values], Values] = dict) -> Callable[[Mapping[str, Scalar]], Values]:
        """As `solve` for minus the matrix. `kept` may put stand-ins in place of the factors, such as stored ones."""
        steps = {
            name: (kept({name: -reciprocal})[name], kept(below), kept({c: reciprocal * x for c, x in right.items()}))
            for name, (reciprocal, below, right) in self.steps.items()
        }

        def solve(right_side: Mapping[str, Scalar]) -> Values:
            x = {name: right_side.get(name, 0.0) for name in steps}
            for name, (_, below, _) in steps.items():
                x |= {other: x[other] - factor * x[name] for other, factor in below.items()}
            for name, (reciprocal, _, right) in reversed(steps.items()):
                x[name] *= reciprocal
                for column in sorted(right, key=self.place.__getitem__, reverse=True):  # the last to be known last
                    x[name] -= right[column] * x[column]
            return x

        return solve

    def between(self, one: Mapping[str, Scalar], other: Mapping[str, Scalar]) -> Scalar:
        """`one` times the inverse of a symmetric matrix times `other`, at the cost of the rows that they reach."""
        first, second = self._forward(one), self._forward(other)
        return sum((first[name] * second[name] * self.steps[name][0] for name in first if name in second), 0.0)

    def left_open(self, row: Mapping[str, Scalar]) -> Scalar:
        """The square of that part of `row` which lies along pivots whose inverse was taken as 0."""
        return sum((where(self.steps[name][0] == 0, x * x, 0.0) for name, x in self._forward(row).items()), 0.0)

    def _forward(self, right_side: Mapping[str, Scalar]) -> Values:
        x = {name: value for name, value in right_side.items() if name in self.steps}
        queue = sorted((self.place[name], name) for name in x)
        while queue:
            _, name = heapq.heappop(queue)
            for other, factor in self.steps[name][1].items():
                if other not in x:
                    heapq.heappush(queue, (self.place[other], other))
                x[other] = x.get(other, 0.0) - factor * x[name]
        return x
