"""Python values as C initialisers."""

import math
from collections.abc import Iterable


class Code(str):
    """Text that stands in C as it is, where a plain string would be quoted."""


def literal(value: object) -> str:
    if isinstance(value, Code):
        return value
    if value is None:
        return "NULL"
    if isinstance(value, str):
        plain = (chr(b) if 32 <= b < 127 and chr(b) not in '"\\?' else f"\\{b:03o}" for b in value.encode())
        return f'"{"".join(plain)}"'
    if isinstance(value, tuple | list):
        return "{" + ", ".join(map(literal, value)) + "}"
    if isinstance(value, float) and not math.isfinite(value):
        return "NAN" if math.isnan(value) else "-" * (value < 0) + "HUGE_VAL"
    return str(value).lower()


def array(kind: str, name: str, rows: Iterable[object]) -> str:
    """A constant array. C has no empty one, so it then holds an unused zero."""
    body = "".join(f"    {literal(row)},\n" for row in rows) or "    0\n"
    return f"static const {kind} {name}[] = {{\n{body}}};\n"


def structure(kind: str, name: str, **members: object) -> str:
    """A constant that other files can see."""
    body = "".join(f"    .{member} = {literal(value)},\n" for member, value in members.items())
    return f"DEFINED const {kind} {name} = {{\n{body}}};\n"
