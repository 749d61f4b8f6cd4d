"""Fits suppliers' FMUs into a system: the adapters, wires and values that takes, and what is lost by it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from driveline_fmu.compiler.python_kernels import instantiate
from driveline_fmu.components.rotating.adapters import GearAdapter, ShaftAdapter
from driveline_fmu.errors import InputError
from driveline_fmu.fmi.export.connection import Connection
from driveline_fmu.fmi.master.structure import Value
from driveline_fmu.fmi.master.variables import checked, family, items
from driveline_fmu.fmi.supplier.names import PORT_QUANTITIES, Names, PortMatch
from driveline_fmu.fmi.supplier.step import Joint, flange_inertia, joint
from driveline_fmu.modelling.component import Component
from driveline_fmu.modelling.line_end import is_sent
from driveline_fmu.system.layout import Layout
from driveline_fmu.system.settings import Settings, Values
from driveline_fmu.system.supplier.declaration import Supplier

Wire = tuple[str, str]

_INDISPENSABLE = ("Driver.throttle", "Engine.throttle", "Chassis.speed")
# What stands in for an output that a supplier's FMU lacks, and what that means. For an input, its source does.
_SUBSTITUTES = {
    "Gearbox.engaged_gear": ("gear", "the driver takes a gear to be engaged as soon as it is asked for"),
    "Engine.speed": ("b.speed", "the driver takes the speed of its flange b for the engine's"),
}
_OPTIONAL = ("Differential.throttle", "Driver.")  # inputs that an FMU may well lack


@dataclass(frozen=True)
class Adapter:
    component: type[Component]
    values: dict[str, float]
    part: str
    is_upstream: bool  # it stands before its part, as power and orders flow


@dataclass
class Installation:
    """All names are COMPONENT.VARIABLE. With no suppliers it is the system as `layout` has it."""

    layout: Layout
    suppliers: Mapping[str, Supplier]
    settings: Settings
    adapters: dict[str, Adapter] = field(default_factory=dict)
    values: dict[str, dict[str, Value]] = field(default_factory=dict)  # for each supplier's FMU, in its own terms
    wires: list[Wire] = field(default_factory=list)
    factors: dict[Wire, float] = field(default_factory=dict)  # for the wires to and from a supplier's FMU
    taps: dict[str, Connection] = field(default_factory=dict)  # where results get the replaced parts' outputs
    work: list[str] = field(default_factory=list)  # the adapters' outputs that the energy balance needs
    joints: list[Joint] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.own = Values(self.layout, self.settings)
        self.names = {part: Names(supplier) for part, supplier in self.suppliers.items()}
        # For each of our names in a replaced part: the variable that has taken its place, and ours over theirs.
        self._places: dict[str, tuple[str, float]] = {}
        for part, supplier in self.suppliers.items():
            self._fit(supplier, self.names[part])
        for source, target in self.layout.wires:
            self._connect(source, target)
        for supplier in self.suppliers.values():
            self._tap(supplier.part)
            self._check_parameters(supplier)

    def unheard(self, given: list[str]) -> list[str]:
        """Warnings for those of our variables that were given a value which reaches no FMU."""
        warnings = []
        for part, supplier in self.suppliers.items():
            lost = [
                name
                for name in dict.fromkeys(given)
                if name.startswith(f"{part}.")
                and (name not in self._places or self._places[name][0].removeprefix(f"{part}.") in supplier.parameters)
            ]
            if lost:
                warnings.append(
                    f"{supplier.file} is not told of {', '.join(lost)}. "
                    f"Map that under [{part}.map], or set the FMU's own parameter."
                )
        return warnings

    def start_values(self) -> dict[str, Value]:
        """For the suppliers' FMUs and the adapters."""
        owners = self.values | {name: adapter.values for name, adapter in self.adapters.items()}
        return {f"{owner}.{name}": value for owner, values in owners.items() for name, value in values.items()}

    def _fit(self, supplier: Supplier, names: Names) -> None:
        part = supplier.part
        given = self.settings.values_of(part)
        given |= {f"{flange}.initial_speed": speed for flange, speed in _start_speeds(self.layout, part, given).items()}
        self.warnings += names.warnings
        if self.layout.typed(f"{part}.") == "Driver.":
            self.warnings.append(f"{supplier.file} drives, so the maneuver sets only the start, times and metrics.")
        self._places |= {f"{part}.{name}": (f"{part}.{match.name}", match.scale) for name, match in names.items()}
        self.values[part] = {}
        for flange, port in names.ports.items():
            if port != "shaft":
                self._adapt(supplier, flange, given)
        for name, match in names.items():
            ours = names.ours[name]
            is_theirs = self._places[f"{part}.{name}"][0] == f"{part}.{match.name}"
            if is_theirs and ours.causality in ("parameter", "input") and (name in given or name in supplier.map):
                self._hand_on(supplier, name, given.get(name, ours.default))
            if ours.type == "Integer" and family(match.theirs.type) == "Real":
                self._adapt_gear(part, name, match)
        self.values[part] |= supplier.parameters

    def _hand_on(self, supplier: Supplier, name: str, value: float) -> None:
        names = self.names[supplier.part]
        match, ours = names[name], names.ours[name]
        if match.name not in supplier.parameters:
            theirs: Value = bool(value) if ours.type == "Boolean" else value / match.scale
            if ours.items and items(match.theirs):
                theirs = ours.items[int(value) - 1]
            label = f"{match.origin}: '{match.name}', which gets {supplier.part}.{name},"
            self.values[supplier.part][match.name] = checked(match.theirs, theirs, label)

    def _adapt(self, supplier: Supplier, flange: str, given: Mapping[str, float]) -> None:
        """Put an adapter between a shaft and an ordinary port."""
        part, names = supplier.part, self.names[supplier.part]
        adapter, takes = adapter_name(part, flange), names.ports[flange]
        inertia = flange_inertia(supplier, flange, self.own)
        if inertia <= 0:
            raise InputError(
                f"{supplier.origin}: the file gives {part}.{flange} no inertia, and an ordinary port needs one. "
                f'Add {flange}.inertia = "0.01 kg.m2", or what is true, under [{part}.adapter].'
            )
        self.joints.append(joint(supplier, flange, names.ports, self.own))
        values = {"takes": 1.0 if takes == "torque" else 2.0, "initial_speed": given[f"{flange}.initial_speed"]}
        if takes == "speed":
            values["inertia"] = inertia
        if takes == "speed" and f"{flange}.inertia" not in supplier.adapter:
            self.warnings.append(
                f"{part}.{flange} takes speed, so an adapter adds {inertia:.3g} kg.m2 there. If {supplier.file} has "
                f"that inertia itself, give a smaller {part}.adapter.{flange}.inertia."
            )
        for own in (name for name in ShaftAdapter.variables() if name.startswith("a.")):
            ours = flange + own.removeprefix("a")
            if ours in given:
                values[own] = given[ours]
            if ours not in names or names[ours].is_input or own not in ("a.speed", "a.angle"):
                self._places[f"{part}.{ours}"] = (f"{adapter}.{own}", 1.0)
        for quantity in PORT_QUANTITIES:
            match = names.get(f"{flange}.{quantity}")
            if match and (match.is_input or quantity == ("speed" if takes == "torque" else "torque")):
                values[f"scale.{quantity}"] = match.scale
                theirs = f"{part}.{match.name}"
                wire = (f"{adapter}.port.{quantity}", theirs) if match.is_input else (theirs, f"{adapter}.port.reply")
                self._wire(*wire, factor=1.0)
        is_driven = any(driven == f"{part}.{flange}" for _, driven in self.layout.shafts.values())
        self.adapters[adapter] = Adapter(ShaftAdapter, values, part, is_driven)
        self.work += [f"{adapter}.energy.{term}" for term in ("supplied", "stored", "dissipated")]

    def _adapt_gear(self, part: str, name: str, match: PortMatch) -> None:
        """SSP cannot connect our Integer to their Real."""
        if wire_to := next(
            (to for to, source in self.layout.signals.items() if f"{part}.{name}" in (to, source)), None
        ):
            adapter, theirs, start = adapter_name(part, name), f"{part}.{match.name}", self.own[wire_to]
            self.adapters[adapter] = Adapter(GearAdapter, {"whole_in": start, "real_in": start}, part, match.is_input)
            wire = (f"{adapter}.real_out", theirs) if match.is_input else (theirs, f"{adapter}.real_in")
            self._wire(*wire, factor=1.0)
            self._places[f"{part}.{name}"] = (f"{adapter}.whole_{'in' if match.is_input else 'out'}", 1.0)

    def _wire(self, source: str, target: str, factor: float) -> None:
        self.wires.append((source, target))
        if {self.layout.split(source)[0], self.layout.split(target)[0]} & self.suppliers.keys():
            self.factors[source, target] = factor

    def place(self, name: str) -> tuple[str, float] | None:
        """The variable that stands for one of ours, and ours over it."""
        if self.layout.split(name)[0] not in self.suppliers:
            return name, 1.0
        if name.endswith(".speed") and name not in self._places:  # a flange with our shaft interface sends its speed
            return self._places.get(name.removesuffix("speed") + "send.speed")
        return self._places.get(name)

    def split(self, name: str) -> tuple[str, str]:
        """A variable of the package, as its FMU's name and its own. Only a supplier's may hold dots."""
        part = self.layout.split(name)[0]
        owner = part if part in self.suppliers else name.partition(".")[0]
        return owner, name[len(owner) + 1 :]

    def _connect(self, source: str, target: str) -> None:
        start, end = self.place(source), self.place(target)
        for name, place, causality in ((source, start, "output"), (target, end, "input")):
            if place is None and self.layout.typed(name) in _INDISPENSABLE:
                part, short = self.layout.split(name)
                raise self.names[part].missing(short, causality, "which the car cannot run without")
        if start is None and end and self.layout.typed(source) in _SUBSTITUTES:
            short, meaning = _SUBSTITUTES[self.layout.typed(source)]
            substitute = f"{self.layout.split(source)[0]}.{short}"
            substitute = self.layout.signals.get(substitute, substitute)
            if start := self.place(substitute):
                self._lacks(source, meaning)
        if start and end:
            self._wire(start[0], end[0], start[1] / end[1])
        elif is_sent(source) or not (start or end):
            return  # what the shaft interface needs has been checked
        elif ".force." in source:
            self._lacks(source if end else target, "the bearing's friction misses the tooth forces")
        elif self.layout.typed(source) == "Driver.grade":
            return
        elif end:
            self._lacks(source, f"{target} keeps its start value")
        elif start and not self.layout.typed(target).startswith(_OPTIONAL):
            self._lacks(target, f"it does not follow {source}")

    def _lacks(self, name: str, consequence: str) -> None:
        part, short = self.layout.split(name)
        supplier = self.suppliers[part]
        # One false will do for all three tooth forces.
        waived = [ours for ours, entry in supplier.map.items() if not entry.name]
        waived += [short] * ("force" in short and any("force" in ours for ours in waived))
        if short not in waived and not any(consequence in text for text in self.warnings):
            key = f'"{short}"' if "[" in short else short
            self.warnings.append(
                f"{supplier.origin}: nothing in {supplier.file} is mapped to {name}, so {consequence}. "
                f"Map it under [{part}.map], or write {key} = false there."
            )

    def _tap(self, part: str) -> None:
        for name, variable in self.names[part].ours.items():
            place = self.place(f"{part}.{name}")
            if place and variable.causality == "output" and not is_sent(name):
                owner, theirs = self.split(place[0])
                self.taps[f"{part}.{name}"] = Connection(owner, theirs, "", f"{part}.{name}", place[1])

    def _check_parameters(self, supplier: Supplier) -> None:
        for source, target in self.wires:
            part, name = self.layout.split(target)
            if part == supplier.part and name in supplier.parameters:
                raise InputError(f"{target} = {supplier.parameters[name]} would have no effect, as {source} drives it.")


def adapter_name(part: str, at: str) -> str:
    return f"{part}_{at}_adapter".replace(".", "_")


def _start_speeds(layout: Layout, part: str, values: Mapping[str, float]) -> dict[str, float]:
    """Those that the flanges of our own part would have."""
    instance = instantiate(layout.parts[part], dict(values))
    return {flange: instance.get(instance.ports[f"{flange}.speed"]) for flange in layout.flanges(part)}
