"""A user's part as plain data: what it declares and what its equations say.

The part that is rebuilt from this needs none of the user's code. So a package or a worker can have it, and reading one
runs nothing.
"""

import json
import re
from collections.abc import Callable
from dataclasses import asdict, fields
from functools import cache
from typing import Any

from driveline_fmu.cache import remembered
from driveline_fmu.compiler.changing_mechanics import refuse_changing_mechanics
from driveline_fmu.compiler.trace import Trace, flanges_of, place_of, trace
from driveline_fmu.components import COMPONENTS
from driveline_fmu.errors import InputError
from driveline_fmu.modelling.component import Component, Example, made_class
from driveline_fmu.modelling.declaration import Axis, Group, Variable, children
from driveline_fmu.modelling.flange import Flange, TranslatingFlange
from driveline_fmu.modelling.housing import Grounded, Housing
from driveline_fmu.modelling.mechanical import Mechanical, heat_flow_of
from driveline_fmu.modelling.si_units import checked
from driveline_fmu.modelling.statements import Contact, Motion, Notice, Period, Statements
from driveline_fmu.modelling.table import sound
from driveline_fmu.symbolic.calculus import names_in
from driveline_fmu.symbolic.expression import ON_NUMBERS, Expression, apply, symbol, tracing

FORMAT = 1
_PREFIX = "@."  # stands for the part's name
_BASES: dict[str, type[Component]] = {"Component": Component, "Mechanical": Mechanical} | COMPONENTS
_TUPLES: dict[str, Callable[..., Any]] = {kind.__name__: kind._make for kind in (Contact, Motion, Notice, Period)}
_GROUPS = {"translating_flange": TranslatingFlange, "flange": Flange, "group": Group}
_OPTIONS = ("role", "stiff", "coarseness", "model_exchange")
_REPLACEABLE = ("heat_flow", "housing")  # a part may have its own of these names
_NAME = re.compile(r"[A-Za-z]\w*", re.ASCII)
_SYMBOL = re.compile(r"(@\.)?[\w.:\[\] -]+", re.ASCII)


def transcribed(component: type[Component], source: str = "") -> type[Component]:
    """The same part, free of its code. `source` is what a system file calls it."""
    if transcript_of(component):
        return component
    base = next(kind for kind in component.__mro__ if kind in _BASES.values())
    inherited, nodes = base().members(), _Nodes()
    if any("__init__" in vars(kind) for kind in component.__mro__ if kind not in base.__mro__):
        raise InputError(f"{place_of(component)}: a part has no __init__. Declare its values with parameter.")
    members = {name: member for name, member in component().members().items() if member is not inherited.get(name)}
    new_names = [name for name in members if name not in _REPLACEABLE]
    for name in (name for name in new_names if name not in inherited and hasattr(base, name)):
        raise InputError(f"{place_of(component)}: '{name}' is a word of the modelling language. Choose another name.")
    for name in (name for name in new_names if name in Mechanical().members() and name in inherited):
        raise InputError(f"{place_of(component)}: every part has '{name}' already. Choose another name.")
    with tracing():
        traced = trace(component, _PREFIX)
        refuse_changing_mechanics(traced)
        _control_errors(traced, base)
        said = {member.name: getattr(traced.said, member.name) for member in fields(Statements)[1:]}
        equations = nodes.written({"cases": traced.cases, **{kind: each for kind, each in said.items() if each}})
    transcript = {
        "format": FORMAT,
        "name": "Own" * (component.__name__ in COMPONENTS) + component.__name__,  # so that no FMU passes for ours
        "source": source,
        "place": place_of(component),
        "summary": (component.__doc__ or component.__name__).strip().partition("\n")[0],
        "base": base.__name__,
        "options": {name: getattr(component, name) for name in _OPTIONS},
        "example": asdict(component.example),
        "members": {name: _written(member) for name, member in members.items()},
        "nodes": nodes.listed,
        "equations": equations,
    }
    if has_housing(component):
        transcript["housed"] = transcript_of(transcribed(housed(component), source))
    try:
        return part_from(json.dumps(transcript, default=float))
    except (TypeError, ValueError) as error:
        raise InputError(f"{place_of(component)}: {error}.") from None


def transcript_of(component: type[Component]) -> dict[str, Any] | None:
    found: dict[str, Any] | None = vars(component).get("_transcript")
    return found


def has_housing(component: type[Component]) -> bool:
    """Whether it has one that is still the ground."""
    transcript = transcript_of(component)
    return "housed" in transcript if transcript else isinstance(getattr(component, "housing", None), Grounded)


@remembered
def housed(component: type[Component]) -> type[Component]:
    """The same part, with its housing as a flange."""
    if transcript := transcript_of(component):
        return part_from(json.dumps(transcript["housed"]))
    members = {"housing": Housing(), "__doc__": component.__doc__, "_on_the_ground": component}
    made: type[Component] = made_class(component.__name__, component, members, housed, component)
    return made


def on_the_ground(component: type[Component]) -> type[Component]:
    """Undoes `housed`, and any further gears, for one of our parts."""
    found: type[Component] | None = vars(component).get("_on_the_ground")
    return on_the_ground(found) if found else component


def declared_by_user(component: type[Component]) -> dict[str, Variable]:
    """Of a transcribed part, the variables that it does not inherit as they are."""
    inherited = _BASES[vars(component)["_transcript"]["base"]].variables()
    return {name: variable for name, variable in component.variables().items() if inherited.get(name) != variable}


@cache
def part_from(text: str) -> type[Component]:
    """From a transcript as JSON. One that is damaged raises a built-in error."""
    data = json.loads(text)
    if data["format"] > FORMAT:
        raise ValueError("it was written by a later release")

    def replay(prefix: str) -> Trace:
        equations = _replayed(data, prefix)
        cases = equations.pop("cases")
        equations |= {"reflected": equations.pop("felt")} if "felt" in equations else {}  # as earlier releases had it
        said, heat = Statements(prefix, **equations), f"{prefix}energy.dissipated"
        if issubclass(part, Mechanical) and "heat_flow" not in data["members"]:  # which earlier releases left out
            said.outputs.setdefault(f"{prefix}heat_flow", heat_flow_of(said, said.outputs.get(heat, symbol(heat))))
        return Trace(part, said, cases, [prefix + name for name in flanges_of(part)], is_users=True)

    members = {_named(name): _read(member) for name, member in data["members"].items()}
    rates = data["equations"]["named"].get("rates", {}).get("named", ())
    if data["base"] == "RackAndPinion" and f"{_PREFIX}b.position" in rates:  # in earlier releases, b was no flange
        rack = _BASES[data["base"]]().members()["b"].members()
        members.setdefault("b", Group(**{name: member for name, member in rack.items() if name != "speed"}))
    members |= {name: value for name, value in data["options"].items() if name in _OPTIONS}
    members["example"] = Example(**data["example"])
    members |= {"__doc__": data["summary"], "_place": data["place"], "_transcript": data, "_replay": replay}
    part: type[Component] = made_class(_named(data["name"]), _BASES[data["base"]], members, part_from, text)
    with tracing():
        replay("")
    return part


def _control_errors(traced: Trace, base: type[Component]) -> None:
    """A user's state is accurate without being asked to be."""
    said, variables = traced.said, traced.component.variables()
    for name in said.rates:
        if (short := name.removeprefix(_PREFIX)) not in base.variables():
            said.tolerances.setdefault(name, (1e-6 * (variables[short].nominal or 1e-2), 1e-6))
    # Nothing tells the solver of a pulse in time or angle that lies ahead, so it must not outstep the host.
    acting = [*said.rates.values(), *traced.cases.values(), *said.outputs.values()]
    acting += [torque for torque, _ in said.torques.values()] + [each.limit for each in said.contacts.values()]
    if names_in(*acting) & {"time", *traced.travels}:
        said.sampling[""] = True


def _named(name: str) -> str:
    if not _NAME.fullmatch(name):
        raise ValueError(f"'{name}' cannot be a name in an FMU. Use a to z, digits and _, and begin with a letter")
    return name


def _written(member: Any) -> Any:
    if isinstance(member, Variable):
        return {"variable": {f.name: value for f in fields(member) if (value := getattr(member, f.name)) != f.default}}
    if isinstance(member, list):
        return [*map(_written, member)]
    kind = next(kind for kind, each in _GROUPS.items() if isinstance(member, each))
    usual = _GROUPS[kind]().members()
    own = {name: _written(child) for name, _, child in children(member, "") if child is not usual.get(str(name))}
    return {kind: own}


def _read(data: Any) -> Any:
    if isinstance(data, list):
        return [*map(_read, data)]
    ((kind, content),) = data.items()
    if kind != "variable":
        return _GROUPS[kind](**{_named(n): _read(child) for n, child in content.items()})
    checked(content["unit"])
    lists = {key: tuple(map(_named, content[key])) for key in ("items", "only") if key in content}
    if "cells" in content:
        axes = tuple(Axis(_named(name), checked(unit)) for name, unit in content["axes"])
        content = content | {"axes": axes, "cells": sound(content["cells"])}
    return Variable(**content | lists)


class _Nodes:
    """Formulas as a list in which each operation comes after its operands. `[n]` stands for entry n."""

    def __init__(self) -> None:
        self.listed: list[list[Any]] = []
        self._numbers: dict[int, int] = {}

    def written(self, what: Any) -> Any:
        if isinstance(what, dict):
            named = all(isinstance(key, str) for key in what)
            values = [*map(self.written, what.values())]
            return {"named": dict(zip(what, values, strict=True))} if named else {"numbered": values}
        if isinstance(what, tuple):
            return {type(what).__name__: [*map(self.written, what)]}
        if type(what) is not Expression:
            return what
        pending = [what]
        while pending:
            node = pending.pop()
            waiting = [each for each in node.operands if type(each) is Expression and each.index not in self._numbers]
            if waiting:
                pending += [node, *reversed(waiting)]
            elif node.index not in self._numbers:
                self._numbers[node.index] = len(self.listed)
                self.listed.append([node.name] if node.name else [node.operation, *map(self.written, node.operands)])
        return [self._numbers[what.index]]


def _replayed(data: dict[str, Any], prefix: str) -> dict[str, Any]:
    nodes: list[Any] = []

    def renamed(name: str) -> str:
        return prefix + name.removeprefix(_PREFIX) if name.startswith(_PREFIX) else name

    def read(what: Any) -> Any:
        if isinstance(what, list):
            return nodes[what[0]]
        if not isinstance(what, dict):
            return what
        ((kind, content),) = what.items()
        if kind == "named":
            return {renamed(key): read(value) for key, value in content.items()}
        values = map(read, content)
        return dict(enumerate(values)) if kind == "numbered" else _TUPLES.get(kind, tuple)(values)

    for first, *operands in data["nodes"]:
        if not (first in (*ON_NUMBERS, "select") if operands else _SYMBOL.fullmatch(first)):
            raise ValueError(f"'{first}' cannot be a name in an FMU. Use a to z, digits and _")
        if any(isinstance(operand, str) or operand is None for operand in operands):
            raise TypeError("its equations compute with something that is no number")
        nodes.append(apply(first, *map(read, operands)) if operands else symbol(renamed(first)))
    equations: dict[str, Any] = read(data["equations"])
    return equations
