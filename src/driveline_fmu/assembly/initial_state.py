"""Start values that agree with each other, so that a rolling car sets off with no jolt."""

from collections.abc import Callable
from dataclasses import replace
from math import hypot, tan
from types import SimpleNamespace

from driveline_fmu.assembly import layout
from driveline_fmu.assembly.driveline import Driveline, Values
from driveline_fmu.assembly.maneuver import Maneuver
from driveline_fmu.components.chassis import tread_speed
from driveline_fmu.components.driver import bite_speed
from driveline_fmu.components.gear_mesh import CYLINDRICAL, GearMesh
from driveline_fmu.physics import tooth_forces
from driveline_fmu.physics.backlash import declared_backlash
from driveline_fmu.physics.ops import clip, sign
from driveline_fmu.physics.stiction import joint_load
from driveline_fmu.physics.tyre import GRAVITY, MagicFormula, combined_forces, load_factor

_MESH_VALUES = [name for name in GearMesh.variables() if f"final_drive.{name}" in layout.settable()]
SETTLING_ROUNDS = 12
MOST_SLIP = 0.1  # near the tyre's peak, beyond which there is no steady state to start in


def initial_state(car: Driveline, maneuver: Maneuver, given: Values) -> dict[str, float]:
    """`given` holds the values that the user has set, which outrank the maneuver's start."""
    gear, speed = _gear_and_speed(car, maneuver, given)
    engine, follows = car.engine, maneuver.first("follows_speed") and car["driver.source"] == 1
    throttle, brake, steering = (maneuver.first(name) for name in ("throttle", "brake", "steering"))
    if effort := maneuver.first("effort"):
        torque = effort * car["chassis.mass"] / abs(car.gearing(max(gear, 1)))
        throttle = engine.load_for(max(speed * car.gearing(gear), engine.idle_speed), torque)
    clutch = None if maneuver.first("works_clutch") else maneuver.first("clutch")
    if car["driver.source"] != 1:  # the host drives
        throttle, brake, steering = (car[f"driver.host.{name}"] for name in ("throttle", "brake", "steering"))
        clutch = car["driver.host.clutch"] if car["driver.source"] == 2 else None

    in_gear = gear != 0 and speed * car.gearing(gear) >= 0.999 * engine.idle_speed and not clutch
    if in_gear:
        if follows:
            throttle = _root(lambda pedal: _Rolling(car, gear, speed, pedal, 0).acceleration, 0, 1)
        state = _Rolling(car, gear, speed, throttle, brake).state()
    else:
        throttle = 0 if follows else throttle
        state = _speeds(car, gear, speed / car["chassis.rear.wheel_radius"])
        revved = bite_speed(throttle, engine.idle_speed, car["driver.launch_speed"])
        state["engine.initial_speed"] = revved if maneuver.start.revved else engine.idle_speed
    # Where an engine speed has set the car's speed, the tyres' slip has since moved it a little.
    if not in_gear or maneuver.start.revs is None or "chassis.initial_speed" in given:
        state["engine.initial_speed"] = given.get("engine.initial_speed", state["engine.initial_speed"])
    if gear == 0:
        state["gearbox.initial_speed"] = state["engine.initial_speed"]
    state["engine.initial_slip"] = state["engine.initial_speed"] - state["gearbox.initial_speed"]
    clutch = float(not in_gear) if clutch is None else clutch

    # Some masters exchange nothing during initialisation, so inputs get their first values too.
    sent = {"throttle": throttle, "brake": brake, "steering": steering, "clutch": clutch, "gear": gear}
    state |= {
        target: sent[source.removeprefix("driver.")]
        for source, target in layout.SIGNALS
        if source.startswith("driver.")
    }
    state |= {f"driver.initial_{name}": sent[name] for name in ("throttle", "clutch", "gear")}
    return state | {"chassis.initial_speed": speed, "driver.initial_speed": speed}


def _gear_and_speed(car: Driveline, maneuver: Maneuver, given: Values) -> tuple[int, float]:
    start, engine = maneuver.start, car.engine
    speed = given.get("chassis.initial_speed", start.speed)
    gear = given.get("gearbox.gear", given.get("driver.initial_gear", start.gear))
    if gear is None and not (maneuver.first("picks_gear") or maneuver.first("keeps_gear")):
        gear = maneuver.first("gear")
    if gear is None:
        gear = max((n for n in car.gears if speed * car.gearing(n) > 0.8 * car["driver.cruise_shift_speed"]), default=1)
    gear = min(int(gear), car.gears[-1])  # "top" comes as a number beyond any gearbox's
    if start.revs is not None and "chassis.initial_speed" not in given:
        engine_speed = given.get("engine.initial_speed", max(start.revs * engine.limit_speed, engine.idle_speed))
        speed = engine_speed / car.gearing(gear)
    return gear, speed


def _speeds(car: Driveline, gear: int, wheel_speed: float) -> dict[str, float]:
    pinion = wheel_speed * car.final_ratio
    return {
        "engine.initial_speed": pinion * car.ratio(gear),
        "gearbox.initial_speed": pinion * car.ratio(gear),
        "gearbox.initial_output_speed": pinion,
        "bearing.initial_speed": pinion,
        "final_drive.initial_speed": pinion,
        "differential.initial_speed": wheel_speed,
    }


class _Rolling:
    """The car in gear with everything speeding up in step: each shaft carries what the parts behind it need."""

    def __init__(self, car: Driveline, gear: int, speed: float, throttle: float, brake: float) -> None:
        self.car, self.gear, self.speed = car, gear, speed
        self.mesh = mesh = SimpleNamespace(**{name: car[f"final_drive.{name}"] for name in _MESH_VALUES})
        self.helix = tooth_forces.driver_helix(car.item("final_drive.kind"), mesh.helix_angle, mesh.lead_angle)
        self.pinion_radius = tooth_forces.pitch_radius(mesh.normal_module, car["final_drive.a.teeth"], self.helix)
        self.acceleration = self.slip = self.front_slip = self.traction = self.mesh_torque = 0.0
        for _ in range(SETTLING_ROUNDS):
            self.torques = self._torques(throttle)
            self._balance(brake)

    def state(self) -> dict[str, float]:
        car = self.car
        state = _speeds(car, self.gear, self._wheel_speed())
        for shaft, torque in zip(layout.SHAFTS, self.torques, strict=True):
            state |= {f"{shaft.driving}.shaft.initial_torque": -torque, f"{shaft.driven}.shaft.initial_torque": torque}
        base_radius = tooth_forces.base_radius(self.pinion_radius, self.mesh.pressure_angle, self.helix)
        mesh = declared_backlash(self.mesh, base_radius)
        mesh = replace(mesh, sharpness=0) if self.mesh.smoothing_time else mesh
        reach = mesh.half_gap + abs(self.mesh_torque) / mesh.stiffness if mesh.stiffness else 0
        state["final_drive.initial_penetration"] = _root(
            lambda x: mesh.elastic_torque(x) - self.mesh_torque, -reach, reach, 50
        )
        return state | {
            "chassis.rear.initial_slip": self.slip,
            "chassis.front.initial_slip": self.front_slip,
            "chassis.initial_traction": self.traction,
        }

    def _wheel_speed(self) -> float:
        return float(tread_speed(self.speed, self.slip) / self.car["chassis.rear.wheel_radius"])

    def _torques(self, throttle: float) -> list[float]:
        car, ratio, engine = self.car, self.car.ratio(self.gear), self.car.engine
        wheel_rate = self.acceleration * self._wheel_speed() / self.speed
        pinion_rate, engine_speed = wheel_rate * car.final_ratio, self._wheel_speed() * car.final_ratio * ratio
        flywheel, (with_engine, with_pinion, with_ring) = (
            car["engine.inertia"] + car["engine.b.inertia"],
            car.inertias(),
        )

        clutch = engine.net_torque(engine_speed, engine.governed(engine_speed, throttle))
        clutch -= flywheel * pinion_rate * ratio
        meshing = clutch - (with_engine - flywheel) * pinion_rate * ratio
        meshing -= car["gearbox.drag_torque"] + car["gearbox.drag_damping"] * engine_speed
        efficiency = car[f"gearbox.efficiency[{self.gear}]" if self.gear > 0 else "gearbox.reverse_efficiency"]
        propeller = meshing * ratio * efficiency ** sign(meshing)
        propeller -= (with_pinion - car["bearing.inertia"] - car["final_drive.a.inertia"]) * pinion_rate
        pinion = propeller - car["bearing.inertia"] * pinion_rate - sign(self.speed) * self._bearing_friction()
        self.mesh_torque = pinion - car["final_drive.a.inertia"] * pinion_rate
        ring = self.mesh_torque * car.final_ratio - car["final_drive.b.inertia"] * wheel_rate
        half_shaft = (ring - (with_ring - car["final_drive.b.inertia"]) * wheel_rate) / 2
        return [clutch, propeller, pinion, ring, half_shaft, half_shaft]

    def _bearing_friction(self) -> float:
        """Taking the final drive for a bevel pair, flat if its axes are parallel: near enough for a start value."""
        car, radius, spiral = self.car, self.pinion_radius, self.helix
        force, _ = tooth_forces.bevel_forces(
            self.mesh_torque,
            (radius, radius * car.final_ratio),
            (spiral, spiral),
            tan(car["final_drive.pressure_angle"]),
            0 if car.item("final_drive.kind") in CYLINDRICAL else self.mesh.shaft_angle,
            1 if car["final_drive.hand"] == 1 else -1,
        )
        arms = (car[f"bearing.{name}"] for name in ("friction_arm", "pin_radius", "bending_arm"))
        load = joint_load(force.axial, hypot(force.tangential, force.radial), 0, *arms)
        static, dynamic = car["bearing.static_friction"], car["bearing.dynamic_friction"]
        friction = dynamic * load + car["bearing.preload_torque"] * (dynamic / static if static else 1)
        return float(min(friction, car["bearing.max_friction_torque"]))

    def _balance(self, brake: float) -> None:
        """Correct the acceleration and the tyres' slip for the torques just found."""
        car, way = self.car, sign(self.speed)

        def chassis(name: str) -> float:
            return car[f"chassis.{name}"]

        weight = chassis("mass") * GRAVITY / hypot(1, chassis("road.grade"))
        rear_load = weight * chassis("rear_weight") + self.traction * chassis("centre_height") / chassis("wheelbase")
        rear_load = clip(rear_load, 1e-3 * weight, weight)

        def held_back(axle: str, load: float) -> float:
            braking = 2 * brake * chassis(f"{axle}.brake_torque") / chassis(f"{axle}.wheel_radius")
            return float(
                way * (chassis("rolling_resistance") * load + braking) + car.wheel_mass(axle) * self.acceleration
            )

        driving = 2 * self.torques[-1] / chassis("rear.wheel_radius") - held_back("rear", rear_load)
        self.traction = driving - held_back("front", weight - rear_load)
        drag = chassis("air_density") * chassis("drag_coefficient") * chassis("frontal_area") * self.speed**2 / 2
        surplus = self.traction - way * drag - weight * chassis("road.grade") - chassis("mass") * self.acceleration
        self.acceleration += surplus / car.effective_mass(self.gear)

        tyre = MagicFormula(*(chassis(f"tyre.longitudinal.{n}") for n in ("shape", "peak", "curvature", "stiffness")))
        front_stiffness = max(weight - rear_load, 1e-3 * weight) * tyre.stiffness
        self.front_slip = clip((self.traction - driving) / front_stiffness, -MOST_SLIP, MOST_SLIP)
        static_load = chassis("mass") * GRAVITY * chassis("rear_weight")
        grip = chassis("rear.grip") * load_factor(rear_load, static_load, chassis("tyre.load_sensitivity"))
        grip *= (chassis("road.left_friction") + chassis("road.right_friction")) / 2
        carried = rear_load * combined_forces(tyre, tyre, (self.slip, 0.0), grip)[0]
        self.slip = clip(self.slip + (driving - carried) / (rear_load * tyre.stiffness), -MOST_SLIP, MOST_SLIP)


def _root(rising: Callable[[float], float], low: float, high: float, halvings: int = 14) -> float:
    """By bisection, which needs no library to load and ends at a bound if there is no root."""
    for _ in range(halvings):
        middle = (low + high) / 2
        low, high = (low, middle) if rising(middle) > 0 else (middle, high)
    return (low + high) / 2
