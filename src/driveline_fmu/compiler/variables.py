"""The variables of a whole topology, by their full names."""

from dataclasses import replace

from driveline_fmu.compiler.topology import Topology, prefix_of
from driveline_fmu.compiler.trace import SHARED, flanges_of
from driveline_fmu.modelling.declaration import Variable, parameter
from driveline_fmu.modelling.freedom import Freedom
from driveline_fmu.modelling.line_end import InnerEnd, LineEnd, variables_with_ends

LONGEST_STEP = replace(parameter("s", 0.5, "Longest step that the solver takes", above=0), name="max_step")


def freedoms_of(topology: Topology) -> dict[str, Freedom]:
    """Of every flange."""
    parts = topology.parts.items()
    return {prefix_of(part) + name: each for part, kind in parts for name, each in flanges_of(kind).items()}


def variables_of(topology: Topology) -> dict[str, Variable]:
    """An input that a wire drives is a local. A flange gains the variables of any shaft that ends at it."""
    found = {} if topology.is_one_part else {LONGEST_STEP.name: LONGEST_STEP}
    wired, hidden = {wire.target for wire in topology.wires}, set(topology.hidden)
    ends = dict.fromkeys(topology.shaft_ends, InnerEnd) | dict.fromkeys(topology.line_ends, LineEnd)
    for part, component in topology.parts.items():
        prefix, flanges = prefix_of(part), flanges_of(component)
        for short, declared in variables_with_ends(component, LineEnd).items():
            name, flange = prefix + short, prefix + next((f for f in flanges if short.startswith(f"{f}.")), "")
            present = variables_with_ends(component, ends[flange]) if flange in ends else component.variables()
            if short in present and short not in SHARED and hidden.isdisjoint((name, flange)):
                found[name] = replace(declared, name=name, causality="local" if name in wired else declared.causality)
    for name in topology.left_out:
        limit = found[name].optional_item or f"other than {found[name].default:g}"
        found[name] = replace(found[name], description=f"{found[name].description}; cannot be {limit} in this FMU")
    return found
