"""Chooses what a plain host sees of an exported system: its ports, a few results, and its values."""

import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace

from driveline_fmu.compiler.library import start_program_of
from driveline_fmu.compiler.program import Program
from driveline_fmu.compiler.view import FlangePort, View
from driveline_fmu.components.rotating.speed_source import SpeedSource
from driveline_fmu.errors import InputError, suggest
from driveline_fmu.fmi.export.hiding import derived_from
from driveline_fmu.modelling.declaration import Causality, Variable
from driveline_fmu.modelling.freedom import TRANSLATION
from driveline_fmu.runtime.timing import in_one_piece
from driveline_fmu.studies.excerpt import driven_flanges, free_flanges, in_full, lone_part
from driveline_fmu.system.model import Model
from driveline_fmu.vehicle.drive import roles_of

EVERYTHING = "all"
# The results that stay outputs when there are several parts. A part alone keeps all of its own.
_TELLING = {
    *("speed", "torque", "slip", "locked", "engaged_gear", "mesh_torque", "electrical_power"),
    *("distance", "acceleration", "yaw_rate", "throttle", "brake", "clutch", "force", "ratio", "temperature"),
}
_OF_THE_COUPLING = ("excess_inertia", "tolerated_inertia")
_LINES = (".shaft.", ".send.", ".receive.")


@dataclass(frozen=True)
class Wishes:
    expose: Collection[str] = ()
    hide: Collection[str] = ()


class HostPorts:
    """`feedthrough` has the inputs on which each output depends at once, in Model Exchange."""

    def __init__(
        self, setup: Model, program: Program, values: Mapping[str, float], feedthrough: Mapping[str, Collection[str]]
    ) -> None:
        self.setup, self.layout, self.program, self.values = setup, setup.layout, program, values
        self.feedthrough, self.lone = feedthrough, lone_part(setup.layout)
        self.driven = driven_flanges(self.layout)
        self.free = free_flanges(self.layout)
        self.public = self._public_names()

    def _short(self, name: str) -> str:
        return name.removeprefix(f"{self.lone}.") if self.lone else name

    def _public_names(self) -> dict[str, str]:
        """Of every variable that means something to a host, by its name in the program."""
        sources, names = self.layout.of_type(SpeedSource), dict[str, str]()
        replaced = {
            self.layout.named(flange, short) for flange in self.driven for short in ("torque", "speed", "angle")
        }
        for flange, source in self.driven.items():
            own = {"speed": "speed", "torque": "torque", "a.angle": "angle", "tracking_time": "tracking_time"}
            named = self.layout.freedom(flange).named
            names |= {named(source, short): self._short(named(flange, shown)) for short, shown in own.items()}
        for name in self.program.variables:
            part, short = self.layout.split(name)
            technical = short in _OF_THE_COUPLING or any(line in f".{short}" for line in _LINES)
            is_stub = part and part not in self.layout.declared
            if not (technical or is_stub or part in sources or name in replaced or name.startswith("der(")):
                names[name] = self._short(name)
        return names

    def view(self, name: str, wishes: Wishes) -> View:
        variables = self.program.variables
        roles: dict[str, Causality] = {}
        for flange in self.free:
            named = self.layout.freedom(flange).named
            roles |= {named(flange, "torque"): "input", named(flange, "angle"): "output", f"{flange}.speed": "output"}
        for flange, source in self.driven.items():
            named = self.layout.freedom(flange).named
            roles |= {f"{source}.speed": "input", named(source, "torque"): "output", named(source, "a.angle"): "output"}
        mechanical = set(roles)
        roles |= {inner: self._usual_role(inner) for inner in self.public if inner not in roles}

        exposed = [self._find(wish, "--expose") for wish in wishes.expose]
        hidden = {inner for wish in wishes.hide for inner in self._to_hide(wish, roles)}.difference(exposed)
        hidden |= self._stand_ins(hidden).difference(exposed)
        hidden |= self._copies_of(hidden).difference(exposed)
        hidden |= derived_from(hidden, start_program_of(self.setup.topology), self.values).difference(exposed)
        for inner in exposed:
            if variables[inner].causality != "parameter":
                roles[inner] = "input" if variables[inner].causality == "input" else "output"
        for inner in hidden & mechanical:
            if self.public[inner].endswith(".speed") or roles[inner] == "output":
                raise InputError(f"--hide {self.public[inner]}: a host needs it to join the flange.")
        unjoined = {f for f in self.free if self.layout.named(f, "torque") in hidden}

        shown = {self.public[i]: self._recast(i, role) for i, role in roles.items() if i not in hidden}
        inner_names = {self.public[inner]: inner for inner in roles if inner not in hidden}
        public = {inner: shown_as for shown_as, inner in inner_names.items()}
        for number, state in enumerate(self.program.continuous_states, 1):  # a Model Exchange host must see them all
            known = public.get(state, f"state[{number}]")
            if state not in public:
                shown[known] = replace(variables[state], causality="local", description="A state", only=())
            shown[f"der({known})"] = replace(variables[f"der({state})"], description=f"Rate of {known}")
            inner_names |= {known: state, f"der({known})": f"der({state})"}

        whole_numbers = [i for i, role in roles.items() if role == "input" and variables[i].type == "Integer"]
        opening = [*whole_numbers, *(f"{source}.speed" for source in self.driven.values())]
        times = in_one_piece(self.setup, {})
        return View(
            name=name,
            summary=self._summary(discreet=bool(hidden)),
            variables={shown_as: replace(variable, name=shown_as) for shown_as, variable in shown.items()},
            inner=inner_names,
            flanges=tuple(self._flanges(unjoined, hidden)),
            opening=tuple(public[inner] for inner in opening if inner in public),
            step=times.step,
            stop_time=times.stop,
            hidden=tuple(sorted(hidden)),
        )

    def _stand_ins(self, hidden: Collection[str]) -> set[str]:
        """What gives a hidden value in other terms, as a shaft's dimensions give its stiffness."""
        return {
            f"{part}.{other}"
            for part, kind in self.layout.declared.items()
            for name, others in kind.also_given_by.items()
            if f"{part}.{name}" in hidden
            for other in others
        }

    def _copies_of(self, hidden: Collection[str]) -> set[str]:
        """What was given a hidden value before the start, as an idling engine's speed is, or was worked out then."""
        given = self.setup.given
        secrets = {id(given[name]) for name in hidden if name in given}
        worked_out = [name for name, each in given.items() if each.note == "derived" and ".initial_" not in name]
        return {name for name, each in given.items() if id(each) in secrets}.union(worked_out if hidden else ())

    def _usual_role(self, inner: str) -> Causality:
        variable, (part, short) = self.program.variables[inner], self.layout.split(inner)
        if variable.causality == "input":
            return "input" if self._is_signal(inner) else "parameter"
        if variable.causality != "output":
            return variable.causality
        # Simulink takes an input as feeding through to every output if it does to one, and then sees algebraic loops.
        closes_a_loop = any(self.layout.named(f, "torque") in self.feedthrough.get(inner, ()) for f in self.free)
        telling = short in _TELLING or (bool(self.lone) and "." not in short.removesuffix(".dissipated"))
        is_minor = self.setup.duty.name and part not in (*roles_of(self.setup).values(), *self.layout.between)
        return "output" if telling and not (closes_a_loop or is_minor) else "local"

    def _is_signal(self, inner: str) -> bool:
        """Whether a host is likely to drive the input, and the 0 of an unconnected port does no harm."""
        variable, (part, short) = self.program.variables[inner], self.layout.split(inner)
        low, high = variable.limits
        if inner in self.setup.system.inputs:
            return True
        if not low <= 0 <= high or (variable.default and variable.at_most is None):  # such as the road's friction
            return False
        if inner in (self.layout.named(flange, "torque") for flange in self.layout.all_flanges()):
            return False
        typed, stated = self.layout.typed(inner), self.setup.stated
        if typed.startswith("Driver.host."):
            return stated.item(f"{part}.source") != "maneuver"
        if typed.startswith("RevoluteJoint.imposed_"):
            return short == f"imposed_{stated.item(f'{part}.motion')}"
        if typed.startswith("RevoluteJoint."):  # it offers its loads in two ways, and a system may have given them
            is_loaded = any(self.layout.split(target)[0] == part for target in self.layout.signals)
            if is_loaded or short.endswith("]") or (short == "base_speed" and not self.lone):
                return False
        return not (self.setup.duty.name or typed == "Chassis.road.added_grade")

    def _recast(self, inner: str, role: Causality) -> Variable:
        variable = self.program.variables[inner]
        if role == "input":  # FMI Kit can change no other kind of input in Model Exchange
            rounded = "; rounded to a whole number" * (variable.type == "Integer")
            text = variable.description.removesuffix(", held over the step") + rounded
            return replace(variable, type="Real", unit=variable.unit or "1", discrete=False, description=text)
        return replace(variable, causality=role, tunable=variable.tunable or variable.causality == "input")

    def _find(self, wish: str, option: str) -> str:
        by_public = {shown: inner for inner, shown in self.public.items()}
        inner = by_public.get(self._short(in_full(self.layout, wish)))
        if inner is None:
            raise InputError(f"{option} {wish}: the export has no such variable. {suggest(wish, by_public)}")
        return inner

    def _to_hide(self, wish: str, roles: Mapping[str, Causality]) -> list[str]:
        """All, a part's or a group's values and inner results, or whatever `--set` would set by that name."""
        full = in_full(self.layout, wish)
        names = [full, *self.layout.aliases.get(full, ()), *self.layout.groups.get(wish, ())]
        starts = tuple(f"{name}{mark}" for name in names for mark in ".[")
        under = [
            inner
            for inner, role in roles.items()
            if role in ("parameter", "local") and (wish in (EVERYTHING, self.lone) or inner.startswith(starts))
        ]
        is_port = self._short(full) in self.public.values()
        settable = [name for name in names if name in self.layout.settable and not is_port]
        return under + settable or [self._find(wish, "--hide")]

    def _flanges(self, unjoined: Collection[str], hidden: Collection[str]) -> Iterable[FlangePort]:
        def port(flange: str, takes_speed: bool, damping_time: float | None = None) -> FlangePort:
            return FlangePort(
                self._short(flange), takes_speed, damping_time, self.layout.freedom(flange) is TRANSLATION
            )

        yield from (port(flange, False) for flange in self.free if flange not in unjoined)
        for flange in self.driven:
            shaft = self.layout.split(flange)[0]
            stiffness = self.values.get(f"{shaft}.stiffness") if shaft in self.layout.between else None
            lasts = self.values.get(f"{shaft}.damping", 0.0) / stiffness if stiffness else None
            is_secret = f"{shaft}.stiffness" in hidden or f"{shaft}.damping" in hidden
            yield port(flange, True, math.nan if stiffness and is_secret else lasts)

    def _summary(self, *, discreet: bool) -> str:
        layout = self.layout
        if self.lone:
            return " ".join((layout.declared[self.lone].__doc__ or self.lone).split())
        parts = [part for part, kind in layout.declared.items() if not issubclass(kind, SpeedSource)]
        return "A driveline system." if discreet else f"{self.setup.title}, with {', '.join(parts)}."
