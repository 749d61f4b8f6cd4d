"""One state of a system, in which whatever repeats with an angle counts by its mean over a cycle."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from driveline_fmu.compiler.flat_model import FlatModel
from driveline_fmu.compiler.imposed_motion import SAMPLED
from driveline_fmu.compiler.library import key_of
from driveline_fmu.compiler.topology import Topology
from driveline_fmu.components import RevoluteJoint
from driveline_fmu.components.rotating.teeth import Teeth
from driveline_fmu.modelling.statements import Values
from driveline_fmu.symbolic.calculus import ordered
from driveline_fmu.symbolic.expression import Expression, symbol, tracing
from driveline_fmu.symbolic.ops import Scalar
from driveline_fmu.symbolic.tangent import Samples, Tangent, mean, varies
from driveline_fmu.system.layout import Layout

Floats = NDArray[np.float64]
SAMPLES = 1024  # in a cycle
# Teeth are as sharp as they will get, and an imposed motion has no lag to speak of.
_FOR_SMALL_VIBRATION = {Teeth: {"smoothing_time": 0.0}, RevoluteJoint: {"tracking_time": 1e-7}}
_OFF_ZERO = 1e-20  # for a twist of 0, where a gap of no width would count as open
_STRIDE = 38  # each further cycle takes its samples in steps so much longer, which keeps the cycles unrelated


@dataclass(frozen=True, eq=False)
class Cycle:
    """Parts that repeat together, `order` times in one turn of the reference."""

    parts: Mapping[str, float]  # each with the order of its own cycle
    order: float
    travels: Mapping[str, Floats]  # how far each of their angles has gone at each sample


class Equations(FlatModel):
    """With every case left to its condition."""

    def __init__(self, topology: Topology) -> None:
        with tracing():
            super().__init__(topology)
        self.definitions |= self.cases | {SAMPLED: False}

    @cached_property
    def acting(self) -> list[Expression]:
        """Every expression that can bear on the motion, in any case."""
        found, seen = dict[int, Expression](), set(self.kinematics.coordinates)
        pending = [self.rates[name] for name in self.kinematics.coordinates]
        while pending:
            nodes = [node for node in ordered(pending) if node.index not in found]
            found |= {node.index: node for node in nodes}
            names = {node.name for node in nodes} - seen
            seen |= names
            pending = [self.definitions.get(name, self.rates.get(name)) for name in sorted(names)]
        return list(found.values())


_last: dict[str, Equations] = {}  # for a sweep's next case


@dataclass(frozen=True, eq=False)
class Point:
    layout: Layout
    model: Equations
    values: Mapping[str, float]  # of the states, modes, parameters and inputs
    cycles: tuple[Cycle, ...] = ()
    is_settled: bool = False  # its springs carry steady loads
    held_still: Collection[str] = ()  # parts whose outputs do not answer a small vibration, as a person's do not
    creeping: Collection[str] = ()  # parts that slip a little under any load, though they say that they are in step

    @cached_property
    def _samples(self) -> Mapping[str, Samples]:
        found: dict[str, Samples] = dict(self.values)
        for number, cycle in enumerate(self.cycles):
            taken = np.arange(SAMPLES) * (1 + _STRIDE * number) % SAMPLES
            found |= {name: self.values.get(name, 0.0) + travel[taken] for name, travel in cycle.travels.items()}
        return found

    def tangent(self, seeds: Mapping[str, float] | None = None, held: Collection[str] = ()) -> Tangent:
        lasting = {name: seed for name, seed in (seeds or {}).items() if self._phases.get(name) != np.inf}
        return Tangent(self.model.definitions, self._samples, lasting, held)

    @cached_property
    def _plain(self) -> Tangent:
        return self.tangent()

    def samples(self, of: Scalar) -> Samples:
        """Of an expression, or of a variable by its name."""
        return self._plain.value(symbol(of) if isinstance(of, str) else of)

    def value(self, of: Scalar) -> float:
        return mean(self.samples(of))

    def mean_slopes(self, tangent: Tangent, expression: Scalar) -> dict[str, float]:
        """Those that are not 0. A phase has none, though an angle that also strains a spring has."""
        found = {}
        for name, slope in tangent.slopes(expression).items():
            average, least = mean(slope), self._phases.get(name, 0.0)
            if average and not (least and abs(average) < least * mean(abs(slope))):
                found[name] = average
        return found

    @cached_property
    def _phases(self) -> dict[str, float]:
        """For the angles of parts that repeat, the share of its size that a slope's mean must reach to count."""
        parts = {part for cycle in self.cycles for part in cycle.parts}
        states = self.model.rates.keys() - set(self.model.kinematics.coordinates)
        found = {name: 0.5 for name in states if self.layout.split(name)[0] in parts and name.endswith(".angle")}
        found |= {name: 0.5 for cycle in self.cycles for name in cycle.travels}
        return found | {name: np.inf for name in self.model.said("periods") if name in found}

    def changed(self, values: Mapping[str, float]) -> Self:
        """With other values, from which nothing is worked out anew."""
        return replace(self, values={**self.values, **values, **{f"built.{n}": value for n, value in values.items()}})

    def along(self, row: Values, coordinates: Collection[str]) -> Floats:
        return np.array([self.value(row[name]) if name in row else 0.0 for name in coordinates])

    def inertias(self, coordinates: Collection[str]) -> Floats:
        return np.array([self.along(self.model.mechanics.inertias[name], coordinates) for name in coordinates])

    @cached_property
    def rates(self) -> Values:
        """Of the states. Where an inertia varies, the torques act on its mean, as a linear analysis has it."""
        from scipy.linalg import null_space

        mechanics, rates = self.model.mechanics, dict(self.model.rates)
        for first, speeds in mechanics.groups.items() if self.cycles else ():
            rows = [{k: mechanics.inertias[c][k] for k in speeds if k in mechanics.inertias[c]} for c in speeds]
            if not any(varies(self.samples(entry)) for row in rows for entry in row.values()):
                continue
            contacts = [c for name, c in mechanics.constraints.items() if name in mechanics.contacts]
            held = [self.along(c.row, speeds) for c in contacts if c.group == first and self.value(c.held)]
            free = null_space(np.array(held)) if held else np.eye(len(speeds))
            mobility = free @ np.linalg.pinv(free.T @ self.inertias(speeds) @ free, 1e-14) @ free.T
            with tracing():
                torques = [sum(entry * self.model.rates[k] for k, entry in row.items()) for row in rows]
                for name, shares in zip(speeds, mobility.tolist(), strict=True):
                    rates[name] = sum(torque * share for torque, share in zip(torques, shares, strict=True))
        return rates


AnyPoint = TypeVar("AnyPoint", bound=Point)


def point_of(layout: Layout, topology: Topology, memory: Mapping[str, float]) -> Point:
    """From the slots of the whole in one piece."""
    key = key_of(topology)
    if (model := _last.get(key)) is None:
        _last.clear()
        model = _last[key] = Equations(topology)
    values = dict(memory)
    values |= {name.removeprefix("start."): value for name, value in memory.items() if name.startswith("start.")}
    for kind, changes in _FOR_SMALL_VIBRATION.items():
        values |= {f"{part}.{short}": value for part in layout.of_type(kind) for short, value in changes.items()}
    angles = model.rates.keys() - set(model.kinematics.coordinates)
    return Point(layout, model, values | {name: _OFF_ZERO for name in angles if not values.get(name)})
