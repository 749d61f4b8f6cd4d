"""All that a runtime needs of a component: kernels over one array of floats, and what the array's slots mean."""

import pickle
from dataclasses import dataclass

from driveline_fmu.cache import cached, remembered
from driveline_fmu.compiler.graph import Graph, Kernel
from driveline_fmu.modelling.component import Component
from driveline_fmu.modelling.declaration import Variable

NOTICE_VALUES = 3
# The slots that a runtime itself reads or writes. They come first, in this order, in every component.
RUNTIME_SLOTS = (
    "clock.now",
    "step",
    "clock.start",
    "clock.first_step",
    "solver.remaining",
    "solver.proposed",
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
)


@dataclass(frozen=True)
class Message:
    is_error: bool
    text: str  # each `{}` takes one of the notice's values
    given: str  # for a warning, the slot that a runtime sets to 1 so that it is not given again


@dataclass(frozen=True)
class Program:
    """The kernels, in the order that a runtime calls them:

    `prepare` after parameters have changed and once the first step's length is known, `initialise` once, then per
    communication step `begin`, `attempt` until nothing remains, and `finish`; `observe` before an output that it
    alone sets is read.
    """

    component: type[Component]
    variables: dict[str, Variable]  # those that hosts see
    slots: dict[str, int]
    graph: Graph
    kernels: dict[str, Kernel]
    messages: list[Message]
    continuous_states: list[str]  # each has a variable der(NAME), if the component offers Model Exchange
    initial_dependencies: dict[str, list[str]]  # of each calculated variable, on parameters and inputs

    @property
    def name(self) -> str:
        return self.component.__name__

    @property
    def observed(self) -> set[str]:
        """The variables that are out of date after a step until `observe` has run."""
        return self.kernels["observe"].keys() - self.kernels.get("finish", {}).keys()


@remembered
def program_of(component: type[Component]) -> Program:
    def trace() -> bytes:
        # Imported here, since CasADi takes longer to load than a cached build takes in all.
        from driveline_fmu.compiler.co_simulation import CoSimulation

        return pickle.dumps(CoSimulation(component).program())

    program: Program = pickle.loads(cached(f"program {component.__name__}", trace))
    return program


@dataclass(frozen=True)
class ExchangeProgram:
    """A component for Model Exchange. After `prepare` and `initialise`, a runtime calls these kernels of `program`:

    `rates`, `indicators` and `observe` for what they set; `completed` after a solver step; `update` at an event,
    until it clears `event.wanted`; and `tangent`, from each `seed.NAME` to each `change.NAME`.
    """

    program: Program
    event_indicators: int  # in the slots `indicator.N`, from 0
    dependencies: dict[str, list[str]]  # of each output and rate, on states and inputs


@remembered
def exchange_program_of(component: type[Component]) -> ExchangeProgram:
    def trace() -> bytes:
        from driveline_fmu.compiler.model_exchange import ModelExchange

        return pickle.dumps(ModelExchange(component).program())

    program: ExchangeProgram = pickle.loads(cached(f"exchange program {component.__name__}", trace))
    return program
