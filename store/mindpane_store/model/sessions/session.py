"""A session as callers get it."""

from __future__ import annotations

from datetime import datetime
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict

from mindpane_store.model.sessions.actions import changed_files
from mindpane_store.model.sessions.message import Message, Usage
from mindpane_store.model.sessions.source import Transcript
from mindpane_store.model.sessions.summary import OWN_SOURCE
from mindpane_store.model.sessions.transcript import Tally


class Session(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    id: str
    title: str
    source: str = OWN_SOURCE
    model: str = ""
    project: str = ""
    branch: str = ""
    agent: str = ""
    status: str = ""
    state: str | None = None  # "working", "waiting" or "idle" while another agent runs it.
    waiting_for: str | None = None
    may_be_waiting: bool = False
    parent: str | None = None
    created_at: datetime
    updated_at: datetime
    pinned: bool = False
    archived: bool = False
    problems: list[str] = []
    path: Path
    usage: Usage | None = None
    subagents: list[str] = []
    messages: list[Message] = []

    @property
    def files(self) -> list[str]:
        """The files that the session's tools changed."""
        return changed_files(self.messages, self.project)

    @property
    def live(self) -> bool:
        return self.state is not None

    @property
    def damaged(self) -> bool:
        return bool(self.problems)

    @property
    def message_count(self) -> int:
        return len(self.messages)

    @classmethod
    def of(
        cls, transcript: Transcript, session_id: str, source: str, *, is_pinned: bool
    ) -> Session:
        messages = list(transcript.messages)
        tally = Tally.of(messages)
        created, updated = tally.time_span(transcript)
        derived = {"title": tally.title(transcript), "created_at": created, "updated_at": updated}
        known = {"id": session_id, "source": source, "pinned": is_pinned or transcript.pinned}
        used = [message.usage for message in messages if message.usage]
        said = {"messages": messages, "usage": sum(used, Usage()) if used else None}
        return cls.model_validate(vars(transcript) | derived | known | said)

    def as_json(self, *, with_images: bool = False) -> dict[str, Any]:
        counts = {"message_count": self.message_count, "damaged": self.damaged}
        left_out: dict[str, Any] = {"provider_data": True}
        if not with_images:
            left_out["attachments"] = {"__all__": {"data"}}
        fields = self.model_dump(mode="json", exclude={"messages": {"__all__": left_out}})
        messages = fields.pop("messages")
        return fields | counts | {"files": self.files, "messages": messages}
