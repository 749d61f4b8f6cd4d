"""Units as FMI and SSP describe them: display units and typical sizes."""

import math

from driveline_fmu.modelling.declaration import Variable

DISPLAY_FACTORS = {"deg": 180 / math.pi, "deg/s": 180 / math.pi, "rpm": 30 / math.pi, "km/h": 3.6}
_USUAL_DISPLAY = {"rad": "deg", "rad/s": "rpm"}
_TYPICAL = {"N": 1e3, "N.m": 100.0, "J": 1e3, "W": 1e3, "rad/s": 10.0, "rad/s2": 100.0, "m/s": 10.0}


def display_unit(variable: Variable) -> str:
    return variable.display or _USUAL_DISPLAY.get(variable.unit, "")


def shown_as(unit: str, display: str = "") -> tuple[str, float]:
    """The unit for people, and the factor to it."""
    return display or ("" if unit == "1" else unit), DISPLAY_FACTORS.get(display, 1.0)


def nominal(variable: Variable) -> float:
    if variable.nominal:
        return variable.nominal
    return abs(variable.default) if 0 < abs(variable.default) < 1e20 else _TYPICAL.get(variable.unit, 1.0)
