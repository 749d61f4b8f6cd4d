"""Vibration held against the shafts' limits: where it passes them, and where teeth part."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import pi

import numpy as np

from driveline_fmu.studies.vibration.forced import Vibration
from driveline_fmu.studies.vibration.linear_model import Floats
from driveline_fmu.studies.vibration.orders import Running

Span = tuple[float, float]
LIMITS = {"torque": "max_vibratory_torque", "stress": "max_vibratory_stress", "heat": "max_heat_flow"}


@dataclass(frozen=True, eq=False)
class Check:
    """One quantity of one part against speed, in SI, with any misfire that was asked for."""

    part: str
    quantity: str
    """"torque" or "stress", as synthesised; or "heat"."""
    values: Floats
    limits: Floats | None
    peak: float
    """The value that comes nearest to its limit, or with no limit the highest."""
    speed: float
    """Of the reference, at that peak."""
    limit: float | None
    misfiring: str
    """The cylinder whose misfire gives that peak, if any."""
    exceeded: list[Span]
    """The speeds between which it is over its limit."""


@dataclass(frozen=True, eq=False)
class Verdict:
    speeds: Floats
    """Of the checks' values, with every resonance among them."""
    checks: list[Check]
    reversals: dict[str, list[Span]]
    """For each mesh or lash, the speeds between which its torque changes sign, so that the flanks part."""

    @property
    def barred(self) -> list[Span]:
        """The ranges of the reference's speed, in rad/s, in which some limit is exceeded."""
        merged: list[Span] = []
        for low, high in sorted(span for check in self.checks for span in check.exceeded):
            if merged and low <= merged[-1][1]:
                low, high = merged[-1][0], max(merged.pop()[1], high)
            merged.append((low, high))
        return merged

    @property
    def passed(self) -> bool | None:
        """None if no limit is given."""
        return not self.barred if any(check.limits is not None for check in self.checks) else None


def section_modulus(values: Mapping[str, float], shaft: str) -> float:
    """Torque over the stress at the surface. 0 if it has no diameter."""
    diameter, bore = values.get(f"{shaft}.diameter", 0.0), values.get(f"{shaft}.bore", 0.0)
    return pi / 16 * (diameter**4 - bore**4) / diameter if diameter else 0.0


def _limited(running: Running) -> Iterator[tuple[str, str]]:
    point = running.point
    return ((s, q) for s in point.layout.between for q, name in LIMITS.items() if point.values.get(f"{s}.{name}"))


def limits_at(running: Running, speeds: Floats) -> dict[tuple[str, str], Floats]:
    """By shaft and quantity. A limit's curve is over its shaft's own speed."""
    found = {}
    for shaft, quantity in _limited(running):
        curve = running.point.setup.stated.table(f"{shaft}.{LIMITS[quantity]}")
        found[shaft, quantity] = np.array([curve(own) for own in (speeds * running.own_ratio(shaft)).tolist()])
    return found


def judged(running: Running, speeds: Floats, vibration: Mapping[str, Vibration], misfiring: Sequence[str]) -> Verdict:
    point, checks, reversals = running.point, [], {}
    limits, stated = limits_at(running, speeds), running.point.setup.stated
    for part, each in vibration.items():
        quantities = {"torque": each.by_case}
        if modulus := section_modulus(point.values, part):
            quantities["stress"] = each.by_case / modulus
        if each.heat.max() > 1e-9 or (part, "heat") in limits:
            quantities["heat"] = each.heat
        for quantity, by_case in quantities.items():
            checks.append(_check(part, quantity, speeds, by_case, limits.get((part, quantity)), misfiring))
        has_lash = f"{part}.backlash" in point.layout.settable and stated[f"{part}.backlash"] > 0
        if has_lash or f"{part}.a.teeth" in point.values:
            against = np.where(each.mean > 0, -each.lowest, each.highest).max(axis=0)
            reversals[part] = _spans(speeds, against - abs(each.mean) - 1e-9)
    return Verdict(speeds, checks, reversals)


def _check(
    part: str, quantity: str, speeds: Floats, by_case: Floats, limits: Floats | None, misfiring: Sequence[str]
) -> Check:
    values = np.nan_to_num(by_case, nan=np.inf).max(axis=0)
    at = int((values if limits is None else values / limits.clip(1e-100)).argmax())
    limit, exceeded = (None, []) if limits is None else (float(limits[at]), _spans(speeds, values - limits))
    cylinder = ["", *misfiring][by_case[:, at].argmax()]
    return Check(part, quantity, values, limits, float(values[at]), float(speeds[at]), limit, cylinder, exceeded)


def _spans(speeds: Floats, excess: Floats) -> list[Span]:
    """In which `excess` is above 0, taking it to run straight between the speeds."""
    over = excess > 0
    last = np.flatnonzero(np.diff(over))
    crossings = speeds[last] + np.diff(speeds)[last] * np.nan_to_num(excess[last] / (excess[last] - excess[last + 1]))
    edges = [*speeds[:1][over[:1]].tolist(), *crossings.tolist(), *speeds[-1:][over[-1:]].tolist()]
    return list(zip(edges[::2], edges[1::2], strict=True))
