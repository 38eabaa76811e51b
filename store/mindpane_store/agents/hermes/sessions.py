"""Hermes: `state.db`, one more for each profile, and formerly `sessions/session_<id>.json`."""

import os
from collections.abc import Iterable, Sequence

from mindpane_store.agents.formats.dialogue import Dialogue, blocks_of, call, charge, dig, objects
from mindpane_store.agents.formats.sqlite import Database, json_in
from mindpane_store.agents.formats.stores import DatabaseSource
from mindpane_store.files.jsonl import Record
from mindpane_store.model.sessions.fields import object_of, read_usage, text_of
from mindpane_store.model.sessions.log import Log
from mindpane_store.model.sessions.log_source import document
from mindpane_store.model.sessions.message import Message
from mindpane_store.model.sessions.source import Transcript
from mindpane_store.text.parsing.dates import seconds_or_none

_SUMMARIES = "[CONTEXT COMPACTION", "[CONTEXT SUMMARY"
_INJECTED = "[System:", "Review the conversation above and"
_PARTS = "\0json:"  # Before content that is a list of parts.
_OWN_FILES = "state.db", "config.yaml", ".env", "sessions", "sessions.json", "profiles"
_SESSION = "SELECT * FROM sessions WHERE id = ?"


class HermesSource(DatabaseSource):
    marker = "state.db|sessions|profiles"
    resumes_anywhere = True
    endings = (".json",)
    database = "state.db"

    def directories(self) -> Iterable[str]:
        homes = [str(self.folder), *self.children(f"{self.folder}/profiles")]
        return [*homes, f"{self.folder}/profiles", *(f"{home}/sessions" for home in homes)]

    def members(self, directory: str, names: list[str]) -> list[str]:
        # A folder with none of Hermes's own files holds sessions that were copied from elsewhere.
        is_own = any(os.path.exists(self.folder / name) for name in _OWN_FILES)
        return [name for name in names if name.startswith("session_") or not is_own]

    def resume_at(self, session_id: str, path: str) -> Sequence[str]:
        first, *rest = os.path.relpath(path, self.folder).split("/")
        profile = ("--profile", rest[0]) if first == "profiles" else ()
        return "hermes", *profile, "--resume", session_id

    @staticmethod
    def marks_query(database: Database) -> str:
        if not database.has("sessions", "title") or not database.has("sessions", "output_tokens"):
            return "SELECT session_id, json_array(count(*), max(id)) FROM messages GROUP BY 1"
        return """SELECT id, json_array(title, message_count, output_tokens,
            (SELECT max(id) FROM messages WHERE session_id = s.id)) FROM sessions AS s
            WHERE EXISTS (SELECT 1 FROM messages WHERE session_id = s.id)"""

    def messages(self, database: Database, transcript: Transcript) -> list[Message]:
        header = database.row(_SESSION, transcript.id) if database.has("sessions", "id") else {}
        header["model_config"] = config = object_of(json_in(header.get("model_config")))
        # A branch, a reset and a compression also name the session that they came from.
        if (parent := header.get("parent_session_id")) and not (
            config.keys() & {"_branched_from", "_reset_from"}
        ):
            ended = database.row(_SESSION, parent).get("ended_at")
            is_during = not ended or (header.get("started_at") or 0) < ended
            transcript.parent = parent if is_during or "_delegate_from" in config else None
        said = "SELECT * FROM messages WHERE session_id = ? ORDER BY id"
        # Rewound rows are not active. A compaction leaves copies of the last rows that it keeps.
        rows = {
            (row["role"], row["timestamp"], row["content"], row.get("tool_call_id")): row
            | {"tool_calls": json_in(row.get("tool_calls"))}
            for row in database.rows(said, transcript.id)
            if row.get("active", 1) or row.get("compacted")
        }
        return _session(header, [*rows.values()], transcript)

    def parse(self, log: Log) -> list[Message]:
        header = document(log)
        log.transcript.id = text_of(header.get("session_id")) or log.transcript.id
        return _session(header, header.get("messages"), log.transcript)


def _session(header: Record, records: object, transcript: Transcript) -> list[Message]:
    transcript.title, transcript.model = text_of(header.get("title")), text_of(header.get("model"))
    project = text_of(header.get("cwd") or dig(header, "model_config", "cwd"))
    transcript.project = os.path.expanduser(project)
    transcript.branch = text_of(header.get("git_branch"))
    transcript.created_at = seconds_or_none(header.get("started_at") or header.get("session_start"))
    transcript.updated_at = seconds_or_none(header.get("last_updated"))
    transcript.archived = bool(header.get("archived"))
    return charge(
        Dialogue(transcript, ("memory-context",)).whole(records, _take), read_usage(header)
    )


def _take(record: Record, dialogue: Dialogue) -> None:
    role, content = record.get("role"), record.get("content")
    if text_of(content).startswith(_PARTS):
        content = json_in(text_of(content).removeprefix(_PARTS))
    if role == "tool":
        result = object_of(json_in(content)) if text_of(content)[:1] == "{" else {}
        failed = result.get("error") or record.get("finish_reason") == "error"
        output = result.get("output") or content
        dialogue.answer(record.get("tool_call_id"), output, failed, result.get("exit_code"))
    elif role not in ("user", "assistant"):
        dialogue.skip(role, ("system", "session_meta"))
    elif text_of(content).startswith(_SUMMARIES):
        dialogue.compacted()
    elif not text_of(content).startswith(_INJECTED) and record.get("display_kind") != "hidden":
        calls = (
            call(used.get("id"), dig(used, "function", "name"), dig(used, "function", "arguments"))
            for used in objects(record.get("tool_calls"))
        )
        dialogue.say(role, [*blocks_of(content), *calls], record.get("timestamp"))
