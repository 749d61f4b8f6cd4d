"""In time, a loss factor acts as the viscous damping that equals it in one mode. This chooses the mode."""

from collections.abc import Mapping
from dataclasses import replace
from math import pi

import numpy as np

from driveline_fmu.compiler.mechanics import FREE, HOLDING, LOCKED
from driveline_fmu.compiler.topology import Topology
from driveline_fmu.symbolic.expression import symbol
from driveline_fmu.system.layout import Layout
from driveline_fmu.system.linear.linearisation import Linearisation
from driveline_fmu.system.linear.point import Point, point_of
from driveline_fmu.system.linear.train import Train, clutches_of, reference_in


def lossy_shafts(layout: Layout, values: Mapping[str, float]) -> list[str]:
    return [shaft for shaft in layout.between if values.get(f"{shaft}.loss_factor")]


def gaps_closed(point: Point, part: str) -> dict[str, float]:
    return {name: 0.0 for name in (f"{part}.backlash", f"{part}.backlash_length") if point.values.get(name)}


def loss_frequencies(layout: Layout, topology: Topology, start: Mapping[str, float]) -> dict[str, float]:
    """For each shaft that has a loss factor and no frequency for it, that of the mode which strains it most.

    That is the mode which would twist it farthest if all were excited alike, with lash closed and clutches engaged.
    """
    shafts = [shaft for shaft in lossy_shafts(layout, start) if not start[f"{shaft}.loss_frequency"]]
    if not shafts:
        return {}
    point = point_of(layout, topology, start)
    contacts = point.model.mechanics.contacts
    engaged = [name for name in clutches_of(point) if point.value(contacts[name].limit) > 0]
    modes = {f"{name}:mode": FREE for name in contacts if start[f"{name}:mode"] != LOCKED}
    point = point.changed(modes | {f"{name}:mode": HOLDING for name in engaged if f"{name}:mode" in modes})
    point = point.changed({name: 0.0 for part in point.model.traces for name in gaps_closed(point, part)})
    linear = Linearisation(replace(point, cycles=Train(point, reference_in(point)).cycles))
    rates, shapes, _ = linear.undamped_modes(linear.system())
    ends = [linear.rows([symbol(f"{shaft}.{end}.speed") for shaft in shafts]) for end in "ab"]
    twists = abs((ends[0] - ends[1])[:, linear.is_speed] @ shapes) / rates**2
    return {
        f"{shaft}.loss_frequency": float(rates[twist.argmax()]) / (2 * pi)
        for shaft, twist in zip(shafts, twists, strict=True)
        if np.any(twist)
    }
