"""Values and exact slopes of expressions at one point, as numbers. Only the branches that apply there are visited."""

import math
from collections.abc import Collection, Mapping

from driveline_fmu.symbolic.expression import ON_NUMBERS, Expression, Scalar

Slopes = dict[str, float]
_NONE: Slopes = {}


class Tangent:
    """A symbol follows its definition, or else has its entry in `values`.

    Slopes are by the symbols in `seeds`. One that has a definition counts as an addition to that, of the size that
    `seeds` gives. No slope passes through a symbol in `held`.
    """

    def __init__(
        self,
        definitions: Mapping[str, Scalar],
        values: Mapping[str, float],
        seeds: Mapping[str, float] | None = None,
        held: Collection[str] = (),
    ) -> None:
        self._definitions, self._values, self._seeds, self._held = definitions, values, seeds or {}, held
        self._done: dict[int, tuple[float, Slopes]] = {}

    def value(self, expression: Scalar) -> float:
        return float(self._of(expression)[0])

    def slopes(self, expression: Scalar) -> Slopes:
        return self._of(expression)[1]

    def _of(self, root: Scalar) -> tuple[float, Slopes]:
        done, path = self._done, [root] if type(root) is Expression else []
        while path:
            node = path[-1]
            needed = self._needed(node)
            waiting = [x for x in needed if type(x) is Expression and x.index not in done]
            if waiting:
                path += waiting
                continue
            found = [done[x.index] if type(x) is Expression else (x, _NONE) for x in needed]
            if node.operation == "select":
                done[node.index] = found[0]
            else:
                done[node.index] = _applied(node.operation, found) if node.operands else self._leaf(node, found)
            path.pop()
        return done[root.index] if type(root) is Expression else (root, _NONE)

    def _needed(self, node: Expression) -> tuple[Scalar, ...]:
        if node.operation == "select":
            test = self._done.get(node.operands[0].index)
            return (node.operands[0 if test is None else 1 if test[0] else 2],)
        is_defined = node.operation == "load" and node.name in self._definitions
        return (self._definitions[node.name],) if is_defined else node.operands

    def _leaf(self, node: Expression, defined: list[tuple[float, Slopes]]) -> tuple[float, Slopes]:
        value, slopes = defined[0] if defined else (self._values.get(node.name, 0.0), _NONE)
        if node.name in self._held:
            slopes = _NONE
        if node.name in self._seeds:
            return value + self._seeds[node.name], slopes | {node.name: 1.0}
        return value, slopes


def _applied(operation: str, operands: list[tuple[float, Slopes]]) -> tuple[float, Slopes]:
    numbers = [value for value, _ in operands]
    try:
        value = ON_NUMBERS[operation](*numbers)
    except (ArithmeticError, ValueError):
        value = math.nan
    total: Slopes = {}
    for position, (_, slopes) in enumerate(operands):
        if slopes and (factor := _partial(operation, position, numbers[0], numbers[-1], value)):
            for name, slope in slopes.items():
                total[name] = total.get(name, 0.0) + factor * slope
    return value, total


def _partial(operation: str, position: int, a: float, b: float, result: float) -> float:
    if math.isnan(result):
        return math.nan
    match operation:
        case "add":
            return 1.0
        case "sub":
            return -1.0 if position else 1.0
        case "neg":
            return -1.0
        case "mul":
            return a if position else b
        case "div":
            return -result / b if position else 1 / b
        case "sqrt":
            return 0.5 / result if result else 0.0
        case "sin":
            return math.cos(a)
        case "cos":
            return -math.sin(a)
        case "tan":
            return 1 + result * result
        case "atan":
            return 1 / (1 + a * a)
        case "atan2":
            return (-a if position else b) / (a * a + b * b or 1.0)
        case "exp":
            return result
        case "log":
            return 1 / a
        case "pow" if a:
            return result * (math.log(abs(a)) if position else b / a)
        case "pow":
            return float(b == 1 and not position)
        case "fabs":
            return (a > 0) - (a < 0)
    return 0.0
