"""The failures that users can cause, and can mend from the message alone."""

import re
from collections.abc import Iterable
from difflib import SequenceMatcher

_MOST_CHOICES, _MOST_RELATED = 12, 6


class DrivelineError(Exception):
    """Base of every error that the command prints without a traceback."""


class InputError(DrivelineError, ValueError):
    """A name, value or file is wrong. The message says where, what was given and what is allowed."""


class SimulationError(DrivelineError):
    """A run stopped before its stop time."""


def missing_extra(extra: str, purpose: str) -> InputError:
    """The project is not on PyPI, where its name could be a stranger's, so the command gives a path."""
    return InputError(f'{purpose} needs the `{extra}` extra. In your clone of the project: pip install ".[{extra}]"')


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the name of which `name` is a misspelling, or else some that there are.

    Looking alike is not enough to be meant: `weight` is not `height`, nor `min_speed` `max_speed`.
    """
    names, typed = list(dict.fromkeys(known)), _levels(name[:200])

    def likeness(other: str) -> float:
        return SequenceMatcher(None, name[:200].lower(), other.lower()).ratio()

    if meant := [other for other in names if _is_misspelt(typed, _levels(other))]:
        return f"Did you mean '{max(meant, key=likeness)}'?"
    if len(names) <= _MOST_CHOICES:
        partly = [other for other in names if _levels(other)[-1:] and typed == [_levels(other)[-1][-1:]]]
        if len(partly) == 1:
            return f"Did you mean '{partly[0]}'?"
        return f"Choose from: {', '.join(names)}." if names else "There are none."
    words = [word for word in typed[-1] if len(word) > 2] if typed else []
    related = [other for other in names if any(word in other.lower() for word in words)]
    siblings = [other for other in names if other.startswith(name.partition(".")[0] + ".")]
    offered = sorted(related or siblings or names[:1000], key=likeness, reverse=True)[:_MOST_RELATED]
    return f"Among the names are: {', '.join(offered)}."


def _levels(name: str) -> list[list[str]]:
    """The words of each dotted part."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()
    return [words for part in re.split(r"[./]", spaced) if (words := re.findall(r"[^\W\d_]+|\d+", part))]


def _is_misspelt(typed: list[list[str]], real: list[list[str]]) -> bool:
    """Every level that was typed is there in order, the last one last. Others may have been left out."""
    if not typed or not real:
        return False
    if "".join(map("".join, typed)) == "".join(map("".join, real)):
        return True
    outer = iter(real[:-1])
    return _same_words(typed[-1], real[-1]) and all(any(_same_words(t, r) for r in outer) for t in typed[:-1])


def _same_words(typed: list[str], real: list[str]) -> bool:
    if len(typed) != len(real):
        return _is_typo("".join(typed), "".join(real), most=1)
    orders = ((typed, real), (sorted(typed), sorted(real)))
    return any(all(_is_typo(a, b) or (len(a) > 2 and b.startswith(a)) for a, b in zip(*o, strict=True)) for o in orders)


def _is_typo(typed: str, real: str, most: int = 2) -> bool:
    """A letter or two added, dropped, changed or swapped. A changed first letter usually makes another word."""
    if typed == real:
        return True
    longest = max(len(typed), len(real))
    if longest < 3 or abs(len(typed) - len(real)) > most or re.findall(r"\d+", typed) != re.findall(r"\d+", real):
        return False
    if typed[0] != real[0] and typed[1:] != real and typed != real[1:] and typed[1::-1] != real[:2]:
        return False
    shared = sum(block.size for block in SequenceMatcher(None, typed, real).get_matching_blocks())
    return longest - shared <= min(most, 1 + (longest > 7))
