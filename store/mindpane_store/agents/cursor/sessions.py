"""Cursor: the command line's `agent-transcripts/`, and the editor's `state.vscdb`."""

import os
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from mindpane_store.agents.cursor.editor import MARKS, read_composer
from mindpane_store.agents.formats.dialogue import Dialogue, blocks_of, dig
from mindpane_store.agents.formats.editors import user_folders
from mindpane_store.agents.formats.sqlite import Database
from mindpane_store.agents.formats.stores import DatabaseSource
from mindpane_store.files.file_set import Facts
from mindpane_store.files.jsonl import Record
from mindpane_store.model.sessions.fields import text_of
from mindpane_store.model.sessions.log import Log
from mindpane_store.model.sessions.log_source import inside
from mindpane_store.model.sessions.message import Message
from mindpane_store.model.sessions.source import Transcript

_TRANSCRIPTS = "/agent-transcripts"
_QUERY = re.compile(r"(?s)\A.*?<user_query>(.*)</user_query>.*")  # A query may quote the tag.
_INJECTED = (
    *("user_info", "rules", "git_status", "attached_files", "open_and_recently_viewed_files"),
    *("system_reminder", "agent_transcripts", "agent_skills", "timestamp", "image_files"),
)


class CursorSource(DatabaseSource):
    default_folder = "~/.cursor"
    home_variable = "CURSOR_DATA_DIR"
    other_folders = "$CURSOR_CONFIG_DIR/.", *user_folders("Cursor")
    marker = "projects|globalStorage"
    endings = (".jsonl",)
    keeps_copies = True

    def stores(self) -> list[str]:
        return [f"{inside(self.folder, 'User', 'globalStorage')}/state.vscdb"]

    def directories(self) -> Iterator[str]:
        if os.path.exists(self.stores()[0]):
            return
        yield (base := inside(self.folder, "projects"))
        for project in self.children(base):
            yield (transcripts := inside(project, "agent-transcripts"))
            for chat in self.children(transcripts):
                if transcripts != project or chat.endswith("/subagents"):
                    yield from dict.fromkeys((chat, inside(chat, "subagents")))

    def facts(self, directory: str, names: list[str]) -> Facts:
        project, found, _ = directory.partition(_TRANSCRIPTS)
        path = _unslugged("/", os.path.basename(project)) if found else ""
        return {name: {"project": path} for name in names}

    def resume_at(self, session_id: str, path: str) -> Sequence[str] | None:
        return None if path.endswith(".vscdb") else ("cursor-agent", "--resume", session_id)

    def parse(self, log: Log) -> Iterator[Message]:
        if log.path.parent.name == "subagents":
            log.transcript.parent = log.path.parent.parent.name
        return Dialogue(log, _INJECTED).follow(log.lines(), _take)

    @staticmethod
    def marks_query(database: Database) -> str:
        return (
            MARKS if database.has("cursorDiskKV", "key") else "SELECT 1, 1 FROM ItemTable LIMIT 0"
        )

    def messages(self, database: Database, transcript: Transcript) -> list[Message]:
        return read_composer(database, transcript)


def _take(record: Record, dialogue: Dialogue) -> None:
    role, content = record.get("role"), dig(record, "message", "content")
    if role not in ("user", "assistant"):
        return dialogue.skip(record.get("type"), ("turn_ended",))
    blocks = blocks_of(content)
    for block in blocks:
        if role == "user" and "<user_query>" in (text := text_of(block.get("text"))):
            block["text"] = _QUERY.sub(r"\1", text).strip()
    return dialogue.say(role, blocks, record.get("timestamp"), record.get("model"))


@lru_cache(maxsize=4096)
def _unslugged(folder: str, slug: str) -> str:
    """Find the folder below `folder` whose path, with dashes for punctuation, is `slug`."""
    try:
        names = sorted(os.listdir(folder)) if slug else []
    except OSError:
        return ""
    for name in names:
        part = re.sub(r"[^A-Za-z0-9]+", "-", name).strip("-")
        is_next = part and f"{slug}-".startswith(f"{part}-")
        if is_next and (found := _unslugged(os.path.join(folder, name), slug[len(part) + 1 :])):
            return found
    return "" if slug or not os.path.isdir(folder) else folder
