"""Factory Droid: `sessions/<slug>/<id>.jsonl`, and the saved output of `droid exec`."""

from mindpane_store.agents.formats.dialogue import Dialogue, call, charge
from mindpane_store.agents.formats.side_files import side_file
from mindpane_store.files import disk
from mindpane_store.files.file_set import Facts
from mindpane_store.files.jsonl import Record
from mindpane_store.model.sessions.fields import object_of, read_usage, text_of
from mindpane_store.model.sessions.log import Log
from mindpane_store.model.sessions.log_source import LogSource, inside
from mindpane_store.model.sessions.message import Message

_TOTALS = "inputTokens", "outputTokens", "cacheReadTokens", "cacheCreationTokens"
_USAGE = "input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"
_SILENT = "todo_state", "session_end", "error", "reasoning"


class DroidSource(LogSource):
    marker = "sessions"
    layout = ("sessions/*",)

    def members(self, directory: str, names: list[str]) -> list[str]:
        return names if directory.startswith(inside(self.folder, self.marker)) else []

    def facts(self, directory: str, names: list[str]) -> Facts:
        """Add the settings file's signature, so that a change of totals rereads the session."""
        return {n: {"totals": disk.signature(_settings(f"{directory}/{n}"))} for n in names}

    def parse(self, log: Log) -> list[Message]:
        settings = object_of(side_file(_settings(str(log.path))))
        log.transcript.model = text_of(settings.get("model"))
        messages = list(Dialogue(log.transcript).follow(log.lines(), _take))
        return charge(messages, read_usage(settings.get("tokenUsage"), _TOTALS))


def _settings(log: str) -> str:
    return f"{log.removesuffix('.jsonl')}.settings.json"


def _take(record: Record, dialogue: Dialogue) -> None:
    transcript, kind, time = dialogue.transcript, record.get("type"), record.get("timestamp")
    named = record.get("session_id") or record.get("sessionId")
    transcript.id = text_of(record.get("id") if kind == "session_start" else named) or transcript.id
    if kind in ("session_start", "system"):
        title = text_of(record.get("sessionTitle") or record.get("title"))
        transcript.title = "" if title == "New Session" else title
        transcript.project = text_of(record.get("cwd"))
        transcript.model = text_of(record.get("model")) or transcript.model
        transcript.parent = text_of(record.get("callingSessionId")) or None
    elif kind == "message":
        body = object_of(record.get("message")) or record
        if body.get("role") in ("user", "assistant") and body.get("visibility") != "llm_only":
            dialogue.say(body["role"], body.get("content", body.get("text")), time)
    elif kind == "tool_call":
        key = record.get("toolCallId") or record.get("id")
        dialogue.say("assistant", call(key, record.get("toolName"), record.get("parameters")), time)
    elif kind == "tool_result":
        key, value = record.get("toolCallId") or record.get("id"), record.get("value")
        ran = object_of(value)
        dialogue.answer(key, ran.get("stdout", value), record.get("isError"), ran.get("exitCode"))
    elif kind == "completion":
        text, usage = record.get("finalText"), read_usage(record.get("usage"), _USAGE)
        if dialogue.last and dialogue.last.content == text:
            dialogue.last.usage = usage
        else:
            dialogue.say("assistant", text, time, usage=usage)
    elif kind == "compaction_state":
        dialogue.compacted()
    else:
        dialogue.skip(kind, _SILENT)
