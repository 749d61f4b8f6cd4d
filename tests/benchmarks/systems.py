"""The six systems of the benchmark. Each has one torque that the host sets, and one that it reads."""

from dataclasses import dataclass, replace
from math import pi, sin

from support import shuffle
from support.train import CLUTCH, MESH, SHAFT, Body, Link, Train


@dataclass(frozen=True)
class Case:
    train: Train
    watched: int  # the link whose torque is compared
    is_smooth: bool = False
    tables: dict | None = None  # our system file, where it has other parts than the train's plain ones
    drive: str = "body0.a.torque"
    output: str = ""
    scale: float = 1.0  # from that output to the link's torque


def _driveline(sharpness, drive):
    """Engine, gearbox, bearing, final drive, open differential, wheels and car. The peers get one half-shaft."""
    tables = {name: {"type": kind} | values for name, (kind, values) in shuffle.PARTS.items()}
    tables["final_drive"]["sharpness"], tables["differential"]["kind"] = sharpness, "open"
    shafts = [*shuffle.SHAFTS[:4], ("wheels.b", "car.a", 0.0, 400.0)]
    shafts += [(f"differential.{side}", "wheels.a", 8e3, 15.0) for side in ("left", "right")]
    for number, (*ends, stiffness, damping) in enumerate(shafts):
        tables[f"shaft{number}"] = {"type": "Shaft", "between": ends, "stiffness": stiffness, "damping": damping}
    train = shuffle.train(sharpness, drive)
    return Case(
        train, 5, sharpness < 1e6, tables | {"stop_time": train.duration}, "engine.a.torque", "shaft5.torque", 2
    )


def _rattle():
    """An idling engine shakes a loose gear from flank to flank."""
    bodies = [Body(0.15, 90), Body(0.005, 90), Body(0.002, 45, drag=0.004)]
    links = [Link(SHAFT, 0, 1, 1, 600, 0.5), Link(MESH, 1, 2, 2, 5e3, 1.0, 2e-3, 1e5)]
    return Case(Train(bodies, links, 1.0, {0: lambda t: 0.1 + 60 * sin(2 * pi * 28 * t)}), 0)


def _clutches():
    """Two clutches that a swinging load breaks loose again and again."""
    bodies = [Body(0.2, 100), Body(0.02), Body(0.05), Body(0.03), Body(1.0, drag=0.5)]
    links = [
        Link(CLUTCH, 0, 1, limit=120, holding=150),
        Link(SHAFT, 1, 2, 1, 2e3, 0.3),
        Link(CLUTCH, 2, 3, limit=130, holding=140),
        Link(SHAFT, 3, 4, 1, 800, 0.3),
    ]
    return Case(Train(bodies, links, 2.5, {0: lambda t: (150, -60, 110, -150, 60)[int(t * 2)]}), 3)


def _fast_rig():
    """A motor, a torque flange and a brake at 15,000 rpm. Each small step in torque rings for long."""
    speed = 15_000 * pi / 30
    bodies = [Body(0.01, speed), Body(0.004, speed), Body(0.05, speed, torque=-200)]
    links = [Link(SHAFT, 0, 1, 1, 4e3, 0.05, twist=200 / 4e3), Link(SHAFT, 1, 2, 1, 6e3, 0.05, twist=200 / 6e3)]
    return Case(Train(bodies, links, 2.5, {0: lambda t: 200 + 5 * (-1) ** int(t * 2)}), 1, is_smooth=True)


CASES = {
    "smooth chain": _driveline(2000, shuffle.engine_torque),
    "dead zone": _driveline(1e8, shuffle.engine_torque),
    "rattle": _rattle(),
    "clutches": _clutches(),
    "15,000 rpm": _fast_rig(),
    "busy host": _driveline(2000, lambda t: 100 + 60 * sin(9 * t) + 20 * sin(70 * t)),
}
CASES = {
    name: replace(
        case, tables=case.tables or case.train.tables(), output=case.output or case.train.torque_name(case.watched)
    )
    for name, case in CASES.items()
}
