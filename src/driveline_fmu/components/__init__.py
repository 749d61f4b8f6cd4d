"""One file per FMU: its variables, and its equations composed from the laws."""

from driveline_fmu.components.control.dual_clutch_controller import DualClutchController
from driveline_fmu.components.control.motor_controller import MotorController
from driveline_fmu.components.control.parallel_hybrid_controller import ParallelHybridController
from driveline_fmu.components.control.power_split_controller import PowerSplitController
from driveline_fmu.components.control.shift_controller import ShiftController
from driveline_fmu.components.control.variator_controller import VariatorController
from driveline_fmu.components.electric.battery import Battery
from driveline_fmu.components.electric.motor import Motor
from driveline_fmu.components.rotating.adapters import GearAdapter, ShaftAdapter
from driveline_fmu.components.rotating.cardan_joint import CardanJoint
from driveline_fmu.components.rotating.clutch import Clutch
from driveline_fmu.components.rotating.cylinder import Cylinder
from driveline_fmu.components.rotating.differential import Differential
from driveline_fmu.components.rotating.engine import Engine
from driveline_fmu.components.rotating.freewheel import Freewheel
from driveline_fmu.components.rotating.gear import Gear
from driveline_fmu.components.rotating.gear_mesh import GearMesh
from driveline_fmu.components.rotating.gearbox import Gearbox
from driveline_fmu.components.rotating.inertia import Inertia
from driveline_fmu.components.rotating.planetary import Planetary
from driveline_fmu.components.rotating.propeller import Propeller
from driveline_fmu.components.rotating.revolute_joint import RevoluteJoint
from driveline_fmu.components.rotating.torque_converter import TorqueConverter
from driveline_fmu.components.rotating.torsion_damper import TorsionDamper
from driveline_fmu.components.rotating.variator import Variator
from driveline_fmu.components.thermal.thermal_mass import ThermalMass
from driveline_fmu.components.translating.mass import Mass
from driveline_fmu.components.translating.rack_and_pinion import RackAndPinion
from driveline_fmu.components.translating.wheel import Wheel
from driveline_fmu.components.vehicle.chassis import Chassis
from driveline_fmu.components.vehicle.driver import Driver
from driveline_fmu.modelling.component import Component

__all__ = [
    "COMPONENTS",
    "Battery",
    "CardanJoint",
    "Chassis",
    "Clutch",
    "Cylinder",
    "Differential",
    "Driver",
    "DualClutchController",
    "Engine",
    "Freewheel",
    "Gear",
    "GearMesh",
    "Gearbox",
    "Inertia",
    "Mass",
    "Motor",
    "MotorController",
    "ParallelHybridController",
    "Planetary",
    "PowerSplitController",
    "Propeller",
    "RevoluteJoint",
    "ShiftController",
    "ThermalMass",
    "TorqueConverter",
    "TorsionDamper",
    "Variator",
    "VariatorController",
    "Wheel",
]

COMPONENTS: dict[str, type[Component]] = {
    component.__name__: component
    for component in (
        *(Gearbox, GearMesh, RackAndPinion, RevoluteJoint, Differential, Engine, Chassis, Driver),
        *(Inertia, Gear, Clutch, Freewheel, Planetary, TorsionDamper, Motor, TorqueConverter),
        *(CardanJoint, Variator, Propeller, Cylinder, ThermalMass, Battery, Mass, Wheel),
        *(MotorController, ShiftController, ShaftAdapter, GearAdapter),
        *(DualClutchController, VariatorController, PowerSplitController, ParallelHybridController),
    )
}
