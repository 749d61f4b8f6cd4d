"""What a system is put through. A rig is left to itself; a vehicle's duty is its maneuver."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import ClassVar

from driveline_fmu.compiler.flat_model import FlatModel
from driveline_fmu.compiler.start import StartRules
from driveline_fmu.compiler.topology import Table
from driveline_fmu.system.layout import Layout
from driveline_fmu.system.locking_gears import loop_facts
from driveline_fmu.system.settings import Settings
from driveline_fmu.system.system import System

Trial = Callable[[Settings], Mapping[str, float]]  # every slot at the first instant, with these further values


@dataclass(frozen=True)
class Duty:
    model_name: ClassVar[str] = "System"  # of the whole in one FMU
    has_usual_sizes: ClassVar[bool] = False  # so that a value of another size has probably lost its unit

    @property
    def name(self) -> str:
        return ""

    @property
    def description(self) -> str:
        return ""

    @property
    def table(self) -> Table | None:
        """The time table that one of the parts plays."""
        return None

    @property
    def times(self) -> Mapping[str, float]:
        """Those of `step`, `stop_time`, `interval` and `sample` that suit it."""
        return {}

    @property
    def record(self) -> tuple[str, ...]:
        """Patterns for the signals that are worth recording, if not all are."""
        return ()

    @property
    def start_inputs(self) -> Collection[str]:
        """Inputs that a signal drives, and whose value still says how the system starts."""
        return ()

    @property
    def rule_settings(self) -> dict[str, float]:
        """What `start_rules` read beside the parts' variables."""
        return {}

    @staticmethod
    def start_rules(model: FlatModel) -> StartRules:
        return StartRules(facts=loop_facts(model))

    def settings(self, layout: Layout) -> Settings:
        """What it sets in the system."""
        return Settings()

    def check(self, layout: Layout, given: Settings) -> None:
        """Refuse values that do not suit it."""

    def choices(
        self, system: System, given: Settings, overrides: Settings, facts: Mapping[str, float], trial: Trial
    ) -> Settings:
        """What it adds to the `given` values once the `facts` of the start rules are known, with any warnings."""
        return Settings()
