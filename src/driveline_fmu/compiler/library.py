"""Programs by what they are made from. Each is compiled once, and then kept in the cache."""

import pickle
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from functools import lru_cache
from typing import Any

from driveline_fmu.cache import cached, kept_on_owner, remembered
from driveline_fmu.compiler.co_simulation import CoSimulation
from driveline_fmu.compiler.model_exchange import ModelExchange
from driveline_fmu.compiler.program import ExchangeProgram, Program
from driveline_fmu.compiler.topology import Topology
from driveline_fmu.compiler.trace import flanges_of, trace
from driveline_fmu.files import digest
from driveline_fmu.modelling.component import Component
from driveline_fmu.symbolic.expression import Expression, tracing
from driveline_fmu.symbolic.graph import Graph

Source = type[Component] | Topology  # of a program
_BUILT_IN = "driveline_fmu.components."


def topology_of(source: Source) -> Topology:
    if isinstance(source, Topology):
        return source
    return Topology(source.__name__, {"": source}, line_ends=tuple(flanges_of(source)))


def key_of(source: Source) -> str:
    """Stands for all that `source` says, so that a cache never serves a changed model its old program."""
    return _key(topology_of(source))


@kept_on_owner
def _key(topology: Topology) -> str:
    members = {member.name: getattr(topology, member.name) for member in fields(topology)}
    members["parts"] = {part: _content(component) for part, component in topology.parts.items()}
    members["rules"] = topology.rules and f"{topology.rules.__module__}.{topology.rules.__qualname__}"
    return digest(repr(members))


@remembered
def _content(component: type[Component]) -> str:
    module = sys.modules.get(component.__module__)
    if component.__module__.startswith(_BUILT_IN) and getattr(module, component.__qualname__, None) is component:
        return f"{component.__module__}.{component.__qualname__}"  # the cache's digest of our code has the rest
    with tracing():
        traced, graph = trace(component), Graph()

        def plain(what: Any) -> Any:
            if isinstance(what, Mapping):
                return [(key if isinstance(key, str) else 0, plain(value)) for key, value in what.items()]
            if isinstance(what, tuple):
                return [*map(plain, what)]
            return f"node {graph.add({'': what})}" if type(what) is Expression else what

        said = plain(vars(traced.said) | {"cases": traced.cases})
    options = [
        "__name__",
        "__doc__",
        "role",
        "example",
        "stiff",
        "coarseness",
        "model_exchange",
        "table_columns",
        "default_table",
    ]
    return digest(repr([said, graph.nodes, component.variables(), [getattr(component, name) for name in options]]))


def _compiled(kind: str, source: Source, make: Callable[[Topology], Any]) -> Any:
    """What `make` gives for `source`, from the cache if it is there."""

    def traced() -> bytes:
        with tracing():
            return pickle.dumps(make(topology_of(source)))

    return _Entry(f"{kind} {key_of(source)}", traced).loaded()


@dataclass(frozen=True)
class _Entry:
    key: str
    make: Callable[[], bytes] = field(compare=False)

    @lru_cache(maxsize=48)  # noqa: B019 - to keep them alive is the point
    def loaded(self) -> Any:
        return pickle.loads(cached(self.key, self.make))


def program_of(source: Source) -> Program:
    program: Program = _compiled("program", source, lambda topology: CoSimulation(topology).program())
    return program


def exchange_program_of(source: Source) -> ExchangeProgram:
    program: ExchangeProgram = _compiled("exchange", source, lambda topology: ModelExchange(topology).program())
    return program


def start_program_of(source: Source) -> Program:
    """With only the kernels of the start, and so much quicker to make."""
    program: Program = _compiled("start", source, lambda topology: CoSimulation(topology).start_program())
    return program
