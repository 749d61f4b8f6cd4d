"""`response` and `linearise`, from the request to the files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from driveline_fmu.errors import InputError
from driveline_fmu.files import DEFAULT_VEHICLE
from driveline_fmu.io.outputs import guarded_outputs
from driveline_fmu.studies.vibration import report, torque_report
from driveline_fmu.studies.vibration.contacts import released, with_contacts
from driveline_fmu.studies.vibration.eigen import Mode, modes_of
from driveline_fmu.studies.vibration.forced import Forced, Vibration
from driveline_fmu.studies.vibration.given_orders import GivenOrder, Orders, given_orders
from driveline_fmu.studies.vibration.grids import resolving
from driveline_fmu.studies.vibration.linear_model import Complexes, Floats, LinearModel, linear_model, usual_signals
from driveline_fmu.studies.vibration.modes import Analysis, analysis_of
from driveline_fmu.studies.vibration.operating_point import OperatingPoint, operating_point, requested_setup
from driveline_fmu.studies.vibration.orders import Running
from driveline_fmu.studies.vibration.plant import plant_at
from driveline_fmu.studies.vibration.ranges import USUAL_POINTS, Range, is_open, points_of
from driveline_fmu.studies.vibration.response_files import torque_sheets, transfer_sheets
from driveline_fmu.studies.vibration.result_files import write_results
from driveline_fmu.studies.vibration.verdict import Verdict, judged
from driveline_fmu.system.linear.loss_factors import lossy_shafts
from driveline_fmu.units import to_si

_UNDAMPED = "A mode has no damping, so the height of its peak means nothing. Give a loss factor or --modal-damping."


@dataclass(frozen=True)
class Response:
    title: str
    linear: LinearModel
    warnings: list[str]
    frequencies: Floats = field(default_factory=lambda: np.zeros(0))
    """In Hz. Empty without an input."""
    transfer: dict[str, Complexes] = field(default_factory=dict)
    """Each output over the input, in SI."""
    speeds: Floats = field(default_factory=lambda: np.zeros(0))
    """Of the reference, in rad/s. Empty if nothing excites."""
    vibration: dict[str, Vibration] = field(default_factory=dict)
    """At those speeds, by shaft, damper and mesh."""
    verdict: Verdict | None = None
    """Over all speeds from the lowest to the highest, however few are asked for."""

    @property
    def gain(self) -> dict[str, Floats]:
        return {name: np.abs(values) for name, values in self.transfer.items()}

    @property
    def phase(self) -> dict[str, Floats]:
        """In rad, from -pi to pi. Negative where the output lags."""
        return {name: np.angle(values) for name, values in self.transfer.items()}

    @property
    def vibratory_torque(self) -> dict[str, dict[float, Floats]]:
        """The amplitude at the `speeds`, by part and by order."""
        return {part: {n: np.abs(h) for n, h in each.harmonics.items()} for part, each in self.vibration.items()}

    @property
    def synthesised(self) -> dict[str, Floats]:
        """Half the range of each part's torque, with all orders added with their phases."""
        return {part: each.synthesised for part, each in self.vibration.items()}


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
    setup = requested_setup(source, maneuver, input, columns, overrides)
    point = with_contacts(operating_point(setup, at, None, released(states)), states or {})[0]
    usual = usual_signals(point)
    return linear_model(point, _names(inputs) or usual[0], _names(outputs) or usual[1])


def response(
    source: str | Path = DEFAULT_VEHICLE,
    *,
    from_input: str | None = None,
    to: str | Sequence[str] | None = None,
    frequencies: Range | None = None,
    orders: Orders = (),
    speeds: Range | None = None,
    reference: str | None = None,
    modal_damping: float | str = 0.0,
    misfire: bool = False,
    maneuver: str | Path | None = None,
    input: str | Path | None = None,
    columns: Mapping[str, str] | None = None,
    overrides: Mapping[str, Any] | None = None,
    at: float | str | None = None,
    states: Mapping[str, str] | None = None,
    out: str | Path | None = None,
) -> Response:
    """The steady vibration that the parts excite over the `speeds` of `reference`, held against the shafts' limits.

    With `misfire`, also with each cylinder's load at 0 in turn. `modal_damping`, such as "1 %", is added to each mode.

    With `from_input`, the gain and phase from it `to` outputs, or to every shaft's torque, at `frequencies` such as
    "1..100 Hz". Then the parts excite nothing, and only `orders` do, such as `{2: "50 N.m"}` or `["orders.csv"]`.
    With `out`, the tables, linear.mat and report.html are written there. The rest is as in `modes`.
    """
    damping = to_si(modal_damping, "1", "--modal-damping")
    if not 0 <= damping < 1:
        raise InputError(f"--modal-damping {modal_damping}: it must be from 0 to below 100 %. Write it as 1% or 0.01.")
    if from_input is None and (to or frequencies is not None):
        raise InputError("--to and --frequencies need an input to shake. Give --from INPUT.")
    if from_input is not None and misfire:
        raise InputError("--misfire needs the cylinders' own excitation. Leave out --from.")
    with guarded_outputs() as files:
        setup = requested_setup(source, maneuver, input, columns, overrides)
        unchosen = operating_point(setup, at, reference, released(states))
        given = given_orders(unchosen, orders, from_input)
        if from_input is None:
            point, contacts = with_contacts(unchosen, states or {})
            result = Response(point.title, linear_model(point, *usual_signals(point)), list(unchosen.warnings))
        else:
            found = analysis_of(unchosen, states)
            point, contacts = found.point, found.contacts
            result = _transfer(found, from_input, _names(to), frequencies, damping)
        running, warnings = Running(point), result.warnings
        page = report.response_report(running, contacts if from_input else [], warnings)
        if from_input is not None:
            page = report.with_transfer(page, running, from_input, result.frequencies, result.transfer)
        sheets = transfer_sheets(result.frequencies, result.transfer)

        if given or from_input is None:
            asked = _speeds(running, speeds, given)
            forced = Forced(
                unchosen, running, contacts, given, asked, by_parts=not from_input, misfire=misfire, damping=damping
            )
            fine = forced.resolved(
                np.union1d(asked, np.linspace(asked[0], asked[-1], USUAL_POINTS)), running.corners(point.layout.between)
            )
            vibration = forced.vibration(fine)
            verdict = judged(running, fine, vibration, forced.misfiring)
            shown = fine if is_open(speeds) else asked
            result = replace(result, speeds=shown, vibration=forced.vibration(shown), verdict=verdict)
            modes = _doubt(forced, fine, verdict, damping, warnings)
            notes = _assumptions(point, damping)
            page = torque_report.with_vibration(page, running, vibration, verdict, modes, notes)
            sheets |= torque_sheets(running, shown, result.vibration, verdict)
        elif speeds is not None:
            raise InputError('--speeds needs something that excites. Leave out --from, or give --order "2=50 N.m".')
        warnings[:] = dict.fromkeys(warnings)
        if out is not None:
            write_results(files, Path(out), sheets, result.linear, page)
        return result


def _names(given: str | Sequence[str] | None) -> list[str]:
    listed = [given] if isinstance(given, str) else given or []
    return [name.strip() for each in listed for name in each.split(",") if name.strip()]


def _transfer(found: Analysis, input: str, outputs: list[str], frequencies: Range | None, damping: float) -> Response:
    point, modes = found.point, found.modes
    if not (outputs := outputs or [point.layout.named(shaft, "torque") for shaft in point.layout.between]):
        raise InputError(f"{point.setup.system.name} has no shaft whose torque could be shown. Give --to OUTPUT.")
    linear = linear_model(point, [input], outputs)
    plant, known = plant_at(point, [input], linear.outputs, damping), dict[float, Complexes]()

    def transfer(points: Floats) -> Complexes:
        if new := [each for each in points.tolist() if each not in known]:
            pushes = plant.by_inputs(np.ones((len(new), 1), complex))
            known.update(zip(new, plant.outputs(2 * np.pi * np.array(new), pushes)[0], strict=True))
        return np.array([known[each] for each in points.tolist()])

    ends = (modes[0].frequency / 10, 2 * modes[-1].frequency) if modes else (0.1, 1000.0)
    grid = np.geomspace(*ends, USUAL_POINTS) if frequencies is None else points_of(frequencies, "Hz", "--frequencies")
    if is_open(frequencies):
        grid = resolving(grid, [mode.frequency for mode in modes], lambda points: np.abs(transfer(points)))
    gains = dict(zip(linear.outputs, transfer(grid).T, strict=True))
    deaf = [f"{name} does not respond to {input} in this state." for name, each in gains.items() if not each.any()]
    undamped = not damping and any(not m.damping_ratio and grid[0] <= m.frequency <= grid[-1] for m in modes)
    return Response(point.title, linear, found.warnings + deaf[:10] + [_UNDAMPED] * undamped, grid, gains)


def _speeds(running: Running, given: Range | None, orders: Sequence[GivenOrder]) -> Floats:
    speeds, tabled = running.speeds(given), [each.speeds for each in orders if each.table]
    if given is None and tabled:
        speeds = np.unique(np.linspace(tabled[0][0], tabled[0][-1], USUAL_POINTS))
    if not len(speeds := speeds[speeds > 0]):
        raise InputError(f"--speeds {given}: nothing vibrates at rest. Give speeds above 0.")
    for each in orders:
        each.check_covers(speeds)
    return speeds


def _doubt(forced: Forced, speeds: Floats, verdict: Verdict, damping: float, warnings: list[str]) -> list[Mode]:
    """Add what the modes in the middle of the range show, and where the system is not linear. Gives those modes."""
    middle = forced.point_at(float(speeds[0] + speeds[-1]) / 2)
    modes, doubts = modes_of(middle)
    warnings += middle.warnings + doubts
    met = [m for m in modes for n in forced.orders if speeds[0] <= 2 * np.pi * m.frequency / n <= speeds[-1]]
    warnings += [_UNDAMPED] * (not damping and any(not mode.damping_ratio for mode in met))
    warnings += [
        f"The torque in {part} reverses at {torque_report.in_rpm(spans)}. There its flanks part and hammer, which only"
        " a run in time shows."
        for part, spans in verdict.reversals.items()
        if spans
    ]
    return modes


def _assumptions(point: OperatingPoint, damping: float) -> list[str]:
    notes = [f"Each mode has {100 * damping:g} % of further damping, whose heat is in no part."] * bool(damping)
    return notes + ["Loss factors hold at every frequency."] * bool(lossy_shafts(point.layout, point.values))
