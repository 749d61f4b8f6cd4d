"""Units as FMI and SSP describe them: exponents of base units, display units and typical sizes."""

import math
import re
from collections import Counter

from driveline_fmu.modelling.declaration import Variable

_DERIVED = {"N": {"kg": 1, "m": 1, "s": -2}, "J": {"kg": 1, "m": 2, "s": -2}, "W": {"kg": 1, "m": 2, "s": -3}}
DISPLAY_FACTORS = {"deg": 180 / math.pi, "deg/s": 180 / math.pi, "rpm": 30 / math.pi, "km/h": 3.6}
_USUAL_DISPLAY = {"rad": "deg", "rad/s": "rpm"}
_TYPICAL = {"N": 1e3, "N.m": 100.0, "J": 1e3, "W": 1e3, "rad/s": 10.0, "rad/s2": 100.0, "m/s": 10.0}


def base_exponents(unit: str) -> dict[str, int]:
    """Of a unit written the Modelica way, such as `N.m.s/rad`."""
    exponents: Counter[str] = Counter()
    for side, direction in zip(unit.split("/"), (1, -1), strict=False):
        for symbol, power in re.findall(r"([A-Za-z]+)(\d*)", side):
            for base, exponent in _DERIVED.get(symbol, {symbol: 1}).items():
                exponents[base] += direction * int(power or 1) * exponent
    return {base: exponent for base, exponent in exponents.items() if exponent}


def is_modelica_si(unit: str) -> bool:
    """Whether `base_exponents` reads `unit` rightly, and it needs no factor."""
    term = r"(?:kg|rad|[msNJW])\d?"
    return bool(re.fullmatch(rf"(?:1|{term}(?:\.{term})*)(?:/{term})?", unit))


def display_unit(variable: Variable) -> str:
    return variable.display or _USUAL_DISPLAY.get(variable.unit, "")


def shown_as(unit: str, display: str = "") -> tuple[str, float]:
    """The unit for people, and the factor to it."""
    return display or ("" if unit == "1" else unit), DISPLAY_FACTORS.get(display, 1.0)


def nominal(variable: Variable) -> float:
    if variable.nominal:
        return variable.nominal
    return abs(variable.default) if 0 < abs(variable.default) < 1e20 else _TYPICAL.get(variable.unit, 1.0)
