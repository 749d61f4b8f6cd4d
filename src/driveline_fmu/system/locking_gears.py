"""Finds gears that lock each other. Whether a loop of them can turn depends on the ratios, so it takes numbers."""

from collections.abc import Mapping

import numpy as np

from driveline_fmu.compiler.flat_model import FlatModel
from driveline_fmu.compiler.topology import GROUND
from driveline_fmu.errors import InputError
from driveline_fmu.modelling.statements import Values
from driveline_fmu.symbolic.expression import is_number, symbol

_SAME = 1e-9  # the share by which ratios around a loop may differ


def loop_facts(model: FlatModel) -> Values:
    """How the free speeds move each flange, and each slip that a join or a pair of teeth keeps at zero."""
    kinematics = model.kinematics
    if not (kinematics.loops or any(not model.is_shaft(join) for join in model.topology.joins)):
        return {}
    speeds = {("flange", flange): symbol(f"{flange}.speed") for flange in model.flanges}
    for traced in model.traces.values():
        for number, (slip, firmness) in traced.said.in_step.items():
            if is_number(firmness, 1):
                speeds["slip", f"{number} {' '.join(traced.flanges)}"] = slip
    for one, other in kinematics.loops:
        speeds["slip", f"0 {one} {other}"] = speeds["flange", one] - speeds.get(("flange", other), 0.0)
    return {
        f"{kind}|{name}|{coordinate}": factor
        for (kind, name), speed in speeds.items()
        for coordinate, factor in kinematics.row(speed).items()
    }


def refuse_locked_gears(facts: Mapping[str, float]) -> None:
    """What is joined to the ground is meant to stand. But flanges that could all turn must not stop each other."""
    entries = {tuple(name.split("|")): factor for name, factor in facts.items() if "|" in name}
    if not entries:
        return
    coordinates = {name: place for place, name in enumerate(dict.fromkeys(key[2] for key in entries))}
    places = {key: place for place, key in enumerate(dict.fromkeys(key[:2] for key in entries))}
    rows = np.zeros((len(places), len(coordinates)))
    for (kind, name, coordinate), factor in entries.items():
        rows[places[kind, name], coordinates[coordinate]] = factor
    sizes = np.linalg.norm(rows, axis=1)

    def turning() -> list[str]:
        moves = np.linalg.norm(rows, axis=1) > _SAME * sizes
        return [name for (kind, name), place in places.items() if kind == "flange" and moves[place]]

    for name in sorted((name for kind, name in places if kind == "slip"), key=lambda name: GROUND not in name.split()):
        slip, flanges, before = rows[places["slip", name]].copy(), name.split()[1:], turning()
        if np.linalg.norm(slip) > _SAME * sum(sizes[places["flange", f]] for f in flanges if ("flange", f) in places):
            rows -= np.outer(rows @ slip, slip) / (slip @ slip)
            if set(flanges) <= set(before) and (stopped := set(before) - set(turning())):
                parts = dict.fromkeys(flange.rpartition(".")[0] for flange in before if flange in stopped)
                raise InputError(
                    f"The gears of {', '.join(parts)} lock each other: their ratios disagree around the loop through"
                    f" {' and '.join(flanges)}. Correct a ratio, or put a Shaft or a Clutch into the loop."
                )
