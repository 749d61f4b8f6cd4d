"""What an engine burns."""

from driveline_fmu.modelling.declaration import ANY_SIZE, output, parameter
from driveline_fmu.modelling.mechanical import Mechanical
from driveline_fmu.modelling.table import axis, table
from driveline_fmu.symbolic.ops import TINY, Scalar, both, clip, maximum, negate, where

AXES = axis("speed", "rad/s"), axis("torque", "N.m")


class EngineFuel(Mechanical):
    indicated_efficiency = parameter(
        "1", 0.4, "Work before friction over the fuel's energy, if there is no map", above=0, at_most=1
    )
    fuel_map = table("kg/s", 0, "Fuel flow, or 0 for none given", *AXES, at_least=0, usual=(0, 0.2))
    specific_consumption = table("kg/J", 0, "Fuel per work done, or 0 for none given", *AXES, at_least=0)
    fuel_heating_value = parameter("J/kg", 43e6, "Lower heating value of the fuel", above=0, usual=(1e7, 1.5e8))
    fuel_density = parameter("kg/m3", 745, "Density of the fuel", above=0, usual=ANY_SIZE)

    fuel_flow = output("kg/s", "Rate at which it burns fuel")
    fuel_power = output("W", "That times the heating value")
    fuel_used = output("kg", "Fuel burnt since the start")

    def burn(self, speed: Scalar, combustion: Scalar, friction: Scalar, firing: Scalar) -> None:
        """`combustion` is the mean torque before `friction`, and `firing` how fully it runs, from 0 to 1."""
        by_flow, by_work = self.fuel_map.peak > 0, self.specific_consumption.peak > 0
        given, torque = self.fuel_map.unless(by_work, self.specific_consumption), combustion - friction
        least = where(given.varies, given.point(0, 1), 0)
        read = given(speed, torque) * where(by_work, maximum(maximum(torque, least), 0) * speed, 1)
        # Below a map's least torque, the flow falls to nothing where the fuel is cut.
        faded = read * where(least + friction > 0, clip(combustion / maximum(least + friction, TINY), 0, 1), firing)
        willans = combustion * speed / (self.indicated_efficiency * self.fuel_heating_value)
        self.fuel_flow = maximum(where(by_flow | by_work, faded, willans), 0)
        self.fuel_power = self.fuel_flow * self.fuel_heating_value
        self.accumulate(self.fuel_used, self.fuel_flow)

        self.require(negate(both(by_flow, by_work)), "fuel_map: specific_consumption is given too. Give only one.")
        text = 'specific_consumption = {} kg/J, which no engine needs. If it is in g/kWh, write "{} g/kWh".'
        self.require(self.specific_consumption.peak < 1e-3, text, *[self.specific_consumption.peak] * 2)
