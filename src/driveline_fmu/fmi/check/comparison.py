"""How two sets of results differ."""

from collections.abc import Sequence

import numpy as np

from driveline_fmu.fmi.check.experiments import ReferenceExperiment
from driveline_fmu.fmi.check.report import Verdict
from driveline_fmu.fmi.check.rig import Rows

REFERENCE_TOLERANCE = 1e-3
STEP_ERROR_LIMIT = 0.02
_NOISE = 1e-9


def against_reference(
    experiment: ReferenceExperiment, times: Sequence[float], rows: Rows, held: Sequence[bool]
) -> tuple[int, Verdict]:
    """How many signals differ at the reference's times. `held` says which keep their value between steps."""
    assert experiment.references
    tolerance = max(REFERENCE_TOLERANCE, experiment.tolerance)
    slack = 1e-6 * experiment.step
    at = np.array(experiment.references.times)
    inside = (at >= times[0] - slack) & (at <= times[-1] + slack)
    at = at[inside]
    if not len(at):
        return len(held), ("fail", f"The reference of {experiment.name} has no row between its start and stop times.")
    instants, instant_of_row = np.unique(at, return_inverse=True)
    faults, largest = [], 0.0
    for column, (name, values) in enumerate(experiment.references.columns.items()):
        expected = np.array(values, float)[inside]
        if held[column]:
            got = rows[np.searchsorted(times, at + slack, side="right") - 1, column]
        else:
            got = np.interp(at, times, rows[:, column])
        scale = np.max(np.abs(expected), where=np.isfinite(expected), initial=_NOISE / tolerance)
        errors = np.nan_to_num(np.abs(got - expected) / scale, nan=np.inf, posinf=np.inf)
        # An event has two rows at one time, and a step may land on either side of it.
        best = np.full(len(instants), np.inf)
        np.minimum.at(best, instant_of_row, errors)
        largest = max(largest, best.max())
        if best.max() > tolerance:
            row = np.flatnonzero(best[instant_of_row] > tolerance)[0]
            faults.append((at[row], f"{name} is {got[row]:.6g} at t = {at[row]:g} s, not {expected[row]:.6g}"))
    if faults:
        return len(faults), (
            "fail",
            f"The result differs from the reference of {experiment.name} in {len(faults)} of {len(held)} signals, "
            f"by more than {tolerance:.2%} of full scale. First, {min(faults)[1]}.",
        )
    return 0, (
        "pass",
        f"Matches the reference of {experiment.name}: {len(held)} signals at {len(instants)} times, "
        f"within {largest:.1g} of full scale.",
    )


def first_difference(names: Sequence[str], times: Sequence[float], got: list[Rows], expected: list[Rows]) -> str | None:
    for time, row, wanted in zip(times, got, expected, strict=False):
        for column in np.flatnonzero(row != wanted).tolist():
            return f"{names[column]} is {float(row[column])!r} at t = {time:g} s, not {float(wanted[column])!r}"
    return None if len(got) == len(expected) else f"it ended after {len(got)} rows, not {len(expected)}"


def step_error(names: Sequence[str], coarse: Rows, fine: Rows, step: float, stop: float) -> Verdict:
    scales = np.maximum(np.abs(fine).max(axis=0), _NOISE / STEP_ERROR_LIMIT)
    errors = np.sqrt(np.mean(((coarse - fine) / scales) ** 2, axis=0))
    worst = int(errors.argmax())
    lead = f"Halving the step of {step:g} s"
    if not errors[worst]:
        return "pass", f"{lead} changes no output up to t = {stop:g} s."
    text = f"{lead} moves {names[worst]} most: by {100 * errors[worst]:.2g} % of full scale, RMS up to t = {stop:g} s."
    return ("pass", text) if errors[worst] <= STEP_ERROR_LIMIT else ("warn", f"{text} Consider a smaller step.")
