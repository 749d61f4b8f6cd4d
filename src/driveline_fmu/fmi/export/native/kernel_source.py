"""A program's kernels and messages as C. They hold no value of any one vehicle, so that all share the compiled code."""

from collections import Counter
from collections.abc import Mapping, Sequence

from driveline_fmu.compiler.program import ExchangeProgram, Program
from driveline_fmu.compiler.python_kernels import TOO_MUCH_WORK
from driveline_fmu.fmi.export.native.archive import HEADING
from driveline_fmu.fmi.export.native.c_text import Code, array, structure
from driveline_fmu.fmi.export.native.functions import kernel_functions, slots_in
from driveline_fmu.fmi.export.native.toolchain import ONLY_SELDOM, WITHOUT_SELDOM
from driveline_fmu.symbolic.printer import C, print_kernel
from driveline_fmu.symbolic.routine import Routine, as_c, kernels_in

_HOOKS = {"refresh": "Refresh", "set": "Setter", "differentiate": "Differentiator"}
_SELDOM = ("prepare", "guess", "initialise", "relax", "resume", "verify")


def shortcut_numbers(program: Program) -> dict[str, int]:
    """From 1, by the kernel's name."""
    return {name: number for number, name in enumerate(dict.fromkeys(program.shortcuts.values()), 1)}


def equations_source(prefix: str, program: Program) -> str:
    """Defines the runtime's `Equations` called PREFIX_equations."""
    names = {name: Code(f"{prefix}_{name}") for name in program.kernels}
    kernels, seldom, last_slot = "", "", len(program.slots) - 1
    printed = {name: print_kernel(C, program.graph, kernel, program.slots) for name, kernel in program.kernels.items()}
    for name, bodies in printed.items():
        last_slot = max(last_slot, *(max(slots_in(body)) for body in bodies))
        if name in _SELDOM:
            seldom += kernel_functions(f"{names[name]}_all", bodies).replace("KERNEL ", "SELDOM KERNEL ")
            seldom += f"DEFINED void {names[name]}(double *m) {{ {names[name]}_all(m); }}\n"
            kernels += f"DECLARED Kernel {names[name]};\n"
        else:
            kernels += kernel_functions(names[name], bodies)
    for name, routine in program.routines.items():
        names[name] = Code(f"{prefix}_{name}")
        names[f"{name}_avx"] = Code(f"{prefix}_{name}_avx")
        kernels += kernel_functions(names[name], [as_c(routine, program.slots, names)])
        kernels += _with_avx(names[f"{name}_avx"], routine, program.slots, names, printed)
    names = {name: code for name, code in names.items() if name not in program.called_by_routines}
    messages = [(message.is_error, message.text, program.slots.get(message.given, 0)) for message in program.messages]
    shortcuts = [names.pop(name) for name in shortcut_numbers(program)]
    sections = [
        f'{HEADING}#include "runtime.h"\n',
        f"#ifndef {WITHOUT_SELDOM}\n{seldom}#endif\n#ifndef {ONLY_SELDOM}",
        kernels,
        array("Message", f"{prefix}_messages", messages),
        array("KernelPointer", f"{prefix}_shortcuts", shortcuts),
        structure(
            "Equations",
            f"{prefix}_equations",
            **names,
            shortcuts=Code(f"{prefix}_shortcuts"),
            messages=Code(f"{prefix}_messages"),
            too_much_work=TOO_MUCH_WORK,
            size=len(program.slots),
            spare=last_slot + 1 - len(program.slots),
            first_row_slot=program.slots.get(program.first_row, 0),
            most_rounds=program.most_rounds,
        ),
        "#endif\n",
    ]
    return "\n".join(sections)


def _with_avx(
    name: str, routine: Routine, slots: Mapping[str, int], names: Mapping[str, str], bodies: Mapping[str, Sequence[str]]
) -> str:
    """The routine's twin. Of its kernels, only those that it repeats are worth compiling twice."""
    twins = {kernel: f"{names[kernel]}_avx" for kernel, calls in Counter(kernels_in(routine)).items() if calls > 1}
    text = "".join(kernel_functions(twin, bodies[kernel]) for kernel, twin in twins.items())
    text += kernel_functions(name, [as_c(routine, slots, {**names, **twins})])
    return f"#ifdef AVX\n{text.replace('KERNEL ', 'AVX KERNEL ')}#else\n#define {name} NULL\n#endif\n"


def exchange_source(traced: ExchangeProgram) -> str:
    """Defines the runtime's `Equations` for Model Exchange, and its `Exchange`."""
    slots, states = traced.program.slots, traced.program.continuous_states
    tables = {
        "states": [slots[name] for name in states],
        "rates": [slots[f"der({name})"] for name in states],
        "nominals": [slots[f"nominal.{name}"] for name in states],
        "indicators": [slots[f"indicator.{number}"] for number in range(traced.event_indicators)],
    }
    sections = [
        equations_source("exchange", traced.program),
        f"#ifndef {ONLY_SELDOM}",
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
        "#endif\n",
    ]
    return "\n".join(sections)
