"""Polpo's chats: a header line, then a line for each message."""

import os
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from mindpane_store.errors import BrokenFileError
from mindpane_store.files.jsonl import Record
from mindpane_store.model.sessions.fields import optional_fields, read_message
from mindpane_store.model.sessions.log import Log
from mindpane_store.model.sessions.message import Message, ToolCall
from mindpane_store.text.keys import key_in, pick
from mindpane_store.text.parsing.dates import iso, seconds_or_none
from mindpane_store.text.parsing.encoding import decode_text, encode_text
from mindpane_store.text.parsing.json_document import JsonDocument
from mindpane_store.text.parsing.json_parse import DECODER
from mindpane_store.text.parsing.json_tree import Style, dump
from mindpane_store.text.unicode import as_text


def read(log: Log) -> Iterator[Message]:
    transcript, position = log.transcript, 0
    for line in log.lines():
        if pick(record := line[2], "role"):
            log.mark(line, position)
            position += 1
            yield read_message(record)
        elif pick(record, "_session"):
            transcript.title = as_text(pick(record, "title"))
            transcript.agent = as_text(pick(record, "agent"))
            transcript.created_at = seconds_or_none(pick(record, "createdAt"))


def message_record(message: Message, now: datetime) -> Record:
    record: Record = {
        "id": _new_id(),
        "role": message.role,
        "content": message.content,
        "ts": iso(now),
    }
    if message.tool_calls:
        record["toolCalls"] = [_call_record(call) for call in message.tool_calls]
    return record | optional_fields(message)


def _call_record(call: ToolCall) -> Record:
    arguments: Any
    try:
        arguments = DECODER.decode(call.arguments or "{}")
    except (ValueError, RecursionError):
        arguments = call.arguments
    state = "completed" if call.result else "interrupted"
    return {"id": _new_id(), **dict(call), "arguments": arguments, "state": state}


def _new_id() -> str:
    return os.urandom(5).hex()


def with_title(data: bytes, session_id: str, title: str) -> bytes:
    """Return the file with a new title.

    Polpo reads it from the first line, so this is no append.
    """
    text = decode_text(data)
    first, _, rest = text.lstrip("\n").partition("\n")
    try:
        header = JsonDocument.parse(first.encode())
    except BrokenFileError:
        header = None
    if header and isinstance(header.value, dict) and pick(header.value, "_session"):
        line = header.holding(header.value | {key_in(header.value, "title"): title}).data
    else:
        line = dump({"_session": True, "id": session_id, "title": title}, Style(None, colon=":"))
        rest = text
    return encode_text(f"{line.decode()}\n{rest}", data)
