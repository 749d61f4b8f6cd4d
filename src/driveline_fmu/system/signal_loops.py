"""What a cut between FMUs would spoil, or hide from the master."""

from collections.abc import Collection, Mapping

from driveline_fmu.cache import remembered
from driveline_fmu.compiler.topology import GROUND
from driveline_fmu.compiler.trace import trace
from driveline_fmu.compiler.transcript import transcript_of
from driveline_fmu.modelling.component import Component
from driveline_fmu.symbolic.expression import tracing
from driveline_fmu.system.layout import Layout


def signal_ends(layout: Layout) -> list[tuple[str, ...]]:
    """The parts from which and to which each signal goes. A shaft with a signal is not cut, so an end stands for it."""

    def owner(name: str) -> str:
        part = layout.split(name)[0]
        return layout.split(next(layout.ends_of(part))[0])[0] if part in layout.shafts else part

    return [(owner(source), owner(target)) for target, source in layout.signals.items()]


def signal_loops(
    layout: Layout, *, only_through_own_parts: bool = False, with_suppliers: bool = False
) -> list[tuple[str, ...]]:
    """The parts of each loop, which may close through the mechanics. Between FMUs, it would act steps late."""
    parts = [part for part in layout.parts if with_suppliers or part not in layout.supplied]
    signals = signal_ends(layout)
    if only_through_own_parts:  # ours are made to work at the step that their duty states
        signals = [pair for pair in signals if any(transcript_of(layout.declared[part]) for part in pair)]
    joins = [
        [layout.split(f)[0] for f in join] for join in (*layout.joins, *layout.shafts.values()) if GROUND not in join
    ]
    feeds: dict[str, set[str]] = {part: set() for part in parts}
    fed_by: dict[str, set[str]] = {part: set() for part in parts}
    for source, target in (*signals, *joins, *map(reversed, joins)):
        if source in feeds and target in feeds:
            feeds[source].add(target)
            fed_by[target].add(source)
    loops: list[tuple[str, ...]] = []
    for source, target in signals:
        if source in feeds and target in feeds and not any(source in loop for loop in loops):
            around = _reached(source, feeds) & _reached(source, fed_by)
            loops += [tuple(part for part in parts if part in around)] * (target in around and len(around) > 1)
    return loops


def _reached(first: str, following: Mapping[str, Collection[str]]) -> set[str]:
    found, pending = {first}, [first]
    while pending:
        new = set(following[pending.pop()]) - found
        found |= new
        pending += new
    return found


@remembered
def has_inner_motion(part: type[Component]) -> bool:
    """Whether it has states beside its speeds, which may come and go within a step between FMUs."""
    with tracing():
        said = trace(part).said
    return bool(said.tolerances.keys() - said.speeds.keys() or said.periods or said.sampling)
