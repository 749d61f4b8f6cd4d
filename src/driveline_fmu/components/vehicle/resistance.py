"""What holds a car back and presses it down: the air, rolling and a trailer."""

from driveline_fmu.modelling.declaration import group, output, parameter
from driveline_fmu.modelling.mechanical import Mechanical
from driveline_fmu.physics.tyre import GRAVITY
from driveline_fmu.symbolic.ops import TINY, Scalar, clip, either, hypot, maximum, where

CREEPING = 0.05  # m/s, below which a trailer's rolling resistance fades to nothing at rest


class Resistance(Mechanical):
    mass = parameter("kg", 1300, "Mass with driver and fuel", above=0, usual=(100, 20000.0))
    drag_coefficient = parameter("1", 0, "Aerodynamic drag coefficient", at_least=0, usual=(0, 2))
    frontal_area = parameter("m2", 2, "Area that the drag coefficient refers to", at_least=0, usual=(0.3, 10))
    air_density = parameter("kg/m3", 1.2, "Density of the air", at_least=0, usual=(0.3, 2))
    rolling_resistance = parameter("1", 0, "Rolling resistance per unit of load", at_least=0, usual=(0, 0.3))
    road_load = group(
        a=parameter(
            "N", 0, "Constant term of a coast-down; any of the three replaces drag and rolling_resistance", at_least=0
        ),
        b=parameter("N.s/m", 0, "Its term per speed", usual=(0, 200)),
        c=parameter("N.s2/m2", 0, "Its term per speed squared", at_least=0, usual=(0.1, 10)),
    )
    downforce_coefficient = parameter("1", 0, "On the frontal area; below 0 it is lift", usual=(0, 6))
    rear_downforce = parameter("1", 0.5, "Share of the downforce on the rear axle", at_least=0, at_most=1)
    trailer = group(
        mass=parameter(
            "kg", 0, "Mass of a trailer, which follows in line on its own wheels", at_least=0, usual=(50, 6e4)
        ),
        drag_area=parameter("m2", 0, "Drag coefficient times area that it adds", at_least=0, usual=(0, 10)),
        rolling_resistance=parameter("1", 0.01, "Its rolling resistance per unit of load", at_least=0, usual=(0, 0.3)),
    )

    air_loss = output("J", "The part of energy.dissipated that drag has made, or road_load.b and .c")
    rolling_loss = output("J", "The part that rolling resistance has made, or road_load.a")
    brake_heat = output("J", "The part that the brakes have made")

    def moving_mass(self) -> Scalar:
        return self.mass + self.trailer.mass

    def road_load_at(self, speed: Scalar) -> Scalar:
        """On the level, in a straight line."""
        weight, downforce = self.mass * GRAVITY, self._downforce(speed)
        rolling = self._rolling_per_load(weight, downforce) * (weight + downforce) + self._trailers_rolling(speed, 0.0)
        return rolling + self._drag_per_speed(speed) * speed

    def _drag_factor(self) -> Scalar:
        """Drag over speed squared."""
        own = where(
            self._is_coasted_down(), self.road_load.c, self.air_density * self.drag_coefficient * self.frontal_area / 2
        )
        return own + self.air_density * self.trailer.drag_area / 2

    def _is_coasted_down(self) -> Scalar:
        return either(self.road_load.a > 0, self.road_load.b != 0, self.road_load.c > 0)

    def _drag_per_speed(self, speed: Scalar) -> Scalar:
        return self.road_load.b + self._drag_factor() * speed

    def _rolling_per_load(self, weight: Scalar, downforce: Scalar) -> Scalar:
        """A coast-down has measured whatever the downforce adds."""
        measured = self.road_load.a / (self.mass * GRAVITY) * weight / maximum(weight + downforce, TINY)
        return where(self._is_coasted_down(), measured, self.rolling_resistance)

    def _downforce(self, speed: Scalar) -> Scalar:
        return self.air_density * self.downforce_coefficient * self.frontal_area / 2 * speed**2

    def _trailers_rolling(self, speed: Scalar, grade: Scalar) -> Scalar:
        weight = self.trailer.mass * GRAVITY / hypot(1, grade)
        return self.trailer.rolling_resistance * weight * clip(speed / CREEPING, -1, 1)
