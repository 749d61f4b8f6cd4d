"""Whether what the motors draw comes out of a battery."""

from driveline_fmu.system.system import System
from driveline_fmu.vehicle.roles import Roles, owner, reached


def uncounted_motors(system: System, roles: Roles) -> list[str]:
    """In a vehicle with a battery, the motors from which no signal leads to one."""
    batteries = roles.peers["battery"]
    if not batteries or any(f"{battery}.power" in system.controlled_inputs for battery in batteries):
        return []
    topology = system.uncontrolled().layout.whole
    counted = {
        owner(wire.source, topology)
        for wire in topology.wires
        if any(owner(name, topology) in batteries for name in reached(wire.source, topology))
    }
    return [motor for motor in roles.peers["motor"] if motor not in counted]


def uncounted_warning(motors: list[str], roles: Roles) -> str:
    powers = " + ".join(f"{motor}.electrical_power" for motor in roles.peers["motor"])
    return (
        f"No battery gives the power of {' and '.join(motors)}, so there are no figures of consumption or range. "
        f'Under [signals], set "{roles["battery"]}.power" = "{powers}".'
    )
