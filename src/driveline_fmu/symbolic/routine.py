"""A routine calls kernels and adds up vectors, so that the stages of a method share one copy of the equations."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass


def padded(length: int) -> int:
    return length + -length % 4


@dataclass(frozen=True)
class Sums:
    """Sets vectors to weighted sums of others, as those were before. Each vector is named by its first slot.

    Spare slots must follow each, up to its `padded` length, so that C needs no second loop for the odd ones.
    """

    length: int
    terms: Mapping[str, Sequence[tuple[float, str]]]


@dataclass(frozen=True)
class If:
    slot: str
    then: "Routine"
    otherwise: "Routine" = ()


@dataclass(frozen=True)
class While:
    slot: str
    body: "Routine"


Routine = Sequence[str | Sums | If | While]  # a string is a kernel's name


def kernels_in(routine: Routine) -> Iterator[str]:
    for step in routine:
        if isinstance(step, str):
            yield step
        elif not isinstance(step, Sums):
            yield from kernels_in(step.body if isinstance(step, While) else [*step.then, *step.otherwise])


def as_python(routine: Routine, slots: Mapping[str, int], indent: str = " ") -> str:
    lines = []
    for step in routine:
        match step:
            case str():
                lines.append(f"{indent}{step}(m)\n")
            case If(slot, then, otherwise):
                lines += [f"{indent}if m[{slots[slot]}]:\n", as_python(then, slots, f"{indent} ")]
                lines += [f"{indent}else:\n", as_python(otherwise, slots, f"{indent} ")] * bool(otherwise)
            case While(slot, body):
                lines += [f"{indent}while m[{slots[slot]}]:\n", as_python(body, slots, f"{indent} ")]
            case Sums(length, terms):
                sources = _sources(step)
                lines += [f"{indent}{x}s = m[{slots[v]}:{slots[v] + length}]\n" for v, x in sources.items()]
                for target, each in terms.items():
                    names = [sources[vector] for weight, vector in each if weight]
                    loop = (
                        f"for {', '.join(names)}, in zip({'s, '.join(names)}s)"
                        if names
                        else f"for _ in range({length})"
                    )
                    total = f"{names[0]}s" if len(names) == 1 and each[0][0] == 1 else f"[{_sum(each, sources)} {loop}]"
                    lines.append(f"{indent}m[{slots[target]}:{slots[target] + length}] = {total}\n")
    return "".join(lines)


def as_c(routine: Routine, slots: Mapping[str, int], functions: Mapping[str, str], indent: str = " ") -> str:
    """`functions` are the kernels' names in C. The operations and their order are those of `as_python`."""
    lines = []

    def block(head: str, body: Routine) -> str:
        return f"{indent}{head} {{\n{as_c(body, slots, functions, f'{indent} ')}{indent}}}\n"

    for step in routine:
        match step:
            case str():
                lines.append(f"{indent}{functions[step]}(m);\n")
            case If(slot, then, otherwise):
                lines += [block(f"if (m[{slots[slot]}])", then), block("else", otherwise) * bool(otherwise)]
            case While(slot, body):
                lines.append(block(f"while (m[{slots[slot]}])", body))
            case Sums(length, terms):
                sources = _sources(step)
                lines.append(f"{indent}for (int i = 0; i < {padded(length)}; i++) {{\n")
                lines += [f"{indent} double {x} = m[{slots[vector]} + i];\n" for vector, x in sources.items()]
                lines += [f"{indent} m[{slots[v]} + i] = {_sum(each, sources)};\n" for v, each in terms.items()]
                lines.append(f"{indent}}}\n")
    return "".join(lines)


def _sources(sums: Sums) -> dict[str, str]:
    vectors = dict.fromkeys(vector for each in sums.terms.values() for weight, vector in each if weight)
    return {vector: f"x{number}" for number, vector in enumerate(vectors)}


def _sum(terms: Sequence[tuple[float, str]], sources: Mapping[str, str]) -> str:
    return " + ".join(f"{float(w)!r} * " * (w != 1) + sources[vector] for w, vector in terms if w) or "0.0"
