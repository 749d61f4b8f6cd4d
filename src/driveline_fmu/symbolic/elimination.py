"""Derivatives through a graph of partial derivatives, whose inner nodes are taken out one by one, the cheapest first.

That needs far fewer operations than to carry every gradient forward through every node.
"""

import heapq
from collections.abc import Hashable, Iterable

from driveline_fmu.symbolic.expression import Expression, Scalar, is_number
from driveline_fmu.symbolic.ops import where

Guard = dict[tuple[int, bool], Expression]  # tests by their index and truth value, outermost first


class Partials:
    """A node has a guard: the tests that hold wherever it is needed. Outside it, its partials need not be finite.

    An edge counts as zero unless the guards of both its ends hold, and is worked out only if they do.
    """

    def __init__(self) -> None:
        self.sources: dict[Hashable, dict[Hashable, Scalar]] = {}
        self._users: dict[Hashable, dict[Hashable, None]] = {}
        self._guards: dict[Hashable, Guard] = {}

    def add_node(self, node: Hashable, guard: Guard) -> None:
        if node not in self.sources:
            self.sources[node], self._users[node], self._guards[node] = {}, {}, guard

    def add_edge(self, source: Hashable, user: Hashable, partial: Scalar, tests: Guard) -> None:
        """It is zero unless the `tests` hold."""
        for key, test in reversed(tests.items()):
            if key not in self._guards[source] and key not in self._guards[user]:
                partial = where(test, partial, 0.0) if key[1] else where(test, 0.0, partial)
        if not is_number(partial, 0):
            self.sources[user][source] = _sum(self.sources[user].get(source, 0.0), partial)
            self._users[source][user] = None

    def eliminate(self, nodes: Iterable[int], most_edges: float) -> list[int]:
        """Gives those that are left, since each would make over `most_edges`."""
        left = dict.fromkeys(nodes)
        queue = sorted((self._cost(node), node) for node in left)
        while queue:
            cost, node = heapq.heappop(queue)
            if node not in left or cost != self._cost(node):
                continue
            if len(self.sources[node]) * len(self._users[node]) > most_edges and not self._guards[node]:
                continue
            del left[node]
            sources, users, guard = self.sources.pop(node), self._users.pop(node), self._guards[node]
            for source in sources:
                del self._users[source][node]
            for user in users:
                outer = self.sources[user].pop(node)
                for source, inner in sources.items():
                    self.add_edge(source, user, outer * inner, guard)
            for other in (*sources, *users):
                if other in left:
                    heapq.heappush(queue, (self._cost(other), other))
        return list(left)

    def _cost(self, node: Hashable) -> int:
        """The edges that would be added, less those that would go."""
        sources, users = len(self.sources[node]), len(self._users[node])
        return sources * users - sources - users


def _sum(a: Scalar, b: Scalar) -> Scalar:
    """The two sides of one test make one choice again."""
    if type(a) is Expression and type(b) is Expression and a.operation == b.operation == "select":
        (test, *these), (other, *those) = a.operands, b.operands
        if test is other and any(is_number(x, 0) for x in these) and any(is_number(x, 0) for x in those):
            return where(test, *map(_sum, these, those))
    return a + b
