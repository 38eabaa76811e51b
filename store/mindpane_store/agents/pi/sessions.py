"""pi: `sessions/--<project>--/<time>_<id>.jsonl`, whose lines form a tree."""

from collections.abc import Iterator, Sequence

from mindpane_store.agents.formats.dialogue import Dialogue
from mindpane_store.agents.formats.tree import last_branch
from mindpane_store.files.jsonl import Record
from mindpane_store.model.sessions.charges import Charge, charges_in
from mindpane_store.model.sessions.fields import object_of, read_usage, text_of
from mindpane_store.model.sessions.log import Log
from mindpane_store.model.sessions.log_source import LogSource
from mindpane_store.model.sessions.message import Message
from mindpane_store.text.parsing.dates import seconds_or_none

_USAGE = "input", "output", "cacheRead", "cacheWrite"
_SILENT = (
    *("model_change", "thinking_level_change", "branch_summary", "label"),
    *("custom", "custom_message", "hookMessage", "branchSummary", "system"),
    *("leaf", "reset"),  # These are OpenClaw's.
)


class PiSource(LogSource):
    other_folders = ("$PI_CODING_AGENT_SESSION_DIR",)
    marker = "sessions"
    layout = ("agent/sessions/*",)
    parse_charges = staticmethod(lambda log: charges_in(log, charge_of))

    def resume_at(self, session_id: str, path: str) -> Sequence[str]:
        return "pi", "--session", path

    def parse(self, log: Log) -> Iterator[Message]:
        lines = last_branch(log, "id", "parentId")
        return Dialogue(log).follow(lines, take_entry)


def charge_of(entry: Record) -> Charge:
    body = object_of(entry.get("message"))
    usage = read_usage(body.get("usage"), _USAGE)
    charge = Charge.of(
        body.get("role"), entry.get("id"), entry.get("timestamp"), body.get("model"), usage
    )
    charge.provider = text_of(body.get("provider"))
    return charge


def take_entry(entry: Record, dialogue: Dialogue) -> None:
    transcript, body = dialogue.transcript, object_of(entry.get("message"))
    kind, time = body.get("role") or entry.get("type"), entry.get("timestamp")
    if kind == "session":
        transcript.id = text_of(entry.get("id")) or transcript.id
        transcript.project, transcript.created_at = text_of(entry.get("cwd")), seconds_or_none(time)
    elif kind == "session_info":
        transcript.title = text_of(entry.get("name"))
    elif kind in ("user", "assistant"):
        usage = read_usage(body.get("usage"), _USAGE)
        is_cut = body.get("stopReason") in ("aborted", "error")
        dialogue.say(kind, body.get("content"), time, body.get("model"), usage, is_cut=is_cut)
    elif kind == "toolResult":
        exit_code = object_of(body.get("details")).get("exitCode")
        dialogue.answer(body.get("toolCallId"), body.get("content"), body.get("isError"), exit_code)
    elif kind == "bashExecution":
        dialogue.ran(body.get("command"), body.get("output"), body.get("exitCode"), time)
    elif kind in ("compaction", "compactionSummary"):
        dialogue.compacted()
    else:
        dialogue.skip(kind, _SILENT)
