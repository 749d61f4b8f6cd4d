"""A component as a native FMU."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace

from driveline_fmu.cache import cached
from driveline_fmu.compiler.program import exchange_program_of, program_of
from driveline_fmu.export.contents import shared_contents
from driveline_fmu.export.description import Form, describe, guid_of, interface_of
from driveline_fmu.export.native.archive import HEADING, code_members, runtime_files, source_files
from driveline_fmu.export.native.c_text import Code
from driveline_fmu.export.native.component_source import component_source
from driveline_fmu.export.native.exchange_source import exchange_prefix, exchange_source
from driveline_fmu.export.native.model_source import Entry, Part, model_source, place
from driveline_fmu.export.native.toolchain import ALL_PLATFORMS
from driveline_fmu.export.python_kernels import Table
from driveline_fmu.files import digest, zipped
from driveline_fmu.modelling.component import Component

TOOL = "native"


def build_native_fmu(
    component: type[Component],
    values: Mapping[str, float] | None = None,
    table: Table | None = None,
    *,
    platforms: Sequence[str] = ALL_PLATFORMS,
    sources: bool = True,
) -> bytes:
    """The archive, with `values` as its start values and `table` as its time table."""
    part, name = Part("", component, dict(values or {}), table), component.__name__
    start = json.dumps({"format": 1, "values": part.values, "table": part.rows}, sort_keys=True)

    def build() -> bytes:
        program = program_of(component)
        files = runtime_files("alone.c") | {f"{name}.c": component_source(component)}
        if component.model_exchange:
            files |= runtime_files("model_exchange.c") | {f"{name}_exchange.c": exchange_source(component)}
        identity = digest(start, *files.values())
        files["model.c"] = _models(part, guid_of(identity))
        interface, form = interface_of(program), Form(TOOL, source_files(sources))
        if component.model_exchange:
            exchange = exchange_program_of(component)
            initial = exchange.program.initial_dependencies
            interface = replace(interface, dependencies=exchange.dependencies, initial_dependencies=initial)
            form = replace(form, event_indicators=exchange.event_indicators)
        members = code_members(name, files, platforms, sources)
        members["modelDescription.xml"] = describe(interface, part.values, identity, form)
        members["resources/start.json"] = start  # for fusing; the binary reads no file
        return zipped(members | shared_contents(component, part.values, part.rows, native=True))

    return cached(f"native {name} {sorted(platforms)} {sources} {start}", build)


def _models(part: Part, guid: str) -> str:
    """The C file that holds the start values, for each interface that the component offers."""
    program = program_of(part.component)
    entries = [Entry(variable.reference, 1, port) for port, variable in enumerate(program.variables.values())]
    text, more = f'{HEADING}#include "runtime.h"\n\n', {}
    if part.component.model_exchange:
        placed = place(part, exchange_program_of(part.component).program, 0, exchange_prefix(part.component))
        text += "DECLARED const Exchange exchange_layout;\n"
        text += model_source("exchange_model", guid, [placed], entries, placed.end, exchange=Code("&exchange_layout"))
        more["for_exchange"] = Code("&exchange_model")
    placed = place(part, program, 0)
    return text + model_source("co_simulation_model", guid, [placed], entries, placed.end, **more)
