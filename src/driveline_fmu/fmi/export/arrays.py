"""The arrays that an FMI 3.0 description has in place of a list's parameters, and for the cells of a table."""

import math
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from driveline_fmu.compiler.program import Program
from driveline_fmu.fmi.export.ssp_xml import Shaped
from driveline_fmu.modelling.declaration import Variable, parameter, value_reference
from driveline_fmu.modelling.table import CELLS, POINTS, ROWS

# Above those of the program's own variables. runtime/fmi3.h has the first too.
TIME_REFERENCE, _FIRST_ARRAY_REFERENCE = 0x40000000, 0x50000000
ELEMENT_NAMES = "org.driveline-fmu.elements"  # the type of an annotation
_INDEX = re.compile(r"\[(\d+)]")


@dataclass(frozen=True)
class Array:
    variable: Variable
    shape: tuple[int, ...]
    starts: tuple[float, ...]
    members: tuple[str, ...] = ()  # the parameters that it lists, or else
    table: str = ""  # the parameter of the table whose cells it has,
    offset: int = 0  # from this one on
    is_axis: bool = False
    reference: int = 0


def arrays_of(program: Program, values: Mapping[str, Any], parts: Collection[str]) -> list[Array]:
    """An index in the name of one of the `parts`, as of two half shafts, makes no array."""
    found, names, references = [], set(program.variables), set[int]()
    for array in (*_lists(program, values, parts), *_tables(program, values)):
        if array.variable.name not in names:
            reference = _FIRST_ARRAY_REFERENCE + value_reference(array.variable.name) // 4
            while reference in references:
                reference += 1
            names.add(array.variable.name)
            references.add(reference)
            found.append(replace(array, reference=reference))
    return found


def _lists(program: Program, values: Mapping[str, Any], parts: Collection[str]) -> Iterator[Array]:
    """`ratio[2]` goes into `ratio`, and `curve[2].speed` into `curve.speed`."""
    lists: dict[str, dict[tuple[int, ...], str]] = {}
    for name, variable in program.variables.items():
        part = next((part for part in parts if "[" in part and name.startswith(f"{part}.")), "")
        short = name.removeprefix(part)
        if variable.causality == "parameter" and (place := tuple(map(int, _INDEX.findall(short)))):
            lists.setdefault(part + _INDEX.sub("", short), {})[place] = name
    for name, by_place in lists.items():
        members, shape = tuple(by_place[place] for place in sorted(by_place)), max(by_place)
        variables = [program.variables[member] for member in members]
        alike = {replace(each, name=name, default=0, description=variables[0].description) for each in variables}
        if len(alike) == 1 and len(members) == math.prod(shape):  # and none is hidden
            starts = tuple(values.get(program.inner(each.name), each.default) for each in variables)
            yield Array(replace(variables[0], name=name), shape, starts, members)


def _tables(program: Program, values: Mapping[str, Any]) -> Iterator[Array]:
    for name, variable in program.variables.items():
        cells = values.get(program.inner(name) + CELLS, variable.cells) if variable.axes else ()
        shape = tuple(map(int, cells[ROWS:POINTS]))
        if math.prod(shape) == 1 or program.inner(name) + CELLS not in program.tables:
            continue
        offset = POINTS
        for axis, length in zip(variable.axes, shape, strict=False):
            points = parameter(axis.unit, 0, f"The {axis.name} at each point of {name}")
            points = replace(points, name=f"{name}_{axis.name}")
            if length > 1:
                yield Array(points, (length,), cells[offset : offset + length], (), name, offset, is_axis=True)
            offset += length
        offset, text = POINTS + sum(shape), f"The values of {name}, whose peak that parameter scales"
        own = replace(variable, name=f"{name}_values", description=text, tunable=False)
        yield Array(own, shape if shape[1] > 1 else shape[:1], cells[offset:], (), name, offset)


def gathered(values: Mapping[str, tuple[Variable, Any]], arrays: Iterable[Array]) -> dict[str, tuple[Variable, Any]]:
    """With the members of each array as one value, in its shape. Those not among the `values` start as usual."""
    found = dict(values)
    for array in (array for array in arrays if not found.keys().isdisjoint(array.members)):
        cells = [found.pop(name, (None, start))[1] for name, start in zip(array.members, array.starts, strict=True)]
        found[array.variable.name] = array.variable, Shaped(array.shape, tuple(cells))
    return found
