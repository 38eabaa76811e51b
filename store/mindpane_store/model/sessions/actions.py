"""What a tool call did, whichever agent made it: a command, an edit, a read and so on."""

import difflib
import posixpath
import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from mindpane_store.model.sessions import arguments
from mindpane_store.model.sessions.arguments import object_in, strings
from mindpane_store.model.sessions.attempt import Attempt
from mindpane_store.model.sessions.fields import object_of, text_of
from mindpane_store.model.sessions.message import Message, ToolCall
from mindpane_store.text.unicode import as_text

_SUBJECTS = "pattern", "query", "queries", "regex", "glob_pattern", "url", "description", "prompt"
_OLD = "old_string", "old_str", "oldString", "oldText", "old_text", "old", "before"
_NEW = (
    *("new_string", "new_str", "newString", "newText", "new_text", "new", "after", "new_source"),
    *("content", "contents", "file_text", "code_edit"),
)
_TODO_LISTS = "todos", "plan", "items", "content"
_TODO_TEXTS = "content", "step", "description", "title", "text"
_CLOSED = "completed", "done", "cancelled"

_SEARCH_AND_REPLACE = (
    r"(?ms)^[<-]{7} SEARCH\n(?::start_line:\d+\n-{7}\n)?(.*?)^={7}\n(.*?)^[>+]{7} REPLACE"
)
_CHECKBOX = r"(?m)^[-*\d. ]*\[(\w*|[ -])\] +(.+)"
_EXIT_CODE = r"(?im)^(?:(?:process|command) exited with code|exit code:?) (-?\d{1,4})$"
# What Codex, Gemini CLI, Claude Code and pi put round a command's output.
_WRAPPERS = (
    r"(?s)(?:Chunk ID|Exit code|Wall time): .{0,300}?\nOutput:\n?(.*)",
    (
        r"(?s)(?:<untrusted_context>\n)?(?:Command: .{0,9999}?\n)?Output: (.*?)"
        r"\n(?:Error: \(none\)|Exit Code: |Process Group PGID: ).{0,300}"
    ),
    r"(?s)Exit code \d+\n?(.*)",
    r"(?s)(.*)Command exited with code \d+",
)
_REFUSALS = "Denied:", "Blocked:", "Error:", "apply_patch verification failed"
_MOST_COMPARED_LINES = 2000  # The time to compare grows with the square of the lines.


class Action(Attempt):
    """An interpreted tool call, with what came of it."""

    def __init__(self, call: ToolCall) -> None:
        super().__init__(call.name, call.arguments)
        self.call = call

    @property
    def subject(self) -> str:
        """The command, pattern, query or URL that the call was given."""
        if self.kind == "command":
            return self.command
        return next(iter(strings(self.given, _SUBJECTS)), "")

    @property
    def details(self) -> str:
        """The call's arguments, one on each line."""
        if not self.given:
            return "" if self.call.arguments == "{}" else self.call.arguments
        return "\n".join(f"{name}: {as_text(value)}" for name, value in self.given.items())

    @cached_property
    def output(self) -> str:
        result = self.call.result
        if self.kind not in ("command", "edit"):
            return result
        result = text_of(object_in(result).get("output", result))
        found = (re.fullmatch(form, result) for form in _WRAPPERS)
        return next((match[1] for match in found if match), result).rstrip()

    @cached_property
    def exit_code(self) -> int | None:
        if self.call.exit_code is not None or self.kind not in ("command", "edit"):
            return self.call.exit_code
        result = self.call.result
        if type(code := object_of(object_in(result).get("metadata")).get("exit_code")) is int:
            return code
        stated = re.search(_EXIT_CODE, f"{result[:120]}\n{result[-200:]}")
        return int(stated[1]) if stated else None

    @property
    def failed(self) -> bool:
        if self.call.failed or self.exit_code is not None:
            return self.call.failed or self.exit_code != 0
        return self.kind != "attached" and self.call.result.startswith(_REFUSALS)

    @cached_property
    def diff(self) -> str:
        """The change that the call made, as the lines of a unified diff."""
        if self.kind not in ("edit", "write"):
            return ""
        ready = self.patch or "\n".join(strings(self.given, ("diff", *arguments.PATCHES)))
        pairs = re.findall(_SEARCH_AND_REPLACE, ready) if " REPLACE" in ready else []
        if ready and not pairs:
            return ready
        edits = self.given.get("edits") or self.given.get("edit") or self.given
        for edit in map(object_of, edits if type(edits) is list else [edits]):
            pairs.append(("".join(strings(edit, _OLD)), "".join(strings(edit, _NEW))))
        return "\n@@\n".join(filter(None, ("\n".join(_compared(*pair)) for pair in pairs)))

    @property
    def todos(self) -> list[tuple[str, bool]]:
        """The items of the call's to-do list, each with whether it is closed."""
        items = next(filter(None, map(self.given.get, _TODO_LISTS)), None)
        if type(items) is str:
            return [(text, mark in ("x", *_CLOSED)) for mark, text in re.findall(_CHECKBOX, items)]
        return [
            (texts[0], item.get("status") in _CLOSED)
            for item in map(object_of, items if type(items) is list else ())
            if (texts := strings(item, _TODO_TEXTS))
        ]


def _compared(old: str, new: str) -> list[str]:
    before, after = old.splitlines(), new.splitlines()
    if len(before) + len(after) > _MOST_COMPARED_LINES:
        return [*(f"-{line}" for line in before), *(f"+{line}" for line in after)]
    return [*difflib.unified_diff(before, after, lineterm="")][3:]


def actions_in(messages: Iterable[Message]) -> Iterator[Action]:
    return (Action(call) for message in messages for call in message.tool_calls)


def changed_files(messages: Iterable[Message], project: str) -> list[str]:
    """Return the files that tools edited, wrote or deleted, in the order of their first change."""
    paths = (
        posixpath.join(project, *strings(action.given, arguments.FOLDERS), path)
        for action in actions_in(messages)
        if action.kind in ("edit", "write", "delete") and not action.failed
        for path in action.paths
    )
    return list(dict.fromkeys(map(posixpath.normpath, paths)))


def within(project: str, path: str) -> str:
    """Make a path relative to the project, if it is inside it."""
    return path.removeprefix(f"{project}/") if project else path
