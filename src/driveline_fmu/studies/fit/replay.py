"""The maneuver that replays a log's driver inputs, from the gear and speed that the log starts in."""

from dataclasses import replace

import numpy as np

from driveline_fmu.assembly.car import Car
from driveline_fmu.assembly.driveline import Driveline
from driveline_fmu.assembly.fused import LONGEST_STEP
from driveline_fmu.assembly.maneuver import Maneuver, Start, from_trace
from driveline_fmu.components.driver import STANDING
from driveline_fmu.studies.fit.measurement import Log
from driveline_fmu.studies.request import Request

START_SPEED = "chassis.initial_speed"

_FIRST_SECONDS = 0.1
_GEAR_TOLERANCE = 0.08  # of a ratio, for the tyres' slip and the noise


def replay(log: Log, request: Request, warnings: list[str]) -> tuple[Maneuver, bool]:
    """The maneuver, and whether its speed at the start is a reading of the log, with that reading's noise.

    A maneuver that the request names gives the road, the step, and as much of the start as the log does not.
    """
    car = request.car()
    named, train = car.maneuver if request.maneuver else None, car.driveline
    columns = {name: log.columns[name] for name in ("time", *log.controls, "grade") if name in log.columns}
    road, engine = _road_speed(log, train), _first(log, "engine.speed")
    if "gear" not in columns and (gear := _steady_gear(log, car, named, road, engine)):
        columns["gear"] = np.full(len(columns["time"]), float(gear))
        warnings.append(f"{log.path} has no gear column, so the car stays in gear {gear}.")
    elif "gear" not in columns:
        warnings.append(f"{log.path} has no gear column, so the driver picks the gears. Add one if that is wrong.")
    gear = int(columns["gear"][0]) if "gear" in columns else 0
    revved = engine is not None and engine > 1.2 * train["engine.idle_speed"]
    if road is None and engine and revved and gear and not log.columns.get("clutch", [0])[0]:
        road = engine / train.gearing(gear)

    maneuver = from_trace(log.path.stem, columns)
    start = replace(named.start, gear=gear or named.start.gear) if named else Start()
    rolling = road is not None and abs(road) > STANDING
    if road is not None:
        start = Start(speed=road if rolling else 0.0, revved=revved)
    elif not named and START_SPEED not in car.overrides:
        warnings.append(f"{log.path} has no speed, so the car starts at rest. If it rolled, --set {START_SPEED}.")
    if named:
        warnings.append(f"The driver inputs in {log.path} drive the car, in place of those of {named.name}.")
        maneuver = replace(maneuver, settings=named.settings, analysis=named.analysis)
    maneuver = replace(maneuver, start=start, step=min(named.step, LONGEST_STEP) if named else LONGEST_STEP)
    return maneuver, rolling and START_SPEED not in car.overrides


def _first(log: Log, name: str) -> float | None:
    """A signal's value at the start, from a line through its first rows."""
    if name not in log.columns:
        return None
    time = log.columns["time"]
    early = time <= _FIRST_SECONDS
    if len(np.unique(time[early])) < 3:
        return float(log.columns[name][0])
    return float(np.polyfit(time[early], log.columns[name][early], 1)[1])


def _road_speed(log: Log, train: Driveline) -> float | None:
    front, rear = train["chassis.front.wheel_radius"], train["chassis.rear.wheel_radius"]
    radii = {"chassis.speed": 1.0}
    for side in ("left", "right"):
        radii |= {f"chassis.wheel.front_{side}.speed": front, f"chassis.wheel.rear_{side}.speed": rear}
        radii |= {f"chassis.{side}.speed": rear, f"differential.{side}.speed": rear}
    radii |= {"differential.carrier.speed": rear, "gearbox.b.speed": rear / train.final_ratio}
    return next((speed * radius for name, radius in radii.items() if (speed := _first(log, name)) is not None), None)


def _steady_gear(log: Log, car: Car, named: Maneuver | None, road: float | None, engine: float | None) -> int | None:
    """The gear that the user has set, or that the speeds of a rolling start or the named maneuver tell."""
    train = car.driveline
    if "gearbox.gear" in car.overrides:
        return int(train["gearbox.gear"])
    if engine is not None and road is not None and road > STANDING:
        gear = min(train.gears, key=lambda n: abs(train.gearing(n) * road - engine))
        ratios = np.array([engine / road])
        if "chassis.speed" in log.columns:  # then a change of gear later on shows too
            ratios = np.percentile(log.columns["engine.speed"] / log.columns["chassis.speed"].clip(STANDING), [10, 90])
        return gear if (np.abs(ratios / train.gearing(gear) - 1) < _GEAR_TOLERANCE).all() else None
    return int(train["gearbox.gear"]) if named and not named.first("picks_gear") else None
