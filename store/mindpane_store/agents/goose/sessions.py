"""Goose: `sessions/sessions.db`, and before that `sessions/<id>.jsonl`."""

from collections.abc import Iterable

from mindpane_store.agents.formats.dialogue import Dialogue, call, charge, dig, objects, uncached
from mindpane_store.agents.formats.sqlite import Database, json_in
from mindpane_store.agents.formats.stores import DatabaseSource
from mindpane_store.files.jsonl import Record
from mindpane_store.model.sessions.fields import content_text, read_usage, text_of
from mindpane_store.model.sessions.log import Log
from mindpane_store.model.sessions.log_source import inside
from mindpane_store.model.sessions.message import Message
from mindpane_store.model.sessions.source import Transcript
from mindpane_store.text.parsing.dates import seconds_or_none

_TOTALS = [
    f"accumulated_{name}_tokens" for name in ("input", "output", "cache_read", "cache_write")
]
_INJECTED = "info-msg", "turn-context"
_SILENT = (
    *("toolConfirmationRequest", "actionRequired", "systemNotification", "frontendToolRequest"),
    *("contextLengthExceeded", "summarizationRequested"),
)


class GooseSource(DatabaseSource):
    default_folder = "~/.local/share/goose"
    home_variable = "GOOSE_PATH_ROOT/data"
    other_folders = "$XDG_DATA_HOME/goose", "~/Library/Application Support/Block/goose/data"
    marker = "sessions"
    endings = (".jsonl",)
    database = "sessions.db"

    def directories(self) -> Iterable[str]:
        return [inside(self.folder, "sessions")]

    @staticmethod
    def marks_query(database: Database) -> str:
        return """SELECT id, json_array(updated_at, description,
            (SELECT max(id) FROM messages WHERE session_id = s.id)) FROM sessions AS s"""

    def messages(self, database: Database, transcript: Transcript) -> list[Message]:
        said = "SELECT * FROM messages WHERE session_id = ? ORDER BY created_timestamp, id"
        records = [
            row
            | {"content": json_in(row["content_json"]), "created": row["created_timestamp"]}
            | {"metadata": json_in(row.get("metadata_json"))}
            for row in database.rows(said, transcript.id)
        ]
        header = database.row("SELECT * FROM sessions WHERE id = ?", transcript.id)
        return _session(header, records, transcript)

    def parse(self, log: Log) -> list[Message]:
        records = [record for _, _, record in log.lines()]
        header = records.pop(0) if records and "role" not in records[0] else {}
        return _session(header, records, log.transcript)


def _session(header: Record, records: list[Record], transcript: Transcript) -> list[Message]:
    title = text_of(header.get("name") or header.get("description"))
    transcript.title = "" if title in ("CLI Session", "New Chat") else title
    transcript.project = text_of(header.get("working_dir"))
    transcript.model = text_of(dig(json_in(header.get("model_config_json")), "model_name"))
    transcript.created_at = seconds_or_none(header.get("created_at"))
    transcript.parent = text_of(header.get("parent_session_id")) or None
    # Older versions do not say whose a subagent's run is.
    is_stray = header.get("session_type") in ("sub_agent", "hidden") and not transcript.parent
    transcript.archived = is_stray or bool(header.get("archived_at"))
    usage = uncached(read_usage(header, _TOTALS))
    return charge(Dialogue(transcript, _INJECTED).whole(records, _take), usage)


def _take(record: Record, dialogue: Dialogue) -> None:
    if record.get("role") not in ("user", "assistant") or type(record.get("content")) is not list:
        return dialogue.skip(None)
    if dig(record, "metadata", "userVisible") is False:
        is_summary = "Your context was compacted" in content_text(record["content"])
        return dialogue.compacted() if is_summary else None
    blocks = []
    for block in objects(record["content"]):
        if (kind := block.get("type")) == "toolRequest":
            used = dig(block, "toolCall", "value")
            blocks.append(call(block.get("id"), dig(used, "name"), dig(used, "arguments")))
        elif kind == "toolResponse":
            value, error = dig(block, "toolResult", "value"), dig(block, "toolResult", "error")
            parts = objects(dig(value, "content") or value)
            # The same output may be there twice, for the model and for the user.
            output = [p for p in parts if dig(p, "annotations", "audience") != ["user"]]
            exit_code = dig(value, "structuredContent", "exit_code")
            dialogue.answer(
                block.get("id"), error or output, error or dig(value, "isError"), exit_code
            )
        elif kind == "conversationCompacted":
            dialogue.compacted()
        elif kind not in _SILENT:
            blocks.append(block)
    return dialogue.say(record["role"], blocks, record.get("created"))
