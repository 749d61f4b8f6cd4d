"""Lays a system out in one line: shafts join neighbours, and other links run in lanes on either side."""

from collections import defaultdict
from dataclasses import dataclass, field

from driveline_fmu.report.content import Diagram, Link

_BOX_HEIGHT, _LANE, _MARGIN = 40, 20, 6
_NAME_CHARACTER, _LABEL_CHARACTER = 7.8, 6.0


@dataclass(frozen=True)
class Label:
    text: str
    x: float
    y: float
    anchor: str = "middle"
    turned: bool = False


@dataclass
class Drawing:
    view: tuple[float, float, float, float]
    box_size: tuple[float, float]
    boxes: list[Label] = field(default_factory=list)
    wires: list[tuple[Link, list[tuple[float, float]]]] = field(default_factory=list)
    labels: list[Label] = field(default_factory=list)


@dataclass(frozen=True)
class _Detour:
    link: Link
    start: int
    end: int
    side: int
    lane: int


def draw(diagram: Diagram, *, upright: bool) -> Drawing:
    """The system from left to right, or from top to bottom if `upright`."""
    order = _along_shafts(diagram)
    place = {name: index for index, name in enumerate(order)}
    direct: dict[int, list[Link]] = defaultdict(list)
    others: list[Link] = []
    for link in diagram.links:
        first, last = sorted((place[link.source], place[link.target]))
        (direct[first] if link.shaft and last - first == 1 else others).append(link)
    detours = _in_lanes(others, place)
    shaft_names = {i: _joined([link.label for link in links], 24) for i, links in direct.items()}

    width = max(84, 20 + _NAME_CHARACTER * max((len(_joined([name], 28)) for name in order), default=0))
    longest_name = _LABEL_CHARACTER * max(map(len, shaft_names.values()), default=0)
    if upright:
        width = max(width, 2 * longest_name + 16)  # a shaft's name stands beside it, clear of the lanes
    length, breadth = (_BOX_HEIGHT, width) if upright else (width, _BOX_HEIGHT)
    gap = 44 if upright else max(36, 10 + longest_name)
    pitch = length + gap

    def at(along: float, aside: float) -> tuple[float, float]:
        return (round(aside, 1), round(along, 1)) if upright else (round(along, 1), round(aside, 1))

    before, after = (
        breadth / 2 + _MARGIN + _LANE * max((d.lane + 1.6 for d in detours if d.side == side), default=0)
        for side in (-1, 1)
    )
    corner, size = at(-length / 2 - _MARGIN, -before), at(pitch * len(order) - gap + 2 * _MARGIN, before + after)
    drawing = Drawing((*corner, *size), (width, _BOX_HEIGHT))
    drawing.boxes = [Label(_joined([name], 28), *at(place[name] * pitch, 0)) for name in order]
    for index, links in direct.items():
        start = index * pitch + length / 2
        for number, link in enumerate(links):
            aside = 8 * (number - (len(links) - 1) / 2)
            drawing.wires.append((link, [at(start, aside), at(start + gap, aside)]))
        clear = 4 * len(links) + 4
        position = at(start + gap / 2 + 4, clear) if upright else at(start + gap / 2, -clear)
        drawing.labels.append(Label(shaft_names[index], *position, "start" if upright else "middle"))
    ports = _ports(detours)
    for number, detour in enumerate(detours):
        start, end = (node * pitch + length * ports[number, i] for i, node in enumerate((detour.start, detour.end)))
        edge = detour.side * breadth / 2
        lane = edge + detour.side * _LANE * (detour.lane + 1)
        drawing.wires.append((detour.link, [at(start, edge), at(start, lane), at(end, lane), at(end, edge)]))
        text = _joined([detour.link.label], int(abs(end - start) / _LABEL_CHARACTER))
        drawing.labels.append(Label(text, *at((start + end) / 2, lane - 4), turned=upright))
    return drawing


def _along_shafts(diagram: Diagram) -> list[str]:
    """The nodes in their given order, except that each train is followed from one of its ends."""
    names = [*diagram.nodes, *(name for link in diagram.links for name in (link.source, link.target))]
    neighbours: dict[str, dict[str, None]] = {name: {} for name in names}
    for link in diagram.links:
        if link.shaft:
            neighbours[link.source][link.target] = neighbours[link.target][link.source] = None
    order: dict[str, None] = {}
    driven = {link.target for link in diagram.links if link.shaft}
    for start in sorted(neighbours, key=lambda name: (len(neighbours[name]) > 1, name in driven)):
        waiting = [start]
        while waiting:
            if (name := waiting.pop()) not in order:
                order[name] = None
                waiting += reversed(neighbours[name])
    return list(order)


def _in_lanes(links: list[Link], place: dict[str, int]) -> list[_Detour]:
    """Forward links on one side and feedback on the other, the shortest innermost."""
    detours: list[_Detour] = []
    for link in sorted(links, key=lambda link: abs(place[link.source] - place[link.target])):
        start, end = place[link.source], place[link.target]
        side, (low, high) = -1 if end > start else 1, sorted((start, end))
        taken = {d.lane for d in detours if d.side == side and min(d.start, d.end) < high and max(d.start, d.end) > low}
        detours.append(_Detour(link, start, end, side, min(set(range(len(taken) + 1)) - taken)))
    return detours


def _ports(detours: list[_Detour]) -> dict[tuple[int, int], float]:
    """Where each end of each detour meets its box, as a share of the box from its middle. Nested links don't cross."""
    edges = defaultdict(list)
    for number, detour in enumerate(detours):
        for end, (here, there) in enumerate(((detour.start, detour.end), (detour.end, detour.start))):
            edges[here, detour.side].append(
                ((there > here, -detour.lane if there > here else detour.lane), number, end)
            )
    return {
        (number, end): (rank + 1) / (len(ends) + 1) - 0.5
        for ends in edges.values()
        for rank, (_, number, end) in enumerate(sorted(ends))
    }


def _joined(texts: list[str], longest: int) -> str:
    text = ", ".join(dict.fromkeys(filter(None, texts)))
    return text if len(text) <= longest else text[: max(0, longest - 1)] + "…"
