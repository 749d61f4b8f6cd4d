from driveline_fmu.modelling.component import Example
from driveline_fmu.modelling.declaration import count, flag, group, output, parameter
from driveline_fmu.modelling.flange import light_flange
from driveline_fmu.modelling.mechanical import AS_A_LAST_RESORT, Mechanical
from driveline_fmu.symbolic.ops import where


class Planetary(Mechanical):
    """A rigid planetary gear set, with single or double planets."""

    example = Example(
        {"sun.inertia": 0.01, "ring.inertia": 0.05, "carrier.inertia": 0.1, "planet.inertia": 1e-3},
        {"sun.torque": [(0.0, 10.0), (0.1, -5.0)], "carrier.torque": [(0.0, -20.0)]},
    )

    sun = light_flange(
        "the sun",
        teeth=count(30, "Number of teeth", at_least=1),
        initial_speed=parameter("rad/s", 0, "Speed at the start"),
    )
    ring = light_flange("the ring", teeth=count(78, "Number of teeth", at_least=1))
    carrier = light_flange(
        "the carrier, with the planets' masses in orbit", initial_speed=parameter("rad/s", 0, "Speed at the start")
    )
    double_planets = flag(False, "The planets mesh in pairs, so that ring and sun turn the same way about the carrier")
    planets = count(3, "Number of planets, or of pairs", at_least=1)
    planet = group(
        inertia=parameter("kg.m2", 0, "Inertia of one planet about its own axis", at_least=0),
        teeth=count(0, "Number of teeth; 0 to fill the space between sun and ring", at_least=0),
    )

    sun_torque = output("N.m", "Torque that the planets take from the sun, their own inertia aside")
    planet_speed = output("rad/s", "Speed of a planet that meshes with the sun, relative to the carrier")

    def equations(self) -> None:
        sun, ring, carrier, double = self.sun, self.ring, self.carrier, self.double_planets
        for member in (sun, ring, carrier):
            self.add_body(member.inertia, member.speed)
        basic_ratio = where(double, 1, -1) * ring.teeth / sun.teeth
        self.sun_torque = self.add_gear(sun.speed - carrier.speed - basic_ratio * (ring.speed - carrier.speed))

        teeth = where(self.planet.teeth > 0, self.planet.teeth, (ring.teeth - sun.teeth) / where(double, 4, 2))
        self.planet_speed = (carrier.speed - sun.speed) * sun.teeth / teeth
        spinning = self.planets * self.planet.inertia
        self.add_body(spinning, carrier.speed + self.planet_speed)
        self.add_body(where(double, spinning, 0), carrier.speed - self.planet_speed)

        self.start(sun.speed, sun.initial_speed)
        self.start(carrier.speed, carrier.initial_speed)
        self.in_step(ring.speed, AS_A_LAST_RESORT)
        self.require(
            ring.teeth > sun.teeth, "ring.teeth = {}: it must be above sun.teeth, which is {}.", ring.teeth, sun.teeth
        )
