"""What our controllers know of the vehicle that they are in, as formulas for their parameters."""

from collections.abc import Iterator
from typing import Any

from driveline_fmu.compiler.trace import on_symbols
from driveline_fmu.components import (
    DualClutchController,
    ParallelHybridController,
    PowerSplitController,
    VariatorController,
)
from driveline_fmu.components.control.clutch_to_clutch import ClutchToClutch
from driveline_fmu.components.control.hybrid import Hybrid
from driveline_fmu.errors import InputError
from driveline_fmu.modelling.component import Component
from driveline_fmu.symbolic.expression import symbol
from driveline_fmu.symbolic.ops import Scalar, where
from driveline_fmu.vehicle.power import EnginePower, MotorPower
from driveline_fmu.vehicle.roles import owner
from driveline_fmu.vehicle.shift_rules import shift_knowledge
from driveline_fmu.vehicle.train import Train

Formulas = Iterator[tuple[Scalar, Scalar]]  # each after its parameter

# The inputs without which a controller would run on, blind, and what each takes.
_NEEDED: dict[type[Component], dict[str, str]] = {
    ClutchToClutch: {
        "input_speed": "the speed of one of the flanges",
        "output_speed": "the speed of one of the flanges",
    },
    DualClutchController: {
        "input_torque": "the torque that drives the input",
        **{f"selected[{box}]": "that gearbox's engaged_gear" for box in (1, 2)},
    },
    VariatorController: {"output_speed": "the speed of the variator's b"},
    Hybrid: {
        "motor_speed": "the motor's speed",
        "available_braking_torque": "the motor's available_braking_torque",
        "engine_torque": "the engine's torque",
        "charge": "the battery's charge",
    },
    PowerSplitController: {"generator_speed": "the generator's speed"},
    ParallelHybridController: {"engine_speed": "the engine's speed"},
}


def controller_knowledge(train: Train, motors: MotorPower) -> Formulas:
    topology = train.model.topology
    sources = {wire.target: wire.source for wire in topology.wires}
    for part in (*train.roles.peers["shift_controller"], *motors.controllers):
        kind = topology.parts[part]
        for name, wanted in (
            item for base, needed in _NEEDED.items() if issubclass(kind, base) for item in needed.items()
        ):
            if f"{part}.{name}" not in sources:
                raise InputError(f"{part}.{name} has no source. Under [signals], give it {wanted}.")
        controller = on_symbols(kind, f"{part}.")
        if issubclass(kind, ClutchToClutch):
            yield from shift_knowledge(train, controller)
        if issubclass(kind, VariatorController):
            yield from _taken_from(
                train, controller.ratio_request, {n: getattr(controller, n) for n in ("min_ratio", "max_ratio")}
            )
        if issubclass(kind, Hybrid) and (engine := owner(sources[f"{part}.engine_torque"], topology)):
            if engine in train.roles.peers["engine"]:
                yield from _of_its_engine(EnginePower(train, engine), controller.engine)
            if issubclass(kind, PowerSplitController) and engine in train.roles.peers["engine"]:
                yield from _of_the_split(train, controller, engine, sources)
        if issubclass(kind, Hybrid):
            yield from _taken_from(train, controller.torque_request, {"max_speed": controller.max_speed})
        if issubclass(kind, ParallelHybridController):
            yield from _taken_from(train, controller.disconnect, {"clutch_torque": controller.clutch_torque})
            yield from _taken_from(train, controller.torque_request, {"max_torque": controller.motor_torque})


def _taken_from(train: Train, output: Scalar, parameters: dict[str, Scalar]) -> Formulas:
    """Those `parameters` that the part which `output` drives has too."""
    topology = train.model.topology
    for part in [owner(wire.target, topology) for wire in topology.wires if wire.source == output.name][:1]:
        yield from (
            (own, symbol(f"{part}.{n}")) for n, own in parameters.items() if f"{part}.{n}" in train.model.variables
        )


def _of_its_engine(power: EnginePower, known: Any) -> Formulas:
    yield known.idle_speed, power.engine.idle_speed
    yield from power.as_known_by(known)


def _of_the_split(train: Train, controller: Any, engine: str, sources: dict[str, str]) -> Formulas:
    generator, motor = (train.as_speeds(sources[s.name]) for s in (controller.generator_speed, controller.motor_speed))
    rolling, per_engine = train.with_engine(engine, 0.0, 1.0), train.with_engine(engine, 1.0, 0.0)(generator)
    yield controller.generator.per_engine, per_engine
    yield controller.generator.per_motor, rolling(generator) / where(rolling(motor) == 0, 1.0, rolling(motor))
    limit = f"{owner(sources[controller.generator_speed.name], train.model.topology)}.max_speed"
    if limit in train.model.variables:
        yield controller.generator.max_speed, symbol(limit)
