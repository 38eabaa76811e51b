"""What Claude Code paid for. Each line of a reply repeats its usage, and so does a fork."""

from collections.abc import Iterator

from mindpane_store.agents.claude.prompts import typed
from mindpane_store.files.jsonl import Record
from mindpane_store.model.sessions.charges import Charge, charges_in
from mindpane_store.model.sessions.fields import content_text, object_of, read_usage, text_of
from mindpane_store.model.sessions.log import Log
from mindpane_store.text.parsing.dates import moment_or_none

USAGE = "input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"
_NOT_PROMPTS = "isMeta", "isSidechain", "isCompactSummary", "toolUseResult"


def read_charges(log: Log) -> Iterator[Charge]:
    return charges_in(log, _charge)


def _charge(record: Record) -> Charge | None:
    if "message" not in record:
        return None
    body, line_id = object_of(record["message"]), text_of(record.get("uuid"))
    if usage := read_usage(body.get("usage"), USAGE):
        reply_id = text_of(body.get("id"))
        by_lifetime = object_of(body["usage"].get("cache_creation"))
        for_an_hour = by_lifetime.get("ephemeral_1h_input_tokens")
        return Charge(
            "assistant",
            "",
            moment_or_none(record.get("timestamp")),
            model=text_of(body.get("model")),
            usage=usage,
            id=reply_id + text_of(record.get("requestId")) if reply_id else line_id,
            hour_cache_tokens=for_an_hour if type(for_an_hour) is int else 0,
        )
    is_prompt = record.get("type") == "user" and not any(map(record.get, _NOT_PROMPTS))
    if is_prompt and typed([content_text(body.get("content"))])[0]:
        return Charge.of("user", line_id, record.get("timestamp"), "", None)
    return None
