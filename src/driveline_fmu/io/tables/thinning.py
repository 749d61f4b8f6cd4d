"""Makes a long table over time shorter. A column with no tolerance holds its value from row to row."""

from collections.abc import Mapping

import numpy as np

from driveline_fmu.io.tables.cells import Floats, Mask


def thinned(columns: Mapping[str, Floats], tolerances: Mapping[str, float]) -> dict[str, Floats]:
    """Without the rows that straight lines between the others give, within each column's tolerance."""
    time, kept = columns["time"], _corners(columns, tolerances)
    doubtful = np.flatnonzero(~kept)
    while len(doubtful):  # halve each stretch that misses a row, all of them at once
        knots = np.flatnonzero(kept)
        stretch = kept.cumsum()[doubtful]
        missed = np.zeros(len(knots), bool)
        for name in columns.keys() & tolerances.keys():
            line = np.interp(time[doubtful], time[knots], columns[name][knots])
            missed[stretch[np.abs(line - columns[name][doubtful]) > tolerances[name]]] = True
        ends = np.flatnonzero(missed)
        kept[(knots[ends - 1] + knots[ends]) // 2] = True
        doubtful = doubtful[missed[stretch] & ~kept[doubtful]]
    return {name: values[kept] for name, values in columns.items()}


def averaged(columns: Mapping[str, Floats], tolerances: Mapping[str, float], count: int) -> dict[str, Floats]:
    """With the mean of every `count` rows in their place. The ends, the steps and the held columns' changes stay."""
    corners = _corners(columns, tolerances)
    begins = corners | np.roll(corners, 1)
    begins[::count] = True
    firsts = np.flatnonzero(begins)
    sizes = np.diff(firsts, append=len(begins))
    return {name: np.add.reduceat(values, firsts) / sizes for name, values in columns.items()}


def _corners(columns: Mapping[str, Floats], tolerances: Mapping[str, float]) -> Mask:
    corners = np.zeros(len(columns["time"]), bool)
    steps = np.flatnonzero(np.diff(columns["time"]) == 0)
    corners[[0, -1]] = corners[steps] = corners[steps + 1] = True
    for name in columns.keys() - tolerances.keys() - {"time"}:
        corners[1:] |= np.diff(columns[name]) != 0
    return corners
