"""A topology's parts, joins and wires as one set of equations. Nothing here knows how time is stepped."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from driveline_fmu.compiler.in_step import Known, speeds_in_step
from driveline_fmu.compiler.inner_shafts import InnerShafts
from driveline_fmu.compiler.kinematics import Kinematics
from driveline_fmu.compiler.mechanics import Mechanics
from driveline_fmu.compiler.notices import not_built_in, out_of_bounds
from driveline_fmu.compiler.stick_slip import StickSlip
from driveline_fmu.compiler.topology import GROUND, Topology, prefix_of
from driveline_fmu.compiler.trace import Chosen, trace
from driveline_fmu.compiler.variables import LONGEST_STEP, freedoms_of, variables_of
from driveline_fmu.compiler.variation import longest_step
from driveline_fmu.errors import InputError
from driveline_fmu.modelling.line_end import variables_with_ends
from driveline_fmu.modelling.mechanical import AT_REST, SPEED_TOLERANCE
from driveline_fmu.modelling.statements import Notice, Values
from driveline_fmu.modelling.table import CELLS, Cells
from driveline_fmu.symbolic.calculus import CircularDefinition, Substitution, ordered
from driveline_fmu.symbolic.expression import as_set, is_number, symbol
from driveline_fmu.symbolic.ops import Scalar, any_of, where

INPUT_SLACK = 1e-7  # by which an input may pass its bound: a host's numerical Jacobian nudges one that rests there


class FlatModel:
    """Its members are in terms of any symbols. `resolve` leaves only states, parameters and inputs."""

    def __init__(self, topology: Topology, line_loads: Values | None = None, delays: Values | None = None) -> None:
        """`line_loads` and `delays` are the torque and the inertia that shafts to other FMUs put on their flanges."""
        self.topology, self.variables = topology, variables_of(topology)
        left_out = set(topology.left_out)
        self.traces = {part: trace(kind, prefix_of(part), left_out) for part, kind in topology.parts.items()}
        self.cases = {name: condition for t in self.traces.values() for name, condition in t.cases.items()}
        self.freedoms = freedoms_of(topology)
        self.flanges = [flange for flange in self.freedoms if f"{flange}.speed" in self.variables]
        self.shafts = InnerShafts(topology.shaft_ends, self.freedoms)
        self.kinematics = kinematics = Kinematics(self.traces, topology.joins)
        loads = {f: symbol(self.freedoms[f].named(f, "torque")) + (line_loads or {}).get(f, 0.0) for f in self.flanges}
        self.mechanics = mechanics = Mechanics(self.traces, kinematics, loads, delays or {})

        self.rates = {name: symbol(f"{name}:rate") for name in kinematics.coordinates} | self.said("rates")
        self.rates |= {self.freedoms[f].named(f, "angle"): symbol(f"{f}.speed") for f in self.flanges}
        self.stick_slip = StickSlip(mechanics, self._accounts(), symbol("solver.trying"))
        own = self.said("tolerances")
        self.tolerances = dict.fromkeys(kinematics.coordinates, (SPEED_TOLERANCE, 1e-5))
        self.tolerances |= {name: own[name] for name in self.rates if name in own}
        self.indicators = [found for t in self.traces.values() for found in t.said.indicators.values()]
        self.roundings = [t.said.roundings.get(n, 0.0) for t in self.traces.values() for n in t.said.indicators]
        self.longest_step = longest_step(self.traces.values(), kinematics.wanted)
        self.sampling = any_of(t.said.sampling.get("", False) for t in self.traces.values())
        for name in self.rates:  # a Model Exchange host must see every state
            if self.variables[name].causality == "internal":
                self.variables[name] = replace(self.variables[name], causality="local")

        self.definitions = self.said("outputs") | kinematics.definitions() | mechanics.definitions
        self.definitions |= self.stick_slip.definitions() | self.shafts.definitions() | self._wired()
        # Where no line ends there is no step to take a mean over, so a part that reads what it sends gets its speed.
        uncut = [f for f in self.flanges if f"{f}.send.speed" in self.variables and f not in topology.line_ends]
        self.definitions |= {f"{flange}.send.speed": symbol(f"{flange}.speed") for flange in uncut}
        reflected = self.said("reflected") | {
            f"{flange}:reflected": symbol(f"{flange}.speed") for flange in self.flanges
        }
        self.definitions |= {name: mechanics.inertia_along(speed) for name, speed in reflected.items()}
        self.definitions |= {name: value for name, (_, value) in self.shafts.parameters().items()}
        self._excess_notices = [found for part in self.traces for found in self._report_excess(part)]
        self._resolver = Substitution(self.definitions, recursive=True)

    def said(self, kind: str) -> dict[Any, Any]:
        """One kind of statement, of all parts."""
        return {key: value for t in self.traces.values() for key, value in getattr(t.said, kind).items()}

    def named(self, causality: str) -> list[str]:
        return [name for name, variable in self.variables.items() if variable.causality == causality]

    def tables(self) -> dict[str, Cells]:
        """The default of each slot that holds a table's cells."""
        return {name + CELLS: variable.cells for name, variable in self.variables.items() if variable.cells}

    def resolve(self, what: Any) -> Any:
        """`definitions` must be complete by the first call."""
        try:
            return self._resolver(what)
        except CircularDefinition as circle:
            names = [name for name in circle.args[0] if name in self.variables] or circle.args[0]
            raise InputError(
                f"These variables depend on each other in a loop: {', '.join(names)}."
                " Pass one signal through a part that has it as a state, such as a filter."
            ) from None

    def outputs(self) -> Values:
        """All that hosts see and that is neither set nor a state."""
        shown = [name for name, v in self.variables.items() if v.causality in ("output", "local")]
        return {name: self.resolve(symbol(name)) for name in shown if name in self.definitions}

    def states(self) -> list[str]:
        """Everything that the parts carry from one instant to the next."""
        return list(self.rates | self.said("reinits") | self.said("switches") | self.said("samples"))

    def said_in_step(self) -> list[tuple[Scalar, Scalar]]:
        """Each speed that a part says is zero in steady running, with its firmness. A shaft to the ground says none."""
        grounded = {join[0] for join in self.topology.joins if join[1] == GROUND and self.is_shaft(join)}
        said = [traced.said for traced in self.traces.values() if grounded.isdisjoint(traced.flanges)]
        return [found for each in said for found in each.in_step.values()]

    def in_step(
        self,
        known: Sequence[Known],
        changed: Mapping[str, Scalar] | None = None,
        *,
        resting: bool = True,
        more: Sequence[tuple[Scalar, Scalar]] = (),
        brakes: Sequence[tuple[Scalar, Scalar]] = (),
    ) -> Substitution:
        """Puts in the speeds of the system running as one train, with the variables in `changed` set otherwise.

        Without `resting`, it takes less work, and the speeds that nothing fixes may be any.
        """
        statements = [*self.said_in_step(), *more]
        statements = [found for found in statements if resting or not is_number(found[1] <= AT_REST, 1)]
        speeds = Substitution(changed or {})(speeds_in_step(self.kinematics, statements, known, brakes))
        return Substitution(speeds | Substitution(speeds)(self.kinematics.definitions()))

    def inertia_at(self, running: Substitution) -> Scalar:
        """Of all bodies, as reflected to whatever has a speed of 1 in `running`."""
        bodies = [body for t in self.traces.values() for body in t.said.bodies.values()]
        return sum(inertia * running(speed) ** 2 for inertia, speed in bodies)

    def notices(self) -> tuple[list[Notice], list[Notice]]:
        """Those that concern parameters alone, declared bounds first, and those to check all along."""
        joined = {flange for join in self.topology.joins if not self.is_shaft(join) for flange in join}
        fixed, others = list[Notice](), list[Notice]()
        if not self.topology.is_one_part:
            fixed.append(out_of_bounds(LONGEST_STEP, as_set(LONGEST_STEP.name)))
        for part, traced in self.traces.items():
            bounds, said = self._bounds(part), traced.said
            alone = {} if joined & set(traced.flanges) else said.notices_alone
            for found, listed in (
                (bounds["parameter"], fixed),
                ([*bounds["local"], *(alone | said.notices).values()], others),
            ):
                listed += [notice._replace(text=f"{part}: " * bool(part) + notice.text) for notice in found]
        others += [*self.kinematics.notices, *self.shafts.notices(), *self._excess_notices]
        parameters, running = {*self.named("parameter"), *self.tables()}, list[Notice]()
        others, varying = self.resolve(others), set[int]()
        for node in ordered(part for notice in others for part in (notice.when, *notice.values)):
            is_variable = node.name and node.name not in parameters and not node.name.startswith(("built.", "follows."))
            if is_variable or any(not is_number(x) and x.index in varying for x in node.operands):
                varying.add(node.index)
        for notice in others:
            varies = any(not is_number(x) and x.index in varying for x in (notice.when, *notice.values))
            (running if varies else fixed).append(notice)
        return fixed, running + self.resolve(self.mechanics.notices())

    def is_shaft(self, join: tuple[str, str]) -> bool:
        return any(flange != GROUND and f"{flange}.speed" not in self.variables for flange in join)

    def _bounds(self, part: str) -> dict[str, list[Notice]]:
        """Of the part's parameters, and of its inputs that wires drive."""
        prefix, declared = prefix_of(part), variables_with_ends(self.topology.parts[part])
        kind = Chosen(as_set(f"{prefix}kind"), declared["kind"].items) if "kind" in declared else None
        found: dict[str, list[Notice]] = {"parameter": [], "local": []}
        for short, variable in declared.items():
            causality = self.variables[prefix + short].causality if prefix + short in self.variables else None
            if causality == "parameter":
                found[causality].append(out_of_bounds(variable, as_set(prefix + short), kind))
                if prefix + short in self.topology.left_out:
                    found[causality].append(not_built_in(variable, as_set(prefix + short)))
            elif causality == "local" and variable.causality == "input":
                found[causality].append(out_of_bounds(variable, symbol(prefix + short), kind, INPUT_SLACK))
        return found

    def _accounts(self) -> dict[str, str]:
        accounts: dict[str, str] = {}
        for traced in self.traces.values():
            said = traced.said
            for names, account in ((said.contacts, "energy.dissipated"), (said.motions, "energy.supplied")):
                accounts |= dict.fromkeys(names, said.prefix + account) if said.prefix + account in said.rates else {}
        return accounts

    def _wired(self) -> Values:
        values = {}
        for wire in self.topology.wires:
            value = source = symbol(wire.source)
            for old, new in wire.mapping:
                value = where(source == old, new, value)
            values[wire.target] = wire.factor * value + wire.offset
        return values

    def _report_excess(self, part: str) -> list[Notice]:
        """Define the part's `excess_inertia`, as reflected to its first flange."""
        prefix, flanges, excess = prefix_of(part), self.traces[part].flanges, self.mechanics.excess
        self.definitions[f"{prefix}excess_inertia"] = 0.0
        if not excess.keys() & set(flanges):
            return []
        running = self.in_step([Known(symbol(f"{flanges[0]}.speed"), 1.0)])
        ratios = {flange: running(symbol(f"{flange}.speed")) for flange in flanges if flange in excess}
        total = sum(excess[flange] * where(ratio == 0, 1.0, ratio) ** 2 for flange, ratio in ratios.items())
        self.definitions[f"{prefix}excess_inertia"], own = total, self.inertia_at(running)
        unit = self.freedoms[flanges[0]].unit("kg.m2")
        text = f"{part}: " * bool(part) + (
            f"at this step the shafts' delay adds {{}} {unit} to an inertia of {{}} {unit}, which"
            " lowers natural frequencies. Take a smaller step: the excess falls with its square."
        )
        return [Notice(total > symbol(f"{prefix}tolerated_inertia") + own / 2, False, text, (total, own))]
