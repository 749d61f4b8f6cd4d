"""A system's equations to first order about an operating point, as state-space matrices."""

import io
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from driveline_fmu.components import Driver
from driveline_fmu.errors import InputError, suggest
from driveline_fmu.files import write_file
from driveline_fmu.modelling.line_end import is_line_variable
from driveline_fmu.studies.outputs.authorship import MAT_HEADER
from driveline_fmu.studies.vibration.operating_point import OperatingPoint
from driveline_fmu.symbolic.expression import symbol
from driveline_fmu.symbolic.ops import Scalar
from driveline_fmu.symbolic.tangent import Tangent

Floats = NDArray[np.float64]
Complexes = NDArray[np.complex128]
MAT_FORMAT = 1
_NUDGE = 1e-9  # of an input at its bound, so that its slope is the one on the side that it can reach


@dataclass(frozen=True, eq=False)
class LinearModel:
    """`dx/dt = A x + B u` and `y = C x + D u`, for changes from the operating point, in SI."""

    A: Floats
    B: Floats
    C: Floats
    D: Floats
    states: list[str]
    inputs: list[str]
    outputs: list[str]

    @property
    def matrices(self) -> tuple[Floats, Floats, Floats, Floats]:
        """As in `scipy.signal.StateSpace(*model.matrices)`."""
        return self.A, self.B, self.C, self.D

    @property
    def names(self) -> dict[str, list[str]]:
        """As in `control.ss(*model.matrices, **model.names)`. That package takes no dots, so these have `_`."""
        return {key: [n.replace(".", "_") for n in getattr(self, key)] for key in ("states", "inputs", "outputs")}

    def transfer(self, frequencies: Iterable[float]) -> Complexes:
        """Output over input, by frequency in Hz, output and input. NaN at an undamped resonance."""
        from scipy.linalg import matrix_balance
        from scipy.sparse import csc_array, eye_array
        from scipy.sparse.linalg import splu

        rates = 2j * np.pi * np.fromiter(frequencies, float)
        found = np.tile(self.D.astype(complex), (len(rates), 1, 1))
        if not self.states:
            return found
        balanced, (scales, _) = matrix_balance(self.A, permute=False, separate=True)
        sparse, identity = csc_array(balanced), eye_array(len(balanced), format="csc")
        pushed, seen = (self.B / scales[:, None]).astype(complex), csc_array(self.C * scales)
        for row, rate in zip(found, rates, strict=True):
            try:
                row += seen @ splu(rate * identity - sparse).solve(pushed)
            except RuntimeError:
                row[:] = np.nan
        return found

    def save(self, path: str | Path) -> Path:
        """As a MATLAB file with A, B, C, D, StateName, InputName and OutputName."""
        from scipy.io import savemat

        names = {"StateName": self.states, "InputName": self.inputs, "OutputName": self.outputs}
        content: dict[str, Any] = dict(zip("ABCD", self.matrices, strict=True)) | {"format": MAT_FORMAT}
        content |= {key: np.array(listed, object).reshape(-1, 1) for key, listed in names.items()}
        file = io.BytesIO()
        savemat(file, content, do_compression=True)
        return write_file(Path(path), MAT_HEADER.ljust(116) + file.getvalue()[116:])


class Linearisation:
    """Its `states` are those that the speeds and `outputs` depend on, less a speed for each contact that holds.

    The driver holds the controls still. An input that a signal drives is added to that signal.
    """

    def __init__(
        self, point: OperatingPoint, inputs: Sequence[str] = (), outputs: Sequence[str] = (), also: Collection[str] = ()
    ) -> None:
        self.point, self.inputs, self.outputs = point, list(dict.fromkeys(inputs)), list(dict.fromkeys(outputs))
        model, layout = point.model, point.setup.layout
        drivers = layout.of_type(Driver)
        check_names(point, self.inputs, self.outputs)
        seeds = {name: 0.0 for name in model.rates if layout.split(name)[0] not in drivers}
        for name in self.inputs:
            low, high = layout.variables[name].limits if layout.variables[name].causality == "input" else (0.0, 1.0)
            seeds[name] = _NUDGE * ((point.value(name) == low) - (point.value(name) == high))
        senses = {name for name in layout.signals if layout.split(name)[0] in drivers}
        self._tangent = Tangent(model.definitions, point.values, seeds, senses)

        pending = [*model.kinematics.coordinates, *also, *(n for y in self.outputs for n in self._slopes(symbol(y)))]
        reached: set[str] = set()
        while pending:
            if (name := pending.pop()) not in reached and name in model.rates:
                reached.add(name)
                pending += self._slopes(model.rates[name])
        self._follows = self._held_speeds()
        self.states = [name for name in model.rates if name in reached and name not in self._follows]
        self._places = {name: place for place, name in enumerate([*self.states, *self.inputs])}

    def _slopes(self, expression: Scalar) -> dict[str, float]:
        return {name: slope for name, slope in self._tangent.slopes(expression).items() if slope}

    def _held_speeds(self) -> dict[str, dict[str, float]]:
        """How each speed that a holding contact fixes follows from the others."""
        point, follows = self.point, dict[str, dict[str, float]]()
        mechanics = point.model.mechanics
        for constraint in (c for name, c in mechanics.constraints.items() if name in mechanics.contacts):
            if point.value(constraint.held) and not point.value(constraint.redundant):
                row = _substituted({name: point.value(factor) for name, factor in constraint.row.items()}, follows)
                if any(row.values()):
                    gone = max(row, key=lambda name: abs(row[name]))
                    new = {gone: {name: -factor / row[gone] for name, factor in row.items() if name != gone}}
                    follows = {name: _substituted(other, new) for name, other in follows.items()} | new
        return follows

    def rows(self, expressions: Sequence[Scalar], without: Collection[str] = ()) -> tuple[Floats, Floats]:
        """The slopes of each by the states and by the inputs."""
        matrix = np.zeros((len(expressions), len(self._places)))
        for row, expression in zip(matrix, expressions, strict=True):
            slopes = {name: slope for name, slope in self._slopes(expression).items() if name not in without}
            for name, slope in _substituted(slopes, self._follows).items():
                if name in self._places:
                    row[self._places[name]] = slope
        if not np.isfinite(matrix).all():
            raise InputError(f"{self.point.title} has no finite slopes in this state. Check the sizes of its values.")
        return matrix[:, : len(self.states)], matrix[:, len(self.states) :]

    def model(self) -> LinearModel:
        a, b = self.rows([self.point.model.rates[name] for name in self.states])
        c, d = self.rows([symbol(name) for name in self.outputs])
        return LinearModel(a, b, c, d, self.states, self.inputs, self.outputs)


def _substituted(row: dict[str, float], follows: dict[str, dict[str, float]]) -> dict[str, float]:
    found: dict[str, float] = {}
    for name, factor in row.items():
        for other, share in follows.get(name, {name: 1.0}).items():
            found[other] = found.get(other, 0.0) + factor * share
    return found


def _signals(point: OperatingPoint) -> tuple[list[str], list[str]]:
    """All that can be an input, and all that can be an output."""
    layout, model, inputs, outputs = point.setup.layout, point.model, [], []
    for name, variable in layout.variables.items():
        part, short = layout.split(name)
        if variable.type == "Real" and not variable.discrete and name in model.variables and part in layout.declared:
            is_control = issubclass(layout.declared[part], Driver) and name in layout.signals.values()
            inputs += [name] * (variable.causality == "input" or is_control)
            is_line = is_line_variable(short.partition(".")[2]) and name not in model.definitions
            outputs += [name] * (variable.causality != "parameter" and not is_line)
    return inputs, outputs


def check_names(point: OperatingPoint, inputs: Sequence[str], outputs: Sequence[str]) -> None:
    if not inputs and not outputs:
        return
    variables = point.setup.layout.variables
    for kind, names, known in zip(("input", "output"), (inputs, outputs), _signals(point), strict=True):
        for name in sorted(set(names) - set(known)):
            found = variables.get(name)
            if found is None:
                fault = f"is not in {point.setup.system.name}"
            elif found.causality == "parameter":
                fault = "is a parameter"
            else:
                fault = "changes in steps" if found.discrete or found.type != "Real" else f"is no {kind}"
            raise InputError(f"'{name}' {fault}, so it cannot be an {kind} of the linear model. {suggest(name, known)}")


def usual_signals(point: OperatingPoint) -> tuple[list[str], list[str]]:
    """Every flange's torque and every control of the driver's; every flange's speed and every shaft's torque."""
    layout, (inputs, outputs) = point.setup.layout, _signals(point)
    torques, speeds = ({f"{flange}.{short}" for flange in point.model.flanges} for short in ("torque", "speed"))
    wanted = speeds | {f"{shaft}.torque" for shaft in layout.between} | {point.setup.roles.name("chassis.acceleration")}
    return (
        [name for name in inputs if name in torques or layout.variables[name].causality == "output"],
        [name for name in outputs if name in wanted],
    )
