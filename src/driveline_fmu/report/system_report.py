"""What a report can show of any system of our parts: its diagram, its speeds and torques, and its events."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import pairwise

import numpy as np

from driveline_fmu.compiler.topology import GROUND
from driveline_fmu.compiler.transcript import on_the_ground
from driveline_fmu.components import COMPONENTS
from driveline_fmu.fmi.export.fmi_units import display_unit, shown_as
from driveline_fmu.io.results import Results
from driveline_fmu.report import Curve, Diagram, Link, Plot, TextTable
from driveline_fmu.system.layout import Layout
from driveline_fmu.system.model import Model

MOST_CURVES, MOST_PLOTS_OF_A_KIND, MOST_EVENTS = 6, 4, 20
# Titles, for the outputs that our parts have under these names.
_PLOTTED = {
    "Torque in the parts": ("torque", "mesh_torque", "bias_torque"),
    "Slip": ("slip",),
    "Backlash": ("penetration",),
    "Electrical power": ("electrical_power",),
    "Force in the parts": ("force",),
    "Position": ("b.position",),
    "Ratio": ("ratio",),
    "Temperature": ("temperature",),
    "Housing angle": ("housing.angle",),
}
_HAPPENINGS = {
    "locked": {1: "locks", 0: "slips"},
    "flank": {1: "meets the drive flank", -1: "meets the coast flank", 0: "enters the backlash"},
}


def diagram(layout: Layout) -> Diagram:
    def owner(name: str) -> str:
        return layout.split(name)[0] or GROUND

    links = [Link(owner(a), owner(b), shaft.partition("[")[0], shaft=True) for shaft, (a, b) in layout.between.items()]
    for flanges in layout.rigid:
        for pair in [(flange, GROUND) for flange in flanges] if GROUND in flanges else pairwise(flanges):
            named = [flange for flange in pair if layout.split(flange)[1] not in ("a", "b", GROUND)]
            links.append(Link(owner(pair[0]), owner(pair[1]), " = ".join(named) or "rigid", shaft=True))
    signals = defaultdict(list)
    for target, source in layout.signals.items():
        signals[owner(source), owner(target)].append("tooth forces" if ".force." in source else layout.split(source)[1])
    links += [Link(*pair, ", ".join(dict.fromkeys(names))) for pair, names in signals.items()]
    nodes = [part for part in layout.declared if part not in layout.between]
    links = [link for link in links if link.source != link.target]
    return Diagram(list(dict.fromkeys([*nodes, *(end for link in links for end in (link.source, link.target))])), links)


def plots(model: Model, results: Results) -> list[Plot]:
    layout, time = model.layout, results["time"]
    titled = {"Speed": _speeds(layout, results), "Shaft torque": [f"{shaft}.torque" for shaft in layout.shafts]}
    titled["Spring force"] = [f"{spring}.force" for spring in layout.shafts]
    titled |= {title: [f"{p}.{short}" for p in layout.parts for short in shorts] for title, shorts in _PLOTTED.items()}
    shown, flanges = {name for names in titled.values() for name in names}, set(layout.all_flanges())
    for name in results.names[1:]:  # only its author knows what matters of a part that is not ours
        part, short = layout.split(name)
        is_common = (
            short.startswith(("energy.", "excess_", "heat_flow")) or f"{part}.{short.partition('.')[0]}" in flanges
        )
        if part in layout.declared and part not in layout.between and not (is_common or name in shown):
            titled |= {} if on_the_ground(layout.parts[part]) in COMPONENTS.values() else {name: [name]}

    found: list[Plot] = []
    for title, names in titled.items():
        outputs = [name for name in names if name in results and name in layout.variables]
        found += _plots(title, layout, {name: Curve(name, *results.curve(name)) for name in outputs})
    fed = {}
    for name, curve in model.system.inputs.items():
        corners = [(at, value) for at, value in zip(curve.times, curve.values, strict=True) if time[0] < at < time[-1]]
        points = [(at, curve(at)) for at in time.tolist()] if curve.whole else corners
        fed[name] = Curve(name, *np.array([(time[0], curve(time[0])), *points, (time[-1], curve(time[-1]))]).T)
    return [*found, *_plots("Input", layout, fed)]


def _speeds(layout: Layout, results: Results) -> list[str]:
    """One name for all that turns as one, a body's own if there is one. What never moves is left out."""
    own = [f"{part}.speed" for part in layout.parts if part in layout.declared]
    distinct: dict[bytes, str] = {}
    for name in [*own, *(f"{flange}.speed" for flange in layout.all_flanges())]:
        if name in results and np.abs(results[name]).max() > 1e-9:
            distinct.setdefault(results[name].astype(np.float32).tobytes(), name)
    return list(distinct.values())


def _plots(title: str, layout: Layout, curves: Mapping[str, Curve]) -> Iterator[Plot]:
    by_unit = defaultdict(list)
    for name, curve in curves.items():
        variable = layout.variables[name]
        by_unit[shown_as(variable.unit, display_unit(variable))].append(curve)
    for (unit, scale), alike in by_unit.items():
        batches = [alike[first : first + MOST_CURVES] for first in range(0, len(alike), MOST_CURVES)]
        for number, batch in enumerate(batches[:MOST_PLOTS_OF_A_KIND], 1):
            counted = f", {number} of {len(batches)}" * (len(batches) > 1)
            yield Plot(title + counted, unit.replace(".", "·"), scale, batch)


def events(layout: Layout, results: Results) -> list[TextTable]:
    """Each change in an output that is a state of affairs, such as a clutch's `locked`."""
    time, first, count = results["time"], [], 0
    for name in results.names[1:]:
        part, short = layout.split(name)
        variable = layout.variables.get(name)
        if variable and variable.type != "Real" and not short.endswith("count"):
            values = results[name]
            rows = np.flatnonzero(np.diff(values)) + 1
            count += len(rows)
            for row in rows[:MOST_EVENTS]:
                words = _HAPPENINGS.get(short, {}).get(int(values[row]), f"{short} becomes {values[row]:g}")
                first.append((float(time[row]), part, words))
    note = "Each is given at the first sample that shows it."
    note += f" These are the first {MOST_EVENTS} of {count}." * (count > MOST_EVENTS)
    rows_shown = [(f"{moment:g}", part, words) for moment, part, words in sorted(first)[:MOST_EVENTS]]
    return [TextTable("Events", ("Time [s]", "Part", "Event"), rows_shown, note)] if first else []
