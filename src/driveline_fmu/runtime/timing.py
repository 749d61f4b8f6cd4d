"""The one place that chooses the step, the rows and the samples, and which parts are too close to be cut apart.

The errors are those of two inertias on a shaft between two FMUs. docs/guides/system-files.md has the rules.
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from driveline_fmu.errors import InputError
from driveline_fmu.fmi.master.structure import FmuSystem
from driveline_fmu.fmi.package.plan import Plan
from driveline_fmu.fmi.supplier.step import Joint
from driveline_fmu.io.input_curve import InputCurve
from driveline_fmu.system.builder import plain
from driveline_fmu.system.cut import Cut
from driveline_fmu.system.inputs import last_time
from driveline_fmu.system.model import Model
from driveline_fmu.system.signal_loops import has_inner_motion, signal_ends, signal_loops
from driveline_fmu.units import to_si

Times = Mapping[str, float]  # those of `step`, `stop_time` and `interval` that were asked for

LONGEST, USUAL_DURATION = 1e-3, 1.0  # s: the step, and the run of a file that states no stop time
FINE = 0.03  # the step times a shaft's rate, for 1 % in its torque
AFFORDABLE_STEPS, MOST_STEPS = 40_000, 1_000_000  # in a package: of our parts, and where a supplier's FMU forces a cut
AFFORDABLE_DUTY = 300.0  # s; a package takes about as long as that, and one solver a fraction of it
USUAL_FINEST = 1e-4  # s: a package that is built for another master may always take this step
FEWEST_ROWS, MOST_ROWS_FOR_RINGING = 500, 10_000
MOST_SAMPLED_VALUES = 4_000_000
MARGIN = 0.9  # of the longest step at which a supplier's port is stable
_AIM, _SPOILT = 0.01, 0.05  # errors, as shares of a vibration's amplitude
_TRIED_STEPS, _MOST_HALVINGS = 100, 8
_SPOILING = 4  # times the step that a duty states


@dataclass(frozen=True)
class Timing:
    start: float
    stop: float
    step: float  # between FMUs; in one piece, for parts that must be stepped evenly
    interval: float  # between rows
    sample: float  # between the samples that metrics and reports are made of
    is_even: bool  # every step is `step` long, and inputs are held over it
    warnings: tuple[str, ...] = ()
    longest: float | None = None  # of the one solver's own steps, if that was asked for

    def for_columns(self, count: int) -> "Timing":
        """With no more samples than can be kept."""
        least = (self.stop - self.start) * count / MOST_SAMPLED_VALUES
        sample = max(self.sample, rounded_down(2 * least) if least else 0)
        return replace(self, sample=self.step * max(int(sample / self.step + 1e-6), 1) if self.is_even else sample)


@dataclass(frozen=True)
class ShaftMode:
    """A shaft with the inertias at its ends, and all else let go. The system's fastest mode is near the fastest one."""

    shaft: str
    frequency: float  # rad/s, undamped
    decay: float  # 1/s: its damping over the inertia

    def error(self, step: float, duration: float) -> float:
        """The delay shows at once, and its shift of the frequency builds up for as long as the shaft rings."""
        return 0.3 * (self.frequency + self.decay) * step + self._drift(duration) * step**2

    def fine_step(self, duration: float) -> float:
        drifting = math.sqrt(_AIM / self._drift(duration)) if self.frequency else math.inf
        return min(FINE / (self.frequency + self.decay), drifting)

    def _drift(self, duration: float) -> float:
        ringing = min(duration, 2 / (math.e * self.decay)) if self.decay else duration
        return self.frequency**3 * ringing / 24

    def __str__(self) -> str:
        if self.decay > 2 * self.frequency:
            return f"{self.shaft}, whose damper acts within {1 / self.decay:.2g} s"
        return f"{self.shaft}, which rings at about {self.frequency / (2 * math.pi):.3g} Hz"


def asked_times(*, may_stop_before_0: bool = False, **raw: Any) -> dict[str, float]:
    times = {}
    for key, value in ((key, value) for key, value in raw.items() if value is not None):
        label = f"The {key.replace('_', ' ')}"
        times[key] = to_si(plain(value), "s", label)
        if times[key] <= 0 and not (key == "stop_time" and may_stop_before_0):
            raise InputError(f"{label} is {times[key]:g} s: it must be above 0.")
    return times


def stop_time_of(model: Model, asked: Times) -> float:
    return {**model.times, **asked}.get("stop_time") or max(last_time(model.system.inputs), 0) or USUAL_DURATION


def in_one_piece(model: Model, asked: Times, period: float | None = None) -> Timing:
    """`period` is that of a controller."""
    timing = _unstepped(model, asked, bool(model.facts["needs_even_steps"]))
    step, suitable = {**model.times, **asked}.get("step", timing.step), model.duty.times.get("step", math.inf)
    if step > suitable:  # it then says only how far apart the rows are
        return _evenly(timing, suitable, {}, period)
    return _evenly(replace(timing, longest=asked.get("step")), step, asked, period)


def ties_for(model: Model, asked: Times, *, to_be_run: bool = True) -> list[tuple[str, ...]]:
    """Parts that must share an FMU: those in a loop of signals, or on a shaft that would take too short a step.

    Where the step is ours to choose, so must the ends of any signal, as nothing tells how fast that changes.
    """
    layout, duration = model.layout, stop_time_of(model, asked)
    ties = signal_loops(layout, only_through_own_parts="step" in model.duty.times)
    if "step" in {**model.times, **asked}:
        return ties
    ties += [ends for ends in signal_ends(layout) if set(ends).isdisjoint(layout.supplied)]
    finest = duration / AFFORDABLE_STEPS if to_be_run else min(duration / AFFORDABLE_STEPS, USUAL_FINEST)
    for mode in _modes(model):
        ends = tuple(layout.split(flange)[0] for flange, _ in layout.ends_of(mode.shaft))
        if mode.fine_step(duration) < finest and set(ends).isdisjoint(layout.supplied):
            ties.append(ends)
    return ties


def suits_a_package(model: Model, asked: Times) -> bool:
    """Whether a master, which looks at its FMUs between their steps only, would see all that happens, and soon."""
    if model.system.suppliers or "step" in {**model.system.times, **asked}:
        return True
    layout, duration = model.layout, stop_time_of(model, asked)
    if "step" in model.duty.times:
        return duration <= AFFORDABLE_DUTY
    if ties_for(model, asked) or len(Cut(layout).lines) < len(layout.shafts) or not layout.shafts:
        return False
    affordable = _table_step(model.system.inputs.values(), duration) >= duration / AFFORDABLE_STEPS
    return affordable and not any(map(has_inner_motion, layout.parts.values()))


def of_package(plan: Plan, asked: Times, period: float | None = None, own_step: float | None = None) -> Timing:
    """`own_step` is that of a package that has been built."""
    model, timing, lines = plan.model, _unstepped(plan.model, asked, True), plan.cut.lines
    stated, duration, warnings = {**model.times, **asked}, timing.stop, list(timing.warnings)
    modes = [] if "step" in model.duty.times else [mode for mode in _modes(model) if mode.shaft in lines]
    fine = rounded_down(min([timing.step, timing.interval, *(mode.fine_step(duration) for mode in modes)]))
    chosen = max(fine, min(rounded_down(duration / MOST_STEPS), timing.step))
    if "step" in stated:
        step = asked.get("step") or min(own_step or stated["step"], _table_step(model.system.inputs.values(), duration))
    else:
        step = min(chosen, own_step or chosen)
    worst = max(modes, key=lambda mode: mode.error(step, duration), default=None)
    spoilt = str(worst) if worst and worst.error(step, duration) > _SPOILT else ""
    if step >= _SPOILING * model.duty.times.get("step", math.inf):
        spoilt, fine = f"the shafts in {model.duty.name}", model.duty.times["step"]
    if spoilt:
        remedy = ", or no step at all" * ("step" in stated) + ", or use --native" * (not model.system.suppliers)
        warnings.append(
            f"The step of {step:g} s is too long for {spoilt}, and will spoil the result. Give --step {fine:g}{remedy}."
        )
    if unstable := [joint for joint in plan.installation.joints if not joint.is_stable(step)]:
        port = min(unstable, key=lambda joint: stable_step(joint, step))
        if "step" in asked:
            raise InputError(
                f"The step of {step:g} s is too long for {port}. Give --step {stable_step(port, step):g} or less."
            )
        warnings.append(f"The step is {stable_step(port, step):g} s instead of {step:g} s, as {port} needs.")
        step = stable_step(port, step)
    return _evenly(replace(timing, warnings=tuple(warnings)), step, asked, period)


def looped_signals(model: Model, asked: Times) -> list[str]:
    """Those between a rig's FMUs that lie in a loop through a supplier's, if the step is ours to choose."""
    layout = model.layout
    if not layout.supplied or "step" in {**model.times, **asked}:
        return []
    looped = {
        part for loop in signal_loops(layout, with_suppliers=True) if set(loop) & set(layout.supplied) for part in loop
    }
    links = [link for link in layout.signals.items() if {layout.split(name)[0] for name in link} <= looped]
    return [source for _, source in links if layout.variables[source].type == "Real"]


def tried_step(trial: Callable[[Times], NDArray[np.float64]], timing: Timing) -> tuple[float, list[str]]:
    """Nothing tells how fast such a loop is, so the step is halved until the start of the run stays as it is.

    A `trial` gives a row of values for each of the loop's signals. Any warning comes with the step.
    """
    step = timing.step
    times = {"stop_time": min(_TRIED_STEPS, max(int(timing.stop / step), 1)) * step, "interval": step}
    coarse = trial(times | {"step": step})
    for _ in range(_MOST_HALVINGS):
        fine = trial(times | {"step": (step := step / 2)})
        if (np.abs(fine - coarse).max(axis=1) <= _AIM * np.abs(fine).max(axis=1)).all():
            return step, []
        coarse = fine
    return step, [f"A loop of signals through a supplier's FMU still changes with the step, which is {step:g} s."]


def of_others(
    package: FmuSystem, inputs: Mapping[str, InputCurve], asked: Times, period: float | None, *, is_one_fmu: bool
) -> Timing:
    """For anyone's package or FMU. An FMU's own stop time is only that of an example."""
    start, stop, warnings = package.start_time, asked.get("stop_time", package.stop_time), []
    if "stop_time" not in asked and last_time(inputs) > start:
        if is_one_fmu or stop is None:
            stop = last_time(inputs)
        elif last_time(inputs) > stop:
            warnings.append(f"{package.name} stops at {stop:g} s, before the table ends. Give --stop-time.")
    if stop is None or math.isinf(stop):
        stop = start + USUAL_DURATION
        warnings.append(f"{package.name} states no stop time, so it runs to {stop:g} s. Give --stop-time.")
    step = asked.get("step") or min(package.step or LONGEST, _table_step(inputs.values(), stop))
    timing = Timing(start, stop, step, asked.get("interval", step), step, True, tuple(warnings), asked.get("step"))
    timing = _evenly(timing, step, asked, period, keeps_step=True)
    return timing if "interval" in asked else replace(timing, interval=timing.step)


def stable_step(joint: Joint, longest: float) -> float:
    """`longest`, or the first round step below it that is stable with a margin."""
    step, decade = longest, 10.0 ** math.ceil(math.log10(longest))
    while not joint.is_stable(step / MARGIN):
        decade /= 10
        rounded = [float(f"{factor * decade:.3g}") for factor in (5, 2.5, 2, 1.25, 1)]  # each goes evenly into 10
        step = next((s for s in rounded if s < longest and joint.is_stable(s / MARGIN)), rounded[-1])
    return step


def _unstepped(model: Model, asked: Times, is_even: bool) -> Timing:
    """With the longest step that the inputs allow, and some twenty rows to a cycle of the fastest shaft."""
    stated, inputs, warnings = {**model.times, **asked}, model.system.inputs, []
    stop, name = stop_time_of(model, asked), model.system.name
    if "stop_time" not in stated and not inputs:
        warnings.append(f"{name} states no stop time, so it runs to {stop:g} s.")
    elif "stop_time" not in asked and not model.duty.times and stop < last_time(inputs):
        warnings.append(f"{name} stops at {stop:g} s, before the table ends. Give --stop-time.")
    longest = min(LONGEST, rounded_down(stop / FEWEST_ROWS))
    features = _table_step(inputs.values(), stop)
    modes = [] if "interval" in stated and "sample" in stated else _modes(model)
    fastest = min([features, *(0.3 / mode.frequency for mode in modes if mode.frequency)])
    usual = min(longest, rounded_down(max(min(fastest, LONGEST), stop / MOST_ROWS_FOR_RINGING)))
    interval = asked.get("interval") or max(stated.get("interval", usual), asked.get("step", 0))
    sample = stated.get("sample", max(usual, rounded_down(stop / MOST_ROWS_FOR_RINGING)))
    return Timing(0.0, stop, min(longest, features), interval, sample, is_even, tuple(warnings))


def _evenly(timing: Timing, step: float, asked: Times, period: float | None, *, keeps_step: bool = False) -> Timing:
    """Rows and a controller's calls come after whole steps. The step gives way, unless it was asked for."""
    if not timing.is_even:
        return replace(timing, step=step)
    if "step" not in asked:
        spans = [period] * bool(period) + [timing.interval] * (not keeps_step)
        step = _dividing([span for span in spans if span], step)
    elif period and not _goes_into(step, period):
        raise InputError(
            f"The controller's period of {period:g} s is not a whole number of {step:g} s steps."
            " Change either, or leave --step out."
        )
    steps = max(round(timing.interval / step), 1)
    return replace(timing, step=step, interval=timing.interval if _goes_into(step, timing.interval) else steps * step)


def _modes(model: Model) -> list[ShaftMode]:
    layout, values, modes = model.layout, model.stated, []
    for shaft in layout.shafts:
        stiffness, damping, mobility = values[f"{shaft}.stiffness"], values[f"{shaft}.damping"], 0.0
        for flange, _ in layout.ends_of(shaft):
            part, short = layout.split(flange)
            stated = model.system.suppliers[part].adapter.get(f"{short}.inertia") if part in layout.supplied else None
            inertia = stated or model.facts[f"inertia[{flange}]"]
            mobility += 1 / inertia if inertia < 1e20 else 0.0
        if mobility and stiffness + damping:
            modes.append(ShaftMode(shaft, math.sqrt(stiffness * mobility), damping * mobility))
    return modes


def _table_step(curves: Iterable[InputCurve], until: float) -> float:
    """An input that is held gets fifty steps to its shortest feature, or ten between the rows that draw that."""
    steps = [math.inf]
    for curve in curves:
        rows = int(np.searchsorted(curve.times, until)) + 1
        times, rises = np.array(curve.times[:rows]), np.diff(curve.values[:rows])
        moving = np.flatnonzero(rises)
        if len(moving) > 1:  # a feature lasts from the middle of one climb to the middle of the next fall
            firsts = np.flatnonzero(np.diff(np.sign(rises[moving]), prepend=0))
            sizes = np.add.reduceat(np.abs(rises[moving]), firsts)
            middles = np.add.reduceat(np.abs(rises[moving]) * (times[moving] + times[moving + 1]) / 2, firsts) / sizes
            widths, counts = np.diff(middles), np.diff(firsts, append=len(moving))[:-1]
            matters = (np.minimum(sizes[:-1], sizes[1:]) > 0.02 * np.ptp(curve.values[:rows])) & (widths > 0)
            steps += (widths / np.minimum(50, 10 * counts))[matters].tolist()
    return rounded_down(min(steps)) if len(steps) > 1 else math.inf


def rounded_down(time: float) -> float:
    """To 1, 2 or 5 times a power of ten."""
    exponent = math.floor(math.log10(time) + 1e-9)
    return next(step for digit in (5, 2, 1) if (step := float(f"{digit}e{exponent}")) <= time * (1 + 1e-6))


def _goes_into(step: float, span: float) -> bool:
    return math.isclose(span / step, round(span / step), rel_tol=1e-9)


def _dividing(spans: Sequence[float], longest: float) -> float:
    """The longest step that goes evenly into the first span and, if one near it does, into the others."""
    if all(_goes_into(longest, span) for span in spans):
        return longest
    fewest = math.ceil(spans[0] / longest - 1e-9)
    steps = [spans[0] / count for count in range(fewest, min(4 * fewest + 10, fewest + 1000))]
    steps = [step for step in steps if all(_goes_into(step, span) for span in spans)] or steps
    return next(
        (float(f"{s:.3g}") for s in steps if s > steps[0] / 2.1 and math.isclose(s, float(f"{s:.3g}"), rel_tol=1e-12)),
        steps[0],
    )
