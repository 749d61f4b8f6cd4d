"""The communication step and the time between rows, from a system's own shafts, inertias and inputs.

The errors are those of two inertias on a shaft between two FMUs. docs/reference/system-files.md has the rules.
"""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from driveline_fmu.fmi.package.cut import Cut
from driveline_fmu.io.input_curve import InputCurve
from driveline_fmu.system.layout import Layout
from driveline_fmu.system.settings import Values

LONGEST = 1e-3  # s
FINE, COARSE = 0.03, 0.5  # the step times a shaft's rate: for 1 % in its torque, and for its ends to keep their inertia
AFFORDABLE_STEPS, MOST_STEPS = 40_000, 1_000_000  # in a run: for the first of those, and for the second
FEWEST_ROWS, MOST_ROWS_FOR_RINGING = 500, 10_000
_NEGLIGIBLE, _HARMLESS = 1e-3, 0.01  # shares of the next heavier inertia
_AIM, _SPOILT, _LOST = 0.01, 0.05, 0.3  # errors, as shares of a vibration's amplitude


@dataclass(frozen=True)
class ShaftMode:
    """A shaft with the inertias at its ends, and all else let go. The system's fastest mode is near the fastest one."""

    shaft: str
    frequency: float  # rad/s, undamped
    decay: float  # 1/s: its damping over the inertia
    is_cut: bool  # it lies between two FMUs

    @property
    def rate(self) -> float:
        return self.frequency + self.decay

    def error(self, step: float, duration: float) -> float:
        """The delay shows at once, and its shift of the frequency builds up for as long as the shaft rings."""
        return 0.3 * self.rate * step + self._drift(duration) * step**2

    def fine_step(self, duration: float) -> float:
        return min(FINE / self.rate, math.sqrt(_AIM / self._drift(duration)) if self.frequency else math.inf)

    def _drift(self, duration: float) -> float:
        ringing = min(duration, 2 / (math.e * self.decay)) if self.decay else duration
        return self.frequency**3 * ringing / 24

    def __str__(self) -> str:
        if self.decay > 2 * self.frequency:
            return f"{self.shaft}, whose damper acts within {1 / self.decay:.2g} s"
        return f"{self.shaft}, which rings at about {self.frequency / (2 * math.pi):.3g} Hz"


@dataclass(frozen=True)
class Pace:
    modes: Sequence[ShaftMode]
    duration: float
    inputs: Mapping[str, InputCurve]

    @property
    def longest_step(self) -> float:
        """In either form."""
        return min(LONGEST, rounded_down(self.duration / FEWEST_ROWS), step_for(self.inputs.values(), self.duration))

    @property
    def interval(self) -> float:
        """Some twenty rows to a cycle of the fastest shaft, unless that makes too many."""
        ringing = min((0.3 / mode.frequency for mode in self.modes if mode.frequency), default=LONGEST)
        return min(self.longest_step, rounded_down(max(ringing, self.duration / MOST_ROWS_FOR_RINGING)))

    @property
    def step(self) -> float:
        """Between separate FMUs."""
        steps, duration = [self.interval], self.duration
        for mode in (mode for mode in self.modes if mode.is_cut):
            steps += [max(mode.fine_step(duration), duration / AFFORDABLE_STEPS)]
            steps += [max(COARSE / mode.rate, duration / MOST_STEPS)]
        return rounded_down(min(steps))

    def doubts(self, step: float) -> list[str]:
        """Warnings for a run of separate FMUs at `step`."""
        cut = [mode for mode in self.modes if mode.is_cut]
        worst = max(cut, key=lambda mode: mode.error(step, self.duration), default=None)
        error = worst.error(step, self.duration) if worst else 0.0
        if step > 1.5 * self.step and error > _SPOILT:
            return [
                f"The step of {step:g} s is too long for {worst}, and will spoil the result."
                f" Give --step {self.step:g}, or no step at all, or use --native."
            ]
        if error > _LOST:
            fine = rounded_down(min(mode.fine_step(self.duration) for mode in cut))
            return [
                f"At a step of {step:g} s, the vibration of {worst}, is not followed faithfully. That takes"
                f" --step {fine:g}, or --native, which is far quicker."
            ]
        return []


def shaft_modes(values: Values, inertias: Mapping[str, float]) -> list[ShaftMode]:
    """`inertias` are those that the shafts meet at the flanges that can turn."""
    layout, modes = values.layout, []
    least, lines = harmless_inertia(layout, inertias), Cut(layout).lines
    for shaft, ends in layout.shafts.items():
        stiffness, damping = values[f"{shaft}.stiffness"], values[f"{shaft}.damping"]
        mobility = sum(1 / max(inertias[flange], least) for flange in ends if flange in inertias)
        if mobility and stiffness + damping:
            modes.append(ShaftMode(shaft, math.sqrt(stiffness * mobility), damping * mobility, shaft in lines))
    return modes


def harmless_inertia(layout: Layout, inertias: Mapping[str, float]) -> float:
    """What the delay may add to parts that are next to massless, and only pass torque from one shaft to another."""
    piece_of = Cut(layout).piece_of
    pieces = {flange: piece_of[layout.split(flange)[0]].name for flange in inertias}
    shafts_at = Counter(pieces.values())
    for light, heavy in pairwise(sorted(inertias, key=inertias.__getitem__)):
        if shafts_at[pieces[light]] < 2:
            break
        if inertias[light] < _NEGLIGIBLE * inertias[heavy]:
            return _HARMLESS * inertias[heavy]
    return 0.0


def step_for(curves: Iterable[InputCurve], duration: float) -> float:
    """An input is held over a step, which should be a hundredth of its cycle or a tenth of its rows' spacing."""
    steps = [LONGEST]
    for curve in curves:
        rows = int(np.searchsorted(curve.times, duration)) + 1
        values, gaps = np.array(curve.values[:rows]), np.diff(curve.times[:rows])
        if (travel := np.abs(np.diff(values)).sum()) and gaps.any():
            steps.append(max(0.02 * gaps.sum() * np.ptp(values) / travel, np.median(gaps[gaps > 0]) / 10))
    return rounded_down(max(float(min(steps)), min(duration / MOST_STEPS, LONGEST)))


def rounded_down(time: float) -> float:
    """To 1, 2 or 5 times a power of ten."""
    exponent = math.floor(math.log10(time) + 1e-9)
    return next(step for digit in (5, 2, 1) if (step := float(f"{digit}e{exponent}")) <= time * (1 + 1e-6))


def dividing(interval: float, longest: float) -> float:
    """The longest step that goes evenly into `interval`, and has few digits if one near it has."""
    fewest = math.ceil(interval / longest - 1e-9)
    steps = [interval / count for count in range(fewest, min(2 * fewest, fewest + 1000) + 1)]
    return next((float(f"{s:.3g}") for s in steps if math.isclose(s, float(f"{s:.3g}"), rel_tol=1e-12)), steps[0])
