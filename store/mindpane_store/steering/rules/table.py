"""The steps of every session, kept so that a check is replayed without opening any log."""

from collections.abc import Iterator

from mindpane_store.activity.catalog.table import Row, Table
from mindpane_store.model.sessions.actions import Action
from mindpane_store.model.sessions.message import Message
from mindpane_store.steering.rules.command_pattern import launched, program_of
from mindpane_store.steering.rules.steps import steps_of
from mindpane_store.text.unicode import well_formed

# No program has a slash in its name, so these stand in `name` for the rows that are no command.
EDIT, COMPACTION, PROMPT = "/edit", "/compaction", "/prompt"
SIDE_EFFECT = "/side-effect"  # In `inner`, for such an edit.
SEPARATOR = "\x1f"
_LONGEST_PROMPT, _LONGEST_WORD = 1000, 300


class Steps(Table):
    """`name` and `inner` are a command's program and the one that it launches."""

    name, version = "steps", 4
    schema = (
        """CREATE TABLE steps (key INTEGER, place INTEGER, call INTEGER, time REAL, name TEXT,
            inner TEXT, denied_by TEXT, has_failed INTEGER, path TEXT, words TEXT,
            old TEXT, new TEXT)""",
        "CREATE INDEX steps_of_session ON steps (key, place)",
    )

    def rows(self, place: int, messages: list[Message]) -> Iterator[Row]:
        project = self.transcript.project
        for number, message in enumerate(messages, place):
            time = message.timestamp and message.timestamp.timestamp()
            if message.after_compaction or message.is_summary:
                yield number, 0, time, COMPACTION, "", "", False, "", "", "", ""
            if message.role == "user" and 0 < len(message.content) <= _LONGEST_PROMPT:
                prompt = well_formed(message.content)
                yield number, 0, time, PROMPT, "", "", False, "", "", "", prompt
            for order, call in enumerate(message.tool_calls):
                action = Action(call)
                for path, words, old, new, is_side_effect in steps_of(action, project):
                    if action.failed and action.kind != "command" and not call.denied_by:
                        break
                    edit = EDIT, SIDE_EFFECT if is_side_effect else ""
                    names = (program_of(words), program_of(launched(words))) if words else edit
                    joined = SEPARATOR.join(word[:_LONGEST_WORD] for word in words)
                    texts = (text and well_formed(text) for text in (path, joined, old, new))
                    about = *map(well_formed, names), call.denied_by, action.failed
                    yield number, order, time, *about, *texts
