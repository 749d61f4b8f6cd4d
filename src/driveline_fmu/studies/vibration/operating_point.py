"""The state about which a system is linearised: its steady running, or a time in its run."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from driveline_fmu.compiler.instance import Refusal
from driveline_fmu.compiler.library import program_of
from driveline_fmu.compiler.python_kernels import instantiate
from driveline_fmu.errors import InputError, SimulationError
from driveline_fmu.runtime.linear.point import Point, point_of
from driveline_fmu.runtime.linear.steady import steady_rig
from driveline_fmu.runtime.linear.train import TURNING, Train, clutches_of, reference_in
from driveline_fmu.runtime.request import Request
from driveline_fmu.runtime.setup import Setup
from driveline_fmu.system.system import load_system
from driveline_fmu.units import to_si
from driveline_fmu.vehicle.roles import is_vehicle

USUAL_MANEUVER = "tip-in"  # which starts in gear, with the clutch closed and the teeth in contact
LATEST_TIME = 100.0  # s, for a file that states no stop time


@dataclass(frozen=True, eq=False, kw_only=True)
class OperatingPoint(Point):
    setup: Setup
    reference: str  # the part or flange whose speed orders count by
    time: float
    warnings: list[str]

    @property
    def title(self) -> str:
        return self.setup.title + (f", at {self.time:g} s" if self.time else "")


def requested_setup(
    source: str | Path,
    maneuver: str | Path | None,
    input: str | Path | None,
    columns: Mapping[str, str] | None,
    overrides: Mapping[str, Any] | None,
) -> Setup:
    request = Request(source, maneuver, overrides or {}, columns=columns or {}, input=input)
    if request.is_archive:
        raise InputError(
            f"{Path(source).name} cannot be linearised, as an FMU does not show its equations."
            " Give a vehicle or a system file."
        )
    system = load_system(source)
    if system.suppliers:
        raise InputError(
            f"{' and '.join(system.suppliers)}: a supplier's FMU cannot be linearised, as it does not show its"
            " equations. Take out `fmu =`, and give one of our parts the same inertias and stiffnesses."
        )
    if maneuver is None and is_vehicle(system.layout.declared):
        request = replace(request, maneuver=USUAL_MANEUVER)
    setup = request.unpaced_setup()
    setup.given.warnings[:] = [text for text in setup.given.warnings if "states no stop time" not in text]
    return setup


def operating_point(
    setup: Setup, at: float | str | None = None, reference: str | None = None, released: Collection[str] = ()
) -> OperatingPoint:
    """With no time `at`, a rig runs steadily, and locks its engaged clutches but for those that are `released`."""
    time = 0.0 if at is None else to_si(at, "s", "--at")
    has_end = setup.maneuver or "stop_time" in setup.system.times
    last = setup.stop_time if has_end else max(setup.stop_time, LATEST_TIME)
    if not 0 <= time <= last:
        raise InputError(f"--at {at}: it must be from 0 to the stop time of {setup.title}, {last:g} s.")
    warnings = list(setup.given.warnings)
    values = _after(setup, time, warnings) if time else _at_start(setup)
    found = point_of(setup.layout, setup.topology, values)
    reference = reference_in(found, reference or setup.roles.get("power_source"))
    point = OperatingPoint(
        found.layout, found.model, found.values, setup=setup, reference=reference, time=time, warnings=warnings
    )
    if at is None and not setup.maneuver:
        named = tuple(f"{name}." for name in released)
        return steady_rig(point, reference, [name for name in clutches_of(point) if f"{name}.".startswith(named)])
    is_turning = abs(point.value(f"{reference}.speed")) > TURNING
    return replace(point, cycles=Train(point, reference).cycles) if is_turning else point


def _at_start(setup: Setup) -> dict[str, float]:
    values = setup.at_start
    if values.get("start.rounds") and not values["start.is_steady"]:
        raise InputError(
            f"Nothing is steady at the start of {setup.title}, most likely as the tyres cannot carry the load."
            " Choose a gentler maneuver, a higher gear, or a later time with --at."
        )
    return dict(values)


def _after(setup: Setup, time: float, warnings: list[str]) -> dict[str, float]:
    instance = instantiate(setup.topology, setup.one_piece_values(), setup.table, warnings.append)
    steps = max(math.ceil(time / setup.one_piece_step - 1e-9), 1)
    try:
        instance.enter_initialisation()
        instance.exit_initialisation()
        for number in range(steps):
            start, end = time * number / steps, time * (number + 1) / steps
            for name, curve in setup.system.inputs.items():
                instance.set(instance.ports[name], curve.held(start, end))
            instance.step(start, end - start)
    except Refusal as error:
        raise SimulationError(f"The run to --at {time:g} s stopped at {instance.time:g} s: {error}") from None
    instance.kernels.observe(instance.memory)
    program = program_of(setup.topology)

    return {name: instance.memory[program.slot_of(name)] for name in program.slots} | {"time": time}
