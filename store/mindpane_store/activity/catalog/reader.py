"""Read a session without letting its source fail, and estimate how much there is to read."""

import json
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from mindpane_store.activity.catalog.table import Entry
from mindpane_store.files import disk
from mindpane_store.files.erased import Erased
from mindpane_store.model.sessions.message import Message
from mindpane_store.model.sessions.source import SessionSource, Transcript


def read_safely(
    source: SessionSource,
    address: str,
    cursor: Any = None,
    read: Callable[[str, Any], Transcript] | None = None,
    *,
    erased: Erased | None = None,
) -> Transcript:
    """Read a session without its erased texts. If its source fails, it is marked as damaged."""

    def guarded(messages: Iterable[Message]) -> Iterator[Message]:
        try:
            yield from messages
        except Exception as error:
            transcript.cursor = None
            transcript.problems.append(failure(error))

    def failure(error: Exception) -> str:
        return (
            f"{address}: cannot be read ({error!r}). Tell the maker of the {source.title} source."
        )

    try:
        transcript = (read or source.read)(address, cursor)
    except Exception as error:
        return Transcript(os.path.basename(address), address, problems=[failure(error)])
    transcript.messages = guarded(transcript.messages)
    if erased and erased.scrubber:
        transcript.messages = _without(erased.scrubber.text, transcript, transcript.messages)
    return transcript


def _without(
    scrub: Callable[[str], str], transcript: Transcript, messages: Iterable[Message]
) -> Iterator[Message]:
    transcript.project = scrub(transcript.project)
    for message in messages:
        yield message.with_texts(scrub)
    # A cursor holds what was read of the session as a whole, such as its title.
    if scrub(kept := json.dumps(transcript.cursor)) != kept:
        transcript.cursor = None
    for name in ("title", "project", "agent", "branch"):
        setattr(transcript, name, scrub(getattr(transcript, name)))


def unread_bytes(entry: Entry) -> int:
    """Return the size of the entry's file, or 0 if only its new end will be read."""
    found = None if all(entry.cursors.values()) else disk.signature(entry.address)
    return found[2] if found else 0


def exceeds(entries: Sequence[Entry], count: int, size: int) -> bool:
    """Return True if there are more entries than `count`, or more bytes to read than `size`."""
    return len(entries) > count or sum(map(unread_bytes, entries)) > size
