"""A rotating connection: a plain torque port, or one end of a shaft."""

from typing import Any

from driveline_fmu.modelling.declaration import Group, group, output, parameter, signal

# What one end of a shaft tells the other at each step.
LINE = {
    "torque": ("N.m", "mean spring torque over the last step"),
    "speed": ("rad/s", "mean speed over the last step"),
    "time": ("s", "time at the end of the last step"),
    "stiffness": ("N.m/rad", "shaft stiffness"),
    "damping": ("N.m.s/rad", "shaft damping"),
    "inertia": ("kg.m2", "inertia, by which the ends share the inertia that the damper's delay adds"),
}


def is_line_variable(name: str) -> bool:
    """Whether a flange's variable, named from the flange on, belongs to the end of a shaft."""
    return name.startswith(("shaft.", "send.", "receive."))


def is_sent(name: str) -> bool:
    """Whether a variable only carries word to a shaft's far end, and so is of no interest as a result."""
    return ".send." in name


class Flange(Group):
    torque = signal("N.m", "Outside torque, held over the step")
    angle = output("rad", "Angle at the end of the step")
    speed = output("rad/s", "Speed at the end of the step", wired=True)
    shaft = group(
        stiffness=parameter("N.m/rad", 0, "Stiffness of the whole shaft, the same at both ends", at_least=0),
        damping=parameter("N.m.s/rad", 0, "Damping of the whole shaft, the same at both ends", at_least=0),
        initial_torque=parameter("N.m", 0, "The shaft's torque on this flange at the start"),
        torque=output("N.m", "The shaft's mean torque on this flange over the last step", wired=True),
        stored=output("J", "This end's half of the energy in the shaft's spring"),
        dissipated=output("J", "This end's half of the heat made in the shaft's damper"),
    )
    send = group(
        **{name: output(unit, f"This end's {text}", discrete=True, wired=True) for name, (unit, text) in LINE.items()}
    )
    receive = group(
        **{name: signal(unit, f"The far end's {text}", discrete=True) for name, (unit, text) in LINE.items()}
    )


def flange(**members: Any) -> Any:
    """A flange, with any further variables that belong under its name."""
    return Flange(**members)


def light_flange(what: str, **members: Any) -> Any:
    """A flange with an `inertia`, which by default is next to nothing: just enough for the part to run by itself."""
    return Flange(inertia=parameter("kg.m2", 1e-6, f"Inertia of {what}", at_least=0), **members)
