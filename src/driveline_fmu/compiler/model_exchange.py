"""Turns a component's equations into kernels for a host's own solver."""

from functools import reduce

import casadi

from driveline_fmu.compiler.graph import Graph
from driveline_fmu.compiler.model import Branch, Model, Values, names_in
from driveline_fmu.compiler.notices import Notices
from driveline_fmu.compiler.program import EXCHANGE_SLOTS, RUNTIME_SLOTS, ExchangeProgram, Program, program_of
from driveline_fmu.modelling.component import Component, Notice
from driveline_fmu.physics.ops import Scalar, both, either, fabs, negate, where

# An event comes this share of a `watch`'s overshoot late. No indicator is then zero just after one, which would
# hide its next crossing from the host.
HYSTERESIS = 1e-3
ROUNDING = 1e-12  # interpolating between equal values does not always give that value
USUAL_NOMINAL = 0.1
UNLIMITED = 1e20  # an overshoot beyond this stands for any


class ModelExchange:
    def __init__(self, component: type[Component]) -> None:
        self.twin = program_of(component)
        self.model = model = Model(component, co_simulation=False)
        self.symbols, self.notices = model.symbols, Notices(model.symbols)
        self.parameter_notices, self.running_notices = model.notices()
        self.rates = {f"der({name})": rate for name, rate in model.rates().items()}
        self.reinits, self.watched = model.reinits(), self._watched()
        outputs = model.outputs()
        self.discrete_outputs = {name: value for name, value in outputs.items() if model.variables[name].discrete}
        self.outputs = {name: value for name, value in outputs.items() if name not in self.discrete_outputs}

        read = names_in(*self.rates.values(), *self.reinits.values(), *outputs.values())
        read |= {f"{flange}.torque" for flange in model.flanges}
        inputs = [name for name in model.named("input") if name in read]
        self.inputs = [name for name in inputs if not model.variables[name].discrete]
        self.modes = {f"case.{name}": condition for name, condition in model.conditions.items()}
        self.modes |= {f"held.{name}": self.symbols[name] for name in inputs if name not in self.inputs}
        self.peaks = self._peaks()

    def program(self) -> ExchangeProgram:
        model, states = self.model, self.twin.continuous_states
        indicators = [*self.watched, where(self._any_change(self.modes), -1, 1)]
        traced = {
            "initialise": self._initialise(),
            "update": self._update(),
            "rates": self._defined(self.rates),
            "indicators": self._defined({f"indicator.{n}": value for n, value in enumerate(indicators)}),
            "observe": self._defined(self.outputs | self.rates),
            "completed": self._completed(),
        }
        unknowns = {name: self.symbols[name] for name in states} | traced["observe"]
        knowns = [*states, *self.inputs]
        traced["tangent"] = self._tangent(unknowns, knowns)

        graph = Graph(model.named("parameter"))
        kernels = {name: graph.hoisted(graph.add(kernel)) for name, kernel in traced.items()}
        kernels["prepare"] = graph.add(self.notices.first_of(self._no_shafts() + self.parameter_notices))
        kernels["prepare"] |= graph.constants

        used = [name for kernel in kernels.values() for name in (*kernel, *graph.loads(kernel.values()))]
        seeds = [f"seed.{name}" for name in knowns]
        slots = dict.fromkeys((*RUNTIME_SLOTS, *EXCHANGE_SLOTS, *model.variables, *self.twin.variables, *seeds, *used))
        direct = [*states, *model.named("input")]
        return ExchangeProgram(
            program=Program(
                component=model.component,
                variables=self.twin.variables,
                slots={name: index for index, name in enumerate(slots)},
                graph=graph,
                kernels=kernels,
                messages=self.notices.messages,
                continuous_states=states,
                initial_dependencies=self._initial_dependencies(traced),
            ),
            event_indicators=len(indicators),
            dependencies=_dependencies(unknowns | self._defined(self.discrete_outputs), direct),
        )

    def _defined(self, values: Values) -> Values:
        """In terms of slots that the runtime keeps: every flange is a plain torque port."""
        symbols = self.symbols
        definitions = {"time": symbols["clock.now"] - symbols["clock.start"]}
        for flange in self.model.flanges:
            definitions |= {f"{flange}.load": symbols[f"{flange}.torque"], f"{flange}.added_inertia": 0}
        # Some hosts report a step as complete and then go back in time.
        valid = symbols["clock.now"] >= symbols["recent.time"]
        definitions |= {name: where(valid, symbols[f"recent.{name}"], symbols[name]) for name in self.peaks}
        return symbols.apply(values, definitions)

    def _watched(self) -> list[Scalar]:
        def of_case(case: Branch) -> Values:
            return {
                str(number): indicator + where(overshoot < UNLIMITED, HYSTERESIS * overshoot, 0)
                for number, (indicator, overshoot) in enumerate(case.statements.indicators)
            }

        return list(self.model.merged(of_case, lambda _: 1).values())

    def _peaks(self) -> list[str]:
        """Memories that nothing but an output reads, such as a greatest value so far. They need no event."""
        needed = names_in(*self.rates.values(), *self.watched, *self.discrete_outputs.values())
        for name, value in self.reinits.items():
            needed |= names_in(value) - {name}
        return [name for name in self.model.named("internal") if name in self.reinits and name not in needed]

    def _any_change(self, values: Values) -> Scalar:
        return reduce(either, (value != self.symbols[name] for name, value in values.items()), False)

    def _recent(self) -> Values:
        return {f"recent.{name}": self.reinits[name] for name in self.peaks} | {
            "recent.time": self.symbols["clock.now"]
        }

    def _last_inputs(self) -> Values:
        return {f"last.{name}": self.symbols[name] for name in self.inputs}

    def _errors(self) -> list[Notice]:
        return [notice for notice in self.running_notices if notice.is_error]

    def _initialise(self) -> Values:
        starts = self.model.starts() | {"recent.time": 1e300}
        following = self.modes | self.discrete_outputs | self._last_inputs() | self.notices.first_of(self._errors())
        following |= self.model.merged(self._nominals)
        return starts | self.symbols.apply(self._defined(following), starts)

    def _nominals(self, case: Branch) -> Values:
        """Hosts make absolute tolerances of these. They are small, as a rig's speeds and energies may be."""
        states = (self.model.variables[name] for name in self.twin.continuous_states)
        return {f"nominal.{v.name}": case.statements.nominals.get(v.name, v.nominal or USUAL_NOMINAL) for v in states}

    def _update(self) -> Values:
        values = self.reinits | self.modes | self.discrete_outputs
        jumps = {name: value for name, value in values.items() if name in self.twin.continuous_states}
        jumped = either(self.symbols["event.jumped"], self._any_change(jumps))
        values |= {"event.wanted": self._any_change(values), "event.jumped": jumped}
        return self._defined(values | self._recent() | self._last_inputs() | self.notices.first_of(self._errors()))

    def _completed(self) -> Values:
        """Ask for an event when a mode is out of date, or when the solver has used inputs that were.

        fmpy lets its solver run far ahead on old inputs, and takes that back only at an event.
        """
        moves = (fabs(now - self.symbols[last]) > ROUNDING * fabs(now) for last, now in self._last_inputs().items())
        overtaken = both(self.symbols["inputs.lagging"], reduce(either, moves))
        total = sum(self.symbols[name] for name in self.twin.continuous_states)
        text = "the states are no longer finite. Check the sizes of the inputs and parameters, and the host's solver."
        diverged = Notice(negate(fabs(total) < 1e300), True, text)
        reasons = [overtaken, self._any_change(self.modes | self.discrete_outputs), *(z < 0 for z in self.watched)]
        values = {"event.wanted": reduce(either, reasons)}
        values |= self._last_inputs() | self._recent()
        return self._defined(values | self.notices.first_of([*self._errors(), diverged]))

    def _tangent(self, unknowns: Values, knowns: list[str]) -> Values:
        """The change of each unknown for the changes of the knowns that are in the `seed` slots."""
        at, seeds = (casadi.vertcat(*(self.symbols[prefix + name] for name in knowns)) for prefix in ("", "seed."))
        changes = casadi.jtimes(casadi.vertcat(*map(casadi.SX, unknowns.values())), at, seeds)
        return {f"change.{name}": changes[index] for index, name in enumerate(unknowns)}

    def _no_shafts(self) -> list[Notice]:
        notices = []
        for flange in self.model.flanges:
            for quantity in ("stiffness", "damping", "initial_torque"):
                name = f"{flange}.shaft.{quantity}"
                text = (
                    f"{name} = {{}}: it must be 0 in Model Exchange, where a flange is a plain torque port."
                    f" Model the shaft in the host and give its torque to {flange}.torque, or use co-simulation."
                )
                notices.append(Notice(self.symbols[name] != 0, True, text, (self.symbols[name],)))
        return notices

    def _initial_dependencies(self, traced: dict[str, Values]) -> dict[str, list[str]]:
        """Those of either interface, since one description serves both."""
        values = traced["initialise"] | self.symbols.apply(traced["observe"], traced["initialise"])
        known = self.model.named("parameter") + self.model.named("input")
        needs = {name: {*ours, *names_in(values.get(name, 0))} for name, ours in self.twin.initial_dependencies.items()}
        return {name: [other for other in known if other in needed] for name, needed in needs.items()}


def _dependencies(values: Values, knowns: list[str]) -> dict[str, list[str]]:
    """Read from a graph, in which a value that is the same in every case no longer depends on the case."""
    graph = Graph(())
    nodes = graph.add({f"value of {name}": value for name, value in values.items()})
    needs = {name: graph.loads([nodes[f"value of {name}"]]) for name in values}
    return {name: [known for known in knowns if known in needed] for name, needed in needs.items()}
