"""The tables that `response` writes."""

from collections.abc import Mapping

import numpy as np

from driveline_fmu.studies.sheets import Sheet, sheet_of
from driveline_fmu.studies.vibration.forced import Vibration
from driveline_fmu.studies.vibration.linear_model import Complexes, Floats
from driveline_fmu.studies.vibration.orders import Running
from driveline_fmu.studies.vibration.result_files import PEAKS, RESPONSE, TORQUES
from driveline_fmu.studies.vibration.verdict import Check, Verdict, limits_at, section_modulus

_OF_PEAKS = ["part", "quantity", "peak", "limit", "speed", "misfiring", "barred_from", "barred_to"]


def transfer_sheets(frequencies: Floats, transfer: Mapping[str, Complexes]) -> dict[str, Sheet]:
    if not transfer:
        return {}
    first = next(iter(transfer.values()))
    columns: dict[str, Floats] = {"frequency": frequencies, "gain": np.abs(first), "phase": np.angle(first)}
    for name, values in transfer.items() if len(transfer) > 1 else ():
        columns |= {f"{name}.gain": np.abs(values), f"{name}.phase": np.angle(values)}
    return {RESPONSE: sheet_of(columns)}


def torque_sheets(
    running: Running, speeds: Floats, vibration: Mapping[str, Vibration], verdict: Verdict
) -> dict[str, Sheet]:
    columns, limits = {"speed": speeds}, limits_at(running, speeds)
    for part, each in vibration.items():
        own = {"torque": np.abs(list(each.harmonics.values())).sum(axis=0), "synthesised": each.synthesised}
        own |= {"worst_misfire": each.by_case[1:].max(axis=0)} if len(each.by_case) > 1 else {}
        own |= {"mean": each.mean, "heat_flow": each.heat[0]}
        if modulus := section_modulus(running.point.values, part):
            own["stress"] = each.synthesised / modulus
        own |= {f"{quantity}_limit": values for (shaft, quantity), values in limits.items() if shaft == part}
        own |= {f"order_{order:g}": abs(values) for order, values in each.harmonics.items()}
        own |= {f"phase_{order:g}": np.angle(values) for order, values in each.harmonics.items()}
        columns |= {f"{part}.{name}": values for name, values in own.items()}
    return {TORQUES: sheet_of(columns), PEAKS: (_OF_PEAKS, [row for check in verdict.checks for row in _rows(check)])}


def _rows(check: Check) -> list[list[float | str]]:
    """One for each barred range, or else one."""
    limit = "" if check.limit is None else check.limit
    start: list[float | str] = [check.part, check.quantity, check.peak, limit, check.speed, check.misfiring]
    return [[*start, *span] for span in check.exceeded] or [[*start, "", ""]]
