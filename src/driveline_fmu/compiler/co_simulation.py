"""Puts a component's equations, the shaft coupling and the stepper together into a co-simulation program."""

from driveline_fmu.compiler.coupling import Clock, ShaftEnd, uneven_steps
from driveline_fmu.compiler.graph import Graph
from driveline_fmu.compiler.model import Model, Values, names_in
from driveline_fmu.compiler.notices import Notices
from driveline_fmu.compiler.program import RUNTIME_SLOTS, Program
from driveline_fmu.compiler.stepper import attempt
from driveline_fmu.modelling.component import Component, Notice
from driveline_fmu.modelling.declaration import Variable
from driveline_fmu.physics.ops import where

RATE_UNITS = {"rad": "rad/s", "rad/s": "rad/s2", "m": "m/s", "m/s": "m/s2", "J": "W"}


class CoSimulation:
    def __init__(self, component: type[Component]) -> None:
        self.model = model = Model(component, co_simulation=True)
        self.symbols, self.clock, self.notices = model.symbols, Clock(model.symbols), Notices(model.symbols)
        self.outputs = model.outputs()
        inertias = next(iter(model.cases.values())).flange_inertias
        self.ends = [ShaftEnd(f, self.symbols, self.outputs[f"{f}.speed"], inertias[f]) for f in model.flanges]
        self.definitions = {name: value for end in self.ends for name, value in end.definitions().items()}
        self.parameter_notices, self.running_notices = model.notices()
        self.continuous_states = list(model.rates()) if component.model_exchange else []

    def program(self) -> Program:
        model, symbols = self.model, self.symbols
        later = {"attempt": attempt(model, self.ends), "finish": self._finish(), "observe": self._observe()}
        # Outputs must not follow an input that is set between steps, so all but `begin` read a copy.
        read = names_in(*(value for kernel in later.values() for value in kernel.values()))
        copies = {name: symbols[f"held.{name}"] for name in model.named("input") if name in read}
        held = {f"held.{name}": symbols[name] for name in copies}
        traced = {"initialise": self._initialise() | held, "begin": self._begin(held)}
        traced |= {name: symbols.apply(kernel, copies) for name, kernel in later.items()}

        far_inertias = {f"{flange}.far.inertia" for flange in model.flanges}
        graph = Graph([*model.named("parameter"), "clock.first_step", *far_inertias])
        kernels = {name: graph.hoisted(graph.add(kernel)) for name, kernel in traced.items()}
        kernels["finish"] |= graph.refreshed(far_inertias, when="clock.is_second")
        kernels["attempt"] = graph.hoisted(graph.with_reciprocals(kernels["attempt"]))
        shaft_notices = [notice for end in self.ends for notice in end.parameter_notices()]
        kernels["prepare"] = graph.add(self.notices.first_of(self.parameter_notices + shaft_notices)) | graph.constants

        variables = {name: variable for name, variable in model.variables.items() if variable.causality != "internal"}
        variables |= {f"der({name})": self._rate_variable(name) for name in self.continuous_states}
        used = [name for kernel in kernels.values() for name in (*kernel, *graph.loads(kernel.values()))]
        slots = dict.fromkeys((*RUNTIME_SLOTS, *model.variables, *variables, *used))
        return Program(
            component=model.component,
            variables=variables,
            slots={name: index for index, name in enumerate(slots)},
            graph=graph,
            kernels=kernels,
            messages=self.notices.messages,
            continuous_states=self.continuous_states,
            initial_dependencies=self._initial_dependencies(traced, variables),
        )

    def _initialise(self) -> Values:
        shafts = {name: value for end in self.ends for name, value in end.at_start().items()}
        starts = self.model.starts()
        values = (
            starts | self.symbols.apply(shafts, starts) | {"clock.reached": self.clock.start, "solver.proposed": 1e30}
        )
        errors = self.notices.first_of([notice for notice in self.running_notices if notice.is_error])
        return values | self.symbols.apply(self.symbols.apply(errors, self.definitions), values)

    def _begin(self, held: Values) -> Values:
        model, symbols, clock = self.model, self.symbols, self.clock
        kept = {
            name: where(clock.started, symbols[name], symbols[f"held.{name}"])
            for name, variable in model.variables.items()
            if variable.keeps_initial
        }
        values = {name: value for end in self.ends for name, value in end.begin().items()}
        values["time"] = clock.now - clock.start

        def now(expressions: Values) -> Values:
            return symbols.apply(symbols.apply(expressions, self.definitions), values | kept)

        def restated(notice: Notice) -> Notice:
            when, *parts = now(dict(zip(map(str, range(9)), (notice.when, *notice.values), strict=False))).values()
            return Notice(when, notice.is_error, notice.text, tuple(parts))

        notices = clock.notices() + [notice for end in self.ends for notice in end.notices()]
        notices += [restated(notice) for notice in self.running_notices] + uneven_steps(self.ends, clock)
        values |= now(model.merged(lambda case: case.statements.samples))
        values |= now(model.reinits())
        values |= symbols.apply(held, kept) | self.notices.first_of(notices)
        return values | {"solver.remaining": clock.step if model.rates() else 0}

    def _finish(self) -> Values:
        variables, clock = self.model.variables, self.clock
        wired = {name: value for name, value in self.outputs.items() if variables[name].wired}
        values = self.symbols.apply(wired, self.definitions)
        values |= {name: value for end in self.ends for name, value in end.finish().items()}
        total = sum(values.get(name, self.symbols[name]) for name in self.model.states())
        text = "the solution is no longer finite. Check the sizes of the inputs and parameters."
        values |= self.notices.first_of([Notice(where(abs(total) < 1e300, False, True), True, text)])
        values["clock.is_second"] = where(clock.started, 0, 1)
        return values | {"clock.reached": clock.now + clock.step, "clock.last_step": clock.step}

    def _observe(self) -> Values:
        rates = self.model.rates()
        values = self.outputs | {f"der({name})": rates[name] for name in self.continuous_states}
        shafts = {name: value for end in self.ends for name, value in end.outputs().items()}
        return self.symbols.apply(values, self.definitions) | shafts

    def _rate_variable(self, state: str) -> Variable:
        unit = RATE_UNITS[self.model.variables[state].unit]
        return Variable("local", "Real", unit, 0, f"Rate of {state}", name=f"der({state})")

    def _initial_dependencies(self, traced: dict[str, Values], variables: dict[str, Variable]) -> dict[str, list[str]]:
        starts = traced["initialise"]
        values = starts | self.symbols.apply(traced["observe"], starts)
        known = [name for name, variable in variables.items() if variable.causality in ("parameter", "input")]
        needs = {name: names_in(values.get(name, 0)) for name in variables if name not in known}
        return {name: [other for other in known if other in needed] for name, needed in needs.items()}
