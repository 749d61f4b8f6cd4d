from math import pi
from typing import Any

from driveline_fmu.components.rotating.gearbox import MOST_GEARS
from driveline_fmu.modelling.component import Component, Example
from driveline_fmu.modelling.declaration import choice, count, group, internal, output, parameter, signal, state
from driveline_fmu.physics.engine import EngineMap
from driveline_fmu.physics.tyre import GRAVITY
from driveline_fmu.symbolic.ops import TINY, Scalar, both, clip, either, fabs, maximum, minimum, negate, pick, where

# A maneuver is a table. Pedals, steering and speed run straight from row to row; the rest holds until the next row.
RAMPED = ("throttle", "brake", "clutch", "steering", "speed", "effort")
HELD = ("gear", "follows_speed", "works_clutch", "picks_gear", "holds_heading", "keeps_gear", "keeps_speed")
COLUMNS = ("time", *RAMPED, *HELD, "grade")  # new ones go last, since packages hold rows
FLAT_OUT = {"throttle": 1.0, "gear": 1.0, "works_clutch": 1.0, "picks_gear": 1.0}

SPEED_GAIN, SPEED_RESET = 1.5, 0.6  # 1/s and 1/s2, a well-damped loop that is slow beside shuffle
HEADING_GAIN, YAW_RATE_GAIN = 0.6, 0.15  # rad/rad and s
MOST_STEERING = pi / 3  # that a maneuver may ask for, at the road wheels
STANDING = 0.3  # m/s
HOLDING_BRAKE, HOLDING_LAG = 0.3, 1.0  # and s, over which the foot settles on it
EAGER_THROTTLE, EAGER_DEMAND = 0.04, 0.7  # and m/s2, from which the driver lets the clutch pull the engine below idle
AGAINST_THE_GEAR = 3.0  # m/s
SPIN_BAND = 3.0  # m/s of wheelspin over which the driver lifts right off
SHIFT_PAUSE = 1.0  # s
BLIP_BAND, NEAR_ENOUGH = 0.5, 0.125  # shares of idle speed: the lack of revs that gets a full blip, and that may stay
BLIP_TIME, BLIP_FADE = 0.5, 0.1  # s that the clutch waits for the revs at most, and over which that ends
COUPLING = 0.1  # slip of a converter at idle, over which the engine's braking fades out
FEEDING_BAND = 1.5  # times idle speed, over which the clutch comes in as the engine speeds up
FOOT_LAG, OVERTRAVEL = 4e-3, 0.01  # s; and a share of the clutch's travel, so that the lagging foot gets to its ends


def bite_speed(throttle: Scalar, idle_speed: Scalar, launch_speed: Scalar) -> Scalar:
    """The engine speed from which the driver lets the clutch in. At a light pedal, the idle governor has to pull."""
    return 0.85 * idle_speed + throttle**5 * maximum(launch_speed - 0.85 * idle_speed, 0)


def _foot_for(pedal: Scalar) -> Scalar:
    return (1 + 2 * OVERTRAVEL) * pedal - OVERTRAVEL


def _pedal(name: str) -> Any:
    return signal("1", f"The host's {name} pedal; 1 is down", at_least=0, at_most=1)


def _row() -> Any:
    return group(**{name: internal("A column of the maneuver") for name in COLUMNS})


class Driver(Component):
    """Plays a maneuver or passes on the host's controls, and works the clutch, gears and pedals where asked to."""

    role = "driver"
    stiff = False
    coarseness = 100.0
    table_columns = COLUMNS
    default_table = (tuple(FLAT_OUT.get(name, 0.0) for name in COLUMNS),)
    example = Example({"initial_throttle": 1.0}, {"engine_speed": [(0.0, 100.0), (0.05, 350.0)]})

    source = choice(
        "maneuver",
        "host",
        "host_auto_clutch",
        "host_auto_gears",
        description="Who drives: the maneuver, or the host, alone or helped with the clutch or the gears too",
    )
    drivetrain = choice(
        "manual", "automatic", "electric", description="Only a manual has a clutch pedal; an automatic picks its gears"
    )
    gears = count(1, "Number of forward gears", at_least=1, at_most=MOST_GEARS)
    gearing = [parameter("rad/m", 40, "Engine speed over road speed in this gear", above=0)] * MOST_GEARS
    wheel_radius = parameter("m", 0.3, "Rolling radius of the driven wheels", above=0, usual=(0.1, 0.7))
    idle_speed = parameter("rad/s", 90, "The engine's idle speed", above=0, usual=(30, 400))
    launch_speed = parameter(
        "rad/s", 350, "Engine speed at which the clutch bites under full throttle", above=0, usual=(30, 1200)
    )
    shift_speed = parameter("rad/s", 650, "Engine speed for changing up under full throttle", above=0)
    cruise_shift_speed = parameter("rad/s", 270, "Engine speed for changing up under a light throttle", above=0)
    clutch_down_time = parameter("s", 0.08, "Time to press the clutch pedal", above=0)
    clutch_up_time = parameter("s", 0.25, "Time to release the clutch pedal", above=0)
    slip_limit = parameter(
        "1", 0, "Wheel slip beyond which the driver lifts; 0 never to lift", at_least=0, usual=(0, 1)
    )
    reaction_time = parameter("s", 0, "Lag in noticing an error in a speed that is followed", at_least=0, usual=(0, 1))
    mass = parameter("kg", 1300, "The car's mass", above=0, usual=(100, 20000.0))
    engine = group(
        idle_torque=parameter("N.m", 140, "Full-load torque at idle speed", above=0),
        peak_torque=parameter("N.m", 240, "Highest full-load torque", above=0),
        peak_speed=parameter("rad/s", 500, "Engine speed at that peak", at_least=0),
        max_power=parameter("W", 0, "Power that caps the full-load torque, as a motor's does; 0 for none", at_least=0),
        braking_torque=parameter("N.m", 15, "Friction torque, extrapolated to rest", at_least=0),
        braking_slope=parameter("N.m.s/rad", 0.05, "Rise of that torque with speed", at_least=0),
    )
    creep = parameter("N.m", 0, "Torque with which an automatic's converter pulls at idle and at rest", at_least=0)
    full_braking = parameter("m/s2", 9, "Slowing with the brake pedal down", above=0, usual=(2, 50))
    initial_gear = count(1, "Gear at the start", at_least=-1, at_most=MOST_GEARS)
    initial_speed = parameter("m/s", 0, "The car's speed at the start", display="km/h")
    initial_throttle = parameter("1", 0, "Throttle that holds the speed at the start", at_least=0, at_most=1)
    initial_trim = parameter("m/s2", 0, "Acceleration asked for at the start beyond that, to hold the speed")
    initial_clutch = parameter("1", 1, "Clutch pedal at the start, when working the clutch", at_least=0, at_most=1)

    speed = signal("m/s", "The car's speed", display="km/h", keeps_initial=True)
    engine_speed = signal("rad/s", "The engine's speed", keeps_initial=True)
    disc_speed = signal("rad/s", "Speed of the clutch disc", keeps_initial=True)
    axle_speed = signal("rad/s", "Mean speed of the driven wheels", keeps_initial=True)
    engaged_gear = signal("Integer", "The gear that the gearbox has engaged", 1, keeps_initial=True)
    heading = signal("rad", "The car's heading")
    yaw_rate = signal("rad/s", "The car's rate of turn", display="deg/s")
    host = group(
        throttle=_pedal("accelerator"),
        brake=_pedal("brake"),
        clutch=_pedal("clutch"),
        gear=signal("Integer", "The host's gear", 1, at_least=-1, at_most=MOST_GEARS),
        steering=signal("rad", "The host's angle of the front wheels", above=-pi / 2, below=pi / 2),
    )

    throttle = output("1", "Accelerator pedal; 1 is down")
    brake = output("1", "Brake pedal; 1 is down")
    clutch = output("1", "Clutch pedal; 1 is down")
    gear = output("Integer", "The gear asked for")
    in_drive = output("Boolean", "The choice of gear is left to an automatic")
    steering = output("rad", "Angle of the front wheels, positive to the left")
    target_speed = output("m/s", "The speed being followed, or 0", display="km/h")
    grade = output("1", "The maneuver's grade, as rise over run")

    row = _row()
    next_row = _row()
    wanted_gear = internal("The gear being changed to")
    shifted_at = internal("When the last change ended")
    under_way = internal("The launch is over, and the clutch may close")
    was_changing = internal("A change of gear is under way")
    asked_clutch = internal("The clutch pedal that the orders name, or 0 where the driver works it")
    asked_throttle = internal("The throttle that the orders come to, before any lift for a change of gear")
    acceleration = internal("The car's, which only its start in steady running supplies")
    trim = state("m/s2", "Acceleration that makes up for drag and grade")
    noticed = state("m/s", "The error in speed, after the reaction time")
    hold = state("1", "Position of the foot that holds the car on the brake")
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
        self.grade = now.grade
        for gear, way, against in (("reverse", "forward", -1), ("a forward gear", "backward", 1)):
            self.warn(
                both(self.gear * against > 0, self.speed * against < -AGAINST_THE_GEAR),
                f"{gear} is selected while the car runs {way} at {{}} km/h.",
                3.6 * fabs(self.speed),
            )

    def _orders(self, time: Scalar) -> Any:
        """What the maneuver or the host asks for at `time`."""
        row, following, own = self.row, self.next_row, self.source == "maneuver"
        span = maximum(following.time - row.time, TINY)
        share = clip((time - row.time) / span, 0, 1)
        ramped = (*RAMPED, "grade")
        table = {name: getattr(row, name) + share * (getattr(following, name) - getattr(row, name)) for name in ramped}
        table |= {name: getattr(row, name) for name in HELD} | {"slope": (following.speed - row.speed) / span}
        table["gear"] = where(row.keeps_gear, self.initial_gear, row.gear)
        table["speed"] = where(row.keeps_speed, self.initial_speed, table["speed"])
        host = vars(self.host) | {"works_clutch": self.source != "host", "picks_gear": self.source == "host_auto_gears"}
        return group(**{name: where(own, value, host.get(name, 0)) for name, value in table.items()})

    def _gearing(self) -> Scalar:
        return pick(self.gear, self.gearing)

    def _felt_engine(self) -> EngineMap:
        known = self.engine
        speeds = [self.idle_speed, maximum(known.peak_speed, 1.01 * self.idle_speed)]
        most = known.max_power / maximum(fabs(self.engine_speed), TINY)
        torques = [where(known.max_power > 0, minimum(t, most), t) for t in (known.idle_torque, known.peak_torque)]
        return EngineMap(speeds, torques, known.braking_torque, known.braking_slope, self.idle_speed, self.shift_speed)

    def _pedals(self, now: Any, changing: Scalar) -> tuple[Scalar, Scalar, Scalar]:
        """The throttle, the brake, and from 0 to 1 how much the driver wants to move off."""
        climbing = GRAVITY * now.grade
        error, engine, per_torque = now.speed - self.speed, self._felt_engine(), self._gearing() / self.mass
        noticed = self._noticed(error)
        demand = where(now.follows_speed, now.slope + climbing + SPEED_GAIN * noticed + self.trim, now.effort)
        creeping, braking = self._off_the_throttle(engine)
        pulling = engine.load_for(self.engine_speed, demand / per_torque - where(now.follows_speed, creeping, 0))
        # Once the foot is on its way to the brake, an automatic's creep does not call it off.
        waiting = both(now.speed < STANDING, both(now.slope <= 0, self.speed < STANDING + 10 * self.hold))
        throttle = where(waiting, 0, pulling * where(self.under_way, 1, clip(demand / 0.05, 0, 1)))
        overrun = (braking - creeping) * per_torque
        slowing = maximum(-(demand + overrun), where(waiting, fabs(climbing), 0))
        brake = clip(maximum(slowing / self.full_braking, self._held_brake(now, waiting)), 0, 1)
        # The trim fades out as a pedal nears the floor. A sharp end would make it chatter there.
        learning = where(both(now.follows_speed, negate(changing)), clip(20 * (1 - maximum(throttle, brake)), 0, 1), 0)
        self.der(self.trim, learning * SPEED_RESET * error, absolute=1e-4)
        self.reinit(self.trim, 0, when=waiting)
        holding = engine.net_torque(self.initial_speed * self._gearing(), self.initial_throttle) * per_torque
        known = where(both(self.under_way, negate(waiting)), holding - climbing, 0)
        self.start(self.trim, known + self.initial_trim)
        self.initial(self.initial_trim, self.trim - known)
        self.steady(
            self.trim,
            rate=where(both(self.under_way, negate(waiting)), 10 * learning * (now.slope - self.acceleration), 0),
        )
        told = maximum(now.throttle, where(now.effort > 0, pulling, 0))
        eagerness = where(now.follows_speed, where(waiting, 0, demand / EAGER_DEMAND), told / EAGER_THROTTLE)
        return (
            where(now.follows_speed, throttle, told),
            where(now.follows_speed, brake, now.brake),
            clip(eagerness, 0, 1),
        )

    def _noticed(self, error: Scalar) -> Scalar:
        """A foot that answers at once feeds the shuffle of a drive that answers at once, as a motor does."""
        lags = self.reaction_time > 0
        self.der(
            self.noticed, where(lags, (error - self.noticed) / maximum(self.reaction_time, TINY), 0), absolute=1e-4
        )
        return where(lags, self.noticed, error)

    def _off_the_throttle(self, engine: EngineMap) -> tuple[Scalar, Scalar]:
        """The torques that then pull the car and slow it. A converter pulls while its turbine is below idle speed."""
        slip = where(self.creep > 0, clip(1 - self.speed * self._gearing() / self.idle_speed, 0, 1), 0)
        coupled = (1 - self.clutch) * maximum(1 - slip / COUPLING, 0)
        return self.creep * slip, coupled * engine.friction(self.engine_speed)

    def _held_brake(self, now: Any, waiting: Scalar) -> Scalar:
        """It comes on gently, so that the car stops with no jolt, and goes slowly on a hill."""
        aim = where(both(now.follows_speed, waiting), HOLDING_BRAKE + OVERTRAVEL, 0)
        lag = where(waiting, HOLDING_LAG, 0.03 + 3 * maximum(now.grade, 0))
        stands = both(both(now.follows_speed, now.slope <= 0), maximum(now.speed, self.speed) < STANDING)
        self.start(self.hold, where(stands, HOLDING_BRAKE + OVERTRAVEL, 0))
        self.der(self.hold, (aim - self.hold) / lag, absolute=1e-4)
        return self.hold - OVERTRAVEL

    def _picked_gear(self, throttle: Scalar, changing: Scalar) -> Scalar:
        gear = self.gear
        change_up_at = self.cruise_shift_speed + throttle * throttle * (self.shift_speed - self.cruise_shift_speed)
        rolling, lower = (self.speed * pick(gear - down, self.gearing) for down in (0, 1))
        # Wheelspin alone is no reason to change up.
        up = both(gear < self.gears, both(self.disc_speed > change_up_at, rolling > 0.8 * change_up_at))
        # Off the throttle, first gear would only jolt the car.
        down = both(
            gear > where(throttle > 0, 1, 2), either(lower < 0.7 * change_up_at, rolling < 1.2 * self.idle_speed)
        )
        rested = both(negate(self.was_changing), self.time > self.shifted_at + SHIFT_PAUSE)
        picked = where(rested, where(up, gear + 1, where(down, gear - 1, gear)), gear)
        crawling = either(gear < 1, self.speed * self.gearing[0] < self.idle_speed)
        return where(changing, self.wanted_gear, where(crawling, 1, picked))

    def _clutch_aim(self, throttle: Scalar, eagerness: Scalar, grip: Scalar, lacking: Scalar) -> Scalar:
        """Feed the clutch in as the engine speeds up, close it once the car has caught up, and open it to stop."""
        reluctance = 0.25 * (1 - eagerness) * self.idle_speed
        bite, slowest = bite_speed(throttle, self.idle_speed, self.launch_speed), 0.75 * self.idle_speed + reluctance
        # A slipping clutch alone sets the wheels' torque. Meeting wheelspin by throttle alone sets up a surge.
        feeding = 1 - grip * clip((self.engine_speed - bite - reluctance) / (FEEDING_BAND * self.idle_speed), 0, 1)
        # Spinning wheels bring the disc up to speed too, but not the car.
        disc_speed = minimum(self.disc_speed, 1.25 * fabs(self.speed) * self._gearing())
        caught_up = disc_speed > maximum(0.97 * self.engine_speed, 1.15 * slowest)
        closed = where(self.under_way, self.disc_speed > slowest, caught_up)
        self.switch(self.under_way, either(self.drivetrain != "manual", closed))
        patience = clip((self.shifted_at + BLIP_TIME - self.time) / BLIP_FADE, 0, 1)
        return where(self.under_way, clip(lacking / NEAR_ENOUGH - 1, 0, patience), feeding)

    def _lacking_revs(self) -> Scalar:
        """How far the engine is below the next gear's speed, over idle speed. A blip makes that up."""
        matching = minimum(self.speed * pick(self.wanted_gear, self.gearing), self.shift_speed)
        return where(self.wanted_gear > 0, maximum(matching - self.engine_speed, 0) / self.idle_speed, 0)

    def _grip_left(self) -> Scalar:
        spin = fabs(self.axle_speed) * self.wheel_radius - (1 + self.slip_limit) * fabs(self.speed)
        return where(self.slip_limit > 0, minimum(maximum(1.3 - spin / SPIN_BAND, 0), 1), 1)
