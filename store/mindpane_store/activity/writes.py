"""Work out which files a tool call read or wrote, and what it wrote."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterator
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

from mindpane_store.model.sessions import arguments

if TYPE_CHECKING:
    from mindpane_store.model.sessions.message import ToolCall

# What the agents name these arguments.
_PATH = "file_path", "filePath", "absolute_path", "path", "target_file"
_WHOLE = "content", "contents", "file_text"
_OLD = "old_string", "oldString", "oldText", "old_text", "old_str", "before"
_NEW = "new_string", "newString", "newText", "new_text", "new_str", "insert_text", "after"
_FOLDER = "workdir", "cwd", "directory"
_MEMORY_TOOLS = {"save_memory": "fact", "memory": "content", "remember_memory": "data"}
IN_MEMORY = ""  # Stands for the path in a call to a memory tool, which names no file.

_COMMAND_START = 2000  # Characters. The rest of a longer command is mostly text that it writes.
_FAILED = re.compile(
    r"(?i)\W*(error|failed|tool_use_error|could not|cannot|aborted|exit code:? [1-9])"
    r"|.{0,200}(verification failed|n't want to proceed|rejected|denied|cancell?ed|found 0 )",
    re.DOTALL,
)
# A guard starts for each tool call, so rarer patterns are compiled only when they are used.
_PATCHED = r"(?ms)^\*\*\* (Add|Update|Delete) File: ([^\n]+)\n(.*?)(?=^\*\*\* [ADUE])"
_BLOCK = r"(?ms)^[<-]{3,} SEARCH\n(.*?)^={3,}\n(.*?)^[>+]{3,} REPLACE"
_INTO = r"""(?:(>>?)|\btee( -a)?) *["']?([^\s"';&|<>]+)"""
_HERE_TEXT = r"""(?m)^(.*<<-? *["']?(\w+).*)\n((?s:.*?))^\2\b"""
_ECHO = rf"""\b(?:echo(?: -e)?|printf(?: ["']%s\\n["'])?) +(["'])((?s:(?!\1).)*+)\1[ |]*{_INTO}"""
_BARE_ECHO = rf"""\becho +()(\w[^"'<>|;&\n]*?)[ |]+{_INTO}"""


class Write(NamedTuple):
    """`new` took the place of `old`, or with None of the whole file. `shown` is from a read."""

    old: str | None = ""
    new: str = ""
    shown: str = ""


class FileAttempt:
    """What a tool call `tried` to write into each file. Relative paths start in `project`.

    `given` has its arguments, as far as their `text` is JSON.
    """

    def __init__(self, name: str, text: str, given: dict[str, Any], project: str) -> None:
        self._name, self._text, self.given = name, text, given
        self._project, self._named = project, _first(given, _PATH)
        self.tried = [*self._writes()]

    def _writes(self) -> Iterator[tuple[str, Write]]:
        given = self.given
        has_script = not self._named or given.keys() & {"command", "cmd", *arguments.PATCHES}
        for text in self._texts() if has_script else ():
            if "*** Begin Patch" in text:
                yield from ((self._path(name), write) for name, write in _patches(text))
            if ("command" in given or "cmd" in given) and (">" in text or "tee" in text):
                yield from ((self._path(name), write) for name, write in _redirected(text))
        if self._named:
            yield from ((self._path(self._named), write) for write in _edits(given))
        elif field := _MEMORY_TOOLS.get(self._name.rpartition("__")[2]):
            fact = _first(given, (field,)) or ""
            line = f"- {' '.join(fact.lstrip('- ').split())}" if field == "fact" else fact
            yield IN_MEMORY, Write("", line)

    def _path(self, name: str) -> str:
        return _absolute(self._project, _first(self.given, _FOLDER) or "", name)

    def _texts(self) -> list[str]:
        return [*map(_joined, self.given.values())] if self.given else [self._text]


class FileCall(FileAttempt):
    """A tool call, as far as it concerns files. `writes` is what it wrote, unless it failed."""

    def __init__(self, call: ToolCall, project: str) -> None:
        super().__init__(call.name, call.arguments, arguments.object_in(call.arguments), project)
        self._call = call
        has_failed = self.tried and (call.failed or _FAILED.match(call.result))
        self.writes = [] if has_failed else self.tried

    def uses(self) -> dict[str, bool]:
        """Return each file that the call names, and whether it tried to write it."""
        names = [self._named] if self._named else arguments.paths_in(self.given)
        if not self._named:
            command = " ".join(arguments.strings(self.given, arguments.COMMANDS))
            names += arguments.files_named(command[:_COMMAND_START])
        read = {self._path(name): False for name in names}
        return read | {path: True for path, _ in self.tried}

    def shown(self, paths: Collection[str]) -> str:
        """Return the call's output if it read the file that has these paths."""

        def is_it(path: str) -> bool:
            return path in paths or os.path.realpath(path) in paths

        if any(path and is_it(path) for path, _ in self.tried):
            return ""
        words = (word.strip("\"';") for text in self._texts() for word in text.split()[:100])
        ends = tuple(map(os.path.basename, paths))
        named = filter(None, [self._named, *(word for word in words if word.endswith(ends))])
        return self._call.result if any(is_it(self._path(name)) for name in named) else ""


# Several tables ask about each call of a batch of messages, one table after another.
file_call = lru_cache(maxsize=256)(FileCall)


@lru_cache(maxsize=4096)
def _absolute(project: str, folder: str, name: str) -> str:
    name = os.path.expanduser(name.replace("\0", "").strip())
    return os.path.normpath(os.path.join(project, folder, name)).replace("\0", "")


def _first(given: Any, names: tuple[str, ...]) -> str | None:
    for name in names if type(given) is dict else ():
        if name in given and type(value := given[name]) is str:
            return value.replace("\r\n", "\n")
    return None


def _joined(value: object) -> str:
    if isinstance(value, list):
        return "\n".join(item for item in value if type(item) is str)
    return value if type(value) is str else ""


def _edits(given: dict[str, Any]) -> Iterator[Write]:
    if (whole := _first(given, _WHOLE)) is not None:
        yield Write(None, whole)
    for edit in [given, *(given["edits"] if isinstance(given.get("edits"), list) else ())]:
        if (new := _first(edit, _NEW)) is not None:
            yield Write(_first(edit, _OLD) or "", new)
    if diff := _first(given, ("diff",)):
        yield from (Write(*pair) for pair in re.findall(_BLOCK, diff))


def _patches(text: str) -> Iterator[tuple[str, Write]]:
    for verb, name, body in re.findall(_PATCHED, text):
        for hunk in re.split(r"(?m)^@@.*\n", body):
            lines = hunk.split("\n")[:-1]
            old, new = ("".join(f"{x[1:]}\n" for x in lines if x[:1] != sign) for sign in "+-")
            yield name, Write(old if verb == "Update" else None, new)


def _redirected(text: str) -> Iterator[tuple[str, Write]]:
    forms = (_ECHO, _BARE_ECHO) if "echo" in text or "printf" in text else ()
    echoes = (match for form in forms for match in re.finditer(form, text))
    found = [(match[2].replace("\\n", "\n"), match.groups()[2:]) for match in echoes]
    for head, _, body in re.findall(_HERE_TEXT, text) if "<<" in text else ():
        found += ((body, target) for target in re.findall(_INTO, head))
    for body, (arrow, appends, name) in found:
        yield name, Write("" if appends or arrow == ">>" else None, body)
