"""What a table offers, whatever its file's format: named channels, of which the right ones are chosen and read."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from driveline_fmu.errors import InputError, suggest
from driveline_fmu.io.tables.cells import Cells
from driveline_fmu.io.tables.columns import Column, Match, key, parted, split_header
from driveline_fmu.units import conversion, is_unit


@dataclass(frozen=True)
class Heading:
    """One of a file's channels."""

    index: int
    label: str
    match: Match | None
    unit_apart: str = ""
    """The unit that is stated apart from the name, as in a row of units."""
    context: str = ""
    """What else tells it from a channel of the same name."""
    blank: bool = False
    """As far as has been looked, it has no readings."""
    leads_group: bool = False
    """It is the time of the channels behind it alone."""


@dataclass(frozen=True)
class Channel:
    """A heading that is to be read as a column. `unit` is empty if the file states none."""

    column: Column
    heading: Heading
    unit: str


@dataclass(frozen=True)
class Samples:
    """Channels that were sampled together. The first is their abscissa."""

    channels: list[Channel]
    readings: list[Cells | NDArray[np.float64]]
    lines: NDArray[np.int64]


class Recording:
    ROW = "line"

    def __init__(self, path: Path, abscissa: Column) -> None:
        self.path, self.abscissa = path, abscissa
        self.header_place = str(path)
        self.headings: list[Heading] = []
        self.warnings: list[str] = []
        self.decimal_point = False  # a point can be taken for the decimal mark if no number shows which it is
        self.typed_rows: dict[int, list[str]] = {}  # by line, if the table is so short that it was typed by hand
        self.can_map = False

    def read(self, channels: Sequence[Channel]) -> list[Samples]:
        raise NotImplementedError

    def where(self, line: int) -> str:
        return f"{self.path}, {self.ROW} {line}"

    def candidates(self, column: Column) -> list[tuple[Heading, Match]]:
        return [(h, h.match) for h in self.headings if h.match and h.match.column.name == column.name]

    def has(self, column: Column) -> bool:
        return bool(self.candidates(column))

    def unknown(self) -> list[Heading]:
        return [heading for heading in self.headings if heading.label and not heading.match]

    def guess(self, column: Column, *, needed: bool = True) -> None:
        """For a column that has no known name, take the likeliest by its unit. Unless `needed`, its name must help."""
        if self.has(column) or column.mapped or not column.last_resort:
            return
        found = []
        for heading in (heading for heading in self.unknown() if not heading.blank):
            name, unit = parted(heading.label, column)
            stated, fit = unit or heading.unit_apart, column.last_resort.fullmatch(key(name))
            # Seconds go without saying, but a speed with no unit may be any shaft's.
            if fit and (needed or fit[1]) and (column.takes(stated) if stated else fit[1] and column.unit == "s"):
                found.append((not stated, not fit[1], "sec" not in key(name), heading.index, heading, unit))
        if found:
            *_, best, unit = min(found)
            self.headings[self.headings.index(best)] = replace(best, match=Match(column, 0, unit, "", by_pattern=True))
            hint = self.hint(column, "HEADER", "If it is another")
            self.warnings.append(f"{self.header_place}: column '{best.label}' is taken for {column.name}.{hint}")

    def hint(self, column: Column, header: str, purpose: str) -> str:
        return f' {purpose}, give --map "{column.name}={header}".' if self.can_map else ""

    def missing(self, *choices: Column) -> InputError:
        """The error for a header that has none of `choices`."""
        names = [column.mapped or column.name for column in choices]
        labels = [heading.label for heading in self.headings if heading.label]
        found = ", ".join(f"'{label[:40]}'" for label in labels[:12]) + " and more" * (len(labels) > 12)
        wanted = " or ".join(f"'{name}'" for name in names)
        message = f"{self.header_place}: there is no column {wanted}. The header has {found}."
        if not labels:
            hint = self.hint(choices[-1], "#1" if choices[-1].name == self.abscissa.name else "#2", "Or else")
            return InputError(
                f"{self.header_place}: there is no column {wanted}, as there is no header. Add one.{hint}"
            )
        if choices[0].mapped:
            return InputError(f"{message} {suggest(names[0], labels) if len(labels) > 12 else ''}".strip())
        for heading in self.unknown():
            if (advice := suggest(split_header(heading.label)[0], names)).startswith("Did"):
                return InputError(f"{message} '{heading.label}' is not known. {advice}")
        column, header = choices[-1], "HEADER"
        for heading in reversed(self.unknown()):
            if (unit := split_header(heading.label)[1] or heading.unit_apart) and column.takes(unit):
                header = heading.label
        hint = self.hint(column, header, "If one has another name")
        return InputError(f"{message} Name the columns in a row above the numbers.{hint}")

    def ranked(self, column: Column) -> list[tuple[tuple[int, ...], Channel]]:
        """The file's channels for `column`: first those with a fitting unit and readings, then by their names."""
        found = []
        for heading, match in self.candidates(column):
            unit = self._unit(heading, match)
            standing = bool(unit) and not column.takes(unit), heading.blank, match.by_pattern and not unit, match.rank
            found.append((standing, Channel(column, heading, unit)))
        return sorted(found, key=lambda entry: entry[0])

    def choose(self, column: Column) -> Channel:
        """The likeliest channel for `column`. A warning tells of the next."""
        if not (ranked := self.ranked(column)):
            raise self.missing(column)
        (standing, best), *others = ranked
        first = best.heading
        for other_standing, other in others[:1]:
            second = other.heading
            labels = [f"{heading.index + 1} ('{heading.label}')" for heading in (first, second)]
            both = f"{self.header_place}: columns {' and '.join(labels)} both give {column.name}"
            alike = key(first.label) == key(second.label)
            hint = self.hint(column, f"#{second.index + 1}" if alike else second.label, "For the latter")
            if alike and other_standing == standing and first.context == second.context:
                raise InputError(f"{both}. Remove or rename one.{hint}")
            if not other_standing[0] and (other_standing == standing or not column.mapped):
                self.warnings.append(f"{both}; the former is used.{hint}")
        return self.checked(best)

    def checked(self, channel: Channel) -> Channel:
        column = channel.column
        try:
            conversion(channel.unit or column.unit, column.unit_for(channel.unit))
        except InputError as error:
            raise InputError(f"{self.header_place}: column '{channel.heading.label}': {error}") from None
        return channel

    def _unit(self, heading: Heading, match: Match) -> str:
        if match.column.integer:
            return ""
        above, below = match.stated_unit, heading.unit_apart
        if match.column.mapped and match.implied_unit and not is_unit(above or below):
            return match.implied_unit  # the user's word for a unit that we do not know
        if above and below and not (is_unit(above, like=below) and abs(conversion(above, below)[0] - 1) < 1e-12):
            if not is_unit(above) and is_unit(below):  # the brackets held a remark
                return below
            raise InputError(
                f"{self.header_place}: column '{heading.label}' is in '{above}', "
                f"but the row of units says '{below}'. Keep the right one."
            )
        return above or below or match.implied_unit
