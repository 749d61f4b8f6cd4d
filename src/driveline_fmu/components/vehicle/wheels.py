"""A car's four wheels, with their tyres and brakes."""

from dataclasses import dataclass
from math import pi
from typing import Any

from driveline_fmu.components.vehicle.resistance import Resistance
from driveline_fmu.modelling.declaration import flag, group, output, parameter, signal
from driveline_fmu.modelling.flange import flange
from driveline_fmu.physics.tyre import GRAVITY, MagicFormula, combined_forces, load_factor
from driveline_fmu.symbolic.ops import (
    TINY,
    Scalar,
    clip,
    cos,
    fabs,
    hypot,
    maximum,
    sin,
    smooth_step,
    where,
)

LEFT, RIGHT = 1, -1
CRAWLING, HALTING = 1.5, 0.3  # m/s
PEAK_SLIP = 2.5  # over the slip at which a linear tyre would reach the peak
SHEDDING = 10.0  # how much faster than by rolling a tyre at a crawl loses the slip beyond that
MOST_STEADY_SLIP = 0.15  # past a tyre's peak, where there is no steady running to start from


def _axle(brake_torque: float, driven: bool) -> Any:
    return group(
        driven=flag(driven, "This axle counts in driven_speed and traction_yaw_moment; a vehicle works it out"),
        track=parameter("m", 1.4, "Distance between the wheels", above=0, usual=(0.8, 2.5)),
        wheel_radius=parameter("m", 0.3, "Rolling radius", above=0, usual=(0.1, 0.7)),
        wheel_inertia=parameter("kg.m2", 1, "Inertia of one wheel with its hub and brake", above=0, usual=(0, 30)),
        brake_torque=parameter(
            "N.m", brake_torque, "Brake torque on one wheel with the pedal down", at_least=0, usual=(20, 30000.0)
        ),
        cornering_stiffness=parameter(
            "1/rad", 21.92, "Side force per slip angle and per unit of load", above=0, usual=(3, 80)
        ),
        grip=parameter("1", 1, "Factor on the peak friction of this axle's tyres", at_least=0, usual=(0, 3)),
        initial_slip=parameter("1", 0, "Longitudinal slip of the tyres at the start", above=-1, below=1),
    )


def _wheel() -> Any:
    return group(
        speed=output("rad/s", "Speed of the wheel"),
        slip=output("1", "Longitudinal slip: sliding speed over the larger of tread and ground speed"),
        side_slip=output("1", "Lateral slip, on the same footing; near the slip angle when small"),
        load=output("N", "Vertical load"),
        traction=output("N", "Tyre force along the wheel"),
        side_force=output("N", "Tyre force across the wheel, positive to the left"),
        initial_slip=parameter("1", 0, "Slip at the start beyond the axle's initial_slip", above=-1, below=1),
        initial_side_slip=parameter("1", 0, "Lateral slip at the start", above=-1, below=1),
    )


def _formula(shape: float, peak: float, curvature: float, **more: Any) -> Any:
    return group(
        shape=parameter("1", shape, "Magic Formula shape factor C", above=0, at_most=2),
        peak=parameter("1", peak, "Magic Formula peak friction coefficient D", above=0, usual=(0, 3)),
        curvature=parameter("1", curvature, "Magic Formula curvature factor E", at_most=1),
        **more,
    )


@dataclass(frozen=True)
class Push:
    """What one tyre does to the body, in the body's axes."""

    forward: Scalar
    leftward: Scalar
    moment: Scalar
    braking: Scalar  # these three are powers that are lost
    rolling: Scalar
    sliding: Scalar


class Wheels(Resistance):
    left = flange()
    right = flange()
    front_left = flange()
    front_right = flange()
    wheelbase = parameter("m", 2.6, "Distance between the axles", above=0, usual=(1, 7))
    rear_weight = parameter("1", 0.5, "Share of the weight on the rear axle at rest", above=0, below=1)
    front = _axle(1400, driven=False)
    rear = _axle(600, driven=True)
    tyre = group(
        longitudinal=_formula(
            1.6411,
            1.1739,
            0.46403,
            stiffness=parameter("1", 22.303, "Force per slip and per unit of load", above=0, usual=(3, 100)),
        ),
        lateral=_formula(1.3507, 1.0489, -0.0074722),
        load_sensitivity=parameter("1", 0.1, "Share of its grip lost at twice the static load", at_least=0, below=1),
        relaxation_length=parameter("m", 0.2, "Distance rolled while a tyre's force builds up", above=0, usual=(0, 2)),
        damping_time=parameter("s", 0.003, "Damping of the carcass over its stiffness", at_least=0, usual=(0, 0.1)),
        standstill_damping_time=parameter(
            "s", 0.012, "The same at rest, where rolling damps nothing", at_least=0, usual=(0, 0.1)
        ),
        braked_damping_time=parameter("s", 0.08, "Adds to that on the brakes, for the suspension's part", at_least=0),
    )
    initial_speed = parameter("m/s", 0, "Forward speed at the start", display="km/h")

    brake = signal("1", "Brake pedal; 1 is down", at_least=0, at_most=1)
    steering = signal("rad", "Angle of the front wheels, positive to the left", above=-pi / 2, below=pi / 2)
    road = group(
        grade=signal("1", "Rise over run, along the heading at the start", usual=(0, 0.8)),
        added_grade=signal("1", "Adds to grade; in a car, a trace's grade comes in here"),
        left_friction=signal("1", "Friction under the left wheels; 1 is dry asphalt", 1, at_least=0, usual=(0, 2)),
        right_friction=signal("1", "Friction under the right wheels; 1 is dry asphalt", 1, at_least=0, usual=(0, 2)),
    )

    speed = output("m/s", "Forward speed", display="km/h")
    lateral_speed = output("m/s", "Speed to the left")
    yaw_rate = output("rad/s", "Rate of turn, positive to the left", display="deg/s")
    wheel = group(front_left=_wheel(), front_right=_wheel(), rear_left=_wheel(), rear_right=_wheel())

    def _corner(self, name: str, axle: Any, side: int, per_load: Scalar) -> Push:
        wheel = getattr(self.wheel, name)
        steered, tyre, radius = axle is self.front, self.tyre, axle.wheel_radius
        ahead = self.wheelbase * (self.rear_weight if steered else self.rear_weight - 1)
        aside = side * axle.track / 2
        cosine, sine = (cos(self.steering), sin(self.steering)) if steered else (1, 0)
        forward, leftward = self.speed - aside * self.yaw_rate, self.lateral_speed + ahead * self.yaw_rate
        along, across = cosine * forward + sine * leftward, cosine * leftward - sine * forward
        sliding = (wheel.speed * radius - along, -across)
        road = self.road.left_friction if side == LEFT else self.road.right_friction

        # The slips are states, which makes the tyre a spring at standstill instead of a division by zero.
        tread = fabs(wheel.speed * radius)
        rolling = maximum(hypot(along, across), tread)
        damping_time = smooth_step(rolling, 0, tyre.standstill_damping_time, CRAWLING, tyre.damping_time)
        damping_time += smooth_step(tread, 0, tyre.braked_damping_time * clip(10 * self.brake, 0, 1), HALTING, 0)
        # A tread that skids to a halt keeps no more twist than its grip can hold, or it would throw the car back.
        held = PEAK_SLIP * road * axle.grip * tyre.longitudinal.peak / tyre.longitudinal.stiffness
        shed = SHEDDING * maximum(CRAWLING - rolling, 0) * (wheel.slip - clip(wheel.slip, -held, held))
        slips = []
        for slip, speed in zip((wheel.slip, wheel.side_slip), (sliding[0] - shed, sliding[1]), strict=True):
            rate = (speed - rolling * slip) / tyre.relaxation_length
            self.der(slip, rate, absolute=2e-6, relative=1e-4)
            slips.append(slip + damping_time * rate)
        initial_slip = axle.initial_slip + wheel.initial_slip
        self.start(wheel.slip, initial_slip)
        self.start(wheel.speed, tread_speed(self.initial_speed, initial_slip) / radius)
        self.in_step(wheel.speed * radius - self.speed)
        self.steady(wheel.slip, within=MOST_STEADY_SLIP)

        static_load = self.mass * GRAVITY / 2 * (1 - self.rear_weight if steered else self.rear_weight)
        grip = road * axle.grip * load_factor(wheel.load, static_load, tyre.load_sensitivity)
        lengthwise, lateral = tyre.longitudinal, tyre.lateral
        unit_forces = combined_forces(
            MagicFormula(lengthwise.shape, lengthwise.peak, lengthwise.curvature, lengthwise.stiffness),
            MagicFormula(lateral.shape, lateral.peak, lateral.curvature, axle.cornering_stiffness),
            (slips[0], slips[1]),
            grip,
        )
        wheel.traction, wheel.side_force = (wheel.load * force for force in unit_forces)

        braking = self.brake * axle.brake_torque
        resisting = braking + per_load * radius * wheel.load
        self.add_body(axle.wheel_inertia, wheel.speed)
        self.add_torque(-radius * wheel.traction, wheel.speed, work="stored")
        brake = self.add_friction(f"wheel.{name}.brake", wheel.speed, resisting)
        self.tolerate(wheel.speed, 2e-4, 1e-6)

        push = cosine * wheel.traction - sine * wheel.side_force, sine * wheel.traction + cosine * wheel.side_force
        braked = brake.power * where(braking > 0, braking / maximum(resisting, TINY), 0)
        sliding_loss = wheel.traction * sliding[0] + wheel.side_force * sliding[1]
        return Push(*push, ahead * push[1] - aside * push[0], braked, brake.power - braked, sliding_loss)


def tread_speed(ground_speed: Scalar, slip: Scalar) -> Scalar:
    """The speed of a tread that rolls steadily at `slip`."""
    driving = slip * ground_speed > 0
    return ground_speed * where(driving, 1 / (1 - fabs(slip)), 1 - fabs(slip))
