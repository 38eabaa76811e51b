"""Edits that copy, move and delete whole files, such as those in a skill's folder."""

import os
import stat
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from mindpane_store.errors import ConflictError, InvalidValueError
from mindpane_store.files import disk
from mindpane_store.files.change import Change, Edit
from mindpane_store.files.changes.file_swap import WholeFile, remove_empty
from mindpane_store.files.changes.step import Link, Rename, Unlink
from mindpane_store.files.changes.steps import Steps
from mindpane_store.files.workspace import Workspace
from mindpane_store.limits import MEBIBYTE

MAX_FILES, MAX_BYTES = 400, 32 * MEBIBYTE
Work = Edit | Rename | Link | Unlink
_WORDS = {Rename: "renamed to", Link: "a new link to", Unlink: "a deleted link to"}


@dataclass
class FolderChange(Change):
    """A change that shows its renames and links, and removes the folders that it leaves empty."""

    emptied: list[Path] = field(default_factory=list)

    def diffs(self) -> dict[Path, str]:
        steps = (s for s in (self.steps.all if self.steps else ()) if isinstance(s, Work))
        return super().diffs() | {Path(s.path): f"{_WORDS[type(s)]} {s.target}\n" for s in steps}

    def apply(self) -> list[Path]:
        changed = super().apply()
        for top in self.emptied:
            remove_empty([folder for folder, _, _ in os.walk(top, topdown=False)])
        return changed


def planned(
    workspace: Workspace, title: str, work: Sequence[Work], notes: list[str]
) -> FolderChange:
    steps = [step for step in work if not isinstance(step, Edit)]
    edits = [edit for edit in work if isinstance(edit, Edit)]
    return FolderChange(workspace, title, edits, notes, Steps(steps) if steps else None)


def files_in(folder: Path) -> tuple[list[Path], list[Path]]:
    """Return the files under a folder, and the links, which are not followed."""
    files, links, size = list[Path](), list[Path](), 0
    for parent, folders, names in os.walk(folder):
        for path in (Path(parent, name) for name in sorted([*folders, *names])):
            if path.is_symlink():
                links.append(path)
            elif path.is_file():
                files.append(path)
                size += path.stat().st_size
        if len(files) > MAX_FILES or size > MAX_BYTES:
            cause = f"is over the limit of {MAX_FILES} files or {MAX_BYTES // MEBIBYTE} MiB"
            raise InvalidValueError(cause, "Do this in a shell instead.", folder)
    return files, links


def create(path: Path, data: bytes) -> Edit:
    def change(old: bytes | None) -> bytes:
        if old not in (None, data):
            raise ConflictError("exists already", "Remove or rename it, and try again.", path)
        return data

    return Edit(path, change)


def copy(source: Path, target: Path, change: Callable[[bytes], bytes] = bytes) -> Edit:
    data = change(disk.read_bytes(source) or b"")
    return create(target, WholeFile.of(data, stat.S_IMODE(source.stat().st_mode)))


def delete(path: Path) -> Edit:
    seen = disk.read_bytes(path)

    def change(now: bytes | None) -> None:
        if now not in (None, seen):
            raise ConflictError("was changed meanwhile", "Try again.", path)

    return Edit(path, change)
