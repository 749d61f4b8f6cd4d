"""A system's equations to first order about an operating point, as state-space matrices."""

import io
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from driveline_fmu.components import Driver
from driveline_fmu.errors import InputError, suggest
from driveline_fmu.files import write_file
from driveline_fmu.modelling.line_end import is_line_variable
from driveline_fmu.studies.vibration.operating_point import OperatingPoint
from driveline_fmu.system.linear.linearisation import Linearisation
from driveline_fmu.system.linear.point import Floats as Floats
from driveline_fmu.vehicle.drive import roles_of

Complexes = NDArray[np.complex128]
MAT_FORMAT = 1
_MOST_DENSE = 80  # states, above which a sparse solve is the quicker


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
        rates, pushes = 2 * np.pi * np.fromiter(frequencies, float), np.vstack([self.B, self.D])
        system = np.vstack([self.A, self.C])
        return steady_state(np.array([system, 0 * system]), rates, np.broadcast_to(pushes, (len(rates), *pushes.shape)))

    def save(self, path: str | Path) -> Path:
        """As a MATLAB file with A, B, C, D, StateName, InputName and OutputName."""
        from scipy.io import savemat

        names = {"StateName": self.states, "InputName": self.inputs, "OutputName": self.outputs}
        content: dict[str, Any] = dict(zip("ABCD", self.matrices, strict=True)) | {"format": MAT_FORMAT}
        content |= {key: np.array(listed, object).reshape(-1, 1) for key, listed in names.items()}
        file = io.BytesIO()
        savemat(file, content, do_compression=True)
        return write_file(
            Path(path), b"MATLAB 5.0 MAT-file, written by driveline-fmu".ljust(116) + file.getvalue()[116:]
        )


def steady_state(system: Floats, rates: Floats, pushes: NDArray[Any]) -> Complexes:
    """The outputs by rate in rad/s, output and case, where `pushes` are added to the states' rates and the outputs.

    The matrix [[A], [C]] is `system[0] + system[1] / rate`. NaN at an undamped resonance.
    """
    from scipy.linalg import matrix_balance
    from scipy.sparse import csc_array, eye_array
    from scipy.sparse.linalg import splu

    count = system.shape[2]
    if not count:
        return pushes.astype(complex)
    scales = matrix_balance(system[0, :count], permute=False, separate=True)[1][0]
    a, pushed = system[:, :count] * scales / scales[:, None], pushes[:, :count] / scales[:, None]
    if count <= _MOST_DENSE:
        matrices = -a[0] - a[1] / rates[:, None, None] + 1j * rates[:, None, None] * np.eye(count)
        with suppress(np.linalg.LinAlgError):
            return _seen(system, rates, np.linalg.solve(matrices, pushed) * scales[:, None], pushes)
    fixed, lossy, identity = csc_array(a[0]), csc_array(a[1]), eye_array(count, format="csc")
    states = np.full(pushed.shape, np.nan, complex)
    for found, rate, push in zip(states, rates, pushed, strict=True):
        with suppress(RuntimeError):
            found[:] = splu(1j * rate * identity - fixed - lossy / rate).solve(push.astype(complex))
    return _seen(system, rates, states * scales[:, None], pushes)


def _seen(system: Floats, rates: Floats, states: NDArray[Any], pushes: NDArray[Any]) -> Complexes:
    count = system.shape[2]
    fixed, lossy = (np.tensordot(states, c, (1, 1)).transpose(0, 2, 1) for c in system[:, count:])
    return np.asarray(pushes[:, count:] + fixed + lossy / rates[:, None, None])


def linear_model(point: OperatingPoint, inputs: Sequence[str], outputs: Sequence[str]) -> LinearModel:
    inputs, outputs = list(dict.fromkeys(inputs)), list(dict.fromkeys(outputs))
    check_names(point, inputs, outputs)
    linear = Linearisation(point, inputs, outputs)
    system, count = linear.system(), len(linear.states)
    a, b, c, d = system[:count, :count], system[:count, count:], system[count:, :count], system[count:, count:]
    return LinearModel(a, b, c, d, linear.states, inputs, outputs)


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
    torques, speeds = ({layout.named(flange, short) for flange in point.model.flanges} for short in ("torque", "speed"))
    wanted = (
        speeds
        | {layout.named(shaft, "torque") for shaft in layout.between}
        | {roles_of(point.setup).name("chassis.acceleration")}
    )
    return (
        [name for name in inputs if name in torques or layout.variables[name].causality == "output"],
        [name for name in outputs if name in wanted],
    )
