"""What a component's equations can say. The solver turns these statements into kernels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, ClassVar

from driveline_fmu.modelling.declaration import Group, Variable, internal, output, parameter, walk
from driveline_fmu.physics.ops import Scalar, negate

UNCHECKED = 1e30  # as a tolerance or an overshoot: the solver need not look


@dataclass(frozen=True)
class Notice:
    """An error or a warning. Each `{}` in the text takes one of the values."""

    when: Scalar
    is_error: bool
    text: str
    values: tuple[Scalar, ...] = ()


@dataclass(frozen=True)
class Example:
    """A short experiment, whose results ship inside the FMU as its reference."""

    parameters: Mapping[str, float | str]
    inputs: Mapping[str, Sequence[tuple[float, float]]]  # (time, value); each value holds until the next
    stop_time: float = 0.2
    step: float = 1e-3


@dataclass
class Statements:
    starts: dict[str, Scalar] = field(default_factory=dict)
    rates: dict[str, Scalar] = field(default_factory=dict)
    tolerances: dict[str, tuple[Scalar, float]] = field(default_factory=dict)
    nominals: dict[str, Scalar] = field(default_factory=dict)
    never_falling: set[str] = field(default_factory=set)
    samples: dict[str, Scalar] = field(default_factory=dict)
    reinits: list[tuple[str, Scalar, Scalar]] = field(default_factory=list)
    indicators: list[tuple[Scalar, Scalar]] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)


class Energy(Group):
    stored = output("J", "Kinetic and potential energy, shafts aside")
    dissipated = output("J", "Heat made since the start")
    supplied = output("J", "Work put in since the start other than through the flanges")


class Component(Group):
    """One FMU: its variables as class attributes, and its equations."""

    example: ClassVar[Example]
    stiff: ClassVar[bool] = True  # if not, a cheaper explicit method steps it
    model_exchange: ClassVar[bool] = False
    table_columns: ClassVar[tuple[str, ...]] = ()  # of a time table, which the equations see as `row` and `next_row`
    default_table: ClassVar[tuple[tuple[float, ...], ...]] = ()

    time = internal("Time since the start")
    step = internal("Length of the communication step")

    # Set by the solver before it calls `equations`.
    statements: Statements
    co_simulation: bool
    cases: Mapping[str, bool]
    conditions: dict[str, Scalar]

    def equations(self) -> None:
        raise NotImplementedError

    @classmethod
    @cache
    def variables(cls) -> dict[str, Variable]:
        """Every variable by its full name, in the order of declaration."""
        return {name: replace(found, name=name) for name, found in walk(cls()) if isinstance(found, Variable)}

    def start(self, state: Scalar, value: Scalar) -> None:
        """A state starts at `value` instead of zero."""
        self.statements.starts[state.name()] = value

    def der(self, state: Scalar, rate: Scalar, *, absolute: Scalar = None, relative: float = 1e-5) -> None:
        """A continuous state. With an `absolute` tolerance, its error controls the step."""
        self.statements.rates[state.name()] = rate
        if absolute is not None:
            self.statements.tolerances[state.name()] = (absolute, relative)

    def scale(self, state: Scalar, nominal: Scalar) -> None:
        """The size, in terms of parameters, by which a Model Exchange host is to judge errors in `state`."""
        self.statements.nominals[state.name()] = nominal

    def accumulate(self, state: Scalar, power: Scalar, *, absolute: Scalar = None) -> None:
        """The integral of a loss, which rounding is not allowed to lower."""
        self.der(state, power, absolute=absolute, relative=1e-7)
        self.statements.never_falling.add(state.name())

    def sample(self, state: Scalar, value: Scalar) -> None:
        """Set a state once, at the start of each communication step."""
        self.statements.samples[state.name()] = value

    def reinit(self, state: Scalar, value: Scalar, *, when: Scalar = True) -> None:
        """Set a state after new inputs and between solver steps. Of two that apply, the later statement wins."""
        self.statements.reinits.append((state.name(), value, when))

    def watch(self, indicator: Scalar, overshoot: Scalar) -> None:
        """End a solver step where `indicator` turns negative, to within `overshoot`, so that `reinit` acts in time."""
        self.statements.indicators.append((indicator, overshoot))

    def case(self, name: str, condition: Scalar) -> bool:
        """A plain bool to branch on. Each case is traced apart, and is taken to last for a whole solver step."""
        self.conditions[name] = condition
        return self.cases.get(name, True)

    def require(self, condition: Scalar, text: str, *values: Scalar) -> None:
        self.statements.notices.append(Notice(negate(condition), True, text, values))

    def warn(self, when: Scalar, text: str, *values: Scalar) -> None:
        """Warn once."""
        self.statements.notices.append(Notice(when, False, text, values))


class Mechanical(Component):
    """A component with flanges."""

    energy: Any = Energy()
    excess_inertia = output("kg.m2", "Inertia that the shafts' delay adds and that could not be taken off")
    tolerated_inertia = parameter(
        "kg.m2", 0, "No warning is given for an excess_inertia below this, or below half the part's own", at_least=0
    )

    def report_excess(self, excess: Scalar, own_inertia: Scalar) -> None:
        self.excess_inertia = excess
        self.warn(
            excess > self.tolerated_inertia + own_inertia / 2,
            "at this step the shafts' delay adds {} kg.m2 to an inertia of {} kg.m2, which lowers natural frequencies."
            " Take a smaller step: the excess falls with its square.",
            excess,
            own_inertia,
        )
