"""Runs one part's equations on symbols, once for each of its cases, and merges what they say."""

import copy
import inspect
import re
import traceback
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, fields
from typing import Any

from driveline_fmu.cache import remembered
from driveline_fmu.compiler.imposed_motion import realise_imposed_motions
from driveline_fmu.errors import DrivelineError, InputError, suggest
from driveline_fmu.modelling.component import Component
from driveline_fmu.modelling.declaration import Variable, children, walk
from driveline_fmu.modelling.flange import MOTION, Flange
from driveline_fmu.modelling.freedom import Freedom
from driveline_fmu.modelling.line_end import is_line_variable
from driveline_fmu.modelling.mechanical import Mechanical
from driveline_fmu.modelling.statements import UNCHECKED, Notice, Statements, Values
from driveline_fmu.modelling.table import CELLS, Lookup
from driveline_fmu.symbolic.calculus import names_in
from driveline_fmu.symbolic.expression import is_number, same, symbol
from driveline_fmu.symbolic.ops import Scalar, any_of, negate, where

SHARED = ("time", "step")  # one for all parts
MOST_CASES = 64
_LANGUAGE = "driveline_fmu.modelling"
# What must be the same in every case, and the statement that makes each.
_STRUCTURE = {"bodies": "add_body", "gears": "add_gear", "contacts": "add_friction", "motions": "add_motion"}
_STRUCTURE |= {"in_step": "in_step", "initials": "initial", "periods": "periodic"}


class Chosen:
    """An enumeration's value, which compares with the names of its items."""

    def __init__(self, value: Scalar, items: tuple[str, ...], never: str = "") -> None:
        self.value, self.items, self.never = value, items, never

    def __eq__(self, item: Any) -> Any:
        if item not in self.items:
            raise TypeError(f"{item!r} is no item of this choice. {suggest(str(item), self.items)}")
        return item != self.never and self.value == self.items.index(item) + 1

    def __ne__(self, item: Any) -> Any:
        return negate(self == item)

    def among(self, items: tuple[str, ...]) -> Scalar:
        return any_of(self == item for item in items)


@dataclass(frozen=True)
class Trace:
    """One part's statements. Where they differ by case, they select on the symbols in `cases`."""

    component: type[Component]
    said: Statements
    cases: Values  # the condition behind each of those symbols
    flanges: list[str]  # by their full names
    is_users: bool = False

    @property
    def freedoms(self) -> dict[str, Freedom]:
        return dict(zip(self.flanges, flanges_of(self.component).values(), strict=True))

    @property
    def travels(self) -> Values:
        """The rate of each flange's angle or position."""
        return {each.named(flange, "angle"): symbol(f"{flange}.speed") for flange, each in self.freedoms.items()}


@remembered
def flanges_of(component: type[Component]) -> Mapping[str, Freedom]:
    return {name: member.freedom for name, member in walk(component()) if isinstance(member, Flange)}


def trace(component: type[Component], prefix: str = "", left_out: Collection[str] = ()) -> Trace:
    """`left_out` is as in a `Topology`."""
    if replay := vars(component).get("_replay"):  # a transcript's
        replayed: Trace = replay(prefix)
        return replayed
    cases: Values = {}
    flanges = [prefix + name for name in flanges_of(component)]
    readings: list[Statements] = []

    def explore(answers: dict[str, bool]) -> Statements:
        asked = dict(answers)

        def decide(name: str, condition: Scalar) -> bool:
            if is_number(condition):
                return bool(condition)
            if not same(cases.setdefault(f"{prefix}case:{name}", condition), condition):
                raise TypeError(f"the case '{name}' is asked with two different conditions. Give each its own name")
            return asked.setdefault(f"{prefix}case:{name}", True)

        said = _read(component, prefix, decide, left_out)
        readings.append(said)
        if len(readings) > MOST_CASES:
            raise InputError(f"{place_of(component)}: its cases combine in over {MOST_CASES} ways. Use where for some.")
        new = list(asked)[len(answers) :]
        for count in reversed(range(len(new))):
            other = explore(answers | dict.fromkeys(new[:count], True) | {new[count]: False})
            said = _merged(symbol(new[count]), said, other, component)
        return said

    said = explore({})
    realise_imposed_motions(said)
    states = {*said.rates, *said.samples, *said.reinits, *said.switches, *said.speeds}
    for name in states:
        said.outputs.pop(name, None)
    if not any(name.startswith(prefix) for name in left_out):  # or what belongs to those stays 0
        _check_outputs(component, prefix, flanges, readings, states)
    return Trace(component, said, cases, flanges)


def read_in(traced: Trace) -> Iterator[Scalar]:
    """Every formula in its statements."""
    return (leaf for leaf in leaves([vars(traced.said), traced.cases]) if not isinstance(leaf, str))


def leaves(nest: Any) -> Iterator[Any]:
    if isinstance(nest, Iterable) and not isinstance(nest, str):
        for each in nest.values() if isinstance(nest, Mapping) else nest:
            yield from leaves(each)
    else:
        yield nest


def place_of(component: type[Component], error: BaseException | None = None) -> str:
    """The file and line in a part's own code at which `error` arose, or else at which its equations begin."""
    if place := vars(component).get("_place"):  # a transcript's
        return str(place)
    code = inspect.unwrap(component.equations).__code__
    frames = [f for f in traceback.extract_tb(error.__traceback__ if error else None) if f.filename == code.co_filename]
    return f"{code.co_filename}, line {frames[-1].lineno if frames else code.co_firstlineno}: {component.__name__}"


def on_symbols(
    component: type[Component],
    prefix: str,
    holders: dict[str, tuple[Any, Any]] | None = None,
    left_out: Collection[str] = (),
) -> Any:
    """The part, with a symbol for each variable. `holders` is told where those that it may assign are kept."""
    variables, holders = component.variables(), {} if holders is None else holders

    def bind(member: Any, path: str) -> Any:
        if isinstance(member, Variable):
            value, is_left_out = symbol(path if path in SHARED else prefix + path), prefix + path in left_out
            if member.items:
                return Chosen(value, member.items, member.optional_item * is_left_out)
            if is_left_out:
                return Lookup.of(member.cells, member.default) if member.axes else member.default
            return Lookup.of(symbol(value.name + CELLS), value) if member.axes else value
        bound, assignable = copy.copy(member), []
        for key, name, child in children(member, path):
            (bound if isinstance(bound, list) else vars(bound))[key] = bind(child, name)  # type: ignore[index]
            if name in variables and variables[name].causality not in ("parameter", "input") and name not in SHARED:
                holders[name] = (bound, key)
                assignable += [] if isinstance(member, Flange) and key in MOTION else [key]
        if not isinstance(bound, list):
            bound._assignable = assignable
        return bound

    return bind(component(), "")


def _read(
    component: type[Component], prefix: str, decide: Callable[[str, Scalar], bool], left_out: Collection[str]
) -> Statements:
    holders: dict[str, tuple[Any, Any]] = {}
    part = on_symbols(component, prefix, holders, left_out)
    if flanges_of(component) and not isinstance(part, Mechanical):
        raise InputError(f"{place_of(component)}: a part with flanges must be derived from Mechanical.")
    part._statements, part._decide = Statements(prefix), decide
    try:
        part.equations()
        part._conclude()
    except DrivelineError:
        raise
    except Exception as error:
        reason = str(error).rstrip(".") or type(error).__name__
        if "Lookup" in reason:
            reason = "a table must be looked up before it is used, as in self.curve(speed)"
        if re.search(r"\bExpression\b", reason):  # Python's or NumPy's own words
            reason = f"this cannot act on a variable. Use + - * / ** and the functions of {_LANGUAGE} ({reason})"
        raise InputError(f"{place_of(component, error)}: {reason}{'' if reason.endswith('?') else '.'}") from error
    said: Statements = part._statements
    for name, (holder, key) in holders.items():
        value = holder[key] if isinstance(key, int) else getattr(holder, key)
        if value is not symbol(prefix + name):
            said.outputs[prefix + name] = value
            if any(prefix + name in each for each in (said.rates, said.starts, said.samples, said.reinits)):
                raise InputError(f"{place_of(component)}: '{name}' is used as a state, so it cannot be assigned too.")
            if prefix + name in names_in(value):
                raise InputError(f"{place_of(component)}: '{name}' depends on itself. Make it a state with der.")
    return said


def _merged(test: Scalar, yes: Statements, no: Statements, component: type[Component]) -> Statements:
    def choose(one: Any, other: Any) -> Any:
        if isinstance(one, tuple):
            return getattr(one, "_make", tuple)(choose(*pair) for pair in zip(one, other, strict=True))
        return one if isinstance(one, str) else where(test, one, other)

    def lacking(kind: str, key: Any, present: Any) -> Any:
        match kind:
            case "samples" | "reinits" | "switches":
                return symbol(key)
            case "tolerances" | "indicators":
                return (UNCHECKED, present[1]) if kind == "tolerances" else (1.0, UNCHECKED)
            case "step_limits":
                return UNCHECKED
            case "notices" | "notices_alone":
                return Notice(False, *present[1:])
            case "torques":
                return 0.0, present[1]
            case "starts" | "rates" | "outputs" | "sampling" | "steady_rates":
                return 0.0
        return present

    merged = Statements(yes.prefix)
    for kind in (member.name for member in fields(Statements) if member.name != "prefix"):
        one, other = getattr(yes, kind), getattr(no, kind)
        if kind in _STRUCTURE and one.keys() != other.keys():
            raise InputError(
                f"{place_of(component)}: its {_STRUCTURE[kind]} statements differ from case to case."
                " Make them outside any case, and switch their values with where."
            )
        for key, present in (other | one).items():
            pair = [side[key] if key in side else lacking(kind, key, present) for side in (one, other)]
            getattr(merged, kind)[key] = choose(*pair)
    return merged


def _check_outputs(
    component: type[Component], prefix: str, flanges: list[str], readings: list[Statements], states: set[str]
) -> None:
    for short, variable in component.variables().items():
        name = prefix + short
        on_flange = [name.removeprefix(f"{flange}.") for flange in flanges if name.startswith(f"{flange}.")]
        given = short == "excess_inertia" or any(n in MOTION or is_line_variable(n) for n in on_flange)
        if variable.causality in ("output", "local") and not given and name not in states:
            assigned = [name in said.outputs for said in readings]
            if not all(assigned):
                fault = "is left out in one of the cases" if any(assigned) else "is never given a value"
                raise InputError(f"{place_of(component)}: '{short}' {fault}. Assign it, or make it a state with der.")
