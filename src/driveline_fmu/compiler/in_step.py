"""The speeds of a system that runs as one rigid train, from those that are known."""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

from driveline_fmu.compiler.kinematics import Kinematics
from driveline_fmu.modelling.mechanical import AS_A_LAST_RESORT, AT_REST, IF_POSITIVE, LOOSELY
from driveline_fmu.modelling.statements import Values
from driveline_fmu.symbolic.expression import is_number
from driveline_fmu.symbolic.ops import TINY, Scalar, any_of, both, either, fabs, maximum, negate, where
from driveline_fmu.symbolic.sparse import Factors, Matrix, add_square, add_to, dot

FIRST_RANK = 1e6  # as a weight, beside the others' 1
_ROUNDS, _MOST_IN_A_ROW = 3, 4
_SLIPPING = 1e-3  # rad/s


class Known(NamedTuple):
    speed: Scalar
    value: Scalar
    when: Scalar = True


def speeds_in_step(
    kinematics: Kinematics,
    in_step: Sequence[tuple[Scalar, Scalar]],
    known: Sequence[Known],
    brakes: Sequence[tuple[Scalar, Scalar]] = (),
) -> Values:
    """Of the coordinates, by least squares. One that nothing fixes is 0.

    What is known or geared outranks what is in step through a shaft. A loose statement counts only where all of
    those leave a choice, and a looser one only where that still does. Where not all can be at rest that are to, the
    `brakes` come first, and of those the strongest. Each is its slip and the torque that it holds.
    """
    held = {n: torque for n, (_, torque) in enumerate(brakes, len(in_step))}
    in_step = [*in_step, *((slip, 0.0) for slip, _ in brakes)]
    rows = [kinematics.row(speed) for speed, *_ in (*in_step, *known)]
    firmness = [each for _, each in in_step] + [where(each.when, 1.0, 0.0) for each in known]
    firm = _factorised(kinematics, rows, [where(each > LOOSELY, 1.0, 0.0) for each in firmness])
    weights = []
    for row, each in zip(rows[: len(in_step)], firmness, strict=False):
        if is_number(each) and each <= IF_POSITIVE:
            weights.append(0.0)
            continue
        loose = both(each > 0, firm.left_open(row) > 1e-14 * dot(row, row)) if not is_number(each > LOOSELY, 1) else 0
        weights.append(where(each >= 1, FIRST_RANK, where(either(each > LOOSELY, loose), 1.0, 0.0)))
    weights += [where(each.when, FIRST_RANK, 0.0) for each in known]

    values = [0.0] * len(in_step) + [each.value for each in known]

    def fitted(weights: Sequence[Scalar]) -> Values:
        factors, targets = _factorised(kinematics, rows, weights), values
        speeds = dict.fromkeys(kinematics.coordinates, 0.0)
        for _ in range(_ROUNDS if len(known) > 1 else 1):  # one known speed contradicts nothing
            speeds = _nearer(factors, rows, weights, targets, speeds)
            # To aim beyond a value by what was missed makes the ranking strict.
            targets = [
                where(each >= 1, target + value - dot(row, speeds), target)
                for row, each, target, value in zip(rows, firmness, targets, values, strict=True)
            ]
        return speeds

    speeds = fitted(weights)
    wishes = {n: both(weights[n] > 0, each <= LOOSELY) for n, (_, each) in enumerate(in_step)}
    wishes = {n: counts for n, counts in wishes.items() if not is_number(counts, 0)}
    if len(known) > 1 and len(wishes) > 1:  # loose statements that contradict each other must not wind up a shaft
        is_torn = any_of(both(counts, fabs(dot(rows[n], speeds)) > _SLIPPING) for n, counts in wishes.items())
        without = [where(wishes.get(n, False), 0.0, weight) for n, weight in enumerate(weights)]
        shared_out = _nearest_to_zero(kinematics, rows, without, [wishes], fitted(without))
        speeds = {name: where(is_torn, shared_out[name], speed) for name, speed in speeds.items()}
    strongest = reduce(maximum, held.values(), TINY)
    ranks = [{n: torque >= strongest for n, torque in held.items() if len(held) > 1}]
    ranks.append({n: torque > 0 for n, torque in held.items()})
    ranks += [{n: True for n, x in enumerate(firmness) if is_number(x, rank)} for rank in (AT_REST, AS_A_LAST_RESORT)]
    one_way = [n for n, each in enumerate(firmness) if is_number(each, IF_POSITIVE)]
    found = _nearest_to_zero(kinematics, rows, weights, ranks, speeds)
    caught: dict[int, Scalar] = {}
    # One that catches may bring the next to catch. Of two side by side, the faster is still ahead, and then wins.
    for _ in one_way[:_MOST_IN_A_ROW]:
        ahead = {n: dot(rows[n], found) > 1e-9 for n in one_way}
        earlier = {n: both(was, negate(ahead[n])) for n, was in caught.items()}
        found = _nearest_to_zero(kinematics, rows, weights, [ahead, earlier, *ranks], speeds)
        caught = {n: either(ahead[n], caught.get(n, False)) for n in one_way}
    return found


def left_open(kinematics: Kinematics, fixed: Sequence[tuple[Scalar, Scalar]], speeds: Sequence[Scalar]) -> list[Scalar]:
    """For each of `speeds`, whether it can be anything while the `fixed` ones, each with when it counts, are known."""
    rows, weights = [kinematics.row(speed) for speed, _ in fixed], [where(when, 1.0, 0.0) for _, when in fixed]
    factors = _factorised(kinematics, rows, weights)
    return [factors.left_open(row) > 1e-14 * dot(row, row) for row in map(kinematics.row, speeds)]


def _nearest_to_zero(
    kinematics: Kinematics,
    rows: Sequence[Values],
    weights: Sequence[Scalar],
    ranks: Sequence[dict[int, Scalar]],
    speeds: Values,
) -> Values:
    """Each rank has rows, by their numbers, and whether they count. The rows that have a weight already stay."""
    for wishes in filter(None, ranks):
        wished = [both(wishes.get(n, False), negate(weight > 0)) for n, weight in enumerate(weights)]
        weights = [where(new, 1.0, where(w > 0, FIRST_RANK, 0.0)) for new, w in zip(wished, weights, strict=True)]
        factors = _factorised(kinematics, rows, weights)
        targets = values = [where(new, 0.0, dot(row, speeds)) for new, row in zip(wished, rows, strict=True)]
        for _ in range(_ROUNDS):
            speeds = _nearer(factors, rows, weights, targets, speeds)
            targets = [
                where(new, 0.0, target + value - dot(row, speeds))
                for new, row, target, value in zip(wished, rows, targets, values, strict=True)
            ]
    return speeds


def _nearer(
    factors: Factors, rows: Sequence[Values], weights: Sequence[Scalar], targets: Sequence[Scalar], speeds: Values
) -> Values:
    pulls: Values = {}
    for row, weight, target in zip(rows, weights, targets, strict=True):
        add_to(pulls, row, weight * (target - dot(row, speeds)))
    return {name: speeds[name] + change for name, change in factors.solve(pulls).items()}


def _factorised(kinematics: Kinematics, rows: Sequence[Values], weights: Sequence[Scalar]) -> Factors:
    matrix: Matrix = {name: {} for name in kinematics.coordinates}
    for row, weight in zip(rows, weights, strict=True):
        add_square(matrix, row, weight)

    def inverse(name: str, pivot: Scalar) -> Scalar:
        fixed = pivot > 1e-13 * matrix[name].get(name, 0.0)
        return where(fixed, 1 / where(fixed, pivot, 1.0), 0.0)

    return Factors(matrix, inverse)
