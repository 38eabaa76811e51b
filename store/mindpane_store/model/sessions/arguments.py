"""The names that agents give to their tools' arguments."""

import re
from contextlib import suppress
from functools import lru_cache
from typing import Any

COMMANDS = "command", "cmd", "commands"
PATHS = (
    *("file_path", "absolute_path", "notebook_path", "filePath", "path", "dir_path", "paths"),
    *("file_paths", "absolutePath", "target_file", "targetFile", "relativeWorkspacePath"),
    *("target_directory", "directory_path", "source_path", "destination_path"),
)
FOLDERS = "workdir", "cwd", "directory", "working_dir", "working_directory", "cd"
PATCHES = "input", "patch", "patchText"
EDITOR_COMMANDS = "view", "create", "write", "str_replace", "insert", "undo_edit"  # Not shell.
PATCHED = re.compile(r"\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)")
_IN_COMMAND = re.compile(r"[^\s'\"`=<>|;&(),]+")
_FILE_NAME = re.compile(r"(?!-)[^:$*]*(?:/[^:$*/]+|\.[A-Za-z]\w*|[a-z]file)(?=:|$)")


def object_in(text: str) -> dict[str, Any]:
    if text[:1] == "{":
        import orjson  # It would add a quarter to the time of a guard, which decodes no text.

        with suppress(orjson.JSONDecodeError):
            return dict(orjson.loads(text))
    return {}


def strings(given: dict[str, Any], names: tuple[str, ...]) -> list[str]:
    """Return the strings that these arguments hold, alone or in lists."""
    found = []
    for name in filter(given.__contains__, names):
        if type(value := given[name]) is str:
            found.append(value)
        elif type(value) is list:
            found += (item for item in value if type(item) is str)
    return found


def paths_in(given: dict[str, Any]) -> list[str]:
    paths = strings(given, PATHS)
    for file in files if type(files := given.get("files")) is list else ():
        paths += strings(file if type(file) is dict else {"path": file}, PATHS)
    return paths


@lru_cache(maxsize=256)  # The index and the table of file uses both ask for each command.
def files_named(command: str) -> tuple[str, ...]:
    """Return the words of a shell command that look like names of files."""
    words = (w for w in _IN_COMMAND.findall(command) if "." in w or "/" in w or "file" in w)
    return tuple(name[0] for name in map(_FILE_NAME.match, words) if name)
