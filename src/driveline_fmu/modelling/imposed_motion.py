"""A speed that follows an input: an angle, a speed or an acceleration."""

from driveline_fmu.modelling.declaration import Group, internal
from driveline_fmu.modelling.mechanical import Mechanical
from driveline_fmu.symbolic.expression import symbol
from driveline_fmu.symbolic.ops import TINY, Scalar, maximum, where

SAMPLED = "solver.sampled"  # true in co-simulation, where inputs hold over a step


class ImposedMotion(Group):
    """In co-simulation it reaches what is asked by the end of each step. In Model Exchange it lags behind."""

    step_acceleration = internal("Mean acceleration that is asked for over this step")

    def drives(
        self, part: Mechanical, name: str, speed: Scalar, acceleration: Scalar, *, when: Scalar = True
    ) -> Scalar:
        """Give `speed` the `acceleration` that one of the methods below has made. Returns the torque that it takes."""
        impulse = symbol(f"{part._statements.prefix}{name}:impulse")
        return part.add_motion(name, speed, acceleration, when=when) - impulse / maximum(part.step, TINY)

    def to_speed(self, part: Mechanical, shortfall: Scalar, lag: Scalar) -> Scalar:
        """The acceleration that makes up a `shortfall` in speed."""
        part.sample(self.step_acceleration, shortfall / part.step)
        return where(symbol(SAMPLED), self.step_acceleration, shortfall / lag)

    def to_angle(self, part: Mechanical, name: str, lead: Scalar, speed: Scalar, lag: Scalar) -> Scalar:
        """The acceleration that makes up a `lead` in angle, from `speed`."""
        # At a constant speed, as an even acceleration would ring from step to step.
        part.sample(symbol(f"{part._statements.prefix}{name}:jump"), lead / part.step - speed)
        part.sample(symbol(f"{part._statements.prefix}{name}:impulse"), 0.0)
        return where(symbol(SAMPLED), 0.0, (4 * lead / lag - 4 * speed) / lag)

    def with_base(self, part: Mechanical, given: Scalar, base: Scalar, followed: Scalar, lag: Scalar) -> Scalar:
        """The acceleration `given`, against a `base` speed that is an input. The state `followed` keeps up with it."""
        sampled = symbol(SAMPLED)
        part.start(followed, base)
        part.start(self.step_acceleration, given)
        part.der(followed, where(sampled, 0.0, (base - followed) / lag))
        part.sample(self.step_acceleration, given + (base - followed) / part.step)
        part.sample(followed, base)
        return where(sampled, self.step_acceleration, given + (base - followed) / lag)
