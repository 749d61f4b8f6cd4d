"""Reads a formula by its own small grammar. No text of it is ever run as code."""

import math
import re
from collections.abc import Callable, Mapping
from functools import reduce

from driveline_fmu.errors import InputError, suggest
from driveline_fmu.symbolic.ops import Scalar, clip, fabs, maximum, minimum

LONGEST, DEEPEST = 10_000, 40  # characters, and brackets within brackets
NAME = re.compile(r"[A-Za-z_]\w*(?:\[\d+])?(?:\.[A-Za-z_]\w*(?:\[\d+])?)*", re.ASCII)
_NUMBER = re.compile(r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?", re.ASCII)
_TOKEN = re.compile(rf"{NAME.pattern}|{_NUMBER.pattern}|\*\*|//|\S", re.ASCII)
_ALLOWED = "A formula has outputs, numbers in SI, + - * /, brackets, min, max, abs and clip."
# Each with the least and the most that it takes, and those in words.
_FUNCTIONS: dict[str, tuple[Callable[..., Scalar], int, float, str]] = {
    "min": (lambda *values: reduce(minimum, values), 2, math.inf, "two values or more"),
    "max": (lambda *values: reduce(maximum, values), 2, math.inf, "two values or more"),
    "abs": (fabs, 1, 1, "one value"),
    "clip": (clip, 3, 3, "a value, its least and its greatest"),
}


def names_in_formula(text: str, label: str) -> list[str]:
    """The variables that it reads, once its grammar has been checked."""
    if len(text) > LONGEST:
        raise InputError(f"{label[:100]}...: it has {len(text)} characters, and a formula can have {LONGEST} at most.")
    names = dict.fromkeys(token for token in _TOKEN.findall(text) if NAME.fullmatch(token) and token not in _FUNCTIONS)
    evaluate(text, dict.fromkeys(names, math.nan), label, lambda divisor: divisor)
    return list(names)


def evaluate(text: str, values: Mapping[str, Scalar], label: str, guarded: Callable[[Scalar], Scalar]) -> Scalar:
    """`guarded` gives what to divide by in place of each divisor."""
    parser = _Parser(_TOKEN.findall(text)[::-1], values, label, guarded)
    result = parser.sum(0)
    parser.expect("")
    return result


class _Parser:
    def __init__(
        self, ahead: list[str], values: Mapping[str, Scalar], label: str, guarded: Callable[[Scalar], Scalar]
    ) -> None:
        self._ahead, self._values, self._label, self._guarded = ahead, values, label, guarded

    def sum(self, depth: int) -> Scalar:
        if depth > DEEPEST:
            raise InputError(f"{self._label}: brackets can be nested {DEEPEST} deep at most.")
        total = self._product(depth)
        while sign := self._take("+", "-"):
            total = total + self._product(depth) if sign == "+" else total - self._product(depth)
        return total

    def expect(self, token: str) -> None:
        if (found := self._next()) != token:
            raise self._misplaced(found)

    def _product(self, depth: int) -> Scalar:
        total = self._signed(depth)
        while operator := self._take("*", "/"):
            factor = self._signed(depth)
            if operator == "/" and isinstance(factor, float) and factor == 0:
                raise InputError(f"{self._label}: it divides by 0.")
            total = total * factor if operator == "*" else total / self._guarded(factor)
        return total

    def _signed(self, depth: int) -> Scalar:
        sign = 1.0
        while found := self._take("+", "-"):
            sign = -sign if found == "-" else sign
        return sign * self._term(depth)

    def _term(self, depth: int) -> Scalar:
        token = self._next()
        if token == "(":
            inner = self.sum(depth + 1)
            self.expect(")")
            return inner
        if _NUMBER.fullmatch(token):
            if float(token) > 1e100:
                raise InputError(f"{self._label}: {token} is too large to compute with.")
            return float(token)
        if NAME.fullmatch(token) and self._take("("):
            return self._call(token, depth)
        if token not in self._values:
            raise self._misplaced(token)
        return self._values[token]

    def _call(self, name: str, depth: int) -> Scalar:
        if name not in _FUNCTIONS:
            hint = suggest(name, _FUNCTIONS)
            raise InputError(f"{self._label}: there is no function '{name}'. {_ALLOWED} {hint * hint.endswith('?')}")
        function, least, most, takes = _FUNCTIONS[name]
        arguments = [self.sum(depth + 1)]
        while self._take(","):
            arguments.append(self.sum(depth + 1))
        self.expect(")")
        if not least <= len(arguments) <= most:
            raise InputError(f"{self._label}: {name} takes {takes}, but is given {len(arguments)}.")
        if name == "clip" and all(isinstance(each, float) for each in arguments[1:]) and arguments[1] > arguments[2]:
            raise InputError(f"{self._label}: clip takes {takes}, but {arguments[1]:g} is above {arguments[2]:g}.")
        return function(*arguments)

    def _next(self) -> str:
        return self._ahead.pop() if self._ahead else ""

    def _take(self, *tokens: str) -> str:
        return self._next() if self._ahead and self._ahead[-1] in tokens else ""

    def _misplaced(self, token: str) -> InputError:
        fault = f"{token!r} cannot stand there" if token else "it ends too soon"
        return InputError(f"{self._label}: {fault}. {_ALLOWED}")
