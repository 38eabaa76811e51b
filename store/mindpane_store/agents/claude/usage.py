"""What Claude Code paid for. Each line of a reply repeats its usage, and so does a fork."""

from collections.abc import Iterator

from mindpane_store.agents.claude.prompts import typed
from mindpane_store.files.jsonl import Record
from mindpane_store.model.sessions.charges import Charge
from mindpane_store.model.sessions.fields import content_text, object_of, read_usage, text_of
from mindpane_store.model.sessions.log import Log
from mindpane_store.text.parsing.dates import moment_or_none

USAGE = "input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"
_NOT_PROMPTS = "isMeta", "isSidechain", "isCompactSummary", "toolUseResult"
# The steps of a request that are paid for, and that its own counts leave out.
_EXTRA_STEPS = "advisor_message", "compaction"


def read_charges(log: Log) -> Iterator[Charge]:
    place = 0
    for line in log.lines():
        log.mark(line, place)
        for charge in _charges(line[2]):
            place += 1
            yield charge


def _charges(record: Record) -> Iterator[Charge]:
    if record.get("type") == "progress":  # It may be the only trace of a subagent's request.
        record = object_of(object_of(record.get("data")).get("message")) | {"isSidechain": True}
    if "message" not in record:
        return
    body, line_id = object_of(record["message"]), text_of(record.get("uuid"))
    if type(counts := body.get("usage")) is dict:
        reply_id, model = text_of(body.get("id")), body.get("model")
        request = reply_id + text_of(record.get("requestId")) if reply_id else line_id
        yield _paid(record, request, model, counts)
        steps = counts.get("iterations")
        for number, step in enumerate(map(object_of, steps) if type(steps) is list else ()):
            if step.get("type") in _EXTRA_STEPS:
                own = step if step.get("model") else step | {"speed": counts.get("speed")}
                name = request and f"{request} {number}"
                yield _paid(record, name, step.get("model") or model, own)
        return
    is_prompt = record.get("type") == "user" and not any(map(record.get, _NOT_PROMPTS))
    if is_prompt and typed([content_text(body.get("content"))])[0]:
        yield Charge.of("user", line_id, record.get("timestamp"), "", None)


def _paid(record: Record, request: str, model: object, counts: Record) -> Charge:
    for_an_hour = object_of(counts.get("cache_creation")).get("ephemeral_1h_input_tokens")
    searches = object_of(counts.get("server_tool_use")).get("web_search_requests")
    return Charge(
        "assistant",
        "",
        moment_or_none(record.get("timestamp")),
        model=text_of(model),
        usage=read_usage(counts, USAGE),
        id=request,
        hour_cache_tokens=for_an_hour if type(for_an_hour) is int else 0,
        tier="fast" if counts.get("speed") == "fast" else text_of(counts.get("service_tier")),
        web_searches=searches if type(searches) is int else 0,
    )
