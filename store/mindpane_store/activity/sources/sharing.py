"""Redact keys and tokens from the sessions that models and API clients are given."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from mindpane_store.model.sessions.message import Message
from mindpane_store.model.sessions.transcript import TITLE_LENGTH
from mindpane_store.text.masking import REDACTED, redact

if TYPE_CHECKING:
    from mindpane_store.model.sessions.session import Session


# Appending this completes any kind of secret that was cut short, so that it is recognised.
_ANY_ENDING = ".".join(["A1" * 10] * 3) + "@"


def redacted_title(title: str) -> str:
    """Redact a title, including half a key at the point where the title was cut."""
    safe = redact(title)
    if len(title) < TITLE_LENGTH or (completed := redact(title + _ANY_ENDING)).startswith(safe):
        return safe
    return completed[: completed.rindex(REDACTED)] + REDACTED


def redacted_session(session: Session) -> Session:
    messages = [_redacted_message(message) for message in session.messages]
    return session.model_copy(update={"title": redacted_title(session.title), "messages": messages})


def _redacted_message(message: Message) -> Message:
    images = tuple(replace(image, data="") for image in message.attachments)
    return replace(message, attachments=images, provider_data=None).with_texts(redact)
