"""The figures that sum up one simulation."""

from dataclasses import dataclass

from driveline_fmu.fmi.master.master import Outcome
from driveline_fmu.io.results import Results
from driveline_fmu.runtime.energy import EnergyBalance, doubtful_signs, energy_balance
from driveline_fmu.runtime.setup import Setup
from driveline_fmu.vehicle.metrics import Measure, measure

LARGEST_RESIDUAL = 0.005


@dataclass(frozen=True)
class Summary:
    measures: list[Measure]
    energy: EnergyBalance
    warnings: list[str]

    def flat(self) -> dict[str, float | None]:
        """By key, in SI."""
        return {found.key: None if found.value is None else float(found.value) for found in self.measures}


def summarise(results: Results, setup: Setup | None, outcome: Outcome | None) -> Summary:
    """`outcome` is None for a run that stopped early."""
    wall_time, watched = (outcome.wall_time, outcome.watched) if outcome else (None, {})
    measures, warnings = measure(results, setup, setup.maneuver, watched) if setup and setup.maneuver else ([], [])
    energy = energy_balance(results, setup) if setup else EnergyBalance([], None)
    warnings += doubtful_signs(results, setup) if setup else ()
    if (energy.residual or 0) > LARGEST_RESIDUAL:
        warnings.append(f"The energy balance is off by {energy.residual:.2%}. Take a smaller --step or --tolerance.")
    duration = float(results["time"][-1] - results["time"][0])
    measures.append(Measure("energy_residual", "Energy residual", energy.residual, "1"))
    measures.append(
        Measure("realtime_factor", "Real-time factor", duration / wall_time if wall_time else None, "1", ("×", 1))
    )
    return Summary(measures, energy, warnings)
