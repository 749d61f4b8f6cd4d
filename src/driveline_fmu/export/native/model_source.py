"""The small C file that makes one FMU out of components: their places in memory, start values and tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from driveline_fmu.compiler.program import Program
from driveline_fmu.errors import InputError, suggest
from driveline_fmu.export.native.c_text import Code, array, structure
from driveline_fmu.export.python_kernels import Table
from driveline_fmu.modelling.component import Component

FLAG_SLOTS = 4  # that the runtime keeps in front of each part's own


@dataclass(frozen=True)
class Part:
    """A component in a system, with its start values and time table."""

    name: str
    component: type[Component]
    values: Mapping[str, float] = field(default_factory=dict)
    table: Table | None = None

    @property
    def rows(self) -> Table:
        return self.table or self.component.default_table


class Placed(NamedTuple):
    """A part as the runtime sees it."""

    name: str | None
    symbol: str  # of its `Component`
    offset: int
    end: int
    starts: Mapping[int, float]  # by slot of the whole memory
    table: Table = ()


class Entry(NamedTuple):
    """The runtime's `Variable`."""

    reference: int
    part: int  # from 1
    port: int
    connected: bool = False


def place(part: Part, program: Program, after: int, prefix: str = "") -> Placed:
    """`part` in the memory that follows the first `after` slots. `prefix` is as for `program_source`."""
    offset = after + FLAG_SLOTS
    settable = [name for name, variable in program.variables.items() if variable.causality in ("parameter", "input")]
    for name in part.values.keys() - settable:
        raise InputError(f"{part.name or program.name} has no parameter or input '{name}'. {suggest(name, settable)}")
    starts = {offset + program.slots[name]: float(value) for name, value in part.values.items()}
    symbol = f"{prefix or program.name}_component"
    return Placed(part.name or None, symbol, offset, offset + len(program.slots), starts, part.rows)


def model_source(
    symbol: str, guid: str, parts: Sequence[Placed], entries: Sequence[Entry], size: int, **more: Code
) -> str:
    """Defines the runtime's `Model` called `symbol`, with any `more` members."""
    sections = [f"DECLARED const Component {name};\n" for name in dict.fromkeys(part.symbol for part in parts)]
    rows = []
    for number, part in enumerate(parts):
        table = Code(f"{symbol}_table{number}") if part.table else None
        if table:
            lines = (Code(", ".join(repr(float(cell)) for cell in row)) for row in part.table)
            sections.append(array("double", table, lines))
        rows.append((part.name, Code(f"&{part.symbol}"), part.offset, table, len(part.table)))
    starts = sorted(start for part in parts for start in part.starts.items())
    hashed = _hash_table(entries)
    sections += [
        array("Part", f"{symbol}_parts", rows),
        array("Variable", f"{symbol}_variables", hashed),
        array("Start", f"{symbol}_starts", starts),
        structure(
            "Model",
            symbol,
            guid=guid,
            parts=Code(f"{symbol}_parts"),
            part_count=len(parts),
            size=size,
            variables=Code(f"{symbol}_variables"),
            mask=len(hashed) - 1,
            starts=Code(f"{symbol}_starts"),
            start_count=len(starts),
            **more,
        ),
    ]
    return "\n".join(sections)


def _hash_table(entries: Sequence[Entry]) -> list[tuple[int, ...]]:
    """At most half full. Value references are hashes already."""
    free = (0,)
    table: list[tuple[int, ...]] = [free] * (2 << len(entries).bit_length())
    for entry in entries:
        index = entry.reference % len(table)
        while table[index] is not free:
            index = (index + 1) % len(table)
        table[index] = entry
    return table
