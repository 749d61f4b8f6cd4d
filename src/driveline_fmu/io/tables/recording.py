"""What a table offers, whatever its file's format: named channels, of which the right ones are chosen and read."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from driveline_fmu.errors import InputError, suggest
from driveline_fmu.io.tables.cells import Cells, Floats, Lines, RowError
from driveline_fmu.io.tables.columns import Column, Match, key, parted, split_header
from driveline_fmu.units import conversion, is_unit


@dataclass(frozen=True)
class Heading:
    """One of a file's channels."""

    index: int
    label: str
    match: Match | None
    unit_apart: str = ""  # the unit that is stated apart from the name, as in a row of units
    context: str = ""  # what else tells it from a channel of the same name
    blank: bool = False  # as far as has been looked, it has no readings
    leads_group: bool = False  # it is the time of the channels behind it alone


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
    readings: list[Cells | Floats]
    lines: Lines


class Recording:
    ROW, NAMES_ITS_CLOCKS = "line", False

    def __init__(self, path: Path, abscissa: Column) -> None:
        self.path, self.abscissa, self.header_place = path, abscissa, str(path)
        self.headings: list[Heading] = []
        self.warnings: list[str] = []
        self.decimal_point = False  # a point can be taken for the decimal mark if no number shows which it is
        self.typed_rows: dict[int, list[str]] = {}  # by line, if the table is so short that it was typed by hand
        self.hides_percent = False  # a cell that shows 8 % reaches us as 0.08
        self.remarks: list[str] = []  # titles and, once the rows are read, comments and the footer
        self.mapping_form = '--map "{}={}"'  # how this file's user names a column: our name, and then the header

    def read(self, channels: Sequence[Channel]) -> list[Samples]:
        raise NotImplementedError

    def where(self, line: int) -> str:
        return f"{self.path}, {self.ROW} {line}"

    def fault(self, line: int, cause: str) -> RowError:
        return RowError(f"{self.where(line)}: {cause}", line)

    def candidates(self, column: Column) -> list[tuple[Heading, Match]]:
        return [(h, h.match) for h in self.headings if h.match and h.match.column.name == column.name]

    def is_bare(self, column: Column) -> bool:
        """Whether the file has `column`, and no unit for it."""
        return any(not channel.unit for _, channel in self.ranked(column)[:1])

    def has(self, column: Column) -> bool:
        return bool(self.candidates(column))

    def unknown(self) -> list[Heading]:
        return [heading for heading in self.headings if heading.label and not heading.match]

    def guess(self, column: Column, *, needed: bool = True, alone: bool = False) -> None:
        """Take a column of no known name by its unit, if it fits `alone` or best. Unless `needed`, more must tell."""
        if (
            self.has(column)
            or column.mapped
            or not column.last_resort
            or (self.NAMES_ITS_CLOCKS and column.unit == "s")
        ):
            return
        found = []
        for heading in (heading for heading in self.unknown() if not heading.blank):
            name, unit = parted(heading.label, column)
            stated, fit = unit or heading.unit_apart, column.last_resort.fullmatch(key(name))
            if fit and (column.takes(stated) and (needed or fit[1] or not unit) if stated else needed and fit[1]):
                found.append((not stated, not fit[1], "sec" not in key(name), heading.index, heading, unit))
        if found and (not alone or [f[:2] for f in found].count(min(found)[:2]) == 1):
            *_, best, unit = min(found)
            self.headings[self.headings.index(best)] = replace(best, match=Match(column, 0, unit, "", by_pattern=True))
            hint = self.hint(column, "HEADER", "If it is another")
            self.warnings += [f"{self.header_place}: column '{best.label}' is taken for {column.name}.{hint}"]

    def hint(self, column: Column, header: str, purpose: str) -> str:
        return f" {purpose}, give {self.mapping_form.format(column.name, header)}." if self.mapping_form else ""

    def no_unit(self, channel: Channel, cause: str = "", unit: str = "") -> InputError:
        column, label = channel.column, channel.heading.label
        header = f"{split_header(label)[0]} [{unit or column.usual_unit or column.unit}]"
        advice = f"Put its true unit in the header, as in '{header}'.{self.hint(column, header, 'Or else')}"
        return InputError(f"{self.header_place}: column '{label}' states no unit{cause}. {advice}")

    def missing(self, *choices: Column) -> InputError:
        """The error for a header that has none of `choices`."""
        column, header, names = choices[-1], "HEADER", [column.mapped or column.name for column in choices]
        labels = [heading.label for heading in self.headings if heading.label]
        found = ", ".join(f"'{label[:40]}'" for label in labels[:12]) + " and more" * (len(labels) > 12)
        wanted = " or ".join(f"'{name}'" for name in names)
        message = f"{self.header_place}: there is no column {wanted}. The header has {found}."
        if not labels:
            place = f"#{1 + (column.name != self.abscissa.name)} [{column.usual_unit or column.unit}]"
            hint = self.hint(column, place, "Or else, for each column with its true place and unit")
            return InputError(f"{self.header_place}: there is no column {wanted}, nor any header. Add one.{hint}")
        if choices[0].mapped:
            return InputError(f"{message} {suggest(names[0], labels) if len(labels) > 12 else ''}".strip())
        for heading in reversed(self.unknown()):
            name, unit = split_header(heading.label)
            if (advice := suggest(name, names)).startswith("Did"):
                return InputError(f"{message} '{heading.label}' is not known. {advice}")
            header = heading.label if (unit := unit or heading.unit_apart) and column.takes(unit) else header
        hint = self.hint(column, header, "If one has another name")
        return InputError(f"{message} Name the columns in a row above the numbers.{hint}")

    def ranked(self, column: Column) -> list[tuple[tuple[int, ...], Channel]]:
        """The file's channels for `column`: first those with a fitting unit and readings, then by their names."""
        found = []
        for heading, match in self.candidates(column):
            unit = self._unit(column, heading, match)
            bare = not unit and (match.by_pattern or column.needs_unit)
            standing = bool(unit) and not column.takes(unit), heading.blank, bare, match.rank
            found.append((standing, Channel(column, heading, unit)))
        return sorted(found, key=lambda entry: entry[0])

    def choose(self, column: Column) -> Channel:
        """The likeliest channel for `column`. A warning tells of the next."""
        if not (ranked := self.ranked(column)):
            raise self.missing(column)
        (standing, best), *others = ranked
        for other_standing, other in others[:1]:
            first, second = best.heading, other.heading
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
        try:
            conversion(channel.unit or channel.column.unit, channel.column.unit_for(channel.unit))
        except InputError as error:
            raise InputError(f"{self.header_place}: column '{channel.heading.label}': {error}") from None
        return channel

    def _unit(self, column: Column, heading: Heading, match: Match) -> str:
        if column.integer:
            return ""
        above, below = match.stated_unit, heading.unit_apart
        if (given := split_header(column.mapped)[1]) and column.takes(given):
            return given
        if above and below and not (is_unit(above, like=below) and abs(conversion(above, below)[0] - 1) < 1e-12):
            if not is_unit(above) and is_unit(below):  # the brackets held a remark
                return below
            conflict = f"column '{heading.label}' is in '{above}', but the row of units says '{below}'"
            raise InputError(f"{self.header_place}: {conflict}. Keep the right one.")
        return above or below or match.implied_unit
