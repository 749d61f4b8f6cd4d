"""A plant at any speed of a range, from parabolas through the few at which it is worked out."""

import heapq
from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from driveline_fmu.studies.vibration.linear_model import Floats
from driveline_fmu.studies.vibration.plant import Plant

_MISS = 2e-3  # by which a parabola may miss a value halfway between its points; half as long, it misses an eighth
_MOST_PLANTS, _MOST_CORNERS = 49, 24
_SHORT = 1 / 8  # of the range. Between two corners so close, a parabola is taken on trust


class SpeedRange:
    """A propeller's damping, a piston's inertia torque and a spring's stage all change with speed.

    `corners` are the speeds at which some table bends.
    """

    def __init__(self, plant_at: Callable[[float], Plant], speeds: Floats, corners: Sequence[float]) -> None:
        self._work_out, self.plants = plant_at, dict[float, Plant]()
        if len(speeds) == 1:
            self.plants[float(speeds[0])] = plant_at(float(speeds[0]))
        else:
            self._fill(float(speeds[0]), float(speeds[-1]), corners)
        self.knots = sorted(self.plants)
        self.plants = dict(zip(self.knots, _alike([self.plants[knot] for knot in self.knots]), strict=True))

    def _fill(self, low: float, high: float, corners: Sequence[float]) -> None:
        """Halves the stretch whose parabola misses by most, until none does."""
        inside = sorted({float(f"{each:.6g}") for each in corners if 1.001 * low < each < 0.999 * high})
        edges, worst = [low, *(inside if 0 < len(inside) <= _MOST_CORNERS else [(low + high) / 2]), high], []
        for one, other in pairwise(edges):
            if other - one > _SHORT * (high - low):
                worst.append(self._tried(one, other))
            self._add([one, (one + other) / 2, other])
        heapq.heapify(worst)
        while worst and worst[0][0] < 0 and len(self.plants) < _MOST_PLANTS:
            _, low, high = heapq.heappop(worst)
            heapq.heappush(worst, self._tried(low, (low + high) / 2))
            heapq.heappush(worst, self._tried((low + high) / 2, high))

    def _add(self, speeds: Sequence[float]) -> None:
        self.plants |= {speed: self._work_out(speed) for speed in speeds if speed not in self.plants}

    def _tried(self, low: float, high: float) -> tuple[float, float, float]:
        middle = (low + high) / 2
        speeds = [low, (low + middle) / 2, middle, (middle + high) / 2, high]
        self._add(speeds)
        plants, miss = _alike([self.plants[speed] for speed in speeds]), 0.0
        for member, floor in (("system", 1e-9), ("pushes", 0.1), ("means", 1e-3)):
            values = np.array([getattr(plant, member) for plant in plants])
            if member == "system":  # the slope by a lag, as of a map, may jump at every row and matters little
                values[..., [n for n, name in enumerate(plants[0].states) if name in plants[2].lags]] = 0
            sizes = abs(values).max(axis=0)
            scale = sizes + floor * sizes.max(axis=-2 if member == "pushes" else -1, keepdims=True, initial=0.0)
            scale += 1e-12 * sizes.max(initial=0.0) + 1e-9
            for near, far, between in ((0, 4, 1), (4, 0, 3)):
                off = abs((3 * values[near] + 6 * values[2] - values[far]) / 8 - values[between])
                miss = max(miss, float((off / scale).max(initial=0.0)))
        return -miss * (high - low) * (miss > _MISS), low, high

    def regroup_orders(self, shares: Floats) -> None:
        """Each row of `shares` says which of the orders so far make up a new one."""
        self.plants = {speed: replace(each, pushes=shares @ each.pushes) for speed, each in self.plants.items()}

    def at(self, speed: float) -> Plant:
        if speed in self.plants:
            return self.plants[speed]
        first = min(max(bisect_right(self.knots, speed) - 1, 0) // 2 * 2, len(self.knots) - 3)
        knots = self.knots[first : first + 3]
        shares = [np.prod([(speed - other) / (knot - other) for other in knots if other != knot]) for knot in knots]
        plants = [self.plants[knot] for knot in knots]

        def blend(member: str) -> Any:
            return np.asarray(sum(s * getattr(plant, member) for s, plant in zip(shares, plants, strict=True)))

        return replace(plants[1], system=blend("system"), pushes=blend("pushes"), means=blend("means"))

    def critical_speeds(self, orders: Floats) -> list[float]:
        """Each by the resonances of the plant that is nearest to it."""
        edges = [0.0, *np.convolve(self.knots, [0.5, 0.5])[1:-1], np.inf]
        found = [np.outer(plant.resonances, 1 / orders).ravel() for plant in self.plants.values()]
        return [s for n, speeds in enumerate(found) for s in speeds[(edges[n] <= speeds) & (speeds < edges[n + 1])]]


def _alike(plants: Sequence[Plant]) -> list[Plant]:
    states = list(dict.fromkeys(name for plant in plants for name in plant.states))
    return [plant.over(states) for plant in plants]
