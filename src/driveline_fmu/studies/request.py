"""What the user asks to run."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from driveline_fmu.assembly.car import Car, assemble
from driveline_fmu.assembly.maneuver import DEFAULT_MANEUVER, Maneuver, load_maneuver
from driveline_fmu.assembly.vehicle import load_vehicle
from driveline_fmu.errors import InputError
from driveline_fmu.files import DEFAULT_VEHICLE
from driveline_fmu.units import to_si

ARCHIVES = (".ssp", ".ssd", ".fmu")


@dataclass(frozen=True)
class Request:
    """Values may carry units, as in "60 deg"."""

    source: str | Path = DEFAULT_VEHICLE
    maneuver: str | Path | Maneuver | None = None
    overrides: Mapping[str, Any] = field(default_factory=dict)
    step: float | str | None = None
    stop_time: float | str | None = None
    interval: float | str | None = None
    native: bool = False
    columns: Mapping[str, str] = field(default_factory=dict)  # the headers of a trace, by our names

    @property
    def is_archive(self) -> bool:
        return Path(self.source).suffix.lower() in ARCHIVES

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
        return load_maneuver(chosen, self.columns, self.times().get("stop_time", math.inf))

    def car(self) -> Car:
        vehicle, maneuver = load_vehicle(self.source), self.chosen_maneuver()
        times = self.times()
        vehicle, overrides = vehicle.split(self.overrides)
        # Metrics need the maneuver's own interval, so a longer one only thins the rows that are handed out.
        times["interval"] = min(times.get("interval", math.inf), maneuver.interval)
        if self.native and "step" in times and not vehicle.suppliers:  # a longer step is the host's
            times["step"] = min(times["step"], maneuver.step)
        car = assemble(vehicle, replace(maneuver, **times), overrides)  # type: ignore[arg-type]
        return car.paced(step_is_fixed="step" in times)
