"""The speeds of a system that runs as one rigid train, from those that are known."""

from collections.abc import Sequence
from typing import NamedTuple

from driveline_fmu.compiler.kinematics import Kinematics
from driveline_fmu.compiler.sparse import Factors, Matrix, add_square, add_to, dot
from driveline_fmu.modelling.mechanical import AS_A_LAST_RESORT, AT_REST, LOOSELY
from driveline_fmu.modelling.statements import Values
from driveline_fmu.physics.expression import is_number
from driveline_fmu.physics.ops import Scalar, both, either, where

FIRST_RANK = 1e6  # as a weight, beside the others' 1
_ROUNDS = 3


class Known(NamedTuple):
    speed: Scalar
    value: Scalar
    when: Scalar = True


def speeds_in_step(kinematics: Kinematics, in_step: Sequence[tuple[Scalar, Scalar]], known: Sequence[Known]) -> Values:
    """Of the coordinates, by least squares. One that nothing fixes is 0.

    What is known or geared outranks what is in step through a shaft. A loose statement counts only where all of
    those leave a choice, and a looser one only where that still does.
    """
    rows = [kinematics.row(speed) for speed, *_ in (*in_step, *known)]
    firmness = [each for _, each in in_step] + [where(each.when, 1.0, 0.0) for each in known]
    firm = _factorised(kinematics, rows, [where(each > LOOSELY, 1.0, 0.0) for each in firmness])
    weights = []
    for row, each in zip(rows, firmness, strict=True):
        if is_number(each) and each <= AT_REST:
            weights.append(0.0)
            continue
        loose = both(each > 0, firm.left_open(row) > 1e-14 * dot(row, row)) if not is_number(each > LOOSELY, 1) else 0
        weights.append(where(each >= 1, FIRST_RANK, where(either(each > LOOSELY, loose), 1.0, 0.0)))

    factors, speeds = _factorised(kinematics, rows, weights), dict.fromkeys(kinematics.coordinates, 0.0)
    targets = values = [0.0] * len(in_step) + [each.value for each in known]
    for _ in range(_ROUNDS if len(known) > 1 else 1):  # one known speed contradicts nothing
        pulls: Values = {}
        for row, weight, target in zip(rows, weights, targets, strict=True):
            add_to(pulls, row, weight * (target - dot(row, speeds)))
        speeds = {name: speeds[name] + change for name, change in factors.solve(pulls).items()}
        # To aim beyond a value by what was missed makes the ranking strict.
        targets = [
            where(each >= 1, target + value - dot(row, speeds), target)
            for row, each, target, value in zip(rows, firmness, targets, values, strict=True)
        ]
    for rank in (AT_REST, AS_A_LAST_RESORT):
        if wishes := [index for index, each in enumerate(firmness) if is_number(each, rank)]:
            kept = [where(weight > 0, FIRST_RANK, 0.0) for weight in weights]
            weights = [1.0 if index in wishes else weight for index, weight in enumerate(kept)]
            speeds = _nearest_to_rest(kinematics, rows, weights, wishes, speeds)
    return speeds


def _nearest_to_rest(
    kinematics: Kinematics, rows: Sequence[Values], weights: Sequence[Scalar], wishes: Sequence[int], speeds: Values
) -> Values:
    """Bring the rows in `wishes` as near to zero as is possible while the others that have a weight stay."""
    factors = _factorised(kinematics, rows, weights)
    targets = values = [0.0 if index in wishes else dot(row, speeds) for index, row in enumerate(rows)]
    for _ in range(_ROUNDS):
        pulls: Values = {}
        for row, weight, target in zip(rows, weights, targets, strict=True):
            add_to(pulls, row, weight * (target - dot(row, speeds)))
        speeds = {name: speeds[name] + change for name, change in factors.solve(pulls).items()}
        targets = [
            0.0 if index in wishes else target + value - dot(row, speeds)
            for index, (row, target, value) in enumerate(zip(rows, targets, values, strict=True))
        ]
    return speeds


def _factorised(kinematics: Kinematics, rows: Sequence[Values], weights: Sequence[Scalar]) -> Factors:
    matrix: Matrix = {name: {} for name in kinematics.coordinates}
    for row, weight in zip(rows, weights, strict=True):
        add_square(matrix, row, weight)

    def inverse(name: str, pivot: Scalar) -> Scalar:
        fixed = pivot > 1e-13 * matrix[name].get(name, 0.0)
        return where(fixed, 1 / where(fixed, pivot, 1.0), 0.0)

    return Factors(matrix, inverse)
