"""What `run`, `sweep` and `fit` have in common: a system made ready once, and simulated as often as wanted."""

import math
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from fmpy.model_description import ModelVariable

from driveline_fmu.assembly import layout
from driveline_fmu.assembly.car import Car
from driveline_fmu.assembly.fused import LONGEST_STEP, NOT_FUSED, VEHICLE, fuse, under_own_names, vehicle_fmu
from driveline_fmu.assembly.package import car_of, native_package, package
from driveline_fmu.assembly.supplier.step import advice
from driveline_fmu.cosim.master import Grid, Outcome, Signal, simulate, start_values
from driveline_fmu.cosim.overrides import override_values
from driveline_fmu.cosim.ssp_reader import open_system
from driveline_fmu.cosim.structure import FmuSystem, Value
from driveline_fmu.cosim.variables import can_start, is_numeric
from driveline_fmu.errors import InputError, SimulationError
from driveline_fmu.export.native import this_platform
from driveline_fmu.modelling.flange import is_sent
from driveline_fmu.studies.request import Request

USUAL_STEP, USUAL_DURATION = 1e-3, 1.0  # s, for a file that states none
Opener = Callable[[str, bytes], tuple[Path, FmuSystem]]


@dataclass(frozen=True)
class Case:
    """One simulation's start: the car, if the system is one of ours, and what differs from the archive."""

    car: Car | None
    values: dict[str, Value]


@dataclass
class Experiment:
    name: str
    archive: Path  # what is run: a package, or a single FMU
    system: FmuSystem  # the archive, opened
    outline: FmuSystem  # the system that the names refer to, which differs when `archive` is that system fused
    built_car: Car | None
    overrides: Mapping[str, Any]  # those that the archive does not hold already
    step: float
    stop_time: float
    interval: float  # between samples
    fused: bool
    samples_per_row: int = 1  # of the results that the user gets
    longest_step: float | None = None  # if `step` was not asked for, and was chosen for a supplier's ports

    @cached_property
    def signals(self) -> list[str]:
        """The columns of the results, after `time`."""
        if self.built_car is None:
            return self.outline.outputs
        outputs = [
            name if self.fused else f"{component.name}.{name}"
            for component in self.system.components
            for name, variable in component.variables.items()
            if variable.causality == "output" and is_numeric(variable) and not is_sent(name)
        ]
        installation = self.built_car.installation
        ours = [name for name in outputs if name.partition(".")[0] not in installation.adapters]
        return list(dict.fromkeys([*ours, *installation.taps, *installation.work]))

    def variable(self, name: str) -> Any:
        """fmpy's description of a variable, or None."""
        if (
            self.built_car and name in self.built_car.installation.taps
        ):  # a supplier's variable, under our name and unit
            part, _, short = name.partition(".")
            ours = layout.PARTS[part].variables()[short]
            return ModelVariable(name=short, type=ours.type, causality="output", unit=ours.unit or None)
        if self.fused:
            return self.system.components[0].variables.get(name)
        found = self.system.find(name)
        return found and found[1]

    def paced(self, overrides: Mapping[str, Any]) -> "Experiment":
        """With the step that a single run would choose for these `overrides`."""
        if not (self.built_car and self.longest_step):
            return self
        car = replace(self.built_car, maneuver=replace(self.built_car.maneuver, step=self.longest_step))
        return replace(self, step=car.changed({**self.overrides, **overrides}).paced(step_is_fixed=False).maneuver.step)

    def case(self, overrides: Mapping[str, Any] | None = None) -> Case:
        """Check `overrides` and work out what follows from them."""
        wanted = {**self.overrides, **(overrides or {})}
        if self.built_car is None:
            values = override_values(self.outline, wanted)
            start_values(self.outline, values)
            return Case(None, values)
        car, before = self.built_car.changed(wanted) if wanted else self.built_car, self.built_car.driveline
        changed = {name: value for name, value in car.driveline.values.items() if value != before[name]}
        if self.fused:  # its wired inputs cannot be set, and take their first values from the wires
            changed = {name: value for name, value in changed.items() if can_start(self.variable(name))}
        values = {
            n: _typed(n, value) for n, value in changed.items() if n.partition(".")[0] not in car.vehicle.suppliers
        }
        if car.vehicle.suppliers:
            replace(car, maneuver=replace(car.maneuver, step=self.step)).paced(step_is_fixed=True)
            values |= dict(car.installation.start_values().items() - self.built_car.installation.start_values().items())
        return Case(car, values)

    def simulate(
        self,
        case: Case,
        on_row: Callable[[float, Sequence[float]], None],
        record: Sequence[str] | None = None,
        inputs: Mapping[str, Signal] | None = None,
    ) -> Outcome:
        system, values, step = self._named_system, case.values, self.step
        if self.fused:  # it steps its parts by itself, so one call covers a whole interval
            values, step = values | {"max_step": step}, step * _steps_in(self.interval, step)
        if case.car and case.car.vehicle.suppliers:
            system = replace(system, taps=system.taps | case.car.installation.taps)
        try:
            return simulate(
                system,
                step=step,
                stop_time=self.stop_time,
                interval=self.interval,
                values=values,
                record=self.signals if record is None else record,
                on_row=on_row,
                inputs=inputs or {},
            )
        except SimulationError as error:
            if case.car and case.car.installation.joints:
                error.args = (f"{error} {advice(case.car.installation.joints, self.step)}",)
            raise

    @cached_property
    def _named_system(self) -> FmuSystem:
        return under_own_names(self.system, self.outline) if self.fused else self.system


def _typed(name: str, value: float) -> Value:
    kind = layout.settable()[name].type
    return float(value) if kind == "Real" else bool(value) if kind == "Boolean" else int(value)


@contextmanager
def prepare(request: Request) -> Iterator[Experiment]:
    """Build what `request` needs, and open it for as long as the block lasts."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="driveline_")))

        def opened(name: str, content: bytes) -> tuple[Path, FmuSystem]:
            (folder / name).write_bytes(content)
            return folder / name, stack.enter_context(open_system(folder / name))

        if request.is_archive:
            experiment = _of_archive(request, stack.enter_context(open_system(Path(request.source))), opened)
        else:
            experiment = _of_vehicle(request, opened)
        if request.step is None and experiment.built_car and experiment.built_car.vehicle.suppliers:
            experiment.longest_step = experiment.outline.step if request.is_archive else request.chosen_maneuver().step
        yield _sampled(experiment, request.times())


def _of_vehicle(request: Request, opened: Opener) -> Experiment:
    car = request.car()
    fused = request.native and not car.vehicle.suppliers
    if fused:
        archive, system = opened(f"{VEHICLE}.fmu", vehicle_fmu(car, [this_platform()], sources=False))
    elif request.native:
        archive, system = opened("car.ssp", native_package(car, [this_platform()], sources=False))
        system.warnings.append(f"{NOT_FUSED} Our parts run as separate native FMUs.")
    else:
        archive, system = opened("car.ssp", package(car))
    times = (car.maneuver.step, car.maneuver.stop_time, car.maneuver.interval)
    return Experiment(car.vehicle.name, archive, system, system, car, {}, *times, fused=fused)


def _of_archive(request: Request, outline: FmuSystem, opened: Opener) -> Experiment:
    archive, system = Path(request.source), outline
    if request.maneuver is not None or request.columns:
        raise InputError(f"{archive.name} runs as it is, and takes no maneuver. Give a vehicle in its place.")
    name, car = archive.stem, car_of(outline)
    step, stop_time = _times(request, outline)
    interval, fused = car.maneuver.interval if car else step, request.native
    if fused and archive.suffix.lower() == ".fmu":
        outline.warnings.append(f"--native has no effect on a single FMU, so {archive.name} runs as it is.")
        fused = False
    if car and car.vehicle.suppliers:
        wanted = replace(car, maneuver=replace(car.maneuver, step=step)).changed(request.overrides)
        paced = wanted.paced(step_is_fixed=request.step is not None)
        outline.warnings += paced.overrides.warnings + [f"{NOT_FUSED} The package runs as it is."] * fused
        step, fused = paced.maneuver.step, False
    if fused:
        step = min(step, outline.step or step, LONGEST_STEP)
        archive, system = opened(
            f"{name}.fmu", fuse(outline, name, platforms=[this_platform()], sources=False, car=car)
        )
        system.start_time, system.warnings = outline.start_time, outline.warnings
    return Experiment(name, archive, system, outline, car, request.overrides, step, stop_time, interval, fused)


def _times(request: Request, system: FmuSystem) -> tuple[float, float]:
    given = request.times()
    step = given.get("step", system.step or USUAL_STEP)
    stop_time = given.get("stop_time", system.stop_time)
    if stop_time is None or math.isinf(stop_time):
        stop_time = system.start_time + USUAL_DURATION
        system.warnings.append(f"{system.name} states no stop time, so it runs to {stop_time:g} s. Give --stop-time.")
    Grid(system.start_time, stop_time, step)  # refuses impossible times before anything is written
    return step, stop_time


def _sampled(experiment: Experiment, given: Mapping[str, float]) -> Experiment:
    """A car is sampled as often as its maneuver's metrics need, however seldom rows are asked for."""
    step, asked = experiment.step, given.get("interval", max(experiment.interval, given.get("step", 0)))
    if experiment.built_car is None:
        return replace(experiment, interval=asked)
    per_row, at_most = _steps_in(asked, step), _steps_in(min(experiment.interval, asked), step)
    per_sample = next(steps for steps in range(at_most, 0, -1) if per_row % steps == 0)
    return replace(experiment, interval=per_sample * step, samples_per_row=per_row // per_sample)


def _steps_in(interval: float, step: float) -> int:
    return max(round(interval / step), 1)
