from typing import Any

from driveline_fmu.modelling.declaration import internal, output, parameter, signal
from driveline_fmu.modelling.flange import flange, translating_flange
from driveline_fmu.modelling.freedom import ROTATION, TRANSLATION
from driveline_fmu.modelling.mechanical import Mechanical
from driveline_fmu.modelling.statements import Imposed
from driveline_fmu.symbolic.ops import fabs, where


class SpeedSource(Mechanical):
    """Turns its flange at the speed that a host asks for, and gives back the torque that this takes."""

    a: Any = flange()
    tracking_time = parameter("s", 1e-4, "Model Exchange only: lag behind the speed that is asked for", above=0)
    speed = signal("rad/s", "Speed of the flange; in co-simulation, reached by the end of the step")
    torque = output("N.m", "Torque on the flange that this speed takes; the host's side gets the opposite")

    asked = internal("The speed that was to be reached over the last step")
    missed = internal("By how much it was not")

    def equations(self) -> None:
        turning, freedom = self.a.speed, self.a.freedom
        load = self.impose("drive", turning, Imposed(self.tracking_time, True, self.speed - turning))
        setattr(self, freedom.worded("torque"), load)
        self.sample(self.asked, self.speed)
        self.sample(self.missed, where(self.time > self.step / 2, turning - self.asked, 0))
        self.require(
            fabs(self.missed) <= 1e-4 * (1 + fabs(self.asked)),
            f"its speed was missed by {{}} {freedom.unit('rad/s')}, as gears or a lock tie it to another prescribed"
            f" speed or to the ground. Let this flange take a {freedom.worded('torque')}.",
            self.missed,
        )


class TranslatingSpeedSource(SpeedSource):
    """The same along a line."""

    a: Any = translating_flange()
    speed = TRANSLATION.variable(SpeedSource.speed)
    force = TRANSLATION.variable(SpeedSource.torque)
    torque = None


SPEED_SOURCES = {ROTATION: SpeedSource, TRANSLATION: TranslatingSpeedSource}
