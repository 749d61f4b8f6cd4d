"""What a shift controller knows of its gear set, as formulas that follow from the teeth and the clutches."""

from collections.abc import Iterator
from typing import Any

from driveline_fmu.symbolic.expression import symbol
from driveline_fmu.symbolic.ops import Scalar, both, fabs, maximum, where
from driveline_fmu.vehicle.roles import side_of
from driveline_fmu.vehicle.train import Train

_LEAST = 1e-6  # keeps what is worked out for a gear that is not in use within its bounds


def shift_knowledge(train: Train, controller: Any) -> Iterator[tuple[Scalar, Scalar]]:
    """The parameters of a controller that shifts from clutch to clutch, each with its formula."""
    sources = {wire.target: wire.source for wire in train.model.topology.wires}
    inner, outer = (train.as_speeds(sources[each.name]) for each in (controller.input_speed, controller.output_speed))
    forward, running = [gear for gear in train.gears if gear > 0], train.running
    for gear, ratio in zip(forward, controller.ratio, strict=False):
        yield ratio, maximum(running[gear](inner) / maximum(running[gear](outer), _LEAST), _LEAST)
    if hasattr(controller, "capacity"):
        for gear, lower, upper in zip(forward[:-1], controller.capacity.lower, controller.capacity.upper, strict=False):
            yield lower, _capacity(train, inner, gear, gear + 1)
            yield upper, _capacity(train, inner, gear + 1, gear)
        yield from _converters_inertias(train, controller, inner)
    else:
        for own, gears in zip(controller.clutch_torque, ((1, 2), (2, 1)), strict=True):
            yield own, maximum(sum(torque for _, torque in _own_clutches(train, *gears)), _LEAST)
        engines = _inertia(train, train.roles.peers["engine"], inner)
        yield controller.engine_inertia, engines
        yield controller.input_inertia, maximum(_inertia(train, list(train.model.traces), inner) - engines, 0.0)


def _own_clutches(train: Train, gear: int, other: int) -> Iterator[tuple[Scalar, Scalar]]:
    """The slip of each coupling, and its torque if `gear` has it closed and `other` has not."""
    for coupling, own, others in zip(train.couplings, train.limits[gear], train.limits[other], strict=True):
        yield coupling.slip, where(both(own > 0, others <= 0), own, 0.0)


def _capacity(train: Train, inner: Scalar, gear: int, other: int) -> Scalar:
    """By virtual work: the element's torque times its slip in the other gear, over the input's change in speed."""
    running = train.running
    work = sum(torque * fabs(running[other](slip)) for slip, torque in _own_clutches(train, gear, other))
    return maximum(work / maximum(fabs(running[gear](inner) - running[other](inner)), _LEAST), _LEAST)


def _converters_inertias(train: Train, controller: Any, inner: Scalar) -> Iterator[tuple[Scalar, Scalar]]:
    converter = train.roles.get("converter")
    if converter and all(f"{converter}.{side}.inertia" in train.model.variables for side in "ab"):
        ahead = _inertia(train, side_of(f"{converter}.a", train.model.topology), inner)
        yield controller.input_inertia, symbol(f"{converter}.b.inertia")
        yield controller.engine_inertia, ahead + symbol(f"{converter}.a.inertia")


def _inertia(train: Train, parts: list[str] | Any, inner: Scalar) -> Scalar:
    """Of those of the parts' bodies that keep pace with the input from first gear to second, as felt there."""
    total: Scalar = 0.0
    for inertia, speed in (body for part in parts for body in train.model.traces[part].said.bodies.values()):
        first, second = (train.running[g](speed) / maximum(train.running[g](inner), _LEAST) for g in (1, 2))
        total += where(fabs(first - second) < 1e-4, train.running[1](inertia) * first**2, 0.0)
    return total
