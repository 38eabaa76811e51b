"""Changes to an agent's files, which can be shown before they are made."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial, reduce
from pathlib import Path
from typing import NamedTuple

from mindpane_store.files import disk
from mindpane_store.files.diff import unified
from mindpane_store.files.owner_lock import owner_lock
from mindpane_store.files.workspace import Workspace
from mindpane_store.parsing.config_document import Settings, edited

_A_SAVE_SECONDS = 0.5


class Edit(NamedTuple):
    """`change` gives a file's new bytes from its old ones; None stands for no file."""

    path: Path
    change: Callable[[bytes | None], bytes | None]

    @classmethod
    def of_settings(cls, path: Path, change: Callable[[Settings], object]) -> "Edit":
        return cls(path, lambda data: edited(data, path, change))


@dataclass
class Change:
    """`title` names it in history. `notes` say what the user should know first."""

    workspace: Workspace
    title: str
    edits: list[Edit]
    notes: list[str] = field(default_factory=list)

    def diffs(self) -> dict[Path, str]:
        """For each file that would change, with secrets masked."""
        pairs = {path: (old := self._read(path), self.changed(path, old)) for path in self.paths}
        return {
            path: unified(old, new, hide_secrets=True)
            for path, (old, new) in pairs.items()
            if old != new
        }

    def apply(self) -> list[Path]:
        """Each change is made to the file as it is then. Returns the files that changed."""
        paths = [*self.diffs()]  # So that one broken file stops all of it.
        for path in paths:
            folder, change = self.workspace.folder_for(path), partial(self._changed_now, path)
            with folder.lock(), owner_lock(self.workspace.lock_of(path)):
                folder.update(path, change, note=self.title, is_repeatable=True)
        return paths

    @property
    def paths(self) -> list[Path]:
        return [*dict.fromkeys(edit.path for edit in self.edits)]

    def _read(self, path: Path) -> bytes | None:
        return _whole(path, self.workspace.folder_for(path).read(path))

    def changed(self, path: Path, data: bytes | None) -> bytes | None:
        changes = (edit.change for edit in self.edits if edit.path == path)
        return reduce(lambda before, change: change(before), changes, data)

    def _changed_now(self, path: Path, data: bytes | None) -> bytes | None:
        return self.changed(path, _whole(path, data))


def _whole(path: Path, data: bytes | None) -> bytes | None:
    """A program that saves in place empties the file first. What it then writes counts."""
    deadline = time.monotonic() + _A_SAVE_SECONDS
    while data == b"" and time.monotonic() < deadline:
        if (found := disk.signature(path)) and time.time() - found[1] / 1e9 > _A_SAVE_SECONDS:
            break
        time.sleep(0.002)
        data = disk.read_bytes(path)
    return data
