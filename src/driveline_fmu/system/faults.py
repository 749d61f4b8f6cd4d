"""Words for what is wrong with a system as a whole, where no one part can say it."""

import re
from collections.abc import Iterator

from driveline_fmu.cache import kept_on_owner
from driveline_fmu.compiler.topology import GROUND
from driveline_fmu.system.cut import Cut
from driveline_fmu.system.layout import Layout
from driveline_fmu.system.settings import Settings
from driveline_fmu.units import base_exponents

_GIVEN_SPEED = re.compile(r"initial_\w*(speed|slip)$|imposed_speed$")
_MOST_NAMED = 6


def contradiction(layout: Layout, given: Settings, name: str) -> tuple[str, str]:
    """For an initial speed that gears and joins do not allow: the value to blame, and the message."""
    part = layout.split(name)[0]
    joined = Cut(layout).piece_of[part].parts
    speeds = [other for other in given if _GIVEN_SPEED.search(other) and layout.split(other)[0] in joined]
    blamed = min(speeds, key=lambda other: (other != name, layout.split(other)[0] != part), default=name)
    rivals = [f"{other} = {given[other].value:g}" for other in speeds if other != blamed]
    held = [flange for flange, other in layout.joins if other == GROUND and layout.split(flange)[0] in joined]
    rivals = rivals or [f"the join of {flange} to the ground" for flange in held]
    value = f" = {given[blamed].value:g}" if blamed in given else ""
    return blamed, (
        f"{blamed}{value} contradicts {' or '.join(rivals[:_MOST_NAMED]) or 'another initial speed'}, as gears and"
        " rigid joins tie them together. Give only one of them."
    )


def unlike_signals(layout: Layout) -> dict[tuple[str, str], tuple[str, str]]:
    """The units of those between our parts, from output to input, whose ends differ. All are SI, so none converts."""
    wires = [(source, target) for target, source in layout.signals.items()]
    ours = [wire for wire in wires if not any(layout.split(name)[0] in layout.supplied for name in wire)]
    units = {wire: (layout.variables[wire[0]].unit, layout.variables[wire[1]].unit) for wire in ours}
    return {wire: pair for wire, pair in units.items() if pair[0] != pair[1]}


@kept_on_owner
def doubts(layout: Layout) -> list[str]:
    """Warnings of a wrong signal, and of a join that has probably been forgotten."""
    return list(_doubts(layout))


def _doubts(layout: Layout) -> Iterator[str]:
    for (source, target), units in unlike_signals(layout).items():
        if "1" not in units and base_exponents(units[0]) != base_exponents(units[1]):
            yield f"{target} is in {units[1]}, but its source {source} is in {units[0]}. The number is passed as it is."
    links = [*layout.joins, *layout.between.values()]
    linked = {layout.split(end)[0] for link in (*links, *layout.signals.items()) for end in link}
    loose = dict.fromkeys(part for flange in layout.all_flanges() if (part := layout.split(flange)[0]) not in linked)
    if links and loose:
        yield (
            f"Nothing is joined to {', '.join(list(loose)[:_MOST_NAMED])}."
            " Name a flange under rigid, or in a shaft's between."
        )
