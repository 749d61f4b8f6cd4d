"""A part or a system as a native FMU."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace

from driveline_fmu.cache import cached
from driveline_fmu.compiler.library import Source, exchange_program_of, key_of, program_of
from driveline_fmu.compiler.topology import Table
from driveline_fmu.compiler.view import View, seen_through
from driveline_fmu.files import digest, zipped
from driveline_fmu.fmi.export.contents import shared_contents
from driveline_fmu.fmi.export.description import Form, describe, guid_of, interface_of
from driveline_fmu.fmi.export.native.archive import HEADING, code_members, runtime_files, source_files
from driveline_fmu.fmi.export.native.c_text import Code
from driveline_fmu.fmi.export.native.kernel_source import equations_source, exchange_source
from driveline_fmu.fmi.export.native.model_source import model_source, variables_source
from driveline_fmu.fmi.export.native.toolchain import ALL_PLATFORMS

TOOL = "native"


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
) -> bytes:
    """The archive, with `values` as its start values and `table` as its time table.

    `times` are the step and the stop time that it suggests to a host.
    """
    key, starts = key_of(component), dict(values or {})
    start = json.dumps({"format": 1, "values": starts, "table": table or _default_table(component)}, sort_keys=True)

    def build() -> bytes:
        program = program_of(component)
        rows, exchange = (
            table or program.default_table,
            model_exchange and program.continuous_states and exchange_program_of(component),
        )
        files = runtime_files("fmi2.c")
        files["equations.c"] = cached(f"C {key}", lambda: equations_source("co_simulation", program).encode()).decode()
        files["ports.c"] = variables_source("co_simulation", seen_through(view, program))
        interface, form = interface_of(program, view), Form(TOOL, source_files(sources))
        if times:
            interface = replace(interface, step=times[0], stop_time=times[1])
        if exchange:
            files |= runtime_files("model_exchange.h", "model_exchange.c", "fmi2_exchange.c")
            files["exchange_equations.c"] = cached(
                f"C exchange {key}", lambda: exchange_source(exchange).encode()
            ).decode()
            files["exchange_ports.c"] = variables_source("exchange", seen_through(view, exchange.program))
            initial = _either(interface.initial_dependencies, exchange.program.initial_dependencies)
            direct = view.dependencies(exchange.dependencies, program) if view else exchange.dependencies
            interface = replace(interface, dependencies=direct, initial_dependencies=initial)
            form = replace(form, event_indicators=exchange.event_indicators)
        identity = digest(start, repr((times, view)), *files.values())
        models = [(exchange.program, "exchange", {"exchange": Code("&exchange_layout")})] if exchange else []
        models.append((program, "co_simulation", {"for_exchange": Code("&exchange_model")} if exchange else {}))
        files["model.c"] = HEADING + model_source(guid_of(identity), starts, rows, models)
        members = code_members(interface.name, files, platforms, sources)
        members["modelDescription.xml"] = describe(interface, starts, identity, form)
        if not view:
            members["resources/start.json"] = start  # for joining it with others; the binary reads no file
        # An export's Modelica model takes its binary straight from the archive.
        stored = (".so", ".dll", ".dylib") if view else ()
        return zipped(members | shared_contents(component, starts, rows, view, native=True), stored)

    return cached(f"native {key} {sorted(platforms)} {sources} {times} {model_exchange} {view} {start}", build)


def _default_table(source: Source) -> Table:
    return source.default_table if isinstance(source, type) else ()


def _either(
    one: Mapping[str, Sequence[str]] | None, other: Mapping[str, Sequence[str]] | None
) -> Mapping[str, Sequence[str]] | None:
    """One description serves both interfaces."""
    return one and other and {name: list(dict.fromkeys([*one[name], *other.get(name, ())])) for name in one}
