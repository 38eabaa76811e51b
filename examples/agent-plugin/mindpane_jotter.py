"""A plugin that tells mindpane everything about Jotter, a made-up agent.

Jotter keeps all of its chats in one SQLite file, with the tables `chats (id, title, folder)` and
`lines (number, chat, role, text, time)`. Lines are only ever added, and `number` rises.
"""

import sqlite3
from contextlib import closing
from datetime import UTC, datetime

from mindpane_store import (
    Agent,
    Dialect,
    FileRule,
    Home,
    Message,
    Rules,
    SecretFiles,
    SessionSource,
    Transcript,
    session_start,
)


class JotterSource(SessionSource):
    marker = "jotter.db"

    def changes(self, since, paths=None):
        if paths is not None and not any(path.startswith(str(self._file)) for path in paths):
            return {}
        marks = """SELECT id, json_array(title, (SELECT max(number) FROM lines WHERE chat = id))
            FROM chats"""
        return self.compare(since, dict(self._rows(marks)))

    def read(self, address, cursor=None):
        ((title, folder),) = self._rows("SELECT title, folder FROM chats WHERE id = ?", address)
        last, start = cursor or (0, 0)
        newer = "SELECT number, role, text, time FROM lines WHERE chat = ? AND number > ?"
        lines = self._rows(f"{newer} ORDER BY number", address, last)
        return Transcript(
            id=address,
            path=str(self._file),
            title=title,
            project=folder,
            messages=[
                Message(role, text, datetime.fromtimestamp(time, UTC))
                for _, role, text, time in lines
            ],
            start=start,
            cursor=[lines[-1][0] if lines else last, start + len(lines)],
        )

    @property
    def _file(self):
        return self.folder / "jotter.db"

    def _rows(self, sql, *values):
        with closing(sqlite3.connect(f"{self._file.as_uri()}?mode=ro", uri=True)) as database:
            return database.execute(sql, values).fetchall()


class JotterConfig(Dialect):
    user_files, project_files = ("config.json",), (".jotter/config.json",)
    root = "servers"

    def hook(self, command):
        return [session_start(self.home / "config.json", command)]

    def lock_of(self, path):
        return self.home / "config.lock" if path == self.home / "config.json" else None


AGENT = Agent(
    kind="jotter",
    title="Jotter",
    home=Home("~/.jotter", "JOTTER_HOME"),
    program="jotter",
    start=("--read", "{file}"),
    resume=("--chat", "{id}"),
    sessions=JotterSource,
    instructions=Rules(
        remembers=("JOTTER.md", "$/JOTTER.md"),
        places=(FileRule("$/JOTTER.md"), FileRule("JOTTER.md", is_nested=True)),
    ),
    mcp=JotterConfig,
    secret_files=SecretFiles(history=("prompts.txt",), logins=("login.json",)),
)
