"""What the report of `orders` shows."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from driveline_fmu.io.results import Floats
from driveline_fmu.report import Curve, Metric, Plot, Report, Shading, TextTable
from driveline_fmu.studies.orders.blocks import Blocks
from driveline_fmu.studies.signals import Signals, typeset
from driveline_fmu.studies.vibration.orders import RPM

_MOST_CURVES, _MOST_ROWS, _DECADES = 6, 400, 2.5


@dataclass(frozen=True, eq=False)
class Waterfall:
    by_speed: bool
    """Or else by time, as the speed hardly changes."""
    edges: Floats
    """Of the bins of speed or time, in SI."""
    orders: Floats
    amplitudes: Floats
    """By bin and order. NaN above what the log's rate can show."""

    def up_to(self, order: float) -> "Waterfall":
        kept = self.orders <= order
        return replace(self, orders=self.orders[kept], amplitudes=self.amplitudes[:, kept])


def orders_report(
    record: Signals,
    blocks: Blocks,
    amplitudes: Mapping[str, Mapping[float, Floats]],
    waterfalls: Mapping[str, Waterfall],
) -> Report:
    reference, plots, rows = record.speeds[record.names[0]], [], list[list[float | str]]()
    for name, cuts in amplitudes.items():
        unit, waterfall = typeset(record.units[name]), waterfalls[name]
        label = f"{reference} [rpm]" if waterfall.by_speed else "Time [s]"
        x = blocks.speed * RPM if waterfall.by_speed else blocks.time
        plots.append(Plot(f"Waterfall of {name}", "order", 1, [], label, shading=_shading(waterfall, unit)))
        peaks = {order: int(np.nan_to_num(cut).argmax()) for order, cut in cuts.items()}
        drawn = sorted(sorted(cuts, key=lambda order: -cuts[order][peaks[order]])[:_MOST_CURVES])
        plots.append(Plot(f"Orders of {name}", unit, 1, [Curve(f"order {n:g}", x, cuts[n]) for n in drawn], label))
        for order, at in peaks.items():
            speed = float(blocks.speed[at]) * RPM
            rows.append([name, order, float(cuts[order][at]), unit, speed, order * speed / 60])
    header = ["Signal", "Order", "Amplitude", "Unit", "At [rpm]", "Frequency [Hz]"]
    note = f"From blocks of {blocks.turns} turns under Hann's window, resampled by the angle of {reference}."
    return Report(
        title=f"Orders of {record.title}",
        subtitle=f"By the turns of {reference}",
        metrics=[
            Metric("Lowest speed", float(blocks.speed.min()), "rpm", RPM),
            Metric("Highest speed", float(blocks.speed.max()), "rpm", RPM),
            Metric("Duration", float(np.ptp(record.time)), "s"),
        ],
        warnings=record.warnings,
        lead_plots=plots,
        tables=[TextTable("Highest amplitudes", header, rows, note)],
    )


def _shading(waterfall: Waterfall, unit: str) -> Shading:
    """Logarithmic. Where several orders share a line of the picture, it shows the strongest."""
    sizes, step = np.nan_to_num(waterfall.amplitudes.T), float(np.ptp(waterfall.orders[:2])) or 1.0
    together = -(-len(sizes) // _MOST_ROWS)
    sizes = np.maximum.reduceat(sizes, np.arange(0, len(sizes), together))
    top = float(sizes.max()) or 1.0
    low, high = waterfall.edges[[0, -1]] * (RPM if waterfall.by_speed else 1)
    return Shading(
        (low, max(high, low + 1e-6)),
        (-step / 2, (len(sizes) * together - 0.5) * step),
        1 + np.log10((sizes / top).clip(1e-30)) / _DECADES,
        (f"{top / 10**_DECADES:.2g}", f"{float(f'{top:.3g}'):g} {unit}, logarithmic"),
    )
