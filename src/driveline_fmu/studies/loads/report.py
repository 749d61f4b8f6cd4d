"""What the report of `loads` shows."""

from collections.abc import Mapping

import numpy as np

from driveline_fmu.report import Curve, HeatMap, Metric, Plot, Report, TextTable
from driveline_fmu.studies.loads.spectrum import Spectrum
from driveline_fmu.studies.signals import Signals, typeset

_MOST_RANKS = 1000


def loads_report(record: Signals, spectra: Mapping[str, Spectrum]) -> Report:
    fatigue = next(iter(spectra.values())).fatigue
    metrics = [Metric("Duration", float(np.ptp(record.time)), "s")]
    for name, each in list(spectra.items())[:2]:
        metrics.append(Metric(f"{name}: largest range", float(each.cycles.ranges.max(initial=0)), typeset(each.unit)))
        metrics += [Metric(f"{name}: damage", each.damage, "1")] * bool(fatigue and fatigue.strength)
    return Report(
        title=f"Loads of {record.title}",
        subtitle="Counted at the " + ("rows" if record.is_sampled else "solver's own steps"),
        metrics=metrics,
        warnings=record.warnings,
        lead_plots=[plot for name, each in spectra.items() for plot in _plots(record, name, each)],
        tables=[_totals(record, spectra)],
        heat_maps=[_matrix(name, each) for name, each in spectra.items() if each.matrix.any()],
    )


def _totals(record: Signals, spectra: Mapping[str, Spectrum]) -> TextTable:
    fatigue, rows = next(iter(spectra.values())).fatigue, list[list[float | str | None]]()
    for name, each in spectra.items():
        values, turns = record.values[name], None if each.revolutions is None else float(each.revolutions.sum())
        rows.append([name, typeset(each.unit), float(values.min()), float(values.max())])
        rows[-1] += [float(each.cycles.counts.sum()), turns, each.cubic_mean]
        rows[-1] += [each.equivalent_level, each.equivalent_range, each.damage] if fatigue else []
    header = ["Signal", "Unit", "Lowest", "Highest", "Cycles", "Revolutions", "Cubic mean"]
    note = "Cycles are counted by ASTM E1049, with what is left as half cycles. The cubic mean is over the revolutions."
    if not fatigue:
        return TextTable("Totals", header, rows, f"{note} For the damage, give --slope.")
    header += ["Equivalent level", "Equivalent range", "Damage" if fatigue.strength else "Sum of count × range^slope"]
    note += f" The S-N curve has the slope {fatigue.slope:g}, no endurance limit, and no correction for the mean."
    return TextTable("Totals", header, rows, f"{note} The equivalent range does the same damage in a million cycles.")


def _plots(record: Signals, name: str, spectrum: Spectrum) -> list[Plot]:
    unit, falling = typeset(spectrum.unit), np.argsort(-spectrum.cycles.ranges)
    ranks = np.unique(np.geomspace(1, len(falling) or 1, _MOST_RANKS).round().astype(int))[: len(falling)] - 1
    exceeded = Curve("range", np.cumsum(spectrum.cycles.counts[falling])[ranks], spectrum.cycles.ranges[falling][ranks])
    level = f"{name} [{unit}]" if unit else name
    plots = [
        Plot(name, unit, 1, [Curve(name, record.time, record.values[name])]),
        Plot(f"Ranges of {name}", unit, 1, [exceeded], "Cycles with at least this range", logarithmic="x"),
        Plot("Time at each level", "s", 1, [_bars("time", spectrum, spectrum.time)], level, "steps"),
    ]
    if spectrum.revolutions is not None:
        bars = _bars(record.speeds[name], spectrum, spectrum.revolutions)
        plots.append(Plot("Revolutions at each level", "", 1, [bars], level, "steps"))
    return plots


def _bars(label: str, spectrum: Spectrum, heights: np.ndarray) -> Curve:
    half = float(np.ptp(spectrum.levels[:2])) / 2
    edges = np.append(spectrum.levels - half, spectrum.levels[-1] + half)
    return Curve(label, np.append(edges[0], edges), np.concatenate([[0], heights, [0]]))


def _matrix(name: str, spectrum: Spectrum) -> HeatMap:
    unit = f" [{typeset(spectrum.unit)}]" * bool(spectrum.unit)
    counts = np.where(spectrum.matrix > 0, spectrum.matrix, np.nan).tolist()
    axes = f"Mean{unit}", spectrum.matrix_means.tolist(), f"Range{unit}", spectrum.matrix_ranges.tolist()
    return HeatMap(f"Cycles of {name}, by range and mean", "", 1, *axes, counts)
