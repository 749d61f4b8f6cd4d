"""The table on an FMU's page of the parameters that are not tunable."""

import re

from driveline_fmu.compiler.program import Program
from driveline_fmu.compiler.topology import Topology, prefix_of
from driveline_fmu.compiler.trace import trace
from driveline_fmu.compiler.tuning import why_fixed
from driveline_fmu.symbolic.expression import tracing


def fixed_table(program: Program, topology: Topology) -> str:
    with tracing():
        traces = [trace(kind, prefix_of(part)) for part, kind in topology.parts.items()]
        reasons = why_fixed({program.inner(name): each for name, each in program.variables.items()}, traces)
    listed: dict[str, dict[str, None]] = {}
    for name in (name for name in program.variables if program.inner(name) in reasons):
        listed.setdefault(reasons[program.inner(name)], {})[re.sub(r"\[\d+]", "[N]", name)] = None
    rows = [f"| {reason} | {', '.join(f'`{name}`' for name in names)} |" for reason, names in listed.items()]
    return "\n".join(["| Why it is fixed | Parameters |", "|---|---|", *rows]) if rows else ""
