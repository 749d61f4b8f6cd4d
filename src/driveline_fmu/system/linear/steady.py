"""Steady running at given speeds: springs carry their loads, lags have passed, and friction holds where it can.

A torque that nothing balances speeds the whole train up, and the springs carry what that takes.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import numpy as np

from driveline_fmu.compiler.mechanics import FREE, HOLDING, LOCKED
from driveline_fmu.components import RevoluteJoint
from driveline_fmu.errors import InputError
from driveline_fmu.symbolic.expression import symbol
from driveline_fmu.symbolic.tangent import Tangent, mean
from driveline_fmu.system.linear.point import AnyPoint, Floats, Point
from driveline_fmu.system.linear.train import TURNING, Train, clutches_of, in_step

# Each round is an implicit step of this many seconds. Long ones are Newton's method. Where that goes round in a
# circle, steps that grow follow the springs as they wind up.
_BOLD, _CAUTIOUS = [100.0] * 25, [*np.geomspace(1e-5, 100, 100), *[100.0] * 25]
_SETTLED, _ROUNDING = 1e-8, 1e-7  # of the terms in a rate; and in its own unit
_SLOWEST_LAG = 10.0  # s. What takes longer, such as a temperature or a charge, stays as it is
_LONGEST_SLIP = 1e4  # s; what would take longer to end is left slipping
_LEAST_TORQUE = 1e-9  # N.m
_STOPPED = 1e-9  # rad/s


def steady_rig(start: AnyPoint, reference: str, slipping: Collection[str] = ()) -> AnyPoint:
    """At the reference's own speed, with each clutch and freewheel locked that holds, or that is on its way to.

    Those named in `slipping` stay so.
    """
    modes = {name: start.values[f"{name}:mode"] for name in clutches_of(start)}
    locked = [name for name in modes if modes[name] == LOCKED]
    untried = [name for name in modes if name not in (*locked, *slipping)]
    closed = [name for name in untried if modes[name] == HOLDING]
    while True:
        point = _by_motion(in_step(start, reference, locked + closed), ())
        sliding = [name for name in untried if name not in closed]
        if not (closing := [name for name in sliding if point.value(point.model.mechanics.contacts[name].rigid)]):
            point = replace(point, cycles=Train(point, reference).cycles)
            point = in_step(point, reference, locked + closed) if point.cycles else point
            if abs(point.value(f"{reference}.speed")) <= TURNING:
                point = replace(point, cycles=tuple(c for c in point.cycles if _is_for_turning(point, c.parts)))
            point = steady(point)
            closing = _closing(point, reference, sliding)
        if closing:  # first, since one that is overloaded may be so only while another slips
            closed, untried = closed + closing, [name for name in untried if name not in closing]
        elif overloaded := [name for name in closed if abs(point.values[f"{name}:mode"]) == 1]:
            closed.remove(overloaded[0])
        else:
            return replace(point, is_settled=True)


def _closing(point: Point, reference: str, names: Sequence[str]) -> list[str]:
    """Those whose slip shrinks beside the reference's speed, the soonest to end first.

    So a brake that only slows the whole train is not among them.
    """
    tangent, speed = point.tangent(dict.fromkeys(point.model.kinematics.coordinates, 0.0)), symbol(f"{reference}.speed")
    rate = sum(slope * point.value(point.rates[name]) for name, slope in point.mean_slopes(tangent, speed).items())
    growth, times = rate / point.value(speed) if abs(point.value(speed)) > TURNING else 0.0, {}
    for name in names:
        slip = point.value(point.model.mechanics.contacts[name].slip)
        shrinking = np.sign(slip) * (slip * growth - _slip_rate(point, name))
        if abs(slip) > _STOPPED and shrinking > abs(slip) * (1e-5 * abs(growth) + 1 / _LONGEST_SLIP):
            times[name] = abs(slip) / shrinking
    return sorted(times, key=times.__getitem__)


def juddering(point: Point) -> Iterator[str]:
    """The clutches that slip on a falling slope of their friction, and so feed vibration for as long as they slip."""
    tangent = point.tangent(dict.fromkeys(point.model.kinematics.coordinates, 0.0))
    for name in clutches_of(point):
        contact = point.model.mechanics.contacts[name]
        rising, slipping = (point.mean_slopes(tangent, each) for each in (contact.limit, contact.slip))
        slope, slip = sum(rising.get(c, 0.0) * factor for c, factor in slipping.items()), point.value(contact.slip)
        if abs(slip) > TURNING and slope * slip < 0:
            yield name


def _is_for_turning(point: Point, parts: Collection[str]) -> bool:
    """At rest, a torque that only happens to be a sine of the angle, as a pendulum's is, is a spring."""
    return any(point.model.traces[part].said.periods or not point.model.traces[part].is_users for part in parts)


def steady(point: AnyPoint, chosen: Collection[str] = ()) -> AnyPoint:
    """The contacts that are `chosen` keep their modes."""
    lags = {name: point.values[name] for name in _tracking_times(point)}
    point = _by_motion(with_motions_held(point), chosen)
    free = [name for name in point.model.mechanics.contacts if name not in chosen]
    for _ in range(4 * len(free) + 1):
        point = _loaded(point)
        if not (changes := _contradicted(point, free)):
            break
        point = point.changed(changes)
    return point.changed({f"{name}:mode": HOLDING for name in _at_standstill(point, free)} | lags)


def _tracking_times(point: Point) -> list[str]:
    return [f"{part}.tracking_time" for part in point.layout.of_type(RevoluteJoint)]


def with_motions_held(point: AnyPoint, but: Collection[str] = ()) -> AnyPoint:
    """An imposed speed stays what it is, whatever its input asks for, unless that is one of `but`."""
    moved = tuple(f"{point.layout.split(name)[0]}." for name in but if ".imposed_" in name or ".base_" in name)
    return point.changed({name: 1e30 for name in _tracking_times(point) if not name.startswith(moved)})


def _by_motion(point: AnyPoint, chosen: Collection[str]) -> AnyPoint:
    modes = {}
    for name, contact in point.model.mechanics.contacts.items():
        mode, slip = point.values[f"{name}:mode"], point.value(contact.slip)
        if name not in chosen and mode not in (FREE, LOCKED):
            modes[f"{name}:mode"] = HOLDING if abs(slip) < _STOPPED else float(np.sign(slip))
    return point.changed(modes)


def _slip_rate(point: Point, name: str) -> float:
    """0 if it is no more than what is left of the search."""
    constraint = point.model.mechanics.constraints[name]
    rate = sum(point.value(factor) * point.value(point.rates[speed]) for speed, factor in constraint.row.items())
    return rate if abs(rate) > 1e-6 * abs(point.value(constraint.torque) * point.value(constraint.mobility)) else 0.0


def _contradicted(point: Point, names: Sequence[str]) -> dict[str, float]:
    """The sides on which loads lie, where those are wrong; or else the first mode that is."""
    contacts = point.model.mechanics.contacts
    loads = {f"{name}:side": point.value(contacts[name].load) for name in names}
    if sides := {side: -point.values[side] for side, load in loads.items() if load * point.values[side] < -1e-9}:
        return sides
    for name in names:
        mode, torque = point.values[f"{name}:mode"], point.value(f"{name}:torque")
        capacity = point.value(point.model.stick_slip.rules[name].capacity)
        if mode == HOLDING and abs(torque) > capacity * (1 + 1e-6) + _LEAST_TORQUE:
            return {f"{name}:mode": float(np.sign(torque))}
        if abs(mode) == 1 and abs(point.value(contacts[name].slip)) < _STOPPED and mode * _slip_rate(point, name) < 0:
            return {f"{name}:mode": HOLDING}
    return {}


def _at_standstill(point: Point, names: Sequence[str]) -> Iterator[str]:
    """Friction beside a spring slides while that winds up, and then holds."""
    for name in (name for name in names if abs(point.values[f"{name}:mode"]) == 1):
        contact = point.model.mechanics.contacts[name]
        if abs(point.value(contact.slip)) < _STOPPED and point.value(contact.limit) > 0 and not _slip_rate(point, name):
            yield name


def _loaded(start: AnyPoint) -> AnyPoint:
    model = start.model
    speeds, acting = model.kinematics.coordinates, {node.name for node in model.acting}
    others = [n for n in model.rates if n in acting and n not in model.kinematics.wanted]
    others = [name for name in others if start.layout.split(name)[0] not in start.held_still]
    start = _lags_caught_up(start, others)
    tangent = start.tangent(dict.fromkeys([*speeds, *others], 0.0))
    springs, lags = _springs_and_lags(start, tangent, others)
    names = [*springs, *lags]
    winding = _slopes(start, tangent, springs, speeds)
    for steps in (_BOLD, _CAUTIOUS):
        now, values, before = tangent, np.array([start.values[name] for name in names]), None
        for step in steps:
            rates = np.array([mean(now.value(start.rates[name])) for name in (*speeds, *lags)])
            # What is to vanish: each spring's acceleration, and each lag's rate.
            left = np.concatenate([winding @ rates[: len(speeds)], rates[len(speeds) :]])
            slopes = _slopes(start, now, [*speeds, *lags], names)
            allowed = _SETTLED * (abs(slopes) @ abs(values) + abs(rates)) + _ROUNDING
            if not left.any() or (before is not None and step > 1 and (abs(rates - before) <= allowed).all()):
                return start.changed(dict(zip(names, values.tolist(), strict=True)))
            if not np.isfinite(slopes).all():
                break
            matrix = -np.vstack([winding @ slopes[: len(speeds)], slopes[len(speeds) :]])
            matrix += np.diag([1 / step**2] * len(springs) + [1 / step] * len(lags))
            # Springs in a ring make the matrix singular but for its diagonal, which rounding may swallow.
            matrix += 1e-13 * np.diag(abs(matrix.diagonal()))
            change = np.linalg.solve(matrix, left)
            moved = np.flatnonzero(abs(change) > 1e-14 * abs(values))
            values[moved] += change[moved]
            now, before = now.forced({names[n]: float(values[n]) for n in moved}), rates
    raise InputError(
        "No steady state was found in which the springs carry the loads. Choose a time in the run with --at."
    )


def _lags_caught_up(point: AnyPoint, states: Sequence[str]) -> AnyPoint:
    """Each by itself, which is mostly all that they need."""
    tangent, values = point.tangent(dict.fromkeys(states, 0.0)), {}
    for name in states:
        rate = point.model.rates[name]
        if (slope := mean(tangent.slopes(rate).get(name, 0.0))) < -1 / _SLOWEST_LAG:
            values[name] = point.values[name] - mean(tangent.value(rate)) / slope
    return point.changed(values) if values else point


def _springs_and_lags(point: Point, tangent: Tangent, states: Sequence[str]) -> tuple[list[str], list[str]]:
    """The states that add up a motion, and those that settle by themselves."""
    speeds, springs, lags = point.model.kinematics.coordinates, [], []
    acting = {name for each in (*speeds, *states) for name in point.mean_slopes(tangent, point.rates[each])}
    for name in states:
        slopes = point.mean_slopes(tangent, point.rates[name])
        terms = sum(abs(slopes[speed] * point.values[speed]) for speed in slopes if speed in speeds)
        is_still = abs(mean(tangent.value(point.rates[name]))) <= 1e-6 * terms + 1e-12
        turns_on = any(name in cycle.travels for cycle in point.cycles)
        if slopes.get(name, 0.0) < -1 / _SLOWEST_LAG:
            lags.append(name)
        elif (is_still and not turns_on) or (name in acting and point.model.variables[name].unit in ("rad", "m")):
            springs += [name] * (name not in slopes)
    return springs, lags


def _slopes(point: Point, tangent: Tangent, of: Sequence[str], by: Sequence[str]) -> Floats:
    """Of the states' rates."""
    places, matrix = {name: place for place, name in enumerate(by)}, np.zeros((len(of), len(by)))
    for row, state in zip(matrix, of, strict=True):
        for name, slope in point.mean_slopes(tangent, point.rates[state]).items():
            if name in places:
                row[places[name]] = slope
    return matrix
