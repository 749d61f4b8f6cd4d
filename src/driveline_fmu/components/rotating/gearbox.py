from driveline_fmu.modelling.component import Example
from driveline_fmu.modelling.declaration import count, group, output, parameter, signal, state
from driveline_fmu.modelling.flange import flange
from driveline_fmu.modelling.housing import housing
from driveline_fmu.modelling.mechanical import Mechanical
from driveline_fmu.physics.inertia import reflected, side_inertias
from driveline_fmu.symbolic.ops import Scalar, both, fabs, negate, pick, where

MOST_GEARS = 8  # as declared; system/gear_counts.py makes room for more
LEAST_SHARE = 1e-9  # of the train's inertia, lent to a side with none, for when the train is split


class Gearbox(Mechanical):
    """Four geared rods with reflected inertia, selectable gears, a synchroniser and losses."""

    role = "gearbox"
    example = Example(
        {"ratio[1]": 3.0, "ratio[2]": 2.0, "efficiency[1]": 0.95, "initial_speed": 100.0},
        {"a.torque": [(0.0, 20.0), (0.08, 0.0)], "gear": [(0.0, 1), (0.1, 2)]},
    )

    a = flange()
    b = flange()
    housing = housing()
    rod = [group(inertia=parameter("kg.m2", 0.01, "Inertia about the rod's own axis", at_least=0))] * 4
    gears = count(MOST_GEARS, "Number of forward gears", at_least=1, at_most=MOST_GEARS, per_gear=True)
    ratio = [
        parameter(
            "1", 1, "Speed of rod 1 over that of rod 4 in this gear", nonzero=True, usual=(0.2, 30), per_gear=True
        )
    ] * MOST_GEARS
    reverse_ratio = parameter(
        "1", -1, "Overall ratio in reverse, which turns b backward whatever the sign", nonzero=True, usual=(0.2, 30)
    )
    primary_ratio = parameter("1", 1, "Speed of rod 1 over that of rod 2", nonzero=True)
    drop_ratio = parameter("1", 1, "Speed of rod 3 over that of rod 4", nonzero=True)
    efficiency = [
        parameter("1", 1, "Share of the power that this gear passes on", above=0, at_most=1, per_gear=True)
    ] * MOST_GEARS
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
        per_gear=True,
        keeps_initial=True,
    )

    effective_inertia = output("kg.m2", "Inertia felt at a")
    engaged_gear = output("Integer", "The gear that is engaged; 0 in neutral and while synchronising", wired=True)
    housing_torque = output("N.m", "Torque of the housing on its mounts")

    input_speed = state("rad/s", "Speed of rod 1")
    output_speed = state("rad/s", "Speed of rod 4")

    def equations(self) -> None:
        ends, casing = (self.input_speed, self.output_speed), self.housing.speed
        inner, outer = (speed - casing for speed in ends)
        ratio = pick(self.gear, [-fabs(self.reverse_ratio), 1, *self.ratio], first=-1)
        efficiency = pick(self.gear, [self.reverse_efficiency, 1, *self.efficiency], first=-1)
        neutral = self.gear == 0
        self.coordinate(self.input_speed, self.a.speed)
        self.coordinate(self.output_speed, self.b.speed)
        inertias = [rod.inertia for rod in self.rod]
        for inertia, speed in zip(inertias, self._rods(*ends, casing), strict=True):
            self.add_body(inertia, speed)
        sides = side_inertias(inertias, self.primary_ratio, self.drop_ratio)
        train, one_sided = sides[0] + reflected(sides[1], ratio), sides[0] * sides[1] == 0
        for side, speed in zip(sides, ends, strict=True):
            self.add_body(where(side == 0, LEAST_SHARE * sum(sides), 0), speed)

        # The cone brings the two sides to one speed, and then the dogs hold whatever comes.
        cone, at_once = where(neutral, 0, self.synchroniser_torque), both(one_sided, negate(neutral))
        dogs = self.add_friction("synchroniser", inner - ratio * outer, cone, latches=True, rigid=at_once)

        def lost(way: int, side: int) -> Scalar:
            """Per unit of the torque that reaches b. The side that takes power gets less of it."""
            return where(dogs.holds, 1 / efficiency - 1 if way == side else 1 - efficiency, 0)

        dry = self.add_friction("losses", inner, self.drag_torque, grows_with=(dogs.torque, lost))
        viscous = self.drag_damping * inner
        self.add_torque(-viscous, inner, work="heat")

        self.engaged_gear = where(dogs.holds, self.gear, 0)
        self.effective_inertia = where(dogs.holds, train, sides[0])
        rods = zip(inertias, self._rods(*map(self.acceleration_of, (*ends, casing))), self._rods(0, 0, 1), strict=True)
        swinging = sum(inertia * rate * share for inertia, rate, share in rods)
        self.housing_torque = (1 - ratio) * dogs.torque + dry.torque + viscous - swinging
        self._start(ratio)
        self._check(*sides)

    def _rods(self, first: Scalar, last: Scalar, casing: Scalar) -> list[Scalar]:
        return [first, casing + (first - casing) / self.primary_ratio, casing + (last - casing) * self.drop_ratio, last]

    def _start(self, ratio: Scalar) -> None:
        neutral = self.gear == 0
        self.start(self.input_speed, self.initial_speed)
        geared = self.housing.initial_speed + (self.initial_speed - self.housing.initial_speed) / ratio
        self.start(self.output_speed, where(neutral, self.initial_output_speed, geared))
        self.initial(self.initial_output_speed, self.output_speed, when=neutral)
        casing = self.housing.speed
        self.in_step(self.input_speed - casing - ratio * (self.output_speed - casing), where(neutral, 0, 1))
        self.start(self.a.angle, self.initial_angle)
        self.start(self.b.angle, self.initial_angle / ratio)

    def _check(self, input_inertia: Scalar, output_inertia: Scalar) -> None:
        self.require(input_inertia + output_inertia > 0, "rod[1..4].inertia are all 0: at least one must be above 0.")
        self.require(
            self.gear <= self.gears, "gear = {}: this gearbox has -1 (reverse), 0 and 1 to {}.", self.gear, self.gears
        )
        for name, end, inertia, rods in (("a", self.a, input_inertia, "1..2"), ("b", self.b, output_inertia, "3..4")):
            self.require_inertia(
                negate(both(inertia == 0, both(self.gear == 0, end.torque != 0))),
                f"{name}.torque = {{}} in neutral, where rod[{rods}].inertia = 0 leaves nothing to take it."
                " Give one of them an inertia above 0.",
                end.torque,
            )
