"""A message of any session. It is a plain class, because indexing makes millions."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

CUT = "cut"
MENTION = "mention"  # The name of a call on a user's message, whose result an `@` brought in.
SUMMARY = "Summary of the conversation so far:"  # How the message of `/compact` starts.


class _Fields:
    """Lets a dataclass with slots be iterated as pairs of a field's name and its value."""

    __slots__: tuple[str, ...] = ()

    def __iter__(self) -> Iterator[tuple[str, Any]]:
        return ((name, getattr(self, name)) for name in self.__slots__)


@dataclass(slots=True)
class ToolCall(_Fields):
    """A tool call and its result. `failed` and `exit_code` are set if the log records them.

    A failed call that never ran has `denied_by`: "user", "hook", or "rule" for a permission rule.
    """

    name: str
    arguments: str = ""
    result: str = ""
    failed: bool = False
    exit_code: int | None = None
    denied_by: str = ""

    def __hash__(self) -> int:
        return hash((self.name, self.arguments))  # A result can be megabytes long.

    def __iter__(self) -> Iterator[tuple[str, Any]]:
        """Yield the fields that mindpane's own files store."""
        return ((name, getattr(self, name)) for name in ("name", "arguments", "result"))


@dataclass(slots=True, unsafe_hash=True)
class Attachment(_Fields):
    """An image or a document that came with a message.

    `data` is its bytes in base64. Those in another agent's log stay there.
    """

    media_type: str
    name: str = ""
    data: str = field(default="", repr=False)


@dataclass(slots=True, unsafe_hash=True)
class Usage(_Fields):
    """The tokens of one reply. `input_tokens` leaves out those read from or put in a cache."""

    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0

    @property
    def total(self) -> int:
        return sum(count for _, count in self)

    def __add__(self, other: Usage | None) -> Usage:
        return Usage(*(count + getattr(other, name, 0) for name, count in self))


@dataclass(slots=True, unsafe_hash=True)
class Message(_Fields):
    """One message. `status` is "cut" for a reply that did not finish.

    `provider_data` is what the reply's provider needs back with it. It is never shared.
    `after_compaction` marks the first message after the agent replaced its context with a summary.
    """

    role: str
    content: str
    timestamp: datetime | None = None
    channel: str = ""
    tool_calls: tuple[ToolCall, ...] = ()
    status: str = ""
    model: str = ""
    attachments: tuple[Attachment, ...] = ()
    usage: Usage | None = None
    provider_data: dict[str, Any] | None = field(default=None, hash=False, repr=False)
    after_compaction: bool = False

    @property
    def is_cut(self) -> bool:
        return self.status == CUT

    def with_texts(self, change: Callable[[str], str]) -> Message:
        """Return a copy with `change` applied to its text, reasoning, calls and file names."""
        calls = tuple(
            replace(call, arguments=change(call.arguments), result=change(call.result))
            for call in self.tool_calls
        )
        files = tuple(replace(file, name=change(file.name)) for file in self.attachments)
        copy = replace(self, content=change(self.content), tool_calls=calls, attachments=files)
        if self.provider_data and (thought := change(self.reasoning)) != self.reasoning:
            copy.provider_data = reasoning_alone(thought)
        return copy

    @property
    def is_summary(self) -> bool:
        """True for the summary that `/compact` wrote. Only its words survive in every format."""
        return self.role == "system" and self.content.startswith(SUMMARY)

    @property
    def reasoning(self) -> str:
        """The model's reasoning, as far as its provider lets it be read."""
        parts = (self.provider_data or {}).get("parts")
        texts = (
            part.get("content")
            for part in (parts if isinstance(parts, list) else ())
            if isinstance(part, dict) and part.get("part_kind") == "thinking"
        )
        return "\n\n".join(text.strip() for text in texts if isinstance(text, str)).strip()


def reasoning_alone(text: str) -> dict[str, Any] | None:
    """Wrap reasoning as `provider_data` that is shown, but never sent to a provider."""
    return {"parts": [{"part_kind": "thinking", "content": text}]} if text.strip() else None
