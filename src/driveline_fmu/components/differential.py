from math import pi, radians
from typing import Any

from driveline_fmu.components.contacts import SPEED_TOLERANCE, DryContact
from driveline_fmu.modelling.component import UNCHECKED, Example, Mechanical
from driveline_fmu.modelling.declaration import choice, count, output, parameter, signal, state
from driveline_fmu.modelling.flange import flange
from driveline_fmu.physics import locking
from driveline_fmu.physics.inertia import after_take_off
from driveline_fmu.physics.ops import TINY, Scalar, both, clip, either, fabs, maximum, sign, sqrt, where

NO_LIMIT = 1e9  # N.m, the capacity reported for a positive lock
MOST_FEEDBACK = 1 - 1e-9  # at 1, fully locking ramps would wedge themselves with no limit
SALISBURY = ("salisbury",)


def _side() -> Any:
    return flange(
        inertia=parameter("kg.m2", 0.01, "Inertia of the side gear and what turns with it", at_least=0),
        drive_torque=output("N.m", "Torque of the gears and clutches on this side"),
    )


def _ramp(degrees: float, description: str) -> Any:
    return parameter("rad", radians(degrees), description, above=0, at_most=pi / 2, only=SALISBURY, tunable=True)


def _set_up(unit: str, default: float, description: str, **bound: float) -> Any:
    return parameter(unit, default, description, only=SALISBURY, tunable=True, **bound)  # type: ignore[arg-type]


class Differential(Mechanical):
    """A three-shaft gear set with a torque-limited clutch: open, locked, cam and pawl, or Salisbury."""

    model_exchange = True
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
    kind = choice("open", "locked", "cam_and_pawl", "salisbury", description="Type of differential", tunable=True)
    power_ramp = _ramp(60, "Ramp angle under power")
    coast_ramp = _ramp(30, "Ramp angle on the overrun; 90 deg makes a 1-way unit")
    clutches = count(1, "Number of clutches", at_least=0, only=SALISBURY, tunable=True)
    preload = _set_up("N.m", 0, "Torque difference that the clutches hold with no load", at_least=0)
    locking_law = choice(
        "gpl_cosine", "gpl_cotangent", "physical", description="How ramps and clutches set the locking", tunable=True
    )
    ramp_selection = choice("throttle", "torque", description="What tells power from coast", tunable=True)
    plate_friction = _set_up(
        "1", locking.PLATE_FRICTION, "Physical law: friction coefficient of the plates", at_least=0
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
    clutch: Any = DryContact()

    def equations(self) -> None:
        carrier, left, right = self.carrier, self.left, self.right
        self.start(self.speed, self.initial_speed)
        self.start(self.slip, where(self.kind == "locked", 0, self.initial_slip))
        carrier.moves(self.speed, self.initial_angle, inertia=carrier.inertia + left.inertia + right.inertia)
        left.moves(self.speed + self.slip / 2, self.initial_angle, inertia=left.inertia)
        right.moves(self.speed - self.slip / 2, self.initial_angle, inertia=right.inertia)
        together, against, cross, cage = self._inertias()
        determinant = together * against - cross * cross

        total = carrier.load + left.load + right.load
        holding_bias = left.load - right.load - cross / together * total
        holding_pins = carrier.load - cage / together * total
        # Unequal sides make the cage's acceleration, and so the pins' torque, depend on the bias.
        feedback = clip(cage * cross / determinant, -MOST_FEEDBACK, MOST_FEEDBACK)
        slip_per_bias = 2 * together / determinant
        preload = where(self.kind == "salisbury", self.preload, 0)

        def sliding_bias(way: int) -> Scalar:
            unramped = holding_pins + feedback * (holding_bias - way * preload)
            fraction = self._fraction(unramped)
            return way * (fraction * fabs(unramped) / (1 + way * feedback * fraction * sign(unramped)) + preload)

        cam_locks = both(self.kind == "cam_and_pawl", both(self.cam_locking >= 1, self._under_power(holding_pins)))
        rigid = either(self.kind == "locked", cam_locks)
        forward, backward = (where(rigid, 0, slip_per_bias * (holding_bias - sliding_bias(way))) for way in (1, -1))
        slip_rate, stops = self.clutch.slides(self, self.slip, forward, backward)
        self._stop(either(stops, both(rigid, self.slip != 0)), cross / together, determinant / together)
        self.watch(where(rigid, 1e-9 - fabs(self.slip), 1), UNCHECKED)
        self.der(self.slip, slip_rate, absolute=SPEED_TOLERANCE)
        self.der(self.speed, (total - cross * slip_rate / 2) / together, absolute=SPEED_TOLERANCE)

        self.bias_torque = where(self.kind == "open", 0, holding_bias - slip_rate / slip_per_bias)
        pins = holding_pins + feedback * (holding_bias - self.bias_torque)
        left.drive_torque, right.drive_torque = (pins - self.bias_torque) / 2, (pins + self.bias_torque) / 2
        self.locking_fraction = self._fraction(pins)
        self.locking_capacity = where(rigid, NO_LIMIT, self.locking_fraction * fabs(pins) + preload)
        self.locked = both(self.clutch.holds(self, self.slip, rigid), self.locking_capacity > 0)
        self.clutch_power = self.bias_torque * self.slip / 2
        self.accumulate(self.energy.dissipated, self.clutch_power)
        self.energy.stored = sum(shaft.inertia * shaft.speed**2 for shaft in (carrier, left, right)) / 2
        self.energy.supplied = 0

    def _inertias(self) -> tuple[Scalar, Scalar, Scalar, Scalar]:
        """Of all turning together, of side against side, their cross term, and the cage's share of the first."""
        carrier, left, right = self.carrier, self.left, self.right
        sides, added = left.inertia + right.inertia, left.added_inertia + right.added_inertia
        whole = carrier.inertia + sides
        with_inertia = sum(shaft.inertia > 0 for shaft in (carrier, left, right))
        self.require(
            with_inertia >= where(self.kind == "locked", 1, 2),
            "carrier.inertia = {}, left.inertia = {} and right.inertia = {} kg.m2: at least two must be above 0,"
            " or one if the kind is locked.",
            carrier.inertia,
            left.inertia,
            right.inertia,
        )
        sides = maximum(sides, TINY)
        together, excess = after_take_off(whole, carrier.added_inertia + added)
        against, _ = after_take_off(sides, added)
        self.report_excess(excess, whole)
        lopsided = left.inertia - right.inertia
        taken = (sides - against) * (left.added_inertia - right.added_inertia) / maximum(added, TINY)
        # The bound keeps the mass matrix positive definite whatever has been taken off.
        bound = sqrt(together * against) * clip(fabs(lopsided) / sqrt(whole * sides), 0.8, 1 - 1e-12)
        return together, against, clip(lopsided - taken, -bound, bound), carrier.inertia * together / whole

    def _under_power(self, pins: Scalar) -> Scalar:
        return where(self.ramp_selection == "throttle", self.throttle > 0, pins > 0)

    def _fraction(self, pins: Scalar) -> Scalar:
        def of_kind(ramp: Scalar, cam: Scalar) -> Scalar:
            law, clutches = self.locking_law, self.clutches
            plates = locking.physical(ramp, clutches, self.plate_friction, self.friction_radius / self.ramp_radius)
            gpl = where(law == "gpl_cosine", locking.gpl_cosine(ramp, clutches), locking.gpl_cotangent(ramp, clutches))
            others = where(self.kind == "cam_and_pawl", cam, where(self.kind == "locked", 1, 0))
            return where(self.kind == "salisbury", where(law == "physical", plates, gpl), others)

        return where(self._under_power(pins), of_kind(self.power_ramp, self.cam_locking), of_kind(self.coast_ramp, 0))

    def _stop(self, when: Scalar, lever: Scalar, slip_inertia: Scalar) -> None:
        """End the slip in a plastic impact, which keeps the momentum and turns the rest into heat."""
        self.reinit(self.slip, 0, when=when)
        self.reinit(self.clutch.direction, 0, when=when)
        self.reinit(self.speed, self.speed + lever * self.slip / 2, when=when)
        self.reinit(self.energy.dissipated, self.energy.dissipated + slip_inertia * self.slip**2 / 8, when=when)
