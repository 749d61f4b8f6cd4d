"""Substitution and differentiation of expressions. Nothing here recurses, since formulas can be very deep."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence, Set
from typing import Any, NamedTuple

from driveline_fmu.symbolic.expression import Expression, Values, apply, is_number
from driveline_fmu.symbolic.ops import Scalar, where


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


class _Slope(NamedTuple):
    """`scale` times `base`. Along a chain of functions only the scale changes, which saves most multiplications."""

    scale: Scalar
    base: Values

    def spread(self) -> Values:
        return {name: self.scale * part for name, part in self.base.items()}


def gradients(expressions: Iterable[Scalar], names: Collection[str]) -> list[Values]:
    """The derivatives of each expression by those of `names` that it depends on."""
    return _forward(list(expressions), lambda name: _Slope(1.0, {name: 1.0}) if name in names else None)


def sparse_gradients(
    expressions: Iterable[Scalar], names: Collection[str], widest: float
) -> tuple[list[Values], dict[str, Values]]:
    """As `gradients`, but a sum that depends on over `widest` names gets a name, by which the rest is derived.

    Also gives the gradient of each such sum. Where all depends on all through a chain, they stay few and short.
    """
    sums: dict[str, Values] = {}

    def narrowed(node: Expression, slope: _Slope) -> _Slope:
        if len(slope.base) <= widest or node.operation not in ("add", "sub"):
            return slope
        name = f"sum:{len(sums)}"
        sums[name] = slope.spread()
        return _Slope(1.0, {name: 1.0})

    found = _forward(list(expressions), lambda name: _Slope(1.0, {name: 1.0}) if name in names else None, narrowed)
    return found, sums


def changes(expressions: Mapping[str, Scalar], seeds: Mapping[str, Scalar]) -> Values:
    """The change of each expression, to first order, when the symbols change by `seeds`."""
    base = {"": 1.0}
    found = _forward(list(expressions.values()), lambda name: _Slope(seeds[name], base) if name in seeds else None)
    return {name: slope.get("", 0.0) for name, slope in zip(expressions, found, strict=True)}


def _forward(roots: list[Scalar], seed: Any, narrowed: Any = lambda node, slope: slope) -> list[Values]:
    slopes: dict[int, _Slope] = {}
    for node in ordered(roots):
        if not node.operands:
            slope = seed(node.name) if node.operation == "load" else None
        else:
            inner = [slopes.get(x.index) if type(x) is Expression else None for x in node.operands]
            slope = _chained(node, inner) if any(inner) else None
        if slope and not is_number(slope.scale, 0):
            slopes[node.index] = narrowed(node, slope)
    found = [slopes.get(root.index) if type(root) is Expression else None for root in roots]
    return [
        {n: part for n, part in slope.spread().items() if not is_number(part, 0)} if slope else {} for slope in found
    ]


def _chained(node: Expression, inner: list[_Slope | None]) -> _Slope | None:
    if node.operation == "select":
        # Each branch's derivative stays inside that branch, where it is known to be finite.
        test, (_, then, otherwise) = node.operands[0], inner
        if not (then or otherwise):
            return None
        if then and otherwise and then.base is otherwise.base:
            return _Slope(where(test, then.scale, otherwise.scale), then.base)
        yes, no = (slope.spread() if slope else {} for slope in (then, otherwise))
        return _Slope(1.0, {name: where(test, yes.get(name, 0.0), no.get(name, 0.0)) for name in {**yes, **no}})
    terms = [_Slope(_partial(node, n) * slope.scale, slope.base) for n, slope in enumerate(inner) if slope]
    terms = [term for term in terms if not is_number(term.scale, 0)]
    if len(terms) < 2:
        return terms[0] if terms else None
    if terms[0].base is terms[1].base:
        return _Slope(terms[0].scale + terms[1].scale, terms[0].base)
    total = terms[0].spread()
    for name, part in terms[1].spread().items():
        total[name] = total.get(name, 0.0) + part
    return _Slope(1.0, total)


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
