"""Tables that feed the free inputs of a system, a package or an FMU."""

import math
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from driveline_fmu.errors import InputError, suggest
from driveline_fmu.fmi.master.structure import FmuSystem
from driveline_fmu.fmi.master.variables import can_follow, declared, family, items
from driveline_fmu.io.input_curve import InputCurve
from driveline_fmu.io.tables import Column, read_inputs
from driveline_fmu.modelling.declaration import Variable
from driveline_fmu.system.layout import Layout

Curves = dict[str, InputCurve]
_TRUTH = {"true": 1.0, "false": 0.0, "on": 1.0, "off": 0.0}


def inputs_of_layout(
    layout: Layout, path: Path, mapping: Mapping[str, str], warnings: list[str], until: float = math.inf
) -> Curves:
    inputs = {name: v for name, v in layout.settable.items() if v.causality == "input" and ".receive." not in name}
    return _curves(path, [*map(_column_for, inputs.items())], layout.signals, mapping, warnings, until)


def inputs_of_variables(
    inputs: Mapping[str, Variable], path: Path, mapping: Mapping[str, str], warnings: list[str]
) -> Curves:
    return _curves(path, [*map(_column_for, inputs.items())], {}, mapping, warnings)


def _column_for(named: tuple[str, Variable]) -> Column:
    name, variable = named
    low, high = (bound if abs(bound) < 1e300 else math.copysign(math.inf, bound) for bound in variable.limits)
    words = {item: float(number) for number, item in enumerate(variable.items, 1)}
    return _column(name, variable.unit, variable.type, low, high, words)


def inputs_of_package(
    package: FmuSystem, path: Path, mapping: Mapping[str, str], warnings: list[str], until: float = math.inf
) -> Curves:
    """The inputs of a single FMU go by their own names too."""
    found = {
        f"{fmu.name}.{name}": (variable, declared(variable, "unit"), (name,) * (len(package.components) == 1))
        for fmu in package.components
        for name, variable in fmu.variables.items()
    }
    for name, links in package.feeds.items():
        if links and (behind := package.find(f"{links[0].target}.{links[0].target_variable}")):
            found[name] = behind[1], package.feed_units.get(name) or declared(behind[1], "unit"), ()
    columns = []
    for name, (variable, unit, aliases) in found.items():
        if can_follow(variable):
            stated = [None if name in package.feeds else declared(variable, bound) for bound in ("min", "max")]
            low, high = float(stated[0] or -math.inf), float(stated[1] or math.inf)
            words = {item.lower(): float(number) for item, number in items(variable).items()}
            columns.append(replace(_column(name, unit, family(variable.type), low, high, words), aliases=aliases))
    short = {alias: column.name for column in columns for alias in column.aliases}
    driven = {f"{c.target}.{c.target_variable}": f"{c.source}.{c.source_variable}" for c in package.connections}
    return _curves(path, columns, driven, {short.get(name, name): to for name, to in mapping.items()}, warnings, until)


def _column(name: str, unit: str | None, kind: str, low: float, high: float, words: Mapping[str, float]) -> Column:
    if kind == "Boolean":
        low, high, words = 0, 1, _TRUTH
    return Column(name, unit or "1", minimum=low, maximum=high, integer=kind != "Real", words=words)


def _curves(
    path: Path,
    columns: list[Column],
    driven: Mapping[str, str],
    mapping: Mapping[str, str],
    warnings: list[str],
    until: float = math.inf,
) -> Curves:
    """What the table has after `until` is no reason to refuse it."""
    table, curves = read_inputs(path, columns, mapping, until), Curves()
    for column in (column for column in columns if column.name in table.columns):
        name = column.name
        if name in driven:
            raise InputError(
                f"{path}: {name} has two sources, this table and {driven[name]}. Keep one:"
                f' --map "{name}=none" leaves the column out.'
            )
        rows = table.read.get(name, np.s_[:])
        times, values = (tuple(table.columns[key][rows].tolist()) for key in ("time", name))
        curves[name] = InputCurve(times, values, column.integer, str(path))
    if not curves:
        free = [column.name for column in columns if column.name not in driven]
        hint = " ".join(text.partition("ignored. ")[2] for text in table.warnings if "Did you mean" in text)
        raise InputError(
            f"{path}: no column is named after a free input. {hint or suggest('', free)}"
            ' For a column of another name, give --map "NAME=HEADER".'
        )
    warnings += table.warnings
    return curves


def last_time(curves: Mapping[str, InputCurve]) -> float:
    return max((curve.times[-1] for curve in curves.values()), default=0.0)


def refuse_second_source(curves: Mapping[str, InputCurve], overridden: Collection[str]) -> None:
    for name in (name for name in overridden if name in curves):
        raise InputError(f"A value for {name} would have no effect, as {curves[name].origin} feeds that input.")
