"""Finds what repeats as a system turns: a period that a part declares, or any sine, cosine or wrap of an angle."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from math import pi

import numpy as np

from driveline_fmu.symbolic.tangent import mean, varies
from driveline_fmu.system.linear.point import SAMPLES, Cycle, Floats, Point

_PERIODS = {"sin": 2 * pi, "cos": 2 * pi, "tan": pi, "floor": 1.0}  # of each operation, in its operand
_STILL = 1e-7  # rad in one of the reference's
_MOST_IN_A_PART = SAMPLES // 4  # cycles of its highest order in its own cycle
_MOST_IN_COMMON = 16  # cycles of a part in one that it shares with others
_ROUNDS = 12


def common_order(orders: Iterable[float], most: int) -> tuple[float, float]:
    """The order of which all are whole multiples, the highest `most` times at most; and how far that misses."""
    listed = np.fromiter(orders, float)
    multiples = np.outer(np.arange(1, most + 1), listed / listed.max())
    misses = abs(multiples - multiples.round().clip(1)).max(axis=1)
    best = int(misses.clip(1e-6).argmin())
    return float(listed.max()) / (best + 1), float(misses[best])


def cycles_of(turning: Point) -> tuple[Cycle, ...]:
    """`turning` has the speeds that go with 1 rad/s of the reference."""
    model = turning.model
    waves = [node for node in model.acting if node.operation in _PERIODS]
    periods = {name: each for name, each in model.said("periods").items() if turning.value(each.when)}
    if not waves and not periods:
        return ()
    ratios = _angle_ratios(turning)
    orders: dict[str, list[float]] = {}
    for name in sorted(periods.keys() & ratios.keys()):
        orders.setdefault(turning.layout.split(name)[0], []).append(
            2 * pi * abs(ratios[name]) / turning.value(periods[name].length)
        )
    undeclared = dict.fromkeys(sorted(ratios.keys() - model.said("periods").keys()), 0.0)
    phases = replace(turning, cycles=()).tangent(undeclared, _PERIODS)
    for wave in waves:
        slopes = phases.slopes(wave.operands[0])
        rate = abs(sum(mean(slope) * ratios[name] for name, slope in slopes.items()))
        for part in {turning.layout.split(name)[0] for name in slopes} if rate > _STILL else ():
            orders.setdefault(part, []).append(2 * pi * rate / _PERIODS[wave.operation])

    own = {part: common_order(orders[part], _MOST_IN_A_PART)[0] for part in model.traces if part in orders}
    groups: list[list[str]] = []
    for part in own:
        shared = (g for g in groups if common_order([own[each] for each in (*g, part)], _MOST_IN_COMMON)[1] < 1e-6)
        if (group := next(shared, None)) is None:
            groups.append(group := [])
        group.append(part)
    return tuple(_sampled(turning, {part: own[part] for part in parts}, ratios) for parts in groups)


def _angle_ratios(turning: Point) -> dict[str, float]:
    """How far each angle or position that runs on goes in one radian of the reference."""
    model, declared = turning.model, turning.model.said("periods")
    tangent, found = turning.tangent(dict.fromkeys(model.kinematics.coordinates, 0.0)), {}
    for name in model.rates:
        if name in declared or model.variables[name].unit in ("rad", "m", "1"):
            slopes = turning.mean_slopes(tangent, model.rates[name])
            ratio = sum(slope * turning.values[speed] for speed, slope in slopes.items())
            is_kinematic = abs(turning.value(model.rates[name]) - ratio) <= 1e-9 * abs(ratio)
            if abs(ratio) > _STILL and is_kinematic:
                found[name] = ratio
    return found


def _sampled(turning: Point, parts: Mapping[str, float], ratios: Mapping[str, float]) -> Cycle:
    """Behind a ratio that varies, an angle runs ahead and falls behind while the coordinates turn evenly."""
    order = common_order(parts.values(), _MOST_IN_COMMON)[0]
    even = np.arange(SAMPLES) * 2 * pi / order / SAMPLES
    own = {name: ratio for name, ratio in ratios.items() if turning.layout.split(name)[0] in parts}
    cycle = Cycle(parts, order, {name: ratio * even for name, ratio in own.items()})
    for _ in range(_ROUNDS):
        point = replace(turning, cycles=(cycle,))
        uneven = {name: rate for name in own if varies(rate := point.samples(turning.model.rates[name]))}
        if not uneven:
            break
        travels = {name: own[name] * (even + _integral(rate / rate.mean()) / order) for name, rate in uneven.items()}
        cycle = replace(cycle, travels={**cycle.travels, **travels})
    return cycle


def _integral(samples: Floats) -> Floats:
    """Of their departure from the mean, over a phase from 0 to 2 pi."""
    harmonics = np.fft.rfft(samples)
    harmonics[1:] /= 1j * np.arange(1, len(harmonics))
    found = np.fft.irfft(harmonics)
    return np.asarray(found - found[0])
