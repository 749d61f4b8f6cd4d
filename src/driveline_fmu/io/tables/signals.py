"""Any channels of a log, by the names that the file has for them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from driveline_fmu.io.tables.channels import TIME
from driveline_fmu.io.tables.columns import Column, mapped, split_header
from driveline_fmu.io.tables.formats import open_recording
from driveline_fmu.io.tables.reading import Reading
from driveline_fmu.io.tables.table import Table
from driveline_fmu.io.tables.traces import from_zero_on
from driveline_fmu.units import is_unit

_SI_UNITS = ("N.m", "rad/s", "rad", "rad/s2", "N", "Pa", "m", "m/s", "m/s2", "W")
_FASTEST_BARE = 3000.0  # rad/s. A speed with no unit that passes this is in rpm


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
    known = list(mapped([replace(TIME, required=True), *columns], given | dict(mapping)).values())
    looked, units = open_recording(path, known), dict[str, str]()
    for place, column in enumerate(known[1:], 1):
        if not looked.has(column):
            raise looked.missing(column)
        heading, match = looked.candidates(column)[0]
        stated = split_header(column.mapped)[1] or match.stated_unit or heading.unit_apart
        if speed and column.name == split_header(speed)[0]:
            known[place], units[column.name] = _as_speed(column, stated), "rad/s"
        else:
            units[column.name] = si_unit_of(stated)
            is_known = units[column.name] in _SI_UNITS
            as_written = f"{split_header(column.mapped or column.name)[0]} [1]" if stated else column.mapped
            known[place] = replace(column, unit=units[column.name]) if is_known else replace(column, mapped=as_written)
    source = open_recording(path, known)
    source.mapping_form = '--map "{}={}"'
    source.guess(known[0])
    source.headings = [heading for heading in source.headings if heading.match]  # others need no word
    table = from_zero_on(Reading(source).table(known))
    if speed and (name := split_header(speed)[0]) in table.unitless and "." not in name and name.lower() != "speed":
        raise source.no_unit(table.unitless[name])  # only our own names are in SI without saying so
    return table, units


def _as_speed(column: Column, stated: str) -> Column:
    header = column.mapped or column.name
    in_rpm = f"{header} [rpm]" if not stated and "rpm" in header.lower() else column.mapped
    return replace(column, unit="rad/s", mapped=in_rpm, si_peak=(0, _FASTEST_BARE), usual_unit="rpm")
