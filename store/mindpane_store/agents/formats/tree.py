"""Logs whose records name their parents, so that a rewind leaves a branch behind."""

from collections.abc import Iterable, Iterator

from mindpane_store.files.jsonl import Line
from mindpane_store.model.sessions.fields import text_of
from mindpane_store.model.sessions.log import Log

_SPOKEN = "message", "user"  # Only these can start a new root; others may just lack a parent.


def last_branch(log: Log, own: str, parent: str) -> Iterator[Line]:
    """Yield the lines that lead to the last one. `own` and `parent` are the keys of their ids."""
    left = left_behind(log.lines(), own, parent, is_tail=log.is_resumed)
    if left and log.is_resumed:
        log.restart()
        left = left_behind(log.lines(), own, parent)
    return (line for place, line in enumerate(log.lines()) if place not in left)


def left_behind(lines: Iterable[Line], own: str, parent: str, *, is_tail: bool = False) -> set[int]:
    """Return the positions of the lines on abandoned branches.

    A line whose parent is missing follows the line before it. With `is_tail` the parent may be
    earlier in the file, so such a line counts as a rewind. A side record, such as a title, moves
    nothing, whichever line it names as its parent.
    """
    places: dict[str, int] = {}
    parents: list[int] = []
    name, headers, sides, leaf = "", set(), [], -1
    for place, (_, _, record) in enumerate(lines):
        before, name = name, text_of(record.get(own)) or name
        if name == before:  # It has no id, or is the second piece of one record.
            parents.append(place - 1)
        elif record.get("type") == "leaf":  # It moves the end of the conversation to its target.
            target = record.get("targetId")
            parents.append(places.get(text_of(target), place - 1 if target and not is_tail else -1))
        elif record.get(parent, "") is None and record.get("type") in _SPOKEN:
            parents.append(-1)
        else:
            parents.append(places.get(text_of(record.get(parent)), -1 if is_tail else place - 1))
        places[name] = place
        if record.get("type") == "session":
            headers.add(place)
        if record.get("type") == "system" and record.get("subtype") != "rewind":
            sides.append(place)
        elif record.get("appendMode") != "side":
            leaf = place
    left = set(range(len(parents)))
    while leaf >= 0:
        left.remove(leaf)
        leaf = parents[leaf]
    for place in sides:
        if parents[place] not in left:
            left.discard(place)
    return left - headers
