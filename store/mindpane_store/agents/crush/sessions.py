"""Crush: `.crush/crush.db` in each project. `projects.json` in its own folder names them."""

import os
from collections.abc import Iterable

from mindpane_store.agents.formats.dialogue import Dialogue, attachment, call, dig, objects
from mindpane_store.agents.formats.side_files import side_file
from mindpane_store.agents.formats.sqlite import Database, json_in
from mindpane_store.agents.formats.stores import DatabaseSource
from mindpane_store.files.jsonl import Record
from mindpane_store.model.sessions.fields import object_of, text_of
from mindpane_store.model.sessions.log_source import inside
from mindpane_store.model.sessions.message import Message
from mindpane_store.model.sessions.source import Transcript
from mindpane_store.text.parsing.dates import seconds_or_none


class CrushSource(DatabaseSource):
    other_folders = ("$CRUSH_GLOBAL_DATA",)
    marker = "projects.json"
    database = "crush.db"

    def directories(self) -> Iterable[str]:
        return [inside(self.folder, ".crush"), *filter(os.path.isdir, self._projects())]

    @staticmethod
    def marks_query(database: Database) -> str:
        """Fingerprint sessions by their last message's length too, as times are whole seconds."""
        return """SELECT id, json_array(title, updated_at, (SELECT rowid || ' ' || length(parts)
            FROM messages WHERE session_id = s.id ORDER BY rowid DESC LIMIT 1))
            FROM sessions AS s WHERE id NOT LIKE 'title-%'"""

    def messages(self, database: Database, transcript: Transcript) -> list[Message]:
        header = database.row("SELECT * FROM sessions WHERE id = ?", transcript.id)
        title, folder = text_of(header.get("title")), os.path.dirname(transcript.path)
        transcript.title = "" if title in ("New Session", "Untitled Session") else title
        transcript.project = self._projects().get(folder) or folder.removesuffix("/.crush")
        transcript.parent = text_of(header.get("parent_session_id")) or None
        transcript.created_at = seconds_or_none(header.get("created_at"))
        said = "SELECT * FROM messages WHERE session_id = ? ORDER BY created_at, rowid"
        return Dialogue(transcript).whole(database.rows(said, transcript.id), _take)

    def _projects(self) -> dict[str, str]:
        """Map each data folder to its project."""
        named = objects(dig(side_file(f"{self.folder}/{self.marker}"), "projects"))
        return {
            os.path.join(project, text_of(entry.get("data_dir")) or ".crush"): project
            for entry in named
            if os.path.isabs(project := text_of(entry.get("path")))
        }


def _take(row: Record, dialogue: Dialogue) -> None:
    blocks: list[object] = []
    time, is_cut = row.get("created_at"), False
    if (parts := json_in(row["parts"])) is None:
        dialogue.skip(None)
    for part in objects(parts):
        kind, data = part.get("type"), object_of(part.get("data"))
        if kind == "tool_call":
            blocks.append(call(data.get("id"), data.get("name"), data.get("input")))
        elif kind == "tool_result":
            dialogue.answer(data.get("tool_call_id"), data.get("content"), data.get("is_error"))
        elif kind == "binary":
            blocks.append(attachment(data.get("MIMEType"), data.get("Path")))
        elif kind == "shell_command":
            dialogue.ran(data.get("command"), data.get("output"), data.get("exit_code"), time)
        elif kind == "finish":
            is_cut = data.get("reason") in ("canceled", "error")
        else:
            blocks.append(data | {"type": kind})
    if row.get("is_summary_message"):
        dialogue.compacted()
    elif row["role"] in ("user", "assistant"):
        dialogue.say(row["role"], blocks, time, row.get("model"), is_cut=is_cut)
