"""The record of what one part's equations have said."""

from dataclasses import dataclass, field
from typing import NamedTuple

from driveline_fmu.symbolic.expression import Values as Values
from driveline_fmu.symbolic.ops import Scalar

UNCHECKED = 1e30  # as a tolerance or an overshoot: the solver need not look


class Notice(NamedTuple):
    """An error or a warning. Each `{}` in the text takes one of the values."""

    when: Scalar
    is_error: bool
    text: str
    values: tuple[Scalar, ...] = ()


class Contact(NamedTuple):
    """A friction statement. `Mechanical.add_friction` explains the members."""

    slip: Scalar
    limit: Scalar = 0.0
    holding_limit: Scalar = 0.0
    load: Scalar = 0.0
    shares: tuple[Scalar, ...] = (0.0,) * 4  # for (way, side) of (1, 1), (1, -1), (-1, 1) and (-1, -1)
    rigid: Scalar = False
    latches: Scalar = False


class Motion(NamedTuple):
    """A speed whose acceleration is prescribed."""

    speed: Scalar
    acceleration: Scalar
    when: Scalar


class Imposed(NamedTuple):
    """What an input asks of a speed. Unless it goes by angle or by speed, it goes by acceleration."""

    lag: Scalar  # by which it may fall behind, where it cannot be met exactly
    by_speed: Scalar = False
    shortfall: Scalar = 0.0  # of the speed
    by_angle: Scalar = False
    lead: Scalar = 0.0  # of the angle that is asked for
    slip: Scalar = 0.0  # at which that is being made up
    acceleration: Scalar = 0.0  # against a base
    base: Scalar = 0.0  # its speed, which is an input
    followed: Scalar = 0.0  # a state that keeps up with that


class Period(NamedTuple):
    """Of an angle with which a part's equations repeat. `Mechanical.periodic` explains the members."""

    length: Scalar
    harmonics: Scalar
    when: Scalar


@dataclass
class Statements:
    """Each member is keyed by a variable's full name, unless its remark says otherwise."""

    prefix: str = ""  # of the part's names
    outputs: Values = field(default_factory=dict)
    starts: Values = field(default_factory=dict)
    initials: dict[str, tuple[Scalar, Scalar]] = field(default_factory=dict)  # what it gives, and when it does
    presumed: dict[str, tuple[Scalar, Scalar]] = field(default_factory=dict)  # for an initial speed; value and when
    rates: Values = field(default_factory=dict)
    steady_rates: Values = field(default_factory=dict)
    steady_bounds: Values = field(default_factory=dict)
    tolerances: dict[str, tuple[Scalar, Scalar]] = field(default_factory=dict)  # absolute and relative
    nominals: Values = field(default_factory=dict)
    never_falling: dict[str, bool] = field(default_factory=dict)
    samples: Values = field(default_factory=dict)
    reinits: Values = field(default_factory=dict)
    switches: Values = field(default_factory=dict)
    indicators: dict[int, tuple[Scalar, Scalar]] = field(default_factory=dict)  # in order; with the overshoot
    roundings: dict[int, Scalar] = field(default_factory=dict)  # of the corner at each indicator
    step_limits: dict[int, Scalar] = field(default_factory=dict)
    notices: dict[str, Notice] = field(default_factory=dict)  # by text
    notices_alone: dict[str, Notice] = field(default_factory=dict)  # by text; void once the part is rigidly joined
    sampling: dict[str, Scalar] = field(default_factory=dict)  # under "", whether any sample is being taken

    speeds: dict[str, int] = field(default_factory=dict)  # the part's own, with how much each is wanted as a state
    bodies: dict[int, tuple[Scalar, Scalar]] = field(default_factory=dict)  # in order; inertia and speed
    gears: Values = field(default_factory=dict)  # by the name of the gear's torque
    torques: dict[int, tuple[Scalar, Scalar]] = field(default_factory=dict)  # by the speed's index; torque and speed
    contacts: dict[str, Contact] = field(default_factory=dict)
    motions: dict[str, Motion] = field(default_factory=dict)
    imposed: dict[str, Imposed] = field(default_factory=dict)  # for some of those motions
    in_step: dict[int, tuple[Scalar, Scalar]] = field(default_factory=dict)  # in order; speed and firmness
    periods: dict[str, Period] = field(default_factory=dict)
    reflected: Values = field(default_factory=dict)  # the speed along which each asked-for inertia is reflected
    energies: Values = field(default_factory=dict)  # potential energy, and the powers supplied and dissipated
