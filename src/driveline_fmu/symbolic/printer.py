"""Prints a kernel as Python or C on one array, `m`. Both do the same operations in the same order."""

import heapq
import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from driveline_fmu.symbolic.expression import without_collection
from driveline_fmu.symbolic.graph import LEAVES, Graph, Kernel
from driveline_fmu.symbolic.schedule import Statement, Test, in_pieces, schedule

_ARITHMETIC = {"add": "({} + {})", "sub": "({} - {})", "mul": "({} * {})", "div": "({} / {})", "neg": "(-{})"}
_FUNCTIONS = {name: name + "({})" for name in ("sqrt", "sin", "cos", "tan", "atan", "fabs", "exp", "log")}
_FUNCTIONS |= {"atan2": "atan2({}, {})", "pow": "pow({}, {})"}
_FUNCTIONS |= {"floor": "floor({})", "cell": "{}[int({})]", "put": "put({}, {}, {})", "seek": "seek({}, {}, {}, {})"}
_FUNCTIONS |= {"bend": "bend({}, {}, {}, {}, {}, {}, {})"}
_COMPARISONS = {"lt": "({} < {})", "le": "({} <= {})", "eq": "({} == {})", "ne": "({} != {})"}
_TESTS = {"select": 1, "not": 1, "and": 2, "or": 2}  # how many of the operands count only as true or false
MOST_LAST_STORES = 100  # in one function


@dataclass(frozen=True)
class Language:
    operations: Mapping[str, str]
    infinity: str
    not_a_number: str
    declaration: str
    test: tuple[str, str]  # for a test that must fail, and one that must hold
    statement: str
    closing: str
    is_compiled: bool = False  # by one that decides for itself what to keep in variables, and for how long
    stored_truth: str = "{}"  # the test of a slot that holds 0 or 1


PYTHON = Language(
    operations=_ARITHMETIC
    | _FUNCTIONS
    | _COMPARISONS
    | {"not": "(not {})", "and": "({} and {})", "or": "({} or {})", "select": "({1} if {0} else {2})"},
    infinity="inf",
    not_a_number="nan",
    declaration="",
    test=("if not {}:", "if {}:"),
    statement="{} = {}",
    closing="",
)
# For kernels that run before the parameters have been checked. `ieee` gives what C would where Python raises.
FORGIVING_PYTHON = replace(
    PYTHON,
    operations={**PYTHON.operations, "div": "ieee(truediv, {}, {})", "pow": "ieee(pow, {}, {})"}
    | {name: f"ieee({name}, {{}})" for name in ("sqrt", "sin", "cos", "tan", "exp", "log")},
)
C = Language(
    operations=_ARITHMETIC
    | _FUNCTIONS
    | {
        name: "(double)" + form
        for name, form in (_COMPARISONS | {"not": "(!{})", "and": "({} && {})", "or": "({} || {})"}).items()
    }
    | {"select": "({} ? {} : {})", "floor": "rounded_down({})", "sin": "sine({})", "cos": "cosine({})"}
    | {"cell": "cell(m, {}, {})", "put": "put(m, {}, {}, {})", "seek": "seek(m, {}, {}, {}, {})"}
    | {"bend": "bend(m, {}, {}, {}, {}, {}, {}, {})"},
    infinity="HUGE_VAL",
    not_a_number="NAN",
    declaration="double {};",
    test=("if (!{}) {{", "if ({}) {{"),
    statement="{} = {};",
    closing="}",
    is_compiled=True,
    stored_truth="is_set(&{})",
)


def print_kernel(language: Language, graph: Graph, kernel: Kernel, slots: Mapping[str, int]) -> list[str]:
    """The bodies of the functions that work it out, to be called in turn. Python has only one."""
    with without_collection():
        return _Printer(language, graph, kernel, slots).bodies()


class _Printer:
    """A long kernel becomes several functions, which hand values on in spare slots, after the program's own.

    The code runs once through, so the processor's time goes with its length: nothing is copied that need not be.
    """

    def __init__(self, language: Language, graph: Graph, kernel: Kernel, slots: Mapping[str, int]) -> None:
        self.language, self.graph, self.slots = language, graph, slots
        results = set(kernel.values())
        self.steps = [
            step
            for step in schedule(graph, kernel, results)
            if not language.is_compiled or step.node in results or graph.nodes[step.node][0] != "load"
        ]
        self.position = {step.node: number for number, step in enumerate(self.steps)}
        self.last_use = {node: number for number, step in enumerate(self.steps) for node in self._needs(step)}
        last_read = {graph.nodes[node][1]: number for node, number in self.last_use.items() if self._is_read(node)}
        last_read |= {graph.nodes[n][1]: number for n, number in self.position.items() if graph.nodes[n][0] == "load"}
        # Every load must see the old value, so a slot that is read further on is stored last.
        self.stores: dict[int, list[str]] = defaultdict(list)
        self.last_stores = []
        for slot, node in kernel.items():
            if last_read.get(slot, 0) > self.position[node]:
                self.last_stores.append((f"m[{slots[slot]}]", node))
                self.last_use[node] = len(self.steps)
            else:
                self.stores[node].append(f"m[{slots[slot]}]")
        self.pieces = in_pieces(graph, self.steps) if language.is_compiled else [self.steps]
        self.piece_of = {step.node: number for number, piece in enumerate(self.pieces) for step in piece}
        self.stores_apart = language.is_compiled and len(self.last_stores) > MOST_LAST_STORES
        self.variables, self.handed_on = self._name_variables(), self._hand_on()

    def _is_variable(self, node: int) -> bool:
        return node in self.position and self.graph.nodes[node][0] != "number"

    def _is_read(self, node: int) -> bool:
        return node not in self.position and self.graph.nodes[node][0] == "load"

    def _needs(self, step: Statement) -> Iterator[int]:
        """The variables and the loads in its expression and its tests."""
        operation, *operands = self.graph.nodes[step.node]
        pending = [test for test, _ in step.guard] + ([] if operation in LEAVES else operands)
        while pending:
            node = pending.pop()
            if self._is_variable(node) or self.graph.nodes[node][0] == "load":
                yield node
            elif self.graph.nodes[node][0] != "number":
                pending += self.graph.nodes[node][1:]

    def _name_variables(self) -> dict[int, str]:
        """Python is faster with few variables, so there a name is used again once its value is done with."""
        if self.language.is_compiled:
            return {s.node: f"v{n}" for piece in self.pieces for n, s in enumerate(piece) if s.node in self.last_use}
        numbers, free, due, fresh = {}, list[int](), defaultdict[int, list[int]](list), itertools.count()
        for node, position in self.position.items():
            for number in due.pop(position, ()):
                heapq.heappush(free, number)
            if node in self.last_use:
                numbers[node] = heapq.heappop(free) if free else next(fresh)
                due[self.last_use[node]].append(numbers[node])
        return {node: f"v{number}" for node, number in numbers.items()}

    def _hand_on(self) -> dict[int, str]:
        """Where later pieces find each value. No spare slot is used twice, so that like parts lay theirs out alike."""
        places, spare = {}, itertools.count(len(self.slots))
        piece_at = [*self.piece_of.values(), len(self.pieces) - 1 + self.stores_apart]
        for node, piece in self.piece_of.items():
            if piece_at[self.last_use.get(node, 0)] > piece:
                self.stores[node] = self.stores[node] or [f"m[{next(spare)}]"]
                places[node] = self.stores[node][0]
        return places

    def _spelt(self, index: int, piece: int) -> str:
        operation, *operands = self.graph.nodes[index]
        if operation == "load":
            return f"m[{self.slots[operands[0]]}]"
        if operation == "number":
            if math.isnan(operands[0]):
                return self.language.not_a_number
            digits = self.language.infinity if math.isinf(operands[0]) else repr(abs(operands[0]))
            return f"(-{digits})" if operands[0] < 0 else digits
        tests = _TESTS.get(operation, 0)
        spelt = [(self._test if n < tests else self._value)(operand, piece) for n, operand in enumerate(operands)]
        return self.language.operations[operation].format(*spelt)

    def _value(self, index: int, piece: int) -> str:
        if not self._is_variable(index):
            return self._spelt(index, piece)
        return self.variables[index] if self.piece_of[index] == piece else self.handed_on[index]

    def _test(self, index: int, piece: int) -> str:
        value = self._value(index, piece)
        return self.language.stored_truth.format(value) if value[0] == "m" and index in self.graph.truths else value

    def bodies(self) -> list[str]:
        bodies = [self._body(piece) for piece in range(len(self.pieces))]
        piece, form = len(bodies) - 1 + self.stores_apart, f" {self.language.statement}\n"
        stores = [form.format(slot, self._value(node, piece)) for slot, node in self.last_stores]
        if self.stores_apart:
            return bodies + ["".join(stores[n : n + MOST_LAST_STORES]) for n in range(0, len(stores), MOST_LAST_STORES)]
        return [*bodies[:-1], bodies[-1] + "".join(stores) or form.format("m[0]", "m[0]")]

    def _body(self, piece: int) -> str:
        language, steps = self.language, self.pieces[piece]
        variables = {step.node: self.variables[step.node] for step in steps if step.node in self.variables}
        lines = [(1, language.declaration.format(variable)) for variable in variables.values()]
        blocks: list[Test] = []

        def enter(guard: tuple[Test, ...]) -> None:
            while tuple(blocks) != guard[: len(blocks)]:
                lines.append((len(blocks), language.closing))
                blocks.pop()
            for test, holds in guard[len(blocks) :]:
                blocks.append((test, holds))
                lines.append((len(blocks), language.test[holds].format(self._test(test, piece))))

        for step in steps:
            enter(step.guard)
            target = " = ".join(filter(None, (*self.stores[step.node], variables.get(step.node))))
            lines.append((len(blocks) + 1, language.statement.format(target, self._spelt(step.node, piece))))
        enter(())
        return "".join(f"{' ' * indent}{text}\n" for indent, text in lines if text)
