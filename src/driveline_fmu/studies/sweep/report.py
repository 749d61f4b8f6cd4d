"""What the report of a sweep shows."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from driveline_fmu.report import BarChart, Curve, HeatMap, Metric, Plot, Report, TextTable
from driveline_fmu.runtime.workers import Failure, Workers
from driveline_fmu.studies.sweep.design import Axis, Design, Level
from driveline_fmu.studies.sweep.sensitivity import main_effects
from driveline_fmu.studies.sweep.tasks import Extras, close_up
from driveline_fmu.vehicle.measured import Measure

Columns = dict[str, NDArray[Any]]
MOST_METRICS, MOST_LISTED = 12, 40
_ABOUT_THE_RUN = ("format", "step", "stop_time", "realtime_factor", "energy_residual", "warnings", "error")


def sweep_report(
    title: str,
    design: Design,
    columns: Columns,
    rank_by: str | None,
    team: Workers,
    warnings: list[str],
    extras: Extras,
) -> Report:
    failed = np.flatnonzero(columns["error"] != "")
    report = Report(
        title=f"Sweep of {title}",
        subtitle=" · ".join(axis.parameter.name for axis in design.axes),
        metrics=[Metric("Cases", len(design)), Metric("Failed", len(failed))],
        warnings=warnings,
        tables=[_failures(design, columns, failed)] if len(failed) else [],
    )
    keys = _telling_keys(design, columns, rank_by)
    if not keys:
        return report
    ranked = np.argsort(columns[keys[0]], kind="stable")[: np.isfinite(columns[keys[0]]).sum()]
    extremes = dict(zip((int(ranked[0]), int(ranked[-1])), ("lowest", "highest"), strict=True))
    close_ups = team.map(partial(close_up, extras=extras), map(design.overrides, extremes))
    runs = {word: run for word, run in zip(extremes.values(), close_ups, strict=True) if not isinstance(run, Failure)}
    labelled = {measure.key: measure for measures, _ in runs.values() for measure in measures}
    metrics = [labelled.get(key, Measure(key, key, None, "")) for key in keys]

    axes = [axis for axis in design.axes if len(axis.values) > 1]
    gridded = not any(axis.sampled for axis in axes)
    curves, maps, bars = list[Plot](), list[HeatMap](), list[BarChart]()
    if len(axes) == 1 and axes[0].parameter.type in ("Real", "Integer"):
        curves = [_curve(axes[0], columns, metric) for metric in metrics]
    elif len(axes) == 2 and gridded:
        maps = [_heat_map(axes, columns, metric) for metric in metrics]
    elif len(axes) > 1:
        bars = [chart for metric in metrics if (chart := _sensitivity(axes, columns, metric)).values]
        curves = [_curve(axis, columns, metrics[0]) for axis in axes if axis.sampled]
    return replace(
        report,
        plots=curves + _overlays({word: plots for word, (_, plots) in runs.items()}, metrics[0]),
        heat_maps=maps,
        bar_charts=bars,
        tables=[_ranking(design, columns, ranked, metrics), *report.tables],
    )


def _telling_keys(design: Design, columns: Columns, rank_by: str | None) -> list[str]:
    """The metric to rank by, then those that the sweep moves."""
    keys = [key for key in list(columns)[len(design.axes) :] if key not in _ABOUT_THE_RUN]
    known = {key: columns[key][np.isfinite(columns[key])] for key in [*[rank_by] * (rank_by in columns), *keys] if key}
    known = {key: values for key, values in known.items() if len(values)}
    moved = [key for key, values in known.items() if key == rank_by or np.ptp(values) > 1e-9 * np.abs(values).max()]
    return (moved or list(known))[:MOST_METRICS]


def _heading(name: str, unit: str) -> str:
    return f"{name} [{unit}]" if unit else name


def _label(axis: Axis) -> str:
    return _heading(axis.parameter.name, axis.parameter.shown_as[0])


def _shown(axis: Axis, value: Level) -> Level:
    return value if isinstance(value, str) else value * axis.parameter.shown_as[1]


def _cells(design: Design, index: int) -> list[Level]:
    return [_shown(axis, value) for axis, value in zip(design.axes, design.values(index).values(), strict=True)]


def _ranking(design: Design, columns: Columns, ranked: NDArray[Any], metrics: Sequence[Measure]) -> TextTable:
    cut = len(ranked) > MOST_LISTED
    listed: list[int] = (np.r_[ranked[: MOST_LISTED // 2], ranked[-MOST_LISTED // 2 :]] if cut else ranked).tolist()
    rows: list[list[Level]] = [
        _cells(design, index) + [columns[m.key].item(index) * m.display[1] for m in metrics] for index in listed
    ]
    return TextTable(
        f"Cases by {metrics[0].label}",
        [*map(_label, design.axes), *(_heading(metric.label, metric.display[0]) for metric in metrics)],
        rows,
        f"The lowest and the highest {MOST_LISTED // 2}; sweep.csv has all." if cut else "",
    )


def _failures(design: Design, columns: Columns, failed: NDArray[Any]) -> TextTable:
    rows = [[*_cells(design, index), str(columns["error"][index])] for index in failed[:MOST_LISTED].tolist()]
    note = f"The first {MOST_LISTED}; sweep.csv has all." if len(failed) > MOST_LISTED else ""
    return TextTable("Failed cases", [*map(_label, design.axes), "Error"], rows, note)


def _curve(axis: Axis, columns: Columns, metric: Measure) -> Plot:
    ran = columns["error"] == ""
    x, y = columns[axis.parameter.name][ran].astype(float) * axis.parameter.shown_as[1], columns[metric.key][ran]
    curve = Curve(metric.label, np.sort(x), y[np.argsort(x)])
    return Plot(metric.label, *metric.display, [curve], _label(axis), "points" if axis.sampled else "line")


def _heat_map(axes: Sequence[Axis], columns: Columns, metric: Measure) -> HeatMap:
    down, across = ([_shown(axis, value) for value in axis.values] for axis in axes)
    values = columns[metric.key].reshape(len(down), len(across)).tolist()
    return HeatMap(metric.label, *metric.display, _label(axes[1]), across, _label(axes[0]), down, values)


def _sensitivity(axes: Sequence[Axis], columns: Columns, metric: Measure) -> BarChart:
    shares = main_effects({axis.parameter.name: columns[axis.parameter.name] for axis in axes}, columns[metric.key])
    return BarChart(
        f"Sensitivity: {metric.label}",
        {name: round(100 * share, 2) for name, share in shares.items()},
        "Per cent of the variance that each parameter causes by itself. The rest comes from their acting together.",
    )


def _overlays(runs: dict[str, list[Plot]], metric: Measure) -> list[Plot]:
    merged: dict[str, Plot] = {}
    for word, plots in runs.items():
        for plot in plots:
            label = f"{word} {metric.key}"
            own = [replace(c, label=f"{label}: {c.label}" if len(plot.curves) > 1 else label) for c in plot.curves]
            merged[plot.title] = replace(
                plot, curves=[*(merged[plot.title].curves if plot.title in merged else ()), *own]
            )
    return list(merged.values())
