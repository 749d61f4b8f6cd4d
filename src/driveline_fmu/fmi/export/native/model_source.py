"""The C that makes an FMU of a program: its variables, and its start values and time table."""

from collections.abc import Mapping, Sequence
from typing import Any

from driveline_fmu.compiler.program import Program
from driveline_fmu.compiler.python_kernels import ports
from driveline_fmu.compiler.topology import Table
from driveline_fmu.errors import InputError, suggest
from driveline_fmu.fmi.export.arrays import Array
from driveline_fmu.fmi.export.native.archive import HEADING
from driveline_fmu.fmi.export.native.c_text import Code, array, structure
from driveline_fmu.fmi.export.native.kernel_source import shortcut_numbers
from driveline_fmu.modelling.table import CELLS


def variables_source(prefix: str, program: Program) -> str:
    """Defines the runtime's `Ports` called PREFIX_ports."""
    listed, shortcuts, rows = ports(program), shortcut_numbers(program), []
    for port in listed:
        inner = program.inner(port.name)
        settable = port.causality in ("parameter", "input")
        kinds = (
            port.type.replace("Enumeration", "Integer").upper(),
            port.causality.upper() if settable else "CALCULATED",
        )
        slots = port.slot, *(program.slots.get(f"{kind}.{inner}", 0) for kind in ("seed", "change"))
        shortcut = shortcuts.get(program.shortcuts.get(inner, ""), 0)
        limits = float(port.low), float(port.high), port.complaint if settable else "", port.default
        flags = port.tunable, port.observed, port.rounded, port.opening
        rows.append((port.name, port.reference, *slots, *map(Code, kinds), *flags, shortcut, *limits))
    # At most half full. Value references are hashes already.
    hashed = [0] * (2 << len(listed).bit_length())
    for number, port in enumerate(listed, 1):
        place = port.reference % len(hashed)
        while hashed[place]:
            place = (place + 1) % len(hashed)
        hashed[place] = number
    members = {"all": Code(f"{prefix}_all"), "count": len(rows), "hashed": Code(f"{prefix}_hashed")}
    sections = [
        f'{HEADING}#include "runtime.h"\n',
        array("Port", f"{prefix}_all", rows),
        array("int", f"{prefix}_hashed", hashed),
        structure("Ports", f"{prefix}_ports", **members, mask=len(hashed) - 1),
    ]
    return "\n".join(sections)


def _cells_of(program: Program, values: Mapping[str, Any]) -> tuple[list[float], dict[str, int]]:
    """Those of all tables in a row, and the place at which each table begins."""
    cells, places = list[float](), dict[str, int]()
    for name, default in program.tables.items():
        places[name] = len(cells)
        cells += values.get(name, default)
    return cells, places


def arrays_source(program: Program, arrays: Sequence[Array], values: Mapping[str, Any]) -> str:
    """Defines FMI 3.0's `model_arrays`."""
    sections, rows, places = [f'{HEADING}#include "fmi3.h"\n'], [], _cells_of(program, values)[1]
    for number, each in enumerate(arrays):
        variable, members = each.variable, Code(f"array_members_{number}") if each.members else None
        sections += [array("unsigned", members, map(program.references.get, each.members))] if members else []
        table = places[program.inner(each.table) + CELLS] if each.table else 0
        peak = program.references[each.table] if each.table and not each.is_axis else 0
        kind = Code(variable.type.replace("Enumeration", "Integer").upper())
        limits = map(float, variable.limits)
        rows.append((variable.name, each.reference, kind, len(each.starts), members, table, each.offset, peak, *limits))
    sections += [array("Array", "all_arrays", rows)] if rows else []
    listed = Code("all_arrays") if rows else None
    return "\n".join([*sections, structure("Arrays", "model_arrays", all=listed, count=len(rows))])


def model_source(
    guid: str, values: Mapping[str, Any], table: Table, models: Sequence[tuple[Program, str, Mapping[str, Code]]]
) -> str:
    """Defines the runtime's `Model` called PREFIX_model for each program, prefix and further members."""
    lines = (Code(", ".join(repr(float(cell)) for cell in row)) for row in table)
    sections = ['#include "runtime.h"\n', array("double", "time_table", lines)]
    cells, places = _cells_of(models[0][0], values)
    values = {**values, **places}
    sections.append(array("double", "table_cells", [Code(",".join(map(repr, cells)))] * bool(cells)))
    for program, prefix, more in models:
        settable = [name for name, v in program.variables.items() if v.causality in ("parameter", "input")]
        for name in values.keys() - settable - places.keys():
            if not name.startswith(("built.", "follows.", "setting.")):
                raise InputError(f"{program.name} has no parameter or input '{name}'. {suggest(name, settable)}")
        starts = sorted(
            (program.slots[n], float(value), n in places) for n, value in values.items() if n in program.slots
        )
        sections += [
            f"DECLARED const Equations {prefix}_equations;\nDECLARED const Ports {prefix}_ports;",
            "DECLARED const Exchange exchange_layout;\n" * ("exchange" in more),
            array("Start", f"{prefix}_starts", starts),
            structure(
                "Model",
                f"{prefix}_model",
                guid=guid,
                equations=Code(f"&{prefix}_equations"),
                ports=Code(f"&{prefix}_ports"),
                starts=Code(f"{prefix}_starts"),
                start_count=len(starts),
                cells=Code("table_cells"),
                cell_count=len(cells),
                table=Code("time_table"),
                table_rows=len(table),
                table_columns=len(table[0]) if table else 0,
                **more,
            ),
        ]
    return "\n".join(sections)
