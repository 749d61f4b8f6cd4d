"""How a model starts: the speeds that follow from those given, and for a car, steady running by Newton's method.

Whatever is worked out ends up in the parts' own `initial` parameters, and the states start from those. So separate
FMUs that are given these values start just as the whole does in one piece.
"""

from dataclasses import dataclass, field, replace

from driveline_fmu.compiler.flat_model import FlatModel
from driveline_fmu.compiler.in_step import Known, left_open
from driveline_fmu.compiler.inner_shafts import is_changed
from driveline_fmu.compiler.topology import GROUND
from driveline_fmu.compiler.transcript import declared_by_user
from driveline_fmu.errors import InputError
from driveline_fmu.modelling.declaration import parameter
from driveline_fmu.modelling.mechanical import LOOSELY
from driveline_fmu.modelling.statements import Notice, Values
from driveline_fmu.symbolic.calculus import CircularDefinition, Substitution, changes, gradients, names_in
from driveline_fmu.symbolic.expression import as_set, is_number, symbol
from driveline_fmu.symbolic.ops import TINY, Scalar, any_of, both, clip, either, fabs, maximum, minimum, negate, where
from driveline_fmu.symbolic.sparse import Factors

# Newton's matrix gets 1/time on its diagonal, which keeps it regular while teeth are still apart.
FIRST_TIME, LAST_TIME = 0.01, 5.0  # s; it doubles in each round
MOST_ROUNDS = 100
# A contact that sticks and slips by turns makes long strides go round in a circle. From this round on they are short.
CAUTIOUS_ROUND, CAUTIOUS_TIME = 20, 0.03  # and s
STRIDE = 0.05  # of the sum of the speeds' sizes, by which one round may change them
AT_REST = 1e-6  # of the held speed
NEARLY_STEADY = 0.02  # change in a round, as of teeth that drift within their lash


@dataclass
class StartRules:
    """What a kind of system adds. Its values may use any of the model's symbols."""

    parameters: Values = field(default_factory=dict)  # formulas, for as long as the user gives no value
    definitions: Values = field(default_factory=dict)  # of internal variables that no part assigns
    known: list[Known] = field(default_factory=list)
    in_step: list[tuple[Scalar, Scalar]] = field(default_factory=list)  # beside the parts' own: speed and firmness
    held_speed: Scalar = None  # the speed that stays as it is while steady running is sought
    steady: Scalar = False  # whether it is sought
    kept: Values = field(default_factory=dict)  # for other speeds, whether they stay too
    levelled: Values = field(default_factory=dict)  # for some of those, whether they find a level and keep it instead
    unmoved: Values = field(default_factory=dict)  # for other states, whether they stay as they start
    resumed: Values = field(default_factory=dict)  # in place of what an `initial` statement says
    facts: Values = field(default_factory=dict)  # further values to be read off, in terms of parameters


def is_given(name: str) -> Scalar:
    """A value that was worked out at the build is worked out anew, unless the host has changed it."""
    return either(negate(symbol(f"follows.{name}")), is_changed(name))


class Start:
    """Making one completes the model's definitions."""

    def __init__(self, model: FlatModel) -> None:
        self.model, self.starts = model, model.said("starts")
        self.initials: dict[str, tuple[Scalar, Scalar]] = model.said("initials")
        self._give_every_speed_a_start()
        self.rules: StartRules = model.topology.rules(model) if model.topology.rules else StartRules()
        if model.topology.is_one_part:
            self.initials = {}
        from_flanges = model.shafts.parameters()
        self.given, self.set_to = {}, {}
        for name in (*self.initials, *self.rules.parameters):
            changed, self.set_to[name] = from_flanges.get(name, (False, as_set(name)))
            self.given[name] = either(changed, is_given(name))
        model.definitions |= {name: symbol(f"start.{name}") for name in self.initials} | self.rules.definitions
        for name, formula in self.rules.parameters.items():
            model.definitions[name] = where(self.given[name], self.set_to[name], formula)
        speeds = model.kinematics.wanted.keys()
        self.speeds = {
            name: Known(value, self.set_to[name], both(when, self.given[name]))
            for name, (value, when) in self.initials.items()
            if names_in(value) & speeds
        }
        for name, (value, when) in model.said("presumed").items():
            if known := self.speeds.get(name):
                presumed = both(when, negate(both(self.given[name], known.value != 0)))
                self.speeds[name] = Known(
                    known.speed, where(presumed, value, known.value), either(presumed, known.when)
                )
        self._heed_users_starts()

    def _heed_users_starts(self) -> None:
        """A user's part may start a speed at a formula, or at a parameter whose default counts unless a speed that
        is given fixes it.
        """
        model, defaults = self.model, {}
        for traced in (traced for traced in model.traces.values() if traced.is_users):
            said = traced.said
            for speed in (speed for speed in said.starts if speed in model.kinematics.wanted):
                value = said.starts[speed]
                if not is_number(value, 0) and names_in(value).isdisjoint(self.initials):
                    self.speeds[speed] = Known(symbol(speed), value, value != 0)
            for short, variable in declared_by_user(traced.component).items():
                if variable.default and said.prefix + short in self.speeds:
                    defaults[said.prefix + short] = variable.default
        if not defaults:
            return
        fixed = [(speed, firmness >= LOOSELY) for speed, firmness in model.said_in_step()]
        fixed += [(known.speed, known.when) for known in (*self.speeds.values(), *self.rules.known)]
        asked = [self.speeds[name].speed for name in defaults]
        for name, is_open in zip(defaults, left_open(model.kinematics, fixed, asked), strict=True):
            speed, value, when = self.speeds[name]
            self.speeds[name] = Known(speed, where(when, value, defaults[name]), either(when, is_open))

    def _give_every_speed_a_start(self) -> None:
        model = self.model
        for speed in model.kinematics.own_coordinates:
            if speed not in self.starts and speed in model.variables:
                name, unit = f"{speed}_at_start", model.variables[speed].unit
                model.variables[name] = replace(parameter(unit, 0, f"{speed} at the start"), name=name)
                self.starts[speed] = symbol(name)
            name = getattr(self.starts.get(speed), "name", "")
            if name in model.variables and model.variables[name].causality == "parameter":
                self.initials.setdefault(name, (symbol(speed), True))

    def guess(self, starts: Values) -> Values:
        """The `initial` parameters, from the speeds that are known."""
        model = self.model
        known = [*self.speeds.values(), *self.rules.known]
        running = model.in_step(known, more=self.rules.in_step, brakes=self._brakes()) if self.speeds else None
        values = {}
        for name, (value, _) in self.initials.items():
            found = running(value) if running and name in self.speeds else model.variables[name].default
            values[f"start.{name}"] = where(self.given[name], self.set_to[name], self._rounded(name, found))
        # A gear or a pedal that these read is as it starts. Only the speeds that are given are known yet.
        so_far = {f"start.{name}": where(self.given[name], self.set_to[name], 0.0) for name in self.initials}
        found = Substitution(model.resolve(so_far))(Substitution(starts)(model.resolve(values)))
        return dict(found) | {"start.rounds": 0.0, "start.is_steady": 0.0, "start.is_far": 0.0}

    def _brakes(self) -> list[tuple[Scalar, Scalar]]:
        """The slip of each clutch to the ground and the torque that it holds, unless that takes a start to know."""
        model, grounded = self.model, {GROUND}
        for one, other in reversed(model.topology.joins):  # each row of joins ends at the ground
            grounded |= {one} if other in grounded and not model.is_shaft((one, other)) else set()
        running = {*(wire.target for wire in model.topology.wires), *model.rates, *model.kinematics.wanted}
        return [
            (contact.slip, contact.holding_limit)
            for traced in model.traces.values()
            if traced.component.role == "clutch" and not traced.is_users and not grounded.isdisjoint(traced.flanges)
            for contact in traced.said.contacts.values()
            if running.isdisjoint(names_in(contact.holding_limit))
        ]

    def _rounded(self, name: str, value: Scalar) -> Scalar:
        """Rounding must not take a speed of 0 below its bound."""
        return where(fabs(value) < 1e-9, 0.0, value) if self.model.variables[name].at_least == 0 else value

    def states(self, more: Values) -> Values:
        """Every state's start, and those of `more`, in terms of parameters, inputs and the contacts' present modes.

        So one that hangs on whether a gear is engaged is right once the modes have settled and it is set again.
        """
        model = self.model
        starts = model.resolve({name: self.starts.get(name, 0.0) for name in model.states()} | more)
        try:
            values: Values = Substitution(starts, recursive=True)(starts)
        except CircularDefinition as circle:
            raise InputError(f"The starts of {', '.join(circle.args[0])} depend on each other in a loop.") from None
        return values | model.stick_slip.starts()

    def before_it(self, values: Values) -> Values:
        """Resolves `values` for use before there are states. Factors that vary are as they will start."""
        model = self.model
        starts = model.resolve({name: self.starts.get(name, 0.0) for name in model.kinematics.variation.rates})
        found: Values = Substitution(starts)(model.resolve(values)) if starts else model.resolve(values)
        return found

    def wants_steady(self) -> Values:
        return {"start.relaxing": self.model.resolve(self.rules.steady)}

    def relax(self, starts: Values) -> Values:
        """One round toward steady running, in which all speeds grow at one rate and nothing else changes."""
        model, rules, speeds = self.model, self.rules, self.model.kinematics.coordinates
        worked_out = {f"start.{name}" for name in self.initials}
        names = [name for name in model.tolerances if name in speeds or names_in(starts[name]) & worked_out]
        rates = model.resolve({name: model.said("steady_rates").get(name, model.rates[name]) for name in names})
        rates |= {name: where(stays, 0.0, rates[name]) for name, stays in model.resolve(rules.unmoved).items()}
        held_speed, kept = model.resolve(rules.held_speed), model.resolve(rules.kept)
        own = {name: symbol(name) for name in speeds}
        for speed, stays in kept.items():  # as if a torque held it, also against growing with the others
            pushed = model.resolve(model.mechanics.solve(model.kinematics.row(symbol(speed)), {}, {}))
            now = model.resolve(symbol(speed))
            mobility, strayed = changes({"": now}, pushed)[""], now - Substitution(starts)(now)  # by an impact
            is_level = either(stays, model.resolve(rules.levelled.get(speed, False)))
            for vector, wanted, applies in ((rates, -strayed / FIRST_TIME, stays), (own, 0.0, is_level)):
                excess = changes({"": now}, vector)[""] - wanted
                torque = where(both(applies, mobility > 0), excess / maximum(mobility, TINY), 0.0)
                vector.update({name: vector[name] - torque * pushed[name] for name in speeds})
        rolling = fabs(held_speed) > AT_REST

        time = where(symbol("start.rounds") == 0, FIRST_TIME, minimum(2 * symbol("start.time"), LAST_TIME))
        restless = both(symbol("start.rounds") >= CAUTIOUS_ROUND, symbol("start.moved") > NEARLY_STEADY)
        time = where(restless, CAUTIOUS_TIME, time)
        matrix = {}
        for name, slopes in zip(names, gradients(rates.values(), set(names)), strict=True):
            matrix[name] = {other: -slope for other, slope in slopes.items()}
            matrix[name][name] = matrix[name].get(name, 0.0) + 1 / time
        # The rate at which all speeds grow is one more unknown, and is such that the held speed stays.
        solve = Factors(matrix).solve
        left, grown = solve(rates), solve(own)
        drifts = [changes({"": held_speed}, each)[""] for each in (left, grown)]
        growth = where(rolling, drifts[0] / where(rolling, drifts[1], 1.0), 0.0)
        stride = {name: left[name] - growth * grown[name] for name in names}
        # Teeth that are apart seem to fly on for ever, which would stall an engine or spin a wheel on the way.
        allowed, asked = STRIDE * sum(fabs(symbol(n)) for n in speeds), sum(fabs(stride[n]) for n in speeds)
        share = where(both(rolling, asked > allowed), allowed / maximum(asked, TINY), 1.0)
        new = {name: symbol(name) + share * stride[name] for name in names}
        # At rest, only the twist that the step has brought remains of it.
        new |= {name: where(rolling, new[name], symbol(name)) for name in speeds}
        bounds = model.resolve(model.said("steady_bounds"))
        beyond = any_of(fabs(new[name]) > bound for name, bound in bounds.items())
        new |= {name: clip(new[name], -bound, bound) for name, bound in bounds.items()}

        moved = sum(fabs(new[name] - symbol(name)) / (1e-3 + fabs(new[name])) for name in names)
        rounds = symbol("start.rounds") + 1
        enough = where(rounds < MOST_ROUNDS, both(moved < 1e-6, time >= 0.5), moved < NEARLY_STEADY)
        done = both(negate(beyond), either(moved == 0, enough))
        going = both(negate(done), both(rounds < MOST_ROUNDS, moved < 1e300))
        progress = {"time": time, "rounds": rounds, "moved": moved, "is_steady": done, "relaxing": going}
        progress["is_far"] = both(going, moved > NEARLY_STEADY, rounds < CAUTIOUS_ROUND)
        return new | {f"start.{name}": value for name, value in progress.items()}

    def resume(self) -> Values:
        """The `initial` parameters that start the parts where `relax` has left them."""
        values = {}
        for name, (value, _) in self.initials.items():
            found = where(symbol("start.is_steady"), self.rules.resumed.get(name, value), symbol(name))
            values[f"start.{name}"] = where(self.given[name], symbol(name), self._rounded(name, found))
        resolved: Values = self.model.resolve(values)
        return resolved

    def results(self) -> Values:
        """What was worked out, for those who hand it on."""
        values = {f"start.{name}": symbol(name) for name in self.rules.parameters}
        resolved: Values = self.model.resolve(values)
        return resolved

    def notices(self) -> list[Notice]:
        notices = []
        for name, (speed, value, when) in self.speeds.items() if self.model.topology.joins else ():
            text = f"{name} = {{}} contradicts another initial speed through gears and rigid joins. Give only one."
            misses = fabs(speed - value) > 1e-6 + 1e-5 * (fabs(speed) + fabs(value))
            notices.append(Notice(both(when, misses), True, text, (value,)))
        if self.rules.held_speed is not None:
            text = (
                "there is no steady running to start from, most likely as the tyres cannot carry the load."
                " The driveline starts unloaded, with a jolt."
            )
            # At rest, it only means that nothing holds the car, which is then let go at the first instant.
            sought = both(symbol("start.rounds") > 0, fabs(self.rules.held_speed) > AT_REST)
            notices.append(Notice(both(sought, negate(symbol("start.is_steady"))), False, text))
        resolved: list[Notice] = self.model.resolve(notices)
        return resolved
