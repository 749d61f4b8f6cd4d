"""Finds the first event within a step from the states' polynomials, so that the step up to it need not be taken anew.

The kernel `probe` looks at one share of the step, and picks the next, for as long as `solver.searching` is set.
"""

from driveline_fmu.compiler.stages import Stages
from driveline_fmu.compiler.stepping import SHORTEST, Problem
from driveline_fmu.modelling.statements import Values
from driveline_fmu.symbolic.calculus import Substitution
from driveline_fmu.symbolic.expression import is_number, symbol
from driveline_fmu.symbolic.ops import Scalar, any_of, both, either, fabs, maximum, minimum, negate, where

TIMING = 1e-4  # s, times the looseness: how late a switch may come
SECANT_PROBES, MOST_PROBES = 10, 50  # after the first number, the search only halves
NEAR, FADING = 2.0, 0.8  # steps at its steepest recent slope; the share of that slope which the next probe remembers
NONE_YET = 2.0  # as the share at which an event is known to be past


def dip(first: Scalar, middle: Scalar, last: Scalar) -> Scalar:
    """The share of a step at which a parabola through these three is lowest, if that is below 0 or nearly; or 1."""
    curve, fall = 2 * (first - 2 * middle + last), 3 * first - 4 * middle + last
    dips = both(fall > 0, fall < 2 * curve, 4 * curve * first - fall * fall < 0.2 * curve * curve)
    return where(dips, fall / (2 * curve), 1.0)


class EventSearch:
    def __init__(self, problem: Problem, stages: Stages) -> None:
        self.problem, self.stages = problem, stages
        self.is_needed = bool(problem.indicators or problem.breaches) or not is_number(problem.out_of_date, 0)
        self.memories = [f"solver.steepest{number}" for number in range(len(problem.indicators))]  # of recent slopes

    def at_start(self) -> Values:
        """For `first_stage`, which has most of the terms at hand."""
        values: Values = {}
        for number, (indicator, _) in enumerate(self.problem.indicators):
            values |= {f"solver.opening{number}": indicator, f"solver.probed{number}": indicator}
        return values

    def begin(self, accurate: Scalar) -> Values:
        """The middle is probed too if an indicator is near zero, as it could dip and come back unseen."""
        if not self.is_needed:
            return {"solver.share": 1.0}
        reach = NEAR * symbol("solver.trying")
        near = any_of(symbol(f"solver.opening{n}") < reach * symbol(slope) for n, slope in enumerate(self.memories))
        values = {"share": where(both(accurate, near), 0.5, 1.0), "searching": 1.0}
        values |= {"last_share": 0.0, "before_event": 0.0, "past_event": NONE_YET, "probes": 0.0}
        return {f"solver.{name}": value for name, value in values.items()}

    def spans_kink(self) -> Scalar:
        return symbol("solver.spans_kink") if self.problem.roundings else False

    def probe(self, accurate: Scalar) -> Values:
        """A step that is not `accurate` gets one probe, which tells where its event may be."""
        problem, h = self.problem, symbol("solver.trying")
        share, last, before, past, probes = (
            symbol(f"solver.{name}") for name in ("share", "last_share", "before_event", "past_event", "probes")
        )
        there = Substitution(self.stages.within(share))
        breached = where(accurate, there(any_of(problem.breaches)), False)
        abrupt = either(where(accurate, there(problem.abrupt), False), breached)
        beyond, crossed = both(abrupt, (share - before) * h > TIMING * problem.looseness), abrupt
        values: Values = {}
        roots, kinked, lowest = [], [], 1.0
        for number, (indicator, overshoot) in enumerate(problem.indicators):
            opening, earlier = symbol(f"solver.opening{number}"), symbol(f"solver.probed{number}")
            now, allowed = there(indicator), problem.looseness * there(overshoot)
            beyond = either(beyond, where(now < 0, both(now < -allowed, opening + allowed / 2 > 0), False))
            crossed = either(crossed, both(now < 0, opening >= 0))
            kinked += [both(now < 0, opening >= 0)] * (number < len(problem.roundings))
            falls = (now - earlier) * (share - last) < 0
            roots.append(where(falls, share - (now + allowed / 2) * (share - last) / (now - earlier), NONE_YET))
            lowest = minimum(lowest, dip(opening, earlier, now))
            steepest = symbol(self.memories[number])
            recent = maximum(fabs(now - opening) * (1 / (share * h)), FADING * steepest)
            values |= {f"solver.probed{number}": now, self.memories[number]: where(accurate, recent, steepest)}

        before, past = where(beyond, before, share), where(beyond, share, past)
        secant = past
        for root in roots:
            secant = where(both(root > before, root < secant), root, secant)
        inside = where(both(secant < past, probes < SECANT_PROBES), secant, (before + past) / 2)
        cornered = either(probes >= MOST_PROBES, (share - before) * h <= SHORTEST)
        found = where(beyond, cornered, either(crossed, share >= 1, probes >= MOST_PROBES))
        # Having found nothing in the middle and at the end, it looks once more where an indicator may have dipped.
        lowest = where(both(probes == 1, last == 0.5, share >= 1, negate(either(beyond, crossed))), lowest, 1.0)
        found, before = both(found, lowest >= 1), where(lowest < 1, 0.0, before)
        own = {"last_share": share, "before_event": before, "past_event": past, "probes": probes + 1}
        own["share"] = where(found, share, where(past <= 1, inside, lowest))
        own["searching"] = both(accurate, negate(found))
        own |= {"breached": breached} if problem.breaches else {}
        own["spans_kink"] = any_of(kinked)
        own["ends_in_event"] = where(both(accurate, found), there(problem.out_of_date), False)
        return values | {f"solver.{name}": value for name, value in own.items()}
