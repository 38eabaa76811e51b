"""Reduce a tool call to what a check looks at: the commands that it ran and the files it edited."""

import os
import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from mindpane_store.activity.writes import FileAttempt
from mindpane_store.files.project_roots import ProjectFolders, ProjectRoots, real
from mindpane_store.model.sessions import arguments
from mindpane_store.model.sessions.attempt import Attempt

_TEMPORARY = re.compile(r"(?i)[$`].*te?mp")


class Step(NamedTuple):
    """A command's `words`, run in the folder `path`; or with none, an edit of the file `path`.

    In an edit `new` replaced `old`, or with None the whole file.
    """

    path: str
    words: tuple[str, ...] = ()
    old: str | None = ""
    new: str = ""


def steps_of(action: Attempt, folder: str) -> Iterator[Step]:
    """Yield what a call, made in `folder`, tried to do."""
    if action.kind not in ("command", "edit", "write", "delete"):
        return
    writes = FileAttempt(action.name, action.text, action.given, folder).tried
    folder = _joined(folder, *arguments.strings(action.given, arguments.FOLDERS))
    if action.kind == "command":
        yield from _of_script(
            action.command, folder, [Step(p, (), w.old, w.new) for p, w in writes]
        )
    else:
        yield from (Step(path, (), write.old, write.new) for path, write in writes)
        named = {_joined(folder, path) for path in action.paths} - {path for path, _ in writes}
        yield from map(Step, sorted(named))


def _of_script(script: str, start: str, writes: list[Step]) -> Iterator[Step]:
    from mindpane_store.text.parsing.shell import commands_in  # A guard of edits starts sooner.

    folder = start
    for words in commands_in(script):
        if words[0] in ("cd", "pushd"):
            folder = start if words[1:] == ("-",) else _joined(folder, words[-1])
            continue
        if words[0] in ("cat", "echo", "printf", "tee"):
            # The files were named from where the script started, which a `cd` has since left.
            named = (one._replace(path=one.path.removeprefix(f"{start}/")) for one in writes)
            yield from (one._replace(path=_joined(folder, one.path)) for one in named)
            writes = []
        yield Step(
            _joined(folder, words[2]) if words[:2] == ("git", "-C") and words[2:] else folder, words
        )
        if words[0] in ("sed", "perl") and any(re.match(r"-[a-z]*i|--in-place", w) for w in words):
            names = [word for word in words[1:] if word and not word.startswith("-")][1:]
            yield from (Step(_joined(folder, name)) for name in names)


def _joined(folder: str, *names: str) -> str:
    """Resolve names from a folder. A variable is taken to stay in it, unless it says temporary."""
    for name in names:
        name = "/tmp" if _TEMPORARY.search(name) else "" if name.startswith(("$", "`")) else name
        folder = os.path.join(folder, os.path.expanduser(name.replace("\0", "")))
    return os.path.normpath(folder)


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
