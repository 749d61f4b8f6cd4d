"""What the reports of `modes` and `response` show."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import pi

import numpy as np

from driveline_fmu.fmi.export.fmi_units import display_unit, shown_as
from driveline_fmu.report import Curve, Metric, ModeShape, ParameterRow, Plot, Report, TextTable
from driveline_fmu.studies.signals import typeset
from driveline_fmu.studies.vibration.campbell import campbell_diagrams
from driveline_fmu.studies.vibration.contacts import ContactState
from driveline_fmu.studies.vibration.eigen import Mode, stations
from driveline_fmu.studies.vibration.linear_model import Complexes, Floats
from driveline_fmu.studies.vibration.operating_point import OperatingPoint
from driveline_fmu.studies.vibration.orders import RPM, CriticalSpeed, Order, Running, critical_speeds
from driveline_fmu.vehicle.drive import maneuver_of, roles_of

MOST_SHAPES, MOST_CURVES = 12, 8
MODES_PER_GEAR, LARGEST_SHARES = 6, 3
Rows = list[list[float | str]]
ByGear = Mapping[int, tuple[Sequence[Mode], Sequence[CriticalSpeed]]]


def modes_report(
    running: Running,
    contacts: Sequence[ContactState],
    modes: Sequence[Mode],
    orders: Sequence[Order],
    speeds: Floats,
    by_gear: ByGear,
    warnings: Sequence[str],
) -> Report:
    point, criticals = running.point, critical_speeds(modes, orders, speeds)
    rows: Rows = [
        [number, m.frequency, 100 * m.damping_ratio, largest(m.strain_energy), largest(m.kinetic_energy)]
        for number, m in enumerate(modes, 1)
    ]
    header = ["Mode", "Frequency [Hz]", "Damping [%]", "Strain energy", "Kinetic energy"]
    note = "Frequencies are undamped. To move a mode, change the stiffness or the inertia with the largest share."
    note += " A chassis's strain is in its tyres." * bool(maneuver_of(point.setup))
    tables = [TextTable("Modes", header, rows, note), _criticals(running, criticals, modes, speeds)]
    return Report(
        title=f"Modes of {point.title}",
        subtitle=_subtitle(running),
        metrics=[
            *(Metric(f"Mode {number}", mode.frequency, "Hz") for number, mode in enumerate(modes[:4], 1)),
            Metric("Critical speeds in range", len(criticals), "1"),
        ],
        warnings=warnings,
        lead_plots=campbell_diagrams(running, modes, orders, speeds),
        tables=tables + _gears(by_gear) + _contacts(contacts),
        mode_shapes=_shapes(running, modes[:MOST_SHAPES]),
        parameters=_parameters(point),
    )


def response_report(running: Running, contacts: Sequence[ContactState], warnings: Sequence[str]) -> Report:
    """What it has whatever excites."""
    point = running.point
    return Report(
        f"Response of {point.title}",
        point.setup.system.description,
        warnings=warnings,
        tables=_contacts(contacts),
        parameters=_parameters(point),
    )


def with_transfer(
    page: Report, running: Running, input: str, frequencies: Floats, transfer: Mapping[str, Complexes]
) -> Report:
    variables = running.point.layout.variables
    per = "" if variables[input].unit == "1" else f" per {variables[input].unit}"
    units = {name: typeset(variables[name].unit + per) for name in transfer}
    peaks = {name: int(np.nan_to_num(np.abs(values)).argmax()) for name, values in transfer.items()}
    plots = []
    for unit in dict.fromkeys(units.values()):
        names = [name for name in transfer if units[name] == unit and transfer[name].any()]
        names = _strongest({name: np.abs(transfer[name]) for name in names})
        plots += bode(frequencies, {name: transfer[name] for name in names}, unit) if names else []
    rows: Rows = [[n, float(abs(transfer[n][at])), units[n], float(frequencies[at])] for n, at in peaks.items()]
    table = TextTable("Highest gain", ["Output", "Gain", "Unit", "Frequency [Hz]"], rows)
    subtitle = f"From {input} · {_subtitle(running)}"
    return replace(page, subtitle=subtitle, lead_plots=plots, tables=[table, *page.tables])


def bode(frequencies: Floats | Mapping[str, Floats], transfer: Mapping[str, Complexes], unit: str) -> list[Plot]:
    x = frequencies if isinstance(frequencies, Mapping) else dict.fromkeys(transfer, frequencies)
    gains = [Curve(name, x[name], np.abs(values)) for name, values in transfer.items()]
    phases = [Curve(name, x[name], np.unwrap(np.angle(np.nan_to_num(values)))) for name, values in transfer.items()]
    return [
        Plot("Gain", unit, 1, gains, "Frequency [Hz]", logarithmic="xy"),
        Plot("Phase", "deg", 180 / pi, phases, "Frequency [Hz]", logarithmic="x"),
    ]


def largest(shares: Mapping[str, float]) -> str:
    parts = sorted(shares, key=shares.__getitem__, reverse=True)[:LARGEST_SHARES]
    return ", ".join(f"{part} {100 * shares[part]:.0f}\u00a0%" for part in parts if shares[part] >= 0.005)


def _strongest(curves: Mapping[str, Floats]) -> list[str]:
    kept = sorted(curves, key=lambda name: -np.nan_to_num(curves[name]).max())[:MOST_CURVES]
    return [name for name in curves if name in kept]


def _subtitle(running: Running) -> str:
    point, setup = running.point, running.point.setup
    about = [setup.system.description]
    if maneuver_of(setup):
        about.append(f"gear {point.value(roles_of(setup).name('driver.gear')):g}")
        about.append(f"{3.6 * point.value(roles_of(setup).name('chassis.speed')):.0f} km/h")
    about.append(f"{running.reference} at {point.value(f'{running.reference}.speed') * RPM:z.0f} rpm")
    return " · ".join(filter(None, about))


def _criticals(running: Running, found: Sequence[CriticalSpeed], modes: Sequence[Mode], speeds: Floats) -> TextTable:
    rows: Rows = [
        [c.speed * RPM, c.mode, c.frequency, 100 * modes[c.mode - 1].damping_ratio, c.order, c.source] for c in found
    ]
    span = f"{running.reference}, from {speeds[0] * RPM:.0f} to {speeds[-1] * RPM:.0f} rpm."
    note = f"Of {span}" if found else f"None for {span}"
    header = ["Speed [rpm]", "Mode", "Frequency [Hz]", "Damping [%]", "Order", "Excited by"]
    return TextTable("Critical speeds", header, rows, note)


def _gears(by_gear: ByGear) -> list[TextTable]:
    if len(by_gear) < 2:
        return []
    rows: Rows = []
    for gear, (modes, criticals) in by_gear.items():
        cells = [f"{m.frequency:.4g} ({100 * m.damping_ratio:.0f}\u00a0%)" for m in modes[:MODES_PER_GEAR]]
        firing = dict.fromkeys(f"{c.speed * RPM:.0f}" for c in criticals if c.source.endswith("firing"))
        rows.append([gear, *cells, *["–"] * (MODES_PER_GEAR - len(cells)), ", ".join(firing) or "–"])
    header = ["Gear", *(f"Mode {number}" for number in range(1, MODES_PER_GEAR + 1)), "Met by firing at [rpm]"]
    note = "Frequency in Hz and damping ratio, at the start of the maneuver in each gear."
    return [TextTable("In each gear", header, rows, note)]


def _contacts(contacts: Sequence[ContactState]) -> list[TextTable]:
    rows = [[c.name, c.kind, c.found, c.used, ", ".join(w for w in c.choices if w != c.used)] for c in contacts]
    header, note = ["Name", "Kind", "Found", "Taken as", "May also be"], "Choose another with --state NAME=STATE."
    note += " A wheel's brake includes its rolling resistance." * any(c.name.endswith(".brake") for c in contacts)
    return [TextTable("Lash, clutches and friction", header, rows, note)] if rows else []


def _shapes(running: Running, modes: Sequence[Mode]) -> list[ModeShape]:
    """Each body's motion over its speed ratio, so that gears make no step."""
    ratios = {name: running.ratio(speed) for name, speed in stations(running.point).items()}
    is_referred = all(abs(ratio) > 1e-6 for ratio in ratios.values())
    found = []
    for number, mode in enumerate(modes, 1):
        shape = {name: motion / (ratios[name] if is_referred else 1) for name, motion in mode.shape.items()}
        farthest = max(shape.values(), key=abs, default=1) or 1
        found.append(
            ModeShape(
                f"Mode {number}: {mode.frequency:.4g} Hz",
                {name: motion / farthest for name, motion in shape.items()},
                mode.strain_energy,
                mode.kinetic_energy,
                f"Motion, referred to {running.reference}" if is_referred else "Motion",
            )
        )
    return found


def _parameters(point: OperatingPoint) -> dict[str, list[ParameterRow]]:
    """Those that the files and the overrides state."""
    setup, rows = point.setup, dict[str, list[ParameterRow]]()
    for name, setting in setup.given.items():
        variable = setup.layout.settable[name]
        unit, scale = shown_as(variable.unit, display_unit(variable))
        shown = setup.stated.item(name) if variable.items else setting.value * scale
        rows.setdefault(setup.layout.split(name)[0], []).append(
            ParameterRow(variable.name, shown, unit, setting.remark)
        )
    return rows
