"""Fills the report's template."""

import marshal
import math
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from driveline_fmu.cache import cached
from driveline_fmu.files import digest, write_file
from driveline_fmu.fmi.export.svg_plot import COLOURS
from driveline_fmu.report.content import BarChart, EnergyRow, HeatMap, Report
from driveline_fmu.report.curves import packed_plots
from driveline_fmu.report.diagram import draw
from driveline_fmu.version import __version__

_ASSETS = Path(__file__).parent / "assets"
_MOST_ROWS, _MOST_WARNINGS, _MOST_CELLS_ACROSS = 500, 200, 40
_MOST_SHARES, _MOST_BODIES = 6, 60  # of one mode


def write_report(path: str | Path, report: Report) -> Path:
    return write_file(
        Path(path), page_of(report).encode(errors="replace")
    )  # a file name may hold bytes that are not text


def page_of(report: Report) -> str:
    plots = packed_plots([*report.lead_plots, *report.plots])
    page: str = _template().render(
        report=report,
        data={"plots": plots, "colours": COLOURS},
        thinned=any(curve["thinned"] for plot in plots for curve in plot["curves"]),
        asset=lambda name: (_ASSETS / name).read_text(encoding="utf-8"),
        draw=draw,
        energy=_energy(report.energy),
        heat=_heat,
        ranked=_ranked,
        leading=_leading,
        evenly=_evenly,
        most_rows=_MOST_ROWS,
        most_warnings=_MOST_WARNINGS,
        version=__version__,
    )
    return page


def _template() -> Any:
    """From the cache, as to compile it takes longer than a short run."""
    import jinja2

    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["number"] = _number
    text = (_ASSETS / "report.html.jinja").read_text("utf-8")
    key = f"template {sys.version} {jinja2.__version__} {digest(text, Path(__file__).read_bytes())}"
    code = cached(key, lambda: marshal.dumps(environment.compile(text)), key_is_whole=True)
    return jinja2.Template.from_code(environment, marshal.loads(code), environment.make_globals(None))


def _number(value: float | str | None, digits: int = 4, scale: float = 1.0) -> str:
    if isinstance(value, str | bool):
        return str(value)
    if value is None or math.isnan(value):
        return "–"
    value = value * scale + 0.0
    text = (
        f"{value:,.0f}".replace(",", "\u202f") if 9999.5 <= abs(value) < 1e9 and digits < 6 else f"{value:.{digits}g}"
    )
    return text.replace("-", "−")


def _energy(rows: Sequence[EnergyRow]) -> dict[str, Any]:
    amounts = np.array([(row.supplied, row.stored, row.dissipated) for row in rows]).reshape(-1, 3)
    largest = np.nan_to_num(np.abs(amounts)).max(initial=0)
    unit, size = ("MJ", 1e6) if largest >= 1e7 else ("kJ", 1e3) if largest >= 1e4 else ("J", 1.0)
    bars = np.nan_to_num(amounts[:, 1:]).clip(0)
    bars *= 100 / (bars.sum(axis=1).max(initial=0) or 1)
    totals = amounts.sum(axis=0) / size
    decimals = max(0, 4 - math.floor(math.log10(largest / size))) if largest else 0

    def cells(values: Any) -> list[str]:
        return [f"{value:z.{decimals}f}".replace("-", "−") if value else "–" for value in values]

    return {
        "unit": unit,
        "rows": [
            (row.component, cells(values / size), bar.round(2))
            for row, values, bar in zip(rows, amounts, bars, strict=True)
        ],
        "totals": cells(totals),
        "remainder": totals[0] - totals[1] - totals[2],
    }


def _heat(heat_map: HeatMap) -> dict[str, Any]:
    """Rows from the top down, each cell with its value and its place from 0 to 1 between the extremes."""
    values = np.array(heat_map.values, dtype=np.float64).reshape(len(heat_map.y), len(heat_map.x)) * heat_map.scale
    known = values[np.isfinite(values)]
    low, high = (known.min(), known.max()) if known.size else (math.nan, math.nan)
    shades = (values - low) / (high - low or 1)
    rows, columns = (np.linspace(0, n - 1, min(n, _MOST_CELLS_ACROSS)).round().astype(int) for n in values.shape)
    return {
        "low": low,
        "high": high,
        "thinned": len(rows) * len(columns) < values.size,
        "x": [heat_map.x[i] for i in columns],
        "rows": [
            (heat_map.y[j], [(values[j, i], shades[j, i] if np.isfinite(shades[j, i]) else None) for i in columns])
            for j in rows[::-1]
        ],
    }


def _leading(shares: Mapping[str, float]) -> list[tuple[str, float]]:
    return [pair for pair in sorted(shares.items(), key=lambda pair: -pair[1])[:_MOST_SHARES] if pair[1] >= 0.005]


def _evenly(values: Mapping[str, float]) -> list[tuple[str, float]]:
    pairs = list(values.items())
    return [pairs[i] for i in np.linspace(0, len(pairs) - 1, min(len(pairs), _MOST_BODIES)).round().astype(int)]


def _ranked(chart: BarChart) -> list[tuple[str, float, float]]:
    """Each label with its value and its bar's length in per cent."""
    sizes = {label: abs(value) if math.isfinite(value) else 0.0 for label, value in chart.values.items()}
    longest = max(sizes.values(), default=0) or 1
    return [
        (label, chart.values[label], 100 * sizes[label] / longest) for label in sorted(sizes, key=lambda k: -sizes[k])
    ]
