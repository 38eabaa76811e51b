"""A message's fields, read from JSON of any shape."""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

from mindpane_store.errors import InvalidValueError
from mindpane_store.model.sessions.message import Attachment, Message, ToolCall, Usage
from mindpane_store.text.keys import pick
from mindpane_store.text.parsing.dates import moment_or_none
from mindpane_store.text.unicode import as_text, well_formed

ROLES = ("user", "assistant", "system", "tool")

_ROLES = {"human": "user", "ai": "assistant", "model": "assistant", "bot": "assistant"}
_USUAL_KEYS = {"role", "content", "timestamp", "channel", "tool_calls"}
_USAGE_KEYS = "input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens"


def new_message(role: Any, content: Any, tool_calls: Iterable[Any], channel: str) -> Message:
    """Check a caller's values, and return them as a message stamped with the current time."""
    if role not in ROLES or not isinstance(content, str):
        fix = f"Give one of the roles {', '.join(ROLES)}, and the content as text."
        raise InvalidValueError(f"that is not a message (role {role!r})", fix)
    calls = read_calls([dict(call) for call in tool_calls])
    return Message(role, well_formed(content), datetime.now(UTC), well_formed(channel), calls)


def text_of(value: object) -> str:
    return value if isinstance(value, str) else ""


def object_of(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def content_text(content: Any) -> str:
    """Return the text of content that is a string or a list of blocks."""
    if not isinstance(content, list):
        return as_text(content)
    parts = (block.get("text") if isinstance(block, dict) else block for block in content)
    return "\n".join(as_text(part) for part in parts if part)


def read_message(raw: dict[str, Any]) -> Message:
    if _is_usual(raw):
        return Message(
            raw["role"], raw["content"], moment_or_none(raw["timestamp"]), raw["channel"]
        )
    role = as_text(pick(raw, "role")).strip().lower() or "user"
    return Message(
        _ROLES.get(role, role),
        content_text(pick(raw, "content", "text")),
        moment_or_none(pick(raw, "timestamp", "ts", "createdAt")),
        as_text(raw.get("channel")),
        read_calls(pick(raw, "tool_calls")),
        as_text(raw.get("status")),
        text_of(raw.get("model")),
        read_attachments(raw.get("attachments")),
        read_usage(raw.get("usage")),
        object_of(raw.get("provider_data")) or None,
    )


def _is_usual(raw: dict[str, Any]) -> bool:
    """Return True if a message has only the usual keys, so that no other spelling need be tried."""
    return (
        raw.keys() == _USUAL_KEYS
        and raw["role"] in ("user", "assistant")
        and raw["tool_calls"] == []
        and type(raw["content"]) is str is type(raw["channel"])
    )


def read_calls(raw: Any) -> tuple[ToolCall, ...]:
    calls = []
    for call in raw if isinstance(raw, list) else ():
        if isinstance(call, dict):
            function = call["function"] if isinstance(call.get("function"), dict) else call
            name, arguments = pick(function, "name"), pick(function, "arguments", "input")
            calls.append(ToolCall(as_text(name), as_text(arguments), as_text(pick(call, "result"))))
    return tuple(calls)


def read_attachments(raw: object) -> tuple[Attachment, ...]:
    return tuple(
        Attachment(*map(text_of, (pick(it, "media_type", "type"), it.get("name"), it.get("data"))))
        for it in map(object_of, raw if isinstance(raw, list) else ())
    )


def attachment_records(message: Message) -> list[dict[str, str]]:
    return [{key: value for key, value in it if value} for it in message.attachments]


def optional_fields(message: Message) -> dict[str, Any]:
    """Return the fields that a chat's file stores only if the message has them."""
    fields = {
        "status": message.status,
        "model": message.model,
        "attachments": attachment_records(message),
        "usage": dict(message.usage or {}),
        "provider_data": message.provider_data,
    }
    return {name: value for name, value in fields.items() if value}


def read_usage(raw: object, keys: Iterable[str] = _USAGE_KEYS) -> Usage | None:
    """Read token counts from an object. `keys` name the fields of `Usage`, in order."""
    if not isinstance(raw, dict):
        return None
    return Usage(*[count if type(count := raw.get(key)) is int else 0 for key in keys])
