"""The columns that a reader wants, and the headers that name them."""

import math
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from driveline_fmu.errors import InputError, suggest
from driveline_fmu.units import is_unit

_BRACKETED = re.compile(r"(.*?)\s*(?:\[([^\[\]]*)\]|\(((?:[^()]|\([^()]*\))*)\)|\{([^{}]*)\})\s*", re.DOTALL)
_BEFORE_UNIT = re.compile(r"\s+in\s+|_in_|[\s_,/:.\-]+|(?=[%°])|(?<=[a-z])(?=[A-Z])")
_NO_UNIT = re.compile(r"[-–—#/]*|none|n/a|unitless", re.IGNORECASE)
_CLOCK = re.compile(r"(?i)unix( time)?|epoch|utc|ts|s(ec)?\.ms|([-./dmy]{5,}[ T])?(hh?:)?mm:ss([.,]\w+)?")
# Where a logger got a channel from, which it writes in brackets or after a star.
_ORIGINS = "obd|obd2|obdii|sae|can|canbus|ecu|ecm|pcm|tcm|calc|calculated"
_ORIGIN = re.compile(rf"\s*(?:[(\[]({_ORIGINS}|gps)[)\]]|\*({_ORIGINS}|gps)\b)", re.IGNORECASE)
_WIDE_BRACKETS = str.maketrans("（）［］【】", "()[][]")
_LONGEST_HEADER = 200
NO_COLUMN = "none"


@dataclass(frozen=True)
class Column:
    name: str
    unit: str
    aliases: tuple[str | re.Pattern[str], ...] = ()
    """Other headers, the likeliest first. "rpm [rpm]" also implies a unit. A pattern stands for loggers' names."""
    own_names: tuple[str, ...] = ()  # our other names for it, under which it is in SI too if no unit is stated
    last_resort: re.Pattern[str] | None = None  # names that may stand in by their unit; its group makes one likelier
    required: bool = False
    dispensable: bool = False  # it is left out, with a warning, if its cells cannot be read
    minimum: float = -math.inf
    maximum: float = math.inf
    slack: float = 0.0  # how far a sensor's offset may take a reading past a bound, to which it is then clipped
    no_reading: float = math.nan  # what loggers write where they have none
    integer: bool = False
    words: Mapping[str, float] = field(default_factory=dict)  # lower-case text that stands for a number
    si_peak: tuple[float, float] = (0.0, math.inf)  # a largest magnitude outside this range is not in SI
    usual_unit: str = ""  # for the example in a message
    slope: bool = False  # rise over run, which may also be given as an angle
    note: str = ""  # a sentence for the message about a value out of bounds
    mapped: str = ""  # the header that the user has given: a name or #NUMBER, with a unit or without

    @property
    def needs_unit(self) -> bool:
        """Seconds, fractions and counts go without saying."""
        return self.slope or self.unit not in ("1", "s")

    def unit_for(self, stated: str) -> str:
        """The unit to which values in `stated` are converted."""
        return "rad" if self.slope and stated and is_unit(stated, like="rad") else self.unit

    def takes(self, stated: str) -> bool:
        return is_unit(stated, like=self.unit_for(stated))


@dataclass(frozen=True)
class Match:
    """A header that names a column."""

    column: Column
    rank: int
    stated_unit: str
    implied_unit: str
    by_pattern: bool = False
    by_ending: bool = False  # the header's start is not known


def family(pattern: str) -> re.Pattern[str]:
    """Loggers' names, as a pattern for their letters and digits in lower case."""
    return re.compile(f"(?:{_ORIGINS})?(?:{pattern})(?:{_ORIGINS})*")


def mapped(columns: Sequence[Column], mapping: Mapping[str, str] | None) -> dict[str, Column]:
    """The columns by name, under the headers that the user gives them. "none" leaves one out."""
    found, taken = {column.name: column for column in columns}, dict[str, str]()
    known = {name: column for column in columns for name in column.own_names} | found
    for given, header in (mapping or {}).items():
        if not (column := known.get(given)):
            raise InputError(f"Cannot map column '{header}' to '{given}': no such signal. {suggest(given, found)}")
        if header.lower() == NO_COLUMN and not column.required:
            found.pop(column.name, None)
        elif taken.setdefault(theirs := split_header(header)[0], column.name) != column.name:
            raise InputError(f"Column '{theirs}' is mapped to both {taken[theirs]} and {column.name}. Keep one.")
        else:
            found[column.name] = replace(column, mapped=header, required=True)
    return found


class HeaderMatcher:
    def __init__(self, columns: Sequence[Column]) -> None:
        self._known: dict[str, tuple[Column, int, str]] = {}
        self._families: list[tuple[re.Pattern[str], Column, int]] = []
        self._numbered: dict[int, Match] = {}
        for column in (column for column in columns if not column.mapped):
            for rank, alias in enumerate((*column.aliases, *column.own_names), 1):
                if isinstance(alias, str):
                    name, unit = split_header(alias)
                    self._known.setdefault(key(name), (column, rank, unit))
                else:
                    self._families.append((alias, column, rank))
            namesake, rank, unit = self._known.get(key(column.name), (column, 0, ""))
            self._known[key(column.name)] = (column, rank, unit) if namesake is column else (column, 0, "")
        for column in (column for column in columns if column.mapped):
            name, unit = split_header(column.mapped)
            if number := re.fullmatch(r"#(\d{1,9})", name):
                self._numbered[int(number[1]) - 1] = Match(column, 0, "", unit)
            else:
                aliases = dict(split_header(alias) for alias in column.aliases if isinstance(alias, str))
                unit = unit or {key(alias): implied for alias, implied in aliases.items()}.get(key(name), "")
                self._known[key(column.mapped)] = column, 0, unit
                self._known[key(name)] = column, 1, unit

    def match(self, header: str, index: int = -1) -> Match | None:
        """`index` is the column's place in the file."""
        header = header[:_LONGEST_HEADER]
        if numbered := self._numbered.get(index):
            return Match(numbered.column, 0, split_header(header)[1], numbered.implied_unit)
        readings = [(key(name), unit, certain) for name, unit, certain in _readings(header)]
        for name, unit, certain in readings:
            if name in self._known:
                column, rank, implied_unit = self._known[name]
                if certain or column.takes(unit):
                    return Match(column, rank, unit, implied_unit)
        for pattern, column, rank in self._families:
            for name, unit, certain in readings:
                if (found := pattern.fullmatch(name)) and (certain or column.takes(unit)):
                    return Match(column, rank, unit, "", True, bool(found.groupdict().get("start")))
        return None


def split_header(header: str) -> tuple[str, str]:
    """The name, and the unit in the last brackets if there is one."""
    header = header[:_LONGEST_HEADER].translate(_WIDE_BRACKETS)
    origins = "".join(f" {bracketed or starred}" for bracketed, starred in _ORIGIN.findall(header))
    bare = _ORIGIN.sub("", header)
    match = _BRACKETED.fullmatch(bare)
    if match and match[1] and not re.search(r"\w\[[\d,]+]$|[\[(]x ?1000.$", bare):  # u[2] and RPM (x1000) are names
        return match[1] + origins, unit_text(match[2] or match[3] or match[4] or "")
    return bare + origins, ""


def parted(header: str, column: Column) -> tuple[str, str]:
    """As `split_header`, but for a unit of `column` that ends the name, as in v_front_kmh."""
    name, unit = split_header(header)
    endings = ((start, end) for start, end, certain in _readings(header) if not certain and column.takes(end))
    return (name, unit) if unit else next(endings, (name, ""))


def unit_text(cell: str) -> str:
    """The unit in a cell such as "[km/h]" or "in %"; empty where a dash says that there is none."""
    text = cell.strip()
    if text[:1] + text[-1:] in ("[]", "()", "{}"):
        text = text[1:-1].strip()
    text = re.sub(r"^in (?!lb)", "", text)
    if span := re.fullmatch(r"0\s*(?:-|–|\.{2,3}|…|to|/)\s*(1|100\s*%?)", text):
        return "1" if span[1] == "1" else "%"
    if text.lower() in ("fraction", "ratio", "rise/run"):
        return "1"
    return "s" if _CLOCK.fullmatch(text) else "" if _NO_UNIT.fullmatch(text) else text


def _readings(header: str) -> Iterator[tuple[str, str, bool]]:
    """Each way to part a header into a name and a unit, and whether that is certainly meant as its unit."""
    name, unit = split_header(header)
    yield header, unit, True
    yield name, unit, True
    yield name.removesuffix("[1]"), unit or "1" * name.endswith("[1]"), True
    yield name.partition("\\")[0].rpartition("::")[2].strip("<>"), unit, True  # tools add the device, bus or message
    for gap in _BEFORE_UNIT.finditer(header[:80]):
        if (unit := re.sub(r"_(?=(s|h|min)\d?$)", "/", header[gap.end() :])) and is_unit(unit):
            yield header[: gap.start()], unit, False


def key(name: str) -> str:
    """What is left of a name when case, spacing and punctuation do not count."""
    return re.sub(r"[\s_.\-#:'\"()/]", "", unicodedata.normalize("NFKC", name).casefold())
