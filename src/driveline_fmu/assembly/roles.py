"""Which part of a vehicle does what, from the parts' types and how they are joined."""

from collections.abc import Iterable, Mapping

from driveline_fmu.compiler.topology import GROUND, Topology
from driveline_fmu.components import Chassis, Differential, Driver, Engine, Gearbox, GearMesh
from driveline_fmu.errors import InputError
from driveline_fmu.modelling.component import Component

# Of several parts of a type, the one nearest to the wheels has the role.
_TYPES: dict[str, type[Component]] = {
    "chassis": Chassis,
    "driver": Driver,
    "engine": Engine,
    "gearbox": Gearbox,
    "final_drive": GearMesh,
    "differential": Differential,
}


class Roles(dict[str, str]):
    """The part in each role that the vehicle has."""

    def name(self, variable: str) -> str:
        """With the role that `variable` begins with replaced by its part. Any other name stays."""
        role, dot, rest = variable.partition(".")
        return self.get(role, role) + dot + rest


def is_vehicle(parts: Mapping[str, type[Component]]) -> bool:
    return all(any(issubclass(part, kind) for part in parts.values()) for kind in (Chassis, Driver))


def roles_in(topology: Topology) -> Roles:
    """Empty for a system that is no vehicle."""
    parts = topology.parts
    if not is_vehicle(parts):
        return Roles()
    for kind in (Chassis, Driver):
        if len(found := [name for name, part in parts.items() if issubclass(part, kind)]) > 1:
            raise InputError(f"A vehicle has one {kind.__name__}, but {topology.name} has {' and '.join(found)}.")
    chassis = next(name for name, part in parts.items() if issubclass(part, Chassis))
    order = [*_outward(chassis, topology.joins), *parts]
    nearest = {
        role: next((name for name in order if issubclass(parts[name], kind)), "") for role, kind in _TYPES.items()
    }
    return Roles({role: name for role, name in nearest.items() if name})


def _outward(first: str, joins: Iterable[tuple[str, str]]) -> list[str]:
    """The parts that are joined to `first`, the nearest first."""
    pairs = [[flange.rpartition(".")[0] for flange in join] for join in joins if GROUND not in join]
    order = [first]
    for part in order:
        order += [
            name for name in dict.fromkeys(n for pair in pairs if part in pair for n in pair) if name not in order
        ]
    return order
