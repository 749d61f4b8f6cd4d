"""What each maneuver measures. A metric that a run did not reach is None."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from math import pi
from typing import Any

import numpy as np

from driveline_fmu.components.vehicle.orders import STANDING
from driveline_fmu.io.results import Results
from driveline_fmu.system.model import Model
from driveline_fmu.vehicle.analyses import ANALYSES
from driveline_fmu.vehicle.drive import roles_of
from driveline_fmu.vehicle.maneuver import Maneuver
from driveline_fmu.vehicle.oscillation import dominant_mode
from driveline_fmu.vehicle.roles import WHEELS

QUARTER_MILE = 402.336  # m
SIXTY_MPH = 26.8224  # m/s
JERK_WINDOW = 0.01  # s over which jerk is averaged, as an accelerometer's filter would
SHUFFLE_WINDOW, SHUFFLE_BAND = 0.9, (1.0, 25.0)  # s and Hz
FAST_IN_REVERSE = 40 / 3.6  # m/s
LEAST_ROLLBACK = 1e-3  # m; less is the give in the tyres
# A car's clutch warms by about 100 K from the larger of these, which are in J and J/kg of the car, within that time.
MOST_CLUTCH_HEAT, MOST_CLUTCH_HEAT_PER_MASS, CLUTCH_COOLING_TIME = 2e5, 150.0, 60.0
FEWEST_CYCLES = 3  # from which a shuffle is measured, if the run ends within the window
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


class _Run:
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
        return self.of_each(name, [self.roles.name(name)])[0]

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


def _acceleration(run: _Run) -> Iterator[Measure]:
    timed = [
        Measure("time_0_100", "0-100 km/h", run.when("chassis.speed", 100 / 3.6), "s"),
        Measure("time_0_60_mph", "0-60 mph", run.when("chassis.speed", SIXTY_MPH), "s"),
        Measure("quarter_mile_time", "Quarter mile", run.when("chassis.distance", QUARTER_MILE), "s"),
        Measure(
            "quarter_mile_speed",
            "Speed at the quarter mile",
            run.when("chassis.distance", QUARTER_MILE, "chassis.speed"),
            "m/s",
        ),
    ]
    yield from (replace(found, value=None) for found in timed) if run.starts_rolling else timed
    yield from _shifts(run)
    facts = run.model.facts
    for gear in range(1, int(facts["gears"]) + 1):
        yield Measure(
            f"effective_mass_gear_{gear}", f"Effective mass, gear {gear}", facts[f"effective_mass[{gear}]"], "kg"
        )


def _shifts(run: _Run) -> Iterator[Measure]:
    if run.roles.name("gearbox.flare") in run.results:
        yield Measure(
            "peak_flare", "Greatest flare in a shift", run.extremes("gearbox.flare")[1], "rad/s", ("rpm", 30 / pi)
        )


def _top_speed(run: _Run) -> Iterator[Measure]:
    at_the_end = run.time >= 0.98 * run.time[-1]  # the car may have started faster than it can go
    yield Measure("top_speed", "Top speed", float(run["chassis.speed"][at_the_end].max()), "m/s")
    yield Measure(
        "top_engine_speed",
        "Engine speed there" if "engine" in run.roles else "Motor speed there",
        run["power_source.speed"][-1],
        "rad/s",
        ("rpm", 30 / pi),
    )


def _tip_in(run: _Run) -> Iterator[Measure]:
    time, acceleration = run.time[run.event :], run.since_event("chassis.acceleration")
    torque = sum((run.since_event(f"chassis.{flange}.shaft.torque") for flange in run.roles.driven), 0 * time)
    hits = np.flatnonzero(np.diff(run.total("final_drive.impact.count")) > 0) + 1
    # The vibration is linear once the teeth have met for the last time and the pedal has stopped.
    settled = max(run.maneuver.event_time + run.maneuver.event_ramp + 0.03, time[hits[-1]] + 0.01 if len(hits) else 0)
    window = (time >= settled) & (time < settled + SHUFFLE_WINDOW) & (time < run.time[-1]) & ~np.isnan(torque)
    frequency, damping = dominant_mode(time[window], torque[window], *SHUFFLE_BAND) or (None, None)
    if frequency and run.time[-1] - settled < min(SHUFFLE_WINDOW, FEWEST_CYCLES / frequency):
        frequency = damping = None
    yield Measure("shuffle_frequency", "Shuffle frequency", frequency, "Hz")
    yield Measure("shuffle_damping", "Shuffle damping ratio", damping, "1")
    jerk = (
        np.abs(acceleration - np.interp(time - JERK_WINDOW, time, acceleration)).max() / JERK_WINDOW
        if len(time)
        else None
    )
    yield Measure("peak_jerk", "Peak jerk", jerk, "m/s3")
    yield Measure(
        "peak_axle_torque", "Peak torque in all half-shafts", np.abs(torque).max() if len(time) else None, "N.m"
    )
    speed, flight = max(_crossings(run) if len(hits) else (), default=(None, None))
    yield Measure("lash_crossing_time", "Lash crossing time", flight, "s", ("ms", 1e3))
    yield Measure("impact_speed", "Impact speed, at the pinion", speed, "rad/s")


def _crossings(run: _Run) -> Iterator[tuple[float, float]]:
    """The speed and the flight time of each mesh's first impact on its far flank."""
    names = ("penetration", "impact.count", "impact.speed", "impact.flight_time")
    meshes = zip(*(run.of_each(f"final_drive.{name}")[:, run.event :] for name in names), strict=False)
    for penetration, count, speed, flight in meshes:
        # The teeth may touch the flank that they left once more before they cross.
        crossed = (np.diff(count, prepend=count[0]) > 0) & (np.sign(penetration) != np.sign(penetration[0]))
        if crossed.any():
            yield speed[crossed][0], flight[crossed][0]


def _rattle(run: _Run) -> Iterator[Measure]:
    time = run.time[run.event :]
    count, squares = (
        np.ptp(run.total(f"final_drive.impact.{n}")) if len(time) > 1 else 0 for n in ("count", "squared_speeds")
    )
    yield Measure("impacts_per_second", "Impacts per second", count / np.ptp(time) if len(time) > 1 else None, "1/s")
    yield Measure(
        "rms_impact_speed", "RMS impact speed, at the pinion", np.sqrt(squares / count) if count else None, "rad/s"
    )


def _locking(run: _Run) -> Iterator[Measure]:
    slips = [run.peak(f"chassis.wheel.{WHEELS[flange]}.slip") for flange in run.roles.driven]
    yield Measure("peak_wheel_slip", "Peak wheel slip", max((s for s in slips if s is not None), default=None), "1")
    yield Measure("mean_yaw_moment", "Mean yaw moment from traction", run.mean("chassis.traction_yaw_moment"), "N.m")
    yield Measure("mean_locking_torque", "Mean locking torque", run.mean("differential.bias_torque"), "N.m")
    yield from _centre(run)


def _centre(run: _Run) -> Iterator[Measure]:
    if "centre_differential" in run.roles:
        sides = np.abs([run.since_event(f"centre_differential.{side}.drive_torque") for side in ("left", "right")])
        loaded = (sides.min(axis=0) > 0.01 * sides.max(initial=0)) & (sides.max(axis=0) > 0.2 * sides.max(initial=0))
        ratio = (sides.max(axis=0)[loaded] / sides.min(axis=0)[loaded]).max() if loaded.any() else None
        yield Measure("peak_torque_ratio", "Peak torque ratio between the axles", ratio, "1", (": 1", 1.0))


def _traction(run: _Run) -> Iterator[Measure]:
    peak = run.extremes("chassis.acceleration", run.event)[1] if run.event < len(run.time) else None
    yield Measure("peak_acceleration", "Peak acceleration", peak, "m/s2")
    yield from _centre(run)


def _cornering(run: _Run) -> Iterator[Measure]:
    yield Measure("peak_yaw_rate", "Peak yaw rate", run.peak("chassis.yaw_rate"), "rad/s", ("deg/s", 180 / pi))
    yield Measure("peak_body_slip_angle", "Peak body slip angle", run.peak("chassis.body_slip_angle"), "rad")
    yield Measure(
        "mean_lateral_acceleration", "Mean lateral acceleration", run.mean("chassis.lateral_acceleration"), "m/s2"
    )
    # The path's curvature against the steering's own; above 1 the car oversteers.
    kinematic = (
        run["chassis.speed"][-1]
        * np.tan(run["driver.steering"][-1])
        / run.model.stated[run.roles.name("chassis.wheelbase")]
    )
    yield Measure(
        "yaw_gain",
        "Final yaw rate over that of rolling wheels",
        run["chassis.yaw_rate"][-1] / kinematic if kinematic else None,
        "1",
    )
    yield from _locking(run)


def _hill_start(run: _Run) -> Iterator[Measure]:
    rollback = run["chassis.distance"][0] - run.extremes("chassis.distance")[0]
    yield Measure("rollback", "Rollback", 0.0 if rollback < LEAST_ROLLBACK else rollback, "m")
    yield Measure("time_to_10", "Time at 10 km/h", run.when("chassis.speed", 10 / 3.6), "s")
    if "converter" in run.roles:
        yield Measure("converter_heat", "Heat in the torque converter", run.change("converter.energy.dissipated"), "J")
    elif "engine" in run.roles:
        yield Measure("clutch_heat", "Heat in the clutch", run.change("engine.clutch_heat"), "J")


def _trace(run: _Run) -> Iterator[Measure]:
    yield Measure("distance", "Distance", run.change("chassis.distance"), "m")
    yield Measure("max_speed", "Highest speed", float(np.abs(run.extremes("chassis.speed")).max()), "m/s")
    if "motor" in run.roles:
        energy, in_watt_hours = run.of_each("motor.electrical_energy").sum(axis=0), ("Wh", 1 / 3600)
        yield Measure("electrical_energy", "Electrical energy, net", energy[-1] - energy[0], "J", in_watt_hours)
        yield Measure("regenerated_energy", "Regenerated", np.maximum(-np.diff(energy), 0).sum(), "J", in_watt_hours)
    yield from _shifts(run)
    if run.maneuver.first("follows_speed"):
        error = run["chassis.speed"] - run["driver.target_speed"]
        yield Measure("speed_error_rms", "RMS speed error", float(np.sqrt(np.mean(error**2))), "m/s")
        yield Measure("speed_error_max", "Largest speed error", float(np.abs(error).max()), "m/s")


_METRICS: dict[str, Callable[[_Run], Iterator[Measure]]] = {
    measuring.__name__.lstrip("_"): measuring
    for measuring in (_acceleration, _top_speed, _tip_in, _rattle, _locking, _traction, _hill_start, _cornering, _trace)
}


def measure(results: Results, model: Model, maneuver: Maneuver) -> tuple[list[Measure], list[str]]:
    """The maneuver's metrics, and warnings about them."""
    run = _Run(results, model, maneuver)
    measures = [
        *_METRICS[ANALYSES[maneuver.analysis].metrics](run),
        Measure("final_speed", "Final speed", results[run.roles.name("chassis.speed")][-1], "m/s"),
    ]
    if not run.is_reached:
        return [replace(m, value=None) for m in measures[:-1]] + measures[-1:], [
            "The run ends before the window of its metrics begins."
        ]
    measures = [replace(m, value=None) if m.value is not None and np.isnan(m.value) else m for m in measures]
    warnings = list(_doubts(run, {found.key: found.value for found in measures}))
    if roles := dict.fromkeys(filter(None, map(run.roles.lacks, run.lacking))):
        warnings.append(f"Some metrics are left out, as the vehicle has no {' or '.join(map(_spoken, roles))}.")
    if names := ", ".join(name for name in run.lacking if not run.roles.lacks(name)):
        cause = "no variable of a supplier's FMU is mapped to" if model.system.suppliers else "no part gives"
        warnings.append(f"Some metrics are left out, as {cause} {names}.")
    return measures, warnings


def _spoken(role: str) -> str:
    return {"final_drive": "GearMesh", "power_source": "Engine or Motor"}.get(role, role)


def _doubts(run: _Run, found: dict[str, float | None]) -> Iterator[str]:
    if "top_speed" in found and abs(gain := run["chassis.acceleration"][-1]) > 0.02:
        change, truth = ("gains", "higher") if gain > 0 else ("loses", "lower")
        yield f"The car still {change} {abs(gain):.2g} m/s2, so its top speed is {truth}. Give a later --stop-time."
    if "time_0_100" in found and run.starts_rolling:
        yield "The car does not start from rest, so it gets no 0-100 km/h or quarter-mile figures."
    if (backward := -run["chassis.speed"].min()) > FAST_IN_REVERSE:
        yield f"The car runs backward at up to {3.6 * backward:.0f} km/h. Check the gear and the speed's sign."
    if found.get("shuffle_frequency", 0) is None and all(map(run.roles.lacks, run.lacking)):
        yield (
            f"No shuffle from {SHUFFLE_BAND[0]:g} to {SHUFFLE_BAND[1]:g} Hz stands out. It takes {FEWEST_CYCLES} "
            "cycles after the pedal has stopped and the teeth have met: try a later --stop-time."
        )
    if "peak_jerk" in found and (apart := np.diff(run.time).max(initial=0)) > JERK_WINDOW / 2:
        yield f"Samples {apart:g} s apart miss a tip-in's peaks. Shorten the step or the run."
    if (error := found.get("speed_error_max") or 0) > 1.5:
        yield f"The car could not keep to the speed trace: it was up to {3.6 * error:.1f} km/h off."
    yield from _hot_clutch(run)
    if (found.get("peak_body_slip_angle") or 0) > 0.35:
        yield "The car spun: its body slip angle passed 20 deg."


def _hot_clutch(run: _Run) -> Iterator[str]:
    """Over the whole run, whatever the window."""
    if "engine" in run.roles and (name := run.roles.name("engine.clutch_heat")) in run.results:
        time, heat = run.results["time"], run.results[name]
        most = (heat - np.interp(time - CLUTCH_COOLING_TIME, time, heat)).max()
        if most > max(MOST_CLUTCH_HEAT, MOST_CLUTCH_HEAT_PER_MASS * run.model.stated[run.roles.name("chassis.mass")]):
            yield (
                f"The engine's clutch takes {most / 1e3:.0f} kJ within a minute, which would burn a real one. Check the"
                " gear and clutch_torque. For an electric car, use a Motor, as leaf does."
            )
