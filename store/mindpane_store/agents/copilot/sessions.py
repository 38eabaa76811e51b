"""GitHub Copilot CLI: `session-state/<id>/events.jsonl`, and formerly `<id>.jsonl`."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from mindpane_store.agents.formats.dialogue import (
    Dialogue,
    attachment,
    call,
    dig,
    objects,
    uncached,
)
from mindpane_store.errors import StoreError
from mindpane_store.files import disk
from mindpane_store.files.file_set import Facts
from mindpane_store.files.jsonl import Record
from mindpane_store.model.sessions.charges import Charge
from mindpane_store.model.sessions.fields import object_of, read_usage, text_of
from mindpane_store.model.sessions.log import Log
from mindpane_store.model.sessions.log_source import LogSource, inside
from mindpane_store.model.sessions.message import Message, Usage
from mindpane_store.model.sessions.titles import is_settled
from mindpane_store.text.parsing.encoding import decode_text
from mindpane_store.text.parsing.front_matter import front_matter

_EVENTS = "events.jsonl"
_WORKSPACE = "workspace.yaml"
# Prefixes of the event types that hold no message, apart from those that `_take` handles.
_SILENT = (
    *("session", "assistant", "tool", "hook", "system", "subagent", "skill", "abort"),
    *("permission", "command", "model"),
)

USAGE = "inputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens"


class CopilotSource(LogSource):
    marker = "session-state"
    resumes_anywhere = True
    layout = ("session-state/*",)
    side_files = (_WORKSPACE,)
    naming_parts = 2
    parse_charges = staticmethod(lambda log: _charges(log))

    def members(self, directory: str, names: list[str]) -> list[str]:
        if directory == inside(self.folder, self.marker):
            return [
                name for name in names if not os.path.isfile(f"{directory}/{name[:-6]}/{_EVENTS}")
            ]
        return [name for name in names if name == _EVENTS]

    def facts(self, directory: str, names: list[str]) -> Facts:
        """Add the signature of the file with the session's name, so that a rename is seen."""
        return {_EVENTS: {"workspace": disk.signature(f"{directory}/{_WORKSPACE}")}}

    def parse(self, log: Log) -> Iterator[Message]:
        if log.transcript.id == "events":
            log.transcript.id = log.path.parent.name
        log.transcript.title = _name(log.path.with_name(_WORKSPACE))
        dialogue = Dialogue(log, ("current_datetime", "reminder"))
        return dialogue.follow(log.lines(), partial(_take, []))


def _name(workspace: Path) -> str:
    """Return the session's name, unless it only repeats a prompt that makes a poor title."""
    with suppress(StoreError):
        fields = front_matter(f"---\n{decode_text(disk.read_bytes(workspace) or b'')}\n---\n")
        name = text_of(fields.get("name") or fields.get("summary")).strip()
        is_prompt = fields.get("user_named") != "true" and ("\n" in name or not is_settled(name))
        return "" if is_prompt else name
    return ""


def _take(requests_made: list[Usage | None], event: Record, dialogue: Dialogue) -> None:
    """`requests_made` holds the tokens of a request, which are logged before its reply."""
    transcript, kind = dialogue.transcript, text_of(event.get("type"))
    data, time = object_of(event.get("data")), event.get("timestamp")
    channel = "subagent" if data.get("parentToolCallId") or event.get("agentId") else ""
    if kind == "user.message":
        files = (
            attachment(a.get("mimeType"), a.get("displayName"))
            for a in objects(data.get("attachments"))
        )
        if not text_of(data.get("source")).startswith(("skill", "system")):
            dialogue.say("user", [data.get("content"), *files], time, channel=channel)
    elif kind == "assistant.message":
        asked = objects(data.get("toolRequests"))
        requests = (r for r in asked if not dialogue.awaits(r.get("toolCallId")))
        calls = (call(r.get("toolCallId"), r.get("name"), r.get("arguments")) for r in requests)
        blocks, usage = [data.get("content"), *calls], read_usage(data, USAGE)
        usage = requests_made.pop() if requests_made else usage
        dialogue.say("assistant", blocks, time, data.get("model"), usage, channel=channel)
    elif kind == "session.usage_record":
        requests_made[:] = [uncached(read_usage(data.get("usage"), USAGE))]
    elif kind == "tool.execution_start" and not dialogue.awaits(key := data.get("toolCallId")):
        used = call(key, data.get("toolName"), data.get("arguments"))
        dialogue.say("assistant", used, time, channel=channel)
    elif kind == "tool.execution_complete":
        output = dig(data, "result", "content") or dig(data, "error", "message")
        dialogue.answer(data.get("toolCallId"), output, data.get("success") is False)
    elif kind == "session.shutdown" and (last := dialogue.last) and last.role == "assistant":
        last.usage = _with_totals(last.usage, object_of(data.get("modelMetrics")))
    elif kind == "session.start":
        transcript.id = text_of(data.get("sessionId")) or transcript.id
        transcript.project = text_of(dig(data, "context", "cwd"))
        transcript.branch = text_of(dig(data, "context", "branch"))
    elif kind == "session.compaction_complete" and data.get("success") and not channel:
        dialogue.compacted()
    else:
        dialogue.skip(kind.partition(".")[0], _SILENT)
    if kind.startswith("session."):
        named = data.get("newModel") or data.get("selectedModel")
        transcript.model = text_of(named) or transcript.model


def _with_totals(own: Usage | None, by_model: Record) -> Usage | None:
    """Add the session's totals, logged at shutdown, to a reply that counts at most its output."""
    if own and own.total > own.output_tokens:
        return own
    total = Usage()
    for metrics in by_model.values():
        total += uncached(read_usage(dig(metrics, "usage"), USAGE))
    total.output_tokens = 0 if own else total.output_tokens
    return own if total == Usage() else total + own


def _charges(log: Log) -> Iterator[Charge]:
    """Yield each request, and at each shutdown whatever its totals add to those so far.

    Each shutdown logs running totals, and newer releases each request.
    """
    requests = (n for _, n, event in log.lines() if event.get("type") == "session.usage_record")
    per_request = "session.usage_record" if next(requests, None) else "assistant.message"
    totals: dict[str, Usage] = {}  # By model, as of the last shutdown.
    since: dict[str, Usage] = {}  # By model, what was counted after that.
    model = ""
    for _, _, event in log.lines():
        kind, data = event.get("type"), object_of(event.get("data"))
        model = text_of(data.get("newModel") or data.get("selectedModel")) or model
        name, time = event.get("id"), event.get("timestamp")
        if kind == "user.message" and not (data.get("parentToolCallId") or event.get("agentId")):
            if not text_of(data.get("source")).startswith(("skill", "system")):
                yield Charge.of("user", name, time, "", None)
        elif kind == per_request:
            counts = object_of(data.get("usage")) or data
            used, usage = text_of(counts.get("model")) or model, _counted(counts)
            since[used] = usage + since.get(used)
            yield Charge.of("assistant", name, time, used, usage)
        elif kind == "session.shutdown":
            metrics = object_of(data.get("modelMetrics"))
            for used, total in ((used, _counted(dig(metrics, used, "usage"))) for used in metrics):
                before = totals.get(used, Usage())
                if _beyond(before, total).total:  # An older release counted each run from zero.
                    before = Usage()
                totals[used], rest = total, _beyond(total, before + since.pop(used, None))
                yield Charge.of("assistant", name and f"{name} {used}", time, used, rest)


def _counted(counts: object) -> Usage:
    return uncached(read_usage(counts, USAGE)) or Usage()


def _beyond(total: Usage, counted: Usage) -> Usage:
    return Usage(*(max(0, count - getattr(counted, name)) for name, count in total))
