"""Kernels as plain data, with what changes seldom moved out of them."""

from collections.abc import Collection, Mapping
from functools import cached_property
from typing import Any

from driveline_fmu.symbolic.expression import TRUTHS, Expression, Scalar

# ("number", value), ("load", slot name) or (operation, operand...). An operand is the index of an earlier node.
Node = tuple[Any, ...]
Kernel = dict[str, int]  # the node that each slot takes; every load sees the values from before the kernel

LEAVES = ("number", "load")
FIXED, MODAL, MOVING = range(3)  # a value changes with the parameters, with the modes too, or all the time
_CONSTANT = ":"  # and the index of its node


class Graph:
    def __init__(self, fixed_slots: Collection[str] = (), modal_slots: Collection[str] = ()) -> None:
        self.nodes: list[Node] = []
        self.constants: tuple[Kernel, Kernel] = ({}, {})  # FIXED and MODAL
        self._slot_variability = dict.fromkeys(modal_slots, MODAL) | dict.fromkeys(fixed_slots, FIXED)
        self._variability: list[int] = []
        self._index: dict[Node, int] = {}
        self._taken: dict[int, int] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {"nodes": self.nodes}

    @cached_property
    def truths(self) -> set[int]:
        """Of a finished graph, the nodes that can only be 0 or 1."""
        found = set[int]()
        for index, (operation, *operands) in enumerate(self.nodes):
            if operation == "load":
                is_truth = operands[0].startswith(_CONSTANT) and int(operands[0].removeprefix(_CONSTANT)) in found
            elif operation == "select":
                is_truth = found.issuperset(operands[1:])
            else:
                is_truth = operands[0] in (0, 1) if operation == "number" else operation in TRUTHS
            if is_truth:
                found.add(index)
        return found

    def add(self, assignments: Mapping[str, Scalar], hoist: int | None = None) -> Kernel:
        """Take in expressions. Terms that change no more often than `hoist` says go to `constants`."""
        kernel = {slot: self._take(value) for slot, value in assignments.items()}
        kernel = {slot: index for slot, index in kernel.items() if self.nodes[index] != ("load", slot)}
        return kernel if hoist is None else self.hoisted(kernel, hoist)

    def hoisted(self, kernel: Kernel, variability: int) -> Kernel:
        moved: dict[int, int] = {}

        def placed(index: int) -> int:
            if index not in moved:
                self.constants[self._variability[index]][f"{_CONSTANT}{index}"] = index
                moved[index] = self._node("load", f"{_CONSTANT}{index}")
            return moved[index]

        for index in self.reached(kernel.values()):
            operation, *operands = self.nodes[index]
            if operation in LEAVES:
                moved[index] = index
            elif self._variability[index] > variability:
                if operation == "div" and self._variability[operands[1]] <= variability:
                    operation, operands[1] = "mul", self._node("div", self._take(1.0), operands[1])
                moved[index] = self._node(operation, *map(placed, operands))
        return {slot: placed(index) for slot, index in kernel.items()}

    def reached(self, roots: Collection[int], most: float = float("inf")) -> list[int]:
        """The nodes that `roots` need, operands first. The search ends once it has found over `most`."""
        seen, pending = set(roots), list(roots)
        while pending and len(seen) <= most:
            node = self.nodes[pending.pop()]
            if node[0] not in LEAVES:
                for operand in node[1:]:
                    if operand not in seen:
                        seen.add(operand)
                        pending.append(operand)
        return sorted(seen)

    def loads(self, roots: Collection[int]) -> list[str]:
        return [self.nodes[index][1] for index in self.reached(roots) if self.nodes[index][0] == "load"]

    def _take(self, root: Scalar) -> int:
        if type(root) is not Expression:
            return self._node("number", float(root) + 0.0)
        taken, path = self._taken, [root]
        while path:
            node = path[-1]
            operands = []
            for operand in node.operands:
                index = taken.get(operand.index) if type(operand) is Expression else self._take(operand)
                if index is None:
                    path.append(operand)
                    break
                operands.append(index)
            else:
                path.pop()
                taken[node.index] = self._node(node.operation, *operands) if operands else self._load(node)
        return taken[root.index]

    def _load(self, leaf: Expression) -> int:
        index = self._node("load", leaf.name)
        if leaf.operation == "prepared":  # a copy, which can be hoisted though the slot itself moves
            index = self._node("mul", index, self._take(1.0))
            self._variability[index] = FIXED
        return index

    def _node(self, *node: Any) -> int:
        index = self._index.get(node)
        if index is None:
            index = self._index[node] = len(self.nodes)
            self.nodes.append(node)
            if node[0] in LEAVES:
                self._variability.append(FIXED if node[0] == "number" else self._slot_variability.get(node[1], MOVING))
            else:
                self._variability.append(max([self._variability[operand] for operand in node[1:]]))
        return index
