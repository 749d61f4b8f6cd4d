from driveline_fmu.modelling.component import Example
from driveline_fmu.modelling.declaration import group, output, parameter, signal, state
from driveline_fmu.modelling.flange import flange, translating_flange
from driveline_fmu.modelling.mechanical import Mechanical
from driveline_fmu.physics.tyre import MagicFormula
from driveline_fmu.symbolic.ops import TINY, Scalar, clip, fabs, maximum

CRAWLING = 0.5  # m/s, below which a tread sheds the twist that its grip cannot hold
PEAK_SLIP = 3.0  # of that at which a linear tyre would reach the peak


class Wheel(Mechanical):
    """Turns rotation into travel: a road wheel, a drum or a lead screw. It rolls, unless it is given a tyre."""

    example = Example(
        {"b.mass": 300.0, "inertia": 1.0, "tyre.peak": 1.0, "rolling_resistance": 0.01},
        {"load": [(0.0, 3000.0)], "a.torque": [(0.0, 500.0), (0.1, 1200.0)]},
    )

    a = flange()
    b = translating_flange(mass=parameter("kg", 1e-6, "Mass that travels with the hub", at_least=0))
    radius = parameter("m", 0.3, "Rolling radius", above=0, usual=(0, 2))
    inertia = parameter("kg.m2", 1e-6, "Inertia about its axis", at_least=0, usual=(0, 100))
    rolling_resistance = parameter("1", 0, "Resisting force over load", at_least=0, below=1)
    tyre = group(
        peak=parameter("1", 0, "Magic Formula peak friction coefficient D; 0 for no tyre", at_least=0, usual=(0, 3)),
        shape=parameter("1", 1.6411, "Magic Formula shape factor C", above=0, at_most=2),
        curvature=parameter("1", 0.46403, "Magic Formula curvature factor E", at_most=1),
        stiffness=parameter("1", 22.303, "Force per slip and per unit of load", above=0),
        relaxation_length=parameter("m", 0.2, "Distance rolled while its force builds up", above=0, usual=(0, 2)),
        damping_time=parameter("s", 0.003, "Damping of the carcass over its stiffness", at_least=0),
    )
    initial_speed = parameter("rad/s", 0, "Speed of a at the start; b keeps pace")
    load = signal("N", "Force with which it presses on the road", at_least=0, keeps_initial=True)

    force = output("N", "Force with which the road drives b")
    slip = output("1", "Of the tyre: how much faster the tread moves than the hub, as a share of the faster")

    sliding_speed = state("m/s", "Speed of the tread less that of the hub")

    def equations(self) -> None:
        a, b, sliding, rolls = self.a, self.b, self.sliding_speed, self.tyre.peak == 0
        self.add_body(self.inertia, a.speed)
        self.add_body(b.mass, b.speed)
        self.coordinate(sliding, self.radius * a.speed - b.speed)
        grip = self.add_friction("grip", sliding, 0, rigid=rolls)
        resistance = self.add_friction("rolling", a.speed, self.rolling_resistance * self.radius * self.load)
        traction = self._traction() if self.case("tyre", self.tyre.peak > 0) else self._no_tyre()
        self.add_torque(-traction, sliding, work="stored")
        self.force = grip.torque + traction
        # Not `dissipate`, as a tyre gives back what its carcass has stored.
        self.der(self.energy.dissipated, resistance.power + traction * sliding)

        self.start(a.speed, self.initial_speed)
        self.start(sliding, 0)
        self.in_step(sliding)

    def _no_tyre(self) -> Scalar:
        self.der(self.slip, 0)
        return 0.0

    def _traction(self) -> Scalar:
        """The slip is a state, which makes the tyre a spring at standstill instead of a division by zero."""
        tyre, slip = self.tyre, self.slip
        law = MagicFormula(tyre.shape, maximum(tyre.peak, TINY), tyre.curvature, tyre.stiffness)
        rolling, held = maximum(fabs(self.b.speed), fabs(self.radius * self.a.speed)), PEAK_SLIP / law.normalised(1)
        shed = 10 * maximum(CRAWLING - rolling, 0) * (slip - clip(slip, -held, held))
        rate = (self.sliding_speed - shed - rolling * slip) / tyre.relaxation_length
        self.der(slip, rate, absolute=2e-6, relative=1e-4)
        self.warn(self.load == 0, "load = 0 N, so the tyre has no grip. Give it the weight that it carries.")
        return self.load * law.force(law.normalised(slip + tyre.damping_time * rate))
