"""What a tool call in an agent's log did to a file."""

import json
import os
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from mindpane_store.model.sessions.message import ToolCall

# What the agents name these arguments.
_PATH = "file_path", "filePath", "absolute_path", "path", "target_file"
_WHOLE = "content", "contents", "file_text"
_OLD = "old_string", "oldString", "oldText", "old_text", "old_str", "before"
_NEW = "new_string", "newString", "newText", "new_text", "new_str", "insert_text", "after"
MEMORY_TOOLS = {"save_memory": "fact", "memory": "content", "remember_memory": "data"}

_FAILED = re.compile(
    r"(?i)\W*(error|failed|tool_use_error|could not|cannot|aborted|exit code:? [1-9])"
    r"|.{0,200}(verification failed|n't want to proceed|rejected|denied|cancell?ed|found 0 )",
    re.DOTALL,
)
_PATCHED = re.compile(r"(?ms)^\*\*\* (Add|Update|Delete) File: ([^\n]+)\n(.*?)(?=^\*\*\* [ADUE])")
_BLOCK = re.compile(r"(?ms)^[<-]{3,} SEARCH\n(.*?)^={3,}\n(.*?)^[>+]{3,} REPLACE")
_INTO = r"""(?:(>>?)|\btee( -a)?) *["']?([^\s"';&|<>]+)"""
_HERE_TEXT = re.compile(r"""(?m)^(.*<<-? *["']?(\w+).*)\n((?s:.*?))^\2\b""")
_ECHO = re.compile(
    rf"""\b(?:echo(?: -e)?|printf(?: ["']%s\\n["'])?) +(["'])((?s:(?!\1).)*+)\1[ |]*{_INTO}"""
)


class Write(NamedTuple):
    """`new` took the place of `old`, or with None of the whole file. `shown` is from a read."""

    old: str | None = ""
    new: str = ""
    shown: str = ""


def writes(call: ToolCall, project: str, names: Collection[str], *, is_reader: bool) -> list[Write]:
    """`names` are the file's paths. A memory tool names none, so it counts for a reader."""
    given: dict[str, Any] = {}
    with suppress(ValueError, TypeError, RecursionError):
        given = dict(json.loads(call.arguments))
    folder = os.path.join(project, _first(given, ("workdir", "cwd", "directory")) or "")

    def is_it(name: str | None) -> bool:
        path = os.path.join(folder, os.path.expanduser((name or "").replace("\0", "").strip()))
        return bool(name) and (os.path.normpath(path) in names or os.path.realpath(path) in names)

    texts = [_joined(value) for value in given.values()] if given else [call.arguments]
    found = [
        write
        for text in texts
        for name, write in (*_patches(text), *_redirected(text, given))
        if is_it(name)
    ]
    if is_it(_first(given, _PATH)):
        found += _edits(given)
    elif is_reader and (field := MEMORY_TOOLS.get(call.name.rpartition("__")[2])):
        fact = _first(given, (field,)) or ""
        found.append(
            Write("", f"- {' '.join(fact.lstrip('- ').split())}" if field == "fact" else fact)
        )
    if found:
        return [] if call.failed or _FAILED.match(call.result) else found
    words = (word.strip("\"';") for text in texts for word in text.split()[:100])
    ends = tuple(map(os.path.basename, names))
    is_read = any(word.endswith(ends) and is_it(word) for word in words)
    return [Write(shown=call.result)] if is_read or is_it(_first(given, _PATH)) else []


def _first(given: Any, names: tuple[str, ...]) -> str | None:
    values = (given.get(name) for name in names) if isinstance(given, dict) else ()
    return next((v.replace("\r\n", "\n") for v in values if isinstance(v, str)), None)


def _joined(value: object) -> str:
    return "\n".join(v for v in (value if isinstance(value, list) else [value]) if type(v) is str)


def _edits(given: dict[str, Any]) -> Iterator[Write]:
    if (whole := _first(given, _WHOLE)) is not None:
        yield Write(None, whole)
    for edit in [given, *(given["edits"] if isinstance(given.get("edits"), list) else ())]:
        if (new := _first(edit, _NEW)) is not None:
            yield Write(_first(edit, _OLD) or "", new)
    yield from (Write(*pair) for pair in _BLOCK.findall(_first(given, ("diff",)) or ""))


def _patches(text: str) -> Iterator[tuple[str, Write]]:
    for verb, name, body in _PATCHED.findall(text) if "*** Begin Patch" in text else ():
        for hunk in re.split(r"(?m)^@@.*\n", body):
            lines = hunk.split("\n")[:-1]
            old, new = ("".join(f"{x[1:]}\n" for x in lines if x[:1] != sign) for sign in "+-")
            yield name, Write(old if verb == "Update" else None, new)


def _redirected(text: str, given: dict[str, Any]) -> Iterator[tuple[str, Write]]:
    if not given.keys() & {"command", "cmd"}:
        return
    found = [(match[2].replace("\\n", "\n"), match.groups()[2:]) for match in _ECHO.finditer(text)]
    for head, _, body in _HERE_TEXT.findall(text) if "<<" in text else ():
        found += ((body, target) for target in re.findall(_INTO, head))
    for body, (arrow, appends, name) in found:
        yield name, Write("" if appends or arrow == ">>" else None, body)
