"""Faster kernels for each part of a fused system, for as long as it is used the way that it was built.

A part in a system leaves most of its component's generality unused: other kinds, absent shafts, loads that nothing
drives, checks on the wiring. The runtime takes these kernels only while their assumptions hold, so parameters and
inputs can still be set to anything.
"""

from collections.abc import Sequence
from itertools import islice

from driveline_fmu.compiler.program import Program, program_of
from driveline_fmu.export.connection import Connection
from driveline_fmu.export.native.archive import HEADING
from driveline_fmu.export.native.c_text import Code, structure
from driveline_fmu.export.native.model_source import Part
from driveline_fmu.export.native.rehearsal import FAILURES, rehearse
from driveline_fmu.export.native.specialise import Specialiser
from driveline_fmu.export.printer import C, print_kernel
from driveline_fmu.files import digest

STEPPING = ("begin", "attempt", "finish")
SETTLING_STEPS = 3  # as in runtime/fused.c
# Beside the constants, these are the slots that a constant step leaves alone once those first steps are over.
_SETTLED = ("step", "clock.first_step", "clock.last_step", "clock.is_second")
_STEP = """static bool @_step(Fmu *fmu, const Part *part, double *m) {
    return run_step(fmu, part, m, @_begin, @_attempt, @_finish);
}
"""


def steady_sources(parts: Sequence[Part], wires: Sequence[Connection], step: float) -> dict[str, tuple[str, str]]:
    """By part: the name of a `Shortcut`, and the C that defines it. Parts of the same structure get the same."""
    try:
        instances = next(islice(rehearse(parts, wires, step), SETTLING_STEPS, None))
    except FAILURES:
        return {}
    programs = {part.name: program_of(part.component) for part in parts}
    sources = {}
    for name, program in programs.items():
        incoming = [wire for wire in wires if wire.target == name]
        changing = {wire.target_variable for wire in incoming if _changes(programs[wire.source], wire.source_variable)}
        steady = {
            slot: instances[name].memory[index]
            for slot, index in program.slots.items()
            if _is_steady(program, slot) and slot not in changing
        }
        # In one FMU no part is ever late.
        punctual = ["clock.reached", *(wire.target_variable for wire in incoming if _carries_time(wire))]
        sources[name] = _source(program, Specialiser(program.graph, steady, dict.fromkeys(punctual, "clock.now")))
    return sources


def _changes(program: Program, output: str) -> bool:
    return any(output in program.kernels[name] for name in (*STEPPING, "observe"))


def _is_steady(program: Program, slot: str) -> bool:
    if variable := program.variables.get(slot):
        # Hosts do drive the flanges, and allowing for that costs one addition.
        return variable.causality == "parameter" or (variable.causality == "input" and not slot.endswith(".torque"))
    return slot in _SETTLED or slot.startswith("constant.") or slot.endswith(".far.inertia")


def _carries_time(wire: Connection) -> bool:
    return (
        wire.source_variable.endswith(".send.time")
        and (wire.factor, wire.offset) == (1, 0)
        and (wire.target_variable.endswith(".receive.time"))
    )


def _source(program: Program, specialiser: Specialiser) -> tuple[str, str]:
    kernels = {name: specialiser.kernel(program.kernels[name]) for name in STEPPING}
    kernels["check"] = {"steady": specialiser.condition()}
    slots = program.slots | {"steady": -4}  # STEADY in runtime/runtime.h
    sections = [
        f'{HEADING}#include "fused.h"\n',
        *(print_kernel(C, f"@_{name}", specialiser.graph, kernel, slots) for name, kernel in kernels.items()),
        _STEP,
        structure("Shortcut", "@", check=Code("@_check"), step=Code("@_step")),
    ]
    text = "\n".join(sections)
    symbol = f"{program.name}_{digest(text)[:8]}"
    return symbol, text.replace("@", symbol)
