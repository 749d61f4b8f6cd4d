"""How a maneuver starts a vehicle, as far as that is a matter of choice and not of equations."""

from collections.abc import Callable, Mapping

from driveline_fmu.components.vehicle.gear_changing import ShiftHabit
from driveline_fmu.components.vehicle.orders import COLUMNS
from driveline_fmu.symbolic.ops import TINY
from driveline_fmu.system.duty import Trial
from driveline_fmu.system.settings import Setting, Settings, refusal
from driveline_fmu.vehicle.analyses import ANALYSES
from driveline_fmu.vehicle.maneuver import FASTEST_GEAR, TOP_GEAR, Maneuver
from driveline_fmu.vehicle.roles import Roles
from driveline_fmu.vehicle.rules import REVS, REVVED, TOLERATED_MASS
from driveline_fmu.vehicle.train import refuse_faults

# Where vibration is not the subject, the shafts' delay matters once it adds this share of the car's mass to a part.
USUALLY_TOLERATED = 0.005
RATIO_TOLERANCE = 1e-3  # of a variator's start


def hidden_settings(maneuver: Maneuver) -> dict[str, float]:
    start, tolerated = maneuver.start, 0.0 if ANALYSES[maneuver.analysis].of_vibration else USUALLY_TOLERATED
    revs = 0.0 if start.revs is None else max(start.revs, TINY)  # which leaves a motor at rest
    return {REVS: revs, REVVED: float(start.revved), TOLERATED_MASS: tolerated}


def start_choices(
    roles: Roles, maneuver: Maneuver, given: Settings, facts: Mapping[str, float], trial: Trial
) -> Settings:
    """The gear, and the speed unless an engine speed sets it. What the user has `given` outranks the maneuver."""
    refuse_faults(roles, facts)
    start, top, chosen = maneuver.start, int(facts["gears"]), Settings()
    if "gearbox" in roles:  # without one, any forward gear is the only one
        _check_gears(roles, maneuver, given, top)
    speed_name, gear_name = roles.name("chassis.initial_speed"), roles.name("driver.initial_gear")
    speed = given[speed_name].value if speed_name in given else start.speed
    if speed_name not in given and (start.revs is None or "power_source" not in roles):
        chosen[speed_name] = Setting(speed, note="derived")

    named = given.get(roles.name("gearbox.gear")) or given.get(gear_name)
    gear = named.value if named else start.gear
    if gear is None and not (maneuver.first("picks_gear") or maneuver.first("keeps_gear")):
        gear = maneuver.first("gear")
    if gear == FASTEST_GEAR and "limit_speed" in facts:
        least_gearing = facts["limit_speed"] / facts["top_speed"]
        gear = next((n for n in range(1, top) if abs(facts[f"gearing[{n}]"]) <= least_gearing), top)
        is_free = speed_name not in given and roles.name("power_source.initial_speed") not in given
        if is_free and (start.revs or 0) * least_gearing > abs(facts[f"gearing[{gear}]"]):  # faster than it can go
            chosen[speed_name] = Setting(facts["top_speed"], note="derived")
    if gear is None:
        pulling = (n for n in range(1, top + 1) if speed * facts[f"gearing[{n}]"] > 0.8 * facts["cruise_shift_speed"])
        gear = max(pulling, default=1)

        def tried(values: Mapping[str, float]) -> Mapping[str, float]:
            return trial(Settings(chosen, _derived(values)))

        if "shift_controller" in roles and speed > 0:
            return Settings(chosen, _derived(_as_scheduled(roles, gear, given, tried)))
        if maneuver.first("picks_gear") and top > 1 and speed > 0:
            gear = _as_driven(roles, gear, top, tried)
    chosen[gear_name] = Setting(min(int(gear), top), note="derived")  # "top" comes as a number beyond any gearbox's
    return chosen


def _derived(values: Mapping[str, float]) -> Settings:
    settings = Settings()
    settings.update({name: Setting(value, note="derived") for name, value in values.items()})
    return settings


def _as_driven(roles: Roles, gear: int, top: int, trial: Callable[..., Mapping[str, float]]) -> int:
    """A gear that the driver does not leave at once."""
    driver, tried = roles["driver"], set()
    while gear not in tried:
        tried.add(gear)
        found = trial({f"{driver}.initial_gear": gear})
        habits = [found.get(f"start.{driver}.{name}") for name in ShiftHabit._fields[2:]]
        if None in habits or found[f"{driver}.clutch"]:  # the car is still moving off, or has no engine that is known
            break
        habit = ShiftHabit([found[f"start.{driver}.gearing[{n}]"] for n in range(1, top + 1)], top, *habits)
        throttle, speed = found[f"{driver}.throttle"], found[roles.name("chassis.speed")]
        disc_speed = found[f"{driver}.disc_speed"] * found.get(f"start.{driver}.disc_ratio", 1.0)
        gear = int(habit.next_gear(gear, throttle, speed, disc_speed))
    return gear


def _as_scheduled(
    roles: Roles, gear: int, given: Settings, trial: Callable[..., Mapping[str, float]]
) -> dict[str, float]:
    """A gear or a ratio that an automatic does not leave at once. That hangs on the throttle, which a start gives."""
    gear_name, tried = roles.name("driver.initial_gear"), set()
    while gear not in tried:
        tried.add(gear)
        found = trial({gear_name: gear})
        gear = int(found.get(roles.name("gearbox.next_gear"), gear))
    name, aim, request = (roles.name(f"gearbox.{short}") for short in ("initial_ratio", "aim", "ratio_request"))
    if not (name in found and aim in found) or name in given:
        return {gear_name: gear}
    # A higher ratio takes less throttle, and so lowers the aim: the two lie on either side of where they agree.
    low, high = sorted((found[request], found[aim]))
    while high - low > RATIO_TOLERANCE * high:
        ratio = (low + high) / 2
        wanted = trial({gear_name: gear, name: ratio})[aim]
        low, high = (ratio, min(high, wanted)) if wanted > ratio else (max(low, wanted), ratio)
    return {gear_name: gear, name: (low + high) / 2}


def _check_gears(roles: Roles, maneuver: Maneuver, given: Settings, top: int) -> None:
    offered, gear_name = f"this gearbox has -1 (reverse), 0 and 1 to {top}.", roles.name("gearbox.gear")
    for name in (gear_name, roles.name("driver.initial_gear")):
        if name in given and given[name].value > top:
            raise refusal(given, name, f"{name} = {given[name].value:g}: {offered}")
    column = COLUMNS.index("gear")
    asked = [] if maneuver.start.gear in (None, TOP_GEAR, FASTEST_GEAR) else [(0.0, float(maneuver.start.gear or 0))]
    for time, gear in asked + [(row[0], row[column]) for row in maneuver.table if row[column] > top]:
        if gear > top:
            raise refusal(given, "", f"{gear_name} = {gear:g} in {maneuver.name}: {offered}", time)
