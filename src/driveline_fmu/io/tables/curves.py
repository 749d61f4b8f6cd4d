"""The tables that a system file names: curves, a map's columns, and a dyno's pull. `mapping` is as for a trace."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from driveline_fmu.errors import InputError
from driveline_fmu.io.tables.channels import ENGINE_SPEED, POWER, TIME, TORQUE
from driveline_fmu.io.tables.columns import Column, mapped
from driveline_fmu.io.tables.formats import open_recording
from driveline_fmu.io.tables.power import check_power, power_witness
from driveline_fmu.io.tables.reading import Reading
from driveline_fmu.io.tables.recording import Recording
from driveline_fmu.io.tables.table import Table

_BY_UNIT = re.compile("(?:(?!)())?.*")
_LUT = {"speed": "#1 [rpm]", "torque": "#2 [Nm]"}  # as Assetto Corsa defines an engine's .lut
_RIPPLE = 0.02  # of the highest speed


def read_columns(path: str | Path, columns: Sequence[Column], mapping: Mapping[str, str] | None = None) -> Table:
    """All of `columns`, in the file's order of rows. A row that lacks one of them is refused."""
    source, known = _opened(path, [replace(column, required=True) for column in columns], mapping)
    by_unit = {column.unit: column for column in reversed(known)}
    shaft = [by_unit[unit] for unit in ("rad/s", "N.m") if unit in by_unit]
    witness = power_witness(source, *shaft) if len(shaft) == 2 else []
    table = Reading(source, ordered=False).table([*known, *witness])
    if witness:
        check_power(source, table, shaft[0].name, shaft[1].name)
    for name, values in table.columns.items():
        if np.isnan(values).any():
            raise InputError(f"{table.where(int(np.isnan(values).argmax()))}: {name} is missing. Fill it in.")
    return table


def read_curve(path: str | Path, x: Column, y: Column, mapping: Mapping[str, str] | None = None) -> Table:
    """With `x` strictly rising."""
    return _rising(read_columns(path, (x, y), mapping), x.name)


def read_dyno(path: str | Path, mapping: Mapping[str, str] | None = None) -> Table:
    """An engine's full-load curve: strictly rising `speed`, and `torque`, which may come from a power column."""
    source, known = _opened(path, (replace(ENGINE_SPEED, required=True), TORQUE, POWER, TIME), mapping)
    if Path(path).suffix.lower() == ".lut" and not mapping and not any(map(source.has, known)):
        return read_dyno(path, _LUT)
    loads = sorted((c for c in known[1:] if c.unit != "s" and (c.mapped or source.has(c))), key=lambda c: not c.mapped)
    if not (source.has(known[0]) and loads):
        raise source.missing(POWER, TORQUE) if source.has(known[0]) else source.missing(known[0])
    load = loads[0].name
    witness = power_witness(source, known[0], loads[0], is_dyno=True) if load == "torque" else []
    table = Reading(source, ordered=False).table([known[0], replace(loads[0], required=True), *witness])
    speed = table.columns["speed"]
    if load == "power":  # which says nothing of the torque at rest
        table.columns["torque"] = table.columns.pop("power") / np.where(speed > 0, speed, np.nan)
    else:
        check_power(source, table, "speed", "torque")
    table = table.taken(~np.isnan(speed + table.columns["torque"]))
    if not len(table.lines) or table.columns["torque"].max() <= 0:
        raise InputError(f"{path}: the {load} is nowhere above zero. Give the full-load curve.")
    table = _rising(_pull(table, logged=source.has(TIME)), "speed")
    if (top := table.columns["speed"][-1]) < 30:
        advice = "Write speeds in full, without thousands separators."
        raise InputError(f"{table.where(-1)}: the highest speed is only {top * 30 / math.pi:.4g} rpm. {advice}")
    return table


def _pull(table: Table, logged: bool) -> Table:
    """Of a recorded run, the last climb to the highest speed, without the throttle's opening and the lift-off."""
    speed, torque = table.columns["speed"], table.columns["torque"]
    top, ripple = int(speed.argmax()), _RIPPLE * speed.max()
    dips = np.flatnonzero(np.diff(speed[: top + 1]) < -ripple)
    coasts = 0 < top < len(speed) - 1 and torque[-1] < 0.5 * torque[top // 2 : top + 1].max()
    if not top or not (logged or (not len(dips) and (coasts or (len(speed) > 50 and (np.diff(speed) <= 0).any())))):
        return table
    first = int(np.flatnonzero(speed[: top + 1] <= speed[dips[-1] + 1 if len(dips) else 0 : top + 1].min())[-1])
    climb = np.maximum.accumulate(speed[first : top + 1])
    rows = first + np.flatnonzero(np.diff(climb, prepend=-1) > 0)
    before, after = (np.interp(speed[rows] + way * ripple, speed[rows], torque[rows]) for way in (-1, 1))
    loaded = torque[rows] > 0.1 * np.maximum.accumulate(torque[rows].clip(0))
    full = np.flatnonzero((torque[rows] > 0.9 * before) & (torque[rows] > 0.75 * after) & loaded)
    rows = rows[full[0] : full[-1] + 1] if len(full) else rows
    if len(rows) < len(speed):
        lines = f"lines {table.lines[rows[0]]} to {table.lines[rows[-1]]}"
        table.warnings.append(
            f"{table.path}: the pull is {lines}, where the speed rises under load. The rest is unused."
        )
    return table.taken(rows)


def _rising(table: Table, name: str) -> Table:
    steps = np.diff(table.columns[name])
    if not len(steps):
        raise InputError(f"{table.where(0)}: the table needs at least two rows that differ in {name}.")
    table = table.taken(np.s_[:: -1 if (steps <= 0).all() else 1])
    table = table.taken(np.r_[True, np.diff(list(table.columns.values())).any(axis=0)])  # without copies of a row
    for row in np.flatnonzero((steps := np.diff(table.columns[name])) <= 0):
        cause = f"{name} goes back. Sort the rows." if steps[row] else f"a second value for one {name}. Keep one."
        raise InputError(f"{table.where(int(row) + 1)}: {cause}")
    return table


def _opened(
    path: str | Path, columns: Sequence[Column], mapping: Mapping[str, str] | None
) -> tuple[Recording, list[Column]]:
    known = list(mapped(columns, mapping).values())
    source = open_recording(Path(path), known)
    source.mapping_form = f'{{{{ file = "{Path(path).name}", {{}} = "{{}}" }}}} in place of the file\'s name'
    for column in known:
        if column.required or not (column.unit == "s" or source.has(TORQUE)):
            source.guess(replace(column, last_resort=column.last_resort or _BY_UNIT), alone=True)
    return source, known
