"""What the report of `response` shows of vibration against speed."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from driveline_fmu.report import Curve, Judgement, Metric, Plot, Report, TextTable
from driveline_fmu.studies.vibration.campbell import campbell_diagrams, speed_label
from driveline_fmu.studies.vibration.eigen import Mode
from driveline_fmu.studies.vibration.forced import Vibration
from driveline_fmu.studies.vibration.linear_model import Floats
from driveline_fmu.studies.vibration.orders import RPM, Order, Running
from driveline_fmu.studies.vibration.verdict import Check, Span, Verdict

MOST_ORDERS, MOST_IN_CAMPBELL, MOST_PLOTS = 4, 7, 120
_MATTERS = 0.1  # of a part's highest synthesised torque, which an order must reach to be drawn
SHOWN = {"torque": ("N·m", 1.0), "stress": ("MPa", 1e-6), "heat": ("W", 1.0)}
_TITLES = {"torque": "Vibratory torque", "stress": "Vibratory stress", "heat": "Heat"}
Rows = list[list[float | str | None]]


def in_rpm(spans: Sequence[Span]) -> str:
    def shown(speed: float) -> str:
        return f"{speed * RPM:.0f}" if speed * RPM >= 200 else f"{speed * RPM:.1f}"

    return ", ".join(" to ".join(dict.fromkeys(map(shown, span))) for span in spans) + " rpm"


def sentence(verdict: Verdict) -> str:
    if verdict.passed is None:
        return "No shaft has a limit. Give it max_vibratory_torque, max_vibratory_stress or max_heat_flow."
    if verdict.passed:
        return f"Every limit that is given holds at {in_rpm([(verdict.speeds[0], verdict.speeds[-1])])}."
    parts = dict.fromkeys(check.part for check in verdict.checks if check.exceeded)
    return f"Barred: {in_rpm(verdict.barred)}, for the limits of {', '.join(parts)}."


def with_vibration(
    page: Report,
    running: Running,
    vibration: Mapping[str, Vibration],
    verdict: Verdict,
    modes: Sequence[Mode],
    assumptions: Sequence[str],
) -> Report:
    speeds = verdict.speeds
    leading = {part: _leading_orders(each) for part, each in vibration.items()}
    # What has a limit comes first, nearest to it first. The rest keep the system's order.
    checks = sorted(verdict.checks, key=lambda check: -_share(check))
    plots = [_plot(running, speeds, check, vibration[check.part], leading[check.part]) for check in checks[:MOST_PLOTS]]
    ranked = [orders[rank] for rank in range(MOST_ORDERS) for orders in leading.values() if rank < len(orders)]
    orders = [Order("order", order) for order in sorted(list(dict.fromkeys(ranked))[:MOST_IN_CAMPBELL])]
    diagrams = campbell_diagrams(running, modes, orders, speeds)
    judged = sum(check.limit is not None for check in checks) or min(len(checks), 2)
    tables = [_peaks(verdict, assumptions), _orders(speeds, vibration, leading), *_reversals(verdict)]
    return replace(
        page,
        judgement=Judgement(verdict.passed, sentence(verdict)),
        metrics=[Metric(f"{c.part}: {c.quantity}, of its limit", _share(c), "%", 100) for c in checks[:6] if c.limit],
        lead_plots=[*plots[: min(judged, 4)], *page.lead_plots],
        tables=[*tables, *page.tables],
        plots=[*(replace(each, bands=_bands(verdict.barred)) for each in diagrams), *plots[min(judged, 4) :]],
    )


def _share(check: Check) -> float:
    return 0.0 if check.limit is None else check.peak / max(check.limit, 1e-100)


def _bands(spans: Sequence[Span]) -> list[Span]:
    return [(low * RPM, high * RPM) for low, high in spans]


def _leading_orders(vibration: Vibration) -> list[float]:
    peaks = {order: float(np.nan_to_num(abs(each)).max()) for order, each in vibration.harmonics.items()}
    least = _MATTERS * np.nan_to_num(vibration.synthesised).max()
    return [order for order in sorted(peaks, key=lambda order: -peaks[order])[:MOST_ORDERS] if peaks[order] > least]


def _plot(running: Running, speeds: Floats, check: Check, vibration: Vibration, orders: Sequence[float]) -> Plot:
    x, misfires = speeds * RPM, len(vibration.heat) > 1
    curves = [Curve("worst misfire" if misfires else "all orders", x, check.values)]
    if check.quantity == "torque":
        curves += [Curve("all firing", x, vibration.synthesised)] * misfires
        if len(vibration.harmonics) > 1:
            curves += [Curve(f"order {order:g}", x, abs(vibration.harmonics[order])) for order in orders]
    if check.limits is not None:
        curves.append(Curve("limit", x, check.limits, is_limit=True))
    title = f"{_TITLES[check.quantity]} in {check.part}"
    return Plot(title, *SHOWN[check.quantity], curves, speed_label(running), bands=_bands(check.exceeded))


def _peaks(verdict: Verdict, assumptions: Sequence[str]) -> TextTable:
    rows: Rows = []
    for check in verdict.checks:
        unit, scale = SHOWN[check.quantity]
        limit = None if check.limit is None else check.limit * scale
        result = "no limit" if limit is None else f"fails at {in_rpm(check.exceeded)}" if check.exceeded else "passes"
        peak = [check.peak * scale, limit, check.speed * RPM, check.misfiring or "–"]
        rows.append([check.part, f"{check.quantity} [{unit}]", *peak, result])
    header = ["Part", "Quantity", "Peak", "Limit", "At [rpm]", "Misfiring", "Result"]
    if not any(check.misfiring for check in verdict.checks):
        header, rows = header[:5] + header[6:], [row[:5] + row[6:] for row in rows]
    note = "Torque and stress are half the range of all orders added with their phases. Where there is a limit, the"
    return TextTable("Peaks and limits", header, rows, " ".join([note, "peak is the nearest approach.", *assumptions]))


def _orders(speeds: Floats, vibration: Mapping[str, Vibration], leading: Mapping[str, list[float]]) -> TextTable:
    rows: Rows = []
    for part, orders in leading.items():
        sizes = [np.nan_to_num(abs(vibration[part].harmonics[order])) for order in orders]
        cells = [
            f"{order:g}: {float(f'{size.max():.4g}'):.10g} at {in_rpm([(speeds[size.argmax()],) * 2])}"
            for order, size in zip(orders, sizes, strict=True)
        ]
        rows.append([part, *cells])
    width = max(map(len, rows), default=1)
    header = ["Part", "Strongest order", *["Next"] * MOST_ORDERS][:width]
    note = "Each order with its highest amplitude in N·m, while all cylinders fire." if rows else ""
    return TextTable("Orders that matter", header, [[*row, *["–"] * (width - len(row))] for row in rows], note)


def _reversals(verdict: Verdict) -> list[TextTable]:
    rows = [[part, in_rpm(spans) if spans else "never"] for part, spans in verdict.reversals.items()]
    note = "Where vibration outweighs the mean torque, the flanks part and hammer. The mean follows from the inputs."
    return [TextTable("Torque reversal at meshes", ["Part", "Reverses at"], rows, note)] if rows else []
