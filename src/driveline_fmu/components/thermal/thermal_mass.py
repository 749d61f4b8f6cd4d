from driveline_fmu.modelling.component import Component, Example
from driveline_fmu.modelling.declaration import output, parameter, signal
from driveline_fmu.symbolic.ops import where


class ThermalMass(Component):
    """A body at one temperature, which heat warms and its surroundings cool: a pressure plate, a brake disc or oil."""

    example = Example({"heat_capacity": 50.0, "conductance": 500.0}, {"heat_flow": [(0.0, 2e4), (0.1, 0.0)]})

    heat_capacity = parameter("J/K", 1000, "Heat that warms it by 1 K", above=0)
    conductance = parameter("W/K", 0, "Heat flow to the surroundings for each K above them", at_least=0)
    ambient_temperature = parameter("K", 293.15, "Temperature of the surroundings", above=0, usual=(200, 2000))
    initial_temperature = parameter(
        "K", 0, "Temperature at the start; 0 for ambient_temperature", at_least=0, usual=(200, 2000)
    )
    heat_flow = signal("W", "Rate at which heat goes in")

    temperature = output("K", "Its temperature")

    def equations(self) -> None:
        cooling = self.conductance * (self.temperature - self.ambient_temperature)
        self.der(self.temperature, (self.heat_flow - cooling) / self.heat_capacity, absolute=1e-6, relative=1e-8)
        given = self.initial_temperature
        self.start(self.temperature, where(given > 0, given, self.ambient_temperature))
