"""A part or a system as a native FMU."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace

from driveline_fmu.cache import cached
from driveline_fmu.compiler.library import Source, exchange_program_of, key_of, program_of, topology_of
from driveline_fmu.compiler.program import Program
from driveline_fmu.compiler.topology import Table
from driveline_fmu.compiler.view import View, seen_through
from driveline_fmu.errors import InputError
from driveline_fmu.files import digest, zipped
from driveline_fmu.fmi.export.arrays import arrays_of
from driveline_fmu.fmi.export.contents import licence_files, shared_contents
from driveline_fmu.fmi.export.description import Form, describe, guid_of, interface_of
from driveline_fmu.fmi.export.description_fmi3 import fmi3_files
from driveline_fmu.fmi.export.native.archive import (
    HEADING,
    code_members,
    interface_files,
    platform_keys,
    runtime_files,
    source_files,
)
from driveline_fmu.fmi.export.native.c_text import Code, structure
from driveline_fmu.fmi.export.native.kernel_source import equations_source, exchange_source
from driveline_fmu.fmi.export.native.model_source import arrays_source, model_source, variables_source
from driveline_fmu.fmi.export.native.toolchain import ALL_PLATFORMS, binaries, this_platform

TOOL = "native"
_OF_A_SIMULATION = ("runtime.h", "messages.c", "instance.c", "simulation.c")
_BARE_MODEL = """#include "runtime.h"
DECLARED const Equations co_simulation_equations;
DEFINED const Model co_simulation_model = {.equations = &co_simulation_equations};
"""


def check_version(fmi: int, *, native: bool) -> None:
    if fmi not in (2, 3):
        raise InputError(f"--fmi {fmi}: it must be 2 or 3.")
    if fmi == 3 and not native:
        raise InputError("FMI 3.0 can be chosen for native FMUs only, as pythonfmu makes FMI 2.0. Add --native.")


def build_native_fmu(
    component: Source,
    values: Mapping[str, float] | None = None,
    table: Table | None = None,
    *,
    platforms: Sequence[str] = ALL_PLATFORMS,
    sources: bool = True,
    times: tuple[float, float] | None = None,
    model_exchange: bool = True,
    view: View | None = None,
    fmi: int = 2,
    instead: Mapping[str, bytes] | None = None,
) -> bytes:
    """The archive, with `values` as its start values and `table` as its time table.

    `times` are the step and the stop time that it suggests to a host. `fmi` is the standard's version, 2 or 3.
    It holds any files in `instead` in place of its manual and its reference results.
    """
    key, starts = key_of(component), dict(values or {})
    start = json.dumps({"format": 1, "values": starts, "table": table or _default_table(component)}, sort_keys=True)

    def build() -> bytes:
        program = program_of(component)
        rows, exchange = (
            table or program.default_table,
            model_exchange and program.continuous_states and exchange_program_of(component),
        )
        files = runtime_files(*interface_files(fmi, model_exchange=bool(exchange)))
        files["equations.c"] = _equations(component)
        files["ports.c"] = variables_source("co_simulation", seen_through(view, program))
        interface, form = interface_of(program, view), Form(TOOL, source_files(sources))
        if times:
            interface = replace(interface, step=times[0], stop_time=times[1])
        if exchange:
            files |= _exchange_files(component, view)
            initial = _either(interface.initial_dependencies, exchange.program.initial_dependencies)
            direct = view.dependencies(exchange.dependencies, program) if view else exchange.dependencies
            jumping = _jumping_states(seen_through(view, exchange.program))
            interface = replace(interface, dependencies=direct, initial_dependencies=initial, jumping_states=jumping)
            form = replace(form, event_indicators=exchange.event_indicators)
        identity = digest(start, repr((times, view)), *files.values())
        models = [(exchange.program, "exchange", {"exchange": Code("&exchange_layout")})] if exchange else []
        models.append((program, "co_simulation", {"for_exchange": Code("&exchange_model")} if exchange else {}))
        files["model.c"] = HEADING + model_source(guid_of(identity), starts, rows, models)
        shown = seen_through(view, program)
        arrays = arrays_of(shown, starts, topology_of(component).parts) if fmi == 3 else None
        contents = (
            {**instead, **licence_files()}
            if instead
            else shared_contents(component, starts, rows, view, native=True, arrays=arrays)
        )
        if arrays is not None:
            files["arrays.c"] = arrays_source(shown, arrays, starts)
            contents |= fmi3_files(interface, arrays, starts, identity, form)
            contents["terminalsAndIcons/icon.png"] = contents.pop("model.png")
        else:
            contents["modelDescription.xml"] = describe(interface, starts, identity, form)
        members = code_members(interface.name, files, platforms, sources, fmi) | contents
        if not view:
            members["resources/start.json"] = start  # for joining it with others; the binary reads no file
        return zipped(members)

    return cached(
        f"native {fmi} {key} {sorted(platforms)} {sources} {times} {model_exchange} {view} {start} {instead}", build
    )


def simulation_library(source: Source) -> bytes:
    """For this machine: the FMU's own equations and stepping, under the loop in simulation.c."""

    def build() -> bytes:
        files = {name: text for name, text in runtime_files("simulation.c").items() if name in _OF_A_SIMULATION}
        files |= {"equations.c": _equations(source), "model.c": _BARE_MODEL}
        (binary,) = binaries("simulation", files, [this_platform()]).values()
        return binary

    return cached(f"simulation {key_of(source)} {this_platform()}", build)


def _equations(source: Source) -> str:
    text = cached(f"C {key_of(source)}", lambda: equations_source("co_simulation", program_of(source)).encode())
    return text.decode()


def _exchange_files(source: Source, view: View | None) -> dict[str, str]:
    exchange = exchange_program_of(source)
    equations = cached(f"C exchange {key_of(source)}", lambda: exchange_source(exchange).encode()).decode()
    ports = variables_source("exchange", seen_through(view, exchange.program))
    return {"exchange_equations.c": equations, "exchange_ports.c": ports}


def exchange_libraries(
    source: Source, values: Mapping[str, float], table: Table, view: View, platforms: Sequence[str]
) -> tuple[str, dict[str, bytes]]:
    """The GUID and the binaries of FMI 2.0's Model Exchange alone, by their paths in an FMU."""
    files = runtime_files(*interface_files(2, model_exchange=True)) | _exchange_files(source, view)
    program = exchange_program_of(source).program
    rows = table or program.default_table
    guid = guid_of(digest(repr((sorted(values.items()), rows)), *files.values()))
    files["model.c"] = model_source(guid, values, rows, [(program, "exchange", {"exchange": Code("&exchange_layout")})])
    files["model.c"] += structure("Model", "co_simulation_model", for_exchange=Code("&exchange_model"))
    return guid, binaries(view.name, files, platform_keys(platforms))


def _jumping_states(program: Program) -> list[str]:
    """An input that still counts as a start value may set them all anew."""
    changed = program.kernels["update"]
    return [state for state in program.continuous_states if program.opening or program.inner(state) in changed]


def _default_table(source: Source) -> Table:
    return source.default_table if isinstance(source, type) else ()


def _either(
    one: Mapping[str, Sequence[str]] | None, other: Mapping[str, Sequence[str]] | None
) -> Mapping[str, Sequence[str]] | None:
    """One description serves both interfaces."""
    return one and other and {name: list(dict.fromkeys([*one[name], *other.get(name, ())])) for name in one}
