"""The tables that a system file names: curves, a map's columns, and a dyno's pull. `mapping` is as for a trace."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from driveline_fmu.errors import InputError
from driveline_fmu.io.tables.channels import ENGINE_SPEED, POWER, TIME, TORQUE
from driveline_fmu.io.tables.columns import Column, Match, key, mapped, parted
from driveline_fmu.io.tables.formats import open_recording
from driveline_fmu.io.tables.reading import Reading
from driveline_fmu.io.tables.recording import Recording
from driveline_fmu.io.tables.sheet import MOST_TYPED_ROWS
from driveline_fmu.io.tables.table import Table

_BY_UNIT = re.compile("(?:(?!)())?.*")
_LUT = {"speed": "#1 [rpm]", "torque": "#2 [Nm]"}  # as Assetto Corsa defines an engine's .lut
_WITNESS = replace(POWER, name="shaft power", si_peak=(0, math.inf), dispensable=True)
# The groups hold a unit that the name implies, as WHP does.
_POWER_NAMES = re.compile(r".*(hp|horsepower|kw)$|(hp|kw)|(?:r?w|rad)?(ps)$|.*(?:power|leistung)|p(?:mech|out|$)")
_NOT_OF_THE_SHAFT = re.compile("loss|verlust|heat|drag|friction|fuel|ele[ck]|dc|input|batt|factor")
_RIPPLE = 0.02  # of the highest speed


def read_columns(path: str | Path, columns: Sequence[Column], mapping: Mapping[str, str] | None = None) -> Table:
    """All of `columns`, in the file's order of rows. A row that lacks one of them is refused."""
    source, known = _opened(Path(path), [replace(column, required=True) for column in columns], mapping)
    table = _read(source, known, is_dyno=False)
    for name, values in table.columns.items():
        if np.isnan(values).any():
            raise InputError(f"{table.where(int(np.isnan(values).argmax()))}: {name} is missing. Fill it in.")
    return table


def read_curve(path: str | Path, x: Column, y: Column, mapping: Mapping[str, str] | None = None) -> Table:
    """With `x` strictly rising."""
    return _rising(read_columns(path, (x, y), mapping), x.name)


def read_dyno(path: str | Path, mapping: Mapping[str, str] | None = None) -> Table:
    """An engine's full-load curve: strictly rising `speed`, and `torque`, which may come from a power column."""
    source, known = _opened(path := Path(path), (replace(ENGINE_SPEED, required=True), TORQUE, POWER, TIME), mapping)
    if path.suffix.lower() == ".lut" and not mapping and not any(map(source.has, known)):
        return read_dyno(path, _LUT)
    loads = sorted((c for c in known[1:] if c.unit != "s" and (c.mapped or source.has(c))), key=lambda c: not c.mapped)
    if not (source.has(known[0]) and loads):
        raise source.missing(POWER, TORQUE) if source.has(known[0]) else source.missing(known[0])
    load = loads[0].name
    table = _read(source, [known[0], replace(loads[0], required=True)], is_dyno=True)
    speed = table.columns["speed"]
    if load == "power":  # which says nothing of the torque at rest
        table.columns["torque"] = table.columns.pop("power") / np.where(speed > 0, speed, np.nan)
    table = table.taken(~np.isnan(speed + table.columns["torque"]))
    if not len(table.lines) or table.columns["torque"].max() <= 0:
        raise InputError(f"{path}: the {load} is nowhere above zero. Give the full-load curve.")
    table = _rising(_pull(table, logged=source.has(TIME)), "speed")
    if (top := table.columns["speed"][-1]) < 30:
        advice = "Write speeds in full, without thousands separators."
        raise InputError(f"{table.where(-1)}: the highest speed is only {top * 30 / math.pi:.4g} rpm. {advice}")
    return table


def _read(source: Recording, columns: list[Column], *, is_dyno: bool) -> Table:
    """A column of power, where there is one, shows whether a speed or a torque with no unit is in SI."""
    speed, torque = (next((column for column in columns if column.unit == unit), None) for unit in ("rad/s", "N.m"))
    if not (speed and torque and (source.is_bare(speed) or source.is_bare(torque))):
        return Reading(source, ordered=False).table(columns)
    table = Reading(source, ordered=False).table([*columns, *_witness(source, is_dyno)])
    power, bare = table.columns.pop(_WITNESS.name, None), table.unitless
    product = np.nan_to_num(np.abs(table.columns[speed.name] * table.columns[torque.name])).max()
    if power is None or not product or not (share := np.nanmax(np.abs(power)) / product):
        return table
    if (torque.name in bare and not 0.9 < share < 1.05) or (speed.name in bare and not 0.5 < share < 2):
        if _WITNESS.name in bare:
            names = " and ".join(f"'{bare[c.name].heading.label}'" for c in (speed, torque, _WITNESS) if c.name in bare)
            cause = "state no unit, and in SI the power is not the torque times the speed"
            raise InputError(f"{source.header_place}: columns {names} {cause}. Put their true units in the header.")
        if speed.name in bare and (share < 0.5 or torque.name not in bare):
            raise source.no_unit(bare[speed.name], ", and in rad/s it does not agree with the power")
        unit = "lb-ft" if 1.1 < share < 1.5 else "UNIT"
        raise source.no_unit(bare[torque.name], ", and in N.m it does not agree with the power", unit)
    return table


def _witness(source: Recording, is_dyno: bool) -> list[Column]:
    """The shaft's power, if the file has it. On a dyno, its unit is enough to tell it."""
    found = [(channel.heading, channel.unit) for _, channel in source.ranked(POWER)] if is_dyno else []
    for heading in source.unknown():
        name, unit = parted(heading.label, POWER)
        stated, words = unit or heading.unit_apart, _POWER_NAMES.match(key(name))
        is_power = POWER.takes(stated) and (words or is_dyno) if stated else words
        if is_power and not _NOT_OF_THE_SHAFT.search(key(name)):
            found.append((heading, stated or ("".join(words.groups("")) if words else "").replace("ps", "PS")))
    for heading, unit in (each for each in found if not each[0].blank):
        column = replace(_WITNESS, own_names=(heading.label,))
        source.headings[source.headings.index(heading)] = replace(heading, match=Match(column, 0, "", unit))
        return [column]
    return []


def _pull(table: Table, logged: bool) -> Table:
    """Of a recorded run, the last climb to the highest speed, without the throttle's opening and the lift-off."""
    speed, torque = table.columns["speed"], table.columns["torque"]
    top, ripple = int(speed.argmax()), _RIPPLE * speed.max()
    dips = np.flatnonzero(np.diff(speed[: top + 1]) < -ripple)
    coasts = top < len(speed) - 1 and torque[-1] < 0.5 * torque[top // 2 : top + 1].max()
    collapses = torque[-1] < 0.5 * torque[speed > 0.95 * speed[top]].max(initial=0)
    # A governor's droop collapses too, but is typed in a few rows or ends at zero.
    lifts = torque[-1] < 0 or (collapses and torque[-1] > 0 and len(speed) > MOST_TYPED_ROWS)
    wavers = len(speed) > 50 and (np.diff(speed) <= 0).any()
    if not top or not (logged or (not len(dips) and (coasts or lifts or wavers))):
        droop = "the torque's steep fall here is kept, as a governor's. If it is the lift-off, remove its rows."
        table.warnings.extend([f"{table.where(-1)}: {droop}"] * bool(top and collapses))
        return table
    first = int(np.flatnonzero(speed[: top + 1] <= speed[dips[-1] + 1 if len(dips) else 0 : top + 1].min())[-1])
    climb = np.maximum.accumulate(speed[first : top + 1])
    rows = first + np.flatnonzero(np.diff(climb, prepend=-1) > 0)
    before, after = (np.interp(speed[rows] + way * ripple, speed[rows], torque[rows]) for way in (-1, 1))
    loaded = torque[rows] > 0.1 * np.maximum.accumulate(torque[rows].clip(0))
    full = np.flatnonzero((torque[rows] > 0.9 * before) & (torque[rows] > 0.75 * after) & loaded)
    rows = rows[full[0] : full[-1] + 1] if len(full) else rows
    if len(rows) < len(speed):
        pull = f"the pull is lines {table.lines[rows[0]]} to {table.lines[rows[-1]]}, where the speed rises under load"
        table.warnings.append(f"{table.path}: {pull}. The rest is unused.")
    return table.taken(rows)


def _rising(table: Table, name: str) -> Table:
    if len(table.lines) < 2:
        raise InputError(f"{table.where(0)}: the table needs at least two rows that differ in {name}.")
    table = table.taken(np.s_[:: -1 if (np.diff(table.columns[name]) <= 0).all() else 1])
    table = table.taken(np.r_[True, np.diff(list(table.columns.values())).any(axis=0)])  # without copies of a row
    for row in np.flatnonzero((steps := np.diff(table.columns[name])) <= 0):
        cause = f"{name} goes back. Sort the rows." if steps[row] else f"a second value for one {name}. Keep one."
        raise InputError(f"{table.where(int(row) + 1)}: {cause}")
    return table


def _opened(path: Path, columns: Sequence[Column], mapping: Mapping[str, str] | None) -> tuple[Recording, list[Column]]:
    known = list(mapped(columns, mapping).values())
    source = open_recording(path, known)
    source.mapping_form = f'{{{{ file = "{path.name}", {{}} = "{{}}" }}}} in place of the file\'s name'
    for column in known:
        if column.required or not (column.unit == "s" or source.has(TORQUE)):
            source.guess(replace(column, last_resort=column.last_resort or _BY_UNIT), alone=True)
    return source, known
