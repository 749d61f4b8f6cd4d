"""What an FMU's description says about a variable, and whether a value suits it."""

import math
from numbers import Integral
from typing import Any

from driveline_fmu.errors import InputError, suggest
from driveline_fmu.fmi.master.structure import FmuVariable, Value

_BOOLEANS = {"true": True, "1": True, "1.0": True, "false": False, "0": False, "0.0": False}


def family(type_name: str) -> str:
    """Real, Integer, Boolean, String, Binary or Clock: the types whose values can be exchanged share a family."""
    if type_name.startswith("Float"):
        return "Real"
    return "Integer" if type_name.startswith(("Int", "UInt", "Enum")) else type_name


def unsupported(variable: FmuVariable) -> str | None:
    """The feature that keeps the master from reading or writing this variable, if any."""
    if variable.dimensions:
        return "whole arrays"
    return f"{variable.type} variables" if variable.type in ("Binary", "Clock") else None


def is_numeric(variable: FmuVariable) -> bool:
    return variable.type != "String" and not unsupported(variable)


def can_follow(variable: FmuVariable) -> bool:
    """Whether a signal may set the variable between steps."""
    is_tunable = variable.variability == "tunable" and variable.causality == "parameter"
    return is_numeric(variable) and (variable.causality == "input" or is_tunable)


def declared(variable: FmuVariable, attribute: str) -> Any:
    """An attribute such as unit or min, which a variable may leave to its declared type."""
    return getattr(variable, attribute) or getattr(variable.declaredType, attribute, None)


def items(variable: FmuVariable) -> dict[str, int]:
    if variable.type != "Enumeration" or variable.declaredType is None:
        return {}
    return {item.name: int(item.value) for item in variable.declaredType.items}


def can_start(variable: FmuVariable) -> bool:
    """Whether a master may give the variable a start value."""
    if variable.causality in ("input", "parameter"):
        return True
    return variable.variability != "constant" and variable.initial in ("exact", "approx")


def checked(variable: FmuVariable, value: Value, name: str) -> Value:
    """`value` as the variable's own type. `name` is what a refusal calls the variable."""
    if feature := unsupported(variable):
        raise InputError(f"{name} cannot be set: {feature} are not supported.")
    if not can_start(variable):
        raise InputError(f"{name} cannot be set: the FMU computes it (its causality is {variable.causality}).")
    if variable.type == "String":
        return str(value)
    if variable.type == "Boolean":
        if (truth := _BOOLEANS.get(str(value).strip().lower())) is None:
            raise InputError(f"{name} is {value!r}, but must be true or false.")
        return truth
    choices = items(variable)
    spelt = [value] if value in choices else [item for item in choices if item.lower() == str(value).lower()]
    if len(spelt) == 1:
        return choices[str(spelt[0])]
    number = _number(value)
    if choices and number not in choices.values():
        raise InputError(f"{name} is {value!r}, which is not one of its items. {suggest(str(value), choices)}")
    if math.isnan(number):
        raise InputError(f"{name} is {value!r}, but must be a number.")
    if family(variable.type) == "Real":
        return _bounded(variable, float(number), name, -math.inf, math.inf)
    if math.isinf(number) or number != int(number):
        raise InputError(f"{name} is {value!r}, but must be a whole number.")
    bits = int(variable.type.partition("Int")[2]) if variable.type[-1].isdigit() else 64 if choices else 32
    lowest = 0 if variable.type.startswith("U") else -(2 ** (bits - 1))
    return int(_bounded(variable, int(number), name, lowest, lowest + 2**bits - 1))


def _number(value: Value) -> float:
    if isinstance(value, bool):
        return math.nan
    try:
        # Whole numbers stay whole: a float cannot hold every Int64.
        value = value.strip() if isinstance(value, str) else value
        whole = isinstance(value, Integral) or (isinstance(value, str) and value.lstrip("+-").isdecimal())
        return int(value) if whole and abs(float(value)) < 2**65 else float(value)
    except (TypeError, ValueError, OverflowError):
        return math.nan


def _bounded(variable: FmuVariable, number: float, name: str, low: float, high: float) -> float:
    unit = declared(variable, "unit")
    suffix = f" {unit}" if unit not in (None, "1") else ""
    for attribute, limit, sign, words in (("min", low, -1, "at least"), ("max", high, 1, "at most")):
        stated = _number(declared(variable, attribute))
        bound = limit if math.isnan(stated) else stated
        if sign * number > sign * bound:
            # A unit conversion may leave a value that is on the bound a rounding error beyond it.
            if isinstance(number, float) and math.isclose(number, bound, rel_tol=1e-14):
                return float(bound)
            raise InputError(f"{name} is {number:.12g}{suffix}, but must be {words} {bound:.12g}{suffix}.")
    return number
