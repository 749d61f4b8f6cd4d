"""The linear system at one speed, with the damping that only the frequency domain has, and what its parts excite."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from math import pi
from typing import Any

import numpy as np
from numpy.typing import NDArray

from driveline_fmu.studies.vibration.linear_model import Complexes, Floats, steady_state
from driveline_fmu.symbolic.ops import Scalar
from driveline_fmu.symbolic.tangent import Tangent, mean
from driveline_fmu.system.linear.linearisation import Linearisation
from driveline_fmu.system.linear.loss_factors import lossy_shafts
from driveline_fmu.system.linear.point import SAMPLES, Cycle, Point

HARMONICS = SAMPLES // 8  # of each cycle
_PROBE = 1e4  # rad/s at which a loss factor's damping is read off. It falls as the inverse of the rate
_ROUNDING = 1e-11  # of a rate's greatest size, below which its harmonics are no excitation


@dataclass(frozen=True, eq=False)
class Plant:
    """Rows are the states' rates and then the outputs. Each pair has a part as it is, and a part over the rate."""

    states: list[str]
    system: Floats  # the pair of matrices [[A, B], [C, D]]
    pushes: Complexes  # the pair of the rows' harmonics, by case, order and row
    means: Floats  # of the outputs
    resonances: Floats  # undamped, in rad/s
    lags: set[str]  # the states that settle by themselves, speeds aside

    def outputs(self, rates: Floats, pushes: Complexes) -> Complexes:
        """By case, rate and output, for `pushes` at these rates in rad/s."""
        pushed = pushes[0] + pushes[1] / rates[:, None]
        found = steady_state(self.system[..., : len(self.states)], rates, pushed.transpose(1, 2, 0))
        return found.transpose(2, 0, 1)

    def by_inputs(self, sizes: Complexes) -> Complexes:
        """The pushes of the inputs, which have these sizes by order."""
        return np.asarray(sizes @ self.system[..., len(self.states) :].transpose(0, 2, 1))[:, None]

    def over(self, states: Sequence[str]) -> "Plant":
        """With further states, which take no part."""
        if list(states) == self.states:
            return self
        places, more = {name: n for n, name in enumerate(states)}, len(states) - len(self.states)
        rows, columns = (
            np.array([*map(places.get, self.states), *range(len(states), size + more)], int)
            for size in self.system.shape[1:]
        )
        system = np.zeros((2, len(rows) + more, len(columns) + more))
        pushes = np.zeros((*self.pushes.shape[:-1], len(rows) + more), complex)
        system[:, rows[:, None], columns], pushes[..., rows] = self.system, self.pushes
        return replace(self, states=list(states), system=system, pushes=pushes)


def orders_of(cycles: Sequence[Cycle]) -> list[float]:
    """Those of a plant's pushes."""
    return [cycle.order * multiple for cycle in cycles for multiple in range(1, HARMONICS + 1)]


def plant_at(
    point: Point,
    inputs: Sequence[str],
    outputs: Sequence[Scalar],
    modal_damping: float,
    cases: Sequence[Mapping[str, float]] = (),
) -> Plant:
    """Each of the `cases` sets some inputs otherwise, and gets the pushes of the parts' own equations."""
    shafts = lossy_shafts(point.layout, point.values)
    lossless = {f"{shaft}.loss_factor": 0.0 for shaft in shafts}
    probed = point.changed({f"{shaft}.loss_frequency": _PROBE / (2 * pi) for shaft in shafts})
    lossy = Linearisation(probed, inputs, outputs)
    with_losses, plain = lossy.system(), lossy.forced(lossless)
    system = _pair(plain.system(), with_losses)
    pushes = _pushes(lossy, [*cases, *({**case, **lossless} for case in cases if shafts)])
    push = _pair(pushes[len(pushes) - len(cases) :], pushes[: len(cases)])
    rates, shapes, inertias = plain.undamped_modes(system[0])
    speeds = np.flatnonzero(lossy.is_speed)
    system[0][np.ix_(speeds, speeds)] -= shapes * (2 * modal_damping * rates) @ shapes.T @ inertias
    settles = (system[0].diagonal()[: len(lossy.states)] != 0) & ~lossy.is_speed
    means = np.array([mean(lossy.tangent.value(each)) for each in lossy.outputs])
    return Plant(lossy.states, system, push, means, rates, set(compress(lossy.states, settles)))


def _pair(lossless: NDArray[Any], probed: NDArray[Any]) -> NDArray[Any]:
    gained = probed - lossless
    is_rounding = abs(gained) <= 1e-13 * abs(lossless).max(axis=-2, keepdims=True, initial=0.0)
    return np.array([lossless, np.where(is_rounding, 0, gained * _PROBE)])


def _pushes(linear: Linearisation, cases: Sequence[Mapping[str, float]]) -> Complexes:
    """How the rates and the outputs swing over each cycle while the states stay steady."""
    point = linear.point
    rows = [*(point.rates[name] for name in linear.states), *linear.outputs]
    found = np.zeros((len(cases), len(point.cycles), HARMONICS, len(rows)), complex)

    def over(cycle: Cycle, values: Mapping[str, float]) -> Tangent:
        angles = {name: point.values.get(name, 0.0) + travel for name, travel in cycle.travels.items()}
        return Tangent(point.model.definitions, {**values, **angles})

    def samples(tangent: Tangent) -> Floats:
        return np.column_stack([np.broadcast_to(tangent.value(row), SAMPLES) for row in rows])

    # Other cycles stand still where they are nearest to their means, as a ratio that varies multiplies their torques.
    values = dict(point.values)
    for cycle in point.cycles if cases and len(point.cycles) > 1 else ():
        taken = samples(over(cycle, point.values))
        typical = (abs(taken - taken.mean(axis=0)) / (np.ptp(taken, axis=0) + 1e-300)).sum(axis=1).argmin()
        values |= {name: values.get(name, 0.0) + travel[typical] for name, travel in cycle.travels.items()}
    for place, cycle in enumerate(point.cycles):
        usual = over(cycle, values)
        for number, case in enumerate(cases):
            taken = samples(usual.forced(case) if case else usual)
            harmonics = np.fft.rfft(taken, axis=0)[1 : HARMONICS + 1] * (2 / SAMPLES)
            found[number, place] = np.where(abs(harmonics) > _ROUNDING * abs(taken).max(axis=0), harmonics, 0)
    return found.reshape(len(cases), len(point.cycles) * HARMONICS, len(rows))
