"""Refuses a user's part whose inertias or factors change in a way that would make energy out of nothing."""

from collections.abc import Collection, Iterator
from itertools import pairwise

from driveline_fmu.compiler.trace import Trace, place_of
from driveline_fmu.compiler.variation import factors_in, rates_of
from driveline_fmu.errors import InputError
from driveline_fmu.modelling.statements import Values
from driveline_fmu.modelling.table import CELLS
from driveline_fmu.symbolic.calculus import Substitution, names_in, ordered
from driveline_fmu.symbolic.ops import Scalar
from driveline_fmu.symbolic.tangent import Tangent

_TRIED = sorted(sign * 1.5**power for power in range(-30, 30) for sign in (-1, 1))  # values of a state
_FACTOR = "a factor of a speed in add_body, add_gear or add_friction"
_REMEDY = "Let a state follow it with der, and use that."


def refuse_changing_mechanics(traced: Trace) -> None:
    """An inertia is fixed. A factor may follow continuous states, and one in a friction may also change in steps."""
    said, place = traced.said, place_of(traced.component)
    declared = {said.prefix + short: variable for short, variable in traced.component.variables().items()}
    parameters: Values = {
        name: variable.default for name, variable in declared.items() if variable.causality == "parameter"
    }
    parameters |= {name + CELLS: variable.cells for name, variable in declared.items() if variable.cells}
    smooth = rates_of(traced).keys() - {*said.reinits, *said.samples, *said.switches}
    stepped = {name for name, variable in declared.items() if variable.discrete} | said.switches.keys()
    speeds = {*said.speeds, *(f"{flange}.speed" for flange in traced.flanges)}  # which `Kinematics` refuses
    spelt = Substitution(said.outputs | traced.cases, recursive=True)

    def beyond(value: Scalar, allowed: Collection[str] = ()) -> list[str]:
        return [name.removeprefix(said.prefix) for name in sorted(names_in(value) - {*parameters, *allowed})]

    for name in (name for inertia, _ in said.bodies.values() for name in beyond(spelt(inertia))):
        raise InputError(
            f"{place}: an inertia changes with '{name}', but can depend on parameters only."
            " Keep it fixed, and put what changes into its speed, as in add_body(mass, lever * self.a.speed)."
        )
    rigid = spelt(factors_in(traced, [*said.gears.values(), *(speed for _, speed in said.bodies.values())]))
    slips = spelt(factors_in(traced, [contact.slip for contact in said.contacts.values()]))
    for factor in (*rigid, *(factor for factor in slips if beyond(factor, stepped))):
        for name in beyond(factor, smooth | speeds):
            raise InputError(f"{place}: {_FACTOR} changes with '{name}', which can jump. {_REMEDY}")
        for state in sorted(names_in(factor) & smooth):
            for at in _jumps(factor, state, parameters):
                name = state.removeprefix(said.prefix)
                raise InputError(f"{place}: {_FACTOR} jumps where '{name}' is {at:.3g}. {_REMEDY}")


def _jumps(factor: Scalar, state: str, defaults: Values) -> Iterator[float]:
    """Looks on both sides of each condition on `state`. The parameters are set apart, as like ones hide a jump."""
    numbers = [name for name in defaults if not name.endswith(CELLS)]
    values = defaults | {name: defaults[name] * (1 + 1e-3 * n) + 1e-4 * n for n, name in enumerate(numbers, 1)}

    def value(of: Scalar, at: float) -> float:
        return float(Tangent({}, values | {state: at}).value(of))

    for test in (node for node in ordered([factor]) if node.operation in ("lt", "le") and state in names_in(node)):
        answers = [(at, value(test, at)) for at in _TRIED]
        for low, high in [(one[0], other[0]) for one, other in pairwise(answers) if one[1] != other[1]][:3]:
            below = value(test, low)
            for _ in range(50):
                middle = (low + high) / 2
                low, high = (middle, high) if value(test, middle) == below else (low, middle)
            before, after = value(factor, low), value(factor, high)
            if abs(after - before) > 1e-6 * (1 + abs(before)):
                yield round(high, 9)
