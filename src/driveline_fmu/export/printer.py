"""Prints a kernel as a Python or a C function of one array, `m`. Both do the same operations in the same order."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

from driveline_fmu.compiler.graph import Graph, Kernel
from driveline_fmu.export.schedule import Statement, Test, schedule

_ARITHMETIC = {"add": "({} + {})", "sub": "({} - {})", "mul": "({} * {})", "div": "({} / {})", "neg": "(-{})"}
_FUNCTIONS = {name: name + "({})" for name in ("sqrt", "sin", "cos", "tan", "atan", "fabs", "exp", "log")}
_FUNCTIONS |= {"atan2": "atan2({}, {})", "pow": "pow({}, {})"}
_COMPARISONS = {"lt": "({} < {})", "le": "({} <= {})", "eq": "({} == {})", "ne": "({} != {})"}


@dataclass(frozen=True)
class Language:
    operations: Mapping[str, str]
    infinity: str
    not_a_number: str
    opening: str
    declaration: str
    test: tuple[str, str]  # for a test that must fail, and one that must hold
    statement: str
    closing: str
    longest: float = math.inf  # statements in one function


PYTHON = Language(
    operations=_ARITHMETIC
    | _FUNCTIONS
    | _COMPARISONS
    | {"not": "(not {})", "and": "({} and {})", "or": "({} or {})", "select": "({1} if {0} else {2})"},
    infinity="inf",
    not_a_number="nan",
    opening="def {}(m):",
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
    | {"select": "({} ? {} : {})"},
    infinity="HUGE_VAL",
    not_a_number="NAN",
    opening="KERNEL {}(double *m) {{",
    declaration="double {};",
    test=("if (!{}) {{", "if ({}) {{"),
    statement="{} = {};",
    closing="}",
    longest=160,  # longer functions take a compiler more time for each line, and run no faster
)


def print_kernel(language: Language, name: str, graph: Graph, kernel: Kernel, slots: Mapping[str, int]) -> str:
    return _Printer(language, graph, kernel, slots).text(name)


def spare_slots(source: str) -> int:
    """How many slots beyond the program's own the kernels printed in `source` need."""
    return 1 + max(map(int, re.findall(r"m\[SPARE \+ (\d+)]", source)), default=-1)


class _Printer:
    """A long kernel becomes several functions, which hand values on in slots from `SPARE` up."""

    def __init__(self, language: Language, graph: Graph, kernel: Kernel, slots: Mapping[str, int]) -> None:
        self.language, self.graph, self.slots = language, graph, slots
        # A slot that the kernel also reads is stored last, from a variable.
        read = set(graph.loads(kernel.values()))
        statements = schedule(graph, kernel, {node for slot, node in kernel.items() if slot in read})
        self.variables = {statement.node: f"v{number}" for number, statement in enumerate(statements)}
        steps: list[Statement | tuple[str, int]] = [*statements, *sorted(kernel.items(), key=lambda s: s[0] in read)]
        size = math.ceil(len(steps) / max(math.ceil(len(steps) / language.longest), 1)) or 1
        self.pieces = [steps[start : start + size] for start in range(0, len(steps), size)] or [[]]
        self.home = {s.node: n for n, piece in enumerate(self.pieces) for s in piece if isinstance(s, Statement)}
        self.handed_on: dict[int, str] = {}

    def text(self, name: str) -> str:
        if len(self.pieces) == 1:
            return self._function(name, 0)
        # Backward, so that each piece knows what the later ones need of it.
        functions = [self._function(f"{name}_{n}", n) for n in reversed(range(len(self.pieces)))]
        calls = "".join(f" {name}_{n}(m);\n" for n in range(len(self.pieces)))
        return "".join(reversed(functions)) + f"{self.language.opening.format(name)}\n{calls}}}\n"

    def _spelt(self, index: int, piece: int) -> str:
        operation, *operands = self.graph.nodes[index]
        if operation == "load":
            return f"m[{self.slots[operands[0]]}]"
        if operation == "number":
            if math.isnan(operands[0]):
                return self.language.not_a_number
            digits = self.language.infinity if math.isinf(operands[0]) else repr(abs(operands[0]))
            return f"(-{digits})" if operands[0] < 0 else digits
        return self.language.operations[operation].format(*[self._value(operand, piece) for operand in operands])

    def _value(self, index: int, piece: int) -> str:
        if index not in self.variables:
            return self._spelt(index, piece)
        if self.home[index] == piece:
            return self.variables[index]
        return self.handed_on.setdefault(index, f"m[SPARE + {len(self.handed_on)}]")

    def _function(self, name: str, piece: int) -> str:
        language, steps = self.language, self.pieces[piece]
        lines = [(0, language.opening.format(name))]
        lines += [(1, language.declaration.format(self.variables[s.node])) for s in steps if isinstance(s, Statement)]
        blocks: list[Test] = []

        def enter(guard: tuple[Test, ...]) -> None:
            while tuple(blocks) != guard[: len(blocks)]:
                lines.append((len(blocks), language.closing))
                blocks.pop()
            for test, holds in guard[len(blocks) :]:
                blocks.append((test, holds))
                lines.append((len(blocks), language.test[holds].format(self._value(test, piece))))

        for step in steps:
            if isinstance(step, Statement):
                enter(step.guard)
                target = " = ".join(filter(None, (self.handed_on.get(step.node), self.variables[step.node])))
                lines.append((len(blocks) + 1, language.statement.format(target, self._spelt(step.node, piece))))
            else:
                enter(())
                lines.append((1, language.statement.format(f"m[{self.slots[step[0]]}]", self._value(step[1], piece))))
        enter(())
        lines += [(1, "" if steps else language.statement.format("m[0]", "m[0]")), (0, language.closing)]
        return "".join(f"{' ' * indent}{text}\n" for indent, text in lines if text)
