"""What the chat's tools and the MCP server's tools both read, with secrets masked."""

from typing import Any

from mindpane_store import Store
from mindpane_store.files.text_file import TextFile
from mindpane_store.state.memory.project import MemoryFile
from mindpane_store.text.masking import redact, redacted_value


def memory_of(store: Store, agent: str) -> MemoryFile:
    return store.memory.agent(agent) if agent else store.memory


def read_memory(store: Store, agent: str = "") -> str:
    """Return the project's memory, or a worker agent's."""
    return read_masked(memory_of(store, agent))


def read_masked(file: TextFile) -> str:
    """Return a file's text, after a note if some of its letters cannot be read."""
    text = redact(file.read())
    return f"[{note}]\n{text}" if "\ufffd" in text and (note := file.encoding_note()) else text


def search_shared(
    store: Store, query: str, limit: int, offset: int = 0, **scope: Any
) -> list[dict[str, Any]]:
    """Search what the user shares with agents, and return one row for each hit."""
    hits = store.search.query(query, limit, shared_only=True, offset=offset, **scope)
    return [redacted_value(hit.as_json()) for hit in hits]
