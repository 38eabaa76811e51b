"""An agent's state in plain JSON and Markdown files. Only what is exported here is public."""

from __future__ import annotations

from typing import TYPE_CHECKING

from mindpane_store.errors import (
    BrokenFileError,
    ConflictError,
    InvalidValueError,
    LockTimeoutError,
    NotFoundError,
    ReadOnlyError,
    StoreError,
    UntrustedError,
)
from mindpane_store.store import Store

if TYPE_CHECKING:
    from mindpane_store.collections.entry import Entry
    from mindpane_store.sessions.models import Message, Session, ToolCall

__all__ = [
    "BrokenFileError",
    "ConflictError",
    "Entry",
    "InvalidValueError",
    "LockTimeoutError",
    "Message",
    "NotFoundError",
    "ReadOnlyError",
    "Session",
    "Store",
    "StoreError",
    "ToolCall",
    "UntrustedError",
]

# These need pydantic, which takes longer to import than a whole search does to run.
_LAZY = {
    "Entry": "collections.entry",
    "Message": "sessions.models",
    "Session": "sessions.models",
    "ToolCall": "sessions.models",
}


def __getattr__(name: str) -> object:
    from importlib import import_module

    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_LAZY[name]}"), name)
