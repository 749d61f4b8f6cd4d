"""A finished simulation: its rows, peaks, metrics and report."""

import html
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from driveline_fmu.errors import InputError, missing_extra
from driveline_fmu.fmi.export.fmi_units import display_unit, shown_as
from driveline_fmu.fmi.supplier.step import other_starts
from driveline_fmu.io.results import Course, Peaks, Results
from driveline_fmu.report import Curve, Metric, Plot, Report, run_report, system_report
from driveline_fmu.report.page import page_of
from driveline_fmu.runtime.backend import Backend, Case
from driveline_fmu.runtime.energy import EnergyBalance, doubtful_signs, energy_balance
from driveline_fmu.runtime.recording import Recording
from driveline_fmu.vehicle.drive import maneuver_of
from driveline_fmu.vehicle.measured import Measure
from driveline_fmu.vehicle.metrics import measure
from driveline_fmu.vehicle.plots import energy_charts, operating_points, vehicle_plots

SUMMARY_FORMAT = 1
LARGEST_RESIDUAL = 0.005


@dataclass(frozen=True)
class Run:
    title: str
    results: Results
    summary: dict[str, float | None]
    measures: list[Measure] = field(repr=False)
    warnings: list[str]
    peaks: Peaks = field(repr=False)  # of every output, from the solver's steps
    course: Course = field(repr=False)  # what the metrics and the plots are made of
    case: Case = field(repr=False)
    energy: EnergyBalance = field(repr=False)
    subtitle: str = field(repr=False)
    failure: str | None = None

    def figures(self) -> dict[str, float | None]:
        """What summary.json holds."""
        times = {"step": self.case.timing.step, "stop_time": float(self.course["time"][-1])}
        return {"format": SUMMARY_FORMAT, **times, **self.summary}

    def unit(self, name: str) -> str:
        """A signal's, as its values have it."""
        return self.case.unit(name)

    def plot(self, *names: str) -> Any:
        """A matplotlib figure of these signals against time, with a panel for each unit. With none, the report's."""
        try:
            from matplotlib import pyplot
        except ImportError:
            raise missing_extra("plot", "A plot") from None
        plots = self._plots_of(names) if names else self.plots()
        if not plots:
            raise InputError(f"{self.title} has nothing to plot.")
        figure, axes = pyplot.subplots(
            len(plots), sharex=True, squeeze=False, figsize=(8, 1 + 2 * len(plots)), layout="constrained"
        )
        for panel, plot in zip(axes[:, 0], plots, strict=True):
            for curve in plot.curves:
                panel.plot(curve.x, plot.scale * np.asarray(curve.y), label=curve.label)
            panel.set_ylabel(f"{plot.title} [{plot.unit}]".removesuffix(" []").strip(), parse_math=False)
            panel.legend()
        axes[0, 0].set_title(self.title, parse_math=False)
        axes[-1, 0].set_xlabel("Time [s]")
        return figure

    def plots(self) -> list[Plot]:
        model = self.case.model
        if model is None:
            return [
                plot
                for name in self.results.names[1 : run_report.MOST_PLOTS + 1]
                for plot in self._plots_of([name], name)
            ]
        return vehicle_plots(model, self.course) if maneuver_of(model) else system_report.plots(model, self.course)

    def report(self) -> Report:
        case, model = self.case, self.case.model
        is_rig = model and not maneuver_of(model)
        return Report(
            title=self.title,
            subtitle=self.subtitle,
            metrics=[Metric(found.label, found.value, *found.display) for found in self.measures],
            plots=self.plots() + (operating_points(model, self.course) if model else []),
            bar_charts=energy_charts(model, self.course) if model else (),
            diagram=run_report.diagram(model, case.package),
            energy=self.energy.rows,
            warnings=self.warnings,
            parameters=run_report.parameters(model, case.package, case.changes),
            failure=self.failure,
            tables=system_report.events(model.layout, self.course) if model and is_rig else (),
        )

    def _repr_html_(self) -> str:
        """A notebook shows the report, in a frame that keeps its styles and scripts apart."""
        page = html.escape(page_of(self.report()))
        return f'<iframe srcdoc="{page}" sandbox="allow-scripts" style="width:100%;height:800px;border:0"></iframe>'

    def _plots_of(self, names: Sequence[str], title: str = "") -> list[Plot]:
        variables, curves = self.case.model.layout.variables if self.case.model else {}, dict[Any, list[Curve]]()
        for name in names:
            shown = (
                shown_as(self.unit(name), display_unit(variables[name]))
                if name in variables
                else (self.unit(name), 1.0)
            )
            curves.setdefault(shown, []).append(Curve(name, *self.course.curve(name)))
        return [Plot(title, unit, scale, alike) for (unit, scale), alike in curves.items()]


def evaluate(
    backend: Backend, recording: Recording, warnings: list[str], sets: Sequence[str], wall_time: float, failure: str
) -> Run:
    """`sets` are the inputs of a controller."""
    case, model, course = backend.case, backend.case.model, recording.course()
    measures, energy, about = list[Measure](), EnergyBalance([], None), list[str]()
    if model:
        measures, doubts = measure(course, model, maneuver) if (maneuver := maneuver_of(model)) else ([], [])
        energy, about = (
            energy_balance(course, model, recording.work_done()),
            [model.system.description, model.duty.description],
        )
        jolts = other_starts(warnings)  # whose energy would look like a wrong sign
        warnings = list(dict.fromkeys([*jolts, *warnings, *doubts, *(() if jolts else doubtful_signs(course, model))]))
        if (energy.residual or 0) > LARGEST_RESIDUAL:
            warnings.append(
                f"The energy balance is off by {energy.residual:.2%}. Take a smaller --step or --tolerance."
            )
        warnings.sort(key=lambda warning: warning in model.oddities)  # a likely cause after its effects
    speed = (recording.time - case.timing.start) / wall_time if wall_time and not failure else None
    measures.append(Measure("energy_residual", "Energy residual", energy.residual, "1"))
    measures.append(Measure("realtime_factor", "Real-time factor", speed, "1", ("×", 1)))
    about += [f"A controller sets {', '.join(sets)}"] * bool(sets)
    return Run(
        title=case.title,
        results=recording.results(),
        summary={found.key: None if found.value is None else float(found.value) for found in measures},
        measures=measures,
        warnings=warnings,
        peaks=recording.found_peaks(),
        course=course,
        case=case,
        energy=energy,
        subtitle=" · ".join([*filter(None, about), backend.form]),
        failure=failure or None,
    )
