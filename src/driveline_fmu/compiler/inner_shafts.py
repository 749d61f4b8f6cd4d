"""A flange's `shaft` variables, where its shaft lies in the same FMU and so has no delay."""

from collections.abc import Mapping

from driveline_fmu.modelling.freedom import Freedom
from driveline_fmu.modelling.statements import Notice, Values
from driveline_fmu.symbolic.expression import as_set, symbol
from driveline_fmu.symbolic.ops import Scalar, both, either, fabs, where

QUANTITIES = ("stiffness", "damping", "initial_torque")


def is_changed(name: str) -> Scalar:
    """Whether the host has set the parameter to other than what the FMU was built with."""
    return as_set(name) != symbol(f"built.{name}")


def sign_at(end: str, quantity: str = "torque") -> int:
    """A shaft's torque holds back the flange at its end `a`, and drives the one at `b`."""
    return -1 if end.endswith(".a") and quantity.endswith("torque") else 1


class InnerShafts:
    def __init__(self, shaft_ends: Mapping[str, str], freedoms: Mapping[str, Freedom]) -> None:
        self.ends, self.freedoms = shaft_ends, freedoms
        self.flanges: dict[str, list[str]] = {}  # of each shaft
        for flange, end in shaft_ends.items():
            self.flanges.setdefault(end.rpartition(".")[0], []).append(flange)

    def parameters(self) -> dict[str, tuple[Scalar, Scalar]]:
        """For each of a shaft's parameters: whether it was changed at one of the flanges, and its value."""
        found = {}
        for shaft, flanges in self.flanges.items():
            for quantity in QUANTITIES:
                named = self.freedoms[flanges[0]].named
                changed, value = False, as_set(named(shaft, quantity))
                for flange in flanges:
                    name = named(flange, f"shaft.{quantity}")
                    changed = either(changed, is_changed(name))
                    value = where(is_changed(name), sign_at(self.ends[flange], quantity) * as_set(name), value)
                found[named(shaft, quantity)] = changed, value
        return found

    def notices(self) -> list[Notice]:
        notices = []
        for one, other in (flanges for flanges in self.flanges.values() if len(flanges) == 2):
            for quantity in QUANTITIES[:2]:
                ours, theirs = f"{one}.shaft.{quantity}", f"{other}.shaft.{quantity}"
                differ = fabs(as_set(ours) - as_set(theirs)) > 1e-6 * as_set(ours)
                text = f"{ours} = {{}}, but the far end's is {{}}. Give both ends the same value."
                when = both(differ, both(is_changed(ours), is_changed(theirs)))
                notices.append(Notice(when, True, text, (as_set(ours), as_set(theirs))))
        return notices

    def definitions(self) -> Values:
        found = {}
        for shaft, flanges in self.flanges.items():
            for flange in flanges:
                named = self.freedoms[flange].named
                found[named(flange, "shaft.torque")] = sign_at(self.ends[flange]) * symbol(named(shaft, "torque"))
                for term in ("stored", "dissipated"):
                    found[f"{flange}.shaft.{term}"] = symbol(f"{shaft}.energy.{term}") / len(flanges)
        return found
