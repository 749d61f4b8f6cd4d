"""One step of a Rosenbrock method as two kernels, `first_stage` and `next_stage`, under a routine from its tableau."""

from collections.abc import Collection, Set

from driveline_fmu.compiler.tableaus import RODAS5P, Tableau
from driveline_fmu.modelling.statements import Values
from driveline_fmu.symbolic.calculus import Substitution, names_in, sparse_gradients
from driveline_fmu.symbolic.expression import is_number, symbol
from driveline_fmu.symbolic.ops import Scalar, clip, maximum, minimum, where
from driveline_fmu.symbolic.routine import Routine, Sums, padded
from driveline_fmu.symbolic.sparse import Factors, dot

WIDEST_SUM = 6.5  # one that ties more states to as many rates is an unknown of its own, which keeps the matrix sparse
_BENDS = ("bend0", "bend1", "bend2")
_SPANS = ("whole", "half")  # of a step, over which the integrals are taken
_KEPT_STAGES = tuple(f"stage{number}" for number in range(len(RODAS5P.shifts)))
_OF_SOLVED = ("stage", "shift", "lag", *_KEPT_STAGES, "change", *_BENDS, "check", *_SPANS)
_OF_INTEGRALS = ("first_rate", "rate", *(f"{span}_rate" for span in _SPANS))


def slot(vector: str, state: str) -> str:
    return f"solver.{vector}[{state}]"


def entry(vector: str, state: str) -> Scalar:
    return symbol(slot(vector, state))


class Stages:
    """A state that no rate depends on, such as an energy, is an integral, and stays out of the linear equations."""

    def __init__(
        self, rates: Values, checked: Collection[str], never_falling: Collection[str], watched: Set[str]
    ) -> None:
        """The error is known for the states that feed back and for those in `checked`. Events hang on `watched`."""
        self.rates, self.never_falling = rates | {"time": 1.0}, never_falling
        feeding_back = names_in(*rates.values()) | watched
        self.solved = [name for name in self.rates if name in feeding_back or name in checked]
        # Flanges that turn as one have the same integral, which is worked out for the first of them.
        firsts: dict[tuple[int, bool], str] = {}
        self._twins = {
            name: firsts.setdefault((id(rate), name in never_falling), name)
            for name, rate in rates.items()
            if name not in feeding_back
        }
        self.is_integral = self._twins.__contains__
        self.integrals = list(firsts.values())
        self._kept: Values = {}
        self._slots: dict[int, str] = {}

        derived = [self.rates[name] for name in (*self.solved, *self.integrals)]
        slopes, self._sums = sparse_gradients(derived, set(self.solved), WIDEST_SUM)
        self._jacobian = dict(zip(self.solved, slopes, strict=False))
        self._sum_slopes = {name: self._keep(row) for name, row in self._sums.items()}
        self._integral_slopes = {
            name: self._keep(row) for name, row in zip(self.integrals, slopes[len(self.solved) :], strict=True)
        }

    @property
    def slots(self) -> list[str]:
        """In the order that the sums of vectors rely on."""
        solved, integrals = (
            [*names, *(f"{kind} {n}" for n in range(len(names), padded(len(names))))]
            for kind, names in (("solved", self.solved), ("integral", self.integrals))
        )
        layout = ((_OF_SOLVED, solved), (_OF_INTEGRALS, integrals))
        return [slot(vector, name) for vectors, names in layout for vector in vectors for name in names]

    def _keep(self, values: Values) -> Values:
        """Has `first_stage` store them, and gives what the later kernels read."""
        for value in values.values():
            if not is_number(value) and value.index not in self._slots:
                self._slots[value.index] = f"solver.factor{len(self._slots)}"
                self._kept[self._slots[value.index]] = value
        return {name: x if is_number(x) else symbol(self._slots[x.index]) for name, x in values.items()}

    def kernels(self, h: Scalar, gamma: Scalar) -> tuple[Values, Values]:
        """`first_stage`, which factorises the matrix, and `next_stage`."""
        diagonal = 1 / (gamma * h)
        # No pivoting: damping and stiffness only add to the pivots, and a step that meets a bad one is refused.
        matrix = {name: row | {name: row.get(name, 0.0) - diagonal} for name, row in self._jacobian.items()}
        factors = Factors(matrix | {name: row | {name: -1.0} for name, row in self._sums.items()}, shallow=True)
        first = self._stage(factors.negated_solver()(self.rates))
        first |= {slot("first_rate", name): self.rates[name] for name in self.integrals}

        rates = Substitution({name: symbol(name) + entry("shift", name) for name in self.solved})(self.rates)
        right = {name: rates[name] + symbol("solver.per_step") * entry("lag", name) for name in self.solved}
        later = self._stage(factors.negated_solver(self._keep)(right))
        later |= {slot("rate", name): rates[name] for name in self.integrals}
        return first | self._kept | {"solver.per_step": 1 / h}, later

    def _stage(self, solution: Values) -> Values:
        return {slot("stage", name): solution[name] for name in self.solved}

    def routine(self, method: Tableau) -> Routine:
        """From the end of `first_stage` to the change and the bends. The last stage stays as the error."""
        steps: list[str | Sums] = []
        spans = dict(zip(_SPANS, map(method.quadrature, (method.change, method.halfway)), strict=True))
        for done, (shifts, lags) in enumerate(zip(method.shifts, method.lags, strict=True)):
            terms = {vector: self._over_stages(row) for vector, row in (("shift", shifts), ("lag", lags))}
            steps += [*self._added(self.solved, terms | {_KEPT_STAGES[done]: [(1.0, "stage")]}), "next_stage"]
            terms = {
                f"{span}_rate": [(1.0, f"{span}_rate") if done else (row[0], "first_rate"), (row[done + 1], "rate")]
                for span, row in spans.items()
            }
            steps += self._added(self.integrals, terms)
        rows = {"change": method.change, "check": method.check} | spans | dict(zip(_BENDS, method.bends, strict=True))
        return steps + self._added(self.solved, {vector: self._over_stages(row) for vector, row in rows.items()})

    @staticmethod
    def _over_stages(row: tuple[float, ...]) -> list[tuple[float, str]]:
        return list(zip(row, (*_KEPT_STAGES[: len(row) - 1], "stage"), strict=True))

    @staticmethod
    def _added(names: list[str], terms: dict[str, list[tuple[float, str]]]) -> list[Sums]:
        if not names:
            return []
        by_slot = {slot(to, names[0]): [(w, slot(of, names[0])) for w, of in each] for to, each in terms.items()}
        return [Sums(len(names), by_slot)]

    def _gains(self, span: str, h: Scalar) -> Values:
        mean = {name: entry(span, name) for name in self.solved}
        for name, slopes in self._sum_slopes.items():
            mean[name] = dot(slopes, mean)
        return {n: h * (entry(f"{span}_rate", n) + dot(slopes, mean)) for n, slopes in self._integral_slopes.items()}

    def finished_integrals(self, h: Scalar, share: Scalar, high_order: Scalar = False) -> Values:
        """Over the `share` of the step that is kept, each is a cubic that has its rates at both ends.

        After a step of `high_order`, one that may fall, as an angle may, is the quartic through its value halfway.
        """
        values: Values = {}
        gains, halfway, is_whole = self._gains("whole", h), self._gains("half", h), share >= 1
        for name, gain in gains.items():
            first, last = h * entry("first_rate", name), h * entry("rate", name)
            # What is lost where an event cuts the step stays lost, so that point is found on a quartic.
            fourth = 16 * halfway[name] - 8 * gain - 2 * (first - last)
            square, cube = 3 * gain - 2 * first - last + fourth, first + last - 2 * (gain + fourth)
            gain = where(is_whole, gain, share * (first + share * (square + share * (cube + share * fourth))))
            slope = first + share * (2 * square + share * (3 * cube + 4 * share * fourth))
            first, last = share * first, where(is_whole, last, share * slope)
            if name in self.never_falling:
                gain = maximum(gain, 0.0)
                first, last = clip(first, 0.0, 3 * gain), clip(last, 0.0, 3 * gain)
            cubic = {"gain": gain, "lead0": first - gain, "lead1": 2 * gain - first - last}
            if name not in self.never_falling:
                cubic["swell"] = where(high_order, fourth * minimum(share, 1.0) ** 4, 0.0)
            values |= {slot(vector, name): value for vector, value in cubic.items()}
        return values

    def integrals_within(self, share: Scalar) -> Values:
        """At a `share` of what is kept of the step."""
        bulge = share * (1 - share)
        return {
            name: symbol(name)
            + (share * entry("gain", twin) + bulge * (entry("lead0", twin) + share * entry("lead1", twin)))
            + (0.0 if name in self.never_falling else bulge * bulge * entry("swell", twin))
            for name, twin in self._twins.items()
        }

    def within(self, share: Scalar) -> Values:
        """The solved states at a `share` of the whole step."""
        values: Values = {}
        bulge = share * (1 - share)
        for name in self.solved:
            first, second, third = (entry(vector, name) for vector in _BENDS)
            moved = share * entry("change", name) + bulge * (first + share * (second + share * third))
            values[name] = symbol(name) + (maximum(moved, 0.0) if name in self.never_falling else moved)
        return values
