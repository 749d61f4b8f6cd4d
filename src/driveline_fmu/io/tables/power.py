"""A column of power shows whether a speed or a torque with no unit is in SI."""

import math
import re
from dataclasses import replace

import numpy as np

from driveline_fmu.errors import InputError
from driveline_fmu.io.tables.channels import POWER
from driveline_fmu.io.tables.columns import Column, Match, key, parted
from driveline_fmu.io.tables.recording import Recording
from driveline_fmu.io.tables.table import Table

_WITNESS = replace(POWER, name="shaft power", si_peak=(0, math.inf), dispensable=True)
# The groups hold a unit that the name implies, as WHP does.
_NAMES = re.compile(r".*(hp|horsepower|kw)$|(hp|kw)|(?:r?w|rad)?(ps)$|.*(?:power|leistung)|p(?:mech|out|$)")
_NOT_OF_THE_SHAFT = re.compile("loss|verlust|heat|drag|friction|fuel|ele[ck]|dc|input|batt|factor")


def power_witness(source: Recording, speed: Column, torque: Column, *, is_dyno: bool = False) -> list[Column]:
    """The column to read beside them, if one is needed and there is one. On a dyno, its unit is enough to tell it."""
    if all(channel.unit for column in (speed, torque) for _, channel in source.ranked(column)[:1]):
        return []
    found = [(channel.heading, channel.unit) for _, channel in source.ranked(POWER)] if is_dyno else []
    for heading in source.unknown():
        name, unit = parted(heading.label, POWER)
        stated, words = unit or heading.unit_apart, _NAMES.match(key(name))
        is_power = POWER.takes(stated) and (words or is_dyno) if stated else words
        if is_power and not _NOT_OF_THE_SHAFT.search(key(name)):
            found.append((heading, stated or ("".join(words.groups("")) if words else "").replace("ps", "PS")))
    for heading, unit in (each for each in found if not each[0].blank):
        column = replace(_WITNESS, own_names=(heading.label,))
        source.headings[source.headings.index(heading)] = replace(heading, match=Match(column, 0, "", unit))
        return [column]
    return []


def check_power(source: Recording, table: Table, speed: str, torque: str) -> None:
    """Take the witness out of the table, and refuse the table if it tells against SI."""
    power, bare = table.columns.pop(_WITNESS.name, None), table.unitless
    product = np.nan_to_num(np.abs(table.columns[speed] * table.columns[torque])).max()
    if power is None or not product or not (share := np.nanmax(np.abs(power)) / product):
        return
    if (torque in bare and not 0.9 < share < 1.05) or (speed in bare and not 0.5 < share < 2):
        if _WITNESS.name in bare:
            names = " and ".join(f"'{bare[n].heading.label}'" for n in (speed, torque, _WITNESS.name) if n in bare)
            cause = "state no unit, and in SI the power is not the torque times the speed"
            raise InputError(f"{source.header_place}: columns {names} {cause}. Put their true units in the header.")
        if speed in bare and (share < 0.5 or torque not in bare):
            raise source.no_unit(bare[speed], ", and in rad/s it does not agree with the power")
        unit = "lb-ft" if 1.1 < share < 1.5 else "UNIT"
        raise source.no_unit(bare[torque], ", and in N.m it does not agree with the power", unit)
