"""opencode: `opencode.db`, and before that a file for each session, message and part."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from mindpane_store.agents.formats.dialogue import Dialogue, attachment, call, dig
from mindpane_store.agents.formats.sqlite import Database, json_in, querying
from mindpane_store.agents.formats.stores import DatabaseSource
from mindpane_store.errors import StoreError
from mindpane_store.files import disk
from mindpane_store.files.jsonl import Record
from mindpane_store.files.names import with_endings
from mindpane_store.model.sessions.charges import Charge
from mindpane_store.model.sessions.fields import object_of, read_usage, text_of
from mindpane_store.model.sessions.log import Log
from mindpane_store.model.sessions.log_source import document, inside
from mindpane_store.model.sessions.message import Message, Usage
from mindpane_store.model.sessions.source import Transcript
from mindpane_store.text.parsing.dates import seconds_or_none
from mindpane_store.text.parsing.json_parse import loads

_DATABASE = re.compile(r"opencode(-[\w.-]+)?\.db")  # A channel other than "latest" has its own.
_UNTITLED = re.compile(r"(New|Child) session - \d{4}-")
_SILENT = (
    *("reasoning", "step-start", "step-finish", "snapshot", "patch", "agent", "retry"),
    "compaction",
)
# Each of these finds a session's last row through an index.
_MARKS = """SELECT id, json_array(time_updated, title, parent_id, revert, time_archived,
    (SELECT id || time_updated FROM message WHERE session_id = s.id
        ORDER BY time_created DESC, id DESC LIMIT 1),
    (SELECT id || time_updated FROM part WHERE session_id = s.id ORDER BY rowid DESC LIMIT 1))
    FROM session AS s"""
_PLAIN_MARKS = """SELECT s.id, json_array(s.time_updated, count(*), total(length(p.data)))
    FROM session AS s JOIN message AS m ON m.session_id = s.id
    LEFT JOIN part AS p ON p.message_id = m.id GROUP BY s.id"""
_MESSAGES = "SELECT * FROM message WHERE session_id = ? ORDER BY time_created, id"
_PARTS = """SELECT message_id, id, data FROM part
    WHERE message_id IN (SELECT id FROM message WHERE session_id = ?) ORDER BY id"""


class OpencodeSource(DatabaseSource):
    default_folder = "~/.local/share/opencode"
    home_variable = "XDG_DATA_HOME/opencode"
    other_folders = ("$OPENCODE_DB",)
    endings = (".json",)

    def stores(self) -> Iterable[str]:
        names = sorted(filter(_DATABASE.fullmatch, self.names_in(str(self.folder))))
        return [f"{self.folder}/{name}" for name in names]

    def directories(self) -> Iterable[str]:
        sessions = f"{inside(self.folder, 'storage')}/session"
        return [str(self.folder), sessions, *self.children(sessions)]

    def members(self, directory: str, names: list[str]) -> list[str]:
        return names if os.path.dirname(directory).endswith("/session") else []

    def read_charges(self, address: str, cursor: Any = None) -> Transcript:
        store, _, name = address.rpartition("#")
        if "/" in name:
            return self.read(address, cursor)
        return Transcript(name, store, querying(store, lambda rows: _charges(rows, name)))

    @staticmethod
    def marks_query(database: Database) -> str:
        needed = ("part", "time_updated"), ("message", "time_updated"), ("session", "revert")
        is_whole = all(database.has(*c) for c in (*needed, ("session", "time_archived")))
        return _MARKS if is_whole else _PLAIN_MARKS

    def messages(self, database: Database, transcript: Transcript) -> list[Message]:
        row = database.row("SELECT * FROM session WHERE id = ?", transcript.id)
        times = {name: row.get(f"time_{name}") for name in ("created", "updated", "archived")}
        row |= {"parentID": row.get("parent_id"), "revert": json_in(row.get("revert"))}
        parts: dict[str, list[Record]] = {}
        for message, _, data in database.execute(_PARTS, [transcript.id]):
            parts.setdefault(message, []).append(object_of(json_in(data)))
        messages = [
            {"time": {"created": m["time_created"]}}
            | object_of(json_in(m["data"]))
            | {"id": m["id"], "parts": parts.get(m["id"], [])}
            for m in database.rows(_MESSAGES, transcript.id)
        ]
        return _session(row | {"time": times}, messages, transcript)

    def parse(self, log: Log) -> Iterable[Message]:
        info, storage = document(log), log.path.parents[2]
        log.transcript.id = text_of(info.get("id")) or log.transcript.id

        def files(*names: object) -> Iterator[Record]:
            folder = Path(storage, *(os.path.basename(text_of(name)) for name in names))
            for name in sorted(with_endings(self.names_in(str(folder)), self.endings)):
                try:
                    yield object_of(loads(disk.read_bytes(folder / name) or b"", folder / name))
                except StoreError as problem:
                    log.report(problem)

        loose = list(files("part"))  # The oldest versions had no folder for each message.
        messages = list(files("message", log.transcript.id))
        for message in messages:
            own = (part for part in loose if part.get("messageID") == message.get("id"))
            message["parts"] = [*files("part", message.get("id") or "none"), *own]
        messages.sort(key=lambda message: seconds_or_none(dig(message, "time", "created")) or 0)
        return _session(info, messages, log.transcript)


def _session(info: Record, messages: list[Record], transcript: Transcript) -> list[Message]:
    title = text_of(info.get("title"))
    transcript.title = "" if _UNTITLED.match(title) else title
    transcript.project = text_of(info.get("directory"))
    transcript.parent = text_of(info.get("parentID")) or None
    transcript.created_at = seconds_or_none(dig(info, "time", "created"))
    transcript.updated_at = seconds_or_none(dig(info, "time", "updated"))
    transcript.archived = bool(dig(info, "time", "archived"))
    undone = dig(info, "revert", "messageID")  # Reverted messages stay until the next prompt.
    end = next((n for n, message in enumerate(messages) if message.get("id", "") == undone), None)
    return Dialogue(transcript).whole(messages[:end], _take)


def _take(message: Record, dialogue: Dialogue) -> None:
    if (role := message.get("role")) not in ("user", "assistant"):
        dialogue.skip(role)
        return
    is_summary = message.get("summary") is True
    parts = [] if is_summary else message["parts"]
    dialogue.say(
        role,
        [_block(part) for part in parts if part.get("type") not in _SILENT],
        dig(message, "time", "created"),
        message.get("modelID") or dig(message, "model", "modelID"),
        _usage(message),
        is_cut=bool(message.get("error")),
    )
    if is_summary and not message.get("error"):
        dialogue.compacted()


def _block(part: Record) -> object:
    kind, state = part.get("type"), object_of(part.get("state"))
    if kind == "tool":
        output, failed = state.get("output") or state.get("error"), state.get("status") == "error"
        result = output, failed, dig(state, "metadata", "exit")
        return call(part.get("callID"), part.get("tool"), state.get("input"), *result)
    if kind == "file":
        return attachment(part.get("mime"), part.get("filename"))
    if kind == "subtask":
        return text_of(part.get("prompt"))
    return "" if part.get("synthetic") or part.get("ignored") else part


def _charges(database: Database, session_id: str) -> list[Charge]:
    """Return what was paid for, with the reverted turns. A fork's copies keep their times."""
    sql = "SELECT time_created, data FROM message WHERE session_id = ? ORDER BY time_created, id"
    rows = database.execute(sql, [session_id])
    return [_charge(object_of(json_in(data)), created) for created, data in rows]


def _usage(message: Record) -> Usage | None:
    tokens = object_of(message.get("tokens"))
    counts = tokens | object_of(tokens.get("cache"))
    usage = read_usage(counts, ("input", "output", "read", "write"))
    if usage and type(thought := tokens.get("reasoning")) is int:
        usage.output_tokens += thought
    return usage


def _charge(message: Record, created: object) -> Charge:
    role, usage = message.get("role"), _usage(message)
    model = message.get("modelID") or dig(message, "model", "modelID")
    time = dig(message, "time", "created") or created
    charge = Charge.of(role, f"{role} {usage}", time, model, usage)
    charge.provider = text_of(message.get("providerID") or dig(message, "model", "providerID"))
    return charge
