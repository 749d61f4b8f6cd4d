"""The maneuver that replays a log's driver inputs, from the gear and speed that the log starts in."""

from dataclasses import replace

import numpy as np

from driveline_fmu.components.vehicle.orders import STANDING
from driveline_fmu.studies.fit.measurement import Log
from driveline_fmu.system.model import Model
from driveline_fmu.vehicle.drive import roles_of
from driveline_fmu.vehicle.maneuver import Maneuver, Start, from_trace

START_SPEED = "chassis.initial_speed"

LONGEST_STEP = 5e-4  # s; at twice this, the shafts' delay already lowers a car's shuffle frequency by some percent
_FIRST_SECONDS = 0.1
_GEAR_TOLERANCE = 0.08  # of a ratio, for the tyres' slip and the noise


def replay(log: Log, car: Model, named: Maneuver | None, warnings: list[str]) -> tuple[Maneuver, bool]:
    """The maneuver, and whether its speed at the start is a reading of the log, with that reading's noise.

    A maneuver that the user has `named` gives the road, the step, and as much of the start as the log does not.
    """
    name_of = roles_of(car).name
    columns = {name: log.columns[name] for name in ("time", *log.controls, "grade") if name in log.columns}
    road, engine = _road_speed(log, car), _first(log, name_of("engine.speed"))
    if "gear" not in columns and (gear := _steady_gear(log, car, named, road, engine)):
        columns["gear"] = np.full(len(columns["time"]), float(gear))
        warnings.append(f"{log.path} has no gear column, so the car stays in gear {gear}.")
    elif "gear" not in columns:
        warnings.append(f"{log.path} has no gear column, so the driver picks the gears. Add one if that is wrong.")
    gear = int(columns["gear"][0]) if "gear" in columns else 0
    revved = engine is not None and engine > 1.2 * car.stated[name_of("engine.idle_speed")]
    if road is None and engine and revved and gear and not log.columns.get("clutch", [0])[0]:
        road = engine / car.facts[f"gearing[{gear}]"]

    maneuver = from_trace(log.path.stem, columns)
    start = replace(named.start, gear=gear or named.start.gear) if named else Start()
    rolling = road is not None and abs(road) > STANDING
    if road is not None:
        start = Start(speed=road if rolling else 0.0, revved=revved)
    elif not named and name_of(START_SPEED) not in car.overrides:
        warnings.append(
            f"{log.path} has no speed, so the car starts at rest. If it rolled, --set {name_of(START_SPEED)}."
        )
    if named:
        warnings.append(f"The driver inputs in {log.path} drive the car, in place of those of {named.name}.")
        maneuver = replace(maneuver, settings=named.settings, set_table=named.set_table, analysis=named.analysis)
    maneuver = replace(maneuver, start=start, step=min(named.step, LONGEST_STEP) if named else LONGEST_STEP)
    return maneuver, rolling and name_of(START_SPEED) not in car.overrides


def _first(log: Log, name: str) -> float | None:
    """A signal's value at the start, from a line through its first rows."""
    if name not in log.columns:
        return None
    time = log.columns["time"]
    early = time <= _FIRST_SECONDS
    if len(np.unique(time[early])) < 3:
        return float(log.columns[name][0])
    return float(np.polyfit(time[early], log.columns[name][early], 1)[1])


def _road_speed(log: Log, car: Model) -> float | None:
    name_of = roles_of(car).name
    front, rear = (car.stated[name_of(f"chassis.{axle}.wheel_radius")] for axle in ("front", "rear"))
    radii = {"chassis.speed": 1.0}
    for side in ("left", "right"):
        radii |= {f"chassis.wheel.front_{side}.speed": front, f"chassis.wheel.rear_{side}.speed": rear}
        radii |= {f"chassis.{side}.speed": rear, f"differential.{side}.speed": rear}
    radii["differential.carrier.speed"] = rear
    if "gearbox" in roles_of(car) and car.facts["gearing[1]"]:
        radii["gearbox.b.speed"] = car.stated[name_of("gearbox.ratio[1]")] / car.facts["gearing[1]"]
    speeds = ((_first(log, name_of(name)), radius) for name, radius in radii.items())
    return next((speed * radius for speed, radius in speeds if speed is not None), None)


def _steady_gear(log: Log, car: Model, named: Maneuver | None, road: float | None, engine: float | None) -> int | None:
    """The gear that the user has set, or that the speeds of a rolling start or the named maneuver tell."""
    name_of = roles_of(car).name
    at_start = int(car.stated[name_of("driver.initial_gear")])
    if name_of("gearbox.gear") in car.overrides:
        return at_start
    if engine is not None and road is not None and road > STANDING:
        gearing = {gear: car.facts[f"gearing[{gear}]"] for gear in range(1, int(car.facts["gears"]) + 1)}
        gear, ratios = min(gearing, key=lambda n: abs(gearing[n] * road - engine)), np.array([engine / road])
        if (speeds := log.columns.get(name_of("chassis.speed"))) is not None:  # then a later change of gear shows too
            ratios = np.percentile(log.columns[name_of("engine.speed")] / speeds.clip(STANDING), [10, 90])
        return gear if (np.abs(ratios / gearing[gear] - 1) < _GEAR_TOLERANCE).all() else None
    return at_start if named and not named.first("picks_gear") else None
