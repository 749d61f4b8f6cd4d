"""Ways to build a bundled car anew that should change little of what it does."""

import json
import random
import re
import tomllib
from pathlib import Path

from driveline_fmu.system.model_files import bundled

OWN = (Path(__file__).parent / "car_parts.py").as_posix()
LIGHT = {"a": {"inertia": 1e-4}, "b": {"inertia": 1e-4}}


class Car:
    def __init__(self, name, seed=0):
        self.data, self.random = tomllib.loads(bundled("vehicles")[name].read_text("utf-8")), random.Random(seed)
        self.rigid, self.signals = self.data.setdefault("rigid", []), self.data["signals"]

    def of_type(self, *kinds):
        return [name for name, table in self.data.items() if isinstance(table, dict) and table.get("type") in kinds]

    def add(self, **table):
        name = f"added_{len(self.data)}"
        self.data[name] = table
        return name

    def shaft_ends(self, flange=None):
        """The two ends of a shaft: the one at `flange`, or else any."""
        shafts = [self.data[name]["between"] for name in self.of_type("Shaft")]
        pairs = [pair for ends in shafts for pair in (ends if isinstance(ends[0], list) else [ends])]
        return self.random.choice([p for p in pairs if (flange in p if flange else "ground" not in p)])

    def insert(self, *tables, after=None, sides="ab"):
        """Parts in a row, between a shaft and the flange at its first end."""
        ends = self.shaft_ends(after)
        for table in tables:
            name = self.add(**table)
            self.rigid.append([ends[0], f"{name}.{sides[0]}"])
            ends[0] = f"{name}.{sides[1]}"
        return name

    def write(self, path):
        path.write_text("".join(f"{json.dumps(key)} = {inline(value)}\n" for key, value in self.data.items()))
        return path


def inline(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(key)} = {inline(each)}" for key, each in value.items()) + "}"
    return "[" + ", ".join(map(inline, value)) + "]" if isinstance(value, list) else json.dumps(value)


def shaft_for_join(car):
    join = next((j for j in car.rigid if j[0].endswith("final_drive.b")), None)
    if join:
        car.rigid.remove(join)
    else:
        join = car.shaft_ends()[:1]
        join.append(f"{car.insert({'type': 'Gear', **LIGHT}, after=join[0])}.a")
        car.rigid.pop()
    car.add(type="Shaft", between=join, stiffness=3e6, damping=10)


def gear_of_one(car):
    car.insert({"type": "Gear", **LIGHT})


def gears_that_cancel(car):
    ratio = car.random.choice([-1, 2, -0.5])
    car.insert(*({"type": "Gear", "ratio": each, **LIGHT} for each in (ratio, 1 / ratio)))


def closed_clutch(car):
    car.insert({"type": "Clutch", "max_torque": 2e4, "engagement": 1, **LIGHT})


def range_box(car):
    car.insert({"type": "Gearbox", "ratio": [1, 0.5], "rod": [{"inertia": 1e-4}] * 4, "gear": 1})


def _pedal_goes_to(car, table, sides="ab"):
    engine = car.data["engine"]
    clutch = car.insert(table | {"max_torque": engine["clutch_torque"]}, after="engine.b", sides=sides)
    del car.signals["engine.clutch"]
    car.signals.pop("driver.disc_speed", None)
    return clutch, engine


def separate_clutch(car):
    sides = car.random.choice(["ab", "ba"])
    disc = car.data["engine"]["b"]["inertia"]
    clutch, engine = _pedal_goes_to(car, {"type": "Clutch", sides[1]: {"inertia": disc}}, sides)
    engine["b"]["inertia"], engine["clutch_torque"] = 1e-3, 5000
    car.signals[f"{clutch}.engagement"] = "1 - driver.clutch"


def own_clutch(car):
    clutch, engine = _pedal_goes_to(car, {"type": f"{OWN}:Plates"})
    car.insert({"type": "Inertia", "inertia": engine["b"]["inertia"]}, after=f"{clutch}.b")
    engine["b"]["inertia"], engine["clutch_torque"] = 1e-3, 5000
    car.signals[f"{clutch}.pedal"] = "driver.clutch"


def own_engine(car):
    """For the M3."""
    own_clutch(car)
    car.data["engine"] = {"type": f"{OWN}:Petrol"}


def own_motor(car):
    """For the Leaf."""
    car.data["motor"] = {"type": f"{OWN}:Machine"}
    lacking = (
        "motor.discharge_limit",
        "motor.charge_limit",
        "motor.available_braking_torque",
        "motor.electrical_power",
    )
    for target in [target for target, source in car.signals.items() if {target, source} & set(lacking)]:
        del car.signals[target]


def own_spring(car):
    car.insert({"type": f"{OWN}:Spring"})


def own_gear(car):
    car.insert({"type": f"{OWN}:Stage"})


def stiff_mounts(car):
    housings = [f"{part}.housing" for part in car.of_type("Engine", "Motor", "Gearbox")[:2]]
    block = car.add(type="Inertia", inertia=6)
    car.rigid.append([*housings, f"{block}.a"])
    car.add(type="Shaft", between=[f"{block}.b", "ground"], stiffness=5e6, damping=1500)


def other_names(car):
    """The parts swap names among themselves, and come in another order."""
    parts = [name for name, table in car.data.items() if isinstance(table, dict) and "type" in table]
    new = dict(zip(parts, (f"p{number}" for number in car.random.sample(range(99), len(parts))), strict=True))

    def renamed(value):
        if isinstance(value, dict):
            return {renamed(key) if "." in key else key: renamed(each) for key, each in value.items()}
        if isinstance(value, list):
            return [*map(renamed, value)]
        return (
            re.sub(r"(?<![\w./])\w+(?=\.[a-z])", lambda found: new.get(found[0], found[0]), value)
            if isinstance(value, str)
            else value
        )

    groups = {name: [new[part] for part in members] for name, members in car.data.pop("groups", {}).items()}
    tables = {new.get(key, key): value for key, value in renamed(car.data).items()}
    car.data = dict(sorted(tables.items())) | {"groups": groups}


ANYWHERE = [shaft_for_join, gear_of_one, gears_that_cancel, closed_clutch, own_spring, own_gear, stiff_mounts]
REBUILDS = {
    "m3-e30": [own_engine, *ANYWHERE[:6], range_box],
    "lotus-49": [separate_clutch, *ANYWHERE],
    "quattro": [own_clutch, gears_that_cancel, stiff_mounts, other_names],
    "leaf": [own_motor, *ANYWHERE[:6], other_names],
    "sedan-8at": [shaft_for_join, gear_of_one, stiff_mounts, other_names],
    "prius": [shaft_for_join, stiff_mounts, other_names],
    "p2-dct": [closed_clutch, own_spring, other_names],
    "compact-cvt": [gears_that_cancel, stiff_mounts, other_names],
}
COMPARED = {
    "acceleration": ("time_0_100", "final_speed"),
    "tip-in": ("shuffle_frequency", "peak_axle_torque", "final_speed"),
}


def rebuilt(folder, name, *changes, seed=1):
    car = Car(name, seed)
    for change in changes:
        change(car)
    return car.write(folder / "car.toml")
