"""The parts of a session that formation may read, in chunks that fit a small model."""

import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence, Set
from datetime import datetime
from itertools import takewhile
from typing import NamedTuple

from mindpane_agent.models.request import clip_to_tokens, estimate_tokens
from mindpane_store import Message, Session
from mindpane_store.text.masking import redact
from mindpane_store.text.phrases import digest, fingerprint, sentences
from mindpane_store.text.quoting import labelled
from mindpane_store.text.secret_rules import ERASED

CHUNK_TOKENS = 2000
_SAID_TOKENS = 1600
_REPLY_TOKENS = 300


class Exchange(NamedTuple):
    """A user's message and the reply to it, redacted and clipped.

    `key` comes from the words, so it holds when messages before it are deleted.
    """

    key: str
    position: int
    said: str
    reply: str
    at: datetime

    def as_text(self) -> str:
        said = labelled("User: ", self.said)
        return f"{said}\n{labelled('Assistant: ', self.reply)}" if self.reply else said


def exchanges(
    session: Session, read: Set[str], forgotten: Set[str], positions: Sequence[int] | None
) -> Iterator[Exchange]:
    """Yield the exchanges that are not yet `read`; with `positions`, only those at them."""
    seen: Counter[str] = Counter()
    messages, noted = session.messages, set(positions or ())
    first = min(noted, default=len(messages))
    for position, message in enumerate(messages):
        if message.role != "user" or not message.content.strip():
            continue
        words = digest(message.content)
        seen[words] += 1
        key = words if seen[words] == 1 else f"{words}.{seen[words]}"
        # Two turns at once may queue the same position; the channel tells them apart.
        is_ours = position in noted or (position > first and message.channel == "mindpane")
        # Erasing changes a message's key, and the rest of it may say what was erased.
        if key in read or ERASED in message.content or not (is_ours or positions is None):
            continue
        said = _without(forgotten, _clipped(message.content, _SAID_TOKENS))
        following = (messages[index] for index in range(position + 1, len(messages)))
        reply = _reply([message, *takewhile(lambda m: m.role != "user", following)]) if said else ""
        yield Exchange(key, position, said, reply, message.timestamp or session.updated_at)


def in_chunks(turns: Sequence[Exchange]) -> list[list[Exchange]]:
    """Group exchanges into chunks. Each makes one log entry, so a half-day gap also ends one."""
    chunks: list[list[Exchange]] = []
    room = 0
    for turn in turns:
        size = estimate_tokens(turn.as_text())
        if not chunks or size > room or (turn.at - chunks[-1][-1].at).total_seconds() > 12 * 3600:
            chunks.append([])
            room = CHUNK_TOKENS
        chunks[-1].append(turn)
        room -= size
    return chunks


def _reply(messages: list[Message]) -> str:
    # A reply may repeat what a tool said, in any words, so it is left out with the tool's output.
    if any(message.tool_calls or message.role == "tool" for message in messages):
        return ""
    text = "\n".join(message.content for message in messages if message.role == "assistant")
    return _clipped(text, _REPLY_TOKENS)


def _clipped(text: str, tokens: int) -> str:
    """Keep both ends: after a long paste, the point is often in the last lines."""
    # Redacted first, because half a key no longer looks like one.
    text = redact(unicodedata.normalize("NFC", text.strip()))
    if estimate_tokens(text) <= tokens:
        return text
    end = clip_to_tokens(text[: -tokens - 1 : -1], tokens // 4)[::-1]
    return f"{clip_to_tokens(text, tokens - tokens // 4)}\n[…]\n{end}"


def _without(forgotten: Set[str], text: str) -> str:
    if not forgotten:
        return text
    return "".join(s[0] for s in sentences(text) if fingerprint(s[0]) not in forgotten).strip()
