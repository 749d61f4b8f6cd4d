"""A trace over time, from one that is given over time, over distance or as segments."""

import math
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from driveline_fmu.errors import InputError
from driveline_fmu.io.tables import Column, Table, read_columns, read_trace
from driveline_fmu.io.tables.cells import Floats
from driveline_fmu.io.tables.channels import GEAR, GRADE, SPEED, STEERING
from driveline_fmu.io.tables.columns import mapped
from driveline_fmu.io.tables.formats import open_recording

# A change of speed between two rows that is beyond both of these is a step in a target, and no measurement.
STEP_SPEED, STEP_ACCELERATION = 1.2, 15.0  # m/s and m/s2
COMFORTABLE = 1.0  # m/s2, at which the driver makes such a step
GRID, MOST_POINTS = 1.0, 200_000  # m between the points at which that is worked out
LONGEST_CREEP = 2.0  # m that a log may show between two rows at rest

_SPEEDS = ("speed", "velocity", "v")
_DURATION = Column("duration", "s", ("segment duration", "segment time", "dauer"), minimum=0)
_START, _END = (
    replace(SPEED, name=f"{end}_speed", own_names=(), last_resort=None, aliases=aliases)
    for end, words, more in (
        ("start", ("start", "initial", "from"), ()),
        ("end", ("end", "final", "to", "target"), ("speed",)),
    )
    for aliases in [(*(name for w in words for s in _SPEEDS for name in (f"{w} {s}", f"{s} {w}")), *more)]
)


def trace_over_time(path: Path, mapping: Mapping[str, str] | None, until: float = math.inf) -> Table:
    """With `time` from zero. Gears after the time `until` are left out, as the car need not have them."""
    try:
        table = read_trace(path, mapping, until)
    except InputError:
        if not _has_segments(path, mapping or {}):
            raise
        table = _from_segments(path, mapping)
    if "time" not in table.columns:
        table = _from_distance(table)
    if "gear" in table.columns:
        counted = max(int(np.searchsorted(table.columns["time"], until, "right")), 1)
        table.columns["gear"][counted:] = table.columns["gear"][counted - 1]
        reverses = (table.columns["gear"] < 0) & ("throttle" not in table.columns)
        for row in np.flatnonzero(reverses & (table.columns.get("speed", 0) > 0))[:1]:
            table.warnings.append(
                f"{table.where(row)}: a speed is followed only forward, so first gear stands for reverse."
            )
        table.columns["gear"][reverses] = 1
    return table


def _has_segments(path: Path, mapping: Mapping[str, str]) -> bool:
    try:
        return "duration" in mapping or open_recording(path, [_DURATION]).has(_DURATION)
    except InputError:
        return False


def _from_segments(path: Path, mapping: Mapping[str, str] | None) -> Table:
    """Each row goes straight to its end speed, from its start speed or else from where the row before ended."""
    known = mapped([_DURATION, _END, _START, GRADE, GEAR, STEERING], mapping)
    source = open_recording(path, list(known.values()))
    used = [column for column in known.values() if column.name in ("duration", "end_speed") or source.has(column)]
    table = read_columns(path, used)
    segments = table.columns
    if not segments["duration"].sum():
        raise InputError(f"{table.where(0)}: the segments last 0 s in all. Give each its duration.")
    ends = np.cumsum(segments["duration"])
    starts = segments.get("start_speed", np.r_[0.0, segments["end_speed"][:-1]])
    columns = {
        "time": np.c_[np.r_[0.0, ends[:-1]], ends].ravel(),
        "speed": np.c_[starts, segments["end_speed"]].ravel(),
    }
    columns |= {name: np.repeat(segments[name], 2) for name in ("grade", "gear", "steering") if name in segments}

    return replace(table, columns=columns, lines=np.repeat(table.lines, 2))


def _from_distance(table: Table) -> Table:
    """The acceleration is even from row to row. At a `stop`, the car comes to rest and waits."""
    given = table.columns
    rows = given["distance"] + 1e-9 * np.arange(len(given["distance"]))  # two rows at one place make a step
    stops = given.get("stop", np.zeros(len(rows)))
    way, squares = _drivable(rows, given["speed"], stops)
    speed, row = np.sqrt(squares), np.searchsorted(rows, way, "right") - 1
    lengths, means = np.diff(way), (speed[1:] + speed[:-1]) / 2
    for at in np.flatnonzero((means == 0) & (np.diff(rows)[row[:-1]] > LONGEST_CREEP))[:1]:
        raise InputError(
            f"{table.where(row[at])}: the speed is 0 from {rows[row[at]]:g} m to {rows[row[at] + 1]:g} m, so the car"
            " never gets there. Give a speed between them."
        )
    waits = np.where(np.isin(way, rows), stops[row], 0.0)
    arrivals = np.r_[0.0, np.cumsum(waits[:-1] + lengths / np.where(means > 0, means, np.inf))]
    columns = {"speed": speed} | {
        name: np.interp(way, rows, given[name]) for name in ("grade", "steering") if name in given
    }
    columns |= {"gear": given["gear"][row]} if "gear" in given else {}
    kept = np.c_[np.ones(len(way), bool), waits > 0].ravel()  # a stop has a second row, for when it ends
    columns = {"time": np.c_[arrivals, arrivals + waits].ravel()[kept]} | {
        name: np.repeat(values, 2)[kept] for name, values in columns.items()
    }
    if not columns["time"][-1] > 0:
        raise InputError(f"{table.where(0)}: the speed is 0 all the way. Give the speed at each distance.")
    return replace(table, columns=columns, lines=np.repeat(table.lines[row], 2)[kept])


def _drivable(rows: Floats, speed: Floats, stops: Floats) -> tuple[Floats, Floats]:
    """Distances, and the squares of the speeds there, with a ramp after each step up and before each step down."""
    squares, change = speed**2, np.diff(speed)
    steps = (np.abs(change) > STEP_SPEED) & (np.abs(np.diff(squares)) > 2 * STEP_ACCELERATION * np.diff(rows))
    halts = (stops > 0) & (speed > 0)
    rises, falls = halts | np.r_[steps & (change > 0), False], halts | np.r_[False, steps & (change < 0)]
    if not (rises.any() or falls.any()):
        return rows, squares
    grid = np.arange(0, rows[-1], max(GRID, rows[-1] / MOST_POINTS))
    way = np.union1d(rows, grid[~np.isin(grid.round(3), rows.round(3))])
    places, lows, gained = np.searchsorted(way, rows), np.where(halts, 0.0, squares), 2 * COMFORTABLE * way
    after, before = np.full((2, len(way)), np.inf)
    after[places[rises]], before[places[falls]] = lows[rises], lows[falls]
    limits = (
        np.minimum.accumulate(after - gained) + gained,
        np.minimum.accumulate((before + gained)[::-1])[::-1] - gained,
    )
    found = np.maximum(np.minimum.reduce([np.interp(way, rows, squares), *limits]), 0.0)
    bends = np.abs(np.diff(np.diff(found) / np.diff(way))) > 1e-6
    kept = np.isin(way, rows) | np.r_[True, bends, True]
    return way[kept], found[kept]
