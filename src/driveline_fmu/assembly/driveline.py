"""What follows from the car's values when it is taken as one rigid train."""

from collections.abc import Mapping
from dataclasses import dataclass

from driveline_fmu.assembly import layout
from driveline_fmu.physics.engine import EngineMap
from driveline_fmu.physics.inertia import side_inertias

Values = Mapping[str, float]  # by COMPONENT.VARIABLE, with nothing left out


@dataclass(frozen=True)
class Driveline:
    """The car as one rigid train."""

    values: Values

    def __getitem__(self, name: str) -> float:
        return self.values[name]

    def item(self, name: str) -> str:
        """The name of an enumeration's value."""
        return layout.settable()[name].items[int(self[name]) - 1]

    @property
    def gears(self) -> range:
        return range(1, int(self["gearbox.gears"]) + 1)

    @property
    def final_ratio(self) -> float:
        return self["final_drive.b.teeth"] / self["final_drive.a.teeth"]

    @property
    def engine(self) -> EngineMap:
        points = range(1, int(self["engine.points"]) + 1)
        speeds, torques = ([self[f"engine.curve[{n}].{key}"] for n in points] for key in ("speed", "torque"))
        rest = (self[f"engine.{key}"] for key in ("braking_torque", "braking_slope", "idle_speed", "limit_speed"))
        return EngineMap(speeds, torques, *rest)

    def ratio(self, gear: int) -> float:
        return self[f"gearbox.ratio[{gear}]"] if gear > 0 else -abs(self["gearbox.reverse_ratio"]) if gear else 1.0

    def gearing(self, gear: int) -> float:
        """Engine speed over road speed."""
        return self.ratio(gear) * self.final_ratio / self["chassis.rear.wheel_radius"]

    @property
    def gearbox_sides(self) -> tuple[float, float]:
        rods = [self[f"gearbox.rod[{n}].inertia"] for n in (1, 2, 3, 4)]
        return side_inertias(rods, self["gearbox.primary_ratio"], self["gearbox.drop_ratio"])

    def inertias(self) -> list[float]:
        """Of what turns with the engine, with the propeller shaft, and with the ring gear (the wheels aside)."""
        input_side, output_side = self.gearbox_sides
        return [
            self["engine.inertia"] + self["engine.b.inertia"] + input_side,
            output_side + self["bearing.inertia"] + self["final_drive.a.inertia"],
            self["final_drive.b.inertia"]
            + sum(self[f"differential.{s}.inertia"] for s in ("carrier", "left", "right")),
        ]

    def wheel_mass(self, axle: str) -> float:
        return 2 * self[f"chassis.{axle}.wheel_inertia"] / self[f"chassis.{axle}.wheel_radius"] ** 2

    def effective_mass(self, gear: int) -> float:
        """The mass that the engine has to speed up in `gear`, with all that turns."""
        per_speed = self.gearing(gear), self.gearing(0), 1 / self["chassis.rear.wheel_radius"]
        turning = sum(inertia * rate**2 for inertia, rate in zip(self.inertias(), per_speed, strict=True))
        return self["chassis.mass"] + self.wheel_mass("front") + self.wheel_mass("rear") + turning


def driver_knowledge(car: Driveline) -> dict[str, float]:
    """What the driver knows of this car."""
    engine = car.engine
    known = {
        "gears": len(car.gears),
        "wheel_radius": car["chassis.rear.wheel_radius"],
        "idle_speed": engine.idle_speed,
        "launch_speed": 0.55 * engine.limit_speed,
        "shift_speed": 0.97 * engine.limit_speed,
        "cruise_shift_speed": engine.idle_speed + 0.3 * (engine.limit_speed - engine.idle_speed),
        "mass": car["chassis.mass"],
        "engine.idle_torque": max(engine.full_load(engine.idle_speed), 1e-3),
        "engine.peak_torque": max(*engine.torques, 1e-3),
        "engine.peak_speed": max(engine.speeds, key=engine.full_load),
        "engine.braking_torque": engine.braking_torque,
        "engine.braking_slope": engine.braking_slope,
    }
    braking = sum(2 * car[f"chassis.{a}.brake_torque"] / car[f"chassis.{a}.wheel_radius"] for a in ("front", "rear"))
    known["full_braking"] = max(braking / car["chassis.mass"], 1e-3)
    known |= {f"gearing[{gear}]": abs(car.gearing(gear)) for gear in car.gears}
    return {f"driver.{name}": value for name, value in known.items()}
