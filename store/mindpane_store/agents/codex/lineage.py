"""Follow a Codex rollout's `history_base`, which names the file with its earlier records.

An edited prompt starts `<thread>_<rollout>.jsonl`, and a fork starts a thread of its own.
"""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, takewhile

from mindpane_store.errors import StoreError
from mindpane_store.files.jsonl import Line, Record
from mindpane_store.model.sessions.fields import object_of, text_of
from mindpane_store.model.sessions.log import Log

_AROUND_IDS = re.compile(r"^rollout-(\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d-)?|\.jsonl(\.zst)?$")
_ROLLOUT_ID = re.compile(r"_[0-9a-f-]{36}$")

Find = Callable[[str], list[str]]  # The paths of the files whose names have an id.


def id_in(name: str) -> str:
    """Return the id of the thread that a file belongs to."""
    return _ROLLOUT_ID.sub("", _AROUND_IDS.sub("", name))


def with_history(log: Log, find: Find) -> Iterable[Line]:
    """Return a log's header, the records that it inherits, and then its own."""
    lines = iter(log.lines())
    if log.is_resumed or not (header := next(lines, None)):
        return lines
    if "subagent" in object_of(_payload(header).get("source")):  # Its parent shows that part.
        return chain([header], lines)
    parts: list[Iterable[Line]] = [lines]
    path, seen, base = str(log.path), {log.path.name}, _payload(header).get("history_base")
    while thread := text_of(object_of(base).get("thread_id")):
        paths = [found for found in find(thread) if os.path.basename(found) not in seen]
        if not (path := _holder(paths, object_of(base))):
            cause = f"its first messages are in the log of {thread}, which is missing"
            log.report(StoreError(cause, "Put that log back.", log.path))
            break
        seen.add(os.path.basename(path))
        earlier = _before(path, object_of(base))
        first = next(earlier, None)
        parts.append(chain([first] if first else (), earlier))
        base = first and _payload(first).get("history_base")
    return chain([header], *reversed(parts))


def _payload(line: Line) -> Record:
    return object_of(line[2].get("payload"))


def _holder(paths: list[str], base: Record) -> str:
    """Choose among a thread's files the one in which a record ends where `base` says."""
    end, offset = base.get("end_ordinal_exclusive"), base.get("end_byte_offset")
    if len(paths) < 2 or type(end) is not int:
        return next(iter(paths), "")

    def fits(path: str) -> bool:
        lines = iter(Log(path).lines())
        if not any(record.get("ordinal") == end - 1 for _, _, record in lines):
            return False
        following = next(lines, None)
        if path.endswith(".zst"):
            return True
        return offset == (following[0] if following else os.path.getsize(path))

    # The id is that of a rollout, and a thread's first rollout has the thread's own.
    paths.sort(key=lambda path: f"{base['thread_id']}.jsonl" not in path)
    return next(filter(fits, paths), paths[0])


def _before(path: str, base: Record) -> Iterator[Line]:
    """Yield the inherited lines. They have no offset, as no read of the heir can start there."""

    def is_inherited(line: Line) -> bool:
        place, end = line[2].get("ordinal"), base.get("end_ordinal_exclusive")
        if type(place) is not int:
            place, end = line[0] or 0, base.get("end_byte_offset")
        return type(end) is not int or place < end

    return ((None, *line[1:]) for line in takewhile(is_inherited, Log(path).lines()))
