"""What a report can hold. A value is shown multiplied by its `scale`, and `unit` is the unit after that."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Metric:
    label: str
    value: float | None
    unit: str = ""
    scale: float = 1.0


@dataclass(frozen=True)
class Curve:
    label: str
    x: ArrayLike
    y: ArrayLike
    marks: bool = False  # drawn as points, whatever the plot's style
    is_limit: bool = False  # drawn dashed and red


@dataclass(frozen=True)
class Shading:
    """A picture behind a plot's curves. `values[row][column]` run from 0 to 1, and the first row is the lowest."""

    x: tuple[float, float]
    y: tuple[float, float]
    values: ArrayLike
    key: tuple[str, str]  # what 0 and 1 stand for


@dataclass(frozen=True)
class Plot:
    """Plots with the same `x_label` zoom together. A curve whose x turns back is drawn as points."""

    title: str
    unit: str
    scale: float
    curves: Sequence[Curve]
    x_label: str = "Time [s]"
    style: Literal["line", "steps", "points"] = "line"
    logarithmic: Literal["", "x", "y", "xy"] = ""
    levels: Mapping[str, float] = field(default_factory=dict)  # lines across the plot, by their labels
    bands: Sequence[tuple[float, float]] = ()  # stretches of x that are marked as barred
    x_range: tuple[float, float] | None = None  # if not that of the curves
    shading: Shading | None = None


@dataclass(frozen=True)
class Link:
    source: str
    target: str
    label: str = ""
    shaft: bool = False


@dataclass(frozen=True)
class Diagram:
    nodes: Sequence[str]
    links: Sequence[Link]


@dataclass(frozen=True)
class EnergyRow:
    """In joules; `stored` is the change over the run."""

    component: str
    supplied: float
    stored: float
    dissipated: float


@dataclass(frozen=True)
class ParameterRow:
    name: str
    value: float | str
    unit: str = ""
    note: str = ""


@dataclass(frozen=True)
class HeatMap:
    """`values[row][column]` belongs to `y[row]` and `x[column]`; None or NaN marks a failed case."""

    title: str
    unit: str
    scale: float
    x_label: str
    x: Sequence[float | str]
    y_label: str
    y: Sequence[float | str]
    values: Sequence[Sequence[float | None]]


@dataclass(frozen=True)
class BarChart:
    """Shown with the largest magnitude first."""

    title: str
    values: Mapping[str, float]
    note: str = ""


@dataclass(frozen=True)
class ModeShape:
    """`motion` runs from -1 to 1, and the energies are each part's share."""

    title: str
    motion: Mapping[str, float]
    strain_energy: Mapping[str, float]
    kinetic_energy: Mapping[str, float]
    motion_label: str = "Motion"


@dataclass(frozen=True)
class TextTable:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[float | str | None]]
    note: str = ""


@dataclass(frozen=True)
class Judgement:
    passed: bool | None  # None if there is nothing to judge by
    text: str


@dataclass(frozen=True)
class Report:
    title: str
    subtitle: str = ""
    metrics: Sequence[Metric] = ()
    plots: Sequence[Plot] = ()
    diagram: Diagram | None = None
    energy: Sequence[EnergyRow] = ()
    warnings: Sequence[str] = ()
    parameters: Mapping[str, Sequence[ParameterRow]] = field(default_factory=dict)
    failure: str | None = None
    heat_maps: Sequence[HeatMap] = ()
    bar_charts: Sequence[BarChart] = ()
    tables: Sequence[TextTable] = ()
    lead_plots: Sequence[Plot] = ()  # above the tables
    mode_shapes: Sequence[ModeShape] = ()
    judgement: Judgement | None = None
