"""Frequencies and speeds that step over no resonance."""

from collections.abc import Callable, Iterable

import numpy as np

from driveline_fmu.system.linear.point import Floats

_BEND = 0.005  # of a curve's value, by which a point may lie off the line through its neighbours
_FAINT = 0.1  # of a curve's peak, which is added to that value
_CLOSEST = 1e-7  # of a point's size, to the next
_MOST_ROUNDS, _MOST_ADDED = 24, 4000


def resolving(base: Floats, resonances: Iterable[float], curves: Callable[[Floats], Floats]) -> Floats:
    """`base`, with each resonance within it, and with further points wherever a curve bends.

    `curves` is asked for each point once, and gives a row for it.
    """
    # A hair to one side, as an undamped resonance has no finite value.
    seeds = np.unique([float(f"{each:.6g}") * (1 + _CLOSEST) for each in resonances if base[0] < each < base[-1]])
    points = np.union1d(base, seeds[(base[0] < seeds) & (seeds < base[-1])])  # rounding may have put one outside
    values, most = np.nan_to_num(curves(points)), len(points) + _MOST_ADDED
    for _ in range(_MOST_ROUNDS if len(points) > 2 and values.size else 0):
        steps = np.diff(points)
        share = (steps[:-1] / (steps[:-1] + steps[1:]))[:, None]
        off = abs(values[1:-1] - values[:-2] - share * (values[2:] - values[:-2]))
        bends = (off / (values[1:-1] + _FAINT * values.max(axis=0) + 1e-12 * values.max() + 1e-300)).max(axis=1)
        urgency = np.maximum(np.append(bends, 0), np.insert(bends, 0, 0)) * (steps > _CLOSEST * points[1:])
        split = np.argsort(-urgency)[: min(np.count_nonzero(urgency > _BEND), most - len(points))]
        if not len(split):
            break
        added = points[split] + steps[split] / 2
        points, values = np.append(points, added), np.vstack([values, np.nan_to_num(curves(added))])
        rising = points.argsort()
        points, values = points[rising], values[rising]
    return np.asarray(points)
