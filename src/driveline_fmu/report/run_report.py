"""What the report of a run shows."""

from collections import defaultdict
from math import pi

import numpy as np

from driveline_fmu.fmi.export.fmi_units import display_unit, shown_as
from driveline_fmu.fmi.master.variables import declared
from driveline_fmu.io.results import Results
from driveline_fmu.modelling.line_end import is_sent
from driveline_fmu.report import Curve, Diagram, Link, ParameterRow, Plot, system_report
from driveline_fmu.runtime.experiment import Case, Experiment
from driveline_fmu.runtime.setup import Setup
from driveline_fmu.vehicle.analyses import ANALYSES
from driveline_fmu.vehicle.roles import WHEELS

MOST_PLOTS = 40  # of someone else's package
_DEG, _RPM = 180 / pi, 30 / pi


def _wheels(pattern: str) -> dict[str, str]:
    """Only the driven ones are drawn."""
    return {name: pattern.format(flange=flange, wheel=name) for flange, name in WHEELS.items()}


# Title: display unit, factor from SI, and the signals by label. Their names begin with a role.
_PLOTS: dict[str, tuple[str, float, dict[str, str]]] = {
    "Speed": ("km/h", 3.6, {"car": "chassis.speed", "target": "driver.target_speed"}),
    "Engine speed": (
        "rpm",
        _RPM,
        {"crankshaft": "engine.speed", "clutch disc": "engine.b.speed", "turbine": "converter.b.speed"},
    ),
    "Motor speed": ("rpm", _RPM, {"rotor": "motor.speed"}),
    "Motor torque": ("N·m", 1, {"on the rotor": "motor.torque"}),
    "Electrical power": ("kW", 1e-3, {"drawn": "motor.electrical_power"}),
    "Torque to the axles": (
        "N·m",
        1,
        {f"centre's {s}": f"centre_differential.{s}.drive_torque" for s in ("left", "right")},
    ),
    "Gear": ("", 1, {"engaged": "gearbox.engaged_gear"}),
    "Pedals": ("%", 100, {name: f"driver.{name}" for name in ("throttle", "brake", "clutch")}),
    "Acceleration": ("m/s²", 1, {"forward": "chassis.acceleration"}),
    "Half-shaft torque": ("N·m", 1, _wheels("chassis.{flange}.shaft.torque")),
    "Backlash": ("deg", _DEG, {"penetration": "final_drive.penetration"}),
    "Mesh torque": ("N·m", 1, {"at the pinion": "final_drive.mesh_torque"}),
    "Impact speed": ("rad/s", 1, {"last impact": "final_drive.impact.speed"}),
    "Wheel slip": ("%", 100, _wheels("chassis.wheel.{wheel}.slip")),
    "Wheel speed": ("rpm", _RPM, _wheels("chassis.{flange}.speed")),
    "Locking torque": ("N·m", 1, {"carried": "differential.bias_torque", "capacity": "differential.locking_capacity"}),
    "Yaw moment from traction": ("N·m", 1, {"driven tyres": "chassis.traction_yaw_moment"}),
    "Yaw rate": ("deg/s", _DEG, {"car": "chassis.yaw_rate"}),
    "Steering and body slip": ("deg", _DEG, {"steering": "driver.steering", "body slip": "chassis.body_slip_angle"}),
    "Lateral acceleration": ("m/s²", 1, {"to the left": "chassis.lateral_acceleration"}),
    "Distance": ("m", 1, {"forward": "chassis.distance"}),
}


def plots(experiment: Experiment, setup: Setup | None, results: Results) -> list[Plot]:
    time = results["time"]
    if setup and not setup.maneuver:
        return system_report.plots(setup, results)
    if setup is None or setup.maneuver is None:
        units = {
            name: experiment.variable(name) and declared(experiment.variable(name), "unit")
            for name in results.names[1:]
        }
        return [Plot(name, unit or "", 1, [Curve(name, time, results[name])]) for name, unit in units.items()][
            :MOST_PLOTS
        ]
    return vehicle_plots(setup, results)


def vehicle_plots(setup: Setup, results: Results) -> list[Plot]:
    assert setup.maneuver
    time = results["time"]
    found, undriven = [], {name for flange, name in WHEELS.items() if flange not in setup.roles.driven}
    for title in ANALYSES[setup.maneuver.analysis].plots:
        unit, scale, signals = _PLOTS[title]
        named = {
            f"{part}: " * (len(names) > 1) + key.replace("_", " "): name
            for key, names in ((key, setup.roles.names(name)) for key, name in signals.items() if key not in undriven)
            for part, name in names.items()
        }
        curves = [Curve(label, time, results[name]) for label, name in named.items() if name in results]
        curves = [curve for curve in curves if not _says_nothing(curve)]
        if curves:
            found.append(
                Plot(title, unit, scale, curves, style="steps" if title in ("Gear", "Impact speed") else "line")
            )
    return found


def _says_nothing(curve: Curve) -> bool:
    """A target that was never followed, or the capacity of a positive lock."""
    size = np.abs(np.asarray(curve.y)).max()
    return bool((curve.label == "target" and size == 0) or (curve.label == "capacity" and size >= 1e9))


def diagram(experiment: Experiment, case: Case) -> Diagram:
    if case.setup and not case.setup.installation.adapters:
        return system_report.diagram(case.setup.layout)
    nodes = [component.name for component in experiment.simulator.outline.components]
    ends = [(c.source, c.source_variable, c.target) for c in experiment.simulator.outline.connections]
    signals, shafts = defaultdict(list), []
    for source, variable, target in ends:
        if not is_sent(variable):
            signals[source, target].append("tooth forces" if ".force." in variable else variable)
        elif variable.endswith(".send.torque") and nodes.index(source) < nodes.index(target):
            shafts.append(Link(source, target, shaft=True))
    return Diagram(nodes, shafts + [Link(*pair, ", ".join(dict.fromkeys(names))) for pair, names in signals.items()])


def parameters(experiment: Experiment, case: Case) -> dict[str, list[ParameterRow]]:
    rows = defaultdict(list)
    for component in experiment.simulator.outline.components:
        if case.setup is None or component.name in case.setup.system.suppliers:
            for name, variable in component.variables.items():
                if variable.causality == "parameter":
                    value = case.values.get(f"{component.name}.{name}", component.values.get(name, variable.start))
                    rows[component.name].append(ParameterRow(name, str(value), declared(variable, "unit") or ""))
    if case.setup is None:
        return rows
    values, layout = case.setup.values, case.setup.layout
    for name, variable in layout.settable.items():
        part, setting = layout.split(name)[0], case.setup.settings.get(name)
        kind = values.item(f"{part}.kind") if variable.only else ""
        unused = setting is None and (
            variable.causality == "input" or "[" in name or (kind and kind not in variable.only)
        )
        if not unused and part not in case.setup.system.suppliers:
            unit, scale = shown_as(variable.unit, display_unit(variable))
            shown = values.item(name) if variable.items else values[name] * scale
            rows[part].append(ParameterRow(variable.name, shown, unit, setting.note if setting else "default"))
    return rows
