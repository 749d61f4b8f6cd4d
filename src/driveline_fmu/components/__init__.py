"""One file per FMU: its variables, and its equations composed from the laws."""

from driveline_fmu.components.adapters import GearAdapter, ShaftAdapter
from driveline_fmu.components.chassis import Chassis
from driveline_fmu.components.differential import Differential
from driveline_fmu.components.driver import Driver
from driveline_fmu.components.engine import Engine
from driveline_fmu.components.gear_mesh import GearMesh
from driveline_fmu.components.gearbox import Gearbox
from driveline_fmu.components.rack_and_pinion import RackAndPinion
from driveline_fmu.components.revolute_joint import RevoluteJoint
from driveline_fmu.modelling.component import Component

__all__ = ["COMPONENTS", "Chassis", "Differential", "Driver", "Engine", "GearMesh", "Gearbox", "RevoluteJoint"]

COMPONENTS: dict[str, type[Component]] = {
    component.__name__: component
    for component in (Gearbox, GearMesh, RackAndPinion, RevoluteJoint, Differential, Engine, Chassis, Driver)
} | {adapter.__name__: adapter for adapter in (ShaftAdapter, GearAdapter)}
