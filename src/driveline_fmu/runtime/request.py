"""What the user asks to run."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from driveline_fmu.compiler.program import TOLERANCES
from driveline_fmu.errors import InputError
from driveline_fmu.files import DEFAULT_VEHICLE
from driveline_fmu.runtime.controller import Controller
from driveline_fmu.runtime.setup import USUAL_DURATION, Setup, assemble
from driveline_fmu.system.builder import SystemBuilder, SystemSource
from driveline_fmu.system.inputs import last_time
from driveline_fmu.system.system import load_system
from driveline_fmu.units import to_si
from driveline_fmu.vehicle.maneuver import DEFAULT_MANEUVER, Maneuver, load_maneuver
from driveline_fmu.vehicle.roles import is_vehicle

ARCHIVES = (".ssp", ".ssd", ".fmu")
_SPOILING = 4  # times a maneuver's own step


@dataclass(frozen=True)
class Request:
    """Values may carry units, as in "60 deg"."""

    source: SystemSource = DEFAULT_VEHICLE
    maneuver: str | Path | Maneuver | None = None
    overrides: Mapping[str, Any] = field(default_factory=dict)
    step: float | str | None = None
    stop_time: float | str | None = None
    interval: float | str | None = None
    native: bool = False
    columns: Mapping[str, str] = field(default_factory=dict)  # the headers of a trace or of `input`, by our names
    tolerance: float | str | None = None
    input: str | Path | None = None  # a table that feeds free inputs
    controller: Controller | None = None

    @property
    def is_archive(self) -> bool:
        return self.path.suffix.lower() in ARCHIVES

    @property
    def path(self) -> Path:
        return Path(self.source.name if isinstance(self.source, SystemBuilder) else self.source)

    def times(self) -> dict[str, float]:
        """Those of step, stop time and interval that were given, in seconds."""
        times = {}
        for key in ("step", "stop_time", "interval"):
            if (raw := getattr(self, key)) is not None:
                times[key] = to_si(raw, "s", f"The {key.replace('_', ' ')}")
                if times[key] <= 0 and not (key == "stop_time" and self.is_archive):
                    raise InputError(f"The {key.replace('_', ' ')} is {times[key]:g} s: it must be above 0.")
        return times

    def chosen_maneuver(self) -> Maneuver:
        chosen = self.maneuver or DEFAULT_MANEUVER
        if isinstance(chosen, Maneuver):
            return chosen
        return load_maneuver(chosen, self._split_columns()[0], self.times().get("stop_time", math.inf))

    def _split_columns(self) -> tuple[Mapping[str, str], Mapping[str, str]]:
        """Those for the maneuver, and those for the table of inputs."""
        if self.input is None:
            return self.columns, {}
        if not isinstance(self.maneuver, str | Path) or Path(self.maneuver).suffix.lower() in ("", ".toml"):
            return {}, self.columns
        of_parts = {
            name: header
            for name, header in self.columns.items()
            if "." in name and not name.startswith("driver.") and name != "chassis.speed"
        }
        return {name: header for name, header in self.columns.items() if name not in of_parts}, of_parts

    def chosen_tolerance(self) -> float | None:
        if self.tolerance is None:
            return None
        tolerance = to_si(self.tolerance, "1", "The tolerance")
        if not TOLERANCES[0] <= tolerance <= TOLERANCES[1]:
            raise InputError(f"The tolerance is {tolerance:g}: it must be from {TOLERANCES[0]:g} to {TOLERANCES[1]:g}.")
        return tolerance

    def setup(self) -> Setup:
        return self.unpaced_setup().paced(step_is_fixed=self.step is not None)

    def unpaced_setup(self) -> Setup:
        """With a step that suppliers' FMUs may not bear."""
        system, overrides = load_system(self.source).shaped_by(self.overrides).split(self.overrides)
        times = self.times()
        if self.input is not None:
            system = system.fed(Path(self.input), self._split_columns()[1])
        if self.controller:
            system = system.controlled(self.controller.sets)
        if not is_vehicle(system.layout.declared) and self.maneuver is None:
            if self.columns and self.input is None:
                raise InputError("--map names the columns of a table. Give that with --input.")
            stated, end = system.times.get("stop_time", math.inf), last_time(system.inputs)
            if self.input is not None and "stop_time" not in times and stated < end:
                overrides.warnings.append(
                    f"{system.name} stops at {stated:g} s, before the table ends. Give --stop-time."
                )
            if "stop_time" not in {**system.times, **times} and not system.inputs:
                overrides.warnings.append(f"{system.name} states no stop time, so it runs to {USUAL_DURATION:g} s.")
            return assemble(replace(system, times={**system.times, **times}), None, overrides)
        maneuver = self.chosen_maneuver()
        times = {**system.times, **times}
        if not self.native and times.get("step", 0) >= _SPOILING * maneuver.step:
            overrides.warnings.append(
                f"The step of {times['step']:g} s is too long for the shafts in {maneuver.name}, and will spoil"
                f" the result. Give --step {maneuver.step:g}, or no step at all, or use --native."
            )
        # Metrics need the maneuver's own interval, so a longer one only thins the rows that are handed out.
        times["interval"] = min(times.get("interval", math.inf), maneuver.interval)
        if self.native and "step" in times and not system.suppliers:  # a longer step is the host's
            times["step"] = min(times["step"], maneuver.step)
        return assemble(system, replace(maneuver, **times), overrides)  # type: ignore[arg-type]
