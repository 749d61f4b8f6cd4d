"""The free parameters, and the coordinates that the search moves in."""

import math
from dataclasses import dataclass
from typing import Any

from driveline_fmu.errors import InputError
from driveline_fmu.studies.parameters import Parameter

REACH = 10.0  # without bounds, a parameter may become this many times smaller or larger
DELAY = "log delay"  # an unknown of the log, not of the system


@dataclass(frozen=True)
class Unknown:
    """Its coordinate is 0 at the start, and a change of 0.01 is about a per cent."""

    parameter: Parameter
    low: float
    high: float
    stride: float | None = None  # the change per unit of its coordinate, if that is not to go by its size

    @property
    def _scale(self) -> float:
        return self.stride or min(abs(self.parameter.value) or math.inf, (self.high - self.low) / 4)

    @property
    def _is_logarithmic(self) -> bool:
        return self.low > 0 and self.stride is None

    def value(self, coordinate: float) -> float:
        start = self.parameter.value
        value = start * math.exp(coordinate) if self._is_logarithmic else start + coordinate * self._scale
        return min(max(value, self.low), self.high)

    def coordinate(self, value: float) -> float:
        start = self.parameter.value
        return math.log(value / start) if self._is_logarithmic else (value - start) / self._scale


def unknown(parameter: Parameter, bounds: Any) -> Unknown:
    """`bounds` is None, a pair, or text such as "1..5 deg"."""
    name, start, (least, most) = parameter.name, parameter.value, parameter.limits
    if parameter.type != "Real":
        raise InputError(f"{name} cannot be fitted, as it is not a continuous quantity. Try its values with a sweep.")
    if not abs(start) < 1e20:
        raise InputError(f"{name} has no finite value to start from. Give one with --set.")
    least = least if abs(least) > 1e-300 else 0.0  # "above 0" is no bound to take a logarithm of
    if bounds is None:
        size = abs(start) or 1
        low, high = (start / REACH, start * REACH) if start > 0 and least >= 0 else (-REACH * size, REACH * size)
        return Unknown(parameter, max(low, least), min(high, most))

    if not isinstance(bounds, str) and not (isinstance(bounds, tuple | list) and len(bounds) == 2):
        raise InputError(f"The bounds of {name} are {bounds!r}. Give (low, high), text such as '1..5 deg', or None.")
    low, high = parameter.range(bounds) if isinstance(bounds, str) else map(parameter.number, bounds)
    unit = f" {parameter.unit}" if parameter.unit not in ("", "1") else ""
    given = f"{name} is bounded by {low:g} and {high:g}{unit}"
    if not low < high:
        raise InputError(f"{given}: the first must be below the second.")
    if not low <= start <= high:
        raise InputError(f"{given}, but starts at {start:g}{unit}. Widen the bounds, or start it with --set.")
    if not max(low, least) < min(high, most):
        raise InputError(f"{given}, but can only be from {least:g} to {most:g}{unit}.")
    return Unknown(parameter, max(low, least), min(high, most))
