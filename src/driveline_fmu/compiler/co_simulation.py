"""Puts a model's equations, the shaft coupling and the stepper together into a co-simulation program."""

from bisect import bisect_left
from dataclasses import replace
from functools import cached_property

from driveline_fmu.compiler.coupling import Clock, ShaftEnd, uneven_steps
from driveline_fmu.compiler.flat_model import FlatModel
from driveline_fmu.compiler.imposed_motion import SAMPLED
from driveline_fmu.compiler.kernels import Kernels
from driveline_fmu.compiler.narrow_features import plain_limits, users_corners
from driveline_fmu.compiler.part_stepper import PartStepper
from driveline_fmu.compiler.program import TOLERANCES, USUAL_TOLERANCE, Program
from driveline_fmu.compiler.stepping import Problem
from driveline_fmu.compiler.system_stepper import SystemStepper
from driveline_fmu.compiler.topology import Topology
from driveline_fmu.compiler.twist_rates import TwistRates
from driveline_fmu.compiler.variables import freedoms_of
from driveline_fmu.compiler.variation import rates_of
from driveline_fmu.modelling.line_end import is_sent
from driveline_fmu.modelling.statements import Notice, Values
from driveline_fmu.symbolic.calculus import Substitution, names_in
from driveline_fmu.symbolic.expression import is_number, symbol
from driveline_fmu.symbolic.graph import Kernel
from driveline_fmu.symbolic.ops import Scalar, any_of, both, clip, either, fabs, minimum, negate, where

SPEED_COARSENESS = 200.0  # a vibration shows in the springs, so a system's speeds need less care than a lone part's
CORNER_COARSENESS = 10.0  # likewise on the overshoot of what its parts watch, as the error there is checked anyway
VARYING_COARSENESS = 0.02
LOAD_SHARE = 3e-7  # the most that a system allows as a relative tolerance
SHORTCUT_SIZES = 35, 110  # operations and operands, within which an output is worked out without the costlier ones
HARMLESS_DELAY = 0.01  # s, for which a pedal may come late without a word
_KEPT = (
    " was set to 0, but stays at {} for this first step of {} s, since some masters start every input at 0."
    " If 0 is meant, set it before initialisation ends."
)
_DIVERGED = "the solution is no longer finite. Check the sizes of the inputs and parameters."


def _only(due: Scalar, notice: Notice) -> Notice:
    values = tuple(where(due, value, 0.0) for value in notice.values)
    return notice._replace(when=where(due, notice.when, False), values=values)


class CoSimulation:
    def __init__(self, topology: Topology) -> None:
        freedoms = freedoms_of(topology)
        self.clock, self.ends = Clock(), [ShaftEnd(flange, freedoms[flange]) for flange in topology.line_ends]
        loads, delays = {e.flange: e.torque() for e in self.ends}, {e.flange: e.added_inertia() for e in self.ends}
        self.model = model = FlatModel(topology, loads, delays)
        # With no shaft to another FMU, steps may outgrow the host's for as long as the inputs stay as they are.
        self.runs_ahead = not topology.line_ends and not topology.is_one_part
        model.definitions |= model.cases | {SAMPLED: True}
        model.definitions |= {name: value for end in self.ends for name, value in end.outputs().items()}
        # Outputs must not follow an input that is set between steps. Word from a shaft's far end has its own copy.
        received = tuple(f"{end.flange}.receive." for end in self.ends)
        self.kernels = Kernels(model, [name for name in model.named("input") if not name.startswith(received)])
        self.reinits: Values = model.resolve(model.said("reinits"))

    @cached_property
    def stepper(self) -> PartStepper | SystemStepper:
        if not self.model.topology.is_one_part:
            problem = self._problem(self._system_tolerances(), self._system_coarseness())
            return SystemStepper(problem, self.model.mechanics.coordinates)
        (part,) = self.model.topology.parts.values()
        jumps = {f"{end.flange}.far.torque": -end["jump"] for end in self.ends}
        return PartStepper(self._problem(self.model.tolerances, part.coarseness), jumps, stiff=part.stiff)

    def _problem(self, tolerances: dict[str, tuple[Scalar, Scalar]], coarseness: float) -> Problem:
        model, kernels, rates = self.model, self.kernels, dict(self.model.rates)
        for end in self.ends:  # within a step, so that its mean speed keeps all its digits
            rates[f"{end.flange}.travel"] = rates[end.angle] if end.angle in self._read_angles else rates.pop(end.angle)
        asked, stick_slip = symbol("solver.tolerance"), model.stick_slip
        until = symbol("solver.until")
        ahead = where(until > symbol("time"), 1e30, (symbol("time") - symbol("solver.disturbed_at")) / 4)
        # Within a step an energy is a cubic, which would miss one that grows from 0 as a higher power.
        early = 1e-3 + 2 * symbol("time") if self.runs_ahead else 1e30
        longest = 1e30 if model.topology.is_one_part else minimum(symbol("max_step"), early)
        lateness = 1.0 if model.topology.is_one_part else CORNER_COARSENESS
        watched = [(indicator, lateness * overshoot) for indicator, overshoot in model.indicators]
        return Problem(
            rates={n: x for n, x in model.resolve(rates).items() if n in model.tolerances or not is_number(x, 0)},
            tolerances=model.resolve(tolerances),
            never_falling=set(model.said("never_falling")),
            indicators=model.resolve(watched + stick_slip.indicators),
            roundings=model.resolve(model.roundings),
            hidden_corners=model.resolve(users_corners(model.traces.values())) + plain_limits(self._breachable),
            breaches=[kernels.notices.first_of([notice])["notice"] for notice in self._breachable],
            abrupt=either(model.resolve(stick_slip.abrupt), kernels.switch_due),
            out_of_date=either(
                model.resolve(either(stick_slip.out_of_date, stick_slip.impact_due)), kernels.switch_due
            ),
            looseness=coarseness * where(asked > 0, clip(asked, *TOLERANCES) / USUAL_TOLERANCE, 1.0),
            longest=longest if model.longest_step is None else minimum(longest, model.resolve(model.longest_step)),
            corners=[until] * self.runs_ahead + [kernels.next_row] * (kernels.next_row is not None),
            is_ramped=any_of(slope != 0 for slope in kernels.slopes.values()),
            ahead=where(model.resolve(model.sampling), 0.0, ahead) if self.runs_ahead else 0.0,
        )

    @cached_property
    def _breachable(self) -> list[Notice]:
        """Those that a step must end at, as it may reach far beyond the host's time."""
        moving = {"time", *self.model.rates} if self.runs_ahead else set()
        return [notice for notice in self.kernels.running_notices if not moving.isdisjoint(names_in(notice.when))]

    @cached_property
    def _read_angles(self) -> set[str]:
        """Of line ends, those that the equations need within a step."""
        angles = {end.angle for end in self.ends}
        return angles and angles & names_in(*self.model.resolve(self.model.rates).values())

    def _system_coarseness(self) -> float:
        """A user's factor may have corners that nothing announces, and each leaves an error in the energy."""
        users = (name for traced in self.model.traces.values() if traced.is_users for name in rates_of(traced))
        return 1.0 if self.model.kinematics.variation.rates.keys().isdisjoint(users) else VARYING_COARSENESS

    def _system_tolerances(self) -> dict[str, tuple[Scalar, Scalar]]:
        """No error may grow with a speed that all parts share, and hardly with the load on a spring."""
        model, tolerances = self.model, {}
        coarseness = {
            name: traced.component.coarseness for traced in model.traces.values() for name in traced.said.tolerances
        }
        for name, (absolute, relative) in model.tolerances.items():
            factor = coarseness.get(name, 1.0)
            if name in model.kinematics.coordinates:
                tolerances[name] = SPEED_COARSENESS * absolute, 0.0
            else:
                tolerances[name] = factor * absolute, factor * minimum(relative, LOAD_SHARE)
        return tolerances

    def _starting(self, stepper: Values) -> dict[str, Values]:
        solver = {"time": 0.0, "clock.reached": self.clock.start, "solver.proposed": 1e30, "solver.disturbed_at": -1e30}
        solver |= {name: value for end in self.ends for name, value in end.at_start().items()}
        return self.kernels.starting(solver | stepper, {}, []) | {"update": self._update()}

    def start_program(self) -> Program:
        """Its `observe` gives every output at the start. It alone has `facts`."""
        model, sampling = self.model, self.model.resolve(self.model.sampling)
        facts = dict(self.kernels.start.rules.facts)
        inertias = model.mechanics.inertias_at(model.topology.shaft_ends, set(model.named("parameter")))
        facts |= {f"inertia[{flange}]": inertia for flange, inertia in inertias.items()}
        is_known = self.runs_ahead and model.rates and names_in(sampling) <= set(self.kernels.fixed)
        facts["needs_even_steps"] = sampling if is_known else True
        traced = self._starting({}) | {"observe": self.model.outputs()}
        return self.kernels.program(traced, [], self._discrete_inputs(), (), [], self.kernels.start.before_it(facts))

    def program(self) -> Program:
        kernels, ends = self.kernels, self.ends
        continuous, of_exchange = self._exchange_states()
        traced = self._starting(self.stepper.starts) | {"begin": self._begin()} | self.stepper.kernels
        traced |= {"advance": self._advance(), "finish": self._finish(), "observe": self._observe(of_exchange)}
        traced |= {"coast": self._coast()} if self.runs_ahead else {}

        modal = [*self._discrete_inputs(), *(f"{end.flange}.far.inertia" for end in ends)]
        notices = [notice for end in ends for notice in end.parameter_notices()]
        program = kernels.program(traced, notices, modal, self.stepper.slots, continuous)
        shortcuts = self._shortcuts(program) if self.runs_ahead else {}
        program.kernels.update(shortcuts)
        shown = {
            name.removeprefix("shown."): index for name, index in program.slots.items() if name.startswith("shown.")
        }
        by_output = {name.removeprefix("shown."): shortcut for shortcut, kernel in shortcuts.items() for name in kernel}
        stale = {name.removeprefix("shown.") for name in traced["observe"].keys() - traced["finish"].keys()}
        routines = self.stepper.routines
        return replace(program, routines=routines, shown_slots=shown, shortcuts=by_output, observed=frozenset(stale))

    def _exchange_states(self) -> tuple[list[str], Values]:
        """One description serves both interfaces, so the states of Model Exchange and their rates have values here."""
        model = self.model
        if not all(part.model_exchange for part in model.topology.parts.values()):
            return [], {}
        more, rates = TwistRates(model), {f"der({name})": model.resolve(rate) for name, rate in model.rates.items()}
        return [*model.rates, *more.values], rates | more.values | more.rates

    def _discrete_inputs(self) -> list[str]:
        return [name for name in self.kernels.held if self.model.variables[name.removeprefix("held.")].discrete]

    def _update(self) -> Values:
        values, busy = self.model.resolve(self.model.stick_slip.round())
        switched = self.kernels.switched()
        unsettled = either(busy, self.kernels.any_change(switched))
        return dict(values) | switched | {"solver.unsettled": unsettled, "solver.fresh": 0.0}

    def _inputs(self) -> tuple[Values, list[Notice]]:
        """As they are to be held over this step, and warnings where that is not as the host has set them."""
        values, notices, step = dict(self.kernels.held), [], self.clock.step
        in_package = any_of(end.present for end in self.ends) if self.model.flanges else self.model.topology.is_one_part
        for name in values:
            if self.model.variables[short := name.removeprefix("held.")].keeps_initial:
                blank = both(both(in_package, negate(self.clock.started)), values[name] == 0)
                values[name] = where(blank, symbol(name), values[name])
                is_late = both(blank, both(step > HARMLESS_DELAY, symbol(name) != 0))
                notices.append(Notice(is_late, False, short + _KEPT, (symbol(name), step)))
        return values, notices

    def _begin(self) -> Values:
        model, clock, kernels = self.model, self.clock, self.kernels
        inputs, overruled = self._inputs()
        values = {name: value for end in self.ends for name, value in end.begin().items()} | inputs
        values["time"] = clock.now - clock.start
        now = Substitution(dict(values))
        modal = {
            name: values[name] for name in (*self._discrete_inputs(), *(f"{e.flange}.far.inertia" for e in self.ends))
        }
        unsettled = any_of([symbol("solver.unsettled"), kernels.any_change(modal), kernels.row_due(values["time"])])
        # What hangs on the gear and the far inertias alone is worked out anew only when those may have changed.
        slow, due = {*modal, *kernels.fixed}, either(unsettled, symbol("solver.noticed"))
        running = [
            _only(due, now(notice)) if names_in(notice.when) <= slow else now(notice)
            for notice in kernels.running_notices
        ]
        of_ends = [notice for end in self.ends for notice in end.notices()]
        others = running + uneven_steps(self.ends, clock) + overruled
        first = kernels.notices.first_of(clock.notices() + of_ends + others)
        tests = [*(end.may_be_amiss() for end in self.ends), *(notice.when for notice in clock.notices() + others)]
        values |= {name: where(any_of(tests), value, 0.0) for name, value in first.items()} if self.ends else first
        values["solver.noticed"] = values["notice"]  # which may have hidden another
        if self.runs_ahead:
            changed = kernels.any_change({name: values[name] for name in kernels.held})
            values["solver.disturbed_at"] = where(changed, values["time"], symbol("solver.disturbed_at"))
            values["solver.disturbed"] = 0.0
        values |= now(model.resolve(model.said("samples"))) | now(self.reinits)
        remaining = clock.step if model.rates or kernels.switches else 0.0
        return values | {"solver.remaining": remaining, "solver.unsettled": unsettled, "solver.fresh": 1.0}

    def _coast(self) -> Values:
        """In place of `begin`, while nothing from outside has changed."""
        clock = self.clock
        reasons = [negate(clock.started), symbol("solver.unsettled"), clock.notices()[0].when]
        disturbed = any_of([*reasons, self.model.resolve(self.model.sampling), symbol("solver.disturbed")])
        remaining = where(disturbed, symbol("solver.remaining"), clock.now + clock.step - clock.start - symbol("time"))
        return {"solver.disturbed": disturbed, "solver.remaining": remaining}

    def _share(self) -> Scalar:
        """Of the pending step, up to the host's time."""
        pending = symbol("solver.pending")
        return where(pending > 0, clip(symbol("solver.remaining") / pending, 0.0, 1.0), 0.0)

    def _advance(self) -> Values:
        """To the end of the pending step, or to the host's time if new inputs void the rest."""
        share = where(symbol("solver.disturbed"), self._share(), 1.0) if self.runs_ahead else 1.0
        values = self.stepper.within(share)
        then = Substitution(dict(values))
        values |= then(self.reinits) | self.stepper.advanced(share)
        reasons = [values["solver.unsettled"], symbol("solver.unsettled"), self.kernels.row_due(values["time"])]
        values["solver.unsettled"] = any_of(reasons)
        if self.runs_ahead:
            probed = set(map(id, self._breachable))
            notices = [
                _only(symbol("solver.breached"), then(notice)) if id(notice) in probed else then(notice)
                for notice in self.kernels.running_notices
            ]
            values |= self.kernels.notices.first_of([*notices, self._diverged(values)])
        return values

    def _diverged(self, values: Values) -> Notice:
        total = Substitution(values)(sum(map(symbol, self.model.states())))
        return Notice(negate(fabs(total) < 1e300), True, _DIVERGED)

    def _finish(self) -> Values:
        model, clock = self.model, self.clock
        values = {"clock.reached": clock.now + clock.step, "clock.last_step": clock.step}
        if self.runs_ahead:
            return values
        values |= {name: value for name, value in model.outputs().items() if model.variables[name].wired}
        values |= {
            name: value for end in self.ends for name, value in end.finish().items() if name not in self._read_angles
        }
        values |= self.kernels.notices.first_of([self._diverged(values)])
        return values | {"clock.is_second": where(clock.started, 0, 1)}

    def _observe(self, of_exchange: Values) -> Values:
        model = self.model
        values = model.outputs() | of_exchange
        if not self.runs_ahead:
            return values
        values |= {f"shown.{name}": symbol(name) for name in model.rates}
        found: Values = Substitution(self.stepper.within(self._share()))(values)
        return found

    def _shortcuts(self, program: Program) -> dict[str, Kernel]:
        """For each part, kernels for those of its outputs that are little more than states."""
        shortcuts: dict[str, Kernel] = {}
        numbers = {part: number for number, part in enumerate(self.model.topology.parts)}
        for slot, node in program.kernels["observe"].items():
            name = slot.removeprefix("shown.")
            part = next((name[:end] for end, c in enumerate(name) if c == "." and name[:end] in numbers), "")
            wanted = bool(part) and program.variables[name].causality == "output" and not is_sent(name)
            # A host that reads a few outputs at every step seldom wants energies.
            if wanted and program.variables[name].unit != "J":
                size = bisect_left(SHORTCUT_SIZES, len(program.graph.reached([node], SHORTCUT_SIZES[-1])))
                if size < len(SHORTCUT_SIZES):
                    shortcuts.setdefault(f"shortcut{numbers[part]}size{size}", {})[slot] = node
        return shortcuts
