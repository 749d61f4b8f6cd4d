"""What each maneuver measures. A metric that a run did not reach is None."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from math import pi

import numpy as np

from driveline_fmu.compiler.transcript import transcript_of
from driveline_fmu.components.electric.battery import FADE
from driveline_fmu.io.results import Floats, Results
from driveline_fmu.system.model import Model
from driveline_fmu.vehicle.analyses import ANALYSES
from driveline_fmu.vehicle.maneuver import Maneuver
from driveline_fmu.vehicle.measured import Driven, Measure, shifts
from driveline_fmu.vehicle.oscillation import dominant_mode
from driveline_fmu.vehicle.roles import WHEELS
from driveline_fmu.vehicle.trace_metrics import charge_doubts, trace_metrics

QUARTER_MILE = 402.336  # m
SIXTY_MPH = 26.8224  # m/s
JERK_WINDOW = 0.01  # s over which jerk is averaged, as an accelerometer's filter would
UNLOADED = 0.05  # of the peak torque
SHUFFLE_WINDOW, SHUFFLE_BAND = 0.9, (1.0, 25.0)  # s and Hz
FAST_IN_REVERSE = 40 / 3.6  # m/s
SLIDING = 3.0  # m/s sideways, which no parking reaches
LEAST_ROLLBACK = 1e-3  # m; less is the give in the tyres
# A car's clutch warms by about 100 K from the larger of these, which are in J and J/kg of the car, within that time.
MOST_CLUTCH_HEAT, MOST_CLUTCH_HEAT_PER_MASS, CLUTCH_COOLING_TIME = 2e5, 150.0, 60.0
FEWEST_CYCLES = 3  # from which a shuffle is measured, if the run ends within the window
SLOW_CYCLES = 2  # with fewer in the window, it is widened to hold as many of the slowest shuffle
STOPPED = 1e-6  # m/s; less is rounding


def _acceleration(run: Driven) -> Iterator[Measure]:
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
    yield from shifts(run)
    facts = run.model.facts
    for gear in range(1, int(facts["gears"]) + 1):
        yield Measure(
            f"effective_mass_gear_{gear}", f"Effective mass, gear {gear}", facts[f"effective_mass[{gear}]"], "kg"
        )


def _top_speed(run: Driven) -> Iterator[Measure]:
    at_the_end = run.time >= 0.98 * run.time[-1]  # the car may have started faster than it can go
    yield Measure("top_speed", "Top speed", float(run["chassis.speed"][at_the_end].max()), "m/s")
    yield Measure(
        "top_engine_speed",
        "Engine speed there" if run.roles.get("power_source") in run.roles.peers["engine"] else "Motor speed there",
        run["power_source.speed"][-1],
        "rad/s",
        ("rpm", 30 / pi),
    )


def _tip_in(run: Driven) -> Iterator[Measure]:
    time, acceleration = run.time[run.event :], run.since_event("chassis.acceleration")
    torque = sum((run.since_event(f"chassis.{flange}.shaft.torque") for flange in run.roles.driven), 0 * time)
    impacts = run.total("final_drive.impact.count")
    hits = ends_of_lash = np.flatnonzero(np.diff(impacts) > 0) + 1
    if np.isnan(impacts).any() and "final_drive" in run.roles:  # a supplier's counts none, but its lash has no torque
        ends_of_lash = np.flatnonzero(np.abs(torque) < UNLOADED * np.abs(torque).max())
    frequency, damping = _shuffle(run, torque, time[ends_of_lash]) or (None, None)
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


def _shuffle(run: Driven, torque: Floats, lash_times: Floats) -> tuple[float, float] | None:
    """The vibration is linear once the pedal has stopped and the teeth stay together."""
    time, settled = run.time[run.event :], run.maneuver.event_time + run.maneuver.event_ramp + 0.03
    for moment in lash_times:
        settled = max(settled, moment + 0.01) if moment < settled + SHUFFLE_WINDOW else settled
    calm = min([run.time[-1], *lash_times[lash_times > settled]]) - settled

    def within(length: float) -> tuple[float, float] | None:
        window = (time >= settled) & (time < settled + min(length, calm)) & ~np.isnan(torque)
        return dominant_mode(time[window], torque[window], *SHUFFLE_BAND)

    found = within(SHUFFLE_WINDOW)
    if found and found[0] * SHUFFLE_WINDOW >= SLOW_CYCLES:
        return found if calm >= min(SHUFFLE_WINDOW, FEWEST_CYCLES / found[0]) else None
    found = within(SLOW_CYCLES / SHUFFLE_BAND[0])
    return found if found and calm * found[0] >= SLOW_CYCLES else None


def _crossings(run: Driven) -> Iterator[tuple[float, float]]:
    """The speed and the flight time of each mesh's first impact on its far flank."""
    names = ("penetration", "impact.count", "impact.speed", "impact.flight_time")
    meshes = zip(*(run.of_each(f"final_drive.{name}")[:, run.event :] for name in names), strict=False)
    for penetration, count, speed, flight in meshes:
        # The teeth may touch the flank that they left once more before they cross.
        crossed = (np.diff(count, prepend=count[0]) > 0) & (np.sign(penetration) != np.sign(penetration[0]))
        if crossed.any():
            yield speed[crossed][0], flight[crossed][0]


def _rattle(run: Driven) -> Iterator[Measure]:
    time = run.time[run.event :]
    count, squares = (
        np.ptp(run.total(f"final_drive.impact.{n}")) if len(time) > 1 else 0 for n in ("count", "squared_speeds")
    )
    yield Measure("impacts_per_second", "Impacts per second", count / np.ptp(time) if len(time) > 1 else None, "1/s")
    yield Measure(
        "rms_impact_speed", "RMS impact speed, at the pinion", np.sqrt(squares / count) if count else None, "rad/s"
    )


def _locking(run: Driven) -> Iterator[Measure]:
    slips = [run.peak(f"chassis.wheel.{WHEELS[flange]}.slip") for flange in run.roles.driven]
    yield Measure("peak_wheel_slip", "Peak wheel slip", max((s for s in slips if s is not None), default=None), "1")
    yield Measure("mean_yaw_moment", "Mean yaw moment from traction", run.mean("chassis.traction_yaw_moment"), "N.m")
    yield Measure("mean_locking_torque", "Mean locking torque", run.mean("differential.bias_torque"), "N.m")
    yield from _centre(run)


def _centre(run: Driven) -> Iterator[Measure]:
    if "centre_differential" in run.roles:
        sides = np.abs([run.since_event(f"centre_differential.{side}.drive_torque") for side in ("left", "right")])
        loaded = (sides.min(axis=0) > 0.01 * sides.max(initial=0)) & (sides.max(axis=0) > 0.2 * sides.max(initial=0))
        ratio = (sides.max(axis=0)[loaded] / sides.min(axis=0)[loaded]).max() if loaded.any() else None
        yield Measure("peak_torque_ratio", "Peak torque ratio between the axles", ratio, "1", (": 1", 1.0))


def _traction(run: Driven) -> Iterator[Measure]:
    peak = run.extremes("chassis.acceleration", run.event)[1] if run.event < len(run.time) else None
    yield Measure("peak_acceleration", "Peak acceleration", peak, "m/s2")
    yield from _centre(run)


def _cornering(run: Driven) -> Iterator[Measure]:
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


def _hill_start(run: Driven) -> Iterator[Measure]:
    rollback = run["chassis.distance"][0] - run.extremes("chassis.distance")[0]
    yield Measure("rollback", "Rollback", 0.0 if rollback < LEAST_ROLLBACK else rollback, "m")
    yield Measure("time_to_10", "Time at 10 km/h", run.when("chassis.speed", 10 / 3.6), "s")
    if "converter" in run.roles:
        yield Measure("converter_heat", "Heat in the torque converter", run.change("converter.energy.dissipated"), "J")
    if "engine" in run.roles and ("converter" not in run.roles or "clutch" in run.roles):
        heat = run.of_each("clutch_heat", list(_clutch_heats(run).values())).sum(axis=0)
        yield Measure("clutch_heat", "Heat in the clutches", heat[-1] - heat[0], "J")


def _clutch_heats(run: Driven) -> dict[str, str]:
    """By part, the signal that holds the heat made in its clutch. A user's part counts if its friction drives."""
    layout, found = run.model.layout, {}
    for part, kind in layout.parts.items():
        is_own = transcript_of(kind) and not kind.role and f"closed:1:{part}" in run.model.facts
        if kind.role == "engine" and f"{part}.clutch_heat" in layout.variables:
            found[part] = f"{part}.clutch_heat"
        elif kind.role == "clutch" or is_own or part in run.roles.peers["clutch"]:
            found[part] = f"{part}.energy.dissipated"
    return found


_METRICS: dict[str, Callable[[Driven], Iterator[Measure]]] = {
    measuring.__name__.lstrip("_"): measuring
    for measuring in (_acceleration, _top_speed, _tip_in, _rattle, _locking, _traction, _hill_start, _cornering)
} | {"trace": trace_metrics}


def measure(results: Results, model: Model, maneuver: Maneuver) -> tuple[list[Measure], list[str]]:
    """The maneuver's metrics, and warnings about them."""
    run = Driven(results, model, maneuver)
    final_speed = results[run.roles.name("chassis.speed")][-1]
    measures = [
        *_METRICS[ANALYSES[maneuver.analysis].metrics](run),
        Measure("final_speed", "Final speed", 0.0 if abs(final_speed) < STOPPED else final_speed, "m/s"),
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


def _doubts(run: Driven, found: dict[str, float | None]) -> Iterator[str]:
    if "top_speed" in found and abs(gain := run["chassis.acceleration"][-1]) > 0.02:
        change, truth = ("gains", "higher") if gain > 0 else ("loses", "lower")
        yield f"The car still {change} {abs(gain):.2g} m/s2, so its top speed is {truth}. Give a later --stop-time."
    if "time_0_100" in found and run.starts_rolling:
        yield "The car does not start from rest, so it gets no 0-100 km/h or quarter-mile figures."
    elif found.get("time_0_100", 0) is None and run.time[-1] >= run.maneuver.stop_time and not run.maneuver.window:
        yield f"The car has not reached 100 km/h by {run.time[-1]:g} s. If it can, give a later --stop-time."
    if found.get("fuel_per_distance") and run.roles.peers["battery"]:
        yield from charge_doubts(run)
    yield from _mishaps(run, found)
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


def _mishaps(run: Driven, found: dict[str, float | None]) -> Iterator[str]:
    """A car that runs backward has the likeliest cause named."""
    speed, causes = run["chassis.speed"], list(_empty_batteries(run))
    sideways = run.results[name][run.window] if (name := run.roles.name("chassis.lateral_speed")) in run.results else 0
    if (found.get("peak_body_slip_angle") or 0) > 0.35:
        causes.append("The car spun: its body slip angle passed 20 deg.")
    elif (np.abs(sideways) > np.maximum(np.abs(speed), SLIDING)).any():
        causes.append("The car spun. Its speed and its distance count only the travel along its nose.")
    yield from causes
    if not causes and (backward := -speed.min()) > FAST_IN_REVERSE:
        yield f"The car runs backward at up to {3.6 * backward:.0f} km/h. Check the gear and the speed's sign."


def _empty_batteries(run: Driven) -> Iterator[str]:
    """Of a car that has nothing else to go on."""
    for part in () if "engine" in run.roles else run.roles.peers["battery"]:
        if f"{part}.charge" in run.results and f"{part}.min_charge" in run.model.layout.settable:
            is_empty = run.results[f"{part}.charge"][run.window] < run.model.stated[f"{part}.min_charge"] + FADE / 2
            for at in np.flatnonzero(is_empty)[:1]:
                distance = run["chassis.distance"][at]
                yield f"{part} runs empty at {run.time[at]:.4g} s, after {distance / 1e3:.3g} km."


def _hot_clutch(run: Driven) -> Iterator[str]:
    """Over the whole run, whatever the window."""
    most_allowed = max(MOST_CLUTCH_HEAT, MOST_CLUTCH_HEAT_PER_MASS * run.model.stated[run.roles.name("chassis.mass")])
    for part, name in ((part, name) for part, name in _clutch_heats(run).items() if name in run.results):
        time, heat = run.results["time"], run.results[name]
        if (most := (heat - np.interp(time - CLUTCH_COOLING_TIME, time, heat)).max()) > most_allowed:
            is_engines = part in run.roles.peers["engine"]
            advice = "clutch_torque. For an electric car, use a Motor, as leaf does" if is_engines else "its torque"
            yield (
                f"{f'The clutch of {part}' if is_engines else part} takes {most / 1e3:.0f} kJ within a minute, which"
                f" would burn a real one. Check the gear and {advice}."
            )
