"""The units that a file's titles, comments and footer speak of."""

import re
from collections.abc import Iterable, Iterator

import numpy as np

from driveline_fmu.io.tables.cells import in_si
from driveline_fmu.io.tables.columns import Column
from driveline_fmu.units import is_unit

_WORD = r"(?!in\s)[A-Za-z](?:[\w/·*-]|\.(?=[A-Za-z]))*"
# Up to three words, as in "miles per hour", but not the unit of a number.
_PHRASE = re.compile(rf"(?<![\w/.·*-])(?<!\d )(?=(%|{_WORD})(\.? {_WORD})?( {_WORD})?)")


def other_unit(remarks: Iterable[str], column: Column, label: str) -> str:
    """A unit of `column` other than SI, if the remarks have one. `label` is the file's name for the column."""
    text = "\n".join(dict.fromkeys(remarks))
    if not column.needs_unit:  # any remark may have a time or a percentage in it, so it must be said of this column
        said = rf"(?im)(?:^|[,;:.#/]|\b(?:all|the|and)\b)[ \t\"]*{re.escape(label)}\w*(?: \w+)?(?: in | ?[\[(])"
        text = "\n".join(re.findall(rf"{said}(%|[a-z]+\b)(?![])]?\W*\d)", text))
    units = (phrase for phrase in _phrases(text) if is_unit(phrase) and column.takes(phrase))
    return next((unit for unit in units if in_si(np.ones(1), column, unit)[0] != 1), "")


def _phrases(text: str) -> Iterator[str]:
    for words in dict.fromkeys(_PHRASE.findall(text)):
        phrases = ("".join(words[:count]) for count in (3, 2, 1))
        yield from (phrase for phrase in phrases if phrase == "%" or (phrase[1:] and phrase.lower() != "in"))
