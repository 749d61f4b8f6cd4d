from typing import Any

from driveline_fmu.components.rotating.contacts import StickingContact
from driveline_fmu.modelling.component import Example
from driveline_fmu.modelling.declaration import ANY_SIZE, choice, output, parameter, signal, state
from driveline_fmu.modelling.flange import flange
from driveline_fmu.modelling.housing import housing
from driveline_fmu.modelling.mechanical import SPEED_TOLERANCE, Mechanical
from driveline_fmu.modelling.statements import Imposed
from driveline_fmu.physics.stiction import Stiction, joint_load, resolve
from driveline_fmu.symbolic.ops import Scalar, both, clip, either, fabs, hypot, maximum, minimum, where

LEAST_FRICTION = 1e-12  # lets the preload, which is divided by the static coefficient, act when that is 0
DYNAMIC_OVER_THRESHOLD = 1.5


class RevoluteJoint(Mechanical):
    """A rotor in a bearing whose friction, with stiction, grows with its loads. It turns freely or is driven."""

    example = Example({}, {"radial_force": [(0.0, 1000.0)], "a.torque": [(0.0, 1.0), (0.05, 2.0), (0.1, 0.0)]})

    a = flange()
    b = flange()
    housing = housing()
    inertia = parameter("kg.m2", 0.01, "Inertia of the rotor; it may be 0 if the motion is imposed", at_least=0)
    static_friction = parameter("1", 0.15, "Friction coefficient at breakaway", at_least=0, usual=(0, 1))
    dynamic_friction = parameter(
        "1", 0.1, "Friction coefficient from 1.5 times threshold_speed on", at_least=0, usual=(0, 1)
    )
    threshold_speed = parameter("m/s", 1e-3, "Speed of the pin's surface at which friction peaks", above=0)
    max_stiction_deformation = parameter(
        "m", 1e-5, "Travel of the pin's surface before it slides", above=0, usual=(0, 0.005)
    )
    pin_radius = parameter("m", 0.01, "Radius at which the radial force rubs", above=0)
    friction_arm = parameter("m", 0.01, "Radius at which the axial force rubs", at_least=0)
    bending_arm = parameter("m", 0.05, "Length of the pin over which the bending moment is carried", above=0)
    preload_torque = parameter("N.m", 0, "Breakaway torque with no load", at_least=0)
    max_friction_torque = parameter("N.m", 1e30, "Cap on the friction torque", at_least=0, usual=ANY_SIZE)
    effect = choice("stiction_and_sliding", "sliding_only", "stiction_only", description="Parts of the friction law")
    motion = choice("free", "angle", "speed", "acceleration", description="What is imposed on the rotor")
    tracking_time = parameter("s", 1e-3, "Model Exchange only: lag behind an imposed angle or speed", above=0)
    axis = [parameter("1", part, "Direction of the axis, in the frame of force and moment") for part in (0, 0, 1)]
    initial_speed = parameter("rad/s", 0, "Speed of the rotor at the start")
    initial_angle = parameter("rad", 0, "Angle of the rotor at the start")

    axial_force = signal("N", "Load along the axis")
    radial_force = signal("N", "Load across the axis")
    bending_moment = signal("N.m", "Moment across the axis")
    force = [signal("N", "Load as a vector; its parts add to axial_force and radial_force")] * 3
    moment = [signal("N.m", "Moment as a vector; it adds to bending_moment, and along the axis turns the rotor")] * 3
    base_speed = signal("rad/s", "Speed of the housing, where that is a signal and not a flange")
    imposed_angle = signal("rad", "Angle to the housing to reach by the end of the step", is_target=True)
    imposed_speed = signal("rad/s", "Speed against the housing to reach by the end of the step", is_target=True)
    imposed_acceleration = signal("rad/s2", "Acceleration against the housing")

    friction_torque = output("N.m", "Friction's torque on the rotor")
    friction_coefficient = output("1", "Friction coefficient, signed like friction_torque")
    drive_torque = output("N.m", "Torque on the rotor that the imposed motion needs")
    relative_angle = output("rad", "Angle of the rotor to the housing")

    speed = state("rad/s", "Speed of the rotor")
    pin: Any = StickingContact()
    followed_base_speed = state("rad/s", "Speed of the housing that an imposed acceleration has taken up")

    def equations(self) -> None:
        a, b, motion = self.a, self.b, self.motion
        self._check()
        # Many hosts leave inputs at zero until the first step, so an initial value that is given comes first.
        start_angle = where(both(motion == "angle", self.initial_angle == 0), self.imposed_angle, self.initial_angle)
        follows = both(motion == "speed", self.initial_speed == 0)
        self.start(self.speed, where(follows, self.base_speed + self.imposed_speed, self.initial_speed))
        self.start(self.relative_angle, start_angle)
        self.start(a.angle, start_angle)
        self.start(b.angle, start_angle)
        self.initial(self.initial_speed, self.speed)
        imposed = self.base_speed + self.imposed_speed
        self.presume(self.initial_speed, imposed, when=both(motion == "speed", imposed != 0))
        self.coordinate(self.speed, a.speed)
        self.add_gear(a.speed - b.speed)
        self.add_body(self.inertia, self.speed)
        turning = self.speed - self.housing.speed
        slip = turning - self.base_speed
        self.der(self.relative_angle, slip)
        # Near rest the speed must be known to a small part of the band in which friction builds up.
        self.tolerate(self.speed, minimum(SPEED_TOLERANCE, 1e-3 * self.threshold_speed / self.pin_radius))

        twist, bending = resolve(self.moment, self.axis)
        self.energy.dissipated = heat = self._friction(slip, bending)
        self.add_torque(twist, self.speed)
        self.add_torque(self.friction_torque, turning, work="stored")
        self.store(self.pin.work - heat)
        self.supply(self.friction_torque * self.base_speed)
        self.drive_torque = self.impose("drive", turning, self._imposed(slip), when=motion != "free")

    def _friction(self, slip: Scalar, bending: Scalar) -> Scalar:
        """Set the friction outputs, and return the heat made so far."""
        axial, radial = resolve(self.force, self.axis)
        law = friction_law(self)
        loads = (self.axial_force + axial, fabs(self.radial_force) + radial, fabs(self.bending_moment) + bending)
        load = joint_load(*loads, self.friction_arm, self.pin_radius, self.bending_arm)
        load += self.preload_torque / maximum(self.static_friction, LEAST_FRICTION)
        surface_speed, cap = slip * self.pin_radius, self.max_friction_torque
        self.friction_coefficient = -law.coefficient(surface_speed, self.pin.deformation)
        if not self.case("loaded", load > 0):
            self.friction_torque = 0
            return self.pin.idles(self)
        self.friction_torque = clip(self.friction_coefficient * load, -cap, cap)
        normal = minimum(load, cap / law.peak) / self.pin_radius
        return self.pin.rubs(self, law, surface_speed, normal, -self.friction_torque / self.pin_radius)

    def _imposed(self, slip: Scalar) -> Imposed:
        motion, lag, followed = self.motion, self.tracking_time, self.followed_base_speed
        # Tracking magnifies every ripple in an input, and forgets it within the lag.
        self.nominal(self.speed, where(motion == "free", 0.1, where(motion == "angle", 0.1 / lag, 10)))
        self.nominal(followed, where(motion == "acceleration", 10, 1e9))
        self.nominal(self.energy.supplied, where(motion == "free", 0.1, 1e3))
        return Imposed(
            lag,
            by_speed=motion == "speed",
            shortfall=self.imposed_speed - slip,
            by_angle=motion == "angle",
            lead=self.imposed_angle - self.relative_angle,
            slip=slip,
            acceleration=self.imposed_acceleration,
            base=self.base_speed,
            followed=followed,
        )

    def _check(self) -> None:
        self.require(
            self.dynamic_friction <= self.static_friction,
            "dynamic_friction = {}: it must be from 0 to static_friction, which is {}.",
            self.dynamic_friction,
            self.static_friction,
        )
        self.require_inertia(
            either(self.inertia > 0, self.motion != "free"), "inertia = 0 kg.m2: it must be above 0 for a free rotor."
        )
        self.require(hypot(*self.axis) > 0, "axis[1..3] are all 0: the axis must have a direction.")


def friction_law(joint: Any) -> Stiction:
    static = maximum(joint.static_friction, LEAST_FRICTION)
    dynamic = where(joint.static_friction > 0, joint.dynamic_friction, LEAST_FRICTION)
    sliding_only = joint.effect == "sliding_only"
    return Stiction(
        peak=where(sliding_only, maximum(dynamic, 1e-6 * LEAST_FRICTION), static),
        dynamic=where(joint.effect == "stiction_only", static, dynamic),
        holding=where(sliding_only, 0, static),
        threshold_speed=joint.threshold_speed,
        dynamic_speed=DYNAMIC_OVER_THRESHOLD * joint.threshold_speed,
        max_deformation=joint.max_stiction_deformation,
    )
