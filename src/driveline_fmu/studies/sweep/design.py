"""Which values each case of a sweep has."""

import contextlib
import math
import re
from collections.abc import Iterable, Sequence, Sized
from dataclasses import dataclass
from typing import Any

import numpy as np

from driveline_fmu.errors import InputError
from driveline_fmu.studies.parameters import Parameter, is_range, unit_of
from driveline_fmu.system.builder import plain

Level = float | str
MOST_CASES = 1_000_000


@dataclass(frozen=True)
class Axis:
    parameter: Parameter
    values: Sequence[Level]  # a number in SI, an item's name, or the text as typed if it is no valid number
    sampled: bool = False


class Design:
    """Every combination of the listed values, with every sample. The last list changes faster than the first."""

    def __init__(self, parameters: Sequence[Parameter], specs: Sequence[Any], samples: int | None, seed: int) -> None:
        if samples is not None and not 1 <= samples <= MOST_CASES:
            raise InputError(f"--samples {samples}: it must be from 1 to {MOST_CASES}.")
        if seed < 0:
            raise InputError(f"--seed {seed}: it must be 0 or more.")
        self.warnings: list[str] = []
        self._samples, self._random = samples, np.random.default_rng(seed)
        self.axes = [self._axis(parameter, spec) for parameter, spec in zip(parameters, specs, strict=True)]
        if samples and not any(axis.sampled for axis in self.axes):
            raise InputError("--samples needs a range to draw from, such as --vary chassis.mass=1200..1400.")
        self._shape = [*(len(axis.values) for axis in self.axes if not axis.sampled), samples or 1]
        _limit(self._shape)

    def __len__(self) -> int:
        return math.prod(self._shape)

    def places(self, index: Any) -> list[Any]:
        """For a case's index, or an array of them, the index into each axis's values."""
        *listed, sample = (index // math.prod(self._shape[n:]) % size for n, size in enumerate(self._shape, 1))
        return [sample if axis.sampled else listed.pop(0) for axis in self.axes]

    def values(self, index: int) -> dict[str, Level]:
        return {a.parameter.name: a.values[place] for a, place in zip(self.axes, self.places(index), strict=True)}

    def overrides(self, index: int) -> dict[str, Level]:
        values = self.values(index)
        return {target: values[axis.parameter.name] for axis in self.axes for target in axis.parameter.targets}

    def _axis(self, parameter: Parameter, spec: Any) -> Axis:
        if isinstance(spec, str) and parameter.type in ("Real", "Integer") and is_range(spec):
            return self._range(parameter, spec)
        if isinstance(spec, str):
            spec = [part.strip().strip("\"'") for part in spec.split(",")]
        spec = plain(spec)
        given = list(spec) if isinstance(spec, Iterable) else [spec]
        if not given or any(isinstance(raw, str) and not raw for raw in given):
            raise InputError(f"{parameter.name}: a value is missing. Write V1,V2,... or LOW..HIGH:COUNT.")
        levels = [_level(parameter, raw) for raw in given]
        if (unit := unit_of(given[-1])) and not unit_of(given[0]) and levels[0] and _converts(parameter, unit):
            self.warnings.append(
                f"{parameter.name}: {given[0]} has no unit, so it is not in {unit} but in {parameter.unit}. In a list, "
                "write the unit after every value."
            )
        return Axis(parameter, levels)

    def _range(self, parameter: Parameter, spec: str) -> Axis:
        span, colon, count = spec.partition(":")
        low, high = parameter.range(span)
        whole = parameter.type == "Integer"
        if colon:
            if not count.strip().isdecimal() or not 2 <= int(count) <= MOST_CASES:
                raise InputError(f"{parameter.name}={spec}: the count must be a whole number from 2 to {MOST_CASES}.")
            points = np.linspace(low, high, int(count)).tolist()
            points[1:-1] = [float(f"{point:.15g}") for point in points[1:-1]]  # 0.3, not 0.30000000000000004
            return Axis(parameter, [_level(parameter, point) for point in points] if whole else points)
        first, last = math.ceil(min(low, high)), math.floor(max(low, high))
        if self._samples:
            # One point in each of as many equal strata, in an order of its own: a Latin hypercube.
            shares = (self._random.permutation(self._samples) + self._random.random(self._samples)) / self._samples
            drawn = first + (shares * (last + 1 - first)).astype(int) if whole else low + shares * (high - low)
            return Axis(parameter, drawn.tolist(), sampled=True)
        if whole and 0 <= last - first < MOST_CASES:
            return Axis(parameter, list(range(first, last + 1)))
        raise InputError(f"{parameter.name}={spec}: add a count, as in {span}:5, or give --samples.")


def refuse_huge(specs: Sequence[Any], samples: int | None) -> None:
    """From the counts as they are written, before anything is built or any value is worked out."""
    counts = [samples] if samples and samples <= MOST_CASES else []
    for spec in specs:
        if not isinstance(spec, str):
            counts += [len(spec)] if isinstance(spec, Sized) else []
        elif not is_range(spec):
            counts.append(spec.count(",") + 1)
        elif re.fullmatch(r"\d{1,18}", count := spec.partition(":")[2].strip()):
            counts.append(int(count))
    _limit(counts)


def _limit(counts: Sequence[int]) -> None:
    if math.prod(counts) > MOST_CASES:
        raise InputError(f"The sweep has {math.prod(counts)} cases, above {MOST_CASES}. Use --samples.")


def _level(parameter: Parameter, raw: Any) -> Level:
    """A faulty value stays as it is, for its case to refuse."""
    if parameter.type in ("Real", "Integer"):
        with contextlib.suppress(InputError):
            number = parameter.number(raw)
            return int(number) if parameter.type == "Integer" and number.is_integer() else number
    return str(raw)


def _converts(parameter: Parameter, unit: str) -> bool:
    return _level(parameter, f"1 {unit}") not in (1, f"1 {unit}")
