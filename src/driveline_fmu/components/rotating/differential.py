from math import pi, radians
from typing import Any

from driveline_fmu.modelling.component import Example
from driveline_fmu.modelling.declaration import choice, count, internal, output, parameter, signal, state
from driveline_fmu.modelling.flange import flange
from driveline_fmu.modelling.mechanical import LOOSELY, Mechanical
from driveline_fmu.physics import locking
from driveline_fmu.symbolic.ops import Scalar, both, either, fabs, where

NO_LIMIT = 1e9  # N.m, the capacity reported for a positive lock
SALISBURY = ("salisbury",)


def _side() -> Any:
    return flange(
        inertia=parameter("kg.m2", 0.01, "Inertia of the side gear and what turns with it", at_least=0),
        drive_torque=output("N.m", "Torque of the gears and clutches on this side"),
    )


def _ramp(degrees: float, description: str) -> Any:
    return parameter("rad", radians(degrees), description, above=0, at_most=pi / 2, only=SALISBURY, tunable=True)


def _set_up(unit: str, default: float, description: str, **bound: Any) -> Any:
    return parameter(unit, default, description, only=SALISBURY, tunable=True, **bound)


class Differential(Mechanical):
    """A three-shaft gear set with a slip limiter: open, locked, cam and pawl, Salisbury, Torsen or viscous."""

    role = "differential"
    example = Example(
        {"kind": "salisbury", "preload": 5.0},
        {
            "throttle": [(0.0, 1.0)],
            "carrier.torque": [(0.0, 100.0)],
            "left.torque": [(0.0, -49.0), (0.05, -40.0), (0.08, -49.0)],
            "right.torque": [(0.0, -50.0)],
        },
    )

    carrier = flange(inertia=parameter("kg.m2", 0.04, "Inertia of the cage", at_least=0))
    left = _side()
    right = _side()
    kind = choice(
        "open",
        "locked",
        "cam_and_pawl",
        "salisbury",
        "torsen",
        "viscous",
        description="Type of differential",
        tunable=True,
    )
    power_ramp = _ramp(60, "Ramp angle under power")
    coast_ramp = _ramp(30, "Ramp angle on the overrun; 90 deg makes a 1-way unit")
    clutches = count(1, "Number of clutches", at_least=0, only=SALISBURY, tunable=True)
    preload = _set_up("N.m", 0, "Torque difference that the clutches hold with no load", at_least=0)
    locking_law = choice(
        "gpl_cosine", "gpl_cotangent", "physical", description="How ramps and clutches set the locking", tunable=True
    )
    ramp_selection = choice("throttle", "torque", description="What tells power from coast", tunable=True)
    plate_friction = _set_up(
        "1", locking.PLATE_FRICTION, "Physical law: friction coefficient of the plates", at_least=0, usual=(0, 1)
    )
    friction_radius = _set_up("m", locking.FRICTION_RADIUS, "Physical law: mean radius of the plates", above=0)
    ramp_radius = _set_up(
        "m", locking.RAMP_RADIUS, "Physical law: radius at which the cross pins meet the ramps", above=0
    )
    cam_locking = parameter(
        "1",
        1,
        "Locking fraction under power; 1 is a positive lock",
        at_least=0,
        at_most=1,
        only=("cam_and_pawl",),
        tunable=True,
    )
    split = parameter("1", 0.5, "Share of the torque that the gears give to left", above=0, below=1)
    bias_ratio = parameter(
        "1", 3, "Most torque on the slower side over that on the faster", at_least=1, only=("torsen",), tunable=True
    )
    viscous_damping = parameter(
        "N.m.s/rad", 10, "Torque difference over slip", at_least=0, only=("viscous",), tunable=True
    )
    initial_speed = parameter("rad/s", 0, "Speed of the carrier at the start")
    initial_slip = parameter("rad/s", 0, "Slip at the start")
    initial_angle = parameter("rad", 0, "Angle of all three flanges at the start")
    throttle = signal("1", "Any value above 0 is power", at_least=0, at_most=1)

    locking_fraction = output("1", "Share of the cross pins' torque that the clutches can carry")
    locking_capacity = output("N.m", "Torque difference at which the sides slip; 1e9 for a positive lock")
    bias_torque = output("N.m", "Torque difference that the clutches carry now, positive from left to right")
    slip = output("rad/s", "Left speed less right speed")
    locked = output("Boolean", "The sides are held together")
    clutch_power = output("W", "Rate at which the clutches make heat")

    speed = state("rad/s", "Speed of the carrier")
    on_throttle = internal("A mode, so that the equations of motion are factorised only when it changes")

    def equations(self) -> None:
        carrier, left, right = self.carrier, self.left, self.right
        for shaft in (carrier, left, right):
            self.add_body(shaft.inertia, shaft.speed)
            self.start(shaft.angle, self.initial_angle)
        pins = self.add_gear(carrier.speed - self.split * left.speed - (1 - self.split) * right.speed)
        preload = where(self.kind == "salisbury", self.preload, 0)
        cam_locks = both(self.kind == "cam_and_pawl", both(self.cam_locking >= 1, self._under_power(pins)))
        rigid = either(self.kind == "locked", cam_locks)
        clutches = self.add_friction("clutches", self.slip / 2, preload, grows_with=(pins, self._fraction), rigid=rigid)
        viscous = where(self.kind == "viscous", self.viscous_damping, 0) * self.slip
        self.add_torque(-viscous / 2, self.slip, work="heat")

        self.bias_torque, self.clutch_power = clutches.torque + viscous, clutches.power + viscous * self.slip / 2
        left.drive_torque = self.split * pins - self.bias_torque / 2
        right.drive_torque = pins - left.drive_torque
        self.locking_fraction = self._fraction(clutches.torque, pins)
        self.locking_capacity = where(rigid, NO_LIMIT, self.locking_fraction * fabs(pins) + preload)
        self.locked = both(clutches.holds, self.locking_capacity > 0)

        on_throttle = both(self.kind.among(("salisbury", "cam_and_pawl")), self.throttle > 0)
        self.start(self.on_throttle, on_throttle)
        self.switch(self.on_throttle, on_throttle)
        self.coordinate(self.speed, carrier.speed)
        self.coordinate(self.slip, left.speed - right.speed)
        self._start()

    def _start(self) -> None:
        locked, inertias = self.kind == "locked", [shaft.inertia for shaft in (self.carrier, self.left, self.right)]
        self.start(self.speed, self.initial_speed)
        self.start(self.slip, where(locked, 0, self.initial_slip))
        self.initial(self.initial_slip, self.slip, when=self.kind != "locked")
        self.in_step(self.slip, where(locked, 1, LOOSELY))
        self.require_inertia(
            sum(inertia > 0 for inertia in inertias) >= where(locked, 1, 2),
            "carrier.inertia = {}, left.inertia = {} and right.inertia = {} kg.m2: at least two must be above 0,"
            " or one if the kind is locked.",
            *inertias,
        )

    def _under_power(self, pins: Scalar) -> Scalar:
        return where(self.ramp_selection == "throttle", self.on_throttle, pins > 0)

    def _fraction(self, bias: Scalar, pins: Scalar) -> Scalar:
        """Only the signs of the two torques count."""
        favoured = where(bias * pins > 0, 1 - self.split, self.split)

        def of_kind(ramp: Scalar, cam: Scalar) -> Scalar:
            law, clutches = self.locking_law, self.clutches
            plates = locking.physical(ramp, clutches, self.plate_friction, self.friction_radius / self.ramp_radius)
            gpl = where(law == "gpl_cosine", locking.gpl_cosine(ramp, clutches), locking.gpl_cotangent(ramp, clutches))
            others = where(self.kind == "cam_and_pawl", cam, where(self.kind == "locked", 1, 0))
            return where(self.kind == "salisbury", where(law == "physical", plates, gpl), others)

        ramps = where(self._under_power(pins), of_kind(self.power_ramp, self.cam_locking), of_kind(self.coast_ramp, 0))
        return where(self.kind == "torsen", locking.torsen(self.bias_ratio, favoured), ramps)
