"""Where a system's energy went."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from driveline_fmu.components import Chassis
from driveline_fmu.components.rotating.shaft import ShaftStub
from driveline_fmu.components.translating.rack_and_pinion import RackAndPinion
from driveline_fmu.fmi.supplier.installation import adapter_name
from driveline_fmu.io.results import Floats, Results
from driveline_fmu.modelling.mechanical import Mechanical
from driveline_fmu.report import EnergyRow
from driveline_fmu.runtime.setup import Setup

_TERMS = ("supplied", "stored", "dissipated")


@dataclass(frozen=True)
class EnergyBalance:
    rows: list[EnergyRow]
    residual: float | None  # a share of the initial energy plus the positive work put in


def _accounts(setup: Setup, part: str) -> list[str]:
    """The components that keep a part's books. Of a supplier's FMU, its adapters know only the net work."""
    adapters = [adapter_name(part, flange) for flange in setup.layout.flanges(part)]
    found = [name for name in adapters if name in setup.installation.adapters]
    return adapters if found else [part]


def _loads(setup: Setup) -> dict[str, str]:
    """The inputs in use that do work, each with the travel along which it does."""
    layout = setup.layout
    travels = {f"{flange}.torque": f"{flange}.angle" for flange in layout.all_flanges()}
    travels |= {f"{rack}.b.force": f"{rack}.b.position" for rack in layout.of_type(RackAndPinion)}
    return {load: travel for load, travel in travels.items() if load in setup.given or load in layout.signals}


def _between_samples(load: str, results: Results, setup: Setup) -> Floats | float:
    """An input's mean from each sample to the next."""
    if source := setup.layout.signals.get(load):
        return (results[source][1:] + results[source][:-1]) / 2
    curve = setup.system.inputs.get(load)
    return curve.means(results["time"]) if curve else setup.given[load].value


def energy_balance(results: Results, setup: Setup) -> EnergyBalance:
    """Every term is an output of the FMUs, so what is left over is the error of the solver and the coupling."""
    layout = setup.layout
    parts = [part for part, kind in layout.parts.items() if issubclass(kind, Mechanical) and kind is not ShaftStub]
    accounts = {part: _accounts(setup, part) for part in parts}
    ends: dict[str, list[str]] = {}
    for shaft in layout.shafts:
        ends.setdefault(shaft.partition("[")[0], []).extend(flange for flange, _ in layout.ends_of(shaft))
    loads = _loads(setup)
    needed = [f"{account}.energy.{term}" for of_part in accounts.values() for account in of_part for term in _TERMS]
    needed += [f"{flange}.shaft.{term}" for flanges in ends.values() for flange in flanges for term in _TERMS[1:]]
    if not all(
        name in results
        for name in (*needed, *loads.values(), *(layout.signals[n] for n in loads if n in layout.signals))
    ):
        return EnergyBalance([], None)
    rows, scale = [], 0.0
    for part, of_part in accounts.items():
        supplied, stored, dissipated = (
            np.sum([results[f"{account}.energy.{term}"] for account in of_part], axis=0) for term in _TERMS
        )
        for load in (load for load in loads if layout.split(load)[0] == part):
            work = _between_samples(load, results, setup) * np.diff(results[loads[load]])
            supplied = supplied + np.r_[0.0, np.cumsum(work)]
        rows.append(EnergyRow(part, supplied[-1] - supplied[0], stored[-1] - stored[0], dissipated[-1]))
        downhill = max(-stored.min(), 0.0)  # a car's potential energy counts from where it starts
        scale += stored[0] + downhill + np.diff(supplied).clip(min=0).sum()
    for name, flanges in ends.items():
        stored, dissipated = (np.sum([results[f"{f}.shaft.{term}"] for f in flanges], axis=0) for term in _TERMS[1:])
        rows.append(EnergyRow(name, 0.0, stored[-1] - stored[0], dissipated[-1]))
        scale += stored[0]
    left_over = sum(row.supplied - row.stored - row.dissipated for row in rows)
    return EnergyBalance(rows, float(abs(left_over) / scale) if scale else 0.0)


def doubtful_signs(results: Results, setup: Setup) -> Iterator[str]:
    """A wrong sign can leave a joint stable. Then power goes in at both ends of a mechanism, or comes out at both."""
    for part, supplier in setup.system.suppliers.items():
        joints = [joint for joint in setup.installation.joints if joint.part == part]
        names = [(f"{adapter_name(part, j.flange)}.energy.supplied", f"{part}.{j.flange}.speed") for j in joints]
        if (
            setup.layout.parts[part] is Chassis
            or len(joints) < 2
            or not all(name in results for pair in names for name in pair)
        ):
            continue
        works = [results[work][-1] for work, _ in names]
        kinetic = sum(j.inertia * np.max(results[speed] ** 2) / 2 for j, (_, speed) in zip(joints, names, strict=True))
        first, rest = works[0], sum(works[1:])
        if first * rest > 0 and min(abs(first), abs(rest)) > max(abs(first + rest) / 4, kinetic):
            yield (
                f"{supplier.file} {'gave out' if first > 0 else 'took up'} {abs(first):.3g} J at its input and "
                f"{abs(rest):.3g} J at its output, where a mechanism passes work on. Check the signs under "
                f"[{part}.map]: a torque and a speed of the same sign put power into the FMU."
            )
