"""A part's housing, which is the ground unless a system joins something to it."""

from typing import Any

from driveline_fmu.modelling.declaration import parameter
from driveline_fmu.modelling.flange import Flange


class Housing(Flange):
    """What a part has in a system that joins its housing."""

    inertia = parameter("kg.m2", 0, "Inertia of the housing, about the part's axis", at_least=0, usual=(0, 100))
    initial_speed = parameter("rad/s", 0, "Speed of the housing at the start")


class Grounded:
    """Declares no variable, and its zeros leave no trace in the equations."""

    speed = angle = initial_speed = 0.0


def housing() -> Any:
    """For a part's `housing`. Its statements then use speeds relative to `self.housing.speed`."""
    return Grounded()
