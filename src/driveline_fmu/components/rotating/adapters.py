"""What stands between our parts and an FMU with other kinds of ports. docs/guides/supplier-fmus.md has the reasons."""

from driveline_fmu.modelling.component import Component, Example
from driveline_fmu.modelling.declaration import choice, group, internal, output, parameter, signal, state
from driveline_fmu.modelling.flange import flange
from driveline_fmu.modelling.line_end import LineEnd
from driveline_fmu.modelling.mechanical import Mechanical
from driveline_fmu.symbolic.ops import Scalar, both, fabs, floor, negate, where

# Steps by which the port's input is extrapolated. The loop through the other FMU is 1.5 steps late if that FMU
# integrates what it is sent, and 2 if it passes it straight on to another adapter. Any lag left is negative damping.
# The torque's further half step leaves the second kind of loop a little damping.
SPEED_LEAD, TORQUE_LEAD = 2, 2.5
RINGING_KINK, RINGING_STEPS = 1.0, 200  # rad/s by which the speed bends at each step, and for how long
OTHER_START = "the other FMU starts at"
START_MISS = 2.0, 0.05  # rad/s, and a share of the speed


class ShaftAdapter(Mechanical):
    """Joins a shaft to an ordinary port of another FMU: torque in and speed out, or speed in and torque out."""

    model_exchange = False
    example = Example({"takes": "speed"}, {"a.torque": [(0.0, 2.0)], "port.reply": [(0.0, 0.0), (0.1, 3.0)]})

    a = flange(**LineEnd().members())  # it exists only where a system is cut, and reads the line
    takes = choice(
        "torque", "speed", description="What the other FMU's port takes; it replies with the other of the two"
    )
    inertia = parameter("kg.m2", 0.01, "Inertia that the adapter carries if the port takes speed", above=0)
    initial_speed = parameter("rad/s", 0, "Speed of the flange at the start")
    scale = group(
        torque=parameter("N.m", 1, "What 1 of the port's torque stands for, with its sign", nonzero=True),
        speed=parameter("rad/s", 1, "What 1 of the port's speed stands for, with its sign", nonzero=True),
        angle=parameter("rad", 1, "What 1 of the port's angle stands for, with its sign", nonzero=True),
    )
    port = group(
        reply=signal("1", "From the other FMU, in its unit: its speed, or the torque that it takes up"),
        torque=output("1", "For a port that takes torque, in its unit: the mean over the last step"),
        speed=output("1", "For a port that takes speed, in its unit: the mean over the last step"),
        angle=output("1", "For a port that takes speed, in its unit: the angle at the end of the step"),
    )

    speed = state("rad/s", "Speed of the flange")
    taken_up = internal("Torque that the other FMU is expected to take up over this step")
    last_reply = internal("The reply at the step before, in SI")
    earlier = group(speed=internal("Mean speed two steps ago"), gain=internal("Its rise from the step before that"))
    ringing = internal("Share of the recent steps at which the speed bent sharply")

    def equations(self) -> None:
        a, takes_torque = self.a, self.takes == "torque"
        self.start(self.speed, self.initial_speed)
        self.coordinate(self.speed, a.speed)
        self.add_body(where(takes_torque, 0, self.inertia), self.speed)
        self.add_motion("port", self.speed, 0, when=takes_torque)
        self.port.torque = (a.torque + a.shaft.torque) / self.scale.torque
        self.port.speed, self.port.angle = a.send.speed / self.scale.speed, a.angle / self.scale.angle

        # The first step's input may be a master's zero, so the start values stand.
        first = self.time < self.step / 2
        second = both(negate(first), self.time < 1.5 * self.step)
        reply = self.port.reply * where(takes_torque, self.scale.speed, self.scale.torque)
        lead = where(takes_torque, SPEED_LEAD, TORQUE_LEAD)
        expected = reply + where(second, 0, lead * (reply - self.last_reply))
        self.sample(self.last_reply, reply)

        if self.case("takes_torque", takes_torque):
            self.sample(self.speed, where(first, self.speed, expected))
        else:
            self.sample(self.taken_up, where(first, a.shaft.initial_torque, expected))
            self.add_torque(-self.taken_up, self.speed)
        self._check_start(both(takes_torque, second), reply)
        self._check_ringing()

    def _check_start(self, due: Scalar, speed: Scalar) -> None:
        self.warn(
            both(due, fabs(speed - self.initial_speed) > START_MISS[0] + START_MISS[1] * fabs(self.initial_speed)),
            f"{OTHER_START} {{}} rad/s and its shaft at {{}} rad/s, which jolts the driveline."
            " Map its initial speed, and check its ratio and the unit and sign of its speed.",
            speed,
            self.initial_speed,
        )

    def _check_ringing(self) -> None:
        """Backlash or a slipping clutch can keep an unstable joint bounded, and the run would go on, wrong."""
        gain = self.a.send.speed - self.earlier.speed
        bent = where(fabs(gain - self.earlier.gain) > RINGING_KINK, 1, 0)
        self.start(self.earlier.speed, self.initial_speed)
        self.sample(self.earlier.speed, self.a.send.speed)
        self.sample(self.earlier.gain, gain)
        self.sample(self.ringing, self.ringing + (bent - self.ringing) / RINGING_STEPS)
        self.require(self.ringing < 0.4, "the joint with the other FMU is unstable at a step of {} s.", self.step)


class GearAdapter(Component):
    """Carries a gear's number to or from an FMU that has it as a Real."""

    stiff = model_exchange = False
    example = Example({}, {"whole_in": [(0.0, 1), (0.1, 2)], "real_in": [(0.0, 0.0), (0.05, 2.9)]})

    whole_in = signal("Integer", "A gear's number")
    real_in = signal("1", "A gear's number as a Real", at_least=-1.5, at_most=1000)
    real_out = output("1", "whole_in as a Real")
    whole_out = output("Integer", "real_in, rounded")

    def equations(self) -> None:
        rounded = floor(self.real_in + 0.5)
        for given, value in ((self.real_out, self.whole_in), (self.whole_out, rounded)):
            self.start(given, value)
            # The first step's inputs may be a master's zeros, so the start values stand.
            self.sample(given, where(self.time > self.step / 2, value, given))
