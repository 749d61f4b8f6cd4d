from math import pi

from driveline_fmu.components.rotating.teeth import Teeth, publish, tooth_force
from driveline_fmu.modelling.component import Example
from driveline_fmu.modelling.declaration import output, parameter
from driveline_fmu.modelling.flange import translating_flange
from driveline_fmu.modelling.mechanical import SPEED_TOLERANCE
from driveline_fmu.physics import tooth_forces as geometry


class RackAndPinion(Teeth):
    """A pinion that drives a rack across a backlash, and the forces on their teeth."""

    example = Example({"damping_time": 5e-4}, {"a.torque": [(0.0, 5.0), (0.1, -5.0)], "b.force": [(0.0, -50.0)]})

    b = translating_flange(
        velocity=output("m/s", "The same as b.speed"),
        mass=parameter("kg", 5, "Mass of the rack", at_least=0),
        tooth_force=tooth_force(),
    )
    helix_angle = parameter("rad", 0, "Helix angle; 0 for straight teeth", at_least=0, below=pi / 2)

    def equations(self) -> None:
        pinion, rack = self.a, self.b
        radius = geometry.pitch_radius(self.normal_module, pinion.teeth, self.helix_angle)
        self.add_body(pinion.inertia, pinion.speed)
        self.add_body(rack.mass, rack.speed)
        self.tolerate(rack.speed, SPEED_TOLERANCE * radius)
        rack.velocity = rack.speed
        self.start(rack.speed, self.initial_speed * radius)
        self.start(rack.position, (self.initial_angle - self.initial_penetration) * radius)
        self.require_inertia(pinion.inertia > 0, "a.inertia = 0 kg.m2: it must be above 0.")
        self.require_inertia(rack.mass > 0, "b.mass = 0 kg: it must be above 0.")

        base_radius = geometry.base_radius(radius, self.pressure_angle, self.helix_angle)
        torque = self.contact(base_radius, pinion.speed - rack.speed / radius, self.energy.dissipated)
        forces = geometry.cylindrical_forces(torque, radius, self.pressure_angle, self.helix_angle, self.hand_sign)
        publish(pinion.force, forces[0])
        publish(rack.tooth_force, forces[1])
        self.mesh_torque = torque
