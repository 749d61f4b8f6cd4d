from driveline_fmu.components.vehicle.gear_changing import BLIP_BAND, SHIFT_PAUSE
from driveline_fmu.components.vehicle.pedalling import OVERTRAVEL, Pedalling
from driveline_fmu.modelling.component import Example
from driveline_fmu.modelling.declaration import internal, output, parameter, signal, state
from driveline_fmu.symbolic.ops import Scalar, both, clip, either, fabs, maximum, minimum, negate, where

HEADING_GAIN, YAW_RATE_GAIN = 0.6, 0.15  # rad/rad and s
AGAINST_THE_GEAR = 3.0  # m/s
FOOT_LAG = 4e-3  # s


def _foot_for(pedal: Scalar) -> Scalar:
    return (1 + 2 * OVERTRAVEL) * pedal - OVERTRAVEL


class Driver(Pedalling):
    """Plays a maneuver or passes on the host's controls, and works the clutch, gears and pedals where asked to."""

    role = "driver"
    stiff = False
    coarseness = 100.0
    example = Example({"initial_throttle": 1.0}, {"engine_speed": [(0.0, 100.0), (0.05, 420.0)]})

    clutch_down_time = parameter("s", 0.08, "Time to press the clutch pedal", above=0)
    clutch_up_time = parameter("s", 0.25, "Time to release the clutch pedal", above=0)
    initial_clutch = parameter("1", 1, "Clutch pedal at the start, when working the clutch", at_least=0, at_most=1)

    heading = signal("rad", "The car's heading")
    yaw_rate = signal("rad/s", "The car's rate of turn", display="deg/s")

    throttle = output("1", "Accelerator pedal; 1 is down")
    brake = output("1", "Brake pedal; 1 is down")
    in_drive = output("Boolean", "The choice of gear is left to an automatic")
    steering = output("rad", "Angle of the front wheels, positive to the left")
    target_speed = output("m/s", "The speed being followed, or 0", display="km/h")
    speed_error = output("m/s", "How far the car is ahead of that speed, or 0", display="km/h")
    grade = output("1", "The maneuver's grade, as rise over run")

    asked_clutch = internal("The clutch pedal that the orders name, or 0 where the driver works it")
    asked_throttle = internal("The throttle that the orders come to, before any lift for a change of gear")
    foot = state("1", "Position of the foot on the clutch pedal")

    def equations(self) -> None:
        now = self._orders(self.time)
        self.start(self.gear, self.initial_gear)
        self.start(self.wanted_gear, self.initial_gear)
        self.start(self.shifted_at, -SHIFT_PAUSE)
        manual, automatic = self.drivetrain == "manual", self.drivetrain == "automatic"
        now.works_clutch, now.clutch = both(manual, now.works_clutch), where(manual, now.clutch, 0)
        self.in_drive = both(automatic, now.picks_gear)
        first_clutch = where(now.works_clutch, self.initial_clutch, now.clutch)
        self.start(self.foot, _foot_for(first_clutch))
        self.start(self.under_way, first_clutch < 1)
        self.asked_clutch = where(now.works_clutch, 0, now.clutch)

        by_hand = either(manual, both(self.drivetrain == "electric", self.gears > 1))
        changing = both(by_hand, either(self.wanted_gear != self.gear, self.engaged_gear != self.gear))
        # Given the gears and the clutch, the driver adds nothing. Otherwise a change waits for the pedal.
        assists = either(now.works_clutch, now.picks_gear)
        shifting = both(assists, changing)
        operates = either(now.works_clutch, both(manual, shifting))
        self.clutch = where(operates, clip(self.foot, 0, 1), now.clutch)
        throttle, self.brake, eagerness = self._pedals(now, changing)
        self.asked_throttle = throttle
        grip, lacking = self._grip_left(), self._lacking_revs()
        aim = _foot_for(where(shifting, 1, self._clutch_aim(throttle, eagerness, grip, lacking)))
        travel = clip((aim - self.foot) / FOOT_LAG, -1 / self.clutch_up_time, 1 / self.clutch_down_time)
        self.der(self.foot, where(operates, travel, 0), absolute=1e-4)
        self.reinit(self.foot, _foot_for(now.clutch), when=negate(operates))

        picked = where(automatic, maximum(self.engaged_gear, 1), self._picked_gear(throttle, changing))
        wanted = where(now.picks_gear, picked, now.gear)
        self.switch(self.wanted_gear, wanted)
        self.switch(self.gear, wanted, when=either(negate(both(manual, assists)), self.clutch >= 1))
        self.switch(self.was_changing, changing)
        self.switch(self.shifted_at, self.time, when=both(self.was_changing, negate(changing)))
        # After a change the throttle comes back as the clutch does, or the engine would flare.
        declutched = where(both(self.under_way, now.works_clutch), self.clutch, 0)
        asked = where(both(shifting, self.under_way), 0, (1 - declutched) * throttle * grip)
        self.throttle = maximum(asked, declutched * minimum(lacking / BLIP_BAND, 1))
        correction = clip(-HEADING_GAIN * self.heading - YAW_RATE_GAIN * self.yaw_rate, -0.5, 0.5)
        self.steering = where(now.holds_heading, correction, now.steering)
        self.target_speed = where(now.follows_speed, now.speed, 0)
        self.speed_error = where(now.follows_speed, self.speed - now.speed, 0)
        self.grade = now.grade
        for gear, way, against in (("reverse", "forward", -1), ("a forward gear", "backward", 1)):
            self.warn(
                both(self.gear * against > 0, self.speed * against < -AGAINST_THE_GEAR),
                f"{gear} is selected while the car runs {way} at {{}} km/h.",
                3.6 * fabs(self.speed),
            )
