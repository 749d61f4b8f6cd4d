"""What a flange gains where a system is cut: one end of a shaft that lies between two FMUs."""

from dataclasses import replace

from driveline_fmu.cache import remembered
from driveline_fmu.modelling.component import Component
from driveline_fmu.modelling.declaration import Group, Variable, group, output, parameter, signal, walk
from driveline_fmu.modelling.flange import Flange

# What one end of a shaft tells the other at each step.
LINE = {
    "torque": ("N.m", "mean spring torque over the last step"),
    "speed": ("rad/s", "mean speed over the last step"),
    "time": ("s", "time at the end of the last step"),
    "stiffness": ("N.m/rad", "shaft stiffness"),
    "damping": ("N.m.s/rad", "shaft damping"),
    "inertia": ("kg.m2", "inertia, by which the ends share the inertia that the damper's delay adds"),
}


class InnerEnd(Group):
    """What a flange shows of a shaft in the same FMU."""

    shaft = group(
        stiffness=parameter("N.m/rad", 0, "Stiffness of the whole shaft, the same at both ends", at_least=0),
        damping=parameter("N.m.s/rad", 0, "Damping of the whole shaft, the same at both ends", at_least=0),
        initial_torque=parameter("N.m", 0, "The shaft's torque on this flange at the start"),
        torque=output("N.m", "The shaft's mean torque on this flange over the last step", wired=True),
        stored=output("J", "This end's half of the energy in the shaft's spring"),
        dissipated=output("J", "This end's half of the heat made in the shaft's damper"),
    )


class LineEnd(InnerEnd):
    send = group(
        **{name: output(unit, f"This end's {text}", discrete=True, wired=True) for name, (unit, text) in LINE.items()}
    )
    receive = group(
        **{name: signal(unit, f"The far end's {text}", discrete=True) for name, (unit, text) in LINE.items()}
    )


@remembered
def variables_with_ends(component: type[Component], end: type[InnerEnd] = LineEnd) -> dict[str, Variable]:
    """The part's variables, with such an end at every flange. With line ends, they are those of its loose FMU."""
    found = dict(component.variables())
    for flange, member in walk(component()):
        for short, each in walk(end()) if isinstance(member, Flange) else ():
            if isinstance(each, Variable):
                name = member.freedom.named(flange, short)
                found[name] = replace(member.freedom.variable(each), name=name)
    return found


def is_line_variable(name: str) -> bool:
    """Whether a flange's variable, named from the flange on, belongs to the end of a shaft."""
    return name.startswith(("shaft.", "send.", "receive."))


def is_sent(name: str) -> bool:
    """Whether a variable only carries word to a shaft's far end, and so is of no interest as a result."""
    return ".send." in name
