"""What each session wrote into files, so that blame and `commit:` need not open any log."""

import os
import re
from collections.abc import Iterator

from mindpane_store.activity.catalog.table import Row, Table
from mindpane_store.activity.catalog.tracker import packed
from mindpane_store.activity.writes import file_call
from mindpane_store.model.sessions.actions import Action
from mindpane_store.model.sessions.message import Message, ToolCall
from mindpane_store.model.sessions.titles import title_from
from mindpane_store.text.unicode import well_formed

# No file has a slash in its name, so these stand in `name` for the rows that are not edits.
PROMPT, COMMIT = "/prompt", "/commit"
_LONGEST_QUOTE, _LONGEST_COMMAND = 200, 2000
_COMMITS = re.compile(r"\bgit\b[^\n;&|]*\bcommit\b")


class Edits(Table):
    """In a row, `new` replaced `old`, or the whole file if that is null. `name` is the file's.

    A prompt has a row only if an edit follows it, or may do so in a later read.
    """

    name = "edits"
    _prompt: tuple[int, Message] | None = None
    schema = (
        """CREATE TABLE edits (key INTEGER, place INTEGER, time REAL, name TEXT, path TEXT,
            old TEXT, new TEXT)""",
        "CREATE INDEX edits_of_session ON edits (key, name, place)",
        "CREATE INDEX edits_of_file ON edits (name, time)",
    )

    def rows(self, place: int, messages: list[Message]) -> Iterator[Row]:
        for number, message in enumerate(messages, place):
            if message.role == "user" and message.content.strip():
                self._prompt = number, message
            for call in message.tool_calls:
                for row in self._of_call(call):
                    yield from self._take_prompt()
                    yield number, _time(message), *row

    def last_rows(self) -> Iterator[Row]:
        return self._take_prompt()

    def _take_prompt(self) -> Iterator[Row]:
        if self._prompt:
            (number, message), self._prompt = self._prompt, None
            quote = " ".join(title_from(message.content, 4 * _LONGEST_QUOTE).split())
            if len(quote) > _LONGEST_QUOTE:
                quote = f"{quote[: _LONGEST_QUOTE - 1]}…"
            yield number, _time(message), PROMPT, "", None, well_formed(quote)

    def _of_call(self, call: ToolCall) -> Iterator[Row]:
        for path, (old, new, _) in file_call(call, self.transcript.project).writes:
            stored = packed(path)
            yield os.path.basename(stored), stored, old and well_formed(old), well_formed(new)
        if "commit" in call.arguments and (action := Action(call)).kind == "command":
            for start in () if action.failed else _COMMITS.finditer(action.command):
                command = action.command[start.start() :][:_LONGEST_COMMAND]
                yield COMMIT, "", None, well_formed(command)


def _time(message: Message) -> float | None:
    return message.timestamp.timestamp() if message.timestamp else None
