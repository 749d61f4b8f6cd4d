from typing import Any

from driveline_fmu.components.rotating.gearbox import MOST_GEARS
from driveline_fmu.modelling.component import Component, Example
from driveline_fmu.modelling.declaration import count, flag, group, internal, output, parameter, signal, state
from driveline_fmu.symbolic.ops import Scalar, both, clip, either, fabs, maximum, minimum, negate, pick, where

MOST_ELEMENTS = 6
SHIFTS = MOST_GEARS - 1  # number n lies between gear n and the next
TRUSTED = 0.85  # share of the torque that an on-coming element takes unasked; less flares a little, and more ties up
RESERVE = 10.0  # N.m at the input, by which an element that is to hold exceeds its load
PAUSE = 1.0  # s, before a shift is taken back
UNLOCKING = 0.8  # share of lockup.speed at which the converter opens again


def _line(light: float, full: float, what: str) -> Any:
    return group(
        light=[
            parameter("rad/s", light, f"Input speed in the lower gear {what}, off the throttle", above=0, per_gear=True)
        ]
        * SHIFTS,
        full=[parameter("rad/s", full, "The same at full throttle", above=0, per_gear=True)] * SHIFTS,
    )


def _element() -> Any:
    return group(
        closed=[flag(False, "The element is closed in this forward gear", per_gear=True)] * MOST_GEARS,
        reverse=flag(False, "It is closed in reverse"),
    )


def is_closed(element: Any, gear: Scalar) -> Scalar:
    return pick(gear, [element.reverse, False, *element.closed], first=-1)


class ShiftController(Component):
    """Works an automatic's clutches and brakes: a shift schedule, clutch-to-clutch shifts and the lock-up."""

    role = "shift_controller"
    stiff = False
    example = Example(
        {"gears": 2, "ratio[1]": 3.0, "ratio[2]": 2.0, "element[1].closed[1]": 1, "element[2].closed[2]": 1},
        {"gear": [(0.0, 1), (0.05, 2)], "input_speed": [(0.0, 300.0)], "output_speed": [(0.0, 100.0)]},
    )

    gears = count(1, "Number of forward gears", at_least=1, at_most=MOST_GEARS, per_gear=True)
    element = [_element()] * MOST_ELEMENTS
    upshift = _line(210, 600, "above which it shifts up")
    downshift = _line(165, 520, "below which it shifts down")
    handover_time = parameter("s", 0.1, "Time in which the torque passes from one element to the other", above=0)
    slip_time = parameter("s", 0.3, "Time in which the input goes from one gear's speed to the other's", above=0)
    speed_gain = parameter("N.m.s/rad", 10, "Torque added per error in the input's speed in a shift", at_least=0)
    lockup = group(
        gear=count(2, "Lowest gear in which the converter locks up", at_least=1),
        speed=parameter("rad/s", 135, "Input speed above which it does", above=0),
        time=parameter("s", 1, "Time in which its clutch closes; it opens in a fifth of that", above=0),
    )
    ratio = [parameter("1", 1, "Input speed over output speed in this gear", above=0, per_gear=True)] * MOST_GEARS
    capacity = group(
        lower=[parameter("N.m", 1000, "Input torque that the lower gear's own element carries", above=0, per_gear=True)]
        * SHIFTS,
        upper=[parameter("N.m", 1000, "Input torque that the upper gear's own element carries", above=0, per_gear=True)]
        * SHIFTS,
    )
    input_inertia = parameter("kg.m2", 0.05, "Inertia that turns with the input", at_least=0)
    engine_inertia = parameter("kg.m2", 0.2, "Inertia that the lock-up adds to it", at_least=0)
    initial_gear = count(1, "Gear at the start", at_least=-1, at_most=MOST_GEARS, per_gear=True)
    initial_lockup = flag(False, "The converter is locked up at the start")

    gear = signal(
        "Integer", "The gear asked for", 1, at_least=-1, at_most=MOST_GEARS, per_gear=True, keeps_initial=True
    )
    in_drive = signal("Boolean", "The schedule picks the gear instead")
    throttle = signal("1", "Accelerator pedal; 1 is down", at_least=0, at_most=1, keeps_initial=True)
    input_speed = signal("rad/s", "Speed of the gear set's input", keeps_initial=True)
    output_speed = signal("rad/s", "Speed of its output", keeps_initial=True)
    engine_torque = signal("N.m", "The engine's torque")
    turbine_torque = signal("N.m", "Torque that the converter's fluid puts on the input")

    engagement = [output("1", "For this element's clutch or brake")] * MOST_ELEMENTS
    lockup_engagement = output("1", "For the converter's clutch")
    engaged_gear = output("Integer", "The gear that is engaged, or that a shift is leaving")
    next_gear = output("Integer", "The gear that a shift is going to, or else engaged_gear")
    flare = output("rad/s", "How far the input runs ahead of the lower of those gears; 0 outside a forward shift")

    began_at = internal("When the last shift began")
    went_up = internal("That shift was to a higher gear")
    locking = internal("The converter is to be locked up")
    lockup_travel = state("1", "Travel of the lock-up clutch's piston")

    def equations(self) -> None:
        old, new = self.engaged_gear, self.next_gear
        elapsed, shifting = self.time - self.began_at, old != new
        duration = 2 * self.handover_time + self.slip_time
        self.start(old, self.initial_gear)
        self.start(new, self.initial_gear)
        self.start(self.began_at, -duration - PAUSE)
        wanted = self._wanted(rested=elapsed > duration + PAUSE)
        begins = both(negate(shifting), wanted != old)
        self.switch(new, wanted, when=begins)
        self.switch(self.began_at, self.time, when=begins)
        self.switch(self.went_up, wanted > old, when=begins)
        self.switch(old, new, when=elapsed >= duration)

        leaving, coming = self._shift(elapsed, duration)
        for number, element in enumerate(self.element):
            was, will_be = is_closed(element, old), is_closed(element, new)
            changing = where(was, where(will_be, 1, leaving), where(will_be, coming, 0))
            self.engagement[number] = where(shifting, changing, where(was, 1, 0))
        self._lock_up()
        self._check()

    def _wanted(self, rested: Scalar) -> Scalar:
        """Forward gears are gone through one by one, as only neighbours are sure to differ by one pair of elements."""
        gear = self.engaged_gear

        def passes(line: Any, shift: Scalar) -> Scalar:
            light, full = pick(shift, line.light), pick(shift, line.full)
            return self.output_speed * pick(shift, self.ratio) > light + self.throttle**2 * (full - light)

        up = both(gear < self.gears, both(passes(self.upshift, gear), either(rested, self.went_up)))
        down = both(gear > 1, both(negate(passes(self.downshift, gear - 1)), either(rested, negate(self.went_up))))
        from_neutral: Scalar = 1
        for shift in range(1, len(self.ratio)):
            from_neutral = where(both(shift < self.gears, passes(self.upshift, shift)), shift + 1, from_neutral)
        scheduled = where(gear < 1, from_neutral, where(up, gear + 1, where(down, gear - 1, gear)))
        asked = where(both(gear > 0, self.gear > 0), clip(self.gear, gear - 1, gear + 1), self.gear)
        return where(self.in_drive, scheduled, asked)

    def _shift(self, elapsed: Scalar, duration: Scalar) -> tuple[Scalar, Scalar]:
        """The engagements of the element that lets go and of the one that takes over.

        Between the two gears' speeds, the upper gear's element can only slow the input, and the lower's only speed
        it up. So whichever the input's speed calls for slips, and the other stays open.
        """
        old, new = self.engaged_gear, self.next_gear
        releasing = clip(elapsed / self.handover_time, 0, 1)
        way = clip((elapsed - self.handover_time) / self.slip_time, 0, 1)
        closing = clip(1 - (duration - elapsed) / self.handover_time, 0, 1)

        before, after = (self.output_speed * pick(gear, self.ratio) for gear in (old, new))
        target = before + (after - before) * way * way * (3 - 2 * way)
        target_rate = (after - before) * 6 * way * (1 - way) / self.slip_time
        locked = clip(2 * self.lockup_engagement, 0, 1)
        torque = self.turbine_torque + locked * (self.engine_torque - self.turbine_torque)
        inertia = self.input_inertia + locked * self.engine_inertia
        slowing = TRUSTED * torque - inertia * target_rate + self.speed_gain * (self.input_speed - target)

        up, shift = new > old, minimum(old, new)
        lower, upper = pick(shift, self.capacity.lower), pick(shift, self.capacity.upper)
        by_old, by_new = maximum(where(up, -slowing, slowing), 0), maximum(where(up, slowing, -slowing), 0)
        holding = fabs(torque) + RESERVE
        leaving = ((1 - closing) ** 2 * by_old + (1 - releasing) * holding) / where(up, lower, upper)
        coming = (releasing * by_new + 1.5 * closing * holding) / where(up, upper, lower) + closing**6
        forward = both(old > 0, new > 0)
        self.flare = where(both(forward, old != new), maximum(self.input_speed - maximum(before, after), 0), 0)
        # Out of neutral or reverse, there is no speed to hold.
        gently = clip((elapsed - self.handover_time) / (duration - self.handover_time), 0, 1) ** 3
        return where(forward, minimum(leaving, 1), (1 - releasing) ** 3), where(forward, minimum(coming, 1), gently)

    def locks_up(self, gear: Scalar, speed: Scalar) -> Scalar:
        """Whether an open converter would, with the input at `speed`."""
        return both(gear >= self.lockup.gear, speed > self.lockup.speed)

    def _lock_up(self) -> None:
        lockup, travel = self.lockup, self.lockup_travel
        gear = maximum(self.engaged_gear, self.next_gear)
        speed = self.output_speed * pick(gear, self.ratio)
        allowed = minimum(self.engaged_gear, self.next_gear) >= lockup.gear
        self.start(self.locking, self.initial_lockup)
        self.switch(self.locking, both(allowed, speed > where(self.locking, UNLOCKING, 1) * lockup.speed))
        # The piston aims beyond its ends, so that it gets there.
        aim = where(self.locking, 1.05, -0.05)
        self.start(travel, where(self.initial_lockup, 1.05, -0.05))
        self.der(travel, clip(20 * (aim - travel), -5, 1) / lockup.time, absolute=1e-4)
        self.lockup_engagement = clip(travel, 0, 1) ** 2

    def _check(self) -> None:
        self.require(
            either(self.in_drive, self.gear <= self.gears),
            "gear = {}: this gearbox has -1 (reverse), 0 and 1 to {}.",
            self.gear,
            self.gears,
        )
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
            self.require(
                either(unused, self.ratio[gear] < self.ratio[gear - 1]),
                f"ratio[{gear + 1}] = {{}}: it must be below that of the gear before, {{}}.",
                self.ratio[gear],
                self.ratio[gear - 1],
            )
            for load in ("light", "full"):
                down, up = (getattr(line, load)[gear - 1] for line in (self.downshift, self.upshift))
                self.require(
                    either(unused, down < up),
                    f"downshift.{load}[{gear}] = {{}} rad/s: it must be below the upshift's {{}} rad/s, or it hunts.",
                    down,
                    up,
                )
