"""A table of numbers in SI: its rows in order, and channels that were read at different moments on one abscissa."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from driveline_fmu.io.tables.cells import Floats, Lines, Mask
from driveline_fmu.io.tables.columns import Column
from driveline_fmu.io.tables.recording import Channel, Recording


@dataclass(frozen=True)
class Table:
    path: Path
    columns: dict[str, Floats]  # the abscissa first
    lines: Lines  # each row's line in the file
    warnings: list[str]
    unitless: dict[str, Channel]  # the columns that stated no unit, and so were taken as SI
    read: dict[str, Mask] = field(default_factory=dict)  # of a column with gaps filled in, its readings

    def where(self, row: int) -> str:
        return f"{self.path}, line {self.lines[row]}"

    def taken(self, rows: np.ndarray | slice) -> "Table":
        return replace(self, columns={name: v[rows] for name, v in self.columns.items()}, lines=self.lines[rows])


def in_order(source: Recording, table: Table, written: Callable[[int], str]) -> Table:
    """Rising, with no copies, and at one abscissa only the first row and the last, which make a step."""
    name, (abscissa, *others) = source.abscissa.name, table.columns.values()
    kept = np.flatnonzero(~np.isnan(abscissa))
    steps = np.diff(abscissa[kept])
    # One step back in time is more likely a slip than a table upside down.
    if (steps < 0).sum() > (name == "time") and not (steps > 0).any():
        kept = kept[::-1]
        source.warnings.append(f"{source.path}: {name} falls from row to row, so the rows are read from the bottom up.")
    elif (steps < 0).any():
        before, row = kept[int((steps < 0).argmax()) :][:2]
        cause = f"{name} goes back from {written(before)} to {written(row)}. Correct it, or sort the rows by {name}."
        raise source.fault(table.lines[row], cause)
    # A row of other channels alone says nothing, but the first still tells when the log began.
    has_reading = np.logical_or.reduce([~np.isnan(values[kept]) for values in others or [abscissa]])
    kept = kept[has_reading | (np.arange(len(kept)) == 0)]
    differs = [np.diff(np.nan_to_num(values[kept], nan=1e308), prepend=np.nan) != 0 for values in (abscissa, *others)]
    kept = kept[np.logical_or.reduce(differs)]
    edge = (np.diff(abscissa[kept], prepend=-np.inf) > 0) | (np.diff(abscissa[kept], append=np.inf) > 0)
    ordered = table.taken(kept[edge])
    if not edge.all():
        crowd = f"{source.where(table.lines[kept[edge.argmin()]])}: over two different rows have the same {name}"
        source.warnings.append(f"{crowd}, so the first and last are used. Was {name} saved with too few decimals?")
        for key, values in table.columns.items():  # a channel whose reading is in a row between keeps it
            lost = kept[~edge & ~np.isnan(values[kept])]
            places = np.searchsorted(ordered.columns[name], abscissa[lost])
            empty = np.isnan(ordered.columns[key][places])
            ordered.columns[key][places[empty]] = values[lost[empty]]
    return ordered


def merged(groups: Sequence[Table], name: str) -> Table:
    """With a row for each value that the abscissa `name` has in any group, or two where one of them has a step."""
    if len(groups) == 1:
        return groups[0]
    stamps = [group.columns[name] for group in groups]
    steps = [each[1:][np.diff(each) == 0] for each in stamps]
    abscissa = np.sort(np.concatenate([np.unique(np.concatenate(each)) for each in (stamps, steps)]))
    table = replace(groups[0], columns={name: abscissa}, lines=np.zeros(len(abscissa), np.int64))
    for group, own in zip(groups, stamps, strict=True):
        places = np.searchsorted(abscissa, own) + (np.diff(own, prepend=-np.inf) == 0)
        table.lines[places] = group.lines
        for key, values in group.columns.items():
            table.columns.setdefault(key, np.full(len(abscissa), np.nan))[places] = values
    return table


def filled(abscissa: Floats, values: Floats, column: Column) -> Floats:
    """Straight from reading to reading, and level beyond the first and the last. A whole number holds."""
    read = np.flatnonzero(~np.isnan(values))
    if column.integer:
        return np.asarray(values[read[(np.searchsorted(read, np.arange(len(values)), "right") - 1).clip(0)]])
    return np.where(np.isnan(values), np.interp(abscissa, abscissa[read], values[read]), values)
