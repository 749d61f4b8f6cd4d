"""What excites a running system, and the speeds at which that meets a mode."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import pi

import numpy as np

from driveline_fmu.components import Engine
from driveline_fmu.errors import InputError
from driveline_fmu.studies.vibration.eigen import Mode
from driveline_fmu.studies.vibration.linear_model import Floats
from driveline_fmu.studies.vibration.operating_point import OperatingPoint
from driveline_fmu.studies.vibration.ranges import USUAL_POINTS, Range, points_of
from driveline_fmu.system.linear.train import TURNING, Train
from driveline_fmu.units import to_si

RPM = 30 / pi
FIRING_HARMONICS = 3
_OVERSPEED = 1.2  # of a propeller's rated speed, to which its range runs
USUAL_TOP_SPEED = 6000 / RPM  # of a system with no engine or motor, and at rest


@dataclass(frozen=True)
class Order:
    source: str
    order: float  # cycles in one turn of the reference


@dataclass(frozen=True)
class CriticalSpeed:
    speed: float
    """Of the reference, in rad/s."""
    mode: int
    """From 1."""
    frequency: float
    order: float
    source: str


class Running(Train):
    """The system turning as one, at any speed of its reference."""

    def __init__(self, point: OperatingPoint) -> None:
        super().__init__(point, point.reference)
        self.point = point

    def own_ratio(self, part: str) -> float:
        """Of the speed at the part's fastest flange."""
        return max((abs(self.ratio(f"{f}.speed")) for f in self.point.model.traces[part].flanges), default=0.0)

    def corners(self, parts: Iterable[str]) -> list[float]:
        """The reference's speeds at which a table of these parts has a point."""
        found = []
        for part in filter(self.own_ratio, parts):
            for short, variable in self.point.layout.declared[part].variables().items():
                for place in (place for place, axis in enumerate(variable.axes) if axis.unit == "rad/s"):
                    table = self.point.setup.stated.table(f"{part}.{short}")
                    found += [table.point(n, place) / self.own_ratio(part) for n in range(int(table.lengths[place]))]
        return found

    def speeds(self, given: Range | None) -> Floats:
        """Those that are given, or else the running range."""
        if given is not None:
            return points_of(given, "rad/s", "--speeds", from_zero=True)
        values, part = self.point.values, self.point.setup.layout.split(f"{self.reference}.speed")[0]
        low, high = values.get(f"{part}.idle_speed", 0.0), values.get(f"{part}.limit_speed")
        high = high or values.get(f"{part}.max_speed") or _OVERSPEED * values.get(f"{part}.rated_speed", 0.0)
        if not high or high > 1e5:
            high = 2 * abs(self.point.value(f"{self.reference}.speed")) or USUAL_TOP_SPEED
        return np.linspace(low, high, USUAL_POINTS)

    def orders(self, more: Iterable[float | str] = ()) -> list[Order]:
        """Firing, meshing, those of other periodic parts, and `more`. With none of those, once and twice in a turn."""
        values, layout, found = self.point.values, self.point.setup.layout, list[Order]()
        for part in layout.of_type(Engine):
            firing = values[f"{part}.cylinders"] / 2 * self.ratio(f"{part}.speed")
            found += [Order(f"{part} firing" + f" ×{n}" * (n > 1), n * firing) for n in range(1, FIRING_HARMONICS + 1)]
        for part in layout.parts:
            if teeth := values.get(f"{part}.a.teeth"):
                found.append(Order(f"{part} mesh", teeth * self.ratio(f"{part}.a.speed")))
            elif teeth := values.get(f"{part}.b.teeth"):
                found.append(Order(f"{part} mesh", teeth * self.ratio(f"{part}.b.speed")))
            elif teeth := values.get(f"{part}.sun.teeth"):
                against_carrier = self.ratio(f"{part}.sun.speed") - self.ratio(f"{part}.carrier.speed")
                found.append(Order(f"{part} mesh", teeth * against_carrier))
        found += self._of_periodic_parts({each.source.split()[0] for each in found})
        found = [Order(each.source, float(f"{abs(each.order):.9g}")) for each in found if abs(each.order) > TURNING]
        found += [Order("given", order) for order in dict.fromkeys(map(order_of, more))]
        return found or [Order("rotation", 1.0), Order("rotation", 2.0)]

    def _of_periodic_parts(self, known: set[str]) -> list[Order]:
        """Cylinders that share a cycle are taken to fire at even intervals."""
        found = []
        for cycle in self.cycles:
            own = {part: order for part, order in cycle.parts.items() if part not in known}
            cylinders = [part for part in own if f"{part}.load" in self.point.layout.settable]
            for n in range(1, FIRING_HARMONICS + 1) if cylinders else ():
                found.append(Order("firing" + f" ×{n}" * (n > 1), n * len(cylinders) * own[cylinders[0]]))
            found += [Order(part, order) for part, order in own.items() if part not in cylinders]
        return found


def order_of(given: float | str) -> float:
    order = to_si(given, "1", "--order")
    if not 0 < order <= 1e6:
        raise InputError(f"--order {given}: it must be above 0, and at most 1e6.")
    return order


def critical_speeds(modes: Sequence[Mode], orders: Sequence[Order], speeds: Floats) -> list[CriticalSpeed]:
    found = [
        CriticalSpeed(2 * pi * mode.frequency / each.order, number, mode.frequency, each.order, each.source)
        for number, mode in enumerate(modes, 1)
        for each in orders
    ]
    return sorted((each for each in found if speeds[0] <= each.speed <= speeds[-1]), key=lambda each: each.speed)
