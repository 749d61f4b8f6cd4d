"""Which part of a vehicle does what, from the roles that the parts declare and how they are joined and wired."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

from driveline_fmu.compiler.topology import GROUND, Topology
from driveline_fmu.compiler.trace import flanges_of, place_of
from driveline_fmu.errors import InputError, suggest
from driveline_fmu.modelling.component import Component

# The roles that a part can declare, each with the variables that the vehicle cannot do without.
DECLARED: dict[str, tuple[str, ...]] = {
    "chassis": ("road.grade", "initial_traction"),
    "driver": ("initial_trim",),
    "engine": ("speed", "torque", "throttle", "idle_speed", "limit_speed"),
    "motor": ("speed", "max_torque", "max_power", "max_speed"),
    "battery": ("charge",),
    "clutch": (),
    "converter": ("a.speed", "b.speed"),
    "gearbox": ("gear", "gears", "engaged_gear"),
    "shift_controller": ("gear", "gears", "engaged_gear", "initial_gear"),
    "motor_controller": ("throttle", "brake", "coast_torque", "full_brake_torque"),
    "final_drive": (),
    "differential": (),
    "formula": (),  # of a signal
}
WHEELS = {"front_left": "front_left", "front_right": "front_right", "left": "rear_left", "right": "rear_right"}


class Roles(dict[str, str]):
    """The part in each role that the vehicle has. Of several, it is the one nearest to the wheels, but:

    The `gearbox` is the part that takes the driver's gear, which may be a shift controller, and the `clutch` is the
    one that the pedal works. The `power_source` is what the driver's foot goes by: the engine, or the motor where a
    controller runs the engine. A `centre_differential` lies between the two axles, and a `differential` is any other.
    """

    driven: tuple[str, ...] = ()  # the chassis's flanges that power can reach, as keys of `WHEELS`
    peers: Mapping[str, Sequence[str]] = {}  # all the parts that could have each role
    drivetrain: Literal["manual", "automatic", "electric"] = "manual"  # as the Driver's

    def drives(self, axle: str) -> bool:
        return any(WHEELS[flange].startswith(axle) for flange in self.driven)

    def lacks(self, variable: str) -> str:
        """The role that `variable` begins with, if no part has it."""
        role = variable.partition(".")[0]
        return role if role in (*DECLARED, "power_source", "centre_differential") and role not in self else ""

    def name(self, variable: str) -> str:
        """With the role that `variable` begins with replaced by its part. Any other name stays."""
        role, dot, rest = variable.partition(".")
        return self.get(role, role) + dot + rest

    def names(self, variable: str) -> dict[str, str]:
        """As `name`, for each of the role's peers."""
        role, dot, rest = variable.partition(".")
        return {part: part + dot + rest for part in self.peers.get(role, [role])}


def is_vehicle(parts: Mapping[str, type[Component]]) -> bool:
    return {"chassis", "driver"} <= {part.role for part in parts.values()}


def roles_in(topology: Topology) -> Roles:
    """Empty for a system that is no vehicle."""
    parts = topology.parts
    if not is_vehicle(parts):
        return Roles()
    _check_declarations(topology)
    chassis, driver = (next(name for name, part in parts.items() if part.role == r) for r in ("chassis", "driver"))
    order = dict.fromkeys([*_outward(chassis, topology.joins), *parts])
    peers = {role: [name for name in order if parts[name].role == role] for role in DECLARED}
    peers["centre_differential"] = [name for name in peers["differential"] if _parts_the_axles(name, chassis, topology)]
    peers["differential"] = [name for name in peers["differential"] if name not in peers["centre_differential"]]
    peers["gearbox"] = peers["shift_controller"] or _shifted_by_hand(peers["gearbox"], driver, topology)
    pedal = {owner(name, topology) for name in reached(f"{driver}.clutch", topology)}
    peers["clutch"] = [name for name in order if name in pedal and flanges_of(parts[name])]

    drivetrain = _drivetrain(peers, topology)
    throttled = f"{driver}.throttle" in (
        w.source for w in topology.wires if owner(w.target, topology) in peers["engine"]
    )
    # A parallel hybrid's engine comes and goes by itself, so its driver goes by the motor.
    is_managed = any("disconnect" in parts[name].variables() for name in peers["motor_controller"])
    by_hand = drivetrain == "manual" and not is_managed
    by_engine = by_hand or throttled or (peers["converter"] and not peers["motor_controller"])
    motors = _geared_first(peers["motor"], chassis, topology)
    peers["power_source"] = (peers["engine"] if by_engine else motors) or peers["engine"] or motors
    roles = Roles({role: names[0] for role, names in peers.items() if names})
    by_motor = roles.get("power_source") in peers["motor"] and not peers["shift_controller"]
    roles.peers, roles.drivetrain = peers, "electric" if by_motor else drivetrain
    sources = {*peers["engine"], *peers["motor"]} or set(parts)
    roles.driven = tuple(flange for flange in WHEELS if sources.intersection(side_of(f"{chassis}.{flange}", topology)))
    return roles


def owner(variable: str, topology: Topology) -> str:
    """A part's name may hold dots."""
    return max((part for part in topology.parts if variable.startswith(f"{part}.")), key=len, default="")


def reached(output: str, topology: Topology) -> list[str]:
    """The inputs that `output` drives, at once or through controllers and formulas."""
    found = [wire.target for wire in topology.wires if wire.source == output]
    for name in found:
        part = owner(name, topology)
        if not flanges_of(topology.parts[part]) and topology.parts[part].role not in ("driver", "battery"):
            found += [w.target for w in topology.wires if owner(w.source, topology) == part and w.target not in found]
    return found


def side_of(flange: str, topology: Topology, without: str = "") -> list[str]:
    """The parts that `flange` leads to, other than through its own part, a housing or the part `without`."""
    part = flange.rpartition(".")[0]

    def is_open(other: str) -> bool:
        return other == flange or (other.rpartition(".")[0] not in (part, without) and not other.endswith(".housing"))

    return _outward(part, [join for join in topology.joins if all(map(is_open, join))])[1:]


def _check_declarations(topology: Topology) -> None:
    for role in ("chassis", "driver"):
        if len(found := [name for name, part in topology.parts.items() if part.role == role]) > 1:
            raise InputError(f"A vehicle has one {role.title()}, but {topology.name} has {' and '.join(found)}.")
    for name, part in topology.parts.items():
        if part.role and part.role not in DECLARED:
            hint = suggest(str(part.role), DECLARED)
            raise InputError(f"{place_of(part)}: role = {part.role!r} is no role in a vehicle. {hint}")
        if lacking := [needed for needed in DECLARED.get(part.role, ()) if needed not in part.variables()]:
            remedy = f"Derive it from {part.role.title()}" if part.role in ("chassis", "driver") else "Declare them"
            raise InputError(f"{place_of(part)}: as the {part.role}, {name} needs {', '.join(lacking)}. {remedy}.")


def _shifted_by_hand(gearboxes: list[str], driver: str, topology: Topology) -> list[str]:
    """Those that take the driver's gear, or else those whose gear nothing drives."""
    driven, by_driver = {wire.target for wire in topology.wires}, reached(f"{driver}.gear", topology)
    return [box for box in gearboxes if f"{box}.gear" in by_driver] or [
        box for box in gearboxes if f"{box}.gear" not in driven
    ]


def _drivetrain(peers: Mapping[str, Sequence[str]], topology: Topology) -> Literal["manual", "automatic"]:
    """A manual is a car that needs the driver's foot on a clutch pedal to move off."""
    if peers["shift_controller"]:
        return "automatic"
    if peers["clutch"] or not peers["engine"]:
        return "manual"
    worked = {
        owner(wire.target, topology) for wire in topology.wires if wire.target.endswith((".clutch", ".engagement"))
    }
    wired = {owner(wire.target, topology) for wire in topology.wires}
    by_itself = any(part.role == "clutch" and "engagement" not in part.variables() for part in topology.parts.values())
    launches = peers["motor"] or peers["converter"] or worked or by_itself
    return "automatic" if launches and wired.isdisjoint(peers["gearbox"]) else "manual"


def _geared_first(motors: Sequence[str], chassis: str, topology: Topology) -> list[str]:
    """The driver changes gear by a motor that drives through the gearbox."""
    boxes = {name for name, part in topology.parts.items() if part.role == "gearbox"}
    others = [join for join in topology.joins if boxes.isdisjoint(flange.rpartition(".")[0] for flange in join)]
    geared = set(_outward(chassis, topology.joins)) - set(_outward(chassis, others))
    return sorted(motors, key=lambda motor: motor not in geared)


def _parts_the_axles(differential: str, chassis: str, topology: Topology) -> bool:
    """Whether its left leads to one axle and its right to the other."""
    ends = [{f"{differential}.{side}" for side in ("left", "right")}] * 2
    for number, wheel in enumerate(("front_left", "left")):
        side = side_of(f"{chassis}.{wheel}", topology, without=differential)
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
