"""Where studies write: no file is lost, and one that stops early says why."""

from driveline_fmu.io.outputs.folder import Outputs, guarded_outputs

__all__ = ["Outputs", "guarded_outputs"]
