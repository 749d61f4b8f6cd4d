"""What the report of a maneuver plots."""

from math import pi

import numpy as np

from driveline_fmu.io.results import Results
from driveline_fmu.io.tables.cells import Floats
from driveline_fmu.report import BarChart, Curve, Plot
from driveline_fmu.system.model import Model
from driveline_fmu.vehicle.analyses import ANALYSES
from driveline_fmu.vehicle.consumption import Consumption
from driveline_fmu.vehicle.drive import maneuver_of, roles_of
from driveline_fmu.vehicle.maneuver import Maneuver
from driveline_fmu.vehicle.measured import Driven
from driveline_fmu.vehicle.power import POINTS
from driveline_fmu.vehicle.roles import WHEELS
from driveline_fmu.vehicle.supply import uncounted_motors

NOTHING, UNLIMITED = 1e-4, 1e9  # in the units shown
_LEAST = {"Yaw rate": 0.05, "Lateral acceleration": 0.05, "Yaw moment from traction": 5.0}  # on a straight, it is less
MOST_POINTS = 2000  # on a map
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
    "Charge": ("%", 100, {"battery": "battery.charge"}),
    "Fuel": ("kg", 1, {"burnt": "engine.fuel_used"}),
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
        curves = [curve for curve in curves if not _says_nothing(curve, _LEAST.get(title, NOTHING) / scale)]
        if curves:
            found.append(
                Plot(title, unit, scale, curves, style="steps" if title in ("Gear", "Impact speed") else "line")
            )
    return found


def operating_points(model: Model, results: Results) -> list[Plot]:
    """Where each engine and motor ran, within its limits."""
    maneuver, roles, found = maneuver_of(model), roles_of(model), []
    for part in (*roles.peers["engine"], *roles.peers["motor"]) if maneuver and _is_of_energy(maneuver) else ():
        if f"{part}.speed" in results and f"{part}.torque" in results:
            every = slice(None, None, 1 + len(results["time"]) // MOST_POINTS)
            speed, torque = results[f"{part}.speed"][every], results[f"{part}.torque"][every]
            if np.abs(torque).max() > NOTHING:
                limits = _full_load(model, part) if part in roles.peers["engine"] else _motor_limits(model, part, speed)
                curves = [Curve("where it ran", _RPM * speed, torque, marks=True), *limits]
                found.append(Plot(f"Operating points of {part}", "N·m", 1, curves, x_label=f"Speed of {part} [rpm]"))
    return found


def energy_charts(model: Model, results: Results) -> list[BarChart]:
    maneuver, roles = maneuver_of(model), roles_of(model)
    if not (maneuver and _is_of_energy(maneuver)) or uncounted_motors(model.system, roles):
        return []
    went = Consumption(model, roles, Driven(results, model, maneuver).own_change).destinations()
    total = sum(map(abs, went.values()))
    shown = {label: energy / 3.6e6 for label, energy in went.items() if abs(energy) > 1e-4 * total}
    note = "Of the fuel and of the battery's charge. The shafts' own damping is in the table of the energy balance."
    return [BarChart("Where the energy went [kWh]", shown, note)] if shown else []


def _is_of_energy(maneuver: Maneuver) -> bool:
    return ANALYSES[maneuver.analysis].of_energy


def _full_load(model: Model, part: str) -> list[Curve]:
    speeds, torques = (
        np.array([model.facts[f"curve_{k}:{n}:{part}"] for n in range(POINTS)]) for k in ("speed", "torque")
    )
    return [Curve("full load", _RPM * speeds, torques)]


def _motor_limits(model: Model, part: str, speed: Floats) -> list[Curve]:
    speeds = np.linspace(min(speed.min(), 0), max(speed.max(), 1), 60)
    most = np.minimum(model.stated[f"{part}.max_torque"], model.stated[f"{part}.max_power"] / np.abs(speeds).clip(1e-9))
    sides = {"most torque": 1, "least torque": -1} if most.max() < UNLIMITED else {}
    return [Curve(label, _RPM * speeds, side * most) for label, side in sides.items()]


def _says_nothing(curve: Curve, least: float) -> bool:
    """It stays at zero, or is the capacity of a positive lock."""
    size = np.abs(np.asarray(curve.y)).max()
    return bool(size < least or (curve.label == "capacity" and size >= UNLIMITED))
