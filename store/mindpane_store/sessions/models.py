"""A session as callers get it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, overload

from pydantic import BaseModel, ConfigDict

from mindpane_store.sessions.summary import OWN_SOURCE
from mindpane_store.sessions.transcript import CUT, Said, Transcript, shown_title, time_span


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class ToolCall(_Frozen):
    name: str
    arguments: str = ""
    result: str = ""


class Message(_Frozen):
    role: str
    content: str
    timestamp: datetime | None = None
    channel: str = ""
    tool_calls: tuple[ToolCall, ...] = ()
    status: str = ""

    @property
    def is_cut(self) -> bool:
        return self.status == CUT


class LazyMessages(Sequence[Message]):
    def __init__(self, said: list[Said]) -> None:
        self._said = said

    def __len__(self) -> int:
        return len(self._said)

    def __iter__(self) -> Iterator[Message]:
        return map(Message.model_validate, self._said)

    @overload
    def __getitem__(self, index: int) -> Message: ...

    @overload
    def __getitem__(self, index: slice) -> LazyMessages: ...

    def __getitem__(self, index: int | slice) -> Message | LazyMessages:
        if isinstance(index, slice):
            return LazyMessages(self._said[index])
        return Message.model_validate(self._said[index])


class Session(_Frozen):
    id: str
    title: str
    source: str = OWN_SOURCE
    model: str = ""
    project: str = ""
    agent: str = ""
    status: str = ""
    created_at: datetime
    updated_at: datetime
    pinned: bool = False
    archived: bool = False
    problems: list[str] = []
    path: Path
    messages: list[Message] = []

    @property
    def damaged(self) -> bool:
        return bool(self.problems)

    @property
    def message_count(self) -> int:
        return len(self.messages)

    def as_json(self) -> dict[str, Any]:
        counts = {"message_count": self.message_count, "damaged": self.damaged}
        fields = self.model_dump(mode="json")
        messages = fields.pop("messages")
        return fields | counts | {"messages": messages}


def to_session(
    transcript: Transcript, session_id: str, path: Path, modified: float, **known: Any
) -> Session:
    """`known` holds the fields that the file itself cannot say, such as `source`."""
    created, updated = time_span(transcript, modified)
    title = shown_title(transcript, path.name if transcript.get("problems") else session_id)
    derived = {
        "id": session_id,
        "path": path,
        "title": title,
        "created_at": created,
        "updated_at": updated,
    }
    return Session.model_validate({**transcript, **derived, **known})
