"""The state about which a system is linearised: its start, or a later time in its run."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from driveline_fmu.compiler.flat_model import FlatModel
from driveline_fmu.compiler.imposed_motion import SAMPLED
from driveline_fmu.compiler.instance import Refusal
from driveline_fmu.compiler.library import key_of, program_of
from driveline_fmu.compiler.python_kernels import instantiate
from driveline_fmu.compiler.topology import Topology
from driveline_fmu.components import Chassis, Engine, RevoluteJoint
from driveline_fmu.components.rotating.teeth import Teeth
from driveline_fmu.errors import InputError, SimulationError
from driveline_fmu.runtime.request import Request
from driveline_fmu.runtime.setup import Setup
from driveline_fmu.symbolic.expression import symbol, tracing
from driveline_fmu.symbolic.ops import Scalar
from driveline_fmu.symbolic.tangent import Tangent
from driveline_fmu.system.system import load_system
from driveline_fmu.units import to_si
from driveline_fmu.vehicle.roles import is_vehicle

USUAL_MANEUVER = "tip-in"  # which starts in gear, with the clutch closed and the teeth in contact
LATEST_TIME = 100.0  # s, for a file that states no stop time
# Ripple excites, and is no spring. Teeth are as sharp as they will get, and an imposed motion has no lag to speak of.
_FOR_SMALL_VIBRATION = {Engine: {"ripple": 0.0}, Teeth: {"smoothing_time": 0.0}, RevoluteJoint: {"tracking_time": 1e-7}}
_LEAST_SIDE_SLIP = 1e-9  # below which a tyre skips its lateral formula, and so shows no cornering stiffness
_OFF_ZERO = 1e-20  # for a twist of 0, where a gap of no width would count as open

_models: dict[str, FlatModel] = {}  # the last one, for a sweep's next case


@dataclass(frozen=True)
class OperatingPoint:
    setup: Setup
    model: FlatModel
    values: Mapping[str, float]  # of the states, modes, parameters and inputs
    time: float = 0.0
    warnings: list[str] = field(default_factory=list)

    @cached_property
    def _tangent(self) -> Tangent:
        return Tangent(self.model.definitions, self.values)

    def value(self, of: Scalar) -> float:
        """Of an expression, or of a variable by its name."""
        return self._tangent.value(symbol(of) if isinstance(of, str) else of)

    def changed(self, values: Mapping[str, float]) -> "OperatingPoint":
        """With other values, from which nothing is worked out anew."""
        return replace(self, values={**self.values, **values, **{f"built.{n}": value for n, value in values.items()}})

    @property
    def title(self) -> str:
        return self.setup.title + (f", at {self.time:g} s" if self.time else "")


def requested_setup(
    source: str | Path,
    maneuver: str | Path | None,
    input: str | Path | None,
    columns: Mapping[str, str] | None,
    overrides: Mapping[str, Any] | None,
) -> Setup:
    request = Request(source, maneuver, overrides or {}, columns=columns or {}, input=input)
    if request.is_archive:
        raise InputError(
            f"{Path(source).name} cannot be linearised, as an FMU does not show its equations."
            " Give a vehicle or a system file."
        )
    system = load_system(source)
    if system.suppliers:
        raise InputError(
            f"{' and '.join(system.suppliers)}: a supplier's FMU cannot be linearised, as it does not show its"
            " equations. Take out `fmu =`, and give one of our parts the same inertias and stiffnesses."
        )
    if maneuver is None and is_vehicle(system.layout.declared):
        request = replace(request, maneuver=USUAL_MANEUVER)
    setup = request.unpaced_setup()
    setup.given.warnings[:] = [text for text in setup.given.warnings if "states no stop time" not in text]
    return setup


def operating_point(setup: Setup, at: float | str | None = None) -> OperatingPoint:
    time = 0.0 if at is None else to_si(at, "s", "--at")
    has_end = setup.maneuver or "stop_time" in setup.system.times
    last = setup.stop_time if has_end else max(setup.stop_time, LATEST_TIME)
    if not 0 <= time <= last:
        raise InputError(f"--at {at}: it must be from 0 to the stop time of {setup.title}, {last:g} s.")
    warnings = list(setup.given.warnings)
    values = _after(setup, time, warnings) if time else _at_start(setup)
    values |= {name.removeprefix("start."): value for name, value in values.items() if name.startswith("start.")}
    for kind, changes in _FOR_SMALL_VIBRATION.items():
        values |= {f"{part}.{short}": value for part in setup.layout.of_type(kind) for short, value in changes.items()}
    for part in setup.layout.of_type(Chassis):
        slips = [f"{part}.{short}" for short in Chassis.variables() if short.endswith(".side_slip")]
        values |= {name: _LEAST_SIDE_SLIP for name in slips if abs(values[name]) < _LEAST_SIDE_SLIP}
    model = _model_of(setup.topology)
    angles = model.rates.keys() - set(model.kinematics.coordinates)
    values |= {name: _OFF_ZERO for name in angles if not values.get(name)}
    return OperatingPoint(setup, model, values, time, warnings)


def _at_start(setup: Setup) -> dict[str, float]:
    values = setup.at_start
    if values.get("start.rounds") and not values["start.is_steady"]:
        raise InputError(
            f"Nothing is steady at the start of {setup.title}, most likely as the tyres cannot carry the load."
            " Choose a gentler maneuver, a higher gear, or a later time with --at."
        )
    return dict(values)


def _after(setup: Setup, time: float, warnings: list[str]) -> dict[str, float]:
    instance = instantiate(setup.topology, setup.one_piece_values(), setup.table, warnings.append)
    steps = max(math.ceil(time / setup.one_piece_step - 1e-9), 1)
    try:
        instance.enter_initialisation()
        instance.exit_initialisation()
        for number in range(steps):
            start, end = time * number / steps, time * (number + 1) / steps
            for name, curve in setup.system.inputs.items():
                instance.set(instance.ports[name], curve.held(start, end))
            instance.step(start, end - start)
    except Refusal as error:
        raise SimulationError(f"The run to --at {time:g} s stopped at {instance.time:g} s: {error}") from None
    instance.kernels.observe(instance.memory)
    program = program_of(setup.topology)

    return {name: instance.memory[program.slot_of(name)] for name in program.slots} | {"time": time}


def _model_of(topology: Topology) -> FlatModel:
    key = key_of(topology)
    if (model := _models.get(key)) is None:
        with tracing():
            model = FlatModel(topology)
        model.definitions |= model.cases | {SAMPLED: False}
        _models.clear()
        _models[key] = model
    return model
