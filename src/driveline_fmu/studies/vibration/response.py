"""`response` and `linearise`, from the request to the files."""

import cmath
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from driveline_fmu.errors import InputError
from driveline_fmu.files import DEFAULT_VEHICLE
from driveline_fmu.studies.outputs import guarded_outputs
from driveline_fmu.studies.vibration import report
from driveline_fmu.studies.vibration.contacts import with_contacts
from driveline_fmu.studies.vibration.eigen import Mode
from driveline_fmu.studies.vibration.linear_model import (
    Complexes,
    Floats,
    Linearisation,
    LinearModel,
    check_names,
    usual_signals,
)
from driveline_fmu.studies.vibration.modes import analyse
from driveline_fmu.studies.vibration.operating_point import OperatingPoint, operating_point, requested_setup
from driveline_fmu.studies.vibration.orders import Running, order_of
from driveline_fmu.studies.vibration.ranges import USUAL_POINTS, Range, points_of
from driveline_fmu.studies.vibration.result_files import RESPONSE, TORQUES, Sheet, write_results
from driveline_fmu.units import to_si

_KNOTS = 9  # speeds at which the system is linearised anew, since a propeller's or a tyre's damping changes with speed
_EXCITATION = re.compile(r"(?P<order>[^=]+)=(?P<amplitude>[^@]+?)(@(?P<phase>.+?))?(\s+on\s+(?P<input>\S+))?\s*")
Excitations = dict[float, dict[str, complex]]  # by order, then by input


@dataclass(frozen=True)
class Response:
    title: str
    frequencies: Floats
    """In Hz."""
    transfer: dict[str, Complexes]
    """Each output over the input, in SI."""
    speeds: Floats
    """Of the reference, in rad/s. Empty without orders."""
    vibratory_torque: dict[str, dict[float, Floats]]
    """The amplitude at those speeds, by shaft and by order."""
    linear: LinearModel
    warnings: list[str]

    @property
    def gain(self) -> dict[str, Floats]:
        return {name: np.abs(values) for name, values in self.transfer.items()}

    @property
    def phase(self) -> dict[str, Floats]:
        """In rad, from -pi to pi. Negative where the output lags."""
        return {name: np.angle(values) for name, values in self.transfer.items()}


def linearise(
    source: str | Path = DEFAULT_VEHICLE,
    *,
    inputs: str | Sequence[str] | None = None,
    outputs: str | Sequence[str] | None = None,
    maneuver: str | Path | None = None,
    input: str | Path | None = None,
    columns: Mapping[str, str] | None = None,
    overrides: Mapping[str, Any] | None = None,
    at: float | str | None = None,
    states: Mapping[str, str] | None = None,
) -> LinearModel:
    """State-space matrices about the operating point that `modes` would take.

    Unless given, `inputs` are the flanges' torques and the driver's controls, and `outputs` the flanges' speeds and the
    shafts' torques.
    """
    point = with_contacts(
        operating_point(requested_setup(source, maneuver, input, columns, overrides), at), states or {}
    )[0]
    usual = usual_signals(point)
    return Linearisation(point, _names(inputs) or usual[0], _names(outputs) or usual[1]).model()


def response(
    source: str | Path = DEFAULT_VEHICLE,
    *,
    from_input: str,
    to: str | Sequence[str] | None = None,
    frequencies: Range | None = None,
    orders: Mapping[float, float | str] | Iterable[str] = (),
    speeds: Range | None = None,
    reference: str | None = None,
    maneuver: str | Path | None = None,
    input: str | Path | None = None,
    columns: Mapping[str, str] | None = None,
    overrides: Mapping[str, Any] | None = None,
    at: float | str | None = None,
    states: Mapping[str, str] | None = None,
    out: str | Path | None = None,
) -> Response:
    """Gain and phase from an input `to` outputs, or to every shaft's torque, at `frequencies` such as "1..100 Hz:400".

    With `orders`, such as `{2: "50 N.m"}`, also the steady vibratory torque in each shaft over the `speeds` of
    `reference`. With `out`, response.csv, linear.mat and report.html are written there. The rest is as in `modes`.
    """
    asked = None if frequencies is None else points_of(frequencies, "Hz", "--frequencies")
    with guarded_outputs() as files:
        found = analyse(requested_setup(source, maneuver, input, columns, overrides), at, states)
        point, warnings, names = found.point, found.warnings, _names(to) or _shaft_torques(found.point)
        if not names:
            raise InputError(f"{point.setup.system.name} has no shaft whose torque could be shown. Give --to OUTPUT.")
        linear = Linearisation(point, [from_input], names).model()
        grid = _around(found.modes) if asked is None else asked
        transfer = dict(zip(linear.outputs, linear.transfer(grid)[:, :, 0].T, strict=True))
        warnings += [
            f"{name} does not respond to {from_input} in this state."
            for name, each in transfer.items()
            if not each.any()
        ][:10]
        if any(mode.damping_ratio == 0 and grid[0] <= mode.frequency <= grid[-1] for mode in found.modes):
            warnings.append("A mode has no damping, so the height of its peak shows only how near a sample came.")

        excitations, running = _excitations(point, orders, from_input), Running(point, reference)
        if speeds is not None and not excitations:
            raise InputError('--speeds needs something that excites, such as --order "2=50 N.m".')
        span = running.speeds(speeds) if excitations else np.zeros(0)
        span = span[span > 0]
        if excitations and not len(span):
            raise InputError(f"--speeds {speeds}: nothing vibrates at rest. Give speeds above 0.")
        torques = _vibratory_torque(running, excitations, span) if excitations else {}
        result = Response(point.title, grid, transfer, span, torques, linear, warnings)
        if out is not None:
            page = report.response_report(running, found.contacts, from_input, grid, transfer, span, torques, warnings)
            write_results(files, Path(out), _sheets(result), linear, page)
        return result


def _names(given: str | Sequence[str] | None) -> list[str]:
    listed = [given] if isinstance(given, str) else given or []
    return [name.strip() for each in listed for name in each.split(",") if name.strip()]


def _shaft_torques(point: OperatingPoint) -> list[str]:
    return [f"{shaft}.torque" for shaft in point.setup.layout.between]


def _around(modes: Sequence[Mode]) -> Floats:
    low, high = (modes[0].frequency / 10, 2 * modes[:10][-1].frequency) if modes else (0.1, 1000.0)
    return np.geomspace(low, high, USUAL_POINTS)


def _excitations(point: OperatingPoint, orders: Mapping[float, float | str] | Iterable[str], input: str) -> Excitations:
    texts = [f"{order}={size}" for order, size in orders.items()] if isinstance(orders, Mapping) else orders
    found: Excitations = {}
    for text in [texts] if isinstance(texts, str) else texts:
        if not (match := _EXCITATION.fullmatch(str(text))):
            raise InputError(f'--order {text}: write ORDER=AMPLITUDE, such as "2=50 N.m" or "2=50 N.m @ 90 deg".')
        name = match["input"] or input
        check_names(point, [name], [])
        size = to_si(match["amplitude"].strip(), point.setup.layout.variables[name].unit, f"--order {text}")
        phase = to_si((match["phase"] or "0").strip(), "rad", f"--order {text}")
        sizes = found.setdefault(order_of(match["order"].strip()), {})
        sizes[name] = sizes.get(name, 0) + cmath.rect(size, phase)
    return found


def _vibratory_torque(running: Running, excitations: Excitations, speeds: Floats) -> dict[str, dict[float, Floats]]:
    inputs = list(dict.fromkeys(name for sizes in excitations.values() for name in sizes))
    torques, shafts = _shaft_torques(running.point), running.point.setup.layout.between
    # In the middle of equal stretches, clear of an engine's governor and limiter at the ends of its range.
    knots = speeds if len(speeds) <= _KNOTS else np.linspace(speeds[0], speeds[-1], 2 * _KNOTS + 1)[1::2]
    points = [running.at(speed) for speed in knots.tolist()]
    states = {name for point in points for name in Linearisation(point, inputs, torques).states}
    models = [Linearisation(point, inputs, torques, states).model() for point in points]
    sizes = np.array([[each.get(name, 0) for name in inputs] for each in excitations.values()])
    found = np.zeros((len(torques), len(excitations), len(speeds)))
    for place, speed in enumerate(speeds):
        after = min(max(int(np.searchsorted(knots, speed)), 1), len(knots) - 1)
        share = (speed - knots[after - 1]) / (knots[after] - knots[after - 1] or 1)
        pairs = zip("ABCD", models[after - 1].matrices, models[after].matrices, strict=True)
        between = replace(models[0], **{key: one + share * (other - one) for key, one, other in pairs})
        transfer = between.transfer(order * speed / (2 * np.pi) for order in excitations)
        found[:, :, place] = np.abs(np.einsum("oyu,ou->yo", transfer, sizes))
    return {shaft: dict(zip(excitations, rows, strict=True)) for shaft, rows in zip(shafts, found, strict=True)}


def _sheets(result: Response) -> dict[str, Sheet]:
    gain, phase, first = result.gain, result.phase, next(iter(result.transfer))
    columns = {"frequency": result.frequencies, "gain": gain[first], "phase": phase[first]}
    for name in gain if len(gain) > 1 else ():
        columns |= {f"{name}.gain": gain[name], f"{name}.phase": phase[name]}
    torques = {"speed": result.speeds}
    for shaft, by_order in result.vibratory_torque.items():
        torques[f"{shaft}.torque"] = np.sum(list(by_order.values()), axis=0)
        torques |= {f"{shaft}.order_{order:g}": amplitude for order, amplitude in by_order.items()}
    tables = {RESPONSE: columns} | ({TORQUES: torques} if result.vibratory_torque else {})
    return {name: (list(table), np.column_stack(list(table.values())).tolist()) for name, table in tables.items()}
