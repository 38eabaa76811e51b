"""Who is making a change, for the file's history."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

APP = "app"
COMMAND_LINE = "command line"
MODEL_AUTHOR = "model"
LIBRARY = "library"

acting_author: ContextVar[str] = ContextVar("acting_author", default="")


@contextmanager
def authored_by(author: str) -> Iterator[None]:
    """Attribute the writes in this block, and in its `asyncio.to_thread` calls, to `author`."""
    token = acting_author.set(author)
    try:
        yield
    finally:
        acting_author.reset(token)
