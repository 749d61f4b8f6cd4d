"""`compare`, from the folders to the report."""

import math
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from driveline_fmu.errors import InputError, suggest
from driveline_fmu.io.outputs import guarded_outputs
from driveline_fmu.report import Curve, Plot, Report, TextTable, system_report, write_report
from driveline_fmu.studies.compare.judgement import Judgement, judge
from driveline_fmu.studies.compare.matching import matched
from driveline_fmu.studies.compare.stored import Parameter, Stored, read_folder
from driveline_fmu.studies.run import REPORT
from driveline_fmu.studies.vibration.report import bode
from driveline_fmu.vehicle.plots import vehicle_plots

MOST_FOLDERS, MOST_PLOTS = 16, 24
Cell = float | str | None


@dataclass(frozen=True)
class Comparison:
    labels: list[str]
    """One for each folder. Each list below is in this order, with None where a folder has no such value."""
    metrics: dict[str, list[float | None]]
    """In SI, by their keys in summary.json."""
    parameters: dict[str, list[Cell]]
    """Those that differ, but for the ones that only follow from others."""
    tables: list[TextTable]
    """The same, as the report shows them."""
    warnings: list[str]
    judgement: Judgement | None = None
    """With a tolerance: how far each signal and metric is from the first folder's."""

    @property
    def passed(self) -> bool:
        return not (self.judgement and self.judgement.failures)


def compare(
    folders: Iterable[str | Path],
    *,
    signals: Iterable[str] = (),
    tolerance: float | str | None = None,
    time_tolerance: float | str | None = None,
    out: str | Path | None = None,
) -> Comparison:
    """Set the folders that `run`, `modes` or `response` wrote side by side. With `out`, report.html is written there.

    `signals` are the columns to overlay, in place of those that a run's report shows. With a `tolerance`, such as
    "1%", they or else all columns are judged against the first folder's, and so are the metrics. An event may then come
    early or late by `time_tolerance`.
    """
    if tolerance is None and time_tolerance is not None:
        raise InputError("--time-tolerance says how late an event may be for --tolerance. Give that too.")
    paths = [Path(folders)] if isinstance(folders, str | Path) else [Path(folder) for folder in folders]
    if not 2 <= len(paths) <= MOST_FOLDERS:
        raise InputError(f"A comparison takes from 2 to {MOST_FOLDERS} folders, but was given {len(paths)}.")
    with guarded_outputs() as outputs:
        runs = [read_folder(label, path) for label, path in zip(_labels(paths), paths, strict=True)]
        warnings = [text for run in runs for text in run.warnings]
        runs, names = matched(runs, [name.strip() for each in signals for name in re.split(r",(?![\d,]+])", each)])
        plots = _plots(runs, names, warnings)
        judgement = None if tolerance is None else judge(runs, names, tolerance, time_tolerance)
        keys, differing = dict.fromkeys(key for run in runs for key in run.measures), _differing(runs)
        done = Comparison(
            labels=[run.label for run in runs],
            metrics={key: [run.measures[key].value if key in run.measures else None for run in runs] for key in keys},
            parameters={name: [each.value if each else None for each in row] for name, row in differing.items()},
            tables=[_metric_table(runs, keys)] * bool(keys)
            + [_parameter_table(runs, differing)]
            + ([_deviation_table(judgement)] if judgement else []),
            warnings=warnings,
            judgement=judgement,
        )
        if out is not None:
            folder = Path(out)
            if folder.is_dir() and any(map(folder.samefile, paths)):
                raise InputError(
                    f"{folder} is being compared, and its report would be written over. Choose another --out."
                )
            outputs.lock(folder)
            outputs.claim([folder / REPORT])
            page = Report("Comparison", " · ".join(done.labels), plots=plots, warnings=warnings, tables=done.tables)
            write_report(folder / REPORT, page)
        return done


def _labels(paths: Sequence[Path]) -> list[str]:
    """As much of the end of each path as tells them apart."""
    parts = [Path(os.path.abspath(path)).parts for path in paths]  # noqa: PTH100 - a link keeps its own name
    for path, own in zip(paths, parts, strict=True):
        if parts.count(own) > 1:
            raise InputError(f"{path} is given twice. Give each folder once.")
    depth = next(n for n in range(1, max(map(len, parts)) + 1) if len({each[-n:] for each in parts}) == len(parts))
    return ["/".join(each[-depth:]) for each in parts]


def _differing(runs: Sequence[Stored]) -> dict[str, list[Parameter | None]]:
    known, found = [run for run in runs if run.parameters], {}
    for name in dict.fromkeys(name for run in known for name in run.parameters):
        present = [run.parameters[name] for run in known if name in run.parameters]
        part = name.partition(".")[0]
        # A part that only some have is one row, and not one for each of its values.
        is_lacking = len(present) < len(known)
        goes_with_type = not name.endswith(".type") and f"{part}.type" in found
        differs = any(not _same(each.value, present[0].value) for each in present)
        is_setting = "." not in name and is_lacking  # which only a folder with a package states
        if (differs or (is_lacking and not (goes_with_type or is_setting))) and not all(p.is_derived for p in present):
            found[name] = [run.parameters.get(name) for run in runs]
    return found


def _same(one: float | str, other: float | str) -> bool:
    return one == other if isinstance(one, str) or isinstance(other, str) else math.isclose(one, other, rel_tol=1e-12)


def _deviation_table(judgement: Judgement) -> TextTable:
    rows: list[list[Cell]] = []
    for each in judgement.failures:
        numbers = (100 * each.share, each.at, each.expected, each.found)
        rows.append([each.name, each.label, *(x if x is not None and math.isfinite(x) else None for x in numbers)])
    header = ["Signal or metric", "In", "Off by [%]", "At", "Expected", "Found"]
    return TextTable("Beyond the tolerance", header, rows, str(judgement) if rows else "None.")


def _metric_table(runs: Sequence[Stored], keys: Iterable[str]) -> TextTable:
    rows = []
    for key in keys:
        measures = [run.measures.get(key) for run in runs]
        named = max(filter(None, measures), key=lambda each: each.label != key)
        unit, scale = named.display
        values = [None if each is None or each.value is None else each.value * scale for each in measures]
        first = None if key == "energy_residual" else values[0]  # whose change would be rounding over rounding
        changes = [None if value is None or not first else 100 * (value - first) / abs(first) for value in values[1:]]
        rows.append([named.label, unit, *values, *changes])
    header = ["Metric", "Unit", *(run.label for run in runs), *(f"Change in {run.label} [%]" for run in runs[1:])]
    return TextTable("Metrics", header, rows, f"Changes are from {runs[0].label}.")


def _parameter_table(runs: Sequence[Stored], differing: dict[str, list[Parameter | None]]) -> TextTable:
    rows: list[list[Cell]] = []
    for name, row in differing.items():
        unit = next(each.unit for each in row if each)
        shown = [
            "–" if p is None else p.value if isinstance(p.value, str) else f"{p.value * p.scale:.10g}" for p in row
        ]
        rows.append([name, "" if unit == "1" else unit, *shown])
    note = "Values that follow from these, such as the start's twists, are left out." if rows else "None."
    return TextTable("Parameters that differ", ["Parameter", "Unit", *(run.label for run in runs)], rows, note)


def _plots(runs: Sequence[Stored], signals: Sequence[str], warnings: list[str]) -> list[Plot]:
    timed = {run.label: run.results for run in runs if run.results is not None}
    units = {name: unit for run in runs for name, unit in run.units.items()}
    columns = [name for results in timed.values() for name in results.names[1:]]
    for name in (name for name in signals if name not in columns):
        raise InputError(f"--signal {name}: none of the results has that column. {suggest(name, columns)}")
    plots = [] if signals else _as_reported(runs)
    if timed and not plots:
        names = list(dict.fromkeys(signals or _most_different(runs)))
        if not names:
            warnings.append("The results have no column in common. Name those to show with --signal.")
        for name in names:
            curves = [Curve(label, each["time"], each[name]) for label, each in timed.items() if name in each]
            plots.append(Plot(name, *units.get(name, ("", 1.0)), curves))
    if responses := {run.label: run.response for run in runs if run.response}:
        transfer = {label: each["gain"] * np.exp(1j * each["phase"]) for label, each in responses.items()}
        plots += bode({label: each["frequency"] for label, each in responses.items()}, transfer, "")
    return plots


def _as_reported(runs: Sequence[Stored]) -> list[Plot]:
    """Each curve of the runs' own reports becomes a plot, with a curve for each run."""
    found: dict[str, Plot] = {}
    for run in (run for run in runs if run.results is not None):
        if not (run.setup and run.results):
            return []
        for plot in (vehicle_plots if run.setup.duty.name else system_report.plots)(run.setup, run.results):
            for curve in plot.curves:
                title = f"{plot.title}: {curve.label}"
                before = found[title].curves if title in found else []
                found[title] = replace(plot, title=title, curves=[*before, replace(curve, label=run.label)])
    return sorted(found.values(), key=lambda plot: -len(plot.curves))[:MOST_PLOTS]


def _most_different(runs: Sequence[Stored]) -> list[str]:
    """Of the columns that all have. Speeds and torques come first, and a copy of another column is left out."""
    first, *others = [run.results for run in runs if run.results is not None]
    scores, seen, time = {}, set[bytes](), first["time"]
    for name in (name for name in first.names[1:] if len(time) and all(name in each for each in others)):
        values = [first[name], *(np.interp(time, each["time"], each[name]) for each in others if len(each["time"]))]
        stacked = np.nan_to_num(np.array(values))
        if (content := np.abs(stacked).astype(np.float32).tobytes()) not in seen and stacked.any():
            seen.add(content)
            change = np.ptp(stacked, axis=0).max() / np.abs(stacked).max()
            scores[name] = (name.count(".") == 1) + name.endswith(("speed", "torque")) + min(change, 1) / 2
    kept = sorted(scores, key=scores.__getitem__, reverse=True)[:MOST_PLOTS]
    return [name for name in scores if name in kept]
