from dataclasses import dataclass
from functools import reduce
from math import pi
from typing import Any

from driveline_fmu.modelling.component import Example
from driveline_fmu.modelling.declaration import flag, group, output, parameter, signal, state
from driveline_fmu.modelling.flange import flange
from driveline_fmu.modelling.mechanical import Mechanical
from driveline_fmu.physics.tyre import GRAVITY, MagicFormula, combined_forces, load_factor, shared_load
from driveline_fmu.symbolic.ops import (
    Scalar,
    atan2,
    both,
    clip,
    cos,
    fabs,
    hypot,
    maximum,
    minimum,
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
class _Push:
    """What one tyre does to the body, in the body's axes."""

    forward: Scalar
    leftward: Scalar
    moment: Scalar
    loss: Scalar


class Chassis(Mechanical):
    """A car in the plane of the road, driven at any of its four Magic Formula tyres, with brakes, drag and grade."""

    role = "chassis"
    stiff = False
    coarseness = 100.0
    example = Example(
        {"initial_speed": 15.0},
        {"left.torque": [(0.0, 200.0)], "right.torque": [(0.0, 200.0)], "steering": [(0.0, 0.0), (0.05, 0.02)]},
    )

    left = flange()
    right = flange()
    front_left = flange()
    front_right = flange()
    mass = parameter("kg", 1300, "Mass with driver and fuel", above=0, usual=(100, 20000.0))
    yaw_inertia = parameter("kg.m2", 1800, "Inertia about the vertical axis", above=0, usual=(20, 200000.0))
    wheelbase = parameter("m", 2.6, "Distance between the axles", above=0, usual=(1, 7))
    rear_weight = parameter("1", 0.5, "Share of the weight on the rear axle at rest", above=0, below=1)
    centre_height = parameter("m", 0.5, "Height of the centre of mass", at_least=0, usual=(0, 2))
    front_roll_share = parameter("1", 0.55, "Share of the lateral load transfer at the front", at_least=0, at_most=1)
    transfer_time = parameter("s", 0.08, "Lag of the load transfer, which stands for the suspension", above=0)
    drag_coefficient = parameter("1", 0, "Aerodynamic drag coefficient", at_least=0, usual=(0, 2))
    frontal_area = parameter("m2", 2, "Area that the drag coefficient refers to", at_least=0, usual=(0.3, 10))
    air_density = parameter("kg/m3", 1.2, "Density of the air", at_least=0, usual=(0.3, 2))
    rolling_resistance = parameter("1", 0, "Rolling resistance per unit of load", at_least=0, usual=(0, 0.3))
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
    initial_traction = parameter("N", 0, "Sum of the tyre forces that has shifted the load at the start")
    initial_side_force = parameter("N", 0, "The same for the side forces")
    initial_lateral_speed = parameter("m/s", 0, "Speed to the left at the start")
    initial_yaw_rate = parameter("rad/s", 0, "Rate of turn at the start")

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
    heading = output("rad", "Angle turned since the start")
    distance = output("m", "Distance travelled forward")
    x = output("m", "Position along the heading at the start")
    y = output("m", "Position to the left of that")
    acceleration = output("m/s2", "Forward acceleration")
    lateral_acceleration = output("m/s2", "Acceleration to the left")
    body_slip_angle = output("rad", "Angle of the path to the left of the nose")
    traction_yaw_moment = output("N.m", "Yaw moment from the difference in the driven tyres' traction")
    driven_speed = output("rad/s", "Mean speed of the driven wheels")
    wheel = group(front_left=_wheel(), front_right=_wheel(), rear_left=_wheel(), rear_right=_wheel())

    pitching_force = state("N", "Lagged forward force, which shifts load to the rear")
    rolling_force = state("N", "Lagged side force, which shifts load to the outside")
    climb_energy = state("J", "Potential energy gained on the grade")

    def equations(self) -> None:
        wheel, front, rear = self.wheel, self.front, self.rear
        self.start(self.speed, self.initial_speed)
        self.start(self.pitching_force, self.initial_traction)
        self.initial(self.initial_traction, self.pitching_force)
        for lateral, initial in (
            (self.rolling_force, self.initial_side_force),
            (self.lateral_speed, self.initial_lateral_speed),
            (self.yaw_rate, self.initial_yaw_rate),
            *((each.side_slip, each.initial_side_slip) for each in wheel.members().values()),
        ):
            self.start(lateral, initial)
            self.initial(initial, lateral)
        self.add_body(self.mass, self.speed)
        self.coordinate(wheel.front_left.speed, self.front_left.speed)
        self.coordinate(wheel.front_right.speed, self.front_right.speed)
        self.coordinate(wheel.rear_left.speed, self.left.speed)
        self.coordinate(wheel.rear_right.speed, self.right.speed)

        grade = self.road.grade + self.road.added_grade
        weight = self.mass * GRAVITY / hypot(1, grade)
        shifted = self.pitching_force * self.centre_height / self.wheelbase
        rear_load, front_load = shared_load(weight, weight * self.rear_weight + shifted)
        for left, right, axle, load, share in (
            (wheel.front_left, wheel.front_right, front, front_load, self.front_roll_share),
            (wheel.rear_left, wheel.rear_right, rear, rear_load, 1 - self.front_roll_share),
        ):
            outward = self.rolling_force * (share * self.centre_height / axle.track)
            left.load, right.load = shared_load(load, load / 2 - outward)
            mean_slip = (left.slip + right.slip) / 2
            self.initial(axle.initial_slip, mean_slip)
            self.initial(left.initial_slip, left.slip - mean_slip)
            self.initial(right.initial_slip, right.slip - mean_slip)

        self._warn_of_lifting(front_load, rear_load)

        pushes = [
            self._corner("front_left", front, LEFT),
            self._corner("front_right", front, RIGHT),
            self._corner("rear_left", rear, LEFT),
            self._corner("rear_right", rear, RIGHT),
        ]
        self._move(pushes, weight * grade)
        axles = (front, wheel.front_left, wheel.front_right), (rear, wheel.rear_left, wheel.rear_right)
        self.traction_yaw_moment = sum(
            where(axle.driven, (right.traction - left.traction) * axle.track / 2, 0) for axle, left, right in axles
        )
        speeds = sum(where(axle.driven, left.speed + right.speed, 0) for axle, left, right in axles)
        self.driven_speed = speeds / where(both(front.driven, rear.driven), 4, 2)
        self.body_slip_angle = atan2(self.lateral_speed, maximum(fabs(self.speed), 0.1))
        self.store((self.mass * self.lateral_speed**2 + self.yaw_inertia * self.yaw_rate**2) / 2 + self.climb_energy)

    def _warn_of_lifting(self, front_load: Scalar, rear_load: Scalar) -> None:
        """The body stays level whatever the loads, which is right only while the car stands on its wheels."""
        righting = (front_load * self.front.track + rear_load * self.rear.track) / 2
        overturning = fabs(self.rolling_force) * self.centre_height
        wrong = "The model keeps it level, so the results from here on are wrong."
        self.warn(overturning > righting, f"the car would roll over. {wrong}")
        self.warn(minimum(front_load, rear_load) <= 0, f"an axle lifts, so the car would tip up. {wrong}")
        lightest = reduce(minimum, (wheel.load for wheel in self.wheel.members().values()))
        self.warn(lightest <= 0, "a wheel lifts off the road. With no suspension, the model is rough from here on.")

    def _corner(self, name: str, axle: Any, side: int) -> _Push:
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

        resisting = self.brake * axle.brake_torque + self.rolling_resistance * radius * wheel.load
        self.add_body(axle.wheel_inertia, wheel.speed)
        self.add_torque(-radius * wheel.traction, wheel.speed, work="stored")
        brake = self.add_friction(f"wheel.{name}.brake", wheel.speed, resisting)
        self.tolerate(wheel.speed, 2e-4, 1e-6)

        push = cosine * wheel.traction - sine * wheel.side_force, sine * wheel.traction + cosine * wheel.side_force
        loss = brake.power + wheel.traction * sliding[0] + wheel.side_force * sliding[1]
        return _Push(*push, moment=ahead * push[1] - aside * push[0], loss=loss)

    def _move(self, pushes: list[_Push], downhill: Scalar) -> None:
        u, v, r = self.speed, self.lateral_speed, self.yaw_rate
        forward, leftward = sum(push.forward for push in pushes), sum(push.leftward for push in pushes)
        drag_per_speed = self.air_density * self.drag_coefficient * self.frontal_area / 2 * hypot(u, v)
        cosine, sine = cos(self.heading), sin(self.heading)
        self.acceleration = (forward - drag_per_speed * u - downhill * cosine) / self.mass
        self.lateral_acceleration = (leftward - drag_per_speed * v + downhill * sine) / self.mass
        self.add_torque(self.mass * (self.acceleration + r * v), u, work="stored")
        self.tolerate(u, 1e-5, 1e-7)
        self.der(v, self.lateral_acceleration - r * u, absolute=1e-5, relative=1e-7)
        self.der(r, sum(push.moment for push in pushes) / self.yaw_inertia, absolute=1e-5, relative=1e-7)
        self.der(self.heading, r)
        self.der(self.distance, u)
        self.der(self.x, u * cosine - v * sine)
        self.der(self.y, u * sine + v * cosine)
        self.der(self.climb_energy, downhill * (u * cosine - v * sine))
        self.der(self.pitching_force, (forward - self.pitching_force) / self.transfer_time, absolute=0.1, relative=1e-7)
        self.der(self.rolling_force, (leftward - self.rolling_force) / self.transfer_time, absolute=0.1, relative=1e-7)
        # Not `accumulate`, as a tyre gives back what its carcass has stored.
        self.der(self.energy.dissipated, sum(push.loss for push in pushes) + drag_per_speed * (u * u + v * v))


def tread_speed(ground_speed: Scalar, slip: Scalar) -> Scalar:
    """The speed of a tread that rolls steadily at `slip`."""
    driving = slip * ground_speed > 0
    return ground_speed * where(driving, 1 / (1 - fabs(slip)), 1 - fabs(slip))
