from typing import Any

from driveline_fmu.components.rotating.slipping import Slipping
from driveline_fmu.modelling.component import Example
from driveline_fmu.modelling.declaration import group, output, parameter, signal
from driveline_fmu.modelling.table import Lookup, rows_in_use
from driveline_fmu.symbolic.ops import TINY, Scalar, clip, either, fabs, maximum, minimum, where

LISTED = 12  # points of the curve that are parameters
K_FACTOR, TORQUE_RATIO = range(2)
AT_ONE = 1e-9  # a speed ratio this near to 1 counts as 1
MAKES_ENERGY = "would make energy. Their product must be at most 1, or above a speed ratio of 1 at least 1."
# Speed ratio, K-factor and torque ratio of a car's converter. The K-factors are those of Project Chrono's example.
USUAL = [(0, 15, 2), (0.25, 15, 1.8), (0.5, 15, 1.5), (0.75, 16, 1.15), (0.9, 18, 1), (1, 35, 1)]


def _point(speed_ratio: float, k_factor: float, torque_ratio: float) -> Any:
    return group(
        speed_ratio=parameter("1", speed_ratio, "Turbine speed over pump speed at this point", at_least=0, at_most=20),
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

    points = rows_in_use(len(USUAL), "Number of points of the curve in use", LISTED, 2, at_least=1)
    curve = [_point(*USUAL[min(number, len(USUAL) - 1)]) for number in range(LISTED)]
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
        rows = [[point.k_factor, point.torque_ratio] for point in self.curve]
        curve = Lookup.listed(self.points, [point.speed_ratio for point in self.curve], rows)
        capacity, gain = self._to_coupling(curve, ratio)
        # On the overrun the stator freewheels. With no points of its own, that leaves a fluid coupling.
        is_given, overrun = curve.span()[1] > 1 + AT_ONE, self._overrunning(curve, ratio)
        self.pump_torque = faster * fabs(faster) * where(drives, capacity, -where(is_given, overrun[0], capacity))
        self.turbine_torque = self.pump_torque * where(drives, gain, where(is_given, overrun[1], 1))
        self.add_torque(-self.pump_torque, pump, work="heat")
        self.add_torque(self.turbine_torque, turbine, work="heat")

        lockup = self.add_friction("lockup", self.slip, self.engagement * self.lockup_torque)
        self.clutch_torque, self.locked = lockup.torque, lockup.holds
        self._check(curve)

    def _to_coupling(self, curve: Lookup, ratio: Scalar) -> tuple[Scalar, Scalar]:
        """The pump's torque over its speed squared, which fades to nothing at a `ratio` of 1, and the torque ratio."""
        below, above = curve.neighbours(1 - AT_ONE)
        last = where(above < 1 - AT_ONE, above, where(below < 1 - AT_ONE, below, 0))
        read = minimum(ratio, where(fabs(above - 1) <= AT_ONE, 1, last))  # the overrun's points do not count here
        capacity = minimum((1 - ratio) / (1 - last), 1) / curve.column(K_FACTOR, read) ** 2
        # It never makes energy, and meets the overrun's 1 where the turbine turns backward as fast as the pump.
        gain = minimum(curve.column(TORQUE_RATIO, read), 1 / maximum(ratio, TINY))
        return capacity, gain + (1 - gain) * clip(ratio, -1, 0) ** 2

    def _overrunning(self, curve: Lookup, ratio: Scalar) -> tuple[Scalar, Scalar]:
        """The same over the turbine's speed squared, from the points above 1. `ratio` is pump over turbine speed."""
        below, above = curve.neighbours(1 + AT_ONE)
        first, last = where(below > 1 + AT_ONE, below, above), curve.span()[1]
        speed_ratio = 1 / maximum(ratio, 1 / maximum(last, 1))
        read = maximum(speed_ratio, where(fabs(below - 1) <= AT_ONE, 1, first))
        fade = minimum((speed_ratio - 1) / maximum(first - 1, TINY), 1)
        capacity = fade / (speed_ratio * curve.column(K_FACTOR, read)) ** 2
        gain, against = maximum(curve.column(TORQUE_RATIO, read), ratio), clip(ratio, -1, 0) ** 2
        return capacity + (1 / curve.value(0, K_FACTOR) ** 2 - capacity) * against, gain + (1 - gain) * against

    def _check(self, curve: Lookup) -> None:
        self.require_listed("points", "curve[{}].speed_ratio", curve, LISTED)
        first = self.curve[0].speed_ratio
        self.require(first <= 1, "curve[1].speed_ratio = {}: the curve must begin at 1 or below.", first)
        for number, point in enumerate(self.curve, 1):
            self.require(
                either(number > self.points, is_passive(point.speed_ratio, point.torque_ratio)),
                f"curve[{number}].torque_ratio = {{}} at a speed ratio of {{}} {MAKES_ENERGY}",
                point.torque_ratio,
                point.speed_ratio,
            )


def is_passive(speed_ratio: Scalar, torque_ratio: Scalar) -> Scalar:
    return where(speed_ratio > 1, 1 - speed_ratio * torque_ratio, speed_ratio * torque_ratio - 1) <= 1e-9
