"""The variables of a whole topology, by their full names."""

from dataclasses import replace

from driveline_fmu.compiler.topology import Topology, prefix_of
from driveline_fmu.compiler.trace import SHARED, flanges_of
from driveline_fmu.modelling.declaration import Variable, parameter
from driveline_fmu.modelling.flange import is_line_variable

LONGEST_STEP = replace(parameter("s", 0.5, "Longest step that the solver takes", above=0), name="max_step")


def variables_of(topology: Topology) -> dict[str, Variable]:
    """An input that a wire drives is a local, and so is what a flange would receive from a shaft in the same FMU."""
    found = {} if topology.is_one_part else {LONGEST_STEP.name: LONGEST_STEP}
    wired, line_ends, hidden = {wire.target for wire in topology.wires}, set(topology.line_ends), set(topology.hidden)
    for part, component in topology.parts.items():
        prefix, flanges = prefix_of(part), flanges_of(component)
        for short, declared in component.variables().items():
            name, flange = prefix + short, next((f for f in flanges if short.startswith(f"{f}.")), "")
            if short in SHARED or name in hidden or prefix + flange in hidden:
                continue
            causality, discrete = "local" if name in wired else declared.causality, declared.discrete
            if flange and is_line_variable(short[len(flange) + 1 :]) and prefix + flange not in line_ends:
                if prefix + flange not in topology.shaft_ends:
                    continue
                causality, discrete = "local" if causality == "input" else causality, False
            found[name] = replace(declared, name=name, causality=causality, discrete=discrete)
    return found
