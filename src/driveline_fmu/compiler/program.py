"""All that a runtime needs of a model: kernels over one array of floats, and what the array's slots mean."""

from dataclasses import dataclass, field
from functools import cached_property

from driveline_fmu.compiler.topology import Table
from driveline_fmu.modelling.component import NOTICE_VALUES, Example
from driveline_fmu.modelling.declaration import Variable
from driveline_fmu.symbolic.graph import Graph, Kernel
from driveline_fmu.symbolic.interpreter import Recalculation
from driveline_fmu.symbolic.routine import Routine, kernels_in

USUAL_TOLERANCE = 1e-4  # a host's tolerance at which the solver's own are as the parts state them
TOLERANCES = 1e-10, 1e-2  # one beyond these counts as the nearer
# The slots that a runtime itself reads or writes. They come first, in this order, in every program.
RUNTIME_SLOTS = (
    "clock.now",
    "step",
    "clock.start",
    "clock.first_step",
    "time",
    "solver.tolerance",  # the host's, or 0
    "solver.remaining",  # from the states' time to the host's
    "solver.proposed",
    "solver.pending",  # the length of a step that was kept, and that the states have yet to take
    "solver.unsettled",  # a mode may be out of date
    "solver.disturbed",  # the host has changed something since the last step
    "solver.until",  # a time up to which the inputs are known, and at which a step must end; or 0
    "inputs.since",  # the time from which ramped inputs have followed their slopes
    "start.relaxing",
    "notice",  # the number of a message, from 1, or 0 for none
    *(f"notice.value{n}" for n in range(NOTICE_VALUES)),
)
# In Model Exchange these follow. runtime/model_exchange.c says what they mean.
EXCHANGE_SLOTS = (
    "host.phase",
    "host.start_is_stale",
    "host.time_given",
    "inputs.just_set",
    "inputs.current",
    "inputs.lagging",
    "event.wanted",
    "event.jumped",
    "host.states_unread",
)
_SETTINGS = ("built.", "follows.", "setting.")


@dataclass(frozen=True)
class Message:
    is_error: bool
    text: str  # each `{}` takes one of the notice's values
    given: str  # for a warning, the slot that a runtime sets to 1 so that it is not given again


@dataclass(frozen=True)
class Program:
    """compiler/instance.py calls the kernels in their order, and docs/architecture.md says what each does."""

    name: str
    summary: str
    example: Example
    variables: dict[str, Variable]  # those that hosts see
    references: dict[str, int]
    slots: dict[str, int]
    graph: Graph
    kernels: dict[str, Kernel]
    messages: list[Message]
    continuous_states: list[str]  # each has a variable der(NAME), if Model Exchange is on offer
    initial_dependencies: dict[str, list[str]] | None  # of each calculated variable; None stands for all on all
    first_row: str  # the slot at which a time table's two rows begin
    default_table: Table
    tables: dict[str, tuple[float, ...]]  # the slots that hold a table's cells, each with its default
    most_rounds: int  # of an event
    facts: Recalculation | None = None  # what follows from start values alone, and any `notice` about them
    routines: dict[str, Routine] = field(default_factory=dict)  # which a runtime calls as it does the kernels
    observed: frozenset[str] = frozenset()  # the variables that are out of date after a step until `observe` has run
    shown_slots: dict[str, int] = field(default_factory=dict)  # where hosts read a state, as the solver is ahead
    shortcuts: dict[str, str] = field(default_factory=dict)  # for some of those variables, a cheaper kernel
    # Set by a view, which shows some of the variables of the program `behind` it, under other names.
    behind: "Program | None" = None
    inner_names: dict[str, str] = field(default_factory=dict)
    opening: tuple[str, ...] = ()  # inputs that still count as start values until time moves on

    def inner(self, variable: str) -> str:
        return self.inner_names.get(variable, variable)

    def slot_of(self, variable: str) -> int:
        return self.shown_slots.get(self.inner(variable)) or self.slots[self.inner(variable)]

    @property
    def called_by_routines(self) -> set[str]:
        return {name for routine in self.routines.values() for name in kernels_in(routine)}

    def _named_after(self, kind: str) -> list[str]:
        return [slot.removeprefix(f"{kind}.") for slot in self.slots if slot.startswith(f"{kind}.")]

    @cached_property
    def built(self) -> dict[str, str]:
        """For some parameters, the slot that keeps the value as it was at the build."""
        return {name: f"built.{name}" for name in self._named_after("built")}

    @cached_property
    def unset(self) -> dict[str, float]:
        """The hidden slots of a build that is given no value."""
        defaults = {slot: self.variables[name].default for name, slot in self.built.items()}
        return defaults | {follows: 1.0 for _, follows in self.derivable.values()}

    @cached_property
    def derivable(self) -> dict[str, tuple[str, str]]:
        """For each parameter that may follow from the start: the slots of its value there, and of whether it does."""
        return {name: (f"start.{name}", f"follows.{name}") for name in self._named_after("follows")}

    @cached_property
    def input_limits(self) -> dict[str, tuple[float, float]]:
        return {name: variable.limits for name, variable in self.variables.items() if variable.causality == "input"}

    @cached_property
    def not_local(self) -> set[str]:
        return {name for name, variable in self.variables.items() if variable.causality != "local"}

    @cached_property
    def settings(self) -> dict[str, int]:
        """The slots that a build fills in beside the start values, and that hosts do not see."""
        own = self.behind.variables if self.behind else {}
        given = {name for name, variable in own.items() if variable.causality in ("parameter", "input")}
        return {name: slot for name, slot in self.slots.items() if name.startswith(_SETTINGS) or name in given}


@dataclass(frozen=True)
class ExchangeProgram:
    """A model for Model Exchange. It starts and settles as in co-simulation. Its further kernels are:

    `rates`, `indicators` and `observe` for what they set; `completed` after a solver step; and `tangent`, from each
    `seed.NAME` to each `change.NAME`.
    """

    program: Program
    event_indicators: int  # in the slots `indicator.N`, from 0
    dependencies: dict[str, list[str]]  # of each output and rate, on states and inputs
