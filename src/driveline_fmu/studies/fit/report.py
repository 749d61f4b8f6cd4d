"""What the report of a fit shows."""

from collections.abc import Mapping, Sequence

from driveline_fmu.io.results import Floats
from driveline_fmu.report import Curve, Plot, Report, TextTable
from driveline_fmu.report.run_report import MOST_PLOTS
from driveline_fmu.studies.fit.measurement import Log
from driveline_fmu.studies.fit.problem import Problem, rms
from driveline_fmu.studies.fit.uncertainty import Estimate
from driveline_fmu.system import layout


def fit_report(
    title: str,
    problem: Problem,
    log: Log,
    estimates: Mapping[str, Estimate],
    correlations: Mapping[str, Mapping[str, float]],
    start: Floats,
    fitted: Floats,
    warnings: Sequence[str],
) -> Report:
    """`start` and `fitted` are the simulated signals before and after."""
    measured, plots, misfits = problem.measured, [], []
    sizes = zip(rms(start - measured.values), rms(fitted - measured.values), measured.noise, strict=True)
    for index, (name, size) in enumerate(zip(measured.names, sizes, strict=True)):
        unit, scale = layout.shown_as_in_car(name, log.channels[name].unit)
        curves = {"measured": measured.values, "fitted": fitted, "start": start}
        plots.append(Plot(name, unit, scale, [Curve(label, measured.time, v[index]) for label, v in curves.items()]))
        misfits.append([name, unit, *(scale * value for value in size)])
    tables = [
        TextTable(
            "Parameters",
            ["Name", "Unit", "Start", "Fitted", "95 % from", "to", "Lower bound", "Upper bound", "Status"],
            [_row(name, estimate) for name, estimate in estimates.items()],
            "The intervals allow for noise and the step, not for errors in the model or in the fixed parameters.",
        ),
        TextTable("Misfit", ["Signal", "Unit", "RMS at the start", "RMS when fitted", "Noise in the log"], misfits),
    ]
    if len(correlations) > 1:
        rows: list[list[float | str]] = [
            [name, *(round(value, 3) for value in row.values())] for name, row in correlations.items()
        ]
        note = "Near 1 or −1, an error in one parameter is made up for by the other."
        tables.append(TextTable("Correlations", ["", *correlations], rows, note))
    subtitle = (
        f"{len(measured.time)} rows of {log.path.name} · {problem.runs} simulations · {problem.step * 1e3:g} ms step"
    )
    return Report(title, subtitle, plots=plots[:MOST_PLOTS], warnings=warnings, tables=tables)


def _row(name: str, estimate: Estimate) -> list[float | str | None]:
    unit, scale = layout.shown_as_in_car(name, estimate.unit)
    numbers = (estimate.start, estimate.value, *(estimate.interval or (None, None)), *estimate.bounds)
    return [name, unit, *(None if number is None else number * scale for number in numbers), estimate.status]
