"""What the co-simulation and the Model Exchange program of a model have in common."""

from collections.abc import Collection

from driveline_fmu.compiler.flat_model import FlatModel
from driveline_fmu.compiler.notices import Notices
from driveline_fmu.compiler.program import RUNTIME_SLOTS, Program
from driveline_fmu.compiler.start import Start
from driveline_fmu.compiler.topology import prefix_of
from driveline_fmu.compiler.tuning import tuned
from driveline_fmu.errors import InputError
from driveline_fmu.modelling.component import Example
from driveline_fmu.modelling.declaration import Variable, value_reference
from driveline_fmu.modelling.statements import Notice, Values
from driveline_fmu.symbolic.calculus import Substitution, names_in
from driveline_fmu.symbolic.expression import as_set, symbol
from driveline_fmu.symbolic.graph import FIXED, MODAL, Graph
from driveline_fmu.symbolic.interpreter import Recalculation
from driveline_fmu.symbolic.ops import Scalar, any_of, both, either, where

_RATE_UNITS = {"J": "W", "1": "1/s"}
_BEFORE_THE_MODES = ("guess", "initialise")


class Kernels:
    """`held` are the inputs that the equations read from a copy, which only kernels update."""

    def __init__(self, model: FlatModel, held: Collection[str]) -> None:
        self.model, self.notices, self.start = model, Notices(), Start(model)
        self.held = {f"held.{name}": as_set(name) for name in held}
        model.definitions |= {name: symbol(f"held.{name}") for name in held}
        self.slopes = {name: symbol(f"slope.{name}") for name in model.topology.ramped if name in held}
        for name, slope in self.slopes.items():
            model.definitions[name] += slope * (symbol("time") - symbol("inputs.since"))
        self.parameter_notices, self.running_notices = model.notices()
        self.switches: Values = model.resolve(model.said("switches"))
        self.switch_due = self.any_change(self.switches)
        self.fixed = [f"{kind}{name}" for kind in ("", "built.", "follows.") for name in model.named("parameter")]
        self.fixed += [
            "clock.first_step",
            "solver.tolerance",
            *model.tables(),
        ]  # the slots whose change `prepare` follows

        tabled = [part for part, component in model.topology.parts.items() if component.table_columns]
        if len(tabled) > 1:
            raise InputError(f"{' and '.join(tabled)} each play a time table, and one FMU can hold only one.")
        self.table_part = tabled[0] if tabled else None
        self.next_row = symbol(f"{prefix_of(tabled[0])}next_row.time") if tabled else None

    @staticmethod
    def any_change(values: Values) -> Scalar:
        return any_of(value != symbol(name) for name, value in values.items())

    def row_due(self, time: Scalar) -> Scalar:
        if self.table_part is None:
            return False
        return both(symbol(f"{prefix_of(self.table_part)}row.time") < self.next_row, self.next_row <= time + 1e-9)

    def switched(self) -> Values:
        """The start values stand until time runs, but for one that starts at the formula that it follows."""
        said, starts = self.model.said("switches"), self.start.starts
        return {
            name: where(either(symbol("solver.running"), said[name] is starts.get(name)), value, symbol(name))
            for name, value in self.switches.items()
        }

    def starting(self, more: Values, at_start: Values, notices: list[Notice]) -> dict[str, Values]:
        """The kernels of the start. `more` are further states, and `at_start` is set once the modes have settled."""
        start, steady = self.start, self.start.rules.held_speed is not None
        states = start.states(more | (start.wants_steady() if steady else {}) | {"solver.running": 0.0})
        errors = [notice for notice in self.running_notices if notice.is_error]
        before = self.held | self.model.stick_slip.starts()
        kernels = {
            "guess": Substitution(before)(start.guess(states)) | before,
            "initialise": states,
            "verify": self.notices.first_of(errors + notices + start.notices()) | at_start | start.results(),
        }
        kernels["verify"] |= {"solver.running": 1.0}
        return kernels | ({"relax": start.relax(states), "resume": start.resume()} if steady else {})

    def program(
        self,
        traced: dict[str, Values],
        notices: list[Notice],
        modal: Collection[str],
        slots: Collection[str],
        continuous_states: list[str],
        facts: Values | None = None,
    ) -> Program:
        """`notices` are further ones on parameters, `modal` further slots that change only at events."""
        model, topology = self.model, self.model.topology
        prefix = prefix_of(self.table_part or "")
        rows = [name for name in model.variables if name.startswith((f"{prefix}row.", f"{prefix}next_row."))]
        modes = [name for name in model.stick_slip.starts() if not name.endswith((":jump", ":impulse"))]
        graph = Graph(self.fixed, [*modal, *modes, *self.switches, *rows])

        kernels = {name: graph.add(k, FIXED if name in _BEFORE_THE_MODES else MODAL) for name, k in traced.items()}
        kernels["configure"] = graph.hoisted(graph.constants[MODAL], FIXED)
        checks = self.notices.first_of(notices + self.parameter_notices)
        kernels["prepare"] = graph.add(checks | {"solver.unsettled": 1.0}) | graph.constants[FIXED]

        variables = {name: variable for name, variable in model.variables.items() if variable.causality != "internal"}
        variables = tuned(variables, model.traces.values())
        variables |= {f"der({name})": self._rate_variable(name) for name in continuous_states}
        used = [name for kernel in kernels.values() for name in (*kernel, *graph.loads(kernel.values()))]
        names = dict.fromkeys((*RUNTIME_SLOTS, *slots, *model.variables, *variables, *used, *model.tables()))
        only = topology.parts[""] if topology.is_one_part else None
        player = topology.parts[self.table_part] if self.table_part is not None else None
        members = ", ".join(f"{part} ({component.__name__})" for part, component in topology.parts.items())
        return Program(
            name=topology.name,
            summary=" ".join((only.__doc__ or topology.name).split()) if only else f"A system in one FMU: {members}.",
            example=only.example if only else Example(),
            variables=variables,
            references=references_of(variables),
            slots={name: index for index, name in enumerate(names)},
            graph=graph,
            kernels=kernels,
            messages=self.notices.messages,
            continuous_states=continuous_states,
            initial_dependencies=self._initial_dependencies(traced, variables) if only else None,
            first_row=rows[0] if player else "",
            default_table=player.default_table if player else (),
            tables=model.tables(),
            facts=self._recalculation(facts | {"notice": checks["notice"]}) if facts else None,
            most_rounds=30 + 6 * len(model.mechanics.contacts),
        )

    def _recalculation(self, values: Values) -> Recalculation:
        graph, defaults = Graph(), {name: variable.default for name, variable in self.model.variables.items()}
        return Recalculation(graph, graph.add(values), defaults | self.model.tables())

    def _rate_variable(self, state: str) -> Variable:
        unit = self.model.variables[state].unit
        timed = f"{unit}2" if unit.endswith("/s") else f"{unit[:-1]}3" if unit.endswith("/s2") else ""
        if not timed:
            above, _, below = unit.partition("/")
            timed = _RATE_UNITS.get(unit) or (f"{above}/({below.strip('()')}.s)" if below else f"{unit}/s")
        return Variable("local", "Real", timed, 0, f"Rate of {state}", name=f"der({state})")

    def _initial_dependencies(self, traced: dict[str, Values], variables: dict[str, Variable]) -> dict[str, list[str]]:
        """Through the kernels of the start. Of those that settle the modes, only the modes count."""
        direct: dict[str, set[str]] = {}
        modes = {name: value for name, value in traced["update"].items() if name.endswith((":mode", ":side"))}
        for kernel in (traced["guess"], traced["initialise"], modes, traced["verify"], traced["observe"]):
            for name, value in kernel.items():
                direct.setdefault(name, set()).update(names_in(value))
        known = [name for name, variable in variables.items() if variable.causality in ("parameter", "input")]
        found = {}
        for name in (name for name in variables if name not in known):
            seen, pending = {name}, [name]
            while pending:
                new = direct.get(pending.pop(), set()) - seen
                seen |= new
                pending += new
            found[name] = [other for other in known if other in seen]
        return found


def references_of(names: Collection[str]) -> dict[str, int]:
    """A hash of each name, or the next free number."""
    references: dict[str, int] = {}
    taken: set[int] = set()
    for name in names:
        reference = value_reference(name)
        while reference in taken:
            reference += 1
        references[name] = reference
        taken.add(reference)
    return references
