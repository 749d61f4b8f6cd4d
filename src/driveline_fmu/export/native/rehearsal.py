"""The first steps of a system, run in Python while its FMU is being built."""

from collections.abc import Iterator, Sequence
from itertools import count

from driveline_fmu.compiler.instance import Instance, Refusal
from driveline_fmu.export.connection import Connection
from driveline_fmu.export.native.model_source import Part
from driveline_fmu.export.python_kernels import instantiate

# A system that cannot start is still built, since a host may set other values, and is otherwise told what is wrong.
FAILURES = (Refusal, ArithmeticError, ValueError)
_SETTLING_ROUNDS = 100


def rehearse(parts: Sequence[Part], wires: Sequence[Connection], step: float) -> Iterator[dict[str, Instance]]:
    """The same instances, by name: at the start, and then after each step."""
    instances = {part.name: instantiate(part.component, part.values, part.table) for part in parts}

    def exchange() -> list[float]:
        values = []
        for wire in wires:
            source = instances[wire.source]
            values.append(wire.carry(source.get(source.ports[wire.source_variable])))
        for wire, value in zip(wires, values, strict=True):
            instances[wire.target].set(instances[wire.target].ports[wire.target_variable], value)
        return values

    for instance in instances.values():
        instance.enter_initialisation()
    if not any(exchange() == exchange() for _ in range(_SETTLING_ROUNDS)):
        raise Refusal("the start values do not settle.")
    for instance in instances.values():
        instance.exit_initialisation()
    for number in count():
        yield instances
        for instance in instances.values():
            instance.step(number * step, step)
        exchange()
