"""Tables over time or distance: maneuvers, measured logs, inputs, and any channels by their own names.

A `mapping` gives the file's header for our names, with its unit if need be: {"speed": "vCar [km/h]"}. "#3" is the
third column, and "none" leaves one out. A fault in a row after the time `until` does not count.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from driveline_fmu.errors import InputError
from driveline_fmu.io.tables import channels
from driveline_fmu.io.tables.cells import RowError
from driveline_fmu.io.tables.channels import DISTANCE, DRIVER_INPUTS, GEAR, GRADE, SPEED, STOP, THROTTLE, TIME
from driveline_fmu.io.tables.clock import bare_seconds, from_zero
from driveline_fmu.io.tables.columns import NO_COLUMN, Column, HeaderMatcher, mapped, split_header
from driveline_fmu.io.tables.formats import open_recording
from driveline_fmu.io.tables.reading import Reading
from driveline_fmu.io.tables.recording import Recording
from driveline_fmu.io.tables.table import Table
from driveline_fmu.units import is_unit

_Opener = Callable[[Sequence[Column]], Recording]
_TIME = replace(TIME, required=True)
_SI_UNITS = ("N.m", "rad/s", "rad", "rad/s2", "N", "Pa", "m", "m/s", "m/s2", "W")
_CLOCK_TIME = 3600.0  # s; a table of inputs that begins later has the time of day
_LONGEST_PAUSE, _WILD_SPEED, _WILD_ACCELERATION = 60.0, 5.0, 30.0  # s, m/s and m/s2


def read_trace(path: str | Path, mapping: Mapping[str, str] | None = None, until: float = math.inf) -> Table:
    """A maneuver: `time` or else `distance`, from zero; `throttle` or else `speed`; and what goes with those.

    Beside a throttle, `speed` is the one that was logged. Two rows with the same time make a step.
    """
    known = mapped((TIME, *DRIVER_INPUTS, SPEED, GRADE, DISTANCE, STOP), mapping)
    return _up_to(until, Path(path), lambda opened: _trace(opened, known))


def _trace(opened: _Opener, known: dict[str, Column]) -> Table:
    source, time, distance = opened(list(known.values())), known.get("time"), known.get("distance")
    source.guess(distance if distance and not source.has(TIME) else STOP)
    source.guess(time or STOP, needed=all(heading.index for heading, _ in source.candidates(DISTANCE)))
    timed = time and (time.mapped or any(not heading.blank for heading, _ in source.candidates(TIME)))
    if distance and source.has(distance) and not (timed and ((time and time.mapped) or not distance.mapped)):
        source = opened([distance, *(column for column in known.values() if column not in (time, distance))])
        source.guess(distance)
    elif not time:
        raise source.missing(DISTANCE)
    source.guess(known.get("speed", STOP), needed=not source.has(THROTTLE))
    for column in (source.abscissa, *(column for column in known.values() if column.mapped)):
        if not source.has(column):
            raise source.missing(column)
    # Nearly any log has some throttle channel, but without the gears its speed says more of what the car did.
    throttles = [match.by_pattern for _, match in source.candidates(THROTTLE)]
    if source.abscissa is time and throttles and (not all(throttles) or source.has(GEAR) or not source.has(SPEED)):
        known["throttle"] = replace(known["throttle"], required=True)
        used = [known[column.name] for column in DRIVER_INPUTS if column.name in known]
        used += [replace(known["speed"], minimum=-math.inf, dispensable=True)] if "speed" in known else []
    elif source.has(SPEED):
        # A logger's steering angle is most often the steering wheel's.
        steers = any(match.rank < 2 or "driver" in h.label for h, match in source.candidates(channels.STEERING))
        beside = [name for name in ("gear", *["steering"] * steers) if name in known]
        used = [replace(known["speed"], required=True), *(replace(known[name], dispensable=True) for name in beside)]
    else:
        raise source.missing(THROTTLE, SPEED)
    used += [known[name] for name in ("grade", *["stop"] * (source.abscissa is distance)) if name in known]
    if source.abscissa is time and source.is_bare(SPEED) and source.has(DISTANCE) and not source.is_bare(DISTANCE):
        used.append(replace(DISTANCE, dispensable=True))
    table = _from_zero_on(Reading(source).table([source.abscissa, *used]))
    way = table.columns.pop("distance", None) if source.abscissa is time else None
    if way is not None and "speed" in table.unitless:
        driven = np.trapezoid(np.abs(table.columns["speed"]), table.columns["time"])
        if driven > 1.5 * np.abs(np.diff(way)).sum() > 0:
            raise source.no_unit(table.unitless["speed"], ", and in m/s it does not agree with the distance")
    table.warnings.extend(f"{source.path}: {doubt}" for doubt in _doubts(source, table))
    table.warnings.extend(_lapses(table) if "time" in table.columns and not source.typed_rows else ())
    return table


def _lapses(table: Table) -> Iterator[str]:
    """Of a logger that stopped for a while, or took a wild reading. The driver would follow either."""
    steps = np.diff(table.columns["time"])
    for row in np.flatnonzero(steps > max(_LONGEST_PAUSE, 20 * np.quantile(steps, 0.9, method="lower")))[:1]:
        advice = "The run goes on through them. If the logger had stopped, cut the file here, or give --stop-time."
        yield f"{table.where(row + 1)}: {steps[row]:g} s have passed since the row before. {advice}"
    if "throttle" not in table.columns:
        speed, wild = table.columns["speed"], np.maximum(_WILD_SPEED, _WILD_ACCELERATION * steps)
        for row in np.flatnonzero((np.abs(np.diff(speed)) > wild) & (steps > 0))[:1]:
            jump = f"from {speed[row] * 3.6:.0f} to {speed[row + 1] * 3.6:.0f} km/h in {steps[row]:.3g} s"
            yield f"{table.where(row + 1)}: speed goes {jump}, as no car does. Correct the row, or the units."


def _doubts(source: Recording, table: Table) -> Iterator[str]:
    columns = table.columns
    if "throttle" not in columns:
        for column in (c for c in DRIVER_INPUTS if source.has(c) and c.name not in (*columns, "gear")):
            hint = source.hint(column, source.ranked(column)[0][1].heading.label, "To replay it")
            yield f"{column.name} is unused: the driver follows the speed.{hint * (column.name not in 'brake clutch')}"
    elif "speed" in columns:
        hint, start = source.hint(THROTTLE, NO_COLUMN, "To follow the speed"), columns["speed"][0] * 3.6
        yield f"speed is unused but for the start, at {start:.0f} km/h: the car follows the driver's inputs.{hint}"
        if "clutch" in columns and np.ptp(columns["speed"]) and np.median(columns["clutch"]) > 0.9:
            hint = source.hint(channels.CLUTCH, NO_COLUMN, "If it means closed")
            yield f"clutch is mostly 1, which is the pedal down.{hint}"
    elif any(map(HeaderMatcher([channels.ENGINE_SPEED]).match, (heading.label for heading in source.unknown()))):
        yield "there is no speed of the car, so it starts at rest. If it rolled, --set chassis.initial_speed."


def read_log(path: str | Path, mapping: Mapping[str, str], units: Mapping[str, str]) -> Table:
    """A measurement: `time` from zero, any driver inputs and `grade`, and any signals whose SI `units` are given."""
    taken = {name for column in (TIME, *DRIVER_INPUTS) for name in (column.name, *column.own_names)}
    known = {name: Column(name, unit) for name, unit in units.items() if name not in taken}
    if "chassis.speed" in known:
        speed = Column("chassis.speed", "m/s", ("speed", *channels.MEASURED_SPEED), ("speed",), si_peak=(0, 110))
        known |= {"chassis.speed": replace(speed, usual_unit="km/h"), "grade": GRADE}
    if "engine.speed" in known:
        known["engine.speed"] = replace(channels.ENGINE_SPEED, name="engine.speed", minimum=-math.inf, si_peak=(0, 2e3))
    columns = list(mapped((_TIME, *DRIVER_INPUTS, *known.values()), mapping).values())
    table = _from_zero_on(Reading(open_recording(Path(path), columns)).table(columns))
    if len(table.columns) == 1:
        raise InputError(f"{path}: no column is a driver input or a signal of ours. Map the file's names to ours.")
    return table


def read_inputs(path: Path, inputs: Sequence[Column], mapping: Mapping[str, str], until: float = math.inf) -> Table:
    """`time` as it is written, unless it is a clock's, and any of the `inputs`, whose aliases are our own names."""
    inputs = [replace(column, own_names=tuple(map(str, column.aliases))) for column in inputs]
    columns = list(mapped((_TIME, *inputs), mapping).values())
    table = _up_to(until, path, lambda opened: Reading(opened(columns)).table(columns))
    shifted, (first, last) = _from_zero_on(table), table.columns["time"][[0, -1]]
    if last - first < first < _CLOCK_TIME:
        table.warnings.append(f"{path} begins at {first:g} s, so its first row holds from the start until then.")
    return shifted if first >= _CLOCK_TIME else table


def si_unit_of(stated: str) -> str:
    """One of an unknown kind stays as it is."""
    return next((si for si in _SI_UNITS if stated and is_unit(stated, like=si)), stated)


def read_signals(
    path: Path, names: Sequence[str], speed: str | None, mapping: Mapping[str, str]
) -> tuple[Table, dict[str, str]]:
    """`time`, the signals and a shaft's `speed`; and their units. One of an unknown kind stays as it is written.

    A name may bring the unit that the file lacks, as "n [rpm]" does. It is left out of the name in the table.
    """
    wanted = dict.fromkeys([*names, *filter(None, [speed])])
    given = {split_header(name)[0]: name for name in wanted if split_header(name)[1] or name.startswith("#")}
    columns = [Column(split_header(name)[0], "1", required=True) for name in wanted]
    known = list(mapped([_TIME, *columns], given | dict(mapping)).values())
    source, units = open_recording(path, known), dict[str, str]()
    for place, column in enumerate(known[1:], 1):
        if not source.has(column):
            raise source.missing(column)
        heading, match = source.candidates(column)[0]
        name, given_unit = split_header(column.mapped or column.name)
        stated = given_unit or match.stated_unit or heading.unit_apart
        if speed and column.name == split_header(speed)[0]:
            header = f"{name} [rpm]" if not stated and "rpm" in name.lower() else column.mapped
            column = replace(channels.SHAFT_SPEED, name=column.name, mapped=header, required=True)
        elif stated:
            is_known = (unit := si_unit_of(stated)) in _SI_UNITS
            column = replace(column, unit=unit) if is_known else replace(column, mapped=f"{name} [1]")
        known[place], units[column.name] = column, si_unit_of(stated) if column.unit == "1" else column.unit
    source.guess(known[0])
    source.headings = [heading for heading in source.headings if heading.match]  # others need no word
    table = _from_zero_on(Reading(source).table(known))
    if speed and (name := split_header(speed)[0]) in table.unitless and "." not in name and name.lower() != "speed":
        raise source.no_unit(table.unitless[name])  # only our own names are in SI without saying so
    return table, units


def _up_to(until: float, path: Path, read: Callable[[_Opener], Table], fault: RowError | None = None) -> Table:
    """Where a row has a fault, the rows before it will do if they last `until` the run stops."""
    try:
        limits = (fault.row - 1, until) if fault else (None, math.inf)
        table = read(lambda columns: open_recording(path, columns, *limits))
    except InputError as error:
        if isinstance(error, RowError) and until < math.inf and not (fault and error.row >= fault.row):
            return _up_to(until, path, read, error)
        raise (fault or error) from None
    if fault and np.ptp(table.columns.get("time", [0])) < until:
        raise fault
    table.warnings.extend([f"{fault} This is after the stop time, so it does not matter here."] * bool(fault))
    return table


def _from_zero_on(table: Table) -> Table:
    name, stamps = next(iter(table.columns.items()))
    if name != "time" or not (bare := table.unitless.get(name)):
        return replace(table, columns=table.columns | {name: from_zero(stamps)})
    time, meaning = bare_seconds(stamps)
    label, steps = bare.heading.label, np.diff(time)
    if not meaning and stamps[0] < 1e12 and time[-1] >= 1000 and steps[steps > 0].min() >= 10:
        if label.lower() != "time" and len(time) > 9:
            raise InputError(f"""{table.path}: '{label}' may be in s or in ms. Say which: --map "time={label} [ms]".""")
        meaning = "seconds, not milliseconds"
    span = f"{table.path}: time states no unit, so it is read as {meaning}, and spans {time[-1]:g} s."
    table.warnings.extend([f"{span} If that is wrong, put the unit in the header."] * bool(meaning))
    return replace(table, columns=table.columns | {"time": time})
