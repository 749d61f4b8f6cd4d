"""How a speed follows an input. In co-simulation it reaches what is asked by the end of each step, over which inputs
hold. In Model Exchange it lags behind.
"""

from driveline_fmu.modelling.statements import Imposed, Statements
from driveline_fmu.symbolic.expression import symbol
from driveline_fmu.symbolic.ops import TINY, Scalar, either, maximum, where

SAMPLED = "solver.sampled"  # true in co-simulation


def realise_imposed_motions(said: Statements) -> None:
    """Turn a part's `impose` statements into samples, states and a prescribed acceleration."""
    for name, imposed in said.imposed.items():
        _realise(said, name, imposed)
    said.imposed.clear()


def _realise(said: Statements, name: str, asked: Imposed) -> None:
    step, sampled, lag, when = symbol("step"), symbol(SAMPLED), asked.lag, said.motions[name].when
    held, jump, impulse = (symbol(f"{name}:{member}") for member in ("acceleration", "jump", "impulse"))
    gap, by_acceleration = 0.0, where(either(asked.by_angle, asked.by_speed), False, when)

    def sample(state: Scalar, value: Scalar, due: Scalar) -> None:
        said.samples[state.name] = where(due, value, state)

    if followed := getattr(asked.followed, "name", ""):
        gap = asked.base - asked.followed
        said.starts[followed] = where(by_acceleration, asked.base, 0.0)
        said.rates[followed] = where(by_acceleration, where(sampled, 0.0, gap / lag), 0.0)
        sample(asked.followed, asked.base, by_acceleration)
    said.starts[held.name] = where(by_acceleration, asked.acceleration, 0.0)
    sample(held, where(asked.by_speed, asked.shortfall / step, asked.acceleration + gap / step), when)
    # An angle is made up at a constant speed, as an even acceleration would ring from step to step.
    sample(jump, asked.lead / step - asked.slip, asked.by_angle)
    sample(impulse, 0.0, asked.by_angle)
    said.sampling[""] = either(said.sampling.get("", False), when)

    lagging = where(asked.by_speed, asked.shortfall / lag, asked.acceleration + gap / lag)
    by_angle = where(sampled, 0.0, 4 * (asked.lead / lag - asked.slip) / lag)
    acceleration = where(when, where(asked.by_angle, by_angle, where(sampled, held, lagging)), 0.0)
    said.motions[name] = said.motions[name]._replace(acceleration=acceleration)
    said.outputs[f"{name}:jolt"] = -impulse / maximum(step, TINY)
