"""Kernels with the work taken out that some slots' values make needless."""

import math
import operator
from collections.abc import Callable, Mapping

from driveline_fmu.compiler.graph import LEAVES, Graph, Kernel

Facts = frozenset[tuple[int, bool]]  # nodes of the original graph, each with the truth value that it must have

_ON_FLOATS: dict[str, Callable[..., float]] = {
    **{name: getattr(operator, name) for name in ("add", "sub", "mul", "neg", "lt", "le", "eq", "ne")},
    **{name: getattr(math, name) for name in ("sqrt", "sin", "cos", "tan", "atan", "atan2", "fabs")},
    "div": operator.truediv,
    "not": operator.not_,
    "and": lambda a, b: bool(a and b),
    "or": lambda a, b: bool(a or b),
}
_TESTS = ("lt", "le", "eq", "ne", "not", "and", "or")


class Specialiser:
    """Assumes which tests of the `steady` slots hold, and which of those slots are zero, but no other value.

    Only terms that are exactly zero and branches not taken are dropped, so results stay the same. `facts` collects
    what was relied on, for a runtime to check.
    """

    def __init__(self, source: Graph, steady: Mapping[str, float], aliases: Mapping[str, str]) -> None:
        self.source, self.graph = source, Graph(())
        self.facts: set[tuple[int, bool]] = set()
        self._zero, self._one = self.graph.number(0), self.graph.number(1)
        self._values = {self.graph.node("load", slot): value for slot, value in steady.items()}  # of steady nodes
        self._loads = {slot: self.graph.node("load", other) for slot, other in aliases.items()}

    def kernel(self, kernel: Kernel) -> Kernel:
        """Kernels are given in the order that they run, since a later one reads the copies that an earlier made."""
        new: dict[int, int] = {}
        needs: dict[int, Facts] = {}
        for index in self.source.reached(kernel.values()):
            operation, *operands = self.source.nodes[index]
            if operation in LEAVES:
                leaf, relied = self.graph.node(operation, *operands), list[int]()
                node = self._loads.get(operands[0], leaf) if operation == "load" else leaf
            else:
                node, positions = self._folded(operation, [new[operand] for operand in operands])
                relied = [operands[position] for position in positions]
            facts = frozenset[tuple[int, bool]]().union(*(needs[operand] for operand in relied))
            value = self._value(node)
            if value == 0 or (value is not None and operation in _TESTS):
                facts |= self._fact(node)
                node = self._one if value else self._zero
            if operation == "select" and self._value(new[operands[0]]) is not None:
                facts |= self._fact(new[operands[0]])
            new[index], needs[index] = node, facts
        self.facts.update(*(needs[index] for index in kernel.values()))
        result = {slot: new[index] for slot, index in kernel.items() if new[index] != self.graph.node("load", slot)}
        self._loads |= {
            slot: node for slot, node in result.items() if slot.startswith("held.") and self._value(node) is not None
        }
        return result

    def condition(self) -> int:
        """A node that is true if all the facts hold."""
        terms = [node if holds else self.graph.node("not", node) for node, holds in sorted(self.facts)] or [self._one]
        while len(terms) > 1:
            terms = [*terms[2:], self.graph.node("and", *terms[:2])]
        return terms[0]

    def _fact(self, node: int) -> Facts:
        return frozenset(() if self.graph.nodes[node][0] == "number" else [(node, bool(self._values[node]))])

    def _value(self, node: int) -> float | None:
        operation, first, *_ = self.graph.nodes[node]
        return float(first) if operation == "number" else self._values.get(node)

    def _folded(self, operation: str, operands: list[int]) -> tuple[int, range | list[int]]:
        """The node, and the positions of the operands that decided it."""
        zero, one, every = self._zero, self._one, range(len(operands))
        values = [self._value(operand) for operand in operands]
        first, last = operands[0], operands[-1]
        if operation == "select":
            if values[0] is not None:
                taken = 1 if values[0] else 2
                return operands[taken], [0, taken]
            return (last, [1, 2]) if operands[1] == last else (self.graph.node(operation, *operands), every)
        if (operation in ("mul", "and") and zero in operands) or (operation == "div" and first == zero):
            return zero, [operands.index(zero)]
        if operation == "or" and one in operands:
            return one, [operands.index(one)]
        if operation in ("add", "sub") and last == zero:
            return first, every
        if operation == "add" and first == zero:
            return last, every
        if operation == "sub" and first == last:
            return zero, every
        node = self.graph.node(operation, *operands)
        if None not in values:
            try:
                self._values[node] = float(_ON_FLOATS[operation](*values))
            except (ArithmeticError, ValueError):
                return node, every
            if all(self.graph.nodes[operand][0] == "number" for operand in operands):
                return self.graph.number(self._values[node]), every
        return node, every
