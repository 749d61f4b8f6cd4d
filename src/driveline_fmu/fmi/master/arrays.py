"""FMI 3's arrays. Each element is a variable of its own to the master, such as `y[2]` or `k[1,3]`, counted from 1."""

import itertools
import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

from driveline_fmu.errors import InputError

MOST_ELEMENTS = 100_000  # of one array; a larger one is left as it starts, and is not recorded


class ArrayElement:
    """Like fmpy's description of a scalar."""

    dimensions = ()

    def __init__(self, array: Any, place: tuple[int, ...], start: str | None, name: str) -> None:
        self.array, self.place, self.start, self.name = array, place, start, name

    def __getattr__(self, attribute: str) -> Any:
        if attribute == "array":  # not yet there while it is unpickled
            raise AttributeError(attribute)
        return getattr(self.array, attribute)


def element_name(array: str, place: Sequence[int]) -> str:
    return f"{array}[{','.join(str(index + 1) for index in place)}]"


def places(shape: Sequence[int]) -> list[tuple[int, ...]]:
    """In the order of the standard, in which the last index runs fastest."""
    return list(itertools.product(*map(range, shape)))


def shape_of(array: Any, values: Mapping[str, Any]) -> tuple[int, ...]:
    """`values` may hold the structural parameters that size it."""
    return tuple(
        int(values.get(each.variable.name, size) if each.start is None else size)
        for each, size in zip(array.dimensions, array.shape, strict=True)
    )


def starts_of(array: Any, count: int) -> list[str | None]:
    """One start value stands for all elements."""
    starts: list[str | None] = [*str(array.start or "").split()]
    return starts * count if len(starts) == 1 else (starts + [None] * count)[:count]


def elements_of(array: Any, names: Sequence[str] = ()) -> list[ArrayElement]:
    """`names` are any that the FMU gives them."""
    if not array.dimensions or array.type in ("String", "Binary", "Clock") or math.prod(array.shape) > MOST_ELEMENTS:
        return []
    all_places = places(array.shape)
    names = names if len(names) == len(all_places) else [element_name(array.name, place) for place in all_places]
    starts = starts_of(array, len(all_places))
    return [ArrayElement(array, *each) for each in zip(all_places, starts, names, strict=True)]


def spread(given: Any, names: Sequence[str], label: str) -> dict[str, Any]:
    """A value for each of the elements' `names`: from one for all, from a list, or from the text of a list."""
    if isinstance(given, str):
        is_listed = re.search(r"[][,;]", given)
        given = [cell.strip() for cell in re.split(r"[][,;]", given) if cell.strip()] if is_listed else given.split()
    while hasattr(given, "__len__") and len(given) and not isinstance(given[0], str) and hasattr(given[0], "__len__"):
        given = [cell for row in given for cell in row]
    cells = list(given) if hasattr(given, "__len__") else [given]
    if len(cells) not in (1, len(names)):
        raise InputError(f"{label} has {len(cells)} values, but the array takes {len(names)}, or one for all.")
    return dict(zip(names, itertools.cycle(cells)))
