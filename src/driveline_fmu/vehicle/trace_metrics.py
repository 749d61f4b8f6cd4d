"""What a drive along a trace measures: how well the car kept to it, and what that took."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from driveline_fmu.io.results import Floats
from driveline_fmu.symbolic.ops import TINY
from driveline_fmu.vehicle.consumption import Consumption
from driveline_fmu.vehicle.measured import Driven, Measure, shifts
from driveline_fmu.vehicle.supply import uncounted_motors

LEAST_DISTANCE = 10.0  # m, over which a consumption is worked out
LEAST_TRIP = 5e3  # m; a shorter run is hardly made for its consumption
MOST_CORRECTION = 0.25  # of a hybrid's fuel at equal charge, up to which that is right to about 5 %
MPG = 3.785411784e-3 / 1609.344  # per m/m3, in US gallons
_WH, _WH_PER_KM, _LITRES_PER_100_KM = ("Wh", 1 / 3600), ("Wh/km", 1 / 3.6), ("l/100 km", 1e8)


def trace_metrics(run: Driven) -> Iterator[Measure]:
    distance = run.change("chassis.distance")
    yield Measure("distance", "Distance", distance, "m", ("km", 1e-3) if abs(distance) >= 1e4 else None)
    yield Measure("max_speed", "Highest speed", float(np.abs(run.extremes("chassis.speed")).max()), "m/s")
    yield from _consumption(run)
    if "motor" in run.roles:
        energy = run.of_each("motor.electrical_energy").sum(axis=0)
        yield Measure(
            "electrical_energy",
            "Drawn by the motors, net" if "engine" in run.roles else "Electrical energy, net",
            energy[-1] - energy[0],
            "J",
            _WH,
        )
        yield Measure("regenerated_energy", "Regenerated", _regenerated(run, np.maximum(-np.diff(energy), 0)), "J", _WH)
    yield from shifts(run)
    if run.maneuver.first("follows_speed"):
        error = run["chassis.speed"] - run["driver.target_speed"]
        # Results of earlier releases, and a supplier's driver, have only the samples.
        closely = run.extremes("driver.speed_error") if run.roles.name("driver.speed_error") in run.results else error
        yield Measure("speed_error_rms", "RMS speed error", float(np.sqrt(np.mean(error**2))), "m/s")
        yield Measure("speed_error_max", "Largest speed error", float(np.abs(closely).max()), "m/s")


def _regenerated(run: Driven, generated: Floats) -> float:
    """Of what the motors have `generated` between the samples, the share that no engine has driven."""
    if "engine" not in run.roles:
        return float(generated.sum())

    def steps(name: str) -> Any:
        return np.diff(run.of_each(name).sum(axis=0))

    absorbed = generated + steps("motor.energy.dissipated")
    by_engines = steps("engine.energy.supplied") - steps("engine.energy.dissipated") - steps("engine.energy.stored")
    return float((generated * (1 - np.clip(by_engines / np.maximum(absorbed, TINY), 0, 1))).sum())


def _consumption(run: Driven) -> Iterator[Measure]:
    used, roles = Consumption(run.model, run.roles, run.own_change), run.roles
    distance = float(np.abs(np.diff(run["chassis.distance"])).sum())
    if distance < LEAST_DISTANCE or uncounted_motors(run.model.system, roles) or _rolls_away(run):
        distance = np.nan
    if "battery" in roles:
        drawn = used.total("battery", "terminal_energy") / distance
        yield Measure("battery_energy_per_distance", "Battery energy", drawn, "J/m", _WH_PER_KM)
        if "engine" not in roles:
            yield Measure("range", "Range", used.range(distance), "m", ("km", 1e-3))
        yield Measure("charge_change", "Change in charge", run.change("battery.charge"), "1")
    if "engine" in roles:
        fuel, mark = used.corrected_fuel_volume / distance, " (assumed)" * used.fuel_is_assumed
        if fuel < 0:  # the battery has gained more, as down a hill, than all the fuel could have given it
            fuel = np.nan
        label = "Fuel, at equal charge" if "battery" in roles else "Fuel"
        yield Measure("fuel_per_distance", label + mark, fuel, "m3/m", _LITRES_PER_100_KM)
        yield Measure("fuel_economy", f"Fuel economy{mark}", 1 / fuel if fuel > 0 else None, "m/m3", ("mpg", MPG))
        yield Measure("fuel_used", f"Fuel burnt{mark}", used.fuel_volume, "m3", ("l", 1e3))


def charge_doubts(run: Driven) -> Iterator[str]:
    used = Consumption(run.model, run.roles, run.own_change)
    is_a_trip = abs(run.change("chassis.distance")) >= LEAST_TRIP
    if is_a_trip and abs(used.corrected_fuel_volume - used.fuel_volume) > MOST_CORRECTION * used.corrected_fuel_volume:
        yield (
            f"The charge changed by {100 * run.change('battery.charge'):.3g} points, so much of the fuel at equal"
            " charge is reckoned and not burnt. For a true figure, start at the charge that the controller holds."
        )


def _rolls_away(run: Driven) -> bool:
    """Against the way that the trace asks for, which would count as distance for no energy."""
    if not run.maneuver.first("follows_speed"):
        return False
    against = run["chassis.speed"] * np.sign(run["driver.target_speed"])
    return bool(np.trapezoid(np.minimum(against, 0), run.time) < -LEAST_DISTANCE)
