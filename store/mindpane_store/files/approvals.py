"""What the user has trusted or approved on this machine.

It lives in the user's state folder, because a clone or a sync could supply any other.
"""

import os
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from mindpane_store.errors import UntrustedError
from mindpane_store.files.folder import Folder
from mindpane_store.text.keys import section
from mindpane_store.text.parsing.shapes import an_object

if TYPE_CHECKING:
    from mindpane_store.files.json_file import JsonFile

_LINK, _IMPORT = "link", "import"


class Trust(NamedTuple):
    """The approval that lets a project link to, or import, `target`."""

    kind: str
    subject: str
    target: str


class Approvals:
    """The user's approvals. A subject whose `fingerprint` changes needs a new one."""

    def __init__(self, state: Folder) -> None:
        self._state, self.path = state, state.root / "approvals.json"

    @cached_property
    def _file(self) -> "JsonFile[dict[str, Any]]":
        from mindpane_store.files.json_file import JsonFile  # Only a link needs the JSON editor.

        return JsonFile(self._state, self.path, an_object)

    def all(self, kind: str) -> dict[str, str]:
        granted = None
        with self._file.folder.warn_on_failure():
            granted = self._file.read_strictly().get(kind)
        return granted if isinstance(granted, dict) else {}

    def has(self, kind: str, subject: str, fingerprint: str = "") -> bool:
        return self.all(kind).get(subject) == fingerprint

    def grant(self, kind: str, subject: str, fingerprint: str = "") -> None:
        self._file.edit(lambda raw: section(raw, kind).update({subject: fingerprint}))

    def revoke(self, kind: str, subject: str) -> None:
        def change(raw: dict[str, Any]) -> None:
            section(raw, kind).pop(subject, None)

        self._file.edit(change)

    def trust_link(self, link: Path) -> None:
        self.grant(_LINK, str(link), os.path.realpath(link))

    def needed(self, project: Path, path: Path) -> Trust | None:
        """Return the approval needed before a project's file or import is read, if any."""
        if not path.is_relative_to(project) or is_private(path.relative_to(project)):
            trust = Trust(_IMPORT, f"{project} imports {path}", os.path.realpath(path))
            return None if self.has(*trust) else trust
        try:
            self.check_links(project, path)
        except UntrustedError as problem:
            return Trust(_LINK, str(problem.path), os.path.realpath(str(problem.path)))
        return None

    def check_links(self, project: Path, path: Path) -> None:
        """Refuse a path that leaves the project through a link that the user has not trusted."""
        allowed, step = Path(os.path.realpath(project)), project
        for part in path.relative_to(project).parts:
            step = step / part
            if not os.path.islink(step):
                continue
            target = Path(os.path.realpath(step))
            if target.is_relative_to(allowed) and not is_private(target.relative_to(allowed)):
                continue
            if not self.has(_LINK, str(step), str(target)):
                cause = f"links to {target}, which is not part of the project's own content"
                raise UntrustedError(cause, "If you expect that, run `mindpane trust`.", step)
            allowed = target


def is_private(inside_project: Path) -> bool:
    """Return True for a path in `.git/` or `.env*`, which a clone's links must not reach."""
    return any(part == ".git" or part.startswith(".env") for part in inside_project.parts)
