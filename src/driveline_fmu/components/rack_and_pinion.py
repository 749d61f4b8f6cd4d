from math import pi

from driveline_fmu.components.contacts import SPEED_TOLERANCE
from driveline_fmu.components.teeth import Teeth, publish, tooth_force
from driveline_fmu.modelling.component import Example
from driveline_fmu.modelling.declaration import group, output, parameter, signal
from driveline_fmu.physics import tooth_forces as geometry
from driveline_fmu.physics.inertia import after_take_off


class RackAndPinion(Teeth):
    """A pinion that drives a rack across a backlash, and the forces on their teeth."""

    example = Example({"damping_time": 5e-4}, {"a.torque": [(0.0, 5.0), (0.1, -5.0)], "b.force": [(0.0, -50.0)]})

    b = group(
        force=signal("N", "Outside force on the rack, held over the step"),
        position=output("m", "Position of the rack at the end of the step"),
        velocity=output("m/s", "Velocity of the rack at the end of the step"),
        mass=parameter("kg", 5, "Mass of the rack", above=0),
        tooth_force=tooth_force(),
    )
    helix_angle = parameter("rad", 0, "Helix angle; 0 for straight teeth", at_least=0, below=pi / 2)

    def equations(self) -> None:
        pinion, rack = self.a, self.b
        radius = geometry.pitch_radius(self.normal_module, pinion.teeth, self.helix_angle)
        self.start(rack.velocity, self.initial_speed * radius)
        self.start(rack.position, (self.initial_angle - self.initial_penetration) * radius)
        pinion.moves(rack.velocity / radius + self.closing_speed, self.initial_angle, inertia=pinion.inertia)
        inertia, excess = after_take_off(pinion.inertia, pinion.added_inertia)

        base_radius = geometry.base_radius(radius, self.pressure_angle, self.helix_angle)
        rattling = 1 / (1 / inertia + 1 / (rack.mass * radius**2))
        torque, spring_energy = self.contact(base_radius, rattling, self.energy.dissipated)
        forces = geometry.cylindrical_forces(torque, radius, self.pressure_angle, self.helix_angle, self.hand_sign)
        publish(pinion.force, forces[0])
        publish(rack.tooth_force, forces[1])
        self.mesh_torque = torque

        acceleration = (rack.force + torque / radius) / rack.mass
        self.der(rack.position, rack.velocity)
        self.der(rack.velocity, acceleration, absolute=SPEED_TOLERANCE * radius)
        self.der(self.closing_speed, (pinion.load - torque) / inertia - acceleration / radius, absolute=SPEED_TOLERANCE)
        self.energy.stored = (pinion.inertia * pinion.speed**2 + rack.mass * rack.velocity**2) / 2 + spring_energy
        self.report_excess(excess, pinion.inertia)
