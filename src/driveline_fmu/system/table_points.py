"""A curve or a map as points, such as a system file lists."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from driveline_fmu.errors import InputError
from driveline_fmu.modelling.declaration import Variable
from driveline_fmu.modelling.table import Cells, packed
from driveline_fmu.units import is_unit, split_quantity, to_si

MOST_CELLS = 1_000_000
Numbers = NDArray[np.float64]


@dataclass(frozen=True)
class Points:
    """In SI, with one row of `values` for each of `xs`. A curve has the one column at 0."""

    xs: Numbers
    ys: Numbers
    values: Numbers
    warnings: Sequence[str] = ()


def is_table(raw: Any) -> bool:
    """As against a plain number, with or without its unit."""
    if not isinstance(raw, str):
        return isinstance(raw, Mapping | Path | list | tuple | np.ndarray)
    quantity = split_quantity(raw)
    has_file_ending = len(ending := raw.rpartition(".")[2]) > 2 and "." in raw and ending.isalpha()
    return quantity is None or (has_file_ending and not is_unit(quantity[1]))


def points_given(variable: Variable, raw: Any, label: str) -> Points:
    """`label` names the table, with the file and line that give it."""
    return (_from_grid if isinstance(raw, Mapping) else _from_rows)(variable, raw, label)


def cells_of(variable: Variable, points: Points, label: str) -> Cells:
    if points.values.size > MOST_CELLS:
        raise InputError(f"{label} has {points.values.size} values, and a table can have {MOST_CELLS} at most.")
    points = _without_zero_lines(points) if variable.zero_at_zero else points
    _check_bounds(variable, points, label)
    return packed(points.xs.tolist(), points.ys.tolist(), points.values.ravel().tolist())


def in_si(raws: Sequence[Any], unit: str, label: str) -> Numbers:
    plain = (type(raw) in (int, float) and abs(raw) < 1e300 for raw in raws)  # these need no parsing
    return np.array([raw if ok else to_si(raw, unit, label) for raw, ok in zip(raws, plain, strict=True)], float)


def rising(points: Numbers, name: str, unit: str, label: str) -> Numbers:
    for place in np.flatnonzero(np.diff(points) <= 0)[:1]:
        raise InputError(
            f"{label}: {name} must rise from point to point, but point {place + 2} is at"
            f" {spelt(points[place + 1], unit)}, after {spelt(points[place], unit)}."
        )
    return points


def spelt(value: float, unit: str) -> str:
    return f"{value:g}" + f" {unit}" * (unit != "1")


def gridded(
    variable: Variable, xs: Numbers, ys: Numbers, values: Numbers, label: str, warnings: Sequence[str] = ()
) -> Points:
    """A map from its three columns, in any order of rows."""
    (x_points, rows), (y_points, columns) = (np.unique(each, return_inverse=True) for each in (xs, ys))
    places, counts = np.unique(rows * len(y_points) + columns, return_counts=True)

    def at(place: int) -> str:
        row, column = divmod(place, len(y_points))
        return _place(variable, x_points[row], y_points[column])

    for place in places[counts > 1][:1]:
        raise InputError(f"{label} has two values at {at(place)}. Keep one.")
    if len(places) < len(x_points) * len(y_points):
        hole = int(np.argmax(np.append(places != np.arange(len(places)), True)))
        first, second = (each.name for each in variable.axes)
        raise InputError(
            f"{label} has a hole at {at(hole)}. A map needs a value for every {first} with every {second}."
        )
    grid = np.empty((len(x_points), len(y_points)))
    grid[rows, columns] = values
    return Points(x_points, y_points, grid, warnings)


def _from_rows(variable: Variable, raw: Any, label: str) -> Points:
    axes = variable.axes
    rows = raw.tolist() if isinstance(raw, np.ndarray) else raw
    if axes[0].name == "harmonic" and not any(isinstance(row, list | tuple) for row in rows):
        rows = list(enumerate(rows, 1))
    widths = {len(row) if isinstance(row, list | tuple) else 0 for row in rows}
    if widths not in ({2}, {len(axes) + 1}):
        forms = [f"[[{', '.join(each.name for each in axes[:count])}, value], ...]" for count in (1, 2)]
        raise InputError(f"{label} must be a number, a file's name, or points as {' or '.join(forms[: len(axes)])}.")
    *along, values = zip(*rows, strict=True)
    xs, *ys = (in_si(points, each.unit, f"{label}: {each.name}") for points, each in zip(along, axes, strict=False))
    numbers = in_si(values, variable.unit, label)
    if ys:
        return gridded(variable, xs, ys[0], numbers, label)
    return Points(rising(xs, *axes[0], label), np.zeros(1), numbers[:, None])


def _from_grid(variable: Variable, raw: Mapping[str, Any], label: str) -> Points:
    keys = [*(each.name for each in variable.axes), "values"]
    if raw.keys() != set(keys) or not all(isinstance(each, list | tuple) and each for each in raw.values()):
        raise InputError(f"{label} must have the key file, or a list for each of {', '.join(keys)}.")
    xs, *more = (rising(in_si(raw[n], unit, f"{label}: {n}"), n, unit, label) for n, unit in variable.axes)
    ys, rows = (more[0], raw["values"]) if more else (np.zeros(1), [[value] for value in raw["values"]])
    if len(rows) != len(xs) or any(not isinstance(row, list | tuple) or len(row) != len(ys) for row in rows):
        each = f"a row of {len(ys)} numbers, one for each {keys[1]}," if more else "one number"
        raise InputError(f"{label}: values needs {each} for each of the {len(xs)} points of {keys[0]}.")
    return Points(xs, ys, np.array([in_si(row, variable.unit, label) for row in rows]))


def _without_zero_lines(points: Points) -> Points:
    """Such zeros only fill a map's edge. To run down to them would make up losses at light load."""
    rows, columns = (
        (along != 0) | points.values.any(axis=across) | (len(along) == 1)
        for along, across in ((points.xs, 1), (points.ys, 0))
    )
    return Points(points.xs[rows], points.ys[columns], points.values[rows][:, columns])


def _check_bounds(variable: Variable, points: Points, label: str) -> None:
    (low, high), values = variable.limits, points.values
    wrong = (values < low) | (values > high) | ((values == 0) & variable.nonzero) | (np.abs(values) > 1e100)
    for row, column in np.argwhere(wrong)[:1]:
        value, at = values[row, column], (points.xs[row], points.ys[column])[: 1 + (len(points.ys) > 1)]
        in_per_cent = variable.unit == "1" and high <= 1 < value <= 100
        raise InputError(
            f"{label} is {spelt(value, variable.unit)} at {_place(variable, *at)}: it must be {variable.allowed}."
            + " If it is in %, give that unit." * bool(in_per_cent)
        )


def _place(variable: Variable, *at: float) -> str:
    return " and ".join(f"{name} {spelt(x, unit)}" for x, (name, unit) in zip(at, variable.axes, strict=False))
