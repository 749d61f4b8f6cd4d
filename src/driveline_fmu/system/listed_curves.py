"""The curves whose first points are parameters with names, such as `curve[3].torque`. Any further ones are cells."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from driveline_fmu.components.rotating.engine import Engine
from driveline_fmu.components.rotating.torque_converter import MAKES_ENERGY, TorqueConverter, is_passive
from driveline_fmu.errors import InputError
from driveline_fmu.modelling.component import Component
from driveline_fmu.modelling.table import Cells, packed
from driveline_fmu.system.table_files import curve_columns, is_file
from driveline_fmu.system.table_points import MOST_CELLS, Numbers, in_si, rising, spelt

_EXAMPLES: dict[type[Component], str] = {
    Engine: 'a dyno file, or pairs such as [["1000 rpm", "150 N.m"], ["4750 rpm", "240 N.m"]]',
    TorqueConverter: "a file, or points such as [{ speed_ratio = 0, k_factor = 15, torque_ratio = 2 }]",
}


def has_listed_curve(kind: type[Component] | None) -> bool:
    return kind is not None and issubclass(kind, tuple(_EXAMPLES))


def read_listed_curve(
    kind: type[Component], raw: Any, label: str, folder: Path, warnings: list[str]
) -> tuple[dict[str, float], int, Cells]:
    """The values of the named points, the number of all, and the cells if that is more."""
    variables = kind.variables()
    members = {name.partition(".")[2]: each for name, each in variables.items() if name.startswith("curve[1].")}
    units = {name: variable.unit for name, variable in members.items()}
    if is_file(raw):
        columns = curve_columns(raw, units, label, folder, warnings, is_dyno=issubclass(kind, Engine))
    else:
        rows = _rows(kind, raw.tolist() if isinstance(raw, np.ndarray) else raw, list(members), label)
        columns = {name: in_si([row[n] for row in rows], units[name], label) for n, name in enumerate(members)}
    xs, *values = columns.values()
    named = {f"curve[{n}].{name}": float(x) for name, column in columns.items() for n, x in enumerate(column[:99], 1)}
    named = {name: value for name, value in named.items() if name in variables}
    if len(named) == len(xs) * len(columns):  # the part checks these itself
        return named, len(xs), ()
    _check(kind, columns, label)
    return named, len(xs), packed(xs.tolist(), range(len(values)), np.column_stack(values).ravel().tolist())


def _rows(kind: type[Component], raw: Any, names: list[str], label: str) -> list[Any]:
    """A point that is given by its names keeps the defaults of those that it leaves out."""
    rows, variables = list(raw) if isinstance(raw, list | tuple) else [], kind.variables()
    for number, row in enumerate(rows, 1):
        if isinstance(row, Mapping) and row.keys() <= set(names):
            usual = {
                name: variables[full].default for name in names if (full := f"curve[{number}].{name}") in variables
            }
            rows[number - 1] = [value for name in names if (value := {**usual, **row}.get(name)) is not None]
    if not rows or not all(isinstance(row, list | tuple) and len(row) == len(names) for row in rows):
        example = next(text for base, text in _EXAMPLES.items() if issubclass(kind, base))
        raise InputError(f"{label} must be the path of {example}.")
    return rows


def _check(kind: type[Component], columns: dict[str, Numbers], label: str) -> None:
    for number, (name, column) in enumerate(columns.items()):
        variable = kind.variables()[f"curve[1].{name}"]
        if len(column) > MOST_CELLS:
            raise InputError(f"{label} has {len(column)} points, and a table can have {MOST_CELLS} at most.")
        if number == 0:
            rising(column, name, variable.unit, label)
        for place in np.flatnonzero((column < variable.limits[0]) | (column > min(variable.limits[1], 1e100)))[:1]:
            value = spelt(column[place], variable.unit)
            raise InputError(f"{label}: point {place + 1} has a {name} of {value}: it must be {variable.allowed}.")
    for ratio, gain in zip(columns.get("speed_ratio", ()), columns.get("torque_ratio", ()), strict=True):
        if not is_passive(float(ratio), float(gain)):
            raise InputError(f"{label}: a torque_ratio of {gain:g} at a speed ratio of {ratio:g} {MAKES_ENERGY}")
