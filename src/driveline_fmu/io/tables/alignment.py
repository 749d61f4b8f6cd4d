"""Puts rows in order, and channels that were read at different moments on one abscissa."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from driveline_fmu.io.tables.cells import Floats
from driveline_fmu.io.tables.columns import Column
from driveline_fmu.io.tables.recording import Recording


@dataclass(frozen=True)
class Rows:
    abscissa: Floats
    values: dict[str, Floats]  # NaN where there is no reading
    lines: NDArray[np.int64]

    def taken(self, rows: NDArray[np.intp]) -> "Rows":
        return Rows(self.abscissa[rows], {name: values[rows] for name, values in self.values.items()}, self.lines[rows])


def in_order(source: Recording, rows: Rows, written: Callable[[int], str]) -> Rows:
    """Rising, with no copies, and at one abscissa only the first row and the last, which make a step."""
    name, abscissa = source.abscissa.name, rows.abscissa
    kept = np.flatnonzero(~np.isnan(abscissa))
    steps = np.diff(abscissa[kept])
    # One step back in time is more likely a slip than a table upside down.
    if (steps < 0).sum() > (name == "time") and not (steps > 0).any():
        kept = kept[::-1]
        source.warnings.append(f"{source.path}: {name} falls from row to row, so the rows are read from the bottom up.")
    elif (steps < 0).any():
        before, row = kept[int((steps < 0).argmax()) :][:2]
        cause = f"{name} goes back from {written(before)} to {written(row)}. Correct it, or sort the rows by {name}."
        raise source.fault(rows.lines[row], cause)
    if rows.values:  # a row of other channels alone says nothing, but the first still tells when the log began
        has_reading = np.logical_or.reduce([~np.isnan(values[kept]) for values in rows.values.values()])
        kept = kept[has_reading | (np.arange(len(kept)) == 0)]
    if len(kept) < 2:
        return rows.taken(kept)
    differs = [np.diff(np.nan_to_num(values[kept], nan=1e308)) != 0 for values in (abscissa, *rows.values.values())]
    kept = kept[np.r_[True, np.logical_or.reduce(differs)]]
    advances = np.diff(abscissa[kept]) > 0
    edge = np.r_[True, advances] | np.r_[advances, True]
    ordered = rows.taken(kept[edge])
    if not edge.all():
        crowd = f"{source.where(rows.lines[kept[edge.argmin()]])}: over two different rows have the same {name}"
        source.warnings.append(f"{crowd}, so the first and last are used. Was {name} saved with too few decimals?")
        for key, values in rows.values.items():  # a channel whose reading is in a row between keeps it
            lost = kept[~edge & ~np.isnan(values[kept])]
            places = np.searchsorted(ordered.abscissa, abscissa[lost])
            empty = np.isnan(ordered.values[key][places])
            ordered.values[key][places[empty]] = values[lost[empty]]
    return ordered


def merged(groups: Sequence[Rows]) -> Rows:
    """With a row for each abscissa of any group, or two where one of them has a step."""
    if len(groups) == 1:
        return groups[0]
    steps = [group.abscissa[1:][np.diff(group.abscissa) == 0] for group in groups]
    distinct = np.unique(np.concatenate([group.abscissa for group in groups]))
    abscissa = np.sort(np.concatenate([distinct, np.unique(np.concatenate(steps))]))
    rows = Rows(abscissa, {}, np.zeros(len(abscissa), np.int64))
    for group in groups:
        places = np.searchsorted(abscissa, group.abscissa) + (np.diff(group.abscissa, prepend=-np.inf) == 0)
        rows.lines[places] = group.lines
        for name, values in group.values.items():
            rows.values[name] = np.full(len(abscissa), np.nan)
            rows.values[name][places] = values
    return rows


def filled(abscissa: Floats, values: Floats, column: Column) -> Floats:
    """Straight from reading to reading, and level beyond the first and the last. A whole number holds."""
    read = np.flatnonzero(~np.isnan(values))
    if column.integer:
        return np.asarray(values[read[(np.searchsorted(read, np.arange(len(values)), "right") - 1).clip(0)]])
    return np.where(np.isnan(values), np.interp(abscissa, abscissa[read], values[read]), values)
