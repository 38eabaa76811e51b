"""A shared source as models and API clients see it: with keys and tokens redacted."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from mindpane_store.secrets import redact
from mindpane_store.sessions.summary import OWN_SOURCE, SessionSummary
from mindpane_store.sessions.transcript import TITLE_LENGTH

if TYPE_CHECKING:
    from mindpane_store.sessions.models import Session


def redacted_title(title: str) -> str:
    """A title that was cut from a message may end in half a key, which no pattern would know."""
    last = re.search(r"[!-~]*\Z", title) if len(title) >= TITLE_LENGTH else None
    if last and not re.fullmatch(r"[A-Za-z]?[a-z]*[.,!?]?", last[0]):
        return redact(title[: last.start()]) + "…"
    return redact(title)


def redacted_summary(row: SessionSummary) -> SessionSummary:
    return row if row.source == OWN_SOURCE else row._replace(title=redacted_title(row.title))


def redacted_session(session: Session) -> Session:
    if session.source == OWN_SOURCE:
        return session
    messages = []
    for message in session.messages:
        calls = tuple(
            call.model_copy(
                update={"arguments": redact(call.arguments), "result": redact(call.result)}
            )
            for call in message.tool_calls
        )
        messages.append(
            message.model_copy(update={"content": redact(message.content), "tool_calls": calls})
        )
    return session.model_copy(update={"title": redacted_title(session.title), "messages": messages})
