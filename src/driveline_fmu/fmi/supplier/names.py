"""Which of a supplier's variables stands for each of ours, and what kind of port each flange is."""

from dataclasses import dataclass
from typing import Any, Literal

from driveline_fmu.errors import InputError, suggest
from driveline_fmu.fmi.master.conversions import BASES, Unit, conversion, variable_unit
from driveline_fmu.fmi.master.variables import can_start, declared, family, is_numeric
from driveline_fmu.modelling.declaration import Variable, parameter
from driveline_fmu.modelling.line_end import LINE, variables_with_ends
from driveline_fmu.system.supplier.declaration import MapEntry, Supplier
from driveline_fmu.units import base_exponents
from driveline_fmu.units import conversion as conversion_by_name

PortKind = Literal["shaft", "torque", "speed"]  # our shaft interface, or what an ordinary port takes
PORT_QUANTITIES = ("torque", "speed", "angle")
_SHAFT_NEEDS = [f"send.{name}" for name in LINE if name != "inertia"] + ["receive.torque", "receive.speed"]


@dataclass(frozen=True)
class PortMatch:
    theirs: Any  # fmpy's variable
    scale: float  # ours = scale * theirs
    origin: str

    @property
    def name(self) -> str:
        return str(self.theirs.name)

    @property
    def is_input(self) -> bool:
        return bool(self.theirs.causality == "input")


class Names(dict[str, PortMatch]):
    """By our name, without the part's."""

    def __init__(self, supplier: Supplier) -> None:
        layout = supplier.layout
        self._supplier, self._flanges = supplier, layout.flanges(supplier.part)
        self.ours = {
            n: v for n, v in variables_with_ends(layout.parts[supplier.part]).items() if v.causality != "internal"
        }
        self.ours |= {f"{f}.initial_speed": parameter("rad/s", 0, "Speed at the start") for f in self._flanges}
        self.warnings: list[str] = []
        for name, entry in supplier.map.items():
            self._take(name, entry)
        taken = {match.name for match in self.values()}
        for name in self.ours:
            theirs = supplier.fmu.variables.get(name)
            if theirs and name not in supplier.map and name not in taken and not self._misfit(name, theirs):
                self[name] = PortMatch(
                    theirs, self._scale(name, MapEntry(name, origin=supplier.origin)), supplier.origin
                )
        self.ports = {flange: self._port(flange) for flange in self._flanges}

    def missing(self, name: str, causality: str, reason: str) -> InputError:
        """The refusal for one of our names that must be mapped and is not."""
        supplier, taken = self._supplier, {match.name for match in self.values()}
        free = [
            n for n, v in supplier.fmu.variables.items() if v.causality in causality.split(" or ") and n not in taken
        ]
        return InputError(
            f"{supplier.origin}: nothing in {supplier.file} is mapped to {supplier.part}.{name}, {reason}. "
            f'Add {name} = "THEIR_NAME" under [{supplier.part}.map], for an {causality} of theirs. '
            + suggest(name, free)
        )

    def _take(self, name: str, entry: MapEntry) -> None:
        supplier, variables = self._supplier, self._supplier.fmu.variables
        if name not in self.ours:
            turned = f' Ours comes first: {entry.name} = "{name}".' * (entry.name in self.ours)
            hint = turned or " " + suggest(name, self.ours)
            raise InputError(f"{entry.origin}: '{name}' is no variable of our {supplier.part}.{hint}")
        if not entry.name:
            return
        if entry.name not in variables:
            raise InputError(
                f"{entry.origin}: {supplier.file} has no variable '{entry.name}'. {suggest(entry.name, variables)}"
            )
        theirs = variables[entry.name]
        if misfit := self._misfit(name, theirs):
            raise InputError(f"{entry.origin}: '{entry.name}' cannot stand for {supplier.part}.{name}: {misfit}.")
        for other, match in self.items():
            if match.theirs is theirs and theirs.causality != "output":
                raise InputError(f"{entry.origin}: '{entry.name}' stands for {other} already. Keep one of the two.")
        self[name] = PortMatch(theirs, self._scale(name, entry), entry.origin)

    def _misfit(self, name: str, theirs: Any) -> str:
        ours, (flange, _, quantity) = self.ours[name], name.partition(".")
        families = {family(ours.type), family(theirs.type)}
        convertible = families == {"Real", "Integer"} and (ours.type == "Integer" or ours.causality == "parameter")
        if not is_numeric(theirs) or (len(families) > 1 and not convertible):
            return f"it is {'an array' if theirs.dimensions else f'of type {theirs.type}'}, and ours is one {ours.type}"
        if flange in self._flanges and quantity in PORT_QUANTITIES:
            suits, wanted = theirs.causality in ("input", "output"), "an input or an output"
        elif any(f"{self._supplier.part}.{name}" in wire for wire in self._supplier.layout.wires):
            suits, wanted = theirs.causality == ours.causality, f"an {ours.causality}"
        elif ours.causality in ("parameter", "input"):
            suits, wanted = can_start(theirs), "one that can be set"
        else:
            suits, wanted = theirs.causality in ("output", "local"), "an output"
        return "" if suits else f"its causality is {theirs.causality}, and it must be {wanted}"

    def _scale(self, name: str, entry: MapEntry) -> float:
        supplier, ours = self._supplier, self.ours[name]
        theirs = supplier.fmu.variables[entry.name]
        stated = entry.unit or declared(theirs, "unit")
        if ours.type != "Real":
            if entry.unit or entry.sign != 1:
                raise InputError(f"{entry.origin}: {name} is of type {ours.type}, and takes no unit or sign.")
            return 1.0
        if not stated:
            if ours.unit != "1" and entry.name != name:
                self.warnings.append(
                    f"{entry.origin}: {supplier.file} gives '{entry.name}' no unit, so it is taken to be in "
                    f'{ours.unit}. State it: {name} = {{ name = "{entry.name}", unit = "{ours.unit}" }}.'
                )
            return entry.sign
        try:
            if entry.unit:
                factor, _ = conversion_by_name(entry.unit, ours.unit)
            else:
                factor, _ = conversion(variable_unit(supplier.fmu, theirs), _unit(ours), entry.origin)
        except InputError:
            raise InputError(
                f"{entry.origin}: '{entry.name}' is in '{stated}', which does not convert to the {ours.unit} of "
                f"{supplier.part}.{name}. Under [{supplier.part}.map], map another variable, or state its true unit: "
                f'{name} = {{ name = "{entry.name}", unit = "{ours.unit}" }}.'
            ) from None
        return entry.sign * factor

    def _port(self, flange: str) -> PortKind:
        torque, speed, angle = (self.get(f"{flange}.{quantity}") for quantity in PORT_QUANTITIES)
        asked = self._supplier.map.get(f"{flange}.torque", MapEntry("")).name
        if not asked and any(name.startswith(f"{flange}.send.") for name in self):
            for name in (f"{flange}.{need}" for need in _SHAFT_NEEDS):
                if name not in self:
                    raise self.missing(name, self.ours[name].causality, "which the shaft interface needs")
            return "shaft"
        if torque is None:
            raise self.missing(f"{flange}.torque", "input or output", "so its shaft has nothing to hold on to")
        wanted = "output" if torque.is_input else "input"
        for motion in filter(None, (speed, angle if torque.is_input else None)):
            if motion.is_input == torque.is_input and (torque.is_input or not (angle and angle.is_input)):
                raise InputError(
                    f"{motion.origin}: '{motion.name}' and '{torque.name}' are both {torque.theirs.causality}s. "
                    "A port takes torque and gives speed, or takes speed or angle and gives torque."
                )
        if speed is None and not (angle and angle.is_input):
            raise self.missing(f"{flange}.speed", wanted, f"which goes with '{torque.name}'")
        return "torque" if torque.is_input else "speed"


def _unit(variable: Variable) -> Unit:
    exponents = base_exponents(variable.unit)
    return Unit(variable.unit, tuple(exponents.get(base, 0) for base in BASES))
