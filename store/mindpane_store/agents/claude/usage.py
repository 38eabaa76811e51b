"""What Claude Code paid for. Each line of a reply repeats its usage, and so does a fork."""

from collections.abc import Iterator

from mindpane_store.agents.claude.prompts import typed
from mindpane_store.files.jsonl import Record
from mindpane_store.model.sessions.charges import Charge
from mindpane_store.model.sessions.fields import content_text, object_of, read_usage, text_of
from mindpane_store.model.sessions.log import Log
from mindpane_store.text.parsing.dates import moment_or_none

USAGE = "input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"
_NOT_PROMPTS = "isMeta", "isSidechain", "isCompactSummary"
# The steps of a request that are paid for, and that its own counts leave out.
_EXTRA_STEPS = "advisor_message", "compaction"


def read_charges(log: Log) -> Iterator[Charge]:
    """Yield each request and prompt. The cursor's state is the last request, with its counts."""
    place, last = 0, log.state
    for line in log.lines():
        log.mark(line, place, last)
        record = line[2]
        if record.get("type") == "progress":  # It may be the only trace of a subagent's request.
            record = object_of(object_of(record.get("data")).get("message"))
        if type(body := record.get("message")) is not dict:
            continue
        if type(counts := body.get("usage")) is dict:
            reply_id = text_of(body.get("id"))
            request = reply_id and reply_id + text_of(record.get("requestId"))
            if request and [request, counts] == last:
                continue
            charges = [*_steps(record, request or text_of(record.get("uuid")), body)]
            last = [request, counts]
        elif record is line[2] and _is_prompt(record, body):
            charges = [
                Charge.of("user", text_of(record.get("uuid")), record.get("timestamp"), "", None)
            ]
        else:
            continue
        place += len(charges)
        yield from charges


def _is_prompt(record: Record, body: Record) -> bool:
    if record.get("type") != "user" or record.get("toolUseResult") is not None:
        return False
    is_typed = not any(map(record.get, _NOT_PROMPTS))
    return is_typed and bool(typed([content_text(body.get("content"))])[0])


def _steps(record: Record, request: str, body: Record) -> Iterator[Charge]:
    """Yield the charge of a request, and of each extra step that it took."""
    model, counts = body.get("model"), body["usage"]
    yield _paid(record, request, model, counts)
    steps = counts.get("iterations")
    for number, step in enumerate(map(object_of, steps) if type(steps) is list else ()):
        if step.get("type") in _EXTRA_STEPS:
            own = step if step.get("model") else step | {"speed": counts.get("speed")}
            name = request and f"{request} {number}"
            yield _paid(record, name, step.get("model") or model, own)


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
