"""Step control: one attempt at a solver step, which is kept or refused, and the length of the next.

A step that is kept is `pending` until the host's time has passed its end. Until then, outputs come from within it.
"""

from dataclasses import dataclass

from driveline_fmu.compiler.methods import TrialStep, heun, rodas3
from driveline_fmu.modelling.statements import UNCHECKED, Values
from driveline_fmu.symbolic.calculus import Substitution, changes
from driveline_fmu.symbolic.expression import is_number, symbol
from driveline_fmu.symbolic.ops import Scalar, both, clip, either, fabs, maximum, minimum, negate, where

SHORTEST = 1e-13  # s; a step this short is kept whatever its error, so that no discontinuity can stall the run
# The step changes by these factors only. A smooth rule would let one platform's last bit steer all later steps.
GROWTH, SHRINKAGE = (8, 3, 2, 1.4), (0.7, 0.45, 0.25)
AIM = 0.7  # of the tolerance
TIMING, LATEST = 1e-5, 1e-3  # s, times the looseness, and at most: how late a switch may come
SAME_TIME = 1e-9  # s


@dataclass(frozen=True)
class Stepper:
    """All members are resolved."""

    rates: Values
    tolerances: dict[str, tuple[Scalar, Scalar]]
    never_falling: set[str]
    indicators: list[tuple[Scalar, Scalar]]  # an overshoot may use the step, as the symbol `solver.trying`
    abrupt: Scalar  # a mode is due to change, and no indicator leads up to that
    out_of_date: Scalar  # any mode is due to change
    jumps: Values  # by how much held values have jumped at this communication step
    stiff: bool
    looseness: Scalar  # the factor on all tolerances
    longest: Scalar
    corners: list[Scalar]  # times at which a table bends, if they lie ahead
    ahead: Scalar  # how far a step may reach beyond the host's time

    def attempt(self) -> Values:
        """The new value of everything that one attempt changes."""
        proposed, horizon = symbol("solver.proposed"), symbol("solver.horizon")
        timing = minimum(TIMING * self.looseness, LATEST)
        reach = symbol("solver.remaining") + self.ahead
        for corner in self.corners:
            to_row = corner - symbol("time")
            reach = where(both(to_row > SAME_TIME, to_row < reach - SAME_TIME), to_row, reach)
        wish = minimum(proposed, self.longest)
        if not is_number(self.abrupt):
            wish = where(horizon > 0, minimum(wish, maximum(horizon / 2, timing)), wish)
        h = where(reach < 1.001 * wish, reach, wish)

        trial = (rodas3 if self.stiff else heun)(self.rates | {"time": 1.0}, h, self.tolerances)
        change = {n: maximum(x, 0) if n in self.never_falling else x for n, x in trial.change.items() if n != "time"}
        at_end = Substitution({name: symbol(name) + x for name, x in (change | {"time": h}).items()})
        error, to_event = self._error(trial, at_end), self._to_event(h, at_end)
        growth = _growth(error, trial)

        accurate = either(error <= 1, both(h <= SHORTEST, error < 1e300))
        in_time = both(accurate, either(to_event >= 1, h <= SHORTEST))
        late = where(in_time, both(h > 1.001 * timing, at_end(self.abrupt)), False)
        # New inputs may have outdated a mode. To find that out here costs next to nothing.
        stale = where(symbol("solver.fresh"), self.out_of_date, False)
        kept = both(in_time, negate(either(late, stale)))
        # A step that was cut short says nothing against the one proposed.
        onward = where(both(h < proposed, growth >= 1), maximum(proposed, h * growth), h * growth)
        refused = where(either(late, stale), proposed, maximum(h * minimum(to_event, growth), SHORTEST))
        values = {f"change.{name}": x for name, x in change.items()}
        if not is_number(self.ahead, 0):
            for name, x in change.items():
                values[f"bend.{name}"] = (
                    clip(trial.bend[name], -x, x) if name in self.never_falling else trial.bend[name]
                )
        return values | {
            "solver.pending": where(kept, h, 0.0),
            "solver.proposed": where(kept, onward, refused),
            "solver.horizon": where(both(late, negate(stale)), h, horizon),
            "solver.unsettled": stale,
            "solver.ends_in_event": where(kept, at_end(self.out_of_date), False),
        }

    def within(self, share: Scalar) -> Values:
        """The states at a `share` of the pending step."""
        values = {"time": symbol("time") + share * symbol("solver.pending")}
        for name in self.rates:
            values[name] = symbol(name) + share * (symbol(f"change.{name}") - (1 - share) * symbol(f"bend.{name}"))
        return values

    def advanced(self, share: Scalar) -> Values:
        """The solver's own slots, once the states have moved on by a `share` of the pending step."""
        length, event = share * symbol("solver.pending"), both(symbol("solver.ends_in_event"), share >= 1)
        values = {"solver.pending": 0.0, "solver.remaining": symbol("solver.remaining") - length, "solver.fresh": 0.0}
        if not is_number(self.abrupt):
            values["solver.horizon"] = where(event, 0.0, maximum(symbol("solver.horizon") - length, 0.0))
        return values | {"solver.unsettled": event}

    def _error(self, trial: TrialStep, at_end: Substitution) -> Scalar:
        """The square of the error over what is allowed. A sum, since a maximum would drop a NaN."""
        # The jumps in the shafts' held values are the coupling's own error, so a state is allowed as much again.
        # Resolving the ringing that they cause would take up to seven times the steps, and gain no accuracy.
        staircase = trial.response(changes(self.rates, self.jumps)) if self.jumps else {}
        error: Scalar = 0.0
        for name, (absolute, relative) in self.tolerances.items():
            allowed = self.looseness * (absolute + relative * fabs(at_end(symbol(name)))) + fabs(staircase.get(name, 0))
            error += where(absolute >= UNCHECKED, 0, (trial.error[name] / allowed) ** 2)
        return error

    def _to_event(self, h: Scalar, at_end: Substitution) -> Scalar:
        """The share of the step at which the first indicator has just crossed zero, or 1."""
        found: Scalar = 1.0
        with_step = Substitution({"solver.trying": h})
        for before, overshoot in self.indicators:
            after, overshoot = at_end(before), self.looseness * with_step(at_end(overshoot))
            aim = before + overshoot / 2
            share = where(after < -overshoot, where(aim > 0, clip(aim / (before - after), 0.01, 0.99), 1), 1)
            found = minimum(found, where(after < 0, share, 1))
        return found


def _growth(error: Scalar, trial: TrialStep) -> Scalar:
    growth: Scalar = 0.1
    for factor in reversed((*GROWTH, 1, *SHRINKAGE)):
        growth = where(error <= (AIM / factor**trial.error_order) ** 2, factor, growth)
    return growth
