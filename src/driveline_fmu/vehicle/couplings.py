"""What can tie one speed of a driveline to another, beside its gears and what its parts say is in step."""

from collections.abc import Iterator
from typing import NamedTuple

from driveline_fmu.compiler.flat_model import FlatModel
from driveline_fmu.compiler.topology import GROUND
from driveline_fmu.compiler.trace import Trace
from driveline_fmu.compiler.transcript import transcript_of
from driveline_fmu.modelling.mechanical import COORDINATE, ELASTICALLY, LOOSELY
from driveline_fmu.symbolic.calculus import Substitution, gradients, names_in
from driveline_fmu.symbolic.expression import symbol
from driveline_fmu.symbolic.ops import Scalar

InStep = tuple[Scalar, Scalar]  # a speed, and how firmly it is zero


class Coupling(NamedTuple):
    """Friction or fluid between two sides."""

    part: str
    slip: Scalar
    limit: Scalar  # the torque that it carries at no slip; it is closed while that is above 0
    is_worked: bool  # the limit changes as the car runs


def couplings(model: FlatModel) -> Iterator[Coupling]:
    """Bearings and gear losses act on one speed, and a differential's clutches carry no drive on a straight."""
    wired = {wire.target for wire in model.topology.wires}
    fixed = {name for name, v in model.variables.items() if v.causality in ("parameter", "input")} - wired
    for part, traced in model.traces.items():
        role, outputs = traced.component.role, Substitution(traced.said.outputs, recursive=True)
        if role == "converter":
            yield Coupling(part, symbol(f"{part}.a.speed") - symbol(f"{part}.b.speed"), 1.0, True)
        elif role not in ("differential", "gearbox"):
            for contact in traced.said.contacts.values():
                if role == "clutch" or _sides(contact.slip, traced, model) > 1:
                    holding = Substitution({contact.slip.name: 0.0} if contact.slip.name else {})
                    limit, most = holding(outputs([contact.limit, contact.holding_limit]))
                    names = names_in(limit, most)
                    is_worked = any(name in model.variables or name.endswith(":torque") for name in names - fixed)
                    yield Coupling(part, contact.slip, limit, is_worked)


def springs(model: FlatModel) -> dict[str, list[InStep]]:
    """By part: shafts to the ground, and the springs and dampers of users' parts that say nothing of it themselves."""
    grounded = {join[0] for join in model.topology.joins if join[1] == GROUND and model.is_shaft(join)}
    found = {}
    for part, traced in model.traces.items():
        if grounded.intersection(traced.flanges):
            found[part] = list(traced.said.in_step.values())
        elif transcript_of(traced.component) and not traced.said.in_step and not _drives(traced):
            found[part] = list(_own_springs(traced, model))
    return {part: statements for part, statements in found.items() if statements}


def _drives(traced: Trace) -> bool:
    return traced.component.role in ("engine", "motor")


def _own_springs(traced: Trace, model: FlatModel) -> Iterator[InStep]:
    """A spring is a torque that grows with a travel. One that swings with it, as a cam's does, is none."""
    said, speeds, parameters = traced.said, model.kinematics.wanted, set(model.named("parameter"))
    outputs = Substitution(said.outputs, recursive=True)
    travels = traced.travels
    for name, rate in outputs(said.rates).items():
        (factors,) = gradients([rate], speeds)
        if factors and names_in(rate) <= {*speeds, *parameters} and names_in(*factors.values()) <= parameters:
            travels[name] = rate
    for torque, speed in outputs(list(said.torques.values())):
        (slopes,) = gradients([torque], travels)
        twists = [travels[name] for name in slopes if _sides(travels[name], traced, model) > 1]
        if _sides(speed, traced, model) > 1:
            yield speed, ELASTICALLY if slopes else LOOSELY
        elif twists:
            yield from ((twist, ELASTICALLY) for twist in twists)
        elif slopes and names_in(*slopes.values()) <= parameters:
            yield (
                sum(slope * travels[name] for name, slope in slopes.items()) / next(iter(slopes.values())),
                ELASTICALLY,
            )


def _sides(speed: Scalar, traced: Trace, model: FlatModel) -> int:
    """How many of the part's bodies and flanges `speed` is made of, its housing aside."""
    said, kinematics = traced.said, model.kinematics
    named = {name for name, rank in said.speeds.items() if rank == COORDINATE}
    names = set(kinematics.factors(speed))
    for gear in said.gears.values():  # that which names a coordinate says what it is made of
        members = set(kinematics.factors(gear))
        if len(members & named) == 1 and members & named & names:
            names = (names | members) - (members & named)
    return len({name for name in names if not name.endswith(".housing.speed")})
