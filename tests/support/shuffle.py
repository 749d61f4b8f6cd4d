"""The shuffle benchmark: a driveline under a tip-in and a tip-out, as FMUs joined by shafts and in one piece."""

from contextlib import ExitStack
from functools import cache

import numpy as np
from scipy.integrate import solve_ivp

from driveline_fmu.modelling.line_end import LINE
from support.rig import Rig
from support.train import MESH, SHAFT, Body, Link, Train

DURATION, CAR_SPEED = 2.5, 30.0
LASH, MESH_STIFFNESS, MESH_DAMPING_TIME = 0.0174, 1e6, 1e-4  # seen from the ring gear

PARTS = {
    "engine": ("RevoluteJoint", {"inertia": 0.15, "initial_speed": 8 * CAR_SPEED}),
    "gearbox": (
        "Gearbox",
        {f"rod[{n}].inertia": inertia for n, inertia in enumerate((0.02, 0.0, 0.0, 0.02), 1)}
        | {"ratio[1]": 2.0, "initial_speed": 8 * CAR_SPEED},
    ),
    "bearing": ("RevoluteJoint", {"inertia": 0.02, "initial_speed": 4 * CAR_SPEED}),
    "final_drive": (
        "GearMesh",
        {"a.teeth": 10, "b.teeth": 40, "a.inertia": 0.008, "b.inertia": 0.04, "initial_speed": 4 * CAR_SPEED}
        | {"stiffness": MESH_STIFFNESS / 16, "backlash": 4 * LASH, "sharpness": 1e8, "damping_time": MESH_DAMPING_TIME},
    ),
    "differential": ("Differential", {"initial_speed": CAR_SPEED}),
    "wheels": ("RevoluteJoint", {"inertia": 2.0, "initial_speed": CAR_SPEED}),
    "car": ("RevoluteJoint", {"inertia": 120.0, "initial_speed": CAR_SPEED}),
}
# The wheels have two flanges and the car needs one, so one shaft stands for both half-shafts.
PARTS["differential"][1]["kind"] = 2  # locked
SHAFTS = [
    ("engine.b", "gearbox.a", 5e3, 1.0),
    ("gearbox.b", "bearing.a", 2e4, 1.0),
    ("bearing.b", "final_drive.a", 4e4, 1.0),
    ("final_drive.b", "differential.carrier", 3e5, 5.0),
    ("differential.left", "wheels.a", 1.6e4, 30.0),
    ("wheels.b", "car.a", 0.0, 400.0),
]


def engine_torque(time):
    return float(np.interp(time, [0.5, 0.52, 1.5, 1.52], [-30, 200, 200, -30]))


def train(sharpness=1e8, drive=engine_torque):
    """Its link 5 is the half-shaft."""
    speeds = CAR_SPEED * np.array([8, 4, 4, 4, 1, 1, 1, 1])
    inertias = [0.15, 4 * 0.02 + 0.02, 0.02, 0.008, 0.04, 0.06, 2.0, 120.0]
    stiffness = MESH_STIFFNESS / 16
    links = [
        Link(SHAFT, 0, 1, 2, 5e3, 1),
        Link(SHAFT, 1, 2, 1, 2e4, 1),
        Link(SHAFT, 2, 3, 1, 4e4, 1),
        Link(MESH, 3, 4, 4, stiffness, stiffness * MESH_DAMPING_TIME, 2 * LASH, sharpness),
        Link(SHAFT, 4, 5, 1, 3e5, 5),
        Link(SHAFT, 5, 6, 1, 1.6e4, 30),
        Link(SHAFT, 6, 7, 1, 0, 400),
    ]
    return Train([*map(Body, inertias, speeds)], links, DURATION, {0: drive})


def values_of(part):
    """A part's start values, those of its shafts included."""
    values = dict(PARTS[part][1])
    for *ends, stiffness, damping in SHAFTS:
        for owner, flange in (end.split(".") for end in ends):
            if owner == part:
                values |= {f"{flange}.shaft.stiffness": stiffness, f"{flange}.shaft.damping": damping}
    return values


def co_simulate(step, *, sequential=False, duration=DURATION, archive=lambda name: name):
    """Mid-step times, the mean half-shaft torque of each step, and the car's final speed, under a bare loop."""
    with ExitStack() as stack:
        rigs = {part: stack.enter_context(Rig(archive(fmu), values_of(part))) for part, (fmu, _) in PARTS.items()}

        def port(end, side):
            owner, flange = end.split(".")
            return rigs[owner].fmu, [rigs[owner].variables[f"{flange}.{side}.{name}"].valueReference for name in LINE]

        wires = [(*port(a, "send"), *port(b, "receive")) for x, y, *_ in SHAFTS for a, b in ((x, y), (y, x))]

        def exchange(only_into=None):
            for source, sent, target, received in wires:
                if only_into in (None, target):
                    target.setReal(received, source.getReal(sent))

        times = (np.arange(round(duration / step)) + 0.5) * step
        torques = []
        for time in times:
            rigs["engine"]["a.torque"] = engine_torque(time)
            for rig in rigs.values():
                if sequential:
                    exchange(rig.fmu)
                rig.step(step)
            if not sequential:
                exchange()
            torques.append(rigs["wheels"]["a.shaft.torque"])
        return times, np.array(torques), rigs["car"]["a.speed"]


@cache
def one_piece():
    """The half-shaft torque as a function of time, and the car's final speed, from SciPy."""
    inertia = np.array([0.15, 0.02 + 0.02 / 4, 0.02, 0.008, 0.04, 0.06, 2.0, 120.0])
    stiffness = np.array([5e3, 2e4, 4e4, 0, 3e5, 1.6e4, 0])
    damping = np.array([1, 1, 1, 0, 5, 30, 400])
    twisting = np.eye(7, 8) * np.array([1, 1 / 2, 1, 1 / 4, 1, 1, 1])[:, None] - np.eye(7, 8, 1)

    def torques(state):
        twist, rate = state[:7], twisting @ state[7:]
        torque = stiffness * twist + damping * rate
        if abs(twist[3]) > LASH / 2:
            torque[3] = MESH_STIFFNESS * (twist[3] - np.copysign(LASH / 2, twist[3]) + MESH_DAMPING_TIME * rate[3])
        return torque

    def rates(time, state):
        net = -twisting.T @ torques(state)
        net[0] += engine_torque(time)
        return np.concatenate([twisting @ state[7:], net / inertia])

    start = np.concatenate([np.zeros(7), CAR_SPEED * np.array([8, 8, 4, 4, 1, 1, 1, 1])])
    solution = solve_ivp(rates, (0, DURATION), start, "LSODA", rtol=1e-9, atol=1e-10, max_step=1e-3, dense_output=True)
    return lambda times: np.array([torques(state)[5] for state in solution.sol(times).T]), solution.y[-1, -1]


def rms_error(times, torques):
    """As a share of the peak."""
    expected = one_piece()[0](times)
    return np.sqrt(np.mean((torques - expected) ** 2)) / expected.max()
