"""Orders a kernel's nodes into statements, so that the untaken side of a branch costs nothing."""

import zlib
from bisect import bisect
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cache
from itertools import accumulate, islice, pairwise

from driveline_fmu.symbolic.graph import LEAVES, Graph, Kernel

Test = tuple[int, bool]  # a node, and the truth value that it must have
DEEPEST_EXPRESSION, LARGEST_EXPRESSION = 24, 100
# The size of one function. Larger ones take a compiler more time for each line, and run no faster.
SMALLEST_PIECE, LARGEST_PIECE = 300, 600


@dataclass(frozen=True)
class Statement:
    node: int
    guard: tuple[Test, ...]  # outermost first
    size: int  # its operations


def schedule(graph: Graph, kernel: Kernel, named: set[int]) -> list[Statement]:
    """A statement for each node in `named` and each that is used twice. The others stand inside an expression."""
    order = graph.reached(kernel.values())
    operands = {index: () if graph.nodes[index][0] in LEAVES else graph.nodes[index][1:] for index in order}
    guards = _guards(graph, kernel, order, operands)
    uses = Counter([*kernel.values(), *(operand for index in order for operand in operands[index])])
    least_uses = {"number": float("inf"), "load": 3}
    named = named | {index for index in order if uses[index] >= least_uses.get(graph.nodes[index][0], 2)}
    named |= _too_long(operands, named)
    # A test that guards no statement stays inside its expression, where a clip takes one instruction.
    pending = [index for index in named if operands[index]]
    while pending:
        tests = {test for test, _ in guards[pending.pop()]} - named
        named |= tests
        pending += [test for test in tests if operands[test]]
    guards |= {index: frozenset(t for t in guards[index] if t[0] in named) for index in named if not operands[index]}

    needs: dict[int, set[int]] = {}
    size: dict[int, int] = {}
    for index in order:
        inner = [operand for operand in operands[index] if operand not in named]
        size[index] = bool(operands[index]) + sum(size[operand] for operand in inner)
        needs[index] = (set(operands[index]) & named).union(*(needs[operand] for operand in inner))
    blocks = _in_blocks({index: needs[index] | {test for test, _ in guards[index]} for index in sorted(named)}, guards)
    return [Statement(index, guard, max(size[index], 1)) for index, guard in blocks.items()]


def _too_long(operands: dict[int, tuple[int, ...]], named: set[int]) -> set[int]:
    """The nodes at which an expression must be broken."""
    found, depth, size = set(), dict[int, int](), dict[int, int]()
    for index, own in operands.items():
        inner = [operand for operand in own if operand in depth]
        deep, large = 1 + max(map(depth.__getitem__, inner), default=0), bool(own) + sum(map(size.__getitem__, inner))
        if deep >= DEEPEST_EXPRESSION or large >= LARGEST_EXPRESSION:
            found.add(index)
        elif index not in named:
            depth[index], size[index] = deep, large
    return found


def in_pieces(graph: Graph, statements: list[Statement]) -> list[list[Statement]]:
    """Cut where the code says, not at a count, so that the statements of like parts fall into like pieces."""

    @cache
    def shape(index: int, depth: int = 2) -> str:
        operation, *operands = graph.nodes[index]
        return str(operation) + "".join(shape(x, depth - 1) for x in operands if depth and operation not in LEAVES)

    def rank(at: int) -> tuple[int, int]:
        before, after = statements[at - 1], statements[at]
        broken_blocks = len(set(before.guard) & set(after.guard))
        return broken_blocks, zlib.crc32((shape(before.node) + shape(after.node)).encode())

    cuts, reached = [0], list(accumulate((statement.size for statement in statements), initial=0))
    while statements and reached[-2] - (done := reached[cuts[-1]]) > LARGEST_PIECE:
        first, last = (bisect(reached, done + size) for size in (SMALLEST_PIECE, LARGEST_PIECE))
        cuts.append(min(range(first, last + 1), key=rank))
    return [statements[start:end] for start, end in pairwise([*cuts, len(statements)])]


def _guards(
    graph: Graph, kernel: Kernel, order: list[int], operands: dict[int, tuple[int, ...]]
) -> dict[int, frozenset[Test]]:
    """For each node, the tests that hold wherever its value is needed."""
    guards = dict.fromkeys(kernel.values(), frozenset[Test]())
    for index in reversed(order):
        for position, operand in enumerate(operands[index]):
            guard = guards[index]
            if graph.nodes[index][0] == "select" and position:
                guard |= {(operands[index][0], position == 1)}
            known = guards.get(operand)
            guards[operand] = guard if known is None or known is guard else known & guard
    return guards


def _in_blocks(needs: dict[int, set[int]], guards: dict[int, frozenset[Test]]) -> dict[int, tuple[Test, ...]]:
    """Stay under one guard for as long as anything is ready there, so that few tests are repeated."""
    waiting_on = defaultdict(list)
    ready: dict[frozenset[Test], list[int]] = {}
    ready_under: dict[Test, dict[frozenset[Test], None]] = defaultdict(dict)

    def release(index: int) -> None:
        if guards[index] not in ready:
            for test in guards[index]:
                ready_under[test][guards[index]] = None
        ready.setdefault(guards[index], []).append(index)

    for index, needed in needs.items():
        for other in needed:
            waiting_on[other].append(index)
        if not needed:
            release(index)
    blocks: dict[int, tuple[Test, ...]] = {}
    position: dict[int, int] = {}
    current, nested = frozenset[Test](), tuple[Test, ...]()
    while ready:
        if current not in ready:
            near = [guard for test in reversed(nested) for guard in islice(ready_under[test], 8)]
            choices = near or [frozenset() if frozenset() in ready else next(iter(ready))]
            current = max(choices, key=lambda guard, here=current: (len(guard & here), -len(guard)))  # type: ignore[misc]
            nested = tuple(sorted(current, key=lambda test: (position[test[0]], test[1])))
        index = ready[current].pop()
        if not ready[current]:
            del ready[current]
            for test in current:
                del ready_under[test][current]
        position[index], blocks[index] = len(blocks), nested
        for other in waiting_on[index]:
            needs[other].remove(index)
            if not needs[other]:
                release(other)
    return blocks
