"""A shift schedule, and the shift in which one clutch hands the torque to another."""

from typing import Any

from driveline_fmu.components.rotating.gearbox import MOST_GEARS
from driveline_fmu.modelling.component import Component
from driveline_fmu.modelling.declaration import count, group, internal, output, parameter, signal
from driveline_fmu.symbolic.ops import Scalar, both, clip, either, fabs, maximum, minimum, negate, pick, where

SHIFTS = MOST_GEARS - 1  # number n lies between gear n and the next
TRUSTED = 0.85  # share of the torque that an on-coming element takes unasked; less flares a little, and more ties up
RESERVE = 10.0  # N.m at the input, by which an element that is to hold exceeds its load
PAUSE = 1.0  # s, before a shift is taken back


def _line(light: float, full: float, what: str) -> Any:
    return group(
        light=[
            parameter("rad/s", light, f"Input speed in the lower gear {what}, off the throttle", above=0, per_gear=True)
        ]
        * SHIFTS,
        full=[parameter("rad/s", full, "The same at full throttle", above=0, per_gear=True)] * SHIFTS,
    )


class ClutchToClutch(Component):
    role = "shift_controller"
    stiff = False

    gears = count(1, "Number of forward gears", at_least=1, at_most=MOST_GEARS, per_gear=True)
    upshift = _line(210, 600, "above which it shifts up")
    downshift = _line(165, 520, "below which it shifts down")
    handover_time = parameter("s", 0.1, "Time in which the torque passes from one element to the other", above=0)
    slip_time = parameter("s", 0.3, "Time in which the input goes from one gear's speed to the other's", above=0)
    speed_gain = parameter("N.m.s/rad", 10, "Torque added per error in the input's speed in a shift", at_least=0)
    ratio = [parameter("1", 1, "Input speed over output speed in this gear", above=0, per_gear=True)] * MOST_GEARS
    input_inertia = parameter("kg.m2", 0.05, "Inertia that turns with the input", at_least=0)
    engine_inertia = parameter("kg.m2", 0.2, "Inertia that the engine adds while it is coupled", at_least=0)
    initial_gear = count(1, "Gear at the start", at_least=-1, at_most=MOST_GEARS, per_gear=True)

    gear = signal(
        "Integer", "The gear asked for", 1, at_least=-1, at_most=MOST_GEARS, per_gear=True, keeps_initial=True
    )
    in_drive = signal("Boolean", "The schedule picks the gear instead")
    throttle = signal("1", "Accelerator pedal; 1 is down", at_least=0, at_most=1, keeps_initial=True)
    input_speed = signal("rad/s", "Speed of the gear set's input", keeps_initial=True)
    output_speed = signal("rad/s", "Speed of its output", keeps_initial=True)

    engaged_gear = output("Integer", "The gear that is engaged, or that a shift is leaving")
    next_gear = output("Integer", "The gear that a shift is going to, or else engaged_gear")
    flare = output("rad/s", "How far the input runs ahead of the lower of those gears; 0 outside a forward shift")

    began_at = internal("When the last shift began")
    went_up = internal("That shift was to a higher gear")

    def _duration(self) -> Scalar:
        return 2 * self.handover_time + self.slip_time

    def _follow(self, wanted: Scalar, elapsed: Scalar) -> Scalar:
        """Begin a shift to the `wanted` gear once the last has ended. Gives whether one begins."""
        old, new = self.engaged_gear, self.next_gear
        self.start(old, self.initial_gear)
        self.start(new, self.initial_gear)
        self.start(self.began_at, -self._duration() - PAUSE)
        begins = both(old == new, wanted != old)
        self.switch(new, wanted, when=begins)
        self.switch(self.began_at, self.time, when=begins)
        self.switch(self.went_up, wanted > old, when=begins)
        self.switch(old, new, when=elapsed >= self._duration())
        return begins

    def _wanted(self, elapsed: Scalar) -> Scalar:
        """Forward gears are gone through one by one, as only neighbours are sure to differ by one pair of elements."""
        gear, rested = self.engaged_gear, elapsed > self._duration() + PAUSE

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

    def _shift(
        self, elapsed: Scalar, torque: Scalar, inertia: Scalar, of_old: Scalar, of_new: Scalar
    ) -> tuple[Scalar, Scalar]:
        """The engagements of the element that lets go and of the one that takes over.

        `torque` and `inertia` are the input's, and the other two are the torques there that the elements can carry.
        Between the two gears' speeds, the upper gear's element can only slow the input, and the lower's only speed
        it up. So whichever the input's speed calls for slips, and the other stays open.
        """
        old, new, duration = self.engaged_gear, self.next_gear, self._duration()
        releasing = clip(elapsed / self.handover_time, 0, 1)
        way = clip((elapsed - self.handover_time) / self.slip_time, 0, 1)
        closing = clip(1 - (duration - elapsed) / self.handover_time, 0, 1)

        before, after = (self.output_speed * pick(gear, self.ratio) for gear in (old, new))
        target = before + (after - before) * way * way * (3 - 2 * way)
        target_rate = (after - before) * 6 * way * (1 - way) / self.slip_time
        slowing = TRUSTED * torque - inertia * target_rate + self.speed_gain * (self.input_speed - target)

        up = new > old
        by_old, by_new = maximum(where(up, -slowing, slowing), 0), maximum(where(up, slowing, -slowing), 0)
        holding = fabs(torque) + RESERVE
        leaving = ((1 - closing) ** 2 * by_old + (1 - releasing) * holding) / of_old
        coming = (releasing * by_new + 1.5 * closing * holding) / of_new + closing**6
        forward = both(old > 0, new > 0)
        self.flare = where(both(forward, old != new), maximum(self.input_speed - maximum(before, after), 0), 0)
        # Out of neutral or reverse, there is no speed to hold.
        gently = clip((elapsed - self.handover_time) / (duration - self.handover_time), 0, 1) ** 3
        return where(forward, minimum(leaving, 1), (1 - releasing) ** 3), where(forward, minimum(coming, 1), gently)

    def _check_schedule(self) -> None:
        self.require(
            either(self.in_drive, self.gear <= self.gears),
            "gear = {}: this gearbox has -1 (reverse), 0 and 1 to {}.",
            self.gear,
            self.gears,
        )
        for gear in range(1, len(self.ratio)):
            unused = gear >= self.gears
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
