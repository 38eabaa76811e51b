"""All that one command does to other agents' files, planned so that it can be shown first."""

import json
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial, reduce
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from mindpane_store.files.changes.key_patch import steps_between
from mindpane_store.files.changes.writer import read_whole
from mindpane_store.files.diff import unified
from mindpane_store.files.folder import Transform
from mindpane_store.files.workspace import Workspace
from mindpane_store.text.parsing.config_document import Settings, edited, is_config, parsed
from mindpane_store.text.parsing.encoding import decode_text, encode_text

if TYPE_CHECKING:
    from mindpane_store.files.changes.steps import Steps


class Edit(NamedTuple):
    """An edit of one file. `change` maps its old bytes to its new ones; None means no file."""

    path: Path
    change: Transform

    @classmethod
    def of_settings(cls, path: Path, change: Callable[[Settings], object]) -> "Edit":
        """Edit a JSON or TOML config: `change` alters its values in place."""
        return cls(path, lambda data: edited(data, path, change))

    @classmethod
    def of_text(cls, path: Path, change: Callable[[str], str]) -> "Edit":
        """Edit a text file, which keeps its encoding and line ends."""

        def transform(data: bytes | None) -> bytes | None:
            new = change(old := decode_text(data or b""))
            return data if new == old else encode_text(new, data, path)

        return cls(path, transform)


@dataclass
class Change:
    """Edits that are applied as one. `title` names it in history; `notes` warn the user first.

    `steps` rename, or change logs and databases. No agent may be at work in the folders `idle`.
    """

    workspace: Workspace
    title: str
    edits: list[Edit]
    notes: list[str] = field(default_factory=list)
    steps: "Steps | None" = None
    idle: Sequence[str] = ()
    _results: dict[Path, tuple[bytes | None, bytes | None]] = field(default_factory=dict)

    @property
    def paths(self) -> list[Path]:
        """Return the files that it edits. A file with several names is listed under the first."""
        first = {_identity(edit.path): edit.path for edit in reversed(self.edits)}
        return [*dict.fromkeys(first[_identity(edit.path)] for edit in self.edits)]

    def diffs(self) -> dict[Path, str]:
        """Return the diff of each file that would change, with secrets masked."""
        pairs = {path: (old := self._read(path), self.changed(path, old)) for path in self.paths}
        self._results = pairs
        return {
            path: unified(old, new, hide_secrets=True)
            for path, (old, new) in pairs.items()
            if old != new
        }

    def apply(self) -> list[Path]:
        """Edit the files as they are now, all or none, and return those that changed."""
        transforms = {path: partial(self._as_shown, path) for path in self.paths}
        writer = self.workspace.changes
        return writer.apply(self.title, transforms, steps=self.steps, idle=self.idle)

    def removes_erased_text(self) -> bool:
        """Return True if it cannot be undone, because we keep no text that was erased."""
        erased = self.workspace.erased
        for path in filter(is_config, self.paths if erased.scrubber else ()):
            old = parsed(data := self._read(path), path)
            steps = [*steps_between(old, parsed(self.changed(path, data), path))]
            if erased.text(kept := json.dumps(steps, ensure_ascii=False, default=str)) != kept:
                return True
        return False

    def changed(self, path: Path, data: bytes | None) -> bytes | None:
        """Return what one file would hold after the change, if it held `data` before."""
        file = _identity(path)
        changes = (edit.change for edit in self.edits if _identity(edit.path) == file)
        return reduce(lambda before, change: change(before), changes, data)

    def _as_shown(self, path: Path, data: bytes | None) -> bytes | None:
        """Reuse the result that `diffs` showed, unless the file has changed since."""
        shown = self._results.get(path)
        return shown[1] if shown and shown[0] == data else self.changed(path, data)

    def _read(self, path: Path) -> bytes | None:
        self.workspace.folder_for(path).guard(path)
        return read_whole(path)


def _identity(path: Path) -> object:
    """Return a value that is the same for all of a file's names, hard links included."""
    try:
        status = path.stat()
    except OSError:
        return os.path.realpath(path)
    return (status.st_dev, status.st_ino) if status.st_nlink > 1 else os.path.realpath(path)
