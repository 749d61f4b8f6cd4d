"""Substitution and differentiation of expressions. Nothing here recurses, since formulas can be very deep."""

from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence, Set
from math import inf
from typing import Any

from driveline_fmu.symbolic.elimination import Guard, Partials
from driveline_fmu.symbolic.expression import Expression, Values, apply, is_number
from driveline_fmu.symbolic.ops import Scalar


class CircularDefinition(Exception):
    """Its argument lists the names around the circle."""


def ordered(roots: Iterable[Scalar]) -> list[Expression]:
    """Every expression that `roots` are made of, operands first."""
    found: dict[int, Expression] = {}
    pending = list(roots)
    while pending:
        node = pending.pop()
        if type(node) is Expression and node.index not in found:
            found[node.index] = node
            pending += node.operands
    return [found[index] for index in sorted(found)]


def names_in(*expressions: Scalar) -> Set[str]:
    """In a fixed order, since a set's changes from process to process, and a program's slots would follow it."""
    return dict.fromkeys(node.name for node in ordered(expressions) if node.name).keys()


class Substitution:
    """Puts `values` in place of symbols: once, or with `recursive` again in those values, until none is left."""

    def __init__(self, values: Mapping[str, Scalar], *, recursive: bool = False) -> None:
        self.values, self.recursive = values, recursive
        self.done: dict[int, Scalar] = {}

    def __call__(self, what: Any) -> Any:
        """Of an expression, or of each in any nest of dictionaries, lists and tuples."""
        if type(what) is Expression:
            return self._of(what)
        if isinstance(what, dict):
            return {key: self(value) for key, value in what.items()}
        if isinstance(what, tuple | list):
            return getattr(what, "_make", type(what))(map(self, what))
        return what

    def _of(self, root: Expression) -> Scalar:
        done, values, path, entered = self.done, self.values, [root], dict[str, None]()
        while path:
            node = path[-1]
            if node.index in done:
                path.pop()
            elif node.operands:
                new, changed = [], False
                for operand in node.operands:
                    value = done.get(operand.index) if type(operand) is Expression else operand
                    if value is None:
                        path.append(operand)
                        break
                    changed = changed or value is not operand
                    new.append(value)
                else:
                    done[path.pop().index] = _applied(node.operation, new) if changed else node
            elif node.operation != "load" or node.name not in values:
                done[node.index] = node
            elif not self.recursive or type(value := values[node.name]) is not Expression:
                done[node.index] = values[node.name]
            elif value.index in done:
                done[node.index] = done[value.index]
                entered.pop(node.name, None)
            elif node.name in entered:
                raise CircularDefinition(list(entered)[list(entered).index(node.name) :])
            else:
                entered[node.name] = None
                path.append(value)
        return done[root.index]


def _applied(operation: str, operands: list[Scalar]) -> Scalar:
    try:
        return apply(operation, *operands)
    except (ArithmeticError, ValueError):  # on numbers alone, in a branch that a select will drop
        return float("nan")


def gradients(expressions: Iterable[Scalar], names: Collection[str]) -> list[Values]:
    """The derivatives of each expression by those of `names` that it depends on."""
    return sparse_gradients(expressions, names, inf)[0]


def sparse_gradients(
    expressions: Iterable[Scalar], names: Collection[str], widest: float
) -> tuple[list[Values], dict[str, Values]]:
    """As `gradients`, but a sum that ties over `widest` terms to as many gets a name, by which the rest is derived.

    Also gives the gradient of each such sum. Where all depends on all through a chain, they stay few and short.
    """
    return _derived(list(expressions), lambda name: (name, 1.0) if name in names else None, widest)


def changes(expressions: Mapping[str, Scalar], seeds: Mapping[str, Scalar]) -> Values:
    """The change of each expression, to first order, when the symbols change by `seeds`."""
    found, _ = _derived(list(expressions.values()), lambda name: ("", seeds[name]) if name in seeds else None, inf)
    return {name: slope.get("", 0.0) for name, slope in zip(expressions, found, strict=True)}


def _derived(
    roots: list[Scalar], seed: Callable[[str], tuple[str, Scalar] | None], widest: float
) -> tuple[list[Values], dict[str, Values]]:
    """`seed` gives the name of the direction in which a symbol changes, and its rate there."""
    nodes, partials = ordered(roots), Partials()
    guards, known = guards_of(roots, nodes), partials.sources
    for node in nodes:
        edges: list[tuple[Hashable, Scalar, Guard]] = []
        if node.operation == "load" and (seeded := seed(node.name)):
            partials.add_node(seeded[0], {})
            edges.append((*seeded, {}))
        for position, operand in enumerate(node.operands):
            if type(operand) is Expression and operand.index in known:
                partial = float(position > 0) if node.operation == "select" else _partial(node, position)
                edges += [(operand.index, partial, _branch(node, position))] * (not is_number(partial, 0))
        if edges:
            partials.add_node(node.index, guards[node.index])
            for source, partial, tests in edges:
                partials.add_edge(source, node.index, partial, tests)
    for number, root in enumerate(roots):
        partials.add_node((number,), {})
        if type(root) is Expression and root.index in known:
            partials.add_edge(root.index, (number,), 1.0, {})
    left = partials.eliminate([node.index for node in nodes if node.index in known], widest * widest)
    names: dict[Hashable, str] = {node: f"sum:{number}" for number, node in enumerate(left)}

    def gradient(node: Hashable) -> Values:
        return {names.get(x, str(x)): partial for x, partial in known[node].items() if not is_number(partial, 0)}

    return [gradient((number,)) for number in range(len(roots))], {name: gradient(x) for x, name in names.items()}


def _branch(node: Expression, position: int) -> Guard:
    test = node.operands[0]
    return {(test.index, position == 1): test} if node.operation == "select" and position else {}


def guards_of(roots: list[Scalar], nodes: list[Expression]) -> dict[int, Guard]:
    """For each of the `ordered` nodes, the tests that hold wherever its value is needed."""
    guards: dict[int, Guard] = {root.index: {} for root in roots if type(root) is Expression}
    for node in reversed(nodes):
        own = guards[node.index]
        for position, operand in enumerate(node.operands):
            if type(operand) is Expression:
                guard = own | _branch(node, position) if node.operation == "select" else own
                known = guards.setdefault(operand.index, guard)
                if known and known is not guard:
                    guards[operand.index] = {key: test for key, test in known.items() if key in guard}
    return guards


def _partial(node: Expression, position: int) -> Scalar:
    return partial_derivative(node.operation, position, node.operands, node, apply)


def partial_derivative(
    operation: str, position: int, operands: Sequence[Scalar], result: Scalar, call: Callable[..., Scalar]
) -> Scalar:
    """By the operand at `position`. `call` applies an operation, be it to expressions or to arrays of numbers."""
    a, b = operands[0], operands[-1]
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
            return -result * call("div", 1.0, b) if position else call("div", 1.0, b)
        case "sqrt":
            return call("select", result == 0, 0.0, call("div", 0.5, result))
        case "sin":
            return call("cos", a)
        case "cos":
            return -call("sin", a)
        case "tan":
            return 1 + result * result
        case "atan":
            return 1 / (1 + a * a)
        case "atan2":
            return (-a if position else b) / (a * a + b * b + 1e-300)
        case "exp":
            return result
        case "log":
            return call("div", 1.0, a)
        case "pow" if position:
            return result * call("log", call("select", a == 0, 1.0, abs(a)))
        case "pow":
            return call("select", a == 0, call("select", b == 1, 1.0, 0.0), result * call("div", b, a))
        case "fabs":
            return call("select", a > 0, 1.0, call("select", a < 0, -1.0, 0.0))
    return 0.0
