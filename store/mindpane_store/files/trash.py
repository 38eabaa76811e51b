"""Deleted files wait in `.internal/trash/<id>/` until the user purges them."""

import json
import os
import shutil
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from mindpane_store.errors import NotFoundError, StoreError, explained
from mindpane_store.files import disk
from mindpane_store.files.authors import acting_author
from mindpane_store.files.folder import Folder
from mindpane_store.text.parsing.json_parse import loads

TRASHED, RESTORED = "moved to the trash", "back from the trash"


class Trashed(NamedTuple):
    id: str
    path: Path  # The original path.
    label: str
    deleted_at: float
    author: str
    kept_at: Path


class Trash:
    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._root = folder.internal / "trash"

    def put(self, path: Path, label: str = "") -> Trashed:
        folder, now = self._folder, time.time()
        place = self._root / f"{time.strftime('%Y%m%dT%H%M%S')}-{os.urandom(3).hex()}"
        author, label = acting_author.get() or folder.author, label or path.name
        fields = {"file": folder.relative(path), "label": label, "time": now, "author": author}
        with folder.lock():
            if not os.path.lexists(path):
                raise NotFoundError("there is no such file", "Nothing was deleted.", path)
            folder.guard(place)
            disk.replace_file(place / "entry.json", json.dumps(fields).encode())
            folder.move(path, place / "content")
            self._record(path, place / "content", author, arrives=False)
        return Trashed(place.name, path, label, now, author, place / "content")

    def entries(self) -> list[Trashed]:
        """List the files in the trash, newest first."""
        found = []
        if self._folder.refusal(self._root):
            return []
        for description in self._root.glob("*/entry.json"):
            try:
                found += self._entry(description)
            except (StoreError, KeyError, TypeError, ValueError):
                cause = "does not say which file was deleted"
                fix = "Copy `content`, beside it, back by hand."
                self._folder.warn(StoreError(cause, fix, description))
        return sorted(found, key=lambda entry: entry.deleted_at, reverse=True)

    def _entry(self, description: Path) -> list[Trashed]:
        content = description.with_name("content")
        if not os.path.lexists(content):
            return []
        fields = loads(disk.read_bytes(description) or b"", description)
        path = Path(os.path.normpath(self._folder.root / fields["file"]))
        self._folder.relative(path)  # Raises if the entry points out of the folder.
        self._folder.guard(content.parent)
        label, when, author = str(fields["label"]), float(fields["time"]), str(fields["author"])
        return [Trashed(content.parent.name, path, label, when, author, content)]

    def restore(self, entry: Trashed) -> None:
        with self._folder.lock():
            self._folder.move(entry.kept_at, entry.path)
            author = acting_author.get() or self._folder.author
            self._record(entry.path, entry.path, author, arrives=True)
            with suppress(StoreError):  # What is left describes nothing, and is never listed.
                self._remove(entry)

    def _record(self, path: Path, content_at: Path, author: str, *, arrives: bool) -> None:
        """Tell the file's history, if it has one, so that the move is not an outside edit."""
        with suppress(StoreError):
            journal = self._folder.journal(path)
            if journal.versions() and not content_at.is_symlink():
                content = disk.read_bytes(content_at)
                journal.keep(None if arrives else content)
                journal.add(content if arrives else None, author, RESTORED if arrives else TRASHED)

    def _remove(self, entry: Trashed) -> None:
        with explained("remove", entry.kept_at.parent):
            shutil.rmtree(entry.kept_at.parent)
