"""Campbell diagrams: orders as straight lines against the modes."""

from collections.abc import Sequence
from math import pi

from driveline_fmu.report import Curve, Plot
from driveline_fmu.studies.vibration.eigen import Mode
from driveline_fmu.studies.vibration.linear_model import Floats
from driveline_fmu.studies.vibration.orders import RPM, Order, Running, critical_speeds

_MOST_LINES, _MOST_LEVELS, _MOST_DIAGRAMS = 7, 40, 6
_WIDEST = 16  # the highest order in a diagram over its lowest


def speed_label(running: Running) -> str:
    return f"Speed of {running.reference} [rpm]"


def campbell_diagrams(running: Running, modes: Sequence[Mode], orders: Sequence[Order], speeds: Floats) -> list[Plot]:
    """Tooth-mesh orders lie so far above an engine's that they get a diagram of their own."""
    groups: list[list[Order]] = []
    for each in sorted(orders, key=lambda each: each.order) if modes and len(speeds) > 1 else ():
        if not groups or len(groups[-1]) == _MOST_LINES or each.order > _WIDEST * groups[-1][0].order:
            groups.append([])
        groups[-1].append(each)
    return [_diagram(running, modes, group, speeds) for group in groups[:_MOST_DIAGRAMS]]


def _diagram(running: Running, modes: Sequence[Mode], orders: Sequence[Order], speeds: Floats) -> Plot:
    reach = orders[-1].order * speeds[-1] / (2 * pi)
    shown = [mode for mode in modes[:_MOST_LEVELS] if mode.frequency < 1.3 * reach] or modes[:1]
    top = max(1.3 * shown[-1].frequency, 2 * orders[-1].order * speeds[0] / (2 * pi))
    curves = []
    for each in orders:
        ends = [speeds[0], min(speeds[-1], 2 * pi * top / each.order)]
        label = f"order {each.order:.4g}" if each.source == "order" else f"{each.source} ({each.order:.4g})"
        curves.append(Curve(label, [end * RPM for end in ends], [each.order * end / (2 * pi) for end in ends]))
    if met := critical_speeds(shown, orders, speeds):
        curves.append(Curve("critical speeds", [c.speed * RPM for c in met], [c.frequency for c in met], marks=True))
    levels = {f"{number}": mode.frequency for number, mode in enumerate(shown, 1)}
    which = "the modes" if len(shown) == len(modes) else f"the lowest {len(shown)} of {len(modes)} modes"
    span = (speeds[0] * RPM, speeds[-1] * RPM)
    return Plot(f"Campbell diagram, with {which}", "Hz", 1, curves, speed_label(running), levels=levels, x_range=span)
