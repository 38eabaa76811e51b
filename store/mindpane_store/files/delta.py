"""Byte differences between two versions of a file, so that history stores only what changed."""

import struct
from collections.abc import Iterator

_HUNK = struct.Struct("<QQQ")  # Where it starts, bytes removed, bytes inserted.
_ANCHOR = 48
_WORTH_SPLITTING = 512
_MAX_SPLITS = 6


def difference(old: bytes, new: bytes) -> bytes:
    hunks: list[bytes] = []
    _compare(old, 0, len(old), new, 0, len(new), hunks, _MAX_SPLITS)
    return b"".join(hunks)


def apply(content: bytearray, delta: bytes) -> None:
    position = shift = 0
    while position < len(delta):
        start, removed, inserted = _HUNK.unpack_from(delta, position)
        position += _HUNK.size
        content[start + shift : start + shift + removed] = delta[position : position + inserted]
        position += inserted
        shift += inserted - removed


def changed(delta: bytes) -> Iterator[tuple[int, int]]:
    """Yield the start and end of each hunk in the new content."""
    position = shift = 0
    while position < len(delta):
        start, removed, inserted = _HUNK.unpack_from(delta, position)
        yield start + shift, start + shift + inserted
        position += _HUNK.size + inserted
        shift += inserted - removed


def _compare(
    old: bytes,
    start: int,
    stop: int,
    new: bytes,
    begin: int,
    end: int,
    hunks: list[bytes],
    splits: int,
) -> None:
    head = _matching(old, start, new, begin, min(stop - start, end - begin), backwards=False)
    start, begin = start + head, begin + head
    tail = _matching(old, stop, new, end, min(stop - start, end - begin), backwards=True)
    stop, end = stop - tail, end - tail
    if splits and min(stop - start, end - begin) > _WORTH_SPLITTING:
        # Changes far apart (a time at the top, a message at the end) share the middle.
        middle = (start + stop) // 2
        found = _find_near(new, old[middle : middle + _ANCHOR], begin + middle - start, begin, end)
        if found >= 0:
            _compare(old, start, middle, new, begin, found, hunks, splits - 1)
            _compare(old, middle, stop, new, found, end, hunks, splits - 1)
            return
    if stop > start or end > begin:
        hunks += (_HUNK.pack(start, stop - start, end - begin), new[begin:end])


def _find_near(data: bytes, anchor: bytes, near: int, begin: int, end: int) -> int:
    before = data.rfind(anchor, max(begin, near - 4096), min(end, near + len(anchor)))
    found = [at for at in (before, data.find(anchor, near, end)) if at >= 0]
    return min(found, key=lambda at: abs(at - near)) if found else data.find(anchor, begin, end)


def _matching(old: bytes, at: int, new: bytes, to: int, limit: int, *, backwards: bool) -> int:
    """Count the bytes that agree from these positions, by comparing ever smaller blocks."""
    view, matched, step = memoryview(new), 0, 1 << 16
    while step:
        shift = -matched - step if backwards else matched
        fits = matched + step <= limit
        if fits and old.startswith(view[to + shift : to + shift + step], at + shift):
            matched += step
        else:
            step >>= 2
    return matched
