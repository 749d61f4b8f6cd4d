"""Markdown tables of variables, from their declarations."""

import math
import re
from collections.abc import Iterable
from dataclasses import replace

from driveline_fmu.compiler.trace import flanges_of
from driveline_fmu.compiler.tuning import tuned_variables
from driveline_fmu.modelling.component import Component
from driveline_fmu.modelling.declaration import Variable, walk
from driveline_fmu.modelling.flange import Flange
from driveline_fmu.modelling.freedom import TRANSLATION
from driveline_fmu.modelling.line_end import LineEnd

_TITLES = {"parameter": "Parameter", "input": "Input", "output": "Output", "local": "State"}
_INDEX = re.compile(r"\[\d+\]")

_LOOSE_FLANGE = Flange(**LineEnd().members())


def variable_table(component: type[Component]) -> str:
    """All but the variables that every flange has, which `flange_table` lists."""
    flanges = flanges_of(component)
    common = {each.named(flange, name) for flange, each in flanges.items() for name, _ in walk(_LOOSE_FLANGE)}
    tables = tables_of(variable for name, variable in tuned_variables(component).items() if name not in common)
    if not flanges:
        return tables
    names = ", ".join(f"`{flange}`" + " (translating)" * (each is TRANSLATION) for flange, each in flanges.items())
    shared = "[variables of every flange](../reference/conventions.md#flanges)"
    return f"Flanges: {names}. Each also has the {shared}.\n\n{tables}"


def flange_table() -> str:
    return tables_of(
        replace(found, name=name) for name, found in walk(_LOOSE_FLANGE, "f") if isinstance(found, Variable)
    )


def tables_of(variables: Iterable[Variable], given_as: str = "Default") -> str:
    # The members of a list share a row, and so do like members of like groups.
    alike: dict[tuple[str, Variable], list[Variable]] = {}
    for variable in variables:
        last_part = _INDEX.sub("", variable.name).split(".")[-1]
        key = last_part if given_as == "Default" else variable.name  # a user's values are each worth a row
        alike.setdefault((key, replace(variable, name="", default=0)), []).append(variable)
    tables = []
    for causality, title in _TITLES.items():
        given = causality in ("parameter", "input")
        header = [title, "Unit", *[given_as, "Allowed"] * given, "Meaning"]
        rows = [_row(same, given) for same in alike.values() if same[0].causality == causality]
        if rows:
            tables.append("\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows)))
    return "\n\n".join(tables)


def _row(same: list[Variable], given: bool) -> list[str]:
    first = same[0]
    listed = _INDEX.search(first.name)
    one_list = listed and len({_INDEX.sub("", variable.name) for variable in same}) == 1
    names = [same[-1].name.replace("[", "[1..")] if one_list else [variable.name for variable in same]
    defaults = [_default(variable) for variable in same]
    if len(set(defaults)) == 1:
        defaults = defaults[:1]
    elif len(defaults) > 4:
        defaults = [*defaults[:2], "…", defaults[-1]]
    allowed = first.allowed.removeprefix("one of ").replace("a finite number", "any")
    notes = [*first.only, *["tunable"] * first.tunable]
    return [
        ", ".join(f"`{name}`" for name in names),
        first.unit or first.type,
        *[", ".join(defaults), allowed] * given,
        first.description + f" ({', '.join(notes)})" * bool(notes),
    ]


def _default(variable: Variable) -> str:
    if variable.items:
        return variable.items[int(variable.default) - 1]
    if variable.type == "Boolean":
        return str(bool(variable.default)).lower()
    in_degrees = variable.unit == "rad" and variable.default and (variable.below or variable.at_most)
    return f"{variable.default:.6g}" + f" ({math.degrees(variable.default):.6g} deg)" * bool(in_degrees)
