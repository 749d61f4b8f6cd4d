from driveline_fmu.modelling.component import Component, Example
from driveline_fmu.modelling.declaration import ANY_SIZE, output, parameter, signal
from driveline_fmu.modelling.table import axis, table
from driveline_fmu.symbolic.ops import TINY, Scalar, clip, either, maximum, minimum, sqrt, where

UNLIMITED = 1e30
FADE = 0.02  # of the capacity, over which a limit falls to 0 at either end of the charge
DEEPEST_SAG = 0.6  # of the open-circuit voltage; at a half, the power is at its peak and any more would collapse it
CHARGE = axis("charge", "1")


class Battery(Component):
    """A battery as a voltage behind a resistance, with auxiliaries and the limits of what it can give and take."""

    role = "battery"
    stiff = False
    example = Example({"resistance": 0.1, "initial_charge": 0.8}, {"power": [(0.0, 4e4), (0.1, -2e4)]})

    capacity = parameter("C", 216_000, 'Charge from empty to full, such as "60 A.h"', above=0, usual=(3600, 1e7))
    voltage = table("V", 360, "Open-circuit voltage", CHARGE, above=0)
    resistance = table("Ohm", 0, "Internal resistance", CHARGE, at_least=0, usual=(0, 2))
    initial_charge = parameter("1", 1, "State of charge at the start", at_least=0, at_most=1)
    min_charge = parameter("1", 0, "State of charge at which it gives no more", at_least=0, at_most=1)
    max_charge = parameter("1", 1, "State of charge at which it takes no more", at_least=0, at_most=1)
    max_discharge_power = parameter("W", UNLIMITED, "Greatest power out of the terminals", at_least=0)
    max_charge_power = parameter("W", UNLIMITED, "Greatest power into the terminals", at_least=0)
    min_voltage = parameter("V", 0, "Least terminal voltage under load", at_least=0)
    max_voltage = parameter("V", UNLIMITED, "Greatest terminal voltage while it charges", above=0)
    auxiliary_power = parameter("W", 0, "Steady load beside the input power", at_least=0, usual=ANY_SIZE)
    power = signal("W", "Power that the motors draw; negative while they regenerate", keeps_initial=True)

    charge = output("1", "State of charge, from 0 for empty to 1 for full")
    current = output("A", "Current out of the terminals")
    terminal_voltage = output("V", "Voltage at the terminals")
    discharge_limit = output("W", "Power that the motors may draw")
    charge_limit = output("W", "Power that the motors may give back")
    terminal_energy = output("J", "Energy out of the terminals since the start, less that put in")
    stored_energy_used = output("J", "The same with the heat made inside")
    heat_flow = output("W", "Rate at which it makes heat")

    def equations(self) -> None:
        voltage, resistance = self.voltage(self.charge), self.resistance(self.charge)
        power = self.power + self.auxiliary_power
        # The smaller root of power = (voltage - resistance current) current.
        margin = voltage**2 - 4 * resistance * power
        self.current = 2 * power / (voltage + sqrt(maximum(margin, 0)))
        self.terminal_voltage = voltage - resistance * self.current
        self.heat_flow = resistance * self.current**2
        self.start(self.charge, self.initial_charge)
        self.der(self.charge, -self.current / self.capacity, absolute=1e-7, relative=1e-7)
        self.der(self.terminal_energy, power)
        self.der(self.stored_energy_used, voltage * self.current)

        lowest = clip(self.min_voltage, DEEPEST_SAG * voltage, voltage)
        highest = maximum(self.max_voltage, voltage)
        giving = minimum(self.max_discharge_power, self._power_at(lowest, voltage, resistance))
        taking = minimum(self.max_charge_power, -self._power_at(highest, voltage, resistance))
        # With no other limit, one of a charge in ten seconds stands in, so that there is something to fade.
        fading = [minimum(limit, voltage * self.capacity / 10) for limit in (giving, taking)]
        left, room = (self.charge - self.min_charge) / FADE, (self.max_charge - self.charge) / FADE
        self.discharge_limit = maximum(clip(left, 0, 1) * fading[0] - self.auxiliary_power, 0)
        self.charge_limit = clip(room, 0, 1) * fading[1] + self.auxiliary_power
        self._check(margin, power, voltage**2 / maximum(4 * resistance, TINY))

    @staticmethod
    def _power_at(terminal: Scalar, voltage: Scalar, resistance: Scalar) -> Scalar:
        return terminal * (voltage - terminal) / maximum(resistance, TINY)

    def _check(self, margin: Scalar, power: Scalar, peak: Scalar) -> None:
        advice = "Under [signals], give the motors the battery's discharge_limit and charge_limit."
        low, high = self.min_charge, self.max_charge
        self.require(low < high, "min_charge = {}: it must be below max_charge, which is {}.", low, high)
        self.require(margin >= 0, "power is {} W, and its resistance lets it give {} W at most. " + advice, power, peak)
        for name in ("voltage", "resistance"):
            first, last = getattr(self, name).span()
            text = f"{name} is given for charges of {{}} to {{}}. A charge runs from 0 to 1; if in %, give that unit."
            self.require(last < 1.5, text, first, last)
        beyond = either(power > 1.1 * self.max_discharge_power, -power > 1.1 * self.max_charge_power)
        self.warn(beyond, "the power at its terminals, {} W, is past its limit. " + advice, power)
        rounding = 1e-9 * self.auxiliary_power  # which the motors' limits make up for
        spent = where(power > rounding, self.charge < low - 1e-3, False)
        self.warn(spent, "the battery is empty, and {} W is still drawn.", power)
        overfull = where(power < -rounding, self.charge > high + 1e-3, False)
        self.warn(overfull, "the battery is full, and still takes {} W. " + advice, -power)
