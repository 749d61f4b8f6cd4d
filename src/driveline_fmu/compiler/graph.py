"""Traced expressions as plain data, in which equal expressions are one node and a branch is a `select`."""

from collections import Counter
from collections.abc import Collection, Mapping
from typing import Any

# ("number", value), ("load", slot name) or (operation, operand...). An operand is the index of an earlier node.
Node = tuple[Any, ...]
Kernel = dict[str, int]  # the node that each slot takes; every load sees the values from before the kernel

LEAVES = ("number", "load")
_SAME_IN_CASADI = "add sub mul div neg sqrt sin cos tan atan atan2 fabs lt le eq ne not and or"
_COMMUTING = ("add", "mul", "eq", "ne", "and", "or")
_OFTEN = 3


class Graph:
    def __init__(self, fixed_slots: Collection[str]) -> None:
        """`fixed_slots` change only between steps and seldom, so what depends on them alone is worked out once."""
        self.nodes: list[Node] = []
        self.constants: Kernel = {}
        self._fixed_slots = frozenset(fixed_slots)
        self._is_fixed: list[bool] = []
        self._index: dict[Node, int] = {}

    def add(self, assignments: Mapping[str, Any]) -> Kernel:
        """Take in CasADi expressions, whose symbols are named after the slots that they read."""
        import casadi

        results = casadi.densify(casadi.vertcat(casadi.SX(0, 1), *map(casadi.SX, assignments.values())))
        symbols = casadi.symvar(results)
        function = casadi.Function("kernel", [casadi.vertcat(casadi.SX(0, 1), *symbols)], [results])
        operations = {getattr(casadi, name): name[3:].lower() for name in dir(casadi) if name.startswith("OP_")}
        slots, work, kernel = list(assignments), dict[int, int](), {}
        for k in range(function.n_instructions()):
            operation = operations[function.instruction_id(k)]
            sources, target = function.instruction_input(k), function.instruction_output(k)
            if operation == "output":
                kernel[slots[target[1]]] = work[sources[0]]
            elif operation == "input":
                work[target[0]] = self.node("load", symbols[sources[1]].name())
            elif operation == "const":
                work[target[0]] = self.number(function.instruction_constant(k))
            else:
                work[target[0]] = self._translate(operation, *(work[source] for source in sources))
        return {slot: kernel[slot] for slot in slots if self.nodes[kernel[slot]] != ("load", slot)}

    def with_reciprocals(self, kernel: Kernel) -> Kernel:
        """The kernel with one division for each divisor that it uses often. CasADi undoes a reciprocal written out."""
        order = self.reached(kernel.values())
        uses = Counter(self.nodes[index][2] for index in order if self.nodes[index][0] == "div")
        new: dict[int, int] = {}
        for index in order:
            operation, *operands = self.nodes[index]
            if operation in LEAVES:
                new[index] = index
            elif operation == "div" and uses[operands[1]] >= _OFTEN:
                new[index] = self._translate("mul", new[operands[0]], self._translate("inv", new[operands[1]]))
            else:
                new[index] = self.node(operation, *(new[operand] for operand in operands))
        return {slot: new[index] for slot, index in kernel.items()}

    def hoisted(self, kernel: Kernel) -> Kernel:
        """The kernel with its parameter-only terms moved to `constants`."""
        moved: dict[int, int] = {}
        for index in self.reached(kernel.values()):
            operation, *operands = self.nodes[index]
            if operation in LEAVES:
                moved[index] = index
            elif not self._is_fixed[index]:
                moved[index] = self.node(operation, *(self._constant(o, moved) for o in operands))
        return {slot: self._constant(index, moved) for slot, index in kernel.items()}

    def refreshed(self, slots: Collection[str], when: str) -> Kernel:
        """The constants that depend on `slots`, worked out anew if the slot `when` is set."""
        stale = {name: node for name, node in self.constants.items() if set(self.loads([node])) & set(slots)}
        test = self.node("load", when)
        return {name: self._select(test, node, self.node("load", name)) for name, node in stale.items()}

    def reached(self, roots: Collection[int]) -> list[int]:
        """The nodes that `roots` need, operands first."""
        seen, pending = set(roots), list(roots)
        while pending:
            operation, *operands = self.nodes[pending.pop()]
            if operation not in LEAVES:
                pending += set(operands) - seen
                seen.update(operands)
        return sorted(seen)

    def loads(self, roots: Collection[int]) -> list[str]:
        return [self.nodes[index][1] for index in self.reached(roots) if self.nodes[index][0] == "load"]

    def _constant(self, index: int, moved: dict[int, int]) -> int:
        if index not in moved:
            self.constants[f"constant.{index}"] = index
            moved[index] = self.node("load", f"constant.{index}")
        return moved[index]

    def _translate(self, operation: str, *operands: int) -> int:
        first, zero, one = operands[0], self.number(0), self.number(1)
        match operation, *(self.nodes[operand] for operand in operands):
            case "if_else_zero", _, _:
                return self._select(first, operands[1], zero)
            # CasADi writes a branch as the sum of its two halves.
            case "add", ("select", test, a, b), ("select", other, c, d) if (
                test == other and zero in (a, c) and zero in (b, d)
            ):
                return self._select(test, c if a == zero else a, d if b == zero else b)
            case "sq", _:
                return self.node("mul", first, first)
            case "twice", _:
                return self.node("mul", self.number(2), first)
            case "mul", _, _ if one in operands:
                return operands[first == one]
            case "inv", ("div", top, bottom) if self.nodes[top][0] == "number" and top != zero:
                return self._translate("div", bottom, top)
            case "inv", _:
                return self.node("div", one, first)
            case "sign", _:
                below = self._select(self.node("lt", first, zero), self.number(-1), zero)
                return self._select(self.node("lt", zero, first), one, below)
            case "div", _, ("number", divisor):
                return self.node("mul", first, self.number(1 / divisor))
            case "div", _, _ if self._is_fixed[operands[1]] and not self._is_fixed[first]:
                return self.node("mul", first, self.node("div", one, operands[1]))
        if operation not in _SAME_IN_CASADI.split():
            raise NotImplementedError(f"No kernel can hold the operation '{operation}'.")
        return self.node(operation, *(sorted(operands) if operation in _COMMUTING else operands))

    def _select(self, test: int, then: int, otherwise: int) -> int:
        if self.nodes[test][0] == "not":
            return self._select(self.nodes[test][1], otherwise, then)
        return then if then == otherwise else self.node("select", test, then, otherwise)

    def number(self, value: float) -> int:
        return self.node("number", float(value) + 0.0)

    def node(self, *node: Any) -> int:
        if node not in self._index:
            self._index[node] = len(self.nodes)
            self.nodes.append(node)
            leaf_is_fixed = node[0] == "number" or node[1] in self._fixed_slots
            self._is_fixed.append(leaf_is_fixed if node[0] in LEAVES else all(self._is_fixed[o] for o in node[1:]))
        return self._index[node]
