"""Which part of a vehicle does what, from the parts' types and how they are joined."""

from collections.abc import Iterable, Mapping, Sequence

from driveline_fmu.compiler.topology import GROUND, Topology
from driveline_fmu.components import (
    Chassis,
    Differential,
    Driver,
    Engine,
    Gearbox,
    GearMesh,
    Motor,
    MotorController,
    ShiftController,
    TorqueConverter,
)
from driveline_fmu.errors import InputError
from driveline_fmu.modelling.component import Component

# Of several parts of a type, the one nearest to the wheels has the role.
_TYPES: dict[str, type[Component] | tuple[type[Component], ...]] = {
    "chassis": Chassis,
    "driver": Driver,
    "engine": Engine,
    "motor": Motor,
    "motor_controller": MotorController,
    "converter": TorqueConverter,
    "gearbox": (Gearbox, ShiftController),
    "final_drive": GearMesh,
    "differential": Differential,
}
WHEELS = {"front_left": "front_left", "front_right": "front_right", "left": "rear_left", "right": "rear_right"}


class Roles(dict[str, str]):
    """The part in each role that the vehicle has.

    Its `power_source` is the engine, or else the motor. A `centre_differential` lies between the two axles, and a
    `differential` is any other.
    """

    driven: tuple[str, ...] = ()  # the chassis's flanges that anything is joined to, as keys of `WHEELS`
    peers: Mapping[str, Sequence[str]] = {}  # all the parts that could have each role

    def drives(self, axle: str) -> bool:
        return any(WHEELS[flange].startswith(axle) for flange in self.driven)

    def lacks(self, variable: str) -> str:
        """The role that `variable` begins with, if no part has it."""
        role = variable.partition(".")[0]
        return role if role in (*_TYPES, "power_source", "centre_differential") and role not in self else ""

    def name(self, variable: str) -> str:
        """With the role that `variable` begins with replaced by its part. Any other name stays."""
        role, dot, rest = variable.partition(".")
        return self.get(role, role) + dot + rest

    def names(self, variable: str) -> dict[str, str]:
        """As `name`, for each of the role's peers."""
        role, dot, rest = variable.partition(".")
        return {part: part + dot + rest for part in self.peers.get(role, [role])}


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
    order = dict.fromkeys([*_outward(chassis, topology.joins), *parts])
    peers = {role: [name for name in order if issubclass(parts[name], kind)] for role, kind in _TYPES.items()}
    peers["power_source"] = peers["engine"] or peers["motor"]
    peers["centre_differential"] = [name for name in peers["differential"] if _parts_the_axles(name, chassis, topology)]
    peers["differential"] = [name for name in peers["differential"] if name not in peers["centre_differential"]]
    roles = Roles({role: names[0] for role, names in peers.items() if names})
    roles.peers = peers
    roles.driven = tuple(flange for flange in WHEELS if any(f"{chassis}.{flange}" in join for join in topology.joins))
    return roles


def _side_of(wheel: str, topology: Topology, without: str = "") -> list[str]:
    """The parts that a `wheel` is joined to, other than through the road or through the part `without`."""
    chassis = wheel.rpartition(".")[0]

    def is_open(flange: str) -> bool:
        return flange == wheel or flange.rpartition(".")[0] not in (chassis, without)

    return _outward(chassis, [join for join in topology.joins if all(map(is_open, join))])[1:]


def _parts_the_axles(differential: str, chassis: str, topology: Topology) -> bool:
    """Whether its left leads to one axle and its right to the other."""
    ends = [{f"{differential}.{side}" for side in ("left", "right")}] * 2
    for number, wheel in enumerate(("front_left", "left")):
        side = _side_of(f"{chassis}.{wheel}", topology, without=differential)
        beside = [join for join in topology.joins if any(flange.rpartition(".")[0] in side for flange in join)]
        ends[number] = ends[number] & {flange for join in beside for flange in join}
    return len(ends[0]) == len(ends[1]) == 1 and ends[0] != ends[1]


def _outward(first: str, joins: Iterable[tuple[str, str]]) -> list[str]:
    """The parts that are joined to `first`, the nearest first."""
    pairs = [[flange.rpartition(".")[0] for flange in join] for join in joins if GROUND not in join]
    order = [first]
    for part in order:
        order += [
            name for name in dict.fromkeys(n for pair in pairs if part in pair for n in pair) if name not in order
        ]
    return order
