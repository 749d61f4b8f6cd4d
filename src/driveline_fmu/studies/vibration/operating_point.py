"""The state about which a system is linearised: its steady running, or a time in its run."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from driveline_fmu.components import Chassis, Driver
from driveline_fmu.errors import InputError
from driveline_fmu.runtime.python_backend import PythonBackend
from driveline_fmu.runtime.simulation import Simulation
from driveline_fmu.runtime.sources import is_archive, load_model, read_source
from driveline_fmu.runtime.timing import stop_time_of
from driveline_fmu.system.linear.point import Point, point_of
from driveline_fmu.system.linear.steady import juddering, steady_rig
from driveline_fmu.system.linear.train import TURNING, Train, clutches_of, reference_in
from driveline_fmu.system.model import Model
from driveline_fmu.units import to_si
from driveline_fmu.vehicle.drive import maneuver_of, roles_of
from driveline_fmu.vehicle.roles import is_vehicle

USUAL_MANEUVER = "tip-in"  # which starts in gear, with the clutch closed and the teeth in contact
_LEAST_SIDE_SLIP = 1e-9  # below which a tyre skips its lateral formula, and so shows no cornering stiffness
LATEST_TIME = 100.0  # s, for a file that states no stop time


@dataclass(frozen=True, eq=False, kw_only=True)
class OperatingPoint(Point):
    setup: Model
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
) -> Model:
    if is_archive(source):
        raise InputError(
            f"{Path(source).name} cannot be linearised, as an FMU does not show its equations."
            " Give a vehicle or a system file."
        )
    system = read_source(source)
    if system.suppliers:
        raise InputError(
            f"{' and '.join(system.suppliers)}: a supplier's FMU cannot be linearised, as it does not show its"
            " equations. Take out `fmu =`, and give one of our parts the same inertias and stiffnesses."
        )
    if maneuver is None and is_vehicle(system.layout.declared):
        maneuver = USUAL_MANEUVER
    return load_model(system, maneuver, overrides, input=input, columns=columns)


def operating_point(
    setup: Model,
    at: float | str | None = None,
    reference: str | None = None,
    released: Collection[str] = (),
    *,
    judder: bool = False,
) -> OperatingPoint:
    """With no time `at`, a rig runs steadily, and locks its engaged clutches but for those that are `released`.

    With `judder`, one that starts out slipping on a falling slope of its friction goes on slipping too.
    """
    time = 0.0 if at is None else to_si(at, "s", "--at")
    last = setup.times.get("stop_time") or max(stop_time_of(setup, {}), LATEST_TIME)
    if not 0 <= time <= last:
        raise InputError(f"--at {at}: it must be from 0 to the stop time of {setup.title}, {last:g} s.")
    warnings = [*setup.given.warnings, *setup.start_warnings]
    values = _after(setup, time, warnings) if time else _at_start(setup)
    found = point_of(setup.layout, setup.topology, values)
    reference = reference_in(found, reference or roles_of(setup).get("power_source"))
    bodies = setup.layout.of_type(Chassis)
    point = OperatingPoint(
        found.layout, found.model, found.values, setup=setup, reference=reference, time=time, warnings=warnings
    )
    slips = [
        name for name in found.model.rates if name.endswith(".side_slip") and found.layout.split(name)[0] in bodies
    ]
    point = point.changed({name: _LEAST_SIDE_SLIP for name in slips if abs(point.values[name]) < _LEAST_SIDE_SLIP})
    point = replace(point, held_still=setup.layout.of_type(Driver), creeping=bodies)
    if at is None and not maneuver_of(setup):
        named = tuple(f"{name}." for name in released)
        slipping = [name for name in clutches_of(point) if f"{name}.".startswith(named)]
        return steady_rig(point, reference, [*slipping, *(juddering(point) if judder else ())])
    is_turning = abs(point.value(f"{reference}.speed")) > TURNING
    return replace(point, cycles=Train(point, reference).cycles) if is_turning else point


def _at_start(setup: Model) -> dict[str, float]:
    values = setup.at_start
    if values.get("start.rounds") and not values["start.is_steady"]:
        raise InputError(
            f"Nothing is steady at the start of {setup.title}, most likely as the tyres cannot carry the load."
            " Choose a gentler maneuver, a higher gear, or a later time with --at."
        )
    return dict(values)


def _after(setup: Model, time: float, warnings: list[str]) -> dict[str, float]:
    with Simulation(setup, backend="python", stop_time=time) as sim:
        sim.advance(time)
        warnings += sim.backend.warnings
        assert isinstance(sim.backend, PythonBackend)
        return sim.backend.every_slot() | {"time": time}
