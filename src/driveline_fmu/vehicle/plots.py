"""What the report of a maneuver plots."""

from math import pi

import numpy as np

from driveline_fmu.io.results import Results
from driveline_fmu.report import Curve, Plot
from driveline_fmu.system.model import Model
from driveline_fmu.vehicle.analyses import ANALYSES
from driveline_fmu.vehicle.drive import maneuver_of, roles_of
from driveline_fmu.vehicle.roles import WHEELS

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


def vehicle_plots(model: Model, results: Results) -> list[Plot]:
    maneuver, roles = maneuver_of(model), roles_of(model)
    assert maneuver
    found, undriven = [], {name for flange, name in WHEELS.items() if flange not in roles.driven}
    for title in ANALYSES[maneuver.analysis].plots:
        unit, scale, signals = _PLOTS[title]
        named = {
            f"{part}: " * (len(names) > 1) + key.replace("_", " "): name
            for key, names in ((key, roles.names(name)) for key, name in signals.items() if key not in undriven)
            for part, name in names.items()
        }
        curves = [Curve(label, *results.curve(name)) for label, name in named.items() if name in results]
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
