"""A mechanism's Model Exchange program as C."""

from driveline_fmu.cache import cached
from driveline_fmu.compiler.program import exchange_program_of
from driveline_fmu.export.native.c_text import Code, array, structure
from driveline_fmu.export.native.component_source import program_source
from driveline_fmu.modelling.component import Component

_HOOKS = {"refresh": "Refresh", "set": "Setter", "differentiate": "Differentiator"}


def exchange_prefix(component: type[Component]) -> str:
    return f"{component.__name__}_exchange"


def exchange_source(component: type[Component]) -> str:
    """Defines the runtime's `Component` for Model Exchange, and its `Exchange`."""

    def generate() -> bytes:
        traced, prefix = exchange_program_of(component), exchange_prefix(component)
        program = traced.program
        slots, states = program.slots, program.continuous_states
        tables = {
            "states": [slots[name] for name in states],
            "rates": [slots[f"der({name})"] for name in states],
            "nominals": [slots[f"nominal.{name}"] for name in states],
            "indicators": [slots[f"indicator.{number}"] for number in range(traced.event_indicators)],
            "seeds": [slots.get(f"seed.{name}", 0) for name in program.variables],
            "changes": [slots.get(f"change.{name}", 0) for name in program.variables],
        }
        sections = [
            program_source(program, prefix),
            "".join(f"DECLARED {kind} exchange_{name};\n" for name, kind in _HOOKS.items()),
            *(array("int", f"slots_of_{name}", rows) for name, rows in tables.items()),
            structure(
                "Exchange",
                "exchange_layout",
                **{name: Code(f"exchange_{name}") for name in _HOOKS},
                **{name: Code(f"slots_of_{name}") for name in tables},
                state_count=len(states),
                indicator_count=traced.event_indicators,
            ),
        ]
        return "\n".join(sections).encode()

    return cached(f"C exchange kernels {component.__name__}", generate).decode()
