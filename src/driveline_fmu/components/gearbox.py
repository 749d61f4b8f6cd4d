from typing import Any

from driveline_fmu.components.contacts import SPEED_TOLERANCE, STOP_TOLERANCE, DryContact
from driveline_fmu.modelling.component import Example, Mechanical
from driveline_fmu.modelling.declaration import count, group, internal, output, parameter, signal, state
from driveline_fmu.modelling.flange import flange
from driveline_fmu.physics.dry_friction import lossy_acceleration
from driveline_fmu.physics.inertia import after_take_off, reflected, side_inertias
from driveline_fmu.physics.ops import Scalar, both, either, fabs, maximum, negate, pick, sign, where

MOST_GEARS = 8
LEAST_SHARE = 1e-9  # of the train's inertia, lent to a side with none while the train is split


class Gearbox(Mechanical):
    """Four geared rods with reflected inertia, selectable gears, a synchroniser and losses."""

    model_exchange = True
    example = Example(
        {"ratio[1]": 3.0, "ratio[2]": 2.0, "efficiency[1]": 0.95, "initial_speed": 100.0},
        {"a.torque": [(0.0, 20.0), (0.08, 0.0)], "gear": [(0.0, 1), (0.1, 2)]},
    )

    a = flange()
    b = flange()
    rod = [group(inertia=parameter("kg.m2", 0.01, "Inertia about the rod's own axis", at_least=0))] * 4
    gears = count(MOST_GEARS, "Number of forward gears", at_least=1, at_most=MOST_GEARS)
    ratio = [parameter("1", 1, "Speed of rod 1 over that of rod 4 in this gear", nonzero=True)] * MOST_GEARS
    reverse_ratio = parameter(
        "1", -1, "Overall ratio in reverse, which turns b backward whatever the sign", nonzero=True
    )
    primary_ratio = parameter("1", 1, "Speed of rod 1 over that of rod 2", nonzero=True)
    drop_ratio = parameter("1", 1, "Speed of rod 3 over that of rod 4", nonzero=True)
    efficiency = [parameter("1", 1, "Share of the power that this gear passes on", above=0, at_most=1)] * MOST_GEARS
    reverse_efficiency = parameter("1", 1, "Share of the power that reverse passes on", above=0, at_most=1)
    drag_torque = parameter("N.m", 0, "Dry friction on rod 1", at_least=0)
    drag_damping = parameter("N.m.s/rad", 0, "Viscous friction on rod 1", at_least=0)
    synchroniser_torque = parameter("N.m", 200, "Torque of the synchroniser, as felt at a", above=0)
    initial_speed = parameter("rad/s", 0, "Speed of a at the start")
    initial_angle = parameter("rad", 0, "Angle of a at the start")
    initial_output_speed = parameter("rad/s", 0, "Speed of b at a start in neutral")
    gear = signal(
        "Integer",
        "-1 is reverse and 0 neutral; it starts engaged",
        1,
        at_least=-1,
        at_most=MOST_GEARS,
        keeps_initial=True,
    )

    effective_inertia = output("kg.m2", "Inertia felt at a")
    engaged_gear = output("Integer", "The gear that is engaged; 0 in neutral and while synchronising", wired=True)
    housing_torque = output("N.m", "Torque of the housing on its mounts")

    input_speed = state("rad/s", "Speed of rod 1")
    output_speed = state("rad/s", "Speed of rod 4")
    friction: Any = DryContact()
    synchronised = group(
        gear=internal("The gear last asked for"), direction=internal("Sign of the synchroniser's slip")
    )

    def equations(self) -> None:
        a, b, (j1, j2, j3, j4) = self.a, self.b, (rod.inertia for rod in self.rod)
        ratio = pick(self.gear, [-fabs(self.reverse_ratio), 1, *self.ratio], first=-1)
        efficiency = pick(self.gear, [self.reverse_efficiency, 1, *self.efficiency], first=-1)
        input_inertia, output_inertia = side_inertias((j1, j2, j3, j4), self.primary_ratio, self.drop_ratio)
        train = input_inertia + reflected(output_inertia, ratio)
        self._check(input_inertia, output_inertia)

        neutral = self.gear == 0
        self.start(self.input_speed, self.initial_speed)
        self.start(self.output_speed, where(neutral, self.initial_output_speed, self.initial_speed / ratio))
        self.start(self.engaged_gear, self.gear)
        self.start(self.synchronised.gear, self.gear)
        a.moves(self.input_speed, self.initial_angle, inertia=input_inertia)
        b.moves(self.output_speed, self.initial_angle / ratio, inertia=output_inertia)

        drive = a.load - self.drag_damping * self.input_speed
        slip = self.input_speed - ratio * self.output_speed
        if self.case("engaged", both(self.engaged_gear == self.gear, self.gear != 0)):
            moving, excess = after_take_off(train, a.added_inertia + reflected(b.added_inertia, ratio))
            sides = (input_inertia * (moving / train), moving - input_inertia * (moving / train))
            load = b.load / ratio
            forward, backward = (
                lossy_acceleration(way, (drive - way * self.drag_torque, load), sides, efficiency) for way in (1, -1)
            )
            input_rate, stops = self.friction.slides(self, self.input_speed, forward, backward)
            output_rate = input_rate / ratio
            self.reinit(self.output_speed, where(stops, 0, self.input_speed / ratio))
            self.reinit(self.input_speed, 0, when=stops)
            dry_loss = (drive + load - moving * input_rate) * self.input_speed
            loss = where(either(efficiency < 1, self.drag_torque > 0), dry_loss, 0)
            self.effective_inertia = train
        else:
            first, first_excess = after_take_off(maximum(input_inertia, LEAST_SHARE * train), a.added_inertia)
            least_output = LEAST_SHARE * train * ratio * ratio
            second, second_excess = after_take_off(maximum(output_inertia, least_output), b.added_inertia)
            excess = first_excess + reflected(second_excess, ratio)
            cone = where(neutral, 0, self.synchronised.direction * self.synchroniser_torque)
            forward, backward = ((drive - cone - way * self.drag_torque) / first for way in (1, -1))
            input_rate, stops = self.friction.slides(self, self.input_speed, forward, backward)
            output_rate = (b.load + ratio * cone) / second
            self.reinit(self.input_speed, 0, when=stops)
            self._synchronise(slip, ratio, first, reflected(second, ratio), input_inertia * output_inertia == 0)
            # Not drag times |speed|, whose slope at rest would mislead the solver's first step.
            dry_loss = (drive - cone - first * input_rate) * self.input_speed
            loss = cone * slip + where(self.drag_torque > 0, dry_loss, 0)
            self.effective_inertia = input_inertia

        self.der(self.input_speed, input_rate, absolute=SPEED_TOLERANCE)
        self.der(self.output_speed, output_rate, absolute=SPEED_TOLERANCE)
        self.accumulate(self.energy.dissipated, loss + self.drag_damping * self.input_speed**2)
        self.energy.stored = (input_inertia * self.input_speed**2 + output_inertia * self.output_speed**2) / 2
        self.energy.supplied = 0
        self.report_excess(excess, train)
        self.housing_torque = (
            a.load
            + b.load
            - (j1 + j2 / self.primary_ratio - a.added_inertia) * input_rate
            - (j4 + j3 * self.drop_ratio - b.added_inertia) * output_rate
        )

    def _synchronise(self, slip: Scalar, ratio: Scalar, first: Scalar, second: Scalar, at_once: Scalar) -> None:
        """Engage the dogs when the slip passes through zero, keeping the momentum of both sides."""
        memory = self.synchronised
        direction = where(memory.gear == self.gear, memory.direction, sign(slip))
        meets = both(self.gear != 0, either(at_once, direction * slip <= 0))
        common = self.input_speed - slip * second / (first + second)
        self.watch(where(self.gear == 0, 1, direction * slip), STOP_TOLERANCE)
        self.reinit(memory.gear, self.gear)
        self.reinit(memory.direction, sign(slip))
        self.reinit(self.engaged_gear, where(meets, self.gear, 0))
        self.reinit(self.input_speed, common, when=meets)
        self.reinit(self.output_speed, common / ratio, when=meets)
        self.reinit(self.friction.direction, sign(common), when=meets)

    def _check(self, input_inertia: Scalar, output_inertia: Scalar) -> None:
        self.require(input_inertia + output_inertia > 0, "rod[1..4].inertia are all 0: at least one must be above 0.")
        self.require(
            self.gear <= self.gears, "gear = {}: this gearbox has -1 (reverse), 0 and 1 to {}.", self.gear, self.gears
        )
        for name, end, inertia, rods in (("a", self.a, input_inertia, "1..2"), ("b", self.b, output_inertia, "3..4")):
            self.require(
                negate(both(inertia == 0, both(self.gear == 0, end.torque != 0))),
                f"{name}.torque = {{}} in neutral, where rod[{rods}].inertia = 0 leaves nothing to take it."
                " Give one of them an inertia above 0.",
                end.torque,
            )
