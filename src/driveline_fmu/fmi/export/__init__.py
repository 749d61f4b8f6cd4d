"""From a component to an FMU, in either form."""

from driveline_fmu.fmi.export.python_fmu import build_fmu

__all__ = ["build_fmu"]
