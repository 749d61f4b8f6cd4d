"""Step control for an FMU of one part, whose steps end with the host's.

The host's step is short beside the part's motion, so a low order is the cheapest, and an attempt is a single kernel.
"""

from driveline_fmu.compiler.methods import TrialStep, heun, rodas3
from driveline_fmu.compiler.stepping import SHORTEST, Problem, moved_on
from driveline_fmu.modelling.statements import UNCHECKED, Values
from driveline_fmu.symbolic.calculus import Substitution, changes
from driveline_fmu.symbolic.expression import is_number, symbol
from driveline_fmu.symbolic.ops import Scalar, both, clip, either, fabs, maximum, minimum, negate, where
from driveline_fmu.symbolic.routine import Routine

# The step changes by these factors only. A smooth rule would let one platform's last bit steer all later steps.
GROWTH, SHRINKAGE = (8, 3, 2, 1.4), (0.7, 0.45, 0.25)
AIM = 0.7  # of the tolerance
TIMING, LATEST = 1e-5, 1e-3  # s, times the looseness, and at most: how late a switch may come


class PartStepper:
    def __init__(self, problem: Problem, jumps: Values, *, stiff: bool) -> None:
        """`jumps` says by how much the shafts' held values have jumped at this communication step."""
        self.problem, self.jumps, self.method = problem, jumps, rodas3 if stiff else heun
        self.kernels = {"attempt": self._attempt()}
        self.routines: dict[str, Routine] = {}
        self.slots: list[str] = []
        self.starts: Values = {}

    def _attempt(self) -> Values:
        """The new value of everything that one attempt changes."""
        problem, proposed, horizon = self.problem, symbol("solver.proposed"), symbol("solver.horizon")
        timing = minimum(TIMING * problem.looseness, LATEST)
        reach, wish = problem.reach(), minimum(proposed, problem.longest)
        if not is_number(problem.abrupt):
            wish = where(horizon > 0, minimum(wish, maximum(horizon / 2, timing)), wish)
        h = where(reach < 1.001 * wish, reach, wish)

        trial = self.method(problem.rates | {"time": 1.0}, h, problem.tolerances)
        change = {n: maximum(x, 0) if n in problem.never_falling else x for n, x in trial.change.items() if n != "time"}
        at_end = Substitution({name: symbol(name) + x for name, x in (change | {"time": h}).items()})
        error, to_event = self._error(trial, at_end), self._to_event(h, at_end)
        growth = _growth(error, trial)

        accurate = either(error <= 1, both(h <= SHORTEST, error < 1e300))
        in_time = both(accurate, either(to_event >= 1, h <= SHORTEST))
        late = where(in_time, both(h > 1.001 * timing, at_end(problem.abrupt)), False)
        stale = problem.stale()
        kept = both(in_time, negate(either(late, stale)))
        # A step that was cut short says nothing against the one proposed.
        onward = where(both(h < proposed, growth >= 1), maximum(proposed, h * growth), h * growth)
        refused = where(either(late, stale), proposed, maximum(h * minimum(to_event, growth), SHORTEST))
        return {f"change.{name}": x for name, x in change.items()} | {
            "solver.pending": where(kept, h, 0.0),
            "solver.proposed": where(kept, onward, refused),
            "solver.horizon": where(both(late, negate(stale)), h, horizon),
            "solver.unsettled": stale,
            "solver.ends_in_event": where(kept, at_end(problem.out_of_date), False),
        }

    def within(self, share: Scalar) -> Values:
        """The states at the end of the pending step, as its `share` is always 1."""
        values = {name: symbol(name) + share * symbol(f"change.{name}") for name in self.problem.rates}
        return {"time": symbol("time") + share * symbol("solver.pending")} | values

    def advanced(self, share: Scalar) -> Values:
        length, event = share * symbol("solver.pending"), symbol("solver.ends_in_event")
        values = moved_on(length, event)
        if not is_number(self.problem.abrupt):
            values["solver.horizon"] = where(event, 0.0, maximum(symbol("solver.horizon") - length, 0.0))
        return values

    def _error(self, trial: TrialStep, at_end: Substitution) -> Scalar:
        """The square of the error over what is allowed. A sum, since a maximum would drop a NaN."""
        # The jumps in the shafts' held values are the coupling's own error, so a state is allowed as much again.
        # Resolving the ringing that they cause would take up to seven times the steps, and gain no accuracy.
        staircase = trial.response(changes(self.problem.rates, self.jumps)) if self.jumps else {}
        error: Scalar = 0.0
        for name, (absolute, relative) in self.problem.tolerances.items():
            own = self.problem.looseness * (absolute + relative * fabs(at_end(symbol(name))))
            allowed = own + fabs(staircase.get(name, 0))
            error += where(absolute >= UNCHECKED, 0, (trial.error[name] / allowed) ** 2)
        return error

    def _to_event(self, h: Scalar, at_end: Substitution) -> Scalar:
        """The share of the step at which the first indicator has just crossed zero, or 1."""
        found: Scalar = 1.0
        with_step = Substitution({"solver.trying": h})
        for before, overshoot in self.problem.indicators:
            after, overshoot = at_end(before), self.problem.looseness * with_step(at_end(overshoot))
            aim = before + overshoot / 2
            share = where(after < -overshoot, where(aim > 0, clip(aim / (before - after), 0.01, 0.99), 1), 1)
            found = minimum(found, where(after < 0, share, 1))
        return found


def _growth(error: Scalar, trial: TrialStep) -> Scalar:
    growth: Scalar = 0.1
    for factor in reversed((*GROWTH, 1, *SHRINKAGE)):
        growth = where(error <= (AIM / factor**trial.error_order) ** 2, factor, growth)
    return growth
