"""Which values would give away those that an export hides."""

from collections.abc import Collection, Mapping

from driveline_fmu.compiler.program import Program
from driveline_fmu.symbolic.graph import LEAVES


def derived_from(hidden: Collection[str], start: Program, values: Mapping[str, float]) -> set[str]:
    """The parameters that the `start` works out from any of the `hidden` ones, such as the mass that a driver feels."""
    if not hidden:
        return set()
    reached = _slots_reached([*hidden, *(name for name in start.tables if name.partition(":")[0] in hidden)], start)
    derived = {name for name in start.variables if values.get(f"follows.{name}") and f"start.{name}" in reached}
    starts = {name for name in derived if name.rpartition(".")[2].startswith("initial_") or name.endswith("_at_start")}
    # A start at rest tells nothing, and the host may want to set another.
    return derived if any(map(values.get, starts)) else derived - starts


def _slots_reached(names: Collection[str], program: Program) -> set[str]:
    """Through all of the program's kernels, run in any order and any number of times."""
    users: dict[int | str, list[int | str]] = {}  # of each node and each slot
    for index, (operation, *operands) in enumerate(program.graph.nodes):
        for used in operands if operation == "load" or operation not in LEAVES else ():
            users.setdefault(used, []).append(index)
    for kernel in program.kernels.values():
        for slot, node in kernel.items():
            users.setdefault(node, []).append(slot)
    reached: set[int | str] = set(names)
    pending = list(reached)
    while pending:
        new = set(users.get(pending.pop(), ())) - reached
        reached |= new
        pending += new
    return {slot for slot in reached if isinstance(slot, str)}
