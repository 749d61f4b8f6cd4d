from driveline_fmu.components.control.lock_up import LockUp
from driveline_fmu.components.rotating.gearbox import MOST_GEARS
from driveline_fmu.modelling.component import Example
from driveline_fmu.modelling.declaration import count, group, output, parameter, signal
from driveline_fmu.symbolic.ops import TINY, Scalar, clip, exp, floor, log, maximum, minimum, sign, where


class VariatorController(LockUp):
    """Sets a variator's ratio for the engine speed that the throttle calls for, or holds one of its fixed steps."""

    role = "shift_controller"
    stiff = False
    example = Example({}, {"gear": [(0.0, 1), (0.05, 4)], "output_speed": [(0.0, 100.0)]})

    gears = count(
        6,
        "Number of fixed steps, in even proportion from max_ratio to min_ratio",
        at_least=2,
        at_most=MOST_GEARS,
        per_gear=True,
    )
    min_ratio = parameter("1", 0.4, "Least ratio", above=0)
    max_ratio = parameter("1", 2.5, "Greatest ratio", above=0)
    input_speed = group(
        light=parameter("rad/s", 135, "Input speed that it aims for, off the throttle", above=0),
        full=parameter("rad/s", 600, "The same at full throttle", above=0),
    )
    response_time = parameter("s", 0.5, "Lag of the ratio behind its aim", above=0)
    fastest_change = parameter("1/s", 0.8, "Greatest rate of the ratio, as a share of itself", above=0)
    initial_gear = count(1, "Step at the start", at_least=-1, at_most=MOST_GEARS, per_gear=True)
    initial_ratio = parameter("1", 0, "If above 0, the ratio at the start in drive; a vehicle works it out", at_least=0)

    gear = signal(
        "Integer", "The step asked for", 1, at_least=-1, at_most=MOST_GEARS, per_gear=True, keeps_initial=True
    )
    in_drive = signal("Boolean", "The throttle sets the ratio instead")
    throttle = signal("1", "Accelerator pedal; 1 is down", at_least=0, at_most=1, keeps_initial=True)
    output_speed = signal("rad/s", "Speed of the variator's output", keeps_initial=True)

    ratio_request = output("1", "For the variator")
    aim = output("1", "The ratio that ratio_request is on its way to")
    direction = output("Integer", "For a reversing gearbox: 1 is forward, 0 neutral and -1 reverse")
    engaged_gear = output("Integer", "The step nearest to the ratio")

    def equations(self) -> None:
        ratio, line = self.ratio_request, self.input_speed
        wanted = (line.light + self.throttle**2 * (line.full - line.light)) / maximum(self.output_speed, TINY)
        aim = where(self.in_drive, clip(wanted, self.min_ratio, self.max_ratio), self._step(self.gear))
        most = self.fastest_change * ratio
        self.start(
            ratio, where(self.in_drive & (self.initial_ratio > 0), self.initial_ratio, self._step(self.initial_gear))
        )
        self.aim = aim
        self.der(ratio, clip((aim - ratio) / self.response_time, -most, most), absolute=1e-5)

        self.direction = where(self.in_drive, 1, sign(self.gear))
        way = log(maximum(ratio / self.max_ratio, TINY)) / minimum(self._spread(), -TINY)
        self.engaged_gear = where(self.direction > 0, floor(1.5 + clip(way, 0, 1) * (self.gears - 1)), self.direction)
        self._lock_up(self.engaged_gear, ratio * self.output_speed)
        text = "max_ratio = {}: it must be above min_ratio, which is {}."
        self.require(self.min_ratio < self.max_ratio, text, self.max_ratio, self.min_ratio)
        text = "gear = {}: this gearbox has -1 (reverse), 0 and 1 to {}."
        self.require(self.in_drive | (self.gear <= self.gears), text, self.gear, self.gears)

    def _step(self, gear: Scalar) -> Scalar:
        share = clip((gear - 1) / maximum(self.gears - 1, 1), 0, 1)
        return self.max_ratio * exp(share * self._spread())

    def _spread(self) -> Scalar:
        return log(maximum(self.min_ratio / maximum(self.max_ratio, TINY), TINY))
