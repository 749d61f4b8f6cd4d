"""A shaft between two FMUs, as a transmission line. docs/reference/coupling.md has the reasons."""

from driveline_fmu.modelling.freedom import Freedom
from driveline_fmu.modelling.line_end import LINE, is_line_variable
from driveline_fmu.modelling.statements import Notice, Values
from driveline_fmu.symbolic.expression import symbol
from driveline_fmu.symbolic.ops import TINY, Scalar, any_of, both, either, fabs, maximum, minimum, negate, where

STEP_JITTER = 1e-3  # steps that differ by less than this share count as even


class Clock:
    """Where a communication step stands in time."""

    def __init__(self) -> None:
        self.now, self.step = symbol("clock.now"), symbol("step")
        self.start, self.reached = symbol("clock.start"), symbol("clock.reached")
        self.first_step, self.last_step = symbol("clock.first_step"), symbol("clock.last_step")
        self.started = self.last_step > 0
        self.is_second = symbol("clock.is_second")  # the first step with word from the far ends

    def notices(self) -> list[Notice]:
        gap = fabs(self.now - self.reached)
        text = "the step starts at {} s, but the FMU stands at {} s. Start each step where the last one ended."
        return [Notice(negate(gap <= 0.1 * self.step), True, text, (self.now, self.reached))]

    def uneven(self) -> Scalar:
        """Whether this step breaks the pattern of equal steps and a short last one."""
        longer = self.step > (1 + STEP_JITTER) * self.first_step
        return both(self.started, either(longer, self.last_step < (1 - STEP_JITTER) * self.first_step))


class ShaftEnd:
    def __init__(self, flange: str, freedom: Freedom) -> None:
        self.flange, self.freedom, self.clock = flange, freedom, Clock()
        self.angle = freedom.named(flange, "angle")
        self.speed, self.inertia = self["speed"], maximum(symbol(f"{flange}:reflected"), TINY)
        self.stiffness, self.damping = self["shaft.stiffness"], self["shaft.damping"]
        self.present = self.stiffness + self.damping > 0

    def __getitem__(self, name: str) -> Scalar:
        return symbol(self._in_full(name))

    def _in_full(self, name: str) -> str:
        """What hosts see has the words of its freedom."""
        is_shown = name == "angle" or is_line_variable(name)
        return self.freedom.named(self.flange, name) if is_shown else f"{self.flange}.{name}"

    def _named(self, values: Values) -> Values:
        return {self._in_full(name): value for name, value in values.items()}

    def _spring(self, speed: Scalar) -> Scalar:
        return self.stiffness * self.clock.step * (self["far.speed"] - speed) - self["far.torque"]

    def _torque(self, speed: Scalar) -> Scalar:
        return self._spring(speed) + self.damping * (self["far.speed"] - speed)

    def torque(self) -> Scalar:
        return self._torque(self.speed)

    def added_inertia(self) -> Scalar:
        """What the delay acts like."""
        h = self.clock.first_step  # an inertia that followed an uneven step would be unstable
        # A light end follows a heavy one's delayed speed faithfully, so the damper's part falls mostly on the heavy.
        share = where(self["far.inertia"] > 0, self.inertia / (self.inertia + self["far.inertia"]), 0.5)
        return self.stiffness * h * h / 2 + 2 * share * self.damping * h

    def at_start(self) -> Values:
        torque, springy = where(self.present, self["shaft.initial_torque"], 0), self.stiffness > 0
        # With no spring to hold it, an initial torque means that the far end turns at another speed.
        lead = where(springy, 0, torque / where(self.present, self.damping, 1))
        spring = where(springy, torque, 0)
        sent = (spring, self.speed, self.clock.start, self.stiffness, self.damping, self.inertia)
        values = {f"send.{name}": value for name, value in zip(LINE, sent, strict=True)}
        return self._named(values | {"far.torque": -spring, "far.speed": self.speed + lead, "shaft.torque": torque})

    def _is_current(self, source: str) -> Scalar:
        return fabs(self[f"{source}.time"] - self.clock.now) < minimum(self.clock.step, self.clock.last_step) / 4

    def begin(self) -> Values:
        """Take in what the far end sent for the last step. A sequential master delivered that a step early."""
        on_time, live = self._is_current("receive"), both(self.present, self.clock.started)
        torque, speed = (
            where(live, where(on_time, self[f"receive.{name}"], self[f"early.{name}"]), self[f"far.{name}"])
            for name in ("torque", "speed")
        )
        impedance = self.stiffness * self.clock.step + self.damping
        twisting = speed - self["send.speed"]
        return self._named(
            {
                "far.torque": torque,
                "far.speed": speed,
                "far.inertia": where(self.clock.is_second, self["receive.inertia"], self["far.inertia"]),
                "jump": impedance * (speed - self["far.speed"]) - (torque - self["far.torque"]),
                "travel": 0,
                "shaft.dissipated": self["shaft.dissipated"] + self.damping * twisting**2 * self.clock.last_step / 2,
                **{f"early.{name}": self[f"receive.{name}"] for name in ("torque", "speed", "time")},
            }
        )

    def finish(self) -> Values:
        """Step means, not end values: they make the line passive and free of drift."""
        mean_speed = self["travel"] / self.clock.step
        return self._named(
            {
                "angle": self["angle"] + self["travel"],
                "send.torque": self._spring(mean_speed),
                "send.speed": mean_speed,
                "send.time": self.clock.now + self.clock.step,
                "shaft.torque": self._torque(mean_speed),
            }
        )

    def outputs(self) -> Values:
        springy = self.stiffness > 0
        compliance = where(springy, 1 / where(springy, self.stiffness, 1), 0)
        return self._named({"shaft.stored": compliance * self["send.torque"] ** 2 / 4})

    def parameter_notices(self) -> list[Notice]:
        torque = self["shaft.initial_torque"]
        text = f"{torque.name} = {{}} {self.freedom.unit('N.m')} is ignored, as that shaft has no stiffness or damping."
        return [Notice(both(negate(self.present), torque != 0), False, text, (torque,))]

    def may_be_amiss(self) -> Scalar:
        """A cheap test, without which none of the `notices` applies."""
        differ = (self[f"shaft.{quantity}"] != self[f"receive.{quantity}"] for quantity in ("stiffness", "damping"))
        return either(any_of(differ), both(self.present, negate(self._is_current("receive"))))

    def notices(self) -> list[Notice]:
        name, clock = self.flange, self.clock
        live = both(self.present, clock.started)
        silent = both(self["receive.stiffness"] == 0, self["receive.damping"] == 0)
        unwired = (
            f"{name}.shaft.stiffness = {{}} and {name}.shaft.damping = {{}}, but no shaft answers on {name}.receive."
            " Wire each send.X to the other end's receive.X both ways, and give both ends the same values."
        )
        notices = [Notice(both(live, silent), True, unwired, (self.stiffness, self.damping))]
        for quantity in ("stiffness", "damping"):
            ours, theirs = self[f"shaft.{quantity}"], self[f"receive.{quantity}"]
            text = f"{name}.shaft.{quantity} = {{}}, but the far end's is {{}}. Give both ends the same value."
            notices.append(Notice(both(clock.started, fabs(ours - theirs) > 1e-6 * ours), True, text, (ours, theirs)))
        stale = where(self._is_current("receive"), False, negate(self._is_current("early")))
        late = f"{name}.receive.time = {{}} s, but {{}} s is due. Step both ends alike, and exchange after every step."
        return [*notices, Notice(both(live, stale), True, late, (self["receive.time"], clock.now))]


def uneven_steps(ends: list[ShaftEnd], clock: Clock) -> list[Notice]:
    text = (
        "a step of {} s follows one of {} s, and the first was {} s. Uneven steps make shaft torques drift:"
        " keep the step constant."
    )
    any_shaft = sum(end.stiffness + end.damping for end in ends) > 0
    return [Notice(both(any_shaft, clock.uneven()), False, text, (clock.step, clock.last_step, clock.first_step))]
