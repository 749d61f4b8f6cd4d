from typing import Any

from driveline_fmu.components.control.clutch_to_clutch import SHIFTS, ClutchToClutch
from driveline_fmu.components.control.lock_up import LockUp
from driveline_fmu.components.rotating.gearbox import MOST_GEARS
from driveline_fmu.modelling.component import Example
from driveline_fmu.modelling.declaration import flag, group, output, parameter, signal
from driveline_fmu.symbolic.ops import Scalar, both, clip, either, maximum, minimum, negate, pick, where

MOST_ELEMENTS = 6


def _element() -> Any:
    return group(
        closed=[flag(False, "The element is closed in this forward gear", per_gear=True)] * MOST_GEARS,
        reverse=flag(False, "It is closed in reverse"),
    )


def is_closed(element: Any, gear: Scalar) -> Scalar:
    return pick(gear, [element.reverse, False, *element.closed], first=-1)


class ShiftController(LockUp, ClutchToClutch):
    """Works an automatic's clutches and brakes: a shift schedule, clutch-to-clutch shifts and the lock-up."""

    example = Example(
        {"gears": 2, "ratio[1]": 3.0, "ratio[2]": 2.0, "element[1].closed[1]": 1, "element[2].closed[2]": 1},
        {"gear": [(0.0, 1), (0.05, 2)], "input_speed": [(0.0, 300.0)], "output_speed": [(0.0, 100.0)]},
    )

    element = [_element()] * MOST_ELEMENTS
    capacity = group(
        lower=[parameter("N.m", 1000, "Input torque that the lower gear's own element carries", above=0, per_gear=True)]
        * SHIFTS,
        upper=[parameter("N.m", 1000, "Input torque that the upper gear's own element carries", above=0, per_gear=True)]
        * SHIFTS,
    )

    engine_torque = signal("N.m", "The engine's torque")
    turbine_torque = signal("N.m", "Torque that the converter's fluid puts on the input")

    engagement = [output("1", "For this element's clutch or brake")] * MOST_ELEMENTS

    def equations(self) -> None:
        old, new, elapsed = self.engaged_gear, self.next_gear, self.time - self.began_at
        self._follow(self._wanted(elapsed), elapsed)
        self._lock_up(minimum(old, new), self.output_speed * pick(maximum(old, new), self.ratio))

        locked = clip(2 * self.lockup_engagement, 0, 1)
        torque = self.turbine_torque + locked * (self.engine_torque - self.turbine_torque)
        lower, upper = (pick(minimum(old, new), each) for each in (self.capacity.lower, self.capacity.upper))
        capacities = where(new > old, lower, upper), where(new > old, upper, lower)
        leaving, coming = self._shift(elapsed, torque, self.input_inertia + locked * self.engine_inertia, *capacities)
        for number, element in enumerate(self.element):
            was, will_be = is_closed(element, old), is_closed(element, new)
            changing = where(was, where(will_be, 1, leaving), where(will_be, coming, 0))
            self.engagement[number] = where(old != new, changing, where(was, 1, 0))
        self._check_elements()
        self._check_schedule()

    def _check_elements(self) -> None:
        for gear in range(1, len(self.ratio)):
            unused = gear >= self.gears
            pairs = [(is_closed(element, gear), is_closed(element, gear + 1)) for element in self.element]
            opening, closing = (sum(where(both(p[n], negate(p[1 - n])), 1, 0) for p in pairs) for n in (0, 1))
            self.require(
                either(unused, both(opening == 1, closing == 1)),
                f"element: from gear {gear} to {gear + 1}, {{}} open and {{}} close. It must be one of each.",
                opening,
                closing,
            )
