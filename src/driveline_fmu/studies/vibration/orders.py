"""What excites a running system, and the speeds at which that meets a mode."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import pi

import numpy as np

from driveline_fmu.compiler.in_step import Known
from driveline_fmu.compiler.mechanics import FREE, HOLDING, LOCKED
from driveline_fmu.components import Engine
from driveline_fmu.components.rotating.slipping import Slipping
from driveline_fmu.errors import InputError, suggest
from driveline_fmu.studies.vibration.eigen import Mode
from driveline_fmu.studies.vibration.linear_model import Floats
from driveline_fmu.studies.vibration.operating_point import OperatingPoint
from driveline_fmu.studies.vibration.ranges import USUAL_POINTS, Range, points_of
from driveline_fmu.symbolic.expression import symbol, tracing
from driveline_fmu.symbolic.ops import Scalar
from driveline_fmu.units import to_si

RPM = 30 / pi
FIRING_HARMONICS = 3
USUAL_TOP_SPEED = 6000 / RPM  # of a system with no engine or motor, and at rest
_TURNING = 1e-3  # rad/s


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


class Running:
    """The system turning as one, at any speed of a `reference` flange."""

    def __init__(self, point: OperatingPoint, reference: str | None = None) -> None:
        self.point, layout, model = point, point.setup.layout, point.model
        flanges = [flange for flange in model.flanges if layout.split(flange)[0] in layout.declared]
        drives = [
            p for p, kind in layout.declared.items() if issubclass(kind, Engine) or "max_speed" in kind.variables()
        ]
        known = [*(part for part in layout.declared if f"{part}.speed" in model.kinematics.wanted), *flanges]
        if not known:
            raise InputError(f"Nothing turns in {point.setup.system.name}, so it has no vibration.")
        turning = [
            flange
            for flange in flanges
            if model.kinematics.basis[f"{flange}.speed"].keys() - set(model.kinematics.plays)
        ]
        usual = point.setup.roles.get("power_source") or [*drives, *turning, *known][0]
        self.reference = self._named(reference or usual, known)

    @staticmethod
    def _named(name: str, known: list[str]) -> str:
        found = name if name in known else next((other for other in known if other.startswith(f"{name}.")), None)
        if found is None:
            raise InputError(f"--reference {name}: there is no such part or flange. {suggest(name, known)}")
        return found

    @cached_property
    def _at_unit_speed(self) -> OperatingPoint:
        """As the speeds are, since a converter or a clutch may slip. At rest, as the gears would have them."""
        point, speed = self.point, self.point.value(f"{self.reference}.speed")
        speeds = {name: point.value(name) for name in point.model.kinematics.coordinates}
        if abs(speed) > _TURNING and not self._starts_apart():
            return point.changed({name: value / abs(speed) for name, value in speeds.items()})
        traces, clutches = point.model.traces, point.setup.layout.of_type(Slipping)
        contacts = [pair for part in clutches for pair in traces[part].said.contacts.items()]
        closed = [Known(each.slip, 0.0) for name, each in contacts if point.values[f"{name}:mode"] in (HOLDING, LOCKED)]
        turning = self._in_step(closed)
        is_braked = abs(turning.value(f"{self.reference}.speed") - 1) > 1e-6
        return self._in_step([]) if is_braked else turning

    def _in_step(self, closed: list[Known]) -> OperatingPoint:
        point, model = self.point, self.point.model
        with tracing():
            speeds = model.in_step([Known(symbol(f"{self.reference}.speed"), 1.0), *closed])
            return point.changed({name: point.value(speeds(symbol(name))) for name in model.kinematics.coordinates})

    def _starts_apart(self) -> bool:
        """Whether a spring's ends turn at speeds too different for those to be the running ones."""
        point, shafts = self.point, self.point.setup.layout.between
        ends = [(point.value(f"{shaft}.a.speed"), point.value(f"{shaft}.b.speed")) for shaft in shafts]
        free = ["ground" not in flanges for flanges in shafts.values()]
        return any(abs(a - b) > 0.05 * (abs(a) + abs(b)) + _TURNING for (a, b), f in zip(ends, free, strict=True) if f)

    def ratio(self, speed: Scalar) -> float:
        """Of a speed, or of one by its name, to the reference's."""
        return self._at_unit_speed.value(speed)

    def at(self, speed: float) -> OperatingPoint:
        """With all else as it is, but that friction which the turning would move does not hold."""
        point = self.point
        values = {name: speed * self.ratio(name) for name in point.model.kinematics.coordinates}
        for name, contact in point.model.said("contacts").items():
            at_rest = point.values[f"{name}:mode"] == HOLDING and abs(point.value(contact.slip)) < _TURNING
            if at_rest and abs(self.ratio(contact.slip)) > _TURNING:
                values[f"{name}:mode"] = FREE
        return point.changed(values)

    def speeds(self, given: Range | None) -> Floats:
        """Those that are given, or else the running range."""
        if given is not None:
            return points_of(given, "rad/s", "--speeds", from_zero=True)
        values, part = self.point.values, self.point.setup.layout.split(f"{self.reference}.speed")[0]
        low, high = values.get(f"{part}.idle_speed", 0.0), values.get(f"{part}.limit_speed")
        high = high or values.get(f"{part}.max_speed")
        if not high or high > 1e5:
            high = 2 * abs(self.point.value(f"{self.reference}.speed")) or USUAL_TOP_SPEED
        return np.linspace(low, high, USUAL_POINTS)

    def orders(self, more: Iterable[float | str] = ()) -> list[Order]:
        """The engines' firing, the teeth's meshing, and `more`. With none of those, once and twice in a turn."""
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
        found = [Order(each.source, float(f"{abs(each.order):.9g}")) for each in found if abs(each.order) > _TURNING]
        found += [Order("given", order) for order in dict.fromkeys(map(order_of, more))]
        return found or [Order("rotation", 1.0), Order("rotation", 2.0)]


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
