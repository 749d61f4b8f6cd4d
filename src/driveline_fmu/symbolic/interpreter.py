"""Runs a kernel straight from its graph. For one that runs a few times, that is far quicker than printing it."""

import math
from collections.abc import Callable, Mapping
from typing import Any

from driveline_fmu.symbolic.expression import ON_NUMBERS
from driveline_fmu.symbolic.graph import Graph, Kernel


def interpreted(graph: Graph, kernel: Kernel, slots: Mapping[str, int]) -> Callable[[list[float]], None]:
    """A function of the memory that gives, to the last bit, what the kernel printed as forgiving Python does."""
    order = graph.reached(kernel.values())
    place = {index: number for number, index in enumerate(order)}
    blank: list[Any] = [0.0] * len(order)
    loads, steps = [], list[tuple[int, Any, int, int, int]]()
    for target, index in enumerate(order):
        node = graph.nodes[index]
        if node[0] == "number":
            blank[target] = node[1]
        elif node[0] == "load":
            loads.append((target, slots[node[1]]))
        elif len(node) > 3 and node[0] != "select":
            steps.append((target, _of_several(node[0], [place[x] for x in node[1:]]), len(order), -1, -1))
        else:
            second = place[node[2]] if len(node) > 2 else -1
            steps.append((target, ON_NUMBERS.get(node[0]), place[node[1]], second, place[node[-1]]))
    stores = [(slots[slot], place[index]) for slot, index in kernel.items()]

    def run(memory: list[float]) -> None:
        values = blank.copy()
        values.append(values)  # the operand of operations that take several
        for target, slot in loads:
            values[target] = memory[slot]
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
        for slot, source in stores:
            memory[slot] = values[source]
        values.pop()

    return run


def _of_several(operation: str, places: list[int]) -> Callable[[list[Any]], Any]:
    function = ON_NUMBERS[operation]
    return lambda values: function(*[values[place] for place in places])
