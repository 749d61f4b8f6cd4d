"""A component's equations, traced into symbols. Nothing here knows how time is stepped."""

import copy
import itertools
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import casadi

from driveline_fmu.modelling.component import Component, Notice, Statements
from driveline_fmu.modelling.declaration import Variable, children, walk
from driveline_fmu.modelling.flange import Flange
from driveline_fmu.physics.ops import Scalar, both, either, negate, where

Values = dict[str, Scalar]


class Symbols(dict[str, Any]):
    """One symbol per name, made when it is first asked for."""

    def __missing__(self, name: str) -> Any:
        self[name] = casadi.SX.sym(name)
        return self[name]

    def substitute(self, expressions: Iterable[Scalar], values: Mapping[str, Scalar]) -> list[Scalar]:
        old, new = [self[name] for name in values], [casadi.SX(value) for value in values.values()]
        symbolic = [casadi.SX(expression) for expression in expressions]
        return list(casadi.substitute(symbolic, old, new)) if old and symbolic else symbolic

    def apply(self, expressions: Mapping[str, Scalar], values: Mapping[str, Scalar]) -> Values:
        return dict(zip(expressions, self.substitute(expressions.values(), values), strict=True))


def names_in(*expressions: Scalar) -> set[str]:
    return {symbol.name() for symbol in casadi.symvar(casadi.vertcat(casadi.SX(0, 1), *map(casadi.SX, expressions)))}


@dataclass(frozen=True)
class Branch:
    """The equations for one combination of the component's `case` conditions."""

    statements: Statements
    outputs: Values
    start_angles: Values
    flange_inertias: Values


class _Chosen:
    """An enumeration's value, which compares with the names of its items."""

    def __init__(self, symbol: Scalar, items: tuple[str, ...]) -> None:
        self.symbol, self.items = symbol, items

    def __eq__(self, item: Any) -> Any:
        return self.symbol == self.items.index(item) + 1

    def __ne__(self, item: Any) -> Any:
        return negate(self == item)

    def among(self, items: tuple[str, ...]) -> Scalar:
        return self == items[0] if len(items) == 1 else either(self == items[0], self.among(items[1:]))


class Model:
    def __init__(self, component: type[Component], *, co_simulation: bool) -> None:
        self.component, self.co_simulation = component, co_simulation
        self.variables = component.variables()
        self.symbols = Symbols()
        self.flanges = [name for name, member in walk(component()) if isinstance(member, Flange)]
        self.conditions: Values = {}
        self._trace({})
        self.cases = {
            answers: self._trace(dict(zip(self.conditions, answers, strict=True)))
            for answers in itertools.product((True, False), repeat=len(self.conditions))
        }

    def named(self, causality: str) -> list[str]:
        return [name for name, variable in self.variables.items() if variable.causality == causality]

    def merged(self, of_case: Callable[[Branch], Values], missing: Callable[[str], Scalar] | None = None) -> Values:
        """What `of_case` gives, in whichever case applies. A name that a case leaves out keeps its value."""
        fallback = missing or self.symbols.__getitem__

        def merge(answers: tuple[bool, ...]) -> Values:
            if len(answers) == len(self.conditions):
                return of_case(self.cases[answers])
            condition = casadi.SX(list(self.conditions.values())[len(answers)])
            yes, no = merge((*answers, True)), merge((*answers, False))
            return {n: where(condition, yes.get(n, fallback(n)), no.get(n, fallback(n))) for n in {**yes, **no}}

        return merge(())

    def outputs(self) -> Values:
        return self.merged(lambda case: case.outputs)

    def rates(self) -> Values:
        """Of the continuous states, flange angles included."""
        angles = {f"{flange}.angle": self.outputs()[f"{flange}.speed"] for flange in self.flanges}
        return self.merged(lambda case: case.statements.rates, lambda _: 0) | angles

    def reinits(self) -> Values:
        def of_case(case: Branch) -> Values:
            values: Values = {}
            for name, value, when in case.statements.reinits:
                values[name] = where(when, value, values.get(name, self.symbols[name]))
            return values

        return self.merged(of_case)

    def states(self) -> list[str]:
        """Everything that the equations carry from one instant to the next."""
        samples = self.merged(lambda case: case.statements.samples)
        return list({**self.rates(), **self.reinits(), **samples, "time": 0})

    def starts(self) -> Values:
        """Every state's start, in terms of parameters and inputs alone."""
        starts: Values = dict.fromkeys(self.states(), 0.0)
        for case in self.cases.values():
            starts |= case.statements.starts | case.start_angles
        while names_in(*starts.values()) & starts.keys():
            starts = self.symbols.apply(starts, starts)
        return starts

    def notices(self) -> tuple[list[Notice], list[Notice]]:
        """Those that concern parameters alone, declared bounds first, and those to check at every step."""
        parameters = set(self.named("parameter"))
        by_text = {notice.text: notice for case in self.cases.values() for notice in case.statements.notices}
        fixed = [self._bounds(self.variables[name]) for name in self.named("parameter")]
        running = []
        for text, notice in by_text.items():
            if names_in(notice.when, *notice.values) <= parameters:
                fixed.append(notice)
                continue

            def parts(case: Branch, text: str = text) -> Values:
                found = [(n.when, *n.values) for n in case.statements.notices if n.text == text]
                return {str(index): part for index, part in enumerate(found[0] if found else ())}

            when, *values = self.merged(parts, lambda _: 0).values()
            running.append(replace(notice, when=when, values=tuple(values)))
        return [notice for notice in fixed if names_in(notice.when)], running

    def _bounds(self, variable: Variable) -> Notice:
        value, (low, high) = self.symbols[variable.name], variable.limits
        broken: Scalar = False
        if variable.above is not None or variable.at_least is not None:
            broken = value < low
        if variable.below is not None or variable.at_most is not None:
            # 90 degrees can come out of a unit conversion one bit too large.
            slack = 1e-14 if variable.unit == "rad" and variable.at_most is not None else 0
            broken = either(broken, value > high + slack)
        if variable.nonzero:
            broken = either(broken, value == 0)
        if variable.only:
            broken = both(broken, _Chosen(self.symbols["kind"], self.variables["kind"].items).among(variable.only))
        return Notice(broken, True, variable.complaint, (value,))

    def _trace(self, answers: dict[str, bool]) -> Branch:
        holders: dict[str, tuple[Any, str | int]] = {}

        def bind(member: Any, path: str) -> Any:
            if isinstance(member, Variable):
                return _Chosen(self.symbols[path], member.items) if member.items else self.symbols[path]
            bound = copy.copy(member)
            for key, name, child in children(member, path):
                holders[name] = (bound, key)
                (bound if isinstance(bound, list) else vars(bound))[key] = bind(child, name)  # type: ignore[index]
            return bound

        def read(name: str) -> Any:
            holder, key = holders[name]
            return holder[key] if isinstance(key, int) else getattr(holder, key)

        traced = bind(self.component(), "")
        traced.statements, traced.co_simulation = Statements(), self.co_simulation
        traced.cases, traced.conditions = answers, self.conditions
        traced.equations()
        outputs = {name: read(name) for name in self.named("output") if read(name) is not self.symbols[name]}
        start_angles = {f"{name}.angle": read(name).start_angle for name in self.flanges}
        return Branch(traced.statements, outputs, start_angles, {name: read(name).backing for name in self.flanges})
