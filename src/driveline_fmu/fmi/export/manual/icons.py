"""Each FMU's icon, drawn from a few shapes on the square from -1 to 1."""

import io
import math
from collections.abc import Iterable

from PIL import Image, ImageDraw

Outline = list[tuple[float, float]]
Shape = tuple[str, Outline]  # a colour, and what it fills

SIZE, SAMPLES = 64, 4  # pixels along a side, and samples along a pixel
_BLUE, _ORANGE, CLEAR = "#1f6fb2", "#d9620f", "#00000000"


def _box(x: float, y: float, width: float, height: float) -> Outline:
    return [(x + across * width / 2, y + up * height / 2) for across, up in ((-1, -1), (1, -1), (1, 1), (-1, 1))]


def _tooth(phase: float) -> float:
    return 0.08 * min(max(1.8 * math.cos(phase), -1), 1)


def _disc(x: float, y: float, radius: float, teeth: int = 0) -> Outline:
    rim = [(angle, radius + (_tooth(teeth * angle) if teeth else 0)) for angle in map(math.radians, range(360))]
    return [(x + reach * math.cos(angle), y + reach * math.sin(angle)) for angle, reach in rim]


def _filled(colour: str, *outlines: Outline) -> list[Shape]:
    return [(colour, outline) for outline in outlines]


def _gear(colour: str, x: float, y: float, radius: float, teeth: int) -> list[Shape]:
    return [(colour, _disc(x, y, radius, teeth)), (CLEAR, _disc(x, y, radius / 3))]


def _bevels(reach: float) -> Iterable[Outline]:
    """Two bevel gears that face each other, and their shafts."""
    half = [(0.35, 0.28), (0.65, 0.58), (0.65, 0.1), (reach, 0.1)]
    return ([(side * x, y) for x, y in half] + [(side * x, -y) for x, y in reversed(half)] for side in (-1, 1))


def _ring(colour: str, outer: float, inner: float, teeth: int = 0) -> list[Shape]:
    return [(colour, _disc(0, 0, outer)), (CLEAR, _disc(0, 0, inner, teeth))]


def _around(count: int, outline: Outline) -> list[Outline]:
    """Copies of `outline`, evenly about the middle."""
    turns = [(math.cos(angle), math.sin(angle)) for angle in (2 * math.pi * n / count for n in range(count))]
    return [[(x * cos - y * sin, x * sin + y * cos) for x, y in outline] for cos, sin in turns]


def _half_disc(side: int) -> Outline:
    return [(side * (0.07 + 0.62 * math.sin(a)), 0.85 * math.cos(a)) for a in map(math.radians, range(181))]


# Two flanges face to face, for a part with no drawing of its own.
_COUPLING = [
    *_filled(_BLUE, _box(-0.55, 0, 0.8, 0.3), _box(-0.2, 0, 0.3, 1.3)),
    *_filled(_ORANGE, _box(0.55, 0, 0.8, 0.3), _box(0.2, 0, 0.3, 1.3)),
]
DRAWINGS: dict[str, list[Shape]] = {
    "Gearbox": [
        *_filled(_BLUE, _box(0, 0.45, 1.9, 0.12), _box(-0.4, 0.45, 0.34, 0.56), _box(0.4, 0.45, 0.34, 1.06)),
        *_filled(_ORANGE, _box(0, -0.42, 1.9, 0.12), _box(-0.4, -0.42, 0.34, 1.06), _box(0.4, -0.42, 0.34, 0.56)),
    ],
    "GearMesh": [*_gear(_BLUE, -0.3, -0.3, 0.58, 12), *_gear(_ORANGE, 0.44, 0.44, 0.4, 8)],
    "RackAndPinion": [
        *_gear(_BLUE, 0, 0.25, 0.58, 12),
        (_ORANGE, [(0.95, -0.85), (-0.95, -0.85), *((n / 100, -0.4 - _tooth(n / 5)) for n in range(-95, 96))]),
    ],
    "RevoluteJoint": [
        *_filled(_BLUE, _disc(0, 0.1, 0.72), _box(0, -0.55, 0.9, 0.4), _box(0, -0.78, 1.8, 0.2)),
        (CLEAR, _disc(0, 0.1, 0.44)),
        (_ORANGE, _disc(0, 0.1, 0.35)),
    ],
    "Differential": [*_filled(_BLUE, *_bevels(1)), *((_ORANGE, [(y, x) for x, y in gear]) for gear in _bevels(0.8))],
    "Inertia": [(_ORANGE, _box(0, 0, 1.9, 0.24)), (_BLUE, _box(0, 0, 0.8, 1.6))],
    "Gear": [
        *_filled(_BLUE, _box(-0.45, 0.58, 1, 0.16), _box(0, 0.58, 0.44, 0.66)),
        *_filled(_ORANGE, _box(0.45, -0.36, 1, 0.16), _box(0, -0.36, 0.44, 1.14)),
    ],
    "Clutch": [
        *_filled(_BLUE, _box(-0.7, 0, 0.5, 0.2), _box(-0.45, 0, 0.16, 1.6), *_around(2, _box(0, 0.76, 1.06, 0.14))),
        *_filled(_BLUE, *_around(2, _box(0, 0.5, 0.14, 0.6))),
        *_filled(_ORANGE, _box(0.33, 0, 1.24, 0.2), _box(-0.22, 0, 0.14, 1.2), _box(0.22, 0, 0.14, 1.2)),
    ],
    "Freewheel": [
        *_ring(_BLUE, 0.95, 0.72),
        *_filled(_ORANGE, _disc(0, 0, 0.42), *_around(6, [(0.3, -0.3), (0.68, 0.15), (0.3, 0.15)])),
    ],
    "Planetary": [
        *_ring(_BLUE, 0.98, 0.82),
        *_filled(_ORANGE, *_around(3, _disc(0, 0.55, 0.24))),
        (_BLUE, _disc(0, 0, 0.28)),
    ],
    "TorsionDamper": [
        *_ring(_BLUE, 0.92, 0.16),
        *_filled(CLEAR, *_around(4, _box(0, 0.54, 0.62, 0.36))),
        *_filled(_ORANGE, *(coil for x in (-0.2, 0, 0.2) for coil in _around(4, _box(x, 0.54, 0.12, 0.3)))),
    ],
    "CardanJoint": [
        *_filled(_BLUE, _box(-0.7, 0, 0.5, 0.22), _box(-0.45, 0, 0.18, 1.1), _box(-0.2, 0.46, 0.6, 0.18)),
        *_filled(_BLUE, _box(-0.2, -0.46, 0.6, 0.18), _box(0, 0, 0.14, 0.9)),
        *_filled(_ORANGE, _disc(0, 0, 0.22), [(0, 0.12), (0.85, 0.55), (0.95, 0.35), (0.1, -0.1)]),
    ],
    "Variator": [
        (_BLUE, [(-0.85, 0.9), (0.85, 0.62), (0.85, 0.38), (-0.85, 0.1)]),
        (_BLUE, [(0.85, -0.9), (-0.85, -0.62), (-0.85, -0.38), (0.85, -0.1)]),
        (_ORANGE, _box(0, 0, 0.26, 1.66)),
    ],
    "Propeller": [*_filled(_BLUE, *_around(3, _disc(0, 0.55, 0.38))), (_ORANGE, _disc(0, 0, 0.28))],
    "Cylinder": [
        *_filled(_BLUE, _box(0, 0.62, 0.9, 0.6), _disc(0, -0.5, 0.45)),
        *_filled(_ORANGE, [(-0.09, 0.55), (0.09, 0.55), (0.36, -0.4), (0.16, -0.4)], _disc(0.26, -0.4, 0.15)),
    ],
    "ThermalMass": [
        *_filled(_BLUE, _box(0, 0.25, 0.44, 1.4), _disc(0, -0.5, 0.45)),
        *_filled(_ORANGE, _box(0, 0, 0.18, 0.9), _disc(0, -0.5, 0.3)),
    ],
    "Mass": [(_ORANGE, _box(0, 0, 1.9, 0.16)), (_BLUE, _box(0, 0, 1.2, 0.9)), (_ORANGE, _box(0, -0.62, 1.9, 0.12))],
    "Wheel": [*_ring(_BLUE, 0.78, 0.45), *_filled(_ORANGE, _disc(0, 0, 0.25), _box(0, -0.87, 1.9, 0.14))],
    "Motor": [
        *_filled(_BLUE, _box(-0.2, 0.05, 1.4, 1.1), _box(-0.2, -0.62, 1.1, 0.26)),
        *_filled(CLEAR, *(_box(-0.2, y, 1, 0.1) for y in (-0.22, 0.05, 0.32))),
        (_ORANGE, _box(0.73, 0.05, 0.46, 0.24)),
    ],
    "TorqueConverter": [
        *_filled(_BLUE, _half_disc(-1), _box(-0.75, 0, 0.45, 0.2)),
        *_filled(_ORANGE, _half_disc(1), _box(0.75, 0, 0.45, 0.2)),
    ],
    "Battery": [
        *_filled(_BLUE, _box(-0.08, 0, 1.64, 1), _box(0.8, 0, 0.25, 0.4)),
        (CLEAR, _box(-0.08, 0, 1.4, 0.76)),
        *_filled(_ORANGE, _box(-0.52, 0, 0.34, 0.58), _box(-0.08, 0, 0.34, 0.58)),
    ],
    "Engine": [
        *_filled(_BLUE, _box(0, 0.45, 1.1, 1), _disc(0, -0.55, 0.4)),
        *_filled(CLEAR, _box(0, 0.36, 0.86, 0.94), _disc(0, -0.55, 0.24)),
        *_filled(_ORANGE, _box(0, 0.4, 0.74, 0.44), _box(0, 0, 0.16, 0.5), _disc(0, -0.23, 0.15)),
    ],
    "Chassis": [
        *_filled(_BLUE, _box(0, -0.05, 1.9, 0.45), [(-0.85, 0), (-0.465, 0.55), (0.265, 0.55), (0.65, 0)]),
        *_filled(_ORANGE, _disc(-0.52, -0.32, 0.27), _disc(0.52, -0.32, 0.27)),
    ],
    "Driver": [
        (_BLUE, _disc(0, 0, 0.92)),
        (CLEAR, _disc(0, 0, 0.7)),
        *_filled(_BLUE, _box(0, 0, 1.6, 0.2), _box(0, -0.4, 0.2, 0.8)),
        (_ORANGE, _disc(0, 0, 0.28)),
    ],
}


def icon(name: str) -> bytes:
    """A PNG image on a clear ground."""
    image, half, png = Image.new("RGBA", (SIZE * SAMPLES,) * 2), SIZE * SAMPLES / 2, io.BytesIO()
    for colour, outline in DRAWINGS.get(name, _COUPLING):
        ImageDraw.Draw(image).polygon([(round(half * (1 + x)), round(half * (1 - y))) for x, y in outline], colour)
    image.reduce(SAMPLES).save(png, "PNG")
    return png.getvalue()
