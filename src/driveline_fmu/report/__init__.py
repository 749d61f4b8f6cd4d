"""One HTML file that shows a study's results, and works offline."""

from driveline_fmu.report.content import (
    BarChart,
    Curve,
    Diagram,
    EnergyRow,
    HeatMap,
    Judgement,
    Link,
    Metric,
    ModeShape,
    ParameterRow,
    Plot,
    Report,
    Shading,
    TextTable,
)
from driveline_fmu.report.page import write_report

__all__ = [
    "BarChart",
    "Curve",
    "Diagram",
    "EnergyRow",
    "HeatMap",
    "Judgement",
    "Link",
    "Metric",
    "ModeShape",
    "ParameterRow",
    "Plot",
    "Report",
    "Shading",
    "TextTable",
    "write_report",
]
