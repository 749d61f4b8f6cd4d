"""Factors that change as a system runs, and how far a solver step may go along what repeats with an angle."""

from collections.abc import Collection, Iterable, Iterator
from functools import reduce
from math import pi

from driveline_fmu.compiler.trace import Trace
from driveline_fmu.modelling.statements import UNCHECKED, Values
from driveline_fmu.symbolic.calculus import Substitution, changes, gradients, names_in, ordered
from driveline_fmu.symbolic.expression import symbol
from driveline_fmu.symbolic.ops import TINY, Scalar, fabs, minimum, sqrt, where

# Of the highest harmonic's phase, in one solver step at most. It does not divide a turn, or errors would add up.
STRIDE = 0.46


def rates_of(traced: Trace) -> Values:
    """Of the time and of the part's continuous states, speeds aside."""
    return {"time": 1.0} | traced.travels | traced.said.rates


def factors_in(traced: Trace, sums: Iterable[Scalar]) -> list[Scalar]:
    """Those of the part's speeds in these sums of them, with any outputs that they read spelt out."""
    speeds = {*traced.said.speeds, *(f"{flange}.speed" for flange in traced.flanges)}
    factors = [factor for found in gradients(sums, speeds) for factor in found.values()]
    spelt: list[Scalar] = Substitution(traced.said.outputs, recursive=True)(factors)
    return spelt


class Variation:
    """`rates` has the states on which a factor in a body, gear, friction or motion depends."""

    def __init__(self, traces: Iterable[Trace]) -> None:
        self.rates: Values = {}
        self._with_dead_centres: set[str] = set()
        outputs: Values = {}
        for traced in traces:
            said = traced.said
            sums = [*said.gears.values(), *(speed for _, speed in said.bodies.values())]
            sums += [*(each.slip for each in said.contacts.values()), *(each.speed for each in said.motions.values())]
            read = names_in(*factors_in(traced, sums))
            if own := {name: rate for name, rate in rates_of(traced).items() if name in read}:
                self.rates |= own
                outputs |= said.outputs
                self._with_dead_centres |= own.keys() if getattr(traced.component, "dead_centres", True) else set()
        self._spelt = Substitution(outputs, recursive=True)

    def varies(self, factor: Scalar) -> bool:
        return self._reads(factor, self.rates)

    def may_vanish(self, factor: Scalar) -> bool:
        """Whether it may pass through zero, as a piston's does, so that nothing can be divided by it."""
        return self._reads(factor, self._with_dead_centres)

    def _reads(self, factor: Scalar, states: Collection[str]) -> bool:
        return bool(states) and not names_in(self._spelt(factor)).isdisjoint(states)

    def drift(self, row: Values) -> Scalar:
        """The rate of a sum of speeds with the factors in `row`, while those speeds stay as they are."""
        if not self.rates:
            return 0.0
        return sum((rate * symbol(name) for name, rate in changes(self._spelt(row), self.rates).items()), 0.0)


def longest_step(traces: Collection[Trace], speeds: Collection[str]) -> Scalar:
    """A solver that took a longer one could miss an excitation. None if nothing repeats."""
    accelerations = {name: symbol(f"{name}:rate") for name in speeds}
    limits = [limit for traced in traces for limit in traced.said.step_limits.values()]
    for rate, when in (found for traced in traces for found in _phase_rates(traced)):
        growth = fabs(changes({"": rate}, accelerations)[""])
        step = where(when, 2 * STRIDE / (fabs(rate) + sqrt(rate * rate + 2 * STRIDE * growth) + TINY), UNCHECKED)
        limits.append(step)
    return reduce(minimum, limits) if limits else None


def _phase_rates(traced: Trace) -> Iterator[tuple[Scalar, Scalar]]:
    """Of each highest harmonic, and when it acts. A user's part need not declare a sine or a cosine."""
    said = traced.said
    for angle, period in said.periods.items():
        yield 2 * pi * period.harmonics / period.length * said.rates[angle], period.when
    if traced.is_users:
        acting = [*said.rates.values(), *said.outputs.values(), *said.gears.values()]
        acting += [term for each in (*said.bodies.values(), *said.torques.values()) for term in each]
        acting += [term for contact in said.contacts.values() for term in (contact.slip, contact.limit)]
        waves = [node.operands[0] for node in ordered(acting) if node.operation in ("sin", "cos")]
        rates = {name: rate for name, rate in rates_of(traced).items() if name not in said.periods}
        phases = {str(wave.index): wave for wave in waves if not names_in(wave).isdisjoint(rates)}
        yield from ((rate, True) for rate in changes(phases, rates).values())
