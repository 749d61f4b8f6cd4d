"""Values and exact slopes of expressions, at one state or at many samples at once. Only live branches are visited."""

import operator
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import numpy as np

from driveline_fmu.symbolic import cells
from driveline_fmu.symbolic.calculus import partial_derivative
from driveline_fmu.symbolic.expression import Expression, Scalar

Samples = Any  # a number, or an array with one for each sample
Slopes = dict[str, Samples]
Found = tuple[Samples, Slopes]
_NONE: Slopes = {}


def _cell(table: Sequence[float], place: Samples) -> Samples:
    return np.take(table, place.astype(int), mode="clip") if varies(place) else cells.cell(table, place)


def _seek(table: Sequence[float], first: float, count: float, x: Samples) -> Samples:
    return np.searchsorted(table[int(first) + 1 : int(first + count) - 1], x, "right") * 1.0


_ON_SAMPLES: dict[str, Callable[..., Samples]] = {
    **{name: getattr(operator, name) for name in ("add", "sub", "mul", "neg", "lt", "le", "eq", "ne")},
    **{name: getattr(np, name) for name in ("sqrt", "sin", "cos", "tan", "exp", "log", "fabs", "floor")},
    **{name: getattr(np, f"logical_{name}") for name in ("not", "and", "or")},
    "atan": np.arctan,
    "atan2": np.arctan2,
    "div": np.divide,
    "pow": np.float_power,
    "cell": _cell,
    "seek": _seek,
    "put": cells.put,
    "select": lambda test, then, otherwise: (
        np.where(test, then, otherwise) if varies(test) else then if test else otherwise
    ),
}
_ARITHMETIC = ("add", "sub", "mul", "neg")


def varies(samples: Samples) -> bool:
    return type(samples) is np.ndarray


def mean(samples: Samples) -> float:
    return float(samples.mean() if varies(samples) else samples)


class Tangent:
    """A symbol follows its definition, or else has its entry in `values`.

    Slopes are by the symbols in `seeds`. One that has a definition counts as an addition to that, of the size that
    `seeds` gives. No slope passes through a symbol or an operation in `held`.
    """

    def __init__(
        self,
        definitions: Mapping[str, Scalar],
        values: Mapping[str, Samples],
        seeds: Mapping[str, float] | None = None,
        held: Collection[str] = (),
    ) -> None:
        self._definitions, self._values, self._seeds, self._held = definitions, values, seeds or {}, held
        self._done: dict[int, Found] = {}
        self._visits: list[tuple[Expression, tuple[Scalar, ...]]] = []  # each after all that it needed

    def forced(self, values: Mapping[str, Samples]) -> "Tangent":
        """With these in place of any values or definitions. What they do not bear on is not worked out again."""
        definitions = {name: each for name, each in self._definitions.items() if name not in values}
        new = Tangent(definitions, {**self._values, **values}, self._seeds, self._held)
        for node, needed in self._visits:
            sources = (x.index for x in (*needed, *node.operands[:1]) if type(x) is Expression)
            if node.name not in values and all(map(new._done.__contains__, sources)):
                new._done[node.index] = self._done[node.index]
                new._visits.append((node, needed))
        return new

    def value(self, expression: Scalar) -> Samples:
        return self._of(expression)[0]

    def slopes(self, expression: Scalar) -> Slopes:
        return self._of(expression)[1]

    @np.errstate(all="ignore")
    def _of(self, root: Scalar) -> Found:
        done, path = self._done, [root] if type(root) is Expression else []
        while path:
            node = path[-1]
            if node.index in done:
                path.pop()
                continue
            needed = self._needed(node)
            if waiting := [x for x in needed if type(x) is Expression and x.index not in done]:
                path += waiting
                continue
            found = [done[x.index] if type(x) is Expression else (x, _NONE) for x in needed]
            self._visits.append((node, needed))
            if node.operation == "select":
                done[node.index] = found[0] if len(found) == 1 else _selected(*found)
            elif node.operands:
                done[node.index] = _applied(node.operation, found, node.operation not in self._held)
            else:
                done[node.index] = self._leaf(node, found)
        return done[root.index] if type(root) is Expression else (root, _NONE)

    def _needed(self, node: Expression) -> tuple[Scalar, ...]:
        if node.operation == "select":
            if (test := self._done.get(node.operands[0].index)) is None:
                return node.operands[:1]
            if varies(test[0]) and test[0].any() != test[0].all():
                return node.operands
            return (node.operands[1 if (test[0][0] if varies(test[0]) else test[0]) else 2],)
        is_defined = node.operation == "load" and node.name in self._definitions
        return (self._definitions[node.name],) if is_defined else node.operands

    def _leaf(self, node: Expression, defined: list[Found]) -> Found:
        value, slopes = defined[0] if defined else (self._values.get(node.name, 0.0), _NONE)
        if node.name in self._held:
            slopes = _NONE
        if node.name in self._seeds:
            return value + self._seeds[node.name], slopes | {node.name: 1.0}
        return value, slopes


def _selected(test: Found, then: Found, otherwise: Found) -> Found:
    names = then[1].keys() | otherwise[1].keys()
    slopes = {name: np.where(test[0], then[1].get(name, 0.0), otherwise[1].get(name, 0.0)) for name in names}
    return np.where(test[0], then[0], otherwise[0]), slopes


def _call(operation: str, *operands: Samples) -> Samples:
    return _ON_SAMPLES[operation](*operands)


def _applied(operation: str, operands: list[Found], has_slopes: bool) -> Found:
    numbers = [value for value, _ in operands]
    if operation in _ARITHMETIC:  # NumPy would take a sum of truths for their union
        numbers = [value * 1.0 for value in numbers]
    value = _call(operation, *numbers)
    total: Slopes = {}
    for position, (_, slopes) in enumerate(operands if has_slopes else ()):
        if slopes and (varies(factor := partial_derivative(operation, position, numbers, value, _call)) or factor):
            for name, slope in slopes.items():
                total[name] = total[name] + factor * slope if name in total else factor * slope
    return value, total
