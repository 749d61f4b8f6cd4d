"""Parts of a car as a user might write them, with no more said than the physics."""

from driveline_fmu.modelling import Mechanical, clip, flange, look_up, output, parameter, signal, state


class Spring(Mechanical):
    """It pushes on each end by itself."""

    a, b = flange(), flange()
    stiffness = parameter("N.m/rad", 2e6, "Stiffness")
    twist = state("rad", "Twist")
    initial_twist = parameter("rad", 0, "Twist at the start")

    def equations(self):
        self.start(self.twist, self.initial_twist)
        self.initial(self.initial_twist, self.twist)
        self.der(self.twist, self.a.speed - self.b.speed, absolute=1e-9)
        torque = self.stiffness * self.twist + 5 * (self.a.speed - self.b.speed)
        for end, sign in ((self.a, -1), (self.b, 1)):
            self.add_body(1e-4, end.speed)
            self.add_torque(sign * torque, end.speed, work="heat")


class Stage(Mechanical):
    a, b = flange(), flange()

    def equations(self):
        self.add_body(1e-4, self.a.speed)
        self.add_gear(self.a.speed - self.b.speed)


class Plates(Mechanical):
    """A clutch that takes the pedal itself, and declares no role."""

    a, b = flange(), flange()
    max_torque = parameter("N.m", 400, "Torque with the pedal up")
    pedal = signal("1", "1 is down")

    def equations(self):
        self.add_body(1e-3, self.a.speed)
        self.add_body(1e-4, self.b.speed)
        self.add_friction("plates", self.a.speed - self.b.speed, (1 - self.pedal) * self.max_torque)


class Machine(Mechanical):
    role = "motor"
    b = flange()
    max_torque = parameter("N.m", 280, "Greatest torque")
    max_power = parameter("W", 8e4, "Greatest power")
    max_speed = parameter("rad/s", 1088.04, "Greatest speed")
    torque_request = signal("N.m", "Torque")
    speed = output("rad/s", "Speed")
    available_torque = output("N.m", "What the limits allow")

    def equations(self):
        self.speed = self.b.speed
        self.available_torque = self.max_power / clip(abs(self.b.speed), self.max_power / self.max_torque, 1e9)
        self.add_body(0.05, self.b.speed)
        self.add_torque(self.torque_request, self.b.speed)


RPM = 3.141592653589793 / 30
SPEEDS = [n * RPM for n in (1000, 2000, 3000, 4000, 4750, 5500, 6200, 6750, 7300)]
TORQUES = [140, 180, 205, 228, 240, 233, 221, 208, 185]


class Undeclared(Mechanical):
    """The M3's engine, with no clutch."""

    b = flange()
    idle_speed = parameter("rad/s", 900 * RPM, "Idle speed")
    limit_speed = parameter("rad/s", 7300 * RPM, "Speed at which the fuel is cut")
    throttle = signal("1", "Pedal")
    speed = output("rad/s", "Speed")
    torque = output("N.m", "Net torque")
    load = state("1", "Lagged throttle")

    def equations(self):
        self.speed = speed = self.b.speed
        friction, governor = 15 + 0.05 * speed, 0.125 + 2 * (1 - speed / self.idle_speed)
        self.der(self.load, (clip(governor, self.throttle, 1) - self.load) / 0.03)
        fuel = clip((1 - speed / self.limit_speed) / 0.015, 0, 1)
        self.torque = self.load * fuel * (look_up(speed, SPEEDS, TORQUES) + friction) - friction
        self.add_body(0.15, speed)
        self.add_torque(self.torque, speed)


class Petrol(Undeclared):
    role = "engine"
