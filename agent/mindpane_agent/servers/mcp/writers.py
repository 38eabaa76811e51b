"""The tools that write. A method's docstring is what the calling model reads."""

from typing import Annotated

from pydantic import Field, SkipValidation, WithJsonSchema

from mindpane_agent.servers.mcp.paging import PAGE_CHARACTERS
from mindpane_agent.servers.mcp.readers import AgentName
from mindpane_agent.tools.reading import memory_of
from mindpane_store import InvalidValueError, Store
from mindpane_store.files.authors import acting_author
from mindpane_store.limits import MEBIBYTE
from mindpane_store.state.config.known_settings import MEMORY_REVIEW
from mindpane_store.state.memory.inbox import replace_passage
from mindpane_store.text.masking import MASK, REDACTED, redact
from mindpane_store.text.unicode import as_text

Text = Annotated[str, Field(max_length=PAGE_CHARACTERS)]
Key = Annotated[str, Field(min_length=1, max_length=500)]
# The SDK parses a string as JSON unless the argument is declared as one.
AnyValue = Annotated[str, SkipValidation, WithJsonSchema({})]
Lifetime = Annotated[float | None, Field(gt=0, lt=1e10, description="Seconds until it expires")]

WAITING = "Not saved yet: it waits in mindpane's inbox until the user accepts it."


class Writers:
    def __init__(self, store: Store, *, review: bool) -> None:
        self._store, self._inbox, self._review = store, store.inbox, review

    def append_project_memory(self, text: Text, agent: AgentName = "") -> str:
        """Add one lasting fact about this project to its memory, in a sentence or two."""
        file = memory_of(self._store, agent)
        if self._under_review():
            self._inbox.propose("memory", text, author=acting_author.get(), agent=agent)
            return WAITING
        file.append(text)
        return f"Added to {file.path.name}."

    def replace_project_memory(self, old_text: Text, new_text: Text, agent: AgentName = "") -> str:
        """Correct one passage of the memory, or remove it. `old_text` must occur exactly once."""
        if not old_text.strip():
            raise InvalidValueError("old_text is empty", "To add, use append_project_memory.")
        file = memory_of(self._store, agent)
        # Only what the caller can read may be matched, or guesses would spell a secret out.
        is_unseen = old_text.replace("\r\n", "\n") not in redact(text := file.read())
        if (is_unseen and redact(text) != text) or (REDACTED in old_text and old_text not in text):
            cause = "the passage to replace is not in the file, or takes in a masked secret"
            raise InvalidValueError(cause, "Copy a passage that has no mask.", file.path)
        if self._under_review():
            author = acting_author.get()
            self._inbox.propose("memory", new_text, replaces=old_text, author=author, agent=agent)
            return WAITING
        replace_passage(file, old_text, new_text)
        return f"Replaced in {file.path.name}."

    def append_system_context(self, text: Text) -> str:
        """Propose a standing instruction that the user wants followed from now on."""
        self._inbox.propose("context", text, author=acting_author.get())
        return WAITING

    def kv_set(self, key: Key, value: AnyValue, ttl: Lifetime = None) -> str:
        """Put any JSON value in the key-value store, in place of what the key held."""
        text = as_text(value)
        if len(text) > MEBIBYTE:
            raise InvalidValueError("the value is over 1 MiB", "Store less under one key.")
        if MASK in text or REDACTED in text:
            cause = "the value holds a masked secret, which would overwrite the real one"
            raise InvalidValueError(cause, "Keep your data under another key.")
        if self._under_review():
            self._inbox.propose_value(key, value, author=acting_author.get(), ttl=ttl)
            return WAITING
        self._store.storage.set(key, value, ttl=ttl)
        return "Saved."

    def _under_review(self) -> bool:
        return self._review or self._store.settings.value(MEMORY_REVIEW)
