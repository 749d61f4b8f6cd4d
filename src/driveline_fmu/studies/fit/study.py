"""A fit, from the request to the files."""

import json
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from driveline_fmu.errors import InputError
from driveline_fmu.files import DEFAULT_VEHICLE, write_file
from driveline_fmu.fmi.master.ssp_reader import open_system
from driveline_fmu.fmi.package.recipe import plan_of
from driveline_fmu.io.outputs import guarded_outputs
from driveline_fmu.report import write_report
from driveline_fmu.runtime.backend import Case
from driveline_fmu.runtime.simulation import Simulation
from driveline_fmu.runtime.sources import is_archive, load_model, path_of
from driveline_fmu.runtime.workers import PATIENCE, local_workers, seconds_of_patience
from driveline_fmu.studies.fit.delay import delay_warnings, log_delay
from driveline_fmu.studies.fit.measurement import Log, load_log, measurement, own_channels, system_channels
from driveline_fmu.studies.fit.parameter_files import fitted_set, fitted_vehicle
from driveline_fmu.studies.fit.problem import Problem, rms
from driveline_fmu.studies.fit.refinement import refine, step_warnings
from driveline_fmu.studies.fit.replay import START_SPEED, replay
from driveline_fmu.studies.fit.report import fit_report
from driveline_fmu.studies.fit.search import CLOSE, Found, misfits, search
from driveline_fmu.studies.fit.uncertainty import Estimate, Uncertainty, neighbours_likeness
from driveline_fmu.studies.fit.unknowns import DELAY, Unknown, unknown
from driveline_fmu.studies.parameters import find_parameters, parameters_to_vary
from driveline_fmu.system.builder import SystemSource
from driveline_fmu.system.system import load_system
from driveline_fmu.vehicle.drive import maneuver_of
from driveline_fmu.vehicle.maneuver import DEFAULT_MANEUVER, Maneuver
from driveline_fmu.vehicle.roles import is_vehicle

SUMMARY_FORMAT = 1
_SPEED_DOUBT = 0.15  # share by which the speed at the start may differ from its first reading
_UNLIKE_NOISE = 0.3  # correlation of neighbouring residuals
_HALF_WAY = 7  # simulations for each unknown, to pace the progress bar


@dataclass(frozen=True)
class Fit:
    title: str
    estimates: dict[str, Estimate]
    misfit: dict[str, float]
    """The RMS of each signal's residuals."""
    step: float
    warnings: list[str]
    files: list[Path]
    delay: Estimate | None = None
    """By how many seconds the log's measurements lag its inputs, if that was estimated."""

    @property
    def values(self) -> dict[str, float]:
        return {name: estimate.value for name, estimate in self.estimates.items()}


def fit(
    source: SystemSource = DEFAULT_VEHICLE,
    *,
    data: str | Path,
    free: Mapping[str, Any] | Iterable[str],
    columns: Mapping[str, str] | None = None,
    signals: Mapping[str, Any] | Iterable[str] | None = None,
    maneuver: str | Path | None = None,
    overrides: Mapping[str, Any] | None = None,
    step: float | str | None = None,
    stop_time: float | str | None = None,
    native: bool = False,
    delay: float | str | tuple[Any, Any] | None = None,
    starts: int = 4,
    workers: int | None = None,
    timeout: float | str = PATIENCE,
    out: str | Path | None = None,
    progress: Callable[[float], None] | None = None,
) -> Fit:
    """Find the values of the `free` parameters with which a simulation best matches the log `data`.

    `free` has names, or maps them to bounds: (low, high), "1..5 deg" or None. `columns` maps our names to the log's
    headers. `signals` picks those to match, and may map each to its noise. The `delay` of the measurements behind the
    inputs is estimated, within bounds if it is a pair or a range, unless it is one time. With `out`, report.html,
    summary.json, an .ssv and a vehicle file are written there. The other arguments are those of `run`.
    """
    bounds = dict(free) if isinstance(free, Mapping) else dict.fromkeys([free] if isinstance(free, str) else free)
    if not bounds:
        raise InputError("A fit needs a free parameter, such as --free final_drive.backlash.")
    if starts < 1:
        raise InputError(f"--starts {starts}: it must be at least 1.")
    patience, warnings, reads_speed = seconds_of_patience(timeout), list[str](), False
    driven: str | Path | Maneuver | None = maneuver
    with guarded_outputs() as outputs, ExitStack() as stack:
        until, start = stop_time, 0.0
        if is_archive(source):
            with open_system(path_of(source)) as opened:
                channels = own_channels(plan.model.layout) if (plan := plan_of(opened)) else system_channels(opened)
                log, start = load_log(data, columns or {}, channels), opened.start_time
        else:
            layout = load_system(source).layout
            log = load_log(data, columns or {}, own_channels(layout))
            if not is_vehicle(layout.declared):
                until = stop_time or float(log.columns["time"][-1])
            elif "throttle" in log.controls:
                as_given = load_model(source, maneuver, overrides)
                driven, reads_speed = replay(log, as_given, maneuver_of(as_given) if maneuver else None, warnings)
        options: dict[str, Any] = {"overrides": overrides, "step": step, "stop_time": until, "native": native}
        sim = stack.enter_context(Simulation(source, maneuver=driven, input=log.curves(start) or None, **options))
        case, car, replays = sim.case, sim.case.model, isinstance(driven, Maneuver)
        warnings = [*log.warnings, *_unused_controls(log, source, maneuver, case), *warnings]
        duration = min(log.columns["time"][-1], (np.inf if stop_time is None else case.timing.stop) - start)
        measured = measurement(log, [signals] if isinstance(signals, str) else signals, duration)
        asked = [unknown(parameter, bounds[parameter.name]) for parameter in parameters_to_vary(sim, bounds)]
        unknowns = asked + ([_start_speed(case)] if reads_speed and START_SPEED not in bounds else [])
        lag = log_delay(delay, log, _has_events(log, replays, case, duration))
        unknowns += [lag] if isinstance(lag, Unknown) else []
        if out is not None:
            outputs.lock(Path(out))
            fitted = [f"{case.name}-fitted{suffix}" for suffix in (".toml", ".ssv")]
            outputs.claim(Path(out) / name for name in (*fitted, "summary.json", "report.html"))
            write_file(Path(out) / ".driveline-fit", "").unlink()  # refuse a bad folder before the search, not after

        def on_run(runs: int) -> None:
            if progress:
                progress(runs / (runs + _HALF_WAY * len(unknowns)))

        team = stack.enter_context(local_workers(sim, patience, workers))
        problem = Problem(unknowns, measured, case.timing, 0.0 if isinstance(lag, Unknown) else lag, team, on_run)
        first = problem.response(*problem.with_spare(np.zeros(len(unknowns))))
        found = search(problem, starts)
        uncertainty = Uncertainty(problem, found)
        found, shift = refine(problem, found, uncertainty, may_halve=step is None)
        last, estimates = problem.response(found.point), uncertainty.estimates(found.point, shift)

        warnings += [*last.warnings, *_doubts(problem, found)]
        warnings += step_warnings(problem, found, uncertainty, shift)
        fitted_values = {name: estimate for name, estimate in estimates.items() if name != DELAY}
        warnings += [f"{name} {estimate.advice}" for name, estimate in fitted_values.items() if estimate.advice]
        warnings += delay_warnings(estimates.get(DELAY))
        misfit = dict(zip(measured.names, rms(found.residuals).tolist(), strict=True))
        title = f"{case.name} fitted to {log.path.name}"
        done = Fit(title, fitted_values, misfit, problem.step, warnings, [], estimates.get(DELAY))
        if out is None:
            return done

        folder, name = Path(out), f"{case.name}-fitted"
        values = {u.parameter: done.values[u.parameter.name] for u in asked}
        if car and not (is_archive(source) and car.system.suppliers):  # whose FMUs a vehicle file could not name
            vehicle = fitted_vehicle(source, overrides or {}, car, values, folder, log.path)
            done.files.append(write_file(folder / f"{name}.toml", vehicle))
        summary = {
            "format": SUMMARY_FORMAT,
            "parameters": {key: asdict(estimate) for key, estimate in done.estimates.items()},
            "delay": done.delay and asdict(done.delay),
            "correlations": uncertainty.correlations,
            "misfit": misfit,
            "step": done.step,
            "simulations": problem.runs,
            "warnings": warnings,
        }
        report = fit_report(
            done.title, problem, log, estimates, uncertainty.correlations, first.values, last.values, warnings
        )
        done.files.append(write_file(folder / f"{name}.ssv", fitted_set(name, values)))
        done.files.append(write_file(folder / "summary.json", json.dumps(summary, indent=2) + "\n"))
        done.files.append(write_report(folder / "report.html", report))
        return done


def _start_speed(case: Case) -> Unknown:
    """Free as well, or the noise of its reading would end up in the other parameters."""
    (speed,) = find_parameters(case, [START_SPEED])
    doubt = _SPEED_DOUBT * abs(speed.value)
    return Unknown(speed, speed.value - doubt, speed.value + doubt)


def _has_events(log: Log, replays: bool, case: Case, duration: float) -> bool:
    """Whether what drives the system changes while it is measured."""
    rows = log.columns["time"] <= duration
    changes = any(np.ptp(log.columns[name][rows]) for name in (log.controls if replays else log.inputs))
    changes |= any(len(set(curve.values)) > 1 for name, curve in case.inputs.items() if name not in log.inputs)
    maneuver = maneuver_of(case.model)
    return changes or bool(maneuver and not replays and 0 < maneuver.event_time < duration)


def _unused_controls(log: Log, source: SystemSource, maneuver: object, case: Case) -> list[str]:
    unused = f"The log's {', '.join(log.controls)} cannot drive"
    if is_archive(source) or not maneuver_of(case.model):
        return [f"{unused} {path_of(source).name}, which runs as it is."] * bool(log.controls)
    if "throttle" in log.controls:
        return []
    unnamed = f"The log has no throttle, so the maneuver {DEFAULT_MANEUVER} drives the car. Is that what was measured?"
    return [f"{unused} the car without a throttle."] * bool(log.controls) + [unnamed] * (maneuver is None)


def _doubts(problem: Problem, found: Found) -> list[str]:
    doubts = ["The search ran out of steps. Fit again from these values."] * (not found.settled)
    measured, sizes = problem.measured, rms(found.residuals)
    far_from_noise = misfits(problem, found.residuals, CLOSE) & (neighbours_likeness(found.residuals) > _UNLIKE_NOISE)
    off = np.flatnonzero(misfits(problem, found.residuals) | far_from_noise)
    if len(off):
        worst = max(off, key=lambda index: sizes[index] / measured.spread[index])
        names = ", ".join(measured.names[index] for index in off[:5]) + " and others" * (len(off) > 5)
        doubts.append(
            f"The fit is poor in {names}: more than noise is left ({sizes[worst]:.2g} RMS in {measured.names[worst]}, "
            f"whose noise is {measured.noise[worst]:.2g}), so the values may be wrong. Check the log's units and "
            "timing and the fixed parameters, or try more --starts."
        )
    return doubts
