"""What is to be stepped in time, and the rules that a lone part's stepper and a system's have in common.

A step that is kept is `pending` until the host's time has passed its end.
"""

from collections.abc import Set
from dataclasses import dataclass

from driveline_fmu.modelling.statements import Values
from driveline_fmu.symbolic.calculus import names_in
from driveline_fmu.symbolic.expression import symbol
from driveline_fmu.symbolic.ops import Scalar, both, where

SHORTEST = 1e-13  # s; a step this short is kept whatever its error, so that no discontinuity can stall the run
SAME_TIME = 1e-9  # s


@dataclass(frozen=True)
class Problem:
    """All members are resolved."""

    rates: Values
    tolerances: dict[str, tuple[Scalar, Scalar]]  # absolute and relative
    never_falling: set[str]
    indicators: list[tuple[Scalar, Scalar]]  # an overshoot may use the step, as the symbol `solver.trying`
    roundings: list[Scalar]  # for those of them, from the first, that mark a kink in the rates, as where teeth meet
    hidden_corners: list[Scalar]  # of which nothing else tells
    abrupt: Scalar  # a mode is due to change, and no indicator leads up to that
    breaches: list[Scalar]  # an error or a warning that hangs on the states is due
    out_of_date: Scalar  # any mode is due to change
    looseness: Scalar  # the factor on all tolerances
    longest: Scalar
    corners: list[Scalar]  # times at which a table bends, if they lie ahead
    is_ramped: Scalar  # an input changes within the step
    ahead: Scalar  # how far a step may reach beyond the host's time

    def reach(self) -> Scalar:
        """The time to where the next step must end at the latest."""
        reach = symbol("solver.remaining") + self.ahead
        for corner in self.corners:
            to_corner = corner - symbol("time")
            reach = where(both(to_corner > SAME_TIME, to_corner < reach - SAME_TIME), to_corner, reach)
        return reach

    def watched(self) -> Set[str]:
        """The symbols on which events depend."""
        return names_in(self.abrupt, self.out_of_date, *self.breaches, *(x for pair in self.indicators for x in pair))

    def stale(self) -> Scalar:
        """Whether new inputs have outdated a mode. To find that out beside the rates costs next to nothing."""
        return where(symbol("solver.fresh"), self.out_of_date, False)


def moved_on(length: Scalar, event: Scalar) -> Values:
    """The solver's own slots, once the states have moved on by `length`."""
    remaining = symbol("solver.remaining") - length
    return {"solver.pending": 0.0, "solver.remaining": remaining, "solver.fresh": 0.0, "solver.unsettled": event}
