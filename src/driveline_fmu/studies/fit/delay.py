"""The time by which a log's measurements lag its inputs. Lash is told by timing, so a millisecond shows in it."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from driveline_fmu.errors import InputError
from driveline_fmu.studies.fit.measurement import Log
from driveline_fmu.studies.fit.uncertainty import Estimate
from driveline_fmu.studies.fit.unknowns import DELAY, Unknown
from driveline_fmu.studies.parameters import Parameter, is_range

USUAL_REACH = 0.05  # s either way, or two of the log's rows if that is more


def log_delay(given: Any, log: Log, has_events: bool) -> float | Unknown:
    """`given` is a time, bounds or None. With no input that changes, there is nothing to lag behind."""
    parameter = Parameter(DELAY, (DELAY,), "Real", "s", 0.0, (-math.inf, math.inf))
    if given is None:
        reach = max(USUAL_REACH, 2 * float(np.median(np.diff(log.columns["time"]))))
        return Unknown(parameter, -reach, reach, reach / 2) if has_events else 0.0
    if isinstance(given, str) and is_range(given):
        low, high = parameter.range(given)
    elif isinstance(given, tuple | list) and len(given) == 2:
        low, high = map(parameter.number, given)
    else:
        low = high = parameter.number(given)
    duration = log.columns["time"][-1]
    if not -duration < low <= high < duration:
        raise InputError(f"--delay {given}: it must be a time or a rising range, within the log's {duration:g} s.")
    if low == high:
        return low
    start = 0.0 if low < 0 < high else (low + high) / 2
    return Unknown(replace(parameter, value=start), low, high, min(USUAL_REACH / 2, (high - low) / 4))


def delay_warnings(delay: Estimate | None) -> list[str]:
    if delay and delay.status == "at its bound":
        return [
            f"The log's delay ended at its bound of {delay.value * 1e3:.3g} ms, so the values may be wrong. "
            f'Widen it, as in --delay "{-4 * abs(delay.value):.2g}..{4 * abs(delay.value):.2g} s".'
        ]
    if delay and delay.confused_with:
        others = " and ".join(delay.confused_with)
        return [f"A delay in the log would do the same as {others}. If you know the delay, give it, as in --delay 0."]
    return []
