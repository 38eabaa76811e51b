"""Save what passes through `/v1/chat/completions` as sessions.

Callers resend the whole conversation each time. So the fingerprint of each recent session is
kept, and a request that begins with one of them adds only the rest.
"""

import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from mindpane_agent.chat.formation_queue import note_turn
from mindpane_agent.models.errors import cut_short
from mindpane_agent.models.relay import Json
from mindpane_store import Message, Store, ToolCall, Usage
from mindpane_store.files.authors import MODEL_AUTHOR, authored_by
from mindpane_store.files.json_file import JsonFile
from mindpane_store.model.sessions.fields import read_calls
from mindpane_store.text.parsing.shapes import an_object
from mindpane_store.text.unicode import as_text

CHANNEL = "api"
PROMPT_ROLES = ("system", "developer")
_MOST_OPEN = 500


def text_of(content: Any) -> str:
    """Return a message's text, with a note in place of each part that is not text."""
    if not isinstance(content, list):
        return as_text(content)
    parts = (part if isinstance(part, dict) else {"text": part} for part in content)
    return "\n".join(as_text(part.get("text", f"[{part.get('type')}]")) for part in parts)


def _said(message: Json) -> Message:
    role = "tool" if message["role"] == "function" else message["role"]
    calls = read_calls(message.get("tool_calls") or [message.get("function_call")])
    content = text_of(message.get("content") or message.get("refusal"))
    return Message(role, content, tool_calls=calls)


def _usage(raw: Any) -> Usage | None:
    with suppress(AttributeError, LookupError, TypeError, ValueError):
        cached = int((raw.get("prompt_tokens_details") or {}).get("cached_tokens") or 0)
        return Usage(int(raw["prompt_tokens"]) - cached, int(raw["completion_tokens"]), cached)
    return None


class ExchangeRecorder:
    """Saves an exchange. Call `begin`, `observe` for each chunk, and always `end`."""

    def __init__(self, store: Store, messages: Sequence[Json], model: str, author: str) -> None:
        self._store, self._model, self._author = store, model, author
        self._said = [_said(message) for message in messages if message["role"] not in PROMPT_ROLES]
        folder = store.data_folder
        self._open = JsonFile(folder, folder.internal / "api-conversations.json", an_object)
        self._text: list[str] = []
        self._calls: dict[object, ToolCall] = {}
        self._finish_reason = self._refusal = ""
        self._usage: Usage | None = None
        self._stored = 0
        self.session_id = ""

    @property
    def question(self) -> str:
        return next((m.content for m in reversed(self._said) if m.role == "user"), "")

    def begin(self) -> None:
        """Save the caller's messages."""
        sessions = self._store.sessions
        known = self._join()
        with authored_by(self._author):
            unsaved = self._said[known:]
            if not self.session_id:  # One write, however long the caller's history is.
                messages = [dict(message, channel=CHANNEL) for message in unsaved]
                self.session_id = sessions.create(model=self._model, messages=messages)
                self._stored, unsaved = self._stored + len(unsaved), []
            with self._store.warn_on_failure():
                note_turn(self._store, self.session_id)
            for message in unsaved:
                self._append(message)
            if self._said[known:] and self._said[-1].role == "user":
                with self._store.warn_on_failure():
                    self._store.profile.record_interaction(channel=CHANNEL)

    def observe(self, answer: Json) -> None:
        """Collect a chunk or a completion, keeping only its first choice."""
        self._usage = _usage(answer.get("usage")) or self._usage
        for choice in answer.get("choices") or ():
            part = choice.get("delta") or choice.get("message")
            if choice.get("index"):
                continue
            self._finish_reason = choice.get("finish_reason") or self._finish_reason
            if "message" in choice:
                self._finish_reason = self._finish_reason or "stop"
            if isinstance(part, dict):
                self._text.append(text_of(part.get("content") or part.get("refusal")))
                self._refusal += text_of(part.get("refusal"))
                self._observe_calls(part.get("tool_calls") or [part.get("function_call")])

    def end(self) -> None:
        """Save as much of the reply as there is. A failure must not cost the caller its reply."""
        text, calls = "".join(self._text), tuple(self._calls.values())
        reply = Message("assistant", text, tool_calls=calls, usage=self._usage)
        failure = cut_short(self._model, self._finish_reason or None, self._refusal)
        with self._store.warn_on_failure(), authored_by(MODEL_AUTHOR):
            if text or calls:
                self._append(reply, cut=failure is not None)
            # A caller whose reply broke off asks again without it.
            whole = [*self._said, reply] if self._finish_reason and (text or calls) else self._said
            entry = {self.session_id: [self._fingerprints(whole)[-1], self._stored]}
            self._open.transform(lambda raw, _: dict([*(raw | entry).items()][-_MOST_OPEN:]))

    def _observe_calls(self, pieces: Any) -> None:
        for position, raw in enumerate(pieces if isinstance(pieces, list) else ()):
            for piece in read_calls([raw]):
                slot = as_text(raw.get("index", raw.get("id", position)))
                call = self._calls.setdefault(slot, ToolCall(""))
                call.name = call.name or piece.name
                call.arguments += piece.arguments

    def _join(self) -> int:
        """Take the session that holds the longest start of the conversation; return its length.

        It is off the list until `end`, so that two requests at once never share one session.
        """
        lengths = {mark: length for length, mark in enumerate(self._fingerprints(self._said))}
        with self._store.warn_on_failure(), self._store.data_folder.lock():
            fitting = [
                (lengths[mark], session_id, stored)
                for session_id, (mark, stored) in self._open.read().items()
                if mark in lengths
            ]
            for length, session_id, stored in sorted(fitting, reverse=True):
                if self._is_unchanged(session_id, stored):
                    self.session_id, self._stored = session_id, stored
                    self._open.edit(lambda raw: raw.pop(self.session_id, None))
                    return length
        return 0

    def _is_unchanged(self, session_id: str, stored: int) -> bool:
        """Return True unless the user has deleted the session, or continued it in the app."""
        sessions = self._store.sessions
        return sessions.exists(session_id) and sessions.get(session_id).message_count == stored

    def _fingerprints(self, messages: Sequence[Message]) -> list[str]:
        """Hash each prefix of the conversation, from the empty one to the whole."""
        digest = hashlib.sha256(json.dumps(str(self._store.project_dir)).encode())
        marks = [digest.hexdigest()[:32]]
        for message in messages:
            # Clients trim replies and reformat arguments before they send them back.
            names = [call.name for call in message.tool_calls]
            digest.update(json.dumps([message.role, message.content.strip(), names]).encode())
            marks.append(digest.hexdigest()[:32])
        return marks

    def _append(self, message: Message, *, cut: bool = False) -> None:
        self._store.sessions.append(
            self.session_id,
            message.role,
            message.content,
            tool_calls=message.tool_calls,
            channel=CHANNEL,
            model=self._model,
            cut=cut,
            usage=message.usage,
        )
        self._stored += 1
