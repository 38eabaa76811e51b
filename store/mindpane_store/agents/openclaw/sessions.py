"""OpenClaw: pi's entries, in `agents/<agent>/sessions/<id>.jsonl` or in that agent's database."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from mindpane_store.agents.formats.dialogue import Dialogue, dig
from mindpane_store.agents.formats.side_files import side_file
from mindpane_store.agents.formats.sqlite import Database, json_in, querying
from mindpane_store.agents.formats.stores import DatabaseSource
from mindpane_store.agents.formats.tree import last_branch, left_behind
from mindpane_store.agents.pi.sessions import take_entry
from mindpane_store.files.file_set import Facts
from mindpane_store.files.jsonl import Line, Record
from mindpane_store.model.sessions import compressed
from mindpane_store.model.sessions.fields import object_of, text_of
from mindpane_store.model.sessions.log import Log
from mindpane_store.model.sessions.message import Message
from mindpane_store.model.sessions.source import Transcript

_COPY = re.compile(r"\.(checkpoint|deleted|reset|bak|trajectory)\b")
_WINDOW = "SELECT * FROM session_windows WHERE session_id = ?"
_NEWEST = "SELECT session_id FROM session_windows WHERE session_key = ? ORDER BY created_at DESC"
# What a chat channel puts before the user's words.
_ENVELOPE = re.compile(r"(?s)\A(?:[^\n]* \(untrusted[^\n]*\):\n```json\n.*?\n```\s*)+")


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
        return """SELECT session_id, json_array(count(*), max(rowid))
            FROM transcript_events GROUP BY session_id"""

    def messages(self, database: Database, transcript: Transcript) -> list[Message]:
        events = "SELECT * FROM transcript_events WHERE session_id = ? ORDER BY seq"
        lines: list[Line] = [(None, 0, _entry(row)) for row in database.rows(events, transcript.id)]
        window = database.row(_WINDOW, transcript.id)
        transcript.title = text_of(window.get("display_name"))
        if ":subagent:" in text_of(window.get("session_key")):
            transcript.parent = database.row(_NEWEST, window.get("spawned_by")).get("session_id")
        left = left_behind(lines, "id", "parentId")
        kept = [entry for place, (_, _, entry) in enumerate(lines) if place not in left]
        return [*map(_unwrapped, Dialogue(transcript).whole(kept, take_entry))]


def _index(directory: str) -> Record:
    return object_of(side_file(f"{directory}/sessions.json"))


def _entry(row: Record) -> Record:
    packed = row.get("event_zstd")
    return object_of(json_in(compressed.unpacked(packed) if packed else row["event_json"]))


def _unwrapped(message: Message) -> Message:
    if message.role == "user":
        message.content = _ENVELOPE.sub("", message.content)
    return message
