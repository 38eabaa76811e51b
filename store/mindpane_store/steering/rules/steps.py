"""Reduce a tool call to what a check looks at: the commands that it ran and the files it edited."""

import os
import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from mindpane_store.activity.writes import FileAttempt
from mindpane_store.files.project_roots import ProjectFolders, ProjectRoots, real
from mindpane_store.model.sessions import arguments
from mindpane_store.model.sessions.attempt import Attempt
from mindpane_store.steering.rules.file_commands import changed_by

_TEMPORARY = r"(?i)[$`].*te?mp"
_VARIABLE = r"\$(?:(\w+)|\{(\w+)\}|\((pwd)\))"
_LONGEST_PATH = 4096


class Step(NamedTuple):
    """A command's `words`, run in the folder `path`; or with none, an edit of the file `path`.

    In an edit `new` replaced `old`, or with None the whole file. `is_side_effect` marks a file
    that a command filled, copied or removed, which is often a log or a scratch file.
    """

    path: str
    words: tuple[str, ...] = ()
    old: str | None = ""
    new: str = ""
    is_side_effect: bool = False


def steps_of(action: Attempt, folder: str) -> Iterator[Step]:
    """Yield what a call, made in `folder`, tried to do."""
    if action.kind not in ("command", "edit", "write", "delete"):
        return
    start = _joined(folder, *arguments.strings(action.given, arguments.FOLDERS))
    if action.kind == "command":
        yield from _of_script(action.command, start)
        return
    if action.patch and (moved := re.match(r"""\s*cd +["']?(.+?)["']? *&&""", action.command)):
        start = _joined(start, moved[1])
    given = {name: value for name, value in action.given.items() if name not in arguments.FOLDERS}
    writes = FileAttempt(action.name, action.text, given, start).tried
    yield from (Step(path, (), write.old, write.new) for path, write in writes)
    named = {_joined(start, path) for path in action.paths} - {path for path, _ in writes}
    yield from map(Step, sorted(named))


def _of_script(script: str, start: str) -> Iterator[Step]:
    from mindpane_store.text.parsing import shell  # A guard of edits starts sooner.

    # These name their files from where the script started, which a `cd` may have left.
    texts = FileAttempt("", "", {"command": script}, start).tried
    trails: dict[shell.Shells, list[str]] = {(): [start]}  # Each shell's folders, the latest last.
    variables: dict[str, list[str]] = {"HOME": ["~"]}
    for words, shells in shell.parts_of(script):
        outer = next(shells[:n] for n in range(len(shells), -1, -1) if shells[:n] in trails)
        folder = (trail := trails[outer])[-1]
        variables["PWD"] = variables["pwd"] = [folder]
        if words[0] == shell.SET:
            variables[words[1]] = _expanded(words[2:], variables)[:100] or [""]
        elif words[0] == "popd" or words == ("cd", "-"):
            trails[shells] = trail[:-1] or trail
        elif words[0] in ("cd", "pushd"):
            target = _expanded(words[1:][-1:] or ["~"], variables)[0]
            trails[shells] = [*trail, _joined(folder, target)]
        else:
            if words[:2] == ("git", "-C") and words[2:]:
                folder = _joined(folder, _expanded(words[2:3], variables)[0])
            if words[0] == shell.OUTPUT:
                names = [words[1]]
            else:
                yield Step(folder, words)
                names = changed_by(words)
            is_side_effect = words[0] not in ("sed", "perl", "git")
            for name in names:
                written = [write for path, write in texts if path == _absolute(start, name)]
                for path in _files_named(name, folder, variables):
                    steps = [Step(path, (), write.old, write.new) for write in written]
                    yield from steps or [Step(path, is_side_effect=is_side_effect)]


def _files_named(name: str, folder: str, variables: dict[str, list[str]]) -> Iterator[str]:
    """Yield the paths that a word stands for, but no device and none with an unknown start."""
    for one in _expanded([name], variables):
        if one and not one.startswith(("$", "`", "{}", "/dev/")):
            yield _absolute(folder, one)


def _expanded(words: Sequence[str], variables: dict[str, list[str]]) -> list[str]:
    """Fill in the variables that the script has set. A loop's gives a word for each value."""
    found = []
    for word in words:
        names = map("".join, re.findall(_VARIABLE, word)) if "$" in word else ()
        forms = [word]
        for name in filter(variables.__contains__, names):
            pattern = rf"\$(?:{name}\b|\{{{name}\}}|\({name}\))"
            pieces = [re.split(pattern, form) for form in forms[:10]]
            forms = [v.join(parts)[:_LONGEST_PATH] for parts in pieces for v in variables[name]]
        found += forms[:100]
    return found


def _joined(folder: str, *names: str) -> str:
    """Resolve names from a folder. A variable is taken to stay in it, unless it says temporary."""
    for name in names:
        if "$" in name or "`" in name:
            name = "/tmp" if re.search(_TEMPORARY, name) else "" if name[0] in "$`" else name
        folder = _absolute(folder, name)
    return os.path.normpath(folder)


def _absolute(folder: str, name: str) -> str:
    return os.path.normpath(os.path.join(folder, os.path.expanduser(name.replace("\0", ""))))


class ProjectPaths:
    """Names paths from the top of a project, or of whichever of its worktrees holds them."""

    def __init__(self, project: str) -> None:
        self._top, self._roots = real(project), ProjectRoots()
        self._folders, self._name_of_folder = ProjectFolders(project), cache(self._folder_name)
        self.name_of = cache(self._name)

    def _name(self, path: str) -> str | None:
        """Return the path within the project, or None if it is outside."""
        folder, name = os.path.split(path)
        if os.path.isdir(path):
            return self._name_of_folder(path)
        inside = self._name_of_folder(folder)
        return inside and f"{inside}/{name}".removeprefix("./")

    def _folder_name(self, folder: str) -> str | None:
        root = self._roots.root_of(place := real(folder))
        is_checkout = os.path.lexists(root / ".git") and str(root) in self._folders
        top = root if is_checkout else self._top
        is_inside = os.path.isabs(folder) and place.is_relative_to(top)
        return place.relative_to(top).as_posix() if is_inside else None
