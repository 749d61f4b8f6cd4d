"""One file per FMU: its variables, and its equations composed from the laws."""

from driveline_fmu.components.adapters import GearAdapter, ShaftAdapter
from driveline_fmu.components.chassis import Chassis
from driveline_fmu.components.clutch import Clutch
from driveline_fmu.components.differential import Differential
from driveline_fmu.components.driver import Driver
from driveline_fmu.components.engine import Engine
from driveline_fmu.components.freewheel import Freewheel
from driveline_fmu.components.gear import Gear
from driveline_fmu.components.gear_mesh import GearMesh
from driveline_fmu.components.gearbox import Gearbox
from driveline_fmu.components.inertia import Inertia
from driveline_fmu.components.motor import Motor
from driveline_fmu.components.motor_controller import MotorController
from driveline_fmu.components.planetary import Planetary
from driveline_fmu.components.rack_and_pinion import RackAndPinion
from driveline_fmu.components.revolute_joint import RevoluteJoint
from driveline_fmu.components.shift_controller import ShiftController
from driveline_fmu.components.torque_converter import TorqueConverter
from driveline_fmu.components.torsion_damper import TorsionDamper
from driveline_fmu.modelling.component import Component

__all__ = [
    "COMPONENTS",
    "Chassis",
    "Clutch",
    "Differential",
    "Driver",
    "Engine",
    "Freewheel",
    "Gear",
    "GearMesh",
    "Gearbox",
    "Inertia",
    "Motor",
    "MotorController",
    "Planetary",
    "RevoluteJoint",
    "ShiftController",
    "TorqueConverter",
    "TorsionDamper",
]

COMPONENTS: dict[str, type[Component]] = {
    component.__name__: component
    for component in (
        *(Gearbox, GearMesh, RackAndPinion, RevoluteJoint, Differential, Engine, Chassis, Driver),
        *(Inertia, Gear, Clutch, Freewheel, Planetary, TorsionDamper, Motor, TorqueConverter),
        *(MotorController, ShiftController, ShaftAdapter, GearAdapter),
    )
}
