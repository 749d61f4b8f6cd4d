"""A sketch of each mechanism: its icon, its flanges, and which way counts as positive."""

import math
from html import escape
from typing import NamedTuple

from driveline_fmu.fmi.export.manual.icons import CLEAR, DRAWINGS, Outline


class Sketch(NamedTuple):
    left: str  # the flanges on each side, with spaces between
    right: str
    relation: str
    housing: bool = False
    sliding: str = ""  # the flanges that translate


SKETCHES = {
    "Inertia": Sketch("a", "b", "a.speed = b.speed"),
    "Gear": Sketch("a", "b", "a.speed = ratio · b.speed", housing=True),
    "Gearbox": Sketch("a", "b", "In gear n, a.speed = ratio[n] · b.speed", housing=True),
    "GearMesh": Sketch("a", "b", "mesh_torque > 0 when a presses b forward, on the drive flank", housing=True),
    "RackAndPinion": Sketch("a", "b", "A positive a.speed drives the rack forward", sliding="b"),
    "RevoluteJoint": Sketch("a", "b", "a.speed = b.speed; friction_torque < 0 when they turn forward", housing=True),
    "Differential": Sketch("carrier", "left right", "slip = left.speed − right.speed"),
    "Planetary": Sketch("sun ring", "carrier", "With single planets, the carrier's speed lies between the others'"),
    "Clutch": Sketch("a", "b", "slip = a.speed − b.speed; torque > 0 passes from a to b"),
    "Freewheel": Sketch("a", "b", "b.speed ≥ a.speed"),
    "TorsionDamper": Sketch("a", "b", "The springs drive b forward when a is ahead"),
    "TorqueConverter": Sketch("a", "b", "a is the pump and b the turbine; speed_ratio = b.speed / a.speed"),
    "CardanJoint": Sketch("a", "b", "Over each half turn, b keeps up with a"),
    "Variator": Sketch("a", "b", "a.speed = ratio · b.speed"),
    "Propeller": Sketch("a", "", "Its load opposes a.speed"),
    "Cylinder": Sketch("a", "b", "Firing top dead centre is at a.angle = firing_angle", housing=True),
    "Mass": Sketch("a", "b", "a.speed = b.speed", sliding="a b"),
    "Wheel": Sketch("a", "b", "Rolling, b.speed = radius · a.speed", sliding="b"),
    "Chassis": Sketch("left right", "front_left front_right", "left and right are the rear wheels; all roll forward"),
    "Motor": Sketch("", "b", "torque_request > 0 accelerates b forward", housing=True),
    "Engine": Sketch("", "b", "It runs forward, and drives b through its clutch", housing=True),
}
_WIDTH, _MIDDLE, _AXIS, _REACH, _INK = 520, 260, 72, 46, "#1c2530"


def sketch(name: str) -> str:
    drawn = SKETCHES[name]
    foot = _AXIS + (112 if drawn.housing else 84)
    shapes = [
        f'<rect x="{_MIDDLE - 60}" y="{_AXIS - 60}" width="120" height="120" rx="8" fill="#fff" stroke="{_INK}"/>'
    ]
    for colour, outline in DRAWINGS[name]:
        shapes.append(f'<polygon points="{_points(outline)}" fill="{"#fff" if colour == CLEAR else colour}"/>')
    for side, flanges in ((-1, drawn.left.split()), (1, drawn.right.split())):
        for place, flange in enumerate(flanges):
            shapes += _flange(
                flange, side, _AXIS + 64 * place - 32 * (len(flanges) - 1), flange in drawn.sliding.split()
            )
    if drawn.housing:
        hatching = "".join(f"M{_MIDDLE + x} {_AXIS + 76}l-7 9" for x in range(-24, 31, 9))
        shapes.append(f'<path d="M{_MIDDLE} {_AXIS + 60}v16m-30 0h60{hatching}" stroke="{_INK}" fill="none"/>')
        shapes.append(_text(_MIDDLE + 72, _AXIS + 82, "housing", 'font-family="monospace"'))
    signs = "Arrows show positive speed, and a positive torque or force from outside"
    shapes += [_text(_MIDDLE, foot, drawn.relation), _text(_MIDDLE, foot + 19, signs, 'fill="#687482" font-size="12"')]
    size = f'width="{_WIDTH}" height="{foot + 30}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="14" fill="{_INK}">'
    return "\n".join([opening, f'<title>{name}</title><rect {size} fill="#fff"/>', *shapes, "</svg>\n"])


def _flange(name: str, side: int, y: int, slides: bool) -> list[str]:
    """A shaft with its flange. Every arrow points the same way, as a positive `a` drives a positive `b`."""
    x, end = _MIDDLE + 105 * side, _MIDDLE + 150 * side
    turning = f"M{x - 7} {y + 9}C{x - 10} {y - 28} {x + 9} {y - 28} {x + 8} {y + 19}m-5 -8l5 8l5 -8"
    arrow = f"M{x - 18} {y - 13}h36m-8 -5l8 5l-8 5" if slides else turning
    return [
        f'<path d="M{_MIDDLE + 60 * side} {y}H{end}m0 -13v26" stroke="#687482" stroke-width="5"/>',
        f'<path d="{arrow}" stroke="{_INK}" stroke-width="1.6" fill="none"/>',
        _text(x + 20 + 8 * slides, y - 12, "+"),
        _text(end + side * (12 + 4 * len(name)), y + 5, name, 'font-family="monospace" font-weight="bold"'),
    ]


def _text(x: int, y: int, words: str, style: str = "") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="middle" {style}>{escape(words)}</text>'


def _points(outline: Outline) -> str:
    """An icon's circles have far more corners than a sketch needs."""
    kept = outline[:1]
    for point in outline[1:]:
        kept += [point] * (len(outline) < 50 or math.dist(point, kept[-1]) > 0.05)
    return " ".join(f"{_MIDDLE + _REACH * x:.1f},{_AXIS - _REACH * y:.1f}" for x, y in kept)
