"""How an automatic locks its torque converter."""

from driveline_fmu.modelling.component import Component
from driveline_fmu.modelling.declaration import count, flag, group, internal, output, parameter, state
from driveline_fmu.symbolic.ops import Scalar, both, clip, where

UNLOCKING = 0.8  # share of lockup.speed at which the converter opens again


class LockUp(Component):
    lockup = group(
        gear=count(2, "Lowest gear in which the converter locks up", at_least=1),
        speed=parameter("rad/s", 135, "Input speed above which it does", above=0),
        time=parameter("s", 1, "Time in which its clutch closes; it opens in a fifth of that", above=0),
    )
    initial_lockup = flag(False, "The converter is locked up at the start")

    lockup_engagement = output("1", "For the converter's clutch")

    locking = internal("The converter is to be locked up")
    lockup_travel = state("1", "Travel of the lock-up clutch's piston")

    def locks_up(self, gear: Scalar, speed: Scalar) -> Scalar:
        """Whether an open converter would, with the input at `speed`."""
        return both(gear >= self.lockup.gear, speed > self.lockup.speed)

    def _lock_up(self, gear: Scalar, speed: Scalar) -> None:
        travel = self.lockup_travel
        self.start(self.locking, self.initial_lockup)
        self.switch(self.locking, self.locks_up(gear, speed / where(self.locking, UNLOCKING, 1)))
        # The piston aims beyond its ends, so that it gets there.
        aim = where(self.locking, 1.05, -0.05)
        self.start(travel, where(self.initial_lockup, 1.05, -0.05))
        self.der(travel, clip(20 * (aim - travel), -5, 1) / self.lockup.time, absolute=1e-4)
        self.lockup_engagement = clip(travel, 0, 1) ** 2
