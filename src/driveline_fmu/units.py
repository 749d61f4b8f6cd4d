"""Numbers and units as people write them. Pint knows the units; only what it lacks or takes otherwise is listed here.

Angle is a dimension here, unlike in SI, so that degrees are refused for a ratio and hertz never pass for rad/s.
"""

import json
import math
import re
import unicodedata
from functools import cache
from itertools import product, starmap
from typing import TYPE_CHECKING, Any, TypeVar

from driveline_fmu.cache import cached
from driveline_fmu.errors import InputError

if TYPE_CHECKING:
    from numpy import float64
    from numpy.typing import NDArray

Values = TypeVar("Values", float, "NDArray[float64]")

_MEANINGS = {
    **{"turn": "rev revs r U tr", "rpm": "upm", "degree": "grad Grad", "s": "sek", "ms": "Msec"},
    **{"percent": "pct", "ohm": "Ohm", "kg": "kgs", "micrometer": "microns micron"},
    **{"km/h": "kmh kmph", "knot": "kts", "inch": "in", "lb": "lbs lbm", "kgf": "kp", "kgf*m": "kpm mkg mkp kgfm"},
    **{"lbf*ft": "ftlb ftlbs ftlbf", "lbf*inch": "inlb", "metric_horsepower": "PS cv ch", "hp": "bhp"},
}
_SPELLINGS = {spelling: meaning for meaning, spellings in _MEANINGS.items() for spelling in spellings.split()}
# Known in any case, if the unit as written is not of the wanted kind. Not mW or MJ, whose case matters.
_EVERYDAY = (
    "m km cm mm um ft mi meter metre inch inches foot feet mile kg g t lb gram kilogram tonne pound L liter litre "
    "s ms us sec msec usec min h hr second millisecond microsecond nanosecond minute hour Hz kHz hertz percent "
    "rad mrad deg radian degree arcmin revolution rpm rps kph mph mps kt knot N kN daN lbf kgf newton Nm kNm daNm "
    "Ncm Nmm Nms J kJ Wh kWh joule W kW hp watt horsepower Pa kPa GPa bar psi K degC degF kelvin "
    "kilometer kilometre kilowatt krpm permille"
)
_ANY_CASE = {name.lower(): name for name in (*_EVERYDAY.split(), *_SPELLINGS)}
_ANY_CASE |= {f"{name}s": meaning for name, meaning in _ANY_CASE.items() if len(name) > 2 and name == meaning}
_BASES = {"kg": "gram", "m": "meter", "s": "second", "rad": "radian", "K": "kelvin"}
_BASES |= {"A": "ampere", "mol": "mole", "cd": "candela"}
# People say pounds and kilograms for forces too, and g for an acceleration. The wanted dimension decides.
_AS_WEIGHT = {"lb": "lbf", "pound": "lbf", "kilogram": "kgf", "oz": "ozf", "kg": "kgf", "g": "gravity"}
_RUN_TOGETHER = re.compile(r"((?:da|[umckM])?N)([mc]?m)?(s)?|([umkM]?(?:Pa|[WJAV]))(s)")  # such as kNms and mPas
_SYMBOLS = str.maketrans({"°": " deg", "Ω": "ohm", "%": " percent", "‰": " permille", "μ": "u"})
_RESPELLINGS = [
    (r"^\[(.*)\]$", r"\1"),
    (r"°\s*([CF])\b", r"deg\1"),
    (r"^(mpa|Mpa|MPA)$", "MPa"),
    (r"(?i)\b(kg|(?-i:g)|lbf?|oz)([cm]?m|ft|in)(?![a-z])", r"\1 \2"),
    (r"(?i)^(rpm\s*[x×*/]\s*1,?000|[x×*]\s*1,?000\s*rpm)$", "krpm"),
    (r"(?i)[\s_]per[\s_]", "/"),
    (r"(?i)^(1?\s*/\s*min|min\^?-1)$", "rpm"),
    (r"^1?\s*(?=/|$)", "dimensionless"),
]
# A slash that is meant as a bracket or a product, if the unit as written is not of the wanted kind: Nm/rad/s, lb/ft.
_LOOSE_SLASH = re.compile(r"(?i)/(\w+/\w+)$|^(lb[sf]?)/(ft|in)$|^(ft|in)/(lb[sf]?)$")
_FACTOR = re.compile(r"([A-Za-z]+)(?:\s*(?:\^|\*\*)\s*(?=-?\d))?(-?\d)?(?!\d)")
_PUNCTUATION = " .*·⋅•×-_/()"
_OTHER_UNITS = {
    **{"rad": "deg", "rad/s": "rpm, 1/min or deg/s", "s": "ms or min", "m": "mm or in", "m/s": "km/h or mph"},
    **{"m/s2": "g", "kg": "lb", "kg.m2": "lb*ft^2", "N": "kN or lbf", "N.m": "lbf*ft", "N.m/rad": "Nm/deg"},
    **{"N.m.s/rad": "Nm/rpm", "W": "kW, hp or PS", "J": "kJ or kWh"},
    "C": "A.h (for a battery, its energy in Wh over its voltage)",
}
_QUANTITY = re.compile(r"([-+]?(?:\d|[.,]\d)(?:[\d.,_'’]|\s(?=\d{3}(?!\d)))*(?:[eE][-+]?\d+)?)\s*(.*)", re.DOTALL)
_FRACTION = re.compile(r"([-+]?\d+(?:\.\d+)?)\s*/\s*(\d+(?:\.\d+)?)(?![\d.,eE])\s*(.*)")
_NUMBER = {
    mark: re.compile(rf"[-+]?(?:\d*|[1-9]\d{{0,2}}(?:[{group} _'’]\d{{3}})+)(?:[{mark}]\d*)?(?:[eE][-+]?\d+)?")
    for mark, group in (".,", ",.")
}


def to_si(value: str | float | int, unit: str, name: str) -> float:
    """`value`, such as "60 deg", in the FMI unit `unit`. A bare number is in that unit already."""
    if type(value) is float and math.isfinite(value):
        return value + 0.0
    try:
        text = _plain(str(value))
        if (fraction := _FRACTION.fullmatch(text)) and float(fraction[2]):
            text = f"{float(fraction[1]) / float(fraction[2]):.17e} {fraction[3]}"
        digits, stated = split_quantity(text) or ("nan", "")
        readings = number_readings(digits)
        if len(set(readings.values())) > 1 and "," in digits:
            raise InputError(f"this may mean {readings[',']:g} or {readings['.']:g}. Write the one that you mean.")
        if not readings or not math.isfinite(number := convert(next(iter(readings.values())), stated or unit, unit)):
            raise InputError(f"this is not a finite number. {_allowed(unit)}")
        return number
    except InputError as error:
        raise InputError(f"{name} = {value!r}: {error}") from None


def split_quantity(text: str) -> tuple[str, str] | None:
    """The number that `text` starts with and what follows it, both as text."""
    match = _QUANTITY.fullmatch(_plain(text))
    return (match[1], match[2]) if match else None


def number_readings(text: str) -> dict[str, float]:
    """What `text` means under each decimal mark, "." or ",", that it can be read with."""
    return {
        mark: float(re.sub(rf"[^-+\deE{mark}]", "", text).replace(",", "."))
        for mark, pattern in _NUMBER.items()
        if pattern.fullmatch(text)
    }


def convert(values: Values, from_unit: str, to_unit: str) -> Values:
    factor, offset = conversion(from_unit, to_unit)
    divisor = round(1 / factor)
    if divisor > 1 and math.isclose(divisor * factor, 1, rel_tol=1e-14):
        return values / divisor + offset  # 700 / 1000 is exactly 0.7, which 700 * 0.001 is not
    return values * factor + offset


@cache
def conversion(from_unit: str, to_unit: str) -> tuple[float, float]:
    """The factor and offset for which `to = from * factor + offset`."""
    if from_unit == to_unit:
        return 1.0, 0.0
    # Kept on disk, since loading pint takes half of a short run's time.
    known = cached(f"factors {(from_unit, to_unit)!a}", lambda: json.dumps(_worked_out(from_unit, to_unit)).encode())
    return tuple(json.loads(known))


def _worked_out(from_unit: str, to_unit: str) -> tuple[float, float]:
    if (target := _parse(to_unit)) is None:
        raise InputError(f"cannot convert '{from_unit}' to the unknown unit '{to_unit}'. Give a bare number.")
    loosely = _LOOSE_SLASH.sub(lambda slash: f"/({slash[1]})" if slash[1] else slash[0].replace("/", " "), from_unit)
    ways = product((from_unit, loosely), (False, True), (False, True))
    readings = [unit for way in ways if (unit := _parse(*way)) is not None]
    for source in (unit for unit in readings if _powers(unit) == _powers(target)):
        offset, at_one, at_two = (float(_registry().convert(x, source, target)) for x in (0.0, 1.0, 2.0))
        factor, short = at_one - offset, float(f"{at_one - offset:.10g}")
        if math.isclose(at_two - at_one, factor):  # as decibels are not
            return short if math.isclose(short, factor, rel_tol=1e-13) else factor, offset
    cause = "the wrong kind of unit" if readings else "not a known unit"
    raise InputError(f"'{from_unit}' is {cause}. {_allowed(to_unit)}")


def _powers(unit: Any) -> dict[str, float]:
    return dict(_registry().Quantity(1, _registry().get_root_units(unit)[1]).unit_items())


@cache
def base_exponents(unit: str) -> dict[str, int]:
    """The powers of the base units and rad in a unit such as `N.m.s/rad`, as FMI and SSP describe it."""

    def worked_out() -> bytes:
        if (parsed := _parse(unit)) is None:
            raise InputError(f"'{unit}' is not a known unit.")
        return json.dumps({base: int(n) for base, name in _BASES.items() if (n := _powers(parsed).get(name))}).encode()

    return dict(json.loads(cached(f"base exponents {unit!a}", worked_out)))


def is_si(unit: str) -> bool:
    """Whether `base_exponents` says all about `unit`: it is known, and needs no factor or offset."""
    if not unit or (parsed := _parse(unit)) is None:
        return False
    return math.isclose(_registry().Quantity(1.0, parsed).to_base_units().magnitude, 1, rel_tol=1e-12)


def is_unit(text: str, like: str | None = None) -> bool:
    """Whether `text` converts to `like`, or else is made of everyday units. Pint knows `point` and `grade` as well."""
    if like is None:
        factors = _FACTOR.findall(text := _respelt(text))
        known = all(name.lower() in _ANY_CASE or name == "dimensionless" for name, _ in factors)
        return known and not _FACTOR.sub("", text).strip(_PUNCTUATION)
    try:
        return bool(conversion(text, like))
    except InputError:
        return False


def _allowed(unit: str) -> str:
    others = f", or with a unit such as {_OTHER_UNITS[unit]}" if unit in _OTHER_UNITS else ""
    return "Give a plain number, or a percentage." if unit in ("", "1") else f"Give a number in {unit}{others}."


def _plain(text: str) -> str:
    """Without typographic minus signs, full-width digits, superscripts and special spaces."""
    if not text.isascii():
        text = re.sub("[−–‑]", "-", unicodedata.normalize("NFKC", re.sub("[º˚]", "°", text)))
    return text.strip()


def _respelt(unit: str) -> str:
    text = _plain(unit)
    for pattern, replacement in _RESPELLINGS:
        text = re.sub(pattern, replacement, text)
    return text.translate(_SYMBOLS)


@cache
def _parse(unit: str, any_case: bool = False, as_weight: bool = False) -> Any:
    """A pint unit, or None. Only names and small powers reach pint, which would evaluate any expression."""

    def factor(name: str, power: str) -> str:
        name = _ANY_CASE.get(name.lower(), name) if any_case else name
        if joined := _RUN_TOGETHER.fullmatch(name := _SPELLINGS.get(name, name)):
            name = "*".join(filter(None, joined.groups()))
        name = _AS_WEIGHT.get(name, name) if as_weight else name
        return f"({name})**{power}" if power and "/" in name else f"({name}**{power or 1})"

    if _FACTOR.sub("", text := _respelt(unit)).strip(_PUNCTUATION):
        return None
    terms = re.sub(r"[^/()]+", lambda term: "*".join(starmap(factor, _FACTOR.findall(term[0]))), text)
    try:
        return _registry().parse_units(terms)
    except Exception:  # pint reports stray brackets and slashes by whatever its tokenizer or evaluator raises
        return None


@cache
def _registry() -> Any:
    import pint

    return pint.UnitRegistry()
