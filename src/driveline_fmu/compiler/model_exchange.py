"""Turns a model's equations into kernels for a host's own solver."""

from dataclasses import replace

from driveline_fmu.compiler.flat_model import FlatModel
from driveline_fmu.compiler.imposed_motion import SAMPLED
from driveline_fmu.compiler.kernels import Kernels
from driveline_fmu.compiler.program import EXCHANGE_SLOTS, ExchangeProgram
from driveline_fmu.compiler.topology import Topology
from driveline_fmu.compiler.twist_rates import TwistRates
from driveline_fmu.modelling.statements import Notice, Values
from driveline_fmu.symbolic.calculus import Substitution, changes, names_in
from driveline_fmu.symbolic.expression import as_set, symbol
from driveline_fmu.symbolic.ops import Scalar, any_of, both, either, fabs, negate, where

# An event comes this much late, for a part's own indicator and for a contact's. No indicator is then zero just after
# one, which would hide its next crossing from the host.
HYSTERESIS = 1e-9, 1e-8
ROUNDING = 1e-12  # interpolating between equal values does not always give that value
USUAL_NOMINAL = 0.1


class ModelExchange:
    def __init__(self, topology: Topology) -> None:
        self.model = model = FlatModel(topology)
        self.now = symbol("clock.now")
        model.definitions |= {SAMPLED: False, "step": 0.0, "time": self.now - symbol("clock.start")}
        self.kernels = Kernels(model, [name for name in model.named("input") if model.variables[name].discrete])
        self.rates = model.resolve({f"der({name})": rate for name, rate in model.rates.items()})
        self.twist_rates = TwistRates(model)
        self.states = [*model.rates, *self.twist_rates.values]
        self.rates |= self.twist_rates.rates
        self.reinits: Values = model.resolve(model.said("reinits"))
        outputs = model.outputs()
        self.discrete_outputs = {name: value for name, value in outputs.items() if model.variables[name].discrete}
        self.outputs = {name: value for name, value in outputs.items() if name not in self.discrete_outputs}
        self.watched = [
            model.resolve(indicator) + late
            for indicators, late in zip((model.indicators, model.stick_slip.indicators), HYSTERESIS, strict=True)
            for indicator, _ in indicators
        ]

        read = names_in(*self.rates.values(), *self.reinits.values(), *outputs.values())
        self.inputs = [name for name in model.named("input") if name in read]
        self.cases: Values = model.resolve(model.cases)
        self.modes = self.cases | {slot: value for slot, value in self.kernels.held.items() if slot in read}
        self.peaks = self._peaks()

    def program(self) -> ExchangeProgram:
        model, kernels, states = self.model, self.kernels, self.states
        abrupt = any_of([kernels.any_change(self.modes), model.resolve(model.stick_slip.abrupt), kernels.switch_due])
        indicators = [*self.watched, where(abrupt, -1, 1)]
        at_start = self._last_inputs() | self._nominals() | self.twist_rates.values
        traced = kernels.starting(self.cases | {"recent.time": 1e300}, at_start, [])
        traced["update"] = self._update()
        traced |= {
            "rates": self.rates,
            "indicators": {f"indicator.{number}": value for number, value in enumerate(indicators)},
            "observe": self.outputs | self.rates,
            "completed": self._completed(abrupt),
        }
        # Some hosts report a step as complete and then go back in time.
        valid = self.now >= symbol("recent.time")
        recent = Substitution({name: where(valid, symbol(f"recent.{name}"), symbol(name)) for name in self.peaks})
        traced |= {name: recent(traced[name]) for name in ("update", "observe", "completed")}
        unknowns = {name: symbol(name) for name in states} | traced["observe"]
        seeds = {name: symbol(f"seed.{name}") for name in (*states, *self.inputs)}
        traced["tangent"] = {f"change.{name}": value for name, value in changes(unknowns, seeds).items()}

        slots = (*EXCHANGE_SLOTS, *(seed.name for seed in seeds.values()))
        program = kernels.program(traced, self._no_shafts(), self.modes, slots, states)
        dependencies = self._dependencies(unknowns | self.discrete_outputs, [*states, *model.named("input")])
        return ExchangeProgram(replace(program, observed=frozenset(traced["observe"])), len(indicators), dependencies)

    def _peaks(self) -> list[str]:
        """Memories that nothing but an output reads, such as a greatest value so far. They need no event."""
        needed = names_in(*self.rates.values(), *self.watched, *self.discrete_outputs.values())
        needed |= names_in(*self.kernels.switches.values())
        for name, value in self.reinits.items():
            needed |= names_in(value) - {name}
        return [name for name in self.model.named("internal") if name in self.reinits and name not in needed]

    def _recent(self) -> Values:
        return {f"recent.{name}": self.reinits[name] for name in self.peaks} | {"recent.time": self.now}

    def _last_inputs(self) -> Values:
        return {f"last.{name}": symbol(name) for name in self.inputs}

    def _errors(self) -> list[Notice]:
        return [notice for notice in self.kernels.running_notices if notice.is_error]

    def _nominals(self) -> Values:
        """Hosts make absolute tolerances of these. They are small, as a rig's speeds and energies may be."""
        model, own = self.model, self.model.resolve(self.model.said("nominals"))
        return {f"nominal.{n}": own.get(n, model.variables[n].nominal or USUAL_NOMINAL) for n in self.states}

    def _update(self) -> Values:
        kernels, running = self.kernels, symbol("solver.running")
        contacts, busy = self.model.resolve(self.model.stick_slip.round())
        reinits = {name: where(running, value, symbol(name)) for name, value in self.reinits.items()}
        values: Values = reinits | kernels.switched() | self.modes | self.discrete_outputs
        unsettled = either(busy, kernels.any_change(values))
        # The contacts act on what the new inputs and cases give, and so wait for those.
        values |= {name: where(kernels.any_change(self.modes), symbol(name), x) for name, x in contacts.items()}
        values |= self.twist_rates.jumps(values)
        jumps = {name: value for name, value in values.items() if name in self.states}
        values |= {
            "solver.unsettled": unsettled,
            "event.jumped": either(symbol("event.jumped"), kernels.any_change(jumps)),
        }
        errors = [notice._replace(when=where(unsettled, False, notice.when)) for notice in self._errors()]
        return values | self._recent() | self._last_inputs() | kernels.notices.first_of(errors)

    def _completed(self, abrupt: Scalar) -> Values:
        """Ask for an event when a mode is out of date, or when the solver has used inputs that were.

        fmpy lets its solver run far ahead on old inputs, and takes that back only at an event.
        """
        kernels = self.kernels
        moves = (fabs(now - symbol(last)) > ROUNDING * fabs(now) for last, now in self._last_inputs().items())
        overtaken = both(symbol("inputs.lagging"), any_of(moves))
        text = "the states are no longer finite. Check the sizes of the inputs and parameters, and the host's solver."
        diverged = Notice(negate(fabs(sum(map(symbol, self.model.rates))) < 1e300), True, text)
        reasons = [overtaken, abrupt, kernels.any_change(self.discrete_outputs), *(z < 0 for z in self.watched)]
        # The side of a load is left to its indicator: without hysteresis, a load of 0 would flip at every step.
        reasons += self.model.resolve([self.model.stick_slip.wrong_mode, kernels.row_due(symbol("time"))])
        values = {"event.wanted": any_of(reasons)} | self._last_inputs() | self._recent()
        return values | kernels.notices.first_of([*kernels.running_notices, diverged])

    def _no_shafts(self) -> list[Notice]:
        notices = []
        for flange in self.model.topology.line_ends:
            for quantity in ("stiffness", "damping", "initial_torque"):
                name, load = (self.model.freedoms[flange].named(flange, n) for n in (f"shaft.{quantity}", "torque"))
                text = (
                    f"{name} = {{}}: it must be 0 in Model Exchange, where a flange is a plain torque port."
                    f" Model the shaft in the host and give its torque to {load}, or use co-simulation."
                )
                notices.append(Notice(as_set(name) != 0, True, text, (as_set(name),)))
        return notices

    def _dependencies(self, values: Values, knowns: list[str]) -> dict[str, list[str]]:
        place, found = {name: number for number, name in enumerate(knowns)}, {}
        for name, value in values.items():
            read = {other.removeprefix("held.") for other in names_in(value)}
            found[name] = sorted(read & place.keys(), key=place.__getitem__)
        return found
