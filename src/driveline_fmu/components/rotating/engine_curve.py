"""An engine's torque at full load and off the throttle, between its idle speed and its limiter."""

from math import pi
from typing import Any

from driveline_fmu.modelling.declaration import ANY_SIZE, group, parameter
from driveline_fmu.modelling.mechanical import Mechanical
from driveline_fmu.modelling.table import Lookup, rows_in_use
from driveline_fmu.physics.engine import EngineMap
from driveline_fmu.symbolic.ops import both, maximum

LISTED = 32  # points of the curve that are parameters
FASTEST_ENGINE = 2500.0  # rad/s, a little above any piston engine in a car
FASTEST_IDLE = 400.0  # rad/s, about a racing engine's


def _point(number: int) -> Any:
    return group(
        speed=parameter(
            "rad/s", 100 * number, "Engine speed at this point of the full-load curve", at_least=0, usual=ANY_SIZE
        ),
        torque=parameter("N.m", 200, "Full-load torque at that speed", at_least=0),
    )


class EngineCurve(Mechanical):
    points = rows_in_use(2, "Number of points of the curve in use", LISTED, at_least=1)
    curve = [_point(number) for number in range(1, LISTED + 1)]
    braking_torque = parameter("N.m", 0, "Friction and pumping torque, extrapolated to rest", at_least=0)
    braking_slope = parameter("N.m.s/rad", 0, "Rise of that torque with speed", at_least=0, usual=(0, 2))
    idle_speed = parameter("rad/s", 90, "Speed that the governor holds", above=0, usual=(30, FASTEST_IDLE))
    limit_speed = parameter("rad/s", 700, "Speed at which the fuel is cut entirely", above=0, usual=ANY_SIZE)

    def full_load(self) -> Lookup:
        return Lookup.listed(self.points, [p.speed for p in self.curve], [[p.torque] for p in self.curve])

    def torque_map(self) -> EngineMap:
        return EngineMap(self.full_load(), self.braking_torque, self.braking_slope, self.idle_speed, self.limit_speed)

    def check_curve(self) -> None:
        curve, idle, limit = self.full_load(), self.idle_speed, self.limit_speed
        (first, last), doubt = curve.span(), " Was it meant in rpm?"
        self.warn(limit > FASTEST_ENGINE, "limit_speed = {} rad/s, which is {} rpm." + doubt, limit, limit * 30 / pi)
        text = "curve[1].speed = {} rad/s, so the whole curve lies above limit_speed, {} rad/s."
        self.warn(both(self.points > 1, first >= limit), text + doubt, first, limit)
        text = "the curve ends at {} rad/s, far above limit_speed, {} rad/s."
        self.warn(both(first < limit, last > 2 * maximum(limit, FASTEST_ENGINE / 2)), text + doubt, last, limit)
        text = "idle_speed = {} rad/s: it must be below limit_speed, which is {} rad/s."
        self.require(idle < maximum(limit, FASTEST_IDLE), text, idle, limit)
        text = "limit_speed = {} rad/s: it must be above idle_speed, which is {} rad/s."
        self.require(idle < limit, text, limit, idle)
        self.require_listed("points", "curve[{}].speed", curve, LISTED)
