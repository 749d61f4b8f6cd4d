"""Driveline mechanisms as FMUs, and a whole car made of them."""

import importlib
from typing import TYPE_CHECKING, Any

from driveline_fmu.errors import DrivelineError, InputError, SimulationError
from driveline_fmu.version import __version__

if TYPE_CHECKING:
    from driveline_fmu.fmi.check import CheckReport, Finding, check
    from driveline_fmu.fmi.master.master import simulate
    from driveline_fmu.fmi.master.ssp_reader import open_system
    from driveline_fmu.io.results import Results
    from driveline_fmu.physics.inertia import effective_inertia
    from driveline_fmu.physics.locking import locking_table, setups_for_locking
    from driveline_fmu.runtime.controller import Controller
    from driveline_fmu.runtime.run import Run
    from driveline_fmu.runtime.simulation import Simulation
    from driveline_fmu.studies.build import build, copy_model, list_models
    from driveline_fmu.studies.compare import Comparison, compare
    from driveline_fmu.studies.exporting import export_fmu
    from driveline_fmu.studies.fit import Estimate, Fit, fit
    from driveline_fmu.studies.loads.study import Loads, loads
    from driveline_fmu.studies.orders import Orders, orders
    from driveline_fmu.studies.run import run
    from driveline_fmu.studies.sweep.study import Sweep, sweep
    from driveline_fmu.studies.vibration import LinearModel, Mode, Modes, Response, linearise, modes, response
    from driveline_fmu.system.builder import SystemBuilder

# Loaded on first use, so that the command starts quickly and a worker loads only what it needs.
_HOMES = {
    "system.builder": ("SystemBuilder",),
    "physics.inertia": ("effective_inertia",),
    "physics.locking": ("locking_table", "setups_for_locking"),
    "studies.build": ("build", "copy_model", "list_models"),
    "fmi.check": ("CheckReport", "Finding", "check"),
    "studies.compare": ("Comparison", "compare"),
    "runtime.controller": ("Controller",),
    "runtime.run": ("Run",),
    "runtime.simulation": ("Simulation",),
    "studies.exporting": ("export_fmu",),
    "studies.fit": ("Estimate", "Fit", "fit"),
    "io.results": ("Results",),
    "studies.loads.study": ("Loads", "loads"),
    "studies.orders": ("Orders", "orders"),
    "studies.run": ("run",),
    "studies.sweep.study": ("Sweep", "sweep"),
    "studies.vibration": ("LinearModel", "Mode", "Modes", "Response", "linearise", "modes", "response"),
    "fmi.master.master": ("simulate",),
    "fmi.master.ssp_reader": ("open_system",),
}
__all__ = [
    "CheckReport",
    "Comparison",
    "Controller",
    "DrivelineError",
    "Estimate",
    "Finding",
    "Fit",
    "InputError",
    "LinearModel",
    "Loads",
    "Mode",
    "Modes",
    "Orders",
    "Response",
    "Results",
    "Run",
    "Simulation",
    "SimulationError",
    "Sweep",
    "SystemBuilder",
    "__version__",
    "build",
    "check",
    "compare",
    "copy_model",
    "effective_inertia",
    "export_fmu",
    "fit",
    "linearise",
    "list_models",
    "loads",
    "locking_table",
    "modes",
    "open_system",
    "orders",
    "response",
    "run",
    "setups_for_locking",
    "simulate",
    "sweep",
]


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module '{__name__}' has no attribute '{name}'")


def __dir__() -> list[str]:
    return __all__
