"""A mechanical connection."""

from typing import Any, ClassVar

from driveline_fmu.modelling.declaration import Group, output, parameter, signal
from driveline_fmu.modelling.freedom import ROTATION, TRANSLATION, Freedom

MOTION = ("speed", "angle", "position")  # what the solver works out at a flange


class Flange(Group):
    freedom: ClassVar[Freedom] = ROTATION

    torque = signal("N.m", "Outside torque, held over the step")
    angle = output("rad", "Angle at the end of the step")
    speed = output("rad/s", "Speed at the end of the step", wired=True)


class TranslatingFlange(Flange):
    freedom = TRANSLATION

    torque = angle = None
    force = signal("N", "Outside force, held over the step")
    position = output("m", "Position at the end of the step")
    speed = output("m/s", "Speed at the end of the step", wired=True)


def translating_flange(**members: Any) -> Any:
    """As `flange`, for motion along a line."""
    return TranslatingFlange(**members)


def flange(**members: Any) -> Any:
    """A flange, with any further variables that belong under its name."""
    return Flange(**members)


def light_flange(what: str, **members: Any) -> Any:
    """A flange with an `inertia`, which by default is next to nothing: just enough for the part to run by itself."""
    return Flange(inertia=parameter("kg.m2", 1e-6, f"Inertia of {what}", at_least=0), **members)
