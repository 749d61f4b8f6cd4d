"""From what the user names, a vehicle or a system file with its maneuver and tables, to a `Model`."""

import math
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from driveline_fmu.errors import InputError
from driveline_fmu.files import DEFAULT_VEHICLE
from driveline_fmu.io.input_curve import InputCurve
from driveline_fmu.system.builder import SystemBuilder, SystemSource
from driveline_fmu.system.duty import Duty
from driveline_fmu.system.model import Model, assemble
from driveline_fmu.system.system import System, load_system
from driveline_fmu.vehicle.drive import Drive
from driveline_fmu.vehicle.driver_signals import with_senses
from driveline_fmu.vehicle.maneuver import DEFAULT_MANEUVER, Maneuver, load_maneuver
from driveline_fmu.vehicle.roles import is_vehicle

ARCHIVES = (".ssp", ".ssd", ".fmu")
Inputs = str | Path | Mapping[str, InputCurve]  # a table, or what has been read from one


def path_of(source: SystemSource) -> Path:
    return Path(source.name if isinstance(source, SystemBuilder) else source)


def is_archive(source: SystemSource) -> bool:
    return path_of(source).suffix.lower() in ARCHIVES


def read_source(source: SystemSource) -> System:
    """A vehicle's driver is given its senses."""
    system = load_system(source)
    return replace(system, layout=with_senses(system.layout, {*system.settings, *system.inputs}))


def load_model(
    source: SystemSource | System = DEFAULT_VEHICLE,
    maneuver: str | Path | Maneuver | None = None,
    overrides: Mapping[str, Any] | None = None,
    *,
    input: Inputs | None = None,
    columns: Mapping[str, str] | None = None,
    controlled: Collection[str] = (),
    until: float = math.inf,
) -> Model:
    """A controller sets the `controlled` inputs. What a trace has after `until` need not be read."""
    system = source if isinstance(source, System) else read_source(source)
    system, ours = system.shaped_by(overrides or {}).split(overrides or {})
    of_maneuver, of_input = _split_columns(columns or {}, maneuver, input)
    system = fed(system, input, of_input, until).controlled(controlled)
    if maneuver is None and not is_vehicle(system.layout.declared):
        if of_maneuver:
            raise InputError("--map names the columns of a table. Give that with --input.")
        return assemble(system, Duty(), ours)
    if not isinstance(maneuver, Maneuver):
        maneuver = load_maneuver(maneuver or DEFAULT_MANEUVER, of_maneuver, until)
    return assemble(system, Drive.of(system, maneuver), ours)


def fed(system: System, input: Inputs | None, columns: Mapping[str, str], until: float) -> System:
    if isinstance(input, Mapping):
        return replace(system, inputs={**system.inputs, **input})
    return system if input is None else system.fed(Path(input), columns, until)


def _split_columns(
    columns: Mapping[str, str], maneuver: object, input: object
) -> tuple[Mapping[str, str], Mapping[str, str]]:
    """Those for the maneuver, and those for the table of inputs."""
    if input is None:
        return columns, {}
    if not isinstance(maneuver, str | Path) or Path(maneuver).suffix.lower() in ("", ".toml"):
        return {}, columns
    of_parts = {
        n: header for n, header in columns.items() if "." in n and not n.startswith("driver.") and n != "chassis.speed"
    }
    return {name: header for name, header in columns.items() if name not in of_parts}, of_parts
