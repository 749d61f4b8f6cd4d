"""A system turning as one: its speeds in terms of a reference's, and the cycles that this gives its parts."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from driveline_fmu.compiler.in_step import Known
from driveline_fmu.compiler.mechanics import HOLDING, LOCKED
from driveline_fmu.compiler.topology import GROUND
from driveline_fmu.components.rotating.slipping import Slipping
from driveline_fmu.errors import InputError, suggest
from driveline_fmu.modelling.freedom import ROTATION
from driveline_fmu.modelling.mechanical import LOOSELY
from driveline_fmu.symbolic.expression import symbol, tracing
from driveline_fmu.symbolic.ops import Scalar
from driveline_fmu.system.linear.cycles import cycles_of
from driveline_fmu.system.linear.point import AnyPoint, Floats, Point

TURNING = 1e-3  # rad/s
_ROUNDS = 5


def reference_in(point: Point, asked: str | None = None) -> str:
    """The part or flange whose speed orders count by: a drive, or else what repeats, or else whatever can turn."""
    layout, model = point.layout, point.model
    flanges = [flange for flange in model.flanges if layout.split(flange)[0] in layout.declared]
    flanges.sort(key=lambda flange: layout.freedom(flange) is not ROTATION)
    known = [*(part for part in layout.declared if f"{part}.speed" in model.kinematics.wanted), *flanges]
    if not known:
        raise InputError("Nothing turns in this system, so it has no vibration.")
    limited = [p for short in ("limit_speed", "max_speed") for p in layout.declared if f"{p}.{short}" in point.values]
    repeating = [layout.split(name)[0] for name in model.said("periods")]
    repeating = [part for short in ("load", "blades") for part in repeating if f"{part}.{short}" in model.variables]
    plays = set(model.kinematics.plays)
    turning = [flange for flange in flanges if model.kinematics.basis[f"{flange}.speed"].keys() - plays]
    turning.sort(key=lambda flange: abs(point.value(f"{flange}.speed")) <= TURNING)
    for name in [asked] if asked else [*limited, *repeating, *turning, *known]:
        if found := name if name in known else next((other for other in known if other.startswith(f"{name}.")), ""):
            return found
    raise InputError(f"--reference {asked}: there is no such part or flange. {suggest(str(asked), known)}")


def clutches_of(point: Point) -> list[str]:
    """The contacts whose two sides are meant to turn together."""
    slipping = point.layout.of_type(Slipping)
    return [
        name
        for part, traced in point.model.traces.items()
        for name, contact in traced.said.contacts.items()
        if part in slipping or any(speed is contact.slip for speed, _ in traced.said.in_step.values())
    ]


def in_step(point: AnyPoint, reference: str, closed: Collection[str]) -> AnyPoint:
    """With the nearest speeds that twist no spring, and slip none of the contacts that are `closed`.

    A reference that turns keeps its speed, so a brake that would stop it goes on slipping.
    """
    model, layout, coordinates = point.model, point.layout, point.model.kinematics.coordinates
    grounded = [shaft for shaft, ends in layout.between.items() if GROUND in ends]
    springs = [
        (part in grounded, speed)
        for part, traced in model.traces.items()
        for speed, firmness in traced.said.in_step.values()
        if point.value(firmness) > LOOSELY and part not in point.creeping and not _is_damper(point, part)
    ]
    wanted = [speed for _, speed in sorted(springs, key=lambda each: each[0])]
    wanted += [model.mechanics.contacts[name].slip for name in closed]
    speed = point.value(f"{reference}.speed")
    wanted = [symbol(f"{reference}.speed")] * (abs(speed) > TURNING) + wanted
    if not wanted or not coordinates:
        return point
    tangent, places = point.tangent(dict.fromkeys(coordinates, 0.0)), {c: n for n, c in enumerate(coordinates)}
    rows, targets = np.zeros((len(wanted), len(coordinates))), np.zeros(len(wanted))
    for row, each in zip(rows, wanted, strict=True):
        for name, slope in point.mean_slopes(tangent, each).items():
            row[places[name]] = slope
    targets[0] = speed * (abs(speed) > TURNING)
    speeds = np.array([point.values[name] for name in coordinates])
    if (abs(rows @ speeds - targets) <= 1e-13 * abs(speeds).max()).all():
        return point
    kept = _independent(rows)
    rows, targets, inertias = rows[kept], targets[kept], point.inertias(coordinates)
    pushes = np.linalg.solve(inertias + 1e-8 * (inertias.max() or 1) * np.eye(len(speeds)), rows.T)
    for _ in range(2):  # the second takes up the rounding
        speeds += pushes @ np.linalg.solve(rows @ pushes, targets - rows @ speeds)
    speeds[abs(speeds) < 1e-11 * abs(speeds).max()] = 0.0
    return point.changed(dict(zip(coordinates, speeds.tolist(), strict=True)))


def _is_damper(point: Point, part: str) -> bool:
    values = point.values
    return part in point.layout.between and not (values[f"{part}.stiffness"] or values.get(f"{part}.length"))


def _independent(rows: Floats) -> list[int]:
    """Those that do not follow from the rows before them."""
    basis, kept = np.zeros((min(rows.shape), rows.shape[1])), list[int]()
    for number, row in enumerate(rows):
        left, known = row, basis[: len(kept)]
        for _ in range(2):
            left = left - known.T @ (known @ left)
        if np.linalg.norm(left) > 1e-9 * np.linalg.norm(row):
            basis[len(kept)] = left / np.linalg.norm(left)
            kept.append(number)
    return kept


class Train:
    """Speeds go as they do at `point`, where a converter or a clutch may slip. From rest, as the gears have them."""

    def __init__(self, point: Point, reference: str) -> None:
        self.reference = reference
        held = [name for name in clutches_of(point) if point.values[f"{name}:mode"] in (HOLDING, LOCKED)]
        turning = in_step(self._roughly(point, held), reference, held)
        coordinates = point.model.kinematics.coordinates
        # A mean ratio takes the cycle to be known, and a cycle the ratios.
        for number in range(_ROUNDS):
            before = replace(turning, cycles=cycles_of(turning))
            speed = abs(before.value(f"{reference}.speed")) or 1.0
            turning = before.changed({name: before.values[name] / speed for name in coordinates})
            turning = in_step(turning, reference, held) if turning.cycles else turning
            is_same = all(abs(turning.values[name] - before.values[name]) < 1e-10 for name in coordinates)
            if not turning.cycles or (is_same and number):
                break
        self._turning, self.cycles = turning, turning.cycles

    def _roughly(self, point: Point, held: Sequence[str]) -> Point:
        model, name = point.model, f"{self.reference}.speed"
        coordinates, speed = model.kinematics.coordinates, point.value(name)
        if abs(speed) > TURNING:
            return point.changed({each: point.values[each] / abs(speed) for each in coordinates})
        for closed in (held, ()):  # unless a brake is among them
            with tracing():
                known = [Known(model.mechanics.contacts[each].slip, 0.0) for each in closed]
                speeds = model.in_step([Known(symbol(name), 1.0), *known])
                turning = point.changed({each: point.value(speeds(symbol(each))) for each in coordinates})
            if abs(turning.value(name) - 1) < 1e-6:
                break
        return turning

    def ratio(self, speed: Scalar) -> float:
        """Of a speed, or of one by its name, to the size of the reference's."""
        return self._turning.value(speed)

    def at(self, point: AnyPoint, speed: float) -> AnyPoint:
        speeds = {name: speed * self._turning.values[name] for name in point.model.kinematics.coordinates}
        return replace(point, cycles=self.cycles).changed(speeds)
