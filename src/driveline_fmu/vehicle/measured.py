"""A metric, and a run as the metrics see it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import pi
from typing import Any

import numpy as np

from driveline_fmu.components.vehicle.orders import STANDING
from driveline_fmu.io.results import Results
from driveline_fmu.system.model import Model
from driveline_fmu.vehicle.drive import roles_of
from driveline_fmu.vehicle.maneuver import Maneuver

# For a metric's SI unit, the unit that it is shown in and the factor to that.
SHOWN = {"m/s": ("km/h", 3.6), "rad": ("deg", 180 / pi), "1": ("%", 100.0), "J": ("kJ", 1e-3)}
SHOWN |= {"N.m": ("N·m", 1.0), "m/s2": ("m/s²", 1.0), "m/s3": ("m/s³", 1.0)}


@dataclass(frozen=True)
class Measure:
    key: str  # in summary.json
    label: str
    value: float | None
    unit: str  # SI
    shown_as: tuple[str, float] | None = None

    @property
    def display(self) -> tuple[str, float]:
        return self.shown_as or SHOWN.get(self.unit, (self.unit, 1.0))


class Driven:
    """Its signals are asked for by role, as in `final_drive.penetration`, whatever the part is called.

    Where the maneuver chooses a window, they hold just that.
    """

    def __init__(self, results: Results, model: Model, maneuver: Maneuver) -> None:
        self.results, self.model, self.maneuver, self.roles = results, model, maneuver, roles_of(model)
        begins, ends = maneuver.window or (0.0, np.inf)
        first, last = (int(np.searchsorted(results["time"], time)) for time in (begins - 1e-9, ends + 1e-9))
        self.is_reached = first < last
        self.window = slice(first, last) if self.is_reached else slice(-1, None)
        self.time = results["time"][self.window]
        self.event = int(np.searchsorted(self.time, maneuver.event_time - 1e-9))
        self.lacking: dict[str, None] = {}
        self.starts_rolling = abs(self["chassis.speed"][0]) > STANDING

    def __getitem__(self, name: str) -> Any:
        """All NaN for a signal that no part gives, so that only the metrics made of it are lost."""
        own = self.roles.name(name)
        is_there = own in self.results and not self.roles.lacks(name)
        return self.results[own][self.window] if is_there else self.of_each(name, [own])[0]

    def of_each(self, name: str, own: Sequence[str] = ()) -> Any:
        """A row for each part that could have the role, such as each of two motors."""
        own = own or list(self.roles.names(name).values())
        missing = [name] if self.roles.lacks(name) else [each for each in own if each not in self.results]
        self.lacking |= dict.fromkeys(missing)
        return (
            np.full((1, len(self.time)), np.nan) if missing else np.array([self.results[n][self.window] for n in own])
        )

    def change(self, name: str) -> float:
        return float(self[name][-1] - self[name][0])

    def own_change(self, name: str) -> float:
        """Of a signal under its part's name. It is NaN, with no word of that, if there is none."""
        return float(np.diff(self.results[name][self.window][[0, -1]])[0]) if name in self.results else np.nan

    def since_event(self, name: str) -> Any:
        return self[name][self.event :]

    def peak(self, name: str) -> float | None:
        return float(np.abs(self.extremes(name, self.event)).max()) if self.event < len(self.time) else None

    def extremes(self, name: str, first: int = 0) -> Any:
        """The least and the greatest value from the sample `first` on, also between the samples."""
        values, own = self[name][first:], self.roles.name(name)
        low, high = (
            (each[self.window][first + 1 :] for each in self.results.bounds(own))
            if own in self.results
            else (values, values)
        )
        return np.array([np.min(low, initial=values[0]), np.max(high, initial=values[0])])

    def total(self, name: str) -> Any:
        """Since the event, of all the parts that could have the role."""
        return self.of_each(name).sum(axis=0)[self.event :]

    def mean(self, name: str) -> float | None:
        time = self.time[self.event :]
        return float(np.trapezoid(self.total(name), time) / np.ptp(time)) if len(time) > 1 else None

    def when(self, name: str, level: float, read: str = "time") -> float | None:
        """The value of `read` where `name` first rises through `level`."""
        signal = self[name]
        index = int(np.argmax(signal >= level))
        span = slice(index - 1, index + 1)
        return float(np.interp(level, signal[span], self[read][span])) if index else None


def shifts(run: Driven) -> Iterator[Measure]:
    if run.roles.name("gearbox.flare") in run.results:
        yield Measure(
            "peak_flare", "Greatest flare in a shift", run.extremes("gearbox.flare")[1], "rad/s", ("rpm", 30 / pi)
        )
