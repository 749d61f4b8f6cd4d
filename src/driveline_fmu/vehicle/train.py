"""How a vehicle's driveline turns in each gear, from its own kinematics. What has no single answer is refused."""

from collections.abc import Mapping, Sequence
from typing import Any

from driveline_fmu.compiler.flat_model import FlatModel
from driveline_fmu.compiler.in_step import Known, left_open, speeds_in_step
from driveline_fmu.errors import InputError
from driveline_fmu.modelling.mechanical import AT_REST, IF_POSITIVE, LOOSELY
from driveline_fmu.modelling.statements import Values
from driveline_fmu.symbolic.calculus import Substitution, names_in
from driveline_fmu.symbolic.expression import is_number, symbol
from driveline_fmu.symbolic.ops import Scalar, any_of, both, either, fabs, negate, pick, where
from driveline_fmu.vehicle.couplings import Coupling, InStep, couplings, springs
from driveline_fmu.vehicle.roles import Roles
from driveline_fmu.vehicle.settling import Settling

RUNNING_ENGINE = 300.0  # rad/s, at which a clutch that closes with the engine's speed counts as closed
MISFIT, STILL = 0.2, 1e-3  # of the speeds on its two sides, and rad/m: what a spring may be out, as tyres differ


class Train:
    """`running[gear]` puts in the speeds at 1 m/s, with the pedals and controllers as they are in that gear."""

    def __init__(self, model: FlatModel, roles: Roles, gears: Sequence[int]) -> None:
        self.model, self.roles, self.gears = model, roles, gears
        self.couplings, self.springs = list(couplings(model)), springs(model)
        self.road_speed = symbol(roles.name("chassis.speed"))
        self._settled = {gear: Settling(model, self._held(gear)) for gear in gears}
        self.limits = {gear: self._settled[gear]([each.limit for each in self.couplings]) for gear in gears}
        # A coupling that is open in this gear counts only if nothing else fixes the speeds on its two sides.
        self._ties = [each for each in model.said_in_step() if not is_number(each[1] <= IF_POSITIVE, 1)]
        self._ties += [each for statements in self.springs.values() for each in statements]
        for number, each in enumerate(self.couplings):
            closed = False if self._is_fluid(each) else symbol(f"closed:{number}")
            self._ties.append((each.slip, where(closed, 1.0, LOOSELY if each.is_worked else 0.0)))
        speeds = speeds_in_step(model.kinematics, self._ties, [Known(self.road_speed, 1.0)])
        self._in_gear = {gear: self._fixing(gear, speeds) for gear in gears}
        self.running = {gear: self._running(gear, speeds) for gear in gears}

    def as_speeds(self, output: str) -> Scalar:
        """An output such as `engine.speed`, as a sum of the speeds of bodies and flanges."""
        return Substitution(self.model.said("outputs"), recursive=True)(symbol(output))

    def inertia_in(self, gear: int) -> Scalar:
        """Of all that moves, as a mass at the road."""
        bodies = [body for traced in self.model.traces.values() for body in traced.said.bodies.values()]
        inertias = self._settled[gear]([inertia for inertia, _ in bodies])
        return sum(each * self.running[gear](speed) ** 2 for each, (_, speed) in zip(inertias, bodies, strict=True))

    def ratio_changes_unseen(self) -> bool:
        """Whether the gearing can change with no word of it to the driver, as by a variator or a user's controller."""
        has_gears = [name for name, part in self.model.topology.parts.items() if part.role == "gearbox"]
        is_stepless = any(name.endswith(".ratio_request") for name in self.model.variables)
        brakes = sum(each.is_worked and each.part not in self.roles.peers["engine"] for each in self.couplings)
        return is_stepless or ("gearbox" not in self.roles and (bool(has_gears) or brakes > 1))

    def with_engine(self, part: str, speed: float, road_speed: float) -> Substitution:
        """The speeds in first gear of a driveline that leaves this engine free, as a power split does."""
        known = [Known(self.road_speed, road_speed), Known(self.as_speeds(f"{part}.speed"), speed)]
        return self._running(1, speeds_in_step(self.model.kinematics, self._ties, known))

    def in_gear(self, gear: Scalar, values: Mapping[int, Scalar]) -> Scalar:
        """One of `values`, which has first gear's for neutral."""
        return pick(gear, [values[number or 1] for number in range(-1, max(self.gears) + 1)], first=-1)

    def at_start(self, gear: Scalar, coupled: Scalar) -> list[InStep]:
        """What holds as the car starts in `gear`. What slips to move it off holds only if the car is `coupled`."""
        found = [each for statements in self.springs.values() for each in statements]
        for number, each in enumerate(self.couplings):
            if self._launches(each):
                closed = both(gear != 0, self.in_gear(gear, {g: self.limits[g][number] > 0 for g in self.gears}))
                is_drawn_along = self._is_fluid(each) or each.part in self.roles.peers["clutch"]
                found.append((each.slip, where(both(coupled, closed), 1.0, LOOSELY if is_drawn_along else 0.0)))
            else:
                holds = self.in_gear(gear, {g: fabs(self.running[g](each.slip)) < STILL for g in self.gears})
                needed = both(each.is_worked, both(coupled, both(holds, gear != 0)))
                found.append((each.slip, where(each.limit > 0, 1.0, where(needed, LOOSELY, 0.0))))
        return found

    def is_free(self, speed: Scalar, in_step: Sequence[InStep]) -> Scalar:
        """Whether the wheels leave `speed` open, with those of `in_step` that hold firmly."""
        fixed = [(each, firmness > LOOSELY) for each, firmness in (*self.model.said_in_step(), *in_step)]
        return left_open(self.model.kinematics, [*fixed, (self.road_speed, True)], [speed])[0]

    def faults(self) -> Values:
        """Facts for `refuse_faults`."""
        model, source = self.model, self.roles.get("power_source")
        # A differential's sides keep in step only while both are loaded, so unless it is locked it fixes no speed.
        traces = [traced for traced in model.traces.values() if traced.component.role == "differential"]
        balanced = {id(tie) for traced in traces for tie in traced.said.in_step.values()}
        fixed = [(tie[0], tie[1] > (LOOSELY if id(tie) in balanced else AT_REST)) for tie in self._ties]
        fixed.append((self.road_speed, True))
        speeds = {flange: symbol(f"{flange}.speed") for flange in model.flanges}
        speeds |= {"": self.as_speeds(f"{source}.speed")} if source else {}
        free = dict(zip(speeds, left_open(model.kinematics, fixed, list(speeds.values())), strict=True))
        firm = [(speed, firmness > LOOSELY) for speed, firmness in self._ties] + [(self.road_speed, True)]
        counted = left_open(model.kinematics, firm, [speed for speed, _ in self._ties])
        facts: Values = {f"sprung:0:{part}": 1.0 for part in self.springs if self._is_to_ground(part)}
        for part, traced in model.traces.items():
            ends = [free[flange] for flange in traced.flanges if flange in free and not flange.endswith(".housing")]
            facts[f"breaks:0:{part}"] = self._in_gear[1](both(any_of(ends), any_of(map(negate, ends))))
        for gear in (gear for gear in self.gears if gear > 0):
            fixing, running = self._in_gear[gear], self.running[gear]
            facts[f"free:{gear}:"] = fixing(free.get("", False))
            facts[f"locked:{gear}:"] = any_of(
                both(fixing(either(firmness > LOOSELY, both(firmness > 0, is_open))), self._misfits(speed, gear))
                for (speed, firmness), is_open in zip(self._ties, counted, strict=True)
            )
            for each, limit in zip(self.couplings, self.limits[gear], strict=True):
                slips = fabs(running(self._in_gear[gear](each.slip))) > STILL
                facts[f"closed:{gear}:{each.part}"] = either(limit > 0, both(each.is_worked, negate(slips)))
        return facts

    def _misfits(self, speed: Scalar, gear: int) -> Scalar:
        factors = self._in_gear[gear](self.model.kinematics.factors(speed))
        terms = [factor * self.running[gear](symbol(name)) for name, factor in factors.items()]
        return fabs(sum(terms)) > STILL + MISFIT * sum(map(fabs, terms))

    def _held(self, gear: int) -> Values:
        name = self.roles.name
        held: Values = {name(f"driver.{control}"): 0.0 for control in ("clutch", "brake", "in_drive")}
        held |= {name("driver.throttle"): 0.5, name("driver.gear"): gear, name("driver.initial_gear"): gear}
        held |= {f"{part}.speed": RUNNING_ENGINE for part in self.roles.peers["engine"]}
        if "gearbox" in self.roles:
            held |= {name("gearbox.gear"): gear, name("gearbox.initial_gear"): gear}
        if "shift_controller" in self.roles:
            held[name("gearbox.input_speed")] = RUNNING_ENGINE
        return held

    def _fixing(self, gear: int, speeds: Values) -> Substitution:
        """Puts in what the gears' factors and the couplings' states are in `gear`."""
        model, kinematics = self.model, self.model.kinematics
        names = names_in(*speeds.values(), *kinematics.definitions().values(), *(speed for speed, _ in self._ties))
        varying = [name for name in names if name in model.variables and name not in kinematics.wanted]
        varying = sorted(name for name in varying if model.variables[name].causality != "parameter")
        closed = {f"closed:{number}": limit > 0 for number, limit in enumerate(self.limits[gear])}
        return Substitution(self._settled[gear]({name: symbol(name) for name in varying}) | closed)

    def _running(self, gear: int, speeds: Values) -> Substitution:
        fixing: Any = self._in_gear[gear]
        speeds = fixing(speeds)
        return Substitution(
            dict(fixing.values) | speeds | Substitution(speeds)(fixing(self.model.kinematics.definitions()))
        )

    def _is_fluid(self, coupling: Coupling) -> bool:
        return coupling.part in self.roles.peers["converter"]

    def _launches(self, coupling: Coupling) -> bool:
        """A converter, or a clutch that the pedal or a speed works."""
        worked_by = dict.fromkeys([self.roles.name("driver.clutch"), *self.model.kinematics.wanted])
        limit = Settling(self.model, self._held(1), worked_by)(coupling.limit)
        return self._is_fluid(coupling) or not names_in(limit).isdisjoint(worked_by)

    def _is_to_ground(self, part: str) -> bool:
        flanges = self.model.traces[part].flanges
        return any(f"{flange}.speed" not in self.model.variables for flange in flanges)


def refuse_faults(roles: Roles, facts: Mapping[str, float]) -> None:
    def parts(kind: str, gear: int) -> str:
        start = f"{kind}:{gear}:"
        return ", ".join(name.removeprefix(start) for name, fact in facts.items() if name.startswith(start) and fact)

    source = roles.get("power_source", "")
    for gear in range(1, int(facts["gears"]) + 1):
        lead = f"In gear {gear}, the" if "gearbox" in roles else "The"
        if facts[f"locked:{gear}:"]:
            closed, sprung = parts("closed", gear), parts("sprung", 0)
            raise InputError(
                f"{lead} driveline cannot turn as one with the wheels: its ratios disagree, or something holds it."
                + f" Closed: {closed}." * bool(closed)
                + f" Sprung to the ground, and so at rest: {sprung}." * bool(sprung)
                + " Check these, and the signs and sizes of the ratios."
            )
        if facts[f"free:{gear}:"]:
            breaks = parts("breaks", 0) if gear == 1 else ""
            raise InputError(
                f"{lead} speed of {source} does not follow from the car's, so the car has no gearing. "
                + (f"The drive ends at {breaks}. " if breaks else f"Closed: {parts('closed', gear) or 'nothing'}. ")
                + "Join or hold each flange that the drive needs, and wire or set each clutch that carries it."
            )
        if source and facts[f"gearing[{gear}]"] <= (STILL if source in roles.peers["engine"] else -float("inf")):
            raise InputError(
                f"{lead} car runs forward while {source} stands or turns backward. Check the signs of the ratios"
                " between it and the wheels."
            )
        if source and abs(facts[f"gearing[{gear}]"]) <= STILL:
            raise InputError(f"{lead} car runs while {source} stands, so that cannot drive it. Check its joins.")
