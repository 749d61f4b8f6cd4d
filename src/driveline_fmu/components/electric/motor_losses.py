"""What a motor loses, and the torque that leaves it within its supply's limits."""

from typing import Any

from driveline_fmu.modelling.declaration import ANY_SIZE, count, group, parameter
from driveline_fmu.modelling.mechanical import Mechanical
from driveline_fmu.modelling.table import Lookup, axis, rows_in_use, table
from driveline_fmu.symbolic.ops import TINY, Scalar, both, clip, fabs, maximum, minimum, negate, sqrt, where

LISTED = 8  # speeds and torques of the map whose cells are parameters
AXES = axis("speed", "rad/s"), axis("torque", "N.m")
CREEP = 1.0  # rad/s; slower than this, the supply's limits allow no more torque than at this speed


def _map_row(number: int) -> Any:
    return group(
        speed=parameter("rad/s", 100 * number, "Speed of this row of the listed map", at_least=0),
        efficiency=[parameter("1", 1, "Efficiency at that speed and this map_torque", above=0, at_most=1)] * LISTED,
    )


class MotorLosses(Mechanical):
    efficiency = table("1", 1, "Of motor and inverter", *AXES, above=0, at_most=1, zero_at_zero=True)
    loss = table("W", 0, "Power lost beside that", *AXES, at_least=0, usual=ANY_SIZE)
    map_speeds = rows_in_use(
        0,
        "Rows in use of a map of efficiency that hosts can set; 0 for none",
        LISTED,
        LISTED,
        at_least=0,
        at_most=LISTED,
    )
    map_torques = count(1, "Number of its columns in use", at_least=1, at_most=LISTED)
    map_torque = [parameter("N.m", 50 * n, "Torque of this column", at_least=0) for n in range(1, LISTED + 1)]
    map_row = [_map_row(number) for number in range(1, LISTED + 1)]

    def losses(self) -> "Losses":
        speeds, rows = [row.speed for row in self.map_row], [row.efficiency for row in self.map_row]
        self.require_rising("map_row[{}].speed", speeds, self.map_speeds)
        self.require_rising("map_torque[{}]", self.map_torque, self.map_torques)
        is_listed = both(self.map_speeds > 0, negate(self.efficiency.varies))
        listed = Lookup.listed(self.map_speeds, speeds, rows, self.map_torque, self.map_torques)
        efficiency = self.efficiency.unless(is_listed, listed)
        self.require(
            negate(both(efficiency.varies, self.loss.varies)), "loss: it is a map, and so is efficiency. Give only one."
        )
        return Losses(efficiency, self.loss)


class Losses:
    """At most one of the two is a map."""

    def __init__(self, efficiency: Lookup, loss: Lookup) -> None:
        self._efficiency, self._loss = efficiency, loss
        self._map = efficiency.unless(loss.varies, loss)

    def electrical_power(self, speed: Scalar, torque: Scalar) -> Scalar:
        power, (efficiency, loss) = speed * torque, self._at(speed, torque)
        return where(power > 0, power / efficiency, power * efficiency) + loss

    def driving_torque(self, speed: Scalar, way: Scalar, limit: Scalar, most: Scalar) -> Scalar:
        """The size, up to `most`, of the torque in that `way` which draws `limit`.

        A parabola through three torques finds it, as losses grow with the torque and with its square.
        """
        most = minimum(most, limit / maximum(fabs(speed), CREEP))
        idle, full = (self.electrical_power(speed, way * torque) for torque in (0.0, most))
        spare, rise = maximum(limit - idle, 0), maximum(full - idle, TINY)
        share = clip(spare / rise, 1e-6, 1 - 1e-6)
        bend = (share * rise - (self.electrical_power(speed, way * share * most) - idle)) / (share * (1 - share))
        root = rise - bend + sqrt(maximum((rise - bend) ** 2 + 4 * bend * spare, 0))
        return where(full <= limit, most, most * minimum(2 * spare / maximum(root, TINY), 1))

    def braking_torque(self, speed: Scalar, way: Scalar, limit: Scalar, most: Scalar) -> Scalar:
        """The same for the torque that gives `limit` back. The losses help here, so rounds close in on it."""
        turning = maximum(fabs(speed), CREEP)
        torque = minimum(most, limit / turning)
        for _ in range(2):
            efficiency, loss = self._at(speed, way * torque)
            torque = minimum(most, (limit + loss) / maximum(efficiency * turning, TINY))
        return torque

    def _at(self, speed: Scalar, torque: Scalar) -> tuple[Scalar, Scalar]:
        """A map that has no negative speeds or torques stands for their mirror images."""
        both_speeds, both_torques = (self._map.point(0, each) < 0 for each in (0, 1))
        turned = where(both_speeds, both(negate(both_torques), torque < 0), speed < 0)
        speed, torque = where(turned, -speed, speed), where(turned, -torque, torque)
        value = self._map(speed, where(both_torques, torque, fabs(torque)))
        return where(self._loss.varies, self._efficiency.peak, value), where(self._loss.varies, value, self._loss.peak)
