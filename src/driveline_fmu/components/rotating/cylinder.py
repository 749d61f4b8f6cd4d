from math import pi

from driveline_fmu.modelling.component import Example
from driveline_fmu.modelling.declaration import ANY_SIZE, count, output, parameter, signal, state
from driveline_fmu.modelling.flange import flange
from driveline_fmu.modelling.housing import housing
from driveline_fmu.modelling.mechanical import Mechanical
from driveline_fmu.modelling.table import axis, table
from driveline_fmu.physics.crank import Crank
from driveline_fmu.symbolic.ops import clip, either, fabs, maximum, where

_DEGREES_AS_RADIANS = 50  # a span of more rad than this, which is four cycles, was most likely meant in deg


class Cylinder(Mechanical):
    """One throw of a crankshaft, with its piston and the gas above it: of an engine, a compressor or a pump."""

    example = Example({"reciprocating_mass": 0.6, "pressure": 2e5, "damping": 0.01, "initial_speed": 100.0})

    a = flange()
    b = flange()
    housing = housing()
    bore = parameter("m", 0.08, "Diameter of the piston", above=0, usual=(0, 1.2))
    stroke = parameter("m", 0.08, "Travel of the piston", above=0, usual=(0, 4))
    rod_length = parameter("m", 0.14, "Length of the connecting rod, between centres", above=0, usual=(0, 5))
    reciprocating_mass = parameter("kg", 0, "Mass of the piston and of the rod's small end", at_least=0)
    inertia = parameter("kg.m2", 0.01, "Inertia of the throw and of the rod's big end", at_least=0, usual=ANY_SIZE)
    damping = parameter("N.m.s/rad", 0, "Drag torque over the speed against the housing", at_least=0)
    strokes = count(4, "Strokes in a cycle: 2 or 4", at_least=2, at_most=4)
    firing_angle = parameter("rad", 0, "a.angle at firing top dead centre", usual=(0, 4 * pi))
    pressure = table("Pa", 0, "Pressure above the crankcase's", axis("angle", "rad"), axis("speed", "rad/s"))
    initial_speed = parameter("rad/s", 0, "Speed at the start")
    load = signal("1", "Factor on the pressure; 0 is a misfire", 1, at_least=0, keeps_initial=True)

    speed = output("rad/s", "Speed of both flanges")
    torque = output("N.m", "Torque of the gas on the crank")
    piston_travel = output("m", "Distance of the piston from top dead centre")

    crank_angle = state("rad", "Angle of the crank to the housing, from firing top dead centre")
    mean_speed = state("rad/s", "Size of the speed over about the last cycle, by which a map of pressure is read")

    def equations(self) -> None:
        crank, angle, cycle = Crank(self.stroke / 2, self.rod_length), self.crank_angle, self.strokes * pi
        turning, lever = self.speed - self.housing.speed, crank.lever(angle)
        self.periodic(angle, turning, cycle, harmonics=24)
        self.add_body(self.inertia, self.speed)
        self.add_body(self.reciprocating_mass, lever * turning)
        self.torque = self.load * self.pressure(angle, self.mean_speed, period=cycle) * pi / 4 * self.bore**2 * lever
        self.add_torque(self.torque, turning)
        self.add_torque(-self.damping * turning, turning, work="heat")
        self.piston_travel = crank.travel(angle)

        self.coordinate(self.speed, self.a.speed)
        self.coordinate(self.speed, self.b.speed)
        self.start(self.speed, self.initial_speed)
        self.start(angle, -self.firing_angle)
        # A map's slope is that from one steady speed to the next. It must not damp the crank's vibration.
        following = where(self.pressure.lengths[1] > 1, 1 + fabs(turning) / cycle, 0)
        self.start(self.mean_speed, fabs(turning))
        self.der(self.mean_speed, following * (fabs(turning) - self.mean_speed), absolute=1e-3)
        self._check()

    def _check(self) -> None:
        first, last = self.pressure.span()
        self.require(self.strokes != 3, "strokes = 3: it must be 2 or 4.")
        self.require(
            self.rod_length > self.stroke / 2,
            "rod_length = {} m: it must be above half the stroke, which is {} m.",
            self.rod_length,
            self.stroke / 2,
        )
        self.require(
            last - first <= _DEGREES_AS_RADIANS,
            "pressure spans {} rad, but a cycle is {} rad. Give one cycle, and state deg if that is meant.",
            last - first,
            self.strokes * pi,
        )
        self.require(
            either(last - first <= self.strokes * pi * (1 + 1e-4), last - first > _DEGREES_AS_RADIANS),
            "pressure spans {} deg, but with strokes = {} a cycle is {} deg. Give one cycle, or correct strokes.",
            (last - first) * 180 / pi,
            self.strokes,
            self.strokes * 180,
        )
        # The curve closes on itself across a gap, which may be as long as its own first or last step.
        # One that dies away at both ends may leave out the strokes that do no work.
        dies_away = fabs(self.pressure(first)) + fabs(self.pressure(last)) <= 0.04 * fabs(self.pressure.peak)
        step = maximum(self.pressure.neighbours(first)[1] - first, last - self.pressure.neighbours(last)[0])
        self.require(
            either(last == first, dies_away, self.strokes * pi - (last - first) <= clip(1.01 * step, pi / 12, pi / 2)),
            "pressure covers only {} deg of the cycle's {} deg. Give the whole cycle, or correct strokes.",
            (last - first) * 180 / pi,
            self.strokes * 180,
        )
