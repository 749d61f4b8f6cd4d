"""The one state machine behind every friction contact.

At an event, each rigid group takes the first of three stages that has anything to do, and this repeats until none has:
modes follow the motion; a slip that is to be held ends in a plastic impact; the first mode that the torques contradict
changes.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from driveline_fmu.compiler.mechanics import FREE, HOLDING, LOCKED, Constraint, Mechanics, share_of
from driveline_fmu.modelling.mechanical import SPEED_TOLERANCE
from driveline_fmu.modelling.statements import UNCHECKED, Contact, Values
from driveline_fmu.symbolic.expression import is_number, symbol
from driveline_fmu.symbolic.ops import TINY, Scalar, any_of, both, either, fabs, negate, sign, where
from driveline_fmu.symbolic.sparse import dot

NOISE = 1e-9  # rad/s of slip, and the share of a torque, that rounding may account for
STOPPED = 1e-5  # rad/s: how far past zero a sliding contact may get before it is caught


def _side(x: Scalar) -> Scalar:
    return where(x < 0, -1.0, 1.0)


@dataclass
class _Rules:
    """One contact's modes, as each stage would have them."""

    contact: Contact
    constraint: Constraint
    ratios: Scalar  # stands for the factors in the slip, which a change of gear alters
    rate: Scalar  # of the slip
    noise: Scalar  # the torque that rounding may leave in an unloaded contact, beside the loaded ones of its group

    def __post_init__(self) -> None:
        contact, constraint, name, rate = self.contact, self.constraint, self.constraint.name, self.rate
        self.mode, self.side = mode, side = symbol(f"{name}:mode"), symbol(f"{name}:side")
        slip, torque, self.slides = contact.slip, constraint.torque, fabs(mode) == 1
        self.regeared = False if is_number(self.ratios) else self.ratios != symbol(f"{name}:ratios")
        self.grows = any_of(share > 0 for share in contact.shares)
        rubs = either(contact.holding_limit > 0, self.grows)

        dragged = both(constraint.redundant, fabs(slip) > STOPPED)  # by a prescribed motion
        held = where(contact.latches, LOCKED, where(dragged, sign(slip), HOLDING))
        going_on = where(self.slides, where(mode * slip < -NOISE, HOLDING, mode), held)
        anew = where(fabs(slip) < STOPPED, HOLDING, sign(slip))
        rubbing = where(either(mode == FREE, self.regeared), anew, going_on)
        self.by_motion = where(contact.rigid, LOCKED, where(rubs, rubbing, FREE))
        self.abrupt = either(both(contact.rigid, mode != LOCKED), both(mode == FREE, rubs))

        self.capacity = contact.holding_limit + share_of(contact, torque, contact.load) * fabs(contact.load)
        self.reserve = self.capacity * (1 + NOISE) + NOISE**2 - fabs(torque)
        self.turning = where(mode * slip <= NOISE, mode * rate + constraint.mobility * self.noise, 1e30)
        self.loading = where(self.grows, side * contact.load + NOISE**2, 1.0)
        breaks = where(mode == HOLDING, self.reserve < 0, False)
        flips = where(self.slides, self.loading < -self.noise, False)
        returns = where(self.slides, self.turning < 0, False)
        self.wrong_mode = either(breaks, returns)
        self.contradicted = either(self.wrong_mode, flips)
        self.by_torque = where(breaks, sign(torque), where(flips, mode, HOLDING))

        at_rest = both(mode * slip <= NOISE, mode * rate <= constraint.mobility * self.noise)
        self.holds = both(negate(self.regeared), constraint.held)
        self.looks_held = where(self.slides, at_rest, self.holds)  # as one of several that share a load
        least = 0.0 if constraint.coordinate else NOISE
        self.must_stop = where(constraint.held, both(fabs(slip) > least, negate(constraint.redundant)), False)
        if constraint.has_dead_centres:  # where a slip turns round, and an impact would stop the crank behind it
            self.must_stop = both(self.must_stop, negate(both(breaks, torque * slip > 0)))

    def indicators(self, step: Scalar, mobility: Scalar) -> list[tuple[Scalar, Scalar]]:
        """A wrong torque may last for as long as the speed that it makes stays within the tolerance."""
        mode, slip, constraint = self.mode, self.contact.slip, self.constraint
        torque = SPEED_TOLERANCE / (step * mobility + TINY)
        holding = where(constraint.redundant, STOPPED - fabs(slip), self.reserve)
        margin = where(self.slides, mode * slip, where(mode == HOLDING, holding, 1.0))
        by_slip = either(self.slides, constraint.redundant)
        found = [(margin, where(by_slip, STOPPED, where(mode == HOLDING, torque + 1e-5 * self.capacity, UNCHECKED)))]
        if not is_number(self.loading):
            share = share_of(self.contact, mode, -self.side) + share_of(self.contact, mode, self.side) + TINY
            found.append((where(self.slides, self.loading, 1.0), torque / share))
        return found


class StickSlip:
    def __init__(self, mechanics: Mechanics, accounts: Mapping[str, str], step: Scalar) -> None:
        """`accounts` names the state that takes the energy of each contact's or motion's impacts."""
        self.mechanics, self.accounts, kinematics = mechanics, accounts, mechanics.kinematics
        self.rules: dict[str, _Rules] = {}
        self.groups: dict[str, list[Constraint]] = {}
        for constraint in mechanics.constraints.values():
            self.groups.setdefault(constraint.group, []).append(constraint)
        noise = {group: NOISE * sum(fabs(c.torque) for c in members) for group, members in self.groups.items()}
        for name, contact in mechanics.contacts.items():
            constraint = mechanics.constraints[name]
            factors = enumerate(kinematics.factors(contact.slip).values(), 1)
            ratios = sum(n * factor for n, factor in factors if not kinematics.variation.varies(factor))
            rate = kinematics.rate_of(constraint.row)
            self.rules[name] = _Rules(contact, constraint, ratios, rate, noise[constraint.group])
        rules = self.rules.values()
        self.jumps = {name: symbol(f"{name}:jump") for name in mechanics.accelerations}
        self.indicators = [
            found for rule in rules for found in rule.indicators(step, mechanics.mobility_along(rule.constraint.row))
        ]
        self.abrupt = any_of(rule.abrupt for rule in rules)  # a change that no indicator leads up to
        self.out_of_date = any_of(either(self._moves(rule), rule.contradicted) for rule in rules)
        self.wrong_mode = any_of(either(self._moves(rule), rule.wrong_mode) for rule in rules)
        self.impact_due = any_of([*(rule.must_stop for rule in rules), *(jump != 0 for jump in self.jumps.values())])

    @staticmethod
    def _moves(rule: _Rules) -> Scalar:
        return either(rule.by_motion != rule.mode, rule.regeared)

    def starts(self) -> Values:
        starts = {f"{name}:{member}": 0.0 for name in self.jumps for member in ("jump", "impulse")}
        for name, rule in self.rules.items():
            starts |= {f"{name}:mode": FREE, f"{name}:side": 1.0}
            starts |= {} if is_number(rule.ratios) else {f"{name}:ratios": 0.0}
        return starts

    def definitions(self) -> Values:
        found = {}
        for name, rule in self.rules.items():
            found[f"{name}:slip"] = where(rule.holds, 0.0, rule.contact.slip)
            found[f"{name}:holds"] = rule.holds if not is_number(rule.constraint.locked) else rule.looks_held
        return found

    def round(self) -> tuple[Values, Scalar]:
        """What one round changes, and whether it changes anything."""
        mechanics = self.mechanics
        asked = {name: -rule.contact.slip for name, rule in self.rules.items()} | self.jumps
        impact = mechanics.solve({}, {}, asked)
        values: Values = {}
        busy = []
        for group, constraints in self.groups.items():
            rules = {c.name: self.rules[c.name] for c in constraints if c.name in self.rules}
            jumps = {c.name: self.jumps[c.name] for c in constraints if c.name in self.jumps}
            moves = any_of(map(self._moves, rules.values()))
            due = any_of([*(rule.must_stop for rule in rules.values()), *(jump != 0 for jump in jumps.values())])
            strikes = where(moves, False, due)
            taken = either(moves, due)
            for name, rule in rules.items():
                # The torques on the way to a steady start are no real ones, and break nothing loose.
                spared = both(symbol("start.is_far"), rule.mode == HOLDING)
                first = where(either(taken, spared), False, rule.contradicted)
                taken = either(taken, first)
                # An impact can reverse a slip, which has then not stopped.
                slip = rule.contact.slip + dot(rule.constraint.row, impact)
                struck = where(both(rule.slides, fabs(slip) > STOPPED), sign(slip), rule.mode)
                later = where(strikes, struck, where(first, rule.by_torque, rule.mode))
                values[f"{name}:mode"] = where(moves, rule.by_motion, later)
                if not is_number(rule.contact.load):
                    values[f"{name}:side"] = where(first, _side(rule.contact.load), rule.side)
                if not is_number(rule.ratios):
                    values[f"{name}:ratios"] = rule.ratios
            for name in mechanics.groups.get(group, ()):
                values[name] = where(strikes, symbol(name) + impact[name], symbol(name))
            for constraint in constraints:
                self._book(values, constraint, impact, strikes)
            busy.append(taken)
        return values, any_of(busy)

    def _book(self, values: Values, constraint: Constraint, impact: Values, strikes: Scalar) -> None:
        name, row = constraint.name, constraint.row
        impulse = impact[f"{name}:torque"]
        work = impulse * (dot(row, {c: symbol(c) for c in row}) + dot(row, impact) / 2)
        if name in self.jumps:
            values[f"{name}:jump"] = where(strikes, 0.0, self.jumps[name])
            values[f"{name}:impulse"] = symbol(f"{name}:impulse") + where(strikes, impulse, 0.0)
        elif only := constraint.coordinate:
            values[only] = where(both(strikes, self.rules[name].must_stop), 0.0, values[only])
        if account := self.accounts.get(name):
            gain = -work if name in self.jumps else where(work > 0, work, 0.0)
            values[account] = values.get(account, symbol(account)) + where(strikes, gain, 0.0)
