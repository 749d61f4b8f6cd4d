"""Numbers and units as people write them.

Angle is a dimension here, unlike in SI, so that degrees are refused for a ratio and hertz never pass for rad/s.
"""

import math
import re
import struct
import unicodedata
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar

from driveline_fmu.cache import cached
from driveline_fmu.errors import InputError

if TYPE_CHECKING:
    from numpy import float64
    from numpy.typing import NDArray

Values = TypeVar("Values", float, "NDArray[float64]")

# In pint's syntax: name = definition = other spellings. Pint's own list takes a second to load.
_DEFINITIONS = f"""
m = [length] = meter = meters = metre = metres
kg = [mass] = kgs = kilogram = kilograms
s = [time] = sec = secs = second = seconds = sek
rad = [angle] = radian = radians
K = [temperature] = kelvin
degC = K; offset: 273.15
degF = 5 / 9 * K; offset: 459.67 * 5 / 9
percent = 0.01 = pct
km = 1000 m
cm = 0.01 m
mm = 0.001 m
um = 1e-6 m = micron = microns
inch = 0.0254 m = inches
ft = 0.3048 m = foot = feet
mi = 1609.344 m = mile = miles
L = 0.001 m ** 3 = liter = litre
g = 0.001 kg = gram = grams
t = 1000 kg = tonne = tonnes
lb = 0.45359237 kg = lbs = lbm = pound = pounds
ms = 0.001 s = msec = millisecond = milliseconds
us = 1e-6 s = usec = microsecond = microseconds
ns = 1e-9 s = nanosecond = nanoseconds
min = 60 s = minute = minutes
h = 3600 s = hr = hour = hours
Hz = 1 / s = hertz
kHz = 1000 Hz
mrad = 0.001 rad
deg = {math.pi} / 180 * rad = degree = degrees = degs = grad
arcmin = deg / 60
rev = 360 deg = revs = revolution = revolutions = r = U = tr
rpm = rev / min = upm
rps = rev / s
kph = km / h = kmh = kmph
mph = mi / h
mps = m / s
knot = 1852 m / h = knots = kt = kts
gravity = 9.80665 m / s ** 2
N = kg * m / s ** 2 = newton = newtons
daN = 10 N
kN = 1000 N
mN = 0.001 N
MN = 1e6 N
lbf = lb * gravity
kgf = kg * gravity = kp
Nm = N * m
Nmm = N * mm
Ncm = N * cm
daNm = daN * m
kNm = kN * m
mNm = mN * m
MNm = MN * m
lbft = lbf * ft = ftlb = ftlbs = ftlbf = lbfft
kgfm = kgf * m = kpm = mkg = mkp
Ns = N * s
Nms = Nm * s
J = N * m = joule = joules
kJ = 1000 J
MJ = 1e6 J
W = J / s = watt = watts
kW = 1000 W
Wh = W * h
kWh = kW * h
hp = 550 ft * lbf / s = bhp = horsepower
PS = 75 kgf * m / s = cv = ch
Pa = N / m ** 2
kPa = 1000 Pa
MPa = 1e6 Pa
GPa = 1e9 Pa
bar = 1e5 Pa
psi = lbf / inch ** 2
""".strip().splitlines()
# These count only where a variable is declared in one. Elsewhere V is a speed, H an hour and cd a drag coefficient.
_RARE = {
    **{"A": "[current]", "mol": "[substance]", "cd": "[luminosity]", "sr": "rad ** 2", "lm": "cd_ * sr_"},
    **{"lx": "lm_ / m ** 2", "C": "A_ * s", "Ah": "A_ * h", "V": "W / A_", "Ohm": "V_ / A_", "S": "1 / Ohm_"},
    **{"H": "Ohm_ * s", "F": "s / Ohm_", "Wb": "V_ * s", "T": "Wb_ / m ** 2"},
    **{p + name: f"{10.0**n} {name}_" for p, n in (("u", -6), ("m", -3), ("k", 3)) for name in (*"AVHF", "Ohm")},
}

_BASES = {"kg": "[mass]", "m": "[length]", "s": "[time]", "rad": "[angle]", "K": "[temperature]"}
_BASES |= {"A": "[current]", "mol": "[substance]", "cd": "[luminosity]"}
# People say pounds and kilograms for forces too, and g for an acceleration. The wanted dimension decides.
_AS_WEIGHT = {"lb": "lbf", "kg": "kgf", "g": "gravity"}
_RESPELLINGS = [
    (r"^\[(.*)\]$", r"\1"),
    (r"°\s*([CF])\b", r"deg\1"),
    (r"°", " deg"),
    (r"Ω", "Ohm"),
    (r"%", " percent"),
    (r"[µμ]", "u"),
    (r"(?i)\bin(?![a-z])", "inch"),
    (r"(?i)\bkgm(?![a-z])", "kg m"),
    (r"(?i)[\s_]per[\s_]", "/"),
    (r"(?i)^(1?\s*/\s*min|min\^?-1)$", "rpm"),
    (r"^1?\s*/", "one/"),
]
_FACTOR = re.compile(r"([A-Za-z]+)(?:\s*(?:\^|\*\*)\s*(?=-?\d))?(-?\d)?(?!\d)")
_OTHER_UNITS = {
    "1": "%",
    "rad": "deg",
    "rad/s": "rpm, 1/min or deg/s",
    "s": "ms or min",
    "m": "mm or in",
    "m/s": "km/h or mph",
    "m/s2": "g",
    "kg": "lb",
    "kg.m2": "lb*ft^2",
    "N": "kN or lbf",
    "N.m": "lbf*ft",
    "N.m/rad": "Nm/deg",
    "N.m.s/rad": "Nm/rpm",
    "W": "kW, hp or PS",
}
_QUANTITY = re.compile(r"([-+]?(?:\d|[.,]\d)(?:[\d.,_'’]|\s(?=\d{3}(?!\d)))*(?:[eE][-+]?\d+)?)\s*(.*)", re.DOTALL)
_FRACTION = re.compile(r"([-+]?\d+(?:\.\d+)?)\s*/\s*(\d+(?:\.\d+)?)(?![\d.,eE])\s*(.*)")
_NUMBER = {
    mark: re.compile(rf"[-+]?(?:\d*|[1-9]\d{{0,2}}(?:[{group} _'’]\d{{3}})+)(?:[{mark}]\d*)?(?:[eE][-+]?\d+)?")
    for mark, group in (".,", ",.")
}


def to_si(value: str | float | int, unit: str, name: str) -> float:
    """`value`, such as "60 deg", in the FMI unit `unit`. A bare number is in that unit already."""
    try:
        return _quantity(value, unit)
    except InputError as error:
        raise InputError(f"{name} = {value!r}: {error}") from None


def _quantity(value: object, unit: str) -> float:
    if (fraction := _FRACTION.fullmatch(_plain(str(value)))) and float(fraction[2]):
        value = f"{float(fraction[1]) / float(fraction[2]):.17e} {fraction[3]}"
    parts = split_quantity(str(value))
    readings = number_readings(parts[0]) if parts else {}
    if not parts or not readings:
        raise InputError(f"this is not a finite number. {_allowed(unit)}")
    if len(set(readings.values())) > 1 and "," in parts[0]:
        raise InputError(f"this may mean {readings[',']:g} or {readings['.']:g}. Write the one that you mean.")
    number = convert(readings.get(".", readings.get(",", math.nan)), parts[1] or unit, unit)
    if not math.isfinite(number):
        raise InputError(f"this is not a finite number. {_allowed(unit)}")
    return number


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
    # Kept on disk, since loading pint takes a quarter of a short run's time.
    known = cached(f"conversion {(from_unit, to_unit)!a}", lambda: struct.pack("2d", *_worked_out(from_unit, to_unit)))
    factor, offset = struct.unpack("2d", known)
    return factor, offset


def _worked_out(from_unit: str, to_unit: str) -> tuple[float, float]:
    source, target = (_parse(unit, rare=_is_rare(to_unit)) for unit in (from_unit, to_unit))
    if target is None:
        raise InputError(f"cannot convert '{from_unit}' to the unknown unit '{to_unit}'. Give a bare number.")
    if source is None:
        raise InputError(f"'{from_unit}' is not a known unit. {_allowed(to_unit)}")
    for candidate in (source, _parse(from_unit, as_weight=True, rare=_is_rare(to_unit))):
        if candidate.dimensionality == target.dimensionality:
            offset, at_one = (float(_registry().convert(x, candidate, target)) for x in (0.0, 1.0))
            return at_one - offset, offset
    raise InputError(f"'{from_unit}' is the wrong kind of unit. {_allowed(to_unit)}")


@cache
def base_exponents(unit: str) -> dict[str, int]:
    """The powers of the base units and rad in a unit such as `N.m.s/rad`, as FMI and SSP describe it."""

    def worked_out() -> bytes:
        if (parsed := _parse(unit, rare=_is_rare(unit))) is None:
            raise InputError(f"'{unit}' is not a known unit.")
        return struct.pack(f"{len(_BASES)}i", *(int(parsed.dimensionality[name]) for name in _BASES.values()))

    powers = struct.unpack(f"{len(_BASES)}i", cached(f"exponents {unit!a}", worked_out))
    return {base: power for base, power in zip(_BASES, powers, strict=True) if power}


def is_si(unit: str) -> bool:
    """Whether `base_exponents` says all about `unit`: it is known, and needs no factor or offset."""
    if not unit or not is_unit(unit):
        return False
    powers = " ".join(f"{base}^{power}" for base, power in base_exponents(unit).items())
    factor, offset = conversion(unit, powers or "1")
    return math.isclose(factor, 1, rel_tol=1e-12) and not offset


def is_unit(text: str, like: str | None = None) -> bool:
    """Whether `text` is a unit, and one that converts to `like` if that is given."""
    try:
        return _parse(text) is not None if like is None else bool(conversion(text, like))
    except InputError:
        return False


def _allowed(unit: str) -> str:
    if unit in ("", "1"):
        return "Give a plain number, or a percentage."
    others = f", or with a unit such as {_OTHER_UNITS[unit]}" if unit in _OTHER_UNITS else ""
    return f"Give a number in {unit}{others}."


def _plain(text: str) -> str:
    """Without typographic minus signs, full-width digits, superscripts and special spaces."""
    if not text.isascii():
        text = re.sub("[−–‑]", "-", unicodedata.normalize("NFKC", re.sub("[º˚]", "°", text)))
    return text.strip()


@cache
def _spellings() -> dict[str, str]:
    """Pint's name for each spelling, and for its lower case where that leaves no doubt."""
    exact = {"one": "1"}
    for definition in _DEFINITIONS:
        name, _, *others = definition.split(" = ")
        exact |= dict.fromkeys([name, *others], name)
    folded = [spelling.lower() for spelling in exact]
    return {s.lower(): name for s, name in exact.items() if folded.count(s.lower()) == 1} | exact


def _is_rare(declared: str) -> bool:
    return any(name in _RARE for name in re.split(r"[./()\d-]", declared))


@cache
def _parse(unit: str, as_weight: bool = False, rare: bool = False) -> Any:
    """A pint unit, or None. Only known names and small powers reach pint, which would evaluate any expression."""
    text = _plain(unit)
    for pattern, replacement in _RESPELLINGS:
        text = re.sub(pattern, replacement, text)
    if text in ("", "1"):
        text = "one"
    terms = []
    for index, piece in enumerate(re.split(r"([/()])", text)):
        if index % 2:
            terms.append(piece)
            continue
        if _FACTOR.sub("", piece).strip(" .*·⋅•×-_"):
            return None
        factors = []
        for spelling, power in _FACTOR.findall(piece):
            name = _spellings().get(spelling) or _spellings().get(spelling.lower())
            name = f"{spelling}_" if rare and spelling in _RARE else name
            if name is None:
                return None
            factors.append((_AS_WEIGHT.get(name, name) if as_weight else name) + (f"**{power}" if power else ""))
        terms.append("*".join(factors))
    try:
        return _registry().parse_units("".join(terms))
    except Exception:  # pint reports stray brackets and slashes by whatever its tokenizer or evaluator raises
        return None


@cache
def _registry() -> Any:
    import pint

    registry: Any = pint.UnitRegistry(None)
    registry.load_definitions([*_DEFINITIONS, *(f"{name}_ = {meaning}" for name, meaning in _RARE.items())])
    return registry
