"""A model as separate FMUs: how it is cut, what stands in for its suppliers' parts, and where each name has gone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from driveline_fmu.errors import InputError
from driveline_fmu.fmi.export.connection import Connection
from driveline_fmu.fmi.master.structure import FmuSystem, Value
from driveline_fmu.fmi.master.variables import can_start, family, is_numeric
from driveline_fmu.fmi.supplier.installation import Installation
from driveline_fmu.system.cut import Cut
from driveline_fmu.system.model import Model


@dataclass(frozen=True)
class Plan:
    model: Model
    ties: Sequence[Sequence[str]] = ()  # parts that share an FMU, although the system does not ask for that

    @cached_property
    def cut(self) -> Cut:
        cut = Cut(self.model.layout, self.ties)
        for part, supplier in self.model.system.suppliers.items():
            if cut.piece_of[part].is_group:
                raise InputError(
                    f"{supplier.origin}: {part} is a supplier's FMU, so it cannot be joined rigidly, be in a group or"
                    " have two shafts at one flange. Join it by one plain shaft at each flange, to an Inertia if need"
                    " be."
                )
        return cut

    @cached_property
    def installation(self) -> Installation:
        model, suppliers = self.model, self.model.system.suppliers
        return Installation(model.layout, suppliers, model.settings if suppliers else model.given)

    @property
    def warnings(self) -> list[str]:
        model, installation = self.model, self.installation
        unheard = installation.unheard([*model.duty.settings(model.layout), *model.overrides])
        return [*model.start_warnings, *installation.warnings, *unheard]

    def starts_in(self, package: FmuSystem) -> dict[str, float]:
        """The start values that the package's FMUs have, by the system's names."""
        pieces, starts = self.cut.pieces, dict[str, float]()
        for component in (component for component in package.components if component.name in pieces):
            prefix = "" if pieces[component.name].is_group else f"{component.name}."
            starts |= {prefix + name: value for name, value in component.numeric_starts().items()}
        return starts

    def changes(self, package: FmuSystem, built: "Plan") -> dict[str, Value]:
        """What must be set in the `package` that was `built`, for it to start as this model does."""
        layout, suppliers = self.model.layout, self.model.system.suppliers
        before, values = built.starts_in(package), dict[str, Value]()
        for name, setting in self.model.settings.items():
            if before.get(name, setting.value) != setting.value and layout.split(name)[0] not in suppliers:
                kind = family(layout.variables[name].type)
                values[name] = {"Real": float, "Boolean": bool}.get(kind, int)(setting.value)
        return values | dict(self.installation.start_values().items() - built.installation.start_values().items())

    def outputs(self, package: FmuSystem) -> list[str]:
        """Those of the FMUs, and those that only `named` gives."""
        names = [
            name if self._is_group(fmu.name) else f"{fmu.name}.{name}"
            for fmu in package.components
            for name, variable in fmu.variables.items()
            if variable.causality == "output" and is_numeric(variable)
        ]
        adapters = self.installation.adapters
        own = [name for name in names if name.partition(".")[0] not in adapters]
        return [*own, *self._taps, *self.installation.work]

    def with_groups(self, package: FmuSystem) -> FmuSystem:
        """With a connector for each variable of a group, since those have their full names already."""
        taps, feeds = dict(package.taps), dict(package.feeds)
        for fmu in (fmu for fmu in package.components if self._is_group(fmu.name)):
            taps |= {name: Connection(fmu.name, name, "", name) for name in fmu.variables}
            feeds |= {name: [Connection("", name, fmu.name, name)] for name, v in fmu.variables.items() if can_start(v)}
        return replace(package, taps=taps, feeds=feeds)

    def named(self, package: FmuSystem) -> FmuSystem:
        """As `with_groups`, and with our names and units for what shafts' ends and suppliers' FMUs have."""
        named, layout = self.with_groups(package), self.model.layout
        named.taps |= self._taps
        for name in (name for name in layout.settable if layout.split(name)[0] in layout.supplied):
            if place := self.installation.place(name):
                owner, theirs = self.installation.split(place[0])
                named.feeds[name] = [Connection("", name, owner, theirs, 1 / place[1])]
                named.taps.setdefault(name, Connection(owner, theirs, "", name, place[1]))
        return named

    def _is_group(self, fmu: str) -> bool:
        return fmu in self.cut.pieces and self.cut.pieces[fmu].is_group

    @cached_property
    def _taps(self) -> dict[str, Connection]:
        """Where results get the outputs of suppliers' parts, and of the shafts that lie between two FMUs."""
        installation, taps = self.installation, {}
        for shaft in self.cut.lines:
            far, stiffness = self.model.layout.shafts[shaft][1], self.model.stated[f"{shaft}.stiffness"]
            for name, source, factor in (
                ("torque", "shaft", 1.0),
                ("twist", "send", 1 / stiffness if stiffness else 0),
            ):
                output = self.model.layout.named(shaft, name)
                if place := installation.place(self.model.layout.named(far, f"{source}.torque")):
                    owner, variable = installation.split(self.cut.placed(place[0]))
                    taps[output] = Connection(owner, variable, "", output, factor * place[1])
        return taps | installation.taps
