"""A system's equations to first order about a point."""

import copy
from collections.abc import Collection, Mapping, Sequence
from typing import Self

import numpy as np

from driveline_fmu.errors import InputError
from driveline_fmu.symbolic.expression import symbol
from driveline_fmu.symbolic.ops import Scalar
from driveline_fmu.symbolic.tangent import mean, varies
from driveline_fmu.system.linear.point import Floats, Point

_NUDGE = 1e-9  # of an input at its bound, so that its slope is the one on the side that it can reach
_RIGID = 1e-13  # of the highest mode's squared frequency, below which rounding hides a mode


class Linearisation:
    """Its `states` are those that the speeds and `outputs` depend on, less a speed for each contact that holds.

    An input that a signal drives is added to that signal.
    """

    def __init__(self, point: Point, inputs: Sequence[str] = (), outputs: Sequence[Scalar] = ()) -> None:
        self.point, self.inputs = point, list(inputs)
        self.outputs = [symbol(each) if isinstance(each, str) else each for each in outputs]
        model, layout = point.model, point.layout
        seeds = {name: 0.0 for name in model.rates if layout.split(name)[0] not in point.held_still}
        for name in self.inputs:
            low, high = layout.variables[name].limits if layout.variables[name].causality == "input" else (0.0, 1.0)
            seeds[name] = _NUDGE * ((point.value(name) == low) - (point.value(name) == high))
        senses = {name for name in layout.signals if layout.split(name)[0] in point.held_still}
        self.tangent = point.tangent(seeds, senses)

        pending = [*model.kinematics.coordinates, *(name for y in self.outputs for name in self.slopes(y))]
        reached: set[str] = set()
        while pending:
            if (name := pending.pop()) not in reached and name in model.rates:
                reached.add(name)
                pending += self.slopes(point.rates[name])
        self._follows = self._held_speeds()
        self.states = [name for name in model.rates if name in reached and name not in self._follows]
        self._places = {name: place for place, name in enumerate([*self.states, *self.inputs])}
        self.is_speed = np.array([name in model.kinematics.wanted for name in self.states], bool)

    def forced(self, parameters: Mapping[str, float]) -> Self:
        """With other values that leave the inertias as they are, and the same states."""
        new = copy.copy(self)
        new.tangent = self.tangent.forced(parameters)
        return new

    def slopes(self, expression: Scalar) -> dict[str, float]:
        return self.point.mean_slopes(self.tangent, expression)

    def _held_speeds(self) -> dict[str, dict[str, float]]:
        """How each speed that a holding contact fixes follows from the others."""
        point, follows = self.point, dict[str, dict[str, float]]()
        mechanics = point.model.mechanics
        for constraint in (c for name, c in mechanics.constraints.items() if name in mechanics.contacts):
            if point.value(constraint.held) and not point.value(constraint.redundant):
                row = _substituted({name: point.value(factor) for name, factor in constraint.row.items()}, follows)
                if any(row.values()):
                    gone = max(row, key=lambda name: abs(row[name]))
                    new = {gone: {name: -factor / row[gone] for name, factor in row.items() if name != gone}}
                    follows = {name: _substituted(other, new) for name, other in follows.items()} | new
        return follows

    def rows(self, expressions: Sequence[Scalar], without: Collection[str] = ()) -> Floats:
        """The slopes of each by the states, and then by the inputs."""
        return self._matrix([{n: s for n, s in self.slopes(each).items() if n not in without} for each in expressions])

    def motions(self, speeds: Sequence[Scalar]) -> Floats:
        """As `rows`, but a factor that swings about 0, as a piston's does, counts by its root mean square."""
        rows = [self.tangent.slopes(speed) for speed in speeds]
        swinging = [{n: s for n, s in row.items() if varies(s) and s.min() < 0 < s.max()} for row in rows]
        wanted = self.point.model.kinematics.wanted
        return self._matrix(
            [
                self.slopes(speed) | {name: mean(s * s) ** 0.5 for name, s in swings.items() if name in wanted}
                for speed, swings in zip(speeds, swinging, strict=True)
            ]
        )

    def _matrix(self, slopes: Sequence[dict[str, float]]) -> Floats:
        matrix = np.zeros((len(slopes), len(self._places)))
        for row, each in zip(matrix, slopes, strict=True):
            for name, slope in _substituted(each, self._follows).items():
                if name in self._places:
                    row[self._places[name]] = slope
        if not np.isfinite(matrix).all():
            raise InputError("The equations have no finite slopes in this state. Check the sizes of the values.")
        return matrix

    def system(self) -> Floats:
        """The block matrix [[A, B], [C, D]]."""
        return self.rows([*(self.point.rates[name] for name in self.states), *self.outputs])

    def undamped_modes(self, system: Floats) -> tuple[Floats, Floats, Floats]:
        """Their rates in rad/s, their shapes over the states that are speeds, and the inertias that make those unit."""
        from scipy.linalg import eigh

        count, speeds, coordinates = len(self.states), self.is_speed, self.point.model.kinematics.coordinates
        spread = self.rows([symbol(name) for name in coordinates])[:, :count][:, speeds]
        inertias = spread.T @ self.point.inertias(coordinates) @ spread
        # A state that decays by itself, as a lag or a tyre's slip does, is a damper more than a spring.
        springs = ~speeds & (system.diagonal()[:count] == 0)
        stiffnesses = -inertias @ system[np.ix_(*map(np.flatnonzero, (speeds, springs)))]
        stiffnesses = stiffnesses @ system[np.ix_(*map(np.flatnonzero, (springs, speeds)))]
        if not speeds.any():
            return np.zeros(0), inertias, inertias
        lightest = 1e-14 * inertias.max() * np.eye(len(inertias))  # for a body whose motion is imposed
        squares, shapes = eigh((stiffnesses + stiffnesses.T) / 2, inertias + lightest)
        elastic = squares > _RIGID * abs(squares).max()
        return np.sqrt(squares[elastic]), shapes[:, elastic], inertias


def _substituted(row: dict[str, float], follows: dict[str, dict[str, float]]) -> dict[str, float]:
    found: dict[str, float] = {}
    for name, factor in row.items():
        for other, share in follows.get(name, {name: 1.0}).items():
            found[other] = found.get(other, 0.0) + factor * share
    return found
