"""Find the lines that differ between two texts."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

# The comparison takes time in proportion to the product of the two lengths.
_MOST_COMPARED_PAIRS = 100_000**2


class Run(NamedTuple):
    """The lines `old[start:stop]`, which became `new[begin:end]`."""

    is_equal: bool
    start: int
    stop: int
    begin: int
    end: int


def line_diff(old: Sequence[str], new: Sequence[str]) -> Iterator[Run]:
    """Yield the equal and the changed runs that cover both texts, in order."""
    start = begin = 0
    for at, to, size in (*_equal_blocks(old, new), (len(old), len(new), 0)):
        if (start, begin) != (at, to):
            yield Run(False, start, at, begin, to)
        start, begin = at + size, to + size
        if size:
            yield Run(True, at, start, to, begin)


def _equal_blocks(old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[int, int, int]]:
    shortest = min(len(old), len(new))
    head = next((i for i in range(shortest) if old[i] != new[i]), shortest)
    tail = next((i for i in range(shortest - head) if old[~i] != new[~i]), shortest - head)
    yield 0, 0, head
    # A line that only one side has cannot match. Without those, the sides are mostly equal.
    shared = set(old[head : len(old) - tail]).intersection(new[head : len(new) - tail])
    olds, news = ([n for n in range(head, len(x) - tail) if x[n] in shared] for x in (old, new))
    pairs = _matches([old[n] for n in olds], [new[n] for n in news])
    at, to, size = head, head, 0
    for a, b in pairs:
        if olds[a] != at + size or news[b] != to + size:
            yield from [(at, to, size)] if size else ()
            at, to, size = olds[a], news[b], 0
        size += 1
    yield at, to, size
    yield len(old) - tail, len(new) - tail, tail


def _matches(old: list[str], new: list[str]) -> Iterator[tuple[int, int]]:
    """Yield the two places of each line in a longest common subsequence."""
    if old == new:
        yield from enumerate(range(len(new)))
    elif len(old) * len(new) <= _MOST_COMPARED_PAIRS:
        from rapidfuzz.distance import Indel

        for a, b, size in Indel.opcodes(old, new).as_matching_blocks():
            yield from enumerate(range(b, b + size), a)


def differing_lines(old: str, new: str, context: int = 0) -> tuple[int, str, str]:
    """Return where the first line that differs starts, and both texts without their shared ends.

    It compares blocks, so a small change to a large text is found without splitting it.
    """
    head = _shared_length(old, new)
    tail = _shared_length(old[head:][::-1], new[head:][::-1])
    stop = len(old) - tail
    for _ in range(context + 1):
        head = max(0, old.rfind("\n", 0, head))
        stop = old.find("\n", stop) + 1 or len(old)
    head += bool(head)
    return head, old[head:stop], new[head : stop + len(new) - len(old)]


def _shared_length(old: str, new: str) -> int:
    length, block = 0, 1 << 16
    while block:
        part = old[length : length + block]
        if len(part) == block and new.startswith(part, length):
            length += block
        else:
            block //= 2
    return length
