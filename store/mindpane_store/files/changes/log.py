"""The record of the changes that can be undone: one JSON file for each, newest last.

It is in this machine's state folder, and never in a backup or a synced folder, because the record
of a removed MCP server holds that server's keys. A change that is under way is `pending.json`.
"""

import json
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from mindpane_store.errors import StoreError, explained
from mindpane_store.files import disk
from mindpane_store.files.changes.file_patch import FilePatch
from mindpane_store.files.erased import Erased

KEEP_CHANGES = 500


class Record(NamedTuple):
    """One recorded change. If it is an undo, `undoes` is the id of the record that it reverses.

    No agent may be at work in the folders `idle` while it is applied or undone.
    """

    id: str
    title: str
    author: str
    files: list[FilePatch]
    undoes: str | None = None
    steps: Sequence[dict[str, Any]] = ()
    idle: Sequence[str] = ()

    @property
    def time(self) -> float:
        return int(self.id) / 1e9

    @property
    def paths(self) -> list[Path]:
        return [Path(patch["path"]) for patch in self.files]

    @property
    def first_path(self) -> Path:
        return self.paths[0] if self.files else Path(self.steps[0]["path"])

    def patch_of(self, path: Path) -> FilePatch | None:
        real = os.path.realpath(path)
        return next((p for p in self.files if os.path.realpath(p["path"]) == real), None)


class ChangeLog:
    """The records by which changes are undone. To write one, hold the data folder's lock."""

    def __init__(self, pending: Path, erased: Erased) -> None:
        self.folder, self._pending, self._erased = pending.parent, pending, erased

    def ids(self) -> list[str]:
        names = os.listdir(self.folder) if self.folder.is_dir() else []
        return sorted(name[:-5] for name in names if name.endswith(".json") and name[:-5].isdigit())

    def newest_first(self) -> Iterator[Record]:
        return filter(None, (self._read(self._path_of(name)) for name in reversed(self.ids())))

    def touching(self, path: Path) -> list[Record]:
        """Return the changes to one file, newest first."""
        return [record for record in self.newest_first() if record.patch_of(path)]

    def pending(self) -> Record | None:
        return self._read(self._pending)

    def next_id(self) -> str:
        """Return the time as an id. It comes after all others even if the clock was set back."""
        return f"{max([time.time_ns(), *(int(name) + 1 for name in self.ids()[-1:])]):020d}"

    def begin(self, record: Record) -> None:
        self._write(self._pending, record)

    def set_swapping(self, record: Record, is_swapping: bool) -> None:
        """Note that all files are staged, so that a missing staged file means a swapped one."""
        if is_swapping:
            with explained("record the change in", self.folder):
                disk.append_bytes(self._marker_of(record), b"")
        else:
            disk.remove(self._marker_of(record))

    def is_swapping(self, record: Record) -> bool:
        return self._marker_of(record).exists()

    def abandon(self) -> None:
        disk.remove(self._pending)

    def commit(self, record: Record) -> None:
        """Close the pending change. An undo leaves no record, and removes that of its change."""
        with explained("record the change in", self.folder):
            if record.undoes is None:
                os.replace(self._pending, self._path_of(record.id))
            else:
                (self._path_of(record.undoes) if record.undoes else self._pending).unlink(True)
        # The change is applied. If this clean-up fails, the next change repeats it.
        with suppress(StoreError, OSError):
            self.abandon()
            disk.sync_dir(self.folder)
            old = [*map(self._path_of, self.ids()[:-KEEP_CHANGES])]
            for path in (*self.folder.glob("*.swapping"), *self.folder.glob(".*"), *old):
                path.unlink()

    def add(self, record: Record) -> None:
        """Record a change that was made earlier."""
        self._write(self._path_of(record.id), record)

    def remove(self, record: Record) -> None:
        disk.remove(self._path_of(record.id))

    def _path_of(self, name: str) -> Path:
        return self.folder / f"{name}.json"

    def _marker_of(self, record: Record) -> Path:
        return self.folder / f"{record.id}.swapping"

    def _write(self, path: Path, record: Record) -> None:
        text = json.dumps(record._asdict(), ensure_ascii=False, default=str)
        # A byte that is not UTF-8 is a lone surrogate here, and this gives its JSON escape.
        disk.replace_file(path, self._erased.file(text.encode(errors="backslashreplace")) or b"")

    def _read(self, path: Path) -> Record | None:
        try:
            return Record(**json.loads(data)) if (data := disk.read_bytes(path)) else None
        except (ValueError, TypeError):
            fix = "Delete this file. That change can then no longer be undone."
            raise StoreError("the record of a change is damaged", fix, path) from None
