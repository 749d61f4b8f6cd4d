from functools import reduce

from driveline_fmu.components.vehicle.wheels import LEFT, RIGHT, Push, Wheels
from driveline_fmu.modelling.component import Example
from driveline_fmu.modelling.declaration import output, parameter, state
from driveline_fmu.physics.tyre import GRAVITY, shared_load
from driveline_fmu.symbolic.ops import Scalar, atan2, both, cos, fabs, hypot, maximum, minimum, sin, where

TOWING_BEND = 3.0  # m/s2, beyond which a trailer's own swing would count


class Chassis(Wheels):
    """A car in the plane of the road, driven at any of its four Magic Formula tyres, with brakes, drag and grade."""

    role = "chassis"
    stiff = False
    coarseness = 100.0
    example = Example(
        {"initial_speed": 15.0},
        {"left.torque": [(0.0, 200.0)], "right.torque": [(0.0, 200.0)], "steering": [(0.0, 0.0), (0.05, 0.02)]},
    )

    yaw_inertia = parameter("kg.m2", 1800, "Inertia about the vertical axis", above=0, usual=(20, 200000.0))
    centre_height = parameter("m", 0.5, "Height of the centre of mass", at_least=0, usual=(0, 2))
    front_roll_share = parameter("1", 0.55, "Share of the lateral load transfer at the front", at_least=0, at_most=1)
    transfer_time = parameter("s", 0.08, "Lag of the load transfer, which stands for the suspension", above=0)
    initial_traction = parameter("N", 0, "Sum of the tyre forces that has shifted the load at the start")
    initial_side_force = parameter("N", 0, "The same for the side forces")
    initial_lateral_speed = parameter("m/s", 0, "Speed to the left at the start")
    initial_yaw_rate = parameter("rad/s", 0, "Rate of turn at the start")

    heading = output("rad", "Angle turned since the start")
    distance = output("m", "Distance travelled forward")
    x = output("m", "Position along the heading at the start")
    y = output("m", "Position to the left of that")
    acceleration = output("m/s2", "Forward acceleration")
    lateral_acceleration = output("m/s2", "Acceleration to the left")
    body_slip_angle = output("rad", "Angle of the path to the left of the nose")
    traction_yaw_moment = output("N.m", "Yaw moment from the difference in the driven tyres' traction")
    driven_speed = output("rad/s", "Mean speed of the driven wheels")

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
        self.add_body(self.moving_mass(), self.speed)
        self.coordinate(wheel.front_left.speed, self.front_left.speed)
        self.coordinate(wheel.front_right.speed, self.front_right.speed)
        self.coordinate(wheel.rear_left.speed, self.left.speed)
        self.coordinate(wheel.rear_right.speed, self.right.speed)

        grade = self.road.grade + self.road.added_grade
        weight = self.mass * GRAVITY / hypot(1, grade)
        shifted = self.pitching_force * self.centre_height / self.wheelbase
        downforce = maximum(self._downforce(self.speed), -weight)
        on_the_rear = weight * self.rear_weight + downforce * self.rear_downforce + shifted
        rear_load, front_load = shared_load(weight + downforce, on_the_rear)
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

        per_load = self._rolling_per_load(weight, downforce)
        pushes = [
            self._corner("front_left", front, LEFT, per_load),
            self._corner("front_right", front, RIGHT, per_load),
            self._corner("rear_left", rear, LEFT, per_load),
            self._corner("rear_right", rear, RIGHT, per_load),
        ]
        self._move(pushes, grade)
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

    def _move(self, pushes: list[Push], grade: Scalar) -> None:
        u, v, r = self.speed, self.lateral_speed, self.yaw_rate
        forward, leftward = sum(push.forward for push in pushes), sum(push.leftward for push in pushes)
        drag_per_speed, towing = self._drag_per_speed(hypot(u, v)), self._trailers_rolling(u, grade)
        downhill, whole = GRAVITY * grade / hypot(1, grade), self.moving_mass()
        cosine, sine = cos(self.heading), sin(self.heading)
        pull = forward - drag_per_speed * u - towing - whole * downhill * cosine + self.mass * r * v
        self.acceleration = pull / whole - r * v
        self.lateral_acceleration = (leftward - drag_per_speed * v) / self.mass + downhill * sine
        self.add_torque(pull, u, work="stored")
        self.tolerate(u, 1e-5, 1e-7)
        self.der(v, self.lateral_acceleration - r * u, absolute=1e-5, relative=1e-7)
        self.der(r, sum(push.moment for push in pushes) / self.yaw_inertia, absolute=1e-5, relative=1e-7)
        self.der(self.heading, r)
        self.der(self.distance, u)
        self.der(self.x, u * cosine - v * sine)
        self.der(self.y, u * sine + v * cosine)
        self.der(self.climb_energy, downhill * (whole * u * cosine - self.mass * v * sine))
        self.der(self.pitching_force, (forward - self.pitching_force) / self.transfer_time, absolute=0.1, relative=1e-7)
        self.der(self.rolling_force, (leftward - self.rolling_force) / self.transfer_time, absolute=0.1, relative=1e-7)
        air, rolling = drag_per_speed * (u * u + v * v), towing * u + sum(push.rolling for push in pushes)
        braking = sum(push.braking for push in pushes)
        for heat, power in ((self.air_loss, air), (self.rolling_loss, rolling), (self.brake_heat, braking)):
            self.der(heat, power)
        self.warn(
            both(self.trailer.mass > 0, fabs(self.rolling_force) > TOWING_BEND * self.mass),
            "the trailer is taken to follow in line, which is rough at {} m/s2 in a bend.",
            fabs(self.rolling_force) / self.mass,
        )
        # Not `accumulate`, as a tyre gives back what its carcass has stored.
        self.der(self.energy.dissipated, air + rolling + braking + sum(push.sliding for push in pushes))
