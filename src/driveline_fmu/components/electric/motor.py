from typing import Any

from driveline_fmu.modelling.component import Example
from driveline_fmu.modelling.declaration import count, group, output, parameter, signal, state
from driveline_fmu.modelling.flange import flange
from driveline_fmu.modelling.housing import housing
from driveline_fmu.modelling.mechanical import Mechanical
from driveline_fmu.symbolic.ops import TINY, Scalar, clip, fabs, look_up, maximum, minimum, where

UNLIMITED = 1e30
FADE = 0.015  # of max_speed, over which the driving torque falls to 0
MAP_SIZE = 8


def _map_row(number: int) -> Any:
    return group(
        speed=parameter("rad/s", 100 * number, "Speed of this row of the efficiency map", at_least=0),
        efficiency=[parameter("1", 1, "Efficiency at that speed and this map_torque", above=0, at_most=1)] * MAP_SIZE,
    )


class Motor(Mechanical):
    """An electric machine with its inverter, which drives and regenerates within limits of torque, power and speed."""

    role = "motor"
    example = Example(
        {"max_torque": 200.0, "max_power": 2e4, "response_time": 0.005, "efficiency": 0.9, "inertia": 0.1},
        {"torque_request": [(0.0, 250.0), (0.1, -100.0)]},
    )

    b = flange()
    housing = housing()
    inertia = parameter("kg.m2", 0.05, "Inertia of the rotor", at_least=0)
    max_torque = parameter("N.m", UNLIMITED, "Greatest torque, either way", at_least=0)
    max_power = parameter("W", UNLIMITED, "Greatest power at the shaft, either way", at_least=0)
    max_speed = parameter("rad/s", UNLIMITED, "Speed at which the driving torque has fallen to 0", above=0)
    response_time = parameter("s", 0, "Lag of the torque behind the request", at_least=0)
    efficiency = parameter("1", 1, "Of motor and inverter, both ways, if there is no map", above=0, at_most=1)
    map_speeds = count(0, "Number of rows of the efficiency map in use; 0 for no map", at_least=0, at_most=MAP_SIZE)
    map_torques = count(1, "Number of its columns in use", at_least=1, at_most=MAP_SIZE)
    map_torque = [parameter("N.m", 50 * n, "Torque of this column", at_least=0) for n in range(1, MAP_SIZE + 1)]
    map_row = [_map_row(number) for number in range(1, MAP_SIZE + 1)]
    initial_speed = parameter("rad/s", 0, "Speed at the start")
    torque_request = signal("N.m", "Torque that is asked for; against the motion, it regenerates", keeps_initial=True)

    speed = output("rad/s", "Speed of the rotor")
    torque = output("N.m", "Torque on the rotor")
    available_torque = output("N.m", "Size of the torque that max_torque and max_power allow at this speed")
    electrical_power = output("W", "Power drawn from the supply; negative while it regenerates")
    electrical_energy = output("J", "Energy drawn from the supply since the start, less that given back")

    lagged_request = state("N.m", "The request, within the limits and after the lag")

    def equations(self) -> None:
        self.add_body(self.inertia, self.speed)
        self.coordinate(self.speed, self.b.speed)
        self.start(self.speed, self.initial_speed)
        speed = self.speed - self.housing.speed

        self.available_torque = minimum(self.max_torque, self.max_power / maximum(fabs(speed), TINY))
        demand = clip(self.torque_request, -self.available_torque, self.available_torque)
        lags, lagged = self.response_time > 0, self.lagged_request
        self.start(lagged, demand)
        self.der(lagged, where(lags, (demand - lagged) / maximum(self.response_time, TINY), 0), absolute=1e-4)
        allowed = where(lags, clip(lagged, -self.available_torque, self.available_torque), demand)
        governed = clip((1 - fabs(speed) / self.max_speed) / FADE, 0, 1)
        self.torque = allowed * where(allowed * speed > 0, governed, 1)
        self.add_torque(self.torque, speed)

        power, efficiency = self.torque * speed, self._efficiency(speed)
        self.electrical_power = where(power > 0, power / efficiency, power * efficiency)
        self.der(self.electrical_energy, self.electrical_power)
        self.supply(self.electrical_power - power)
        self.dissipate(self.electrical_power - power)
        self.warn(fabs(speed) > 1.05 * self.max_speed, "the motor is driven past max_speed, to {} rad/s.", speed)

    def _efficiency(self, speed: Scalar) -> Scalar:
        speeds = [row.speed for row in self.map_row]
        self.require_rising("map_row[{}].speed", speeds, self.map_speeds)
        self.require_rising("map_torque[{}]", self.map_torque, self.map_torques)
        rows = [
            look_up(fabs(self.torque), self.map_torque, row.efficiency, points=self.map_torques) for row in self.map_row
        ]
        return where(self.map_speeds > 0, look_up(fabs(speed), speeds, rows, points=self.map_speeds), self.efficiency)
