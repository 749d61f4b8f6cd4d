"""The three kinds of CSV file that users bring: maneuvers, dyno curves and measured logs."""

import math
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from driveline_fmu.components.driver import MOST_STEERING
from driveline_fmu.components.gearbox import MOST_GEARS
from driveline_fmu.errors import InputError, suggest
from driveline_fmu.readers.tables.columns import Column, split_header
from driveline_fmu.readers.tables.sheet import Sheet
from driveline_fmu.readers.tables.table import Table, read_table, table_from


def _names(text: str) -> tuple[str, ...]:
    return tuple(text.split(", "))


def _pedal(name: str, aliases: str) -> Column:
    names = (f"driver.{name}", f"{name} pedal", f"{name} position", f"{name} pos", f"{name} pedal position")
    return Column(name, "1", names + _names(aliases), minimum=0, maximum=1, bare_peak=(0, 1 + 1e-9), usual_unit="%")


_TIME = Column(
    "time", "s", _names("t, elapsed time, test time, zeit, temps, timestamp, seconds [s], secs [s], sec [s], ms [ms]")
)
_THROTTLE = _pedal("throttle", "accelerator, accelerator pedal, accelerator pedal position, gas, pedal, tps")
_DRIVER_INPUTS = (
    _THROTTLE,
    _pedal("brake", "brakes, bremse"),
    _pedal("clutch", "kupplung"),
    Column(
        "gear",
        "1",
        _names("driver.gear, gear number, gear position, selected gear, gang"),
        minimum=-1,
        maximum=MOST_GEARS,
        integer=True,
        words={"r": -1, "reverse": -1, "n": 0, "neutral": 0},
        note="Reverse is -1 or R, and neutral is 0 or N.",
    ),
    Column(
        "steering",
        "rad",
        _names("driver.steering, steering angle, steer, steer angle, road wheel angle"),
        minimum=-MOST_STEERING,
        maximum=MOST_STEERING,
        bare_peak=(0, 0.8),
        usual_unit="deg",
        note="It is the road wheels' angle: divide a steering wheel's angle by the steering ratio.",
    ),
)
_SPEED = Column(
    "speed",
    "m/s",
    _names("target speed, vehicle speed, chassis.speed, velocity, v, geschwindigkeit, km/h [km/h], mph [mph]"),
    minimum=0,
    bare_peak=(0, 70),
    usual_unit="km/h",
)
_ENGINE_SPEED = Column(
    "speed",
    "rad/s",
    _names("engine speed, rpm [rpm], engine rpm [rpm], revs [rpm], n, drehzahl, 1/min [rpm], U/min [rpm]"),
    minimum=0,
    bare_peak=(0, 1500),
    usual_unit="rpm",
)
_TORQUE = Column(
    "torque", "N.m", _names("engine torque, tq, trq, drehmoment, Nm [Nm], lb-ft [lb-ft], ft-lb [lb-ft], ft-lbs [lb-ft]")
)
_POWER = Column(
    "power",
    "W",
    _names("engine power, leistung, kW [kW], hp [hp], bhp [hp], horsepower [hp], PS [PS]"),
    bare_peak=(2000, math.inf),
    usual_unit="kW",
)


def read_trace(path: str | Path) -> Table:
    """A maneuver: `time` from zero, with either `throttle` and any other driver inputs, or `speed` alone.

    Two rows with the same time make a step.
    """
    sheet = Sheet(Path(path), (_TIME, *_DRIVER_INPUTS, _SPEED))
    if not sheet.has(_TIME):
        raise sheet.missing(_TIME)
    if sheet.has(_THROTTLE):
        used, unused = [replace(_THROTTLE, required=True), *_DRIVER_INPUTS[1:]], [_SPEED]
        reason = "with a throttle column, the car follows the driver's inputs"
    elif sheet.has(_SPEED):
        used, unused = [replace(_SPEED, required=True)], list(_DRIVER_INPUTS)
        reason = "without a throttle column, the driver follows the speed"
    else:
        raise sheet.missing(_THROTTLE, _SPEED)
    table = table_from(sheet, (_TIME, *used))
    table.warnings.extend(f"{path}: {column.name} is unused: {reason}." for column in unused if sheet.has(column))
    if "speed" in table.unitless:
        table.warnings.append(
            f"{path}: column '{table.unitless['speed']}' states no unit, so it is read as m/s, and peaks at "
            f"{table.columns['speed'].max() * 3.6:.0f} km/h. If that is wrong, write 'speed [km/h]' or 'speed [mph]'."
        )
    return _from_time_zero(table)


def read_dyno(path: str | Path) -> Table:
    """An engine's full-load curve: strictly rising `speed`, and `torque`, which may come from a power column."""
    sheet = Sheet(Path(path), (_ENGINE_SPEED, _TORQUE, _POWER))
    if not (sheet.has(_TORQUE) or sheet.has(_POWER)):
        raise sheet.missing(_TORQUE, _POWER)
    load = _TORQUE if sheet.has(_TORQUE) else _POWER
    table = table_from(sheet, (_ENGINE_SPEED, replace(load, required=True)))
    speed, values = table.columns["speed"], table.columns[load.name]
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
    if load is _TORQUE:
        return table
    turning = speed > 0  # power says nothing about the torque at rest
    columns = {"speed": speed[turning], "torque": values[turning] / speed[turning]}
    return replace(table, columns=columns, lines=table.lines[turning])


def read_log(path: str | Path, mapping: Mapping[str, str], units: Mapping[str, str]) -> Table:
    """A measurement: `time` from zero, any driver inputs (`throttle`, ...), and any of the signals in `units`.

    `units` has the SI unit of each signal that may be there. `mapping` gives the file's header for those that it
    names otherwise, with a unit if the file states none: {"chassis.speed": "vCar [km/h]"}.
    """
    known = {column.name: column for column in (_TIME, *_DRIVER_INPUTS)}
    short = {f"driver.{column.name}": column.name for column in _DRIVER_INPUTS}
    known |= {name: Column(name, unit) for name, unit in units.items() if short.get(name, name) not in known}
    if "chassis.speed" in known:
        aliases = ("speed", *_SPEED.aliases[1:])
        known["chassis.speed"] = Column("chassis.speed", "m/s", aliases, bare_peak=(0, 110), usual_unit="km/h")
    if "engine.speed" in known:
        known["engine.speed"] = replace(_ENGINE_SPEED, name="engine.speed", minimum=-math.inf, bare_peak=(0, 2000))

    # A mapped column goes by the file's name while it is read, so that one with our name cannot take its place.
    ours: dict[str, str] = {}
    for given, header in mapping.items():
        name, theirs = short.get(given, given), split_header(header)[0]
        if name not in known:
            raise InputError(f"Cannot map column '{header}' to '{given}': no such signal. {suggest(given, known)}")
        if ours.setdefault(theirs, name) != name:
            raise InputError(f"Column '{theirs}' is mapped to both {ours[theirs]} and {name}. Keep one.")
        known[name] = replace(known[name], name=theirs, aliases=(header,), required=True)
    table = read_table(path, [column for name, column in known.items() if ours.get(column.name, name) == name])
    columns = {ours.get(name, name): values for name, values in table.columns.items()}
    unitless = {ours.get(name, name): header for name, header in table.unitless.items()}
    if len(columns) == 1:
        raise InputError(f"{path}: no column is a driver input or a signal of ours. Map the file's names to ours.")
    table.warnings.extend(
        f"{path}: column '{header}' states no unit, so it is read as {known[name].unit}."
        for name, header in unitless.items()
        if known[name].unit not in ("1", "s") and short.get(header, header) != name
    )
    return _from_time_zero(replace(table, columns=columns, unitless=unitless))


def _from_time_zero(table: Table) -> Table:
    time = table.columns["time"]
    # Rounded to the digits that the stamps can hold, since 100.1 - 100 is not quite 0.1.
    decimals = min(12, 15 - math.floor(math.log10(np.abs(time).max()) + 0.5))
    time = np.round(time - time[0], decimals)
    steps = np.diff(time)
    if "time" in table.unitless and time[-1] >= 1000 and steps[steps > 0].min() >= 10:
        table.warnings.append(
            f"{table.path}: time states no unit, so it is read as seconds, and spans {time[-1]:g} s. "
            "For milliseconds, write 'time [ms]'."
        )
    return replace(table, columns=table.columns | {"time": time})
