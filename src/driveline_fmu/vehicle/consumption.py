"""What a vehicle takes from its batteries and its tank, and where that goes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from driveline_fmu.system.model import Model
from driveline_fmu.vehicle.roles import Roles

_FUEL_TABLES = ("fuel_map", "specific_consumption")


@dataclass(frozen=True)
class Consumption:
    """All in SI. A figure is NaN where a part, or the record, lacks a signal that it takes."""

    model: Model
    roles: Roles
    change: Callable[[str], float]  # in a signal, by its own name, over the run

    def total(self, role: str, signal: str) -> float:
        return sum(self.change(f"{part}.{signal}") for part in self.roles.peers[role])

    @cached_property
    def fuel_volume(self) -> float:
        return self._of_fuel(lambda engine: 1 / self._stated(f"{engine}.fuel_density"))

    @cached_property
    def fuel_energy(self) -> float:
        return self._of_fuel(lambda engine: self._stated(f"{engine}.fuel_heating_value"))

    @property
    def fuel_is_assumed(self) -> bool:
        """No map says what an engine burns."""
        engines = self.roles.peers["engine"]
        return not all(any(self._stated(f"{engine}.{name}") > 0 for name in _FUEL_TABLES) for engine in engines)

    @property
    def corrected_fuel_volume(self) -> float:
        """With the fuel that would put back what the batteries have lost, as the engine makes further work of it."""
        if "battery" not in self.roles:
            return self.fuel_volume
        engine, combustion = self.roles["engine"], self.total("engine", "energy.supplied")
        has_run = self.fuel_energy > abs(self.from_the_cells)
        efficiency = combustion / self.fuel_energy if has_run else self._stated(f"{engine}.indicated_efficiency")
        per_volume = self._stated(f"{engine}.fuel_heating_value") * self._stated(f"{engine}.fuel_density")
        return self.fuel_volume + self.from_the_cells / (efficiency * per_volume)

    @cached_property
    def from_the_cells(self) -> float:
        return self.total("battery", "stored_energy_used")

    def range(self, distance: float) -> float:
        """On all the charge that the batteries may use, at the same rate."""
        usable = sum(
            self.model.facts.get(f"usable_energy:{part}", float("nan")) for part in self.roles.peers["battery"]
        )
        return distance * usable / self.from_the_cells if self.from_the_cells > 0 else float("nan")

    def destinations(self) -> dict[str, float]:
        """They add up to the fuel's energy and what the cells gave, or with no battery what the motors drew."""
        layout, peers, chassis = self.model.layout, self.roles.peers, self.roles["chassis"]
        road = {"Air": "air_loss", "Rolling": "rolling_loss", "Brakes": "brake_heat"}
        found = {label: self.change(f"{chassis}.{signal}") for label, signal in road.items()}
        found["Tyre slip"] = self.change(f"{chassis}.energy.dissipated") - sum(found.values())
        found["Exhaust and coolant"] = self.fuel_energy - self.total("engine", "energy.supplied")
        clutches = self.total("engine", "clutch_heat")
        found["Engine friction"] = self.total("engine", "energy.dissipated") - clutches
        found["Motors and inverters"] = self.total("motor", "energy.dissipated")
        found["Torque converter"] = self.total("converter", "energy.dissipated")
        terminals = self.total("battery", "terminal_energy")
        found["Heat in the battery"] = self.from_the_cells - terminals
        found["Auxiliaries"] = terminals - self.total("motor", "electrical_energy") if peers["battery"] else 0.0
        listed = {chassis, *peers["engine"], *peers["motor"], *peers["converter"]}
        moving = [part for part in layout.parts if f"{part}.energy.stored" in layout.variables]
        heat = {part: self.change(f"{part}.energy.dissipated") for part in moving if part not in listed}
        found["Clutches"] = clutches + sum(heat.pop(part) for part in list(heat) if layout.parts[part].role == "clutch")
        found["Gears and bearings"] = sum(heat.values())
        found["Speed and height gained"] = sum(self.change(f"{part}.energy.stored") for part in moving)
        return found

    def _of_fuel(self, per_mass: Callable[[str], float]) -> float:
        return sum(self.change(f"{engine}.fuel_used") * per_mass(engine) for engine in self.roles.peers["engine"])

    def _stated(self, name: str) -> float:
        return self.model.stated[name] if name in self.model.layout.settable else float("nan")
