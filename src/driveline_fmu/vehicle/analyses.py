"""What can be asked of a maneuver. vehicle/metrics.py has each set of metrics, and vehicle/plots.py each plot."""

from typing import NamedTuple


class Analysis(NamedTuple):
    metrics: str
    plots: tuple[str, ...]
    of_vibration: bool = False  # then any inertia that the shafts' delay adds is warned of
    of_energy: bool = False  # then the report shows where it went, and where the engine and motors ran


# A plot of a part that the vehicle lacks is left out.
_SOURCE = ("Engine speed", "Motor speed", "Motor torque")
_DRIVING = ("Speed", *_SOURCE, "Gear", "Pedals", "Acceleration", "Half-shaft torque", "Electrical power")
_LOCKING = ("Wheel slip", "Locking torque", "Torque to the axles", "Yaw moment from traction")
_CORNERING = ("Yaw rate", "Steering and body slip", "Lateral acceleration", *_LOCKING, "Speed", "Pedals")
_BENDS = ("Yaw rate", "Lateral acceleration", "Yaw moment from traction")
_TIP_IN = ("Acceleration", "Half-shaft torque", "Backlash", "Mesh torque", *_SOURCE, "Pedals")

ANALYSES = {
    "trace": Analysis("trace", ("Speed", "Charge", "Fuel", *_DRIVING[1:], *_BENDS, "Backlash"), of_energy=True),
    "acceleration": Analysis("acceleration", (*_DRIVING, "Wheel slip")),
    "top-speed": Analysis("top_speed", ("Speed", *_SOURCE, "Acceleration", "Wheel slip")),
    "tip-in": Analysis("tip_in", _TIP_IN, of_vibration=True),
    "rattle": Analysis("rattle", ("Backlash", "Mesh torque", "Impact speed", "Engine speed"), of_vibration=True),
    "split-mu": Analysis("locking", ("Speed", "Wheel speed", *_LOCKING, "Half-shaft torque", "Steering and body slip")),
    "traction": Analysis("traction", ("Acceleration", "Wheel slip", "Half-shaft torque", "Torque to the axles")),
    "hill-start": Analysis("hill_start", ("Distance", "Speed", "Pedals", *_SOURCE, "Half-shaft torque")),
    "corner-exit": Analysis("cornering", _CORNERING),
    "lift-off": Analysis("cornering", _CORNERING),
}
