"""TOML files as people type and save them, with line numbers for messages."""

import contextlib
import re
import tomllib
import unicodedata
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from driveline_fmu.errors import InputError
from driveline_fmu.io.text_file import read_text

_SPECIAL_SPACES = str.maketrans({"\u00a0": " ", "\u202f": " ", "\u2009": " ", "\u3000": " ", "\u200b": None})
_KEY = r"""(?:[\w\-. \t]|"[^"]*"|'[^']*')+"""
# What a faulty line looks like, and how to mend it. The first match counts.
_CAUSES = [
    (r"""^[^"'#]*[“”„‘’«»]|^[^"]*"[^"]*[“”][^"]*$""", 'Replace the curly quotes by straight ones (").'),
    (r"""^[^"'#]*[−–]""", "Replace the typographic dash by a plain minus sign (-)."),
    (r"=\s*[-+]?\d+,\d", "Write the number with a decimal point and no thousands separator."),
    (r"=\s*(#.*)?$", "The value is missing."),
    (r"=\s*(True|False|TRUE|FALSE)\b", "Write true and false in lower case."),
    (r"=\s*[-+]?(\.\d+|\d+\.|0\d+)\s*(#.*)?$", "Write numbers like 0.5, 5.0 or 5."),
    (r'=\s*"[^"]*\\', "Write a path with forward slashes, or put it in single quotes."),
    (r"^\s*(;|//|%)", "A comment starts with #."),
    (r"^\s*([\w.]+\[\d+\][\w.]*)\s*=", 'Put a name with brackets in quotes: "{0}".'),
    (r"""^\s*[\w.\-]+\s*=\s*([^\s"'\[{#][^"#]*?)\s*(#.*)?$""", 'Put text, or a number with a unit, in quotes: "{0}".'),
    (r"^\s*[\w.]+\s*:", "Write name = value, with an equals sign."),
]


@dataclass(frozen=True)
class TomlFile:
    path: Path
    data: dict[str, Any]
    text: str

    def where(self, *keys: str | int) -> str:
        """The file and the line that sets `keys`, or else the nearest table around them. An int indexes an array."""
        spread = tuple(each for key in keys for each in (key.split(".") if isinstance(key, str) else [key]))
        nearest = [path[:length] for path in (keys, spread) for length in range(len(path), 0, -1)]
        for path in sorted(nearest, key=lambda path: -len(".".join(map(str, path)))):  # a dotted key may be in quotes
            if path in self._lines:
                return f"{self.path}, line {self._lines[path]}"
        return str(self.path)

    @cached_property
    def _lines(self) -> dict[tuple[str | int, ...], int]:
        found: dict[tuple[str | int, ...], int] = {}
        counts: dict[tuple[str | int, ...], int] = {}
        table: tuple[str | int, ...] = ()
        in_string = False
        for number, line in enumerate(self.text.split("\n"), 1):
            keys: tuple[str | int, ...] = ()
            if in_string:
                pass
            elif heading := re.match(rf"\s*(\[\[?)({_KEY})\]\]?\s*(#|$)", line):
                keys = table = _split_key(heading[2])
                if heading[1] == "[[":
                    counts[keys] = counts.get(keys, -1) + 1
                    keys = table = (*keys, counts[keys])
            elif assignment := re.match(rf"({_KEY})=", line):
                keys = table + _split_key(assignment[1])
            for length in range(1, len(keys) + 1):
                found.setdefault(keys[:length], number)
            in_string ^= len(re.findall("\"\"\"|'''", line)) % 2 == 1
        return found


def read_toml(path: str | Path) -> TomlFile:
    path = Path(path)
    text = unicodedata.normalize("NFC", read_text(path, "TOML")).translate(_SPECIAL_SPACES)
    text = re.sub(r"(?m)^```\w*[ \t]*$", "", text)  # the fence of an example copied from a page
    try:
        return TomlFile(path, tomllib.loads(text), text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(_explain(path, text, str(error))) from None


def _split_key(dotted: str) -> tuple[str, ...]:
    keys = []
    with contextlib.suppress(tomllib.TOMLDecodeError):
        level = tomllib.loads(f"{dotted} = 0")
        while isinstance(level, dict):
            [(key, level)] = level.items()
            keys.append(key)
    return tuple(keys)


def _explain(path: Path, text: str, complaint: str) -> str:
    lines = text.rstrip().split("\n")
    position = re.search(r"at line (\d+)", complaint)
    number = min(int(position[1]), len(lines)) if position else len(lines)
    line = lines[number - 1].strip()
    cause = complaint.rpartition(" (at ")[0] + "."
    if re.match("Cannot (overwrite|declare)", complaint):
        cause = "This is already set further up. Keep one of the two."
    else:
        for pattern, advice in _CAUSES:
            if match := re.search(pattern, line):
                cause = advice.format(*match.groups())
                break
    return f"{path}, line {number}: cannot read `{line[:100]}`. {cause}"
