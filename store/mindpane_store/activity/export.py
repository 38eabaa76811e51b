"""A session as a document to keep or share."""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import TYPE_CHECKING

from mindpane_store.files import disk
from mindpane_store.model.sessions.message import Message

if TYPE_CHECKING:
    from mindpane_store.model.sessions.session import Session


def to_json(session: Session) -> str:
    return json.dumps(session.as_json(with_images=True), indent=2, ensure_ascii=False) + "\n"


def export_to_file(session: Session, path: Path, form: str | None = None) -> None:
    """Write a session to a new file. With no `form`, a name that ends in `.json` gets JSON."""
    is_json = (form or path.suffix.lower().removeprefix(".")) == "json"
    disk.create_file(path, (to_json if is_json else to_markdown)(session).encode())


def byline(session: Session) -> str:
    """Return a session's date, model, agent, id, branch and tokens on one line."""
    facts = [f"{session.created_at:%Y-%m-%d %H:%M} UTC", session.model, session.agent, session.id]
    facts += (session.branch, f"{session.usage.total:,} tokens" if session.usage else "")
    return " · ".join(filter(None, facts))


def to_markdown(session: Session) -> str:
    parts = [f"# {' '.join(session.title.split())}", byline(session)]
    for message in session.messages:
        parts += _message_parts(message)
    for heading, items in (("Files changed", session.files), ("Subagents", session.subagents)):
        if items:
            parts += f"## {heading}", "\n".join(f"- {item}" for item in items)
    return "\n\n".join(parts) + "\n"


def _message_parts(message: Message) -> list[str]:
    parts = [f"## {message.role.capitalize()}"]
    for call in message.tool_calls:
        parts += (f"Tool call: {call.name}", _fenced(call.arguments), _fenced(call.result))
    parts += (f"Attachment: {it.name or it.media_type}" for it in message.attachments)
    parts += (message.content, "*The reply was cut short.*" if message.is_cut else "")
    return [part for part in parts if part]


def _fenced(text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall(r"`+", text))])
    return f"{fence}\n{text}\n{fence}" if text else ""
