"""Small vibration about one state of a system: its linear model, modes, critical speeds and responses."""

from driveline_fmu.studies.vibration.eigen import Mode
from driveline_fmu.studies.vibration.forced import Vibration
from driveline_fmu.studies.vibration.linear_model import LinearModel
from driveline_fmu.studies.vibration.modes import Modes, modes
from driveline_fmu.studies.vibration.orders import CriticalSpeed
from driveline_fmu.studies.vibration.response import Response, linearise, response
from driveline_fmu.studies.vibration.verdict import Check, Verdict

__all__ = [
    "Check",
    "CriticalSpeed",
    "LinearModel",
    "Mode",
    "Modes",
    "Response",
    "Verdict",
    "Vibration",
    "linearise",
    "modes",
    "response",
]
