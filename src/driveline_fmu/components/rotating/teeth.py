"""Teeth in contact across a backlash: what GearMesh and RackAndPinion have in common."""

from math import pi, radians
from typing import Any, ClassVar

from driveline_fmu.modelling.declaration import choice, count, flag, group, internal, output, parameter, state
from driveline_fmu.modelling.flange import flange
from driveline_fmu.modelling.mechanical import SPEED_TOLERANCE, Mechanical, strain_tolerance
from driveline_fmu.modelling.statements import UNCHECKED
from driveline_fmu.physics.backlash import Backlash, declared_backlash, ramped_sharpness
from driveline_fmu.physics.mesh_excitation import Excitation
from driveline_fmu.physics.tooth_forces import ToothForce
from driveline_fmu.symbolic.ops import TINY, Scalar, both, fabs, maximum, minimum, sign, sqrt, where

IDEAL = Excitation()


def tooth_force() -> Any:
    return group(
        tangential=output("N", "Tooth force along the pitch line, signed like mesh_torque", wired=True),
        radial=output("N", "Tooth force that separates the gears", wired=True),
        axial=output("N", "Tooth force toward the gear's back, away from a bevel's apex", wired=True),
    )


def gear(teeth: int) -> Any:
    return flange(
        teeth=count(teeth, "Number of teeth, or a worm's starts", at_least=1),
        inertia=parameter("kg.m2", 0.01, "Inertia about the gear's own axis", at_least=0),
        force=tooth_force(),
    )


def publish(target: Any, force: ToothForce) -> None:
    target.tangential, target.radial, target.axial = force


class Teeth(Mechanical):
    also_given_by: ClassVar = {"stiffness": ("linear_stiffness",), "backlash": ("backlash_length",)}

    a = gear(20)
    stiffness = parameter("N.m/rad", 5730, "Contact stiffness, seen from a", at_least=0)
    linear_stiffness = parameter("N/m", 0, "If above 0, replaces stiffness; along the line of action", at_least=0)
    backlash = parameter("rad", 0.0174, "Total free play, seen from a", at_least=0, usual=(0, 0.35))
    backlash_length = parameter(
        "m", 0, "If above 0, replaces backlash; on the base circle of a", at_least=0, usual=(0, 0.01)
    )
    sharpness = parameter("1/rad", 1000, "How abruptly the gap gives way to contact; 0 closes the gap", at_least=0)
    damping_time = parameter("s", 0, "Damping over local stiffness", at_least=0, usual=(0, 0.05))
    limit_damping = flag(False, "Keep damping within the elastic torque, so that separating teeth never pull")
    smoothing_time = parameter("s", 0, "Time over which the sharpness rises from 0", at_least=0, optional=True)
    normal_module = parameter(
        "m", 0.003, "Normal module; for bevels, at the mean cone distance", above=0, usual=(0, 0.02)
    )
    pressure_angle = parameter("rad", radians(20), "Normal pressure angle", above=0, below=pi / 2)
    hand = choice("left", "right", description="Hand of the helix or spiral of a")
    initial_speed = parameter("rad/s", 0, "Speed of a at the start; b keeps pace")
    initial_angle = parameter("rad", 0, "Angle of a at the start")
    initial_penetration = parameter("rad", 0, "Penetration at the start")

    penetration = output("rad", "How far a is ahead of b, from the middle of the gap", nominal=1e-3)
    mesh_torque = output("N.m", "Torque that the teeth take from a")
    local_stiffness = output("N.m/rad", "Slope of the elastic torque at this penetration")
    flank = output("Integer", "1 on the drive flank, -1 on the coast flank, 0 in the gap")
    impact = group(
        count=output("Integer", "Number of times that the teeth have reached a flank"),
        time=output("s", "Time from the start to the last impact", discrete=True),
        speed=output("rad/s", "Closing speed of the last impact, seen from a", discrete=True),
        flight_time=output("s", "Time spent in the gap before the last impact", discrete=True),
        squared_speeds=output("rad2/s2", "Sum of the squared speeds of all impacts", discrete=True),
    )

    closing_speed = state("rad/s", "Rate of the penetration", nominal=0.1)
    left_flank_at = internal("When the teeth last parted")

    @property
    def hand_sign(self) -> Scalar:
        return where(self.hand == "left", 1, -1)

    def contact(self, base_radius: Scalar, closing: Scalar, heat: Scalar, excitation: Excitation = IDEAL) -> Scalar:
        """The torque of teeth whose gap closes at the speed `closing`. Their loss goes to `heat`."""
        self.coordinate(self.closing_speed, closing)
        self.start(self.closing_speed, 0)
        self.in_step(self.closing_speed)
        self.start(self.a.angle, self.initial_angle)
        self.initial(self.initial_speed, self.a.speed)
        self.initial(self.initial_penetration, self.penetration)
        inertia = self.inertia_along(self.closing_speed)
        declared = declared_backlash(self, base_radius)
        stiffness, half_gap, sharpness = declared.stiffness, declared.half_gap, declared.sharpness
        x, rate = self.penetration - excitation.error, self.closing_speed - excitation.error_rate
        if self.case("ramping", both(self.smoothing_time > 0, self.time < self.smoothing_time)):
            sharpness, sharpening = ramped_sharpness(self.time, sharpness, self.smoothing_time)
            ramp_power = Backlash(stiffness, half_gap, sharpness).energy_per_sharpness(x) * sharpening
            self.supply(excitation.stiffening * ramp_power)
            self.tolerate(self.energy.supplied, 1e-7 * stiffness * half_gap**2 + TINY)
        law = Backlash(excitation.stiffening * stiffness, half_gap, sharpness)
        damping = law.damping_torque(x, rate, self.damping_time, self.limit_damping)
        self.local_stiffness = law.local_stiffness(x)

        # An error in penetration counts for as much as the speed that it would turn into.
        contact_time = sqrt(inertia / maximum(stiffness, TINY))
        local_stiffness = maximum(self.local_stiffness, 1e-6 * stiffness + TINY)
        local_time = sqrt(inertia / local_stiffness)
        self.start(self.penetration, self.initial_penetration)
        usual, strain = local_time * SPEED_TOLERANCE + 1e-7 * fabs(x), law.elastic_torque(x) / local_stiffness
        least = strain_tolerance(usual, strain, local_stiffness, contact_time)
        self.der(self.penetration, self.closing_speed, absolute=least + 1e-5 * local_time * fabs(rate), relative=0)
        self._count_impacts(x, fabs(rate), law, contact_time)
        # Limited damping cancels the spring as the teeth part, so the motion shows nothing of how the heat builds up.
        # Otherwise only the first heat needs a check: later on, one step's share of it is small.
        scale = inertia * (rate * rate + SPEED_TOLERANCE)
        so_far = 5e-4 * (scale + law.elastic_torque(x) ** 2 / maximum(stiffness, TINY)) + 2e-3 * heat
        self.accumulate(heat, damping * rate, absolute=where(self.limit_damping, 1e-5 * scale, so_far))
        torque = law.elastic_torque(x) + damping
        self.add_torque(-torque, self.closing_speed, work="stored")
        self.store(law.energy(x))
        self.dissipate(damping * rate)
        # The excitation is imposed on the teeth, so its work comes from outside.
        rippling = excitation.stiffening_rate * law.energy(x) / excitation.stiffening
        self.supply(where(excitation.stiffening_rate != 0, rippling, 0) - torque * excitation.error_rate)
        return torque

    def _count_impacts(self, x: Scalar, speed: Scalar, law: Backlash, contact_time: Scalar) -> None:
        impact, half_gap = self.impact, law.half_gap
        flank = where(fabs(x) > half_gap, sign(x), 0)
        to_edge = where(self.flank == 0, half_gap - fabs(x), self.flank * x - half_gap)
        overshoot = 2e-3 * minimum(speed * contact_time, half_gap) + 1e-7 * half_gap
        self.watch(to_edge, where(half_gap > 0, overshoot, UNCHECKED), rounding=1 / maximum(law.sharpness, TINY))
        self.start(self.flank, flank)
        self.reinit(self.flank, flank)
        self.reinit(self.left_flank_at, self.time, when=both(self.flank != 0, flank == 0))
        hits = both(flank != self.flank, both(flank != 0, half_gap > 0))
        self.reinit(impact.count, impact.count + 1, when=hits)
        self.reinit(impact.time, self.time, when=hits)
        self.reinit(impact.speed, speed, when=hits)
        self.reinit(impact.flight_time, self.time - self.left_flank_at, when=hits)
        self.reinit(impact.squared_speeds, impact.squared_speeds + speed * speed, when=hits)
