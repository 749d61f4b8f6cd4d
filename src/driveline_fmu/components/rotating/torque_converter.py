from typing import Any

from driveline_fmu.components.rotating.slipping import Slipping
from driveline_fmu.modelling.component import Example
from driveline_fmu.modelling.declaration import count, group, output, parameter, signal
from driveline_fmu.symbolic.ops import TINY, Scalar, both, clip, fabs, look_up, maximum, minimum, where

MOST_POINTS = 12
# Speed ratio, K-factor and torque ratio of a car's converter. The K-factors are those of Project Chrono's example.
USUAL = [(0, 15, 2), (0.25, 15, 1.8), (0.5, 15, 1.5), (0.75, 16, 1.15), (0.9, 18, 1), (1, 35, 1)]


def _point(speed_ratio: float, k_factor: float, torque_ratio: float) -> Any:
    return group(
        speed_ratio=parameter("1", speed_ratio, "Turbine speed over pump speed at this point", at_least=0, at_most=1),
        k_factor=parameter("1", k_factor, "Pump speed in rad/s over the root of pump torque in N.m", above=0),
        torque_ratio=parameter("1", torque_ratio, "Turbine torque over pump torque", above=0),
    )


class TorqueConverter(Slipping):
    """A hydrodynamic torque converter with a lock-up clutch. The pump is a, and the turbine is b."""

    role = "converter"
    example = Example(
        {"a.inertia": 0.2, "b.inertia": 0.1, "initial_speed": 200.0, "initial_slip": 200.0},
        {"a.torque": [(0.0, 150.0)], "b.torque": [(0.0, -100.0)], "engagement": [(0.0, 0.0), (0.12, 1.0)]},
    )

    points = count(len(USUAL), "Number of points of the curve in use", at_least=1, at_most=MOST_POINTS)
    curve = [_point(*USUAL[min(number, len(USUAL) - 1)]) for number in range(MOST_POINTS)]
    lockup_torque = parameter("N.m", 500, "Torque at which the lock-up clutch slips, fully engaged", at_least=0)
    engagement = signal("1", "Of the lock-up clutch; 0 is open", at_least=0, at_most=1, keeps_initial=True)

    speed_ratio = output("1", "Speed of the slower side over that of the faster")
    pump_torque = output("N.m", "Torque that the fluid takes from a")
    turbine_torque = output("N.m", "Torque that the fluid puts on b")
    clutch_torque = output("N.m", "Torque that the lock-up clutch passes from a to b")

    def equations(self) -> None:
        self.add_sides()
        pump, turbine = self.a.speed, self.b.speed
        drives = fabs(pump) >= fabs(turbine)
        faster, slower = where(drives, pump, turbine), where(drives, turbine, pump)
        self.speed_ratio = ratio = slower * faster / maximum(faster**2, TINY)
        self.pump_torque = where(drives, 1, -1) * faster * fabs(faster) * self._capacity(ratio)
        # On the overrun the stator freewheels, which leaves a fluid coupling.
        self.turbine_torque = self.pump_torque * where(drives, self._torque_ratio(ratio), 1)
        self.add_torque(-self.pump_torque, pump, work="heat")
        self.add_torque(self.turbine_torque, turbine, work="heat")

        lockup = self.add_friction("lockup", self.slip, self.engagement * self.lockup_torque)
        self.clutch_torque, self.locked = lockup.torque, lockup.holds
        self._check()

    def _read(self, ratio: Scalar, values: list[Scalar]) -> Scalar:
        return look_up(ratio, [point.speed_ratio for point in self.curve], values, points=self.points)

    def _capacity(self, ratio: Scalar) -> Scalar:
        """Torque over speed squared. From the last point below a speed ratio of 1, it fades to nothing at 1."""
        last = 0.0
        for number, point in enumerate(self.curve, 1):
            last = where(both(number <= self.points, point.speed_ratio < 1), point.speed_ratio, last)
        return minimum((1 - ratio) / (1 - last), 1) / self._read(ratio, [p.k_factor for p in self.curve]) ** 2

    def _torque_ratio(self, ratio: Scalar) -> Scalar:
        """It never makes energy, and meets the overrun's 1 where the turbine turns backward as fast as the pump."""
        given = minimum(self._read(ratio, [p.torque_ratio for p in self.curve]), 1 / maximum(ratio, TINY))
        return 1 + (given - 1) * (1 - clip(ratio, -1, 0) ** 2)

    def _check(self) -> None:
        self.require_rising("curve[{}].speed_ratio", [point.speed_ratio for point in self.curve], self.points)
        for number, point in enumerate(self.curve, 1):
            self.require(
                where(number <= self.points, point.torque_ratio * point.speed_ratio <= 1 + 1e-9, True),
                f"curve[{number}].torque_ratio = {{}} at a speed ratio of {{}} would make energy. Their product must be"
                " at most 1.",
                point.torque_ratio,
                point.speed_ratio,
            )
