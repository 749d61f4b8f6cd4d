"""Where a system's energy went."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from driveline_fmu.cache import kept_on_owner
from driveline_fmu.components import Chassis
from driveline_fmu.components.rotating.shaft import ShaftStub
from driveline_fmu.fmi.package.plan import Plan
from driveline_fmu.fmi.supplier.installation import adapter_name
from driveline_fmu.io.results import Floats, Results
from driveline_fmu.modelling.mechanical import Mechanical
from driveline_fmu.report import EnergyRow
from driveline_fmu.system.layout import Layout
from driveline_fmu.system.model import Model

_TERMS = ("supplied", "stored", "dissipated")


@dataclass(frozen=True)
class EnergyBalance:
    rows: list[EnergyRow]
    residual: float | None  # a share of the initial energy plus the positive work put in


@kept_on_owner
def loads_of(layout: Layout) -> dict[str, str]:
    """The inputs that do work, each with the travel along which it does."""
    travels = {layout.named(flange, "torque"): layout.named(flange, "angle") for flange in layout.all_flanges()}
    return {
        load: travel
        for load, travel in travels.items()
        if load.rpartition(".")[0].rpartition(".")[0] in layout.declared
    }


def _accounts(layout: Layout, part: str, course: Results) -> list[str]:
    """The components that keep a part's books. Of a supplier's FMU, its adapters know only the net work."""
    adapters = [adapter_name(part, flange) for flange in layout.flanges(part)] if part in layout.supplied else []
    return adapters if any(f"{name}.energy.supplied" in course for name in adapters) else [part]


@kept_on_owner
def _bookkeepers(layout: Layout) -> tuple[list[str], dict[str, list[str]]]:
    """The parts that have energies, and for each table of shafts the ends that have theirs."""
    parts = [
        part for part, kind in layout.parts.items() if issubclass(kind, Mechanical) and not issubclass(kind, ShaftStub)
    ]
    ends: dict[str, list[str]] = {}
    for shaft in layout.shafts:
        ends.setdefault(shaft.partition("[")[0], []).extend(f"{flange}.shaft" for flange, _ in layout.ends_of(shaft))
    return parts, ends


def energy_balance(results: Results, model: Model, work: Mapping[str, Sequence[float]]) -> EnergyBalance:
    """Every term comes from the FMUs, so what is left over is the error of the solver and the coupling.

    `work` is that of each load: net, and of the steps in which it was positive.
    """
    layout, (parts, ends) = model.layout, _bookkeepers(model.layout)
    accounts = {part: [f"{name}.energy" for name in _accounts(layout, part, results)] for part in parts}

    def totals(owners: list[str], terms: Sequence[str]) -> list[Floats]:
        return [reduce(np.add, [results[f"{owner}.{term}"] for owner in owners]) for term in terms]

    needed = [f"{account}.{term}" for of_part in accounts.values() for account in of_part for term in _TERMS]
    needed += [f"{end}.{term}" for of_shaft in ends.values() for end in of_shaft for term in _TERMS[1:]]
    if not all(map(results.__contains__, needed)):
        return EnergyBalance([], None)
    rows, scale = [], 0.0
    for part, of_part in accounts.items():
        supplied, stored, dissipated = totals(of_part, _TERMS)
        own = [each for load, each in work.items() if load.startswith(f"{part}.")]
        net, put_in = map(sum, zip((0.0, 0.0), *own, strict=True))
        rows.append(EnergyRow(part, supplied[-1] - supplied[0] + net, stored[-1] - stored[0], dissipated[-1]))
        downhill = max(-stored.min(), 0.0)  # a car's potential energy counts from where it starts
        scale += stored[0] + downhill + put_in + np.maximum(supplied[1:] - supplied[:-1], 0.0).sum()
    for name, of_shaft in ends.items():
        stored, dissipated = totals(of_shaft, _TERMS[1:])
        rows.append(EnergyRow(name, 0.0, stored[-1] - stored[0], dissipated[-1]))
        scale += stored[0]
    left_over = sum(row.supplied - row.stored - row.dissipated for row in rows)
    return EnergyBalance(rows, float(abs(left_over) / scale) if scale else 0.0)


def doubtful_signs(results: Results, model: Model) -> Iterator[str]:
    """A wrong sign can leave a joint stable. Then power goes in at both ends of a mechanism, or comes out at both."""
    for part, supplier in model.system.suppliers.items():
        joints = [joint for joint in Plan(model).installation.joints if joint.part == part]
        names = [(f"{adapter_name(part, j.flange)}.energy.supplied", f"{part}.{j.flange}.speed") for j in joints]
        if (
            model.layout.parts[part] is Chassis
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
