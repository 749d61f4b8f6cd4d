"""The columns that a reader wants, and the headers that name them."""

import math
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from driveline_fmu.units import is_unit

_BRACKETED = re.compile(r"(.*?)\s*(?:\[([^\[\]]*)\]|\((.*)\)|\{(.*)\})\s*", re.DOTALL)
_BEFORE_UNIT = re.compile(r"\s+in\s+|_in_|[\s_,/:.\-]+|(?=[%°])|(?<=[a-z])(?=[A-Z])")
_NO_UNIT = re.compile(r"[-–—#/]*|none|n/a|unitless", re.IGNORECASE)


@dataclass(frozen=True)
class Column:
    name: str
    unit: str
    aliases: tuple[str, ...] = ()
    """Other headers, the likeliest first. One such as "rpm [rpm]" also says which unit it implies."""
    required: bool = False
    minimum: float = -math.inf
    maximum: float = math.inf
    integer: bool = False
    words: Mapping[str, float] = field(default_factory=dict)
    """Lower-case text that stands for a number."""
    bare_peak: tuple[float, float] = (0.0, math.inf)
    """Without a stated unit, a largest magnitude outside this range shows that the values are not in SI."""
    usual_unit: str = ""
    """What they are then likely to be in."""
    note: str = ""
    """A sentence for the message about a value out of bounds."""


@dataclass(frozen=True)
class Match:
    """A header that names a column."""

    column: Column
    rank: int
    stated_unit: str
    implied_unit: str


class HeaderMatcher:
    def __init__(self, columns: Sequence[Column]) -> None:
        self._known: dict[str, tuple[Column, int, str]] = {}
        for column in columns:
            for rank, alias in enumerate(column.aliases, 1):
                name, unit = split_header(alias)
                self._known.setdefault(_key(name), (column, rank, unit))
        for column in columns:
            namesake, _, unit = self._known.get(_key(column.name), (column, 0, ""))
            self._known[_key(column.name)] = column, 0, unit if namesake is column else ""

    def match(self, header: str) -> Match | None:
        for name, unit, bracketed in _readings(header):
            if _key(name) in self._known:
                column, rank, implied_unit = self._known[_key(name)]
                if bracketed or is_unit(unit, like=column.unit):
                    return Match(column, rank, unit, implied_unit)
        return None


def split_header(header: str) -> tuple[str, str]:
    """The name, and the unit in brackets after it if there is one."""
    match = _BRACKETED.fullmatch(header)
    return (match[1], unit_text(match[2] or match[3] or match[4] or "")) if match and match[1] else (header, "")


def unit_text(cell: str) -> str:
    """The unit in a cell such as "[km/h]" or "in %"; empty where a dash says that there is none."""
    text = cell.strip()
    if text[:1] + text[-1:] in ("[]", "()", "{}"):
        text = text[1:-1].strip()
    text = re.sub(r"^in (?!lb)", "", text)
    if span := re.fullmatch(r"0\s*(?:-|–|\.{2,3}|…|to|/)\s*(1|100\s*%?)", text):
        return "1" if span[1] == "1" else "%"
    if text.lower() in ("fraction", "ratio"):
        return "1"
    return "" if _NO_UNIT.fullmatch(text) else text


def _readings(header: str) -> Iterator[tuple[str, str, bool]]:
    """Each way to part a header into a name and a unit, and whether that is certainly meant as its unit."""
    yield header, "", True
    yield *split_header(header), True
    for gap in _BEFORE_UNIT.finditer(header[:80]):
        if unit := header[gap.end() :]:
            yield header[: gap.start()], re.sub(r"_(?=(s|h|min)\d?$)", "/", unit), False


def _key(name: str) -> str:
    return re.sub(r"[\s_.\-#:'\"]", "", unicodedata.normalize("NFKC", name).casefold())
