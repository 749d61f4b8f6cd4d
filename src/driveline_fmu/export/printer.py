"""Prints a kernel as a Python or a C function of one array, `m`. Both do the same operations in the same order."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

from driveline_fmu.compiler.graph import Graph, Kernel
from driveline_fmu.export.schedule import Test, schedule

_ARITHMETIC = {"add": "({} + {})", "sub": "({} - {})", "mul": "({} * {})", "div": "({} / {})", "neg": "(-{})"}
_FUNCTIONS = {name: name + "({})" for name in ("sqrt", "sin", "cos", "tan", "atan", "fabs")} | {
    "atan2": "atan2({}, {})"
}
_COMPARISONS = {"lt": "({} < {})", "le": "({} <= {})", "eq": "({} == {})", "ne": "({} != {})"}


@dataclass(frozen=True)
class Language:
    operations: Mapping[str, str]
    infinity: str
    opening: str
    declaration: str
    test: tuple[str, str]  # for a test that must fail, and one that must hold
    statement: str
    closing: str


PYTHON = Language(
    operations=_ARITHMETIC
    | _FUNCTIONS
    | _COMPARISONS
    | {"not": "(not {})", "and": "({} and {})", "or": "({} or {})", "select": "({1} if {0} else {2})"},
    infinity="inf",
    opening="def {}(m):",
    declaration="",
    test=("if not {}:", "if {}:"),
    statement="{} = {}",
    closing="",
)
# For kernels that run before the parameters have been checked. `ieee` gives what C would where Python raises.
FORGIVING_PYTHON = replace(
    PYTHON,
    operations={**PYTHON.operations, "div": "ieee(truediv, {}, {})"}
    | {name: f"ieee({name}, {{}})" for name in ("sqrt", "sin", "cos", "tan")},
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
    opening="static void {}(double *restrict m) {{",
    declaration="double {};",
    test=("if (!{}) {{", "if ({}) {{"),
    statement="{} = {};",
    closing="}",
)


def print_kernel(language: Language, name: str, graph: Graph, kernel: Kernel, slots: Mapping[str, int]) -> str:
    # A slot that the kernel also reads is stored last, from a variable.
    read = set(graph.loads(kernel.values()))
    statements = schedule(graph, kernel, {node for slot, node in kernel.items() if slot in read})
    variables = {statement.node: f"v{number}" for number, statement in enumerate(statements)}

    def spelt(index: int) -> str:
        operation, *operands = graph.nodes[index]
        if operation == "load":
            return f"m[{slots[operands[0]]}]"
        if operation == "number":
            digits = language.infinity if math.isinf(operands[0]) else repr(abs(operands[0]))
            return f"(-{digits})" if operands[0] < 0 else digits
        return language.operations[operation].format(*map(value, operands))

    def value(index: int) -> str:
        return variables.get(index) or spelt(index)

    lines = [(0, language.opening.format(name))]
    lines += [(1, language.declaration.format(variable)) for variable in variables.values()]
    blocks: list[Test] = []

    def enter(guard: tuple[Test, ...]) -> None:
        while tuple(blocks) != guard[: len(blocks)]:
            lines.append((len(blocks), language.closing))
            blocks.pop()
        for test, holds in guard[len(blocks) :]:
            blocks.append((test, holds))
            lines.append((len(blocks), language.test[holds].format(value(test))))

    for statement in statements:
        enter(statement.guard)
        lines.append((len(blocks) + 1, language.statement.format(variables[statement.node], spelt(statement.node))))
    enter(())
    for slot in sorted(kernel, key=lambda slot: slot in read):
        lines.append((1, language.statement.format(f"m[{slots[slot]}]", value(kernel[slot]))))
    lines += [(1, "" if kernel else language.statement.format("m[0]", "m[0]")), (0, language.closing)]
    return "".join(f"{' ' * indent}{text}\n" for indent, text in lines if text)
