"""Small systems from dicts that read like a system file, run in one piece with no archive."""

import itertools
import random
from copy import deepcopy

import numpy as np
import tomli_w

from driveline_fmu.compiler.python_kernels import instantiate
from driveline_fmu.runtime.sources import load_model
from support.rig import SCRATCH

_numbers = itertools.count()


def saved(system):
    path = SCRATCH / f"system_{next(_numbers)}.toml"
    path.write_text(tomli_w.dumps({"format": 2, "stop_time": 1.0} | system), encoding="utf-8")
    return path


def trajectory(system, duration, step=0.01, inputs=None, overrides=None):
    """Arrays of every output and of "time". `inputs(time)` is read in the middle of each step."""
    setup = load_model(saved(system) if isinstance(system, dict) else system, overrides=overrides or {})
    model = instantiate(setup.topology, setup.one_piece_values())
    outputs = [port for port in model.ports.values() if port.causality == "output"]

    def feed(time):
        for name, value in inputs(time).items() if inputs else ():
            model.set(model.ports[name], value)

    model.set_up(0.0)
    model.enter_initialisation()
    feed(0.0)
    model.exit_initialisation()
    rows = [[0.0, *map(model.get, outputs)]]
    for number in range(round(duration / step)):
        feed((number + 0.5) * step)
        model.step(number * step, step)
        rows.append([(number + 1) * step, *map(model.get, outputs)])
    return dict(zip(("time", *(port.name for port in outputs)), np.array(rows, float).T, strict=True))


def inertia(size, **more):
    return {"type": "Inertia", "inertia": size, **more}


def massless(kind, *flanges, **more):
    return {"type": kind, **{f"{flange}.inertia": 0 for flange in flanges or "ab"}, **more}


def planetary(sun, ring, **more):
    return massless("Planetary", "sun", "ring", "carrier", **{"sun.teeth": sun, "ring.teeth": ring}, **more)


def random_system(seed, bodies=4, *, varied=False):
    """A tree of inertias with a random part on each branch, and clutches that close loops or brake.

    If `varied`, the parts include ratios that vary, housings on mounts and ropes between drums.
    """
    rng = random.Random(seed)
    between = rng.uniform
    system = {"rigid": []}

    def clutch():
        return {"type": "Clutch", "max_torque": between(2, 30), "static_ratio": between(1, 1.3), "engagement": 1}

    def ratio():
        return rng.choice([-1, 1]) * between(0.4, 3)

    links = [
        clutch,
        lambda: {"type": "Gear", "ratio": ratio(), "efficiency": between(0.6, 1), "drag_torque": between(0, 2)},
        lambda: {"type": "Freewheel"},
        lambda: {"type": "Shaft", "stiffness": between(100, 2000), "damping": between(0, 2)},
        lambda: {"type": "Shaft", "stiffness": between(100, 2000), "damping": 1, "backlash": between(0, 0.05)},
        lambda: {"type": "TorsionDamper", "hysteresis": between(0, 5), "stage[1].angle": 0.02, "stop_stiffness": 5e3},
        lambda: {"type": "TorqueConverter", "lockup_torque": between(0, 10), "engagement": 1},
        lambda: {"type": "Planetary", "double_planets": rng.random() < 0.5, "planet.inertia": 1e-3},
        lambda: {"type": "Differential", "kind": rng.choice(["torsen", "viscous"]), "split": between(0.3, 0.7)},
    ]
    links += [
        lambda: {"type": "CardanJoint", "bend": between(-0.8, 0.8), "phase": between(-3, 3)},
        lambda: {"type": "Variator", "efficiency": between(0.7, 1), "max_torque": between(3, 40)},
        lambda: {
            "type": "Cylinder",
            "reciprocating_mass": between(0, 50),
            "damping": 0.1,
            "firing_angle": between(0, 6),
        },
        lambda: {"type": "Gear", "ratio": ratio(), "efficiency": between(0.6, 1), "housing.inertia": between(0.1, 1)},
        lambda: {"type": "Wheel", "radius": between(0.1, 0.5)},
        lambda: clutch() | {"slip_curve": [[0, 1], [10, between(0.5, 1.5)]]},
    ] * (2 * varied)
    ends = {"Planetary": ["sun", "ring", "carrier"], "Differential": ["carrier", "left", "right"]}

    def body():
        name = f"body{sum(key.startswith('body') for key in system)}"
        system[name] = inertia(between(0.05, 1), **{"a.torque": between(-20, 20), "damping": between(0, 0.2)})
        return name

    names = [body()]
    system["body0"]["initial_speed"] = between(-10, 10)
    while len(names) < bodies:
        name, link = f"link{len(names)}", rng.choice(links)()
        flanges = ends.get(link["type"], ["a", "b"])
        joined = [rng.choice(names), *(body() for _ in flanges[1:])]
        names += joined[1:]
        system[name] = link
        if "housing.inertia" in link:
            system[f"{name}_mounts"] = {"type": "Shaft", "between": [f"{name}.housing", "ground"], "stiffness": 500}
        if link["type"] == "Variator":  # which a clock shifts
            system[f"{name}_clock"] = {"type": "ThermalMass", "initial_temperature": between(0.5, 2), "heat_flow": 3000}
            system.setdefault("signals", {})[f"{name}.ratio_request"] = f"{name}_clock.temperature"
        if link["type"] == "Wheel":
            system[f"{name}_mass"] = {"type": "Mass", "mass": between(1, 10), "friction_force": between(0, 20)}
            system[f"{name}_rope"] = {"type": "Spring", "between": [f"{name}.b", f"{name}_mass.a"], "stiffness": 5e3}
            system[f"{name}_rope"] |= rng.choice([{"damping": 5}, {"gap": 0.01}])
            system[f"{name}_drum"] = {"type": "Wheel", "radius": between(0.1, 0.5)}
            system["rigid"] += [[f"{name}.a", f"{joined[0]}.b"], [f"{name}_drum.a", f"{joined[1]}.b"]]
            system["rigid"] += [[f"{name}_mass.b", f"{name}_drum.b"]]
        elif link["type"] == "Shaft":
            link["between"] = [f"{joined[0]}.b", f"{joined[1]}.a"]
        else:
            system["rigid"] += [[f"{name}.{flange}", f"{to}.b"] for flange, to in zip(flanges, joined, strict=True)]
    if varied:
        system["fan"] = {"type": "Propeller", "rated_speed": 10, "rated_torque": between(0, 5), "ripple": between(0, 1)}
        system["rigid"].append(["fan.a", f"{rng.choice(names)}.a"])
    for number in range(rng.randrange(3)):
        one, other = rng.sample([*(f"{name}.a" for name in names), "ground"], 2)
        system[f"extra{number}"] = clutch()
        system["rigid"] += [[f"extra{number}.a", one], [f"extra{number}.b", other]]
    return system


def shuffled(system, seed):
    """The same system, with its parts and joins in another order."""
    rng, tables = random.Random(seed), deepcopy(list(system.items()))
    rng.shuffle(tables)
    for order in (dict(tables)["rigid"], *dict(tables)["rigid"]):
        rng.shuffle(order)
    return dict(tables)
