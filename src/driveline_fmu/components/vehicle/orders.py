"""What a driver is told to do, by a maneuver or by the host."""

from math import pi
from typing import Any

from driveline_fmu.components.rotating.gearbox import MOST_GEARS
from driveline_fmu.modelling.component import Component
from driveline_fmu.modelling.declaration import choice, count, group, internal, parameter, signal
from driveline_fmu.physics.tyre import MOST_STEERING as MOST_STEERING
from driveline_fmu.symbolic.ops import (
    TINY,
    Scalar,
    clip,
    maximum,
    where,
)

# A maneuver is a table. Pedals, steering and speed run straight from row to row; the rest holds until the next row.
RAMPED = ("throttle", "brake", "clutch", "steering", "speed", "effort")
HELD = ("gear", "follows_speed", "works_clutch", "picks_gear", "holds_heading", "keeps_gear", "keeps_speed")
COLUMNS = ("time", *RAMPED, *HELD, "grade")  # new ones go last, since packages hold rows
FLAT_OUT = {"throttle": 1.0, "gear": 1.0, "works_clutch": 1.0, "picks_gear": 1.0}

STANDING = 0.3  # m/s


def _pedal(name: str) -> Any:
    return signal("1", f"The host's {name} pedal; 1 is down", at_least=0, at_most=1)


def _row() -> Any:
    return group(**{name: internal("A column of the maneuver") for name in COLUMNS})


class Orders(Component):
    table_columns = COLUMNS
    default_table = (tuple(FLAT_OUT.get(name, 0.0) for name in COLUMNS),)

    source = choice(
        "maneuver",
        "host",
        "host_auto_clutch",
        "host_auto_gears",
        description="Who drives: the maneuver, or the host, alone or helped with the clutch or the gears too",
    )
    initial_gear = count(1, "Gear at the start", at_least=-1, at_most=MOST_GEARS, per_gear=True)
    initial_speed = parameter("m/s", 0, "The car's speed at the start", display="km/h")

    host = group(
        throttle=_pedal("accelerator"),
        brake=_pedal("brake"),
        clutch=_pedal("clutch"),
        gear=signal("Integer", "The host's gear", 1, at_least=-1, at_most=MOST_GEARS, per_gear=True),
        steering=signal("rad", "The host's angle of the front wheels", above=-pi / 2, below=pi / 2),
    )

    row = _row()
    next_row = _row()

    def _orders(self, time: Scalar) -> Any:
        """What the maneuver or the host asks for at `time`."""
        row, following, own = self.row, self.next_row, self.source == "maneuver"
        span = maximum(following.time - row.time, TINY)
        share = clip((time - row.time) / span, 0, 1)
        ramped = (*RAMPED, "grade")
        table = {name: getattr(row, name) + share * (getattr(following, name) - getattr(row, name)) for name in ramped}
        table |= {name: getattr(row, name) for name in HELD} | {"slope": (following.speed - row.speed) / span}
        table["gear"] = where(row.keeps_gear, self.initial_gear, row.gear)
        table["speed"] = where(row.keeps_speed, self.initial_speed, table["speed"])
        host = vars(self.host) | {"works_clutch": self.source != "host", "picks_gear": self.source == "host_auto_gears"}
        return group(**{name: where(own, value, host.get(name, 0)) for name, value in table.items()})
