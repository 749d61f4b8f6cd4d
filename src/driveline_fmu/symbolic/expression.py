"""A value that is not known yet. Arithmetic on it builds the formula that a kernel will later work out."""

import gc
import itertools
import math
import operator
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from driveline_fmu.symbolic import cells

Scalar = Any  # a float, or an Expression while a component is being traced
Values = dict[str, Scalar]


def _both(a: float, b: float) -> bool:
    return bool(a and b)


def _either(a: float, b: float) -> bool:
    return bool(a or b)


ON_NUMBERS: dict[str, Callable[..., Any]] = {
    **{name: getattr(operator, name) for name in ("add", "sub", "mul", "neg", "lt", "le", "eq", "ne")},
    **{name: getattr(math, name) for name in ("sqrt", "sin", "cos", "tan", "atan", "atan2", "exp", "log", "pow")},
    **{name: getattr(cells, name) for name in ("cell", "put", "seek", "bend", "floor")},
    "div": operator.truediv,
    "fabs": abs,
    "not": operator.not_,
    "and": _both,
    "or": _either,
}
_COMMUTING = ("add", "mul", "eq", "ne", "and", "or")
TRUTHS = ("lt", "le", "eq", "ne", "not", "and", "or")

_made: dict[tuple[Any, ...], "Expression"] = {}  # equal formulas are one object
_numbering = itertools.count()
_tracer = threading.RLock()


def _binary(operation: str, *, swapped: bool = False) -> Callable[..., Scalar]:
    return (lambda a, b: apply(operation, b, a)) if swapped else (lambda a, b: apply(operation, a, b))


class Expression:
    """An operation on numbers and other expressions, or a leaf, whose `name` is a variable's."""

    __slots__ = ("index", "name", "operands", "operation")
    __array_ufunc__ = None

    def __init__(self, operation: str, operands: tuple[Scalar, ...], name: str = "") -> None:
        self.operation, self.operands, self.name, self.index = operation, operands, name, next(_numbering)

    __add__, __radd__ = _binary("add"), _binary("add", swapped=True)
    __sub__, __rsub__ = _binary("sub"), _binary("sub", swapped=True)
    __mul__, __rmul__ = _binary("mul"), _binary("mul", swapped=True)
    __truediv__, __rtruediv__ = _binary("div"), _binary("div", swapped=True)
    __pow__, __rpow__ = _binary("pow"), _binary("pow", swapped=True)
    __lt__, __gt__ = _binary("lt"), _binary("lt", swapped=True)
    __le__, __ge__ = _binary("le"), _binary("le", swapped=True)
    __eq__, __ne__ = _binary("eq"), _binary("ne")
    __and__ = __rand__ = _binary("and")
    __or__ = __ror__ = _binary("or")

    def __invert__(self) -> Scalar:
        return apply("not", self)

    def __neg__(self) -> Scalar:
        return apply("neg", self)

    def __pos__(self) -> Scalar:
        return self

    def __abs__(self) -> Scalar:
        return apply("fabs", self)

    def __bool__(self) -> bool:
        raise TypeError(
            "a variable has no value yet while the equations are read, so if, and, or, not, min and max cannot act on"
            " it. Use where, both, either, negate, minimum and maximum, or self.case"
        )

    def __float__(self) -> float:
        raise TypeError(
            "a variable has no value yet while the equations are read, so Python's math cannot act on it."
            " Take sin, exp and the like from driveline_fmu.modelling"
        )

    def __repr__(self) -> str:
        return self.name or f"<{self.operation}>"


def symbol(name: str) -> Scalar:
    return _leaf("load", name)


def as_set(name: str) -> Scalar:
    """What the host has set `name` to. No substitution reaches it."""
    return _leaf("set", name)


def as_prepared(name: str) -> Scalar:
    """As `as_set`, for an input that is read only along with the parameters, and so costs nothing in a step."""
    return _leaf("prepared", name)


def _leaf(operation: str, name: str) -> Expression:
    key = (operation, name)
    if key not in _made:
        _made[key] = Expression(operation, (), name)
    return _made[key]


def is_number(value: Scalar, equal_to: float | None = None) -> bool:
    return type(value) is not Expression and (equal_to is None or value == equal_to)


def same(a: Scalar, b: Scalar) -> bool:
    return a is b or (type(a) is not Expression and type(b) is not Expression and a == b)


def apply(operation: str, *operands: Scalar) -> Scalar:
    if operation == "select":
        return _select(*operands)
    a, b = operands[0], operands[-1]
    if type(a) is not Expression or type(b) is not Expression:
        if type(a) is not Expression and type(b) is not Expression:
            return ON_NUMBERS[operation](*operands)
        if operation in _COMMUTING and type(a) is not Expression:
            operands = a, b = b, a
        simpler = _with_number(operation, a, b)
        if simpler is not None:
            return simpler
    elif (operation == "neg" and a.operation == "neg") or (
        operation == "not" and a.operation == "not" and a.operands[0].operation in TRUTHS
    ):
        return a.operands[0]
    elif operation in ("add", "sub") and b.operation == "neg":
        return apply("sub" if operation == "add" else "add", a, b.operands[0])
    elif operation == "add" and a.operation == "neg":
        return apply("sub", b, a.operands[0])
    elif a is b and operation in ("sub", "ne"):
        return 0.0
    elif operation in _COMMUTING and a.index > b.index:
        operands = b, a
    return _node(operation, operands)


def _with_number(operation: str, a: Scalar, b: Scalar) -> Scalar:
    """A simpler form of an operation on one number and one expression, or None."""
    if type(a) is not Expression:
        if a == 0 and operation in ("sub", "div"):
            return apply("neg", b) if operation == "sub" else 0.0
        return None
    match operation:
        case "add" | "sub" if b == 0:
            return a
        case "mul" if b in (0, 1, -1):
            return 0.0 if b == 0 else a if b == 1 else apply("neg", a)
        case "div" if b != 0:
            return apply("mul", a, 1 / b)
        case "pow" if b in (0, 1, 2, 3, 4):
            return math.prod([a] * int(b))
        case "and" | "or" if bool(b) == (operation == "or"):
            return bool(b)
        case "and" | "or":
            return a if a.operation in TRUTHS else apply("ne", a, 0)
    return None


def _select(test: Scalar, then: Scalar, otherwise: Scalar) -> Scalar:
    if type(test) is not Expression:
        return then if test else otherwise
    if test.operation == "not":
        return _select(test.operands[0], otherwise, then)
    if type(then) is Expression and then.operation == "select" and then.operands[0] is test:
        then = then.operands[1]
    if type(otherwise) is Expression and otherwise.operation == "select" and otherwise.operands[0] is test:
        otherwise = otherwise.operands[2]
    return then if same(then, otherwise) else _node("select", (test, then, otherwise))


def _node(operation: str, operands: tuple[Scalar, ...]) -> Expression:
    key = (operation, *[x.index if type(x) is Expression else (float(x),) for x in operands])
    found = _made.get(key)
    if found is None:
        found = _made[key] = Expression(operation, operands)
    return found


@contextmanager
def without_collection() -> Iterator[None]:
    """Expressions and graphs form no cycles, and to look for some takes a third of the time."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()


@contextmanager
def tracing() -> Iterator[None]:
    """Around all the work on one model, so that its kernels do not depend on what was traced before or beside it."""
    global _made
    with _tracer, without_collection():
        outer, _made = _made, {}
        try:
            yield
        finally:
            _made = outer
