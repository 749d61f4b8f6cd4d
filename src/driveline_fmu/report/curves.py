"""Curves thinned and packed for the page's script."""

import base64
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from driveline_fmu.report.content import Curve, Plot, Shading

_POINTS_IN_ALL = 400_000  # at 16 bytes each
_POINTS_PER_CURVE = 20_000


def packed_plots(plots: Sequence[Plot]) -> list[dict[str, Any]]:
    limit = min(_POINTS_PER_CURVE, _POINTS_IN_ALL // max(1, sum(len(plot.curves) for plot in plots)))
    return [
        {
            "xLabel": plot.x_label,
            "log": plot.logarithmic,
            "levels": [(label, level * plot.scale) for label, level in plot.levels.items()],
            "bands": [[float(edge) for edge in band] for band in plot.bands],
            "xRange": plot.x_range and [float(edge) for edge in plot.x_range],
            "shading": plot.shading and _picture(plot.shading),
            "curves": [_packed(curve, plot, limit) for curve in plot.curves],
        }
        for plot in plots
    ]


def _picture(shading: Shading) -> dict[str, Any]:
    shades = (np.nan_to_num(np.asarray(shading.values, float)).clip(0, 1)[::-1] * 255).round().astype(np.uint8)
    edges = {"x": [*map(float, shading.x)], "y": [*map(float, shading.y)]}
    return edges | {"columns": shades.shape[1], "shades": base64.b64encode(shades.tobytes()).decode()}


def peak_preserving_rows(y: NDArray[np.float64], limit: int) -> NDArray[np.intp]:
    """At most `limit` rows: both ends, and the lowest and highest of each equal stretch between."""
    if len(y) <= limit:
        return np.arange(len(y))
    size = -(-len(y) // max(1, limit // 2 - 1))
    stretches = np.pad(y, (0, -len(y) % size), mode="edge").reshape(-1, size)
    starts, known = np.arange(len(stretches)) * size, np.isfinite(stretches)
    lows = starts + np.where(known, stretches, np.inf).argmin(axis=1)
    highs = starts + np.where(known, stretches, -np.inf).argmax(axis=1)
    kept = np.zeros(len(y), dtype=bool)
    kept[0] = kept[-1] = kept[lows] = kept[highs] = True
    return np.flatnonzero(kept)


def _packed(curve: Curve, plot: Plot, limit: int) -> dict[str, Any]:
    x, y = np.asarray(curve.x, dtype=np.float64), np.asarray(curve.y, dtype=np.float64) * plot.scale
    x, y = x[np.isfinite(x)], y[np.isfinite(x)]
    if "y" in plot.logarithmic:
        y = np.where((y > 1e-18) & (y < 1e18), y, np.nan)  # as far as uPlot's ticks reach
    steps = np.diff(x)
    order = np.argsort(x, kind="stable")
    rows = order[peak_preserving_rows(y[order], limit)]
    return {
        "label": curve.label,
        "style": "points" if curve.marks or ((steps < 0).any() and (steps > 0).any()) else plot.style,
        "isLimit": curve.is_limit,
        "thinned": len(rows) < len(x),
        "x": base64.b64encode(x[rows].astype("<f8").tobytes()).decode(),
        "y": base64.b64encode(y[rows].clip(-1e38, 1e38).astype("<f4").tobytes()).decode(),
    }
