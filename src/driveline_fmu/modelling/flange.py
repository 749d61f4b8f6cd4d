"""A rotating connection."""

from typing import Any

from driveline_fmu.modelling.declaration import Group, output, parameter, signal


class Flange(Group):
    torque = signal("N.m", "Outside torque, held over the step")
    angle = output("rad", "Angle at the end of the step")
    speed = output("rad/s", "Speed at the end of the step", wired=True)


def flange(**members: Any) -> Any:
    """A flange, with any further variables that belong under its name."""
    return Flange(**members)


def light_flange(what: str, **members: Any) -> Any:
    """A flange with an `inertia`, which by default is next to nothing: just enough for the part to run by itself."""
    return Flange(inertia=parameter("kg.m2", 1e-6, f"Inertia of {what}", at_least=0), **members)
