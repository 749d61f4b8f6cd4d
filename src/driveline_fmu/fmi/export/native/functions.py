"""A kernel's pieces as C functions. Pieces that differ only in their slots share one.

Like parts give like pieces. Were each spelt out, a long chain's code would outgrow the processor's caches.
"""

import re
from collections import defaultdict
from collections.abc import Sequence

from driveline_fmu.fmi.export.native.c_text import array

FEWEST_COPIES = 3  # to share among fewer gains no speed
_SLOT = re.compile(r"\bm\[(\d+)]")


def slots_in(body: str) -> list[int]:
    return [*map(int, _SLOT.findall(body))]


def kernel_functions(name: str, bodies: Sequence[str]) -> str:
    """Defines the function `name`, which runs `bodies` in turn."""
    if len(bodies) == 1:
        return _function(name, bodies[0])
    alike: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for number, body in enumerate(bodies):
        alike[tuple(_SLOT.split(body)[::2])].append(number)
    text, calls = [], dict[int, str]()
    for between, numbers in alike.items():
        if len(numbers) < FEWEST_COPIES:
            text += [_function(f"{name}_{n}", bodies[n]) for n in numbers]
            calls |= {n: f" {name}_{n}(m);\n" for n in numbers}
        else:
            shared = f"{name}_{numbers[0]}"
            text.append(_shared_function(shared, between, [slots_in(bodies[n]) for n in numbers]))
            calls |= {n: f" {shared}(m, {copy});\n" for copy, n in enumerate(numbers)}
    return "".join(text) + _function(name, "".join(calls[n] for n in sorted(calls)))


def _function(name: str, body: str, more: str = "") -> str:
    return f"KERNEL {name}(double *m{more}) {{\n{body}}}\n"


def _shared_function(name: str, between: Sequence[str], copies: Sequence[Sequence[int]]) -> str:
    """Slots that move together from copy to copy, as a part's own do, take one entry in the table."""
    moves: dict[tuple[int, ...], int] = {}
    places = []
    for slots in zip(*copies, strict=True):
        move = tuple(slot - slots[0] for slot in slots)
        places.append(f"(m + {slots[0]})[at[{moves.setdefault(move, len(moves))}]]" if any(move) else f"m[{slots[0]}]")
    body = "".join(text + place for text, place in zip(between, [*places, ""], strict=True))
    table = array("int", f"{name}_moves", (shift for copy in zip(*moves, strict=True) for shift in copy))
    return table + _function(name, f" const int *at = {name}_moves + copy * {len(moves)};\n{body}", ", int copy")
