"""The trash of the data folder and of the project, as one."""

from __future__ import annotations

from typing import TYPE_CHECKING

from mindpane_store.errors import InvalidValueError, NotFoundError
from mindpane_store.files.trash import Trash, Trashed
from mindpane_store.locations import StrPath

if TYPE_CHECKING:
    from mindpane_store.store import Store


class TrashCan:
    """Nothing leaves it by age. An entry is named by its id or its file, or a prefix of either."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def list(self) -> list[Trashed]:
        """Newest first."""
        folders = {f.root: f for f in (self._store.data_folder, self._store.project_folder)}
        entries = (entry for folder in folders.values() for entry in Trash(folder).entries())
        return sorted(entries, key=lambda entry: entry.deleted_at, reverse=True)

    def put(self, file: StrPath, label: str = "") -> Trashed:
        path = self._store.history.locate(file)
        return Trash(self._store.folder_of(path)).put(path, label)

    def get(self, name: str) -> Trashed:
        entries = self.list()
        found = [e for e in entries if name in (e.id, e.path.name, e.path.stem, str(e.path))] or [
            e for e in entries if name and (e.id.startswith(name) or e.path.name.startswith(name))
        ]
        if not found:
            raise NotFoundError(f"the trash holds no {name!r}", "See `mindpane trash list`.")
        if len(found) > 1:
            cause = f"{name!r} fits {len(found)} entries, such as {found[0].id} and {found[1].id}"
            raise InvalidValueError(cause, "Give the whole id.")
        return found[0]

    def restore(self, entry: Trashed | str) -> Trashed:
        """Put the file back. It never replaces one that has taken its name."""
        entry = self.get(entry) if isinstance(entry, str) else entry
        self._holder(entry).restore(entry)
        return entry

    def purge(self, entry: Trashed | str) -> Trashed:
        """Destroy the file and its history. Backups that hold it are not changed."""
        entry = self.get(entry) if isinstance(entry, str) else entry
        self._holder(entry).purge(entry)
        return entry

    def _holder(self, entry: Trashed) -> Trash:
        return Trash(self._store.folder_of(entry.kept_at))
