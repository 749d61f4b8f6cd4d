"""The units that a variable may have: SI with no prefixes, written as in Modelica, such as `N.m.s/rad` or `W/(m.K)`."""

import re

_TERM = r"(?:kg|m|s|A|K|mol|cd|rad|sr|Hz|N|Pa|J|W|C|V|F|Ohm|S|Wb|T|H|lm|lx)(?:-?\d)?"
_PRODUCT = rf"{_TERM}(?:\.{_TERM})*"
_UNIT = re.compile(rf"(?:1|{_PRODUCT})(?:/(?:{_TERM}|\({_PRODUCT}\)))?")


def is_declarable(unit: str) -> bool:
    return bool(_UNIT.fullmatch(unit or "1"))


def checked(unit: object) -> str:
    if not (isinstance(unit, str) and is_declarable(unit)):
        raise TypeError(
            f'the unit {unit!r} cannot be declared. Give an SI unit with no prefix, such as "N.m.s/rad", "K" or'
            ' "W/(m2.K)", or "1" for a plain number. A system file can still give the value in any unit'
        )
    return unit or "1"
