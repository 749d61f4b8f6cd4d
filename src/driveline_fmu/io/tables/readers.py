"""The kinds of table that users bring: maneuvers, dyno curves, measured logs and inputs."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from driveline_fmu.errors import InputError, suggest
from driveline_fmu.io.tables.channels import (
    CLUTCH,
    DRIVER_INPUTS,
    ENGINE_SPEED,
    GEAR,
    GRADE,
    MEASURED_SPEED,
    POWER,
    SPEED,
    THROTTLE,
    TIME,
    TORQUE,
)
from driveline_fmu.io.tables.clock import bare_seconds, from_zero
from driveline_fmu.io.tables.columns import Column, HeaderMatcher, split_header
from driveline_fmu.io.tables.recording import Recording
from driveline_fmu.io.tables.table import Table, open_recording, table_from

_SHORT_NAMES = {f"driver.{column.name}": column.name for column in DRIVER_INPUTS}
_NO_COLUMN = "none"
_CLOCK_TIME = 3600.0  # s; a table of inputs that begins later has the time of day
_LONGEST_PAUSE, _WILD_SPEED, _WILD_ACCELERATION = 60.0, 5.0, 30.0  # s, m/s and m/s2


def read_trace(path: str | Path, mapping: Mapping[str, str] | None = None) -> Table:
    """A maneuver: `time` from zero, with `throttle` and any other driver inputs or else `speed`, and any `grade`.

    Beside a throttle, `speed` is the one that was logged. Two rows with the same time make a step. `mapping` is as
    for `read_log`.
    """
    others = _SHORT_NAMES | {"chassis.speed": "speed", "chassis.road.grade": "grade"}
    known = _mapped({c.name: c for c in (TIME, *DRIVER_INPUTS, SPEED, GRADE)}, mapping or {}, others)
    source = _opened(path, known)
    if "speed" in known:
        source.guess(known["speed"], needed=not source.has(THROTTLE))
    for column in known.values():
        if (column.mapped or column.name == "time") and not source.has(column):
            raise source.missing(column)
    inputs = [known[column.name] for column in DRIVER_INPUTS if column.name in known]
    if _pedals_drive(source):
        used = [replace(inputs[0], required=True), *inputs[1:]]
        used += [replace(known["speed"], minimum=-math.inf)] if "speed" in known else []
    elif source.has(SPEED):
        used = [replace(known["speed"], required=True)]
    else:
        raise source.missing(THROTTLE, SPEED)
    used += [known["grade"]] if "grade" in known else []
    table = table_from(source, [known["time"], *used], dispensable={"grade", "speed"} - {used[0].name})
    table.warnings.extend(f"{path}: {doubt}" for doubt in _trace_doubts(source, table))
    table = _from_time_zero(table)
    table.warnings.extend(() if source.typed_rows else _lapses(table))
    return table


def _lapses(table: Table) -> Iterator[str]:
    """Of a logger that stopped for a while, or took a wild reading. The driver would follow either."""
    steps = np.diff(table.columns["time"])
    if (pauses := steps > max(_LONGEST_PAUSE, 20 * np.quantile(steps, 0.9, method="lower"))).any():
        row = int(pauses.argmax())
        yield (
            f"{table.where(row + 1)}: {steps[row]:g} s have passed since the row before, and the run goes on through "
            "them. If the logger had stopped, cut the file here, or give --stop-time."
        )
    if "throttle" not in table.columns:
        speed = table.columns["speed"]
        jumps = (np.abs(np.diff(speed)) > np.maximum(_WILD_SPEED, _WILD_ACCELERATION * steps)) & (steps > 0)
        if jumps.any():
            row = int(jumps.argmax())
            yield (
                f"{table.where(row + 1)}: speed goes from {speed[row] * 3.6:.0f} to {speed[row + 1] * 3.6:.0f} km/h in "
                f"{steps[row]:.3g} s, as no car does. Correct the row, or the units of speed and time."
            )


def _trace_doubts(source: Recording, table: Table) -> Iterator[str]:
    columns = table.columns
    if "throttle" not in columns:
        for column in filter(source.has, DRIVER_INPUTS):
            label = source.ranked(column)[0][1].heading.label
            hint = source.hint(column, label, "To replay the pedals") * (column.name == "throttle")
            yield f"{column.name} is unused: the driver follows the speed.{hint}"
    elif "speed" in columns:
        yield (
            f"speed is unused but for the start, at {columns['speed'][0] * 3.6:.0f} km/h: the car follows the "
            f"driver's inputs.{source.hint(THROTTLE, _NO_COLUMN, 'To follow the speed')}"
        )
        if "clutch" in columns and np.ptp(columns["speed"]) and np.median(columns["clutch"]) > 0.9:
            yield f"clutch is mostly 1, which is the pedal down.{source.hint(CLUTCH, _NO_COLUMN, 'If it means closed')}"
    elif any(map(HeaderMatcher([ENGINE_SPEED]).match, (heading.label for heading in source.unknown()))):
        yield "there is no speed of the car, so it starts at rest. If it rolled, --set chassis.initial_speed."
    if "speed" in table.unitless and ("throttle" not in columns or columns["speed"][0]):
        yield (
            f"column '{table.unitless['speed']}' states no unit, so it is read as m/s, and peaks at "
            f"{columns['speed'].max() * 3.6:.0f} km/h. If that is wrong, write 'speed [km/h]' or 'speed [mph]'."
        )
    if "grade" in table.unitless and (steepest := np.abs(columns["grade"]).max()) > 0.15:
        yield (
            f"column '{table.unitless['grade']}' states no unit, so it is read as rise over run, and reaches "
            f"{steepest:.0%}. If that is wrong, write 'grade [%]'."
        )


def _pedals_drive(source: Recording) -> bool:
    """Nearly any log has some throttle channel, but without the gears its speed says more of what the car did."""
    throttles = [match for _, match in source.candidates(THROTTLE)]
    plainly_named = not all(match.by_pattern for match in throttles)
    return bool(throttles) and (plainly_named or source.has(GEAR) or not source.has(SPEED))


def read_dyno(path: str | Path) -> Table:
    """An engine's full-load curve: strictly rising `speed`, and `torque`, which may come from a power column."""
    source = open_recording(Path(path), (ENGINE_SPEED, TORQUE, POWER))
    if not (source.has(TORQUE) or source.has(POWER)):
        raise source.missing(TORQUE, POWER)
    load = TORQUE if source.has(TORQUE) else POWER
    table = table_from(source, (ENGINE_SPEED, replace(load, required=True)))
    rows = table.read.get(load.name, slice(None))
    speed, values = table.columns["speed"][rows], table.columns[load.name][rows]
    table = replace(table, columns={"speed": speed, load.name: values}, lines=table.lines[rows], read={})
    if (repeats := np.diff(speed) == 0).any():
        raise InputError(f"{table.where(int(repeats.argmax()) + 1)}: a second {load.name} for one speed. Keep one.")
    if speed[-1] < 30:
        raise InputError(
            f"{table.where(-1)}: the highest speed is only {speed[-1] * 30 / math.pi:.4g} rpm. "
            "Write speeds in full, without thousands separators."
        )
    if values.max() <= 0:
        raise InputError(f"{path}: the {load.name} is nowhere above zero. Give the full-load curve.")
    if "speed" in table.unitless:
        table.warnings.append(f"{path}: speed states no unit, so it is read as rad/s. For rpm, write 'speed [rpm]'.")
    if load is TORQUE:
        return table
    turning = speed > 0  # power says nothing about the torque at rest
    columns = {"speed": speed[turning], "torque": values[turning] / speed[turning]}
    return replace(table, columns=columns, lines=table.lines[turning])


def read_log(path: str | Path, mapping: Mapping[str, str], units: Mapping[str, str]) -> Table:
    """A measurement: `time` from zero, any driver inputs (`throttle`, ...), any `grade`, and any signals in `units`.

    `units` has the SI unit of each signal that may be there. `mapping` gives the file's header for those that it
    names otherwise, with a unit if the file states none: {"chassis.speed": "vCar [km/h]"}. "#3" is the third column,
    and "none" leaves one out.
    """
    known = {column.name: column for column in (TIME, *DRIVER_INPUTS)}
    known |= {name: Column(name, unit) for name, unit in units.items() if _SHORT_NAMES.get(name, name) not in known}
    if "chassis.speed" in known:
        aliases = ("speed", *MEASURED_SPEED)
        known["chassis.speed"] = Column("chassis.speed", "m/s", aliases, bare_peak=(0, 110), usual_unit="km/h")
        known["grade"] = GRADE
    if "engine.speed" in known:
        known["engine.speed"] = replace(ENGINE_SPEED, name="engine.speed", minimum=-math.inf, bare_peak=(0, 2000))
    known = _mapped(known, mapping, _SHORT_NAMES)
    table = table_from(_opened(path, known), list(known.values()), dispensable={"grade"})
    if len(table.columns) == 1:
        raise InputError(f"{path}: no column is a driver input or a signal of ours. Map the file's names to ours.")
    table.warnings.extend(
        f"{path}: column '{header}' states no unit, so it is read as {known[name].unit}."
        for name, header in table.unitless.items()
        if known[name].unit not in ("1", "s") and _SHORT_NAMES.get(header, header) != name
    )
    return _from_time_zero(table)


def read_inputs(path: Path, inputs: Sequence[Column], mapping: Mapping[str, str]) -> Table:
    """`time` as it is written, unless it is a clock's, and any of the `inputs`. `mapping` is as for `read_log`."""
    known = _mapped({column.name: column for column in (TIME, *inputs)}, mapping, {})
    table = table_from(_opened(path, known), list(known.values()))
    table.warnings.extend(
        f"{path}: column '{header}' states no unit, so it is read as {known[name].unit}."
        for name, header in table.unitless.items()
        if known[name].mapped and known[name].unit not in ("1", "s")
    )
    shifted, (first, last) = _from_time_zero(table), table.columns["time"][[0, -1]]
    if last - first < first < _CLOCK_TIME:
        table.warnings.append(f"{path} begins at {first:g} s, so its first row holds from the start until then.")
    return shifted if first >= _CLOCK_TIME else table


def _opened(path: str | Path, known: Mapping[str, Column]) -> Recording:
    source = open_recording(Path(path), list(known.values()))
    source.can_map = True
    source.guess(known["time"])
    return source


def _mapped(known: Mapping[str, Column], mapping: Mapping[str, str], others: Mapping[str, str]) -> dict[str, Column]:
    """The columns under the headers that the user gives them. `others` are further names for ours."""
    columns, ours = dict(known), dict[str, str]()
    for given, header in mapping.items():
        name, theirs = others.get(given, given), split_header(header)[0]
        if name not in known:
            raise InputError(f"Cannot map column '{header}' to '{given}': no such signal. {suggest(given, known)}")
        if header.lower() == _NO_COLUMN and name != "time":
            columns.pop(name, None)
        elif ours.setdefault(theirs, name) != name:
            raise InputError(f"Column '{theirs}' is mapped to both {ours[theirs]} and {name}. Keep one.")
        else:
            columns[name] = replace(known[name], mapped=header)
    return columns


def _from_time_zero(table: Table) -> Table:
    stamps = table.columns["time"]
    if "time" not in table.unitless:
        return replace(table, columns=table.columns | {"time": from_zero(stamps)})
    time, meaning = bare_seconds(stamps)
    steps, read_as = np.diff(time), f"{table.path}: time states no unit, so it is read as"
    if meaning:
        table.warnings.append(f"{read_as} {meaning}, and spans {time[-1]:g} s. For seconds, write 'time [s]'.")
    elif stamps[0] < 1e12 and time[-1] >= 1000 and steps[steps > 0].min() >= 10:
        table.warnings.append(f"{read_as} seconds, and spans {time[-1]:g} s. For milliseconds, write 'time [ms]'.")
    return replace(table, columns=table.columns | {"time": time})
