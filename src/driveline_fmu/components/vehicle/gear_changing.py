"""How a driver picks gears and works the clutch."""

from collections.abc import Sequence
from typing import NamedTuple

from driveline_fmu.components.rotating.gearbox import MOST_GEARS
from driveline_fmu.components.vehicle.orders import STANDING, Orders
from driveline_fmu.modelling.declaration import choice, count, flag, internal, output, parameter, signal
from driveline_fmu.symbolic.ops import TINY, Scalar, both, clip, either, fabs, maximum, minimum, negate, pick, where

SHIFT_PAUSE = 1.0  # s
BLIP_BAND, NEAR_ENOUGH = 0.5, 0.125  # shares of idle speed: the lack of revs that gets a full blip, and that may stay
BLIP_TIME, BLIP_FADE = 0.5, 0.1  # s that the clutch waits for the revs at most, and over which that ends
FEEDING_BAND = 1.5  # times idle speed, over which the clutch comes in as the engine speeds up


def bite_speed(throttle: Scalar, idle_speed: Scalar, launch_speed: Scalar) -> Scalar:
    """The engine speed from which the driver lets the clutch in. At a light pedal, the idle governor has to pull."""
    return 0.85 * idle_speed + throttle**5 * maximum(launch_speed - 0.85 * idle_speed, 0)


class ShiftHabit(NamedTuple):
    """The members are the driver's parameters of the same names."""

    gearing: Sequence[Scalar]
    gears: Scalar
    idle_speed: Scalar
    cruise_shift_speed: Scalar
    shift_speed: Scalar

    def next_gear(self, gear: Scalar, throttle: Scalar, speed: Scalar, disc_speed: Scalar) -> Scalar:
        change_up_at = self.cruise_shift_speed + throttle * throttle * (self.shift_speed - self.cruise_shift_speed)
        rolling, lower = (speed * pick(gear - down, self.gearing) for down in (0, 1))
        # Wheelspin alone is no reason to change up.
        up = both(gear < self.gears, both(disc_speed > change_up_at, rolling > 0.8 * change_up_at))
        # Off the throttle, first gear would only jolt the car. And it is soon run out.
        roomy = where(gear == 2, 0.55, 0.7)
        down = both(
            gear > where(throttle > 0, 1, 2), either(lower < roomy * change_up_at, rolling < 1.2 * self.idle_speed)
        )
        return where(up, gear + 1, where(down, gear - 1, gear))


class GearChanging(Orders):
    drivetrain = choice(
        "manual", "automatic", "electric", description="Only a manual has a clutch pedal; an automatic picks its gears"
    )
    gears = count(1, "Number of forward gears", at_least=1, at_most=MOST_GEARS, per_gear=True)
    gearing = [parameter("rad/m", 40, "Engine speed over road speed in this gear", above=0, per_gear=True)] * MOST_GEARS
    feels_gearing = flag(False, "The driver tells the gearing from disc_speed instead, as with a variator")
    disc_ratio = parameter("1", 1, "Engine speed over disc_speed with the clutch closed", nonzero=True)
    idle_speed = parameter("rad/s", 90, "The engine's idle speed", above=0, usual=(30, 400))
    launch_speed = parameter(
        "rad/s", 350, "Engine speed at which the clutch bites under full throttle", above=0, usual=(30, 1200)
    )
    shift_speed = parameter("rad/s", 650, "Engine speed for changing up under full throttle", above=0)
    cruise_shift_speed = parameter("rad/s", 270, "Engine speed for changing up under a light throttle", above=0)

    speed = signal("m/s", "The car's speed", display="km/h", keeps_initial=True)
    engine_speed = signal("rad/s", "The engine's speed", keeps_initial=True)
    disc_speed = signal("rad/s", "Speed of the clutch disc", keeps_initial=True)
    engaged_gear = signal("Integer", "The gear that the gearbox has engaged", 1, keeps_initial=True)

    clutch = output("1", "Clutch pedal; 1 is down")
    gear = output("Integer", "The gear asked for")

    wanted_gear = internal("The gear being changed to")
    shifted_at = internal("When the last change ended")
    under_way = internal("The launch is over, and the clutch may close")
    was_changing = internal("A change of gear is under way")

    def _gearing(self) -> Scalar:
        lowest = self.gearing[0]
        apparent = (fabs(self._disc_speed()) + lowest * STANDING) / (fabs(self.speed) + STANDING)
        return maximum(
            where(self.feels_gearing, clip(apparent, lowest / 20, lowest), pick(self.gear, self.gearing)), TINY
        )

    def _disc_speed(self) -> Scalar:
        """As the engine would turn with it."""
        return self.disc_ratio * self.disc_speed

    def _picked_gear(self, throttle: Scalar, changing: Scalar) -> Scalar:
        gear = self.gear
        habit = ShiftHabit(self.gearing, self.gears, self.idle_speed, self.cruise_shift_speed, self.shift_speed)
        rested = both(negate(self.was_changing), self.time > self.shifted_at + SHIFT_PAUSE)
        picked = where(rested, habit.next_gear(gear, throttle, self.speed, self._disc_speed()), gear)
        crawling = either(gear < 1, self.speed * self.gearing[0] < self.idle_speed)
        return where(changing, self.wanted_gear, where(crawling, 1, picked))

    def _clutch_aim(self, throttle: Scalar, eagerness: Scalar, grip: Scalar, lacking: Scalar) -> Scalar:
        """Feed the clutch in as the engine speeds up, close it once the car has caught up, and open it to stop."""
        reluctance = 0.25 * (1 - eagerness) * self.idle_speed
        bite, slowest = bite_speed(throttle, self.idle_speed, self.launch_speed), 0.75 * self.idle_speed + reluctance
        # A slipping clutch alone sets the wheels' torque. Meeting wheelspin by throttle alone sets up a surge.
        feeding = 1 - grip * clip((self.engine_speed - bite - reluctance) / (FEEDING_BAND * self.idle_speed), 0, 1)
        # Spinning wheels bring the disc up to speed too, but not the car.
        disc_speed = minimum(self._disc_speed(), 1.25 * fabs(self.speed) * self._gearing())
        caught_up = disc_speed > maximum(0.97 * self.engine_speed, 1.15 * slowest)
        closed = where(self.under_way, self._disc_speed() > slowest, caught_up)
        self.switch(self.under_way, either(self.drivetrain != "manual", closed))
        patience = clip((self.shifted_at + BLIP_TIME - self.time) / BLIP_FADE, 0, 1)
        return where(self.under_way, clip(lacking / NEAR_ENOUGH - 1, 0, patience), feeding)

    def _lacking_revs(self) -> Scalar:
        """How far the engine is below the next gear's speed, over idle speed. A blip makes that up."""
        matching = minimum(self.speed * pick(self.wanted_gear, self.gearing), self.shift_speed)
        return where(self.wanted_gear > 0, maximum(matching - self.engine_speed, 0) / self.idle_speed, 0)
