"""What any component's equations can say. The compiler turns these statements into kernels."""

import copyreg
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import pairwise
from typing import Any, ClassVar

from driveline_fmu.modelling.declaration import Group, Variable, internal, number_or_formula, walk
from driveline_fmu.modelling.flange import MOTION, Flange
from driveline_fmu.modelling.statements import Notice, Statements
from driveline_fmu.modelling.table import Lookup
from driveline_fmu.symbolic.ops import Scalar, either, minimum, negate, where

NOTICE_VALUES = 3  # that one message can show


@dataclass(frozen=True)
class Example:
    """A short experiment, whose results ship inside the FMU as its reference."""

    parameters: Mapping[str, float | str] = field(default_factory=dict)
    # (time, value); each value holds until the next
    inputs: Mapping[str, Sequence[tuple[float, float]]] = field(default_factory=dict)
    stop_time: float = 0.2
    step: float = 1e-3


class Component(Group):
    """A part: its variables as class attributes, and its equations."""

    role: ClassVar[str] = ""  # its job in a larger whole, such as "engine"
    example: ClassVar[Example] = Example()
    stiff: ClassVar[bool] = True  # if not, a cheaper explicit method steps it when it is an FMU by itself
    coarseness: ClassVar[float] = 1.0  # the factor on its tolerances then
    model_exchange: ClassVar[bool] = True
    also_given_by: ClassVar[Mapping[str, tuple[str, ...]]] = {}  # for a parameter, the others that can stand for it
    table_columns: ClassVar[tuple[str, ...]] = ()  # of a time table, which the equations see as `row` and `next_row`
    default_table: ClassVar[tuple[tuple[float, ...], ...]] = ()

    time = internal("Time since the start")
    step = internal("Length of the communication step")

    # Set by the compiler before it calls `equations`.
    _statements: Statements
    _decide: Callable[[str, Scalar], bool]

    def equations(self) -> None:
        raise NotImplementedError

    def _conclude(self) -> None:
        """Say what follows from the statements."""

    @classmethod
    @cache
    def variables(cls) -> dict[str, Variable]:
        """Every variable by its full name, in the order of declaration."""
        return {name: replace(found, name=name) for name, found in walk(cls()) if isinstance(found, Variable)}

    def _state(self, state: Scalar) -> str:
        name = name_of(state)
        declared = self.variables().get(name.removeprefix(self._statements.prefix))
        if declared and declared.causality in ("parameter", "input"):
            raise TypeError(f"'{declared.name}' is set from outside, so it cannot be a state. Declare it with state")
        return name

    def _is_of_flange(self, name: str) -> bool:
        flange, _, short = name.rpartition(".")
        return short in MOTION and isinstance(dict(walk(type(self)())).get(flange), Flange)

    def der(self, state: Scalar, rate: Scalar, *, absolute: Scalar = None, relative: float = 1e-5) -> None:
        """A continuous state. With an `absolute` tolerance, its error controls the step."""
        name, said = self._state(state), self._statements
        short = name.removeprefix(said.prefix)
        if name in said.rates:
            raise TypeError(f"'{short}' has a rate already. Add its terms up in one der")
        if name in said.speeds or self._is_of_flange(short):
            raise TypeError(f"the solver works out the rate of '{short}'. Act on it with add_body and add_torque")
        said.rates[name] = number_or_formula(rate)
        if absolute is not None:
            self.tolerate(state, absolute, relative)

    def accumulate(self, state: Scalar, power: Scalar, *, absolute: Scalar = None) -> None:
        """The integral of a loss, which rounding is not allowed to lower."""
        self.der(state, power, absolute=absolute, relative=1e-7)
        self._statements.never_falling[self._state(state)] = True

    def tolerate(self, state: Scalar, absolute: Scalar, relative: float = 1e-5) -> None:
        """The error that one solver step may make in `state`."""
        self._statements.tolerances[self._state(state)] = (absolute, relative)

    def nominal(self, state: Scalar, size: Scalar) -> None:
        """The size, in terms of parameters, by which a Model Exchange host is to judge errors in `state`."""
        self._statements.nominals[self._state(state)] = size

    def start(self, state: Scalar, value: Scalar) -> None:
        """A state starts at `value` instead of zero."""
        self._statements.starts[self._state(state)] = number_or_formula(value)

    def initial(self, parameter: Scalar, value: Scalar, *, when: Scalar = True) -> None:
        """`parameter` is what `value` starts at. Unless the user gives it, a system works it out."""
        self._statements.initials[name_of(parameter)] = (value, when)

    def presume(self, parameter: Scalar, value: Scalar, *, when: Scalar) -> None:
        """While the initial speed `parameter` is not given, or is 0, a system takes it to be `value`."""
        self._statements.presumed[name_of(parameter)] = (value, when)

    def steady(self, state: Scalar, *, rate: Scalar = None, within: Scalar = None) -> None:
        """For a car's start in steady running: another `rate` to bring to zero, or a size that `state` stays within."""
        if rate is not None:
            self._statements.steady_rates[self._state(state)] = rate
        if within is not None:
            self._statements.steady_bounds[self._state(state)] = within

    def sample(self, state: Scalar, value: Scalar) -> None:
        """Set a state once, at the start of each communication step."""
        self._statements.samples[self._state(state)] = value
        self._statements.sampling[""] = True

    def reinit(self, state: Scalar, value: Scalar, *, when: Scalar = True) -> None:
        """Set a state after new inputs and between solver steps. Of two that apply, the later statement wins."""
        reinits = self._statements.reinits
        reinits[self._state(state)] = where(when, value, reinits.get(state.name, state))

    def switch(self, state: Scalar, value: Scalar, *, when: Scalar = True) -> None:
        """A mode that changes seldom, such as a gear. The solver finds the moment by itself."""
        switches = self._statements.switches
        switches[self._state(state)] = where(when, value, switches.get(state.name, state))

    def watch(self, indicator: Scalar, overshoot: Scalar, *, rounding: Scalar = 0.0) -> None:
        """End a solver step where `indicator` turns negative, to within `overshoot`, so that `reinit` acts in time.

        Where a law has a rounded corner there, `rounding` is how far that reaches to either side.
        """
        said, number = self._statements, len(self._statements.indicators)
        said.indicators[number], said.roundings[number] = (indicator, overshoot), rounding

    def limit_step(self, longest: Scalar) -> None:
        """In seconds, for an error that the states do not show."""
        limits = self._statements.step_limits
        limits[len(limits)] = longest

    def case(self, name: str, condition: Scalar) -> bool:
        """A plain bool to branch on. The equations are read once for each answer."""
        return self._decide(name, condition)

    def require(self, condition: Scalar, text: str, *values: Scalar) -> None:
        """Fail unless `condition` holds. Each `{}` in the text takes one of the values."""
        self._statements.notices[text] = notice(negate(condition), True, text, values)

    def require_rising(self, name: str, values: Sequence[Scalar], in_use: Scalar = math.inf) -> None:
        """Fail unless the first `in_use` of a table's `values` rise. The `{}` in `name` takes a point's number."""
        for number, (before, value) in enumerate(pairwise(values), 2):
            text = f"{name.format(number)} = {{}}: it must be above {name.format(number - 1)}, which is {{}}."
            self.require(either(in_use < number, before < value), text, value, before)

    def require_listed(self, length: str, name: str, table: Lookup, listed: int) -> None:
        """Of a `Lookup.listed` whose `length` is that parameter, and whose first points are `listed` as `name`."""
        in_use, held = getattr(self, length), table.room
        text = f"{length} = {{}}: it must be at most {{}}. A system file can give a longer table."
        self.require(in_use <= held, text, in_use, held)
        self.require_rising(name, [table.point(minimum(n, held - 1)) for n in range(listed + 1)], in_use)

    def warn(self, when: Scalar, text: str, *values: Scalar) -> None:
        """Warn once."""
        self._statements.notices[text] = notice(when, False, text, values)


class _Made(type):
    """Of a class that no module holds. It is pickled as the call that makes it."""

    _made_by: tuple[Callable[..., Any], tuple[Any, ...]]


copyreg.pickle(_Made, lambda made: made._made_by)


def made_class(name: str, base: type, members: dict[str, Any], maker: Callable[..., Any], *arguments: Any) -> Any:
    """A part's class that is put together at run time, by `maker(*arguments)`."""
    return _Made(name, (base,), members | {"_made_by": (maker, arguments)})


def notice(when: Scalar, is_error: bool, text: str, values: tuple[Scalar, ...]) -> Notice:
    if not text.count("{}") == len(values) <= NOTICE_VALUES:
        raise TypeError(f"a message needs one value for each {{}} in its text, and takes {NOTICE_VALUES} at most")
    return Notice(when, is_error, text, values)


def name_of(variable: Scalar) -> str:
    name: str = getattr(variable, "name", "")
    if not name:
        raise TypeError("the first argument must be a declared variable that has not been assigned, not a formula")
    return name
