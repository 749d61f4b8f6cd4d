from driveline_fmu.components.control.clutch_to_clutch import ClutchToClutch
from driveline_fmu.modelling.component import Example
from driveline_fmu.modelling.declaration import internal, output, parameter, signal
from driveline_fmu.symbolic.ops import TINY, Scalar, both, clip, either, maximum, minimum, negate, pick, where


class DualClutchController(ClutchToClutch):
    """Works two gearboxes, each behind its own clutch: the first has the odd gears, the second the even and reverse."""

    example = Example(
        {"gears": 2, "ratio[1]": 3.0, "ratio[2]": 2.0},
        {"gear": [(0.0, 1), (0.05, 2)], "input_speed": [(0.0, 300.0)], "output_speed": [(0.0, 100.0)]},
    )

    clutch_torque = [parameter("N.m", 400, "Torque that this clutch carries when it is closed", above=0)] * 2
    launch_speed = parameter("rad/s", 0, "Input speed at which a clutch bites; 0 where a motor moves off", at_least=0)

    input_torque = signal("N.m", "Torque that drives the input")
    engine_coupling = signal("1", "1 while the engine turns with the input", 1, at_least=0, at_most=1)
    selected = [signal("Integer", "This gearbox's engaged_gear", 1, keeps_initial=True)] * 2

    engagement = [output("1", "For this gearbox's clutch")] * 2
    selection = [output("Integer", "For this gearbox's gear, counted among its own")] * 2

    selecting = internal("A shift waits for its gear to be engaged")

    def equations(self) -> None:
        old, new = self.engaged_gear, self.next_gear
        shifting = old != new
        elapsed = where(self.selecting, 0, self.time - self.began_at)
        wanted = self._wanted(elapsed)
        # Reverse shares a gearbox with forward gears, so the way to it is through neutral.
        begins = self._follow(where(wanted * old < 0, 0, wanted), elapsed)
        self._select(where(shifting, new, self._likely_next()))
        is_ready = either(new == 0, where(self._is_odd(new), *map(self._has_its_gear, (0, 1))))
        self.switch(self.began_at, self.time, when=both(self.selecting, is_ready))
        self.switch(self.selecting, where(self.selecting, negate(is_ready), begins))

        inertia = self.input_inertia + self.engine_coupling * self.engine_inertia
        torques = (where(self._is_odd(gear), *self.clutch_torque) for gear in (old, new))
        leaving, coming = self._shift(elapsed, self.input_torque, inertia, *torques)
        for box in (0, 1):
            was, will_be = (both(gear != 0, self._is_odd(gear) == (box == 0)) for gear in (old, new))
            asked = where(shifting, where(was, leaving, where(will_be, coming, 0)), where(was, 1, 0))
            self.engagement[box] = minimum(asked, self._launching())
        self._check_schedule()

    def _is_odd(self, gear: Scalar) -> Scalar:
        return pick(gear, [number > 0 and number % 2 == 1 for number in range(-1, len(self.ratio) + 1)], first=-1)

    def _has_its_gear(self, box: int) -> Scalar:
        return self.selected[box] == self.selection[box]

    def _likely_next(self) -> Scalar:
        gear = self.engaged_gear
        return where(either(gear <= 1, both(self.went_up, gear < self.gears)), maximum(gear, 0) + 1, gear - 1)

    def _select(self, waiting: Scalar) -> None:
        """The gearbox that is not driving has the gear that is `waiting`."""
        numbers = range(-1, len(self.ratio) + 1)
        for box in (0, 1):
            is_its = [both(gear != 0, self._is_odd(gear) == (box == 0)) for gear in (self.engaged_gear, waiting)]
            gear = where(is_its[0], self.engaged_gear, where(is_its[1], waiting, 1))
            self.selection[box] = pick(
                gear, [(number + 1) // 2 if number > 0 else number for number in numbers], first=-1
            )

    def _launching(self) -> Scalar:
        """The most that a clutch may close: more as the engine speeds up, and fully once the car has caught up."""
        bite = maximum(self.launch_speed, TINY)
        geared = self.output_speed * pick(self.engaged_gear, self.ratio) * where(self.engaged_gear < 0, -1, 1)
        feeding = (
            clip((self.input_speed - bite) / (2 * bite), 0, 1) ** 2 + clip((geared - bite) / (0.3 * bite), 0, 1) ** 2
        )
        return where(self.launch_speed > 0, feeding, 1)
