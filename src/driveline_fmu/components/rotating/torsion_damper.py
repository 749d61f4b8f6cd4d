from itertools import pairwise
from typing import Any

from driveline_fmu.modelling.component import Example
from driveline_fmu.modelling.declaration import count, group, output, parameter, state
from driveline_fmu.modelling.flange import light_flange
from driveline_fmu.modelling.mechanical import ELASTICALLY, Mechanical, strain_tolerance
from driveline_fmu.symbolic.ops import TINY, Scalar, both, clip, either, fabs, maximum, pick, sqrt, where

MOST_STAGES, USUAL_STIFFNESS = 4, 1000


def _stage(number: int) -> Any:
    return group(
        stiffness=parameter("N.m/rad", USUAL_STIFFNESS, "Slope of the springs' torque within this stage", at_least=0),
        angle=parameter("rad", number, "Twist, either way, at which this stage ends", above=0),
    )


class TorsionDamper(Mechanical):
    """Springs in stages, with hysteresis and end stops: a clutch disc's damper or a dual-mass flywheel."""

    example = Example(
        {"a.inertia": 0.1, "b.inertia": 0.05, "stages": 2, "stage[1].stiffness": 100.0, "stage[1].angle": 0.05}
        | {"hysteresis": 2.0, "damping": 0.5},
        {"a.torque": [(0.0, 100.0), (0.1, 0.0)]},
    )

    a = light_flange("the primary side")
    b = light_flange("the secondary side")
    stages = count(1, "Number of stages in use; the end stop follows the last", at_least=1, at_most=MOST_STAGES)
    stage = [_stage(number) for number in range(1, MOST_STAGES + 1)]
    stop_stiffness = parameter("N.m/rad", 1e5, "Slope of the torque at the end stop", at_least=0)
    damping = parameter("N.m.s/rad", 0, "Viscous damping", at_least=0)
    hysteresis = parameter("N.m", 0, "Dry friction torque, which is half the height of the loop", at_least=0)
    hysteresis_share = parameter("1", 0, "Further dry friction, as a share of the springs' torque", at_least=0, below=1)
    initial_speed = parameter("rad/s", 0, "Speed of a at the start")
    initial_twist = parameter("rad", 0, "Twist at the start")
    initial_twist_speed = parameter("rad/s", 0, "Speed of a less that of b at the start")

    torque = output("N.m", "Torque passed from a to b")
    twist = output("rad", "How far a is ahead of b", nominal=0.1)

    twist_speed = state("rad/s", "Rate of the twist")

    def equations(self) -> None:
        a, b, twisting = self.a, self.b, self.twist_speed
        self.add_body(a.inertia, a.speed)
        self.add_body(b.inertia, b.speed)
        self.coordinate(twisting, a.speed - b.speed)
        stiffness = self.stage[0].stiffness
        swing_time = sqrt(self.inertia_along(twisting) / maximum(stiffness, TINY))
        self.der(
            self.twist, twisting, absolute=strain_tolerance(1e-8, self.twist, stiffness, swing_time), relative=1e-6
        )

        spring, viscous = self._springs(), self.damping * twisting
        self.add_torque(-spring, twisting, work="stored")
        self.add_torque(-viscous, twisting, work="heat")
        dry = self.add_friction("hysteresis", twisting, self.hysteresis + self.hysteresis_share * fabs(spring))
        self.torque = spring + viscous + dry.torque

        self.start(a.speed, self.initial_speed)
        self.start(twisting, self.initial_twist_speed)
        self.start(self.twist, self.initial_twist)
        self.initial(self.initial_twist, self.twist)
        self.in_step(twisting, ELASTICALLY)
        self._check()

    def _springs(self) -> Scalar:
        """Their torque. Each stage adds its rise in stiffness from where it begins."""
        slopes = [where(n <= self.stages, s.stiffness, self.stop_stiffness) for n, s in enumerate(self.stage, 1)]
        begins = [0.0, *(stage.angle for stage in self.stage)]
        torque = 0.0
        for begin, (before, slope) in zip(begins, pairwise([0.0, *slopes, self.stop_stiffness]), strict=True):
            beyond = self.twist - clip(self.twist, -begin, begin)
            torque += (slope - before) * beyond
            self.store((slope - before) * beyond**2 / 2)
        return torque

    def _check(self) -> None:
        for number, (before, stage) in enumerate(pairwise(self.stage), 2):
            self.require(
                either(self.stages < number, before.angle < stage.angle),
                f"stage[{number}].angle = {{}} rad: it must be above that of the stage before, {{}} rad.",
                stage.angle,
                before.angle,
            )
            self.warn(
                both(self.stages < number, stage.stiffness != USUAL_STIFFNESS),
                f"stage[{number}].stiffness has no effect, as stages = {{}}.",
                self.stages,
            )
        travel = pick(self.stages, [stage.angle for stage in self.stage])
        self.warn(fabs(self.twist) > travel, "the damper has reached its end stop, at {} rad.", travel)
