"""What a vehicle's own equations give when some of its variables are held, and its states are as they start."""

from collections.abc import Mapping
from typing import Any

from driveline_fmu.compiler.flat_model import FlatModel
from driveline_fmu.modelling.statements import Values
from driveline_fmu.symbolic.calculus import CircularDefinition, Substitution, names_in
from driveline_fmu.symbolic.expression import as_prepared, as_set, symbol
from driveline_fmu.symbolic.ops import Scalar


class Settling:
    """Call it on any formulas. They come back in terms of what the host has set, and of the `open` symbols."""

    def __init__(
        self, model: FlatModel, held: Mapping[str, Scalar], left_open: Mapping[str, Any] | None = None
    ) -> None:
        self.model, self._open = model, left_open or {}
        wired = {wire.target: model.definitions[wire.target] for wire in model.topology.wires}
        said: Values = model.said("starts") | model.said("outputs") | model.cases | wired
        said = {name: value for name, value in said.items() if name not in model.kinematics.wanted}
        said = {name: value for name, value in (said | dict(held)).items() if name not in self._open}
        self._through = Substitution(said, recursive=True)

    def __call__(self, what: Any) -> Any:
        try:
            found = self._through(what)
        except CircularDefinition as circle:
            self.model.resolve(symbol(circle.args[0][0]))  # which words the refusal
            raise
        names = names_in(
            *(found.values() if isinstance(found, dict) else found if isinstance(found, list) else [found])
        )
        return Substitution({name: self._last(name) for name in names if name not in self._open})(found)

    def _last(self, name: str) -> Scalar:
        """A parameter counts as it is set, since what the vehicle works out for it may follow from this."""
        model, variable = self.model, self.model.variables.get(name)
        if variable and variable.causality in ("parameter", "input"):
            return as_set(name) if variable.causality == "parameter" else as_prepared(name)
        runs = variable or name in model.definitions or name in ("time", "step") or name.endswith((":holds", ":rate"))
        return 0.0 if runs else symbol(name)
