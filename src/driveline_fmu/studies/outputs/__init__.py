"""Where studies write: no file is lost, and one that stops early says why."""

from driveline_fmu.studies.outputs.folder import Outputs, guarded_outputs
from driveline_fmu.studies.outputs.room import require_room

__all__ = ["Outputs", "guarded_outputs", "require_room"]
