"""Find the logged edits of a file, in any checkout of its repository."""

import json
import os
from collections.abc import Collection
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from mindpane_store.activity.catalog.database import Database
from mindpane_store.activity.catalog.tables.edits import PROMPT
from mindpane_store.activity.catalog.tracker import packed, unpacked
from mindpane_store.files.project_roots import ProjectFolders, is_marked

_LAYOUT = str.maketrans("", "", " \t\r\f\v\ufeff,;'\"()")
# A log that gives its messages no time dates them by its session.
_EDITS = f"""SELECT key, place,
    coalesce(time, (SELECT created_at FROM sessions WHERE key = e.key), 0),
    path, old, new, (SELECT new FROM edits WHERE key = e.key AND name = '{PROMPT}'
        AND place <= e.place ORDER BY place DESC LIMIT 1)
    FROM edits AS e WHERE name IN (SELECT value FROM json_each(?)) ORDER BY 3, rowid"""


class LoggedEdit(NamedTuple):
    """An edit: `new` replaced `old`, or with None the whole file. `asked` is the last prompt."""

    key: int
    place: int
    time: float
    path: str
    old: str | None
    new: str
    asked: str | None


def bare(text: str) -> str:
    """Return text without what formatters change: spaces, quotes, commas and parentheses."""
    return text.translate(_LAYOUT)


def edits_named(database: Database, paths: Collection[str]) -> list[LoggedEdit]:
    """Return the edits of every file that has the same name as one of these, oldest first."""
    names = json.dumps([*{os.path.basename(packed(path)) for path in paths}])
    edits = map(LoggedEdit._make, database.rows(_EDITS, names))
    return [edit._replace(path=unpacked(edit.path)) for edit in edits]


class Checkouts:
    """The folders in which a repository's files may have been edited."""

    def __init__(self, top: Path, *, with_gone: bool) -> None:
        """`with_gone` adds folders that no longer exist, such as a worktree that was removed."""
        self._top, self._with_gone = top, with_gone
        self._is_checkout = cache(self._check)

    def holds(self, path: str, name: str) -> bool:
        """Return True if `path` is the repository's file `name` in one of its checkouts."""
        return path.endswith(f"/{name}") and self._is_checkout(path[: -len(name) - 1])

    @cached_property
    def _folders(self) -> ProjectFolders:
        return ProjectFolders(self._top)

    def _check(self, root: str) -> bool:
        if os.path.isdir(root):
            is_top = os.path.realpath(root) == str(self._top) or is_marked(Path(root))
            return is_top and root in self._folders
        return self._with_gone or os.path.basename(root).startswith(self._top.name)
