"""Bodies joined by shafts, meshes and clutches: as a system file, and solved by code that shares nothing with ours."""

import ctypes
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import numpy as np

from support.c_host import compile_c
from support.rig import SCRATCH

SHAFT, MESH, CLUTCH = range(3)
PINION_TEETH = 20


@dataclass(frozen=True)
class Body:
    inertia: float
    speed: float = 0.0
    drag: float = 0.0
    torque: float = 0.0


@dataclass(frozen=True)
class Link:
    """From body `a` to body `b`, which turns `ratio` times slower. All values are as seen from `a`."""

    kind: int
    a: int
    b: int
    ratio: float = 1.0
    stiffness: float = 0.0
    damping: float = 0.0
    half_gap: float = 0.0
    sharpness: float = 0.0  # of a mesh's ATAN law
    limit: float = 0.0  # of a clutch, while it slides
    holding: float = 0.0
    twist: float = 0.0  # at the start


@dataclass(frozen=True)
class Train:
    bodies: list[Body]
    links: list[Link]
    duration: float
    inputs: dict[int, Callable[[float], float]] = field(default_factory=dict)  # torques on bodies, held over a row

    def torque_name(self, number):
        return f"link{number}.{'mesh_torque' if self.links[number].kind == MESH else 'torque'}"

    def tables(self):
        """Of the system file."""
        tables = {"stop_time": self.duration, "rigid": []}
        for number, body in enumerate(self.bodies):
            tables[f"body{number}"] = {"type": "Inertia", "inertia": body.inertia, "damping": body.drag}
            tables[f"body{number}"] |= {"initial_speed": body.speed, "a.torque": body.torque}
        for number, link in enumerate(self.links):
            name, ends = f"link{number}", [f"body{link.a}.b", f"body{link.b}.a"]
            massless = {"a.inertia": 0, "b.inertia": 0}
            if link.kind == SHAFT:
                if link.ratio != 1:
                    tables[f"gear{number}"] = {"type": "Gear", "ratio": link.ratio} | massless
                    tables["rigid"].append([f"gear{number}.b", ends[1]])
                    ends[1] = f"gear{number}.a"
                tables[name] = {"type": "Shaft", "between": ends, "stiffness": link.stiffness, "damping": link.damping}
                tables[name] |= {"initial_torque": link.stiffness * link.twist}
                tables[name] |= {"backlash": 2 * link.half_gap} if link.half_gap else {}
                continue
            tables["rigid"] += [[ends[0], f"{name}.a"], [f"{name}.b", ends[1]]]
            if link.kind == MESH:
                tables[name] = {"type": "GearMesh", "stiffness": link.stiffness, "sharpness": link.sharpness}
                tables[name] |= {"a.teeth": PINION_TEETH, "b.teeth": round(PINION_TEETH * link.ratio)} | massless
                tables[name] |= {"backlash": 2 * link.half_gap, "damping_time": link.damping / link.stiffness}
                tables[name] |= {"initial_penetration": link.twist}
            else:
                tables[name] = {"type": "Clutch", "engagement": 1, "max_torque": link.limit} | massless
                tables[name] |= {"static_ratio": link.holding / link.limit}
        return tables

    def loads(self, interval):
        """On each body in each row."""
        times = (np.arange(round(self.duration / interval)) + 0.5) * interval
        loads = np.tile([float(body.torque) for body in self.bodies], (len(times), 1))
        for number, signal in self.inputs.items():
            loads[:, number] = [*map(signal, times)]
        return loads

    def solution(self, interval, step):
        """The links' torques after each row, by link, and the largest size of each."""
        bodies = np.array([(body.inertia, body.speed, body.drag) for body in self.bodies], float)
        links, loads = np.array([[*vars(link).values()] for link in self.links], float), self.loads(interval)
        torques, peaks = np.zeros((len(loads), len(links))), np.zeros(len(links))
        _library().solve(
            *(len(bodies), bodies.ctypes, len(links), links.ctypes, len(loads), ctypes.c_double(interval)),
            *(round(interval / step), loads.ctypes, torques.ctypes, peaks.ctypes),
        )
        return torques.T, peaks


@cache
def _library():
    compile_c("-O2", "-shared", "-fPIC", Path(__file__).with_name("train.c"), "-o", SCRATCH / "train.so", "-lm")
    return ctypes.CDLL(SCRATCH / "train.so")
