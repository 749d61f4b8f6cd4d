"""Step control: one attempt at a solver step, which is kept or refused, and the length of the next."""

import casadi

from driveline_fmu.compiler.coupling import ShaftEnd
from driveline_fmu.compiler.methods import TrialStep, heun, rodas3
from driveline_fmu.compiler.model import Branch, Model, Values
from driveline_fmu.modelling.component import UNCHECKED
from driveline_fmu.physics.ops import Scalar, both, clip, either, fabs, maximum, minimum, where

SHORTEST = 1e-13  # s; a step this short is kept whatever its error, so that no discontinuity can stall the run
# The step changes by these factors only. A smooth rule would let one platform's last bit steer all later steps.
GROWTH, SHRINKAGE = (8, 3, 1.5), (0.7, 0.45, 0.25)
AIM = 0.7  # of the tolerance


def attempt(model: Model, ends: list[ShaftEnd]) -> Values:
    """The new value of everything that one attempt changes."""
    symbols = model.symbols
    remaining, proposed = symbols["solver.remaining"], symbols["solver.proposed"]
    last = remaining < 1.001 * proposed
    h = where(last, remaining, proposed)
    definitions = {name: value for end in ends for name, value in end.definitions().items()}

    result = model.merged(lambda case: _try(model, case, ends, definitions, h))
    error, to_event, growth = (result.pop(f"solver.{name}") for name in ("error", "to_event", "growth"))
    accurate = either(error <= 1, both(h <= SHORTEST, error < 1e300))
    kept = both(accurate, either(to_event >= 1, h <= SHORTEST))
    reinits = symbols.apply(symbols.apply(model.reinits(), definitions), result)
    values = {name: where(kept, value, symbols[name]) for name, value in (result | reinits).items()}
    values["solver.remaining"] = where(kept, remaining - h, remaining)
    # A step cut short by the end of the communication step says nothing against the one proposed.
    onward = where(both(last, growth >= 1), maximum(proposed, h * growth), h * growth)
    values["solver.proposed"] = where(kept, onward, maximum(h * minimum(to_event, growth), SHORTEST))
    return values


def _try(model: Model, case: Branch, ends: list[ShaftEnd], definitions: Values, h: Scalar) -> Values:
    symbols, statements = model.symbols, case.statements
    travels = {f"{end.flange}.travel": case.outputs[f"{end.flange}.speed"] for end in ends}
    bare_rates = {"time": 1} | statements.rates | travels
    trial = (rodas3 if model.component.stiff else heun)(symbols.apply(bare_rates, definitions), h, symbols)
    new = {
        name: symbols[name] + (maximum(change, 0) if name in statements.never_falling else change)
        for name, change in trial.change.items()
    }

    staircase = _staircase(model, bare_rates, trial, ends, definitions)
    error: Scalar = 0  # a sum, since a maximum would drop a NaN
    for name, (absolute, relative) in statements.tolerances.items():
        floor = symbols.substitute([absolute], definitions)[0]
        allowed = floor + relative * fabs(new[name]) + staircase[name]
        error += where(floor >= UNCHECKED, 0, fabs(trial.error[name]) / allowed)

    to_event: Scalar = 1
    for indicator in statements.indicators:
        before, overshoot = symbols.substitute(indicator, definitions)
        after, overshoot = symbols.substitute([before, overshoot], new)
        share = where(before >= 0, clip((before + overshoot / 2) / (before - after), 0.01, 0.99), 1)
        to_event = minimum(to_event, where(after < -overshoot, share, 1))
    return new | {"solver.error": error, "solver.to_event": to_event, "solver.growth": _growth(error, trial)}


def _staircase(model: Model, rates: Values, trial: TrialStep, ends: list[ShaftEnd], definitions: Values) -> Values:
    """How far the jumps in the shafts' held values move each state.

    Those jumps are the coupling's own error, so a state is allowed as much again. Resolving the ringing that they
    cause would take up to seven times the steps, and gain no accuracy.
    """
    if not ends:
        return dict.fromkeys(rates, 0)
    loads, jumps = (casadi.vertcat(*(end[name] for end in ends)) for name in ("load", "jump"))
    pushes = casadi.jtimes(casadi.vertcat(*map(casadi.SX, rates.values())), loads, jumps)
    push = model.symbols.apply(dict(zip(rates, casadi.vertsplit(casadi.densify(pushes)), strict=True)), definitions)
    return {name: fabs(moved) for name, moved in trial.response(push).items()}


def _growth(error: Scalar, trial: TrialStep) -> Scalar:
    growth: Scalar = 0.1
    for factor in reversed((*GROWTH, 1, *SHRINKAGE)):
        growth = where(error <= AIM / factor**trial.error_order, factor, growth)
    return growth
