"""A few messages from a session of any size."""

from __future__ import annotations

from itertools import islice

from mindpane_store.sessions.models import Message
from mindpane_store.sessions.reading import Reading
from mindpane_store.sessions.shelf import File


def excerpt(file: File, start: int, count: int) -> tuple[list[Message], list[str]]:
    """The messages, and the problems met on the way. A large log's tool calls may be bare."""
    if file.is_refused:
        return [], file.facts["problems"]
    reading = Reading(file.path)
    reading.with_tools = not reading.is_large
    messages = reading.messages(file.shelf.reader)
    # A result can come after its call, so a small file is read to its end first.
    chosen = list(islice(list(messages) if reading.with_tools else messages, start, start + count))
    return [Message.model_validate(message) for message in chosen], reading.problems
