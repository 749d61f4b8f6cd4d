"""`loads`, from the request to the files."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from driveline_fmu.errors import InputError
from driveline_fmu.io.outputs import guarded_outputs
from driveline_fmu.studies.loads.counting import Fatigue, turning_rows
from driveline_fmu.studies.loads.report import loads_report
from driveline_fmu.studies.loads.spectrum import Spectrum as Spectrum
from driveline_fmu.studies.loads.spectrum import spectrum_of
from driveline_fmu.studies.sheets import Sheet, write_sheets
from driveline_fmu.studies.signals import Signals, SignalSource, signals_of

RAINFLOW, MATRIX, LEVELS, DAMAGE = "rainflow.csv", "rainflow-matrix.csv", "levels.csv", "damage.csv"
_FEW_ROWS = 5  # from a peak to a valley. With fewer, rows miss a peak by up to 5 %
_NOTABLE_MISS, _WORST_MISS = 0.01, 0.1  # of the range. At a slope of 5, they take 5 % and 40 % off the damage


@dataclass(frozen=True)
class Loads:
    title: str
    spectra: dict[str, Spectrum]
    """By signal."""
    warnings: list[str]


def loads(
    source: SignalSource,
    *,
    signals: str | Sequence[str],
    reference: str | None = None,
    slope: float | str | None = None,
    strength: float | str | None = None,
    out: str | Path | None = None,
    **as_for_run: Any,
) -> Loads:
    """Rainflow counts of `signals`, and the time and the revolutions of the speed `reference` at each of their levels.

    With the `slope` of an S-N curve, also the damage; `strength` is the range that lasts a million cycles. `source` is
    as for `orders`. With `out`, the tables and report.html are written there.
    """
    if slope is None and strength is not None:
        raise InputError("--strength needs the slope of its S-N curve. Give --slope, such as 5.")
    if slope is not None:
        Fatigue.of(slope, None, "")  # before a long run
    with guarded_outputs() as outputs:
        record, spectra = signals_of(source, signals, reference, as_for_run), {}
        for name in record.names:
            fatigue = None if slope is None else Fatigue.of(slope, strength, record.units[name])
            record.warnings.extend(_too_coarse(record, name))
            spectra[name] = spectrum_of(record, name, fatigue)
        if out is not None:
            write_sheets(outputs, Path(out), _sheets(spectra), loads_report(record, spectra))
        return Loads(record.title, spectra, record.warnings)


def _too_coarse(record: Signals, name: str) -> Iterator[str]:
    """Rows that a run has written may have passed over its peaks. A log may hold nothing but turning points."""
    if not record.is_from_rows:
        return
    remedy = "Give `loads` the system itself, with the options of that run, and it counts at the solver's own steps."
    missed, rows = _missed(record, name), turning_rows(record.values[name])
    swings = abs(np.diff(record.values[name][rows]))
    large = swings > swings.max(initial=0.0) / 2
    if missed is not None and missed > _NOTABLE_MISS:
        text = f"The rows of {record.title} miss the peaks of {name} by {100 * missed:.0f} % of its range"
        if missed > _WORST_MISS:
            raise InputError(f"{text}, so its cycles cannot be counted from them. {remedy}")
        yield f"{text}, so its damage comes out too low. {remedy}"
    elif np.count_nonzero(large) > 2 and np.median(np.diff(rows)[large]) < _FEW_ROWS:
        yield f"{name} swings within a few rows, which then miss its peaks. {remedy}"
    elif missed is None:
        yield f"Nothing in {record.title} tells what {name} did between the rows, so cycles may be missing. {remedy}"


def _missed(record: Signals, name: str) -> float | None:
    """The share of the true range by which the rows next to the two peaks fall short of them.

    Rows about a cycle apart may meet both values at some other time.
    """
    if (peak := record.peaks.get(name)) is None:
        return None
    if peak.max - peak.min <= 1e-9 * max(peak.max, -peak.min):
        return 0.0
    after = np.searchsorted(record.time, [peak.time_of_min, peak.time_of_max])
    low, high = (record.values[name][max(row - 1, 0) : row + 1] for row in after)
    return 1 - float(high.max() - low.min()) / (peak.max - peak.min)


def _sheets(spectra: Mapping[str, Spectrum]) -> dict[str, Sheet]:
    def rows(name: str, *columns: Any) -> Iterator[list[float | str]]:
        return ([name, *row] for row in zip(*(np.ravel(each).tolist() for each in columns), strict=True))

    def cycles() -> Iterator[list[float | str]]:
        for name, each in spectra.items():
            yield from rows(name, each.cycles.ranges, each.cycles.means, each.cycles.counts)

    matrix, levels, totals = [], [], list[list[float | str]]()
    for name, each in spectra.items():
        filled = each.matrix > 0
        places = np.meshgrid(each.matrix_ranges, each.matrix_means, indexing="ij")
        matrix += list(rows(name, *(place[filled] for place in places), each.matrix[filled]))
        turns = [""] * len(each.levels) if each.revolutions is None else each.revolutions
        levels += list(rows(name, each.levels, each.time, turns))
        figures = (each.equivalent_range, each.damage, each.cubic_mean, each.equivalent_level)
        counted = [float(each.cycles.counts.sum()), float(each.cycles.ranges.max(initial=0.0))]
        totals.append([name, *counted, *("" if figure is None else figure for figure in figures)])
    of_totals = ["signal", "cycles", "largest_range", "equivalent_range", "damage", "cubic_mean", "equivalent_level"]
    return {
        RAINFLOW: (["signal", "range", "mean", "count"], cycles()),
        MATRIX: (["signal", "range", "mean", "count"], matrix),
        LEVELS: (["signal", "level", "time", "revolutions"], levels),
        DAMAGE: (of_totals, totals),
    }
