"""Runs a kernel straight from its graph. For one that runs a few times, that is far quicker than printing it.

The results are, to the last bit, those of the kernel printed as forgiving Python.
"""

import math
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import partial
from itertools import compress
from operator import gt, ne
from typing import Any, NamedTuple

from driveline_fmu.symbolic.expression import ON_NUMBERS
from driveline_fmu.symbolic.graph import Graph, Kernel

Step = tuple[int, Any, int, int, int]  # the place of a result, its function, and those of up to three operands


class _Plan:
    """Each node has a place in one list of values."""

    def __init__(self, graph: Graph, kernel: Kernel) -> None:
        order = graph.reached(kernel.values())
        place = {index: number for number, index in enumerate(order)}
        self.blank: list[Any] = [0.0] * len(order)
        self.loads, self.steps = dict[str, int](), list[Step]()
        for target, index in enumerate(order):
            node = graph.nodes[index]
            if node[0] == "number":
                self.blank[target] = node[1]
            elif node[0] == "load":
                self.loads[node[1]] = target
            elif len(node) > 3 and node[0] != "select":
                function = partial(_of_several, ON_NUMBERS[node[0]], [place[x] for x in node[1:]])
                self.steps.append((target, function, len(order), -1, -1))
            else:
                second = place[node[2]] if len(node) > 2 else -1
                self.steps.append((target, ON_NUMBERS.get(node[0]), place[node[1]], second, place[node[-1]]))
        self.stores = {slot: place[index] for slot, index in kernel.items()}


def interpreted(graph: Graph, kernel: Kernel, slots: Mapping[str, int]) -> Callable[[list[float]], None]:
    """A function of the memory."""
    plan = _Plan(graph, kernel)
    loads, stores = ([(place, slots[name]) for name, place in each.items()] for each in (plan.loads, plan.stores))

    def run(memory: list[float]) -> None:
        values = plan.blank.copy()
        for place, slot in loads:
            values[place] = memory[slot]
        _work_out(plan.steps, values)
        for place, slot in stores:
            memory[slot] = values[place]

    return run


class _Sheet(NamedTuple):
    changed: list[bool]  # for each load, whether it may differ from the first call's
    steps: list[Step]  # that those reach
    values: list[Any]


class Recalculation:
    """A kernel from slots to slots, by name. Like a spreadsheet, it works out only what a change reaches."""

    def __init__(self, graph: Graph, kernel: Kernel, defaults: Mapping[str, Any]) -> None:
        self._plan = _Plan(graph, kernel)
        self._defaults = [defaults.get(name, 0.0) for name in self._plan.loads]
        self._first: tuple[list[Any], list[Any]] | None = None  # the loads and the values of the first call
        self._idle: list[_Sheet] = []  # taken out while in use, for other threads' sake

    def __call__(self, given: Mapping[str, Any]) -> dict[str, float]:
        plan = self._plan
        loaded = list(map(given.get, plan.loads, self._defaults))
        sheet = self._sheet_for(loaded)
        for place, value in compress(zip(plan.loads.values(), loaded, strict=True), sheet.changed):
            sheet.values[place] = value if isinstance(value, tuple | list) else float(value)
        _work_out(sheet.steps, sheet.values)
        found = dict(zip(plan.stores, map(sheet.values.__getitem__, plan.stores.values()), strict=True))
        if self._first:
            self._idle[:] = [sheet]
        self._first = self._first or (loaded, sheet.values)
        return found

    def _sheet_for(self, loaded: list[Any]) -> _Sheet:
        plan = self._plan
        if not self._first:
            return _Sheet([True] * len(loaded), plan.steps, plan.blank.copy())
        changed = list(map(ne, loaded, self._first[0]))
        with suppress(IndexError):
            if not any(map(gt, changed, (sheet := self._idle.pop()).changed)):
                return sheet
        stale, steps = set(compress(plan.loads.values(), changed)), []
        for step in plan.steps:
            if not stale.isdisjoint(step[1].args[1] if isinstance(step[1], partial) else step[2:]):
                stale.add(step[0])
                steps.append(step)
        return _Sheet(changed, steps, self._first[1].copy())


def _work_out(steps: Iterable[Step], values: list[Any]) -> None:
    values.append(values)  # the operand of operations that take several
    for target, function, first, second, last in steps:
        try:
            if function is None:  # a select
                values[target] = values[second] if values[first] else values[last]
            elif second < 0:
                values[target] = function(values[first])
            else:
                values[target] = function(values[first], values[second])
        except ZeroDivisionError:
            values[target] = values[first] * math.inf
        except (ArithmeticError, ValueError):
            values[target] = math.nan
    values.pop()


def _of_several(function: Callable[..., Any], places: list[int], values: list[Any]) -> Any:
    return function(*[values[place] for place in places])
