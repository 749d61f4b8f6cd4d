"""Lets a user's state ride on a threshold at which its own rate jumps, as an integrator with anti-windup does.

Both sides push it back to the threshold, so the comparison would switch without end. Within a thin layer it therefore
becomes the share of the time for which it holds, and what it chooses between is mixed by that share (Filippov).
"""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Set
from dataclasses import replace

from driveline_fmu.compiler.narrow_features import users_corners
from driveline_fmu.compiler.trace import Trace, leaves
from driveline_fmu.modelling.statements import Values
from driveline_fmu.symbolic.calculus import Substitution, gradients, names_in, ordered
from driveline_fmu.symbolic.expression import Expression, apply, is_number, same, symbol
from driveline_fmu.symbolic.ops import TINY, Scalar, clip, fabs, maximum, where
from driveline_fmu.symbolic.sparse import dot

CROSSING_TIME = 1e-5  # s, in which the jump in the rate would carry the state through the layer
LEAST_JUMP = 1e-6  # of the rate. A law that is continuous has none, but for rounding
MOST_THRESHOLDS = 6  # on one signal. More are the points of a look_up
_PARTIAL = ("div", "sqrt", "log", "pow", "exp")  # which may have no value on the far side of a threshold
_NOT_MIXED = ("contacts", "motions", "samples", "reinits", "switches")


def with_riding_states(traced: Trace) -> Trace:
    if not traced.is_users:
        return traced
    said, variables, inline = traced.said, traced.component.variables(), Substitution(traced.cases, recursive=True)
    declared = {said.prefix + short: variable for short, variable in variables.items()}
    real = {name: x for name, x in said.outputs.items() if name in declared and declared[name].type == "Real"}
    rates, whole = inline(said.rates), [x for name, x in said.outputs.items() if name not in real]
    # A mode or a whole number cannot be mixed, and would stay on one side.
    unmixed = {node.index for node in ordered(inline([*leaves([whole, [getattr(said, k) for k in _NOT_MIXED]])]))}
    fixed = {name for name, variable in declared.items() if variable.causality == "parameter"}
    shares: dict[int, Scalar] = {}
    for tests in _thresholds(rates, inline(users_corners([traced]))):
        if unmixed.isdisjoint(test.index for test in tests) and (share := _share(tests, rates, fixed)) is not None:
            shares |= _of_each(tests, share)
    if not shares:
        return traced
    rates, real, torques = (_mixed(inline(values), shares) for values in (rates, real, _torques(traced)))
    pairs = {key: (torques[str(key)], speed) for key, (_, speed) in said.torques.items()}
    return replace(traced, said=replace(said, rates=rates, outputs=said.outputs | real, torques=pairs))


def _torques(traced: Trace) -> Values:
    return {str(key): torque for key, (torque, _) in traced.said.torques.items()}


def _thresholds(rates: Values, corners: Iterable[Scalar]) -> list[list[Expression]]:
    """The comparisons at which a rate may jump. Those of the same two things, as in `sign`, go together."""
    nodes = ordered(rates.values())
    used = {x.index for node in nodes if not _is_limit(node) for x in node.operands if not is_number(x)}
    used |= {x.index for x in rates.values() if not is_number(x)}
    tests = [x for x in corners if not is_number(x) and x.operation in ("lt", "le") and x.index in used]
    counts = Counter(x.index for test in tests for x in test.operands if not is_number(x))
    alike: dict[frozenset[Scalar], list[Expression]] = {}
    for test in tests:
        if all(is_number(x) or counts[x.index] <= MOST_THRESHOLDS for x in test.operands):
            alike.setdefault(frozenset(x if is_number(x) else (x.index,) for x in test.operands), []).append(test)
    return list(alike.values())


def _of_each(tests: list[Expression], share: Scalar) -> dict[int, Scalar]:
    """From the `share` of the first."""
    return {test.index: share if same(test.operands[0], tests[0].operands[0]) else 1 - share for test in tests}


def _is_limit(node: Expression) -> bool:
    """As minimum, maximum and clip make it."""
    return node.operation == "select" and any(same(node.operands[1], x) for x in node.operands[0].operands)


def _share(tests: list[Expression], rates: Values, fixed: Set[str]) -> Scalar:
    """Of the time, for which the first holds. None if no state can ride on them."""
    signal = tests[0].operands[0] - tests[0].operands[1]
    read = {name: rate for name, rate in rates.items() if name in names_in(signal)}
    below, above = (_mixed(read, _of_each(tests, holds)) for holds in (1.0, 0.0))
    jumping = [name for name in read if not same(below[name], above[name])]
    nodes = ordered(rates[name] for name in jumping)
    critical = (x for n in nodes if n.operation in _PARTIAL for x in n.operands[n.operation == "div" :])
    if not jumping or not names_in(*critical) <= fixed:
        return None
    (slopes,) = gradients([signal], jumping)
    away = signal / maximum(dot(slopes, slopes), TINY)
    on_it = Substitution({name: symbol(name) - away * slope for name, slope in slopes.items()})
    rising, falling = (dot(slopes, on_it(side)) for side in (below, above))
    jump = rising - falling
    holds_back = jump > LEAST_JUMP * (fabs(rising) + fabs(falling)) + TINY
    return where(holds_back, clip(0.5 - signal / (CROSSING_TIME * jump), 0.0, 1.0), tests[0])


def _between(share: Scalar, then: Scalar, otherwise: Scalar) -> Scalar:
    return where(share >= 1, then, where(share <= 0, otherwise, otherwise + share * (then - otherwise)))


_ON_SHARES: Mapping[str, Callable[..., Scalar]] = {
    "not": lambda one: 1 - one,
    "and": lambda one, other: one * other,
    "or": lambda one, other: one + other - one * other,
}


def _mixed(values: Values, shares: Mapping[int, Scalar]) -> Values:
    """With a share in place of each of these tests."""
    new, is_share = dict(shares), set(shares)

    def now(x: Scalar) -> Scalar:
        return x if is_number(x) else new.get(x.index, x)

    for node in (node for node in ordered(values.values()) if node.operands and node.index not in shares):
        shared = [not is_number(x) and x.index in is_share for x in node.operands]
        operands = [*map(now, node.operands)]
        if node.operation == "select" and shared[0]:
            new[node.index] = _between(*operands)
        elif node.operation in _ON_SHARES and any(shared):
            truths = (x if is_one else where(x, 1.0, 0.0) for x, is_one in zip(operands, shared, strict=True))
            new[node.index] = _ON_SHARES[node.operation](*truths)
            is_share.add(node.index)
        else:
            new[node.index] = apply(node.operation, *operands)
    return {name: now(value) for name, value in values.items()}
