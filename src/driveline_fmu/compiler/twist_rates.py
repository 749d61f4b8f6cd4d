"""Further states for Model Exchange: the speed at which each spring winds up.

A host's solver allows a speed an error in proportion to its size, which hides a vibration on top of a high speed.
A difference of speeds has no such size, so as a state it holds the solver to the vibration. No equation reads it.
"""

from driveline_fmu.compiler.flat_model import FlatModel
from driveline_fmu.modelling.declaration import Variable
from driveline_fmu.modelling.statements import Values
from driveline_fmu.symbolic.calculus import Substitution, changes, names_in
from driveline_fmu.symbolic.expression import symbol


class TwistRates:
    """Adds their variables to the model, whose definitions must be complete."""

    def __init__(self, model: FlatModel) -> None:
        twists = {name: twist for twist in _twists(model) if (name := f"{twist}_rate") not in model.variables}
        for name, twist in twists.items():
            unit = f"{model.variables[twist].unit}/s"
            model.variables[name] = Variable("local", "Real", unit, 0, f"Rate of {twist}, as a state", name=name)
        self.values: Values = model.resolve({name: model.rates[twist] for name, twist in twists.items()})
        self.rates = changes({f"der({name})": x for name, x in self.values.items()}, model.resolve(model.rates))

    def jumps(self, new: Values) -> Values:
        """Their values after an event that sets the `new` ones."""
        after = Substitution(new)
        return {
            name: symbol(name) + (after(value) - value)
            for name, value in self.values.items()
            if not new.keys().isdisjoint(names_in(value))
        }


def _twists(model: FlatModel) -> list[str]:
    """Angles and lengths that follow from several speeds alone, and from which a torque follows."""
    speeds, found = {*model.kinematics.definitions(), *model.kinematics.coordinates}, []
    for traced in model.traces.values():
        said = traced.said
        acting = names_in(*(torque for torque, _ in said.torques.values())) - {*said.periods, *said.reinits}
        for name, rate in said.rates.items():
            if name in acting and model.variables[name].unit in ("rad", "m"):
                read = names_in(rate)
                found += [name] * (len(read & speeds) > 1 and read.isdisjoint(said.rates))
    return found
