"""Which parameters a host may change during a run. That follows from where a part's equations use each of them."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from driveline_fmu.cache import remembered
from driveline_fmu.compiler.trace import Trace, leaves, trace
from driveline_fmu.compiler.variables import LONGEST_STEP
from driveline_fmu.modelling.component import Component
from driveline_fmu.modelling.declaration import Variable
from driveline_fmu.symbolic.calculus import names_in
from driveline_fmu.symbolic.expression import tracing

OF_THE_BUILD = "It is a count or a choice, by which the equations are laid out"
OF_AN_INERTIA = "It sets an inertia, so the momentum would jump"
OF_A_RATIO = "It ties speeds or angles to each other, so those would jump"
OF_A_SPRING = "It sets the energy that is stored, which would jump"
OF_THE_START = "The equations read it only at the start, if at all"
OF_A_LINE = "Both ends of a shaft between FMUs must keep the same value"
_STORING = ("N.m/rad", "N/m", "Pa", "rad", "kg.m2", "kg")
_RUNNING = (
    "outputs",
    "rates",
    "samples",
    "reinits",
    "switches",
    "torques",
    "contacts",
    "motions",
    "imposed",
    "notices",
)


def why_fixed(variables: Mapping[str, Variable], traces: Iterable[Trace]) -> dict[str, str]:
    """For each of the parameters among `variables` that is not tunable. A part may declare one tunable all the same."""
    reasons: dict[str, str] = {}
    running = {LONGEST_STEP.name}
    for traced in traces:
        for reason, used in _fixing(traced):
            reasons = dict.fromkeys(_names(used, traced), reason) | reasons
        running |= _names([getattr(traced.said, kind) for kind in _RUNNING], traced)
    found = {}
    for name, variable in variables.items():
        if variable.causality == "parameter" and not variable.tunable:
            unread = OF_A_LINE if ".shaft." in f".{name}" and "initial" not in name else OF_THE_START
            is_read = name in running and not name.rpartition(".")[2].startswith("initial_")
            by_type = "" if variable.type == "Real" else OF_THE_BUILD
            found[name] = reasons.get(name) or (by_type if is_read else unread)
    return {name: reason for name, reason in found.items() if reason}


def tuned(variables: Mapping[str, Variable], traces: Iterable[Trace]) -> dict[str, Variable]:
    """With `tunable` set wherever no state would jump."""
    fixed = why_fixed(variables, traces)
    return {
        name: replace(variable, tunable=True) if variable.causality == "parameter" and name not in fixed else variable
        for name, variable in variables.items()
    }


@remembered
def tuned_variables(component: type[Component]) -> dict[str, Variable]:
    with tracing():
        return tuned(component.variables(), [trace(component)])


def _fixing(traced: Trace) -> Iterator[tuple[str, Any]]:
    """The first reason that applies to a parameter is given."""
    said = traced.said
    yield OF_THE_START, [said.initials.keys(), said.presumed.keys()]
    yield OF_AN_INERTIA, [inertia for inertia, _ in said.bodies.values()]
    yield OF_A_RATIO, [said.gears, [speed for _, speed in said.bodies.values()], said.in_step]
    yield OF_A_RATIO, [[each.slip for each in said.contacts.values()], [each.speed for each in said.motions.values()]]
    yield OF_A_RATIO, [period.length for period in said.periods.values()]
    yield OF_THE_BUILD, [motion.when for motion in said.motions.values()]
    # The friction and damping that bound a contact's give are in its energy too, but hardly count there.
    storing = _names(said.outputs.get(f"{said.prefix}energy.stored", 0.0), traced)
    own = {said.prefix + name: variable for name, variable in traced.component.variables().items()}
    yield OF_A_SPRING, [name for name in storing & own.keys() if own[name].unit in _STORING or "backlash" in name]


def _names(used: Any, traced: Trace) -> set[str]:
    """All that is read anywhere in `used`, by way of the part's cases too."""
    read = list(leaves(used))
    names = {leaf for leaf in read if isinstance(leaf, str)} | names_in(*(x for x in read if not isinstance(x, str)))
    return names | names_in(*(condition for case, condition in traced.cases.items() if case in names))
