"""Sessions kept as one JSON document: ours and Polyclaw's, and Construct's two."""

import re
from datetime import datetime
from pathlib import Path
from typing import Any

from mindpane_store.errors import BrokenFileError
from mindpane_store.model.sessions.fields import optional_fields, read_message
from mindpane_store.model.sessions.message import Message
from mindpane_store.model.sessions.source import Transcript
from mindpane_store.text.keys import key_in, pick, put
from mindpane_store.text.parsing.dates import iso, seconds_or_none
from mindpane_store.text.parsing.encoding import code_page_error, decode_text, is_unicode
from mindpane_store.text.parsing.json_document import JsonDocument
from mindpane_store.text.parsing.json_parse import DECODER, loads, well_formed_json
from mindpane_store.text.parsing.shapes import ShapeError
from mindpane_store.text.unicode import as_text

Raw = dict[str, Any]
_CREATED = ("created_at", "start_time")
_UPDATED = ("updated_at", "end_time")


def checked(raw: Any) -> Raw:
    if not isinstance(raw, dict) or not (raw.keys() & {key_in(raw, "messages"), key_in(raw, "id")}):
        raise ShapeError('expected a session, as in {"id": ..., "messages": [...]}')
    if not isinstance(pick(raw, "messages"), list | None):
        raise ShapeError("expected a list", (key_in(raw, "messages"),))
    return raw


def read(data: bytes, path: Path, transcript: Transcript) -> list[Message]:
    """Return a chat's messages, and put its other fields into `transcript`."""
    try:
        raw = checked(loads(data, path, exact=False))
    except BrokenFileError as error:
        transcript.problems.append(str(error))
        return _salvaged(data)
    except ShapeError as error:
        position = JsonDocument.parse(data).position(error.location)
        transcript.problems.append(str(BrokenFileError(str(error), path, *position)))
        return []
    if not (data.isascii() or is_unicode(data)):
        transcript.problems.append(str(code_page_error(path)))
    metadata = _metadata(raw) or {}
    transcript.title = as_text(pick(raw, "title") or pick(metadata, "title"))
    transcript.model = as_text(pick(raw, "model"))
    transcript.project = as_text(pick(raw, "project"))
    transcript.agent = as_text(pick(raw, "agent_id"))
    transcript.pinned = str(pick(metadata, "pinned")).lower() == "true"
    transcript.created_at = seconds_or_none(pick(raw, *_CREATED))
    transcript.updated_at = seconds_or_none(pick(raw, *_UPDATED))
    entries = [entry for entry in pick(raw, "messages") or [] if entry is not None]
    messages = [read_message(entry) for entry in entries if isinstance(entry, dict)]
    if odd := len(entries) - len(messages):
        fix = "Correct them in an editor."
        transcript.problems.append(f"{path}: {odd} messages are not objects. {fix}")
    return messages


def _salvaged(data: bytes) -> list[Message]:
    """Return the whole messages of a file that is cut short or otherwise broken."""
    text = decode_text(data)
    messages: list[Message] = []
    position = 0
    for start in re.finditer(r'\{\s*"(?:role|content)"', text):
        if start.start() >= position:
            try:
                raw, position = DECODER.raw_decode(text, start.start())
                messages.append(read_message(well_formed_json(raw)))
            except (ValueError, RecursionError):
                continue
    return messages


def _metadata(raw: Raw) -> Raw | None:
    metadata = pick(raw, "metadata")
    return metadata if isinstance(metadata, dict) else None


def new(session_id: str, now: datetime, project: str, model: str = "", title: str = "") -> Raw:
    times = {"created_at": now.timestamp(), "updated_at": now.timestamp()}
    return {
        "id": session_id,
        "messages": [],
        "model": model,
        **times,
        "title": title,
        "project": project,
    }


def with_messages(raw: Raw, messages: list[Message], now: datetime, model: str) -> Raw:
    """Return a copy of the chat with the messages added, shaped like those that it has."""
    raw = dict(raw)
    is_construct = isinstance(pick(raw, *_CREATED), str) and "model" not in raw
    shaped = [_shaped(message, is_construct) for message in messages]
    put(raw, "messages", [*(pick(raw, "messages") or []), *shaped])
    updated = key_in(raw, *_UPDATED)
    if updated not in raw and key_in(raw, *_CREATED) == "createdAt":
        updated = "updatedAt"
    as_iso = isinstance(raw.get(updated) or pick(raw, *_CREATED), str)
    raw[updated] = iso(now) if as_iso else now.timestamp()
    if type(raw.get("turns")) is int:
        raw["turns"] += sum(message.role == "user" for message in messages)
    if model and not is_construct:
        put(raw, "model", model)
    return raw


def _shaped(message: Message, is_construct: bool) -> Raw:
    shaped: Raw = {"role": message.role, "content": message.content}
    if not is_construct:
        seconds = message.timestamp.timestamp() if message.timestamp else 0
        shaped |= {"timestamp": seconds, "channel": message.channel}
    if message.tool_calls or not is_construct:
        shaped["tool_calls"] = [dict(call) for call in message.tool_calls]
    return shaped | optional_fields(message)


def with_title(raw: Raw, title: str) -> Raw:
    metadata = _metadata(raw)
    if metadata is None or key_in(raw, "title") in raw:
        return raw | {key_in(raw, "title"): title}
    return raw | {key_in(raw, "metadata"): metadata | {key_in(metadata, "title"): title}}


def with_pin(raw: Raw, pinned: bool) -> Raw:
    """Return the chat with its pin set. Only Construct stores a pin there; others are unchanged."""
    metadata = _metadata(raw)
    if metadata is None or key_in(metadata, "pinned") not in metadata:
        return raw
    return raw | {key_in(raw, "metadata"): metadata | {key_in(metadata, "pinned"): pinned}}
