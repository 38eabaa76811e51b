"""Kimi Code: `sessions/<project>/<id>/agents/<agent>/wire.jsonl`, with `state.json` above."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from mindpane_store.agents.formats.dialogue import Dialogue, call, dig, objects
from mindpane_store.agents.formats.side_files import side_file
from mindpane_store.files.file_set import Facts
from mindpane_store.files.jsonl import Line, Record
from mindpane_store.model.sessions.fields import object_of, read_usage, text_of
from mindpane_store.model.sessions.log import Log
from mindpane_store.model.sessions.log_source import LogSource
from mindpane_store.model.sessions.message import Message

_WIRE = "wire.jsonl"
_USAGE = "inputOther", "output", "inputCacheRead", "inputCacheCreation"
# Prefixes of the record types that hold no message, apart from those that `_take` handles.
_SILENT = (
    *("metadata", "forked", "turn", "config", "profile", "tools", "permission", "usage", "context"),
    *("full_compaction", "micro_compaction", "plan_mode", "swarm_mode", "goal", "llm", "mcp"),
    *("plugin", "runtime", "token_counting", "step"),
)


class KimiSource(LogSource):
    marker = "sessions"
    layout = ("sessions/*/*/agents/*",)
    side_files = ("state.json",)
    naming_parts = 4

    def members(self, directory: str, names: list[str]) -> list[str]:
        return [name for name in names if name == _WIRE]

    def facts(self, directory: str, names: list[str]) -> Facts:
        state = object_of(side_file(f"{Path(directory).parent.parent}/state.json"))
        title = text_of(state.get("title")) if directory.endswith("/main") else ""
        project = text_of(state.get("workDir") or state.get("cwd"))
        return {_WIRE: {"title": "" if title == "New Session" else title, "project": project}}

    def parse(self, log: Log) -> Iterator[Message]:
        if (undone := _undone(log.lines())) and log.is_resumed:
            log.restart()
            undone = _undone(log.lines())
        session, _, agent = log.path.parts[-4:-1]
        log.transcript.id = session if agent == "main" else f"{agent}-{session}"
        log.transcript.parent = None if agent == "main" else session
        lines = (line for line in log.lines() if not any(line[1] in span for span in undone))
        return Dialogue(log, ("git-context",)).follow(lines, _take)


def _is_prompt(record: Record) -> bool:
    origin = object_of(dig(record, "message", "origin"))
    is_typed = origin.get("kind", "user") == "user" or origin.get("trigger") == "user-slash"
    return dig(record, "message", "role") == "user" and (
        is_typed or origin.get("name") == "subagent"
    )


def _undone(lines: Iterable[Line]) -> list[range]:
    """Return the ranges of line numbers that `/undo` took back."""
    prompts, spans = [], []
    for _, number, record in lines:
        if _is_prompt(record):
            prompts.append(number)
        elif record.get("type") == "context.undo" and type(count := record.get("count")) is int:
            kept = max(0, len(prompts) - count)
            spans.append(range(min(prompts[kept:], default=number), number))
            del prompts[kept:]
    return spans


def _take(record: Record, dialogue: Dialogue) -> None:
    event, time = object_of(record.get("event")) or record, record.get("time")
    kind, body = text_of(event.get("type")), object_of(record.get("message"))
    if _is_prompt(record):
        dialogue.say("user", body.get("content"), time)
    elif body.get("role") == "assistant":
        calls = (
            call(c.get("id"), c.get("name"), c.get("arguments"))
            for c in objects(body.get("toolCalls"))
        )
        dialogue.say("assistant", [*objects(body.get("content")), *calls], time)
    elif body.get("role") == "tool":
        dialogue.answer(body.get("toolCallId"), body.get("content"), body.get("isError"))
    elif kind in ("content.part", "tool.call"):
        used = call(event.get("toolCallId"), event.get("name"), event.get("args"))
        dialogue.stream(event.get("part", used), time)
    elif kind == "tool.result":
        result = object_of(event.get("result"))
        dialogue.answer(event.get("toolCallId"), result.get("output"), result.get("isError"))
    elif kind in ("step.begin", "step.end"):
        dialogue.end(read_usage(event.get("usage"), _USAGE))
    elif kind == "llm.request":
        dialogue.transcript.model = text_of(event.get("model")) or dialogue.transcript.model
    elif kind == "context.apply_compaction":
        dialogue.compacted()
    else:
        dialogue.skip(kind.partition(".")[0], _SILENT)
