"""OpenClaw: pi's entries, in `agents/<agent>/sessions/<id>.jsonl` or in that agent's database."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from mindpane_store.agents.formats.dialogue import Dialogue, dig
from mindpane_store.agents.formats.side_files import side_file
from mindpane_store.agents.formats.sqlite import Database, json_in, querying
from mindpane_store.agents.formats.stores import DatabaseSource
from mindpane_store.agents.formats.tree import last_branch, left_behind
from mindpane_store.agents.pi.sessions import charge_of, take_entry
from mindpane_store.files.file_set import Facts
from mindpane_store.files.jsonl import Line, Record
from mindpane_store.model.sessions import compressed
from mindpane_store.model.sessions.charges import charges_in
from mindpane_store.model.sessions.fields import object_of, text_of
from mindpane_store.model.sessions.log import Log
from mindpane_store.model.sessions.message import Message
from mindpane_store.model.sessions.source import Transcript

_COPY = re.compile(r"\.(checkpoint|deleted|reset|bak|trajectory)\b")
_EVENTS = "SELECT * FROM transcript_events WHERE session_id = ? ORDER BY seq"
_REWOUND = "SELECT 1 FROM session_windows WHERE previous_session_id = {} AND reason = 'rewind'"
_WINDOW = "SELECT * FROM session_windows WHERE session_id = ?"
_NEWEST = "SELECT session_id FROM session_windows WHERE session_key = ? ORDER BY created_at DESC"
# What a chat channel puts before the user's words.
_ENVELOPE = re.compile(
    r"(?s)\A(?:[^\n]*(?: \(untrusted[^\n]*\):|⟦openclaw:ctx⟧)\n```json\n.*?\n```\s*)+"
)


class OpenClawSource(DatabaseSource):
    marker = "agents"
    resumes_anywhere = True
    layout = "agents/*/sessions", "agents/*/agent"
    endings = (".jsonl",)
    keeps_copies = True
    database = "openclaw-agent.sqlite"

    def members(self, directory: str, names: list[str]) -> list[str]:
        is_other = directory.endswith("/agent") or (Path(directory) / "agents").is_dir()
        return [] if is_other else [name for name in names if not _COPY.search(name)]

    def facts(self, directory: str, names: list[str]) -> Facts:
        index = _index(directory)
        return {
            f"{text_of(dig(entry, 'sessionId'))}.jsonl": {"parent": parent}
            for key, entry in index.items()
            if ":subagent:" in key
            and (parent := text_of(dig(index, text_of(dig(entry, "spawnedBy")), "sessionId")))
        }

    def resume_at(self, session_id: str, path: str) -> Sequence[str] | None:
        """Return the command that opens the session by its key, which a reset reassigns."""
        if path.endswith(self.database):
            key = querying(path, lambda db: db.row(_WINDOW, session_id)).get("session_key")
        else:
            index = _index(str(Path(path).parent))
            key = next((k for k in index if dig(index, k, "sessionId") == session_id), None)
        return ("openclaw", "chat", "--session", key) if key and key[0] != "-" else None

    def parse(self, log: Log) -> Iterator[Message]:
        lines = last_branch(log, "id", "parentId")
        return map(_unwrapped, Dialogue(log).follow(lines, take_entry))

    @staticmethod
    def marks_query(database: Database) -> str:
        if not database.has("transcript_events", "seq"):  # Older versions kept no sessions here.
            return "SELECT 1, 1 WHERE FALSE"
        is_rewound = _REWOUND.format("e.session_id") if _has_rewinds(database) else "SELECT 0"
        return f"""SELECT session_id, json_array(count(*), max(rowid), ({is_rewound}))
            FROM transcript_events AS e GROUP BY session_id"""

    def read_charges(self, address: str, cursor: Any = None) -> Transcript:
        """Identify each request, because a rewind copies all events into a new session."""
        if f"{self.database}#" not in address:
            return Log(address, cursor).read(lambda log: charges_in(log, charge_of), {})
        if not (transcript := self.read(address)).problems:
            rows = querying(transcript.path, lambda db: db.rows(_EVENTS, transcript.id))
            transcript.messages, transcript.cursor = [charge_of(_entry(row)) for row in rows], None
        return transcript

    def messages(self, database: Database, transcript: Transcript) -> list[Message]:
        lines: list[Line] = [
            (None, 0, _entry(row)) for row in database.rows(_EVENTS, transcript.id)
        ]
        window = database.row(_WINDOW, transcript.id)
        transcript.title = text_of(window.get("display_name"))
        if _has_rewinds(database):  # The conversation goes on in the copy.
            transcript.archived = bool(database.row(_REWOUND.format("?"), transcript.id))
        if ":subagent:" in text_of(window.get("session_key")):
            transcript.parent = database.row(_NEWEST, window.get("spawned_by")).get("session_id")
        left = left_behind(lines, "id", "parentId")
        kept = [entry for place, (_, _, entry) in enumerate(lines) if place not in left]
        return [*map(_unwrapped, Dialogue(transcript).whole(kept, take_entry))]


def _has_rewinds(database: Database) -> bool:
    return all(database.has("session_windows", name) for name in ("previous_session_id", "reason"))


def _index(directory: str) -> Record:
    return object_of(side_file(f"{directory}/sessions.json"))


def _entry(row: Record) -> Record:
    packed = row.get("event_zstd")
    return object_of(json_in(compressed.unpacked(packed) if packed else row["event_json"]))


def _unwrapped(message: Message) -> Message:
    if message.role == "user":
        message.content = _ENVELOPE.sub("", message.content)
    return message
