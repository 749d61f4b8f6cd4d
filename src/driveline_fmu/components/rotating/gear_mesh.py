from math import pi, radians
from typing import Any

from driveline_fmu.components.rotating.contacts import StickingContact
from driveline_fmu.components.rotating.excited_teeth import ExcitedTeeth
from driveline_fmu.components.rotating.teeth import gear, publish
from driveline_fmu.modelling.component import Example
from driveline_fmu.modelling.declaration import choice, output, parameter, state
from driveline_fmu.modelling.housing import Grounded, housing
from driveline_fmu.physics import tooth_forces as geometry
from driveline_fmu.physics.stiction import Stiction
from driveline_fmu.physics.tooth_forces import ForcePair, ToothForce
from driveline_fmu.symbolic.ops import Scalar, both, cos, either, fabs, negate, sin, tan, where

CYLINDRICAL, CONICAL, HYPOID, WORM = ("spur", "helical"), ("bevel", "hypoid"), ("hypoid",), ("worm",)


class GearMesh(ExcitedTeeth):
    """Two gears with backlash, and the forces on their teeth: spur, helical, bevel, hypoid or worm."""

    role = "final_drive"
    example = Example(
        {"damping_time": 5e-4, "kind": "helical", "helix_angle": 0.5},
        {"a.torque": [(0.0, 10.0), (0.1, -5.0)], "b.torque": [(0.0, -5.0)]},
    )

    b = gear(40)
    housing = housing()
    kind = choice("spur", "helical", "bevel", "hypoid", "worm", description="Type of gears", optional_item="worm")
    helix_angle = parameter(
        "rad", 0, "Helix angle, or mean spiral angle of a", at_least=0, below=pi / 2, only=("helical", *CONICAL)
    )
    centre_distance = parameter(
        "m", 0, "Distance between the axes; 0 for the nominal one", at_least=0, only=CYLINDRICAL
    )
    shaft_angle = parameter("rad", pi / 2, "Angle between the axes", above=0, below=pi, only=CONICAL)
    offset_angle = parameter("rad", 0, "Spiral angle of a less that of b", above=-pi / 2, below=pi / 2, only=HYPOID)
    coast_pressure_angle = parameter(
        "rad",
        0,
        "Pressure angle at a negative penetration; 0 for pressure_angle",
        at_least=0,
        below=pi / 2,
        only=HYPOID,
    )
    lead_angle = parameter("rad", radians(10), "Lead angle of the worm", above=0, below=pi / 2, only=WORM)
    static_friction = parameter("1", 0, "Flank friction coefficient at rest", at_least=0, only=WORM, usual=(0, 1))
    dynamic_friction = parameter(
        "1", 0, "Flank friction coefficient from dynamic_speed on", at_least=0, only=WORM, usual=(0, 1)
    )
    threshold_speed = parameter("m/s", 1e-3, "Sliding speed at which friction peaks", above=0, only=WORM)
    dynamic_speed = parameter("m/s", 0.1, "Sliding speed from which friction is dynamic", above=0, only=WORM)
    max_stiction_deformation = parameter("m", 1e-6, "Travel of the flanks before they slide", above=0, only=WORM)

    friction_torque = output("N.m", "The part of mesh_torque that is flank friction")
    normal_force = output("N", "Force at right angles to the flank, signed like mesh_torque")
    working_pressure_angle = output("rad", "Transverse pressure angle at the working pitch circle of a")

    output_speed = state("rad/s", "Speed of b")
    damping_heat = state("J", "Heat made by the contact's damping")
    flanks: Any = StickingContact()

    def equations(self) -> None:
        a, b, kind = self.a, self.b, self.kind
        ratio, casing, casing_start = b.teeth / a.teeth, self.housing.speed, self.housing.initial_speed
        self.add_body(a.inertia, a.speed)
        self.add_body(b.inertia, b.speed)
        self.coordinate(self.output_speed, b.speed)
        self.start(self.output_speed, casing_start + (self.initial_speed - casing_start) / ratio)
        self.start(b.angle, (self.initial_angle - self.initial_penetration) / ratio)

        helix = geometry.driver_helix(kind, self.helix_angle, self.lead_angle)
        mate_helix = where(kind == "worm", self.lead_angle, helix - where(kind == "hypoid", self.offset_angle, 0))
        radii = (
            geometry.pitch_radius(self.normal_module, a.teeth, helix),
            geometry.pitch_radius(self.normal_module, b.teeth, mate_helix),
        )
        base_radius = geometry.base_radius(radii[0], self.pressure_angle, helix)
        closing = a.speed - casing - ratio * (b.speed - casing)
        torque = self.contact(base_radius, closing, self.damping_heat, self.excitation(a.speed - casing))
        moved = both(kind.among(CYLINDRICAL), self.centre_distance > 0)
        spread = where(moved, self.centre_distance / (radii[0] + radii[1]), 1)
        self.working_pressure_angle = geometry.working_pressure_angle(self.pressure_angle, helix, spread)
        self._check(radii, base_radius, mate_helix, moved)

        if self.case("worm", kind == "worm"):
            forces, heat, self.friction_torque = self._worm(torque, radii)
        else:
            forces, heat, self.friction_torque = self._rolling(torque, radii, (helix, mate_helix), spread), 0, 0
        publish(a.force, forces[0])
        publish(b.force, forces[1])
        self.mesh_torque = torque + self.friction_torque
        self.store(self.flanks.work - heat)
        self.energy.dissipated = self.damping_heat + heat

    def _rolling(
        self, torque: Scalar, radii: tuple[Scalar, Scalar], spirals: tuple[Scalar, Scalar], spread: Scalar
    ) -> ForcePair:
        """Every kind but the worm, whose flanks are taken to be free of friction."""
        dual = both(self.kind == "hypoid", self.coast_pressure_angle > 0)
        coast_angle = where(dual, self.coast_pressure_angle, self.pressure_angle)
        coasting, hand = self.penetration < 0, self.hand_sign
        tangent = where(coasting, tan(coast_angle), tan(self.pressure_angle))
        cosine = where(coasting, cos(coast_angle), cos(self.pressure_angle))
        self.normal_force = torque / (radii[0] * cos(spirals[0]) * cosine)
        on_coast_flank = geometry.working_pressure_angle(coast_angle, spirals[0], spread)
        self.working_pressure_angle = where(coasting, on_coast_flank, self.working_pressure_angle)
        conical = geometry.bevel_forces(torque, radii, spirals, tangent, self.shaft_angle, hand)
        cylindrical = geometry.cylindrical_forces(torque, radii[0], self.pressure_angle, spirals[0], hand, spread)
        on_a, on_b = (
            ToothForce(*(where(self.kind.among(CONICAL), *pair) for pair in zip(cone, cylinder, strict=True)))
            for cone, cylinder in zip(conical, cylindrical, strict=True)
        )
        return on_a, on_b

    def _worm(self, torque: Scalar, radii: tuple[Scalar, Scalar]) -> tuple[ForcePair, Scalar, Scalar]:
        """The tooth forces, the heat so far, and the friction torque against the worm."""
        static, dynamic = self.static_friction, self.dynamic_friction
        law = Stiction(static, dynamic, static, self.threshold_speed, self.dynamic_speed, self.max_stiction_deformation)
        worm_arm, wheel_arm = radii[0] * cos(self.lead_angle), radii[1] * sin(self.lead_angle)
        sliding = worm_arm * self.a.speed + wheel_arm * self.b.speed
        self.normal_force = geometry.worm_normal_force(torque, radii[0], self.pressure_angle, self.lead_angle)
        friction = fabs(self.normal_force) * law.coefficient(sliding, self.flanks.deformation)
        # A stiff contact can ring through the friction law while the gears hardly move.
        tolerance = 1e-3 * fabs(self.normal_force) * self.max_stiction_deformation + 1e-10
        heat = self.flanks.rubs(self, law, sliding, fabs(self.normal_force), friction, work_tolerance=tolerance)
        forces = geometry.worm_forces(self.normal_force, friction, self.pressure_angle, self.lead_angle, self.hand_sign)
        self.add_torque(-friction, sliding, work="stored")
        return forces, heat, friction * worm_arm

    def _check(self, radii: tuple[Scalar, Scalar], base_radius: Scalar, mate_helix: Scalar, moved: Scalar) -> None:
        for name, wheel in (("a", self.a), ("b", self.b)):
            self.require_inertia(wheel.inertia > 0, f"{name}.inertia = 0 kg.m2: it must be above 0.")
        self.require(
            either(isinstance(self.housing, Grounded), self.kind.among(CYLINDRICAL)),
            "housing is joined, which needs parallel axes: kind must be spur or helical.",
        )
        nominal = radii[0] + radii[1]
        closest, farthest = nominal * base_radius / radii[0], nominal + 2 * self.normal_module
        self.require(
            either(negate(moved), both(closest < self.centre_distance, self.centre_distance < farthest)),
            "centre_distance = {} m: it must be above {} m, where the base circles touch, and below {} m, where the"
            " teeth part.",
            self.centre_distance,
            closest,
            farthest,
        )
        self.require(
            fabs(mate_helix) < pi / 2,
            "offset_angle = {} rad gives b a spiral angle of {} rad: that must stay below 1.5708 rad (90 deg).",
            self.offset_angle,
            mate_helix,
        )
        self.require(
            either(self.kind != "worm", self.dynamic_friction <= self.static_friction),
            "dynamic_friction = {}: it must be from 0 to static_friction, which is {}.",
            self.dynamic_friction,
            self.static_friction,
        )
        self.require(
            either(self.kind != "worm", self.threshold_speed < self.dynamic_speed),
            "dynamic_speed = {} m/s: it must be above threshold_speed, which is {} m/s.",
            self.dynamic_speed,
            self.threshold_speed,
        )
