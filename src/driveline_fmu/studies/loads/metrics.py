"""Damage as a metric of a sweep."""

from collections.abc import Mapping, Sequence

from driveline_fmu.errors import InputError
from driveline_fmu.io.results import Results
from driveline_fmu.runtime.simulation import Simulation
from driveline_fmu.studies.loads.counting import Fatigue, rainflow_of
from driveline_fmu.vehicle.measured import Measure

_PREFIX = "damage."


def swept_damage(
    sim: Simulation,
    signals: str | Sequence[str],
    slope: float | str | None,
    strength: float | str | None,
    rank_by: str | None,
) -> dict[str, Fatigue]:
    """The S-N curve of each signal whose damage gets a column. To rank by one is to ask for it."""
    names = [signals] if isinstance(signals, str) else list(signals)
    names += [rank_by.removeprefix(_PREFIX)] if rank_by and rank_by.startswith(_PREFIX) else []
    if not names and (slope is not None or strength is not None):
        raise InputError("--slope and --strength need a signal. Give --damage SIGNAL, such as shaft.torque.")
    if not names:
        return {}
    if slope is None:
        raise InputError(f"The damage of {names[0]} needs the slope of an S-N curve. Give --slope, such as 5.")
    for name in names:
        sim.backend.check_readable(name)
    return {name: Fatigue.of(slope, strength, sim.case.unit(name)) for name in names}


def damage_measures(steps: Results, curves: Mapping[str, Fatigue]) -> list[Measure]:
    return [
        Measure(_PREFIX + name, f"{name}, damage", fatigue.damage(rainflow_of(steps[name])), "1")
        for name, fatigue in curves.items()
    ]
