from driveline_fmu.modelling.component import Example
from driveline_fmu.modelling.declaration import ANY_SIZE, output, parameter, signal
from driveline_fmu.modelling.flange import light_flange
from driveline_fmu.modelling.mechanical import Mechanical
from driveline_fmu.symbolic.ops import Scalar, clip, where

UNLIMITED = 1e30


class Variator(Mechanical):
    """A continuously variable ratio, as of a belt between two cones. Above max_torque, the belt slips."""

    dead_centres = False
    example = Example(
        {"a.inertia": 0.1, "b.inertia": 0.4, "initial_speed": 100.0, "response_time": 0.05, "efficiency": 0.9},
        {"ratio_request": [(0.0, 2.0), (0.05, 0.5)]},
    )

    a = light_flange("the driving pulley")
    b = light_flange("the driven pulley")
    min_ratio = parameter("1", 0.1, "Least ratio", above=0)
    max_ratio = parameter("1", 10, "Greatest ratio", above=0)
    response_time = parameter("s", 0.2, "Lag of the ratio behind the request", above=0)
    efficiency = parameter("1", 1, "Share of the power that passes, either way", above=0, at_most=1)
    max_torque = parameter("N.m", UNLIMITED, "Torque at a at which the belt slips", above=0, usual=ANY_SIZE)
    initial_speed = parameter("rad/s", 0, "Speed of a at the start")
    ratio_request = signal("1", "Ratio that is asked for; it starts there", 1, keeps_initial=True)

    ratio = output("1", "Speed of a over that of b, while the belt holds")
    slip = output("rad/s", "Speed of a less ratio times that of b")
    torque = output("N.m", "Torque that the belt puts on b")

    def equations(self) -> None:
        a, b, ratio = self.a, self.b, self.ratio
        asked = clip(self.ratio_request, self.min_ratio, self.max_ratio)
        self.start(ratio, asked)
        self.der(ratio, (asked - ratio) / self.response_time, absolute=1e-7, relative=1e-7)

        def lost(way: int, side: int) -> Scalar:
            return 1 / self.efficiency - 1 if way == side else 1 - self.efficiency

        self.add_body(a.inertia, a.speed)
        self.add_body(b.inertia, b.speed)
        self.coordinate(self.slip, a.speed - ratio * b.speed)
        never_slips = self.max_torque >= UNLIMITED
        belt = self.add_friction("belt", self.slip, where(never_slips, 0, self.max_torque), rigid=never_slips)
        self.add_friction("losses", a.speed, 0, grows_with=(belt.torque, lost))
        self.torque = ratio * belt.torque

        self.start(a.speed, self.initial_speed)
        self.start(self.slip, 0)
        self.in_step(self.slip)
        self.require(
            self.min_ratio <= self.max_ratio,
            "max_ratio = {}: it must be at least min_ratio, which is {}.",
            self.max_ratio,
            self.min_ratio,
        )
